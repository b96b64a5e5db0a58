package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

const adaptiveReduction ruleName = "adaptive-reduction"

// minNodeFilteredEdges is the edge count from which a hop with no predicate on its relationship gets adaptive subsets.
const minNodeFilteredEdges = 1 << 18

// addAdaptiveSubsets gives the routes of h the subsets that semi-join-reduction would compute, without predicate transfer.
// The executor computes one only when the hop has cost as much as that, so a lookup never pays for it, and an underestimated
// hop does not test the same edges again and again.
func (qg *queryGraph) addAdaptiveSubsets(h *graphHop) {
	if !qg.isEnabled(adaptiveReduction) || !qg.isWorthScanning(h, minScannedEdges) {
		return
	}
	scanned, rel, where := h, h.Var, h.where
	if h.VarLength != nil {
		if scanned = qg.newStepHop(h); scanned == nil {
			return
		}
		rel, where = scanned.Var, scanned.where
	}
	isAbsorbed, retained := qg.findAbsorbedEnds(scanned), qg.estimateRetainedFraction(scanned)
	if where != nil && !qg.isScannable(where) ||
		where == nil && (isAbsorbed == [2]bool{} || !qg.isWorthScanning(h, minNodeFilteredEdges) || !qg.isCheaper(retained, 0.5)) {
		return
	}
	b := &subsetBuilder{queryGraph: qg, nodeFilters: map[int]*plan.CountTree{}}
	var subsets []*plan.EdgeSubset
	for _, route := range h.stats[0].routes {
		subset, rows := b.planSubset(scanned, route, rel, where)
		cost := subset.Plan.Cost() + rows*subsetEdgeCost + estimateSubsetIndexCost([]plan.Route{route}, rows)
		if subset.BreakEvenEdges = max(cost/qg.estimateSavingPerEdge(scanned, retained), 1); qg.ForceAlternativePlans {
			subset.BreakEvenEdges = 2
		}
		subsets = append(subsets, subset)
	}
	routes := [2][]plan.Route{attachSubsets(h, 0, subsets), attachSubsets(h, 1, subsets)}
	for from := range h.stats {
		if where != nil || isAbsorbed[1-from] {
			h.stats[from].routes = routes[from]
		}
	}
}

// newStepHop returns a hop whose predicate is that on each relationship of the variable-length hop h, or nil if there is none,
// or it reads another variable.
func (qg *queryGraph) newStepHop(h *graphHop) *graphHop {
	c := h.VarLength
	if c.RelPredicate == nil || !qg.isScannable(c.RelPredicate) || !findReads(c.RelPredicate).isSubsetOf(varSet{c.RelVar: true}) {
		return nil
	}
	step, nodeType := *h, value.Type{Kind: value.Node, Tables: qg.Graph.AllNodes()}
	step.From, step.To, step.Var, step.where = qg.newVar("", nodeType), qg.newVar("", nodeType), c.RelVar, c.RelPredicate
	step.selectivity = qg.sampleRelPredicates(h, c.RelVar, flattenOperands(c.RelPredicate, ir.And))
	qg.estimateRowSpans(&step)
	return &step
}

// estimateSavingPerEdge estimates how much less a visit to an edge of h costs once only the fraction retained of them remains.
func (qg *queryGraph) estimateSavingPerEdge(h *graphHop, retained float64) float64 {
	cost := edgeCost + maskCost
	if h.where != nil {
		cost += h.stats[0].estimateRelCost() + qg.estimateWhereCost(flattenOperands(h.where, ir.And))
	}
	return rowTestCost + max(h.spanFraction-retained/2, 0)*cost
}

// rowTestCost is the cost of comparing the row number of an edge with a range.
const rowTestCost = 0.8

// getTestedSpanFraction returns the fraction of edges that an expansion of h from the given end emits after testing their row numbers.
func (h *graphHop) getTestedSpanFraction(from int) float64 {
	if h.spanFraction > plan.MaxRowSpanFraction || !slices.ContainsFunc(h.stats[from].routes, plan.Route.IsAdaptive) {
		return 1
	}
	return h.spanFraction
}

// fireAdaptiveReduction records the rule if one of steps may switch to a subset.
func (qg *queryGraph) fireAdaptiveReduction(steps []*plan.Step) {
	if slices.ContainsFunc(steps, func(step *plan.Step) bool { return plan.HasAdaptiveSubset(step.Op) }) {
		qg.fireRule(adaptiveReduction)
	}
}
