package optimize

import "github.com/quivergraph/quiver/internal/query/ir"

const hoistInvariants ruleName = "hoist-invariants"

// hoistInvariantExprs computes once per input row the subexpressions of condition that read none of the pattern's assigned variables.
func (o *optimizer) hoistInvariantExprs(pb *planBuilder, condition *ir.Expr, assigned varSet) *ir.Expr {
	const maxExprSize = 1000 // the rewrite is quadratic in the depth of the expression
	outer := findReads(condition)
	if !outer.intersects(assigned) || exceedsSize(condition, maxExprSize) {
		return condition
	}
	return ir.Rewrite(condition, func(e *ir.Expr) *ir.Expr {
		if e.Op == ir.Extern {
			return e
		}
		if len(e.Args) == 0 || e.Op == ir.MakeList {
			return nil
		}
		reads := findReads(e)
		if len(reads) == 0 || !reads.isSubsetOf(outer) || reads.intersects(assigned) || !o.isMovable(e) || !o.fireRule(hoistInvariants) {
			return nil
		}
		v := o.newVar("", e.Type)
		o.planProject(pb, &ir.Project{Var: v, Expr: e})
		return o.ref(v)
	})

}
