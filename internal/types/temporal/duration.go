package temporal

import (
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

var (
	durationNames = []string{
		"years", "quarters", "months", "weeks", "days", "hours", "minutes", "seconds", "milliseconds", "microseconds", "nanoseconds",
	}
	durationUnits = []value.DurationUnit{
		value.Years, value.Quarters, value.Months, value.Weeks, value.Days, value.Hours, value.Minutes, value.Seconds,
		value.Milliseconds, value.Microseconds, value.Nanoseconds,
	}
)

// BuildDuration constructs a duration from a map of units to amounts, or null if an amount is null.
func BuildDuration(entries value.Value) (value.Value, error) {
	var sum value.DurationSum
	keys, amounts := entries.Entries()
	complete := true
	for i, key := range keys {
		switch index := indexFold(durationNames, key); {
		case index < 0:
			return value.Value{}, errs.New(errs.Argument, "a DURATION has no field %s: use %s", value.QuoteName(key),
				strings.Join(durationNames, ", "))
		case amounts[i].IsNull():
			complete = false
		case !amounts[i].Kind().IsNumber():
			return value.Value{}, errs.New(errs.Type, "the field %s of a DURATION cannot be %s", key, amounts[i].Kind())
		default:
			sum.Add(amounts[i], durationUnits[index])
		}
	}
	if !complete {
		return value.Value{}, nil
	}
	return sum.Value()
}

// BuildDurations is the vectorized BuildDuration, with a column of integer amounts for each key. It reports false on any error.
func BuildDurations(out []value.Value, keys []string, amounts [][]int64) (ok bool) {
	units := make([]value.DurationUnit, len(keys))
	for i, key := range keys {
		index := indexFold(durationNames, key)
		if index < 0 {
			return false
		}
		units[i] = durationUnits[index]
	}
	return value.SumDurations(out, units, amounts)
}

// alignZones converts from and to into DateTimes in from's zone. Each takes a missing date or zone from the other.
func alignZones(from, to value.Value) (start, end value.Value) {
	if from.Kind() == to.Kind() && from.Kind().HasDate() && from.Location() == to.Location() {
		return from, to // no part is missing, and values without a zone already count as UTC
	}
	completeValue := func(v, other value.Value) value.Value {
		var days int64
		if v.Kind().HasDate() {
			days = v.Days()
		} else if other.Kind().HasDate() {
			days = other.Days()
		}
		zone := v.Location()
		if !v.Kind().HasZone() {
			zone = other.Location()
		}
		return value.OfWallClock(value.DateTime, days, v.NanoOfDay(), zone, v)
	}
	start = completeValue(from, to)
	return start, value.OfDateTime(completeValue(to, from).Time().In(start.Location()))
}

// findCompleteDayRange returns the dates of start and end, excluding an incomplete last day.
func findCompleteDayRange(start, end value.Value) (from, to int64) {
	from, to = start.Days(), end.Days()
	switch {
	case to > from && end.NanoOfDay() < start.NanoOfDay():
		to--
	case to < from && end.NanoOfDay() > start.NanoOfDay():
		to++
	}
	return from, to
}

func countMonthsBetween(from, to int64) int64 {
	getPosition := func(days int64) int64 {
		y, m, d := value.ByMonth.Split(days)
		return (y*12+m)*32 + d
	}
	return (getPosition(to) - getPosition(from)) / 32
}

func replaceDate(v value.Value, days int64) value.Value {
	return value.OfWallClock(value.DateTime, days, v.NanoOfDay(), v.Location(), v)
}

func buildDurationBetween(months, days int64, start, end value.Value) value.Value {
	from, to := start.Time(), end.Time()
	return value.OfDuration(months, days, to.Unix()-from.Unix(), int64(to.Nanosecond()-from.Nanosecond()))
}

func haveBothDates(from, to value.Value) bool { return from.Kind().HasDate() && to.Kind().HasDate() }

func areBothDates(from, to value.Value) bool {
	return from.Kind() == value.Date && to.Kind() == value.Date
}

// Between returns the complete months, then the complete days, and then the seconds between two instants.
func Between(from, to value.Value) value.Value {
	if !haveBothDates(from, to) {
		return InSeconds(from, to)
	}
	if areBothDates(from, to) {
		months := countMonthsBetween(from.Days(), to.Days())
		return value.OfDuration(months, to.Days()-value.AddMonths(from.Days(), months), 0, 0)
	}
	start, end := alignZones(from, to)
	months := countMonthsBetween(findCompleteDayRange(start, end))
	start = replaceDate(start, value.AddMonths(start.Days(), months))
	firstDay, lastDay := findCompleteDayRange(start, end)
	return buildDurationBetween(months, lastDay-firstDay, replaceDate(start, lastDay), end)
}

// InMonths returns the complete months between two instants.
func InMonths(from, to value.Value) value.Value {
	return value.OfDuration(countMonthsBetween(findCompleteDayRange(alignZones(from, to))), 0, 0, 0)
}

// InDays returns the complete days between two instants.
func InDays(from, to value.Value) value.Value {
	if areBothDates(from, to) {
		return value.OfDuration(0, to.Days()-from.Days(), 0, 0)
	}
	if !haveBothDates(from, to) {
		return value.OfDuration(0, 0, 0, 0)
	}
	firstDay, lastDay := findCompleteDayRange(alignZones(from, to))
	return value.OfDuration(0, lastDay-firstDay, 0, 0)
}

// InSeconds returns the exact time from one instant to another.
func InSeconds(from, to value.Value) value.Value {
	start, end := alignZones(from, to)
	return buildDurationBetween(0, 0, start, end)
}
