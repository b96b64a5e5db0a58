package value

import (
	"cmp"
	"strings"
	"time"
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// The calendar's units and range.
const (
	SecondsPerDay  = 86_400
	NanosPerSecond = 1_000_000_000
	NanosPerDay    = SecondsPerDay * NanosPerSecond
	MaxYear        = 999_999_999 // the minimum year is -MaxYear

	maxSeconds = 31_556_889_832_780_799 // the end of MaxYear
	minSeconds = -31_557_014_135_596_800
)

// FloorDiv divides a by b, which is positive, rounding down so that the remainder is never negative.
func FloorDiv(a, b int64) (quotient, remainder int64) {
	quotient, remainder = a/b, a%b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

// OfDate boxes a date given in days since 1970-01-01.
func OfDate(days int64) Value { return Value{kind: Date, bits: uint64(days)} }

// OfLocalTime boxes a time given in nanoseconds since midnight.
func OfLocalTime(nanos int64) Value { return Value{kind: LocalTime, bits: uint64(nanos)} }

// OfTime boxes a time of day on a clock that is offsetSeconds ahead of UTC.
func OfTime(localNanos int64, offsetSeconds int) Value {
	return Value{kind: Time, bits: uint64(localNanos), aux: uint32(offsetSeconds)}
}

// OfLocalDateTime boxes the wall-clock date and time of t.
func OfLocalDateTime(t time.Time) Value {
	_, offset := t.Zone()
	return Value{kind: LocalDateTime, bits: uint64(t.Unix() + int64(offset)), aux: uint32(t.Nanosecond())}
}

// OfDateTime boxes an instant with its zone.
func OfDateTime(t time.Time) Value { return ofInstant(t.Unix(), int64(t.Nanosecond()), t.Location()) }

// ofInstant boxes a DateTime. It stores UTC as a nil zone, which the fast paths test for.
func ofInstant(seconds, nanos int64, zone *time.Location) Value {
	if zone == time.UTC {
		zone = nil
	}
	return Value{kind: DateTime, ptr: unsafe.Pointer(zone), bits: uint64(seconds), aux: uint32(nanos)}
}

// OfEpoch boxes the DateTime at seconds and nanos after 1970-01-01T00:00Z, or returns an error if its year is out of range.
func OfEpoch(seconds, nanos int64, zone *time.Location) (Value, error) {
	var c checkedMath
	carry, nanos := FloorDiv(nanos, NanosPerSecond)
	if seconds = c.add(seconds, carry); c.overflowed || seconds < minSeconds || seconds > maxSeconds {
		return Value{}, newYearRangeError(errs.Argument)
	}
	return ofInstant(seconds, nanos, zone), nil
}

func newYearRangeError(kind errs.Kind) error {
	return errs.New(kind, "the date is outside the years -%d to %d", MaxYear, MaxYear)
}

// OfWallClock boxes a wall-clock date and time in zone as an instant of kind, dropping the parts that kind lacks. A time in a gap of
// the zone moves forward by the length of the gap. A time in an overlap uses the offset of preferred if that has one and it is valid,
// and otherwise the earlier offset.
func OfWallClock(kind Kind, days, nanoOfDay int64, zone *time.Location, preferred Value) Value {
	seconds, nanos := days*SecondsPerDay+nanoOfDay/NanosPerSecond, nanoOfDay%NanosPerSecond
	switch kind {
	case Date:
		return OfDate(days)
	case LocalTime:
		return OfLocalTime(nanoOfDay)
	case LocalDateTime:
		return Value{kind: LocalDateTime, bits: uint64(seconds), aux: uint32(nanos)}
	case Time:
		return OfTime(nanoOfDay, resolveWallOffset(seconds, zone, preferred))
	}
	return ofInstant(seconds-int64(resolveWallOffset(seconds, zone, preferred)), nanos, zone)
}

func resolveWallOffset(wall int64, zone *time.Location, preferred Value) int {
	if zone == time.UTC {
		return 0
	}
	fits := func(offset int) bool { return lookupOffset(wall-int64(offset), zone) == offset }
	if preferred.kind.HasZone() && fits(preferred.Offset()) {
		return preferred.Offset()
	}
	before, after := lookupOffset(wall-SecondsPerDay, zone), lookupOffset(wall+SecondsPerDay, zone)
	if !fits(before) && fits(after) {
		return after
	}
	return before
}

func lookupOffset(seconds int64, zone *time.Location) int {
	if seconds < 0 {
		zone = resolveZoneBefore1970(zone)
	}
	_, offset := time.Unix(seconds, 0).In(zone).Zone()
	return offset
}

func (v Value) getWallSeconds() int64 {
	if v.ptr == nil {
		return v.Int()
	}
	return v.Int() + int64(lookupOffset(v.Int(), (*time.Location)(v.ptr)))
}

// Days returns the days from 1970-01-01 to the date of a Date, LocalDateTime or DateTime.
func (v Value) Days() int64 {
	if v.kind == Date {
		return v.Int()
	}
	days, _ := FloorDiv(v.getWallSeconds(), SecondsPerDay)
	return days
}

// NanoOfDay returns an instant's wall-clock time in nanoseconds since midnight, or 0 for a Date.
func (v Value) NanoOfDay() int64 {
	switch v.kind {
	case LocalTime, Time:
		return v.Int()
	case LocalDateTime, DateTime:
		_, seconds := FloorDiv(v.getWallSeconds(), SecondsPerDay)
		return seconds*NanosPerSecond + int64(v.aux)
	}
	return 0
}

// Offset returns the seconds by which a Time or DateTime is ahead of UTC, and 0 for other instants.
func (v Value) Offset() int {
	switch {
	case v.kind == Time:
		return int(int32(v.aux))
	case v.kind == DateTime && v.ptr != nil:
		return lookupOffset(v.Int(), (*time.Location)(v.ptr))
	}
	return 0
}

// Location returns the zone of a Time or DateTime, and UTC for other instants.
func (v Value) Location() *time.Location {
	switch {
	case v.kind == Time:
		return FixedZone(v.Offset())
	case v.kind == DateTime && v.ptr != nil:
		return (*time.Location)(v.ptr)
	}
	return time.UTC
}

// Time unboxes a DateTime, or a LocalDateTime or Date as if it were in UTC.
func (v Value) Time() time.Time {
	if v.kind == Date {
		return convertDaysToTime(v.Int())
	}
	return time.Unix(v.Int(), int64(v.aux)).In(v.Location())
}

// ZoneName returns the IANA name of a DateTime's zone, or "" if it has a bare offset or is in UTC.
func (v Value) ZoneName() string {
	if v.kind != DateTime || v.ptr == nil {
		return ""
	}
	location := v.Location()
	if location.String() == "" {
		return ""
	}
	// A caller's time.Time can be in time.Local, or in a fixed zone under any name.
	known, err := loadNamedZone(location.String())
	if err != nil || known == time.UTC || known != location && lookupOffset(v.Int(), known) != v.Offset() {
		return ""
	}
	return location.String()
}

func (v Value) getUTCNanos() int64 { return v.Int() - int64(v.Offset())*NanosPerSecond }

// orderDateTimes orders by instant, then by zone from west to east, and then by zone name.
func orderDateTimes(a, b Value) int {
	if a.bits != b.bits {
		return cmp.Compare(a.Int(), b.Int())
	}
	order := cmp.Compare(a.aux, b.aux)
	if order != 0 || a.ptr == b.ptr {
		return order
	}
	return cmp.Or(cmp.Compare(a.Offset(), b.Offset()), strings.Compare(a.ZoneName(), b.ZoneName()))
}

// shiftInstant adds duration to the instant v, or subtracts it. Months and days apply to the wall clock, and seconds to the instant.
func shiftInstant(op byte, v, duration Value) (Value, error) {
	months, days, seconds, nanos := duration.Duration()
	var c checkedMath
	if op == '-' {
		months, days, seconds, nanos = c.subtract(0, months), c.subtract(0, days), c.subtract(0, seconds), -nanos
	}
	if !v.kind.HasDate() {
		_, nanoOfDay := FloorDiv(v.Int()+seconds%SecondsPerDay*NanosPerSecond+nanos, NanosPerDay)
		v.bits = uint64(nanoOfDay)
		return v, nil
	}
	if v.kind == Date {
		days, seconds, nanos = c.add(days, seconds/SecondsPerDay), 0, 0
	}
	if v.kind != Date && v.ptr == nil && months == 0 && days == int64(int32(days)) {
		seconds = c.add(seconds, days*SecondsPerDay) // with no zone, every day is equally long
	} else if months != 0 || days != 0 {
		const span = 24 * MaxYear
		days = c.add(AddMonths(v.Days(), min(max(months, -span), span)), days)
		if c.overflowed || months < -span || months > span || days < minSeconds/SecondsPerDay || days > maxSeconds/SecondsPerDay {
			return Value{}, newYearRangeError(errs.Arithmetic)
		}
		v = OfWallClock(v.kind, days, v.NanoOfDay(), v.Location(), v)
	}
	if v.kind == Date {
		return v, nil
	}
	carry, nanos := FloorDiv(int64(v.aux)+nanos, NanosPerSecond)
	if seconds = c.add(v.Int()+carry, seconds); c.overflowed || seconds < minSeconds || seconds > maxSeconds {
		return Value{}, newYearRangeError(errs.Arithmetic)
	}
	v.bits, v.aux = uint64(seconds), uint32(nanos)
	return v, nil
}

func fitsInt32(n int64) bool { return n == int64(int32(n)) }

// ShiftDates writes days[i] plus or minus durations[i] to out[i], treating a null duration as zero. It reports false for any other
// kind, and for dates or durations of millions of years.
func ShiftDates(out, days []int64, durations []Value, subtract bool) (ok bool) {
	for i, day := range days[:len(out)] {
		if durations[i].kind != Duration && durations[i].kind != Null {
			return false
		}
		months, dayCount, seconds, _ := durations[i].Duration()
		if dayCount += seconds / SecondsPerDay; subtract {
			months, dayCount = -months, -dayCount
		}
		if !fitsInt32(day) || !fitsInt32(months) || !fitsInt32(dayCount) {
			return false
		}
		if out[i] = day + dayCount; months != 0 {
			out[i] = AddMonths(day, months) + dayCount
		}
	}
	return true
}

// Shift writes each of ticks plus or minus duration to out. The scale must have fixed-length days. It reports false unless duration is
// an integral number of ticks and no result is near the limits of the scale.
func (s *Scale) Shift(out, ticks []int64, duration Value, subtract bool) (ok bool) {
	months, days, seconds, nanos := duration.Duration()
	var c checkedMath
	step := c.add(c.multiply(c.add(c.multiply(days, SecondsPerDay), seconds), NanosPerSecond/s.Unit), nanos/s.Unit)
	if subtract {
		step = c.subtract(0, step)
	}
	if months != 0 || nanos%s.Unit != 0 || !fitsInt32(days) || c.overflowed {
		return false
	}
	magnitudes := step ^ step>>63
	for i, tick := range ticks[:len(out)] {
		out[i] = tick + step
		magnitudes |= tick ^ tick>>63
	}
	return magnitudes < 1<<52 || s.Unit < NanosPerSecond && magnitudes < 1<<62
}
