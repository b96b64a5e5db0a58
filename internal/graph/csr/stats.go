package csr

import (
	"context"
	"slices"
	"sync/atomic"
)

// Stats describes a set of edges to the planner.
type Stats struct {
	Edges, Loops int
	Out, In      Degrees
	// LoopNodes holds the ascending distinct positions that have a self-loop.
	LoopNodes []uint32
}

// Degrees describes the lists of one direction.
type Degrees struct {
	Nodes    int     // those with an edge
	Max      int     // the longest list
	Squares  float64 // the sum of each degree squared
	Parallel bool    // parallel edges may exist; exact once a direction has its targets
}

// ordering describes how an edge list is sorted with respect to one direction.
type ordering struct {
	nodes       bool // by near node
	pairs       bool // by near node, then far node
	hasParallel bool // if pairs: two edges are parallel
}

func detectOrdering(ctx context.Context, threads int, list *Edges) (order [2]ordering, err error) {
	for d := range order {
		var unsorted, unsortedPairs, hasParallel atomic.Bool
		err = forEachRange(ctx, threads, list.Len(), func(_, from, to int) {
			from = max(from-1, 0)
			near := list.Ends[d][from:to]
			if !unsortedPairs.Load() {
				sorted, repeated := checkPairsSorted(near, list.Ends[1-d][from:to])
				if repeated {
					hasParallel.Store(true)
				}
				if sorted {
					return
				}
				unsortedPairs.Store(true)
			}
			if !unsorted.Load() && !slices.IsSorted(near) {
				unsorted.Store(true)
			}
		})
		if err != nil {
			break
		}
		order[d] = ordering{nodes: !unsorted.Load(), pairs: !unsortedPairs.Load(), hasParallel: hasParallel.Load()}
	}
	return order, err
}

func checkPairsSorted(near, far []uint32) (sorted, hasParallel bool) {
	far = far[:len(near)]
	last := uint64(near[0])<<32 | uint64(far[0])
	for i := 1; i < len(near); i++ {
		pair := uint64(near[i])<<32 | uint64(far[i])
		if pair <= last {
			if pair < last {
				return false, hasParallel
			}
			hasParallel = true
		}
		last = pair
	}
	return true, hasParallel
}

// Stats returns the statistics that ComputeStats computed.
func (x *Index) Stats() *Stats { return x.stats.Load() }

// Sorted reports whether the table's rows were sorted by the near node of direction, ignoring later patches.
func (x *Index) Sorted(direction int) bool { return x.sorted[direction] }

// Offsets returns a direction's offsets, after ComputeStats.
func (x *Index) Offsets(direction int) []uint32 { return x.directions[direction].Load().Offsets }

// ComputeStats computes the offsets and statistics of a new index. Self-loops are counted only if oneTable is set.
func (x *Index) ComputeStats(ctx context.Context, oneTable bool) error {
	return x.withBuildLock(ctx, func() error {
		s := &Stats{Edges: x.edges}
		for d, degrees := range s.getDirections() {
			if err := x.buildOffsets(ctx, d); err != nil {
				return err
			}
			x.sorted[d] = x.order[d].nodes
			if err := degrees.compute(ctx, x.threads, x.Offsets(d)); err != nil {
				return err
			}
		}
		parallel := s.Out.Max > 1 && s.In.Max > 1
		for _, order := range x.order {
			parallel = parallel && (!order.pairs || order.hasParallel)
		}
		s.Out.Parallel, s.In.Parallel = parallel, parallel
		if oneTable {
			if err := x.findSelfLoops(ctx, s); err != nil {
				return err
			}
		}
		x.stats.Store(s)
		return nil
	})
}

func (s *Stats) getDirections() [2]*Degrees { return [2]*Degrees{&s.Out, &s.In} }

func (d *Degrees) compute(ctx context.Context, threads int, offsets []uint32) error {
	var nodes, squares atomic.Uint64 // the squares' sum is at most the edges squared, which fits
	maxDegrees := make([]uint32, countTasks(len(offsets)-1)+1)
	err := forEachRange(ctx, threads, len(offsets)-1, func(task, from, to int) {
		var nonzero, sum uint64
		var maxDegree uint32
		start := offsets[from]
		for _, end := range offsets[from+1 : to+1] {
			degree := end - start
			nonzero += (uint64(degree) + None) >> 32
			sum += uint64(degree) * uint64(degree)
			maxDegree, start = max(maxDegree, degree), end
		}
		nodes.Add(nonzero)
		squares.Add(sum)
		maxDegrees[task] = maxDegree
	})
	d.Nodes, d.Squares, d.Max = int(nodes.Load()), float64(squares.Load()), int(slices.Max(maxDegrees))
	return err
}

func (x *Index) findSelfLoops(ctx context.Context, s *Stats) error {
	var loops atomic.Int64
	loopBitmap := make([]atomic.Uint64, x.nodes[0]/64+1)
	err := forEachRange(ctx, x.threads, x.edges, func(_, from, to int) {
		far := x.list.Ends[1][from:to]
		var n int64
		for i, node := range x.list.Ends[0][from:to] {
			if node == far[i] {
				n++
				loopBitmap[node/64].Or(1 << (node % 64))
			}
		}
		loops.Add(n)
	})
	if s.Loops = int(loops.Load()); err != nil || s.Loops == 0 {
		return err
	}
	return forEachRange(ctx, 1, x.nodes[0], func(_, from, to int) {
		for node := uint32(from); node < uint32(to); node++ {
			if loopBitmap[node/64].Load()>>(node%64)&1 != 0 {
				s.LoopNodes = append(s.LoopNodes, node)
			}
		}
	})
}

// refineParallelFlag replaces the conservative Parallel flag with the exact value, once c provides sorted lists.
func (x *Index) refineParallelFlag(ctx context.Context, c *CSR) error {
	s := x.stats.Load()
	if s == nil || !s.Out.Parallel || x.isBuilt(0, NeedTargets) && x.isBuilt(1, NeedTargets) {
		return nil
	}
	parallel, err := c.hasParallel(ctx, x.threads)
	if err == nil && !parallel {
		exact := *s
		exact.Out.Parallel, exact.In.Parallel = false, false
		x.stats.Store(&exact)
	}
	return err
}

func (c *CSR) hasParallel(ctx context.Context, threads int) (bool, error) {
	var found atomic.Bool
	err := forEachRange(ctx, threads, len(c.Targets), func(_, from, to int) {
		if found.Load() {
			return
		}
		from = max(from, 1)
		next, _ := slices.BinarySearch(c.Offsets, uint32(from))
		last := c.Targets[from-1]
		for i, target := range c.Targets[from:to] {
			if target == last {
				for c.Offsets[next] < uint32(from+i) {
					next++
				}
				if c.Offsets[next] != uint32(from+i) { // the two are in one list
					found.Store(true)
					return
				}
			}
			last = target
		}
	})
	return found.Load(), err
}
