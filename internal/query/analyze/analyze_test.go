package analyze

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/cockroachdb/datadriven"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/types/value"
)

// openTestGraph has a schema and no rows.
func openTestGraph(t testing.TB) *graph.Snapshot {
	types := map[string]arrow.DataType{
		"age": arrow.PrimitiveTypes.Int32, "name": arrow.BinaryTypes.String, "title": arrow.BinaryTypes.String,
		"born": arrow.FixedWidthTypes.Date32, "vec": arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32),
	}
	newTable := func(columns ...string) *source.Spec {
		var fields []arrow.Field
		for _, name := range columns {
			field := arrow.Field{Name: name, Type: types[name], Nullable: true}
			if field.Type == nil {
				field.Type = arrow.PrimitiveTypes.Int64
			}
			fields = append(fields, field)
		}
		return &source.Spec{Schema: arrow.NewSchema(fields, nil)}
	}
	newNodeSpec := func(labels string, columns ...string) graph.NodeSpec {
		return graph.NodeSpec{Labels: strings.Fields(labels), Key: "id", Source: newTable(append(columns, "id")...)}
	}
	newRelSpec := func(from, name, to string) graph.RelSpec {
		return graph.RelSpec{
			Type: name, Source: *newTable("from", "to", "since"),
			From: graph.Endpoint{Label: from, Column: "from"}, To: graph.Endpoint{Label: to, Column: "to"},
		}
	}
	memory := budget.New(1 << 30)
	g, err := graph.Open(t.Context(), graph.Config{
		Nodes: []graph.NodeSpec{newNodeSpec("Person", "name", "age", "born"), newNodeSpec("City", "name"),
			newNodeSpec("Post Message", "title", "vec"),
			newNodeSpec("Comment Message")},
		Rels: []graph.RelSpec{
			newRelSpec("Person", "KNOWS", "Person"), newRelSpec("Person", "LIVES_IN", "City"), newRelSpec("Person", "WROTE", "Post"),
			newRelSpec("Person", "WROTE", "Comment"),
			newRelSpec("Comment", "REPLY_OF", "Post"), newRelSpec("Comment", "REPLY_OF", "Comment"),
		},
	}, graph.Options{Lazy: true, Threads: 1, Budget: memory, Cache: source.NewCache(memory, 0, 1), Store: storage.New(storage.Options{})})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Release)
	return g
}

func analyzeText(ctx context.Context, g *graph.Snapshot, text string, lenient bool) (*ir.Query, error) {
	s, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	return Analyze(ctx, s, g, map[string]value.Type{"id": value.Of(value.Int), "name": value.Of(value.String)}, lenient)
}

// TestAnalyze reads one query per line. The command "lower" prints its IR, and "check" prints its column types.
func TestAnalyze(t *testing.T) {
	g := openTestGraph(t)
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			var lines []string
			for text := range strings.SplitSeq(d.Input, "\n") {
				q, err := analyzeText(t.Context(), g, text, d.HasArg("lenient"))
				if e, ok := errors.AsType[*errs.Error](err); ok {
					lines = append(lines, fmt.Sprintf("%v at %d: %v", e.Kind, e.Pos, e))
					continue
				}
				p := printer{q, g}
				if d.Cmd == "lower" {
					lines = append(lines, p.formatBody(q.Body, "\n"))
				} else {
					lines = append(lines, formatList(q.Body.Out, func(v ir.Var) string { return p.formatType(q.Vars[v].Type) }))
				}
				for _, notice := range q.Notices {
					lines = append(lines, "  notice: "+notice)
				}
			}
			return strings.Join(lines, "\n")
		})
	})
}

func TestLargeQueries(t *testing.T) {
	g, r := openTestGraph(t), strings.Repeat
	for name, text := range map[string]string{
		"ORs":           "MATCH (p:Person) WHERE p.id = 0" + r(" OR p.id = 1", 10_000) + " RETURN p",
		"sum":           "MATCH (p:Person) RETURN count(*)" + r(" + 1", 15_000),
		"doubling type": "WITH 1 AS x " + r("WITH {a: x, b: [x]} AS x ", 200) + "RETURN [x, x]",
		"comparisons":   "RETURN " + r("(true < ", 100) + "true" + r(" < true)", 100) + " AS x ORDER BY x",
		"subjects":      "RETURN " + r("CASE ", 100) + "1" + r(" WHEN 1 THEN 1 WHEN 2 THEN 2 END", 100),
		"pattern":       "MATCH (:City)" + r("--()", syntax.MaxElements-1) + " RETURN 1",
	} {
		q, err := analyzeText(t.Context(), g, text, false)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		size := 0
		q.Body.Exprs(func(e *ir.Expr) { e.Has(func(*ir.Expr) bool { size++; return size > len(text) }) })
		if size > len(text) {
			t.Errorf("%s: the expression count exceeds the length of the query text", name)
		}
	}
}

func TestTypeInferenceStopsAtStepLimit(t *testing.T) {
	g := openTestGraph(t)
	text := "RETURN " + strings.Repeat("reduce(a = 0, x IN [] | ", 60) + "'a'" + strings.Repeat(")", 60)
	if _, err := analyzeText(t.Context(), g, text, false); !errors.Is(err, errs.Limit) {
		t.Errorf("got %v, expected a limit error", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := analyzeText(ctx, g, text, false); !errors.Is(err, errs.Canceled) {
		t.Errorf("got %v, expected a cancellation error", err)
	}
}

const typicalQuery = `MATCH (p:Person {id: $id})-[:KNOWS*1..2]-(friend:Person)-[:WROTE]->(m:Message) WHERE m.id < $id AND NOT friend = p
RETURN friend.id AS id, coalesce(m.title, friend.name) AS content, count(*) AS n ORDER BY n DESC, id LIMIT 20`

func BenchmarkParseAndAnalyze(b *testing.B) {
	g := openTestGraph(b)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := analyzeText(b.Context(), g, typicalQuery, false); err != nil {
			b.Fatal(err)
		}
	}
}

// FuzzAnalyze checks that every query that analysis accepts lowers to valid IR.
func FuzzAnalyze(f *testing.F) {
	g := openTestGraph(f)
	f.Add(typicalQuery)
	f.Add(`MATCH p = (a) ((x:Person)-[r]-(y) WHERE x.age < y.age)+ (b) OPTIONAL CALL (a) { RETURN a AS i UNION RETURN 2 AS i } MATCH (i)
		WITH DISTINCT *, shortestPath((a)-[*]-(b)) AS s ORDER BY a.name WHERE (a)-->() CALL db.labels() YIELD label
		RETURN a {.*, k: [z IN r WHERE z:KNOWS | z.since]}, reduce(s = 0, v IN [(a)-->(c) | c] | s + 1.0), i IS :: LIST<INT>,
			COUNT { (b)--() }`)
	f.Fuzz(func(t *testing.T, text string) {
		if q, err := analyzeText(t.Context(), g, text, len(text)%2 == 0); err == nil {
			if err := ir.Validate(q.Body, func(ir.Var) bool { return false }); err != nil {
				t.Errorf("%q: %v", text, err)
			}
		}
	})
}
