package output

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/frontend/terminal"
)

// csvWriter writes RFC 4180 with plain line feeds. A null is an empty cell, an empty string is "", and
// lists, maps and graph elements are JSON.
type csvWriter struct {
	textOutput
	options Options
	style   style
}

func newCSVWriter(out io.Writer, schema *arrow.Schema, options Options) *csvWriter {
	w := &csvWriter{textOutput: newTextOutput(out), options: options}
	json := newJSONStyle()
	w.style = style{
		text:          w.appendText,
		appendGoValue: func(dst []byte, v any) []byte { return w.appendText(dst, formatUnquoted(v)) },
		nested: func(column arrow.Array) (cellFormatter, error) {
			asJSON, err := json.nested(column)
			var scratch []byte
			return func(dst []byte, row int) []byte {
				scratch = asJSON(scratch[:0], row)
				return w.appendText(dst, string(scratch))
			}, err
		},
	}
	if schema.NumFields() == 1 {
		w.style.null = `""` // readers skip an empty line
	}
	var header []byte
	for _, field := range schema.Fields() {
		header = append(w.appendText(header, field.Name), ',')
	}
	fmt.Fprintf(w.out, "%s\n", bytes.TrimSuffix(header, []byte(","))) // the buffer keeps any error for later
	return w
}

func (w *csvWriter) Write(batch arrow.RecordBatch) error { return w.render(batch, w.appendRows) }

func (w *csvWriter) appendRows(text []byte, batch arrow.RecordBatch) ([]byte, error) {
	columns, err := w.style.newFormatters(batch)
	if err != nil {
		return nil, err
	}
	for row := range int(batch.NumRows()) {
		for c, column := range columns {
			if c > 0 {
				text = append(text, ',')
			}
			text = column(text, row)
		}
		text = append(text, '\n')
	}
	return text, nil
}

func (w *csvWriter) Close() error { return w.finish(func() string { return "" }) }

// needsQuotes includes the other common delimiters, so that a spreadsheet which splits on one does not split a cell.
var needsQuotes = [256]bool{',': true, '"': true, '\n': true, '\r': true, ';': true, '\t': true}

// containsQuotedByte reports whether s has a byte in needsQuotes. It first skips words of 8 bytes that cannot have one.
func containsQuotedByte(s string) bool {
	if len(s) >= 8 && !mayNeedQuotes(s[len(s)-8:]) {
		for ; !mayNeedQuotes(s); s = s[8:] {
			if len(s) <= 16 { // the rest is in the last word
				return false
			}
		}
	}
	for i := range len(s) {
		if needsQuotes[s[i]] {
			return true
		}
	}
	return false
}

// mayNeedQuotes returns false only if none of the first 8 bytes of s is in needsQuotes.
func mayNeedQuotes(s string) bool {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	word := binary.LittleEndian.Uint64([]byte(s[:8]))
	semicolons := word ^ ones*';'
	// The first term finds a byte below '-', and the second a zero byte.
	return ((word-ones*'-')&^word|(semicolons-ones)&^semicolons)&highBits != 0
}

func (w *csvWriter) appendText(dst []byte, s string) []byte {
	if !w.options.Raw && s != "" && !neverStartsFormula[s[0]] && isFormula(s) {
		s = "'" + s
	}
	if w.options.TerminalWidth > 0 {
		s = terminal.Escape(s)
	}
	quoted := s == "" || s == "NULL" || s == `\N` || s[0] == ' ' || s[len(s)-1] == ' '
	if !quoted && !containsQuotedByte(s) {
		return append(dst, s...)
	}
	dst = append(dst, '"')
	for segment := range strings.SplitAfterSeq(s, `"`) {
		if dst = append(dst, segment...); strings.HasSuffix(segment, `"`) {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}

var getNegativeNumberPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^-[0-9]+(\.[0-9]+)?$`)
})

// neverStartsFormula is a table because the branches of a range test are unpredictable on hexadecimal keys.
var neverStartsFormula = func() (table [256]bool) {
	for b := range table {
		table[b] = b > '@' && b < utf8.RuneSelf || b >= '0' && b <= '9'
	}
	return table
}()

// isFormula reports whether a spreadsheet might run a text cell, which is not empty.
func isFormula(s string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(s, unicode.IsSpace))
	return s[0] == '\t' || s[0] == '\r' || strings.ContainsRune("=+-@＝＋－＠", first) && !getNegativeNumberPattern().MatchString(s)
}
