package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

const impliedPredicates ruleName = "implied-predicates"

// deriveImpliedConditions returns, for each node that every branch of the disjunction e constrains, the disjunction of those constraints.
func (o *optimizer) deriveImpliedConditions(p *pattern, e *ir.Expr, assigned varSet) (implied []condition) {
	if e.Op != ir.Or {
		return nil
	}
	readsOnlyNode := func(e *ir.Expr, v ir.Var) bool {
		reads := findReads(e)
		mentioned := reads[v]
		delete(reads, v)
		return mentioned && !reads.intersects(assigned)
	}
	for _, n := range p.nodes {
		if n.Bound || readsOnlyNode(e, n.Var) {
			continue
		}
		branches := mapSlice(flattenOperands(e, ir.Or), func(branch *ir.Expr) *ir.Expr {
			return combinePredicates(ir.And, filterSlice(flattenOperands(branch, ir.And),
				func(c *ir.Expr) bool { return readsOnlyNode(c, n.Var) })...)
		})
		if !slices.Contains(branches, nil) && o.fireRule(impliedPredicates) {
			implied = append(implied, condition{expr: combinePredicates(ir.Or, branches...), isImplied: true})
		}
	}
	return implied
}
