package aggregate

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// A worker pre-aggregates locally up to minLocalGroups groups, and up to maxLocalGroups unless nearly every row creates a group.
const (
	minLocalGroups = 1 << 13
	maxLocalGroups = 1 << 18
)

// Spec describes a GROUP BY.
type Spec struct {
	Keys []hashtable.Spec
	// Carried are values that are functionally dependent on the keys: a group takes them from any one of its rows.
	Carried []value.Type
	Calls   []Call
	// EstimatedGroups and EstimatedRows are estimates of the group count and the input row count, or zero if unknown.
	EstimatedGroups, EstimatedRows int
	// IsUnordered means that neither the order of the groups nor that of their rows matters, so even one worker may partition.
	IsUnordered bool
}

// Call is one use of a function. Result is the type that Check returned for Args.
type Call struct {
	Func     *Func
	Args     []value.Type
	Result   value.Type
	Distinct bool
	Pos      errs.Pos
	// Lo and Span, if known, bound the first argument as in hashtable.Spec. They let DISTINCT use bitmaps.
	Lo, Span uint32
	// FirstArgID, unless it is zero, is equal for calls whose first arguments have equal values in every row.
	FirstArgID int
}

// Grouping is a parallel GROUP BY.
//
// Each worker pre-aggregates into a local shard, and Finish merges the shards. A worker with too many groups for that to reduce the data
// sends its further rows to shared partitions. DISTINCT calls deduplicate their input first, so every state is mergeable.
type Grouping struct {
	spec            Spec
	memory          *budget.Account
	workers         []worker
	distincts       []*Distinct // by call; nil if the call needs no deduplication
	multipleWorkers atomic.Bool // a worker other than 0 has added rows
	// localLimit is minLocalGroups, or maxLocalGroups if the key is dense enough for a direct-address array per worker.
	localLimit int

	mutex        sync.Mutex
	partitioned  bool
	partitioning *partitioning
	partitions   []*shard
	chunkPool    sync.Pool

	ctx   context.Context
	parts []*shard
}

// NewGrouping returns an empty grouping with no memory limit.
func NewGrouping(spec Spec, workers int) *Grouping {
	g := &Grouping{spec: spec, workers: make([]worker, workers), distincts: make([]*Distinct, len(spec.Calls)), localLimit: minLocalGroups}
	if len(spec.Keys) == 1 && spec.Keys[0].Span > 0 && spec.Keys[0].Span <= maxLocalGroups {
		g.localLimit = maxLocalGroups
	}
	for i, call := range spec.Calls {
		if call.Distinct && !call.Func.IgnoresDuplicates && len(call.Args) > 0 && !call.countsDistinctIDs() {
			keys := append(slices.Clone(spec.Keys), hashtable.Spec{Type: call.Args[0], Lo: call.Lo, Span: call.Span})
			g.distincts[i] = NewDistinct(keys, max(spec.EstimatedGroups, spec.EstimatedRows/4), workers)
			g.distincts[i].consumer = consumer
		}
	}
	return g
}

// Reset empties the grouping, releases its memory, and charges later allocations to memory.
func (g *Grouping) Reset(memory *budget.Account) {
	g.memory, g.ctx, g.parts = memory, nil, g.parts[:0]
	if g.multipleWorkers.Load() {
		g.multipleWorkers.Store(false)
	}
	for i := range g.workers {
		if w := &g.workers[i]; w.used {
			w.local.reset(nil, 0)
			for partition := range w.buffers {
				g.releaseBuffer(&w.buffers[partition])
			}
			w.release()
		}
	}
	for _, d := range g.distincts {
		if d != nil {
			d.Reset(memory)
		}
	}
	if g.partitioned {
		g.partitioned = false
		for _, partition := range g.partitions {
			partition.reset(nil, 0)
		}
	}
}

// activateWorker returns the worker at workerIndex, initializing it on its first use since Reset.
func (g *Grouping) activateWorker(workerIndex int) *worker {
	w := &g.workers[workerIndex]
	if w.used {
		return w
	}
	if w.local == nil {
		w.local, w.router.packer = newShard(&g.spec, g.spec.Keys), hashtable.NewPacker(g.spec.Keys)
		w.maskedArgs = make([]vector.Vectors, len(g.spec.Calls))
	}
	estimatedGroups := g.spec.EstimatedGroups
	if workerIndex > 0 {
		g.multipleWorkers.Store(true)
		estimatedGroups = min(estimatedGroups, g.localLimit)
	}
	w.used = true
	w.local.reset(g.memory, estimatedGroups)
	return w
}

// CreateGroups creates groups for n rows of keys without accumulating anything. It uses worker 0, and must precede every Add.
func (g *Grouping) CreateGroups(n int, keys, carried []*vector.Vector) error {
	if n == 0 {
		return nil
	}
	_, err := g.activateWorker(0).local.findOrCreateGroups(n, keys, carried)
	return err
}

// Add accumulates n rows; args holds each call's arguments. Calls for different workers may be concurrent.
// multiplicities is nil or holds each row's multiplicity: at least 1, but any integer if the only call is count(*).
func (g *Grouping) Add(worker, n int, keys, carried []*vector.Vector, args [][]*vector.Vector, multiplicities []int64) error {
	if n == 0 {
		return nil
	}
	if multiplicities != nil {
		multiplicities = multiplicities[:n]
	}
	w := g.activateWorker(worker)
	if w.scattered {
		return g.scatter(worker, n, keys, carried, args, multiplicities)
	}
	oldGroupCount := w.local.groups
	groups, err := w.local.findOrCreateGroups(n, keys, carried)
	if err != nil {
		return err
	}
	for call := range g.spec.Calls {
		var newRows []uint32
		if g.distincts[call] != nil {
			if newRows, err = g.selectNewArguments(worker, call, n, keys, args[call][0]); err != nil {
				return err
			} else if len(newRows) == 0 {
				continue
			}
		}
		if err := g.accumulate(w, w.local, call, n, groups, multiplicities, args[call], newRows); err != nil {
			return err
		}
	}
	groupCount := w.local.groups
	mostlyNew := 8*(groupCount-oldGroupCount) > 7*n
	// Alone, a worker gains from partitions only when a hash table outgrows the cache. A single dense key needs none.
	outgrowsCache := g.spec.IsUnordered && groupCount > maxLocalGroups && (len(keys) > 1 || g.spec.Keys[0].Span == 0)
	if (groupCount > maxLocalGroups || groupCount > g.localLimit && mostlyNew) && g.multipleWorkers.Load() || outgrowsCache && mostlyNew {
		g.openPartitions()
		w.scattered, w.buffers = true, slices.Grow(w.buffers, len(g.partitions))[:len(g.partitions)]
		w.meter.Reset(g.memory, consumer)
	}
	return w.local.reserveMemory(groupCount, 0)
}

// selectNewArguments returns the rows whose arg has not occurred in their group, for a DISTINCT call.
func (g *Grouping) selectNewArguments(worker, call, n int, keys []*vector.Vector, arg *vector.Vector) ([]uint32, error) {
	w := &g.workers[worker]
	w.tuple = append(append(w.tuple[:0], keys...), arg)
	return g.distincts[call].SelectNew(worker, n, w.tuple)
}

func (g *Grouping) accumulate(
	w *worker, s *shard, call, n int, groups []uint32, multiplicities []int64, args []*vector.Vector, selection []uint32,
) error {
	c := &g.spec.Calls[call]
	if c.Distinct || c.Func.IgnoresDuplicates {
		multiplicities = nil
	}
	if err := w.accumulate(s.states[call], n, groups, multiplicities, args, selection); err != nil {
		return errs.WithPosition(err, c.Pos)
	}
	return nil
}

func (g *Grouping) openPartitions() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.partitioned {
		return
	}
	if g.partitioning == nil {
		g.partitioning = newPartitioning(g.spec.Keys, len(g.workers), g.spec.EstimatedGroups)
		for partition := range g.partitioning.count() {
			s := newShard(&g.spec, g.partitioning.getKeySpecs(partition))
			s.packer, g.partitions = hashtable.NewPacker(g.spec.Keys), append(g.partitions, s)
		}
	}
	for _, partition := range g.partitions {
		partition.reset(g.memory, g.spec.EstimatedGroups/len(g.partitions))
	}
	g.partitioned = true
}
