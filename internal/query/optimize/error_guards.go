package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/compute/function"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

// guardFallibleExprs rewrites the fallible expressions that must run before p is fully matched: join keys, and the predicates
// of path searches. Each then raises its error only if a subquery, which runs only after an error, shows that the rest of p matches.
// later are the clauses after p.
func (o *optimizer) guardFallibleExprs(p *pattern, later []ir.Clause) {
	if !p.hasVarLength() && !slices.ContainsFunc(p.conditions, func(c condition) bool { return c.isFallible }) {
		return
	}
	original := p.clone()
	if p.hasVarLength() {
		filters, _ := o.extractFilters(later) // they follow the assignments of the pattern's lists
		for _, filter := range filters {
			original.conditions = append(original.conditions, condition{expr: filter.Predicate})
		}
	}
	for i, c := range p.conditions {
		if !c.isFallible {
			continue
		}
		guarded := *c.expr
		guarded.Args = mapSlice(c.expr.Args, func(operand *ir.Expr) *ir.Expr {
			if !o.isFallible(operand) {
				return operand
			}
			matched := findConnectedVars(original.toMatch().Hops, findReads(operand), nil)
			rest := matchSeparately(filterSlice(original.nodes, func(n ir.Node) bool { return !matched[n.Var] }),
				filterSlice(o.relaxHops(original), func(h ir.Hop) bool { return !matched[h.Var] }))
			if len(rest) == 0 {
				return operand
			}
			return o.newGuardedExpr(operand, append(rest, listSafeFilters(original, nil)...))
		})
		p.conditions[i].expr = &guarded
	}
	for i, h := range p.hops {
		if h.VarLength == nil {
			continue
		}
		guard := func(predicate *ir.Expr, elements ...ir.Var) *ir.Expr {
			if predicate == nil || predicate.Volatile() || !o.isFallible(predicate) {
				return predicate
			}
			if len(elements) == 0 {
				return o.newGuardedExpr(predicate, o.matchAroundHop(original, i, predicate))
			}
			return o.newGuardedExpr(predicate, o.matchThroughElements(original, i, elements))
		}
		c := *h.VarLength
		if !c.IsTentative {
			c.RelPredicate, c.NodePredicate = guard(c.RelPredicate, c.RelVar), guard(c.NodePredicate, c.NodeVar)
		}
		c.PathPredicate = guard(c.PathPredicate)
		c.Pattern = mapPatternPredicates(c.Pattern, func(segment *ir.Segment, e *ir.Expr) *ir.Expr {
			return guard(e, filterSlice(segment.Vars(), e.ReadsVar)...)
		})
		p.hops[i].VarLength = &c
	}
}

// newGuardedExpr returns e, except that it is null where e fails and clauses have no row.
func (o *optimizer) newGuardedExpr(e *ir.Expr, clauses []ir.Clause) *ir.Expr {
	isReached := newSubqueryExpr(ir.Exists, &ir.Body{Parts: []*ir.Part{{Clauses: clauses}}})
	retry := &ir.Expr{Op: ir.Case, Type: e.Type, Args: []*ir.Expr{isReached, e, {Op: ir.Const, Type: value.Of(value.Null)}}}
	// The subquery rarely runs, so it gets no alternative plans, and what it learns about tables and rules is discarded.
	fork := o.newFork()
	fork.isAlternative = true
	retry.Args[0] = fork.planSubqueries(isReached, 1)
	fork.firedRules = nil
	o.commitFork(fork, findMatchedVars(clauses))
	return o.newRetryExpr(e, retry)
}

// newRetryExpr returns e, except that it is fallback for each row where e fails.
func (o *optimizer) newRetryExpr(e, fallback *ir.Expr) *ir.Expr {
	index := o.addExtern(&plan.Extern{Kind: plan.Retry, Cost: o.estimateExprCost(e)})
	return &ir.Expr{Op: ir.Extern, Type: e.Type, Pos: e.Pos, Index: index, Args: []*ir.Expr{e, fallback}}
}

// ignoreErrors returns predicate, which may be nil, except that it is true where it fails.
func (o *optimizer) ignoreErrors(predicate *ir.Expr) *ir.Expr {
	if predicate == nil || !o.isFallible(predicate) {
		return predicate
	}
	return o.newRetryExpr(predicate, &ir.Expr{Op: ir.Const, Type: predicate.Type, Value: value.OfBool(true)})
}

func (o *optimizer) isGuarded(e *ir.Expr) bool {
	return e.Op == ir.Extern && o.lookUpExtern(e.Index).Kind == plan.Retry
}

// relaxHops returns the hops of p, with searches that raise no error and match at least the same end nodes.
// It drops the path predicates that read other elements of p, which matchSeparately may assign later.
func (o *optimizer) relaxHops(p *pattern) []ir.Hop {
	assigned := p.assignedVars()
	return mapSlice(p.toMatch().Hops, func(h ir.Hop) ir.Hop {
		if h.VarLength == nil {
			return h
		}
		c := *h.VarLength
		if c.PathPredicate != nil && slices.ContainsFunc(findReads(c.PathPredicate).sorted(), func(v ir.Var) bool {
			return assigned[v] && v != h.Var && v != h.From && v != h.To
		}) {
			c.PathPredicate = nil
		}
		c.RelPredicate, c.NodePredicate = o.ignoreErrors(c.RelPredicate), o.ignoreErrors(c.NodePredicate)
		c.PathPredicate = o.ignoreErrors(c.PathPredicate)
		c.Pattern = mapPatternPredicates(c.Pattern, func(_ *ir.Segment, e *ir.Expr) *ir.Expr { return o.ignoreErrors(e) })
		h.VarLength = &c
		return h
	})
}

// matchAroundHop returns clauses that have a row if p without one hop has a match, given the variables that predicate reads.
// Those include the ends of the hop if they include its path.
func (o *optimizer) matchAroundHop(p *pattern, hopIndex int, predicate *ir.Expr) []ir.Clause {
	h, given := p.hops[hopIndex], findReads(predicate)
	if given[h.Var] {
		given[h.From], given[h.To] = true, true
	}
	nodes := mapSlice(p.nodes, func(n ir.Node) ir.Node { n.Bound = n.Bound || given[n.Var]; return n })
	hops := filterSlice(o.relaxHops(p), func(other ir.Hop) bool { return other.Var != h.Var && !given[other.Var] })
	return append(matchSeparately(nodes, hops), listSafeFilters(p, varSet{h.Var: true, h.VarLength.Length: true})...)
}

// matchSeparately returns a MATCH for each of hops, and for each other node. Hops of different clauses may share a relationship.
func matchSeparately(nodes []ir.Node, hops []ir.Hop) (clauses []ir.Clause) {
	matched := varSet{}
	add := func(hops []ir.Hop, vars ...ir.Var) {
		m := &ir.Match{Nodes: filterSlice(nodes, func(n ir.Node) bool { return slices.Contains(vars, n.Var) }), Hops: hops}
		for i, n := range m.Nodes {
			m.Nodes[i].Bound, matched[n.Var] = n.Bound || matched[n.Var], true
		}
		clauses = append(clauses, m)
	}
	isSingle := func(h ir.Hop) bool { return h.VarLength == nil } // these go first, since the predicates of the others may read them
	for _, h := range slices.Concat(filterSlice(hops, isSingle), slices.DeleteFunc(slices.Clone(hops), isSingle)) {
		add([]ir.Hop{h}, h.From, h.To)
	}
	for _, n := range nodes {
		if !matched[n.Var] {
			add(nil, n.Var)
		}
	}
	return clauses
}

// listSafeFilters returns the conditions of p that raise no error and read none of excluded.
func listSafeFilters(p *pattern, excluded varSet) (filters []ir.Clause) {
	for _, c := range p.conditions {
		if !c.isTentative && !c.isFallible && !findReads(c.expr).intersects(excluded) {
			filters = append(filters, &ir.Filter{Predicate: c.expr})
		}
	}
	return filters
}

// matchThroughElements returns clauses that have a row if a match of p has the relationships and nodes in elements on the path of a hop.
// They enumerate the paths of a short hop or a selector. That would take exponential time for any other, where they test that
// the hop's start reaches the last element and that it reaches the hop's end. A search from either end then evaluates it.
func (o *optimizer) matchThroughElements(p *pattern, hopIndex int, elements []ir.Var) []ir.Clause {
	hops, element := o.relaxHops(p), elements[len(elements)-1]
	h, isRel := hops[hopIndex], o.getType(element).Kind == value.Rel
	call := func(name string, t value.Type, arg *ir.Expr) *ir.Expr {
		return &ir.Expr{Op: ir.Apply, Type: t, Func: function.Lookup(name), Args: []*ir.Expr{arg}}
	}
	clauses := o.matchRepetition(h, newVarSet(elements))
	if h.IsShortestPath() || h.VarLength.Max <= maxUnrolledPatternLength {
		clauses, path := append(clauses, matchSeparately(p.nodes, hops)...), o.ref(h.Var)
		if path.Type.Kind == value.List { // see ir.PathPattern
			path = call("head", value.Of(value.Path), path)
		}
		for _, v := range elements {
			listName := "nodes"
			if o.getType(v).Kind == value.Rel {
				listName = "relationships"
			}
			clauses = append(clauses, &ir.Filter{Predicate: ir.NewPredicate(ir.InList, o.ref(v), call(listName, value.ListOf(o.getType(v)), path))})
		}
		return append(clauses, listSafeFilters(p, nil)...)
	}
	var halves []ir.Clause
	anyNode := value.Type{Kind: value.Node, Tables: o.Graph.AllNodes()}
	for end, outer := range []ir.Var{h.From, h.To} {
		inner, innerValue := o.newVar("", anyNode), o.ref(element)
		if isRel && (end == 0) == (h.Dir == ir.In) {
			innerValue = call("endNode", anyNode, innerValue)
		} else if isRel {
			innerValue = call("startNode", anyNode, innerValue)
		}
		half, c := h, *h.VarLength
		c.Min, c.Search, c.Length, c.Consecutive = 0, ir.AllTrails, 0, nil
		c.Pattern, half.IsRepeatable = nil, false // the hop over-approximates its pattern
		if isRel && h.Dir != ir.Both && c.Max != ir.Unbounded {
			c.Max = max(c.Max-1, 0)
		}
		half.Var, half.VarLength = o.newVar("", value.Of(value.Path)), &c
		if half.From, half.To = outer, inner; end == 1 {
			half.From, half.To = inner, outer
		}
		clauses = append(clauses, &ir.Project{Var: inner, Expr: innerValue})
		halves = append(halves, &ir.Match{Hops: []ir.Hop{half}, Nodes: []ir.Node{
			{Var: inner, Tables: anyNode.Tables, Bound: true}, {Var: outer, Tables: p.nodes[p.findNode(outer)].Tables, Bound: true},
		}})
	}
	rest := matchSeparately(p.nodes, slices.Delete(hops, hopIndex, hopIndex+1))
	return slices.Concat(clauses, rest, halves, listSafeFilters(p, varSet{h.Var: true, h.VarLength.Length: true}))
}

// matchRepetition returns clauses that have a row if one repetition of a segment of h has the given values of its variables in bound.
// It returns nil if no segment has such a variable.
func (o *optimizer) matchRepetition(h ir.Hop, bound varSet) []ir.Clause {
	if h.VarLength.Pattern == nil {
		return nil
	}
	segments := h.VarLength.Pattern.Segments
	index := slices.IndexFunc(segments, func(s ir.Segment) bool { return slices.ContainsFunc(s.Vars(), bound.has) })
	if index < 0 {
		return nil
	}
	segment := segments[index]
	m := &ir.Match{Nodes: slices.Clone(segment.Nodes), Hops: slices.Clone(segment.Hops)}
	predicates := filterSlice(segment.Predicates, o.isSafeForAnyRow)
	rename := func(v *ir.Var) {
		original := *v
		*v = o.newVar("", o.getType(original))
		predicates = mapSlice(predicates, func(e *ir.Expr) *ir.Expr { return ir.RenameVar(e, original, *v) })
		if bound[original] {
			predicates = append(predicates, ir.NewPredicate(ir.Equal, o.ref(*v), o.ref(original)))
		}
	}
	for i := range m.Nodes {
		if m.Nodes[i].Bound = bound[m.Nodes[i].Var]; !m.Nodes[i].Bound {
			rename(&m.Nodes[i].Var)
		}
	}
	for i := range m.Hops {
		step := &m.Hops[i]
		rename(&step.Var)
		step.From, step.To, step.IsRepeatable = m.Nodes[i].Var, m.Nodes[i+1].Var, h.IsRepeatable
	}
	return append([]ir.Clause{m}, mapSlice(predicates, func(e *ir.Expr) ir.Clause { return &ir.Filter{Predicate: e} })...)
}
