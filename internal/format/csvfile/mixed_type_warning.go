package csvfile

import (
	"slices"
	"strings"
	"unicode"
)

// addMixedTypeWarnings sets a warning on each string column whose first rows are mostly numbers or dates. Such a column loses no data, but
// it sorts and compares as strings.
func addMixedTypeWarnings(columns []*column) {
	samples := map[*block][]sampleRecord{}
	for _, c := range columns {
		if c.candidates != 0 || c.declaredType != "" || c.role != "" {
			continue
		}
		getMismatch := func(b *block) cellRef { return b.profiles[c.fieldIndexes[b.in]].mismatch }
		blockIndex := slices.IndexFunc(c.blocks, func(b *block) bool { return isNonNumericText(getMismatch(b).text) })
		if blockIndex < 0 {
			continue
		}
		first := c.blocks[0]
		if samples[first] == nil {
			samples[first], _ = sampleRecords(first.in.dialect, first.text)
		}
		if !isMostlyNumbersOrDates(samples[first], first.in, c.fieldIndexes[first.in]) {
			continue
		}
		mismatch := getMismatch(c.blocks[blockIndex])
		c.warning = mismatch.block.errorf(mismatch.rowOffset,
			"%s makes column %s a string column, although most values are numbers or dates; "+
				"correct it, or set csv: {nulls: [%[1]s]} or {%[3]s}",
			quoteValue(mismatch.text), quoteValue(c.name), c.formatTypeSetting("string")).Error()
	}
}

// isNonNumericText is false for 007 and +4930123456, which are strings by design.
func isNonNumericText(cell string) bool {
	return strings.ContainsFunc(cell, func(r rune) bool { return !unicode.IsDigit(r) && r != '+' })
}

func isMostlyNumbersOrDates(rows []sampleRecord, in *inputFile, fieldIndex int) bool {
	typedCount, otherCount := 0, 0
	for _, row := range rows {
		switch cell := in.applyNulls(row.cells[fieldIndex]); {
		case cell == "" || isNullMarker(cell):
		case isNumberOrDate(cell):
			typedCount++
		default:
			otherCount++
		}
	}
	return typedCount > 0 && typedCount >= 2*otherCount
}
