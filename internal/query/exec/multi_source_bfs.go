package exec

import (
	"math/bits"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const (
	// maxBFSSources is the number of searches in one multiSourceBFS: each has one bit in every node's masks.
	maxBFSSources = 64
	minBFSSources = 4
)

// multiSourceBFS runs up to 64 breadth-first searches together (MS-BFS). An edge is traversed once for all that reach it at one depth.
type multiSourceBFS struct {
	// For each node, bitmasks of the searches that have visited it, and of those that reach it at the next depth.
	visited, next     alloc.Buffer[uint64]
	frontier, touched []uint32
	frontierMasks     []uint64 // for each frontier node, the searches that first reached it at this depth
	isCharged         bool
}

func (s *multiSourceBFS) release() {
	s.visited.Release()
	s.next.Release()
	s.isCharged = false
}

// tryReset clears the state for an ID range of span nodes, and reports whether its memory could be reserved.
func (s *multiSourceBFS) tryReset(r *queryRun, span uint32) bool {
	if s.isCharged = s.isCharged || r.memory.TryGrow(32*int64(span)); s.isCharged {
		clear(s.visited.Resize(int(span)))
		clear(s.next.Resize(int(span)))
		s.touched = s.touched[:0]
	}
	return s.isCharged
}

// searchMultiSource searches from starts, which belong to the rows of b from first on.
func (o *varLengthExpandBFS) searchMultiSource(b *vector.Batch, first int, starts []uint32) error {
	s, varLength, lo := &o.multiSource, o.op.VarLength, o.marks.lo
	s.frontier, s.frontierMasks = append(s.frontier[:0], starts...), s.frontierMasks[:0]
	for i, start := range starts {
		s.frontierMasks = append(s.frontierMasks, 1<<i)
		// In a directed search a source can be reached like any other node, so it starts unvisited.
		if start-lo < o.marks.span && (!o.op.FindsCycles || o.op.Dir == ir.Both) {
			s.visited[start-lo] |= 1 << i
		}
		if err := o.emitSource(b, first+i, start); err != nil {
			return err
		}
	}
	for depth := 1; depth <= varLength.Max && len(s.frontier) > 0; depth++ {
		err := o.steps.visitSteps(s.frontier, func(parents, targets []uint32, _ []int64) error {
			s.propagateMasks(parents, targets, lo)
			return nil
		})
		if err != nil {
			return err
		}
		s.advanceLevel(lo)
		for i, id := range s.frontier {
			for searches := s.frontierMasks[i]; searches != 0; searches &= searches - 1 {
				if err := o.bufferResult(b, first+bits.TrailingZeros64(searches), id, depth); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *multiSourceBFS) propagateMasks(parents, targets []uint32, lo uint32) {
	next, frontierMasks, n := s.next, s.frontierMasks, 0
	for i, target := range targets {
		old := next[target-lo]
		next[target-lo], targets[n] = old|frontierMasks[parents[i]], target
		n += int((^old & (old - 1)) >> 63) // one if old is zero
	}
	s.touched = append(s.touched, targets[:n]...)
}

func (s *multiSourceBFS) advanceLevel(lo uint32) {
	s.frontier, s.frontierMasks = s.frontier[:0], s.frontierMasks[:0]
	for _, id := range s.touched {
		if searches := s.next[id-lo] &^ s.visited[id-lo]; searches != 0 {
			s.visited[id-lo] |= searches
			s.frontier, s.frontierMasks = append(s.frontier, id), append(s.frontierMasks, searches)
		}
		s.next[id-lo] = 0
	}
	s.touched = s.touched[:0]
}
