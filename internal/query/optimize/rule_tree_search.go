package optimize

import (
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

const treeSearch ruleName = "tree-search"

// allowTreeSearch lets op expand its rows together, if its relationships turn out to form a forest.
// Its paths must not be read, and its predicates must not depend on the row.
func (qg *queryGraph) allowTreeSearch(p *partialPlan, op *plan.PathSearch) {
	c := op.VarLength
	if p.isSingleRow || p.preservesOrder || op.Rel != 0 || op.Dir == ir.Both || len(op.Routes) == 0 || c.PathPredicate != nil ||
		c.Consecutive != nil || len(op.OuterVars()) > 0 || !qg.isEnabled(treeSearch) {
		return
	}
	partitions := mapSlice(op.Routes, func(route plan.Route) *graph.EdgePartition { return route.Partition })
	pointsToParent := allSatisfy(partitions, func(p *graph.EdgePartition) bool { return qg.loadStats(p).Out.Max <= 1 })
	if pointsToParent || allSatisfy(partitions, func(p *graph.EdgePartition) bool { return qg.loadStats(p).In.Max <= 1 }) {
		op.Forest, p.rules = graph.GetForestTest(partitions, !pointsToParent), p.rules.with(treeSearch)
	}
}
