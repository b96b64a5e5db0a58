package vector

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/types/value"
)

// NoRow is the row index that means no row.
const NoRow = math.MaxUint32

// View makes v rows [from, to) of src, without copying them.
func (v *Vector) View(src *Vector, from, to int) {
	v.PhysicalType, v.Len, v.Const, v.Sequential, v.Texts, v.Scale = src.PhysicalType, to-from, src.Const, src.Sequential, src.Texts, src.Scale
	if src.Const {
		from, to = 0, 1
	}
	v.Nulls, v.Bools, v.Ints = sliceOrNil(src.Nulls, from, to), sliceOrNil(src.Bools, from, to), sliceOrNil(src.Ints, from, to)
	v.Floats, v.IDs = sliceOrNil(src.Floats, from, to), sliceOrNil(src.IDs, from, to)
	v.Strings, v.Values = sliceOrNil(src.Strings, from, to), sliceOrNil(src.Values, from, to)
	if v.Texts != nil && v.IDs == nil && from > 0 {
		v.IDs = resizeBuffer(&v.own.ids, to-from)
		Sequence(v.IDs, uint32(from))
	}
}

func sliceOrNil[T any](s []T, from, to int) []T {
	if len(s) == 0 {
		return nil
	}
	return s[from:to]
}

// Truncate keeps the first n rows.
func (v *Vector) Truncate(n int) { v.View(v, 0, n) }

// Gather makes v the given rows of src, which is another vector. It keeps Const and Texts.
func (v *Vector) Gather(src *Vector, rows []uint32) {
	n := len(rows)
	switch {
	case src.Const:
		v.ResetLike(src, 1)
		v.copyRows(0, src, nil, 1)
		v.Const, v.Len = true, n
		return
	case src.Texts != nil:
		v.ResetTexts(src.Texts, n)
		if src.IDs == nil {
			copy(v.IDs, rows)
		} else {
			GatherSlice(v.IDs, src.IDs, rows)
		}
	default:
		v.ResetLike(src, n)
		switch src.PhysicalType {
		case Nodes:
			GatherSlice(v.IDs, src.IDs, rows)
		case Ints, Rels, Ticks:
			GatherSlice(v.Ints, src.Ints, rows)
		case Floats:
			GatherSlice(v.Floats, src.Floats, rows)
		case Bools:
			GatherSlice(v.Bools, src.Bools, rows)
		case Strings:
			GatherSlice(v.Strings, src.Strings, rows)
		case Boxed:
			GatherSlice(v.Values, src.Values, rows)
		}
	}
	if src.Nulls != nil {
		nulls := resizeBuffer(&v.own.nulls, n)
		if GatherSlice(nulls, src.Nulls, rows); AnyTrue(nulls) {
			v.Nulls = nulls
		}
	}
}

// TryGatherSlice is GatherSlice for indexes that come from a file. It reports false if one is out of range.
func TryGatherSlice[T any, I uint8 | uint16 | uint32 | uint64](dst, src []T, indexes []I) bool {
	dst = dst[:len(indexes)]
	for i, index := range indexes {
		if uint64(index) >= uint64(len(src)) {
			return false
		}
		dst[i] = src[index]
	}
	return true
}

// GatherSlice sets dst[i] to src[rows[i]]; dst may alias rows. The loop is unrolled so that the loads dominate its cost.
func GatherSlice[T any](dst, src []T, rows []uint32) {
	dst = dst[:len(rows)]
	i := 0
	for ; i+4 <= len(rows); i += 4 {
		r, d := (*[4]uint32)(rows[i:]), (*[4]T)(dst[i:])
		d[0], d[1], d[2], d[3] = src[r[0]], src[r[1]], src[r[2]], src[r[3]]
	}
	for ; i < len(rows); i++ {
		dst[i] = src[rows[i]]
	}
}

// GatherOrNull is Gather, except that the index for no row yields null. src may be empty.
func (v *Vector) GatherOrNull(src *Vector, rows []uint32) {
	if !slices.Contains(rows, NoRow) {
		v.Gather(src, rows)
		return
	}
	n := len(rows)
	if src.Const || src.Len == 0 {
		v.ResetLike(src, n)
		if src.Len > 0 {
			v.copyRows(0, src, nil, n)
		}
		for i, row := range rows {
			if row == NoRow {
				v.Set(i, value.Value{})
			}
		}
		return
	}
	if src.Texts != nil {
		v.ResetTexts(src.Texts, n)
	} else {
		v.ResetLike(src, n)
	}
	switch {
	case src.Texts != nil && src.IDs == nil:
		for i, row := range rows {
			v.IDs[i] = min(row, uint32(src.Len-1))
		}
	case src.Texts != nil || src.PhysicalType == Nodes:
		gatherOrDefault(v.IDs, src.IDs, rows, 0)
	case src.PhysicalType == Floats:
		gatherOrDefault(v.Floats, src.Floats, rows, 0)
	case src.PhysicalType == Bools:
		gatherOrDefault(v.Bools, src.Bools, rows, false)
	case src.PhysicalType == Strings:
		gatherOrDefault(v.Strings, src.Strings, rows, "")
	case src.PhysicalType == Boxed:
		gatherOrDefault(v.Values, src.Values, rows, value.Value{})
		return
	default:
		gatherOrDefault(v.Ints, src.Ints, rows, 0)
	}
	v.Nulls = resizeBuffer(&v.own.nulls, n)
	for i, row := range rows {
		v.Nulls[i] = row == NoRow || src.Nulls != nil && src.Nulls[row]
	}
}

func gatherOrDefault[T any](dst, src []T, rows []uint32, defaultValue T) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		if row == NoRow {
			dst[i] = defaultValue
		} else {
			dst[i] = src[row]
		}
	}
}

// Scatter writes row i of src to row rows[i] of v, which was Reset. src's values fit v's physical type.
func (v *Vector) Scatter(src *Vector, rows []uint32) {
	if v.PhysicalType == Boxed && src.Const {
		scatter(v.Values, []value.Value{src.Value(0)}, true, rows)
		return
	}
	if v.PhysicalType == Boxed && src.PhysicalType != Boxed && src.Texts == nil {
		var chunk [128]value.Value
		var part Vector
		for from := 0; from < len(rows); from += len(chunk) {
			n := min(len(chunk), len(rows)-from)
			part.View(src, from, from+n)
			part.boxInto(chunk[:n])
			scatter(v.Values, chunk[:n], false, rows[from:from+n])
		}
		return
	}
	if !v.hasSameLayout(src) || src.Texts != nil {
		for i, row := range rows {
			v.Set(int(row), src.Value(i))
		}
		return
	}
	switch v.PhysicalType {
	case Nodes:
		scatter(v.IDs, src.IDs, src.Const, rows)
	case Ints, Rels, Ticks:
		scatter(v.Ints, src.Ints, src.Const, rows)
	case Floats:
		scatter(v.Floats, src.Floats, src.Const, rows)
	case Bools:
		scatter(v.Bools, src.Bools, src.Const, rows)
	case Strings:
		scatter(v.Strings, src.Strings, src.Const, rows)
	case Boxed:
		scatter(v.Values, src.Values, src.Const, rows)
	}
	if AnyTrue(src.Nulls) {
		scatter(v.MakeNulls(), src.Nulls, src.Const, rows)
	} else if v.Nulls != nil {
		scatter(v.Nulls, []bool{false}, true, rows)
	}
}

func scatter[T any](dst, src []T, constant bool, rows []uint32) {
	if constant {
		x := src[0]
		for _, row := range rows {
			dst[row] = x
		}
		return
	}
	src = src[:len(rows)]
	for i, row := range rows {
		dst[row] = src[i]
	}
}

func (v *Vector) hasSameLayout(other *Vector) bool {
	return v.PhysicalType == other.PhysicalType && (v.PhysicalType != Ticks || v.Scale == other.Scale)
}
