package parquetfile

import (
	"encoding/binary"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"
)

// converter converts the physical value src to its Arrow representation dst.
type converter func(dst, src []byte) error

// newConverter returns nil if the two representations are the same.
func newConverter(leaf *schemaNode) converter {
	switch t := leaf.arrayType.(type) {
	case *arrow.Decimal128Type, *arrow.Decimal256Type:
		return convertDecimal
	case *arrow.MonthDayNanoIntervalType:
		return convertInterval
	case *arrow.Date32Type:
		if leaf.calendar != nil {
			return convertJulianDate
		}
	case *arrow.TimestampType:
		if leaf.physical == format.Int96 {
			return newInt96Converter(t.Unit, leaf.calendar)
		}
		if leaf.calendar != nil {
			return leaf.calendar.newTimestampConverter(t.Unit)
		}
	}
	return nil
}

func convertInterval(dst, src []byte) error {
	copy(dst, src[:8]) // months and days
	binary.LittleEndian.PutUint64(dst[8:], uint64(binary.LittleEndian.Uint32(src[8:]))*1e6)
	return nil
}

// convertDecimal converts a big-endian two's complement integer of any length to a little-endian one.
func convertDecimal(dst, src []byte) error {
	var sign byte
	if len(src) > 0 && src[0] >= 0x80 {
		sign = 0xFF
	}
	for ; len(src) > len(dst); src = src[1:] {
		if src[0] != sign {
			return errors.New("a decimal exceeds its precision")
		}
	}
	for i := range dst {
		if dst[i] = sign; i < len(src) {
			dst[i] = src[len(src)-1-i]
		}
	}
	return nil
}
