package vector

import "github.com/quivergraph/quiver/internal/types/value"

// Boxing a slice at a time is several times faster than Value and Set, which switch on the physical type for each row.

// BoxRows returns the first n rows as values, which the caller must not modify: v's own slice, or a copy in *scratch.
func (v *Vector) BoxRows(n int, scratch *[]value.Value) []value.Value {
	if v.PhysicalType == Boxed && !v.Const {
		return v.Values[:n]
	}
	*scratch = Grow(*scratch, n)
	v.boxInto(*scratch)
	return *scratch
}

func (v *Vector) boxInto(out []value.Value) {
	switch {
	case v.Const:
		Fill(out, v.Value(0))
		return
	case v.PhysicalType == Ints:
		for i, x := range v.Ints[:len(out)] {
			out[i] = value.OfInt(x)
		}
	case v.PhysicalType == Floats:
		for i, x := range v.Floats[:len(out)] {
			out[i] = value.OfFloat(x)
		}
	case v.PhysicalType == Strings && v.Texts == nil:
		for i, x := range v.Strings[:len(out)] {
			out[i] = value.OfString(x)
		}
	case v.PhysicalType == Ticks && v.Scale == value.DayScale:
		for i, x := range v.Ints[:len(out)] {
			out[i] = value.OfDate(x)
		}
	case v.PhysicalType == Ticks:
		for i, x := range v.Ints[:len(out)] {
			out[i] = v.Scale.Value(x)
		}
	default:
		for i := range out {
			out[i] = v.Value(i)
		}
		return
	}
	if v.Nulls != nil {
		for i, null := range v.Nulls[:len(out)] {
			if null {
				out[i] = value.Value{}
			}
		}
	}
}

// BoxingBuffer returns a buffer for the boxed rows of a vector that was Reset. The caller fills it and passes it to SetAll.
func (v *Vector) BoxingBuffer(scratch *[]value.Value) []value.Value {
	if v.PhysicalType == Boxed {
		return v.Values
	}
	*scratch = Grow(*scratch, v.Len)
	return *scratch
}

// SetAll is Set for every row.
func (v *Vector) SetAll(values []value.Value) {
	v.Nulls = nil
	switch {
	case v.PhysicalType == Boxed:
		copy(v.Values, values)
		return
	case v.PhysicalType == Ints || v.PhysicalType == Rels || v.Scale == value.DayScale:
		for i, x := range values {
			v.Ints[i] = x.Int()
		}
	case v.PhysicalType == Floats:
		for i, x := range values {
			v.Floats[i] = x.Float()
		}
	default:
		for i, x := range values {
			v.Set(i, x)
		}
		return
	}
	for i, x := range values {
		if x.IsNull() {
			v.MakeNulls()[i] = true
		}
	}
}
