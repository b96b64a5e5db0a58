package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

const earlyFilter ruleName = "early-filter"

// maxCopiedSubqueryDepth bounds planning time: a filter's subqueries are planned again for its copy, at each level of nesting.
const maxCopiedSubqueryDepth = 2

// getSubqueryDepth returns the length of the longest chain of nested subqueries in e.
func getSubqueryDepth(e *ir.Expr) (depth int) {
	if e.Body != nil {
		e.Body.Exprs(func(inner *ir.Expr) { depth = max(depth, getSubqueryDepth(inner)) })
		depth++
	}
	for _, arg := range e.Args {
		depth = max(depth, getSubqueryDepth(arg))
	}
	return depth
}

// addEarlyFilters adds to p a tentative copy of each filter at the start of clauses, and returns those filters. Such a filter
// may raise an error, so it must run after the pattern, but its copy can discard rows as soon as its variables are assigned.
func (o *optimizer) addEarlyFilters(p *pattern, clauses []ir.Clause) (deferred []*ir.Filter) {
	for _, clause := range clauses {
		filter, ok := clause.(*ir.Filter)
		if !ok || filter.Predicate.Volatile() || getSubqueryDepth(filter.Predicate) > maxCopiedSubqueryDepth || !o.isEnabled(earlyFilter) {
			break
		}
		isJoin := isFallibleJoinPredicate(filter.Predicate, p.toMatch())
		p.conditions = append(p.conditions, condition{expr: filter.Predicate, isTentative: !isJoin, isFallible: isJoin})
		deferred = append(deferred, filter)
	}
	return deferred
}

// planDeferredFilters adds the filters from addEarlyFilters after their pattern, whose steps start at firstStep.
// It removes the copies that ended up last in the pattern, unless they save evaluations of a subquery.
func (o *optimizer) planDeferredFilters(pb *planBuilder, firstStep int, deferred []*ir.Filter) {
	if len(deferred) == 0 {
		return
	}
	copyCount := len(deferred)
	if !slices.ContainsFunc(deferred, func(filter *ir.Filter) bool { return hasSubquery(filter.Predicate) }) {
		for last := len(pb.steps) - 1; last > firstStep; last-- {
			if filter, ok := pb.steps[last].Op.(*plan.Filter); !ok || !filter.Tentative {
				break
			}
			pb.steps, pb.rows, copyCount = pb.steps[:last], pb.steps[last-1].Rows, copyCount-1
		}
	}
	if copyCount > 0 {
		o.fireRule(earlyFilter)
	}
	for _, filter := range deferred {
		o.planFilter(pb, filter)
	}
	pb.steps = slices.Concat(pb.steps[:firstStep], o.cacheSharedProperties(pb.steps[firstStep:]))
}

// estimateTentativeSelectivity samples e, which reads only v, if v is a node or a single relationship of the pattern.
func (qg *queryGraph) estimateTentativeSelectivity(v ir.Var, e *ir.Expr) float64 {
	request := selectivityRequest{variable: v, where: []*ir.Expr{e}}
	if i := qg.pattern.findNode(v); i >= 0 {
		request.varType = value.Type{Kind: value.Node, Tables: qg.nodes[i].Tables}
	} else if i := qg.pattern.findHop(v); i >= 0 && qg.hops[i].VarLength == nil {
		request.varType = value.Type{Kind: value.Rel, Tables: qg.hops[i].Tables}
	} else {
		return guessSelectivity(e)
	}
	return qg.requestEstimate(request).selectivity
}
