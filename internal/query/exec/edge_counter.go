package exec

import (
	"math"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// edgeCounter counts the edges between pairs of nodes. It searches the source's adjacency list, or marks its neighbors
// in a nodeMap if enough consecutive pairs have that source.
type edgeCounter struct {
	adjacencySet
	maxCount   uint32 // counts saturate at this value
	marks      nodeMap
	markedNode uint32 // the node whose neighbors are marked, or vector.NoRow
	scratch    []uint32
}

// The unit of cost is one lookup of a mark.
const (
	markCost      = 2  // marking and unmarking one neighbor
	searchCost    = 12 // searching a list
	listSetupCost = 20 // the fixed cost of scanning a list
)

func newEdgeCounter(r *queryRun, routes []plan.Route, rels bool, mode plan.JoinType) edgeCounter {
	n := edgeCounter{adjacencySet: newAdjacencySet(routes, rels), maxCount: 1, marks: newNodeMap(r, routes, false), markedNode: vector.NoRow}
	if mode == plan.Inner {
		n.maxCount = math.MaxUint32
	}
	return n
}

// estimateMarkCost estimates the cost of markNeighbors for node id, which has degree edges.
func (n *edgeCounter) estimateMarkCost(id uint32, degree int) int {
	if id == n.markedNode {
		return 0
	}
	return 2*listSetupCost*len(n.partitions) + degree*markCost
}

func (n *edgeCounter) markNeighbors(r *queryRun, id uint32) error {
	if id == n.markedNode {
		return nil
	}
	if err := n.marks.acquire(r, "Intersect"); err != nil {
		return err
	}
	n.clearMarks()
	n.markedNode = id
	for i := range n.partitions {
		a := &n.partitions[i]
		from, to := a.getEdgeRange(id)
		marks, selfMark, maxCount := n.marks.values[a.targetBase-n.marks.lo:], n.marks.get(id), n.maxCount
		for _, target := range a.Targets[from:to] {
			marks[target] = min(marks[target]+1, maxCount)
		}
		if a.skipLoops && from < to {
			marks[id-a.targetBase] = selfMark
		}
	}
	return nil
}

func (n *edgeCounter) clearMarks() {
	for i := range n.partitions {
		a := &n.partitions[i]
		if from, to := a.getEdgeRange(n.markedNode); from < to {
			marks := n.marks.values[a.targetBase-n.marks.lo:]
			for _, target := range a.Targets[from:to] {
				marks[target] = 0
			}
		}
	}
	n.markedNode = vector.NoRow
}

// countEdges sets counts[i] to the number of edges from node i of from to node to[i].
func (n *edgeCounter) countEdges(r *queryRun, from nodeIDs, to []uint32, counts []int64) error {
	if n.isFunctional {
		n.scratch = vector.Grow(n.scratch, len(to))
		n.followSingleEdges(from, n.scratch, nil)
		for i, target := range n.scratch {
			counts[i] = int64(1 - min(target^to[i], 1))
		}
		return nil
	}
	const minRunLength = 8
	ids, countedUpTo := from.ids, 0
	for first := 0; first+minRunLength <= len(ids) && !from.isSequential; {
		id := ids[first]
		if id != ids[first+minRunLength-1] || id == vector.NoRow {
			first += minRunLength
			continue
		}
		end := findRunEnd(ids, first)
		if n.estimateMarkCost(id, n.sumDegrees(id)) < (end-first)*searchCost {
			if err := n.markNeighbors(r, id); err != nil {
				return err
			}
			for i := first; i < end; i++ {
				counts[i] = int64(n.marks.get(to[i]))
			}
			n.countBySearch(from.slice(countedUpTo, first), to[countedUpTo:first], counts[countedUpTo:first])
			countedUpTo = end
		}
		first = end
	}
	n.countBySearch(from.slice(countedUpTo, len(ids)), to[countedUpTo:], counts[countedUpTo:])
	return nil
}

func (n *edgeCounter) countBySearch(sources nodeIDs, targets []uint32, counts []int64) {
	if clear(counts); len(counts) == 0 {
		return
	}
	for k := range n.partitions {
		a := &n.partitions[k]
		from, to := a.getEdgeRanges(sources, &n.scratch)
		if from == nil {
			continue
		}
		simd.AddOccurrences(counts, a.Targets, from, to, targets, a.targetBase)
		for i := 0; a.skipLoops && i < len(targets); i++ {
			if sources.ids[i] == targets[i] {
				counts[i] -= a.countSelfLoops(targets[i])
			}
		}
	}
	if n.maxCount == 1 {
		for i, count := range counts {
			counts[i] = min(count, 1)
		}
	}
}

func (n *edgeCounter) release() {
	n.clearMarks()
	n.marks.release()
}

// findRunEnd returns the end index of the run of equal IDs that starts at ids[first].
func findRunEnd(ids []uint32, first int) int {
	end := first + 1
	for end < len(ids) && ids[end] == ids[first] {
		end++
	}
	return end
}
