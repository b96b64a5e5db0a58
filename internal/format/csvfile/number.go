package csvfile

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// parseCanonicalInt is the fast path for integers: an optional minus sign and up to 18 digits with no leading zero.
func parseCanonicalInt(cell string) (int64, bool) {
	digits := cell
	if len(cell) > 1 && cell[0] == '-' {
		digits = cell[1:]
	}
	if len(digits) == 0 || len(digits) > 18 || digits[0] == '0' && len(cell) > 1 {
		return 0, false
	}
	var n int64
	for i := range len(digits) {
		digit := digits[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = 10*n + int64(digit)
	}
	if len(digits) < len(cell) {
		n = -n
	}
	return n, true
}

// parsedNumber is a numeric cell normalized to the syntax of strconv.
type parsedNumber struct {
	buffer               [96]byte
	size                 int
	isInteger            bool // no fraction and no exponent
	isIdentifier         bool // a leading zero or a telephone number, whose digits must be preserved
	integerDigits, scale int  // digit counts before and after the decimal separator
	flags                flagSet
}

func (n *parsedNumber) toInt() (int64, bool) {
	text := string(n.buffer[:n.size])
	if !n.isInteger { // 12.0, as data frames write integers in a column with nulls
		digits, fraction, _ := strings.Cut(text, ".")
		if strings.Trim(fraction, "0") != "" {
			return 0, false
		}
		text = digits
	}
	x, err := strconv.ParseInt(text, 10, 64)
	return x, err == nil
}

// getRangeFlags returns hasLargeInt and hasIntOverflow as they apply to an integer.
func (n *parsedNumber) getRangeFlags() flagSet {
	if n.integerDigits <= 15 {
		return 0
	}
	switch x, ok := n.toInt(); {
	case !ok:
		return hasLargeInt | hasIntOverflow
	case !isExactInFloat(x):
		return hasLargeInt
	}
	return 0
}

func (n *parsedNumber) toFloat() (float64, bool) {
	x, err := strconv.ParseFloat(string(n.buffer[:n.size]), 64)
	return x, err == nil
}

func (n *parsedNumber) appendByte(c byte) {
	n.buffer[n.size] = c
	n.size++
}

// parse normalizes cell, whose decimalSeparator is '.' or ','. The other character, a space or an apostrophe may separate thousands.
func (n *parsedNumber) parse(cell string, decimalSeparator byte) bool {
	n.size, n.isInteger, n.isIdentifier, n.integerDigits, n.scale = 0, true, false, 0, 0
	if len(cell) >= len(n.buffer) {
		return false
	}
	for i := range len(cell) {
		if cell[i] >= utf8.RuneSelf {
			cell = strings.Map(normalizeNumericRune, cell)
			break
		}
	}
	hasPlusSign := strings.HasPrefix(cell, "+")
	if cell, n.flags = cutSign(cell); n.flags != hasUnsignedNumber {
		n.appendByte('-')
	}
	if cell != "" && cell[0] > '9' {
		n.flags |= hasFloatSyntax
		return n.parseNonFinite(cell)
	}
	rest, digitCount := n.parseIntegerPart(cell, '.'+','-decimalSeparator)
	if digitCount < 0 {
		return false
	}
	n.integerDigits, n.isIdentifier = digitCount, digitCount > 1 && cell[0] == '0'
	if rest != "" && rest[0] == decimalSeparator {
		n.appendByte('.')
		fractionStart := n.size
		if rest = n.appendDigits(rest[1:]); n.size == fractionStart {
			return false
		}
		n.isInteger, n.scale, digitCount = false, n.size-fractionStart, digitCount+1
		// A list of two positive integers has only digits around its comma, and no leading zero.
		isIntegerPair := n.size == len(cell) && cell[0] > '0' && n.buffer[fractionStart] != '0'
		if n.flags |= getSeparatorFlag(decimalSeparator); decimalSeparator == ',' && (!isIntegerPair || n.flags&hasUnsignedNumber == 0) {
			n.flags |= hasCertainDecimalComma
		}
	}
	if digitCount > 0 && len(rest) > 1 && rest[0]|0x20 == 'e' {
		n.appendByte('e')
		n.flags |= hasFloatSyntax
		if rest = rest[1:]; len(rest) > 1 && (rest[0] == '-' || rest[0] == '+') {
			n.appendByte(rest[0])
			rest = rest[1:]
		}
		rest, n.isInteger = n.appendDigits(rest), false
		if _, ok := n.toFloat(); !ok {
			return false
		}
	}
	n.isIdentifier = n.isIdentifier || n.isInteger && hasPlusSign && digitCount >= 7
	return digitCount > 0 && rest == ""
}

func (n *parsedNumber) parseNonFinite(word string) bool {
	for _, literal := range [...]string{"inf", "infinity", "nan"} {
		if strings.EqualFold(word, literal) {
			if n.isInteger = false; literal == "nan" {
				n.size = 0
			}
			n.size += copy(n.buffer[n.size:], literal)
			return true
		}
	}
	return false
}

// normalizeNumericRune maps typographic and full-width characters to ASCII, and no-break and thin spaces to the apostrophe separator.
func normalizeNumericRune(r rune) rune {
	switch {
	case r == '−' || r == '–':
		return '-'
	case r == '\u00A0' || r == '\u202F' || r == '\u2009' || r == '’':
		return '\''
	case r >= '！' && r <= '～':
		return r - '！' + '!'
	}
	return r
}

// cutSign removes a leading sign, or an accounting negative sign: (5) or 5-.
func cutSign(cell string) (rest string, signFlag flagSet) {
	switch last := len(cell) - 1; {
	case last < 1:
	case cell[0] == '+':
		return cell[1:], hasUnsignedNumber
	case cell[0] == '-':
		return cell[1:], hasMinusSign
	case cell[0] == '(' && cell[last] == ')':
		return cell[1:last], hasAccountingSign
	case cell[last] == '-':
		return cell[:last], hasAccountingSign
	}
	return cell, hasUnsignedNumber
}

func (n *parsedNumber) appendDigits(text string) (rest string) {
	i := 0
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		n.appendByte(text[i])
	}
	return text[i:]
}

// parseIntegerPart consumes digits in groups of three, or of two before the last group (Indian numbering). digitCount is -1 if the grouping
// is invalid.
func (n *parsedNumber) parseIntegerPart(text string, groupSeparator byte) (rest string, digitCount int) {
	start := n.size
	rest = n.appendDigits(text)
	if rest == "" || rest[0] != groupSeparator && rest[0] != ' ' && rest[0] != '\'' {
		return rest, n.size - start
	}
	separator, groupLength := rest[0], n.size-start
	if groupLength == 0 || groupLength > 3 || text[0] == '0' {
		return rest, -1
	}
	for rest != "" && rest[0] == separator {
		groupStart := n.size
		rest = n.appendDigits(rest[1:])
		if groupLength = n.size - groupStart; groupLength != 3 && (groupLength != 2 || separator != ',') {
			return rest, -1
		}
	}
	if groupLength != 3 {
		return rest, -1
	}
	if n.flags |= getSeparatorFlag(separator); separator == ' ' {
		n.flags |= hasSpaceGrouping
	}
	return rest, n.size - start
}

func getSeparatorFlag(c byte) flagSet {
	switch c {
	case '.':
		return hasPoint
	case ',':
		return hasComma
	}
	return 0
}

// isExactInFloat reports whether x converts to float64 without rounding.
func isExactInFloat(x int64) bool { return math.Abs(float64(x)) < 1<<53 }
