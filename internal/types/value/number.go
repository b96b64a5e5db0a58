package value

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
)

// Number returns the float nearest to an Int, Float or Decimal.
func (v Value) Number() float64 {
	if v.kind == Int {
		return float64(v.Int())
	}
	return v.Float()
}

// Rat returns the exact value of a finite number. A non-integral Float counts as its shortest decimal representation, so that 19.99
// equals the Decimal 19.99.
func (v Value) Rat() *big.Rat {
	switch v.kind {
	case Int:
		return new(big.Rat).SetInt64(v.Int())
	case Float:
		if f := v.Float(); f == math.Trunc(f) {
			return new(big.Rat).SetFloat64(f)
		}
		printed, _ := new(big.Rat).SetString(strconv.FormatFloat(v.Float(), 'e', -1, 64))
		return printed
	}
	unscaled, scale := v.Decimal()
	power := getBigPowerOfTen(max(scale, -scale))
	if scale < 0 {
		return new(big.Rat).SetInt(power.Mul(power, unscaled))
	}
	return new(big.Rat).SetFrac(unscaled, power)
}

// Truncate rounds f toward zero. It reports false for NaN and for a result that does not fit in an int64.
func Truncate(f float64) (int64, bool) {
	if f >= -(1<<63) && f < 1<<63 {
		return int64(f), true
	}
	return 0, false
}

// compareIntFloat orders an integer and a float exactly. NaN is greater than every integer.
func compareIntFloat(i int64, f float64) int {
	truncated, ok := Truncate(f)
	switch {
	case !ok && f < 0:
		return 1
	case !ok:
		return -1
	case i != truncated:
		return cmp.Compare(i, truncated)
	}
	return cmp.Compare(float64(truncated), f)
}

func (v Value) isNaN() bool { return v.kind == Float && math.IsNaN(v.Float()) }

// orderNumbers puts NaN after every other number.
func orderNumbers(a, b Value) int {
	switch {
	case a.kind == Int && b.kind == Int:
		return cmp.Compare(a.Int(), b.Int())
	case a.kind == Int && b.kind == Float:
		return compareIntFloat(a.Int(), b.Float())
	case a.kind == Float && b.kind == Int:
		return -compareIntFloat(b.Int(), a.Float())
	}
	// Rounding is monotonic, so only a tie with a long Decimal needs exact arithmetic. Negating twice moves NaN from first to last.
	order := -cmp.Compare(-a.Number(), -b.Number())
	if order != 0 || !a.exceedsFloatPrecision() && !b.exceedsFloatPrecision() || Identical(a, b) {
		return order
	}
	if a.kind == Float && math.IsInf(a.Float(), 0) { // the other is a finite Decimal beyond the range of floats
		return cmp.Compare(a.Float(), 0)
	}
	if b.kind == Float && math.IsInf(b.Float(), 0) {
		return cmp.Compare(0, b.Float())
	}
	return a.Rat().Cmp(b.Rat())
}
