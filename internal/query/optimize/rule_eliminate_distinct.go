package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

// eliminateDistinct removes DISTINCT from the count of a node, or of its key, where the node cannot repeat within a group.
func (o *optimizer) eliminateDistinct(clauses []ir.Clause, _ varSet) ([]ir.Clause, bool) {
	return clauses, rewriteCounts(clauses, func(call *ir.AggregateCall, group *ir.Aggregate, before []ir.Clause, matched varSet) bool {
		if !call.Distinct {
			return false
		}
		node, ok := call.Args[0].Var, call.Args[0].Op == ir.Read
		if !ok {
			node, ok = o.asUniqueNodeKey(call.Args[0])
		}
		call.Distinct = !ok || !matched[node] || !o.isUniquePerGroup(before, group, node)
		return !call.Distinct
	})
}

// isUniquePerGroup reports whether node occurs in at most one row of each group. clauses precede group.
// That holds if the keys and node functionally determine every other node, and no hop has parallel edges.
func (o *optimizer) isUniquePerGroup(clauses []ir.Clause, group *ir.Aggregate, node ir.Var) bool {
	p, defined := &pattern{}, map[ir.Var]*ir.Expr{}
	for _, clause := range clauses {
		switch c := clause.(type) {
		case *ir.Match:
			if len(p.nodes) > maxPatternSize || slices.ContainsFunc(c.Hops, func(h ir.Hop) bool { return h.VarLength != nil }) {
				return false
			}
			o.addMatch(p, c, varSet{})
		case *ir.Project:
			defined[c.Var] = c.Expr
		case *ir.Filter:
		default:
			return false
		}
	}
	determined := o.findGroupedEntities(group.Keys, defined)
	determined.add(node)
	for _, n := range p.nodes {
		determined[n.Var] = determined[n.Var] || n.Bound && defined[n.Var] == nil
	}
	return o.determinesMatch(p, determined)
}

// determinesMatch reports whether no two matches of p, which has only single hops, agree on the variables in determined.
// It adds to determined the nodes that they determine.
func (o *optimizer) determinesMatch(p *pattern, determined varSet) bool {
	isDirectedAndKnown := func(h hop) bool { return determined[h.Var] && h.Dir != ir.Both }
	for range p.hops {
		for _, h := range p.hops {
			for end := range 2 {
				if !determined[h.end(1-end)] &&
					(isDirectedAndKnown(h) || determined[h.end(end)] && o.newTraversalStats(o.findRoutes(p, h, end), nil).isFunctional) {
					determined.add(h.end(1 - end))
				}
			}
		}
	}
	return allSatisfy(p.nodes, func(n ir.Node) bool { return determined[n.Var] }) &&
		allSatisfy(p.hops, func(h hop) bool { return isDirectedAndKnown(h) || o.hasNoParallelEdges(o.findRoutes(p, h, 0)) })
}

// hasNoParallelEdges reports whether routes have at most one edge for each ordered pair of nodes.
func (o *optimizer) hasNoParallelEdges(routes []plan.Route) bool {
	for i, route := range routes {
		hasSameEnds := func(other plan.Route) bool {
			return other.Source() == route.Source() && other.Target() == route.Target()
		}
		if o.loadStats(route.Partition).Out.Parallel || slices.ContainsFunc(routes[:i], hasSameEnds) {
			return false
		}
	}
	return true
}
