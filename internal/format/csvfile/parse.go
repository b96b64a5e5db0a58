package csvfile

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/types/value"
)

func (c *column) parseInt(cell string) (int64, bool) {
	var n parsedNumber
	if !n.parse(cell, c.decimalSeparator) {
		return 0, false
	}
	return n.toInt()
}

func (c *column) parseFloat(cell string) (float64, bool) {
	var n parsedNumber
	if !n.parse(cell, c.decimalSeparator) {
		return 0, false
	}
	return n.toFloat()
}

// parseUnscaled returns the value of cell multiplied by 10^maxScale.
func (c *column) parseUnscaled(cell string) (*big.Int, bool) {
	var n parsedNumber
	if !n.parse(cell, c.decimalSeparator) {
		return nil, false
	}
	integerPart, fraction, _ := bytes.Cut(n.buffer[:n.size], []byte("."))
	return new(big.Int).SetString(string(integerPart)+string(fraction)+strings.Repeat("0", c.maxScale-len(fraction)), 10)
}

// encodeNumber returns cell in the encoding of arrowext.Type: as a float, or as an integer with all its digits.
func (c *column) encodeNumber(cell string) (string, bool) {
	var n parsedNumber
	if !n.parse(cell, c.decimalSeparator) {
		return "", false
	}
	if n.isInteger {
		return string(n.buffer[:n.size]), true
	}
	var encoder arrowext.Encoder
	x, ok := n.toFloat()
	ok = ok && encoder.Encode(value.OfFloat(x)) == nil
	return string(encoder.Text), ok
}

func parseBool(cell string) (result, ok bool) {
	index := slices.IndexFunc(booleanLiterals, func(word string) bool { return strings.EqualFold(cell, word) })
	return index%2 == 0, index >= 0
}

// booleanLiterals alternates true and false. Only the first pair is inferred as boolean; the others need a declared type.
var booleanLiterals = []string{"true", "false", "yes", "no", "1", "0", "t", "f", "y", "n"}

func (c *column) parseDate(cell string) (arrow.Date32, bool) {
	if instant, ok := c.parseSerialDate(cell); ok {
		return arrow.Date32FromTime(instant), instant.Equal(instant.Truncate(24 * time.Hour))
	}
	var parts dateTimeParts
	if !parts.parse(cell) || parts.nanos != 0 {
		return 0, false
	}
	days, ok := parts.toEpochDays(c.order, c.firstYear)
	return arrow.Date32(days), ok
}

// parseSerialDate parses a spreadsheet serial date (days since 1899-12-30) in a numeric column that is declared as a date or datetime. It
// rejects serials before March 1900, on which spreadsheets disagree.
func (c *column) parseSerialDate(cell string) (time.Time, bool) {
	const march1900, unixEpoch, year10000, millisPerDay = 61, 25569, 2958466, 24 * 60 * 60 * 1000
	if c.candidates&anyNumber == 0 {
		return time.Time{}, false
	}
	days, ok := c.parseFloat(cell)
	return time.UnixMilli(int64(math.Round((days - unixEpoch) * millisPerDay))).UTC(), ok && days >= march1900 && days < year10000
}

func parseTime(cell string) (arrow.Time64, bool) {
	var parts dateTimeParts
	ok := parts.parse(cell) && !parts.hasDate
	return arrow.Time64(parts.nanos), ok
}

// parseInstant returns a datetime in the zone that cell specifies, or in UTC if it specifies none.
func (c *column) parseInstant(cell string) (time.Time, bool) {
	if instant, ok := c.parseSerialDate(cell); ok {
		return instant, true
	}
	var parts dateTimeParts
	if parts.parse(cell) {
		days, ok := parts.toEpochDays(c.order, c.firstYear)
		instant := time.Unix(days*24*60*60-int64(parts.offset), parts.nanos).In(value.FixedZone(parts.offset))
		return instant, ok && (parts.flags&hasZone == 0 || c.typeName == "datetime")
	}
	if c.typeName == "datetime" && strings.HasSuffix(cell, "]") { // a bracketed zone name, as Neo4j exports it
		if x, err := value.ParseTemporal(value.DateTime, cell); err == nil {
			return x.Time(), true
		}
	}
	return time.Time{}, false
}

func (c *column) parseTimestamp(cell string) (arrow.Timestamp, bool) {
	instant, ok := c.parseInstant(cell)
	if c.hasAny(hasNanos) {
		return arrow.Timestamp(instant.UnixNano()), ok && time.Unix(0, instant.UnixNano()).Equal(instant)
	}
	return arrow.Timestamp(instant.UnixMicro()), ok && time.UnixMicro(instant.UnixMicro()).Equal(instant)
}

// encodeDateTime returns cell as ISO 8601 text with its own zone.
func (c *column) encodeDateTime(cell string) (string, bool) {
	instant, ok := c.parseInstant(cell)
	return value.OfDateTime(instant).Text(), ok
}
