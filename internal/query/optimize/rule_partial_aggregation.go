package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

const partialAggregation ruleName = "partial-aggregation"

// minRowsPerHub is the number of rows that are expected to equal a random row, from which they are merged regardless of the others.
const minRowsPerHub = 32

// aggregatePartially merges the rows of p that are equal on all live variables, if that at least halves them
// and a hop or an expensive aggregation follows.
func (qg *queryGraph) aggregatePartially(p *partialPlan) {
	if p.preservesOrder || p.isSingleRow || p.outerRowID != 0 || p.rows < 4 || !qg.isEnabled(partialAggregation) ||
		p.solved.len() == len(qg.nodes) && !qg.required.groupsByValue {
		return
	}
	live, hasPendingHops := qg.appendLiveVars(make([]ir.Var, 0, 16), p), qg.hasPendingHops(p)
	domain, weightedDomain := 1.0, 1.0
	for _, v := range live {
		if i := qg.pattern.findNode(v); i >= 0 && !slices.Contains(p.constantVars, v) {
			domain, weightedDomain = domain*qg.estimateArrivalDomain(p, i, false), weightedDomain*qg.estimateArrivalDomain(p, i, true)
		} else if !slices.Contains(p.constantVars, v) {
			return
		}
	}
	groupCount := estimateDistinct(p.rows, min(domain, 1e18))
	if hasPendingHops && p.rows > minRowsPerHub*weightedDomain {
		groupCount = min(groupCount, p.rows/2) // few rows may merge, but those that do would each expand a hub
	}
	if len(live) == 0 || !hasPendingHops && !qg.required.groupsByValue || p.rows < 2*groupCount || p.isDistinctOn(live) {
		return
	}
	vars := slices.Clone(live)
	p.rules, p.sortedNode = p.rules.with(partialAggregation), -1
	if qg.required.needsDuplicates {
		qg.addPartialAggregate(&p.planBuilder, vars, groupCount)
	} else {
		qg.planDistinct(&p.planBuilder, vars, groupCount)
	}
}
