package expr

import (
	"testing"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func newColumn(t value.Type, values ...value.Value) *vector.Vector {
	v := new(vector.Vector)
	v.ResetFor(t, len(values))
	v.SetAll(values)
	return v
}

func TestWhichArithmeticHasAKernel(t *testing.T) {
	one, half, date := value.OfInt(1), value.OfFloat(0.5), value.Of(value.Date)
	day, month := value.OfDuration(0, 1, 0, 0), value.OfDuration(1, 0, 0, 0)
	stamps, dates := newColumn(instantType, value.ScaleOf(instantType.Arrow).Value(9), null),
		newColumn(date, value.OfDate(1), value.OfDate(2))
	constant := func(x value.Value) *vector.Vector { return broadcast(newColumn(anyType, x), 2) }
	for name, c := range map[string]struct {
		x, y   *vector.Vector
		result value.Type
		typed  bool
	}{
		"mixed numbers":      {newColumn(anyType, one, half), constant(one), anyType, true},
		"a string in them":   {newColumn(anyType, one, value.OfString("a")), constant(one), anyType, false},
		"an overflow":        {newColumn(anyType, half, value.OfInt(1<<63-1)), constant(one), anyType, false},
		"a day later":        {stamps, constant(day), anyType, true},
		"a month later":      {stamps, constant(month), anyType, false},
		"part of a tick":     {stamps, constant(value.OfDuration(0, 0, 0, 1)), anyType, false},
		"varying durations":  {dates, newColumn(anyType, month, null), date, true},
		"a number for a day": {dates, newColumn(anyType, day, one), date, false},
	} {
		k, out := arithmeticEvaluator{env: newCompiler(t).Env}, new(vector.Vector)
		if out.ResetFor(c.result, 2); k.tryKernel(newOperation(ir.Add, c.result), out, c.x, c.y) != c.typed {
			t.Errorf("%s: expected typed to be %t", name, c.typed)
		}
	}
}

func TestConstructorsBuildMapsOnlyAsFallback(t *testing.T) {
	for period, makesMaps := range map[string]bool{"month": false, "week": true} {
		keys := []string{map[string]string{"month": "day", "week": "dayOfWeek"}[period], period, "year"}
		k := newCompiler(t).Evaluator(newFieldCall("date", value.Of(value.Date), keys, newIntLiteral(1), newIntLiteral(1), sequenceVar))
		got := mustEval(t, k, newSequenceBatch(3)).Value(1).Text()
		if made := k.(*fieldCallEvaluator).entries.out.Len > 0; made != makesMaps || got != "0001-01-01" {
			t.Errorf("by %s: got %s, and made maps: %t", period, got, made)
		}
	}
}
