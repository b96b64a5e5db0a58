package exec

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// varLengthExpand enumerates trails, which are paths without a repeated relationship, by depth-first search.
// It uses an explicit stack, so that no path length can overflow the goroutine's.
type varLengthExpand struct {
	pathOutput
	dfsStack
	steps               *stepIterator
	endFilter           *countTreeEvaluator
	tree                *treeSearch // may be nil
	accept, consecutive expr.Selector
	consecutiveRels     [2]vector.Vector // the operands of consecutive: the previous relationship, and the candidates for the next

	fromIDs, toIDs []uint32
	pathRels       []int64        // the relationships of the current trail
	deepRels       map[int64]bool // those beyond maxLinearScanDepth
	// pathTree holds the current and the buffered trails as parent pointers. Only the paths that are emitted are materialized.
	pathTree []pathTreeNode
	stack    []int32 // the pathTree index of each node of the current trail
	leaves   []int32 // the pathTree index of the last node of each buffered trail

	acceptedCount, maxDepthReached int
}

type pathTreeNode struct {
	rel    int64
	node   uint32
	parent int32
}

// maxLinearScanDepth is the trail length up to which a linear scan of its relationships is faster than a map.
const maxLinearScanDepth = 32

func newVarLengthExpand(s *operatorBase, op *plan.PathSearch, end *plan.CountTree) *varLengthExpand {
	o := &varLengthExpand{
		operatorBase: s, op: op, steps: newStepIterator(s, op, op.Routes, true),
		accept: s.compileSelector(op.VarLength.PathPredicate), deepRels: map[int64]bool{},
	}
	if op.VarLength.Consecutive != nil {
		o.consecutive = s.compileSelector(op.VarLength.Consecutive.Where)
	}
	if end != nil {
		o.endFilter = newCountTreeEvaluator(s, end, true, nil)
	}
	o.tree = newTreeSearch(s, op, o.endFilter)
	return o
}

func (o *varLengthExpand) release() {
	o.dfsStack.release()
	o.tree.release()
}

// dfsTask is a search for the trails of one input row whose length is from minLength to maxLength,
// and whose first step has an index from firstStep up to endStep.
type dfsTask struct {
	row                  int
	start, target        uint32 // target is vector.NoRow if the end node is unbound
	minLength, maxLength int
	firstStep, endStep   int
	canSplit, isSubtask  bool // whether it may be split into subtasks, and whether it is one
}

func (o *varLengthExpand) clearOutput() {
	o.clearResults()
	o.leaves = o.leaves[:0]
}

func (o *varLengthExpand) push(b *vector.Batch) error {
	o.clearOutput()
	from := flattenIDs(b.Cols[o.op.From], &o.fromIDs)
	if isDone, err := o.tree.trySearch(b, from); isDone || err != nil {
		return err
	}
	var to []uint32
	if o.op.IsEndBound {
		to = flattenIDs(b.Cols[o.op.To], &o.toIDs)
	}
	if err := o.steps.edges.load(o.run); err != nil {
		return err
	}
	for row, start := range from {
		if o.op.VarLength.Min > 0 && o.steps.edges.sumDegrees(start) == 0 {
			continue
		}
		if o.shouldSplit(b, row) {
			return o.splitRemainingRows(b, row, o.flush)
		}
		task := dfsTask{
			row: row, start: start, target: vector.NoRow, minLength: o.op.VarLength.Min, maxLength: o.op.VarLength.Max,
			endStep: math.MaxInt, canSplit: o.op.VarLength.Max > 1,
		}
		if to != nil {
			task.target = to[row]
		}
		if err := o.runTask(b, task); err != nil {
			return err
		}
	}
	return o.flush(b)
}

// splitSearch runs the first steps from first up to end of task as parallel subtasks.
func (o *varLengthExpand) splitSearch(b *vector.Batch, task dfsTask, first, end int) error {
	if err := o.flush(b); err != nil {
		return err
	}
	return o.worker.parallelFor(end-first, o.costPerRowNanos, func(w *worker, from, to int) error {
		instance, subtask := getWorkerOperator[*varLengthExpand](o.operatorBase, w), task
		subtask.firstStep, subtask.endStep, subtask.canSplit, subtask.isSubtask = first+from, first+to, false, true
		instance.clearOutput()
		if err := instance.runTask(b, subtask); err != nil {
			return err
		}
		return instance.flush(b)
	})
}

func (o *varLengthExpand) runTask(b *vector.Batch, task dfsTask) error {
	o.steps.bindRow(b, task.row)
	o.reset(o.run)
	if len(o.deepRels) > 0 {
		clear(o.deepRels)
	}
	o.pathRels, o.stack = o.pathRels[:0], o.stack[:0]
	o.pushStep(task.start, 0)
	if task.minLength == 0 && !task.isSubtask && task.matchesTarget(task.start) {
		o.recordPath(task.row, task.start, 0, o.stack[0])
	}
	if task.maxLength == 0 || task.minLength > task.maxLength {
		return o.flushIfFull(b)
	}
	if err := o.pushFrame(o.steps, task.start); err != nil {
		return err
	}
	o.frames[0].next, o.frames[0].end = task.firstStep, min(o.frames[0].end, task.endStep)
	for existsSink := o.getExistsSink(); len(o.frames) > 0; {
		if err := o.flushIfFull(b); err != nil || len(o.parents) == 0 && existsSink.hasMatch(b, task.row) {
			return err
		}
		top, depth := &o.frames[len(o.frames)-1], len(o.frames)
		if top.next >= top.end || o.accept != nil && o.acceptedCount > 0 && o.op.VarLength.Search == ir.OneShortest {
			o.popFrame()
			o.popStep()
			continue
		}
		if depth == 1 && task.canSplit && top.end-top.next > 1 && o.shouldParallelize(o.costPerRowNanos) {
			return o.splitSearch(b, task, top.next, top.end)
		}
		if depth == task.maxLength {
			o.appendLastSteps(top, task)
			continue
		}
		target, rel := o.targets[top.next], o.dfsStack.rels[top.next]
		if top.next++; o.isRelInPath(rel) {
			continue
		}
		if !o.canExtend(target, depth, &task) {
			if depth >= task.minLength && task.matchesTarget(target) {
				o.recordPath(task.row, target, depth, o.addTreeNode(target, rel))
			}
			continue
		}
		o.pushStep(target, rel)
		if depth >= task.minLength && task.matchesTarget(target) {
			o.recordPath(task.row, target, depth, o.stack[depth])
		}
		if err := o.pushFrame(o.steps, target); err != nil {
			return err
		}
		if err := o.filterConsecutive(rel); err != nil {
			return err
		}
	}
	return nil
}

// canExtend reports whether a trail of depth steps can continue from node. It avoids a stack frame for a leaf,
// and for a node without an edge to the bound target when one step remains.
func (o *varLengthExpand) canExtend(node uint32, depth int, task *dfsTask) bool {
	if depth+1 < task.maxLength || task.target == vector.NoRow || o.accept != nil {
		return o.steps.edges.sumDegrees(node) > 0
	}
	for i := range o.steps.edges.partitions {
		if from, to := o.steps.edges.partitions[i].findEdges(node, task.target); from < to {
			return true
		}
	}
	return false
}

// filterConsecutive drops the top frame's steps that fail the consecutive-relationship predicate after the relationship previous.
func (o *varLengthExpand) filterConsecutive(previous int64) error {
	top := &o.frames[len(o.frames)-1]
	if o.consecutive == nil || top.first == top.end {
		return nil
	}
	pair, targets, rels := o.op.VarLength.Consecutive.Pair, o.targets[top.first:], o.dfsStack.rels[top.first:]
	if o.op.Reversed {
		pair[0], pair[1] = pair[1], pair[0]
	}
	o.consecutiveRels[0].SetConst(o.run.getVarType(pair[0]), value.OfRel(previous), len(rels))
	o.steps.scope.Cols[pair[0]] = &o.consecutiveRels[0]
	selected, err := o.steps.selectValues(o.consecutive, pair[1], viewInts(&o.consecutiveRels[1], vector.Rels, rels))
	if isRowError(err) {
		return nil // the later filter reports it if a match reaches these relationships
	}
	compactItems(targets, selected)
	top.end = top.first + len(compactItems(rels, selected))
	return err
}

func (task *dfsTask) matchesTarget(node uint32) bool {
	return task.target == vector.NoRow || task.target == node
}

// appendLastSteps completes trails of the maximum length with the steps of top, as many as fit in the batch.
func (o *varLengthExpand) appendLastSteps(top *dfsFrame, task dfsTask) {
	first, end := top.next, min(top.end, top.next+o.run.batchSize-len(o.parents))
	targets, rels, oldLength := o.targets[first:end], o.dfsStack.rels[first:end], len(o.ends)
	top.next = end
	if len(o.pathRels) <= 4 && o.op.Rel == 0 && task.target == vector.NoRow {
		used := [3]int64{-1, -1, -1} // a short trail's relationships stay in registers
		copy(used[:], o.pathRels[1:])
		o.ends = append(o.ends, targets...)
		ends, n := o.ends[oldLength:], 0
		for i, rel := range rels {
			if rel != used[0] && rel != used[1] && rel != used[2] {
				ends[n] = targets[i]
				n++
			}
		}
		o.ends, rels = o.ends[:oldLength+n], nil
	}
	for i, rel := range rels {
		if o.isRelInPath(rel) {
			continue
		}
		if o.maxDepthReached = task.maxLength; task.matchesTarget(targets[i]) {
			if o.ends = append(o.ends, targets[i]); o.op.Rel != 0 {
				o.leaves = append(o.leaves, o.addTreeNode(targets[i], rel))
			}
		}
	}
	o.parents = appendRepeated(o.parents, len(o.ends)-oldLength, uint32(task.row))
	o.lengths = appendRepeated(o.lengths, len(o.ends)-oldLength, int64(task.maxLength))
}

func (o *varLengthExpand) isRelInPath(rel int64) bool {
	if slices.Contains(o.pathRels[1:min(len(o.pathRels), maxLinearScanDepth)], rel) {
		return true
	}
	return len(o.pathRels) > maxLinearScanDepth && o.deepRels[rel]
}

func (o *varLengthExpand) addTreeNode(node uint32, rel int64) int32 {
	if o.op.Rel == 0 {
		return 0
	}
	parent := int32(-1)
	if len(o.stack) > 0 {
		parent = o.stack[len(o.stack)-1]
	}
	o.pathTree = append(o.pathTree, pathTreeNode{rel, node, parent})
	return int32(len(o.pathTree) - 1)
}

func (o *varLengthExpand) pushStep(node uint32, rel int64) {
	if len(o.pathRels) >= maxLinearScanDepth {
		o.deepRels[rel] = true
	}
	o.pathRels, o.stack = append(o.pathRels, rel), append(o.stack, o.addTreeNode(node, rel))
}

func (o *varLengthExpand) popStep() {
	previous := len(o.pathRels) - 1
	if previous >= maxLinearScanDepth {
		delete(o.deepRels, o.pathRels[previous])
	}
	o.pathRels, o.stack = o.pathRels[:previous], o.stack[:previous]
}

func (o *varLengthExpand) recordPath(row int, end uint32, length int, leaf int32) {
	if o.appendResult(row, end, length); o.op.Rel != 0 {
		o.leaves = append(o.leaves, leaf)
	}
}

func (o *varLengthExpand) needsCompaction() bool {
	return len(o.pathTree) > 2*len(o.stack)+4*o.run.batchSize
}

func (o *varLengthExpand) flushIfFull(b *vector.Batch) error {
	if len(o.parents) < o.run.batchSize && !o.needsCompaction() {
		return nil
	}
	return o.flush(b)
}

func (o *varLengthExpand) flush(b *vector.Batch) error {
	leaves := o.leaves
	o.leaves = o.leaves[:0]
	if o.endFilter != nil && len(o.ends) > 0 {
		selected, _, err := o.endFilter.countMatches(nodeIDs{ids: o.ends})
		if err != nil {
			o.retainRows(nil)
			return err
		}
		o.retainRows(selected)
		if len(leaves) > 0 {
			leaves = compactItems(leaves, selected)
		}
	}
	if o.op.Rel == 0 {
		return o.emitResults(b)
	}
	steps := int64(0)
	for _, length := range o.lengths {
		steps += length
	}
	return o.withReservedMemory(12*steps, "A batch of paths", func() error {
		for i, leaf := range leaves {
			o.buildPath(leaf, int(o.lengths[i]))
		}
		if o.needsCompaction() {
			for i, index := range o.stack {
				o.pathTree[i], o.stack[i] = pathTreeNode{o.pathTree[index].rel, o.pathTree[index].node, int32(i - 1)}, int32(i)
			}
			o.pathTree = o.pathTree[:len(o.stack)]
		}
		if err := o.filterAccepted(); err != nil {
			return err
		}
		return o.emitResults(b)
	})
}

func (o *varLengthExpand) buildPath(leaf int32, length int) {
	nodes, rels := o.newPath(length)
	for i := length; i >= 0; i-- {
		if nodes[i] = o.pathTree[leaf].node; i > 0 {
			rels[i-1] = o.pathTree[leaf].rel
		}
		leaf = o.pathTree[leaf].parent
	}
	o.addPath(nodes, rels)
}

// filterAccepted drops the candidate shortest paths that fail the path predicate. All belong to one input row.
func (o *varLengthExpand) filterAccepted() error {
	if o.accept == nil || len(o.paths) == 0 {
		return nil
	}
	selected, err := o.steps.selectValues(o.accept, o.op.Rel, o.pathColumn())
	if o.op.VarLength.Search == ir.OneShortest {
		selected = selected[:min(len(selected), max(1-o.acceptedCount, 0))]
	}
	o.acceptedCount += len(selected)
	o.retainRows(selected)
	o.paths = compactItems(o.paths, selected)
	return err
}

// deepenIteratively finds the shortest trails that satisfy the path predicate, by iterative deepening from minLength.
func (o *varLengthExpand) deepenIteratively(b *vector.Batch, row int, start, target uint32, minLength int) error {
	o.clearOutput()
	o.acceptedCount, o.maxDepthReached = 0, minLength
	for length := minLength; length <= o.op.VarLength.Max && o.acceptedCount == 0 && o.maxDepthReached >= length-1; length++ {
		o.maxDepthReached = 0
		task := dfsTask{row: row, start: start, target: target, minLength: length, maxLength: length, endStep: math.MaxInt}
		if err := o.runTask(b, task); err != nil {
			return err
		}
		if err := o.flush(b); err != nil {
			return err
		}
	}
	return nil
}
