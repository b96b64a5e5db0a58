package exec

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/graph/csr"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// edgeSubset is the state of a plan.EdgeSubset. The workers share it for one run.
type edgeSubset struct {
	escalation
	mutex       parallel.Mutex // held while the edges or a CSR are computed
	pipelines   []*pipeline    // by the ID of the worker that owns it
	arena       *csr.Arena
	isAbandoned bool // an adaptive subset did not fit in memory
	lists       [2][csr.LayoutCount]*graph.CSR

	blocksMutex sync.Mutex
	blocks      []csr.Edges // at most one batch each; in row order once isReady is set
	edgeCount   int
}

func (e *edgeSubset) release() {
	e.reset()
	e.arena, e.isAbandoned, e.lists, e.blocks, e.edgeCount = nil, false, [2][csr.LayoutCount]*graph.CSR{}, nil, 0
}

// compute runs the plan of subset on w, unless it has run. If another worker is running it, compute waits.
func (e *edgeSubset) compute(w *worker, subset *plan.EdgeSubset) error {
	if e.isReady.Load() {
		return nil
	}
	r := w.run
	e.isClaimed.Store(true)
	if err := e.mutex.Lock(r.ctx); err != nil {
		return err
	}
	defer e.mutex.Unlock()
	if e.isReady.Load() || e.isAbandoned {
		return nil
	}
	if e.pipelines == nil {
		e.pipelines = make([]*pipeline, len(r.workers))
	}
	if e.pipelines[w.id] == nil {
		e.pipelines[w.id] = newPipeline(w, subset.Plan, func(base *operatorBase) operator {
			return &edgeSubsetSink{operatorBase: base, subset: e, isOptional: subset.BreakEvenEdges > 0}
		})
	}
	e.arena, e.blocks, e.edgeCount = r.reader.NewArena("The filtered relationships of a hop"), nil, 0
	if err := e.pipelines[w.id].execute(&vector.Batch{Len: 1}); err != nil {
		e.pipelines[w.id] = nil // the caller may continue after an error, which leaves the operators in an undefined state
		return err
	}
	if e.isAbandoned {
		e.blocks = nil
		e.arena.Close()
		return nil
	}
	slices.SortFunc(e.blocks, func(a, b csr.Edges) int { return cmp.Compare(a.Rows[0], b.Rows[0]) })
	e.isReady.Store(true)
	return nil
}

// getCSR returns the adjacency lists of the computed subset in the direction of route, or nil if it has no edges.
func (e *edgeSubset) getCSR(r *queryRun, route plan.Route, layout csr.Layout) (*graph.CSR, error) {
	if e.edgeCount == 0 {
		return nil, nil
	}
	if route.SkipLoops {
		layout = csr.SortedLists // self-loops are found by binary search
	}
	if err := e.mutex.Lock(r.ctx); err != nil {
		return nil, err
	}
	defer e.mutex.Unlock()
	near := getStartSide(route)
	if e.lists[near][layout] == nil {
		built, err := csr.BuildFromBlocks(r.ctx, e.arena, len(r.workers), csr.BlockInput{
			Blocks: e.blocks, Near: near, Bases: [2]uint32{route.Partition.From.Base, route.Partition.To.Base},
			NodeCount: int(route.Source().Count), Layout: layout,
		})
		if err != nil {
			return nil, err
		}
		e.lists[near][layout] = built
	}
	return e.lists[near][layout], nil
}

// getStartSide returns 0 if route starts at the from-end of its partition, and 1 if at the to-end.
func getStartSide(route plan.Route) int {
	if route.Reverse {
		return 1
	}
	return 0
}

// edgeSubsetSink copies its input to the blocks of an edgeSubset.
type edgeSubsetSink struct {
	*operatorBase
	subset     *edgeSubset
	isOptional bool
	free       []uint32 // the unused part of this worker's latest slab
	slabArena  *csr.Arena
	ids        []uint32
}

const (
	// batchesPerSlab is the number of full batches that one allocation of an edgeSubsetSink holds.
	batchesPerSlab = 8
	// maxAdaptiveFraction is the share of the memory limit at which an adaptive subset is abandoned.
	maxAdaptiveFraction = 1.0 / 8
)

func (o *edgeSubsetSink) release() { o.free, o.slabArena = nil, nil }

func (o *edgeSubsetSink) push(b *vector.Batch) (err error) {
	e := o.subset
	if o.slabArena != e.arena || len(o.free) < 3*b.Len {
		o.slabArena = e.arena
		if o.free, err = e.arena.Alloc(3 * batchesPerSlab * o.run.batchSize); err != nil && (!o.isOptional || !errors.Is(err, errs.Memory)) {
			return err
		}
	}
	var block csr.Edges
	if err == nil {
		for side := range block.Ends {
			block.Ends[side], o.free = o.free[:b.Len], o.free[b.Len:]
			copy(block.Ends[side], flattenIDs(b.Cols[o.plan.Out[side]], &o.ids))
		}
		block.Rows, o.free = o.free[:b.Len], o.free[b.Len:]
		rels := b.Cols[o.plan.Out[2]]
		for i, rel := range rels.Ints[:rels.StoredLen()] {
			block.Rows[i] = uint32(rel)
		}
	}
	e.blocksMutex.Lock()
	defer e.blocksMutex.Unlock()
	e.blocks, e.edgeCount = append(e.blocks, block), e.edgeCount+b.Len
	if err != nil || o.isOptional && float64(e.edgeCount)*plan.SubsetBytesPerEdge > maxAdaptiveFraction*float64(o.run.graph.MemoryLimit()) {
		e.isAbandoned = true
		o.stopUpTo(o.stepIndex)
		return o.errEarlyTermination
	}
	return nil
}

// reduce computes edge subsets when its pipeline opens, while all workers are available.
type reduce struct {
	*operatorBase
	op      *plan.Reduce
	subsets []*edgeSubset
}

func newReduce(s *operatorBase, op *plan.Reduce) *reduce {
	o := &reduce{operatorBase: s, op: op}
	for _, subset := range op.Subsets {
		o.subsets = append(o.subsets, getRunState[edgeSubset](s.run, subset))
	}
	return o
}

func (o *reduce) open() error {
	for i, e := range o.subsets {
		if err := e.compute(o.worker, o.op.Subsets[i]); err != nil {
			return err
		}
	}
	return nil
}

func (o *reduce) push(b *vector.Batch) error {
	o.passThrough(b)
	return o.emitBatch()
}
