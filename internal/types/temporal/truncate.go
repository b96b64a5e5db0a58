package temporal

import (
	"math"
	"strings"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

// The units of truncation: those of dateUnits, and then those of clockUnits.
var (
	unitNames = []string{
		"millennium", "century", "decade", "year", "weekYear", "quarter", "month", "week",
		"day", "hour", "minute", "second", "millisecond", "microsecond",
	}
	// years is 0 for a unit that is one of the calendar's periods.
	dateUnits = [...]struct {
		calendar value.Calendar
		years    int64
	}{
		{value.ByMonth, 1000}, {value.ByMonth, 100}, {value.ByMonth, 10}, {value.ByMonth, 1}, {value.ByWeek, 1},
		{value.ByQuarter, 0}, {value.ByMonth, 0}, {value.ByWeek, 0},
	}
	clockUnits = [...]time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second, time.Millisecond, time.Microsecond}
)

// Truncate rounds the instant v down to unit, converts it to kind, and then applies the fields in entries unless that is null. A
// timezone field replaces the zone and preserves the wall-clock time.
func Truncate(kind value.Kind, unit string, v, entries value.Value, now time.Time) (value.Value, error) {
	index := indexFold(unitNames, unit)
	clockIndex := index - len(dateUnits)
	switch {
	case index < 0:
		return value.Value{}, errs.New(errs.Argument, "unknown unit %.40q: use one of %s", unit, strings.Join(unitNames, ", "))
	case clockIndex < 0 && !kind.HasDate() || clockIndex > 0 && !kind.HasClock():
		return value.Value{}, errs.New(errs.Argument, "a %s cannot be truncated to the %s", kind, unitNames[index])
	case kind.HasDate() && !v.Kind().HasDate() || (clockIndex > 0 || !kind.HasDate()) && !v.Kind().HasClock():
		return value.Value{}, errs.New(errs.Type, "cannot truncate a %s to the %s of a %s", v.Kind(), unitNames[index], kind)
	}
	var f fieldValues
	if !entries.IsNull() {
		if complete, err := f.readMap(kind, entries); !complete {
			return value.Value{}, err
		}
	}
	for name := epochSeconds; name < noField; name++ {
		if f.has(name) && (name != timezone || !kind.HasZone()) {
			return value.Value{}, errs.New(errs.Argument, "the field %s cannot be set on a truncated %s", fieldNames[name], kind)
		}
	}
	zone, err := f.resolveZone(inheritZone(kind, v))
	if err != nil {
		return value.Value{}, err
	}
	var days, nanos int64
	if kind.HasDate() {
		days = v.Days()
	}
	clock := value.OfLocalTime(0)
	if clockIndex < 0 {
		days = truncateDays(days, index)
	} else if clockIndex > 0 {
		nanos = v.NanoOfDay() - v.NanoOfDay()%int64(clockUnits[clockIndex])
		clock = value.OfTime(nanos, v.Offset()) // the offset disambiguates a time in an overlap
		f.preserveFraction(nanos % value.NanosPerSecond)
	}
	if entries.IsNull() {
		return value.OfWallClock(kind, days, nanos, zone, clock), nil
	}
	return f.buildInstant(kind, value.OfDate(days), clock, zone, now)
}

func truncateDays(days int64, index int) int64 {
	unit := dateUnits[index]
	y, period, _ := unit.calendar.Split(days)
	if unit.years > 0 {
		y, period = y/unit.years*unit.years, 1
	}
	return unit.calendar.Start(y, period)
}

// preserveFraction makes a finer subsecond field add to nanos, the fraction left by truncation, instead of replacing it.
func (f *fieldValues) preserveFraction(nanos int64) {
	if millis := nanos / 1e6; !f.has(millisecond) && (f.has(microsecond) || f.has(nanosecond)) && nanos != 0 {
		f[millisecond] = value.OfInt(millis)
	}
	if micros := nanos / 1e3 % 1e3; !f.has(microsecond) && f.has(nanosecond) && micros != 0 {
		f[microsecond] = value.OfInt(micros)
	}
}

// TruncateTicks is the vectorized Truncate. from has a date, and to has the same kind or is Date. It reports false for the cases that
// need Truncate: time zones, errors and the limits of the scale.
func TruncateTicks(out, ticks []int64, from, to *value.Scale, unit string) bool {
	index := indexFold(unitNames, unit)
	clockIndex := index - len(dateUnits)
	if index < 0 || !to.HasFixedLengthDays() && (to.Kind != value.Date || clockIndex > 0) {
		return false
	}
	size := int64(value.NanosPerDay) // nanoseconds per unit of out
	if clockIndex > 0 {
		size = max(int64(clockUnits[clockIndex]), from.Unit)
		value.FloorDivSlice(out, ticks, size/from.Unit)
	} else {
		from.Days(out, ticks)
	}
	factor := size / to.Unit
	minSteps := math.MinInt64 / factor
	for i, steps := range out {
		if clockIndex < 0 {
			steps = truncateDays(steps, index)
		}
		if steps < minSteps {
			return false
		}
		out[i] = steps * factor
	}
	return true
}
