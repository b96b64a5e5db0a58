package expr

import (
	"cmp"
	"strings"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// comparisonEvaluator evaluates Equal, NotEqual, Less and LessEqual.
type comparisonEvaluator struct {
	comparer
	operands
}

func (k *comparisonEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	if _, err := k.evalArgs(b); err != nil {
		return nil, err
	}
	return k.compare(k.args[0], k.args[1])
}

// comparer compares two vectors.
type comparer struct {
	env      *Env
	op       ir.Op
	out      vector.Vector
	promoted []float64
}

func compareValues(op ir.Op, x, y value.Value) value.Value {
	switch op {
	case ir.Less:
		return value.Less(x, y)
	case ir.LessEqual:
		return value.LessEqual(x, y)
	}
	equal := value.Equal(x, y)
	if op == ir.NotEqual && !equal.IsNull() {
		return value.OfBool(!equal.Bool())
	}
	return equal
}

func (k *comparer) compare(x, y *vector.Vector) (*vector.Vector, error) {
	n := x.Len
	if x.Const && y.Const || isConstNull(x) || isConstNull(y) {
		k.out.SetConst(value.Of(value.Bool), compareValues(k.op, x.Value(0), y.Value(0)), n)
		return &k.out, nil
	}
	k.out.Reset(vector.Bools, n)
	if k.tryKernel(x, y) {
		if k.op == ir.NotEqual {
			invertFlags(k.out.Bools, k.out.Bools)
		}
		k.out.InheritNulls(x, y)
		return &k.out, nil
	}
	ys := y.BoxRows(n, &k.env.boxes[1])
	for i, left := range x.BoxRows(n, &k.env.boxes[0]) {
		k.out.Set(i, compareValues(k.op, left, ys[i]))
		if err := k.env.addWork(estimateWork(left)); err != nil {
			return nil, err
		}
	}
	return &k.out, nil
}

// estimateWork returns the approximate number of work units in one pass over x.
func estimateWork(x value.Value) int { return 1 + int(x.Size()/value.SizeBytes) }

// tryKernel runs a typed kernel, and reports false if none applies. It ignores nulls, and treats NotEqual as Equal.
func (k *comparer) tryKernel(x, y *vector.Vector) bool {
	op, out := k.op, k.out.Bools
	if op == ir.NotEqual {
		op = ir.Equal
	}
	column, other := x, y
	if x.Const {
		column, other = y, x
	}
	if other.Const {
		if within, ok := deriveInterval(op, column, other.Value(0), x.Const); ok {
			within.testContains(out, column.Ints)
			return true
		}
		if lo, hi, ok := k.deriveFloatRange(op, column, other, x.Const); ok {
			simd.MarkBetween(out, column.Floats, lo, hi)
			return true
		}
	}
	switch {
	case x.PhysicalType == vector.Strings && y.PhysicalType == vector.Strings:
		compareStrings(op, out, x, y)
	case isNumeric(x) && isNumeric(y) && (x.PhysicalType == vector.Floats || y.PhysicalType == vector.Floats):
		return k.compareAsFloats(op, x, y)
	case x.PhysicalType != y.PhysicalType:
		return false
	case x.PhysicalType == vector.Ints, x.PhysicalType == vector.Rels,
		x.PhysicalType == vector.Ticks && x.Scale == y.Scale && x.Scale.Kind != value.Duration:
		compareSlices(op, out, x.Ints, y.Ints)
	case x.PhysicalType == vector.Nodes:
		compareSlices(op, out, x.IDs, y.IDs)
	case x.PhysicalType == vector.Bools:
		compareSlices(op, out, vector.FlagBytes(x.Bools), vector.FlagBytes(y.Bools))
	default:
		return false
	}
	return true
}

func isNumeric(v *vector.Vector) bool {
	return v.PhysicalType == vector.Ints || v.PhysicalType == vector.Floats
}

func isDecimal(v *vector.Vector) bool {
	return v.PhysicalType == vector.Ticks && v.Scale.Kind == value.Decimal
}

// compareAsFloats compares Floats with Floats, or with Ints that convert to floats exactly.
func (k *comparer) compareAsFloats(op ir.Op, x, y *vector.Vector) bool {
	left, leftExact := convertToFloats(x, &k.promoted)
	right, rightExact := convertToFloats(y, &k.promoted)
	if leftExact && rightExact {
		compareSlices(op, k.out.Bools, left, right)
	}
	return leftExact && rightExact
}

// convertToFloats returns v's Floats, or its Ints or decimals converted into *buffer.
func convertToFloats(v *vector.Vector, buffer *[]float64) (floats []float64, exact bool) {
	if v.PhysicalType == vector.Floats {
		return v.Floats[:v.StoredLen()], true
	}
	floats = vector.Grow(*buffer, v.StoredLen())
	*buffer = floats
	if isDecimal(v) {
		v.Scale.Floats(floats, v.Ints)
		return floats, false
	}
	var magnitudes int64
	for i, x := range v.Ints[:len(floats)] {
		floats[i] = float64(x)
		magnitudes |= x ^ x>>63
	}
	return floats, magnitudes < 1<<53
}

// compareSlices compares row by row. A slice shorter than out is a constant.
func compareSlices[T cmp.Ordered](op ir.Op, out []bool, xs, ys []T) {
	switch {
	case len(ys) < len(out):
		compareWithConstant(op, out, xs, ys[0])
	case len(xs) < len(out) && op == ir.Equal:
		compareWithConstant(op, out, ys, xs[0])
	case len(xs) < len(out):
		x := xs[0]
		if op == ir.Less {
			for i, y := range ys[:len(out)] {
				out[i] = x < y
			}
			return
		}
		for i, y := range ys[:len(out)] {
			out[i] = x <= y
		}
	default:
		comparePairs(op, out, xs[:len(out)], ys[:len(out)])
	}
}

func compareWithConstant[T cmp.Ordered](op ir.Op, out []bool, xs []T, y T) {
	xs = xs[:len(out)]
	switch op {
	case ir.Less:
		for i, x := range xs {
			out[i] = x < y
		}
	case ir.LessEqual:
		for i, x := range xs {
			out[i] = x <= y
		}
	default:
		for i, x := range xs {
			out[i] = x == y
		}
	}
}

func comparePairs[T cmp.Ordered](op ir.Op, out []bool, xs, ys []T) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	switch op {
	case ir.Less:
		for i, x := range xs {
			out[i] = x < ys[i]
		}
	case ir.LessEqual:
		for i, x := range xs {
			out[i] = x <= ys[i]
		}
	default:
		for i, x := range xs {
			out[i] = x == ys[i]
		}
	}
}

func compareStrings(op ir.Op, out []bool, x, y *vector.Vector) {
	if op == ir.Equal && x.Const {
		x, y = y, x
	}
	switch {
	case x.Texts == nil && y.Texts == nil:
		compareSlices(op, out, x.Strings, y.Strings)
	case op != ir.Equal:
		limit := boolToInt(op == ir.LessEqual)
		// A self-join compares many rows with themselves, which needs no read of their strings.
		sharesTexts := x.Texts == y.Texts && !x.Const && !y.Const && x.IDs != nil && y.IDs != nil
		for i := range out {
			if sharesTexts && x.IDs[i] == y.IDs[i] {
				out[i] = op == ir.LessEqual
			} else {
				out[i] = strings.Compare(x.Str(i), y.Str(i)) < limit
			}
		}
	case y.Const && hasStoredWords(x):
		testAffix(op, out, x, y.Str(0))
	case x.Texts == y.Texts && x.Texts.Distinct && x.IDs != nil && y.IDs != nil:
		compareSlices(op, out, x.IDs, y.IDs)
	case hasStoredWords(x) && hasStoredWords(y):
		testEqualStrings(out, x, y)
	default:
		for i := range out {
			out[i] = x.Str(i) == y.Str(i)
		}
	}
}
