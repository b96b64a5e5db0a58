// Package temporal builds dates, times and durations from fields and from each other, as Cypher's temporal functions do.
package temporal

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

type field uint8

const (
	year field = iota
	month
	day
	week
	dayOfWeek
	quarter
	dayOfQuarter
	ordinalDay
	hour
	minute
	second
	millisecond
	microsecond
	nanosecond
	epochSeconds
	epochMillis
	timezone
	baseDate // the last three fields hold a value that supplies defaults for the others
	baseTime
	baseDateTime
	noField // never set
)

var fieldNames = [...]string{
	"year", "month", "day", "week", "dayOfWeek", "quarter", "dayOfQuarter", "ordinalDay", "hour", "minute", "second",
	"millisecond", "microsecond", "nanosecond", "epochSeconds", "epochMillis", "timezone", "date", "time", "datetime",
}

var calendarFields = [...]struct{ period, day field }{
	value.ByMonth: {month, day}, value.ByWeek: {week, dayOfWeek}, value.ByQuarter: {quarter, dayOfQuarter},
	value.ByOrdinal: {noField, ordinalDay},
}

// fieldValues holds the entries of a constructor's map. An omitted field is null.
type fieldValues [noField + 1]value.Value

func (f *fieldValues) has(name field) bool { return !f[name].IsNull() }

func (f *fieldValues) getOrDefault(name field, defaultValue int64) int64 {
	if f.has(name) {
		return f[name].Int()
	}
	return defaultValue
}

// indexFold returns the index of name in names, ignoring letter case, or -1.
func indexFold(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	for i, candidate := range names {
		if len(candidate) == len(name) && strings.EqualFold(candidate, name) {
			return i
		}
	}
	return -1
}

func (name field) belongsTo(kind value.Kind) bool {
	switch {
	case name <= ordinalDay || name == baseDate:
		return kind.HasDate()
	case name <= nanosecond || name == baseTime:
		return kind.HasClock()
	case name == baseDateTime:
		return kind.HasDate() && kind.HasClock()
	}
	return name == timezone || kind == value.DateTime
}

func (name field) acceptsKind(kind value.Kind) bool {
	switch name {
	case timezone:
		return kind == value.String
	case baseDate:
		return kind.HasDate()
	case baseTime:
		return kind.HasClock()
	case baseDateTime:
		return kind.HasDate() && kind.HasClock()
	}
	return kind == value.Int
}

// readMap fills f from the map entries, and reports whether no entry is null.
func (f *fieldValues) readMap(kind value.Kind, entries value.Value) (complete bool, err error) {
	keys, values := entries.Entries()
	complete = true
	for i, key := range keys {
		switch index, v := indexFold(fieldNames[:], key), values[i]; {
		case index < 0 || !field(index).belongsTo(kind):
			return false, errs.New(errs.Argument, "a %s has no field %s", kind, value.QuoteName(key))
		case v.IsNull():
			complete = false
		case !field(index).acceptsKind(v.Kind()):
			return false, errs.New(errs.Type, "the field %s of a %s cannot be %s", key, kind, v.Kind())
		default:
			f[index] = v
		}
	}
	return complete, nil
}

func (f *fieldValues) resolveZone(defaultValue *time.Location) (*time.Location, error) {
	if f.has(timezone) {
		return value.Zone(f[timezone].Str())
	}
	return defaultValue, nil
}

func selectFirstNonNull(a, b value.Value) value.Value {
	if a.IsNull() {
		return b
	}
	return a
}

// At returns the wall-clock value of t as an instant of kind.
func At(kind value.Kind, t time.Time) value.Value {
	v, _ := Convert(kind, value.OfDateTime(t)) // a DateTime has every part
	return v
}

// Convert returns the parts of the instant v that kind has. A missing zone is UTC, and a missing time is midnight.
func Convert(kind value.Kind, v value.Value) (value.Value, error) {
	switch {
	case v.Kind() == kind:
		return v, nil
	case kind.HasDate() && v.Kind().HasDate():
		return value.OfWallClock(kind, v.Days(), v.NanoOfDay(), v.Location(), v), nil
	case kind == value.LocalTime && v.Kind().HasClock():
		return value.OfLocalTime(v.NanoOfDay()), nil
	case kind == value.Time && v.Kind().HasClock():
		return value.OfTime(v.NanoOfDay(), v.Offset()), nil
	}
	return value.Value{}, errs.New(errs.Type, "cannot convert a %[2]s to a %[1]s", kind, v.Kind())
}

// BuildDates is the vectorized Build for integer day, month and year columns. It reports false for other keys, and on any error.
func BuildDates(days []int64, keys []string, fields [][]int64) (ok bool) {
	if !slices.Equal(keys, []string{"day", "month", "year"}) {
		return false
	}
	for i := range days {
		var err error
		if days[i], err = value.ByMonth.Join(fields[2][i], fields[1][i], fields[0][i]); err != nil {
			return false
		}
	}
	return true
}

// Build constructs an instant from a map of fields, or null if a field is null. It uses now for a map with only a timezone, and for
// the offset of a Time in a named zone.
func Build(kind value.Kind, entries value.Value, now time.Time) (value.Value, error) {
	var f fieldValues
	if complete, err := f.readMap(kind, entries); !complete {
		return value.Value{}, err
	}
	zone, err := f.resolveZone(time.UTC)
	switch {
	case err != nil:
		return value.Value{}, err
	case f.has(timezone) && entries.Len() == 1:
		return At(kind, now.In(zone)), nil
	case f.has(timezone) && !kind.HasZone():
		return value.Value{}, errs.New(errs.Argument, "a %s takes a timezone only as its only field, for the current time", kind)
	}
	if err := f.readEpoch(); err != nil {
		return value.Value{}, err
	}
	if f.has(baseDateTime) && (f.has(baseDate) || f.has(baseTime)) {
		return value.Value{}, newFieldConflictError("datetime", "date or time")
	}
	date, clock := selectFirstNonNull(f[baseDateTime], f[baseDate]), selectFirstNonNull(f[baseDateTime], f[baseTime])
	if !clock.Kind().HasZone() {
		return f.buildInstant(kind, date, clock, zone, now)
	}
	// A zoned time is converted to the new zone, preserving its instant.
	v, err := f.buildInstant(kind, date, clock, inheritZone(kind, clock), now)
	switch {
	case err != nil || !f.has(timezone):
		return v, err
	case kind == value.DateTime:
		return value.OfDateTime(v.Time().In(zone)), nil
	}
	offset := At(kind, now.In(zone)).Offset()
	_, nanos := value.FloorDiv(v.NanoOfDay()+int64(offset-v.Offset())*value.NanosPerSecond, value.NanosPerDay)
	return value.OfTime(nanos, offset), nil
}

// inheritZone returns the zone that a value of kind inherits from v.
func inheritZone(kind value.Kind, v value.Value) *time.Location {
	if kind == value.Time {
		return value.FixedZone(v.Offset())
	}
	return v.Location()
}

func newFieldConflictError(a, b string) error {
	return errs.New(errs.Argument, "the field %s cannot be given together with %s", a, b)
}

func newMissingFieldError(given, missing field) error {
	return errs.New(errs.Argument, "the field %s cannot be given without %s", fieldNames[given], fieldNames[missing])
}

// readEpoch converts epochSeconds or epochMillis to the datetime field.
func (f *fieldValues) readEpoch() (err error) {
	if !f.has(epochSeconds) && !f.has(epochMillis) {
		return nil
	}
	if f.has(baseDateTime) || f.has(epochSeconds) && f.has(epochMillis) {
		return newFieldConflictError("epochSeconds or epochMillis", "the other, or datetime")
	}
	seconds, millis := value.FloorDiv(f.getOrDefault(epochMillis, 0), 1000)
	f[baseDateTime], err = value.OfEpoch(f.getOrDefault(epochSeconds, seconds), millis*1e6, time.UTC)
	return err
}

// buildInstant applies f to date and clock, either of which may be null, and interprets the result in zone.
func (f *fieldValues) buildInstant(
	kind value.Kind, date, clock value.Value, zone *time.Location, now time.Time,
) (v value.Value, err error) {
	var days int64
	switch {
	case kind.HasDate():
		days, err = f.computeDays(date)
	case clock.IsNull() && !f.has(hour):
		err = errs.New(errs.Argument, "a %s needs the field hour or time", kind)
	}
	nanoOfDay, clockErr := f.computeNanoOfDay(clock)
	switch {
	case err != nil || clockErr != nil:
		return v, cmp.Or(err, clockErr)
	case kind == value.Time:
		return value.OfTime(nanoOfDay, At(kind, now.In(zone)).Offset()), nil
	}
	return value.OfWallClock(kind, days, nanoOfDay, zone, clock), nil
}

func (f *fieldValues) selectCalendar() (value.Calendar, error) {
	chosen, selectedBy := value.ByMonth, noField
	for c, names := range calendarFields {
		for _, name := range [...]field{names.period, names.day} {
			if !f.has(name) {
				continue
			}
			if selectedBy != noField && chosen != value.Calendar(c) {
				return 0, newFieldConflictError(fieldNames[name], fieldNames[selectedBy])
			}
			chosen, selectedBy = value.Calendar(c), name
		}
	}
	return chosen, nil
}

func (f *fieldValues) computeDays(base value.Value) (int64, error) {
	c, err := f.selectCalendar()
	if err != nil {
		return 0, err
	}
	names := calendarFields[c]
	y, period, d := int64(0), int64(1), int64(1)
	switch {
	case !base.IsNull():
		y, period, d = c.Split(base.Days())
	case !f.has(year):
		return 0, errs.New(errs.Argument, "a date needs the field year or date")
	case f.has(names.day) && !f.has(names.period) && c != value.ByOrdinal:
		return 0, newMissingFieldError(names.day, names.period)
	case f.has(hour) && !f.has(names.day):
		return 0, newMissingFieldError(hour, names.day)
	}
	if base.IsNull() || f.has(names.day) || c == value.ByWeek {
		return c.Join(f.getOrDefault(year, y), f.getOrDefault(names.period, period), f.getOrDefault(names.day, d))
	}
	// A day inherited from base is shifted by months, and so is clamped to a shorter month.
	_, err = c.Join(f.getOrDefault(year, y), f.getOrDefault(names.period, period), 1)
	months := f.getOrDefault(names.period, period) - period
	if c == value.ByQuarter {
		months *= 3
	}
	return value.AddMonths(base.Days(), 12*(f.getOrDefault(year, y)-y)+months), err
}

func (f *fieldValues) computeNanoOfDay(base value.Value) (int64, error) {
	seconds, nanos := value.FloorDiv(base.NanoOfDay(), value.NanosPerSecond)
	var sum int64
	for i, part := range [...]struct{ inherited, count int64 }{{seconds / 3600, 24}, {seconds / 60 % 60, 60}, {seconds % 60, 60}} {
		name := hour + field(i)
		if name > hour && f.has(name) && !f.has(name-1) && base.IsNull() {
			return 0, newMissingFieldError(name, name-1)
		}
		if err := value.CheckField(fieldNames[name], f.getOrDefault(name, part.inherited), 0, part.count-1); err != nil {
			return 0, err
		}
		sum = sum*part.count + f.getOrDefault(name, part.inherited)
	}
	// Each subsecond field is bounded by the previous one that is set. The first replaces base's fraction.
	limit := int64(value.NanosPerSecond)
	for i, unit := range [...]int64{1e6, 1e3, 1} {
		name := millisecond + field(i)
		if !f.has(name) {
			continue
		}
		if !f.has(second) && base.IsNull() {
			return 0, newMissingFieldError(name, second)
		}
		if err := value.CheckField(fieldNames[name], f[name].Int(), 0, limit/unit-1); err != nil {
			return 0, err
		}
		if limit == value.NanosPerSecond {
			nanos = 0
		}
		nanos, limit = nanos+f[name].Int()*unit, unit
	}
	return sum*value.NanosPerSecond + nanos, nil
}
