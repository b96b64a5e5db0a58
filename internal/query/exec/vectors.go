package exec

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// batchView is a zero-copy view of a row range of another batch.
type batchView struct {
	batch   vector.Batch
	columns []vector.Vector
}

func (v *batchView) sliceBatch(b *vector.Batch, vars []ir.Var, from, to int) *vector.Batch {
	if len(v.columns) < len(vars) {
		v.columns = make([]vector.Vector, len(vars))
	}
	for i, variable := range vars {
		v.columns[i].View(b.Cols[variable], from, to)
		v.batch.Cols[variable] = &v.columns[i]
	}
	v.batch.Len, v.batch.Multiplicities = to-from, nil
	if b.Multiplicities != nil {
		v.batch.Multiplicities = b.Multiplicities[from:to]
	}
	return &v.batch
}

// flattenIDs returns one node ID for each row of v, or a relationship's row number, in scratch if it must copy.
// A null or a virtual relationship becomes vector.NoRow, which is in no table.
func flattenIDs(v *vector.Vector, scratch *[]uint32) []uint32 {
	if v.PhysicalType == vector.Nodes && !v.Const && v.Nulls == nil {
		return v.IDs[:v.Len]
	}
	ids := vector.Grow(*scratch, v.Len)
	*scratch = ids
	if v.PhysicalType == vector.Rels && !v.Const && v.Nulls == nil && v.Len > 0 {
		if differences := simd.Narrow(ids, v.Ints[:v.Len]); !graph.IsVirtualRel(v.Ints[0] | differences) { // no sign bit is set
			return ids
		}
	}
	for i := range v.StoredLen() {
		if ids[i] = vector.NoRow; !v.IsNull(i) {
			if x := v.Value(i); x.Kind() != value.Rel || !graph.IsVirtualRel(x.Rel()) {
				ids[i] = x.Node() // the low half of a relationship ID is its row number
			}
		}
	}
	if v.Const {
		vector.Fill(ids, ids[0])
	}
	return ids
}

func flattenNodes(v *vector.Vector, scratch *[]uint32) nodeIDs {
	return nodeIDs{flattenIDs(v, scratch), v.Sequential && !v.Const}
}

// viewNodes makes v a view of ids.
func viewNodes(v *vector.Vector, ids []uint32) *vector.Vector {
	v.PhysicalType, v.Len, v.IDs, v.Sequential = vector.Nodes, len(ids), ids, false
	return v
}

// viewInts makes v a view of ints, which are integers or relationship IDs according to form.
func viewInts(v *vector.Vector, form vector.PhysicalType, ints []int64) *vector.Vector {
	v.PhysicalType, v.Len, v.Ints = form, len(ints), ints
	return v
}

// gatherItems returns items[positions[i]] for each i, in buffer if it is large enough. buffer may alias positions.
func gatherItems(buffer, items, positions []uint32) []uint32 {
	buffer = vector.Grow(buffer, len(positions))
	vector.GatherSlice(buffer, items, positions)
	return buffer
}

// broadcastRow makes v a constant vector of n copies of the given row of source.
func broadcastRow(v, source *vector.Vector, row, count int) {
	v.View(source, row, row+1)
	v.Const, v.Sequential, v.Len = count > 1, false, count
}

func appendColumns(b *vector.Batch, vars []ir.Var, columns []*vector.Vector) []*vector.Vector {
	for _, v := range vars {
		columns = append(columns, b.Cols[v])
	}
	return columns
}

func appendRepeated[T any](items []T, n int, x T) []T {
	items = slices.Grow(items, n)[:len(items)+n]
	vector.Fill(items[len(items)-n:], x)
	return items
}

// nonZeroSelector finds the indexes of the non-zero multiplicities.
type nonZeroSelector struct {
	flags []bool
	rows  []uint32
}

func (s *nonZeroSelector) selectRows(multiplicities []int64) []uint32 {
	s.flags, s.rows = vector.Grow(s.flags, len(multiplicities)), vector.Grow(s.rows, len(multiplicities))
	simd.MarkInRange(s.flags, multiplicities, 1, math.MaxUint64-1)
	return simd.SelectTrue(s.rows, s.flags)
}

// compactItems moves the items at the ascending indexes in selected to the front, and returns them.
func compactItems[T any](items []T, selected []uint32) []T {
	if len(selected) < len(items) {
		for i, position := range selected {
			items[i] = items[position]
		}
	}
	return items[:len(selected)]
}
