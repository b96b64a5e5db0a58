package expr

import (
	"math"
	"math/bits"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// arithmeticEvaluator evaluates a left-deep chain of Add, Subtract, Multiply, Divide, Modulo, Power and Negate. Its results alternate
// between two buffers, regardless of the chain's length.
type arithmeticEvaluator struct {
	env     *Env
	first   Evaluator
	steps   []arithmeticStep
	results [2]vector.Vector
	memory  [2]reservation
	ints    []int64
	floats  [2][]float64
	mixed   *mixedArithmetic
	decimal *decimalKernel
	shifted vector.Vector
	// mayReturnTicks means that the consumer accepts shifted timestamps as Ticks, although their type is boxed.
	mayReturnTicks bool
}

type arithmeticStep struct {
	e     *ir.Expr
	right Evaluator // nil for Negate
}

var operations = [...]func(x, y value.Value) (value.Value, error){
	ir.Add: value.Add, ir.Subtract: value.Subtract, ir.Multiply: value.Multiply,
	ir.Divide: value.Divide, ir.Modulo: value.Modulo, ir.Power: value.Power,
	ir.Negate: func(x, _ value.Value) (value.Value, error) { return value.Negate(x) },
}

func isArithmetic(e *ir.Expr) bool { return ir.Add <= e.Op && e.Op <= ir.Negate }

func (c *Compiler) compileArithmetic(e *ir.Expr) Evaluator {
	var chain []*ir.Expr
	for constant := c.analyzeExpr(e).isConstant(); isArithmetic(e) && c.analyzeExpr(e).isConstant() == constant; e = e.Args[0] {
		chain = append(chain, e)
	}
	slices.Reverse(chain)
	if !slices.ContainsFunc(chain, func(e *ir.Expr) bool { return !isStringConcatenation(e) }) {
		return c.compileConcatenation(chain)
	}
	k := &arithmeticEvaluator{env: c.Env, first: c.Evaluator(e), steps: make([]arithmeticStep, len(chain))}
	for i, e := range chain {
		if k.steps[i].e = e; e.Op != ir.Negate {
			k.steps[i].right = c.Evaluator(e.Args[1])
		}
	}
	return k
}

func (k *arithmeticEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	x, err := k.first.Eval(b)
	if err != nil {
		return nil, err
	}
	for i, step := range k.steps {
		y, n, out := x, b.Len, &k.results[i%2]
		if step.right != nil {
			if y, err = step.right.Eval(b); err != nil {
				return nil, err
			}
		}
		if x.Const && y.Const {
			n = 1
		}
		if k.mayReturnTicks && i == len(k.steps)-1 && k.shiftTimestamps(step.e.Op, x, y) {
			return &k.shifted, nil
		}
		if out.ResetFor(step.e.Type, n); n == 1 || !k.tryKernel(step.e, out, x, y) {
			if err := k.computeBoxed(step.e, out, x, y, &k.memory[i%2]); err != nil {
				return nil, errs.WithPosition(err, step.e.Pos)
			}
		}
		x = broadcast(out, b.Len)
	}
	return x, nil
}

func (k *arithmeticEvaluator) computeBoxed(e *ir.Expr, out, x, y *vector.Vector, memory *reservation) error {
	xs, ys, results := x.BoxRows(out.Len, &k.env.boxes[0]), y.BoxRows(out.Len, &k.env.boxes[1]), out.BoxingBuffer(&k.env.boxes[2])
	concatenates := e.Op == ir.Add && (out.PhysicalType == vector.Strings ||
		out.PhysicalType == vector.Boxed && (mayConcatenate(xs) || mayConcatenate(ys)))
	if concatenates {
		var bytes int64
		for i, left := range xs {
			bytes += estimateConcatenationBytes(left, ys[i])
		}
		if err := memory.resize(k.env, bytes, concatenationConsumer); err != nil {
			return err
		}
		if err := k.env.addWork(out.Len + int(bytes/value.SizeBytes)); err != nil {
			return err
		}
	}
	operate := operations[e.Op]
	for i, left := range xs {
		right := ys[i]
		var result value.Value
		var err error
		if concatenates && left.Kind() == value.List && right.Kind() == value.List {
			result = value.OfList(right.AppendItems(left.AppendItems(k.env.Arena.Values(left.Len() + right.Len())[:0])))
			err = value.CheckNesting(result)
		} else {
			result, err = operate(left, right)
		}
		if err == nil && result.Kind() == value.Decimal {
			err = e.Type.CheckPrecision(result)
		}
		if err != nil {
			return err
		}
		results[i] = result
	}
	out.SetAll(results)
	return nil
}

// mayConcatenate reports whether any of values is a list or a string.
func mayConcatenate(values []value.Value) bool {
	return slices.ContainsFunc(values, func(x value.Value) bool { return x.Kind() == value.List || x.Kind() == value.String })
}

// estimateConcatenationBytes returns the bytes that x + y allocates if it concatenates lists or strings.
func estimateConcatenationBytes(x, y value.Value) (bytes int64) {
	lists := x.Kind() == value.List || y.Kind() == value.List
	for _, operand := range [...]value.Value{x, y} {
		switch {
		case operand.IsNull():
			return 0
		case operand.Kind() == value.List:
			bytes += int64(operand.Len()) * value.SizeBytes
		case operand.Kind() == value.String && !lists:
			bytes += int64(len(operand.Str()))
		}
	}
	return bytes
}

// tryKernel runs a typed kernel. It reports false if none applies or a row might fail; package value then computes the batch.
func (k *arithmeticEvaluator) tryKernel(e *ir.Expr, out, x, y *vector.Vector) bool {
	switch op, n := e.Op, out.Len; {
	case isConstNull(x) || isConstNull(y):
		return false
	case e.Type.Kind == value.Decimal:
		if k.decimal == nil {
			k.decimal = new(decimalKernel)
		}
		return k.decimal.compute(e, out, x, y)
	case out.PhysicalType == vector.Floats && (isNumeric(x) || isDecimal(x)) && (isNumeric(y) || isDecimal(y)):
		out.InheritNulls(x, y)
		xs, _ := convertToFloats(x, &k.floats[0])
		ys, _ := convertToFloats(y, &k.floats[1])
		computeFloats(op, out.Floats, broadcastSlice(xs, n, &k.floats[0]), broadcastSlice(ys, n, &k.floats[1]))
		return true
	case out.PhysicalType == vector.Ints && x.PhysicalType == vector.Ints && y.PhysicalType == vector.Ints:
		out.InheritNulls(x, y)
		return computeInts(op, out.Ints, broadcastSlice(x.Ints, n, &k.ints), broadcastSlice(y.Ints, n, &k.ints), out.Nulls)
	case out.PhysicalType == vector.Ticks && x.PhysicalType == vector.Ticks: // a date plus or minus a duration
		return k.shiftDates(op, out, x, y)
	case out.PhysicalType == vector.Boxed && k.shiftTimestamps(op, x, y):
		k.shifted.BoxRows(n, &out.Values)
		return true
	case out.PhysicalType == vector.Boxed && op != ir.Power && mayBeNumber(x) && mayBeNumber(y):
		if k.mixed == nil {
			k.mixed = new(mixedArithmetic)
		}
		return k.mixed.compute(op, out, x, y)
	}
	return false
}

func (k *arithmeticEvaluator) shiftDates(op ir.Op, out, dates, durations *vector.Vector) bool {
	if durations.PhysicalType != vector.Boxed && !durations.Const {
		return false
	}
	out.InheritNulls(dates)
	intervals := durations.BoxRows(out.Len, &k.env.boxes[0])
	for i := range intervals {
		if intervals[i].IsNull() {
			out.MakeNulls()[i] = true
		}
	}
	return value.ShiftDates(out.Ints, broadcastSlice(dates.Ints, out.Len, &k.ints), intervals, op == ir.Subtract)
}

// shiftTimestamps sets k.shifted to x plus or minus y, and reports false unless they are stored timestamps and a constant duration.
func (k *arithmeticEvaluator) shiftTimestamps(op ir.Op, x, y *vector.Vector) bool {
	if op != ir.Add && op != ir.Subtract || x.PhysicalType != vector.Ticks || x.Const || !x.Scale.HasFixedLengthDays() || !y.Const ||
		y.Value(0).Kind() != value.Duration {
		return false
	}
	k.shifted.ResetLike(x, x.Len)
	k.shifted.Nulls = x.Nulls
	return x.Scale.Shift(k.shifted.Ints, x.Ints, y.Value(0), op == ir.Subtract)
}

// allowTicks tells those of evaluators that compute timestamps that their consumer accepts any physical type.
func allowTicks(evaluators ...Evaluator) {
	for _, evaluator := range evaluators {
		if k, ok := evaluator.(*arithmeticEvaluator); ok {
			kind := k.steps[len(k.steps)-1].e.Type.Kind
			k.mayReturnTicks = kind == value.LocalDateTime || kind == value.DateTime
		}
	}
}

// broadcastSlice returns xs if it has n elements, and otherwise n copies of xs[0] in *buffer.
func broadcastSlice[T any](xs []T, n int, buffer *[]T) []T {
	if len(xs) >= n {
		return xs
	}
	x := xs[0]
	*buffer = vector.Grow(*buffer, n)
	vector.Fill(*buffer, x)
	return *buffer
}

func computeInts(op ir.Op, out, xs, ys []int64, nulls []bool) (ok bool) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	var overflow int64 // in the sign bit
	switch op {
	case ir.Add:
		for i, x := range xs {
			sum := x + ys[i]
			overflow |= (x ^ sum) & (ys[i] ^ sum)
			out[i] = sum
		}
	case ir.Subtract:
		for i, x := range xs {
			difference := x - ys[i]
			overflow |= (x ^ ys[i]) & (x ^ difference)
			out[i] = difference
		}
	case ir.Negate:
		for i, x := range xs {
			overflow |= x & -x
			out[i] = -x
		}
	case ir.Multiply:
		for i, x := range xs {
			y := ys[i]
			high, low := bits.Mul64(uint64(x), uint64(y))
			out[i] = int64(low)
			if int64(high)-x>>63&y-y>>63&x != int64(low)>>63 {
				return false
			}
		}
	default:
		return divideInts(op == ir.Modulo, out, xs, ys, nulls)
	}
	return overflow >= 0
}

func divideInts(modulo bool, out, xs, ys []int64, nulls []bool) (ok bool) {
	for i, x := range xs {
		switch y := ys[i]; {
		case y == 0 || x == math.MinInt64:
			if nulls == nil || !nulls[i] {
				return false
			}
		case modulo:
			out[i] = x % y
		default:
			out[i] = x / y
		}
	}
	return true
}

func computeFloats(op ir.Op, out, xs, ys []float64) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	switch op {
	case ir.Add:
		for i, x := range xs {
			out[i] = x + ys[i]
		}
	case ir.Subtract:
		for i, x := range xs {
			out[i] = x - ys[i]
		}
	case ir.Multiply:
		for i, x := range xs {
			out[i] = x * ys[i]
		}
	case ir.Divide:
		for i, x := range xs {
			out[i] = x / ys[i]
		}
	case ir.Negate:
		for i, x := range xs {
			out[i] = -x
		}
	case ir.Modulo:
		for i, x := range xs {
			out[i] = value.FloatModulo(x, ys[i])
		}
	default:
		for i, x := range xs {
			out[i] = value.FloatPower(x, ys[i])
		}
	}
}
