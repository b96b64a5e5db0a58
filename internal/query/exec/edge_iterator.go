package exec

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// edgeIterator enumerates the edges of a list of nodes, in batches.
type edgeIterator struct {
	adjacencySet
	base *operatorBase
	// visit receives, for each edge, the index of its source in the list, its target and, if needed, its relationship.
	// It may overwrite the slices.
	visit func(parents, targets []uint32, rels []int64) error
	// visitLongList, if not nil, processes an adjacency list that is longer than a batch.
	visitLongList func(a *adjacency, parent uint32, from, to uint32) error

	// window, unless it is zero, restricts each adjacency list to the positions from window[0] up to window[1].
	window        [2]uint32
	exceedsWindow bool // a list has been longer than window[1]

	ids, ranges, narrowed, unmatched []uint32
	parents, targets, edges          []uint32
	rels                             []int64
	bufferedCount                    int // the number of edges in parents and targets
}

func (it *edgeIterator) prepare(ids []uint32) error {
	it.resetBuffers(ids)
	return it.load(it.base.run)
}

func (it *edgeIterator) resetBuffers(ids []uint32) {
	if it.targets == nil {
		size := it.base.run.batchSize + simd.Padding
		it.parents, it.targets = make([]uint32, size), make([]uint32, size)
		if it.need == graph.NeedRows {
			it.edges, it.rels = make([]uint32, size), make([]int64, size)
		}
	}
	it.ids, it.bufferedCount = ids, 0
}

// visitEdges calls visit for the edges of sources. Unless inOrder, it iterates partition by partition, so most batches have one
// target table.
func (it *edgeIterator) visitEdges(sources nodeIDs, inOrder bool) error {
	if err := it.prepare(sources.ids); err != nil {
		return err
	}
	size := it.base.run.batchSize
	chunkSize := size
	if inOrder && len(it.partitions) > 1 {
		chunkSize = 1
	}
	for first := 0; first < len(sources.ids); first += chunkSize {
		chunk := sources.slice(first, min(first+chunkSize, len(sources.ids)))
		for partition := range it.partitions {
			from, to := it.partitions[partition].getEdgeRanges(chunk, &it.ranges)
			if it.window[1] != 0 {
				from, to = it.applyWindow(from, to)
			}
			err := it.appendLists(&it.partitions[partition], uint32(first), from, to)
			if err == nil && !inOrder && it.bufferedCount > size/16 {
				err = it.flush()
			}
			if err != nil {
				return err
			}
		}
	}
	return it.flush()
}

// hasLongLists reports whether the adjacency lists of ids are long enough for visitUntilMatched.
func (it *edgeIterator) hasLongLists(ids []uint32) bool {
	return !it.isFunctional && it.sumDegrees(ids...) >= 4*len(ids)
}

// visitUntilMatched visits the edges of ids in growing windows of their adjacency lists, and skips each index that satisfies isMatched.
// If a route switches to its subset, it stops, and returns ids with vector.NoRow for those that have matched.
func (it *edgeIterator) visitUntilMatched(ids []uint32, isMatched func(index int) bool) (unmatched []uint32, err error) {
	defer func() { it.window = [2]uint32{} }()
	it.unmatched = append(it.unmatched[:0], ids...)
	const growth, maxWindowEnd = 8, 1 << 16
	window := [2]uint32{0, 2}
	if slices.ContainsFunc(it.partitions, func(a adjacency) bool { return a.hasRowSpan }) {
		window[1] *= 2 * growth // most edges cost only a test of their row number
	}
	for it.exceedsWindow = true; it.exceedsWindow; window = [2]uint32{window[1], growth * window[1]} {
		for i := range it.unmatched {
			if isMatched(i) {
				it.unmatched[i] = vector.NoRow
			}
		}
		if it.window, it.exceedsWindow = window, false; window[1] > maxWindowEnd {
			it.window[1] = math.MaxUint32
		}
		reducedCount := it.reducedCount
		if err := it.escalateBy(it.base, it.countWindowEdges); err != nil || it.reducedCount != reducedCount {
			return it.unmatched, err
		}
		if err := it.visitEdges(nodeIDs{ids: it.unmatched}, false); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (it *edgeIterator) countWindowEdges(a *adjacency) (count int) {
	for _, id := range it.unmatched {
		from, to := a.getEdgeRange(id)
		count += int(min(to-from, it.window[1]) - min(to-from, it.window[0]))
	}
	return count
}

// followConsecutiveEdges is followSingleEdges for consecutive nodes of one CSR, whose edges are consecutive too, if some lack an edge.
// It returns the indexes of the nodes that have one, and writes only their edges to the buffers.
func (it *edgeIterator) followConsecutiveEdges(n nodeIDs) (rows []uint32, ok bool) {
	if len(it.partitions) != 1 {
		return nil, false
	}
	a := &it.partitions[0]
	offsets := a.getContiguousOffsets(n)
	if offsets == nil || int(offsets[len(n.ids)]-offsets[0]) == len(n.ids) {
		return nil, false
	}
	first, end, rows := offsets[0], offsets[len(n.ids)], it.parents
	for i, offset := range offsets[:len(n.ids)] {
		rows[offset-first] = uint32(i) // a later node overwrites one that has no edge
	}
	if simd.AddScalar(it.targets, a.Targets[first:end], a.targetBase); it.edges != nil {
		vector.Sequence(it.edges[:end-first], first)
		a.getRelIDs(it.edges[:end-first], it.rels)
	}
	return rows[:end-first], true
}

func (it *edgeIterator) applyWindow(from, to []uint32) (first, end []uint32) {
	it.narrowed = vector.Grow(it.narrowed, 2*len(from))
	first, end = it.narrowed[:len(from)], it.narrowed[len(from):]
	var maxLength uint32
	for i, start := range from {
		length := to[i] - start
		first[i], end[i], maxLength = start+min(it.window[0], length), start+min(it.window[1], length), max(maxLength, length)
	}
	it.exceedsWindow = it.exceedsWindow || maxLength > it.window[1]
	return first, end
}

// appendLists buffers the edge ranges from[i] to to[i] of the sources at index parent+i, and flushes whenever the buffers are full.
func (it *edgeIterator) appendLists(a *adjacency, parent uint32, from, to []uint32) error {
	for len(from) > 0 {
		listCount := it.fillBuffers(a, parent, from, to)
		if listCount == len(from) {
			break
		}
		if err := it.flush(); err != nil {
			return err
		}
		if int(to[listCount]-from[listCount]) > it.base.run.batchSize {
			if err := it.appendLongList(a, parent+uint32(listCount), from[listCount], to[listCount]); err != nil {
				return err
			}
			listCount++
		}
		parent, from, to = parent+uint32(listCount), from[listCount:], to[listCount:]
	}
	return nil
}

func (it *edgeIterator) appendLongList(a *adjacency, parent, from, to uint32) error {
	if it.visitLongList != nil {
		return it.visitLongList(a, parent, from, to)
	}
	for size := uint32(it.base.run.batchSize); from < to; from += min(size, to-from) {
		if err := it.visitRange(a, parent, from, from+min(size, to-from)); err != nil {
			return err
		}
	}
	return nil
}

// visitRange visits the edges from to to of one source, which must fit in a batch. The buffers are empty before and after.
func (it *edgeIterator) visitRange(a *adjacency, parent, from, to uint32) error {
	it.fillBuffers(a, parent, []uint32{from}, []uint32{to})
	return it.flush()
}

// fillBuffers appends as many complete lists as fit in the buffers, and returns their number.
func (it *edgeIterator) fillBuffers(a *adjacency, parent uint32, from, to []uint32) (listCount int) {
	first := it.bufferedCount
	if a.hasRowSpan {
		listCount = it.fillFromRowSpan(a, parent, from, to)
	} else {
		var n int
		listCount, n = simd.FlattenLists(it.parents[first:], it.targets[first:], a.Targets, from, to, parent, a.targetBase)
		if it.bufferedCount += n; it.edges != nil {
			simd.FlattenLists(it.parents[first:], it.edges[first:], nil, from[:listCount], to, parent, 0)
			a.getRelIDs(it.edges[first:it.bufferedCount], it.rels[first:])
		}
	}
	if a.skipLoops {
		it.removeSelfLoops(first)
	}
	return listCount
}

// fillFromRowSpan is fillBuffers for only the edges in the row span of a. It reads no other edge's target.
func (it *edgeIterator) fillFromRowSpan(a *adjacency, parent uint32, from, to []uint32) (listCount int) {
	first, n := it.bufferedCount, it.bufferedCount
	parents, edges, firstRow, rowCount := it.parents, it.edges, a.firstRow, a.rowCount
	for ; listCount < len(from) && n+int(to[listCount]-from[listCount]) <= it.base.run.batchSize; listCount++ {
		start, owner := from[listCount], parent+uint32(listCount)
		for i, row := range a.Rows[start:to[listCount]] {
			parents[n], edges[n] = owner, start+uint32(i)
			n += int((uint64(row-firstRow) - uint64(rowCount)) >> 63)
		}
	}
	for i := first; i < n; i++ {
		it.targets[i] = a.Targets[edges[i]] + a.targetBase
	}
	a.getRelIDs(edges[first:n], it.rels[first:])
	it.bufferedCount = n
	return listCount
}

func (it *edgeIterator) removeSelfLoops(first int) {
	n := first
	for i := first; i < it.bufferedCount; i++ {
		if it.parents[n], it.targets[n] = it.parents[i], it.targets[i]; it.edges != nil {
			it.rels[n] = it.rels[i]
		}
		if it.targets[n] != it.ids[it.parents[n]] {
			n++
		}
	}
	it.bufferedCount = n
}

func (it *edgeIterator) flush() error {
	n := it.bufferedCount
	it.bufferedCount = 0
	if err := it.base.checkStopped(it.base.stepIndex); err != nil || n == 0 {
		return err
	}
	var rels []int64
	if it.edges != nil {
		rels = it.rels[:n]
	}
	return it.visit(it.parents[:n], it.targets[:n], rels)
}
