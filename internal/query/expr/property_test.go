package expr

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/compute/function"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

var (
	boolType, intType, floatType = value.Of(value.Bool), value.Of(value.Int), value.Of(value.Float)
	stringType, anyType          = value.Of(value.String), value.Of(value.Any)
	instantType                  = value.Type{Kind: value.DateTime, Arrow: arrow.FixedWidthTypes.Timestamp_s}
	decimalType                  = value.Type{Kind: value.Decimal, Arrow: &arrow.Decimal128Type{Precision: 9, Scale: 1}}

	scalarTypes = []value.Type{
		boolType, intType, floatType, stringType, anyType, instantType, value.Of(value.DateTime),
		value.Of(value.Node), value.Of(value.Rel), {Kind: value.Date, Arrow: arrow.FixedWidthTypes.Date32}, decimalType,
	}
	words = []string{"", "a", "ab", "aB", "ba", "bab", "é"}
)

// generator generates random expressions, and batches for them.
type generator struct {
	*rand.Rand
	vars       []value.Type // by Var
	scope      []ir.Var
	params     []value.Type
	extreme    bool // whether numbers may overflow
	dictionary *vector.Texts
	columns    map[string]*value.Column
}

func pick[T any](m *generator, options ...T) T { return options[m.IntN(len(options))] }

func (m *generator) generateValue(t value.Type) value.Value {
	n := m.Int64N(7) - 2
	switch t.Kind {
	case value.Bool:
		return value.OfBool(n > 0)
	case value.Int:
		if m.extreme && m.IntN(8) == 0 {
			n = pick[int64](m, math.MaxInt64, math.MinInt64, 1<<53+1, -1<<53-1, 1<<32, 1<<31)
		}
		return value.OfInt(n)
	case value.Float:
		if m.extreme && m.IntN(8) == 0 {
			return value.OfFloat(pick(m, math.NaN(), math.Inf(1), 1<<53, -1<<63, 1<<63, math.Copysign(0, -1)))
		}
		return value.OfFloat(float64(n) / 2)
	case value.String:
		return value.OfString(pick(m, words...))
	case value.Node:
		return value.OfNode(uint32(n + 2))
	case value.Rel:
		return value.OfRel(value.RelID(m.IntN(2), uint32(n+2)))
	case value.Date:
		return value.OfDate(n)
	case value.DateTime:
		if t.Arrow != nil {
			return value.ScaleOf(t.Arrow).Value(n)
		}
		zone, _ := value.Zone(pick(m, "UTC", "+01:00", "-01:00"))
		return value.OfDateTime(time.Unix(n, pick[int64](m, 0, 0, 5)).In(zone))
	case value.List:
		items := make([]value.Value, m.IntN(pick(m, 5, 5, 5, 40)))
		nullOneIn := pick(m, 8, math.MaxInt)
		for i := range items {
			items[i] = m.generateNullable(*t.Elem, nullOneIn)
		}
		if vector.PhysicalTypeOf(*t.Elem) != vector.Boxed && m.IntN(2) == 0 {
			return m.generateListView(*t.Elem, len(items))
		}
		return value.OfList(items)
	case value.Decimal:
		return value.OfDecimal64(5*n, 1)
	}
	return m.generateValue(pick(m, intType, intType, floatType, stringType, boolType, value.ListOf(intType)))
}

// generateListView returns a list of n items of a column that many lists share.
func (m *generator) generateListView(t value.Type, n int) value.Value {
	key := fmt.Sprint(t, t.Arrow)
	if m.columns[key] == nil || m.IntN(40) == 0 {
		m.columns[key] = vector.NewColumn(m.generateColumn(t, 60).Flatten(new(vector.Vector)))
	}
	from := m.IntN(20)
	return m.columns[key].List(from, from+n)
}

func (m *generator) generateNullable(t value.Type, nullOneIn int) value.Value {
	if m.IntN(nullOneIn) == 0 {
		return null
	}
	return m.generateValue(t)
}

// generateColumn returns n values in a random vector representation.
func (m *generator) generateColumn(t value.Type, n int) *vector.Vector {
	v, nullOneIn, x := &vector.Vector{}, pick(m, 4, math.MaxInt), null
	v.ResetFor(t, n)
	runs := pick(m, 1, 1, 20)
	for i := range n {
		if i%runs == 0 {
			x = m.generateNullable(t, nullOneIn)
		}
		v.Set(i, x)
	}
	switch shape := m.IntN(6); {
	case shape == 0:
		v.SetConst(t, x, n)
	case t.Kind == value.String && shape > 2:
		ids := make([]uint32, n)
		for i, s := range v.Strings {
			ids[i] = uint32(slices.Index(words, s))
		}
		return &vector.Vector{PhysicalType: vector.Strings, Len: n, Nulls: v.Nulls, Texts: m.dictionary, IDs: ids}
	case t.Kind == value.String && shape == 2:
		return &vector.Vector{PhysicalType: vector.Strings, Len: n, Nulls: v.Nulls, Texts: newTexts(v.Strings, false)}
	}
	return v
}

func newTexts(list []string, distinct bool) *vector.Texts {
	texts := &vector.Texts{Offsets: []int64{0}, Distinct: distinct}
	for _, s := range list {
		texts.Bytes = append(texts.Bytes, s...)
		texts.Offsets = append(texts.Offsets, int64(len(texts.Bytes)))
	}
	return texts
}

func newOperation(o ir.Op, t value.Type, args ...*ir.Expr) *ir.Expr {
	return &ir.Expr{Op: o, Type: t, Args: args}
}

func newLiteral(x value.Value) *ir.Expr {
	return &ir.Expr{Op: ir.Const, Type: value.TypeOf(x), Value: x}
}

func newCall(name string, t value.Type, args ...*ir.Expr) *ir.Expr {
	return &ir.Expr{Op: ir.Apply, Type: t, Func: function.Lookup(name), Args: args}
}

func (m *generator) declareVar(t value.Type) ir.Var {
	m.vars = append(m.vars, t)
	m.scope = append(m.scope, ir.Var(len(m.vars)-1))
	return m.scope[len(m.scope)-1]
}

func (m *generator) generateLeaf(t value.Type) *ir.Expr {
	fits := slices.DeleteFunc(slices.Clone(m.scope), func(v ir.Var) bool {
		return !reflect.DeepEqual(m.vars[v], t)
	})
	switch choice := m.IntN(8); {
	case choice == 0:
		m.params = append(m.params, t)
		return &ir.Expr{Op: ir.Param, Type: t, Index: len(m.params) - 1}
	case choice < 3 || len(fits) == 0:
		return &ir.Expr{Op: ir.Const, Type: t, Value: m.generateNullable(t, 15)}
	}
	return ir.Ref(pick(m, fits...), t)
}

func (m *generator) generateExprs(t value.Type, depth, n int) (list []*ir.Expr) {
	for range n {
		list = append(list, m.generateExpr(t, depth))
	}
	return list
}

func (m *generator) generateExpr(t value.Type, depth int) *ir.Expr {
	if depth--; depth < 0 || m.IntN(6) == 0 {
		return m.generateLeaf(t)
	}
	defer func(scope []ir.Var) { m.scope = scope }(m.scope)
	switch m.IntN(24) {
	case 0, 1:
		return newOperation(ir.Case, t, m.generateExpr(boolType, depth), m.generateExpr(t, depth), m.generateExpr(boolType, depth),
			m.generateExpr(t, depth), m.generateExpr(t, depth))
	case 2:
		return newOperation(ir.Coalesce, t, m.generateExprs(t, depth, 1+m.IntN(3))...)
	case 3:
		bound := m.generateExpr(t, depth)
		v := m.declareVar(t)
		return &ir.Expr{Op: ir.Bind, Type: t, Var: v, Args: []*ir.Expr{bound, m.generateExpr(t, depth)}}
	case 4:
		return newOperation(ir.Item, t, m.generateExpr(value.ListOf(t), depth), m.generateExpr(intType, depth))
	case 5:
		entries := &ir.Expr{Op: ir.MakeMap, Type: value.Of(value.Map), Names: []string{"a", "b"}, Args: m.generateExprs(t, depth, 2)}
		return &ir.Expr{Op: ir.Property, Type: t, Name: pick(m, "a", "b", "c"), Args: []*ir.Expr{entries}}
	case 6:
		list, initial := m.generateExpr(value.ListOf(intType), depth), m.generateExpr(t, depth)
		v, acc := m.declareVar(intType), m.declareVar(t)
		return &ir.Expr{Op: ir.Reduce, Type: t, Var: v, Acc: acc, Args: []*ir.Expr{list, initial, m.generateExpr(t, depth)}}
	}
	arithmetic := pick(m, ir.Add, ir.Subtract, ir.Multiply, ir.Divide, ir.Modulo)
	switch choice := m.IntN(8); t.Kind {
	case value.Bool:
		return m.generatePredicate(depth)
	case value.Int:
		return m.generateInteger(arithmetic, depth)
	case value.Float:
		if choice == 0 {
			return newOperation(ir.Negate, t, m.generateExpr(t, depth))
		}
		args := []*ir.Expr{m.generateExpr(t, depth), m.generateExpr(pick(m, t, intType, decimalType), depth)}
		return newOperation(pick(m, arithmetic, arithmetic, ir.Power), t, args[choice%2], args[1-choice%2])
	case value.String:
		return pick(m, newOperation(ir.Add, t, m.generateExprs(t, depth, 2)...), newCall("toLower", t, m.generateExpr(t, depth)))
	case value.List:
		if choice < 3 {
			return newOperation(ir.MakeList, t, m.generateExprs(*t.Elem, depth, m.IntN(4))...)
		} else if choice == 3 {
			return newOperation(ir.Range, t, m.generateExpr(t, depth), m.generateLeaf(intType), m.generateLeaf(intType))
		} else if choice == 4 {
			return newOperation(ir.Add, t, m.generateExprs(t, depth, 2)...)
		}
		return m.generateLoop(ir.Comprehension, t, depth)
	case value.Date:
		if choice < 3 {
			month := newOperation(ir.Add, intType, m.generateLeaf(intType), newIntLiteral(pick(m, 2, 3, 3)))
			return newFieldCall("date", t, []string{"day", pick(m, "month", "month", "week"), "year"}, newIntLiteral(pick(m, 1, 30)),
				month, m.generateExpr(intType, depth))
		}
		return newOperation(pick(m, ir.Add, ir.Subtract), t, m.generateExpr(t, depth), m.generateDuration(depth))
	case value.DateTime:
		if t.Arrow == nil {
			return newOperation(pick(m, ir.Add, ir.Subtract), t, m.generateExpr(instantType, depth), m.generateDuration(depth))
		}
	case value.Any:
		if choice < 5 {
			mixed := newOperation(ir.Coalesce, t, m.generateExpr(intType, depth), m.generateLeaf(pick(m, floatType, floatType, t)))
			args := []*ir.Expr{mixed, m.generateExpr(pick(m, t, intType, floatType), depth)}
			return pick(m, newOperation(arithmetic, t, args[choice%2], args[1-choice%2]),
				newOperation(arithmetic, t, mixed, newIntLiteral(2)), newOperation(ir.Negate, t, mixed))
		}
		return newOperation(ir.Coalesce, t, m.generateExpr(pick(m, scalarTypes...), depth), m.generateLeaf(t))
	}
	return m.generateLeaf(t)
}

func newFieldCall(name string, t value.Type, keys []string, fields ...*ir.Expr) *ir.Expr {
	return newCall(name, t, &ir.Expr{Op: ir.MakeMap, Type: value.Of(value.Map), Names: keys, Args: fields})
}

func (m *generator) generateDuration(depth int) *ir.Expr {
	if m.IntN(2) == 0 {
		keys := []string{pick(m, "days", "hours", "eons", "milliseconds"), pick(m, "months", "nanoseconds", "weeks")}[:1+m.IntN(2)]
		return newFieldCall("duration", value.Of(value.Duration), keys, m.generateExprs(intType, depth, len(keys))...)
	}
	span := value.OfDuration(pick(m, 0, m.Int64N(30)-15), m.Int64N(5), m.Int64N(200_000), pick[int64](m, 0, 0, 7))
	return newLiteral(pick(m, span, span, span, value.OfDuration(0, 1<<62, 0, 0), value.OfDuration(0, 0, 1<<60, 0)))
}

func (m *generator) generateInteger(arithmetic ir.Op, depth int) *ir.Expr {
	switch m.IntN(10) {
	case 0:
		return newOperation(ir.Negate, intType, m.generateExpr(intType, depth))
	case 1:
		list := m.generateLoop(ir.Comprehension, value.ListOf(intType), depth)
		list.Args[2] = m.generateLeaf(intType) // counting skips it, and its errors
		return newCall("size", intType, list)
	case 2:
		return newCall("size", intType, m.generateExpr(stringType, depth))
	case 3:
		return &ir.Expr{
			Op: ir.Property, Type: intType, Name: pick(m, "second", "hour", "year", "dayOfWeek", "epochMillis"),
			Args: []*ir.Expr{m.generateExpr(instantType, depth)},
		}
	case 4:
		return newOperation(ir.Cast, intType, newOperation(ir.Coalesce, anyType, m.generateExpr(intType, depth),
			m.generateLeaf(pick(m, anyType, intType))))
	}
	return newOperation(arithmetic, intType, m.generateExprs(intType, depth, 2)...)
}

func (m *generator) generateLoop(o ir.Op, t value.Type, depth int) *ir.Expr {
	defer func(scope []ir.Var) { m.scope = scope }(m.scope)
	item := pick(m, intType, intType, stringType, anyType)
	e := newOperation(o, t, m.generateExpr(value.ListOf(item), depth))
	e.Var = m.declareVar(item)
	if e.Args = append(e.Args, m.generateExpr(boolType, depth)); o == ir.Comprehension {
		e.Args = append(e.Args, m.generateExpr(*t.Elem, depth))
	}
	return e
}

// pickComparableType returns a type that is worth comparing with t.
func (m *generator) pickComparableType(t value.Type) value.Type {
	switch {
	case m.IntN(8) == 0:
		return pick(m, scalarTypes...)
	case t.Kind.IsNumber():
		return pick(m, intType, floatType, decimalType)
	case t.Kind == value.DateTime:
		return pick(m, instantType, value.Of(value.DateTime))
	}
	return t
}

func (m *generator) generatePredicate(depth int) *ir.Expr {
	t := pick(m, pick(m, scalarTypes...), intType, stringType)
	subject := m.generateExpr(t, depth)
	against := func(ops ...ir.Op) *ir.Expr {
		args, flip := []*ir.Expr{subject, m.generateLeaf(m.pickComparableType(t))}, m.IntN(2)
		return ir.NewPredicate(pick(m, ops...), args[flip], args[1-flip])
	}
	switch m.IntN(14) {
	case 0, 1, 2:
		return ir.NewPredicate(pick(m, ir.And, ir.Or), m.generateExprs(boolType, depth, 2+m.IntN(2))...)
	case 3:
		return pick(m, ir.NewPredicate(ir.Xor, m.generateExprs(boolType, depth, 2)...), ir.NewPredicate(ir.Not, m.generateExpr(boolType, depth)),
			ir.NewPredicate(ir.IsNull, subject))
	case 4:
		return ir.NewPredicate(ir.And, against(ir.Less, ir.LessEqual), against(ir.Less, ir.LessEqual))
	case 5:
		return pick(m, ir.NewPredicate(ir.Or, against(ir.Equal), against(ir.Equal), against(ir.Equal)),
			ir.NewPredicate(ir.And, against(ir.NotEqual), against(ir.NotEqual), against(ir.NotEqual, ir.Equal)))
	case 6, 7, 8:
		return ir.NewPredicate(ir.InList, subject, m.generateExpr(value.ListOf(m.pickComparableType(t)), m.IntN(2)))
	case 9:
		return ir.NewPredicate(pick(m, ir.StartsWith, ir.EndsWith, ir.Contains, ir.Matches),
			pick(m, m.generateExpr(stringType, depth), newCall("toLower", stringType, m.generateLeaf(stringType))),
			m.generateLeaf(m.pickComparableType(stringType)))
	case 10:
		return m.generateLoop(pick(m, ir.All, ir.Some, ir.Single), boolType, depth)
	}
	return against(ir.Equal, ir.NotEqual, ir.Less, ir.LessEqual)
}

func formatExpr(e *ir.Expr) string {
	switch e.Op {
	case ir.Const:
		return e.Value.String()
	case ir.Read:
		return fmt.Sprintf("v%d:%v", e.Var, e.Type)
	}
	var args []string
	for _, arg := range e.Args {
		args = append(args, formatExpr(arg))
	}
	return fmt.Sprintf("op%d(%s)", e.Op, strings.Join(args, ", "))
}

func TestEvaluatorsAgreeWithPackageValue(t *testing.T) {
	for seed := range uint64(8000) {
		m := &generator{
			Rand: rand.New(rand.NewPCG(seed, 0)), vars: []value.Type{{}}, extreme: seed%3 == 0, dictionary: newTexts(words, true),
			columns: map[string]*value.Column{},
		}
		for _, scalar := range scalarTypes {
			m.declareVar(scalar)
			if m.declareVar(value.ListOf(scalar)); seed%2 == 0 {
				m.declareVar(scalar)
			}
		}
		e := m.generateExpr(pick(m, boolType, boolType, pick(m, scalarTypes...), pick(m, scalarTypes...), value.ListOf(intType)),
			1+m.IntN(3))
		c := &Compiler{Env: &Env{Ctx: t.Context()}}
		evaluator, selector := c.Evaluator(e), c.Selector(e)
		for batch := range 4 {
			if batch%2 == 0 {
				c.Env.Run, c.Env.Params = c.Env.Run+1, nil
				for _, param := range m.params {
					c.Env.Params = append(c.Env.Params, m.generateNullable(param, 15))
				}
			}
			if problem := m.checkBatch(c.Env, e, evaluator, selector); problem != "" {
				t.Fatalf("seed %d, batch %d: %s with %v: %s", seed, batch, formatExpr(e), c.Env.Params, problem)
			}
		}
	}
}

func (m *generator) checkBatch(env *Env, e *ir.Expr, evaluator Evaluator, selector Selector) (problem string) {
	b := &vector.Batch{Len: pick(m, 1, 3, 30), Cols: make([]*vector.Vector, len(m.vars))}
	var vars []ir.Var
	e.Reads(func(v ir.Var) { vars = append(vars, v) })
	for _, v := range vars {
		b.Cols[v] = m.generateColumn(m.vars[v], b.Len)
	}
	r := referenceEvaluator{env: env}
	expected, rows, passing := make([]value.Value, b.Len), make([]map[ir.Var]value.Value, b.Len), []uint32{}
	for i := range expected {
		r.row = map[ir.Var]value.Value{}
		for _, v := range vars {
			r.row[v] = b.Cols[v].Value(i)
		}
		if rows[i], expected[i] = r.row, r.eval(e); expected[i].Bool() {
			passing = append(passing, uint32(i))
		}
	}
	got, err := evaluator.Eval(b)
	switch {
	case r.err != nil && (err != nil || e.Has(func(e *ir.Expr) bool { return e.Op == ir.Comprehension })):
		return "" // a conjunction that only selects may stop at a null
	case r.err != nil || err != nil:
		return fmt.Sprintf("the error is %v, expected %v", err, r.err)
	case got.Len != b.Len || got.PhysicalType != vector.PhysicalTypeOf(e.Type):
		return fmt.Sprintf("%d rows of physical type %d", got.Len, got.PhysicalType)
	}
	for i, x := range expected {
		if got.Value(i).String() != x.String() {
			return fmt.Sprintf("row %v returns %v, expected %v", rows[i], got.Value(i), x)
		}
	}
	if e.Type.Kind == value.Bool {
		if selected, err := selector.Select(b); err != nil || !slices.Equal(selected, passing) {
			return fmt.Sprintf("selected %v, %v, expected %v", selected, err, passing)
		}
	}
	return ""
}
