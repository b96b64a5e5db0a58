package vector

import (
	"bytes"
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/types/value"
)

// PhysicalTypeOf returns the physical type that stores values of type t.
func PhysicalTypeOf(t value.Type) PhysicalType {
	physicalType, _ := chooseLayout(t)
	return physicalType
}

func chooseLayout(t value.Type) (PhysicalType, *value.Scale) {
	switch t.Kind {
	case value.Bool:
		return Bools, nil
	case value.Int:
		return Ints, nil
	case value.Float:
		return Floats, nil
	case value.String:
		return Strings, nil
	case value.Node:
		return Nodes, nil
	case value.Rel:
		return Rels, nil
	case value.Date:
		return Ticks, value.DayScale
	}
	if t.Arrow != nil {
		if scale := value.ScaleOf(t.Arrow); scale != nil {
			return Ticks, scale
		}
	}
	return Boxed, nil
}

// StoredLen returns the number of elements in v's slices: one if v is Const, and otherwise Len.
func (v *Vector) StoredLen() int {
	if v.Const {
		return 1
	}
	return v.Len
}

// IsNull reports whether row i is null.
func (v *Vector) IsNull(i int) bool {
	if v.Const {
		i = 0
	}
	if v.PhysicalType == Boxed {
		return v.Values[i].IsNull()
	}
	return v.Nulls != nil && v.Nulls[i]
}

// Str returns row i of a vector of Strings. It is arbitrary for a null row.
func (v *Vector) Str(i int) string {
	if v.Const {
		i = 0
	}
	switch {
	case v.Texts == nil:
		return v.Strings[i]
	case v.IDs == nil:
		return v.Texts.At(uint32(i))
	}
	return v.Texts.At(v.IDs[i])
}

// ContiguousStrings returns the backing string and the row offsets of a vector of Strings, if its rows are contiguous.
func (v *Vector) ContiguousStrings() (all string, offsets []int64, ok bool) {
	if v.Texts == nil || v.Const || v.Len == 0 {
		return "", nil, false
	}
	first := uint32(0)
	if v.IDs != nil {
		first = v.IDs[0]
		for i, id := range v.IDs[:v.Len] {
			if id != first+uint32(i) {
				return "", nil, false
			}
		}
	}
	return v.Texts.All(), v.Texts.Offsets[first:][:v.Len+1], true
}

// CopyStrings writes the first len(out) rows of a vector of Strings to out. Null rows are arbitrary.
func (v *Vector) CopyStrings(out []string) {
	switch {
	case v.Const:
		Fill(out, v.Str(0))
	case v.Texts == nil:
		copy(out, v.Strings)
	case v.IDs == nil:
		all, offsets := v.Texts.All(), v.Texts.Offsets[:len(out)+1]
		for i := range out {
			out[i] = all[offsets[i]:offsets[i+1]]
		}
	default:
		all, offsets := v.Texts.All(), v.Texts.Offsets
		for i, id := range v.IDs[:len(out)] {
			out[i] = all[offsets[id]:offsets[id+1]]
		}
	}
}

// Value boxes row i.
func (v *Vector) Value(i int) value.Value {
	if v.Const {
		i = 0
	}
	if v.Nulls != nil && v.Nulls[i] {
		return value.Value{}
	}
	switch v.PhysicalType {
	case Bools:
		return value.OfBool(v.Bools[i])
	case Ints:
		return value.OfInt(v.Ints[i])
	case Floats:
		return value.OfFloat(v.Floats[i])
	case Strings:
		return value.OfString(v.Str(i))
	case Nodes:
		return value.OfNode(v.IDs[i])
	case Rels:
		return value.OfRel(v.Ints[i])
	case Ticks:
		return v.Scale.Value(v.Ints[i])
	default:
		return v.Values[i]
	}
}

// Set writes row i of a vector that was Reset. x is null or fits v's physical type.
func (v *Vector) Set(i int, x value.Value) {
	if v.PhysicalType == Boxed {
		v.Values[i] = x
		return
	}
	if x.IsNull() {
		v.MakeNulls()[i] = true
		return
	}
	if v.Nulls != nil {
		v.Nulls[i] = false
	}
	switch v.PhysicalType {
	case Bools:
		v.Bools[i] = x.Bool()
	case Ints:
		v.Ints[i] = x.Int()
	case Floats:
		v.Floats[i] = x.Float()
	case Strings:
		v.Strings[i] = x.Str()
	case Nodes:
		v.IDs[i] = x.Node()
	case Rels:
		v.Ints[i] = x.Rel()
	case Ticks:
		v.Ints[i], _ = v.Scale.Ticks(x)
	}
}

// SetConst makes v n rows of x, which is of type t.
func (v *Vector) SetConst(t value.Type, x value.Value, n int) {
	v.ResetFor(t, 1)
	v.Set(0, x)
	v.Const, v.Len = true, n
}

// As returns v if it has the physical type of t, and otherwise its values, which are of type t, converted into scratch.
func (v *Vector) As(t value.Type, scratch *Vector) *Vector {
	physicalType, scale := chooseLayout(t)
	if v.PhysicalType == physicalType && (physicalType != Ticks || v.Scale == scale) {
		return v
	}
	n := v.StoredLen()
	scratch.Reset(physicalType, n)
	scratch.Scale = scale
	if physicalType == Boxed {
		v.boxInto(scratch.Values)
	} else if v.PhysicalType == Boxed {
		scratch.SetAll(v.Values[:n])
	} else {
		for i := range n {
			scratch.Set(i, v.Value(i))
		}
	}
	scratch.Const, scratch.Len = v.Const, v.Len
	return scratch
}

// Flatten returns v if it is not Const, and otherwise its rows expanded into scratch.
func (v *Vector) Flatten(scratch *Vector) *Vector {
	if !v.Const {
		return v
	}
	scratch.ResetLike(v, v.Len)
	scratch.copyRows(0, v, nil, v.Len)
	return scratch
}

// InheritNulls makes v, which was Reset, null wherever an operand is. It ignores Const and Boxed operands.
func (v *Vector) InheritNulls(operands ...*Vector) {
	for _, x := range operands {
		switch {
		case x.Const || x.Nulls == nil:
		case v.PhysicalType == Boxed:
			for i, null := range x.Nulls[:v.Len] {
				if null {
					v.Values[i] = value.Value{}
				}
			}
		case v.Nulls == nil:
			copy(v.MakeNulls(), x.Nulls)
		default:
			nulls := FlagBytes(v.Nulls)
			for i, null := range FlagBytes(x.Nulls[:len(nulls)]) {
				nulls[i] |= null
			}
		}
	}
}

// FlagBytes views flags as zeros and ones.
func FlagBytes(flags []bool) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(flags))), len(flags))
}

// AnyTrue reports whether one of flags is true.
func AnyTrue(flags []bool) bool {
	return bytes.IndexByte(FlagBytes(flags), 1) >= 0
}

// Fill sets every element of dst to x.
func Fill[T any](dst []T, x T) { simd.Fill(dst, x) }

// Sequence fills dst with first, first+1 and so on.
func Sequence(dst []uint32, first uint32) { simd.FillSequence(dst, first) }
