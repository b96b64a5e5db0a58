package exec

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// shortestPath is a bidirectional BFS. The search from the source is reused while consecutive rows have the same source,
// so many targets of one source cost little more than one search.
type shortestPath struct {
	pathOutput
	dfsStack
	source, target    *bfsState
	sourceNode        uint32        // the start of the source search, or vector.NoRow
	forward, backward *stepIterator // for reconstructing paths, which needs relationship IDs
	predicateSearch   *varLengthExpand
	fromIDs, toIDs    []uint32
	meetingNodes      []uint32
	path              []uint32
	pathRels          []int64
	cycleSteps        dfsStack // the first steps of the candidate cycles
	cyclePrefix       []int64  // while tracing a cycle, its first relationship
}

func newShortestPath(s *operatorBase, op *plan.ShortestPath) *shortestPath {
	w := &op.PathSearch
	o := &shortestPath{
		operatorBase: s, op: w, source: newBFSState(s, w, op.Routes), target: newBFSState(s, w, op.ReverseRoutes),
		sourceNode: vector.NoRow,
	}
	o.forward, o.backward = newStepIterator(s, w, op.Routes, true), newStepIterator(s, w, op.ReverseRoutes, true)
	if op.VarLength.PathPredicate != nil {
		o.predicateSearch = newVarLengthExpand(s, w, nil)
	}
	return o
}

func (o *shortestPath) release() {
	o.sourceNode = vector.NoRow
	o.source.release()
	o.target.release()
	o.cycleSteps.release()
	if o.dfsStack.release(); o.predicateSearch != nil {
		o.predicateSearch.release()
	}
}

func (o *shortestPath) push(b *vector.Batch) error {
	o.clearResults()
	from, to := flattenIDs(b.Cols[o.op.From], &o.fromIDs), flattenIDs(b.Cols[o.op.To], &o.toIDs)
	for row := 0; row < b.Len; {
		if o.shouldSplit(b, row) {
			return o.splitRemainingRows(b, row, o.emitResults)
		}
		for end := findRunEnd(from, row); row < end; row++ {
			if err := o.searchPair(b, row, from[row], to[row], end-row); err != nil {
				return err
			}
		}
	}
	return o.emitResults(b)
}

func (o *shortestPath) searchPair(b *vector.Batch, row int, from, to uint32, rowsWithSource int) error {
	varLength := o.op.VarLength
	for _, steps := range []*stepIterator{o.source.steps, o.target.steps, o.forward, o.backward} {
		steps.bindRow(b, row)
	}
	if from == to && varLength.Min > 0 {
		if !o.op.FindsCycles {
			return nil
		}
		o.sourceNode = vector.NoRow
		hasCycle, err := o.source.findCycle(o.run, o.op.Dir, varLength.Max, from)
		if err != nil || !hasCycle {
			return err
		}
		if varLength.Search == ir.AllTrails {
			return o.bufferResult(b, row, to, 0)
		}
		return o.emitShortestCycles(b, row, from)
	}
	sourceDepth, targetDepth, err := o.findMeetingNodes(from, to, varLength.Max, rowsWithSource)
	switch {
	case err != nil || len(o.meetingNodes) == 0:
		return err
	case o.predicateSearch != nil:
		return o.predicateSearch.deepenIteratively(b, row, from, to, max(sourceDepth+targetDepth, varLength.Min))
	case o.op.Rel == 0 && varLength.Search != ir.AllShortest:
		return o.bufferResult(b, row, to, sourceDepth+targetDepth)
	}
	for _, meetingNode := range o.meetingNodes {
		if err := o.tracePaths(b, row, meetingNode, sourceDepth, targetDepth); err != nil || varLength.Search != ir.AllShortest {
			return err
		}
	}
	return nil
}

// findMeetingNodes sets meetingNodes to the nodes where the two searches meet, and returns their distances from the source and the target.
// The higher rowsWithSource is, the more it prefers to expand the reusable source search.
func (o *shortestPath) findMeetingNodes(from, to uint32, maxLength, rowsWithSource int) (sourceDepth, targetDepth int, err error) {
	source, target := o.source, o.target
	if from != o.sourceNode || len(source.steps.outerVars) > 0 {
		if err := source.reset(o.run); err != nil {
			return 0, 0, err
		}
		source.addSource(from)
		o.sourceNode = from
	}
	if err := target.reset(o.run); err != nil {
		return 0, 0, err
	}
	target.addSource(to)
	o.meetingNodes = o.meetingNodes[:0]
	if mark := source.marks.get(to); mark != 0 || from == to {
		o.meetingNodes = append(o.meetingNodes, to)
		return max(int(mark)-1, 0), 0, nil
	}
	for len(o.meetingNodes) == 0 && source.depth+target.depth < maxLength && len(source.frontier()) > 0 && len(target.frontier()) > 0 {
		side, other := source, target
		if source.countFrontierEdges() > target.countFrontierEdges()*rowsWithSource {
			side, other = target, source
		}
		if err := side.expandFrontier(side.visitor); err != nil {
			o.sourceNode = vector.NoRow
			return 0, 0, err
		}
		for _, id := range side.frontier() {
			if other.marks.get(id) != 0 {
				o.meetingNodes = append(o.meetingNodes, id)
			}
		}
	}
	return source.depth, target.depth, nil
}

// tracePaths emits the shortest paths through meetingNode. It backtracks from there to the source, and then to the target.
func (o *shortestPath) tracePaths(b *vector.Batch, row int, meetingNode uint32, sourceDepth, targetDepth int) error {
	length := sourceDepth + targetDepth
	o.path, o.pathRels = vector.Grow(o.path, length+1), vector.Grow(o.pathRels, length)
	o.path[sourceDepth] = meetingNode
	o.reset(o.run)
	for filled := 0; ; filled++ {
		if filled == length {
			prefixLength := len(o.cyclePrefix)
			if o.op.Rel != 0 {
				nodes, rels := o.newPath(prefixLength + length)
				nodes[0] = o.path[length] // a cycle starts at its end; any other path overwrites this
				copy(nodes[prefixLength:], o.path)
				copy(rels, o.cyclePrefix)
				copy(rels[prefixLength:], o.pathRels)
				o.addPath(nodes, rels)
			}
			if err := o.bufferResult(b, row, o.path[length], prefixLength+length); err != nil || o.op.VarLength.Search != ir.AllShortest {
				return err
			}
		} else if err := o.pushCandidates(filled, sourceDepth); err != nil {
			return err
		}
		for !o.selectNextStep(sourceDepth, length) {
			if len(o.frames) == 0 {
				return nil
			}
			o.popFrame()
		}
		filled = len(o.frames) - 1
	}
}

// pushCandidates pushes a frame with the candidates for the next step of a path of which filled steps are chosen.
func (o *shortestPath) pushCandidates(filled, sourceDepth int) error {
	const searchCostInEdges = 8
	steps, node, side, distance := o.forward, o.path[filled], o.target, len(o.pathRels)-filled-1
	if filled < sourceDepth {
		steps, node, side, distance = o.backward, o.path[sourceDepth-filled], o.source, sourceDepth-filled-1
	}
	if err := steps.edges.load(o.run); err != nil {
		return err
	}
	// At a hub, searching its lists for the nodes of the next level is cheaper than reading them. A subset's lists may be unsorted.
	if degree := steps.edges.sumDegrees(node); steps.edges.reducedCount == 0 && degree > min(o.run.batchSize, 8*searchCostInEdges) {
		if level := side.getLevel(distance); len(level)*min(o.run.batchSize, searchCostInEdges) <= degree {
			return o.pushFrameTo(steps, node, level)
		}
	}
	return o.pushFrame(steps, node)
}

// selectNextStep takes the top frame's next step that decreases the distance to its end of the path, and reports whether there is one.
func (o *shortestPath) selectNextStep(sourceDepth, length int) bool {
	if len(o.frames) == 0 {
		return false
	}
	filled := len(o.frames) - 1
	position, step, side, distance := filled+1, filled, o.target, length-filled-1
	if filled < sourceDepth {
		position = sourceDepth - filled - 1
		step, side, distance = position, o.source, position
	}
	for top := &o.frames[filled]; top.next < top.end; {
		candidate := top.next
		if top.next++; side.marks.get(o.targets[candidate]) == uint32(distance+1) {
			o.path[position], o.pathRels[step] = o.targets[candidate], o.dfsStack.rels[candidate]
			return true
		}
	}
	return false
}
