package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

// unifyHops returns patterns that partition the matches of p in which the two single hops of pair are the same relationship.
func (o *optimizer) unifyHops(p *pattern, pair [2]ir.Var) (cases []*pattern) {
	if p.hops[p.findHop(pair[0])].Dir == ir.Both {
		pair[0], pair[1] = pair[1], pair[0]
	}
	kept, removed := p.hops[p.findHop(pair[0])], p.hops[p.findHop(pair[1])]
	for _, crossed := range []bool{false, true} {
		if removed.Dir != ir.Both && crossed != (removed.Dir != kept.Dir) {
			continue
		}
		q := p.clone()
		for end := 0; end < 2 && q != nil; end++ {
			other := end
			if crossed {
				other = 1 - end
			}
			q = o.unifyNodes(q, q.hops[q.findHop(kept.Var)].end(end), q.hops[q.findHop(removed.Var)].end(other))
		}
		if q == nil {
			continue
		}
		q.hops = slices.Delete(q.hops, q.findHop(removed.Var), q.findHop(removed.Var)+1)
		h := &q.hops[q.findHop(kept.Var)]
		h.Tables = h.Tables.Intersect(removed.Tables)
		if crossed && removed.Dir == ir.Both {
			// A self-loop matches in both orientations, and the uncrossed case already includes it.
			q.conditions = append(q.conditions, condition{expr: ir.NewPredicate(ir.NotEqual, o.ref(h.From), o.ref(h.To))})
		}
		o.renamePatternVar(q, removed.Var, kept.Var)
		if q = o.simplifyPattern(q); q != nil {
			cases = append(cases, q)
		}
	}
	return cases
}

// unifyNodes merges the nodes a and b of p, in place. It returns nil if they have no table in common.
func (o *optimizer) unifyNodes(p *pattern, a, b ir.Var) *pattern {
	if a == b {
		return p
	}
	if !p.nodes[p.findNode(a)].Bound {
		a, b = b, a
	}
	kept, removed := &p.nodes[p.findNode(a)], p.nodes[p.findNode(b)]
	if kept.Tables = kept.Tables.Intersect(removed.Tables); len(kept.Tables) == 0 {
		return nil
	}
	p.nodes = slices.Delete(p.nodes, p.findNode(b), p.findNode(b)+1)
	o.renamePatternVar(p, b, a)
	if removed.Bound {
		p.aliases = p.aliases[:len(p.aliases)-1]
		p.conditions = append(p.conditions, condition{expr: ir.NewPredicate(ir.Equal, o.ref(a), o.ref(b))})
	}
	return p
}

func (o *optimizer) renamePatternVar(p *pattern, from, to ir.Var) {
	swap := func(v *ir.Var) {
		if *v == from {
			*v = to
		}
	}
	for i := range p.hops {
		swap(&p.hops[i].From)
		swap(&p.hops[i].To)
	}
	for i := range p.uniquenessPairs {
		swap(&p.uniquenessPairs[i][0])
		swap(&p.uniquenessPairs[i][1])
	}
	for i := range p.conditions {
		p.conditions[i].expr = ir.RenameVar(p.conditions[i].expr, from, to)
	}
	p.aliases = append(p.aliases, &ir.Project{Var: from, Expr: o.ref(to)})
}

// asNodeInequality returns a and b if c is a <> b for two nodes of p.
func (p *pattern) asNodeInequality(c condition) (a, b ir.Var, ok bool) {
	e := c.expr
	if c.isTentative || e.Op != ir.NotEqual || !allSatisfy(e.Args,
		func(arg *ir.Expr) bool { return arg.Op == ir.Read && p.findNode(arg.Var) >= 0 }) {
		return 0, 0, false
	}
	return e.Args[0].Var, e.Args[1].Var, true
}

func (o *optimizer) canLoop(p *pattern, h hop) bool {
	return slices.ContainsFunc(o.findRoutes(p, h, 0), func(r plan.Route) bool { return o.loadStats(r.Partition).Loops > 0 })
}

// simplifyPattern removes from p, in place, the hops and conditions that always hold. It returns nil if p cannot match.
func (o *optimizer) simplifyPattern(p *pattern) *pattern {
	impossible := slices.ContainsFunc(p.uniquenessPairs, func(pair [2]ir.Var) bool { return pair[0] == pair[1] })
	required := filterSlice(p.hops, func(h hop) bool { return h.VarLength == nil && h.joinType != plan.Anti })
	p.hops = slices.DeleteFunc(p.hops, func(h hop) bool {
		if h.VarLength != nil {
			return false
		}
		absent := len(o.findRoutes(p, h, 0)) == 0 || h.From == h.To && !o.canLoop(p, h)
		present := h.joinType != plan.Inner && slices.ContainsFunc(required,
			func(other hop) bool { return other.joinType == plan.Inner && o.impliesHop(p, other, h) })
		impossible = impossible || absent && h.joinType != plan.Anti || present && h.joinType == plan.Anti
		return absent && h.joinType == plan.Anti || present
	})
	p.conditions = slices.DeleteFunc(p.conditions, func(c condition) bool {
		a, b, ok := p.asNodeInequality(c)
		impossible = impossible || ok && a == b
		return ok && slices.ContainsFunc(required, func(h hop) bool { return h.connects(a, b) && !o.canLoop(p, h) })
	})
	if impossible {
		return nil
	}
	return p
}

// impliesHop reports whether every edge that matches h also matches other.
func (o *optimizer) impliesHop(p *pattern, h, other hop) bool {
	if !other.connects(h.From, h.To) {
		return false
	}
	from := 0
	if other.From != h.From {
		from = 1
	}
	otherRoutes := o.findRoutes(p, other, from)
	return allSatisfy(o.findRoutes(p, h, 0), func(r plan.Route) bool {
		return slices.ContainsFunc(otherRoutes, r.HasSameEdges)
	})
}
