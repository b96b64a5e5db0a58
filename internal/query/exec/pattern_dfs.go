package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

// patternDFS is the state of the depth-first search of a patternSearch.
type patternDFS struct {
	automaton     *patternAutomaton
	steps         stepList // the stack that holds the steps of frames
	frames        []patternFrame
	frameMeter    budget.Meter
	trail         currentPath
	segmentStarts []int // the length of trail where it entered each segment, and where it left the last
	// bound is the maximum path length of this iteration. nextBound is a lower bound on the length of the matches that it excluded.
	bound, nextBound int
	iterationCount   uint32

	// The remaining fields are used only by a search that traces back.

	goal                uint32
	distances, residual *patternDistances
	sortedSteps         sortedStepCache
	// expansionCredit is the work of this search that the breadth-first search has not yet matched. Balancing the two makes
	// them meet in the middle, as in a bidirectional search.
	expansionCredit int
	fruitlessWork   int // since the last match or residual search
}

// patternFrame holds the untried continuations of a prefix of the current path.
type patternFrame struct {
	patternPosition
	stepList
	length         int
	stackSize      int  // the length of patternDFS.steps when the frame was pushed
	outerNextBound int  // nextBound when the frame was pushed
	canExit        bool // leaving the segment here is allowed and untried
	isSorted       bool // the steps ascend by distance to the goal
	isChecked      bool // a residual search has found the goal to be within the bound
}

type stepList struct {
	targets []uint32
	rels    []int64
}

func (d *patternDFS) release() {
	d.frameMeter.Reset(nil, "")
	d.sortedSteps.release()
	if clear(d.frames[:cap(d.frames)]); cap(d.frames)+cap(d.steps.targets) > 8*plan.BatchSize {
		d.frames, d.steps, d.trail = nil, stepList{}, currentPath{}
	}
	if d.distances != nil {
		d.distances.release()
		d.residual.release()
	}
}

// searchWithinBound passes each path from node origin that matches the segments, and has at most bound relationships, to acceptPath.
func (o *patternSearch) searchWithinBound(origin uint32, bound int) error {
	const checkInterval = 512
	o.steps = stepList{o.steps.targets[:0], o.steps.rels[:0]}
	o.frameMeter.Reset(o.run.memory, "A path search")
	o.trail.reset(origin)
	o.frames, o.bound, o.nextBound = o.frames[:0], bound, infiniteDistance
	err := o.enterSegment(0)
	for err == nil && len(o.frames) > 0 && !o.isSatisfied() {
		if o.iterationCount++; o.iterationCount%checkInterval == 0 {
			if err := o.checkStopped(o.stepIndex); err != nil {
				return err
			}
		}
		top := &o.frames[len(o.frames)-1]
		switch o.trail.truncate(top.length); {
		case top.canExit:
			top.canExit = false
			err = o.enterSegment(top.segment + 1)
		case len(top.targets) == 0:
			o.popFrames(len(o.frames) - 1)
		case o.shouldCheckPrefix():
			err = o.checkPrefix()
		default:
			err = o.takeNextStep(top)
		}
	}
	return err
}

// takeNextStep extends the current path by the first remaining step of top that can lead to a match.
func (o *patternSearch) takeNextStep(top *patternFrame) error {
	next := o.automaton.advance(top.patternPosition)
	// Without a selector the pattern has one segment.
	if segment := &o.automaton.segments[0]; o.distances == nil && o.op.Rel == 0 && next.repetitions == segment.Max &&
		segment.Min <= segment.Max {
		return o.emitLastSteps(top)
	}
	state, minRemaining := o.automaton.getState(next), o.automaton.getMinRemainingLength(next)
	for i, target := range top.targets {
		if !o.isWithinBound(top.length+1, minRemaining, state, target) {
			if top.isSorted {
				break
			}
		} else if rel := top.rels[i]; o.pattern.IsRepeatable || !o.trail.hasRel(rel) {
			top.targets, top.rels = top.targets[i+1:], top.rels[i+1:]
			o.trail.extend(rel, target)
			return o.enterPosition(next)
		}
	}
	top.targets = nil
	return nil
}

// emitLastSteps completes an enumerated path, whose value is not read, with each step of top.
func (o *patternSearch) emitLastSteps(top *patternFrame) error {
	for i, rel := range top.rels {
		if o.pattern.IsRepeatable || !o.trail.hasRel(rel) {
			if err := o.emitMatch(top.targets[i], top.length+1); err != nil {
				return err
			}
		}
	}
	top.targets = nil
	return nil
}

// isWithinBound reports whether a path of length relationships that ends at node in state may have a completion within the bound.
func (o *patternSearch) isWithinBound(length, minRemaining, state int, node uint32) bool {
	if o.distances != nil {
		minRemaining = max(minRemaining, o.distances.getLowerBound(state, node))
	}
	if minRemaining >= infiniteDistance {
		return false
	}
	if length+minRemaining > o.bound {
		o.nextBound = min(o.nextBound, length+minRemaining)
		return false
	}
	return true
}

// enterSegment continues the current path with segment index. It recurses through the segments that need no frame.
func (o *patternSearch) enterSegment(index int) error {
	length, position := len(o.trail.rels), patternPosition{segment: index}
	if o.segmentStarts[index] = length; index == len(o.automaton.segments) {
		return o.acceptPath()
	}
	if !o.isWithinBound(length, o.automaton.getMinRemainingLength(position), o.automaton.getState(position), o.trail.getEnd()) {
		return nil
	}
	if test := o.automaton.segments[index].test; test != nil {
		if matches, err := test.filterNodes(o.trail.nodes[length:]); err != nil || len(matches) == 0 {
			return err
		}
	}
	return o.enterPosition(position)
}

// enterPosition pushes a frame with the continuations of the current path, which is at position.
func (o *patternSearch) enterPosition(position patternPosition) error {
	segment, length := &o.automaton.segments[position.segment], len(o.trail.rels)
	canExit, canStep := position.step == 0 && position.repetitions >= segment.Min, position.repetitions < segment.Max
	if canStep && length == o.bound {
		canStep, o.nextBound = false, min(o.nextBound, length+1)
	}
	if !canStep {
		if canExit {
			return o.enterSegment(position.segment + 1)
		}
		return nil
	}
	const bytesPerStep, bytesPerFrame = 12, 192 // bytesPerFrame includes the frame's part of the current path
	o.frames = append(o.frames, patternFrame{patternPosition: position, length: length, outerNextBound: o.nextBound, canExit: canExit})
	if err := o.loadSteps(&o.frames[len(o.frames)-1], segment); err != nil {
		return err
	}
	if bytes := int64(cap(o.frames))*bytesPerFrame + int64(cap(o.steps.targets))*bytesPerStep; bytes > minChargedBytes {
		return o.frameMeter.Set(bytes)
	}
	return nil
}

// The work of the depth-first search, in units of one edge of the breadth-first search.
const (
	frameWork        = 16
	probeWork        = 4 // a binary search in an adjacency list
	edgesPerWorkUnit = 2
)

// addWork records work, and advances the breadth-first search by the levels that the accumulated work pays for.
func (o *patternSearch) addWork(work int) error {
	o.expansionCredit, o.fruitlessWork = o.expansionCredit+work, o.fruitlessWork+work
	for o.distances != nil && !o.distances.isComplete && o.expansionCredit >= o.distances.frontierCost {
		o.expansionCredit -= o.distances.frontierCost
		if err := o.distances.expandLevel(); err != nil {
			return err
		}
	}
	return nil
}

// loadSteps sets the steps of frame, the top one, to the edges that satisfy their predicates. It may omit those beyond the bound.
func (o *patternSearch) loadSteps(frame *patternFrame, segment *automatonSegment) (err error) {
	const minSortedSteps = 32
	step, node, next := segment.steps[frame.step], o.trail.getEnd(), o.automaton.advance(frame.patternPosition)
	edgeCount, key := step.forward.edges.sumDegrees(node), productNode{o.automaton.getState(frame.patternPosition), node}
	frame.stackSize = len(o.steps.targets)
	isCacheable := edgeCount >= minSortedSteps && o.distances != nil && o.distances.isComplete && step.spanning == nil
	if isCacheable {
		if frame.stepList, frame.isSorted = o.sortedSteps.lists[key]; frame.isSorted {
			return o.addWork(frameWork)
		}
	}
	if err := o.appendSteps(step, next, edgeCount, isCacheable); err != nil {
		return err
	}
	frame.targets, frame.rels = o.steps.targets[frame.stackSize:], o.steps.rels[frame.stackSize:]
	for _, predicate := range [...]expr.Selector{step.local, step.spanning} {
		if predicate != nil && len(frame.targets) > 0 {
			o.bindRepetition(segment, frame.step, len(frame.targets))
			if frame.targets, frame.rels, err = step.filterEdges(predicate, step.To, frame.targets, frame.rels); err != nil {
				return err
			}
		}
	}
	if isCacheable {
		frame.isSorted = true
		frame.stepList, err = o.sortedSteps.add(key, frame.stepList, o.distances, o.automaton.getState(next))
	}
	return err
}

// appendSteps appends to o.steps the edges of step from the end of the current path, which has edgeCount of them and then is at next.
// Unless needsAll, it may omit those whose target is too far from the goal.
func (o *patternSearch) appendSteps(step *automatonStep, next patternPosition, edgeCount int, needsAll bool) error {
	length, state, minRemaining := len(o.trail.rels), o.automaton.getState(next), o.automaton.getMinRemainingLength(next)
	node, partitions, isFiltered := o.trail.getEnd(), step.forward.edges.partitions, step.forward.where != nil || step.forward.via != nil
	if d := o.distances; d != nil && !d.isComplete && !isFiltered && o.bound-length-1 <= d.depth {
		// Only visited nodes are near enough. At a hub they are fewer than the edges.
		if near := d.listNodesWithin(state, o.bound-length-1); probeWork*len(near) < edgeCount/edgesPerWorkUnit {
			for i := range partitions {
				o.steps.appendEdgesTo(&partitions[i], node, near)
			}
			o.nextBound = min(o.nextBound, o.bound+1)
			return o.addWork(frameWork + probeWork*len(near))
		}
	}
	if err := o.addWork(frameWork + edgeCount/edgesPerWorkUnit); err != nil {
		return err
	}
	if isFiltered {
		return step.forward.visitSteps(o.trail.nodes[length:], func(_, targets []uint32, rels []int64) error {
			o.steps.targets, o.steps.rels = append(o.steps.targets, targets...), append(o.steps.rels, rels...)
			return nil
		})
	}
	needsAll = needsAll || o.distances == nil
	for i := range partitions {
		a := &partitions[i]
		for edge, end := a.getEdgeRange(node); edge < end; edge++ {
			target := a.Targets[edge] + a.targetBase
			if (needsAll || o.isWithinBound(length+1, minRemaining, state, target)) && (target != node || !a.skipLoops) {
				o.steps.targets, o.steps.rels = append(o.steps.targets, target), append(o.steps.rels, a.getRelID(edge))
			}
		}
	}
	return nil
}

// appendEdgesTo appends the edges of a from source to each of targets.
func (l *stepList) appendEdgesTo(a *adjacency, source uint32, targets []uint32) {
	for _, target := range targets {
		for edge, end := a.findEdges(source, target); edge < end; edge++ {
			l.targets, l.rels = append(l.targets, target), append(l.rels, a.getRelID(edge))
		}
	}
}

// bindRepetition binds the variables of the first stepCount steps of the current repetition of segment, for rowCount rows.
func (o *patternSearch) bindRepetition(segment *automatonSegment, stepCount, rowCount int) {
	first := len(o.trail.rels) - stepCount
	for i, node := range o.trail.nodes[first:] {
		o.scope.bindConstant(segment.Nodes[i].Var, value.OfNode(node), rowCount)
	}
	for i, rel := range o.trail.rels[first:] {
		o.scope.bindConstant(segment.Steps[i].Rel, value.OfRel(rel), rowCount)
	}
}

// popFrames keeps the first count frames.
func (o *patternSearch) popFrames(count int) {
	size := o.frames[count].stackSize
	o.frames, o.steps = o.frames[:count], stepList{o.steps.targets[:size], o.steps.rels[:size]}
}

// shouldCheckPrefix reports whether the depth-first search has done, without a match, as much work as checkPrefix would.
func (o *patternSearch) shouldCheckPrefix() bool {
	const minResidualCost = 4 * frameWork
	return o.distances != nil && o.distances.isComplete && !o.pattern.IsRepeatable && o.fruitlessWork > minResidualCost+o.distances.totalCost
}

// checkPrefix tests the shortest unchecked prefix of the current path by a residual search: one that avoids the prefix's relationships.
// Without that test, a prefix that has crossed the only bridge to the goal would be extended by every trail beyond the bridge.
func (o *patternSearch) checkPrefix() error {
	o.fruitlessWork = 0
	index := slices.IndexFunc(o.frames, func(frame patternFrame) bool { return !frame.isChecked && frame.length > 0 })
	if index < 0 {
		return nil
	}
	frame := &o.frames[index]
	// The residual search reads the excluded relationships from o.trail, so that is the prefix for its duration.
	nodes, rels := slices.Clone(o.trail.nodes[frame.length+1:]), slices.Clone(o.trail.rels[frame.length:])
	o.trail.truncate(frame.length)
	distance, err := o.residual.findDistance(o.goal, o.automaton.getState(frame.patternPosition), o.trail.getEnd())
	if frame.isChecked = true; distance > o.bound-frame.length {
		o.nextBound = min(frame.outerNextBound, frame.length+min(distance, infiniteDistance-frame.length))
		o.popFrames(index)
		return err
	}
	for i, rel := range rels {
		o.trail.extend(rel, nodes[i])
	}
	return err
}

// productNode is a node of the product of the graph and an automaton.
type productNode struct {
	state int
	node  uint32
}

// sortedStepCache holds the steps of high-degree nodes in ascending order of distance, so that the paths of many end nodes
// can pass through a hub without rescanning its edges. It is valid for one complete breadth-first search.
type sortedStepCache struct {
	lists map[productNode]stepList
	meter budget.Meter
	keys  []uint64
}

func (c *sortedStepCache) reset(r *queryRun) {
	c.lists = nil
	c.meter.Reset(r.memory, "A path search")
}

func (c *sortedStepCache) release() {
	c.lists, c.keys = nil, nil
	c.meter.Reset(nil, "")
}

// add caches and returns the members of steps that can reach the goal from targetState, in ascending order of distance.
func (c *sortedStepCache) add(key productNode, steps stepList, distances *patternDistances, targetState int) (stepList, error) {
	const bytesPerStep, bytesPerList = 12, 96
	c.keys = c.keys[:0]
	for i, target := range steps.targets {
		if distance := distances.getLowerBound(targetState, target); distance < infiniteDistance {
			c.keys = append(c.keys, uint64(distance)<<32|uint64(i))
		}
	}
	if err := c.meter.Grow(int64(len(c.keys))*bytesPerStep + bytesPerList); err != nil {
		return stepList{}, err
	}
	slices.Sort(c.keys)
	sorted := stepList{make([]uint32, len(c.keys)), make([]int64, len(c.keys))}
	for i, sortKey := range c.keys {
		sorted.targets[i], sorted.rels[i] = steps.targets[uint32(sortKey)], steps.rels[uint32(sortKey)]
	}
	if c.lists == nil {
		c.lists = map[productNode]stepList{}
	}
	c.lists[key] = sorted
	return sorted, nil
}
