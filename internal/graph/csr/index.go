package csr

import (
	"context"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
)

// Index is the adjacency index of one set of edges. It builds each direction lazily, up to the requested Need. Direction 0
// lists edges by from-node, and direction 1 by to-node. It is safe for concurrent use.
type Index struct {
	arena      *Arena
	threads    int
	nodes      [2]int
	edges      int
	directions [2]atomic.Pointer[directionState]
	stats      atomic.Pointer[Stats]
	sorted     [2]bool

	mu    parallel.Mutex // held while building; guards list
	list  *Edges         // in row order; dropped once a direction holds the same information
	order [2]ordering
}

// directionState is the arrays built so far for one direction.
type directionState struct {
	*CSR
	need Need
	all  []*CSR // the result of Get, allocated once
}

// New returns the index of list, which is in row order. nodes holds the sizes of the two node tables. The index takes
// ownership of arena, which holds list.
func New(ctx context.Context, arena *Arena, threads int, list *Edges, nodes [2]int) (*Index, error) {
	x := &Index{arena: arena, threads: threads, nodes: nodes, edges: list.Len(), list: list}
	var err error
	x.order, err = detectOrdering(ctx, threads, list)
	return x, err
}

// Close releases the index's memory. Only Stats remains valid; with a pooled arena, returned CSRs become invalid too.
func (x *Index) Close() {
	x.list = nil
	x.directions[0].Store(nil)
	x.directions[1].Store(nil)
	x.arena.Close()
}

// GetIfBuilt returns a direction if it already meets need: one CSR, or none if there are no edges.
func (x *Index) GetIfBuilt(direction int, need Need) ([]*CSR, bool) {
	if s := x.directions[direction].Load(); s != nil && s.need >= need {
		return s.all, true
	}
	return nil, false
}

func (x *Index) isBuilt(direction int, need Need) bool {
	_, ok := x.GetIfBuilt(direction, need)
	return ok
}

// IsComplete reports whether both directions are fully built.
func (x *Index) IsComplete() bool { return x.isBuilt(0, NeedRows) && x.isBuilt(1, NeedRows) }

// Get is like GetIfBuilt, but builds what is missing. After an error it can be called again.
func (x *Index) Get(ctx context.Context, direction int, need Need) ([]*CSR, error) {
	err := x.withBuildLock(ctx, func() error { return x.build(ctx, direction, need) })
	all, _ := x.GetIfBuilt(direction, need)
	return all, err
}

// BuildAll completes both directions.
func (x *Index) BuildAll(ctx context.Context) error {
	return x.withBuildLock(ctx, func() error {
		if err := x.build(ctx, 0, NeedRows); err != nil {
			return err
		}
		return x.build(ctx, 1, NeedRows)
	})
}

// BuildLike builds at least as much as other has built.
func (x *Index) BuildLike(ctx context.Context, other *Index) error {
	for direction := range other.directions {
		if s := other.directions[direction].Load(); s != nil {
			if _, err := x.Get(ctx, direction, s.need); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *Index) withBuildLock(ctx context.Context, visit func() error) error {
	if err := x.mu.Lock(ctx); err != nil {
		return err
	}
	defer x.mu.Unlock()
	defer x.arena.releaseFree()
	defer x.freeUnusedArrays()
	return visit()
}

// freeUnusedArrays frees the arrays that neither the index nor live references.
func (x *Index) freeUnusedArrays(live ...[]uint32) {
	isPending := func(d int) bool { return x.order[d].pairs && !x.isBuilt(d, NeedRows) }
	counted := x.isBuilt(0, NeedOffsets) && x.isBuilt(1, NeedOffsets)
	if counted && (x.isBuilt(0, NeedRows) || x.isBuilt(1, NeedRows)) && !isPending(0) && !isPending(1) {
		x.list = nil
	}
	if x.list != nil {
		live = append(live, x.list.Ends[0], x.list.Ends[1], x.list.Rows)
	}
	for d := range x.directions {
		if s := x.directions[d].Load(); s != nil {
			live = append(live, s.Offsets, s.Targets, s.Rows)
		}
	}
	x.arena.freeAllExcept(live...)
}

func (x *Index) publish(direction int, c *CSR, need Need) {
	if old := x.directions[direction].Load(); old != nil && old.need == NeedTargets {
		c.Targets = old.Targets // equal to the new ones, and queries may be reading them
	}
	s := &directionState{CSR: c, need: need}
	if x.edges > 0 {
		s.all = []*CSR{c}
	}
	x.directions[direction].Store(s)
}

// buildOffsets computes the offsets of direction near. If the edge list is already in that order, this completes the direction.
func (x *Index) buildOffsets(ctx context.Context, near int) error {
	if x.isBuilt(near, NeedOffsets) {
		return nil
	}
	c, err := x.computeOffsets(ctx, x.list.Ends[near], x.nodes[near])
	if err != nil {
		return err
	}
	need := NeedOffsets
	if x.order[near].pairs {
		c.Targets, c.Rows, c.FirstRow, need = x.list.Ends[1-near], x.list.Rows, x.list.FirstRow, NeedRows
	}
	x.publish(near, c, need)
	return nil
}

// build constructs direction near without comparisons: a stable counting sort by near node of edges in far-node order yields sorted lists.
func (x *Index) build(ctx context.Context, near int, need Need) error {
	if err := x.buildOffsets(ctx, near); err != nil || x.isBuilt(near, need) {
		return err
	}
	if x.list != nil && x.list.Rows != nil {
		need = NeedRows // otherwise the edge list, which is larger than Rows, would have to be kept
	}
	var c *CSR
	var err error
	if x.list != nil && x.sortsInOnePass(near) {
		c, err = x.scatterList(ctx, near, need)
	} else if c, err = x.scatterNearlySorted(ctx, near, need); c == nil && err == nil {
		c, err = x.transpose(ctx, near, need)
	}
	if err != nil {
		return err
	}
	if err := x.refineParallelFlag(ctx, c); err != nil {
		return err
	}
	x.publish(near, c, need)
	x.freeUnusedArrays()
	return nil
}

func (x *Index) sortsInOnePass(near int) bool {
	return x.order[1-near].nodes || x.directions[near].Load().MaxDegree <= 1
}

func (x *Index) scatterList(ctx context.Context, near int, need Need) (*CSR, error) {
	l := x.list
	return x.scatter(ctx, x.directions[near].Load().CSR, l.Ends[near], newStoredColumn(l.Ends[1-near]), newRowColumn(l.Rows, l.FirstRow), need)
}

// transpose builds a direction from the opposite one, whose lists need not be sorted.
func (x *Index) transpose(ctx context.Context, near int, need Need) (*CSR, error) {
	far := 1 - near
	if err := x.buildOffsets(ctx, far); err != nil {
		return nil, err
	}
	opposite := x.directions[far].Load().CSR
	if !x.isBuilt(far, need) {
		var isSorted bool
		var err error
		if opposite, isSorted, err = x.scatterAndSort(ctx, far, need); err != nil {
			return nil, err
		}
		if isSorted {
			x.publish(far, opposite, need)
		}
		x.freeUnusedArrays(opposite.Targets, opposite.Rows)
	}
	targets, rows := newNearColumn(opposite.Offsets), newRowColumn(opposite.Rows, opposite.FirstRow)
	return x.scatter(ctx, x.directions[near].Load().CSR, opposite.Targets, targets, rows, need)
}

// ForEachBlock passes every edge to visit, a block at a time and in no fixed order. The blocks have their Rows and are read-only.
func (x *Index) ForEachBlock(ctx context.Context, visit func(*Edges) error) error {
	if err := x.mu.Lock(ctx); err != nil {
		return err
	}
	l := x.list
	if l == nil {
		x.mu.Unlock() // a complete direction never changes
	} else {
		defer x.mu.Unlock()
	}
	var ends [2]column
	var rows column
	if l != nil {
		ends, rows = [2]column{newStoredColumn(l.Ends[0]), newStoredColumn(l.Ends[1])}, newRowColumn(l.Rows, l.FirstRow)
	} else {
		near := 0
		if !x.isBuilt(near, NeedRows) {
			near = 1
		}
		c := x.directions[near].Load()
		ends[near], ends[1-near], rows = newNearColumn(c.Offsets), newStoredColumn(c.Targets), newRowColumn(c.Rows, c.FirstRow)
	}
	var buffers [3][blockSize]uint32
	var part Edges
	for from := 0; from < x.edges; from += blockSize {
		if err := errs.CheckCanceled(ctx); err != nil {
			return err
		}
		n := min(blockSize, x.edges-from)
		part.Ends = [2][]uint32{ends[0](from, buffers[0][:n]), ends[1](from, buffers[1][:n])}
		part.Rows = rows(from, buffers[2][:n])
		if err := visit(&part); err != nil {
			return err
		}
	}
	return nil
}
