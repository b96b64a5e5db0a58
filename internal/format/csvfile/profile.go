package csvfile

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// formatSet is a bit set of the non-string formats in which a cell or a column can be parsed.
type formatSet uint8

const (
	decimalPoint formatSet = 1 << iota
	decimalComma
	dayFirst
	monthFirst
	yearFirst
	timeOfDay
	boolean

	anyNumber = decimalPoint | decimalComma
	anyDate   = dayFirst | monthFirst | yearFirst
	anyFormat = anyNumber | anyDate | timeOfDay | boolean
)

// flagSet is a bit set of properties that at least one cell of a column has.
type flagSet uint32

const (
	hasValue               flagSet = 1 << iota
	hasNullMarker                  // a token such as n/a, which is null unless the column is a string
	hasPoint                       // a number with '.' as its decimal or thousands separator
	hasComma                       // a number with ',' as its decimal or thousands separator
	hasSpaceGrouping               // digits grouped by an ASCII space
	hasPointFloat                  // a non-integer, if the decimal separator is '.'
	hasCommaFloat                  // a non-integer, if the decimal separator is ','
	hasCertainDecimalComma         // a decimal comma that cannot separate two list items, as in 0,5 and -2,3
	hasInteger                     // a number with no fraction and no exponent
	hasLargeInt                    // an integer that float64 would round
	hasIntOverflow                 // an integer outside the range of int64
	hasFloatSyntax                 // an exponent, NaN or Infinity
	hasUnsignedNumber              // a number with no negative sign
	hasMinusSign                   // a number with a leading minus sign
	hasAccountingSign              // a number written (5) or 5-
	hasFractionalKey               // a key that is a non-integral float
	hasCertainDate                 // a date with a four-digit year, a month name, slashes or a time, which a code such as 20-11-45 lacks
	hasUnorderedDate               // a date without an explicit field order
	hasOrderDependentDate          // such a date that changes when day and month are swapped
	hasUndottedDate                // such a date without dots; dots imply day first
	hasShortYear                   // such a date with a two-digit year
	hasTime
	hasSeconds
	hasNanos
	hasZone
	hasNoZone
	hasMixedUTCOffsets
	hasListDelimiter
)

// cellRef locates a cell for an error message. The zero value refers to no cell.
type cellRef struct {
	text      string
	block     *block
	rowOffset int
}

func (r *cellRef) setIfEmpty(cell cellRef) {
	if r.text == "" {
		*r = cell
	}
}

// columnProfile accumulates type inference state for one column, over one block or over all blocks.
type columnProfile struct {
	// yearLastExample and yearFirstExample are dates whose century is ambiguous if the year is their last field, or their first.
	yearLastExample, yearFirstExample cellRef

	candidates formatSet // the formats in which every cell parses
	flags      flagSet
	byteCount  int

	example           cellRef // the first cell whose value depends on the format
	accountingExample cellRef // the first cell with hasAccountingSign
	mismatch          cellRef // the cell that eliminated the last candidate format

	maxIntegerDigits, maxScale int // digit counts before and after the decimal separator; storeInt does not update them
	utcOffset                  int // in seconds, of the first date or datetime

	// While every cell is a canonical integer or empty, the first pass stores the values, so that the second pass can skip the column.
	ints      []int64
	validity  []byte // nil if no cell is empty
	hasNonInt bool
}

func (p *columnProfile) hasAny(flags flagSet) bool { return p.flags&flags != 0 }
func (p *columnProfile) hasAll(flags flagSet) bool { return p.flags&flags == flags }

// isNullMarker reports whether a non-empty cell is a conventional token for a missing number or date.
func isNullMarker(cell string) bool {
	if len(cell) > 7 || cell[0]-'0' <= 9 {
		return false
	}
	return slices.ContainsFunc(nullMarkers, func(marker string) bool { return strings.EqualFold(cell, marker) })
}

var nullMarkers = []string{
	"null", "na", "n/a", "none", "nat", `\N`, "-", "–", "—", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!",
}

// storeInt stores cell at index row if it is a canonical integer or empty. Otherwise it discards the stored values and returns false.
func (p *columnProfile) storeInt(cell string, row int) bool {
	x, ok := parseCanonicalInt(cell)
	switch {
	case ok:
		if x < 0 {
			p.flags |= hasValue | hasInteger | hasMinusSign
		} else {
			p.flags |= hasValue | hasInteger | hasUnsignedNumber
		}
		if p.candidates &= anyNumber; len(cell) > 15 && !isExactInFloat(x) {
			p.flags |= hasLargeInt
		}
		p.ints[row] = x
	case cell == "":
		p.validity = setNullBit(p.validity, row, len(p.ints))
	default:
		p.ints, p.validity, p.hasNonInt = nil, nil, true
	}
	return !p.hasNonInt
}

// setNullBit clears the bit of row in a validity bitmap of rowCount bits. A nil bitmap means that every row is valid.
func setNullBit(validity []byte, row, rowCount int) []byte {
	if validity == nil {
		validity = slices.Repeat([]byte{0xFF}, (rowCount+7)/8)
	}
	bitutil.ClearBit(validity, row)
	return validity
}

// addCell intersects the candidate formats with those of cell.
func (p *columnProfile) addCell(ref cellRef) {
	ref.text = trimSpace(ref.text)
	cell := ref.text
	if cell == "" || isNullMarker(cell) {
		p.flags |= hasNullMarker
		return
	}
	var candidates formatSet
	if p.candidates&anyNumber != 0 {
		candidates = p.matchNumber(ref)
	}
	if candidates != 0 && cell[len(cell)-1]|0x20-'a' < 26 {
		p.flags |= hasNullMarker // NaN and Infinity alone do not make a column numeric
	} else {
		p.flags |= hasValue
	}
	if candidates == 0 && p.candidates&(anyDate|timeOfDay) != 0 {
		candidates = p.matchDateTime(ref)
	}
	if candidates == 0 && (strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false")) {
		candidates = boolean
	}
	if p.candidates &= candidates; p.candidates == 0 {
		p.mismatch.setIfEmpty(ref)
	}
}

func (p *columnProfile) matchNumber(cell cellRef) (candidates formatSet) {
	var n parsedNumber
	for _, attempt := range [...]struct {
		format           formatSet
		decimalSeparator byte
		floatFlag        flagSet
	}{{decimalPoint, '.', hasPointFloat}, {decimalComma, ',', hasCommaFloat}} {
		if p.candidates&attempt.format == 0 || !n.parse(cell.text, attempt.decimalSeparator) || n.isIdentifier {
			continue
		}
		if n.isInteger {
			n.flags |= hasInteger | n.getRangeFlags()
		} else {
			n.flags |= attempt.floatFlag
		}
		candidates, p.flags = candidates|attempt.format, p.flags|n.flags
		p.maxIntegerDigits, p.maxScale = max(p.maxIntegerDigits, n.integerDigits), max(p.maxScale, n.scale)
		if n.flags&(hasPoint|hasComma) != 0 {
			p.example.setIfEmpty(cell)
		}
		if n.flags&hasAccountingSign != 0 {
			p.accountingExample.setIfEmpty(cell)
		}
	}
	return candidates
}

func (p *columnProfile) matchDateTime(cell cellRef) (candidates formatSet) {
	var parts dateTimeParts
	if !parts.parse(cell.text) {
		return 0
	}
	if !parts.hasDate {
		p.flags |= parts.flags
		return timeOfDay
	}
	p.addUTCOffset(parts.offset)
	if parts.hasAmbiguousCentury(dayFirst) {
		p.yearLastExample.setIfEmpty(cell)
	}
	if parts.hasAmbiguousCentury(yearFirst) {
		p.yearFirstExample.setIfEmpty(cell)
	}
	if p.flags |= parts.flags; parts.hasExplicitOrder() {
		p.flags |= hasCertainDate
		if _, ok := parts.toEpochDays(dayFirst, defaultFirstYear); ok {
			return anyDate
		}
		return 0
	}
	for _, order := range [...]formatSet{dayFirst, monthFirst, yearFirst} {
		if _, ok := parts.toEpochDays(order, defaultFirstYear); ok {
			candidates |= order
		}
	}
	if p.flags |= hasUnorderedDate; parts.separator != '.' {
		p.flags |= hasUndottedDate
	}
	isYearShort := parts.digitCounts[2] != 4
	if isYearShort {
		p.flags |= hasShortYear
	}
	if !isYearShort || parts.separator == '/' || parts.flags&hasTime != 0 {
		p.flags |= hasCertainDate
	}
	if parts.parts[0] != parts.parts[1] || isYearShort {
		p.flags |= hasOrderDependentDate
		p.example.setIfEmpty(cell)
	}
	return candidates
}

// addUTCOffset records the offset of a value. It must be called before the value's flags are added.
func (p *columnProfile) addUTCOffset(seconds int) {
	if !p.hasAny(hasZone | hasNoZone) {
		p.utcOffset = seconds
	} else if p.utcOffset != seconds {
		p.flags |= hasMixedUTCOffsets
	}
}

// merge adds the profile of a later block to p.
func (p *columnProfile) merge(later *columnProfile) {
	if later.hasAny(hasZone | hasNoZone) {
		p.addUTCOffset(later.utcOffset)
	}
	p.candidates, p.flags = p.candidates&later.candidates, p.flags|later.flags
	p.maxIntegerDigits, p.maxScale = max(p.maxIntegerDigits, later.maxIntegerDigits), max(p.maxScale, later.maxScale)
	p.example.setIfEmpty(later.example)
	p.yearLastExample.setIfEmpty(later.yearLastExample)
	p.yearFirstExample.setIfEmpty(later.yearFirstExample)
	p.accountingExample.setIfEmpty(later.accountingExample)
}
