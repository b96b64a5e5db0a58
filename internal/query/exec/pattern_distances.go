package exec

import (
	"cmp"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/query/plan"
)

// infiniteDistance is the distance of a node from which no path completes the pattern.
const infiniteDistance = math.MaxInt32

// patternDistances is an incremental breadth-first search in the product of the graph and an automaton, against the direction of its
// transitions. It gives a lower bound on the distance from each node and state to the goal node in the final state.
type patternDistances struct {
	base       *operatorBase
	automaton  *patternAutomaton
	states     []stateMarks
	excluded   *currentPath // if not nil, its relationships are not traversed
	meter      budget.Meter
	maxDepth   int
	depth      int
	isComplete bool // every unmarked node is unreachable within maxDepth
	// frontierCost estimates the work of the next level, and totalCost is that of the earlier levels. Both count nodes and edges.
	frontierCost, totalCost int

	transition        transition // the one being expanded, from the nodes in frontier
	frontier, sources []uint32
	visitor           func(parents, targets []uint32, rels []int64) error
}

// stateMarks holds the nodes that the search has reached in one state.
type stateMarks struct {
	marks                      nodeMap // zero for an unvisited node, and otherwise its distance plus one
	visited                    []uint32
	frontierStart, frontierEnd int
}

func newPatternDistances(s *operatorBase, op *plan.PatternSearch, automaton *patternAutomaton, excluded *currentPath) *patternDistances {
	d := &patternDistances{
		base: s, automaton: automaton, states: make([]stateMarks, len(automaton.incoming)), excluded: excluded, maxDepth: op.VarLength.Max,
	}
	lo, span := plan.Span(s.run.graph, op.Tables)
	for i := range d.states {
		d.states[i].marks = nodeMap{lo: lo, span: span}
	}
	d.visitor = d.markEdges
	return d
}

func (d *patternDistances) clearMarks() {
	for i := range d.states {
		state := &d.states[i]
		for _, id := range state.visited {
			state.marks.values[id-state.marks.lo] = 0
		}
		state.visited, state.frontierStart, state.frontierEnd = state.visited[:0], 0, 0
	}
}

func (d *patternDistances) release() {
	d.clearMarks()
	d.meter.Reset(nil, "")
	for i := range d.states {
		state := &d.states[i]
		if state.marks.release(); cap(state.visited) > 8*plan.BatchSize {
			state.visited = nil
		}
	}
}

// start begins a search from goal.
func (d *patternDistances) start(goal uint32) error {
	d.clearMarks()
	d.meter.Reset(d.base.run.memory, "A path search")
	d.depth, d.totalCost, d.frontierCost = 0, 0, 0
	// Only the goal is ever in the final state, so that state needs no marks.
	d.sources = append(d.sources[:0], goal)
	if marks := &d.states[0].marks; goal-marks.lo < marks.span {
		if err := d.followEpsilonTransitions(len(d.states)-1, d.sources); err != nil {
			return err
		}
	}
	return d.finishLevel()
}

// getLowerBound returns the distance of node id in state if it is known, and otherwise a lower bound on it.
func (d *patternDistances) getLowerBound(state int, id uint32) int {
	if mark := d.states[state].marks.get(id); mark != 0 {
		return int(mark - 1)
	} else if d.isComplete {
		return infiniteDistance
	}
	return d.depth + 1
}

// listNodesWithin returns the visited nodes whose distance in state is at most distance.
func (d *patternDistances) listNodesWithin(state, distance int) []uint32 {
	marks, visited := &d.states[state].marks, d.states[state].visited
	count, _ := slices.BinarySearchFunc(visited, distance+2, func(id uint32, mark int) int { return cmp.Compare(int(marks.get(id)), mark) })
	return visited[:count]
}

// expandLevel advances the search by one relationship. After an error the search must be started again.
func (d *patternDistances) expandLevel() error {
	d.depth, d.totalCost = d.depth+1, d.totalCost+d.frontierCost
	for i := range d.states {
		state := &d.states[i]
		d.frontier, state.frontierStart = state.visited[state.frontierStart:state.frontierEnd], state.frontierEnd
		for _, t := range d.automaton.incoming[i] {
			if t.step != nil && len(d.frontier) > 0 {
				steps := t.step.backward
				if d.transition = t; d.excluded != nil {
					steps = t.step.residual
				}
				if err := steps.visitSteps(d.frontier, d.visitor); err != nil {
					return err
				}
			}
		}
	}
	return d.finishLevel()
}

func (d *patternDistances) markEdges(parents, targets []uint32, rels []int64) (err error) {
	if step := d.transition.step; step.local != nil && len(targets) > 0 {
		d.sources = gatherItems(d.sources, d.frontier, parents)
		step.scope.batch.Cols[step.To] = viewNodes(&step.scope.sources, d.sources)
		if targets, rels, err = step.filterEdges(step.local, step.From, targets, rels); err != nil {
			return err
		}
	}
	if d.excluded != nil {
		count := 0
		for i, rel := range rels {
			if targets[count] = targets[i]; !d.excluded.hasRel(rel) {
				count++
			}
		}
		targets = targets[:count]
	}
	return d.markNodes(d.transition.source, targets)
}

func (d *patternDistances) markNodes(stateIndex int, ids []uint32) error {
	state := &d.states[stateIndex]
	if len(ids) == 0 {
		return nil
	}
	if err := state.marks.acquire(d.base.run, "A path search"); err != nil {
		return err
	}
	marks, lo, mark := state.marks.values, state.marks.lo, uint32(d.depth+1)
	for _, id := range ids {
		if marks[id-lo] == 0 {
			marks[id-lo], state.visited = mark, append(state.visited, id)
		}
	}
	return nil
}

// followEpsilonTransitions marks ids, which are new in state, in the states that have an epsilon transition to it.
func (d *patternDistances) followEpsilonTransitions(state int, ids []uint32) (err error) {
	for _, t := range d.automaton.incoming[state] {
		if t.step != nil {
			continue
		}
		for chunk := range slices.Chunk(ids, d.base.run.batchSize) {
			if t.test != nil {
				chunk, err = t.test.filterNodes(chunk)
			}
			if err == nil {
				err = d.markNodes(t.source, chunk)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// finishLevel computes the epsilon closure of the new nodes, and makes it the frontier.
// An epsilon transition always leads to a higher state, so one pass in descending order suffices.
func (d *patternDistances) finishLevel() error {
	edgeCount, nodeCount, bytes := 0, 0, int64(0)
	for i := range slices.Backward(d.states) {
		state := &d.states[i]
		state.frontierEnd, bytes = len(state.visited), bytes+4*int64(cap(state.visited))
		frontier := state.visited[state.frontierStart:]
		if err := d.followEpsilonTransitions(i, frontier); err != nil {
			return err
		}
		nodeCount += len(frontier)
		for _, t := range d.automaton.incoming[i] {
			if t.step != nil {
				edgeCount += t.step.backward.edges.sumDegrees(frontier...)
			}
		}
	}
	d.frontierCost, d.isComplete = nodeCount+edgeCount, edgeCount == 0 || d.depth >= d.maxDepth
	if bytes < minChargedBytes {
		return nil
	}
	return d.meter.Set(bytes)
}

// findDistance returns the distance from node id in state to goal, by a new search that stops there.
func (d *patternDistances) findDistance(goal uint32, state int, id uint32) (int, error) {
	err := d.start(goal)
	for err == nil && !d.isComplete && d.states[state].marks.get(id) == 0 {
		err = d.expandLevel()
	}
	return d.getLowerBound(state, id), err
}

// currentPath is the path of a depth-first search.
type currentPath struct {
	nodes    []uint32
	rels     []int64
	deepRels map[int64]int32 // the occurrence counts of the relationships from index maxLinearScanDepth on
}

func (p *currentPath) getEnd() uint32 { return p.nodes[len(p.rels)] }

func (p *currentPath) hasRel(rel int64) bool {
	if len(p.rels) <= maxLinearScanDepth {
		return slices.Contains(p.rels, rel)
	}
	return slices.Contains(p.rels[:maxLinearScanDepth], rel) || p.deepRels[rel] > 0
}

func (p *currentPath) extend(rel int64, node uint32) {
	if len(p.rels) >= maxLinearScanDepth {
		if p.deepRels == nil {
			p.deepRels = map[int64]int32{}
		}
		p.deepRels[rel]++
	}
	p.rels, p.nodes = append(p.rels, rel), append(p.nodes, node)
}

// truncate keeps the first length relationships.
func (p *currentPath) truncate(length int) {
	for i := max(length, maxLinearScanDepth); i < len(p.rels); i++ {
		if p.deepRels[p.rels[i]]--; p.deepRels[p.rels[i]] == 0 {
			delete(p.deepRels, p.rels[i])
		}
	}
	p.rels, p.nodes = p.rels[:length], p.nodes[:length+1]
}

// reset makes p the path of length zero at node start.
func (p *currentPath) reset(start uint32) {
	p.nodes, p.rels, p.deepRels = append(p.nodes[:0], start), p.rels[:0], nil
}
