package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// varLengthExpandBFS finds the distinct end nodes of a variable-length pattern by breadth-first search.
type varLengthExpandBFS struct {
	pathOutput
	*bfsState
	minLength          minLengthSearch
	multiSource        multiSourceBFS
	tree               *treeSearch // may be nil
	useMultiSource     bool
	targets            *hashtable.Union // nil if the ID range is too large for a bitmap
	mergeSources       bool
	ids, sortedSources []uint32
}

func newVarLengthExpandBFS(s *operatorBase, op *plan.VarLengthExpandBFS) *varLengthExpandBFS {
	o := &varLengthExpandBFS{
		operatorBase: s, op: &op.PathSearch, bfsState: newBFSState(s, &op.PathSearch, op.Routes),
		mergeSources: op.SharesSearch, useMultiSource: op.MultiSource && !s.ordered, tree: newTreeSearch(s, &op.PathSearch, nil),
	}
	if o.useMultiSource && s.run.batchSize >= minProductionBatchSize {
		s.splitGranularity = maxBFSSources
	}
	if span := o.marks.span; span > 0 {
		specs := []hashtable.Spec{{Type: value.Of(value.Node), Lo: o.marks.lo, Span: span}}
		o.targets = hashtable.NewUnion(specs, int(span), len(s.workerPipelines))
	}
	return o
}

func (o *varLengthExpandBFS) push(b *vector.Batch) error {
	o.clearResults()
	starts := flattenIDs(b.Cols[o.op.From], &o.ids)
	if o.op.VarLength.Min > o.op.VarLength.Max {
		return nil
	}
	if isDone, err := o.tree.trySearch(b, starts); isDone || err != nil {
		return err
	}
	for row := 0; row < len(starts); {
		if o.shouldSplit(b, row) {
			return o.splitRemainingRows(b, row, o.emitResults)
		}
		search, rowCount, remaining := o.searchRow, 1, len(starts)-row
		if o.op.VarLength.Min > 1 {
			search = o.searchWithMinLength
		} else if o.mergeSources {
			rowCount = len(starts)
		} else if o.useMultiSource && remaining >= minBFSSources && o.multiSource.tryReset(o.run, o.marks.span) {
			search, rowCount = o.searchMultiSource, min(remaining, maxBFSSources)
		}
		if err := search(b, row, starts[row:row+rowCount]); err != nil {
			return err
		}
		row += rowCount
	}
	return o.emitResults(b)
}

func (o *varLengthExpandBFS) searchRow(b *vector.Batch, row int, starts []uint32) (err error) {
	varLength := o.op.VarLength
	o.steps.bindRow(b, row)
	undirected := o.op.Dir == ir.Both
	if o.op.FindsCycles && undirected && len(starts) > 1 {
		err = o.emitReachedSources(b, row, starts)
	} else if o.op.FindsCycles {
		err = o.emitSource(b, row, starts[0])
	}
	if err == nil {
		err = o.reset(o.run)
	}
	if err != nil {
		return err
	}
	if o.op.FindsCycles && !undirected {
		// In a directed search a source can be reached like any other node, so it starts unmarked.
		o.depth = 1
		err = o.steps.visitSteps(starts, o.visitor)
	} else {
		for _, start := range starts {
			o.addSource(start)
		}
	}
	// An existence test ends at its first match. The results are flushed for that each time the search has doubled.
	const minNodesPerFlush = 8
	existsSink, nextFlush := o.getExistsSink(), minNodesPerFlush
	for err == nil {
		if o.depth >= varLength.Min {
			if err = o.emitFrontier(b, row); err != nil {
				break
			}
		}
		if o.depth >= varLength.Max || len(o.frontier()) == 0 {
			break
		}
		if existsSink != nil && len(o.visited) >= nextFlush {
			if err = o.emitResults(b); err != nil || existsSink.hasMatch(b, row) {
				break
			}
			nextFlush = 2 * len(o.visited)
		}
		err = o.advanceLevel(b, row)
	}
	return err
}

// advanceLevel expands the frontier by one level. For a large frontier, the workers add targets to bitmaps, which are then merged.
// That also sorts the next frontier, so its adjacency lists are read sequentially.
func (o *varLengthExpandBFS) advanceLevel(b *vector.Batch, row int) error {
	frontier, size := o.frontier(), o.run.batchSize
	if o.ordered || o.targets == nil || len(frontier) < size/4 {
		return o.expandFrontier(o.visitor)
	}
	o.frontierStart, o.depth = len(o.visited), o.depth+1
	collectTargets := func(w *worker, from, to int) error {
		if err := o.run.memory.Grow(o.targets.PendingBytes(w.id), "A path search"); err != nil {
			return err
		}
		instance := getWorkerOperator[*varLengthExpandBFS](o.operatorBase, w)
		instance.steps.bindRow(b, row)
		return instance.steps.visitSteps(frontier[from:to], func(_, targets []uint32, _ []int64) error {
			o.targets.Add(w.id, []*vector.Vector{viewNodes(&instance.to, targets)}, len(targets))
			return nil
		})
	}
	var err error
	if costNanos := 2 * float64(o.steps.edges.sumDegrees(frontier...)); len(frontier) > 1 && o.shouldParallelize(costNanos) {
		err = o.worker.parallelFor(len(frontier), costNanos, collectTargets)
	} else {
		err = collectTargets(o.worker, 0, len(frontier))
	}
	if err == nil {
		err = o.targets.DrainBlocks(o.worker.id, 0, o.targets.BlockCount(), size, func(keys []*vector.Vector, n int) error {
			return o.visitor(nil, keys[0].IDs[:n], nil)
		})
	}
	if err != nil {
		o.targets.Reset()
	}
	return err
}

func (o *varLengthExpandBFS) release() {
	o.multiSource.release()
	o.minLength.release()
	o.tree.release()
	if o.bfsState.release(); o.targets != nil {
		o.targets.Reset()
	}
}

// emitSource emits start as its own end node in the cases that the BFS misses: a path of length zero, or an undirected cycle.
func (o *varLengthExpandBFS) emitSource(b *vector.Batch, row int, start uint32) error {
	if o.op.VarLength.Min == 0 {
		return o.bufferResult(b, row, start, 0)
	}
	if !o.op.FindsCycles || o.op.Dir != ir.Both {
		return nil
	}
	hasCycle, err := o.findCycle(o.run, o.op.Dir, o.op.VarLength.Max, start)
	if err != nil || !hasCycle {
		return err
	}
	length := 0
	if o.op.Length != 0 {
		if length, err = o.measureCycle(o.run, o.op.Dir, o.op.VarLength.Max, start); err != nil {
			return err
		}
	}
	return o.bufferResult(b, row, start, length)
}

// emitReachedSources emits the sources of an undirected search that are also end nodes: those within range of another source,
// or on a short enough cycle. A merged search cannot decide that, since it would return to each source over the edge that left it.
func (o *varLengthExpandBFS) emitReachedSources(b *vector.Batch, row int, starts []uint32) error {
	o.sortedSources = append(o.sortedSources[:0], starts...)
	slices.Sort(o.sortedSources)
	o.sortedSources = slices.Compact(o.sortedSources)
	isStart := func(id uint32) bool { _, found := slices.BinarySearch(o.sortedSources, id); return found }
	for _, start := range o.sortedSources {
		reached, err := false, o.reset(o.run)
		for o.addSource(start); err == nil && !reached && o.depth < o.op.VarLength.Max && len(o.frontier()) > 0; {
			err = o.expandFrontier(o.visitor)
			reached = slices.ContainsFunc(o.frontier(), isStart)
		}
		if err == nil && !reached {
			reached, err = o.findCycle(o.run, o.op.Dir, o.op.VarLength.Max, start)
		}
		if err == nil && reached {
			err = o.bufferResult(b, row, start, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *varLengthExpandBFS) emitFrontier(b *vector.Batch, row int) error {
	for _, id := range o.frontier() {
		if err := o.bufferResult(b, row, id, o.depth); err != nil {
			return err
		}
	}
	return nil
}
