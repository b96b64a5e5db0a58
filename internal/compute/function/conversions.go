package function

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func buildConversionFuncs() []*Func {
	toInteger := func(onOverflow func(c *call)) []overload {
		checkRange := func(c *call, i int64, fits bool) int64 {
			if !fits {
				onOverflow(c)
			}
			return i
		}
		return listOverloads(
			newOverload(integer, integer, returnArg),
			newOverload(decimal, integer, func(c *call, v value.Value) int64 {
				i, fits := truncateRat(v.Rat())
				return checkRange(c, i, fits)
			}),
			newOverload(float, integer, func(c *call, x float64) int64 {
				i, fits := value.Truncate(x)
				if !fits && math.IsNaN(x) {
					return c.returnNull().Int()
				}
				return checkRange(c, i, fits)
			}),
			newStringOverload(integer, func(c *call, s string) int64 {
				if i, ok := parseShortDigits(s); ok {
					return i
				}
				if !isDecimalText(s) {
					return c.returnNull().Int()
				}
				i, fits := parseInteger(s)
				return checkRange(c, i, fits)
			}),
			newOverload(boolean, integer, func(_ *call, b bool) int64 { return value.OfBool(b).Int() }),
		)
	}
	toFloat := append(newNumberOverloads(float, returnArg), newStringOverload(float, parseFloat))
	toBoolean := listOverloads(newOverload(boolean, boolean, returnArg),
		newOverload(integer, boolean, func(_ *call, i int64) bool { return i != 0 }), newStringOverload(boolean, parseBoolean))
	printable := boxed
	printable.kinds = parseKinds("BOOLEAN") | parseKinds("NUMBER") | parseKinds("INSTANT") | parseKinds("DURATION") | parseKinds("POINT")
	toString := listOverloads(
		newOverload(text, text, returnArg),
		newOverload(integer, text, func(c *call, i int64) string { return c.copyToArena(strconv.AppendInt(c.bytes[:0], i, 10)) }),
		newOverload(printable, text, formatValue),
	)
	return slices.Concat(
		[]*Func{
			{
				Signature:      "toInteger(x: NUMBER | STRING | BOOLEAN): INTEGER",
				Doc:            "x without its fraction; null for NaN or a string that is not a number; an error if it is too large.",
				overloads:      toInteger(func(c *call) { c.fail(errs.Arithmetic, "the number is too large for an integer") }),
				batch:          truncateFloats,
				isInfallibleOn: func(args []value.Type) bool { return args[0].Kind == value.Int || args[0].Kind == value.Bool },
			},
			{
				Signature: "toFloat(x: NUMBER | STRING): FLOAT", Doc: "x as a float, or null for a string that is not a number.",
				Infallible: true, overloads: toFloat, batch: newFloatBatch(func([]float64) {}),
			},
			{
				Signature: "toBoolean(x: BOOLEAN | STRING | INTEGER): BOOLEAN", Infallible: true, overloads: toBoolean,
				Doc: "x as a boolean: 0 is false, and a string other than 'true' or 'false' returns null.",
			},
			{
				Signature: "toString(x: NUMBER | STRING | BOOLEAN | INSTANT | DURATION | POINT): STRING", Infallible: true, overloads: toString,
				Doc: "x as a string; ISO 8601 for a temporal value.",
			},
		},
		newLenientConversions("toInteger", value.Int, toInteger(func(c *call) { c.returnNull() })),
		newLenientConversions("toFloat", value.Float, toFloat),
		newLenientConversions("toBoolean", value.Bool, toBoolean),
		newLenientConversions("toString", value.String, toString),
	)
}

// newLenientConversions returns the OrNull and List variants of a conversion.
func newLenientConversions(name string, kind value.Kind, implementations []overload) []*Func {
	orNull := &Func{
		Signature: name + "OrNull(x: ANY): " + kind.String(), Doc: "Like " + name + "(), but null for anything that it cannot convert.",
		Infallible: true, overloads: implementations, row: (*call).returnNull,
	}
	return []*Func{orNull, {
		Signature: name + "List(list: LIST): LIST<" + kind.String() + ">",
		Doc:       "The list with " + name + "OrNull() applied to each item.", Infallible: true,
		row: func(c *call) value.Value {
			list := c.args[0]
			return c.buildList(list.Len(), func(i int) value.Value {
				c.args[0] = list.At(i)
				return c.dispatch(orNull)
			})
		},
	}}
}

func truncateFloats(_ *call, args []*vector.Vector, out *vector.Vector) bool {
	if args[0].PhysicalType != vector.Floats || out.PhysicalType != vector.Ints {
		return false
	}
	for i, x := range args[0].Floats[:out.Len] {
		var fits bool
		if out.Ints[i], fits = value.Truncate(x); !fits {
			return false
		}
	}
	return true
}

func formatValue(c *call, v value.Value) string { return c.copyToArena(v.AppendString(c.bytes[:0])) }

func trimSign(s string) string {
	if s != "" && (s[0] == '+' || s[0] == '-') {
		return s[1:]
	}
	return s
}

func trimDigits(s string) string {
	for s != "" && s[0]-'0' <= 9 {
		s = s[1:]
	}
	return s
}

// isDecimalText reports whether s is a decimal number. Unlike strconv, it rejects hexadecimal, underscores and "inf".
func isDecimalText(s string) bool {
	s = trimSign(s)
	rest := trimDigits(s)
	digits := len(s) - len(rest)
	if fraction, ok := strings.CutPrefix(rest, "."); ok {
		rest = trimDigits(fraction)
		digits += len(fraction) - len(rest)
	}
	if digits == 0 || rest == "" {
		return digits > 0
	}
	exponent := trimSign(rest[1:])
	return (rest[0] == 'e' || rest[0] == 'E') && exponent != "" && trimDigits(exponent) == ""
}

// parseShortDigits parses s if it consists of 1 to 18 digits, which cannot overflow.
func parseShortDigits(s string) (n int64, ok bool) {
	if len(s) == 0 || len(s) > 18 {
		return 0, false
	}
	for _, c := range []byte(s) {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return n, true
}

// parseInteger reads the integer part of the decimal number s without rounding.
func parseInteger(s string) (i int64, fits bool) {
	rest := trimDigits(trimSign(s))
	if integerPart := s[:len(s)-len(rest)]; trimSign(integerPart) != "" && trimDigits(strings.TrimPrefix(rest, ".")) == "" {
		i, err := strconv.ParseInt(integerPart, 10, 64)
		return i, err == nil
	}
	x, _ := strconv.ParseFloat(s, 64) // a range error returns an infinity
	if magnitude := math.Abs(x); 1 <= magnitude && magnitude < 1e19 && x == math.Trunc(x) && len(s) <= value.MaxScale {
		// The float may have been rounded to an integer. These bounds keep the exact conversion cheap.
		if exact, ok := new(big.Rat).SetString(s); ok {
			return truncateRat(exact)
		}
	}
	return value.Truncate(x)
}

func truncateRat(r *big.Rat) (i int64, fits bool) {
	quotient := new(big.Int).Quo(r.Num(), r.Denom())
	return quotient.Int64(), quotient.IsInt64()
}

func parseFloat(c *call, s string) float64 {
	if i, ok := parseShortDigits(s); ok {
		return float64(i)
	}
	if s = strings.TrimSpace(s); !isDecimalText(s) && s != "NaN" && trimSign(s) != "Infinity" {
		return c.returnNull().Float()
	}
	x, _ := strconv.ParseFloat(s, 64) // a range error returns an infinity
	return x
}

func parseBoolean(c *call, s string) bool {
	s = strings.TrimSpace(s)
	isTrue := strings.EqualFold(s, "true")
	if !isTrue && !strings.EqualFold(s, "false") {
		c.returnNull()
	}
	return isTrue
}
