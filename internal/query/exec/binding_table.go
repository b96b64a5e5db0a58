package exec

import (
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// bindingTable numbers the distinct bindings of some variables of a subquery's input.
type bindingTable struct {
	*hashtable.Table
	keys     bindingKeys
	gathered vector.Vectors
	sources  []*vector.Vector
	newRows  vector.Batch
}

// bindingKeys reads the columns of variables in the physical types of their declarations.
type bindingKeys struct {
	run       *queryRun
	vars      []ir.Var
	converted vector.Vectors
	columns   []*vector.Vector
}

func (k *bindingKeys) readKeys(b *vector.Batch) []*vector.Vector {
	k.columns = k.columns[:0]
	for i, scratch := range k.converted.Resize(len(k.vars)) {
		k.columns = append(k.columns, b.Cols[k.vars[i]].As(k.run.getVarType(k.vars[i]), scratch))
	}
	return k.columns
}

func newBindingTable(r *queryRun, vars []ir.Var) *bindingTable {
	var specs []hashtable.Spec
	for _, v := range vars {
		specs = append(specs, hashtable.Spec{Type: r.getVarType(v)})
	}
	t := &bindingTable{Table: hashtable.New(specs), keys: bindingKeys{run: r, vars: vars}, newRows: r.newBatch()}
	r.releaseAtEnd(t)
	return t
}

func (t *bindingTable) release() { t.Reset(nil, "", 0) }

func (t *bindingTable) clear() { t.Reset(t.keys.run.memory, "A subquery", 0) }

// insertBindings returns the binding number of each row of b, and the columns imports of the rows whose binding is new.
// Both are valid until the next call.
func (t *bindingTable) insertBindings(b *vector.Batch, imports []ir.Var) (bindings []uint32, newRows *vector.Batch, err error) {
	bindings, rows, err := t.Insert(t.keys.readKeys(b), b.Len)
	if t.newRows.Len = len(rows); err == nil && len(rows) > 0 {
		t.sources = appendColumns(b, imports, t.sources[:0])
		for i, column := range t.gathered.Gather(t.sources, rows) {
			t.newRows.Cols[imports[i]] = column
		}
	}
	return bindings, &t.newRows, err
}
