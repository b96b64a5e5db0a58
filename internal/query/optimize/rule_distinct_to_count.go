package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// rewriteDistinctToCount rewrites OPTIONAL MATCH … count(DISTINCT x), where x determines its whole match, including the bound nodes.
// Different bindings then have different values of x, so the result is the sum of a COUNT subquery over the distinct bindings.
func (o *optimizer) rewriteDistinctToCount(clauses []ir.Clause, _ varSet) (_ []ir.Clause, applied bool) {
	for i := 0; i < len(clauses); i++ {
		optional, j := findOptionalAggregate(clauses, i)
		if optional == nil {
			continue
		}
		group, imports := clauses[j].(*ir.Aggregate), findImports(optional.Body)
		bindings := &ir.Aggregate{Keys: newVarSet(slices.Concat(group.Keys, imports)).sorted(), Carried: group.Carried}
		if len(group.Calls) != 1 || len(imports) == 0 || findClauseReads(bindings).intersects(newVarSet(optional.Body.Out)) {
			continue
		}
		call := group.Calls[0]
		if call.Func != countFunc || !call.Distinct || call.Args[0].Op != ir.Read || !slices.Contains(optional.Body.Out, call.Args[0].Var) ||
			!o.determinesBinding(optional.Body.Parts[0].Clauses, imports, call.Args[0].Var) {
			continue
		}
		count := &ir.Project{Var: o.newVar("", value.Of(value.Int)), Expr: newSubqueryExpr(ir.Count, optional.Body)}
		sum := cloneAggregate(group)
		sum.Calls[0] = ir.AggregateCall{Var: call.Var, Func: sumFunc, Args: []*ir.Expr{o.ref(count.Var)}, Pos: call.Pos}
		clauses, applied = slices.Concat(clauses[:i], clauses[i+1:j], []ir.Clause{bindings, count, sum}, clauses[j+1:]), true
	}
	return clauses, applied
}

// determinesBinding reports whether clauses are a MATCH and its filters, and no two of its matches for any imports have the same v.
func (o *optimizer) determinesBinding(clauses []ir.Clause, imports []ir.Var, v ir.Var) bool {
	m, ok := clauses[0].(*ir.Match)
	if !ok || len(m.Nodes) > maxPatternSize || slices.ContainsFunc(m.Hops, func(h ir.Hop) bool { return h.VarLength != nil }) ||
		!allSatisfy(clauses[1:], func(c ir.Clause) bool { return isFilterOf(c, func(e *ir.Expr) bool { return !e.Volatile() }) }) {
		return false
	}
	p := &pattern{}
	o.addMatch(p, m, varSet{})
	return allSatisfy(imports, func(v ir.Var) bool { return p.findNode(v) >= 0 }) && o.determinesMatch(p, varSet{v: true})
}
