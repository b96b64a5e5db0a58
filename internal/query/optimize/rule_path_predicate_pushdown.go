package optimize

import "github.com/quivergraph/quiver/internal/query/ir"

// pushPathPredicates moves all() and none() over the relationships or nodes of a path into its search, which then prunes at the
// first element that fails. A predicate that may raise an error is only copied, as a tentative one, and its filter remains.
func (o *optimizer) pushPathPredicates(clauses []ir.Clause, _ varSet) ([]ir.Clause, bool) {
	return rewritePathFilters(clauses, func(match *ir.Match, hop *ir.Hop, filter *ir.Filter, predicate *ir.Expr) ([]ir.Clause, bool) {
		step := match.FindStepPredicate(hop.Var, predicate)
		if step == nil || step.Predicate.Volatile() {
			return nil, false
		}
		c := hop.VarLength
		switch {
		case !c.IsTentative && !o.isFallible(step.Predicate):
			return hop.AddStepPredicate(step), true
		case c.IsTentative || c.RelPredicate == nil && c.NodePredicate == nil:
			hop.AddStepPredicate(step)
			hop.VarLength.IsTentative = true
			return []ir.Clause{filter}, true
		}
		return nil, false
	})
}
