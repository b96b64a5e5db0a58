package optimize

import (
	"maps"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// rewriteGroupByID groups by a node instead of its key. Keys that are functions of the grouped nodes and relationships are
// computed after the grouping, once per group.
func (o *optimizer) rewriteGroupByID(clauses []ir.Clause, _ varSet) (_ []ir.Clause, applied bool) {
	for i := len(clauses) - 1; i >= 0; i-- {
		group, ok := clauses[i].(*ir.Aggregate)
		if !ok {
			continue
		}
		defined := findGroupKeyExprs(clauses[:i])
		entities, keys := o.findGroupedEntities(group.Keys, defined), varSet{}
		var after []ir.Clause
		for _, key := range group.Keys {
			if e := defined[key]; e != nil && !e.Volatile() && !entities[key] {
				if reads := findReads(e); len(reads) > 0 && reads.isSubsetOf(entities) {
					maps.Copy(keys, reads)
					after, applied = append(after, &ir.Project{Var: key, Expr: e}), true
					continue
				}
			}
			keys.add(key)
		}
		clauses[i] = &ir.Aggregate{Keys: keys.sorted(), Calls: group.Calls, Carried: group.Carried}
		clauses = slices.Insert(clauses, i+1, after...)
	}
	return clauses, applied
}

// findGroupedEntities returns the node and relationship variables that keys determine. defined maps a key to its expression.
func (o *optimizer) findGroupedEntities(keys []ir.Var, defined map[ir.Var]*ir.Expr) varSet {
	ids := varSet{}
	for _, key := range keys {
		if o.isEntity(key) {
			ids.add(key)
		} else if e := defined[key]; e != nil {
			if node, ok := o.asUniqueNodeKey(e); ok {
				ids.add(node)
			}
		}
	}
	return ids
}

func (o *optimizer) isEntity(v ir.Var) bool {
	return o.getType(v).Kind == value.Node || o.getType(v).Kind == value.Rel
}
