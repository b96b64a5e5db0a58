package csvfile

import (
	"strings"
	"time"
)

// dateTimeParts is a parsed date, time of day or both, before the date's field order is known.
type dateTimeParts struct {
	parts       [3]int
	digitCounts [3]int // digit count of each part; 0 for a month name
	separator   byte   // between the numbers of a date without a month name
	hasDate     bool
	nanos       int64 // nanoseconds since midnight
	offset      int   // seconds east of UTC
	flags       flagSet
}

// cursor is the unparsed suffix of a cell.
type cursor string

func (c *cursor) consumePrefix(prefix string) bool {
	if len(*c) < len(prefix) || !strings.EqualFold(string(*c)[:len(prefix)], prefix) {
		return false
	}
	*c = (*c)[len(prefix):]
	return true
}

func (c *cursor) consumeByte(b byte) bool {
	if *c == "" || (*c)[0] != b {
		return false
	}
	*c = (*c)[1:]
	return true
}

func (c *cursor) readDigits(maxDigits int) (n, digitCount int) {
	for ; digitCount < min(maxDigits, len(*c)) && (*c)[digitCount]-'0' <= 9; digitCount++ {
		n = 10*n + int((*c)[digitCount]-'0')
	}
	*c = (*c)[digitCount:]
	return n, digitCount
}

// readMonthName consumes a full or abbreviated English month name and returns its number, or 0.
func (c *cursor) readMonthName() int {
	for month := time.January; month <= time.December; month++ {
		name := month.String()
		if c.consumePrefix(name) || month == time.September && c.consumePrefix("Sept") || c.consumePrefix(name[:3]) {
			c.consumeByte('.')
			return int(month)
		}
	}
	return 0
}

func (p *dateTimeParts) parse(cell string) bool {
	*p = dateTimeParts{}
	c := cursor(cell)
	if len(cell) > 3 && (cell[1] == ':' || cell[2] == ':') {
		return p.parseTimeOfDay(&c) && c == ""
	}
	if p.hasDate = p.parseDate(&c); !p.hasDate || c == "" {
		p.flags |= hasNoZone
		return p.hasDate
	}
	c.consumeByte(',')
	return (c.consumeByte(' ') || c.consumeByte('T')) && p.parseTimeOfDay(&c) && p.parseZone(&c) && c == ""
}

func (p *dateTimeParts) parseDate(c *cursor) bool {
	var separators [2]byte
	for i := range p.parts {
		if p.parts[i], p.digitCounts[i] = c.readDigits(4); p.digitCounts[i] == 0 && i < 2 {
			p.parts[i] = c.readMonthName()
		}
		if p.digitCounts[i] == 0 && p.parts[i] == 0 || p.digitCounts[i] == 3 {
			return false
		}
		if i == 2 {
			break
		}
		if *c == "" || strings.IndexByte("-/. ,", (*c)[0]) < 0 {
			return false
		}
		separators[i], *c = (*c)[0], (*c)[1:]
		c.consumeByte(' ')
	}
	if p.digitCounts[0] == 0 || p.digitCounts[1] == 0 {
		return p.digitCounts[0] != p.digitCounts[1]
	}
	p.separator = separators[0]
	if p.separator == '.' && p.digitCounts[0] != 4 && p.digitCounts[2] != 4 && p.digitCounts != [3]int{2, 2, 2} {
		return false // a version, such as 1.2.10
	}
	return separators[0] == separators[1] && separators[0] != ' ' && separators[0] != ','
}

func (p *dateTimeParts) parseTimeOfDay(c *cursor) bool {
	hour, digitCount := c.readDigits(2)
	if digitCount == 0 || !c.consumeByte(':') {
		return false
	}
	minute, digitCount := c.readDigits(2)
	second, fraction := 0, 0
	if digitCount == 2 && c.consumeByte(':') {
		second, digitCount = c.readDigits(2)
		if p.flags |= hasSeconds; c.consumeByte('.') || c.consumeByte(',') {
			var digits int
			if fraction, digits = c.readDigits(9); digits == 0 {
				return false
			}
			for ; digits < 9; digits++ {
				fraction *= 10
			}
		}
	}
	if *c != "" && !p.parseMeridiem(c, &hour) {
		return false
	}
	if p.flags |= hasTime; fraction%1000 != 0 {
		p.flags |= hasNanos
	}
	p.nanos = int64((hour*60+minute)*60+second)*int64(time.Second) + int64(fraction)
	return digitCount == 2 && hour < 24 && minute < 60 && second < 60
}

func (p *dateTimeParts) parseMeridiem(c *cursor, hour *int) bool {
	rest := *c
	_ = rest.consumeByte(' ') || rest.consumePrefix("\u202F")
	am := rest.consumePrefix("AM")
	if !am && !rest.consumePrefix("PM") {
		return true
	}
	isValid := *hour >= 1 && *hour <= 12
	if *c, *hour = rest, *hour%12; !am {
		*hour += 12
	}
	p.flags |= hasSeconds // AM or PM rules out a score or a ratio, as seconds do
	return isValid
}

func (p *dateTimeParts) parseZone(c *cursor) bool {
	if *c == "" {
		p.flags |= hasNoZone
		return true
	}
	p.flags |= hasZone
	c.consumeByte(' ')
	if (c.consumePrefix("Z") || c.consumePrefix("UTC") || c.consumePrefix("GMT")) && *c == "" {
		return true
	}
	negative := c.consumeByte('-')
	if !negative && !c.consumeByte('+') {
		return false
	}
	hours, digitCount := c.readDigits(2)
	c.consumeByte(':')
	minutes, minuteDigitCount := c.readDigits(2)
	if p.offset = (hours*60 + minutes) * 60; negative {
		p.offset = -p.offset
	}
	return digitCount == 2 && minuteDigitCount != 1 && hours*60+minutes <= 18*60 && minutes < 60
}

// hasExplicitOrder reports whether a leading four-digit year or a month name determines the field order.
func (p *dateTimeParts) hasExplicitOrder() bool {
	return p.digitCounts[0] == 4 || p.digitCounts[0] == 0 || p.digitCounts[1] == 0
}

// Programs disagree on the century of the two-digit years in this range, so they need Options.FirstYear.
const minAmbiguousYear, maxAmbiguousYear = 30, 68

// defaultFirstYear is the default of Options.FirstYear.
const defaultFirstYear = 1969

// hasAmbiguousCentury reports whether the date, read in order, has a two-digit year that needs Options.FirstYear.
func (p *dateTimeParts) hasAmbiguousCentury(order formatSet) bool {
	i, _, _ := p.getFieldIndexes(order)
	return p.digitCounts[i] == 2 && p.parts[i] >= minAmbiguousYear && p.parts[i] <= maxAmbiguousYear
}

// getFieldIndexes returns the indexes of the date's fields in parts. order applies unless the date has an explicit one.
func (p *dateTimeParts) getFieldIndexes(order formatSet) (yearIndex, monthIndex, dayIndex int) {
	switch {
	case p.digitCounts[0] == 4:
		order = yearFirst
	case p.digitCounts[0] == 0:
		order = monthFirst
	case p.digitCounts[1] == 0 && order != yearFirst:
		order = dayFirst
	}
	switch order {
	case yearFirst:
		return 0, 1, 2
	case monthFirst:
		return 2, 0, 1
	}
	return 2, 1, 0
}

// toEpochDays returns the date as days since 1970-01-01, and whether it is valid. A two-digit year is among the 100 from firstYear.
func (p *dateTimeParts) toEpochDays(order formatSet, firstYear int) (int64, bool) {
	yearIndex, monthIndex, dayIndex := p.getFieldIndexes(order)
	year, month, day := p.parts[yearIndex], p.parts[monthIndex], p.parts[dayIndex]
	if p.digitCounts[yearIndex] == 2 {
		year = firstYear + (year+100-firstYear%100)%100
	}
	if !p.hasDate || p.digitCounts[yearIndex] < 2 || p.digitCounts[monthIndex] > 2 || p.digitCounts[dayIndex] > 2 ||
		month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date.Unix() / (24 * 60 * 60), day <= 28 || date.Day() == day
}
