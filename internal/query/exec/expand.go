package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/graph/csr"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// expand follows one hop from each input row.
type expand struct {
	*operatorBase
	op      *plan.Expand
	edges   edgeIterator
	input   *vector.Batch
	ids     []uint32
	to, rel vector.Vector
	// canStopEarly means that no later step is a limit or blocks, so whether an output row matches is independent of the others.
	canStopEarly bool
	outerRowIDs  []uint32
}

func newExpand(s *operatorBase, op *plan.Expand) *expand {
	o := &expand{operatorBase: s, op: op}
	o.edges = edgeIterator{
		adjacencySet: newAdjacencySet(op.Routes, s.isOutputVar(op.Rel)), base: s, visit: o.emitEdges,
		visitLongList: o.splitLongList,
	}
	if !s.ordered {
		o.edges.subsetLayout = csr.UnsortedLists
	}
	o.canStopEarly = !slices.ContainsFunc(s.plan.Steps[s.stepIndex:], func(step *plan.Step) bool {
		_, isLimit := step.Op.(*plan.Limit)
		return isLimit || plan.IsBlocking(step.Op)
	})
	return o
}

func (o *expand) push(b *vector.Batch) error {
	from := flattenNodes(b.Cols[o.op.From], &o.ids)
	if err := o.edges.loadLists(o.run, from.ids); err != nil {
		return err
	}
	if err := o.edges.prepare(from.ids); err != nil {
		return err
	}
	sink := o.getExistsSinkFor(from.ids)
	if sink == nil {
		if err := o.edges.escalate(o.operatorBase, from.ids); err != nil {
			return err
		}
	}
	if o.edges.isFunctional {
		return o.expandFunctional(b, from)
	}
	// The actual degrees predict the cost better than the plan's estimate.
	if b.Len > 1 && o.shouldParallelize(minSpawnCostNanos) {
		costNanos := float64(o.edges.sumDegrees(from.ids...)) * o.estimateOutputRowCost()
		if costNanos >= minParallelCostNanos && o.shouldParallelize(costNanos) {
			return o.splitBatch(o.stepIndex, b, 0, costNanos)
		}
	}
	if o.input = b; sink != nil {
		return o.expandUntilMatched(b, from.ids, sink)
	}
	return o.edges.visitEdges(from, o.ordered)
}

// getExistsSinkFor returns the sink of an EXISTS for which ids have enough edges to gain from stopping at a match, or nil.
func (o *expand) getExistsSinkFor(ids []uint32) *countSink {
	if sink, ok := o.operators[len(o.operators)-1].(*countSink); ok && sink.existsOnly && o.canStopEarly && o.edges.hasLongLists(ids) {
		return sink
	}
	return nil
}

// expandUntilMatched expands the rows of an EXISTS, and skips those that have matched.
func (o *expand) expandUntilMatched(b *vector.Batch, ids []uint32, sink *countSink) error {
	sink.activate()
	outerRowIDs := o.getOuterRowIDs(b, &o.outerRowIDs)
	unmatched, err := o.edges.visitUntilMatched(ids, func(row int) bool { return sink.counts[outerRowIDs[row]] > 0 })
	if err != nil || unmatched == nil {
		return err
	}
	return o.edges.visitEdges(nodeIDs{ids: unmatched}, false)
}

func (o *expand) emitEdges(parents, targets []uint32, rels []int64) error {
	o.gatherRows(o.input, parents)
	return o.emitTargets(targets, rels)
}

func (o *expand) emitTargets(targets []uint32, rels []int64) error {
	o.out.Cols[o.op.To] = viewNodes(&o.to, targets)
	if rels != nil {
		o.out.Cols[o.op.Rel] = viewInts(&o.rel, vector.Rels, rels)
	}
	return o.emitBatch()
}

// splitLongList processes the edges from to to of one high-degree node in batches, in parallel if that is worthwhile.
func (o *expand) splitLongList(a *adjacency, parent, from, to uint32) error {
	b, ids := o.input, o.edges.ids
	if a.hasRowSpan && a.adaptive != nil && a.rowCount < to-from && !o.ordered && o.edges.window[1] == 0 {
		endpoints, err := a.adaptive.Partition.Rel.GetRowEndpoints(o.run.reader, false)
		if err != nil {
			return err
		}
		if endpoints != nil {
			return o.scanRowSpan(a, endpoints, parent)
		}
	}
	return forEachBatch(o.operatorBase, int(to-from), o.estimateOutputRowCost(), func(o *expand, first, end int) error {
		o.edges.resetBuffers(ids) // it reads the lists of a, which may be partial or reduced, and not its own
		o.input = b
		return o.edges.visitRange(a, parent, from+uint32(first), from+uint32(end))
	})
}

// scanRowSpan finds the edges of one node by scanning the row span of a, which is shorter than the node's adjacency list.
func (o *expand) scanRowSpan(a *adjacency, endpoints *graph.RowEndpoints, parent uint32) error {
	it, side, targetCount := &o.edges, getStartSide(a.adaptive.Route), a.adaptive.Target().Count
	id, sources, targets := it.ids[parent], endpoints[side][:a.firstRow+a.rowCount], endpoints[1-side]
	for row := int(a.firstRow); ; row++ {
		skipped := slices.Index(sources[row:], id)
		if skipped < 0 {
			return it.flush()
		}
		if row += skipped; targets[row]-a.targetBase >= targetCount || a.skipLoops && targets[row] == id {
			continue
		}
		n := it.bufferedCount
		it.parents[n], it.targets[n], it.rels[n] = parent, targets[row], a.firstRelID+int64(row)
		if it.bufferedCount++; it.bufferedCount == o.run.batchSize {
			if err := it.flush(); err != nil {
				return err
			}
		}
	}
}

// expandFunctional follows a hop in which no node has two edges. If every node has one, the other columns are not copied.
func (o *expand) expandFunctional(b *vector.Batch, from nodeIDs) error {
	edges := &o.edges
	targets, rels := edges.targets[:b.Len], edges.rels
	if rows, ok := edges.followConsecutiveEdges(from); ok {
		targets = targets[:len(rows)]
		o.selectRows(b, rows)
	} else if edges.followSingleEdges(from, targets, rels) == b.Len {
		o.passThrough(b)
	} else {
		n, rows := 0, edges.parents[:b.Len]
		for i, target := range targets {
			rows[n], targets[n] = uint32(i), target
			n += int(min(^target, 1))
		}
		if targets = targets[:n]; rels != nil {
			compactItems(rels, rows[:n])
		}
		o.gatherRows(b, rows[:n])
	}
	if rels != nil {
		rels = rels[:len(targets)]
	}
	return o.emitTargets(targets, rels)
}
