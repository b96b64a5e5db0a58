package source

import (
	"context"
	"slices"
)

// Run maps Len rows starting at From in a previous table to the rows starting at To in a later table.
type Run struct{ From, To, Len int }

// Diff returns the rows of previous that are unchanged in t in the given columns (default: all). The runs ascend in both
// tables, and all other rows of t are new. It reads no data file.
func (t *Table) Diff(ctx context.Context, previous *Table, columns ...string) (unchanged []Run, err error) {
	if previous == t && t.rows > 0 {
		return []Run{{0, 0, t.rows}}, nil
	}
	if previous == nil {
		return nil, nil
	}
	if len(columns) == 0 {
		for _, c := range t.columns {
			columns = append(columns, c.Name)
		}
	}
	for _, name := range columns {
		if current, old := t.Column(name), previous.Column(name); current == nil || old == nil ||
			formatTypeID(current.Type) != formatTypeID(old.Type) {
			return nil, nil
		}
	}
	listPartKeys := func(table *Table) []string {
		keys := make([]string, len(table.parts))
		for i := range keys {
			keys[i] = table.getPartKey(i, columns)
		}
		return keys
	}
	return t.matchParts(ctx, listPartKeys(t), previous.parts, listPartKeys(previous))
}

// matchParts returns the rows that the parts of t share with previous. Parts with equal keys have the same physical rows.
func (t *Table) matchParts(ctx context.Context, keys []string, previous []part, previousKeys []string) (unchanged []Run, err error) {
	candidates := map[string][]int{}
	for i, key := range previousKeys {
		candidates[key] = append(candidates[key], i)
	}
	next := 0
	for i := range t.parts {
		matches := candidates[keys[i]]
		if k, _ := slices.BinarySearch(matches, next); k < len(matches) {
			if unchanged, err = appendCommonRuns(ctx, unchanged, &previous[matches[k]], &t.parts[i]); err != nil {
				return nil, err
			}
			next = matches[k] + 1
		}
	}
	return unchanged, nil
}

func (t *Table) getPartKey(part int, columns []string) string {
	var key []byte
	for _, name := range columns {
		key = t.byName[name].entry.spans[part].appendContent(key)
	}
	return string(key)
}

// appendCommonRuns appends the rows that are live in both old and current, two parts with the same physical rows.
func appendCommonRuns(ctx context.Context, unchanged []Run, old, current *part) ([]Run, error) {
	if old.deletions.getID() == current.deletions.getID() {
		return appendRun(unchanged, Run{old.first, current.first, current.rows}), nil
	}
	before, err := old.deletions.load(ctx)
	if err != nil {
		return nil, err
	}
	after, err := current.deletions.load(ctx)
	if err != nil {
		return nil, err
	}
	total := current.segment.RowCount()
	for row, b, a := 0, 0, 0; row < total; {
		nextDeleted := total // the next row deleted in either part
		if b < len(before) {
			nextDeleted = int(before[b])
		}
		if a < len(after) {
			nextDeleted = min(nextDeleted, int(after[a]))
		}
		unchanged = appendRun(unchanged, Run{old.first + row - b, current.first + row - a, nextDeleted - row})
		if b < len(before) && int(before[b]) == nextDeleted {
			b++
		}
		if a < len(after) && int(after[a]) == nextDeleted {
			a++
		}
		row = nextDeleted + 1
	}
	return unchanged, nil
}

func appendRun(runs []Run, r Run) []Run {
	if n := len(runs) - 1; n >= 0 && runs[n].From+runs[n].Len == r.From && runs[n].To+runs[n].Len == r.To {
		runs[n].Len += r.Len
	} else if r.Len > 0 {
		runs = append(runs, r)
	}
	return runs
}
