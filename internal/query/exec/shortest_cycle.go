package exec

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// measureCycle returns the length of the shortest cycle through start. findCycle must just have succeeded with the same arguments.
func (b *bfsState) measureCycle(r *queryRun, dir ir.Direction, maxLength int, start uint32) (int, error) {
	if dir != ir.Both {
		return b.depth, nil
	}
	// An undirected cycle that closes at depth d has 2d or 2d-1 edges.
	length := min(2*b.depth, maxLength)
	hasShorter, err := b.findCycle(r, dir, length-1, start)
	if hasShorter {
		length--
	}
	return length, err
}

// emitShortestCycles emits the shortest trails from start to itself, after findCycle has found one.
// Each is a first edge followed by a shortest path back to start that excludes that edge.
func (o *shortestPath) emitShortestCycles(b *vector.Batch, row int, start uint32) error {
	isAll := o.op.VarLength.Search == ir.AllShortest
	length, err := o.source.measureCycle(o.run, o.op.Dir, o.op.VarLength.Max, start)
	switch {
	case err != nil:
		return err
	case o.predicateSearch != nil:
		return o.predicateSearch.deepenIteratively(b, row, start, start, length)
	case o.op.Rel == 0 && !isAll:
		return o.bufferResult(b, row, start, length)
	}
	o.cycleSteps.reset(o.run)
	if err := o.cycleSteps.pushFrame(o.forward, start); err != nil {
		return err
	}
	// Only forward and backward are certain to load relationship IDs, which excluding an edge requires.
	sourceSteps, targetSteps := o.source.steps, o.target.steps
	o.source.steps, o.target.steps = o.forward, o.backward
	setPrefix := func(rels []int64) {
		o.cyclePrefix, o.forward.excludedRels, o.backward.excludedRels, o.sourceNode = rels, rels, rels, vector.NoRow
	}
	defer func() {
		o.source.steps, o.target.steps = sourceSteps, targetSteps
		setPrefix(nil)
	}()
	for i, next := range o.cycleSteps.targets {
		setPrefix(o.cycleSteps.rels[i : i+1])
		sourceDepth, targetDepth, err := o.findMeetingNodes(next, start, length-1, 1)
		if err != nil {
			return err
		}
		for _, meetingNode := range o.meetingNodes {
			if err := o.tracePaths(b, row, meetingNode, sourceDepth, targetDepth); err != nil || !isAll {
				return err
			}
		}
	}
	return nil
}
