package quiver_test

import (
	"errors"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func openMeasurements(t *testing.T) *quiver.Engine {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "score", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
		{Name: "price", Type: &arrow.Decimal128Type{Precision: 9, Scale: 2}, Nullable: true},
		{Name: "at", Type: &arrow.TimestampType{Unit: arrow.Second}},
		{Name: "oslo", Type: &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "Europe/Oslo"}},
		{Name: "text", Type: arrow.BinaryTypes.String},
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[
		{"id": 1, "score": 9.5, "price": "-1.25", "at": 0, "oslo": 1, "text": "2024-01-01T00:00:00.000000001+01:00"},
		{"id": 2, "at": 5, "oslo": 2, "text": "2024-01-01T00:00+02:00"}]`))
	must.Succeed(t, err)
	nodes := quiver.NodeTable{Labels: []string{"N"}, Key: "id", Source: quiver.Source{Batches: []arrow.RecordBatch{batch}}}
	engine := must.Get(quiver.Open(t.Context(), quiver.Config{Nodes: []quiver.NodeTable{nodes}}))
	t.Cleanup(func() { engine.Close() })
	return engine
}

func TestComputedColumnsHaveNativeArrowTypes(t *testing.T) {
	engine := openMeasurements(t)
	params := quiver.Params{
		"mixed": []any{1, 2.5}, "rows": []any{map[string]any{"x": 1}, map[string]any{"x": 0.5, "y": "a"}},
		"instant": time.Unix(1, 0).In(time.FixedZone("PST", -8*3600)), "decimal": quiver.Decimal{Unscaled: big.NewInt(1005), Scale: 3},
	}
	const dynamic = "extension<quiver.value>"
	for _, c := range []struct{ expression, expectedType, expectedJSON string }{
		{"coalesce(n.score, 0)", "float64", "[9.5,0.0]"},
		{"-abs(coalesce(n.score, 1)) * 2", "float64", "[-19.0,-2.0]"},
		{"CASE n.id WHEN 1 THEN 9007199254740994 ELSE 0.5 END", "float64", "[9007199254740994.0,0.5]"},
		{"sum(coalesce(n.score, 1))", "float64", "[10.5]"},
		{"avg(coalesce(n.score, 1))", "float64", "[5.25]"},
		{"collect(coalesce(n.score, 1))", "list<item: float64>", "[[9.5,1.0]]"},
		{"reduce(s = 0, x IN [n.score] | s + x)", "float64", "[9.5,null]"},
		{"{a: [x IN $mixed | x], b: 'b'}.a[n.id - 1]", "float64", "[1.0,2.5]"},
		{"$rows[n.id - 1].x", "float64", "[1.0,0.5]"},
		{"{a: coalesce(n.score, 0), b: n.id}", "struct<a: float64, b: int64>", `[{"a":9.5,"b":1},{"a":0.0,"b":2}]`},
		{"COLLECT { RETURN 1 AS x UNION ALL RETURN 0.5 AS x }[n.id - 1]", "float64", "[1.0,0.5]"},
		{"coalesce(n.price, 7)", "decimal(38, 2)", "[-1.25,7.00]"},
		{"coalesce(n.price, 7) * coalesce(n.price, 1)", "decimal(38, 4)", "[1.5625,7.0000]"},
		{"coalesce(n.price, $decimal)", "decimal(38, 3)", "[-1.250,1.005]"},
		{"n.at + duration('P1M')", "timestamp[us]", `["1970-02-01T00:00","1970-02-01T00:00:05"]`},
		{"min(n.oslo - duration('PT1H'))", "timestamp[ns, tz=Europe/Oslo]", `["1970-01-01T00:00:00.000000001+01:00[Europe/Oslo]"]`},
		{"max(datetime({datetime: n.at, timezone: '+05:00'}))", "timestamp[us, tz=+05:00]", `["1970-01-01T00:00:05+05:00"]`},
		{"max(datetime('2024-01-01T05:30+05:30'))", "timestamp[us, tz=UTC]", `["2024-01-01T00:00Z"]`},
		{"min($instant)", "timestamp[us, tz=-08:00]", `["1969-12-31T16:00:01-08:00"]`},
		{"min(datetime(n.text))", "timestamp[us, tz=UTC]", `["2023-12-31T22:00Z"]`},
		{"duration.inSeconds(n.at, localdatetime('1970-01-01T00:00:01.5'))", "duration[us]", `["PT1.5S","PT-3.5S"]`},
		{"sum(duration({days: n.id}))", "duration[us]", `["PT72H"]`},
		{"sum(CASE WHEN n.id > 2 THEN duration('PT1S') END)", "duration[us]", `["PT0S"]`},
		{"min(duration({seconds: n.id}) / 3)", "duration[us]", `["PT0.333333S"]`},

		{"coalesce(n.score, 'none')", dynamic, `[9.5,"none"]`},
		{"min(properties(n).score)", dynamic, "[9.5]"},
		{"duration({months: n.id})", "extension<quiver.duration>", `["P1M","P2M"]`},
		{"max(duration.between(date('1969-01-01'), n.at))", "extension<quiver.duration>", `["P1YT5S"]`},
		{"max(localdatetime({year: 12345}))", "extension<quiver.localdatetime>", `["+12345-01-01T00:00"]`},
	} {
		allocator := memory.NewCheckedAllocator(memory.NewGoAllocator())
		query := "MATCH (n) RETURN " + c.expression
		result := must.Get(engine.Query(t.Context(), query, params, quiver.WithAllocator(allocator)))
		var values []any
		var rows [][]any
		for result.Next() {
			values = append(values, must.Get(quiver.Values(result.RecordBatch().Column(0)))...)
			rows = append(rows, must.Get(quiver.BatchRows(result.RecordBatch()))...)
		}
		arrowType := strings.NewReplacer(", nullable", "", " nullable", "").Replace(result.Schema().Field(0).Type.String())
		text := string(must.Get(quiver.AppendJSON(nil, values)))
		if result.Err() != nil || arrowType != c.expectedType || text != c.expectedJSON {
			t.Errorf("%s: got %s %s, %v; expected %s %s", c.expression, arrowType, text, result.Err(), c.expectedType, c.expectedJSON)
		}
		result.Close()
		allocator.AssertSize(t, 0)
		must.Equal(t, "BatchRows of "+c.expression, rows, must.Get(must.Get(engine.Query(t.Context(), query, params)).Collect()))
	}
}

func TestNativeTypesFollowParameterValues(t *testing.T) {
	engine := openMeasurements(t)
	for _, c := range []struct {
		items    []any
		expected arrow.Type
	}{{[]any{1, 0.5}, arrow.FLOAT64}, {[]any{1, "a"}, arrow.EXTENSION}, {[]any{1, 0.5}, arrow.FLOAT64}} {
		result := must.Get(engine.Query(t.Context(), "UNWIND $items AS x RETURN x", quiver.Params{"items": c.items}))
		must.Equal(t, "type", result.Schema().Field(0).Type.ID(), c.expected)
		result.Close()
	}
}

func TestInexactNativeValueFailsOnlyArrowReaders(t *testing.T) {
	engine := openMeasurements(t)
	for expression, value := range map[string]string{
		"coalesce(n.score, 9007199254740993)":    "9007199254740993",
		"datetime(n.text)":                       "00.000000001+01:00",
		"n.oslo + duration({years: 500 * n.id})": "2470-01-01",
	} {
		query := "MATCH (n) RETURN " + expression + " AS x"
		discard := quiver.WithSink(func(arrow.RecordBatch) error { return nil })
		for _, options := range [][]quiver.QueryOption{nil, {discard}} {
			result := must.Get(engine.Query(t.Context(), query, nil, options...))
			if result.Next() || !errors.Is(result.Err(), quiver.ErrLimit) || !strings.Contains(result.Err().Error(), value) {
				t.Errorf("%s: got %v", expression, result.Err())
			}
		}
		lossless := must.Get(engine.Query(t.Context(), query, nil, quiver.WithLosslessTypes()))
		if !lossless.Next() || lossless.Schema().Field(0).Type.ID() != arrow.EXTENSION {
			t.Errorf("%s with lossless types: got %s, %v", expression, lossless.Schema(), lossless.Err())
		}
		lossless.Close()
		rows := must.Get(must.Get(engine.Query(t.Context(), query, nil)).Collect())
		if text := must.Get(quiver.AppendJSON(nil, []any{rows[0], rows[1]})); !strings.Contains(string(text), value) {
			t.Errorf("%s as rows: got %s", expression, text)
		}
	}
}

func TestTryQueryRunsOnlyShortQueries(t *testing.T) {
	engine := openMeasurements(t)
	const query = "UNWIND range(1, $n) AS i RETURN i"
	var rowCount int64
	sink := quiver.WithSink(func(batch arrow.RecordBatch) error { rowCount += batch.NumRows(); return nil })
	must.WaitUntil(t, "a short query runs inline", func() bool {
		must.Get(must.Get(engine.Query(t.Context(), query, quiver.Params{"n": 3})).Collect())
		return must.Get(engine.TryQuery(t.Context(), query, quiver.Params{"n": 3}, sink)) != nil
	})
	result, err := engine.TryQuery(t.Context(), query, quiver.Params{"n": 1_000_000}, sink)
	if result != nil || err != nil || rowCount != 3 {
		t.Errorf("got %v, %v and %d rows in the sink, expected no result and only the short query's 3 rows", result, err, rowCount)
	}
	if _, err := engine.TryQuery(t.Context(), "RETURN", nil); !errors.Is(err, quiver.ErrSyntax) {
		t.Errorf("got %v", err)
	}
}
