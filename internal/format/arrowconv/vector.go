package arrowconv

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// getValues returns the value buffer of a fixed-width array without copying.
func getValues[T number](a arrow.Array) []T {
	if a.Len() == 0 {
		return nil
	}
	return arrow.GetValues[T](a.Data(), 1)
}

// ConvertToVector fills out with the rows of a, in the physical type of t. It shares a's memory where the layout allows.
// t is TypeOf the array's field, or a wider type of the same kind. Strings are always returned in out.Texts.
func ConvertToVector(a arrow.Array, t value.Type, out *vector.Vector) error {
	if extension, ok := a.(array.ExtensionArray); ok && vector.PhysicalTypeOf(t) != vector.Boxed {
		a = extension.Storage()
	}
	switch physicalType := vector.PhysicalTypeOf(t); {
	case physicalType == vector.Strings:
		return convertStrings(a, t, out)
	case physicalType == vector.Ints && arrow.IsInteger(a.DataType().ID()),
		physicalType == vector.Ticks && a.DataType().ID() != arrow.DATE64 && value.ScaleOf(a.DataType()) == value.ScaleOf(t.Arrow):
		return convertInts(a, t, out)
	}
	switch n := a.Len(); {
	case t.Kind == value.Float && a.DataType().ID() == arrow.FLOAT64:
		initSharedVector(a, t, out)
		out.Floats = getValues[float64](a)
	case t.Kind == value.Float && a.DataType().ID() == arrow.FLOAT32:
		out.ResetFor(t, n)
		convertSlice(out.Floats, getValues[float32](a))
		copyNulls(a, out)
	case t.Kind == value.Bool && a.DataType().ID() == arrow.BOOL:
		out.ResetFor(t, n)
		bools := a.(*array.Boolean)
		for i := range n {
			out.Bools[i] = bools.Value(i)
		}
		copyNulls(a, out)
	default:
		return FillVector(NewBoxer(a, t), n, t, out)
	}
	return nil
}

// FillVector sets out to the first n rows of box, in the physical type of t.
func FillVector(box Boxer, n int, t value.Type, out *vector.Vector) error {
	out.ResetFor(t, n)
	for i := range n {
		v, err := box(i)
		if err != nil {
			return err
		}
		out.Set(i, v)
	}
	return nil
}

// initSharedVector sets the length and nulls of out from a. The caller then points out's values at a's buffer.
func initSharedVector(a arrow.Array, t value.Type, out *vector.Vector) {
	out.ResetFor(t, 0)
	out.Len = a.Len()
	copyNulls(a, out)
}

func copyNulls(a arrow.Array, out *vector.Vector) {
	if a.NullN() == 0 {
		return
	}
	nulls, valid, offset := out.MakeNulls(), a.NullBitmapBytes(), a.Data().Offset()
	for i := range nulls {
		nulls[i] = bitutil.BitIsNotSet(valid, offset+i)
	}
}

func convertSlice[To, From number](dst []To, src []From) {
	dst = dst[:len(src)]
	for i, x := range src {
		dst[i] = To(x)
	}
}

// convertIntegers copies an array that is stored as integers of any width.
func convertIntegers[To number](dst []To, a arrow.Array) {
	switch a.DataType().ID() {
	case arrow.INT8:
		convertSlice(dst, getValues[int8](a))
	case arrow.UINT8:
		convertSlice(dst, getValues[uint8](a))
	case arrow.INT16:
		convertSlice(dst, getValues[int16](a))
	case arrow.UINT16:
		convertSlice(dst, getValues[uint16](a))
	case arrow.UINT32:
		convertSlice(dst, getValues[uint32](a))
	case arrow.INT32, arrow.DATE32, arrow.TIME32, arrow.DECIMAL32:
		convertSlice(dst, getValues[int32](a))
	default:
		convertSlice(dst, getValues[int64](a))
	}
}

func convertInts(a arrow.Array, t value.Type, out *vector.Vector) error {
	if decimals, ok := a.(*array.Decimal128); ok {
		return convertDecimal128s(decimals, t, out)
	}
	if a.DataType().(arrow.FixedWidthDataType).BitWidth() < 64 {
		out.ResetFor(t, a.Len())
		convertIntegers(out.Ints, a)
		copyNulls(a, out)
		return nil
	}
	initSharedVector(a, t, out)
	out.Ints = getValues[int64](a)
	if a.DataType().ID() == arrow.UINT64 {
		for i, x := range out.Ints {
			if x < 0 && !out.IsNull(i) {
				return errs.New(errs.Data, "%d exceeds the largest 64-bit signed integer", uint64(x))
			}
		}
	}
	return nil
}

func convertDecimal128s(a *array.Decimal128, t value.Type, out *vector.Vector) error {
	out.ResetFor(t, a.Len())
	copyNulls(a, out)
	for i, n := range a.Values() {
		var fits bool
		if out.Ints[i], fits = narrowToInt64(n); !fits && !out.IsNull(i) {
			return errs.New(errs.Data, "%s has too many digits for %s", a.ValueStr(i), a.DataType())
		}
	}
	return nil
}

func convertStrings(a arrow.Array, t value.Type, out *vector.Vector) error {
	// A dictionary whose layout differs from that of Texts must be converted, which is too expensive for a short slice.
	if encoded, ok := a.(*array.Dictionary); ok && encoded.Dictionary().Len() > 0 && encoded.Dictionary().NullN() == 0 &&
		(encoded.Dictionary().DataType().ID() == arrow.LARGE_STRING || encoded.Dictionary().Len() <= 4*a.Len()) {
		dictionary, _, err := convertToTexts(encoded.Dictionary(), t)
		out.ResetTexts(dictionary, a.Len())
		convertIntegers(out.IDs, encoded.Indices())
		copyNulls(a, out)
		for i, null := range out.Nulls {
			if null {
				out.IDs[i] = 0
			}
		}
		return err
	}
	converted, nulls, err := convertToTexts(a, t)
	if err != nil {
		return err
	}
	if nulls == nil && a.Len() > 0 && a.DataType().ID() != arrow.DICTIONARY {
		initSharedVector(a, t, out)
	} else {
		out.ResetFor(t, 0)
		out.Len, out.Nulls = a.Len(), nulls
	}
	out.Strings, out.Texts = nil, converted
	return nil
}

// convertToTexts also returns the null mask, unless a's validity bitmap already describes it.
func convertToTexts(a arrow.Array, t value.Type) (_ *vector.Texts, nulls []bool, _ error) {
	n := a.Len()
	if large, ok := a.(*array.LargeString); ok && n > 0 {
		return &vector.Texts{Offsets: large.ValueOffsets(), Bytes: getStringData(a)}, nil, nil
	}
	result := &vector.Texts{Offsets: make([]int64, n+1)}
	if regular, ok := a.(*array.String); ok && n > 0 {
		convertSlice(result.Offsets, regular.ValueOffsets())
		result.Bytes = getStringData(a)
		return result, nil, nil
	}
	box := NewBoxer(a, t)
	nulls = make([]bool, n)
	for i := range n {
		v, err := box(i)
		if err != nil {
			return nil, nil, err
		}
		if nulls[i] = v.IsNull(); !nulls[i] {
			result.Bytes = append(result.Bytes, v.Str()...)
		}
		result.Offsets[i+1] = int64(len(result.Bytes))
	}
	if !slices.Contains(nulls, true) {
		nulls = nil
	}
	return result, nulls, nil
}

func getStringData(a arrow.Array) []byte {
	if buffer := a.Data().Buffers()[2]; buffer != nil {
		return buffer.Bytes()
	}
	return nil
}
