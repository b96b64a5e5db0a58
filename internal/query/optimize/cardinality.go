package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

// rankPredicate returns the cost of e per rejected row. Predicates are evaluated in ascending rank.
func (o *optimizer) rankPredicate(e *ir.Expr) float64 {
	return o.estimateExprCost(e) / (1.01 - guessSelectivity(e))
}

// estimateEquiJoinSelectivity estimates the selectivity of the equality e from the operand with more distinct values.
func (qg *queryGraph) estimateEquiJoinSelectivity(e *ir.Expr) float64 {
	selectivity := 2.0
	for _, side := range e.Args {
		if reads := findReads(side).sorted(); len(reads) == 1 && !side.Volatile() {
			selectivity = min(selectivity, qg.estimateEqualitySelectivity(reads[0], side))
		}
	}
	if selectivity > 1.5 {
		return guessSelectivity(e)
	}
	return min(selectivity, 1)
}

// estimateEqualitySelectivity estimates the probability that e, which reads only v, is equal for two random values of v.
// It returns 2 if v is not a variable of the pattern.
func (qg *queryGraph) estimateEqualitySelectivity(v ir.Var, e *ir.Expr) float64 {
	if i := qg.pattern.findHop(v); i >= 0 && qg.hops[i].VarLength == nil && e.Op != ir.Read {
		return qg.sampler.estimateEqualitySelectivity(v, value.Type{Kind: value.Rel, Tables: qg.hops[i].Tables}, e)
	}
	i := qg.pattern.findNode(v)
	if i < 0 {
		return 2
	}
	if _, isKey := qg.asNodeKey(e); isKey || e.Op == ir.Read {
		return 1 / qg.nodes[i].count
	}
	return qg.sampler.estimateEqualitySelectivity(v, value.Type{Kind: value.Node, Tables: qg.nodes[i].Tables}, e)
}

func (qg *queryGraph) estimateHop(h *graphHop) {
	if h.where != nil {
		h.selectivity = qg.requestEstimate(selectivityRequest{variable: h.Var, varType: value.Type{Kind: value.Rel, Tables: h.Tables},
			where: flattenOperands(h.where, ir.And)}).selectivity
	}
	if c := h.VarLength; c != nil {
		reads := varSet{}
		c.Reads(reads.add)
		qg.markRead(reads)
		h.dependencies = h.dependencies.union(qg.findDependencies(reads))
		if c.RelPredicate != nil || c.NodePredicate != nil {
			h.selectivity = 0.5
		}
	}
}

// estimateNode sets the row count of node i after its filter, and the fraction of each hop's edges that start at those nodes.
func (qg *queryGraph) estimateNode(i int) {
	n := &qg.nodes[i]
	slices.SortStableFunc(n.where, func(a, b *ir.Expr) int { return int(qg.rankPredicate(a) - qg.rankPredicate(b)) })
	traversals := qg.listTraversals(i)
	estimate := selectivityEstimate{selectivity: 1, edgeFractions: slices.Repeat([]float64{1}, len(traversals))}
	if len(n.where) > 0 {
		request := selectivityRequest{variable: n.Var, varType: value.Type{Kind: value.Node, Tables: n.Tables}, where: n.where,
			traversals: mapSlice(traversals, func(l *traversalStats) []plan.Route { return l.routes })}
		best := qg.chooseConstantSeek(n, request)
		if best != nil {
			request.seek = best.seek
			request.where = filterSlice(n.where, func(e *ir.Expr) bool { return e != best.condition })
		}
		estimate = qg.requestEstimate(request)
		if best != nil {
			best.rows = estimate.seekFraction * n.count
		}
	}
	n.rows = max(n.count*estimate.selectivity, 0.1)
	for k, stats := range traversals {
		stats.edgeFraction = estimate.edgeFractions[k]
	}
}

// listTraversals returns the statistics of the hops that start at node i.
func (qg *queryGraph) listTraversals(i int) (traversals []*traversalStats) {
	for _, h := range qg.nodes[i].hops {
		for end, nodeIndex := range qg.hops[h].nodeIndexes {
			if nodeIndex == i {
				traversals = append(traversals, &qg.hops[h].stats[end])
			}
		}
	}
	return traversals
}

// estimateFanOut estimates the degree in h of a node at end from that passes its filter.
func (qg *queryGraph) estimateFanOut(h *graphHop, from int) float64 {
	return h.stats[from].edges * h.stats[from].edgeFraction / qg.nodes[h.nodeIndexes[from]].rows
}

// estimateRelCost estimates the cost of binding one edge's relationship and reading one of its properties.
func (l *traversalStats) estimateRelCost() float64 {
	if l.unsortedEdges > 8*cacheResidentNodes { // neither the column nor the row numbers fit in the last-level cache
		return edgeCost + 3*missCost*l.unsortedEdges/l.edges
	}
	if l.unsortedEdges > cacheResidentNodes {
		return edgeCost + missCost*l.unsortedEdges/l.edges
	}
	return edgeCost
}
