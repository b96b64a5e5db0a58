package expr

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// newCompilerWithGraph has the nodes (:P {id: 1, name: 'a'}) and (:P {id: 2, name: 'b'}), and an [:R {name: 'r'}] between them.
func newCompilerWithGraph(t *testing.T) *Compiler {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "to", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
		{Name: "name", Type: arrow.BinaryTypes.String},
	}, nil)
	table := func(rows string) source.Spec {
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
		if err != nil {
			t.Fatal(err)
		}
		return source.Spec{Schema: schema, Arrow: []arrow.RecordBatch{batch}}
	}
	limit, people := budget.New(1<<30), table(`[{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]`)
	g, err := graph.Open(t.Context(), graph.Config{
		Nodes: []graph.NodeSpec{{Labels: []string{"P"}, Source: &people, Key: "id"}},
		Rels: []graph.RelSpec{{
			Type: "R", Source: table(`[{"id": 1, "to": 2, "name": "r"}]`),
			From: graph.Endpoint{Label: "P", Column: "id"}, To: graph.Endpoint{Label: "P", Column: "to"},
		}},
	}, graph.Options{Threads: 1, Budget: limit, Cache: source.NewCache(limit, 1<<20, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Release)
	c := newCompiler(t)
	c.Graph, c.Env.Reader = g, g.NewReader(t.Context(), nil)
	c.Env.Graph = c.Env.Reader
	t.Cleanup(c.Env.Reader.Close)
	return c
}

func TestLookupInElementsAndMaps(t *testing.T) {
	c := newCompilerWithGraph(t)
	a, b, r := value.OfNode(0), value.OfNode(1), value.OfRel(value.RelID(0, 0))
	entries := value.OfMap([]string{"name"}, []value.Value{value.OfInt(7)})
	node, boxed := ir.Ref(1, value.Type{Kind: value.Node, Tables: c.Graph.AllNodes()}), ir.Ref(1, anyType)
	named := func(o ir.Op, result value.Type, subject *ir.Expr, name string) *ir.Expr {
		return &ir.Expr{Op: o, Type: result, Name: name, Args: []*ir.Expr{subject}}
	}
	for _, test := range []struct {
		e        *ir.Expr
		rows     []value.Value // one row is made Const
		expected string
	}{
		{named(ir.Property, stringType, node, "name"), []value.Value{b, null, a}, "['b', null, 'a']"},
		{named(ir.Property, stringType, node, "name"), []value.Value{b}, "['b', 'b', 'b']"},
		{named(ir.Property, intType, node, "id"), []value.Value{null}, "[null, null, null]"},
		{named(ir.Property, anyType, boxed, "name"), []value.Value{r, b, entries, null, a}, "['r', 'b', 7, null, 'a']"},
		{named(ir.Property, anyType, boxed, "name"), []value.Value{r}, "['r', 'r', 'r']"},
		{named(ir.Property, anyType, boxed, "other"), []value.Value{r, b, entries}, "[null, null, null]"},
		{named(ir.Property, anyType, boxed, "name"), []value.Value{a, value.OfInt(1)}, "type error"},
		{named(ir.HasLabel, boolType, boxed, "R"), []value.Value{r, b, null}, "[true, false, null]"},
		{named(ir.HasLabel, boolType, node, "P"), []value.Value{a}, "[true, true, true]"},
		{newOperation(ir.Item, anyType, boxed, newLiteral(value.OfString("name"))), []value.Value{r, b, entries}, "['r', 'b', 7]"},
	} {
		column := &vector.Vector{}
		column.ResetFor(test.e.Args[0].Type, len(test.rows))
		for i, x := range test.rows {
			column.Set(i, x)
		}
		if column.Len == 1 {
			broadcast(column, 3)
		}
		v, err := c.Evaluator(test.e).Eval(&vector.Batch{Len: column.Len, Cols: []*vector.Vector{nil, column}})
		got := errs.Type.Error()
		if !errors.Is(err, errs.Type) {
			got = value.OfList(v.As(anyType, &vector.Vector{}).Flatten(&vector.Vector{}).Values).String()
		}
		if got != test.expected {
			t.Errorf("%s of %v returns %s, expected %s", formatExpr(test.e), test.rows, got, test.expected)
		}
	}
}

func TestLookupsSharingAReaderCopyTheirResults(t *testing.T) {
	c := newCompilerWithGraph(t)
	id := &ir.Expr{
		Op: ir.Property, Type: intType, Name: "id", Args: []*ir.Expr{ir.Ref(1, value.Type{Kind: value.Node, Tables: c.Graph.AllNodes()})},
	}
	sum := newOperation(ir.Case, intType, ir.NewPredicate(ir.Less, id, newIntLiteral(2)), id, newIntLiteral(0)) // reads id for fewer rows
	for range largeExpression {
		sum = newOperation(ir.Add, intType, id, sum)
	}
	nodes := &vector.Vector{PhysicalType: vector.Nodes, Len: 3, IDs: []uint32{1, 0, 1}}
	got := mustEval(t, c.Evaluator(sum), &vector.Batch{Len: 3, Cols: []*vector.Vector{nil, nodes}}).Ints
	if !slices.Equal(got, []int64{2 * largeExpression, largeExpression + 1, 2 * largeExpression}) {
		t.Errorf("got %v", got)
	}
}

func TestPathJoinsHopsAndChains(t *testing.T) {
	node := func(id uint32) *ir.Expr { return newLiteral(value.OfNode(id)) }
	chain := newLiteral(value.OfPath([]uint32{2, 3, 4}, []int64{11, 12}))
	for _, test := range []struct {
		parts    []*ir.Expr
		expected value.Value
	}{
		{[]*ir.Expr{node(1)}, value.OfPath([]uint32{1}, nil)},
		{[]*ir.Expr{node(2), chain, node(4)}, chain.Value},
		{
			[]*ir.Expr{node(1), newLiteral(value.OfRel(10)), node(2), chain, node(4)},
			value.OfPath([]uint32{1, 2, 3, 4}, []int64{10, 11, 12}),
		},
		{[]*ir.Expr{node(1), newLiteral(null), node(2)}, null},
	} {
		got := mustEval(t, newCompiler(t).Evaluator(newOperation(ir.MakePath, value.Of(value.Path), test.parts...)),
			newSequenceBatch(2)).Value(1)
		if !value.Same(got, test.expected) {
			t.Errorf("got %v, expected %v", got, test.expected)
		}
	}
}

func TestRepeatedPropertyIsFetchedOnce(t *testing.T) {
	c := newCompilerWithGraph(t)
	id := &ir.Expr{
		Op: ir.Property, Type: intType, Name: "id", Args: []*ir.Expr{ir.Ref(1, value.Type{Kind: value.Node, Tables: c.Graph.AllNodes()})},
	}
	nodes := &vector.Vector{PhysicalType: vector.Nodes, Len: 2, IDs: []uint32{1, 0}}
	for other, expected := range map[*ir.Expr][]int64{id: {4, 2}, newIntLiteral(5): {7, 6}} {
		evaluator := c.Evaluator(newOperation(ir.Add, intType, id, other))
		got := mustEval(t, evaluator, &vector.Batch{Len: 2, Cols: []*vector.Vector{nil, nodes}}).Ints
		if _, isShared := evaluator.(*dictionaryEvaluator); isShared != (other == id) || !slices.Equal(got, expected) {
			t.Errorf("got %v from a %T, expected %v", got, evaluator, expected)
		}
	}
}
