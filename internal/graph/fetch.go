package graph

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Fetcher reads one property of many nodes or relationships. It is not safe for concurrent use.
type Fetcher struct {
	snapshot *Snapshot
	entity   value.Type
	result   value.Type
	columns  []*source.Column // by table; nil where it lacks the property

	remaining, indexes, rows   []uint32
	ids, batch, converted, out vector.Vector
}

// NewFetcher returns a fetcher for entities of a node or relationship type.
func (s *Snapshot) NewFetcher(entity value.Type, name string) *Fetcher {
	f := &Fetcher{snapshot: s, entity: entity, columns: make([]*source.Column, max(len(s.Nodes), len(s.Rels)))}
	f.result, _ = s.PropertyType(entity, name)
	for _, id := range entity.Tables {
		f.columns[id] = s.getTable(entity.Kind, id).Property(name)
	}
	return f
}

// Release drops the references to the columns that the last result viewed.
func (f *Fetcher) Release() {
	for _, v := range [...]*vector.Vector{&f.ids, &f.batch, &f.converted, &f.out} {
		v.Release()
	}
}

// Fetch returns the property of each entity, in the physical type of its PropertyType. The result is valid until the next
// call. It is null for a null entity, and for one whose table lacks the property.
func (f *Fetcher) Fetch(r *Reader, ids *vector.Vector) (*vector.Vector, error) {
	ids = ids.As(f.entity, &f.ids)
	n := ids.StoredLen()
	if ids.Len == 0 {
		f.out.ResetFor(f.result, 0)
		return &f.out, nil
	}
	if !vector.AnyTrue(ids.Nulls) {
		if out, err := f.fetchSingleTable(r, ids, n); out != nil || err != nil {
			return out, err
		}
	}
	if err := f.fetchMultiTable(r, ids, n); err != nil {
		return nil, err
	}
	f.out.Const, f.out.Len = ids.Const, ids.Len
	return &f.out, nil
}

// getColumn returns nil if the table lacks the property. table is negative for a virtual relationship.
func (f *Fetcher) getColumn(table int) *source.Column {
	if table < 0 {
		return nil
	}
	return f.columns[table]
}

// fetchSingleTable is the fast path for n non-null entities of one table. It returns nil if they span several.
func (f *Fetcher) fetchSingleTable(r *Reader, ids *vector.Vector, n int) (*vector.Vector, error) {
	var id int
	var base uint32
	var rows []uint32
	run := ids.Sequential
	if f.entity.Kind == value.Node {
		t := f.snapshot.findCommonTable(f.entity.Tables, ids, n)
		if t == nil {
			return nil, nil
		}
		id, base, rows = t.ID, t.Base, ids.IDs[:n]
	} else if run = run || areConsecutive(ids.Ints[:n]); run {
		var row uint32
		id, row = value.SplitRelID(ids.Ints[0])
		f.rows = append(f.rows[:0], row)
		rows = f.rows
	} else {
		first := ids.Ints[0]
		f.rows = vector.Grow(f.rows, n)
		rows = f.rows
		if other, _ := value.SplitRelID(simd.Narrow(rows, ids.Ints[:n])); other != 0 {
			return nil, nil
		}
		id, _ = value.SplitRelID(first)
	}
	var err error
	switch c := f.getColumn(id); {
	case c == nil:
		f.out.SetConst(f.result, value.Value{}, ids.Len)
		return &f.out, nil
	case run:
		from := int(rows[0] - base)
		err = c.Slice(r.Lease, from, from+n, &f.batch)
	default:
		err = f.takeColumn(r, id, rows, base)
	}
	if err != nil {
		return nil, err
	}
	if ids.Const {
		f.out.SetConst(f.result, f.batch.Value(0), ids.Len)
		return &f.out, nil
	}
	return f.batch.As(f.result, &f.converted), nil
}

// areConsecutive reports whether rels is a long run of consecutive IDs, as produced by expanding a sorted table.
func areConsecutive(rels []int64) bool {
	const minCount = 64
	if len(rels) < minCount || rels[len(rels)-1]-rels[0] != int64(len(rels)-1) {
		return false
	}
	for i, rel := range rels {
		if rel != rels[0]+int64(i) {
			return false
		}
	}
	return true
}

// findCommonTable returns the table that contains the first n nodes, which are not null, or nil if they span several.
func (s *Snapshot) findCommonTable(possible value.Tables, nodes *vector.Vector, n int) *NodeTable {
	if len(possible) == 1 {
		return s.Nodes[possible[0]]
	}
	t := s.TableOf(nodes.IDs[0])
	check := nodes.IDs[:n]
	if nodes.Sequential {
		check = check[n-1:]
	}
	if !simd.AllWithin(check, t.Base, t.Count) {
		return nil
	}
	return t
}

// fetchMultiTable fills f.out one table at a time.
func (f *Fetcher) fetchMultiTable(r *Reader, ids *vector.Vector, n int) error {
	f.out.ResetFor(f.result, n)
	f.remaining, f.indexes, f.rows = vector.Grow(f.remaining, n), vector.Grow(f.indexes, n), vector.Grow(f.rows, n)
	remaining := f.remaining
	vector.Sequence(remaining, 0)
	if ids.Nulls != nil {
		remaining = slices.DeleteFunc(remaining, func(i uint32) bool {
			if ids.Nulls[i] {
				f.out.Set(int(i), value.Value{})
			}
			return ids.Nulls[i]
		})
	}
	for len(remaining) > 0 {
		var id, count int
		if f.entity.Kind == value.Node {
			t := f.snapshot.TableOf(ids.IDs[remaining[0]])
			id, count = t.ID, extractTableRows(ids.IDs, t.Base, uint64(t.Count), remaining, f.indexes, f.rows)
		} else if id, _ = value.SplitRelID(ids.Ints[remaining[0]]); id < 0 { // all virtual relationships at once
			count = extractTableRows(ids.Ints, math.MinInt64, 1<<63, remaining, f.indexes, f.rows)
		} else {
			count = extractTableRows(ids.Ints, value.RelID(id, 0), 1<<32, remaining, f.indexes, f.rows)
		}
		remaining = remaining[:len(remaining)-count]
		if f.getColumn(id) == nil {
			f.batch.SetConst(f.result, value.Value{}, count)
		} else if err := f.takeColumn(r, id, f.rows[:count], 0); err != nil {
			return err
		}
		f.out.Scatter(&f.batch, f.indexes[:count])
	}
	return nil
}

// extractTableRows moves each index i in remaining with ids[i] in [base, base+count) to indexes, and writes its row to
// rows. It compacts the others to the start of remaining, and returns the number moved.
func extractTableRows[T uint32 | int64](ids []T, base T, count uint64, remaining, indexes, rows []uint32) int {
	moved := 0
	for seen, i := range remaining {
		row := ids[i] - base
		remaining[seen-moved], indexes[moved], rows[moved] = i, i, uint32(row)
		if uint64(row) < count {
			moved++
		}
	}
	return moved
}
