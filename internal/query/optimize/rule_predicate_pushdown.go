package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

const maxPushdownDistance = 64

// pushDownPredicates moves each filter to directly after the clause that assigns the last of its variables.
// A filter that can raise an error does not move, because an earlier clause may guard it. No filter passes a SKIP or LIMIT.
func (o *optimizer) pushDownPredicates(clauses []ir.Clause, _ varSet) (_ []ir.Clause, applied bool) {
	moved := make([]ir.Clause, 0, len(clauses))
	minPosition := 0 // keeps the pass linear in the number of clauses
	for _, clause := range clauses {
		position := len(moved)
		filter, ok := clause.(*ir.Filter)
		if ok && o.isMovable(filter.Predicate) {
			reads := findReads(filter.Predicate)
			for i := position - 1; i >= minPosition && o.canPushPast(moved[i], reads); i-- {
				if other, ok := moved[i].(*ir.Filter); !ok || !o.isMovable(other.Predicate) {
					position = i
				}
			}
			applied = applied || position < len(moved)
		}
		moved = slices.Insert(moved, position, clause)
		minPosition = max(minPosition, len(moved)-maxPushdownDistance)
	}
	return moved, applied
}

// canPushPast reports whether a filter on the variables in reads may move before clause.
func (o *optimizer) canPushPast(clause ir.Clause, reads varSet) bool {
	switch c := clause.(type) {
	case *ir.ProcedureCall:
		if c.Procedure.Volatile {
			return false
		}
	case *ir.Limit:
		return false
	case *ir.Aggregate:
		// A filter can distinguish values that share a group, such as 1 and 1.0.
		exactKeys := filterSlice(slices.Concat(c.Keys, c.Carried), o.isExactKey)
		return len(c.Keys) > 0 && reads.isSubsetOf(newVarSet(exactKeys))
	}
	return !slices.ContainsFunc(ir.Assigns(clause), reads.has)
}

// isExactKey reports whether the values of v that share a group are identical.
func (o *optimizer) isExactKey(v ir.Var) bool {
	kind := o.getType(v).Kind
	return kind == value.Node || kind == value.Rel || kind == value.Int || kind == value.String || kind == value.Bool
}
