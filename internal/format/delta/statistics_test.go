package delta

import (
	"fmt"
	"testing"

	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/format/lakehouse"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
)

func TestCheckpointWithOnlyParsedStatistics(t *testing.T) {
	type entries = map[string]value.Value
	for _, c := range []struct{ typeName, bound, expected string }{
		{"long", "-7", "-7"}, {"string", `a"b`, `'a"b'`}, {"date", "2024-01-31", "date('2024-01-31')"},
		{"timestamp_ntz", "2024-01-31T00:01:00", "localdatetime('2024-01-31T00:00:59.999')"},
	} {
		field := &lakehouse.Field{StoredNames: []string{"c"}, Type: primitiveTypes[c.typeName]}
		parsed := entries{
			"numRecords": value.OfInt(3), "nullCount": arrowext.BoxMap(entries{"c": value.OfInt(1)}),
			"minValues": arrowext.BoxMap(entries{"c": must.Get(field.ParseValue(c.bound))}),
		}
		s := toFileAction(arrowext.BoxMap(entries{"path": value.OfString("a"), "stats_parsed": arrowext.BoxMap(parsed)})).readStatistics()
		low, high := s.GetBounds(field)
		must.Equal(t, c.typeName, fmt.Sprint(s.GetRowCount(), s.GetNullCount(field), low, high), "3 1 "+c.expected+" null")
	}
}
