package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

// bfsState is the state of a level-by-level breadth-first search from one or more sources.
type bfsState struct {
	steps *stepIterator
	// marks is zero for an unvisited node, and otherwise its distance plus one.
	// During findCycle it is the node's branch number instead.
	marks                nodeMap
	visited              []uint32
	frontierStart, depth int // the frontier, at distance depth, is visited[frontierStart:]
	frontierEdges        int // the cached result of countFrontierEdges; zero if it is not known
	isCharged            bool

	visitor func(parents, targets []uint32, rels []int64) error
}

func newBFSState(s *operatorBase, op *plan.PathSearch, routes []plan.Route) *bfsState {
	b := &bfsState{steps: newStepIterator(s, op, routes, op.VarLength.Min > 1), marks: newNodeMap(s.run, routes, true)}
	b.visitor = b.markTargets
	return b
}

// reset clears the search, and reserves its memory on first use in the run r.
func (b *bfsState) reset(r *queryRun) error {
	b.clear()
	if !b.isCharged {
		if err := r.memory.Grow(4*int64(b.marks.span), "A path search"); err != nil {
			return err
		}
		b.isCharged = true
	}
	if err := b.steps.edges.load(r); err != nil {
		return err
	}
	return b.marks.acquire(r, "A path search")
}

func (b *bfsState) clear() {
	for _, id := range b.visited {
		b.setMark(id, 0)
	}
	b.visited, b.frontierStart, b.depth, b.frontierEdges = b.visited[:0], 0, 0, 0
}

func (b *bfsState) release() {
	b.clear()
	b.marks.release()
	b.isCharged = false
}

func (b *bfsState) setMark(id, mark uint32) {
	if p := uint(id - b.marks.lo); p < uint(len(b.marks.values)) {
		b.marks.values[p] = mark
	}
}

// addSource adds node id at depth zero.
func (b *bfsState) addSource(id uint32) {
	if b.marks.get(id) == 0 {
		b.setMark(id, 1)
		b.visited = append(b.visited, id)
	}
}

func (b *bfsState) frontier() []uint32 { return b.visited[b.frontierStart:] }

// countFrontierEdges returns the cost of expandFrontier: the number of nodes in the frontier plus the sum of their degrees.
func (b *bfsState) countFrontierEdges() int {
	if b.frontierEdges == 0 {
		b.frontierEdges = len(b.frontier()) + b.steps.edges.sumDegrees(b.frontier()...)
	}
	return b.frontierEdges
}

// getLevel returns the visited nodes at the given distance.
func (b *bfsState) getLevel(distance int) []uint32 {
	findStart := func(distance int) int {
		index, _ := slices.BinarySearchFunc(b.visited, distance+1, func(id uint32, mark int) int { return int(b.marks.get(id)) - mark })
		return index
	}
	return b.visited[findStart(distance):findStart(distance+1)]
}

// expandFrontier advances the search by one level. visit receives the frontier's edges, and must mark and append the new nodes.
func (b *bfsState) expandFrontier(visit func(parents, targets []uint32, rels []int64) error) error {
	frontier := b.frontier()
	b.frontierStart, b.depth, b.frontierEdges = len(b.visited), b.depth+1, 0
	return b.steps.visitSteps(frontier, visit)
}

func (b *bfsState) markTargets(_, targets []uint32, _ []int64) error {
	marks, lo, mark, n := b.marks.values, b.marks.lo, uint32(b.depth+1), 0
	for _, id := range targets {
		old := marks[id-lo]
		targets[n] = id
		if old == 0 {
			n, old = n+1, mark
		}
		marks[id-lo] = old
	}
	b.visited = append(b.visited, targets[:n]...)
	return nil
}

// cycleFinder runs a BFS from start, and detects a trail of at most maxLength edges that returns to it.
//
// In a directed search, any edge into start closes one. In an undirected search an edge cannot be reused in reverse, so each node
// is labeled with its branch, the edge of start through which it was reached. An edge between two branches closes a cycle.
type cycleFinder struct {
	*bfsState
	start, branchCount uint32
	undirected         bool
	maxLength          int
	previousFrontier   []uint32
	foundCycle         bool
}

func (c *cycleFinder) expandLevel() error {
	c.previousFrontier = c.frontier()
	return c.expandFrontier(c.visitEdges)
}

func (c *cycleFinder) visitEdges(parents, targets []uint32, _ []int64) error {
	const lastLevelFlag = 1 << 31 // marks the nodes of the deepest level, which a short enough cycle can include only once
	for i, id := range targets {
		branch := c.marks.get(c.previousFrontier[parents[i]]) &^ lastLevelFlag
		if c.depth == 1 {
			c.branchCount++
			branch = c.branchCount + 1
		}
		switch mark := c.marks.get(id); {
		case id == c.start:
			c.foundCycle = c.foundCycle || !c.undirected || c.depth == 1
		case mark == 0:
			if 2*c.depth > c.maxLength {
				branch |= lastLevelFlag
			}
			c.setMark(id, branch)
			c.visited = append(c.visited, id)
		case c.undirected && mark&^lastLevelFlag != branch:
			// The edge's endpoints are at depth-1 and at most at depth, so the cycle has 2*depth or 2*depth-1 edges.
			c.foundCycle = c.foundCycle || 2*c.depth <= c.maxLength || 2*c.depth-1 <= c.maxLength && mark&lastLevelFlag == 0
		}
	}
	return nil
}

// findCycle reports whether a trail of at most maxLength edges leads from start back to start.
func (b *bfsState) findCycle(r *queryRun, dir ir.Direction, maxLength int, start uint32) (bool, error) {
	if err := b.reset(r); err != nil {
		return false, err
	}
	b.addSource(start)
	c := &cycleFinder{bfsState: b, start: start, undirected: dir == ir.Both, maxLength: maxLength}
	for !c.foundCycle && b.depth < c.maxLength && len(b.frontier()) > 0 && (!c.undirected || 2*b.depth < c.maxLength) {
		if err := c.expandLevel(); err != nil {
			return false, err
		}
	}
	return c.foundCycle, nil
}
