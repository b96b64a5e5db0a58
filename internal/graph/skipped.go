package graph

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// maxSkippedExamples is the number of skipped rows that Stats lists per table.
const maxSkippedExamples = 5

// SkippedRow is a row of a relationship table with a null or unmatched endpoint.
type SkippedRow struct {
	Row    int         // counted from 1
	Column string      // the first endpoint that is null or matches no node
	Key    value.Value // the value of Column; null in a stored index, which has only storedKey

	storedKey string
}

// FormatKey returns the value of Column as a Cypher literal.
func (r SkippedRow) FormatKey() string { return cmp.Or(r.storedKey, r.Key.String()) }

// skippedRows records the rows of a relationship table that have a null or unmatched endpoint.
type skippedRows struct {
	table  *RelTable // set only during the scan
	memory *budget.Account

	mu       sync.Mutex
	count    int
	bytes    int64
	examples []SkippedRow // the first rows
	// batches holds the keys, since a refresh may add their nodes. It is empty unless the table is Indexed.
	batches []*keyedRows
}

// keyedRows is some rows of a relationship table with their endpoints' keys.
type keyedRows struct {
	rows []uint32
	keys [2]vector.Vector
	// lacksKeys marks the rows of a stored index, whose keys must be read from the source.
	lacksKeys bool
}

// record adds the rows that have vector.NoRow in refs. It is safe for concurrent use.
func (s *skippedRows) record(rows rowList, keys []*vector.Vector, refs [2][]uint32) error {
	var selection []uint32
	to := refs[1][:len(refs[0])]
	for i, from := range refs[0] {
		if max(from, to[i]) == vector.NoRow {
			selection = append(selection, uint32(i))
		}
	}
	batch := &keyedRows{rows: make([]uint32, len(selection))}
	for i, index := range selection {
		batch.rows[i] = rows.at(int(index))
	}
	bytes := 4 * int64(len(selection))
	for side := range batch.keys {
		copied := &batch.keys[side]
		copied.AppendRows(keys[side], selection)
		for i, key := range copied.Strings {
			copied.Strings[i] = strings.Clone(key) // the scan reuses its memory
		}
		bytes += copied.Bytes() + copied.PayloadBytes()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count += len(selection)
	for i, index := range selection {
		side := 1
		if refs[0][index] == vector.NoRow {
			side = 0
		}
		s.addExample(SkippedRow{Row: int(batch.rows[i]) + 1, Column: s.table.ends[side].Column, Key: batch.keys[side].Value(i)})
	}
	if !s.table.Indexed {
		return nil
	}
	s.batches = append(s.batches, batch)
	return s.memory.Resize(&s.bytes, s.bytes+bytes, "the unmatched rows of "+s.table.Name)
}

func (s *skippedRows) reset() {
	s.memory.Shrink(s.bytes)
	s.count, s.bytes, s.examples, s.batches = 0, 0, nil, nil
}

func (s *skippedRows) addExample(row SkippedRow) {
	if len(s.examples) == maxSkippedExamples && row.Row > s.examples[maxSkippedExamples-1].Row {
		return
	}
	s.examples = append(s.examples, row)
	slices.SortFunc(s.examples, func(a, b SkippedRow) int { return cmp.Compare(a.Row, b.Row) })
	s.examples = s.examples[:min(len(s.examples), maxSkippedExamples)]
}
