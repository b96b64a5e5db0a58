package value

import (
	"strconv"
	"strings"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// ParseTemporal parses a value of a temporal kind from any ISO 8601 form that Cypher accepts. A space may replace the T after a date.
// A Time or DateTime without a zone is in UTC.
func ParseTemporal(kind Kind, text string) (Value, error) {
	return parseTemporalIn(kind, text, time.UTC)
}

// parseTemporalIn is ParseTemporal with zone as the default zone.
func parseTemporalIn(kind Kind, text string, zone *time.Location) (Value, error) {
	s := temporalParser{rest: text}
	var v Value
	if kind == Duration {
		v = s.parseDuration()
	} else {
		v = s.parseInstant(kind, zone)
	}
	switch {
	case s.isComplete():
		return v, nil
	case s.cause != nil:
		return Value{}, errs.New(errs.Argument, "cannot read %.80q as a %s: %w", text, kind, s.cause)
	}
	examples := [...]string{
		"2015-07-21", "21:40:32.142", "21:40:32+01:00", "2015-07-21T21:40:32", "2015-07-21T21:40:32+01:00", "P1Y2M3DT4H5M6S",
	}
	return Value{}, errs.New(errs.Argument, "cannot read %.80q as a %s: expected ISO 8601, such as '%s'", text, kind, examples[kind-Date])
}

// temporalParser parses ISO 8601. Its error is sticky, so that callers check it once at the end.
type temporalParser struct {
	rest   string
	failed bool
	cause  error
}

func (s *temporalParser) isComplete() bool { return !s.failed && s.rest == "" }

func (s *temporalParser) recordError(err error) {
	if err != nil && !s.failed {
		s.failed, s.cause = true, err
	}
}

func (s *temporalParser) require(ok bool) { s.failed = s.failed || !ok }

// accept consumes the next character if it is c in either letter case.
func (s *temporalParser) accept(c byte) bool {
	if s.rest == "" || s.rest[0] != c && (c < 'A' || s.rest[0] != c+'a'-'A') {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// parseSign returns 1, -1, or 0 if there is no sign.
func (s *temporalParser) parseSign() int64 {
	switch {
	case s.accept('+'):
		return 1
	case s.accept('-'):
		return -1
	}
	return 0
}

// countDigits returns the number of digits at the start of the remaining input.
func (s *temporalParser) countDigits() int {
	n := 0
	for n < len(s.rest) && s.rest[n]-'0' <= 9 {
		n++
	}
	return n
}

// parseNumber consumes from minDigits to maxDigits digits, greedily.
func (s *temporalParser) parseNumber(minDigits, maxDigits int) int64 {
	var n int64
	width := min(s.countDigits(), maxDigits)
	for i := range width {
		n = n*10 + int64(s.rest[i]-'0')
	}
	s.rest = s.rest[width:]
	s.require(width >= minDigits)
	return n
}

// parseOptionalField parses a field that follows separator or has exactly width digits, or returns defaultValue.
func (s *temporalParser) parseOptionalField(separator byte, width int, defaultValue int64) int64 {
	switch {
	case s.accept(separator):
		return s.parseNumber(1, width)
	case s.countDigits() > 0:
		return s.parseNumber(width, width)
	}
	return defaultValue
}

// parseTwoDigits parses text[i:i+2], or returns -1 if those are not digits.
func parseTwoDigits(text string, i int) int64 {
	if high, low := text[i]-'0', text[i+1]-'0'; high <= 9 && low <= 9 {
		return int64(10*high + low)
	}
	return -1
}

func (s *temporalParser) parseDate() int64 {
	if t := s.rest; len(t) >= 10 && t[4] == '-' && t[7] == '-' { // fast path for the extended format
		century, year, month, day := parseTwoDigits(t, 0), parseTwoDigits(t, 2), parseTwoDigits(t, 5), parseTwoDigits(t, 8)
		if century|year|month|day >= 0 {
			days, err := ByMonth.Join(100*century+year, month, day)
			s.rest = t[10:]
			s.recordError(err)
			return days
		}
	}
	var year int64
	if sign := s.parseSign(); sign != 0 {
		year = sign * s.parseNumber(1, 9)
	} else {
		year = s.parseNumber(4, 4)
	}
	calendar, period, day := ByMonth, int64(1), int64(1)
	switch dashed := s.accept('-'); {
	case s.accept('W'):
		calendar, period, day = ByWeek, s.parseNumber(1, 2), s.parseOptionalField('-', 1, 1)
	case s.accept('Q'):
		calendar, period, day = ByQuarter, s.parseNumber(1, 1), s.parseOptionalField('-', 2, 1)
	case s.countDigits() == 3:
		calendar, day = ByOrdinal, s.parseNumber(3, 3)
	case dashed:
		s.require(s.countDigits() <= 2)
		period, day = s.parseNumber(1, 2), s.parseOptionalField('-', 2, 1)
	case s.countDigits() > 0:
		period, day = s.parseNumber(2, 2), s.parseOptionalField('-', 2, 1)
	}
	days, err := calendar.Join(year, period, day)
	s.recordError(err)
	return days
}

// parseFraction parses an optional decimal mark and its digits, and returns nanoseconds.
func (s *temporalParser) parseFraction() int64 {
	if !s.accept('.') && !s.accept(',') {
		return 0
	}
	width := s.countDigits()
	nanos := s.parseNumber(1, 9)
	for ; width < 9; width++ {
		nanos *= 10
	}
	return nanos
}

func (s *temporalParser) parseTimeOfDay() int64 {
	if t := s.rest; len(t) >= 8 && t[2] == ':' && t[5] == ':' { // fast path for the extended format
		hour, minute, second := parseTwoDigits(t, 0), parseTwoDigits(t, 3), parseTwoDigits(t, 6)
		if uint64(hour) < 24 && uint64(minute) < 60 && uint64(second) < 60 {
			s.rest = t[8:]
			return ((hour*60+minute)*60+second)*NanosPerSecond + s.parseFraction()
		}
	}
	seconds := s.parseNumber(1, 2)
	s.recordError(CheckField("hour", seconds, 0, 23))
	for _, name := range [...]string{"minute", "second"} {
		s.require(!strings.HasPrefix(s.rest, ".")) // only seconds have a fraction
		field := s.parseOptionalField(':', 2, 0)
		s.recordError(CheckField(name, field, 0, 59))
		seconds = seconds*60 + field
	}
	return seconds*NanosPerSecond + s.parseFraction()
}

func (s *temporalParser) parseOffset() (seconds int, found bool) {
	if s.accept('Z') {
		return 0, true
	}
	sign := s.parseSign()
	if sign == 0 {
		return 0, false
	}
	nanos := s.parseTimeOfDay()
	s.require(nanos%NanosPerSecond == 0 && nanos <= maxOffset*NanosPerSecond)
	return int(sign * nanos / NanosPerSecond), !s.failed
}

func (s *temporalParser) parseInstant(kind Kind, zone *time.Location) Value {
	var days, nanoOfDay int64
	if kind.HasDate() {
		days = s.parseDate()
	}
	if kind.HasClock() && (s.accept('T') || !kind.HasDate() || s.accept(' ')) {
		nanoOfDay = s.parseTimeOfDay()
	}
	var preferred Value
	if kind.HasZone() {
		if offset, ok := s.parseOffset(); ok {
			preferred, zone = OfTime(0, offset), FixedZone(offset)
		}
	}
	if kind == DateTime && s.accept('[') {
		name, rest, closed := strings.Cut(s.rest, "]")
		s.require(closed)
		var err error
		zone, err = Zone(name)
		s.recordError(err)
		s.rest = rest
	}
	if s.failed {
		return Value{}
	}
	v := OfWallClock(kind, days, nanoOfDay, zone, preferred)
	if !preferred.IsNull() && v.Offset() != preferred.Offset() {
		s.recordError(errs.New(errs.Argument, "the zone's offset at that time is %s", formatOffset(v)))
	}
	return v
}

func (s *temporalParser) parseDuration() Value {
	sign := s.parseSign()
	s.require(s.accept('P') && s.rest != "")
	var sum DurationSum
	if n := s.countDigits(); n == 4 && strings.HasPrefix(s.rest[n:], "-") || n == 8 && (len(s.rest) == n || s.rest[n] == 'T') {
		s.parseDurationAsDateTime(&sum)
	} else {
		s.parseAmounts(&sum, "YMWD", Years, Months, Weeks, Days)
		if s.accept('T') {
			s.require(s.rest != "")
			s.parseAmounts(&sum, "HMS", Hours, Minutes, Seconds)
		}
	}
	v, err := sum.Value()
	if err == nil && sign < 0 {
		v, err = Negate(v)
	}
	s.recordError(err)
	return v
}

// parseDurationAsDateTime parses the form P2012-02-02T14:37:21.545.
func (s *temporalParser) parseDurationAsDateTime(sum *DurationSum) {
	years, months, days := s.parseNumber(4, 4), s.parseOptionalField('-', 2, 0), s.parseOptionalField('-', 2, 0)
	s.require(months <= 12 && days <= 31)
	sum.Add(OfInt(years*12+months), Months)
	sum.Add(OfInt(days), Days)
	if s.accept('T') {
		sum.Add(OfInt(s.parseTimeOfDay()), Nanoseconds)
	}
}

// parseAmounts parses numbers that each end in one of letters, and adds them to sum. The letters are ordered and optional.
func (s *temporalParser) parseAmounts(sum *DurationSum, letters string, units ...DurationUnit) {
	for i, unit := range units {
		lookahead := *s
		sign := lookahead.parseSign() | 1
		lookahead.rest = lookahead.rest[lookahead.countDigits():]
		integerText := s.rest[:len(s.rest)-len(lookahead.rest)]
		fraction := sign * lookahead.parseFraction()
		if !lookahead.accept(letters[i]) {
			continue
		}
		*s = lookahead
		count, err := strconv.ParseInt(integerText, 10, 64)
		s.require(err == nil)
		sum.Add(OfInt(count), unit)
		if unit.group == Seconds.group {
			sum.Add(OfInt(fraction*unit.size), Nanoseconds)
		} else {
			sum.Add(OfFloat(float64(fraction)/NanosPerSecond), unit)
		}
	}
}
