package iceberg

import (
	"encoding/binary"
	"math"

	"github.com/quivergraph/quiver/internal/format/lakehouse"
	"github.com/quivergraph/quiver/internal/types/value"
)

// fileMetrics is the statistics of a manifest entry. It implements lakehouse.Statistics.
type fileMetrics struct {
	rowCount int64
	columns  map[int32]columnMetrics
}

type columnMetrics struct {
	nullCount    int64
	lower, upper []byte // in the binary single-value serialization
}

// listColumnsWithMetrics returns the IDs of the top-level columns, except for UUIDs: those are read as text, but their bounds are bytes.
func (m *metadata) listColumnsWithMetrics() map[int32]bool {
	ids := map[int32]bool{}
	for _, schema := range m.Schemas {
		for _, f := range schema.Fields {
			ids[f.ID] = string(f.Type) != `"uuid"`
		}
	}
	return ids
}

// parseMetrics returns the statistics of the columns in ids from a data_file record, and their approximate size.
func parseMetrics(file record, ids map[int32]bool) (metrics fileMetrics, byteCount int) {
	const columnBytes = 32
	metrics = fileMetrics{toInt(file["record_count"]), map[int32]columnMetrics{}}
	readMap := func(name string, setValue func(*columnMetrics, any)) {
		pairs, _ := file[name].([]any)
		for _, item := range pairs {
			pair, _ := item.(map[string]any)
			if id := int32(toInt(pair["key"])); ids[id] {
				column := metrics.columns[id]
				setValue(&column, pair["value"])
				bound, _ := pair["value"].([]byte)
				metrics.columns[id], byteCount = column, byteCount+columnBytes+len(bound)
			}
		}
	}
	readMap("null_value_counts", func(c *columnMetrics, x any) { c.nullCount = toInt(x) })
	readMap("lower_bounds", func(c *columnMetrics, x any) { c.lower, _ = x.([]byte) })
	readMap("upper_bounds", func(c *columnMetrics, x any) { c.upper, _ = x.([]byte) })
	return metrics, byteCount
}

func (m *fileMetrics) GetRowCount() int64 { return m.rowCount }
func (m *fileMetrics) GetNullCount(field *lakehouse.Field) int64 {
	return m.columns[field.ID].nullCount
}

func (m *fileMetrics) GetBounds(field *lakehouse.Field) (low, high value.Value) {
	column, t := m.columns[field.ID], field.GetValueType()
	return decodeBound(column.lower, t), decodeBound(column.upper, t)
}

// decodeBound returns null for a bound that is absent or has an unexpected length. One of four bytes may precede a type promotion.
// A truncated string is still a bound, since the writer increments an upper one.
func decodeBound(data []byte, t value.Type) value.Value {
	var word int64
	switch {
	case t.Kind == value.String && len(data) > 0:
		return value.OfString(string(data))
	case len(data) == 4:
		word = int64(int32(binary.LittleEndian.Uint32(data)))
	case len(data) == 8:
		word = int64(binary.LittleEndian.Uint64(data))
	default:
		return value.Value{}
	}
	switch isNarrow := len(data) == 4; {
	case t.Kind == value.Int:
		return value.OfInt(word)
	case t.Kind == value.Float && isNarrow:
		return value.OfFloat(float64(math.Float32frombits(uint32(word))))
	case t.Kind == value.Float:
		return value.OfFloat(math.Float64frombits(uint64(word)))
	case (t.Kind == value.Date) == isNarrow:
		return value.ScaleOf(t.Arrow).Value(word)
	}
	return value.Value{}
}
