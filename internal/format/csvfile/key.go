package csvfile

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// checkKeyCell makes a key column a string column unless cell is the canonical spelling of its value.
// Otherwise 12e3 and 12000, or 1.10 and 1.1, would be the same key.
func (p *columnProfile) checkKeyCell(cell string) {
	if x, err := strconv.ParseInt(cell, 10, 64); err == nil && strconv.FormatInt(x, 10) == cell {
		return
	}
	if x, err := strconv.ParseFloat(cell, 64); err == nil && math.Abs(x) < 1<<53 {
		canonical := strconv.FormatFloat(x, 'f', -1, 64)
		if x == math.Trunc(x) {
			canonical += ".0"
		} else {
			p.flags |= hasFractionalKey
		}
		if canonical == cell {
			return
		}
	}
	if _, err := time.Parse(time.DateOnly, cell[:min(len(cell), len(time.DateOnly))]); err == nil {
		return
	}
	if cell != "true" && cell != "false" && !isNullMarker(cell) && !strings.EqualFold(cell, "NaN") {
		p.candidates = 0
	}
}

// inferNumericKeyType returns the type of a key column whose cells are all canonical numbers.
// 12 beside 12.0 is a float, because data frames write an integer column with nulls that way.
func (c *column) inferNumericKeyType() string {
	switch {
	case !c.hasAny(hasPointFloat):
		return "int"
	case c.hasAny(hasLargeInt) || c.hasAll(hasInteger|hasFractionalKey):
		return "string"
	}
	return "float"
}
