package output

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
	"github.com/quivergraph/quiver/internal/types/value"
)

// verticalWriter writes each row as a block, with a line for each column and for each property of an element. It truncates nothing.
type verticalWriter struct {
	textOutput
	rowLimit
	style    style
	prefixes []string // of each column's first line
	indent   string   // the prefix of its other lines
}

func newVerticalWriter(out io.Writer, schema *arrow.Schema, options Options) *verticalWriter {
	w := &verticalWriter{textOutput: newTextOutput(out), rowLimit: rowLimit{maxRows: int64(options.MaxRows)}}
	w.style = newReadableStyle(func(dst []byte, v any) []byte { return appendLines(dst, v, "\n") })
	nameWidth := 0
	for _, field := range schema.Fields() {
		w.prefixes = append(w.prefixes, terminal.Escape(field.Name))
		nameWidth = min(max(nameWidth, terminal.Width(w.prefixes[len(w.prefixes)-1])), maxColumnWidth)
	}
	for c, name := range w.prefixes {
		w.prefixes[c] = string(appendPadding([]byte(name), nameWidth-terminal.Width(name))) + " | "
	}
	w.indent = strings.Repeat(" ", nameWidth) + " | "
	return w
}

func (w *verticalWriter) Write(batch arrow.RecordBatch) error {
	firstRowNumber := w.shown + 1
	shownRows := batch.NewSlice(0, w.admitRows(batch.NumRows()))
	defer shownRows.Release()
	return w.render(shownRows, func(text []byte, batch arrow.RecordBatch) ([]byte, error) {
		columns, err := w.style.newFormatters(batch)
		if err != nil {
			return nil, err
		}
		var cell []byte
		for row := range int(batch.NumRows()) {
			text = fmt.Appendf(text, "[row %d]\n", firstRowNumber+int64(row))
			for c, prefix := range w.prefixes {
				cell = columns[c](cell[:0], row)
				for line := range strings.SplitSeq(string(cell), "\n") {
					text, prefix = append(append(append(text, prefix...), terminal.Escape(line)...), '\n'), w.indent
				}
			}
		}
		return text, nil
	})
}

func (w *verticalWriter) Close() error { return w.finish(func() string { return w.formatSummary() }) }

// appendLines is appendLiteral with a line for each entry, property and element. lineBreak is a line feed and the current indentation.
func appendLines(dst []byte, v any, lineBreak string) []byte {
	if !spansLines(v) {
		return appendLiteral(dst, v)
	}
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			if i > 0 {
				dst = append(dst, lineBreak...)
			}
			dst = appendLines(append(dst, "- "...), item, lineBreak+"  ")
		}
	case map[string]any:
		dst = appendEntryLines(dst, v, "", lineBreak)
	case quiver.Node:
		dst = appendEntryLines(appendElement(dst, "()", v.Labels, nil), v.Properties, lineBreak+"  ", lineBreak+"  ")
	case quiver.Relationship:
		dst = appendRelationshipLines(dst, v, "", "", lineBreak)
	case quiver.Path:
		dst = appendLines(dst, v.Nodes[0], lineBreak)
		for i, relationship := range v.Relationships {
			before, after := getDirectionMarks(v, i)
			dst = appendRelationshipLines(append(dst, lineBreak...), relationship, before, after, lineBreak)
			dst = appendLines(append(dst, lineBreak...), v.Nodes[i+1], lineBreak)
		}
	}
	return dst
}

// spansLines reports whether v is or contains an element or a map that is not empty.
func spansLines(v any) bool {
	switch v := v.(type) {
	case []any:
		return slices.ContainsFunc(v, spansLines)
	case map[string]any:
		return len(v) > 0
	case quiver.Node, quiver.Relationship, quiver.Path:
		return true
	}
	return false
}

func appendRelationshipLines(dst []byte, r quiver.Relationship, before, after, lineBreak string) []byte {
	dst = append(appendElement(append(dst, before...), "[]", []string{r.Type}, nil), after...)
	return appendEntryLines(dst, r.Properties, lineBreak+"  ", lineBreak+"  ")
}

// appendEntryLines appends entries in key order. separator precedes the first, and lineBreak the others.
func appendEntryLines(dst []byte, entries map[string]any, separator, lineBreak string) []byte {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		dst = append(dst, separator+value.QuoteName(key)+":"...)
		if separator = " "; spansLines(entries[key]) {
			separator = lineBreak + "  "
		}
		dst, separator = appendLines(append(dst, separator...), entries[key], lineBreak+"  "), lineBreak
	}
	return dst
}
