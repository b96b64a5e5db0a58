package sorter

import (
	"context"
	"math"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// scalarScanRows is the number of rows tested individually after an eight-row block that has a candidate.
const scalarScanRows = 32

// SelectCandidates returns the ascending rows whose first key can still be in the top k, or all = true if every row can.
// The caller evaluates the other keys and the payload only for those rows, and must then Add them.
// The rows are valid until worker's next call.
func (s *Sorter) SelectCandidates(worker int, first *vector.Vector) (rows []uint32, all bool) {
	n, bound := first.Len, s.bound.Load()
	switch {
	case s.limit == 0:
		return nil, false
	case s.limit < 0 || first.Const || bound == math.MaxUint64 && int64(n)/2 <= s.limit && !s.workers[worker].hasThreshold:
		return nil, true
	}
	w := &s.workers[worker]
	w.used = true
	rows, checked := s.keys[0].selectWithinBound(first, bound, w.candidates.Resize(n))
	if !checked || int64(len(rows))/2 > s.limit && len(rows) > maxInsertionSortItems {
		rows = s.tightenBound(w, first, rows, bound)
	}
	// The remaining rows may tie with bound. They can still lose on the rest of a long key, or by arriving later.
	if w.hasThreshold && len(rows) > maxInsertionSortItems &&
		(len(s.keys) == 1 || first.PhysicalType == vector.Strings || first.PhysicalType == vector.Boxed) {
		rows = s.selectBeforeThreshold(w, []*vector.Vector{first}, rows, n)
	}
	return rows, len(rows) == n
}

// selectWithinBound fills rows with the rows of v whose prefix is at most bound.
// If it has no kernel for v, it returns every row and checked = false.
func (k Key) selectWithinBound(v *vector.Vector, bound uint64, rows []uint32) (_ []uint32, checked bool) {
	if bound != math.MaxUint64 && (!k.Descending || !vector.AnyTrue(v.Nulls)) {
		switch v.PhysicalType {
		case vector.Ints, vector.Ticks:
			return selectNotAfter(v.Ints[:v.Len], int64(bound^k.getDirectionMask()^signBit), k.Descending, rows), true
		case vector.Floats:
			return selectNotAfter(v.Floats[:v.Len], decodeFloatPrefix(bound^k.getDirectionMask()), k.Descending, rows), true
		}
	}
	vector.Sequence(rows, 0)
	return rows, false
}

// selectNotAfter returns the rows whose values do not sort after limit. Nearly all values do, so it skips eight at a time.
func selectNotAfter[T int64 | float64](values []T, limit T, descending bool, rows []uint32) []uint32 {
	keptCount := 0
	for position := 0; position < len(values); {
		if descending {
			position += skipBelow(values[position:], limit)
			for end := min(position+scalarScanRows, len(values)); position < end; position++ {
				rows[keptCount] = uint32(position)
				keptCount += 1 - boolToInt(values[position] < limit)
			}
		} else {
			position += skipAbove(values[position:], limit)
			for end := min(position+scalarScanRows, len(values)); position < end; position++ {
				rows[keptCount] = uint32(position)
				keptCount += 1 - boolToInt(values[position] > limit)
			}
		}
	}
	return rows[:keptCount]
}

// boolToInt compiles without a branch, which matters where ties make b unpredictable.
func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

func skipBelow[T int64 | float64](values []T, limit T) (position int) {
	for ; position+8 <= len(values); position += 8 {
		v := (*[8]T)(values[position : position+8])
		if allRejected := v[0] < limit && v[1] < limit && v[2] < limit && v[3] < limit &&
			v[4] < limit && v[5] < limit && v[6] < limit && v[7] < limit; !allRejected {
			break
		}
	}
	return position
}

func skipAbove[T int64 | float64](values []T, limit T) (position int) {
	for ; position+8 <= len(values); position += 8 {
		v := (*[8]T)(values[position : position+8])
		if allRejected := v[0] > limit && v[1] > limit && v[2] > limit && v[3] > limit &&
			v[4] > limit && v[5] > limit && v[6] > limit && v[7] > limit; !allRejected {
			break
		}
	}
	return position
}

// tightenBound keeps the rows whose prefix is at most bound. If more than 2k are below it, it first lowers bound to their k-th prefix.
func (s *Sorter) tightenBound(w *worker, first *vector.Vector, rows []uint32, bound uint64) []uint32 {
	items := makeItems(&w.items, rows)
	s.keys[0].fillPrefixes(items, first, 0)
	belowBoundCount := 0
	for i := range items {
		belowBoundCount += boolToInt(items[i].prefix < bound)
	}
	if int64(belowBoundCount)/2 > s.limit {
		copy(w.radix.items.Resize(len(items)), items)
		bound = w.radix.selectNthPrefix(int(s.limit) - 1)
		s.publishBound(bound)
	}
	return selectAtMost(items, bound, rows)
}

// selectAtMost fills rows with the rows of the items whose prefix is at most bound.
func selectAtMost(items []item, bound uint64, rows []uint32) []uint32 {
	keptCount := 0
	for _, it := range items {
		rows[keptCount] = it.row
		keptCount += boolToInt(it.prefix <= bound)
	}
	return rows[:keptCount]
}

func makeItems(buffer *alloc.Buffer[item], rows []uint32) []item {
	items := buffer.Resize(len(rows))
	for i, row := range rows {
		items[i].row = row
	}
	return items
}

// publishBound lowers the shared bound, given that k rows have a first-key prefix of at most bound.
func (s *Sorter) publishBound(bound uint64) {
	for old := s.bound.Load(); bound < old && !s.bound.CompareAndSwap(old, bound); {
		old = s.bound.Load()
	}
}

// selectBeforeThreshold keeps the rows, of a batch of n, that may sort before w's k-th row. keys may be a prefix of the sort keys.
func (s *Sorter) selectBeforeThreshold(w *worker, keys []*vector.Vector, rows []uint32, n int) []uint32 {
	before := w.before.Resize(n)
	clear(before)
	tied, last := makeItems(&w.items, rows), uint32(s.limit-1)
	for i, column := range keys {
		key, keptCount, stored := s.keys[i], 0, w.keys.Vectors[i]
		threshold := [1]item{{row: last}}
		key.fillPrefixes(threshold[:], stored, 0)
		key.fillPrefixes(tied, column, 0)
		prefix := threshold[0].prefix
		_, inexact := key.findNextDepth(stored, prefix, 0)
		for _, it := range tied {
			less, same := it.prefix < prefix, it.prefix == prefix
			if inexact && same {
				order := key.compare(column, it.row, stored, last)
				less, same = order < 0, order == 0
			}
			before[it.row], tied[keptCount] = less, it
			keptCount += boolToInt(same)
		}
		if tied = tied[:keptCount]; keptCount == 0 {
			break
		}
	}
	// A tie on every sort key loses to the earlier row, but a tie on a prefix of the keys is undecided.
	if len(keys) < len(s.keys) {
		for _, it := range tied {
			before[it.row] = true
		}
	}
	keptCount := 0
	for _, row := range rows {
		rows[keptCount] = row
		keptCount += boolToInt(before[row])
	}
	return rows[:keptCount]
}

// compact drops all but the worker's top k rows, and leaves the k-th of them last. Equal rows keep their order.
func (s *Sorter) compact(w *worker) error {
	k := int(s.limit)
	if err := w.radix.sort(context.Background(), s.keys, w.keys.Vectors, w.keys.Len, k-1, k, 1); err != nil {
		return err
	}
	rows := w.getSortedRows(k)
	last := [1]item{{row: rows[k-1]}}
	s.keys[0].fillPrefixes(last[:], w.keys.Vectors[0], 0)
	s.publishBound(last[0].prefix)
	w.keys.RetainRows(rows)
	w.payload.RetainRows(rows)
	w.hasThreshold = true
	return nil
}
