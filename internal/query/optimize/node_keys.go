package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

// asNodeKey returns the node variable, if e reads its key and no table of it has a null key.
func (o *optimizer) asNodeKey(e *ir.Expr) (node ir.Var, ok bool) {
	node, ok = asNodeProperty(e)
	if !ok {
		return 0, false
	}
	tables := o.getType(node).Tables
	if slices.ContainsFunc(tables, func(t int) bool { return o.Graph.Nodes[t].Key != e.Name }) {
		return 0, false
	}
	for _, table := range tables {
		hasNulls, err := o.Graph.Nodes[table].CheckKeys(o.ctx)
		if err != nil || hasNulls {
			o.recordError(err)
			return 0, false
		}
	}
	return node, true
}

// asUniqueNodeKey is asNodeKey for a variable of a single table. Nodes of different tables may have equal keys.
func (o *optimizer) asUniqueNodeKey(e *ir.Expr) (node ir.Var, ok bool) {
	if node, ok = asNodeProperty(e); !ok || len(o.getType(node).Tables) != 1 {
		return 0, false
	}
	return o.asNodeKey(e)
}
