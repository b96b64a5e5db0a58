package csr

import (
	"math/bits"
	"sort"
)

// RowMap maps the rows of a table to its next version, preserving order. It is a bitmap with a rank index, under two bits
// per row, so that random lookups stay in the CPU cache.
type RowMap struct {
	before, kept int
	words        []uint64 // a bit for each kept row; nil if all are kept
	ranks        []uint32 // the bits set before each word
	shifts       []shift  // where new rows come before kept ones
}

// shift adds by to the new row number of the kept rows starting at rank.
type shift struct{ rank, by uint32 }

// Run is Len consecutive rows that move from From to To.
type Run struct{ From, To, Len int }

// NewRowMap returns the map of a table with rows rows, of which only runs are kept. The runs ascend in From and in To.
func NewRowMap(rows int, runs []Run) *RowMap {
	m := &RowMap{before: rows}
	var by uint32
	for _, run := range runs {
		if next := uint32(run.To - m.kept); next != by {
			by = next
			m.shifts = append(m.shifts, shift{uint32(m.kept), by})
		}
		m.kept += run.Len
	}
	if m.kept == rows {
		return m
	}
	m.words, m.ranks = make([]uint64, rows/64+1), make([]uint32, rows/64+1)
	for _, run := range runs {
		for row, end := run.From, run.From+run.Len; row < end; {
			n := min(end-row, 64-row%64)
			m.words[row/64] |= ^uint64(0) >> (64 - n) << (row % 64)
			row += n
		}
	}
	var rank uint32
	for i, word := range m.words {
		m.ranks[i] = rank
		rank += uint32(bits.OnesCount64(word))
	}
	return m
}

// Dropped returns how many rows are not kept.
func (m *RowMap) Dropped() int { return m.before - m.kept }

// IsPacked reports whether the kept rows come before all new ones.
func (m *RowMap) IsPacked() bool { return len(m.shifts) == 0 }

// MapRow returns the new number of row, or None if it is not kept.
func (m *RowMap) MapRow(row uint32) uint32 {
	if m.words != nil {
		if m.words[row/64]>>(row%64)&1 == 0 {
			return None
		}
		row = m.rank(row)
	}
	if i := sort.Search(len(m.shifts), func(i int) bool { return m.shifts[i].rank > row }); i > 0 {
		row += m.shifts[i-1].by
	}
	return row
}

func (m *RowMap) rank(row uint32) uint32 {
	return m.ranks[row/64] + uint32(bits.OnesCount64(m.words[row/64]&(1<<(row%64)-1)))
}

// renumber is Of for kept rows of a Packed map. out may be rows itself.
func (m *RowMap) renumber(out, rows []uint32) {
	if m.words == nil {
		copy(out, rows)
		return
	}
	out = out[:len(rows)]
	words, ranks := m.words, m.ranks[:len(m.words)]
	for i, row := range rows {
		out[i] = ranks[row/64] + uint32(bits.OnesCount64(words[row/64]&(1<<(row%64)-1)))
	}
}

// appendDropped adds first+i for each rows[i] that is not kept.
func (m *RowMap) appendDropped(indexes []uint32, first int, rows []uint32) []uint32 {
	words := m.words
	for i, row := range rows {
		if words[row/64]&(1<<(row%64)) == 0 {
			indexes = append(indexes, uint32(first+i))
		}
	}
	return indexes
}
