package value

import (
	"math"
	"math/bits"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// checkedMath does int64 arithmetic and records whether any step overflowed.
type checkedMath struct{ overflowed bool }

func (c *checkedMath) add(a, b int64) int64 {
	sum := a + b
	c.overflowed = c.overflowed || (a^sum)&(b^sum) < 0
	return sum
}

func (c *checkedMath) subtract(a, b int64) int64 {
	difference := a - b
	c.overflowed = c.overflowed || (a^b)&(a^difference) < 0
	return difference
}

func (c *checkedMath) multiply(a, b int64) int64 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	c.overflowed = c.overflowed || int64(high)-a>>63&b-b>>63&a != int64(low)>>63
	return int64(low)
}

func (c *checkedMath) truncate(f float64) int64 {
	truncated, ok := Truncate(f)
	c.overflowed = c.overflowed || !ok
	return truncated
}

// Add is the + operator. The caller charges the memory of a concatenated string or list.
func Add(a, b Value) (Value, error) { return applyOperator('+', a, b) }

// Subtract is the binary - operator.
func Subtract(a, b Value) (Value, error) { return applyOperator('-', a, b) }

// Multiply is the * operator.
func Multiply(a, b Value) (Value, error) { return applyOperator('*', a, b) }

// Divide is the / operator.
func Divide(a, b Value) (Value, error) { return applyOperator('/', a, b) }

// Modulo is the % operator.
func Modulo(a, b Value) (Value, error) { return applyOperator('%', a, b) }

// Power is the ^ operator, which always returns a Float.
func Power(a, b Value) (Value, error) { return applyOperator('^', a, b) }

// Negate is the unary - operator.
func Negate(a Value) (Value, error) {
	switch a.kind {
	case Null:
		return a, nil
	case Int:
		return computeInt('-', 0, a.Int())
	case Float:
		return OfFloat(-a.Float()), nil
	case Decimal:
		return negateDecimal(a), nil
	case Duration:
		return scaleDuration('*', a, OfInt(-1))
	}
	return Value{}, errs.New(errs.Type, "cannot negate %s", a.kind)
}

// inferResultKind returns the kind of a op b, or false if op does not accept those kinds.
func inferResultKind(op byte, a, b Kind) (Kind, bool) {
	additive := op == '+' || op == '-'
	switch {
	case a == Int && b == Int && op != '^':
		return Int, true
	case a.IsNumber() && b.IsNumber() && isExactOperation(op, a, b):
		return Decimal, true
	case a.IsNumber() && b.IsNumber():
		return Float, true
	case a == Null || b == Null:
		return Null, true
	case op == '+' && (a == List || b == List):
		return List, true
	case op == '+' && (a == String && b.HasText() || b == String && a.HasText()):
		return String, true
	case additive && b == Duration && (a == Duration || a.IsInstant()), (op == '*' || op == '/') && a == Duration && b.IsNumber():
		return a, true
	case op == '+' && a == Duration && b.IsInstant(), op == '*' && a.IsNumber() && b == Duration:
		return b, true
	}
	return Null, false
}

func applyOperator(op byte, a, b Value) (Value, error) {
	switch { // fast paths for the common cases
	case a.kind == Int && b.kind == Int && op != '^':
		return computeInt(op, a.Int(), b.Int())
	case a.kind.IsNumber() && b.kind.IsNumber():
		if isExactOperation(op, a.kind, b.kind) {
			return computeDecimal(op, a, b)
		}
		return OfFloat(computeFloat(op, a.Number(), b.Number())), nil
	case a.kind.IsInstant() && b.kind == Duration && (op == '+' || op == '-'):
		return shiftInstant(op, a, b)
	}
	kind, ok := inferResultKind(op, a.kind, b.kind)
	if !ok {
		return Value{}, errs.New(errs.Type, "cannot apply %c to %s and %s", op, a.kind, b.kind)
	}
	switch kind {
	case Null:
		return Value{}, nil
	case String:
		return OfString(string(b.AppendString(a.AppendString(nil)))), nil
	case List:
		return concatenate(a, b)
	}
	if a.kind != kind {
		a, b = b, a
	}
	switch {
	case kind != Duration:
		return shiftInstant(op, a, b)
	case b.kind == Duration:
		return addDurations(op, a, b)
	}
	return scaleDuration(op, a, b)
}

func computeInt(op byte, a, b int64) (Value, error) {
	var c checkedMath
	var result int64
	switch {
	case op == '+':
		result = c.add(a, b)
	case op == '-':
		result = c.subtract(a, b)
	case op == '*', op == '/' && b == -1:
		result = c.multiply(a, b)
	case b == 0:
		return Value{}, errs.New(errs.Arithmetic, "division by zero")
	case op == '/':
		result = a / b
	default:
		result = a % b
	}
	if c.overflowed {
		return Value{}, errs.New(errs.Arithmetic, "integer overflow in %d %c %d", a, op, b)
	}
	return OfInt(result), nil
}

func computeFloat(op byte, a, b float64) float64 {
	switch op {
	case '+':
		return a + b
	case '-':
		return a - b
	case '*':
		return a * b
	case '/':
		return a / b
	case '%':
		return FloatModulo(a, b)
	}
	return FloatPower(a, b)
}

// FloatModulo returns math.Mod(a, b). It uses a fused multiply-add, whereas math.Mod loops over the bits of the quotient.
func FloatModulo(a, b float64) float64 {
	magnitude, divisor := math.Abs(a), math.Abs(b)
	quotient := math.Trunc(magnitude / divisor)
	if !(quotient < 1<<52 && divisor <= math.MaxFloat64) {
		return math.Mod(a, b)
	}
	remainder := math.FMA(-quotient, divisor, magnitude) // exact, though the quotient may have been rounded up
	if remainder < 0 {
		remainder += divisor
	}
	return math.Copysign(remainder, a)
}

// FloatPower returns math.Pow(a, b), with a fast path for squares.
func FloatPower(a, b float64) float64 {
	if b == 2 {
		return a * a
	}
	return math.Pow(a, b)
}

func concatenate(a, b Value) (Value, error) {
	length := 0
	for _, operand := range [...]Value{a, b} {
		if operand.kind == List {
			length += operand.Len()
		} else {
			length++
		}
	}
	items := make([]Value, 0, length)
	for _, operand := range [...]Value{a, b} {
		if operand.kind == List {
			items = operand.AppendItems(items)
		} else {
			items = append(items, operand)
		}
	}
	list := OfList(items)
	return list, CheckNesting(list)
}

// ArithmeticType returns the type of a op b, where op is one of "+-*/%^", or false if that can never succeed.
func ArithmeticType(op byte, a, b Type) (Type, bool) {
	result, possible := Null, false
	for x := range Any {
		for y := range Any {
			if !a.canBe(x) || !b.canBe(y) {
				continue
			}
			if kind, ok := inferResultKind(op, x, y); ok {
				result, possible = unifyKinds(result, kind), true
			}
		}
	}
	switch result {
	case List:
		return ListOf(Unify(a.concatenatedElemType(), b.concatenatedElemType())), true
	case Decimal:
		return inferDecimalType(op, a, b), true
	}
	return Of(result), possible
}

// canBe reports whether t includes kind. Any excludes Null here, which would otherwise make every operation valid.
func (t Type) canBe(kind Kind) bool { return t.Kind == kind || t.Kind == Any && kind != Null }

func (t Type) concatenatedElemType() Type {
	if t.Kind == List {
		return *t.Elem
	}
	return t
}
