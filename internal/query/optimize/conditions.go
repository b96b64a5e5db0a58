package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

// defaultSubqueryRows is the assumed input row count of a pattern's condition, which is unknown before join ordering.
const defaultSubqueryRows = 1000

// prepareConditions plans the subqueries in the conditions of p and applies the rules on conditions.
// A condition that reads only the input rows becomes a Filter in pb.
func (o *optimizer) prepareConditions(pb *planBuilder, p *pattern) {
	assigned := p.assignedVars()
	var kept []condition
	for _, c := range p.conditions {
		reads := findReads(c.expr)
		if c.isTentative || reads.intersects(assigned) || slices.ContainsFunc(p.nodes, func(n ir.Node) bool { return reads[n.Var] }) {
			kept = append(kept, c)
			continue
		}
		predicate := o.planSubqueriesAfter(pb, c.expr)
		pb.addStep(&plan.Filter{Predicate: predicate}, pb.rows, o.estimateExprCost(predicate))
	}
	p.conditions = nil
	for _, c := range kept {
		if o.isStopped() {
			break
		}
		if !c.isTentative && o.addSemiJoinHop(p, c.expr) {
			continue
		}
		if !c.isTentative {
			c.expr = o.hoistInvariantExprs(pb, c.expr, assigned)
		}
		c.expr = o.planSubqueriesAfter(&planBuilder{rows: max(pb.rows, defaultSubqueryRows), constantVars: pb.constantVars}, c.expr)
		p.conditions = append(p.conditions, c)
		if !c.isTentative {
			p.conditions = append(p.conditions, o.deriveImpliedConditions(p, c.expr, assigned)...)
		}
	}
	for i, h := range p.hops {
		if h.VarLength != nil {
			c := *h.VarLength
			c.RelPredicate, c.NodePredicate, c.PathPredicate = o.planSubqueries(c.RelPredicate, defaultSubqueryRows),
				o.planSubqueries(c.NodePredicate, defaultSubqueryRows), o.planSubqueries(c.PathPredicate, defaultSubqueryRows)
			c.Pattern = mapPatternPredicates(c.Pattern, func(_ *ir.Segment, e *ir.Expr) *ir.Expr { return o.planSubqueries(e, defaultSubqueryRows) })
			p.hops[i].VarLength = &c
		}
	}
}

// splitComparison returns the operands of a comparison, the one that reads v first.
func splitComparison(e *ir.Expr, v ir.Var) (subject, other *ir.Expr) {
	if e.Args[0].ReadsVar(v) {
		return e.Args[0], e.Args[1]
	}
	return e.Args[1], e.Args[0]
}

// deriveBounds returns the constant property ranges that the predicates in where imply for the node or relationship v.
func deriveBounds(v ir.Var, where []*ir.Expr) (bounds []plan.Bound) {
	for _, e := range where {
		if e.Op != ir.Less && e.Op != ir.LessEqual && e.Op != ir.Equal {
			continue
		}
		subject, limit := splitComparison(e, v)
		if subject.Op != ir.Property || subject.Args[0].Op != ir.Read || subject.Args[0].Var != v || !isConstant(limit) {
			continue
		}
		bound := plan.Bound{Property: subject.Name}
		if e.Op == ir.Equal || limit == e.Args[0] {
			bound.Low = limit
		}
		if e.Op == ir.Equal || limit == e.Args[1] {
			bound.High = limit
		}
		bounds = append(bounds, bound)
	}
	return bounds
}
