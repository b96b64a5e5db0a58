package optimize

import "github.com/quivergraph/quiver/internal/query/ir"

// splitFilters emits one Filter per conjunct.
func (o *optimizer) splitFilters(clauses []ir.Clause, _ varSet) (split []ir.Clause, _ bool) {
	for _, clause := range clauses {
		filter, ok := clause.(*ir.Filter)
		if !ok {
			split = append(split, clause)
			continue
		}
		for _, e := range flattenOperands(filter.Predicate, ir.And) {
			split = append(split, &ir.Filter{Predicate: e})
		}
	}
	return split, false
}
