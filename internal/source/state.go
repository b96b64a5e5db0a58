package source

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/zeebo/xxh3"
)

// State describes the rows of a table without their values, so that a later process can find those that are unchanged.
type State []PartState

// PartState describes one part of a table.
type PartState struct {
	Content    string // a hash of the names, types and content IDs of all columns
	RowCount   int    // including deleted rows
	DeletionID string `json:",omitempty"`
	Deleted    []byte `json:",omitempty"` // a bitmap
}

// Fingerprint identifies the table's columns and live rows across processes, from the content IDs of its segments.
// It reads nothing. It is empty for data that a program supplied in memory, which has no lasting identity.
func (t *Table) Fingerprint() string {
	if t.borrowed || slices.ContainsFunc(t.columns, func(c *Column) bool { return c.entry.spans == nil }) {
		return ""
	}
	hash := xxh3.New()
	for _, c := range t.columns {
		fmt.Fprintf(hash, "%q%x", c.Name, c.entry.key.Bytes())
	}
	return fmt.Sprintf("%x", hash.Sum128().Bytes())
}

// hashPartContents returns PartState.Content for each part.
func (t *Table) hashPartContents() []string {
	var schema []byte
	var names []string
	for _, c := range t.columns {
		schema, names = fmt.Appendf(schema, "%q%q", c.Name, formatTypeID(c.Type)), append(names, c.Name)
	}
	contents := make([]string, len(t.parts))
	for i := range contents {
		contents[i] = fmt.Sprintf("%x", xxh3.HashString128(string(schema)+t.getPartKey(i, names)).Bytes())
	}
	return contents
}

// ExportState returns the state of a table that has a Fingerprint.
func (t *Table) ExportState(ctx context.Context) (state State, _ error) {
	for i, content := range t.hashPartContents() {
		p := &t.parts[i]
		deleted, err := p.deletions.load(ctx)
		if err != nil {
			return nil, err
		}
		s := PartState{Content: content, RowCount: p.segment.RowCount(), DeletionID: p.deletions.getID()}
		if len(deleted) > 0 {
			s.Deleted = make([]byte, (s.RowCount+7)/8)
		}
		for _, row := range deleted {
			s.Deleted[row/8] |= 1 << (row % 8)
		}
		state = append(state, s)
	}
	return state, nil
}

// DiffState is Diff of all columns against the table that previous describes. It also returns that table's row count.
func (t *Table) DiffState(ctx context.Context, previous State) (unchanged []Run, previousRowCount int, err error) {
	parts, contents := make([]part, len(previous)), make([]string, len(previous))
	for i, s := range previous {
		var deleted []uint32
		for row := range min(s.RowCount, 8*len(s.Deleted)) {
			if s.Deleted[row/8]>>(row%8)&1 != 0 {
				deleted = append(deleted, uint32(row))
			}
		}
		if s.RowCount < 0 || s.RowCount-len(deleted) >= math.MaxUint32-previousRowCount {
			return nil, 0, fmt.Errorf("part %d has an invalid row count, %d", i, s.RowCount)
		}
		parts[i] = part{first: previousRowCount, rows: s.RowCount - len(deleted), deletions: &deletionVector{id: s.DeletionID}}
		parts[i].deletions.list.Store(&deleted)
		contents[i], previousRowCount = s.Content, previousRowCount+parts[i].rows
	}
	unchanged, err = t.matchParts(ctx, t.hashPartContents(), parts, contents)
	if last := len(unchanged) - 1; last >= 0 && unchanged[last].From+unchanged[last].Len > previousRowCount {
		return nil, 0, fmt.Errorf("the parts have only %d rows", previousRowCount)
	}
	return unchanged, previousRowCount, err
}
