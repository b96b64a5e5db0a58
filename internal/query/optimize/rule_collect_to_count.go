package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// rewriteCollectToCount rewrites collect(x) as count(x) where only the size of the list is read.
func (o *optimizer) rewriteCollectToCount(clauses []ir.Clause, out varSet) (_ []ir.Clause, applied bool) {
	const maxLookahead = 64
	for i, clause := range clauses {
		group, ok := clause.(*ir.Aggregate)
		for k := 0; ok && k < min(len(group.Calls), maxLookahead) && len(clauses)-i < maxLookahead; k++ {
			call := group.Calls[k]
			if call.Func != collectFunc || out[call.Var] {
				continue
			}
			count := o.newVar(o.lookUpVar(call.Var).Name, value.Of(value.Int))
			later := mapSlice(clauses[i+1:], func(clause ir.Clause) ir.Clause {
				return mapExprs(clause, func(e *ir.Expr) *ir.Expr {
					return ir.Rewrite(e, func(e *ir.Expr) *ir.Expr {
						if e.IsCallTo("size") && e.Args[0].Op == ir.Read && e.Args[0].Var == call.Var {
							return o.ref(count)
						}
						return nil
					})

				})
			})
			if !slices.ContainsFunc(later, func(clause ir.Clause) bool { return findClauseReads(clause)[call.Var] }) {
				applied = true
				group = cloneAggregate(group)
				group.Calls[k].Func, group.Calls[k].Var, clauses[i] = countFunc, count, group
				copy(clauses[i+1:], later)
			}
		}
	}
	return clauses, applied
}
