package optimize

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

const existsToSemiJoin ruleName = "exists-to-semi-join"

// addSemiJoinHop adds e to p as a semi-join or anti-join hop, if e is a one-hop pattern predicate between two nodes of p,
// and reports whether it did. Such a hop takes part in multiway joins and inclusion-exclusion.
func (o *optimizer) addSemiJoinHop(p *pattern, e *ir.Expr) bool {
	joinType := plan.Semi
	if e.Op == ir.Not {
		joinType, e = plan.Anti, e.Args[0]
	}
	if e.Op != ir.Exists || len(e.Body.Parts) != 1 || len(e.Body.Parts[0].Clauses) != 1 {
		return false
	}
	m, ok := e.Body.Parts[0].Clauses[0].(*ir.Match)
	if !ok || len(m.Hops) != 1 || m.Hops[0].VarLength != nil || len(m.Nodes) != 2 || m.Hops[0].From == m.Hops[0].To ||
		!allSatisfy(m.Nodes, func(n ir.Node) bool { return p.findNode(n.Var) >= 0 }) || !o.fireRule(existsToSemiJoin) {
		return false
	}
	h := hop{Hop: m.Hops[0], joinType: joinType}
	h.Var = 0
	for _, n := range m.Nodes {
		for i := range h.endTables {
			if n.Var == h.end(i) {
				h.endTables[i] = n.Tables
			}
		}
	}
	p.hops = append(p.hops, h)
	return true
}
