package sparksql

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// matcher joins the tables of one pattern to a relation. Spark keeps the written join order, so it starts from a filtered node.
type matcher struct {
	*translator
	*ir.Match
	r *relation
	// isIndependent means that the bound nodes are not in r. They become its partition, with the values of the endpoints that reach them.
	isIndependent bool
	joined        []ir.Hop
	// predicates are those of the following filters that have yet to be applied. Each is applied as soon as its variables are assigned,
	// so that a recursive search starts only from the nodes that pass them.
	predicates []*ir.Expr
}

// translateMatch joins match to r, and returns those of the following clauses that it did not apply.
func (t *translator) translateMatch(r *relation, match *ir.Match, following []ir.Clause, isIndependent bool) (remaining []ir.Clause) {
	m := &matcher{translator: t, Match: match, r: r, isIndependent: isIndependent}
	hops := slices.Clone(match.Hops)
	remaining = m.takePredicates(hops, following)
	for _, node := range match.Nodes {
		if node.Bound && !isIndependent && !hasSingleHop(match, node.Var) {
			m.restrictBoundNode(node)
		}
	}
	for t.canContinue() {
		m.applyPredicates()
		if i := m.chooseHop(hops); i >= 0 {
			m.joinHop(hops[i])
			hops = slices.Delete(hops, i, i+1)
		} else if node := m.chooseNode(); node != nil {
			t.setPos(node.Pos)
			m.joinPatternNode(node.Var, operand{})
		} else {
			break
		}
	}
	r.isOrdered = r.isOrdered && len(r.order) > 0
	return remaining
}

// takePredicates moves into m.predicates the filters at the start of following that read only the pattern and earlier variables.
// It adds those on each step of a path to its hop. It returns the other clauses.
func (m *matcher) takePredicates(hops []ir.Hop, following []ir.Clause) (remaining []ir.Clause) {
	var projects []*ir.Project
	for i := range hops {
		following = slices.Concat(m.extractCorrelatedPredicate(&hops[i]), following)
	}
	for len(following) > 0 {
		filter, isFilter := following[0].(*ir.Filter)
		if project, isProject := following[0].(*ir.Project); isProject {
			projects = append(projects, project)
		} else if !isFilter {
			break
		}
		clause := following[0]
		if following = following[1:]; !isFilter {
			remaining = append(remaining, clause)
		} else if endFilters, isPushed := m.pushIntoHop(hops, filter.Predicate, projects); isPushed {
			following = slices.Concat(endFilters, following)
		} else if filter.Predicate.Has(needsJoin) ||
			slices.ContainsFunc(projects, func(p *ir.Project) bool { return filter.Predicate.ReadsVar(p.Var) }) {
			remaining = append(remaining, clause)
		} else {
			m.predicates = append(m.predicates, filter.Predicate)
		}
	}
	return append(remaining, following...)
}

func (m *matcher) applyPredicates() {
	m.predicates = slices.DeleteFunc(m.predicates, func(predicate *ir.Expr) bool {
		isReady := m.isReadyWith(predicate)
		if isReady {
			m.filter(m.r, predicate)
		}
		return isReady
	})
}

func (m *matcher) isAssigned(v ir.Var) bool {
	_, isAssigned := m.r.vars[v]
	return isAssigned
}

// isReadyWith reports whether all variables of predicate are assigned or in vars.
func (m *matcher) isReadyWith(predicate *ir.Expr, vars ...ir.Var) bool {
	isReady := true
	predicate.Reads(func(v ir.Var) { isReady = isReady && (m.isAssigned(v) || slices.Contains(vars, v)) })
	return isReady
}

// scoreSelectivity is higher the more selective the predicates are that assigning vars lets apply.
func (m *matcher) scoreSelectivity(vars ...ir.Var) (score int) {
	for _, predicate := range m.predicates {
		if m.isReadyWith(predicate, vars...) {
			if score = max(score, 1); predicate.Op == ir.Equal || predicate.Op == ir.InList {
				return 2
			}
		}
	}
	return score
}

// chooseHop returns the index of the next of hops to join, or -1 if none has an assigned end.
func (m *matcher) chooseHop(hops []ir.Hop) int {
	const closesCycleScore = 3
	best, bestScore := -1, -1
	for i, hop := range hops {
		score := m.scoreSelectivity(hop.Var, hop.From, hop.To)
		switch hasFrom, hasTo := m.isAssigned(hop.From), m.isAssigned(hop.To); {
		case hasFrom && hasTo:
			score = closesCycleScore
		case !hasFrom && !hasTo && !m.isIndependent:
			continue
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	return best
}

// chooseNode returns the unassigned node to scan next, or nil.
func (m *matcher) chooseNode() (best *ir.Node) {
	for i, node := range m.Nodes {
		if !m.isAssigned(node.Var) && (best == nil || m.scoreSelectivity(node.Var) > m.scoreSelectivity(best.Var)) {
			best = &m.Nodes[i]
		}
	}
	return best
}

func hasSingleHop(match *ir.Match, node ir.Var) bool {
	return slices.ContainsFunc(match.Hops, func(hop ir.Hop) bool { return hop.VarLength == nil && (hop.From == node || hop.To == node) })
}

func (m *matcher) getNode(v ir.Var) ir.Node {
	return m.Nodes[slices.IndexFunc(m.Nodes, func(node ir.Node) bool { return node.Var == v })]
}

// restrictBoundNode keeps the rows in which node is in one of its tables, and so is not null.
func (m *matcher) restrictBoundNode(node ir.Node) {
	var ids []string
	for _, id := range node.Tables {
		ids = append(ids, formatInteger(id))
	}
	m.r.where = append(m.r.where, formatIn(m.getField(m.r.vars[node.Var], tableField), ids))
}

// joinPatternNode assigns v the node that reference identifies, or every node of its tables if reference is the zero operand.
func (m *matcher) joinPatternNode(v ir.Var, reference operand) {
	switch node := m.getNode(v); {
	case m.isAssigned(v):
		m.r.where = append(m.r.where, m.matchNodes(m.r.vars[v], reference))
	case node.Bound:
		m.r.vars[v], m.r.partition = reference, append(m.r.partition, v)
	default:
		m.joinNode(m.r, v, node.Tables, reference)
	}
	if slices.ContainsFunc(m.Hops, func(hop ir.Hop) bool {
		return (hop.From == v || hop.To == v) && (hop.VarLength == nil || hop.VarLength.Min > 0)
	}) {
		m.r.vars[v] = m.markKeyed(m.r.vars[v])
	}
}

// joinNode joins r to the nodes of some tables, as v. This is what drops a relationship whose endpoint matches no node.
func (t *translator) joinNode(r *relation, v ir.Var, tables value.Tables, reference operand) {
	var conditions []string
	nodes := t.scanNodes(tables)
	node := nodes.vars[valueVar]
	if reference.typ.kind == value.Node {
		if conditions = []string{t.matchNodes(reference, node)}; reference.isKeyed {
			node = t.markKeyed(node)
		}
	}
	r.join(innerJoin, nodes, conditions...)
	r.vars[v] = node
}

func (m *matcher) joinHop(hop ir.Hop) {
	m.setPos(hop.Pos)
	if hop.VarLength != nil {
		m.joinSearch(hop)
	} else {
		m.joinSingleHop(hop)
	}
	for _, other := range m.joined {
		if hop.RequiresUniqueness() && other.RequiresUniqueness() && len(hop.Tables.Intersect(other.Tables)) > 0 {
			m.r.where = append(m.r.where, m.formatUniqueness(m.r.vars[hop.Var], m.r.vars[other.Var]))
		}
	}
	m.joined = append(m.joined, hop)
}

func (m *matcher) joinSingleHop(hop ir.Hop) {
	edges := m.scanEdges(hop.Tables, hop.Dir, m.getNode(hop.From).Tables, m.getNode(hop.To).Tables)
	if len(edges.from) > 1 {
		m.wrap(edges)
	}
	// The conditions on assigned ends go to WHERE, from which Spark moves them into this join.
	m.r.join(innerJoin, edges)
	m.r.vars[hop.Var] = edges.vars[valueVar]
	m.joinPatternNode(hop.From, edges.vars[fromVar])
	m.joinPatternNode(hop.To, edges.vars[toVar])
}

// formatUniqueness returns the condition that two relationships or paths share no relationship.
func (t *translator) formatUniqueness(a, b operand) string {
	switch {
	case a.typ.kind == value.Path && b.typ.kind == value.Path:
		return "NOT arrays_overlap(" + t.getField(a, relationshipIDsField) + ", " + t.getField(b, relationshipIDsField) + ")"
	case a.typ.kind == value.Path:
		return "NOT array_contains(" + t.getField(a, relationshipIDsField) + ", " + t.getField(b, idField) + ")"
	case b.typ.kind == value.Path:
		return t.formatUniqueness(b, a)
	}
	f := idField
	if tables := a.typ.tables.Union(b.typ.tables); len(tables) == 1 && t.getRelTable(tables[0]).hasRowNumbers {
		f = rowNumberField
	}
	return t.getField(a, f) + " <> " + t.getField(b, f)
}
