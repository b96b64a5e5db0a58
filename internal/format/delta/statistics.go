package delta

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/quivergraph/quiver/internal/format/lakehouse"
	"github.com/quivergraph/quiver/internal/types/value"
)

// statistics is the stats of an add action. Its maps are keyed by physical column name. It implements lakehouse.Statistics.
type statistics struct {
	NumRecords                      int64
	MinValues, MaxValues, NullCount map[string]json.RawMessage
}

// readStatistics treats malformed statistics as absent, since they are optional.
func (a *fileAction) readStatistics() lakehouse.Statistics {
	s := new(statistics)
	if json.Unmarshal([]byte(a.Stats), s) != nil {
		return new(statistics)
	}
	return s
}

// formatStatistics converts the stats_parsed of a checkpoint to the form of stats.
func formatStatistics(parsed value.Value) string {
	formatColumns := func(key string) map[string]json.RawMessage {
		columns := map[string]json.RawMessage{}
		for name, v := range getEntries(parsed, key) {
			switch v.Kind() {
			case value.Int:
				columns[name] = v.AppendText(nil)
			case value.Float, value.String, value.Date:
				columns[name], _ = json.Marshal(string(v.AppendText(nil))) // a string always encodes
			case value.DateTime, value.LocalDateTime:
				columns[name] = strconv.AppendQuote(nil, v.Time().Format(time.RFC3339Nano))
			}
		}
		return columns
	}
	text, _ := json.Marshal(statistics{ // an error leaves the file without statistics
		getInt(parsed, "numRecords"), formatColumns("minValues"), formatColumns("maxValues"), formatColumns("nullCount"),
	})
	return string(text)
}

func (s *statistics) GetRowCount() int64 { return s.NumRecords }

// findColumn returns the entry of field in columns, or nil.
func findColumn(columns map[string]json.RawMessage, field *lakehouse.Field) []byte {
	if len(field.StoredNames) == 0 || string(columns[field.StoredNames[0]]) == "null" {
		return nil
	}
	return columns[field.StoredNames[0]]
}

func (s *statistics) GetNullCount(field *lakehouse.Field) int64 {
	count, _ := strconv.ParseInt(string(findColumn(s.NullCount, field)), 10, 64)
	return count
}

func (s *statistics) GetBounds(field *lakehouse.Field) (low, high value.Value) {
	return parseBound(findColumn(s.MinValues, field), field, -1), parseBound(findColumn(s.MaxValues, field), field, 1)
}

// parseBound decodes a bound, and moves it in direction, -1 or 1, by as much as a writer may have rounded it.
// It returns null for one that is absent, or that the column's type cannot hold since it was widened.
func parseBound(encoded []byte, field *lakehouse.Field, direction int) value.Value {
	if encoded == nil {
		return value.Value{}
	}
	bound, err := field.ParseJSON(encoded)
	switch kind := bound.Kind(); {
	case err != nil:
		return value.Value{}
	case kind == value.String && direction > 0:
		// The maximum may be a prefix, followed by half a surrogate pair and a tie-breaker. No UTF-8 text has the byte 0xff.
		return value.OfString(strings.TrimRight(bound.Str(), "?\x7f\uFFFD\U0010FFFF") + "\xff")
	case kind == value.Float: // it may be the shortest text of a 32-bit float, from before the column was widened
		return value.OfFloat(float64(math.Nextafter32(float32(bound.Float()), float32(math.Inf(direction)))))
	case kind == value.DateTime || kind == value.LocalDateTime: // it is truncated to milliseconds
		return lakehouse.ConvertInstant(bound.Time().Add(time.Duration(direction)*time.Millisecond), field.GetValueType())
	}
	return bound
}
