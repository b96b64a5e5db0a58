package aggregate

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func TestCheck(t *testing.T) {
	text := value.Of(value.String)
	for name, args := range map[string][]value.Type{
		"sum": {text}, "AVG": {}, "count": {intType, intType}, "percentilecont": {intType}, "percentileDisc": {intType, text},
	} {
		if _, err := Lookup(name).Check(args); !errors.Is(err, errs.Syntax) {
			t.Errorf("%s%v returned %v", name, args, err)
		}
	}
	if Lookup("size") != nil {
		t.Error("size is not an aggregating function")
	}
}

func aggregateOne(ctx context.Context, call Call, values []value.Value, multiplicities []int64, fraction value.Value) (value.Value, error) {
	var arg, second vector.Vector
	arg.ResetFor(call.Args[0], len(values))
	for i, x := range values {
		arg.Set(i, x)
	}
	second.SetConst(floatType, fraction, len(values))
	g := NewGrouping(Spec{Calls: []Call{call}}, 1)
	g.Reset(budget.New(1 << 20).Open())
	if err := g.Add(0, len(values), nil, nil, [][]*vector.Vector{[]*vector.Vector{&arg, &second}[:len(call.Args)]},
		multiplicities); err != nil {
		return value.Value{}, err
	}
	if _, err := g.Finish(ctx); err != nil {
		return value.Value{}, err
	}
	_, columns, err := g.FinishPart(0)
	if err != nil {
		return value.Value{}, err
	}
	return columns[0].Value(0), nil
}

func TestBoundaryValues(t *testing.T) {
	type values = []value.Value
	i, f := value.OfInt, value.OfFloat
	days := func(n int64) value.Value { return value.OfDuration(0, n, 0, 0) }
	const maxInt = math.MaxInt64
	for _, test := range []struct {
		name           string
		kind           value.Kind
		values         values
		multiplicities []int64
		fraction       value.Value
		expected       value.Value
		err            error
	}{
		{name: "sum", kind: value.Int, expected: i(0)},
		{name: "sum", kind: value.Float, expected: f(0)},
		{name: "sum", kind: value.Decimal, expected: value.OfDecimal64(0, 0)},
		{name: "sum", kind: value.Any, values: values{value.OfDecimal64(1, 1), i(1), value.OfDecimal64(20, 2)},
			expected: value.OfDecimal64(130, 2)},
		{name: "sum", kind: value.Any, values: values{value.OfDecimal64(5, 1), f(1), value.OfDecimal64(5, 1)}, expected: f(2)},
		{name: "sum", kind: value.Any, values: values{value.OfDecimal64(1, 1)}, multiplicities: []int64{3}, expected: value.OfDecimal64(3, 1)},
		{name: "sum", kind: value.Duration, expected: i(0)},
		{name: "sum", kind: value.Null, values: values{{}}, expected: i(0)},
		{name: "avg", kind: value.Int},
		{name: "max", kind: value.Null, values: values{{}}},
		{name: "stDev", kind: value.Int, values: values{i(4)}, expected: f(0)},
		{name: "sum", kind: value.Any, values: values{i(1), i(2)}, expected: i(3)},
		{name: "sum", kind: value.Any, values: values{i(1), f(2), i(1)}, expected: f(4)},
		{name: "sum", kind: value.Int, values: values{i(maxInt), i(1)}, err: errs.Arithmetic},
		{name: "sum", kind: value.Any, values: values{i(-maxInt), i(-2)}, err: errs.Arithmetic},
		{name: "sum", kind: value.Int, values: values{i(maxInt), i(1), i(-2)}, expected: i(maxInt - 1)},
		{name: "sum", kind: value.Int, values: values{i(-4)}, multiplicities: []int64{1 << 62}, err: errs.Arithmetic},
		{name: "avg", kind: value.Int, values: values{i(-1 << 62)}, multiplicities: []int64{1 << 62}, expected: f(-1 << 62)},
		{name: "count", kind: value.Int, values: values{i(1), i(1)}, multiplicities: []int64{maxInt, 1}, err: errs.Arithmetic},
		{name: "count", kind: value.Int, values: values{i(1), i(1)}, multiplicities: []int64{5, -2}, expected: i(3)},
		{name: "avg", kind: value.Float, values: values{f(1), f(1)}, multiplicities: []int64{maxInt, 1}, err: errs.Arithmetic},
		{name: "sum", kind: value.Duration, values: values{days(1), days(3)}, multiplicities: []int64{2, 1}, expected: days(5)},
		{name: "avg", kind: value.Duration, values: values{days(1), days(3)}, expected: days(2)},
		{name: "sum", kind: value.Any, values: values{days(1), i(1)}, err: errs.Type},
		{name: "avg", kind: value.Any, values: values{value.OfString("1")}, err: errs.Type},
		{name: "stDevP", kind: value.Any, values: values{days(1)}, err: errs.Type},
		{name: "collect", kind: value.Int, values: values{i(1), i(2)}, multiplicities: []int64{maxInt, maxInt}, err: errs.Memory},
		{name: "percentileDisc", kind: value.Int, values: values{i(2), i(1)}, multiplicities: []int64{1, 1 << 50}, fraction: f(1),
			expected: i(2)},
		{name: "percentileDisc", kind: value.Int, values: values{i(30), i(10), i(20)}, fraction: f(0), expected: i(10)},
		{name: "percentileCont", kind: value.Int, values: values{i(10), i(20)}, fraction: f(0.5), expected: f(15)},
		{name: "percentileCont", kind: value.Int, values: values{i(1)}, fraction: f(1.1), err: errs.Argument},
		{name: "percentileDisc", kind: value.Int, values: values{i(1)}, fraction: f(-1), err: errs.Argument},
		{name: "percentileDisc", kind: value.Int, values: values{i(1)}, err: errs.Type},
	} {
		args := []value.Type{value.Of(test.kind), floatType}[:len(Lookup(test.name).params)]
		got, err := aggregateOne(t.Context(), newCall(t, test.name, false, args...), test.values, test.multiplicities, test.fraction)
		if !errors.Is(err, test.err) || got.String() != test.expected.String() {
			t.Errorf("%s(%v) with multiplicities %v = %v, %v; expected %v, %v",
				test.name, test.values, test.multiplicities, got, err, test.expected, test.err)
		}
	}
}

func TestCollectStopsWhenCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := aggregateOne(ctx, newCall(t, "collect", false, intType), []value.Value{value.OfInt(1)}, []int64{30_000}, value.Value{})
	if !errors.Is(err, errs.Canceled) {
		t.Errorf("unexpected error %v", err)
	}
}
