package graph

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

type row = []any

var columnTypes = map[string]arrow.DataType{
	"int": arrow.PrimitiveTypes.Int64, "int16": arrow.PrimitiveTypes.Int16, "uint64": arrow.PrimitiveTypes.Uint64,
	"float": arrow.PrimitiveTypes.Float64, "text": arrow.BinaryTypes.String, "large": arrow.BinaryTypes.LargeString,
	"date": arrow.FixedWidthTypes.Date32, "texts": arrow.ListOf(arrow.BinaryTypes.String),
}

// parseSchema reads a header such as "id:int name:text".
func parseSchema(header string) *arrow.Schema {
	var fields []arrow.Field
	for column := range strings.FieldsSeq(header) {
		name, kind, _ := strings.Cut(column, ":")
		fields = append(fields, arrow.Field{Name: name, Type: columnTypes[kind], Nullable: true})
	}
	return arrow.NewSchema(fields, nil)
}

func newBatch(schema *arrow.Schema, rows []row) arrow.RecordBatch {
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for _, r := range rows {
		for i, field := range b.Fields() {
			if i >= len(r) || r[i] == nil {
				field.AppendNull()
			} else if err := field.AppendValueFromString(fmt.Sprint(r[i])); err != nil {
				panic(err)
			}
		}
	}
	return b.NewRecordBatch()
}

func newTableSpec(header string, rows ...row) *source.Spec {
	schema := parseSchema(header)
	return &source.Spec{Schema: schema, Arrow: []arrow.RecordBatch{newBatch(schema, rows)}}
}

func newNodeSpec(labels string, from *source.Spec) NodeSpec {
	return NodeSpec{Labels: strings.Fields(labels), Source: from, Key: "id"}
}

func newRelSpec(name, from, to string, table *source.Spec) RelSpec {
	return RelSpec{Type: name, Source: *table, From: Endpoint{Label: from, Column: "src"}, To: Endpoint{Label: to, Column: "dst"}}
}

// newTestOptions fails the test if any memory is still charged when it ends.
func newTestOptions(t testing.TB) Options {
	b := budget.New(1 << 40)
	cache := source.NewCache(b, 1<<30, 2)
	t.Cleanup(func() {
		if cache.Close(); b.Used() != 0 {
			t.Errorf("%d bytes are still charged", b.Used())
		}
	})
	return Options{CSR: true, Threads: 2, Budget: b, Cache: cache, Store: storage.New(storage.Options{})}
}

func openWithOptions(t testing.TB, config Config, options Options) *Snapshot {
	t.Helper()
	s, err := Open(t.Context(), config, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Release)
	return s
}

func openGraph(t testing.TB, nodes []NodeSpec, rels ...RelSpec) *Snapshot {
	t.Helper()
	return openWithOptions(t, Config{nodes, rels}, newTestOptions(t))
}

func newTestReader(t testing.TB, s *Snapshot) *Reader {
	memory := s.options.newAccount()
	r := s.NewReader(t.Context(), memory)
	t.Cleanup(func() {
		r.Close()
		memory.Close()
	})
	return r
}

func assertEqual(t testing.TB, description string, got, expected any) {
	t.Helper()
	if !reflect.DeepEqual(got, expected) && fmt.Sprint(got) != fmt.Sprint(expected) {
		t.Fatalf("%s:\n     got %.600v\nexpected %.600v", description, fmt.Sprint(got), fmt.Sprint(expected))
	}
}

// edge is a relationship as node ids.
type edge struct{ from, to, row uint32 }

func compareByRow(a, b edge) int { return cmp.Compare(a.row, b.row) }

// readEdges reads a table's edges from one direction's lists, which it checks for order, and returns them by row.
func readEdges(t testing.TB, r *Reader, table *RelTable, reverse bool) (edges []edge) {
	t.Helper()
	for _, partition := range table.Partitions {
		for _, c := range must.Get(partition.Adjacency(r, reverse, NeedRows)) {
			maxDegree := 0
			for near := range uint32(len(c.Offsets) - 1) {
				maxDegree = max(maxDegree, int(c.Offsets[near+1]-c.Offsets[near]))
				for i := c.Offsets[near]; i < c.Offsets[near+1]; i++ {
					if i > c.Offsets[near] && cmp.Or(cmp.Compare(c.Targets[i-1], c.Targets[i]), cmp.Compare(c.Row(i-1), c.Row(i))) >= 0 {
						t.Fatalf("the list of node %d in %s is out of order", near, table.Name)
					}
					from, to := near, c.Targets[i]
					if reverse {
						from, to = to, from
					}
					edges = append(edges, edge{partition.From.Base + from, partition.To.Base + to, c.Row(i)})
				}
			}
			near := partition.From
			if reverse {
				near = partition.To
			}
			assertEqual(t, "offsets and the longest list", []int{len(c.Offsets), c.MaxDegree}, []int{int(near.Count) + 1, maxDegree})
		}
	}
	slices.SortFunc(edges, compareByRow)
	return edges
}

// assertEdges checks every way of reading a table's edges.
func assertEdges(t testing.TB, r *Reader, table *RelTable, expected ...edge) {
	t.Helper()
	assertEqual(t, table.Name+" forward", readEdges(t, r, table, false), expected)
	assertEqual(t, table.Name+" reverse", readEdges(t, r, table, true), expected)
	rows := make([]uint32, table.Source.Rows())
	for i := range rows {
		rows[i] = uint32(i)
	}
	cached, err := table.GetRowEndpoints(r, true)
	if err != nil {
		t.Fatal(err)
	}
	for _, ends := range []*RowEndpoints{nil, cached} {
		var streamed []edge
		var e Edges
		for i := 0; i < len(table.Partitions) && len(rows) > 0; i++ {
			if err := table.Partitions[i].ResolveRows(r, ends, rows, &e); err != nil {
				t.Fatal(err)
			}
			for i, row := range e.Rows {
				streamed = append(streamed, edge{e.From[i], e.To[i], row})
			}
		}
		slices.SortFunc(streamed, compareByRow)
		assertEqual(t, table.Name+" streamed", streamed, expected)
	}
}
