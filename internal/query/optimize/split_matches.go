package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

// segmentSize is the number of hops or isolated nodes in one segment of a split MATCH.
const segmentSize = 8

// splitMatches splits each MATCH that is too large for join ordering into consecutive segments.
// One predicate per segment enforces relationship uniqueness with the earlier ones, so the plan is linear in the pattern's size.
func (o *optimizer) splitMatches(clauses []ir.Clause, _ varSet) ([]ir.Clause, bool) {
	for i, clause := range slices.Backward(clauses) {
		m, ok := clause.(*ir.Match)
		if !ok || max(len(m.Nodes), len(m.Hops)) <= maxPatternSize {
			continue
		}
		filters, rest := o.extractFilters(clauses[i+1:])
		clauses = slices.Concat(clauses[:i], o.splitMatch(m, filters), rest)
	}
	return clauses, false
}

// extractFilters removes from the clauses after a MATCH the filters that may run between its segments.
func (o *optimizer) extractFilters(clauses []ir.Clause) (filters []*ir.Filter, rest []ir.Clause) {
	assigned := varSet{}
	for i, clause := range clauses {
		switch c := clause.(type) {
		case *ir.Project:
			assigned.add(c.Var)
		case *ir.Filter:
			if o.isMovable(c.Predicate) && !findReads(c.Predicate).intersects(assigned) {
				filters = append(filters, c)
				continue
			}
		default:
			return filters, append(rest, clauses[i:]...)
		}
		rest = append(rest, clause)
	}
	return filters, rest
}

func (o *optimizer) splitMatch(m *ir.Match, filters []*ir.Filter) (clauses []ir.Clause) {
	pending := newVarSet(ir.Assigns(m))
	var earlier []ir.Hop
	for _, segment := range splitIntoSegments(m, rankStartNodes(m, filters)) {
		clauses = append(clauses, segment)
		hops := filterSlice(segment.Hops, ir.Hop.RequiresUniqueness)
		if overlapping := slices.Concat(findOverlappingHops(earlier, hops), findOverlappingHops(hops, earlier)); len(overlapping) > 0 {
			clauses = append(clauses, &ir.Filter{Predicate: o.newDisjointPredicate(overlapping...)})
		}
		earlier = append(earlier, hops...)
		for _, v := range ir.Assigns(segment) {
			delete(pending, v)
		}
		filters = slices.DeleteFunc(filters, func(f *ir.Filter) bool {
			isReady := true
			if f.Predicate.Reads(func(v ir.Var) { isReady = isReady && !pending[v] }); isReady {
				clauses = append(clauses, f)
			}
			return isReady
		})
	}
	return clauses
}

// findOverlappingHops returns the variables of the hops that share a table with any of others.
func findOverlappingHops(hops, others []ir.Hop) (vars []ir.Var) {
	for _, h := range hops {
		if slices.ContainsFunc(others, func(other ir.Hop) bool { return slices.ContainsFunc(h.Tables, other.Tables.Has) }) {
			vars = append(vars, h.Var)
		}
	}
	return vars
}

// rankStartNodes returns the nodes of m in descending priority: bound, compared for equality, filtered, and the rest.
func rankStartNodes(m *ir.Match, filters []*ir.Filter) []ir.Node {
	priority := map[ir.Var]int{}
	for _, f := range filters {
		for v := range findReads(f.Predicate) {
			if priority[v] = max(priority[v], 1); f.Predicate.Op == ir.Equal || f.Predicate.Op == ir.InList {
				priority[v] = 2
			}
		}
	}
	for _, n := range m.Nodes {
		if n.Bound {
			priority[n.Var] = 3
		}
	}
	return slices.SortedStableFunc(slices.Values(m.Nodes), func(a, b ir.Node) int { return priority[b.Var] - priority[a.Var] })
}

// splitIntoSegments traverses m from each of starts in turn. Shortest-path hops come last, because their predicates may read any variable.
func splitIntoSegments(m *ir.Match, starts []ir.Node) (segments []*ir.Match) {
	reached, size := varSet{}, segmentSize
	add := func(hops []ir.Hop, nodes ...ir.Var) {
		if size++; size > segmentSize {
			segments, size = append(segments, &ir.Match{}), 1
		}
		segment := segments[len(segments)-1]
		segment.Hops = append(segment.Hops, hops...)
		for _, n := range m.Nodes {
			if slices.Contains(nodes, n.Var) && !slices.ContainsFunc(segment.Nodes,
				func(other ir.Node) bool { return other.Var == n.Var }) {
				n.Bound = n.Bound || reached[n.Var]
				segment.Nodes = append(segment.Nodes, n)
				reached.add(n.Var)
			}
		}
	}
	remaining := filterSlice(m.Hops, func(h ir.Hop) bool { return !h.IsShortestPath() })
	for _, start := range starts {
		if !reached[start.Var] {
			add(nil, start.Var)
		}
		for i := findNextHop(remaining, reached); i >= 0; i = findNextHop(remaining, reached) {
			add(remaining[i:i+1], remaining[i].From, remaining[i].To)
			remaining = slices.Delete(remaining, i, i+1)
		}
	}
	for _, h := range filterSlice(m.Hops, ir.Hop.IsShortestPath) {
		size = segmentSize
		add([]ir.Hop{h}, h.From, h.To)
	}
	return segments
}

// findNextHop returns the index of a hop with both ends in reached, else of one with one end in reached, else -1.
func findNextHop(hops []ir.Hop, reached varSet) int {
	if i := slices.IndexFunc(hops, func(h ir.Hop) bool { return reached[h.From] && reached[h.To] }); i >= 0 {
		return i
	}
	return slices.IndexFunc(hops, func(h ir.Hop) bool { return reached[h.From] || reached[h.To] })
}
