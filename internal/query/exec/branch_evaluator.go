package exec

import (
	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/graph/csr"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// branchEvaluator evaluates one branch of a count tree: for each node, the sum of the child's counts over its edges.
type branchEvaluator struct {
	op         *plan.Branch
	edges      edgeIterator
	child      *countTreeEvaluator
	where      expr.Selector
	existsOnly bool // only whether a sum is zero matters

	scope      vector.Batch
	rels       vector.Vector
	sums       []int64
	prefixSums []int64
}

func newBranchEvaluator(parent *countTreeEvaluator, i int) *branchEvaluator {
	s, op := parent.base, &parent.Branches[i]
	b := &branchEvaluator{op: op, where: s.compileSelector(op.Where), existsOnly: parent.Exists}
	b.edges = edgeIterator{adjacencySet: newAdjacencySet(op.Routes, op.Where != nil), base: s, visit: b.addEdges}
	if op.Child == nil && (op.Where == nil || len(op.Routes) == 1) { // the routes may switch to their subsets one at a time
		b.edges.subsetLayout = csr.OffsetsOnly
	}
	if op.Child != nil {
		var getForWorker func(*worker) *countTreeEvaluator
		if parent.getForWorker != nil {
			getForWorker = func(w *worker) *countTreeEvaluator { return parent.getForWorker(w).branches[i].child }
		}
		b.child = newCountTreeEvaluator(s, op.Child, false, getForWorker)
	}
	if b.where != nil {
		b.scope = s.run.newBatch()
	}
	if b.isDegreeOnly() {
		b.edges.need = graph.NeedOffsets
	}
	return b
}

func (b *branchEvaluator) isDegreeOnly() bool { return b.child == nil && b.where == nil }

func (b *branchEvaluator) needsPredicate() bool { return b.where != nil && !b.edges.isReduced() }

// needsEdges reports whether the sums require a predicate or the child to be evaluated for each edge.
func (b *branchEvaluator) needsEdges() bool {
	return b.needsPredicate() || b.child != nil && !b.child.table.isReady.Load()
}

func (b *branchEvaluator) sumEdges(n nodeIDs, sums []int64) error {
	clear(sums)
	if err := b.edges.load(b.edges.base.run); err != nil {
		return err
	}
	if b.sums = sums; b.existsOnly && b.needsEdges() && b.edges.hasLongLists(n.ids) {
		unmatched, err := b.edges.visitUntilMatched(n.ids, func(index int) bool { return sums[index] > 0 })
		if err != nil || unmatched == nil {
			return err
		}
		n = nodeIDs{ids: unmatched}
	}
	if err := b.edges.escalate(b.edges.base, n.ids); err != nil {
		return err
	}
	if b.needsEdges() {
		return b.edges.visitEdges(n, false)
	}
	for k := range b.edges.partitions {
		a, fits := &b.edges.partitions[k], true
		switch {
		case b.child == nil:
			a.addDegrees(n, sums)
		case b.child.isBoolean:
			fits = addNeighborCounts(b, a, n, b.child.table.mask[a.targetBase-b.child.lo:], sums)
		default:
			fits = addNeighborCounts(b, a, n, b.child.table.counts[a.targetBase-b.child.lo:], sums)
		}
		if !fits {
			return newCountOverflowError()
		}
		if a.skipLoops {
			b.subtractLoops(a, n.ids, sums)
		}
	}
	return nil
}

// shortListLength is the adjacency list length below which a loop for each list is dominated by branch mispredictions.
const shortListLength = 8

// addNeighborCounts adds the counts of each node's neighbors to sums. It returns false on overflow.
func addNeighborCounts[T uint8 | int64](b *branchEvaluator, a *adjacency, n nodeIDs, counts []T, sums []int64) bool {
	var signBits int64 // no count is negative, so an overflow sets the sign bit of some partial sum
	if offsets := a.getContiguousOffsets(n); offsets != nil {
		// One prefix sum over all the lists has no data-dependent branches.
		if first, edges := offsets[0], int(offsets[len(sums)]-offsets[0]); edges < 4*shortListLength*len(sums) {
			b.prefixSums = vector.Grow(b.prefixSums, edges+1)
			signBits = computePrefixSums(b.prefixSums, counts, a.Targets[first:][:edges])
			prefixSums, previous := b.prefixSums, int64(0)
			for i, offset := range offsets[1:] {
				total := prefixSums[offset-first]
				sums[i] += total - previous
				signBits, previous = signBits|sums[i], total
			}
			return signBits >= 0
		}
	}
	from, to := a.getEdgeRanges(n, &b.edges.ranges)
	mask, isMask := any(counts).([]uint8)
	for i := range from {
		list, sum := a.Targets[from[i]:to[i]], sums[i]
		if isMask {
			sum += simd.SumAt(mask, list)
		} else {
			for _, target := range list {
				sum += int64(counts[target])
				signBits |= sum
			}
		}
		sums[i] = sum
	}
	return signBits >= 0
}

// computePrefixSums sets totals[i] to the sum of counts over the first i targets, and returns the bitwise OR of all totals.
func computePrefixSums[T uint8 | int64](totals []int64, counts []T, targets []uint32) (union int64) {
	total := int64(0)
	totals[0], totals = 0, totals[1:][:len(targets)]
	for i, target := range targets {
		total += int64(counts[target])
		totals[i], union = total, union|total
	}
	return union
}

// subtractLoops removes the self-loops from sums, which the second direction of an undirected hop would count again.
func (b *branchEvaluator) subtractLoops(a *adjacency, ids []uint32, sums []int64) {
	for i, id := range ids {
		switch loops := a.countSelfLoops(id); {
		case loops == 0:
		case b.child == nil:
			sums[i] -= loops
		case b.child.isBoolean:
			sums[i] -= loops * int64(b.child.table.mask[id-b.child.lo])
		default:
			sums[i] -= loops * b.child.table.counts[id-b.child.lo]
		}
	}
}

// addEdges adds a batch of edges to b.sums. It is used if edges are filtered, or the child has no precomputed table.
func (b *branchEvaluator) addEdges(parents, targets []uint32, rels []int64) error {
	if b.needsPredicate() {
		b.scope.Len, b.scope.Cols[b.op.Rel] = len(rels), viewInts(&b.rels, vector.Rels, rels)
		selected, err := b.where.Select(&b.scope)
		if err != nil || len(selected) == 0 {
			return err
		}
		parents, targets = compactItems(parents, selected), compactItems(targets, selected)
	}
	var counts []int64
	if b.child != nil {
		selected, childCounts, err := b.child.countMatches(nodeIDs{ids: targets})
		if err != nil {
			return err
		}
		parents, counts = compactItems(parents, selected), childCounts
	}
	if counts == nil {
		for _, parent := range parents {
			b.sums[parent]++
		}
		return nil
	}
	var signBits int64
	for i, parent := range parents {
		b.sums[parent] += counts[i]
		signBits |= b.sums[parent]
	}
	if signBits < 0 {
		return newCountOverflowError()
	}
	return nil
}
