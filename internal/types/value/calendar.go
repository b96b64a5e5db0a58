package value

import (
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// Calendar is a way to identify a day within a year.
type Calendar uint8

// The calendars.
const (
	ByMonth   Calendar = iota // month, and day of the month
	ByWeek                    // ISO week of the week-based year, and day of the week
	ByQuarter                 // quarter, and day of the quarter
	ByOrdinal                 // one period, and day of the year
)

// Names returns the Cypher field names of the calendar's period and day. ByOrdinal's period has no name.
func (c Calendar) Names() (period, day string) {
	names := [...][2]string{{"month", "day"}, {"week", "dayOfWeek"}, {"quarter", "dayOfQuarter"}, {"", "ordinalDay"}}
	return names[c][0], names[c][1]
}

// Split converts days since 1970-01-01 to a year, a period and a day within the period.
func (c Calendar) Split(days int64) (year, period, day int64) {
	if c == ByWeek {
		day = getISOWeekday(days)
		thursday := days - day + 4 // a week belongs to its Thursday's year
		year, _, _ = convertDaysToCivil(thursday)
		return year, (thursday-getMonthStartDays(year, 1))/7 + 1, day
	}
	year, period, day = convertDaysToCivil(days)
	switch c {
	case ByOrdinal:
		return year, 1, days - getMonthStartDays(year, 1) + 1
	case ByQuarter:
		period = (period + 2) / 3
		return year, period, days - c.Start(year, period) + 1
	}
	return year, period, day
}

// The calendar repeats every 400 years. Counted from March 1, eraOffset eras before year 0,
// every year is positive and ends with its leap day.
const (
	daysPerEra   = 146_097
	eraOffset    = 1 << 24
	eraEpochDays = -719_468 - eraOffset*daysPerEra
)

// convertDaysToCivil converts days since 1970-01-01 to a Gregorian date, by Neri and Schneider's algorithm.
func convertDaysToCivil(days int64) (year, month, day int64) {
	quarterDays := 4*uint64(days-eraEpochDays) + 3
	century, inCentury := quarterDays/daysPerEra, uint32(quarterDays%daysPerEra)|3
	inYear := inCentury % 1461 / 4
	sinceMarch := (5*inYear + 2) / 153
	nextYear := (sinceMarch + 6) / 16 // 1 for January and February
	return int64(100*century) + int64(inCentury/1461+nextYear) - 400*eraOffset, int64(sinceMarch + 3 - 12*nextYear),
		int64(inYear - (153*sinceMarch+2)/5 + 1)
}

// getMonthStartDays returns the first day of month in days since 1970-01-01. month may overflow into other years.
func getMonthStartDays(year, month int64) int64 {
	months := uint64((year+400*eraOffset)*12 + month - 3)
	years, sinceMarch := months/12, months%12
	return int64(365*years+years/4-years/100+years/400+(153*sinceMarch+2)/5) + eraEpochDays
}

// Start returns the first day of a period, in days since 1970-01-01. period may overflow into other years.
func (c Calendar) Start(year, period int64) int64 {
	switch c {
	case ByWeek:
		fourth := ByMonth.Start(year, 1) + 3 // week 1 is the one with January 4
		return fourth - getISOWeekday(fourth) + 1 + 7*(period-1)
	case ByQuarter:
		period = 3*period - 2
	case ByOrdinal:
		period = 12*period - 11
	}
	return getMonthStartDays(year, period)
}

// Join is the inverse of Split. It returns an error for a date that does not exist.
func (c Calendar) Join(year, period, day int64) (int64, error) {
	if c == ByMonth && -MaxYear <= year && year <= MaxYear && 1 <= period && period <= 12 && 1 <= day && day <= 28 {
		return getMonthStartDays(year, period) + day - 1, nil
	}
	periodName, dayName := c.Names()
	if err := CheckField("year", year, -MaxYear, MaxYear); err != nil {
		return 0, err
	}
	periods := [...]int64{12, 52, 4, 1}[c]
	if c == ByWeek {
		periods = (c.Start(year+1, 1) - c.Start(year, 1)) / 7
	}
	if err := CheckField(periodName, period, 1, periods); err != nil {
		return 0, err
	}
	start := c.Start(year, period)
	return start + day - 1, CheckField(dayName, day, 1, c.Start(year, period+1)-start)
}

// CheckField returns an error if the date or time field is outside [minValue, maxValue].
func CheckField(name string, field, minValue, maxValue int64) error {
	if field < minValue || field > maxValue {
		return newFieldRangeError(name, field, minValue, maxValue)
	}
	return nil
}

func newFieldRangeError(name string, field, minValue, maxValue int64) error {
	return errs.New(errs.Argument, "%s must be from %d to %d, but got %d", name, minValue, maxValue, field)
}

func convertDaysToTime(days int64) time.Time { return time.Unix(days*SecondsPerDay, 0).UTC() }

// getISOWeekday returns the day of the week, from 1 for Monday.
func getISOWeekday(days int64) int64 {
	_, sinceMonday := FloorDiv(days+3, 7)
	return sinceMonday + 1
}

// AddMonths adds months to a date in days since 1970-01-01. It clamps the day to the length of the resulting month.
func AddMonths(days, months int64) int64 {
	if months == 0 {
		return days
	}
	year, month, day := convertDaysToCivil(days)
	return min(getMonthStartDays(year, month+months)+day, getMonthStartDays(year, month+months+1)) - 1
}
