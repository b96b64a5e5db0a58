package sorter

import (
	"math"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// PartitionedTopK filters out the rows that cannot be among the first K of their group, by the first sort key. It serves one worker.
type PartitionedTopK struct {
	Key Key
	K   int

	topPrefixes alloc.Buffer[uint64] // the K smallest prefixes of each group, ascending
	items       alloc.Buffer[item]
	rows        alloc.Buffer[uint32]
	flat        vector.Vector
}

// Bytes returns the memory needed for the given number of groups.
func (s *PartitionedTopK) Bytes(groups int) int64 { return s.topPrefixes.Bytes(groups * s.K) }

// Release removes all groups.
func (s *PartitionedTopK) Release() {
	s.topPrefixes.Release()
	s.flat.Release()
}

// SelectCandidates returns the rows that fewer than K known rows of their group sort before. The IDs in groups are below groupCount.
// A row that is set in uncounted, which may be nil, does not count towards K.
func (s *PartitionedTopK) SelectCandidates(key *vector.Vector, groups []uint32, groupCount int, uncounted []bool) []uint32 {
	k, oldLen := s.K, len(s.topPrefixes)
	topPrefixes, items := s.topPrefixes.Resize(groupCount*k), s.items.Resize(len(groups))
	vector.Fill(topPrefixes[oldLen:], math.MaxUint64)
	for i := range items {
		items[i].row = uint32(i)
	}
	s.Key.fillPrefixes(items, key.Flatten(&s.flat), 0)
	for i, group := range groups {
		list, prefix := topPrefixes[int(group)*k:][:k], items[i].prefix
		if prefix >= list[k-1] || uncounted != nil && uncounted[i] {
			continue
		}
		position := k - 1
		for ; position > 0 && list[position-1] > prefix; position-- {
			list[position] = list[position-1]
		}
		list[position] = prefix
	}
	rows := s.rows.Resize(len(groups))[:0]
	for i, group := range groups {
		if items[i].prefix <= topPrefixes[int(group)*k+k-1] {
			rows = append(rows, uint32(i))
		}
	}
	return rows
}
