package value

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text returns a string unchanged, a temporal value in its shortest ISO 8601 form, and any other value as a literal.
func (v Value) Text() string {
	if v.kind == String {
		return v.Str()
	}
	return string(v.AppendText(make([]byte, 0, 32)))
}

// AppendText appends the value's Text to b.
func (v Value) AppendText(b []byte) []byte {
	switch v.kind {
	case Bool:
		return strconv.AppendBool(b, v.Bool())
	case Int:
		return strconv.AppendInt(b, v.Int(), 10)
	case Float:
		return appendFloat(b, v.Float())
	case Decimal:
		_, scale := v.Decimal()
		return append(b, v.Rat().FloatString(int(max(scale, 0)))...)
	case String:
		return append(b, v.Str()...)
	case Date, LocalTime, Time, LocalDateTime, DateTime:
		return appendInstant(b, v, appendClock)
	case Point:
		return v.Point().appendText(b)
	case Duration:
		return appendDuration(b, v)
	}
	return append(b, v.String()...)
}

// AppendString appends the result of toString(): the Text, except that a time always includes its seconds.
func (v Value) AppendString(b []byte) []byte {
	if v.kind.HasClock() {
		return appendInstant(b, v, appendFullClock)
	}
	return v.AppendText(b)
}

// String returns v as a Cypher literal. Bytes and graph elements have none, and are printed as hexadecimal or IDs.
func (v Value) String() string { return string(v.AppendLiteral(nil)) }

// ConstructorName returns the name of the function that makes values of a temporal kind.
func (k Kind) ConstructorName() string {
	return [...]string{"date", "localtime", "time", "localdatetime", "datetime", "duration"}[k-Date]
}

// AppendLiteral appends the value's String to b.
func (v Value) AppendLiteral(b []byte) []byte {
	switch v.kind {
	case Null:
		return append(b, "null"...)
	case String:
		return appendQuoted(b, v.Str())
	case Bytes:
		return hex.AppendEncode(append(b, "0x"...), v.Bytes())
	case Date, LocalTime, Time, LocalDateTime, DateTime, Duration:
		return fmt.Appendf(b, "%s('%s')", v.kind.ConstructorName(), v.Text())
	case List:
		b = append(b, '[')
		for i := range v.Len() {
			b = v.At(i).AppendLiteral(appendComma(b, i))
		}
		return append(b, ']')
	case Map:
		b = append(b, '{')
		keys, values := v.Entries()
		for i, key := range keys {
			b = append(append(appendComma(b, i), QuoteName(key)...), ": "...)
			b = values[i].AppendLiteral(b)
		}
		return append(b, '}')
	case Node:
		return fmt.Appendf(b, "(#%d)", v.Node())
	case Rel:
		table, row := SplitRelID(v.Rel())
		return fmt.Appendf(b, "[#%d:%d]", table, row)
	case Path:
		nodes, rels := v.Path()
		b = OfNode(nodes[0]).AppendLiteral(b)
		for i, rel := range rels {
			b = fmt.Appendf(b, "-%s-%s", OfRel(rel), OfNode(nodes[i+1]))
		}
		return b
	}
	return v.AppendText(b)
}

func appendComma(b []byte, index int) []byte {
	if index == 0 {
		return b
	}
	return append(b, ", "...)
}

// QuoteName returns a key, label or variable name as a query writes it: in backticks, unless it is a plain identifier.
func QuoteName(name string) string {
	plain := name != ""
	for i, r := range name {
		plain = plain && (r == '_' || unicode.IsLetter(r) || i > 0 && unicode.IsDigit(r))
	}
	if plain {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

func appendQuoted(b []byte, s string) []byte {
	b = append(b, '\'')
	for _, r := range s {
		if ' ' <= r && r <= '~' && r != '\'' && r != '\\' {
			b = append(b, byte(r))
			continue
		}
		switch i := strings.IndexRune("'\\\n\r\t", r); {
		case i >= 0:
			b = append(b, '\\', `'\nrt`[i])
		case unicode.IsControl(r):
			b = fmt.Appendf(b, `\u%04X`, r)
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return append(b, '\'')
}

// appendFloat formats f as Neo4j does: always with a fraction, and with an exponent outside [0.001, 10^7).
func appendFloat(b []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(b, "NaN"...)
	case math.IsInf(f, 1):
		return append(b, "Infinity"...)
	case math.IsInf(f, -1):
		return append(b, "-Infinity"...)
	}
	if magnitude := math.Abs(f); magnitude < 1e7 && (magnitude >= 1e-3 || magnitude == 0) {
		if b = strconv.AppendFloat(b, f, 'f', -1, 64); f == math.Trunc(f) {
			b = append(b, ".0"...)
		}
		return b
	}
	var buffer [32]byte
	digits, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], f, 'E', -1, 64), []byte("E"))
	b = append(b, digits...)
	if bytes.IndexByte(digits, '.') < 0 {
		b = append(b, ".0"...)
	}
	if b = append(b, 'E'); exponent[0] == '-' {
		b = append(b, '-')
	}
	return append(b, bytes.TrimLeft(exponent, "+-0")...)
}

// appendTwoDigits appends n, which is below 100, as two digits.
func appendTwoDigits(b []byte, n int64) []byte { return append(b, '0'+byte(n)/10, '0'+byte(n)%10) }

// appendPadded appends n padded with zeros to width digits. width is at most nine.
func appendPadded(b []byte, n int64, width int) []byte {
	b = append(b, "000000000"[:width]...)
	for i, rest := len(b)-1, uint32(n); rest > 0; i, rest = i-1, rest/10 {
		b[i] += byte(rest % 10)
	}
	return b
}

func appendInstant(b []byte, v Value, clock func([]byte, int64) []byte) []byte {
	if v.kind.HasDate() {
		year, month, day := ByMonth.Split(v.Days())
		if year < 0 {
			b, year = append(b, '-'), -year
		} else if year > 9999 {
			b = append(b, '+')
		}
		if year > 9999 {
			b = strconv.AppendInt(b, year/10000, 10)
		}
		b = append(appendPadded(b, year%10000, 4), '-')
		b = appendTwoDigits(append(appendTwoDigits(b, month), '-'), day)
		if v.kind == Date {
			return b
		}
		b = append(b, 'T')
	}
	b = clock(b, v.NanoOfDay())
	if v.kind.HasZone() {
		b = appendOffset(b, v.Offset())
	}
	if name := v.ZoneName(); name != "" {
		b = append(append(append(b, '['), name...), ']')
	}
	return b
}

// appendClock appends a time of day. It omits zero seconds, and prints a fraction in groups of three digits.
func appendClock(b []byte, nanoOfDay int64) []byte {
	seconds, nanos := FloorDiv(nanoOfDay, NanosPerSecond)
	b = appendTwoDigits(append(appendTwoDigits(b, seconds/3600), ':'), seconds/60%60)
	if seconds%60 != 0 || nanos != 0 {
		b = appendTwoDigits(append(b, ':'), seconds%60)
	}
	if nanos == 0 {
		return b
	}
	width := 9
	for nanos%1000 == 0 {
		nanos, width = nanos/1000, width-3
	}
	return appendPadded(append(b, '.'), nanos, width)
}

// appendFullClock appends a time of day with its seconds, and a fraction without trailing zeros.
func appendFullClock(b []byte, nanoOfDay int64) []byte {
	switch b = appendClock(b, nanoOfDay); {
	case nanoOfDay%(60*NanosPerSecond) == 0:
		return append(b, ":00"...)
	case nanoOfDay%NanosPerSecond != 0:
		return bytes.TrimRight(b, "0")
	}
	return b
}

func appendOffset(b []byte, offset int) []byte {
	switch {
	case offset == 0:
		return append(b, 'Z')
	case offset < 0:
		return appendClock(append(b, '-'), int64(-offset)*NanosPerSecond)
	}
	return appendClock(append(b, '+'), int64(offset)*NanosPerSecond)
}

func appendAmount(b []byte, amount int64, unit byte) []byte {
	if amount == 0 {
		return b
	}
	return append(strconv.AppendInt(b, amount, 10), unit)
}

func appendDuration(b []byte, v Value) []byte {
	if v.getDurationGroups() == [4]int64{} {
		return append(b, "PT0S"...)
	}
	months, days, seconds, nanos := v.Duration()
	b = appendAmount(appendAmount(appendAmount(append(b, 'P'), months/12, 'Y'), months%12, 'M'), days, 'D')
	if seconds == 0 && nanos == 0 {
		return b
	}
	negative := seconds < 0
	if negative && nanos > 0 {
		seconds, nanos = seconds+1, NanosPerSecond-nanos
	}
	b = appendAmount(appendAmount(append(b, 'T'), seconds/3600, 'H'), seconds/60%60, 'M')
	if seconds %= 60; nanos == 0 {
		return appendAmount(b, seconds, 'S')
	}
	if negative {
		b, seconds = append(b, '-'), -seconds
	}
	b = appendPadded(append(strconv.AppendInt(b, seconds, 10), '.'), nanos, 9)
	return append(bytes.TrimRight(b, "0"), 'S')
}
