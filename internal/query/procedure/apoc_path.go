package procedure

import (
	"cmp"
	"slices"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/function"
	"github.com/quivergraph/quiver/internal/types/value"
)

func init() {
	params := []Param{{Name: "startNode", Type: value.Of(value.Any)}, apocConfigParam}
	Register(
		&Procedure{
			Name: "apoc.path.expandConfig", Doc: "The paths from a node or a list of nodes that pass the configuration's filters.",
			Params: params, Columns: parseColumns("path PATH"), Run: newTraversalRunner(false, (*traversalStep).buildPath),
		},
		&Procedure{
			Name: "apoc.path.spanningTree", Doc: "One path to each node that apoc.path.subgraphNodes returns.",
			Params: params, Columns: parseColumns("path PATH"), Run: newTraversalRunner(true, (*traversalStep).buildPath),
		},
		&Procedure{
			Name: "apoc.path.subgraphNodes", Doc: "Each node that is reachable under the configuration's filters, once.",
			Params: params, Columns: parseColumns("node NODE"),
			Run: newTraversalRunner(true, func(s *traversalStep) value.Value { return value.OfNode(s.node) }),
		},
		&Procedure{
			Name: "apoc.path.subgraphAll", Doc: "The nodes of apoc.path.subgraphNodes, and all the relationships between them.",
			Params: params, Columns: parseColumns("nodes LIST<NODE>, relationships LIST<RELATIONSHIP>"), Run: emitSubgraph,
		},
	)
}

// newTraversalRunner returns the Run function that emits getResult for each path. isSubgraph forces NODE_GLOBAL uniqueness.
func newTraversalRunner(isSubgraph bool, getResult func(*traversalStep) value.Value) func(*Call) error {
	return func(c *Call) error {
		t, err := newTraversal(c, isSubgraph)
		if err != nil {
			return err
		}
		isEmpty := true
		err = t.run(func(s *traversalStep) error {
			isEmpty = false
			return c.EmitRow(getResult(s))
		})
		if err == nil && isEmpty && t.isOptional {
			return c.EmitRow(value.Value{})
		}
		return err
	}
}

func emitSubgraph(c *Call) error {
	t, err := newTraversal(c, true)
	if err != nil {
		return err
	}
	var memory budget.Meter
	memory.Reset(c.Memory, "apoc.path.subgraphAll")
	defer memory.Reset(nil, "")
	var nodes, relationships []value.Value
	isMember := map[uint32]bool{}
	err = t.run(func(s *traversalStep) error {
		nodes, isMember[s.node] = append(nodes, value.OfNode(s.node)), true
		return memory.Grow(traversalEntryBytes)
	})
	for i := 0; i < len(nodes) && err == nil; i++ {
		previousCount := len(relationships)
		err = c.Reader.VisitNeighbors(nodes[i].Node(), func(_ string, isIncoming bool) bool {
			return !isIncoming
		}, func(rel int64, neighbor uint32) {
			if isMember[neighbor] {
				relationships = append(relationships, value.OfRel(rel))
			}
		})
		err = cmp.Or(err, errs.CheckCanceled(c.Ctx), memory.Grow(int64(len(relationships)-previousCount)*traversalEntryBytes))
	}
	if err != nil {
		return err
	}
	return c.EmitRow(value.OfList(nodes), value.OfList(relationships))
}

// traversalStep is the end of a path, in a tree of shared prefixes.
type traversalStep struct {
	previous *traversalStep
	rel      int64 // unused at depth 0
	node     uint32
	depth    int
}

// traversalEntryBytes is the memory of a step and its slot in the frontier, or of an entry in a set.
const traversalEntryBytes = 48

func (s *traversalStep) buildPath() value.Value {
	nodes, rels := make([]uint32, s.depth+1), make([]int64, s.depth)
	for ; s != nil; s = s.previous {
		if nodes[s.depth] = s.node; s.depth > 0 {
			rels[s.depth-1] = s.rel
		}
	}
	return value.OfPath(nodes, rels)
}

// run calls visit for each path that the configuration includes, breadth first or depth first.
func (t *traversal) run(visit func(*traversalStep) error) (err error) {
	var memory budget.Meter
	memory.Reset(t.call.Memory, "apoc.path")
	defer memory.Reset(nil, "")
	var frontier []*traversalStep
	for _, node := range t.startNodes {
		if start := (&traversalStep{node: node}); !t.isBreadthFirst || t.markVisited(start) {
			frontier = append(frontier, start)
		}
	}
	if !t.isBreadthFirst {
		slices.Reverse(frontier)
	}
	// Breadth first, any expanded step may be a prefix of one in the frontier. Depth first, only those on the current path are.
	for resultCount, expandedCount := 0, 0; len(frontier) > 0 && resultCount != t.limit && err == nil; {
		var s *traversalStep
		if t.isBreadthFirst {
			s, frontier = frontier[0], frontier[1:]
		} else {
			s, frontier = frontier[len(frontier)-1], frontier[:len(frontier)-1]
			if expandedCount = s.depth; !t.markVisited(s) {
				continue
			}
		}
		isIncluded, isExpanded := t.evaluateStep(s)
		if isIncluded {
			resultCount, err = resultCount+1, visit(s)
		}
		if isExpanded && s.depth != t.maxLevel && err == nil {
			frontier, err = t.appendSuccessors(frontier, s)
			expandedCount++
		}
		err = cmp.Or(err, errs.CheckCanceled(t.call.Ctx), memory.Set(int64(len(frontier)+expandedCount+len(t.visited))*traversalEntryBytes))
	}
	return err
}

func (t *traversal) appendSuccessors(frontier []*traversalStep, s *traversalStep) ([]*traversalStep, error) {
	filter, previousLength := t.relationshipFilters[s.depth%len(t.relationshipFilters)], len(frontier)
	accept := func(relType string, isIncoming bool) bool {
		return function.MatchRelationshipFilter(filter, relType, isIncoming)
	}
	err := t.call.Reader.VisitNeighbors(s.node, accept, func(rel int64, neighbor uint32) {
		if next := (traversalStep{s, rel, neighbor, s.depth + 1}); !t.isBreadthFirst || t.markVisited(&next) {
			frontier = append(frontier, new(next))
		}
	})
	if !t.isBreadthFirst {
		slices.Reverse(frontier[previousLength:])
	}
	return frontier, err
}

// markVisited reports whether s satisfies the uniqueness rule, and records it for a global one.
func (t *traversal) markVisited(s *traversalStep) bool {
	getKey := func(s *traversalStep) int64 {
		if t.uniqueness.appliesToNodes {
			return int64(s.node)
		} else if s.depth == 0 {
			return -1 - int64(s.node) // a start has no relationship
		}
		return s.rel
	}
	key := getKey(s)
	if t.uniqueness.isGlobal {
		isNew := !t.visited[key]
		t.visited[key] = true
		return isNew
	}
	for prefix := s.previous; prefix != nil && t.uniqueness.isPerPath; prefix = prefix.previous {
		if getKey(prefix) == key {
			return false
		}
	}
	return true
}
