package function

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func newFloatFunc(name, doc string, f func(float64) float64) *Func {
	return &Func{
		Signature: name + "(x: NUMBER): FLOAT", Doc: doc, Infallible: true,
		overloads: newNumberOverloads(float, func(_ *call, x float64) float64 { return f(x) }),
		batch:     newFloatBatch(func(xs []float64) { mapFloats(xs, f) }),
	}
}

// newInlinedFloatFunc is newFloatFunc for an f so cheap that the call would dominate. loop applies f inlined.
func newInlinedFloatFunc(name, doc string, f func(float64) float64, loop func(xs []float64)) *Func {
	fn := newFloatFunc(name, doc, f)
	fn.batch = newFloatBatch(loop)
	return fn
}

func mapFloats(xs []float64, f func(float64) float64) {
	for i, x := range xs {
		xs[i] = f(x)
	}
}

// newFloatBatch returns the batch implementation of a function from a number to a float, which loop computes in place.
func newFloatBatch(loop func(xs []float64)) func(*call, []*vector.Vector, *vector.Vector) bool {
	return func(_ *call, args []*vector.Vector, out *vector.Vector) bool {
		switch in := args[0]; {
		case out.PhysicalType != vector.Floats:
			return false
		case in.PhysicalType == vector.Floats:
			copy(out.Floats, in.Floats)
		case in.PhysicalType == vector.Ints:
			for i, x := range in.Ints[:out.Len] {
				out.Floats[i] = float64(x)
			}
		case in.PhysicalType == vector.Ticks && in.Scale.Kind == value.Decimal:
			in.Scale.Floats(out.Floats, in.Ints)
		default:
			return false
		}
		loop(out.Floats)
		return true
	}
}

func newConstantFunc(name, doc string, x float64) *Func {
	return &Func{Signature: name + "(): FLOAT", Doc: doc, Infallible: true, row: func(*call) value.Value { return value.OfFloat(x) }}
}

func buildNumberFuncs() []*Func {
	ceil := newInlinedFloatFunc("ceil", "The smallest integer that is not below x.", math.Ceil,
		func(xs []float64) { mapFloats(xs, math.Ceil) })
	log := newFloatFunc("log", "The natural logarithm.", math.Log)
	return []*Func{
		ceil, newAlias("ceiling", ceil), log, newAlias("ln", log),
		newInlinedFloatFunc("floor", "The largest integer that is not above x.", math.Floor,
			func(xs []float64) { mapFloats(xs, math.Floor) }),
		newInlinedFloatFunc("sqrt", "The square root, or NaN for a negative number.", math.Sqrt,
			func(xs []float64) { mapFloats(xs, math.Sqrt) }),
		newFloatFunc("exp", "The number e raised to x.", math.Exp),
		newFloatFunc("log10", "The logarithm to base 10.", computeLog10),
		newFloatFunc("sin", "The sine of an angle in radians.", math.Sin),
		newFloatFunc("cos", "The cosine of an angle in radians.", math.Cos),
		newFloatFunc("tan", "The tangent of an angle in radians.", math.Tan),
		newFloatFunc("cot", "The cotangent of an angle in radians.", func(x float64) float64 { return 1 / math.Tan(x) }),
		newFloatFunc("asin", "The arcsine, in radians.", math.Asin),
		newFloatFunc("acos", "The arccosine, in radians.", math.Acos),
		newFloatFunc("atan", "The arctangent, in radians.", math.Atan),
		newFloatFunc("sinh", "The hyperbolic sine.", math.Sinh),
		newFloatFunc("cosh", "The hyperbolic cosine.", math.Cosh),
		newFloatFunc("tanh", "The hyperbolic tangent.", math.Tanh),
		newFloatFunc("coth", "The hyperbolic cotangent.", func(x float64) float64 { return 1 / math.Tanh(x) }),
		newFloatFunc("haversin", "Half the versine of an angle in radians.", func(x float64) float64 { return (1 - math.Cos(x)) / 2 }),
		newFloatFunc("degrees", "Radians as degrees.", func(x float64) float64 { return x * (180 / math.Pi) }),
		newFloatFunc("radians", "Degrees as radians.", func(x float64) float64 { return x * (math.Pi / 180) }),
		newConstantFunc("e", "The base of the natural logarithm.", math.E),
		newConstantFunc("pi", "The ratio of a circle's circumference to its diameter.", math.Pi),
		{
			Signature: "atan2(y: NUMBER, x: NUMBER): FLOAT", Doc: "The angle of the point (x, y), in radians.", Infallible: true,
			overloads: newNumberOverloads(float, func(c *call, y float64) float64 { return math.Atan2(y, c.args[1].Number()) }),
		},
		{
			Signature: "abs(x: NUMBER): NUMBER", Doc: "The absolute value, with the type of x.", inferType: inferAbsType,
			batch:          computeAbsBatch,
			isInfallibleOn: func(args []value.Type) bool { return args[0].Kind != value.Int },
			overloads: listOverloads(
				newOverload(integer, integer, computeIntegerAbs), newOverload(decimal, boxed, computeDecimalAbs),
				newOverload(float, float, func(_ *call, x float64) float64 { return math.Abs(x) }),
			),
		},
		{
			Signature: "sign(x: NUMBER): INTEGER", Doc: "-1 for a negative number, 1 for a positive one, and else 0.", Infallible: true,
			overloads: newNumberOverloads(integer, computeSign),
		},
		{
			Signature: "isNaN(x: NUMBER): BOOLEAN", Doc: "Whether x is NaN.", Infallible: true,
			overloads: newNumberOverloads(boolean, func(_ *call, x float64) bool { return math.IsNaN(x) }),
		},
		{
			Signature: "round(x: NUMBER, precision?: NUMBER, mode?: STRING): FLOAT",
			Doc: "x rounded to precision decimal places. Ties go away from zero, or upward at 0 places, unless mode is one of " +
				strings.Join(roundingModes, ", ") + ".",
			overloads:      newNumberOverloads(float, round),
			isInfallibleOn: func(args []value.Type) bool { return len(args) == 1 },
		},
		{
			Signature: "rand(): FLOAT", Doc: "A random number from 0 up to, but not including, 1.", Infallible: true, Volatile: true,
			row: func(*call) value.Value { return value.OfFloat(rand.Float64()) },
		},
	}
}

// computeLog10 is exact on powers of ten, which math.Log10 is not.
func computeLog10(x float64) float64 {
	y := math.Log10(x)
	if rounded := math.Round(y); math.Abs(rounded) < 300 && math.Pow10(int(rounded)) == x {
		return rounded
	}
	return y
}

func inferAbsType(args []value.Type, _ Catalog) value.Type {
	if args[0].Kind == value.Decimal {
		return args[0]
	}
	return value.Of(args[0].Kind)
}

var computeFloatAbsBatch = newFloatBatch(func(xs []float64) { mapFloats(xs, math.Abs) })

func computeAbsBatch(c *call, args []*vector.Vector, out *vector.Vector) bool {
	if out.PhysicalType != vector.Ticks || args[0].Scale != out.Scale {
		return computeFloatAbsBatch(c, args, out)
	}
	for i, unscaled := range args[0].Ints[:out.Len] {
		out.Ints[i] = max(unscaled, -unscaled)
	}
	return true
}

func computeDecimalAbs(c *call, x value.Value) value.Value {
	if math.Signbit(x.Float()) {
		return c.unwrapResult(value.Negate(x))
	}
	return x
}

func computeIntegerAbs(c *call, x int64) int64 {
	if x == math.MinInt64 {
		c.fail(errs.Arithmetic, "integer overflow: the absolute value of %d does not fit in 64 bits", x)
	}
	return max(x, -x)
}

func computeSign(_ *call, x float64) int64 {
	if math.IsNaN(x) {
		return 0
	}
	return int64(cmp.Compare(x, 0))
}

const (
	roundUp = iota
	roundDown
	roundCeiling
	roundFloor
	roundHalfUp
	roundHalfDown
	roundHalfEven
)

var roundingModes = []string{"UP", "DOWN", "CEILING", "FLOOR", "HALF_UP", "HALF_DOWN", "HALF_EVEN"}

func round(c *call, x float64) float64 {
	places, mode := 0.0, roundHalfUp
	if len(c.args) > 1 {
		places = c.args[1].Number()
	}
	if len(c.args) > 2 {
		mode = slices.Index(roundingModes, c.args[2].Str())
	}
	switch {
	case !(places >= 0):
		c.fail(errs.Argument, "the precision cannot be %s", c.args[1])
	case mode < 0:
		c.fail(errs.Argument, "unknown mode %.40q: use one of %s", c.args[2].Str(), strings.Join(roundingModes, ", "))
	case math.IsNaN(x) || math.IsInf(x, 0):
	case places < 1 && len(c.args) < 3:
		if rounded := math.Floor(x); x-rounded < 0.5 {
			return rounded + 0 // no negative zero
		}
		return math.Floor(x) + 1
	default:
		return roundTo(x, int(min(places, 400)), mode)
	}
	return x
}

func roundTo(x float64, places, mode int) float64 {
	// Far from a tie, binary arithmetic has the same result as the decimal digits do.
	if mode >= roundHalfUp && places <= 15 {
		power := math.Pow10(places)
		scaled := float64(x * power)
		if rounded := math.RoundToEven(scaled); math.Abs(scaled) < 1e12 && math.Abs(scaled-rounded) < 0.499 {
			return rounded/power + 0
		}
	}
	return roundDigits(x, places, mode)
}

// roundDigits rounds the shortest decimal representation of x, so that 2.675 is a tie although its float is slightly smaller.
func roundDigits(x float64, places, mode int) float64 {
	var buffer [48]byte
	digits := strconv.AppendFloat(append(buffer[:0], '0'), math.Abs(x), 'f', -1, 64) // the leading 0 absorbs a carry
	point := bytes.IndexByte(digits, '.')
	if point < 0 || len(digits) <= point+1+places {
		return x + 0
	}
	digits = slices.Delete(digits, point, point+1)
	kept, half := digits[:point+places], bytes.Compare(digits[point+places:], []byte("5"))
	roundAway := [...]bool{
		roundUp: true, roundCeiling: x > 0, roundFloor: x < 0,
		roundHalfUp: half >= 0, roundHalfDown: half > 0, roundHalfEven: half > 0 || half == 0 && kept[len(kept)-1]%2 == 1,
	}[mode]
	for i := len(kept) - 1; roundAway; i-- {
		if kept[i]++; kept[i] <= '9' {
			break
		}
		kept[i] = '0'
	}
	magnitude, _ := strconv.ParseFloat(string(slices.Insert(kept, point, '.')), 64)
	return math.Copysign(magnitude, x) + 0
}
