package optimize

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

// recordIdentifyingConditions notes, for each node that p assigns, a condition that looks it up by a constant.
func (o *optimizer) recordIdentifyingConditions(p *pattern) {
	for _, n := range p.nodes {
		for _, c := range p.conditions {
			if e := c.expr; !n.Bound && !c.isTentative && !c.isFallible && e.Op == ir.Equal {
				if subject, constant := splitComparison(e, n.Var); isSeekSubject(subject, n.Var) && subject.Op == ir.Property && isConstant(constant) {
					o.editVar(n.Var).identifiedBy = e
					break
				}
			}
		}
	}
}

// refineBoundDegrees estimates the degrees of each bound node from the nodes that an earlier pattern looked up for it.
// Those can be far from the mean of their table: a country has all the cities, among places that have none.
func (qg *queryGraph) refineBoundDegrees() {
	for i := range qg.nodes {
		n := &qg.nodes[i]
		condition := qg.lookUpVar(n.Var).identifiedBy
		if !n.Bound || condition == nil {
			continue
		}
		traversals := qg.listTraversals(i)
		estimate := qg.sampler.estimateSelectivity(selectivityRequest{
			variable: n.Var, varType: value.Type{Kind: value.Node, Tables: n.Tables}, seek: qg.findSeek(n.Node, condition),
			where: []*ir.Expr{condition}, traversals: mapSlice(traversals, func(stats *traversalStats) []plan.Route { return stats.routes }),
		})
		for k, stats := range traversals {
			stats.edgeFraction = estimate.edgeFractions[k] / estimate.selectivity * n.rows / n.count
		}
	}
}

// hasAnchor reports whether a node is a given entity, at which a cycle may close: it is bound, or a lookup finds only a few.
func (qg *queryGraph) hasAnchor() bool {
	return slices.ContainsFunc(qg.nodes, func(n graphNode) bool {
		return n.Bound || n.rows <= maxProductNodes && n.count > maxProductNodes && len(n.hops) > 1
	})
}

// estimateArrivalDomain estimates how many distinct values of node the rows of p can have.
// If isWeighted, it returns the size of the uniform domain in which two rows would be equal as often, which a hub makes small.
func (qg *queryGraph) estimateArrivalDomain(p *partialPlan, node int, isWeighted bool) float64 {
	domain := qg.nodes[node].rows
	for q := p; q.prev != nil && q.solved.has(node); q = q.prev {
		if h := q.expandedHop; h != nil && !q.prev.solved.has(node) && slices.Contains(h.nodeIndexes[:], node) {
			stats := h.stats[h.findEnd(node)]
			if domain = min(domain, stats.nodesWithEdges); isWeighted {
				domain = min(domain, stats.edges/max(stats.edgeWeightedMeanDegree, 1))
			}
		}
	}
	return domain
}

// estimateMaxValues bounds the number of distinct values of v by the fewest rows that a step has had since v was assigned.
// It returns infinity if no step has had fewer rows than the last.
func (pb *planBuilder) estimateMaxValues(v ir.Var) float64 {
	const maxLookback = 64
	maxValues := math.Inf(1)
	for i := len(pb.steps) - 1; i >= max(len(pb.steps)-maxLookback, 0); i-- {
		if rows := pb.steps[i].Rows; rows < pb.rows {
			maxValues = min(maxValues, rows)
		}
		if slices.Contains(plan.Assigns(pb.steps[i].Op), v) {
			break
		}
	}
	return maxValues
}
