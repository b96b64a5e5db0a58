package expr

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// decimalKernel computes exact decimal arithmetic on unscaled int64 values.
type decimalKernel struct {
	operands [2][]int64
	factors  []int64
	unscaled vector.Vector // the results, before they are boxed
}

// compute writes x op y to out, which was Reset for e's type. It reports false if that type has no fixed scale,
// or if an operand or result may not fit in an int64; package value then computes the batch.
func (k *decimalKernel) compute(e *ir.Expr, out, x, y *vector.Vector) bool {
	_, scale, ok := e.Type.DecimalDigits()
	if !ok || uint32(scale) >= uint32(len(value.PowersOfTen)) {
		return false
	}
	results := out
	if out.PhysicalType == vector.Boxed {
		results = &k.unscaled
		results.Reset(vector.Ints, out.Len)
	}
	var unscaled [2][]int64
	for i, operand := range [...]*vector.Vector{x, y} {
		targetScale := scale
		if e.Op == ir.Multiply {
			_, targetScale, _ = e.Args[i].Type.DecimalDigits()
		}
		if unscaled[i], ok = k.loadOperand(operand, targetScale, results, &k.operands[i]); !ok {
			return false
		}
	}
	// A precision above 18 holds every int64. A lower one is never capped, so it holds every result.
	if !computeInts(e.Op, results.Ints, unscaled[0], unscaled[1], results.Nulls) {
		return false
	}
	if results != out {
		for i, result := range results.Ints {
			out.Values[i] = value.OfDecimal64(result, scale)
		}
		out.InheritNulls(results)
	}
	return true
}

// loadOperand returns v's unscaled values at targetScale, one for each row of results, and marks v's null rows in results.
// The values are v's own or are in *buffer.
func (k *decimalKernel) loadOperand(v *vector.Vector, targetScale int32, results *vector.Vector, buffer *[]int64) ([]int64, bool) {
	unscaled, scale := v.Ints, int32(0)
	switch v.PhysicalType {
	case vector.Ticks:
		scale = int32(v.Scale.Unit)
	case vector.Boxed:
		*buffer = vector.Grow(*buffer, v.StoredLen())
		unscaled, scale = *buffer, -1
		for i, x := range v.Values[:len(unscaled)] {
			digits, rowScale, ok := x.Decimal64()
			switch unscaled[i] = digits; {
			case x.IsNull():
				results.MakeNulls()[i] = true
			case !ok || scale >= 0 && rowScale != scale:
				return nil, false
			default:
				scale = rowScale
			}
		}
	}
	if scale < 0 || scale > targetScale {
		return nil, false
	}
	results.InheritNulls(v)
	if scale < targetScale {
		source := unscaled[:v.StoredLen()]
		*buffer, k.factors = vector.Grow(*buffer, len(source)), vector.Grow(k.factors, len(source))
		vector.Fill(k.factors, value.PowersOfTen[targetScale-scale])
		if unscaled = *buffer; !computeInts(ir.Multiply, unscaled, source, k.factors, nil) {
			return nil, false
		}
	}
	return broadcastSlice(unscaled, results.Len, buffer), true
}
