package iceberg

import (
	"encoding/json"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestBoundsOfPromotedAndUnorderedTypes(t *testing.T) {
	for _, c := range []struct{ typeName, bound, expected string }{
		{"long", "\xfe\xff\xff\xff", "-2"}, {"long", "\x01\x00\x00\x00\x01\x00\x00\x00", "4294967297"}, {"long", "\x01", "null"},
		{"double", "\x00\x00\xc0\x3f", "1.5"}, {"date", "\x01\x00\x00\x00", "date('1970-01-02')"}, {"timestamp", "\x01\x00\x00\x00", "null"},
		{"string", "abcd", "'abcd'"}, {"uuid", "0123456789abcdef", "null"},
	} {
		m := metadata{Schemas: []structType{{Fields: []schemaField{{ID: 1, Name: "c", Type: json.RawMessage(`"` + c.typeName + `"`)}}}}}
		file := record{"upper_bounds": []any{map[string]any{"key": int32(1), "value": []byte(c.bound)}}}
		metrics, _ := parseMetrics(file, m.listColumnsWithMetrics())
		low, high := metrics.GetBounds(&must.Get(m.getColumns(0))[0])
		must.Equal(t, c.typeName, low.String()+" "+high.String(), "null "+c.expected)
	}
}
