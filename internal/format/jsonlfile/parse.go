package jsonlfile

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"
	"unsafe"

	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/types/value"
)

const maxDepth = 100

// invalid is the offset that a parser's method returns for malformed input.
const invalid = -1

// parser appends the values of a block to columns. It accepts what package jsontext does, but produces no tokens, and compares a key
// with the one that the previous row had there. Each method takes the offset of a value, and returns the offset after it.
type parser struct {
	text      []byte // ends with a line feed, which ends every loop
	lineCount int
	key       []byte
	err       error // why valid JSON is rejected
}

// parseRows appends each line that is not blank to rows. It returns the number of rows, and the index of any line with an error.
func (p *parser) parseRows(rows *column) (rowCount, lineIndex int, _ error) {
	for start := 0; start < len(p.text); lineIndex++ {
		if p.text[start] != '{' && bytes.HasPrefix(p.text[start:], []byte("\uFEFF")) {
			start += len("\uFEFF")
		}
		end := p.skipSpace(start)
		if p.text[end] == '{' {
			if end = p.parseObject(end, rows, rowCount, 0); end != invalid {
				end, rowCount = p.skipSpace(end), rowCount+1
			}
		}
		if end == invalid || p.text[end] != '\n' {
			return rowCount, lineIndex, p.explainError(start)
		}
		start = end + 1
	}
	return rowCount, lineIndex, nil
}

// explainError returns the fault of the line at start.
func (p *parser) explainError(start int) error {
	if p.err != nil {
		return p.err
	}
	line, _, _ := bytes.Cut(p.text[start:], []byte{'\n'})
	if _, err := jsontext.NewDecoder(bytes.NewReader(line)).ReadValue(); err != nil {
		return err
	}
	return errors.New("expected one JSON object on the line")
}

func (p *parser) skipSpace(i int) int {
	for c := p.text[i]; c <= ' ' && (c == ' ' || c == '\t' || c == '\r'); c = p.text[i] {
		i++
	}
	return i
}

func (p *parser) hasPrefix(i int, prefix string) bool {
	return len(p.text)-i > len(prefix) && string(p.text[i:i+len(prefix)]) == prefix
}

func (p *parser) parseValue(i int, c *column, slot, depth int) int {
	switch first := p.text[i]; {
	case isDigit(first) || first == '-':
		return p.parseNumber(i, c, slot)
	case first == '"':
		from := len(c.text)
		c.text, i = p.appendString(c.text, i)
		c.appendValue(slot, stringKind, packSpan(from, len(c.text)))
		return i
	case (first == '{' || first == '[') && depth > maxDepth:
		p.err = fmt.Errorf("the value nests more than %d levels deep", maxDepth)
	case first == '{':
		c.appendValue(slot, objectKind, 0)
		return p.parseObject(i, c, slot, depth)
	case first == '[':
		return p.parseList(i, c, slot, depth)
	case p.hasPrefix(i, "null"):
		c.appendValue(slot, 0, 0)
		return i + len("null")
	case p.hasPrefix(i, "true"):
		c.appendValue(slot, boolKind, 1)
		return i + len("true")
	case p.hasPrefix(i, "false"):
		c.appendValue(slot, boolKind, 0)
		return i + len("false")
	}
	return invalid
}

// parseSeparator reads what follows a value that ends at i, in a list or an object that ends with closer.
func (p *parser) parseSeparator(i int, closer byte) (next int, isLast bool) {
	if i == invalid {
		return invalid, true
	}
	switch i = p.skipSpace(i); p.text[i] {
	case ',':
		return p.skipSpace(i + 1), false
	case closer:
		return i + 1, true
	}
	return invalid, true
}

func (p *parser) parseList(i int, c *column, slot, depth int) int {
	item := c.ensureItem()
	from := len(item.words)
	if i = p.skipSpace(i + 1); p.text[i] == ']' {
		i++
	} else {
		for isLast := false; !isLast; {
			i, isLast = p.parseSeparator(p.parseValue(i, item, len(item.words), depth+1), ']')
		}
	}
	c.appendValue(slot, listKind, packSpan(from, len(item.words)))
	return i
}

// parseObject appends the entries of an object to the fields of c.
func (p *parser) parseObject(i int, c *column, slot, depth int) int {
	if i = p.skipSpace(i + 1); p.text[i] == '}' {
		return i + 1
	}
	var overflowNames map[string]bool
	for index, isLast := 0, false; !isLast; index++ {
		if index < len(c.fields) && p.hasPrefix(i, c.fields[index].quotedName) {
			i += len(c.fields[index].quotedName)
		} else if i, index = p.parseKey(i, c, depth); i == invalid {
			return invalid
		}
		var field *column
		fieldSlot := slot
		if index >= 0 {
			if field = c.fields[index]; len(field.words) > 0 && field.getSlot(len(field.words)-1) == slot {
				return invalid // a duplicate key
			}
		} else if overflowNames[string(p.key)] {
			return invalid
		} else {
			if overflowNames == nil {
				overflowNames = map[string]bool{}
			}
			field, fieldSlot = c.addOverflowKey(slot, string(p.key))
			overflowNames[string(p.key)] = true
		}
		if i = p.skipSpace(i); p.text[i] != ':' {
			return invalid
		}
		i, isLast = p.parseSeparator(p.parseValue(p.skipSpace(i+1), field, fieldSlot, depth+1), '}')
	}
	return i
}

// parseKey sets p.key, and returns the index of that field of c, or -1 if c has too many.
func (p *parser) parseKey(i int, c *column, depth int) (end, index int) {
	if p.text[i] != '"' {
		return invalid, -1
	}
	if p.key, end = p.appendString(p.key[:0], i); end == invalid {
		return invalid, -1
	}
	maxFields := maxStructFields
	if depth == 0 {
		maxFields = maxColumns
	}
	if index = c.ensureField(p.key, maxFields); index >= 0 && c.fields[index].quotedName == "" {
		field := c.fields[index]
		// The first keys of a block probably occur in all its rows.
		if field.quotedName = string(p.text[i:end]); depth == 0 && index < maxPreallocatedColumns {
			field.valueKinds, field.words = make([]kindSet, 0, p.lineCount), make([]int64, 0, p.lineCount)
		}
	}
	return end, index
}

const maxPreallocatedColumns = 16

// appendString appends the decoded text of a string to dst.
func (p *parser) appendString(dst []byte, i int) (_ []byte, end int) {
	text := p.text
	for end = i + 1; text[end] != '"' && text[end] != '\\' && text[end] >= ' ' && text[end] < utf8.RuneSelf; {
		end++
	}
	if text[end] == '"' {
		return append(dst, text[i+1:end]...), end + 1
	}
	for ; text[end] != '"' && text[end] != '\n'; end++ {
		if text[end] == '\\' && text[end+1] != '\n' {
			end++
		}
	}
	dst, err := jsontext.AppendUnquote(dst, text[i:end+1])
	if err != nil {
		return dst, invalid
	}
	return dst, end + 1
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// skipDigits requires at least one digit.
func (p *parser) skipDigits(i int) int {
	if !isDigit(p.text[i]) {
		return invalid
	}
	for isDigit(p.text[i]) {
		i++
	}
	return i
}

func (p *parser) parseNumber(start int, c *column, slot int) int {
	const maxExactDigits = 15 // of an integer that a float holds
	text, firstDigit, sign, magnitude := p.text, start, int64(1), int64(0)
	if text[start] == '-' {
		firstDigit, sign = start+1, -1
	}
	i := firstDigit
	for ; isDigit(text[i]); i++ {
		magnitude = 10*magnitude + int64(text[i]-'0')
	}
	if i == firstDigit || text[firstDigit] == '0' && i > firstDigit+1 {
		return invalid
	}
	if text[i] != '.' && text[i]|0x20 != 'e' && i-firstDigit <= maxExactDigits {
		c.appendValue(slot, intKind, sign*magnitude)
		return i
	}
	if text[i] == '.' {
		i = p.skipDigits(i + 1)
	}
	if i != invalid && text[i]|0x20 == 'e' {
		if i++; text[i] == '+' || text[i] == '-' {
			i++
		}
		i = p.skipDigits(i)
	}
	if i == invalid {
		return invalid
	}
	if p.err = c.appendNumber(slot, text[start:i]); p.err != nil {
		return invalid
	}
	return i
}

// appendNumber appends a well-formed number of any size.
func (c *column) appendNumber(slot int, text []byte) error {
	switch number, err := arrowext.ParseNumber(unsafe.String(&text[0], len(text))); {
	case err != nil:
		return err
	case number.Kind() == value.Float:
		c.appendValue(slot, floatKind, int64(math.Float64bits(number.Float())))
	case number.Kind() == value.Decimal:
		c.appendValue(slot, mixedKind, packSpan(len(c.text), len(c.text)+len(text)))
		c.text = append(c.text, text...)
	case number.Int() > 1<<53 || number.Int() < -1<<53:
		c.appendValue(slot, largeIntKind, number.Int())
	default:
		c.appendValue(slot, intKind, number.Int())
	}
	return nil
}
