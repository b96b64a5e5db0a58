package output

import (
	"io"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/frontend/terminal"
)

const (
	sampleRows     = 1000 // the rows that determine the column widths; a wider cell in a later row misaligns that row
	minColumnWidth = 8    // a terminal drops columns rather than truncate them below this width
	maxColumnWidth = 200  // no cell is padded beyond this, so that one long text does not inflate every row
	separatorWidth = len(" | ")
)

// tableWriter draws a table. It buffers the first rows to measure them, and streams the rest.
type tableWriter struct {
	textOutput
	rowLimit
	options Options
	style   style
	header  []string
	numeric []bool

	sample      [][]string
	widths      []int // of the columns that fit; nil until the sample is drawn
	isTruncated atomic.Bool
}

func newTableWriter(out io.Writer, schema *arrow.Schema, options Options) *tableWriter {
	w := &tableWriter{textOutput: newTextOutput(out), rowLimit: rowLimit{maxRows: int64(options.MaxRows)}, options: options}
	w.style = newReadableStyle(appendLiteral)
	for _, field := range schema.Fields() {
		id := field.Type.ID()
		w.header = append(w.header, terminal.Escape(field.Name))
		w.numeric = append(w.numeric, arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id))
	}
	return w
}

func (w *tableWriter) Write(batch arrow.RecordBatch) error {
	n := w.admitRows(batch.NumRows())
	sampled := int64(0)
	if w.widths == nil {
		sampled = min(n, int64(sampleRows-len(w.sample)))
		if err := w.addToSample(batch, sampled); err != nil {
			return err
		}
	}
	if sampled == n {
		return nil
	}
	rest := batch.NewSlice(sampled, n)
	defer rest.Release()
	return w.render(rest, w.appendRows)
}

func (w *tableWriter) appendRows(text []byte, batch arrow.RecordBatch) ([]byte, error) {
	columns, err := w.style.newFormatters(batch)
	if err != nil {
		return nil, err
	}
	var cell []byte
	for row := range int(batch.NumRows()) {
		for c := range w.widths {
			if cell = columns[c](cell[:0], row); len(cell) <= w.widths[c] && terminal.IsPlain(cell) {
				text = drawCell(w, text, c, cell, len(cell))
			} else {
				text = w.drawText(text, c, terminal.Escape(string(cell)))
			}
		}
	}
	return text, nil
}

// addToSample adds a batch's first rows to the sample.
func (w *tableWriter) addToSample(batch arrow.RecordBatch, rows int64) error {
	if rows == 0 {
		return nil
	}
	batch = batch.NewSlice(0, rows)
	defer batch.Release()
	columns, err := w.style.newFormatters(batch)
	if err != nil {
		return err
	}
	for row := range int(rows) {
		texts := make([]string, len(columns))
		for c, column := range columns {
			texts[c] = terminal.Escape(string(column(nil, row)))
		}
		w.sample = append(w.sample, texts)
	}
	if len(w.sample) == sampleRows {
		_, err = w.out.Write(w.drawSample())
	}
	return err
}

func (w *tableWriter) drawSample() []byte {
	w.widths = make([]int, len(w.header))
	for _, row := range append(w.sample, w.header) {
		for c, text := range row {
			w.widths[c] = max(w.widths[c], terminal.Width(text), 1)
		}
	}
	if w.options.TerminalWidth > 0 {
		w.fitColumnWidths()
	} else {
		for c := range w.widths {
			w.widths[c] = min(w.widths[c], maxColumnWidth)
		}
	}
	text := w.drawRow(nil, w.header)
	for c, width := range w.widths {
		if c > 0 {
			text = append(text, "-+-"...)
		}
		text = append(text, strings.Repeat("-", width)...)
	}
	text = append(text, '\n')
	for _, row := range w.sample {
		text = w.drawRow(text, row)
	}
	w.sample = nil
	return text
}

// fitColumnWidths narrows the widest columns until the table fits the terminal, and drops the last ones if it must.
// Numbers keep all their digits.
func (w *tableWriter) fitColumnWidths() {
	capWidth := func(c, limit int) int {
		if w.numeric[c] {
			limit = max(limit, len("-1.2345678901234567e+308"))
		}
		return min(w.widths[c], limit)
	}
	sumWidths := func(limit int) int {
		sum := -separatorWidth
		for c := range w.widths {
			sum += capWidth(c, limit) + separatorWidth
		}
		return sum
	}
	w.widths = w.widths[:min(len(w.widths), w.options.TerminalWidth)]
	for len(w.widths) > 1 && sumWidths(minColumnWidth) > w.options.TerminalWidth {
		w.widths = w.widths[:len(w.widths)-1]
	}
	limit := w.options.TerminalWidth
	for limit > 1 && sumWidths(limit) > w.options.TerminalWidth {
		limit--
	}
	for c := range w.widths {
		w.widths[c] = capWidth(c, limit)
	}
}

func (w *tableWriter) drawRow(out []byte, row []string) []byte {
	for c := range w.widths {
		out = w.drawText(out, c, row[c])
	}
	return out
}

func (w *tableWriter) drawText(out []byte, c int, text string) []byte {
	width := terminal.Width(text)
	// A number that is wider than the sample is not truncated, since it would read as another number.
	if w.options.TerminalWidth > 0 && width > w.widths[c] && (!w.numeric[c] || text == w.header[c]) {
		w.isTruncated.Store(true)
		text = terminal.Truncate(text, w.widths[c])
		width = terminal.Width(text)
	}
	return drawCell(w, out, c, text, width)
}

func drawCell[T string | []byte](w *tableWriter, out []byte, c int, text T, width int) []byte {
	padding, last := w.widths[c]-width, c == len(w.widths)-1
	if w.numeric[c] {
		out = append(appendPadding(out, padding), text...)
	} else if out = append(out, text...); !last {
		out = appendPadding(out, padding)
	}
	if last {
		return append(out, '\n')
	}
	return append(out, " | "...)
}

func appendPadding(dst []byte, n int) []byte {
	const spaces = "                                "
	for ; n > 0; n -= len(spaces) {
		dst = append(dst, spaces[:min(n, len(spaces))]...)
	}
	return dst
}

func (w *tableWriter) Close() error { return w.finish(w.formatFooter) }

// formatFooter returns any rows that are still buffered, and the summary line of what was omitted.
func (w *tableWriter) formatFooter() string {
	var sampled []byte
	if w.widths == nil {
		sampled = w.drawSample()
	}
	var notes []string
	if dropped := w.header[len(w.widths):]; len(dropped) > 0 {
		notes = append(notes, FormatCount(int64(len(dropped)), "column")+" not shown: "+terminal.Truncate(strings.Join(dropped, ", "), 60))
	}
	if w.isTruncated.Load() {
		notes = append(notes, "… marks text cut to fit")
	}
	return string(sampled) + w.formatSummary(notes...)
}
