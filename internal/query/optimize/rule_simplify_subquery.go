package optimize

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// simplifySubqueries rewrites size(COLLECT {…}) as COUNT {…}, and a comparison of such a count with zero as EXISTS {…}.
func (o *optimizer) simplifySubqueries(clauses []ir.Clause, _ varSet) (_ []ir.Clause, applied bool) {
	getCountedBody := func(e *ir.Expr) *ir.Body {
		if e.IsCallTo("size") && e.Args[0].Op == ir.Collect {
			return e.Args[0].Body
		}
		if e.Op == ir.Count {
			return e.Body
		}
		return nil
	}
	isZero := func(e *ir.Expr) bool { return e.Op == ir.Const && e.Value.Kind() == value.Int && e.Value.Int() == 0 }
	simplify := func(e *ir.Expr) *ir.Expr {
		switch {
		case e.Op == ir.Less && isZero(e.Args[0]) && getCountedBody(e.Args[1]) != nil:
			return newSubqueryExpr(ir.Exists, getCountedBody(e.Args[1]))
		case e.Op == ir.Equal && isZero(e.Args[1]) && getCountedBody(e.Args[0]) != nil:
			return ir.NewPredicate(ir.Not, newSubqueryExpr(ir.Exists, getCountedBody(e.Args[0])))
		case e.Op != ir.Count && getCountedBody(e) != nil:
			return newSubqueryExpr(ir.Count, getCountedBody(e))
		}
		return nil
	}
	for i, clause := range clauses {
		clauses[i] = mapExprs(clause, func(e *ir.Expr) *ir.Expr {
			simplified := ir.Rewrite(e, simplify)
			applied = applied || simplified != e
			return simplified
		})
	}
	return clauses, applied
}
