package value

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"unsafe"
)

// MaxScale bounds the absolute value of a Decimal's scale, since comparing or printing it computes 10^scale.
const MaxScale = 1000

// Every Decimal stores its nearest float in bits. An inline Decimal needs no allocation: aux holds its scale and the low 16 bits of
// its unscaled value, which correct the rounding error of the float. Any other Decimal points to a bigDecimal.
const (
	maxInt64Digits      = 18      // every number with this many digits fits in an int64
	inlineUnscaledLimit = 1 << 62 // exclusive bound on the magnitude of an inline unscaled value
	floatDigitsLimit    = 1e15    // unscaled values below it are identified by their nearest float

	decimalScaleMask    = 0xff
	exceedsFloatFlag    = 1 << 8 // the unscaled value is at least floatDigitsLimit in magnitude
	decimalLowBitsShift = 16
)

// bigDecimal is the payload of a Decimal that is not inline.
type bigDecimal struct {
	unscaled *big.Int
	scale    int32
}

// PowersOfTen holds 10^i for each i whose power fits in an int64.
var PowersOfTen = [maxInt64Digits + 1]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// OfDecimal boxes unscaled / 10^scale, and retains unscaled. If scale exceeds MaxScale it returns the nearest Float.
func OfDecimal(unscaled *big.Int, scale int32) Value {
	if unscaled.IsInt64() && fitsInline(unscaled.Int64(), scale) {
		return OfDecimal64(unscaled.Int64(), scale)
	}
	nearest, _ := strconv.ParseFloat(unscaled.String()+"e"+strconv.FormatInt(-int64(scale), 10), 64) // a range error returns an infinity
	if scale < -MaxScale || scale > MaxScale {
		return OfFloat(nearest)
	}
	return Value{kind: Decimal, ptr: unsafe.Pointer(&bigDecimal{unscaled, scale}), bits: math.Float64bits(nearest)}
}

// OfDecimal64 is OfDecimal for an int64. It does not allocate for up to 18 digits.
func OfDecimal64(unscaled int64, scale int32) Value {
	if !fitsInline(unscaled, scale) {
		return OfDecimal(big.NewInt(unscaled), scale)
	}
	aux := uint32(unscaled)<<decimalLowBitsShift | uint32(scale)
	if magnitude := max(unscaled, -unscaled); magnitude >= floatDigitsLimit {
		nearest := math.Copysign(divideToNearest(uint64(magnitude), uint64(PowersOfTen[scale])), float64(unscaled))
		return Value{kind: Decimal, bits: math.Float64bits(nearest), aux: aux | exceedsFloatFlag}
	}
	return Value{kind: Decimal, bits: math.Float64bits(float64(unscaled) / float64(PowersOfTen[scale])), aux: aux}
}

func fitsInline(unscaled int64, scale int32) bool {
	return -inlineUnscaledLimit < unscaled && unscaled < inlineUnscaledLimit && uint32(scale) <= maxInt64Digits
}

// divideToNearest returns the correctly rounded quotient of two positive integers. It computes at least 63 bits of the quotient,
// and records a nonzero remainder in the lowest (sticky) bit so that the conversion does not round twice.
func divideToNearest(dividend, divisor uint64) float64 {
	leadingZeros, shift := bits.LeadingZeros64(dividend), bits.Len64(divisor)-1
	dividend <<= leadingZeros
	quotient, remainder := bits.Div64(dividend>>(64-shift), dividend<<shift, divisor)
	return math.Ldexp(float64(quotient|min(remainder, 1)), -leadingZeros-shift)
}

// Decimal64 unboxes an inline Decimal, or an Int as a decimal of scale 0. For any other value ok is false.
func (v Value) Decimal64() (unscaled int64, scale int32, ok bool) {
	if v.kind != Decimal || v.ptr != nil {
		return v.Int(), 0, v.kind == Int
	}
	scale = int32(v.aux & decimalScaleMask)
	estimate := int64(v.Float() * float64(PowersOfTen[scale])) // the error is below 2^11
	return estimate + int64(int16(v.aux>>decimalLowBitsShift)-int16(estimate)), scale, true
}

// Decimal unboxes a Decimal, or an Int as a decimal of scale 0. The caller must not modify unscaled.
func (v Value) Decimal() (unscaled *big.Int, scale int32) {
	if unscaled, scale, ok := v.Decimal64(); ok {
		return big.NewInt(unscaled), scale
	}
	payload := (*bigDecimal)(v.ptr)
	return payload.unscaled, payload.scale
}

// exceedsFloatPrecision reports whether the number v is a Decimal that may share its nearest float with a different number.
func (v Value) exceedsFloatPrecision() bool { return v.ptr != nil || v.aux&exceedsFloatFlag != 0 }

func getBigPowerOfTen(exponent int32) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}
