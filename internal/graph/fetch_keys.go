package graph

import (
	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// takeColumn sets f.batch to the given rows, minus base, of the table id. It overwrites f.rows.
func (f *Fetcher) takeColumn(r *Reader, id int, rows []uint32, base uint32) error {
	if f.entity.Kind == value.Node && f.columns[id] == f.snapshot.Nodes[id].getKeyColumn() {
		if base != 0 {
			f.rows = vector.Grow(f.rows, len(rows))
			simd.AddScalar(f.rows, rows, -base)
			rows, base = f.rows, 0
		}
		if found, err := f.snapshot.Nodes[id].takeKeys(r, rows, &f.batch); found || err != nil {
			return err
		}
	}
	return f.columns[id].Take(r.Lease, rows, base, &f.batch)
}

// takeKeys sets out to the keys at positions from the key index, which saves decoding the key column a second time.
// found is false if the column must be read instead.
func (t *NodeTable) takeKeys(r *Reader, positions []uint32, out *vector.Vector) (found bool, _ error) {
	if index := t.keys.Peek(); index != nil {
		return index.Take(positions, out), nil
	}
	if !t.stored.isCurrent() {
		return false, nil
	}
	stored, err := t.openStoredKeys(r.Ctx)
	if stored == nil {
		return false, t.stored.absorbDamage(err)
	}
	if len(positions) > maxLookupNodes || t.stored.lookupCount.Add(1) > maxPartialLookups {
		if _, err := t.Keys(r.Ctx); err != nil {
			return false, err
		}
		return t.takeKeys(r, positions, out)
	}
	out.ResetFor(t.KeyType, len(positions))
	for i, position := range positions {
		key, err := stored.Key(position)
		if err != nil {
			return false, t.stored.absorbDamage(err)
		}
		out.Set(i, key)
	}
	return true, nil
}
