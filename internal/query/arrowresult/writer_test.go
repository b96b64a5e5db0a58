package arrowresult

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/alltypes"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// openChain returns a reader of the graph (1)-[:A]->(2)-[:B {w: 5}]->(3).
func openChain(t testing.TB) *graph.Reader {
	newTable := func(row string, names ...string) source.Spec {
		var fields []arrow.Field
		for _, name := range names {
			fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64})
		}
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(row))
		must.Succeed(t, err)
		return source.Spec{Schema: batch.Schema(), Arrow: []arrow.RecordBatch{batch}}
	}
	from, to := graph.Endpoint{Label: "N", Column: "s"}, graph.Endpoint{Label: "N", Column: "d"}
	limit := budget.New(16 << 20)
	g, err := graph.Open(t.Context(), graph.Config{
		Nodes: []graph.NodeSpec{{Labels: []string{"N"}, Key: "id", Source: new(newTable(`[{"id":1},{"id":2},{"id":3}]`, "id"))}},
		Rels: []graph.RelSpec{
			{Type: "A", From: from, To: to, Source: newTable(`[{"s":1,"d":2}]`, "s", "d")},
			{Type: "B", From: from, To: to, Source: newTable(`[{"s":2,"d":3,"w":5}]`, "s", "d", "w")},
		},
	}, graph.Options{CSR: true, Threads: 1, Budget: limit, Cache: source.NewCache(limit, 1<<20, 1), Store: storage.New(storage.Options{})})
	must.Succeed(t, err)
	return g.NewReader(t.Context(), limit.Open())
}

func newVector(t value.Type, values ...value.Value) *vector.Vector {
	v := new(vector.Vector)
	v.ResetFor(t, len(values))
	for i, x := range values {
		v.Set(i, x)
	}
	return v
}

// writeWithEachAllocator writes a column with each kind of allocator, and checks that the checked allocator reports no leak.
func writeWithEachAllocator(t *testing.T, r *graph.Reader, typ value.Type, v *vector.Vector, check func(arrow.Array, error)) {
	types, checkedAllocator := []value.Type{typ}, memory.NewCheckedAllocator(memory.NewGoAllocator())
	w := NewWriter(r.Snapshot, Schema(r.Snapshot, []string{"x"}, types), types)
	for _, mem := range []memory.Allocator{nil, checkedAllocator, memory.NewGoAllocator()} {
		if batch, err := w.Write(r, mem, []*vector.Vector{v}, v.Len); err != nil {
			check(nil, err)
		} else {
			check(batch.Column(0), nil)
			batch.Release()
		}
	}
	checkedAllocator.AssertSize(t, 0)
}

func TestPropertiesKeepTheirTypesAndValues(t *testing.T) {
	r, batch := openChain(t), alltypes.Batch(t)
	for c, field := range batch.Schema().Fields() {
		t.Run(field.Name, func(t *testing.T) {
			typ, expected := arrowconv.TypeOf(field), batch.Column(c)
			var read, repeated vector.Vector
			must.Succeed(t, arrowconv.ConvertToVector(expected, typ, &read))
			writeWithEachAllocator(t, r, typ, &read, func(got arrow.Array, err error) {
				if err != nil || !array.ApproxEqual(got, expected, array.WithNaNsEqual(true), array.WithAbsTolerance(0)) {
					t.Errorf("got %v, %v; expected %v", got, err, expected)
				}
			})
			for row := range 2 {
				repeated.SetConst(typ, read.Value(row), 300)
				writeWithEachAllocator(t, r, typ, &repeated, func(got arrow.Array, err error) {
					if err != nil || got.Len() != 300 || !array.SliceEqual(got, 299, 300, expected, int64(row), int64(row+1)) {
						t.Errorf("row %d as a constant: got %v, %v", row, got, err)
					}
				})
			}
		})
	}
}

func TestElements(t *testing.T) {
	r := openChain(t)
	a, b, null := value.RelID(0, 0), value.RelID(1, 0), value.Value{}
	formatID := func(v value.Value) string { s, _ := r.ElementID(v); return fmt.Sprintf("%q", s) }
	formatNode := func(n uint32) string {
		return fmt.Sprintf(`{"element_id":%s,"labels":["N"],"properties":{"id":%d}}`, formatID(value.OfNode(n)), n+1)
	}
	formatRel := func(rel int64, name string, from uint32, properties string) string {
		return fmt.Sprintf(`{"element_id":%s,"type":%q,"start":%s,"end":%s%s}`,
			formatID(value.OfRel(rel)), name, formatID(value.OfNode(from)), formatID(value.OfNode(from+1)), properties)
	}
	for _, c := range []struct {
		typ      value.Type
		values   []value.Value
		expected string
	}{
		{value.Type{Kind: value.Node, Tables: value.Tables{0}}, []value.Value{value.OfNode(2), null}, formatNode(2) + ",null"},
		{value.Type{Kind: value.Rel, Tables: value.Tables{0}}, []value.Value{value.OfRel(a)}, formatRel(a, "A", 0, "")},
		{value.Type{Kind: value.Rel, Tables: value.Tables{0, 1}}, []value.Value{value.OfRel(b), null, value.OfRel(a)},
			formatRel(b, "B", 1, `,"properties":{"w":5}`) + ",null," + formatRel(a, "A", 0, `,"properties":{"w":null}`)},
		{value.Of(value.Path), []value.Value{value.OfPath([]uint32{0}, nil), null}, `{"nodes":[` + formatNode(0) + `],"relationships":[]},null`},
		{value.Of(value.Path), []value.Value{value.OfPath([]uint32{2, 1}, []int64{b})},
			`{"nodes":[` + formatNode(2) + "," + formatNode(1) + `],"relationships":[` + formatRel(b, "B", 1, `,"properties":{"w":5}`) + "]}"},
	} {
		writeWithEachAllocator(t, r, c.typ, newVector(c.typ, c.values...), func(got arrow.Array, err error) {
			must.Succeed(t, err)
			storage := got.(array.ExtensionArray).Storage()
			expected, _, err := array.FromJSON(memory.DefaultAllocator, storage.DataType(), strings.NewReader("["+c.expected+"]"))
			if err != nil || !array.Equal(storage, expected) {
				t.Errorf("got %v, expected %s (%v)", got, c.expected, err)
			}
		})
	}
}

func TestFailedWriteReleasesMemory(t *testing.T) {
	r := openChain(t)
	megabyte := value.OfString(strings.Repeat("x", 1<<20))
	for _, c := range []struct {
		typ      value.Type
		each     value.Value
		expected error
	}{
		{value.Of(value.String), megabyte, errs.Memory},
		{value.Of(value.Any), megabyte, errs.Memory},
		{value.ListOf(value.Of(value.Float)), value.OfFloat32s(make([]float32, 1<<20)), errs.Memory},
		{value.ListOf(value.Of(value.Date)), value.OfList([]value.Value{value.OfDate(1 << 33)}), errs.Limit},
	} {
		var v vector.Vector
		v.SetConst(c.typ, c.each, 1000)
		writeWithEachAllocator(t, r, c.typ, &v, func(_ arrow.Array, err error) {
			if !errors.Is(err, c.expected) || r.Memory.Reserved() != 0 {
				t.Errorf("%s: got %v with %d bytes held", c.typ, err, r.Memory.Reserved())
			}
		})
	}
}

func BenchmarkEightColumns(b *testing.B) {
	r := openChain(b)
	for _, n := range []int{1, 2048} {
		var types []value.Type
		var columns []*vector.Vector
		for i := range 8 {
			x := []value.Value{value.OfInt(1), value.OfString("some text")}[i%2]
			types = append(types, value.TypeOf(x))
			columns = append(columns, newVector(types[i], slices.Repeat([]value.Value{x}, n)...))
		}
		w := NewWriter(r.Snapshot, Schema(r.Snapshot, strings.Split("abcdefgh", ""), types), types)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := w.Write(r, nil, columns, n); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
