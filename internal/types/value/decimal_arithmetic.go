package value

import (
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/errs"
)

const (
	maxDecimal128Digits = 38
	maxDecimal256Digits = 76
	int64Digits         = maxInt64Digits + 1
	// maxUnscaledBits is about MaxScale digits. It bounds the cost of a result whose type has no precision.
	maxUnscaledBits = 3322
)

// isExactOperation reports whether op on numbers of kinds a and b, which are not both Int, returns a Decimal.
func isExactOperation(op byte, a, b Kind) bool {
	return a != Float && b != Float && op != '/' && op != '^'
}

// ResultScale returns the scale of the exact result of op, which is one of "+-*%", on operands of scales a and b.
func ResultScale(op byte, a, b int32) int32 {
	if op == '*' {
		return a + b
	}
	return max(a, b)
}

// computeDecimal applies op, which is one of "+-*%", to two Ints or Decimals without rounding.
func computeDecimal(op byte, a, b Value) (Value, error) {
	if result, ok := computeDecimal64(op, a, b); ok {
		return result, nil
	}
	x, xScale := a.Decimal()
	y, yScale := b.Decimal()
	scale, result := ResultScale(op, xScale, yScale), new(big.Int)
	if op != '*' {
		x, y = upscale(x, scale-xScale), upscale(y, scale-yScale)
	}
	switch {
	case op == '+':
		result.Add(x, y)
	case op == '-':
		result.Sub(x, y)
	case op == '*':
		result.Mul(x, y)
	case y.Sign() == 0:
		return Value{}, errs.New(errs.Arithmetic, "division by zero")
	default:
		result.Rem(x, y)
	}
	if result.BitLen() > maxUnscaledBits || max(scale, -scale) > MaxScale {
		return Value{}, errs.New(errs.Arithmetic, "decimal overflow: the result of %c has more than %d digits", op, MaxScale)
	}
	return OfDecimal(result, scale), nil
}

// upscale returns unscaled * 10^digits, and does not modify unscaled.
func upscale(unscaled *big.Int, digits int32) *big.Int {
	if digits == 0 {
		return unscaled
	}
	power := getBigPowerOfTen(digits)
	return power.Mul(power, unscaled)
}

// computeDecimal64 is the allocation-free path of computeDecimal. It reports false on overflow or a zero divisor.
func computeDecimal64(op byte, a, b Value) (Value, bool) {
	x, xScale, xFits := a.Decimal64()
	y, yScale, yFits := b.Decimal64()
	scale := ResultScale(op, xScale, yScale)
	var c checkedMath
	if op != '*' {
		x, y = c.multiply(x, PowersOfTen[scale-xScale]), c.multiply(y, PowersOfTen[scale-yScale])
	}
	if !xFits || !yFits || c.overflowed {
		return Value{}, false
	}
	result, err := computeInt(op, x, y)
	return OfDecimal64(result.Int(), scale), err == nil
}

func negateDecimal(v Value) Value {
	if unscaled, scale, ok := v.Decimal64(); ok {
		return OfDecimal64(-unscaled, scale)
	}
	unscaled, scale := v.Decimal()
	return OfDecimal(new(big.Int).Neg(unscaled), scale)
}

// DecimalDigits returns the number of digits before and after the point in an Int or Decimal type.
// ok is false for other types, and for a Decimal type whose scale varies by row.
func (t Type) DecimalDigits() (integerDigits, scale int32, ok bool) {
	if decimal, ok := t.Arrow.(arrow.DecimalType); ok {
		return decimal.GetPrecision() - decimal.GetScale(), decimal.GetScale(), true
	}
	return int64Digits, 0, t.Kind == Int
}

// inferDecimalType returns the type of a op b, where op is one of "+-*%", by SQL's rules for precision and scale.
func inferDecimalType(op byte, a, b Type) Type {
	aDigits, aScale, aKnown := a.DecimalDigits()
	bDigits, bScale, bKnown := b.DecimalDigits()
	if !aKnown || !bKnown {
		return Of(Decimal)
	}
	integerDigits := max(aDigits, bDigits) + 1
	switch op {
	case '*':
		integerDigits = aDigits + bDigits
	case '%':
		integerDigits = min(aDigits, bDigits)
	}
	return newDecimalType(integerDigits, ResultScale(op, aScale, bScale), a, b)
}

// DecimalSumType returns the type of the sum of any number of values of the Decimal type t.
func DecimalSumType(t Type) Type {
	if _, scale, ok := t.DecimalDigits(); ok {
		return newDecimalType(maxDecimal256Digits, scale, t)
	}
	return Of(Decimal)
}

// newDecimalType returns the Arrow decimal type for a result computed from operands. Because many readers lack decimal256, it caps
// the precision at 38 if the operands fit in that, and the cap leaves as many integer digits as they have, or at least 18.
// It caps at 76 by the same rule. If neither cap applies, the type has no Arrow type.
func newDecimalType(integerDigits, scale int32, operands ...Type) Type {
	var minIntegerDigits, minPrecision int32
	for _, operand := range operands {
		digits, operandScale, _ := operand.DecimalDigits()
		minIntegerDigits = max(minIntegerDigits, min(digits, maxInt64Digits, integerDigits))
		minPrecision = max(minPrecision, digits+operandScale)
	}
	minPrecision = max(minPrecision, minIntegerDigits+scale)
	switch precision := max(integerDigits+scale, scale, 1); {
	case min(precision, minPrecision) <= maxDecimal128Digits:
		return Type{Kind: Decimal, Arrow: &arrow.Decimal128Type{Precision: min(precision, maxDecimal128Digits), Scale: scale}}
	case minPrecision <= maxDecimal256Digits:
		return Type{Kind: Decimal, Arrow: &arrow.Decimal256Type{Precision: min(precision, maxDecimal256Digits), Scale: scale}}
	}
	return Of(Decimal)
}

// TypeOfParameter is TypeOf, except that a Decimal that fits in decimal128 has that Arrow type, with its own scale.
// Arithmetic on the parameter then has an Arrow decimal type too.
func TypeOfParameter(v Value) Type {
	if v.kind == Decimal {
		_, scale := v.Decimal()
		t := Type{Kind: Decimal, Arrow: &arrow.Decimal128Type{Precision: maxDecimal128Digits, Scale: scale}}
		if 0 <= scale && scale <= maxDecimal128Digits && t.CheckPrecision(v) == nil {
			return t
		}
	}
	return TypeOf(v)
}

// CheckPrecision returns an overflow error if t is an Arrow decimal type and v, a Decimal or null, has too many integer digits for it.
func (t Type) CheckPrecision(v Value) error {
	integerDigits, scale, ok := t.DecimalDigits()
	if !ok || v.kind != Decimal || math.Abs(v.Float()) < 0.99*math.Pow10(int(integerDigits)) {
		return nil
	}
	if limit := OfDecimal64(1, -integerDigits); orderNumbers(v, limit) < 0 && orderNumbers(negateDecimal(v), limit) < 0 {
		return nil
	}
	return errs.New(errs.Arithmetic, "decimal overflow: %s does not fit in DECIMAL(%d, %d); convert an operand with toFloat()",
		v, integerDigits+scale, scale)
}
