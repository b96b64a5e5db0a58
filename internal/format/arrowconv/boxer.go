package arrowconv

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/google/uuid"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/types/value"
)

const millisPerDay = 24 * 60 * 60 * 1000

// Boxer returns the value in a row of one array. Strings, bytes and packed lists point into the array.
// It is safe for concurrent use.
type Boxer func(row int) (value.Value, error)

// BoxerOf is NewBoxer for an array that has no field.
func BoxerOf(a arrow.Array) Boxer { return NewBoxer(a, TypeOf(arrow.Field{Type: a.DataType()})) }

// NewBoxer returns the Boxer for a. t is the type of a's field, whose metadata may name an extension type.
func NewBoxer(a arrow.Array, t value.Type) Boxer {
	if extension, ok := a.(array.ExtensionArray); ok {
		a, t = extension.Storage(), TypeOf(arrow.Field{Type: a.DataType()})
	}
	box := newNestedBoxer(a, t)
	if box == nil {
		box = newScalarBoxer(a, t.Kind)
	}
	if len(a.NullBitmapBytes()) == 0 || a.NullN() == 0 {
		return box
	}
	return func(row int) (value.Value, error) {
		if a.IsNull(row) {
			return value.Value{}, nil
		}
		return box(row)
	}
}

func newBoxerFunc[T any](getValue func(int) T, box func(T) value.Value) Boxer {
	return func(row int) (value.Value, error) { return box(getValue(row)), nil }
}

func newScalarBoxer(a arrow.Array, kind value.Kind) Boxer {
	switch a := a.(type) {
	case *array.Null:
		return func(int) (value.Value, error) { return value.Value{}, nil }
	case *array.Boolean:
		return newBoxerFunc(a.Value, value.OfBool)
	case *array.Uint64:
		return newBoxerFunc(a.Value, boxUint64)
	case *array.Float16:
		return func(row int) (value.Value, error) { return value.OfFloat(DecodeFloat16(a.Value(row))), nil }
	case *array.Float32:
		return newBoxerFunc(a.Value, func(f float32) value.Value { return value.OfFloat(float64(f)) })
	case *array.Float64:
		return newBoxerFunc(a.Value, value.OfFloat)
	case stringArray:
		return newStringBoxer(a, kind)
	case *array.FixedSizeBinary:
		return newBoxerFunc(a.Value, newFixedBinaryConverter(kind, a.DataType().(*arrow.FixedSizeBinaryType).ByteWidth))
	case interface{ Value(int) []byte }:
		return newBoxerFunc(a.Value, value.OfBytes)
	case *array.MonthInterval:
		return newBoxerFunc(a.Value, func(m arrow.MonthInterval) value.Value { return value.OfDuration(int64(m), 0, 0, 0) })
	case *array.DayTimeInterval:
		return newBoxerFunc(a.Value, func(d arrow.DayTimeInterval) value.Value {
			return value.OfDuration(0, int64(d.Days), 0, int64(d.Milliseconds)*1e6)
		})
	case *array.MonthDayNanoInterval:
		return newBoxerFunc(a.Value, func(d arrow.MonthDayNanoInterval) value.Value {
			return value.OfDuration(int64(d.Months), int64(d.Days), 0, d.Nanoseconds)
		})
	}
	if t, ok := a.DataType().(arrow.DecimalType); ok {
		scale := t.GetScale()
		if scale > value.MaxScale || scale < -value.MaxScale {
			return newUnsupportedBoxer(a.DataType())
		}
		return newDecimalBoxer(a, scale)
	}
	if scale := value.ScaleOf(a.DataType()); scale != nil {
		return newBoxerFunc(newIntegerGetter(a), scale.Value)
	}
	switch {
	case !arrow.IsInteger(a.DataType().ID()):
		return newUnsupportedBoxer(a.DataType())
	case kind == value.Bool:
		return newBoxerFunc(newIntegerGetter(a), func(i int64) value.Value { return value.OfBool(i != 0) })
	}
	return newBoxerFunc(newIntegerGetter(a), value.OfInt)
}

func newUnsupportedBoxer(t arrow.DataType) Boxer {
	return func(int) (value.Value, error) {
		return value.Value{}, errs.New(errs.Data, "cannot read values of the Arrow type %s", t)
	}
}

type stringArray interface {
	arrow.Array
	Value(row int) string
}

// newStringBoxer reads strings, or the text encoding of the values that Arrow has no type for.
func newStringBoxer(a stringArray, kind value.Kind) Boxer {
	switch kind {
	case value.String:
		return newBoxerFunc(a.Value, value.OfString)
	case value.Any:
		return func(row int) (value.Value, error) { return arrowext.DecodeValue(a, row) }
	}
	return func(row int) (value.Value, error) { return arrowext.DecodeTemporal(a, row) }
}

func boxUint64(u uint64) value.Value {
	if u > math.MaxInt64 {
		return value.OfDecimal(new(big.Int).SetUint64(u), 0)
	}
	return value.OfInt(int64(u))
}

func newFixedBinaryConverter(kind value.Kind, width int) func([]byte) value.Value {
	switch {
	case kind == value.String && width == len(uuid.Nil):
		return func(b []byte) value.Value { return value.OfString(uuid.UUID(b).String()) }
	case kind == value.Float && width == 2: // bfloat16 is the upper half of a float32
		return func(b []byte) value.Value {
			return value.OfFloat(float64(math.Float32frombits(uint32(binary.LittleEndian.Uint16(b)) << 16)))
		}
	}
	return value.OfBytes
}

func newDecimalBoxer(a arrow.Array, scale int32) Boxer {
	switch a := a.(type) {
	case *array.Decimal128:
		return newBoxerFunc(a.Value, func(n decimal128.Num) value.Value {
			if low, fits := narrowToInt64(n); fits {
				return value.OfDecimal64(low, scale)
			}
			return value.OfDecimal(n.BigInt(), scale)
		})
	case *array.Decimal256:
		return newBoxerFunc(a.Value, func(n decimal256.Num) value.Value { return value.OfDecimal(n.BigInt(), scale) })
	}
	return newBoxerFunc(newIntegerGetter(a), func(n int64) value.Value { return value.OfDecimal64(n, scale) })
}

func narrowToInt64(n decimal128.Num) (low int64, fits bool) {
	low = int64(n.LowBits())
	return low, n.HighBits() == low>>63
}

// newIntegerGetter reads any array that is stored as integers: numbers, temporal values and decimals of up to 64 bits.
func newIntegerGetter(a arrow.Array) func(int) int64 {
	switch a.DataType().ID() {
	case arrow.INT8:
		return newWideningGetter[int8](a)
	case arrow.UINT8:
		return newWideningGetter[uint8](a)
	case arrow.INT16:
		return newWideningGetter[int16](a)
	case arrow.UINT16:
		return newWideningGetter[uint16](a)
	case arrow.UINT32:
		return newWideningGetter[uint32](a)
	case arrow.INT32, arrow.DATE32, arrow.TIME32, arrow.DECIMAL32:
		return newWideningGetter[int32](a)
	case arrow.DATE64:
		millis := getValues[int64](a)
		return func(row int) int64 {
			days := millis[row] / millisPerDay
			if millis[row]%millisPerDay < 0 {
				days--
			}
			return days
		}
	}
	return newWideningGetter[int64](a)
}

func newWideningGetter[T number](a arrow.Array) func(int) int64 {
	values := getValues[T](a)
	return func(row int) int64 { return int64(values[row]) }
}

func newNestedBoxer(a arrow.Array, t value.Type) Boxer {
	switch a := a.(type) {
	case *array.Dictionary:
		values := NewBoxer(a.Dictionary(), t)
		return func(row int) (value.Value, error) { return values(a.GetValueIndex(row)) }
	case *array.RunEndEncoded:
		values := NewBoxer(a.Values(), t)
		return func(row int) (value.Value, error) { return values(a.GetPhysicalIndex(row)) }
	case *array.Map:
		return newMapBoxer(a)
	case array.ListLike:
		return newListBoxer(a)
	case array.Union:
		return newUnionBoxer(a)
	case *array.Struct:
		return newStructBoxer(a)
	}
	return nil
}
