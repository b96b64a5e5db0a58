package csvfile

import (
	"errors"
	"strings"
	"unicode/utf8"
)

// dialect holds the delimiter of a file and whether its fields may be quoted.
type dialect struct {
	delimiter          byte
	quotes             bool
	escapes            bool // a backslash escapes a quote or a backslash in a quoted field
	splitsAtWhitespace bool // the delimiter is any run of spaces and tabs
	comment            byte // starts a comment line, unless it is 0
}

var (
	errUnclosedQuote = errors.New("a quoted value is never closed; if quotes are literal characters in this file, set csv: {quote: none}")
	errAfterQuote    = errors.New(`a quoted value is followed by more text; escape a quote inside a quoted value as "", ` +
		`set csv: {escape: '\'} if the file writes it as \", or set csv: {quote: none} if quotes are literal characters in this file`)
)

// scanner splits text into records without copying. Unlike encoding/csv, it accepts CR line endings, accepts a quote inside an unquoted
// field (5" disk) while rejecting an unclosed one, and agrees with findLastBoundary on where a record ends.
type scanner struct {
	dialect
	// detectsNulls makes an unquoted NULL or \N an empty cell, as databases export them.
	detectsNulls bool

	text         string
	start        int // byte offset of the current record, or of the invalid field after an error
	offset       int
	cells        []string
	blank        bool // the current record has only empty cells
	err          error
	isTerminator [256]bool
}

func newScanner(d dialect, text string) *scanner {
	s := &scanner{dialect: d, text: text}
	s.isTerminator[d.delimiter], s.isTerminator['\n'], s.isTerminator['\r'] = true, true, true
	s.isTerminator['\t'] = s.isTerminator['\t'] || d.splitsAtWhitespace
	return s
}

func (d dialect) isPadding(c byte) bool {
	return (c == ' ' || c == '\t') && (c != d.delimiter || d.splitsAtWhitespace)
}

// scanRecord reads the next record into cells, and trims whitespace from unquoted fields. It returns false at the end or on an error.
func (s *scanner) scanRecord() bool {
	text, offset, cells, size := s.text, s.offset, s.cells[:0], 0
	if offset >= len(text) {
		return false
	}
	if s.start = offset; s.comment != 0 && text[offset] == s.comment {
		s.offset, s.cells, s.blank = offset+skipLines(text[offset:], 1), cells, true
		return true
	}
	for {
		for offset < len(text) && s.isPadding(text[offset]) {
			offset++
		}
		var cell string
		if fieldStart := offset; offset < len(text) && text[offset] == '"' && s.quotes {
			if cell, offset = s.scanQuotedField(offset); s.err != nil {
				s.start = fieldStart
				return false
			}
		} else {
			for offset < len(text) && !s.isTerminator[text[offset]] {
				offset++
			}
			if cell = trimSpace(text[fieldStart:offset]); (cell == "NULL" || cell == `\N`) && s.detectsNulls {
				cell, size = "", size+1 // a row of nulls is not blank
			}
		}
		if len(cells) <= maxColumns { // bounds memory; checkRow rejects a wider record
			cells, size = append(cells, cell), size+len(cell)
		}
		if s.splitsAtWhitespace {
			if offset = s.skipPadding(offset); offset < len(text) && !s.isTerminator[text[offset]] {
				continue
			}
		}
		if offset == len(text) || text[offset] != s.delimiter {
			break
		}
		offset++
	}
	if offset+1 < len(text) && text[offset] == '\r' && text[offset+1] == '\n' {
		offset++
	}
	s.offset, s.cells, s.blank = min(offset+1, len(text)), cells, size == 0
	return true
}

// scanQuotedField reads the field whose opening quote is at openOffset, and returns the offset of the following delimiter or line ending.
func (s *scanner) scanQuotedField(openOffset int) (cell string, offset int) {
	end := s.findClosingQuote(s.text, openOffset)
	if end < 0 {
		s.err = errUnclosedQuote
		return "", 0
	}
	if offset = end + 1; !s.splitsAtWhitespace {
		offset = s.skipPadding(offset)
	}
	if offset < len(s.text) && !s.isTerminator[s.text[offset]] {
		s.err = errAfterQuote
	}
	cell = s.text[openOffset+1 : end]
	if s.escapes && strings.IndexByte(cell, '\\') >= 0 {
		cell = backslashUnescaper.Replace(cell)
	} else if strings.IndexByte(cell, '"') >= 0 || strings.IndexByte(cell, '\r') >= 0 {
		cell = fieldUnescaper.Replace(cell)
	}
	return cell, offset
}

var fieldUnescaper = strings.NewReplacer(`""`, `"`, "\r\n", "\n", "\r", "\n")

var backslashUnescaper = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `""`, `"`, "\r\n", "\n", "\r", "\n")

func (s *scanner) skipPadding(offset int) int {
	for offset < len(s.text) && s.isPadding(s.text[offset]) {
		offset++
	}
	return offset
}

func (d dialect) findClosingQuote(text string, openOffset int) int {
	special := `"`
	if d.escapes {
		special = `"\`
	}
	for offset := openOffset + 1; offset < len(text); offset += 2 {
		distance := strings.IndexAny(text[offset:], special)
		if distance < 0 {
			break
		}
		if offset += distance; text[offset] == '"' && (offset+1 == len(text) || text[offset+1] != '"') {
			return offset
		}
	}
	return -1
}

func trimSpace(cell string) string {
	if n := len(cell); n == 0 || cell[0]-'!' < utf8.RuneSelf-'!' && cell[n-1]-'!' < utf8.RuneSelf-'!' {
		return cell
	}
	return strings.TrimSpace(cell)
}

// findLastBoundary returns the byte length of the complete records in text, which starts at a record and may be truncated anywhere.
func (d dialect) findLastBoundary(text string) int {
	text = strings.TrimSuffix(text, "\r") // the LF of a CRLF may not have been read yet
	boundary := 0
	for offset := 0; ; {
		openOffset := d.findOpeningQuote(text, offset)
		if end := strings.LastIndexAny(text[offset:openOffset], "\r\n"); end >= 0 {
			boundary = offset + end + 1
		}
		if openOffset == len(text) {
			return boundary
		}
		if offset = d.findClosingQuote(text, openOffset) + 1; offset == 0 {
			return boundary
		}
	}
}

// findOpeningQuote returns the offset of the next quote that starts a field, or len(text).
func (d dialect) findOpeningQuote(text string, offset int) int {
	for d.quotes {
		distance := strings.IndexByte(text[offset:], '"')
		if distance < 0 {
			break
		}
		if d.comment != 0 {
			// A line that started before offset is no comment, or it would have been skipped.
			lineStart := offset + strings.LastIndexAny(text[offset:offset+distance], "\r\n") + 1
			if (lineStart == 0 || text[lineStart-1] == '\n' || text[lineStart-1] == '\r') && text[lineStart] == d.comment {
				offset = lineStart + skipLines(text[lineStart:], 1)
				continue
			}
		}
		previous := offset + distance - 1
		if d.splitsAtWhitespace && previous >= 0 && d.isPadding(text[previous]) {
			return offset + distance
		}
		for previous >= 0 && d.isPadding(text[previous]) {
			previous--
		}
		if previous < 0 || text[previous] == d.delimiter || text[previous] == '\n' || text[previous] == '\r' {
			return offset + distance
		}
		offset += distance + 1
	}
	return len(text)
}

func countLines(text string) int {
	lines := strings.Count(text, "\n")
	if carriageReturns := strings.Count(text, "\r"); carriageReturns > 0 {
		lines += carriageReturns - strings.Count(text, "\r\n")
	}
	return lines
}

// skipLines returns the byte offset that follows the first n lines of text.
func skipLines(text string, n int) (offset int) {
	for ; n > 0; n-- {
		distance := strings.IndexAny(text[offset:], "\r\n")
		if distance < 0 {
			return len(text)
		}
		if offset += distance + 1; strings.HasPrefix(text[offset-1:], "\r\n") {
			offset++
		}
	}
	return offset
}
