package value

import (
	"cmp"
	"math"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// ComponentOverflow is what an integer component's function returns if the result does not fit in an int64.
const ComponentOverflow = math.MinInt64

// countSubseconds converts seconds and a nonnegative remainder to units of which a second has unitsPerSecond.
func countSubseconds(seconds, unitsPerSecond, remainder int64) int64 {
	if seconds < 0 { // the product alone may overflow although the sum does not
		seconds, remainder = seconds+1, remainder-unitsPerSecond
	}
	var c checkedMath
	if count := c.add(c.multiply(seconds, unitsPerSecond), remainder); !c.overflowed {
		return count
	}
	return ComponentOverflow
}

// component is a field of some temporal kinds. Exactly one of number and text is set.
type component struct {
	name      string
	appliesTo func(Kind) bool
	number    func(Value) int64
	text      func(Value) string
	// Set for a field that depends only on the days since 1970, or only on the nanoseconds since midnight.
	fromDays, fromNanoOfDay func(int64) int64
}

func newDayComponent(name string, part func(days int64) int64) component {
	return component{name: name, appliesTo: Kind.HasDate, fromDays: part, number: func(v Value) int64 { return part(v.Days()) }}
}

func newClockComponent(name string, part func(nanos int64) int64) component {
	return component{name: name, appliesTo: Kind.HasClock, fromNanoOfDay: part, number: func(v Value) int64 { return part(v.NanoOfDay()) }}
}

func newCalendarComponent(name string, c Calendar, part int) component {
	return newDayComponent(name, func(days int64) int64 {
		year, period, day := c.Split(days)
		switch part {
		case 0:
			return year
		case 1:
			return period
		}
		return day
	})
}

// newDurationComponent returns the component that counts unit within its group, modulo modulus unless that is 0.
func newDurationComponent(name string, unit DurationUnit, modulus int64) component {
	return component{name: name, appliesTo: func(k Kind) bool { return k == Duration }, number: func(v Value) int64 {
		count, days, seconds, nanos := v.Duration()
		switch unit.group {
		case 1:
			count = days
		case 2:
			count = seconds
		case 3:
			count = nanos
		}
		if unit.size != 1 {
			count /= unit.size
		}
		switch {
		case modulus != 0:
			return count % modulus
		case unit.group == Nanoseconds.group:
			return countSubseconds(seconds, NanosPerSecond/unit.size, count)
		}
		return count
	}}
}

func isDateTime(k Kind) bool { return k == DateTime }

func formatOffset(v Value) string { return string(appendOffset(nil, v.Offset())) }

// components is keyed by each name, both as documented and in lower case.
var components = func() map[string]*component {
	all := []component{
		newCalendarComponent("year", ByMonth, 0), newCalendarComponent("month", ByMonth, 1), newCalendarComponent("day", ByMonth, 2),
		newCalendarComponent("weekYear", ByWeek, 0), newCalendarComponent("week", ByWeek, 1), newDayComponent("dayOfWeek", getISOWeekday),
		newDayComponent("weekDay", getISOWeekday),
		newCalendarComponent("quarter", ByQuarter, 1), newCalendarComponent("dayOfQuarter", ByQuarter, 2),
		newCalendarComponent("quarterDay", ByQuarter, 2),
		newCalendarComponent("ordinalDay", ByOrdinal, 2),
		newClockComponent("hour", func(n int64) int64 { return n / 3600e9 }),
		newClockComponent("minute", func(n int64) int64 { return n / 60e9 % 60 }),
		newClockComponent("second", func(n int64) int64 { return n / 1e9 % 60 }),
		newClockComponent("millisecond", func(n int64) int64 { return n / 1e6 % 1e3 }),
		newClockComponent("microsecond", func(n int64) int64 { return n / 1e3 % 1e6 }),
		newClockComponent("nanosecond", func(n int64) int64 { return n % 1e9 }),
		{name: "timezone", appliesTo: Kind.HasZone, text: func(v Value) string { return cmp.Or(v.ZoneName(), formatOffset(v)) }},
		{name: "offset", appliesTo: Kind.HasZone, text: formatOffset},
		{name: "offsetMinutes", appliesTo: Kind.HasZone, number: func(v Value) int64 { return int64(v.Offset() / 60) }},
		{name: "offsetSeconds", appliesTo: Kind.HasZone, number: func(v Value) int64 { return int64(v.Offset()) }},
		{name: "epochSeconds", appliesTo: isDateTime, number: Value.Int},
		{
			name: "epochMillis", appliesTo: isDateTime,
			number: func(v Value) int64 { return countSubseconds(v.Int(), 1e3, int64(v.aux)/1e6) },
		},
		newDurationComponent("years", Years, 0), newDurationComponent("quarters", Quarters, 0), newDurationComponent("months", Months, 0),
		newDurationComponent("weeks", Weeks, 0), newDurationComponent("days", Days, 0),
		newDurationComponent("hours", Hours, 0), newDurationComponent("minutes", Minutes, 0), newDurationComponent("seconds", Seconds, 0),
		newDurationComponent("milliseconds", Milliseconds, 0), newDurationComponent("microseconds", Microseconds, 0),
		newDurationComponent("nanoseconds", Nanoseconds, 0),
		newDurationComponent("quartersOfYear", Quarters, 4), newDurationComponent("monthsOfYear", Months, 12),
		newDurationComponent("monthsOfQuarter", Months, 3),
		newDurationComponent("daysOfWeek", Days, 7), newDurationComponent("minutesOfHour", Minutes, 60),
		newDurationComponent("secondsOfMinute", Seconds, 60),
		newDurationComponent("millisecondsOfSecond", Milliseconds, 1e3), newDurationComponent("microsecondsOfSecond", Microseconds, 1e6),
		newDurationComponent("nanosecondsOfSecond", Nanoseconds, 1e9),
	}
	byName := map[string]*component{}
	for _, c := range all {
		byName[c.name], byName[strings.ToLower(c.name)] = &c, &c
	}
	return byName
}()

func findComponent(kind Kind, name string) *component {
	c := components[name]
	if c == nil {
		c = components[strings.ToLower(name)]
	}
	if c == nil || !c.appliesTo(kind) {
		return nil
	}
	return c
}

// Component returns a field of a temporal value or a point, such as year or months, in any letter case.
func Component(v Value, name string) (Value, error) {
	c := findComponent(v.kind, name)
	switch {
	case v.kind == Null:
		return v, nil
	case v.kind == Point:
		return v.Point().getField(name)
	case c == nil:
		return Value{}, errs.New(errs.Type, "%s has no field %s", v.kind, name)
	case c.text != nil:
		return OfString(c.text(v)), nil
	}
	if number := c.number(v); number != ComponentOverflow {
		return OfInt(number), nil
	}
	return Value{}, errs.New(errs.Arithmetic, "integer overflow: the field %s of %s does not fit in 64 bits", name, v)
}

// ComponentType returns the type of a temporal kind's field, or false if it has none of that name.
func ComponentType(kind Kind, name string) (Type, bool) {
	c := findComponent(kind, name)
	switch {
	case kind == Point:
		fieldKind, found := pointFieldKinds[strings.ToLower(name)]
		return Of(fieldKind), found
	case c == nil:
		return Type{}, false
	case c.text != nil:
		return Of(String), true
	}
	return Of(Int), true
}

// IntComponent returns the function that extracts the integer field name from values of kind, or nil if there is no such field.
func IntComponent(kind Kind, name string) func(Value) int64 {
	if c := findComponent(kind, name); c != nil {
		return c.number
	}
	return nil
}

// Components writes the integer field name of each of ticks to out.
func (s *Scale) Components(out, ticks []int64, name string, memo *DayMemo) {
	switch c := findComponent(s.Kind, name); {
	case c.fromDays != nil:
		s.Days(out, ticks)
		memo.Map(out, c.fromDays)
	case c.fromNanoOfDay != nil && s.HasFixedLengthDays():
		s.Days(out, ticks)
		perDay := NanosPerDay / s.Unit
		for i, tick := range ticks {
			out[i] = c.fromNanoOfDay((tick - out[i]*perDay) * s.Unit)
		}
	default:
		for i, tick := range ticks {
			out[i] = c.number(s.Value(tick))
		}
	}
}
