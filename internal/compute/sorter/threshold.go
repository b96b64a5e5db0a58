package sorter

import (
	"math"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// ThresholdFilter lets a step before a Sorter drop the rows whose first key can no longer be in the top k. It serves one worker.
type ThresholdFilter struct {
	rows  alloc.Buffer[uint32]
	items alloc.Buffer[item]
	flat  vector.Vector
}

// HasThreshold reports whether enough rows have been added to exclude any others.
func (s *Sorter) HasThreshold() bool { return s.bound.Load() != math.MaxUint64 }

// GetKeyRange returns a closed range that holds the non-null first key of every row that can still be in the top k.
// A null end is unbounded, as both are unless the key is stored as an integer.
func (s *Sorter) GetKeyRange() (low, high value.Value) {
	key, bound := s.keys[0], s.bound.Load()
	var last vector.Vector
	last.ResetFor(key.Type, 1)
	if last.PhysicalType != vector.Ints && last.PhysicalType != vector.Ticks || bound == math.MaxUint64 ||
		bound^key.getDirectionMask() == nullPrefix {
		return low, high
	}
	if last.Ints[0] = int64(bound ^ key.getDirectionMask() ^ signBit); key.Descending {
		return last.Value(0), high
	}
	return low, last.Value(0)
}

// SelectRows returns the ascending rows of first, the values of the first key of s, that can still be in its top k.
func (f *ThresholdFilter) SelectRows(s *Sorter, first *vector.Vector) []uint32 {
	bound := s.bound.Load()
	first = first.Flatten(&f.flat)
	rows, checked := s.keys[0].selectWithinBound(first, bound, f.rows.Resize(first.Len))
	if checked {
		return rows
	}
	items := makeItems(&f.items, rows)
	s.keys[0].fillPrefixes(items, first, 0)
	return selectAtMost(items, bound, rows)
}

// Release drops the references to the last keys.
func (f *ThresholdFilter) Release() { f.flat.Release() }
