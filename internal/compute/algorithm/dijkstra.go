package algorithm

import (
	"cmp"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/errs"
)

// Path is a walk through the Out direction of a graph.
type Path struct {
	Nodes []uint32
	Edges []uint32 // indexes into Targets; one fewer than Nodes
}

// Costs returns the cumulative cost at each node of p, from 0.
func (p Path) Costs(out *Adjacency) []float64 {
	costs := make([]float64, len(p.Nodes))
	for i, edge := range p.Edges {
		costs[i+1] = costs[i] + out.Weight(edge)
	}
	return costs
}

// searchLabel is the best known path to a node.
type searchLabel struct {
	cost   float64
	node   uint32
	parent uint32 // the index of the previous node's label, or None
}

// labelBytes is the size of a searchLabel, with an allowance for its queue entries.
const labelBytes = 24

// Search is Dijkstra's algorithm as an iterator. Its time and memory are proportional to the nodes that it reaches, except for
// one pooled array. No weight may be negative or NaN.
type Search struct {
	runner       *Runner
	adjacency    *Adjacency
	labelNumbers []uint32 // by node: the index of its label plus one, or 0
	labels       alloc.Buffer[searchLabel]
	queue        calendarQueue
	blockedEdges []uint32 // of the source
	// guide, if not nil, is a paused search from the target along the opposite direction. The costs are then reduced as in A*:
	// each is the excess of the best possible path through a node over the guide's lower bound for the source.
	guide         *Search
	lastCost      float64
	stepCount     int
	reservedBytes int64
	err           error
}

// NewSearch returns a search along a, which the caller must close.
func NewSearch(r *Runner, a *Adjacency) (*Search, error) {
	s := &Search{runner: r, adjacency: a, reservedBytes: 4 * int64(a.NodeCount())}
	if err := r.Reserve(s.reservedBytes); err != nil {
		return nil, err
	}
	s.labelNumbers = alloc.AcquireZeros(a.NodeCount() + 1)
	return s, nil
}

// Close releases the search's memory.
func (s *Search) Close() {
	s.clearLabels()
	alloc.ReleaseZeros(s.labelNumbers)
	s.labels.Release()
	s.runner.release(s.reservedBytes)
}

func (s *Search) clearLabels() {
	if len(s.labels) > len(s.labelNumbers)/16 {
		clear(s.labelNumbers)
	} else {
		for _, label := range s.labels {
			s.labelNumbers[label.node] = 0
		}
	}
	s.labels = s.labels[:0]
}

// Start discards the previous search, and starts one at source.
func (s *Search) Start(source uint32) {
	s.clearLabels()
	s.queue.reset(s.adjacency)
	if s.blockedEdges = nil; s.reserveLabels(1) {
		s.labels, s.labelNumbers[source] = append(s.labels, searchLabel{0, source, None}), 1
		s.queue.push(0, 0)
	}
}

// blockNode excludes a node other than the source until the next Start.
func (s *Search) blockNode(node uint32) {
	if s.reserveLabels(1) {
		s.labels = append(s.labels, searchLabel{math.Inf(-1), node, None})
		s.labelNumbers[node] = uint32(len(s.labels))
	}
}

// reserveLabels makes room for count more labels, and reports whether the search can continue.
func (s *Search) reserveLabels(count int) bool {
	if length := len(s.labels); length+count > cap(s.labels) && s.err == nil {
		capacity := max(2*length, length+count)
		bytes := labelBytes * int64(capacity-cap(s.labels))
		if s.err = s.runner.Reserve(bytes); s.err == nil {
			s.reservedBytes += bytes
			s.labels = s.labels.Resize(capacity)[:length]
		}
	}
	return s.err == nil
}

// Err returns the error that ended the search early.
func (s *Search) Err() error { return s.err }

// Cost returns the cost of the best known path to node, or +Inf.
func (s *Search) Cost(node uint32) float64 {
	if number := s.labelNumbers[node]; number != 0 {
		return s.labels[number-1].cost
	}
	return math.Inf(1)
}

// getLowerBound returns the cost of a settled node, and for any other the highest settled cost.
func (s *Search) getLowerBound(node uint32) float64 { return min(s.Cost(node), s.lastCost) }

func newCostOverflowError(r *Runner) error {
	return errs.New(errs.Arithmetic, "%s: the cost of a path overflows a FLOAT", r.Name)
}

// Next settles the nearest node that is not settled and returns it, or None at the end or after an error.
func (s *Search) Next() uint32 {
	for s.err == nil && (len(s.queue.near) > 0 || s.queue.advance()) {
		entry := s.queue.near.pop()
		label := s.labels[entry.label]
		if entry.cost != label.cost {
			continue // a cheaper entry has superseded it
		}
		s.stepCount++
		s.lastCost, s.err = label.cost, s.runner.pollCanceled(s.stepCount)
		if math.IsInf(label.cost, 1) {
			s.err = newCostOverflowError(s.runner)
		}
		a := s.adjacency
		first, end := a.Offsets[label.node], a.Offsets[label.node+1]
		if !s.reserveLabels(int(end - first)) {
			break
		}
		for edge := first; edge < end; edge++ {
			if entry.label == 0 && slices.Contains(s.blockedEdges, edge) {
				continue
			}
			target, cost := a.Targets[edge], label.cost+a.Weight(edge)
			if s.guide != nil {
				cost = label.cost + max(0, s.guide.getLowerBound(target)+a.Weight(edge)-s.guide.getLowerBound(label.node))
			}
			if number := s.labelNumbers[target]; number == 0 {
				s.queue.push(cost, uint32(len(s.labels)))
				s.labels = append(s.labels, searchLabel{cost, target, entry.label})
				s.labelNumbers[target] = uint32(len(s.labels))
			} else if known := &s.labels[number-1]; cost < known.cost {
				known.cost, known.parent = cost, entry.label
				s.queue.push(cost, number-1)
			}
		}
		return label.node
	}
	return None
}

// runUntil settles nodes up to target, and reports whether it has reached that within maxCost.
func (s *Search) runUntil(target uint32, maxCost float64) bool {
	for node := s.Next(); node != None && s.lastCost <= maxCost; node = s.Next() {
		if node == target {
			return true
		}
	}
	return false
}

// visitSettled visits the nodes that Next has returned.
func (s *Search) visitSettled(visit func(node uint32)) {
	// Entries of the last cost are all in the current bucket.
	isQueued := newBitset(len(s.labels))
	for _, entry := range s.queue.near {
		if entry.cost == s.labels[entry.label].cost {
			isQueued.add(entry.label)
		}
	}
	for i, label := range s.labels {
		if label.cost <= s.lastCost && !isQueued.has(uint32(i)) {
			visit(label.node)
		}
	}
}

// traceNodes returns the nodes of the best known path to node, from node back to the source.
func (s *Search) traceNodes(node uint32) (nodes []uint32) {
	for index := s.labelNumbers[node] - 1; index != None; index = s.labels[index].parent {
		nodes = append(nodes, s.labels[index].node)
	}
	return nodes
}

// TracePath returns the shortest path to a settled node.
func (s *Search) TracePath(node uint32) Path {
	nodes := s.traceNodes(node)
	slices.Reverse(nodes)
	return buildPath(s.adjacency, nodes, s.blockedEdges)
}

// buildPath connects consecutive nodes by their lightest edge that is not blocked.
func buildPath(out *Adjacency, nodes, blockedEdges []uint32) Path {
	edges := slices.Repeat([]uint32{None}, len(nodes)-1)
	for i := range edges {
		first := out.Offsets[nodes[i]] + uint32(findLowerBound(out.Neighbors(nodes[i]), nodes[i+1]))
		for edge := first; edge < out.Offsets[nodes[i]+1] && out.Targets[edge] == nodes[i+1]; edge++ {
			if (edges[i] == None || out.Weight(edge) < out.Weight(edges[i])) && !slices.Contains(blockedEdges, edge) {
				edges[i] = edge
			}
		}
	}
	return Path{nodes, edges}
}

// ShortestPath returns a cheapest path from source to target by a bidirectional search. Its Nodes are nil if there is none.
func ShortestPath(r *Runner, g Graph, source, target uint32) (Path, error) {
	var searches [2]*Search
	for side, a := range [2]*Adjacency{g.Out, g.In} {
		search, err := NewSearch(r, a)
		if err != nil {
			return Path{}, err
		}
		defer search.Close()
		search.Start([2]uint32{source, target}[side])
		searches[side] = search
	}
	// Each side settles a run of nodes at a time, which keeps its frontier in the cache.
	const maxRunLength = 1024
	bestCost, meeting := math.Inf(1), uint32(None)
	for side, runLength := 0, 1; ; side, runLength = 1-side, min(runLength+1, maxRunLength) {
		this, other := searches[side], searches[1-side]
		otherRadius := other.queue.peekCost()
		for range runLength {
			// A cheaper path would have a node that neither side has settled, or an edge between the settled sets. The end of that
			// edge that was settled later had both labels by then, so the test below has seen the path.
			node := uint32(None)
			if this.queue.peekCost()+otherRadius < bestCost || meeting == None {
				node = this.Next()
			}
			if node == None {
				if this.err != nil || other.err != nil || meeting == None {
					return Path{}, cmp.Or(this.err, other.err)
				}
				return joinPaths(g.Out, searches, meeting), nil
			}
			if cost := this.lastCost + other.Cost(node); cost < bestCost {
				bestCost, meeting = cost, node
			}
		}
	}
}

func joinPaths(out *Adjacency, searches [2]*Search, meeting uint32) Path {
	nodes := searches[0].traceNodes(meeting)
	slices.Reverse(nodes)
	return buildPath(out, append(nodes, searches[1].traceNodes(meeting)[1:]...), nil)
}
