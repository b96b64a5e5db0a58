package expr

import (
	"math"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// interval is the integers from lo to hi, both included.
type interval struct{ lo, hi int64 }

// deriveInterval returns the integers or ticks that satisfy column op bound, or bound op column if flipped.
//
// bound need not be representable in the column: it may be 2.5, or a time between two ticks. So the function finds a pivot whose
// predecessor and successor enclose bound, and compares the pivot itself through package value.
func deriveInterval(op ir.Op, column *vector.Vector, bound value.Value, flipped bool) (interval, bool) {
	var pivot int64
	box := value.OfInt
	switch {
	case column.Const:
		return interval{}, false
	case column.PhysicalType == vector.Ints && bound.Kind() == value.Int:
		pivot = bound.Int()
	case column.PhysicalType == vector.Ints && bound.Kind() == value.Float:
		pivot = int64(bound.Float())
	case column.PhysicalType == vector.Ticks && (bound.Kind() == column.Scale.Kind || bound.Kind().IsNumber() && isDecimal(column)):
		pivot, _ = column.Scale.Ticks(bound)
		box = column.Scale.Value
	default:
		return interval{}, false
	}
	if !value.Less(box(pivot-1), bound).Bool() || !value.Less(bound, box(pivot+1)).Bool() || pivot == math.MinInt64 ||
		pivot == math.MaxInt64 {
		return interval{}, false
	}
	x, y := box(pivot), bound
	if flipped {
		x, y = y, x
	}
	excluded := int64(boolToInt(!compareValues(op, x, y).Bool()))
	switch {
	case op == ir.Equal:
		return interval{pivot, pivot - excluded}, true
	case flipped:
		return interval{pivot + excluded, math.MaxInt64}, true
	default:
		return interval{math.MinInt64, pivot - excluded}, true
	}
}

func (r interval) testContains(out []bool, xs []int64) {
	if r.lo > r.hi {
		clear(out)
		return
	}
	simd.MarkInRange(out, xs[:len(out)], r.lo, uint64(r.hi-r.lo))
}

// betweenEvaluator evaluates two bounds on one subject, which it computes once.
type betweenEvaluator struct {
	operands // the subject, then each bound
	sides    [2]comparer
	flipped  [2]bool
	logicAccumulator
}

// compileBetween fuses the first two conjuncts if they bound the same subject, and returns the number consumed.
func (c *Compiler) compileBetween(conjuncts []*ir.Expr) (Evaluator, int) {
	if len(conjuncts) < 2 || !isOrdering(conjuncts[0]) || !isOrdering(conjuncts[1]) {
		return nil, 0
	}
	first, second := conjuncts[0], conjuncts[1]
	for i, subject := range first.Args {
		for j, other := range second.Args {
			// The first bound no longer guards the second, which therefore must have no error that depends on the row.
			bound := second.Args[1-j]
			if subject.Type.Kind == value.String || !IsSameValue(subject, other) || c.analyzeExpr(subject).isConstant() ||
				bound.Op != ir.Read && !c.analyzeExpr(bound).isConstant() {
				continue
			}
			return &betweenEvaluator{
				operands: c.compileOperands([]*ir.Expr{subject, first.Args[1-i], bound}),
				sides:    [2]comparer{{env: c.Env, op: first.Op}, {env: c.Env, op: second.Op}},
				flipped:  [2]bool{i == 1, j == 1},
			}, 2
		}
	}
	return nil, 0
}

func isOrdering(e *ir.Expr) bool { return e.Op == ir.Less || e.Op == ir.LessEqual }

func (k *betweenEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	if _, err := k.evalArgs(b); err != nil {
		return nil, err
	}
	subject := k.args[0]
	if both, ok := k.intersectBounds(); ok {
		k.out.Reset(vector.Bools, b.Len)
		both.testContains(k.out.Bools, subject.Ints)
		k.out.InheritNulls(subject)
		return &k.out, nil
	}
	if lo, hi, ok := k.intersectFloatBounds(); ok {
		k.out.Reset(vector.Bools, b.Len)
		simd.MarkBetween(k.out.Bools, subject.Floats, lo, hi)
		k.out.InheritNulls(subject)
		return &k.out, nil
	}
	k.resetRows(b.Len)
	for i := range k.sides {
		x, y := subject, k.args[1+i]
		if k.flipped[i] {
			x, y = y, x
		}
		v, err := k.sides[i].compare(x, y)
		if err != nil {
			return nil, err
		}
		k.addOperand(v)
	}
	return k.finishRows(), nil
}

func (k *betweenEvaluator) intersectBounds() (interval, bool) {
	both := interval{math.MinInt64, math.MaxInt64}
	for i, bound := range k.args[1:] {
		side, ok := deriveInterval(k.sides[i].op, k.args[0], bound.Value(0), k.flipped[i])
		if !ok || !bound.Const {
			return interval{}, false
		}
		both = interval{max(both.lo, side.lo), min(both.hi, side.hi)}
	}
	return both, true
}

// intersectFloatBounds is intersectBounds for a subject of Floats.
func (k *betweenEvaluator) intersectFloatBounds() (lo, hi float64, ok bool) {
	lo, hi = math.Inf(-1), math.Inf(1)
	for i, bound := range k.args[1:] {
		sideLo, sideHi, ok := k.sides[i].deriveFloatRange(k.sides[i].op, k.args[0], bound, k.flipped[i])
		if !ok {
			return 0, 0, false
		}
		lo, hi = max(lo, sideLo), min(hi, sideHi)
	}
	return lo, hi, true
}

// deriveFloatRange is deriveInterval for a column of Floats. A NaN end makes the range empty.
func (k *comparer) deriveFloatRange(op ir.Op, column, bound *vector.Vector, flipped bool) (lo, hi float64, ok bool) {
	if column.PhysicalType != vector.Floats || column.Const || !bound.Const || !isNumeric(bound) || bound.IsNull(0) {
		return 0, 0, false
	}
	floats, isExact := convertToFloats(bound, &k.promoted)
	end, farEnd := floats[0], math.Inf(2*boolToInt(flipped)-1)
	switch {
	case op == ir.Equal:
		farEnd = end
	case op == ir.Less && end == farEnd:
		end = math.NaN()
	case op == ir.Less:
		end = math.Nextafter(end, farEnd)
	}
	return min(end, farEnd), max(end, farEnd), isExact
}
