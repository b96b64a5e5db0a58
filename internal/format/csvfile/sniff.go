package csvfile

import (
	"slices"
	"strings"
)

const sampleRows = 100

// sampleRecord is a non-blank record from the start of a file. start and end are byte offsets.
type sampleRecord struct {
	cells      []string
	start, end int
	afterBlank bool
}

func sampleRecords(d dialect, text string) (records []sampleRecord, s *scanner) {
	s = newScanner(d, text)
	for blank := false; len(records) < sampleRows && s.scanRecord(); blank = s.blank {
		if !s.blank {
			records = append(records, sampleRecord{slices.Clone(s.cells), s.start, s.offset, blank})
		}
	}
	return records, s
}

// findModalWidth returns the most frequent field count that is at least minWidth, and the number of records that have it.
func findModalWidth(records []sampleRecord, minWidth int) (width, count int) {
	counts := map[int]int{}
	for _, r := range records {
		if n := len(r.cells); n >= minWidth {
			if counts[n]++; counts[n] > count {
				width, count = n, counts[n]
			}
		}
	}
	return width, count
}

// sniffDelimiter returns the delimiter that gives the most records the same field count. Splitting the first line breaks ties.
func sniffDelimiter(name, text string, d dialect) byte {
	best, bestScore, bestWidth := byte(','), 0, 0
	isTSV := strings.HasSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".tsv")
	if isTSV {
		best = '\t'
	}
	for _, delimiter := range []byte("\t;,|") {
		d.delimiter = delimiter
		records, _ := sampleRecords(d, text)
		width, count := findModalWidth(records, 2)
		if count == 0 || len(records[0].cells) == 1 && (2*count < len(records) || isTSV && delimiter != '\t') {
			continue
		}
		score := 2 * count
		if len(records[0].cells) > 1 {
			score++
		}
		if slices.ContainsFunc(records[0].cells, func(cell string) bool { return strings.ContainsRune(cell, '\t') }) && isTSV {
			continue
		}
		if score > bestScore || score == bestScore && width > bestWidth {
			best, bestScore, bestWidth = delimiter, score, width
		}
	}
	return best
}

// isNumberOrDate reports whether cell parses as a number, a date or a time, which is unlikely for a column name.
func isNumberOrDate(cell string) bool {
	if !strings.ContainsAny(cell, "0123456789") {
		return false
	}
	p := columnProfile{candidates: anyFormat}
	p.addCell(cellRef{text: cell})
	return p.candidates != 0
}

func (r sampleRecord) countNonEmpty() (count, width int) {
	for i, cell := range r.cells {
		if cell != "" {
			count, width = count+1, i+1
		}
	}
	return count, width
}

func (r sampleRecord) isComment() bool { return strings.HasPrefix(r.cells[0], "#") }

// isPercentComment reports whether r starts the comments above an edge list of numbers, as in KONECT and Matrix Market files.
func (r sampleRecord) isPercentComment(below []sampleRecord) bool {
	next := slices.IndexFunc(below, func(r sampleRecord) bool { return !strings.HasPrefix(r.cells[0], "%") })
	return len(r.cells) == 1 && strings.HasPrefix(r.cells[0], "%") && next >= 0 &&
		(below[next].countSpacedNumbers() > 1 || len(below[next].cells) > 1 && isNumberOrDate(below[next].cells[0]))
}

// isSpacedComment is stricter than isComment, which also accepts a hashtag or a hex color.
func (r sampleRecord) isSpacedComment() bool { return strings.HasPrefix(r.cells[0], "# ") }

// isCommentBeforeHeader reports whether r is a comment although it has as many fields as the records below it.
func (r sampleRecord) isCommentBeforeHeader(below []sampleRecord) bool {
	if !r.isComment() || len(below) == 0 {
		return false
	}
	next := slices.IndexFunc(below, func(r sampleRecord) bool { return !r.isComment() })
	return r.isSpacedComment() && below[0].isComment() || next >= 0 && len(below[next].findTypedColumnNames(below[next+1:])) > 0
}

// isCommentBeforeData reports whether r, the first record of a headerless file with columnCount columns, is a comment.
func (r sampleRecord) isCommentBeforeData(below []sampleRecord, columnCount int) bool {
	if !r.isComment() || slices.ContainsFunc(r.cells[1:], isNumberOrDate) {
		return false
	}
	return r.isSpacedComment() || len(r.cells) != columnCount || len(r.findTypedColumnNames(below)) > 0
}

// countSpacedNumbers returns the count of numbers if r consists only of space-separated numbers, as in an edge list, and otherwise 0.
func (r sampleRecord) countSpacedNumbers() int {
	words := strings.Fields(r.cells[0])
	if len(r.cells) > 1 || slices.ContainsFunc(words, func(word string) bool { return !isNumberOrDate(word) }) {
		return 0
	}
	return len(words)
}

// findTypedColumnNames returns the cells of r whose column holds only numbers or dates in the records below. It returns nil if r itself
// holds a number or a date.
func (r sampleRecord) findTypedColumnNames(below []sampleRecord) (labels []string) {
	if slices.ContainsFunc(r.cells, isNumberOrDate) {
		return nil
	}
	for i, cell := range r.cells {
		typedCount := 0
		for _, row := range below {
			if i >= len(row.cells) || row.cells[i] == "" || isNullMarker(row.cells[i]) {
				continue
			}
			if typedCount++; !isNumberOrDate(row.cells[i]) {
				typedCount = 0
				break
			}
		}
		if typedCount > 0 && cell != "" {
			labels = append(labels, cell)
		}
	}
	return labels
}

// findHeader returns the index of the first record that names all columns, if the records above it are clearly a title, and otherwise 0.
func findHeader(records []sampleRecord) int {
	const maxHeaderIndex = 30
	maxTitleWidth, onlyComments := 0, true
	for i, r := range records[:min(len(records), maxHeaderIndex)] {
		below := records[i+1:]
		nonEmptyCount, width := r.countNonEmpty()
		if r.cells[0] == "" && nonEmptyCount == width-1 {
			nonEmptyCount++ // a data frame's index has no name
		}
		rowWidths := []int{}
		for _, row := range below {
			_, width := row.countNonEmpty()
			rowWidths = append(rowWidths, width)
		}
		slices.Sort(rowWidths)
		namesAllColumns := len(below) == 0 || nonEmptyCount >= rowWidths[(len(rowWidths)-1)/2]
		if namesAllColumns && !r.isCommentBeforeHeader(below) {
			followsTitle := r.afterBlank || maxTitleWidth == 1 && nonEmptyCount > 2 || len(r.findTypedColumnNames(below)) > 0
			if onlyComments || nonEmptyCount > maxTitleWidth && followsTitle {
				return i
			}
			break
		}
		if !r.isComment() {
			maxTitleWidth, onlyComments = max(maxTitleWidth, nonEmptyCount), false
		}
	}
	return 0
}

// isSecondHeader reports whether rows[0] looks like a row of units or a second row of column names.
func isSecondHeader(rows []sampleRecord) bool {
	if len(rows) < 3 || len(rows[0].cells) < 2 {
		return false
	}
	labels := rows[0].findTypedColumnNames(rows[1:])
	if nonEmptyCount, _ := rows[0].countNonEmpty(); nonEmptyCount == len(labels) {
		return true
	}
	return len(slices.DeleteFunc(labels, isNullMarker)) >= 2
}

var totalLabels = []string{
	"total", "totals", "grand total", "sum", "subtotal", "summe", "gesamt", "gesamtergebnis", "totale", "totaal", "total général",
	"suma", "итого", "всего", "合计", "总计", "合計", "總計", "합계",
}

// isTotalRow reports whether cells consist of one of totalLabels followed by numbers.
func isTotalRow(cells []string) bool {
	cells = slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == "" })
	return len(cells) > 1 && slices.Contains(totalLabels, strings.TrimRight(strings.ToLower(cells[0]), ": ")) &&
		!slices.ContainsFunc(cells[1:], func(cell string) bool { return !isNumberOrDate(cell) })
}
