package value

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/errs"
)

func TestDecimalArithmeticMatchesRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	generate := func() Value {
		unscaled := big.NewInt(r.Int64() << 1 >> r.IntN(64))
		if r.IntN(8) == 0 {
			unscaled.Lsh(unscaled, 40)
		}
		return OfDecimal(unscaled, r.Int32N(24)-2)
	}
	for range 5000 {
		a, b := generate(), generate()
		if r.IntN(4) == 0 {
			b = OfInt(r.Int64() << 1 >> r.IntN(64))
		}
		x, y := a.Rat(), b.Rat()
		results := map[byte]*big.Rat{'+': new(big.Rat).Add(x, y), '-': new(big.Rat).Sub(x, y), '*': new(big.Rat).Mul(x, y)}
		if y.Sign() != 0 {
			quotient := new(big.Rat).Quo(x, y)
			quotient.SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
			results['%'] = quotient.Sub(x, quotient.Mul(quotient, y))
		}
		for op, expected := range results {
			actual, err := applyOperator(op, a, b)
			nearest, _ := expected.Float64()
			if err != nil || actual.Kind() != Decimal || actual.Rat().Cmp(expected) != 0 || actual.Float() != nearest {
				t.Fatalf("%s %c %s is %s (%v), expected %s", a, op, b, actual, err, expected)
			}
		}
	}
}

func TestDecimalArithmeticErrors(t *testing.T) {
	if _, err := Modulo(OfDecimal64(1, 2), OfInt(0)); !errors.Is(err, errs.Arithmetic) {
		t.Errorf("modulo zero: got %v", err)
	}
	for _, x := range []Value{OfDecimal64(1, 1), OfDecimal64(7, 0)} {
		var err error
		for i := 0; i < 12 && err == nil; i++ {
			x, err = Multiply(x, x)
		}
		if !errors.Is(err, errs.Arithmetic) {
			t.Errorf("repeated squaring: got %v", err)
		}
	}
	narrow := Type{Kind: Decimal, Arrow: &arrow.Decimal128Type{Precision: 18, Scale: 2}}
	for unscaled, fits := range map[int64]bool{1e18 - 1: true, 1 - 1e18: true, 1e18: false, -1e18: false} {
		if err := narrow.CheckPrecision(OfDecimal64(unscaled, 2)); (err == nil) != fits {
			t.Errorf("%d in DECIMAL(18, 2): got %v", unscaled, err)
		}
	}
}

func TestDecimalResultTypes(t *testing.T) {
	newDecimal := func(precision, scale int32) Type {
		return Type{Kind: Decimal, Arrow: &arrow.Decimal128Type{Precision: precision, Scale: scale}}
	}
	for _, test := range []struct {
		left     Type
		op       byte
		right    Type
		expected string
	}{
		{newDecimal(12, 2), '+', newDecimal(5, 3), "DECIMAL decimal(14, 3)"},
		{newDecimal(12, 2), '*', newDecimal(5, 3), "DECIMAL decimal(17, 5)"},
		{newDecimal(12, 2), '%', newDecimal(5, 3), "DECIMAL decimal(5, 3)"},
		{Of(Int), '-', newDecimal(12, 2), "DECIMAL decimal(22, 2)"},
		{newDecimal(38, 2), '*', newDecimal(38, 2), "DECIMAL decimal(38, 4)"},
		{newDecimal(38, 18), '*', newDecimal(38, 18), "DECIMAL decimal256(76, 36)"},
		{newDecimal(12, 2), '+', Of(Decimal), "DECIMAL <nil>"},
		{newDecimal(12, 2), '/', Of(Int), "FLOAT <nil>"},
		{newDecimal(12, 2), '+', Of(Float), "FLOAT <nil>"},
	} {
		result, _ := ArithmeticType(test.op, test.left, test.right)
		if actual := fmt.Sprint(result, " ", result.Arrow); actual != test.expected {
			t.Errorf("%v %c %v is %s, expected %s", test.left.Arrow, test.op, test.right.Arrow, actual, test.expected)
		}
	}
}
