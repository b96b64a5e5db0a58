package arrowresult

import (
	"math"
	"math/big"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func writeNulls(c *columnWriter, _ *batchState, _ *vector.Vector, n int) arrow.ArrayData {
	return array.NewData(c.arrowType, n, []*memory.Buffer{nil}, nil, n, 0)
}

func writeBools(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	buffer, bits := allocate[byte](b, (n+7)/8)
	if buffer == nil {
		return nil
	}
	for i, set := range v.Bools[:n] {
		bits[i>>3] |= boolToBit(set) << (i & 7)
	}
	return b.buildArrayData(c.arrowType, v, n, nil, buffer)
}

func writeInt64s(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	buffer, out := allocate[int64](b, n)
	copy(out, v.Ints)
	return b.buildArrayData(c.arrowType, v, n, nil, buffer)
}

func writeInts[T int8 | int16 | int32](c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	buffer, out := allocate[T](b, n)
	for i, x := range v.Ints[:len(out)] {
		out[i] = T(x)
	}
	return b.buildArrayData(c.arrowType, v, n, nil, buffer)
}

func writeFloats[T float32 | float64](c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	buffer, out := allocate[T](b, n)
	for i, x := range v.Floats[:len(out)] {
		out[i] = T(x)
	}
	return b.buildArrayData(c.arrowType, v, n, nil, buffer)
}

// writeEach writes the less common fixed-width types, converting each row that is not null.
func writeEach[T any](c *columnWriter, b *batchState, v *vector.Vector, n int, convert func(value.Value) T) arrow.ArrayData {
	buffer, out := allocate[T](b, n)
	for i := range out {
		if x := v.Value(i); !x.IsNull() {
			out[i] = convert(x)
		}
	}
	return b.buildArrayData(c.arrowType, v, n, nil, buffer)
}

func writeFloat16s(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	return writeEach(c, b, v, n, func(x value.Value) float16.Num { return arrowconv.EncodeFloat16(x.Float()) })
}

func writeDates(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	return writeEach(c, b, v, n, func(x value.Value) int32 {
		days := int32(x.Days())
		if int64(days) != x.Days() {
			b.recordError(errs.New(errs.Limit, "the date %s is outside the range of Arrow's dates; return it with toString()", x.Text()))
		}
		return days
	})
}

func writeDate64s(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	const millisPerDay = 24 * 60 * 60 * 1000
	return writeEach(c, b, v, n, func(x value.Value) int64 { return x.Days() * millisPerDay })
}

func writeLocalTimes(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	return writeEach(c, b, v, n, value.Value.NanoOfDay)
}

func writeIntervals(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	return writeEach(c, b, v, n, func(x value.Value) arrow.MonthDayNanoInterval {
		months, days, seconds, nanos := x.Duration()
		return arrow.MonthDayNanoInterval{Months: int32(months), Days: int32(days), Nanoseconds: seconds*1e9 + nanos}
	})
}

func writeDecimalTicks(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	buffer, out := allocate[decimal128.Num](b, n)
	for i, x := range v.Ints[:len(out)] {
		out[i] = decimal128.FromI64(x)
	}
	return b.buildArrayData(c.arrowType, v, n, nil, buffer)
}

// writeExactNumbers writes decimals and uint64s, both of which are little-endian two's complement integers.
func writeExactNumbers(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	width, scale := c.arrowType.(arrow.FixedWidthDataType).Bytes(), int32(0)
	if decimal, ok := c.arrowType.(arrow.DecimalType); ok {
		scale = decimal.GetScale()
	}
	buffer, out := allocate[byte](b, n*width)
	for i := range len(out) / width {
		if x := v.Value(i); !x.IsNull() {
			digits, _ := rescaleDecimal(x, scale) // exact for a value of the column's own type
			putTwosComplement(out[i*width:(i+1)*width], digits)
		}
	}
	return b.buildArrayData(c.arrowType, v, n, nil, buffer)
}

// putTwosComplement writes x, which fits, to all of dst in little-endian order.
func putTwosComplement(dst []byte, x *big.Int) {
	if x.Sign() < 0 {
		modulus := new(big.Int).Lsh(big.NewInt(1), uint(8*len(dst)))
		x = modulus.Add(modulus, x)
	}
	slices.Reverse(x.FillBytes(dst))
}

// rescaleDecimal returns x times 10^scale, truncated, and whether that is exact. x is an integer or a decimal.
func rescaleDecimal(x value.Value, scale int32) (digits *big.Int, isExact bool) {
	digits, sourceScale := big.NewInt(x.Int()), int32(0)
	if x.Kind() == value.Decimal {
		digits, sourceScale = x.Decimal()
	}
	if sourceScale == scale {
		return digits, true
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(scale-sourceScale, sourceScale-scale))), nil)
	if scale > sourceScale {
		return power.Mul(digits, power), true
	}
	quotient, remainder := new(big.Int).QuoRem(digits, power, new(big.Int))
	return quotient, remainder.Sign() == 0
}

type offset interface{ int32 | int64 }

var errOffsetOverflow = errs.New(errs.Limit, "one batch of a result column holds more than 2^31 bytes or items")

// checkOffsetRange reports whether offsets of type O can represent total, and fails the batch if not.
func checkOffsetRange[O offset](b *batchState, total int) bool {
	if unsafe.Sizeof(O(0)) == 4 && total > math.MaxInt32 {
		b.recordError(errOffsetOverflow)
	}
	return b.err == nil
}

func writeStrings[O offset](c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	if v.Texts != nil && v.IDs != nil && n > 0 {
		return writeStoredStrings[O](c, b, v, n)
	}
	offsetBuffer, offsets := allocate[O](b, n+1)
	if offsetBuffer == nil {
		return nil
	}
	total := 0
	for i := range n {
		if v.Nulls == nil || !v.Nulls[i] {
			total += len(v.Str(i))
		}
		offsets[i+1] = O(total)
	}
	if !checkOffsetRange[O](b, total) {
		return nil
	}
	buffer, out := allocate[byte](b, total)
	if v.Texts != nil && v.IDs == nil && v.Nulls == nil {
		copy(out, v.Texts.Bytes[v.Texts.Offsets[0]:])
	} else if len(out) > 0 {
		for i := range n {
			copy(out[offsets[i]:offsets[i+1]], v.Str(i))
		}
	}
	return b.buildArrayData(c.arrowType, v, n, nil, offsetBuffer, buffer)
}

// buildOffsets returns the offsets buffer for the concatenation of rows, and their total length.
func buildOffsets[O offset](b *batchState, rows []value.Value, length func(value.Value) int) (*memory.Buffer, int) {
	buffer, offsets := allocate[O](b, len(rows)+1)
	if buffer == nil {
		return nil, 0
	}
	total := 0
	for i, x := range rows {
		if !x.IsNull() {
			total += length(x)
		}
		offsets[i+1] = O(total)
	}
	if !checkOffsetRange[O](b, total) {
		return nil, 0
	}
	return buffer, total
}

func writeBytes[O offset](c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	offsets, total := buildOffsets[O](b, v.Values[:n], func(x value.Value) int { return len(x.Bytes()) })
	buffer, out := allocate[byte](b, total)
	for _, x := range v.Values[:n] {
		if !x.IsNull() {
			out = out[copy(out, x.Bytes()):]
		}
	}
	return b.buildArrayData(c.arrowType, v, n, nil, offsets, buffer)
}

func writeFixedBytes(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	width := c.arrowType.(*arrow.FixedSizeBinaryType).ByteWidth
	buffer, out := allocate[byte](b, n*width)
	for i, x := range v.Values[:n] {
		if buffer != nil && !x.IsNull() {
			copy(out[i*width:(i+1)*width], x.Bytes())
		}
	}
	return b.buildArrayData(c.arrowType, v, n, nil, buffer)
}

// writeTexts writes a text for each row that is not null, which add appends to the batch's encoder.
func writeTexts(c *columnWriter, b *batchState, v *vector.Vector, n int, add func(value.Value)) arrow.ArrayData {
	if c.isDeferred {
		return writePlaceholder(c, b, v, n)
	}
	b.encoder.Reset()
	offsetBuffer, offsets := allocate[int32](b, n+1)
	for i := 0; i < n && checkOffsetRange[int32](b, len(b.encoder.Text)); i++ {
		if x := v.Value(i); !x.IsNull() {
			add(x)
		}
		offsets[i+1] = int32(len(b.encoder.Text))
	}
	checkOffsetRange[int32](b, len(b.encoder.Text))
	buffer, out := allocate[byte](b, len(b.encoder.Text))
	copy(out, b.encoder.Text)
	return b.buildArrayData(c.arrowType, v, n, nil, offsetBuffer, buffer)
}

func writeTemporalTexts(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	return writeTexts(c, b, v, n, func(x value.Value) { b.encoder.Text = x.AppendText(b.encoder.Text) })
}

func writeAny(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	b.encoder.Graph, b.encoder.OnGrowth = integerIDRecorder{b.reader, b}, b.reserve
	return writeTexts(c, b, v, n, func(x value.Value) { b.recordError(b.encoder.Encode(x)) })
}
