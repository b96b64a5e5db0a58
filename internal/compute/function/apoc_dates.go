package function

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

func buildApocDateFuncs() []*Func {
	return []*Func{
		{
			Signature: "apoc.date.format(time: INTEGER, unit?: STRING, format?: STRING, timezone?: STRING): STRING", row: formatEpochTime,
			Doc: "A time since 1970 in the unit 'ms' (the default), 's', 'm', 'h' or 'd', as text. The format is a Java SimpleDateFormat " +
				"of the letters yMdEHhmsSaZXz, by default 'yyyy-MM-dd HH:mm:ss'. The zone is UTC by default.",
		},
		{
			Signature: "apoc.date.parse(text: STRING, unit?: STRING, format?: STRING, timezone?: STRING): INTEGER", row: parseEpochTime,
			Doc: "The inverse of apoc.date.format(). As in Java, a field that is out of range carries over, and trailing text is ignored.",
		},
	}
}

var unitMillis = map[string]int64{
	"ms": 1, "milli": 1, "millis": 1, "milliseconds": 1, "s": 1000, "second": 1000, "seconds": 1000,
	"m": 60_000, "minute": 60_000, "minutes": 60_000, "h": 3_600_000, "hour": 3_600_000, "hours": 3_600_000,
	"d": 86_400_000, "day": 86_400_000, "days": 86_400_000,
}

// dateField is a run of one pattern letter, or literal text if letter is 0.
type dateField struct {
	letter  byte
	width   int
	literal string
}

func (f dateField) isNumeric() bool {
	return strings.IndexByte("ydHhmsS", f.letter) >= 0 || f.letter == 'M' && f.width < 3
}

// getDateArgs returns the optional arguments of apoc.date functions. The call has failed if zone is nil.
func (c *call) getDateArgs() (millisPerUnit int64, fields []dateField, zone *time.Location) {
	const maxFormatBytes = 1000
	texts := [...]string{"ms", "yyyy-MM-dd HH:mm:ss", "UTC"}
	for i, arg := range c.args[1:] {
		if arg.Str() != "" {
			texts[i] = arg.Str()
		}
	}
	if millisPerUnit = unitMillis[strings.ToLower(texts[0])]; millisPerUnit == 0 {
		c.fail(errs.Argument, "unknown unit %.40q: use ms, s, m, h or d", texts[0])
		return 0, nil, nil
	}
	fields, ok := parseDateFormat(texts[1][:min(len(texts[1]), maxFormatBytes)])
	if !ok || len(texts[1]) > maxFormatBytes {
		c.fail(errs.Argument, "the format %.40q is too long, or has an unclosed quote or a letter other than yMdEHhmsSaZXz", texts[1])
		return 0, nil, nil
	}
	zone, err := value.Zone(texts[2])
	if !c.checkError(err) {
		return 0, nil, nil
	}
	return millisPerUnit, fields, zone
}

func parseDateFormat(format string) (fields []dateField, ok bool) {
	isQuoted := false
	for format != "" {
		first, width := format[0], 1
		switch {
		case strings.HasPrefix(format, "''"):
			fields, width = append(fields, dateField{literal: "'"}), 2
		case first == '\'':
			isQuoted = !isQuoted
		case isQuoted || first|0x20 < 'a' || first|0x20 > 'z':
			fields = append(fields, dateField{literal: format[:1]})
		case strings.IndexByte("yMdEHhmsSaZXz", first) < 0:
			return nil, false
		default:
			width = len(format) - len(strings.TrimLeft(format, format[:1]))
			fields = append(fields, dateField{letter: first, width: width})
		}
		format = format[width:]
	}
	return fields, !isQuoted
}

func formatEpochTime(c *call) value.Value {
	millisPerUnit, fields, zone := c.getDateArgs()
	if zone == nil {
		return c.returnNull()
	}
	count := c.args[0].Int()
	if count > math.MaxInt64/millisPerUnit || count < math.MinInt64/millisPerUnit {
		return c.fail(errs.Argument, "the time %d is out of range", count)
	}
	t, text := time.UnixMilli(count*millisPerUnit).In(zone), c.bytes[:0]
	for _, field := range fields {
		text = field.appendValue(text, t)
	}
	return value.OfString(c.copyToArena(text))
}

func (f dateField) appendValue(text []byte, t time.Time) []byte {
	if f.isNumeric() {
		numbers := [...]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), (t.Hour()+11)%12 + 1, t.Minute(), t.Second(), t.Nanosecond() / 1e6}
		if f.width == 2 {
			numbers[0] %= 100
		}
		return fmt.Appendf(text, "%0*d", f.width, numbers[strings.IndexByte("yMdHhmsS", f.letter)])
	}
	var layouts []string // by width
	switch f.letter {
	case 'M':
		layouts = []string{2: "Jan", "January"}
	case 'E':
		layouts = []string{"Mon", "Mon", "Mon", "Monday"}
	case 'X':
		layouts = []string{"Z07", "Z0700", "Z07:00"}
	case 'a':
		layouts = []string{"PM"}
	case 'Z':
		layouts = []string{"-0700"}
	case 'z':
		layouts = []string{"MST"}
	default:
		return append(text, f.literal...)
	}
	return t.AppendFormat(text, layouts[min(f.width, len(layouts))-1])
}

var zoneOffsetToken = regexp.MustCompile(`^(?:(?:GMT|UTC)?([+-])(\d\d):?(\d\d)?|Z|UTC|GMT)`)

// dateParser holds the fields that were parsed so far, by pattern letter.
type dateParser struct {
	rest    string
	numbers [128]int
	zone    *time.Location
}

func parseEpochTime(c *call) value.Value {
	millisPerUnit, fields, zone := c.getDateArgs()
	if zone == nil || c.args[0].Str() == "" {
		return c.returnNull()
	}
	p := dateParser{rest: c.args[0].Str(), zone: zone, numbers: [128]int{'y': 1970, 'M': 1, 'd': 1, 'H': -1}}
	for i, field := range fields {
		if !p.parseField(field, i+1 < len(fields) && fields[i+1].isNumeric(), c.env.Now.Year()) {
			return c.fail(errs.Argument, "%.40q does not match the format at byte %d", c.args[0].Str(), len(c.args[0].Str())-len(p.rest))
		}
	}
	n := &p.numbers
	if n['H'] < 0 {
		if n['h'] == 12 {
			n['h'] = 0
		}
		n['H'] = n['h'] + 12*n['a']
	}
	t := time.Date(n['y'], time.Month(n['M']), n['d'], n['H'], n['m'], n['s'], 0, p.zone)
	return value.OfInt((t.UnixMilli() + int64(n['S'])) / millisPerUnit)
}

// parseField consumes one field. A number that abuts the next one has exactly the field's width.
func (p *dateParser) parseField(f dateField, abutsNumber bool, currentYear int) (ok bool) {
	const maxDigits = 8
	switch {
	case f.letter == 0:
		p.rest, ok = strings.CutPrefix(p.rest, f.literal)
	case f.isNumeric():
		p.rest = strings.TrimLeft(p.rest, " \t")
		digitCount := len(p.rest) - len(strings.TrimLeft(p.rest, "0123456789"))
		if abutsNumber {
			digitCount = min(digitCount, f.width)
		}
		number, err := strconv.Atoi(p.rest[:digitCount])
		if f.letter == 'y' && f.width <= 2 && digitCount == 2 { // the century that starts 80 years ago
			number = currentYear - 80 + ((number-currentYear+80)%100+100)%100
		}
		p.numbers[f.letter], p.rest, ok = number, p.rest[digitCount:], err == nil && digitCount <= maxDigits
	case f.letter == 'M':
		p.numbers['M'], ok = p.parseName(12, func(i int) string { return time.Month(i + 1).String() })
		p.numbers['M']++
	case f.letter == 'E':
		_, ok = p.parseName(7, func(i int) string { return time.Weekday(i).String() })
	case f.letter == 'a':
		p.numbers['a'], ok = p.parseName(2, func(i int) string { return "AMPM"[2*i:][:2] })
	default:
		match := zoneOffsetToken.FindStringSubmatch(p.rest)
		if ok = match != nil; ok {
			hours, _ := strconv.Atoi(match[1] + match[2]) // an absent part is 0
			minutes, _ := strconv.Atoi(match[1] + match[3])
			p.zone, p.rest = time.FixedZone("", 3600*hours+60*minutes), p.rest[len(match[0]):]
		}
	}
	return ok
}

// parseName consumes one of count names, or its first three letters, and returns its index.
func (p *dateParser) parseName(count int, getName func(i int) string) (index int, ok bool) {
	for i := range count {
		name := getName(i)
		for _, length := range [...]int{len(name), min(len(name), 3)} {
			if len(p.rest) >= length && strings.EqualFold(p.rest[:length], name[:length]) {
				p.rest = p.rest[length:]
				return i, true
			}
		}
	}
	return 0, false
}
