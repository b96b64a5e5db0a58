package output

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// rowLimit counts a result's rows, and those of them that are shown.
type rowLimit struct {
	maxRows     int64 // 0 for all
	rows, shown int64
}

// admitRows counts rowCount more rows, and returns how many of them to show.
func (l *rowLimit) admitRows(rowCount int64) int64 {
	if l.rows += rowCount; l.maxRows > 0 {
		rowCount = min(rowCount, l.maxRows-l.shown)
	}
	l.shown += rowCount
	return rowCount
}

// formatSummary returns the last line of the output: the row counts, and then notes.
func (l *rowLimit) formatSummary(notes ...string) string {
	counts := []string{FormatCount(l.rows, "row")}
	if l.shown < l.rows {
		counts = append(counts, fmt.Sprintf("--max-rows left out the last %s", humanize.Comma(l.rows-l.shown)))
	}
	return "(" + strings.Join(append(counts, notes...), "; ") + ")\n"
}

// FormatCount returns a number with a noun that takes an s in the plural, such as "1,024 rows".
func FormatCount(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}
