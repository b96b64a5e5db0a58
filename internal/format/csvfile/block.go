package csvfile

import (
	"cmp"
	"slices"
	"strings"
)

// profileRows is the first pass over a block: it validates the rows and computes a profile of each column.
func (b *block) profileRows() error {
	if err := b.checkEncoding(); err != nil {
		return err
	}
	in := b.in
	b.rows, b.profiles = 0, make([]columnProfile, len(in.columnHeaders))
	for i, h := range in.columnHeaders {
		p := &b.profiles[i]
		if p.candidates = anyFormat; strings.HasPrefix(h.declaredType, "string") || h.name == "" {
			p.candidates = 0
		} else if h.isKey {
			p.candidates &^= decimalComma
		}
		p.hasNonInt = p.candidates == 0 || h.declaredType != "" && h.declaredType != "int"
	}
	s := b.newRowScanner()
	checksQuotes := in.mayHaveLiteralQuotes() && strings.Contains(b.text, `"`)
	for s.scanRecord() {
		if s.blank {
			continue
		}
		if checksQuotes {
			if err := b.checkQuotedLineBreaks(s); err != nil {
				return err
			}
		}
		if len(s.cells) != len(in.columnHeaders) || len(in.cells) > 1 && s.cells[0] == in.cells[0] {
			if err := b.checkRow(s); err != nil {
				return err
			}
		}
		if b.rows == 0 {
			if err := b.allocateInts(s.cells); err != nil {
				return err
			}
		}
		for i := range b.profiles {
			p, cell := &b.profiles[i], in.applyNulls(s.cells[i])
			if p.byteCount += len(cell); !p.hasNonInt && p.storeInt(cell, b.rows) || cell == "" {
				continue
			}
			if err := b.profileCell(i, cell, s.start); err != nil {
				return err
			}
		}
		b.rows, b.lastRowOffset = b.rows+1, s.start
	}
	if s.err != nil {
		return b.wrapScanError(s)
	}
	return nil
}

func (b *block) newRowScanner() *scanner {
	s := newScanner(b.in.dialect, b.text)
	s.detectsNulls = b.in.opts.detectsNulls()
	return s
}

// applyNulls returns "" if cell is listed in Options.Nulls, and otherwise cell.
func (r *reader) applyNulls(cell string) string {
	if len(r.opts.Nulls) > 0 && slices.Contains(r.opts.Nulls, cell) {
		return ""
	}
	return cell
}

// allocateInts allocates integer storage for each column whose cell in firstRow is a canonical integer or null.
func (b *block) allocateInts(firstRow []string) error {
	rows := min(countLines(b.text), len(b.text)/len(b.profiles)) + 1
	for i := range b.profiles {
		p := &b.profiles[i]
		if _, ok := parseCanonicalInt(firstRow[i]); p.hasNonInt || !ok && b.in.applyNulls(firstRow[i]) != "" {
			p.hasNonInt = true
			continue
		}
		if err := b.in.reserveMemory(8 * rows); err != nil {
			return err
		}
		p.ints = make([]int64, rows)
	}
	return nil
}

func (b *block) profileCell(fieldIndex int, cell string, offset int) error {
	p, h := &b.profiles[fieldIndex], &b.in.columnHeaders[fieldIndex]
	listDelimiter := b.in.opts.ListDelimiter
	switch {
	case h.mayBeList && strings.Contains(cell, listDelimiter):
		p.flags |= hasValue | hasListDelimiter
		for item := range splitList(cell, listDelimiter) {
			if p.addCell(cellRef{item, b, offset}); h.isKey && item != "" {
				p.checkKeyCell(item)
			}
		}
	case p.candidates != 0 && !strings.HasSuffix(h.declaredType, "[]"):
		if p.addCell(cellRef{cell, b, offset}); h.isKey {
			p.checkKeyCell(cell)
		}
	case p.candidates != 0:
		for item := range splitList(cell, listDelimiter) {
			p.addCell(cellRef{item, b, offset})
		}
	case h.name == "" && !h.ignored:
		return b.newUnnamedColumnError(fieldIndex, cell, offset)
	case h.role == "LABEL" && strings.Contains(cell, cmp.Or(listDelimiter, ";")):
		p.flags |= hasValue | hasListDelimiter
	default:
		p.flags |= hasValue
	}
	return nil
}

func (b *block) newUnnamedColumnError(fieldIndex int, cell string, offset int) error {
	return b.errorf(offset, "%s is in column %d, which has no name; quote any value that contains %q, or if the header is on another line "+
		"set csv: {header_line: N}", quoteValue(cell), fieldIndex+1, b.in.delimiter)
}

// checkRow validates a row whose field count differs from the header's, or whose first cell equals the header's.
func (b *block) checkRow(s *scanner) error {
	in, n := b.in, len(s.cells)
	if !in.acceptsWidth(n) {
		return b.errorf(s.start, "expected %d values separated by %q, but found %d in %s; quote any value that contains the delimiter, "+
			"or set csv: {delimiter: ...} or {header_line: N} if either was detected incorrectly",
			in.widths[0], in.delimiter, n, quoteValue(trimSpace(b.text[s.start:s.offset])))
	}
	for fieldIndex := len(in.columnHeaders); fieldIndex < n; fieldIndex++ {
		if s.cells[fieldIndex] != "" {
			return b.newUnnamedColumnError(fieldIndex, s.cells[fieldIndex], s.start)
		}
	}
	if in.opts.DataLine == 0 && n > 1 && slices.Equal(s.cells, in.cells) {
		return b.errorf(s.start, "the header is repeated, as in concatenated files; remove the line, "+
			"or set csv: {data_line: N} to keep it as a row")
	}
	return nil
}

// handleTotalRow applies Options.TotalRow if the last row of b, the last block of a file, looks like a spreadsheet's totals.
func (b *block) handleTotalRow() error {
	s := newScanner(b.in.dialect, b.text[b.lastRowOffset:])
	switch setting := b.in.opts.TotalRow; {
	case setting == "keep" || !s.scanRecord() || !isTotalRow(s.cells):
		return nil
	case setting == "skip":
		b.text = b.text[:b.lastRowOffset]
		return b.profileRows()
	}
	err := b.errorf(b.lastRowOffset, "%s looks like a row of totals; set csv: {total_row: skip}, or {total_row: keep} if it is data",
		quoteValue(trimSpace(s.text[:s.offset])))
	return &AmbiguityError{err, func(o *Options) { o.TotalRow = "skip" }}
}
