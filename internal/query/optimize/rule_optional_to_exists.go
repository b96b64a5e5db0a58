package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// rewriteOptionalToExists rewrites an OPTIONAL MATCH whose variables are only tested for null as an EXISTS subquery.
// The number of its matches must not matter: a filter keeps only the unmatched rows, or an aggregation ignores duplicates.
func (o *optimizer) rewriteOptionalToExists(clauses []ir.Clause, out varSet) (_ []ir.Clause, applied bool) {
	const maxLookahead = 64
	for i, clause := range clauses {
		optional, ok := clause.(*ir.Call)
		if !ok || !optional.Optional || len(optional.Body.Parts) > 1 || len(clauses)-i > maxLookahead || isVolatile(optional) {
			continue
		}
		// Every variable of a plain pattern is null in the padded row, and in no other.
		inner, outputs := optional.Body.Parts[0].Clauses, newVarSet(optional.Body.Out)
		matched := findMatchedVars(inner)
		isNullTest := func(e *ir.Expr) bool {
			return e.Op == ir.IsNull && e.Args[0].Op == ir.Read && outputs[e.Args[0].Var] && matched[e.Args[0].Var]
		}
		later, exists := clauses[i+1:], newSubqueryExpr(ir.Exists, optional.Body)
		if len(later) > 0 && isFilterOf(later[0], isNullTest) {
			if !isAnyReadInScope(outputs, later[1:], out) {
				clauses[i], applied = &ir.Filter{Predicate: ir.NewPredicate(ir.Not, exists)}, true
				later[0] = &ir.Filter{Predicate: &ir.Expr{Op: ir.Const, Type: exists.Type, Value: value.OfBool(true)}}
			}
			continue
		}
		end := slices.IndexFunc(later, func(c ir.Clause) bool { return isVolatile(c) || !isProject(c) && !isFilterOf(c, o.isMovable) })
		if end < 0 || isVolatile(later[end]) {
			continue
		}
		if group, ok := later[end].(*ir.Aggregate); !ok || !allSatisfy(group.Calls, ignoresDuplicates) {
			continue
		}
		isMatched, isTested := ir.Ref(0, exists.Type), false
		rewritten := mapSlice(later[:end+1], func(c ir.Clause) ir.Clause {
			return mapExprs(c, func(e *ir.Expr) *ir.Expr {
				return ir.Rewrite(e, func(e *ir.Expr) *ir.Expr {
					if !isNullTest(e) {
						return nil
					}
					isTested = true
					return ir.NewPredicate(ir.Not, isMatched)
				})
			})
		})
		if isTested && !isAnyReadInScope(outputs, rewritten, nil) {
			isMatched.Var = o.newVar("", exists.Type)
			clauses[i], applied = &ir.Project{Var: isMatched.Var, Expr: exists}, true
			copy(later, rewritten)
		}
	}
	return slices.DeleteFunc(clauses, func(c ir.Clause) bool {
		return applied && isFilterOf(c, func(e *ir.Expr) bool { return e.Op == ir.Const && e.Value.Kind() == value.Bool && e.Value.Bool() })
	}), applied
}

func isAnyReadInScope(vars varSet, clauses []ir.Clause, out varSet) bool {
	reads := mapSlice(clauses, findClauseReads)
	return slices.ContainsFunc(vars.sorted(), func(v ir.Var) bool { return isReadInScope(v, clauses, reads, out) })
}
