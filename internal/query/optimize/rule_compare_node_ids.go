package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

// compareNodeIDs rewrites the filter a.key <> b.key as a <> b, which reads no property and which inclusion-exclusion supports.
// Both nodes must be of one table, because different tables may have equal keys.
func (o *optimizer) compareNodeIDs(clauses []ir.Clause, _ varSet) (_ []ir.Clause, applied bool) {
	for i, clause := range clauses {
		filter, ok := clause.(*ir.Filter)
		if !ok || filter.Predicate.Op != ir.NotEqual {
			continue
		}
		left, right := filter.Predicate.Args[0], filter.Predicate.Args[1]
		a, isLeftProperty := asNodeProperty(left)
		b, isRightProperty := asNodeProperty(right)
		if !isLeftProperty || !isRightProperty || left.Name != right.Name || !slices.Equal(o.getType(a).Tables, o.getType(b).Tables) {
			continue
		}
		if _, ok := o.asUniqueNodeKey(left); ok {
			clauses[i], applied = &ir.Filter{Predicate: ir.NewPredicate(ir.NotEqual, o.ref(a), o.ref(b))}, true
		}
	}
	return clauses, applied
}
