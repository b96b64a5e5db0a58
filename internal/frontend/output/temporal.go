package output

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/types/value"
)

// The functions here write the text of value.Value.AppendText without boxing each cell.

func getDigit(n, divisor uint32) byte { return '0' + byte(n/divisor%10) }

// appendBareDate writes the ten characters of an ordinary date directly.
func appendBareDate(dst []byte, days int64) []byte {
	fullYear, fullMonth, fullDay := value.ByMonth.Split(days)
	if fullYear < 0 || fullYear > 9999 {
		return value.OfDate(days).AppendText(dst)
	}
	year, month, day := uint32(fullYear), uint32(fullMonth), uint32(fullDay)
	return append(dst, getDigit(year, 1000), getDigit(year, 100), getDigit(year, 10), getDigit(year, 1),
		'-', getDigit(month, 10), getDigit(month, 1), '-', getDigit(day, 10), getDigit(day, 1))
}

func (s *style) appendDate(dst []byte, days int64) []byte {
	return append(appendBareDate(append(dst, s.quote...), days), s.quote...)
}

// appendClock omits zero seconds, and writes a fraction in groups of three digits.
func appendClock(dst []byte, seconds, nanos uint32) []byte {
	hour, minute, second := seconds/3600, seconds/60%60, seconds%60
	dst = append(dst, 'T', getDigit(hour, 10), getDigit(hour, 1), ':', getDigit(minute, 10), getDigit(minute, 1))
	if second != 0 || nanos != 0 {
		dst = append(dst, ':', getDigit(second, 10), getDigit(second, 1))
	}
	if nanos != 0 {
		dst = append(dst, '.')
	}
	for ; nanos != 0; nanos = nanos % 1e6 * 1000 {
		dst = append(dst, getDigit(nanos, 1e8), getDigit(nanos, 1e7), getDigit(nanos, 1e6))
	}
	return dst
}

// splitTicks returns the seconds and nanoseconds of ticks. Each divisor is a constant, which is much faster than a variable.
func splitTicks(ticks int64, unit arrow.TimeUnit) (seconds, nanos int64) {
	switch unit {
	case arrow.Millisecond:
		seconds, nanos = value.FloorDiv(ticks, 1e3)
		return seconds, nanos * int64(time.Millisecond)
	case arrow.Microsecond:
		seconds, nanos = value.FloorDiv(ticks, 1e6)
		return seconds, nanos * int64(time.Microsecond)
	case arrow.Nanosecond:
		return value.FloorDiv(ticks, 1e9)
	}
	return ticks, 0
}

// newLocalDateTimeFormatter formats timestamps that have no time zone. Consecutive rows of one day share its text.
func (s *style) newLocalDateTimeFormatter(ticks []arrow.Timestamp, unit arrow.TimeUnit) cellFormatter {
	var prefix []byte
	var prefixDays int64
	return func(dst []byte, row int) []byte {
		seconds, nanos := splitTicks(int64(ticks[row]), unit)
		days, secondOfDay := value.FloorDiv(seconds, value.SecondsPerDay)
		if prefix == nil || days != prefixDays {
			prefix, prefixDays = appendBareDate(append(prefix[:0], s.quote...), days), days
		}
		return append(appendClock(append(dst, prefix...), uint32(secondOfDay), uint32(nanos)), s.quote...)
	}
}
