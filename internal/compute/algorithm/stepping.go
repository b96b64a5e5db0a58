package algorithm

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/base/simd"
)

const (
	// unreached is above the bits of every cost, including +Inf.
	unreached = math.MaxUint64
	// maxWorkFactor bounds the nodes plus edges that stepping visits, as a multiple of those of the graph.
	maxWorkFactor = 4
	// relaxBatchSize is the number of nodes or edges whose cache misses overlap.
	relaxBatchSize = 256
)

var errWorkLimitExceeded = errors.New("stepping has exceeded its work limit")

// NodeCost is a node and the cost of a path to it.
type NodeCost struct {
	bits uint64 // floats that are not negative are ordered like their bits
	Node uint32
}

const nodeCostBytes = 16

// Cost returns the cost.
func (c NodeCost) Cost() float64 { return math.Float64frombits(c.bits) }

// VisitByCost passes the nodes that source reaches to visit, in batches, by ascending cost. No weight may be negative or NaN.
//
// The nearest nodes come from Dijkstra's algorithm, so that a search that ends early takes no time proportional to the graph.
// The others come from parallel stepping, unless that exceeds its work limit.
func VisitByCost(r *Runner, a *Adjacency, source uint32, visit func(batch []NodeCost) error) error {
	search, err := NewSearch(r, a)
	if err != nil {
		return err
	}
	defer search.Close()
	search.Start(source)
	var batch []NodeCost
	batchSize, steppingStart, visitedCount := max(1, blockCost/4), a.NodeCount()/64, 0
	for node := search.Next(); node != None; node = search.Next() {
		if batch = append(batch, NodeCost{math.Float64bits(search.lastCost), node}); len(batch) < batchSize {
			continue
		}
		if err := visit(batch); err != nil {
			return err
		}
		batch, visitedCount = batch[:0], visitedCount+len(batch)
		if r.reportProgress(visitedCount, a.NodeCount()); visitedCount > steppingStart {
			if err := visitByStepping(search, source, visit); !errors.Is(err, errWorkLimitExceeded) {
				return err
			}
			steppingStart = math.MaxInt
		}
	}
	if search.err != nil {
		return search.err
	}
	return visit(batch)
}

// visitByStepping passes the nodes that search has not settled to visit. After errWorkLimitExceeded, search can continue.
func visitByStepping(search *Search, source uint32, visit func(batch []NodeCost) error) error {
	r := search.runner.newChild()
	defer r.Close()
	costs, err := computeCosts(r, search.adjacency, source)
	if err != nil {
		return err
	}
	defer costs.Release()
	search.visitSettled(func(node uint32) { costs[node] = unreached })
	sorted, err := sortByCost(r, costs)
	defer sorted.Release()
	if err != nil {
		return err
	}
	if len(sorted) > 0 && math.IsInf(sorted[len(sorted)-1].Cost(), 1) {
		return newCostOverflowError(r)
	}
	return visit(sorted)
}

// stepper finds the costs from one source by rho-stepping (Dong et al. 2021). Each step takes a share of the cheapest pending nodes,
// and relaxes edges in parallel until no cost up to theirs falls. It may visit a node several times.
type stepper struct {
	runner        *Runner
	adjacency     *Adjacency
	costs         []uint64 // by node; accessed atomically
	threshold     uint64   // the highest cost in the current step
	remainingWork atomic.Int64
}

type steppingWorker struct {
	// current and next hold nodes up to the threshold, and pending those above it. An entry is obsolete once its cost has fallen.
	current, next, pending []NodeCost
	reservedBytes          int64
	// edges buffers the edges to relax: an index into Targets, and the cost of the edge's source.
	edges [relaxBatchSize]NodeCost
}

// computeCosts returns the bits of the cost of each node, or unreached.
func computeCosts(r *Runner, a *Adjacency, source uint32) (costs alloc.Buffer[uint64], err error) {
	if err := r.Reserve(costs.Bytes(a.NodeCount())); err != nil {
		return nil, err
	}
	s, size := &stepper{runner: r, adjacency: a, costs: costs.Resize(a.NodeCount())}, a.NodeCount()+a.EdgeCount()
	simd.Fill(s.costs, unreached)
	s.remainingWork.Store(maxWorkFactor * int64(size))
	workers := newWorkerStates(r, func() *steppingWorker { return new(steppingWorker) })
	s.costs[source], workers.get(0).pending = 0, []NodeCost{{0, source}}
	// The workers' reservations include the share of step that each contributes.
	var step []NodeCost
	for taskSize := max(1, blockCost/64); err == nil; {
		if step = s.selectStep(workers, step[:0]); len(step) == 0 {
			break
		}
		err = parallel.For(r.Ctx, r.Workers, (len(step)+taskSize-1)/taskSize, func(worker, task int) error {
			return s.relaxFrom(workers.get(worker), step[task*taskSize:min(len(step), (task+1)*taskSize)])
		})
		if len(step) >= taskSize {
			r.reportProgress(min(size-1, maxWorkFactor*size-int(s.remainingWork.Load())), size)
		}
	}
	return costs, err
}

// selectStep sets the threshold to a quantile of the pending costs, and moves the nodes up to it to step. Since that is a fixed share
// of them, the scans take linear time in total.
func (s *stepper) selectStep(workers *workerStates[steppingWorker], step []NodeCost) []NodeCost {
	const sampleSize, largePendingCount = 32, 1 << 16
	pendingCount := 0
	for w := range workers.all {
		pendingCount += len(w.pending)
	}
	if pendingCount == 0 {
		return nil
	}
	sample, stride := make([]uint64, 0, 2*sampleSize), pendingCount/sampleSize+1
	for w := range workers.all {
		for i := 0; i < len(w.pending); i += stride {
			sample = append(sample, w.pending[i].bits)
		}
	}
	slices.Sort(sample)
	// A smaller share visits fewer nodes twice, but a small step cannot occupy the workers.
	if s.threshold = sample[(len(sample)-1)/2]; pendingCount >= largePendingCount {
		s.threshold = sample[len(sample)/8]
	}
	for w := range workers.all {
		step, w.pending = partitionByCost(step, w.pending[:0], w.pending, s.threshold)
	}
	return step
}

// partitionByCost appends the entries up to threshold to low, and the others to high, which may be entries[:0].
func partitionByCost(low, high, entries []NodeCost, threshold uint64) (_, _ []NodeCost) {
	lowCount, highCount := len(low), len(high)
	low, high = slices.Grow(low, len(entries))[:lowCount+len(entries)], slices.Grow(high, len(entries))[:highCount+len(entries)]
	for _, entry := range entries {
		isLow := boolToInt(entry.bits <= threshold)
		low[lowCount], high[highCount] = entry, entry
		lowCount, highCount = lowCount+isLow, highCount+1-isLow
	}
	return low[:lowCount], high[:highCount]
}

// relaxFrom relaxes the edges of nodes, and then of each node whose cost it lowers to the threshold.
func (s *stepper) relaxFrom(w *steppingWorker, nodes []NodeCost) error {
	for len(nodes) > 0 {
		for batch := range slices.Chunk(nodes, relaxBatchSize) {
			if s.remainingWork.Add(-int64(s.relaxBatch(w, batch))) < 0 {
				return errWorkLimitExceeded
			}
			if bytes := nodeCostBytes * int64(cap(w.current)+cap(w.next)+2*cap(w.pending)); bytes > w.reservedBytes {
				if err := s.runner.Reserve(bytes - w.reservedBytes); err != nil {
					return err
				}
				w.reservedBytes = bytes
			}
			if err := errs.CheckCanceled(s.runner.Ctx); err != nil {
				return err
			}
		}
		w.current, w.next = w.next, w.current[:0]
		nodes = w.current
	}
	return nil
}

// relaxBatch relaxes the edges of the entries that are not obsolete, and returns the number of those entries and edges.
func (s *stepper) relaxBatch(w *steppingWorker, batch []NodeCost) (work int) {
	var spans [relaxBatchSize]struct{ first, end uint32 }
	offsets := s.adjacency.Offsets
	for i, entry := range batch {
		first, end := offsets[entry.Node], offsets[entry.Node+1]
		spans[i].first, spans[i].end = first, first+(end-first)*uint32(boolToInt(atomic.LoadUint64(&s.costs[entry.Node]) == entry.bits))
	}
	edgeCount := 0
	for i, entry := range batch {
		for edge := spans[i].first; edge < spans[i].end; edge++ {
			w.edges[edgeCount] = NodeCost{entry.bits, edge}
			if edgeCount++; edgeCount == len(w.edges) {
				s.relaxEdges(w, w.edges[:])
				edgeCount, work = 0, work+edgeCount
			}
		}
	}
	s.relaxEdges(w, w.edges[:edgeCount])
	return work + edgeCount + len(batch)
}

// relaxEdges overwrites edges. Its loops that miss the cache have no unpredictable branch, which would discard the loads in flight.
func (s *stepper) relaxEdges(w *steppingWorker, edges []NodeCost) {
	var known [relaxBatchSize]uint64
	a, costs := s.adjacency, s.costs
	for i, edge := range edges {
		target := a.Targets[edge.Node]
		edges[i], known[i] = NodeCost{math.Float64bits(edge.Cost() + a.Weight(edge.Node)), target}, atomic.LoadUint64(&costs[target])
	}
	count := 0
	for i, path := range edges {
		edges[count] = path
		count += boolToInt(path.bits < known[i])
	}
	improved := edges[:0]
	for _, path := range edges[:count] {
		for cost := &costs[path.Node]; ; {
			old := atomic.LoadUint64(cost)
			if old <= path.bits {
				break
			}
			if atomic.CompareAndSwapUint64(cost, old, path.bits) {
				improved = append(improved, path)
				break
			}
		}
	}
	w.next, w.pending = partitionByCost(w.next, w.pending, improved, s.threshold)
}
