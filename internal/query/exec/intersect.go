package exec

import (
	"cmp"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// intersect finds the common neighbors of two nodes. For each row it chooses the cheapest of three strategies: scanning one
// adjacency list against the marked neighbors of the other node, or searching either list for the elements of the other.
type intersect struct {
	*operatorBase
	op            *plan.Intersect
	sides         [2]intersectSide
	input         *vector.Batch
	candidateRows []uint32 // the rows where both nodes have an edge

	// The buffered matches: input row, common neighbor, and the number of edge pairs that lead to it.
	parents, targets []uint32
	counts, rels     []int64 // rels is nil unless the scanned relationship is read
	sums             []int64 // by input row, if op.Counts is set
	to, rel          vector.Vector
}

// intersectSide is one of the two traversals.
type intersectSide struct {
	edgeCounter
	nodeIDs
	edges   edgeIterator
	buffer  []uint32
	degrees []int64
	// searchRows are the input rows whose edges on this side are searched for on the other side.
	searchRows, searchIDs, otherIDs []uint32
	matchCounts                     []int64
}

func newIntersect(s *operatorBase, op *plan.Intersect) *intersect {
	size := s.run.batchSize
	o := &intersect{
		operatorBase: s, op: op, parents: make([]uint32, 0, size), targets: make([]uint32, 0, size),
		counts: make([]int64, 0, size),
	}
	o.sides[0].edgeCounter = newEdgeCounter(s.run, op.Scanned.Routes, false, plan.Inner)
	o.sides[1].edgeCounter = newEdgeCounter(s.run, op.Marked.Routes, false, op.Mode)
	if op.Scanned.Rel != 0 {
		o.rels, o.sides[0].need = make([]int64, 0, size), graph.NeedRows
	}
	for i := range o.sides {
		side, other := &o.sides[i], &o.sides[1-i]
		side.edges = edgeIterator{adjacencySet: side.adjacencySet, base: s, visit: func(parents, targets []uint32, rels []int64) error {
			return o.searchOtherSide(side, other, parents, targets, rels)
		}}
	}
	return o
}

func (o *intersect) release() {
	o.sides[0].release()
	o.sides[1].release()
}

func (o *intersect) push(b *vector.Batch) error {
	scanned, marked := &o.sides[0], &o.sides[1]
	if err := cmp.Or(scanned.loadNodes(o.run, b.Cols[o.op.Scanned.From]), marked.loadNodes(o.run, b.Cols[o.op.Marked.From])); err != nil {
		return err
	}
	o.input = b
	o.clearMatches()
	o.sums = vector.Grow(o.sums, b.Len)
	for i := range o.sums {
		o.sums[i] = min(scanned.degrees[i], marked.degrees[i])
	}
	o.candidateRows = append(o.candidateRows[:0], o.nonZero.selectRows(o.sums)...)
	if err := cmp.Or(o.escalateSide(scanned), o.escalateSide(marked)); err != nil {
		return err
	}
	clear(o.sums)
	if o.ordered && !o.op.IsCountOnly {
		scanned.searchRows = append(scanned.searchRows, o.candidateRows...)
	} else {
		if o.isSymmetric() && countValueChanges(scanned.ids) < countValueChanges(marked.ids) {
			scanned, marked = marked, scanned
		}
		if err := o.assignStrategies(scanned, marked); err != nil {
			return err
		}
	}
	for i := range o.sides {
		s := &o.sides[i]
		s.searchIDs = gatherItems(s.searchIDs, s.ids, s.searchRows)
		if err := s.edges.visitEdges(nodeIDs{ids: s.searchIDs}, o.ordered && !o.op.IsCountOnly); err != nil {
			return err
		}
	}
	if o.op.IsCountOnly {
		return o.emitScaled(b, nil, o.sums)
	}
	return o.flush()
}

// escalateSide charges the adaptive routes of s with the work of the batch, whose o.sums are the smaller degree of each row.
func (o *intersect) escalateSide(s *intersectSide) error {
	if s.adaptiveRoutes == nil || s.isReduced() {
		return nil
	}
	work, _ := simd.Sum(o.sums)
	if err := s.edges.load(o.run); err != nil {
		return err
	}
	if err := s.edges.escalateBy(o.operatorBase, func(*adjacency) int {
		return int(work) * searchCost // each edge of the shorter list is searched for in the longer
	}); err != nil || s.edges.reducedCount == s.reducedCount {
		return err
	}
	s.clearMarks() // they are found through the CSR that is being replaced
	return s.escalateBy(o.operatorBase, func(*adjacency) int { return 0 })
}

// isSymmetric reports whether the two sides can be swapped.
func (o *intersect) isSymmetric() bool { return o.op.Mode == plan.Inner && o.rels == nil }

func (s *intersectSide) loadNodes(r *queryRun, column *vector.Vector) error {
	s.nodeIDs, s.searchRows = flattenNodes(column, &s.buffer), s.searchRows[:0]
	s.degrees = vector.Grow(s.degrees, column.Len)
	clear(s.degrees)
	err := s.load(r)
	for k := range s.partitions {
		s.partitions[k].addDegrees(s.nodeIDs, s.degrees)
	}
	return err
}

// countValueChanges returns how many of ids differ from their predecessor.
func countValueChanges(ids []uint32) (n uint32) {
	for i := 1; i < len(ids); i++ {
		n += min(ids[i]^ids[i-1], 1)
	}
	return n
}

// assignStrategies scans the rows for which marking is cheapest, and adds each other row to searchRows of its lower-degree side.
func (o *intersect) assignStrategies(scanned, marked *intersectSide) error {
	setupCost, canSwap := listSetupCost*len(scanned.partitions), o.isSymmetric()
	if o.getMaxDegree(scanned) <= setupCost/searchCost+shortListLength {
		scanned.searchRows = append(scanned.searchRows, o.candidateRows...)
		return nil
	}
	for k := range scanned.partitions {
		if a := &scanned.partitions[k]; len(a.Targets) > minPrefetchEdges {
			a.getEdgeRanges(scanned.nodeIDs, &scanned.scratch) // only to prefetch the lists
		}
	}
	for rows := o.candidateRows; len(rows) > 0; {
		id, degree := marked.ids[rows[0]], int(marked.degrees[rows[0]])
		getSearchCost := func(row uint32) int {
			if canSwap {
				return searchCost * min(int(scanned.degrees[row]), degree)
			}
			return searchCost * int(scanned.degrees[row])
		}
		n, savedCost := 0, 0
		for ; n < len(rows) && marked.ids[rows[n]] == id; n++ {
			savedCost += max(getSearchCost(rows[n])-setupCost-int(scanned.degrees[rows[n]]), 0)
		}
		marks := savedCost > marked.estimateMarkCost(id, degree)
		if marks {
			if err := marked.markNeighbors(o.run, id); err != nil {
				return err
			}
		}
		for _, row := range rows[:n] {
			switch edges := int(scanned.degrees[row]); {
			case marks && setupCost+edges < getSearchCost(row):
				if err := o.scanMarks(scanned, &marked.marks, row); err != nil {
					return err
				}
			case canSwap && degree < edges:
				marked.searchRows = append(marked.searchRows, row)
			default:
				scanned.searchRows = append(scanned.searchRows, row)
			}
		}
		rows = rows[n:]
	}
	return nil
}

func (o *intersect) getMaxDegree(s *intersectSide) int {
	maxDegree := int64(0)
	for _, row := range o.candidateRows {
		maxDegree = max(maxDegree, s.degrees[row])
	}
	return int(maxDegree)
}

// scanMarks looks up each neighbor of row on side s in marks.
func (o *intersect) scanMarks(s *intersectSide, marks *nodeMap, row uint32) error {
	id := s.ids[row]
	if int(s.degrees[row]) > o.run.batchSize {
		if err := o.checkStopped(o.stepIndex); err != nil {
			return err
		}
	}
	for k := range s.partitions {
		a := &s.partitions[k]
		from, to := a.getEdgeRange(id)
		if a.targetBase-marks.lo >= marks.span || from == to {
			continue
		}
		tableMarks := marks.values[a.targetBase-marks.lo:]
		if !o.op.IsCountOnly {
			if err := o.addMarkedTargets(a, from, to, tableMarks, id, row); err != nil {
				return err
			}
		} else if o.sums[row] += simd.SumAt(tableMarks, a.Targets[from:to]); a.skipLoops {
			o.sums[row] -= a.countSelfLoops(id) * int64(tableMarks[id-a.targetBase])
		}
	}
	return nil
}

func (o *intersect) addMarkedTargets(a *adjacency, from, to uint32, marks []uint32, id, row uint32) error {
	for from < to {
		freeSpace := o.targets[len(o.targets):cap(o.targets)]
		list := a.Targets[from:min(to, from+uint32(len(freeSpace)))]
		for _, offset := range simd.SelectMarked(freeSpace, list, marks) {
			if target := list[offset]; !a.skipLoops || target+a.targetBase != id {
				if o.appendMatch(row, target+a.targetBase, int64(marks[target])); o.rels != nil {
					o.rels = append(o.rels, a.getRelID(from+offset))
				}
			}
		}
		from += uint32(len(list))
		if 2*len(o.targets) > cap(o.targets) {
			if err := o.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// searchOtherSide searches other for a batch of the edges of side.searchRows.
func (o *intersect) searchOtherSide(side, other *intersectSide, parents, targets []uint32, rels []int64) error {
	rows := gatherItems(parents, side.searchRows, parents)
	side.otherIDs, side.matchCounts = gatherItems(side.otherIDs, other.ids, rows), vector.Grow(side.matchCounts, len(rows))
	if err := other.countEdges(o.run, nodeIDs{ids: side.otherIDs}, targets, side.matchCounts); err != nil {
		return err
	}
	hits := o.nonZero.selectRows(side.matchCounts)
	if o.op.IsCountOnly {
		for _, i := range hits {
			o.sums[rows[i]] += side.matchCounts[i]
		}
		return nil
	}
	for _, i := range hits {
		if o.appendMatch(rows[i], targets[i], side.matchCounts[i]); rels != nil {
			o.rels = append(o.rels, rels[i])
		}
		if len(o.targets) == cap(o.targets) {
			if err := o.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *intersect) appendMatch(row, target uint32, count int64) {
	o.parents, o.targets, o.counts = append(o.parents, row), append(o.targets, target), append(o.counts, count)
}

func (o *intersect) clearMatches() {
	o.parents, o.targets, o.counts, o.rels = o.parents[:0], o.targets[:0], o.counts[:0], o.rels[:0]
}

func (o *intersect) flush() error {
	o.gatherRows(o.input, o.parents)
	o.out.Cols[o.op.Scanned.To] = viewNodes(&o.to, o.targets)
	o.out.Cols[o.op.Scanned.Rel] = viewInts(&o.rel, vector.Rels, o.rels)
	counts := o.counts
	o.clearMatches()
	if o.op.Mode == plan.Inner {
		if err := o.scaleMultiplicities(counts); err != nil {
			return err
		}
	}
	return o.emitBatch()
}
