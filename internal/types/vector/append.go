package vector

import "unsafe"

// Append adds the rows of src, which is not v, with amortized growth. Afterwards v is not Const and its strings are in Strings. An
// empty v takes src's physical type. If the physical types differ, v becomes Boxed.
func (v *Vector) Append(src *Vector) { v.appendRows(src, nil, src.Len) }

// AppendRows is Append for the given rows of src.
func (v *Vector) AppendRows(src *Vector, rows []uint32) { v.appendRows(src, rows, len(rows)) }

func (v *Vector) appendRows(src *Vector, rows []uint32, n int) {
	switch {
	case v.Len == 0:
		v.ResetLike(src, 0)
	case n > 0 && v.PhysicalType != Boxed && !v.hasSameLayout(src):
		old := *v
		v.Reset(Boxed, old.Len)
		v.copyRows(0, &old, nil, old.Len)
	case v.Const || v.Texts != nil:
		old := *v
		v.own.nulls = nil // old may still read them
		v.ResetLike(&old, old.Len)
		v.copyRows(0, &old, nil, old.Len)
	}
	if n == 0 {
		return
	}
	offset := v.Len
	v.extend(n)
	v.copyRows(offset, src, rows, n)
}

// extend adds n non-null rows of arbitrary content. If v is a view, it first copies v into its own buffers.
func (v *Vector) extend(n int) {
	switch v.PhysicalType {
	case Nodes:
		v.IDs = moveElements(resizeNumbers(&v.own.ids, v.Len+n), v.IDs[:v.Len])
	case Ints, Rels, Ticks:
		v.Ints = moveElements(resizeNumbers(&v.own.ints, v.Len+n), v.Ints[:v.Len])
	case Floats:
		v.Floats = moveElements(resizeNumbers(&v.own.floats, v.Len+n), v.Floats[:v.Len])
	case Bools:
		v.Bools = moveElements(resizeBuffer(&v.own.bools, v.Len+n), v.Bools[:v.Len])
	case Strings:
		v.Strings = moveElements(resizeBuffer(&v.own.strings, v.Len+n), v.Strings[:v.Len])
	case Boxed:
		v.Values = moveElements(resizeBuffer(&v.own.values, v.Len+n), v.Values[:v.Len])
	}
	if v.Nulls != nil {
		v.Nulls = moveElements(resizeBuffer(&v.own.nulls, v.Len+n), v.Nulls[:v.Len])
		clear(v.Nulls[v.Len:])
	}
	v.Len += n
	v.Sequential = false
}

// moveElements returns extended, with the elements of current at its start.
func moveElements[T any](extended, current []T) []T {
	if unsafe.SliceData(extended) != unsafe.SliceData(current) {
		copy(extended, current)
	}
	return extended
}

// copyRows writes n rows of src to v, starting at row offset: the listed rows, or the first n if rows is nil. The target rows are not
// null, and v is Boxed or has src's layout.
func (v *Vector) copyRows(offset int, src *Vector, rows []uint32, n int) {
	getRow := func(i int) int {
		if rows == nil {
			return i
		}
		return int(rows[i])
	}
	switch {
	case v.PhysicalType != src.PhysicalType:
		for i := range n {
			v.Values[offset+i] = src.Value(getRow(i))
		}
		return
	case src.Texts != nil:
		for i := range n {
			v.Strings[offset+i] = src.Str(getRow(i))
		}
	case v.PhysicalType == Nodes:
		copyElements(v.IDs[offset:offset+n], src.IDs, src.Const, rows)
	case v.PhysicalType == Floats:
		copyElements(v.Floats[offset:offset+n], src.Floats, src.Const, rows)
	case v.PhysicalType == Bools:
		copyElements(v.Bools[offset:offset+n], src.Bools, src.Const, rows)
	case v.PhysicalType == Strings:
		copyElements(v.Strings[offset:offset+n], src.Strings, src.Const, rows)
	case v.PhysicalType == Boxed:
		copyElements(v.Values[offset:offset+n], src.Values, src.Const, rows)
	default:
		copyElements(v.Ints[offset:offset+n], src.Ints, src.Const, rows)
	}
	// Scanning for a null is worthwhile only when all rows are copied anyway.
	if src.Nulls != nil && (rows != nil || AnyTrue(src.Nulls)) {
		copyElements(v.MakeNulls()[offset:offset+n], src.Nulls, src.Const, rows)
	}
}

func copyElements[T any](dst, src []T, constant bool, rows []uint32) {
	switch {
	case constant:
		Fill(dst, src[0])
	case rows == nil:
		copy(dst, src)
	default:
		GatherSlice(dst, src, rows)
	}
}
