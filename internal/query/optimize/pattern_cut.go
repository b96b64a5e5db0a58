package optimize

import (
	"maps"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

// groupedPattern is a sequence of clauses that matches a pattern of single hops and aggregates the matches.
type groupedPattern struct {
	matching []ir.Clause // MATCH clauses and their filters
	lets     []ir.Clause
	group    *ir.Aggregate
	pattern  *pattern
}

func (g *groupedPattern) countClauses() int { return len(g.matching) + len(g.lets) + 1 }

// findGroupedPattern returns the groupedPattern at the start of clauses, or nil.
func (o *optimizer) findGroupedPattern(clauses []ir.Clause) *groupedPattern {
	const maxNodes = 12
	g, i := &groupedPattern{pattern: &pattern{}}, 0
	for ; i < len(clauses); i++ {
		if m, ok := clauses[i].(*ir.Match); ok && len(g.pattern.nodes)+len(m.Nodes) <= maxNodes &&
			allSatisfy(m.Hops, func(h ir.Hop) bool { return h.VarLength == nil }) {
			o.addMatch(g.pattern, m, varSet{})
		} else if filter, ok := clauses[i].(*ir.Filter); ok && o.isMovable(filter.Predicate) {
			g.pattern.conditions = append(g.pattern.conditions, condition{expr: filter.Predicate})
		} else {
			break
		}
	}
	g.matching = clauses[:i]
	for ; i < len(clauses) && isProject(clauses[i]) && !isVolatile(clauses[i]); i++ {
		g.lets = append(g.lets, clauses[i])
	}
	if i == len(clauses) || len(g.pattern.hops) < 2 {
		return nil
	}
	if g.group, _ = clauses[i].(*ir.Aggregate); g.group == nil || isVolatile(g.group) {
		return nil
	}
	return g
}

// findSide returns the variables of p that are connected to seeds when the nodes of cut are removed. It returns nil unless they are
// a proper subset of p that no condition or uniqueness pair relates to the rest.
func (o *optimizer) findSide(p *pattern, seeds, cut varSet) varSet {
	side := findConnectedVars(p.toMatch().Hops, seeds, cut)
	sideHops := filterSlice(p.hops, func(h hop) bool { return side[h.Var] })
	if len(sideHops) < len(p.hops) && slices.ContainsFunc(sideHops, func(h hop) bool { return cut[h.From] || cut[h.To] }) &&
		side.isSubsetOf(p.assignedVars()) &&
		allSatisfy(p.conditions, func(c condition) bool { return !findReads(c.expr).intersects(side) || readsOnly(c.expr, side, cut) }) &&
		allSatisfy(p.uniquenessPairs, func(pair [2]ir.Var) bool {
			return side[pair[0]] == side[pair[1]] || len(o.unifyHops(p.withoutUniqueness(), pair)) == 0
		}) {
		return side
	}
	return nil
}

// findConnectedVars returns the variables that hops connect to seeds, including those, when the nodes of cut are removed.
func findConnectedVars(hops []ir.Hop, seeds, cut varSet) varSet {
	isOutsideCut := func(v ir.Var) bool { return !cut[v] }
	connected := newVarSet(filterSlice(seeds.sorted(), isOutsideCut))
	for size := 0; size < len(connected); {
		size = len(connected)
		for _, h := range hops {
			if vars := []ir.Var{h.Var, h.From, h.To}; slices.ContainsFunc(vars, connected.has) ||
				h.VarLength != nil && connected[h.VarLength.Length] {
				maps.Copy(connected, newVarSet(filterSlice(vars, isOutsideCut)))
			}
		}
	}
	return connected
}

func readsOnly(e *ir.Expr, side, cut varSet) bool {
	return allSatisfy(findReads(e).sorted(), func(v ir.Var) bool { return side[v] || cut[v] })
}

// extractClauses returns the matching clauses of g restricted to the variables that satisfy keep, with the nodes of cut bound.
func (g *groupedPattern) extractClauses(keep func(ir.Var) bool, cut varSet) (clauses []ir.Clause) {
	for _, clause := range g.matching {
		m, ok := clause.(*ir.Match)
		if !ok {
			if allSatisfy(findClauseReads(clause).sorted(), func(v ir.Var) bool { return keep(v) || cut[v] }) {
				clauses = append(clauses, clause)
			}
			continue
		}
		part := &ir.Match{Hops: filterSlice(m.Hops, func(h ir.Hop) bool { return keep(h.Var) })}
		for _, n := range m.Nodes {
			if n.Bound = n.Bound || cut[n.Var]; keep(n.Var) || cut[n.Var] {
				part.Nodes = append(part.Nodes, n)
			}
		}
		if len(part.Nodes) > 0 {
			clauses = append(clauses, part)
		}
	}
	return clauses
}
