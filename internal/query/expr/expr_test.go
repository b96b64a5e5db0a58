package expr

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func newCompiler(t testing.TB) *Compiler {
	return &Compiler{Env: &Env{Ctx: t.Context()}}
}

func newIntLiteral(i int) *ir.Expr { return newLiteral(value.OfInt(int64(i))) }

// newSequenceBatch returns a batch whose variable 1 counts from 0.
func newSequenceBatch(n int) *vector.Batch {
	v := &vector.Vector{}
	v.Reset(vector.Ints, n)
	for i := range v.Ints {
		v.Ints[i] = int64(i)
	}
	return &vector.Batch{Len: n, Cols: []*vector.Vector{nil, v, nil, nil}}
}

var sequenceVar = ir.Ref(1, intType)

func newIntList(n, stride int) value.Value {
	items := make([]value.Value, n)
	for i := range items {
		items[i] = value.OfInt(int64(i * stride))
	}
	return value.OfList(items)
}

func mustEval(t testing.TB, e Evaluator, b *vector.Batch) *vector.Vector {
	t.Helper()
	v, err := e.Eval(b)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestOnlyRepeatableExpressionsAreConstant(t *testing.T) {
	c := newCompiler(t)
	if v := mustEval(t, c.Evaluator(newOperation(ir.Add, intType, newIntLiteral(1), newIntLiteral(2))), newSequenceBatch(9)); !v.Const {
		t.Error("1 + 2 is not Const")
	}
	v := mustEval(t, c.Evaluator(newOperation(ir.Add, floatType, newCall("rand", floatType), newIntLiteral(2))), newSequenceBatch(9))
	if v.Const || v.Floats[0] == v.Floats[1] {
		t.Error("rand() + 2 is the same in every row")
	}
}

func TestErrorsHaveTheirPosition(t *testing.T) {
	division := newOperation(ir.Divide, intType, newIntLiteral(1), sequenceVar)
	division.Pos = 7
	_, err := newCompiler(t).Evaluator(newOperation(ir.Add, intType, division, newIntLiteral(1))).Eval(newSequenceBatch(9))
	if e, ok := errors.AsType[*errs.Error](err); !ok || e.Kind != errs.Arithmetic || e.Pos != 7 {
		t.Errorf("got %#v", err)
	}
}

func TestDictionaryComputesOnlyEntriesThatRowsHave(t *testing.T) {
	e := newOperation(ir.Divide, intType, newIntLiteral(6), newCall("size", intType, ir.Ref(1, stringType))) // fails for ""
	batch := func(texts *vector.Texts) *vector.Batch {
		v := &vector.Vector{PhysicalType: vector.Strings, Len: 8, Texts: texts, IDs: []uint32{1, 2, 1, 2, 1, 2, 2, 2}}
		return &vector.Batch{Len: 8, Cols: []*vector.Vector{nil, v}}
	}
	for entries, memo := range map[int]bool{3: true, 1000: false} {
		list := make([]string, entries)
		for i := range list {
			list[i] = strings.Repeat("x", i)
		}
		d, b := newCompiler(t).Evaluator(e).(*dictionaryEvaluator), batch(newTexts(list, true))
		for range 3 {
			if v := mustEval(t, d, b); !slices.Equal(v.Ints, []int64{6, 3, 6, 3, 6, 3, 3, 3}) {
				t.Errorf("got %v", v.Ints)
			}
		}
		if len(d.memoized) > 0 != memo {
			t.Errorf("with %d entries the memo has %d", entries, len(d.memoized))
		}
	}
}

func TestInBuildsASetOnlyForManyRows(t *testing.T) {
	for _, stride := range []int{3, 3_000_000} {
		c := newCompiler(t)
		c.Env.Params = []value.Value{newIntList(1_000_000, stride)}
		subject := newOperation(ir.Multiply, intType, sequenceVar, newIntLiteral(stride/3))
		in := c.Evaluator(ir.NewPredicate(ir.InList, subject, &ir.Expr{Op: ir.Param, Type: value.ListOf(intType)})).(*inListEvaluator)
		for _, rows := range []int{2, 2048} {
			for i, found := range mustEval(t, in, newSequenceBatch(rows)).Bools {
				if found != (i%3 == 0) {
					t.Fatalf("stride %d: row %d is %v", stride, i, found)
				}
			}
			if in.built != (rows > 2) || in.built && len(in.set.bits) > 0 != (stride == 3) {
				t.Errorf("stride %d, %d rows: the wrong method", stride, rows)
			}
		}
	}
}

func TestOnlyCheapTermsSeeDecidedRows(t *testing.T) {
	cheap, failing := ir.NewPredicate(ir.Less, sequenceVar, newIntLiteral(5)),
		ir.NewPredicate(ir.Less, newOperation(ir.Divide, intType, newIntLiteral(9), sequenceVar), newIntLiteral(5))
	k := newCompiler(t).Selector(ir.NewPredicate(ir.And, ir.NewPredicate(ir.NotEqual, sequenceVar, newIntLiteral(0)), failing,
		cheap)).(*conjunctionSelector)
	rows, err := k.Select(newSequenceBatch(9))
	if err != nil || !slices.Equal(rows, []uint32{2, 3, 4}) || k.terms[1].cheap || !k.terms[2].cheap {
		t.Errorf("got %v, %v from %v", rows, err, k.terms)
	}
}

func TestTenThousandOperands(t *testing.T) {
	var equalities, sums, inequalities []*ir.Expr
	for i := range 10_000 {
		equalities = append(equalities, ir.NewPredicate(ir.Equal, sequenceVar, newIntLiteral(2*i)))
		sums = append(sums, ir.NewPredicate(ir.Equal, newOperation(ir.Add, intType, sequenceVar, newIntLiteral(i)), newIntLiteral(3*i)))
		inequalities = append(inequalities, ir.NewPredicate(ir.NotEqual, sequenceVar, newIntLiteral(2*i+1)))
	}
	for _, e := range []*ir.Expr{ir.NewPredicate(ir.Or, equalities...), ir.NewPredicate(ir.Or, sums...),
		ir.NewPredicate(ir.And, inequalities...)} {
		rows, err := newCompiler(t).Selector(e).Select(newSequenceBatch(100))
		if err != nil || len(rows) != 50 || slices.ContainsFunc(rows, func(row uint32) bool { return row%2 == 1 }) {
			t.Errorf("got %v, %v", rows, err)
		}
	}
}

func TestDeepExpression(t *testing.T) {
	e := sequenceVar
	for range 20_000 {
		e = newOperation(ir.Add, intType, e, sequenceVar)
	}
	for i, sum := range mustEval(t, newCompiler(t).Evaluator(e), newSequenceBatch(40)).Ints {
		if sum != int64(i*20_001) {
			t.Fatalf("row %d is %d", i, sum)
		}
	}
}

func newComprehension(v ir.Var, list, item *ir.Expr) *ir.Expr {
	return &ir.Expr{
		Op: ir.Comprehension, Type: value.ListOf(item.Type), Var: v, Args: []*ir.Expr{list, newLiteral(value.OfBool(true)), item},
	}
}

func TestLoopsSpanChunks(t *testing.T) {
	e := newComprehension(2, newLiteral(newIntList(2500, 1)), newOperation(ir.Add, intType, ir.Ref(2, intType), sequenceVar))
	for row, list := range mustEval(t, newCompiler(t).Evaluator(e), newSequenceBatch(3)).Values {
		for i := range 2500 {
			if list.Len() != 2500 || list.At(i).Int() != int64(i+row) {
				t.Fatalf("item %d of row %d is %v", i, row, list.At(i))
			}
		}
	}
}

func TestLargeResultsRespectTheMemoryLimit(t *testing.T) {
	list := newLiteral(newIntList(1000, 1))
	doubling := func(initial *ir.Expr) *ir.Expr {
		acc := ir.Ref(3, initial.Type)
		return &ir.Expr{
			Op: ir.Reduce, Type: acc.Type, Var: 2, Acc: 3, Args: []*ir.Expr{list, initial, newOperation(ir.Add, acc.Type, acc, acc)},
		}
	}
	lists := newComprehension(2, list, sequenceVar)
	largeRange := newCall("range", list.Type, newIntLiteral(1), newIntLiteral(300_000)) // uses most of the memory limit
	for _, e := range []*ir.Expr{
		doubling(list), doubling(newLiteral(value.OfString("x"))), lists, ir.NewPredicate(ir.Equal, largeRange, largeRange),
	} {
		c := newCompiler(t)
		c.Env.Memory = budget.New(4 << 20).Open()
		if _, err := c.Evaluator(e).Eval(newSequenceBatch(1000)); !errors.Is(err, errs.Memory) {
			t.Errorf("got %v", err)
		}
	}

	c, limit := newCompiler(t), budget.New(4<<20)
	evaluator := c.Evaluator(lists)
	for range 3 {
		c.Env.Run, c.Env.Memory = c.Env.Run+1, limit.Open()
		for _, rows := range []int{50, 50, 50, 50, 1} {
			mustEval(t, evaluator, newSequenceBatch(rows))
		}
		if held := c.Env.Memory.Reserved(); held != 0 {
			t.Errorf("%d bytes are reserved for a small result", held)
		}
		mustEval(t, evaluator, newSequenceBatch(50))
		c.Env.Memory.Close()
	}
}

func TestLoopsStopWhenCancelled(t *testing.T) {
	c, list := newCompiler(t), newLiteral(newIntList(100_000, 1))
	ctx, cancel := context.WithCancel(t.Context())
	c.Env.Ctx = ctx
	cancel()
	every := &ir.Expr{Op: ir.All, Type: boolType, Var: 2, Args: []*ir.Expr{list, newLiteral(value.OfBool(true))}}
	fold := &ir.Expr{Op: ir.Reduce, Type: intType, Var: 2, Acc: 3, Args: []*ir.Expr{list, sequenceVar, sequenceVar}}
	for _, e := range []*ir.Expr{every, fold, newComprehension(2, list, sequenceVar)} {
		if _, err := c.Evaluator(e).Eval(newSequenceBatch(1)); !errors.Is(err, errs.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestRegularExpressions(t *testing.T) {
	for pattern, expected := range map[string]string{
		"É.": "true", "É": "false", "x|É": "false", "(?iu)é.": "true", "(?u)Éa": "true", `\u00c9\p{Lower}`: "true",
		`[É\p{Alpha}]+`: "true", `\p{Alpha}+`: "false", `\Q\u00c9\Ea`: "false",
		"a)|(É": "argument error", "(?=É)": "false",
	} {
		v, err := newCompiler(t).Evaluator(ir.NewPredicate(ir.Matches, newLiteral(value.OfString("Éa")),
			newLiteral(value.OfString(pattern)))).Eval(newSequenceBatch(1))
		got := errs.Argument.Error()
		if !errors.Is(err, errs.Argument) {
			got = v.Value(0).String()
		}
		if got != expected {
			t.Errorf("%s returns %s, expected %s", pattern, got, expected)
		}
	}
}

func BenchmarkSelect(b *testing.B) {
	batch := newSequenceBatch(2048)
	names := make([]string, batch.Len)
	codes := make([]uint32, batch.Len)
	for i := range names {
		batch.Cols[1].Ints[i] = int64(i * 7919 % 2048)
		names[i], codes[i] = fmt.Sprint("person number ", i*7919), uint32(i*7919%len(words))
	}
	batch.Cols[2] = &vector.Vector{PhysicalType: vector.Strings, Len: batch.Len, Texts: newTexts(names, false)}
	batch.Cols[3] = &vector.Vector{PhysicalType: vector.Strings, Len: batch.Len, Texts: newTexts(words, true), IDs: codes}
	groups := &vector.Vector{}
	groups.Reset(vector.Boxed, batch.Len)
	for run := range slices.Chunk(groups.Values, 11) {
		vector.Fill(run, newIntList(5, 3))
	}
	batch.Cols = append(batch.Cols, groups)
	name, word := ir.Ref(2, stringType), newLiteral(value.OfString("ab"))
	for title, e := range map[string]*ir.Expr{
		"less": ir.NewPredicate(ir.Less, sequenceVar, newIntLiteral(1000)),
		"between": ir.NewPredicate(ir.And, ir.NewPredicate(ir.Less, sequenceVar, newIntLiteral(1000)),
			ir.NewPredicate(ir.Less, newIntLiteral(900), sequenceVar)),
		"in":         ir.NewPredicate(ir.InList, sequenceVar, newLiteral(newIntList(500, 3))),
		"in groups":  ir.NewPredicate(ir.InList, sequenceVar, ir.Ref(4, value.ListOf(intType))),
		"or":         ir.NewPredicate(ir.Or, ir.NewPredicate(ir.Less, sequenceVar, newIntLiteral(1000)), ir.NewPredicate(ir.Equal, name, word)),
		"contains":   ir.NewPredicate(ir.Contains, name, word),
		"dictionary": ir.NewPredicate(ir.Equal, newCall("toLower", stringType, ir.Ref(3, stringType)), word),
	} {
		b.Run(title, func(b *testing.B) {
			s := newCompiler(b).Selector(e)
			for b.Loop() {
				if _, err := s.Select(batch); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(title+"/compile", func(b *testing.B) {
			c := newCompiler(b)
			for b.Loop() {
				c.Selector(e)
			}
		})
	}
}

func TestOnlyDatesAreSubtractedDirectly(t *testing.T) {
	noon, _ := value.ParseTemporal(value.LocalDateTime, "1970-01-02T12:00")
	for _, c := range []struct {
		from     value.Value
		expected string
		direct   bool
	}{{value.OfDate(1), "9", true}, {value.OfDate(400), "-390", true}, {noon, "8", false}} {
		span := newCall("duration.inDays", value.Of(value.Duration), newLiteral(c.from), newLiteral(value.OfDate(10)))
		k := newCompiler(t).compileLookup(&ir.Expr{Op: ir.Property, Type: intType, Name: "days", Args: []*ir.Expr{span}})
		if _, direct := k.(*dayCountEvaluator); direct != c.direct || mustEval(t, k, newSequenceBatch(3)).Value(2).String() != c.expected {
			t.Errorf("from %s: direct is %t, or the answer is not %s", c.from, direct, c.expected)
		}
	}
}
