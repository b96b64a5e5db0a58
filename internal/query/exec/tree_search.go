package exec

import (
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// treeSearch expands a variable-length hop over a forest, for many rows together and one level at a time.
// In a forest every walk is a trail and has its own end node, so it needs neither visited marks nor a relationship stack.
type treeSearch struct {
	pathOutput
	steps     *stepIterator
	endFilter *countTreeEvaluator // may be nil
	meter     budget.Meter

	// The unexpanded nodes and their input rows form a stack, on which each level has one depth.
	pendingNodes, pendingRows []uint32
	levels                    []treeLevel
	frontier, frontierRows    []uint32
}

type treeLevel struct{ start, depth int }

// newTreeSearch returns nil if op cannot traverse a forest.
func newTreeSearch(s *operatorBase, op *plan.PathSearch, endFilter *countTreeEvaluator) *treeSearch {
	if op.Forest == nil || s.ordered {
		return nil
	}
	return &treeSearch{operatorBase: s, op: op, steps: newStepIterator(s, op, op.Routes, false), endFilter: endFilter}
}

func (t *treeSearch) release() {
	if t != nil {
		t.meter.Reset(nil, "")
		t.pendingNodes, t.pendingRows = nil, nil
	}
}

// trySearch emits the paths from starts, the start nodes of b, and reports whether it applies. t may be nil.
// It leaves a single search, which other workers can share, and an existence test, which ends early, to its caller.
func (t *treeSearch) trySearch(b *vector.Batch, starts []uint32) (isDone bool, err error) {
	if t == nil || b.Len == 1 || t.getExistsSink() != nil {
		return false, nil
	}
	if isForest, err := t.op.Forest.IsForest(t.run.reader, t.run.memory, b.Len); !isForest {
		return false, err
	}
	t.clearResults()
	t.meter.Reset(t.run.memory, "A path search")
	t.pendingNodes, t.pendingRows, t.levels = t.pendingNodes[:0], t.pendingRows[:0], append(t.levels[:0], treeLevel{})
	t.frontierRows = vector.Grow(t.frontierRows, b.Len)
	vector.Sequence(t.frontierRows, 0)
	if err = t.steps.edges.load(t.run); err == nil {
		err = t.addNodes(b, t.frontierRows, starts, 0)
	}
	for err == nil && len(t.pendingNodes) > 0 {
		depth := t.popFrontier() + 1
		err = t.steps.visitSteps(t.frontier, func(parents, targets []uint32, _ []int64) error {
			return t.addNodes(b, gatherItems(parents, t.frontierRows, parents), targets, depth)
		})
	}
	if err != nil {
		return true, err
	}
	return true, t.flush(b)
}

// popFrontier takes nodes from the deepest level, starts the level of their children, and returns their depth.
// It limits the number of children, so that the stack stays small.
func (t *treeSearch) popFrontier() (depth int) {
	const maxBatchesPerLevel = 8
	end := len(t.pendingNodes)
	for t.levels[len(t.levels)-1].start == end {
		t.levels = t.levels[:len(t.levels)-1]
	}
	top := &t.levels[len(t.levels)-1]
	count := min(end-top.start, t.run.batchSize)
	for count > 1 && t.steps.edges.sumDegrees(t.pendingNodes[end-count:]...) > maxBatchesPerLevel*t.run.batchSize {
		count /= 2
	}
	start := end - count
	t.frontier, t.frontierRows = append(t.frontier[:0], t.pendingNodes[start:]...), append(t.frontierRows[:0], t.pendingRows[start:]...)
	if t.pendingNodes, t.pendingRows, depth = t.pendingNodes[:start], t.pendingRows[:start], top.depth; start == top.start {
		top.depth++
	} else {
		t.levels = append(t.levels, treeLevel{start, depth + 1})
	}
	return depth
}

// addNodes records that the input rows reach nodes, at most a batch of them, at depth.
func (t *treeSearch) addNodes(b *vector.Batch, rows, nodes []uint32, depth int) error {
	if depth < t.op.VarLength.Max {
		t.pendingNodes, t.pendingRows = append(t.pendingNodes, nodes...), append(t.pendingRows, rows...)
		if bytes := 8 * int64(cap(t.pendingNodes)); bytes > minChargedBytes {
			if err := t.meter.Set(bytes); err != nil {
				return err
			}
		}
	}
	if depth < t.op.VarLength.Min {
		return nil
	}
	if len(t.ends)+len(nodes) > t.run.batchSize {
		if err := t.flush(b); err != nil {
			return err
		}
	}
	t.parents, t.ends, t.lengths = append(t.parents, rows...), append(t.ends, nodes...), appendRepeated(t.lengths, len(nodes), int64(depth))
	return nil
}

func (t *treeSearch) flush(b *vector.Batch) error {
	if t.endFilter != nil && len(t.ends) > 0 {
		selected, _, err := t.endFilter.countMatches(nodeIDs{ids: t.ends})
		if err != nil {
			return err
		}
		t.retainRows(selected)
	}
	return t.emitResults(b)
}
