package lakehouse

import (
	"math"

	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Statistics is what a log records about one data file, including its deleted rows. An unknown count is 0, and an unknown bound is null.
type Statistics interface {
	GetRowCount() int64
	// GetNullCount and GetBounds take a top-level field of integers, floats, strings, dates or timestamps.
	GetNullCount(*Field) int64
	GetBounds(*Field) (low, high value.Value)
}

// minTrustedYear is the year from which the bound of a timestamp is used. An earlier one may lack the seconds of its zone's offset,
// or be a count of milliseconds that an import recorded as microseconds.
const minTrustedYear = 1973

// convertStatistics returns the statistics of field that are safe for skipping the file.
func convertStatistics(field *Field, recorded Statistics, getPartitionValue PartitionLookup) (s segment.Statistics) {
	if v, found, err := getPartitionValue(field); found && err == nil { // an error recurs when the file is opened
		return segment.Statistics{Low: v, High: v, IsConstant: true}
	}
	switch field.GetValueType().Kind {
	case value.Int, value.Float, value.String, value.Date, value.DateTime, value.LocalDateTime:
	default: // writers round the bounds of decimals, and count the nulls of nested types in different ways
		return s
	}
	if rowCount := recorded.GetRowCount(); rowCount > 0 && recorded.GetNullCount(field) == rowCount {
		return segment.Statistics{IsConstant: true}
	}
	low, high := recorded.GetBounds(field)
	// A writer that compared with NaN may have missed any value.
	if isNaN(low) || isNaN(high) || value.Less(high, low).Bool() {
		return s
	}
	return segment.Statistics{Low: dropEarlyTimestamp(low), High: dropEarlyTimestamp(high)}
}

func isNaN(v value.Value) bool { return v.Kind() == value.Float && math.IsNaN(v.Float()) }

func dropEarlyTimestamp(bound value.Value) value.Value {
	if isTimestamp(bound.Kind()) && bound.Time().Year() < minTrustedYear {
		return value.Value{}
	}
	return bound
}

func isTimestamp(kind value.Kind) bool { return kind == value.DateTime || kind == value.LocalDateTime }
