package expr

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

var exactOperators = map[ir.Op]byte{ir.Add: '+', ir.Subtract: '-', ir.Multiply: '*', ir.Modulo: '%'}

func newDecimalType(precision, scale int32) value.Type {
	return value.Type{Kind: value.Decimal, Arrow: &arrow.Decimal128Type{Precision: precision, Scale: scale}}
}

// newDecimalExpr applies operator to variables 1 and 2.
func newDecimalExpr(operator ir.Op, left, right value.Type) *ir.Expr {
	if operator == ir.Negate {
		return newOperation(operator, left, ir.Ref(1, left))
	}
	resultType, _ := value.ArithmeticType(exactOperators[operator], left, right)
	return newOperation(operator, resultType, ir.Ref(1, left), ir.Ref(2, right))
}

func generateDecimalColumn(r *rand.Rand, t value.Type, rowCount int) *vector.Vector {
	integerDigits, scale, _ := t.DecimalDigits()
	limit := value.PowersOfTen[1+r.Int32N(min(integerDigits+scale, 18))]
	values := make([]value.Value, rowCount)
	for i := range values {
		switch unscaled := r.Int64N(2*limit-1) - limit + 1; {
		case r.IntN(6) == 0:
		case t.Kind == value.Int:
			values[i] = value.OfInt(unscaled)
		default:
			values[i] = value.OfDecimal64(unscaled, scale)
		}
	}
	column := newColumn(t, values...)
	if r.IntN(4) == 0 {
		column.SetConst(t, values[0], rowCount)
	}
	return column
}

func TestDecimalKernelMatchesPackageValue(t *testing.T) {
	types := []value.Type{
		intType, newDecimalType(4, 2), newDecimalType(9, 0), newDecimalType(12, 4), newDecimalType(18, 2), newDecimalType(18, 18),
		newDecimalType(38, 2), newDecimalType(38, 20), newDecimalType(5, -2),
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		left, right := types[1+r.IntN(len(types)-1)], types[r.IntN(len(types))]
		operator := []ir.Op{ir.Add, ir.Subtract, ir.Multiply, ir.Modulo, ir.Negate}[r.IntN(5)]
		if operator != ir.Negate && r.IntN(2) == 0 {
			left, right = right, left
		}
		e := newDecimalExpr(operator, left, right)
		evaluator := newCompiler(t).Evaluator(e)
		for _, rowCount := range []int{7, 3} {
			x, y := generateDecimalColumn(r, left, rowCount), generateDecimalColumn(r, right, rowCount)
			actual, err := evaluator.Eval(&vector.Batch{Len: rowCount, Cols: []*vector.Vector{nil, x, y}})
			var expectedErr error
			for row := range rowCount {
				expected, rowErr := operations[operator](x.Value(row), y.Value(row))
				expectedErr = cmp.Or(expectedErr, rowErr, e.Type.CheckPrecision(expected))
				if err == nil && actual.Value(row).String() != expected.String() {
					t.Fatalf("%s on %s and %s: got %s, expected %s", formatExpr(e), x.Value(row), y.Value(row), actual.Value(row), expected)
				}
			}
			if errors.Is(err, errs.Arithmetic) != (expectedErr != nil) {
				t.Fatalf("%s: got error %v, expected %v", formatExpr(e), err, expectedErr)
			}
		}
	}
}

func TestDecimalKernelRequiresInt64Results(t *testing.T) {
	operandType := newDecimalType(18, 2)
	e := newDecimalExpr(ir.Multiply, operandType, operandType)
	for unscaled, expected := range map[int64]bool{1e9: true, 1e10: false} {
		column, out := newColumn(operandType, value.OfDecimal64(unscaled, 2), null), new(vector.Vector)
		if out.ResetFor(e.Type, 2); new(decimalKernel).compute(e, out, column, column) != expected {
			t.Errorf("the square of %d: expected the kernel to report %t", unscaled, expected)
		}
	}
}

func BenchmarkDecimalArithmetic(b *testing.B) {
	operandType, column := newDecimalType(12, 2), new(vector.Vector)
	column.ResetFor(operandType, vector.ChunkRows)
	for i := range column.Ints {
		column.Ints[i] = int64(i*7919 + 1)
	}
	batch := &vector.Batch{Len: column.Len, Cols: []*vector.Vector{nil, column, column}}
	for name, operator := range map[string]ir.Op{"add": ir.Add, "multiply": ir.Multiply} {
		b.Run(name, func(b *testing.B) {
			evaluator := newCompiler(b).Evaluator(newDecimalExpr(operator, operandType, operandType))
			for b.Loop() {
				mustEval(b, evaluator, batch)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch.Len), "ns/row")
		})
	}
}
