package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

func findImports(body *ir.Body) []ir.Var {
	imports := varSet{}
	body.Reads(imports.add)
	return imports.sorted()
}

// planSubqueries replaces each subquery in e with an Extern. rows is the estimated number of evaluations of e.
func (o *optimizer) planSubqueries(e *ir.Expr, rows float64) *ir.Expr {
	return o.planSubqueriesAfter(&planBuilder{rows: rows}, e)
}

// planSubqueriesAfter is planSubqueries for an expression that is evaluated on the rows of pb.
func (o *optimizer) planSubqueriesAfter(pb *planBuilder, e *ir.Expr) *ir.Expr {
	if e == nil {
		return nil
	}
	return ir.Rewrite(e, func(e *ir.Expr) *ir.Expr {
		if e.Body == nil {
			return nil
		}
		kind, req := plan.Count, requiredProperties{live: varSet{}, needsDuplicates: true}
		switch e.Op {
		case ir.Exists:
			kind, req.needsDuplicates = plan.Exists, false
		case ir.Collect:
			kind, req.live, req.order = plan.Collect, newVarSet(e.Body.Out[:1]), listOrder
		}
		rows, firstNested := max(pb.rows, 1), o.countExterns()
		inner := o.newSubqueryBuilder(&planBuilder{rows: rows}, findImports(e.Body))
		o.planBody(inner, e.Body, req)
		if kind == plan.Collect {
			o.flattenMultiplicities(inner)
		}
		sub := inner.buildSubplan(req.live.sorted(), rows)
		extern := &plan.Extern{Kind: kind, Plan: sub, Cost: 2 + sub.Cost()/rows}
		if kind != plan.Collect {
			extern.Keys = o.findBindingKeys(pb, e.Body, extern.Cost)
		}
		if firstNested < maxDecorrelatedSubqueries && o.countExterns()-firstNested < maxNestedSubqueries {
			o.addDecorrelatedPlan(extern, e.Body)
			o.addPartialPlans(extern, e.Body, rows)
		}
		planned := &ir.Expr{Op: ir.Extern, Type: e.Type, Pos: e.Pos, Index: o.addExtern(extern), Args: mapSlice(sub.Imports, o.ref)}
		if kind == plan.Exists {
			// The matches concentrate on few rows, so many matches per row do not mean that every row has one.
			const minSelectivity, maxSelectivity = 0.005, 0.7
			planned.Value = value.OfFloat(min(max(inner.rows/rows, minSelectivity), maxSelectivity))
		}
		return planned
	})

}

func (o *optimizer) planCall(pb *planBuilder, c *ir.Call, req requiredProperties) {
	out := filterLive(c.Body.Out, req)
	imports := findImports(c.Body)
	switch {
	case len(out) == 0:
		o.planUnreadCall(pb, c, req)
	case len(imports) == 0 && !pb.isSingleRow && !isVolatile(c):
		side := &planBuilder{rows: 1, isSingleRow: true}
		o.planCall(side, c, requiredProperties{live: newVarSet(out), needsDuplicates: req.needsDuplicates, order: req.order})
		sub := side.buildSubplan(out, 1)
		pb.addSubplanStep(side, req, &plan.Join{Side: sub}, pb.rows*side.rows, sub.Cost())
	default:
		fork := o.newFork()
		inner := fork.newSubqueryBuilder(pb, imports)
		fork.planBody(inner, c.Body, requiredProperties{live: newVarSet(out), needsDuplicates: req.needsDuplicates, order: req.order})
		if o.planOptionalHashJoin(pb, c, out, req, inner.getTotalCost()) {
			return
		}
		o.commitFork(fork, nil)
		sub, rows := inner.buildSubplan(out, pb.rows), inner.rows
		if c.Optional {
			rows = max(rows, pb.rows)
		}
		apply := &plan.Apply{Parts: []*plan.Subplan{sub}, Optional: c.Optional}
		if o.isCheaper(rows, maxBufferedFanOut*pb.rows) {
			apply.Keys = o.findBindingKeys(pb, c.Body, sub.Cost()/max(rows, 1))
		}
		pb.addSubplanStep(inner, req, apply, rows, sub.Cost())
		pb.markAssigned(out...)
	}
}

// addSubplanStep adds op, which joins the rows of pb with those of inner, and has the given total rows and cost.
func (pb *planBuilder) addSubplanStep(inner *planBuilder, req requiredProperties, op plan.Op, rows, cost float64) {
	pb.order = max(pb.order, inner.order)
	pb.requireOrder(req)
	pb.addStep(op, rows, (cost+2*rows)/max(pb.rows, 1e-9))
	pb.hasMultiplicities = pb.hasMultiplicities || inner.hasMultiplicities
	if !inner.isSingleRow && (inner.outerRowID == 0 || !slices.Contains(inner.uniqueVars, inner.outerRowID)) {
		pb.markFanOut()
	}
}

// planUnreadCall plans a Call whose outputs are not read, so that it affects only the multiplicity of each row.
func (o *optimizer) planUnreadCall(pb *planBuilder, c *ir.Call, req requiredProperties) {
	switch {
	case req.needsDuplicates:
		count := o.planSubqueriesAfter(pb, newSubqueryExpr(ir.Count, c.Body))
		pb.addStep(&plan.ScaleMultiplicity{By: count, Optional: c.Optional}, pb.rows, o.estimateExprCost(count))
		pb.hasMultiplicities = true
	case !c.Optional:
		exists := o.planSubqueriesAfter(pb, newSubqueryExpr(ir.Exists, c.Body))
		pb.addStep(&plan.Filter{Predicate: exists}, pb.rows, o.estimateExprCost(exists))
	}
}

func (o *optimizer) planUnion(pb *planBuilder, body *ir.Body, req requiredProperties) {
	if body.Distinct {
		req = req.withLiveVars(body.Out...)
		req.needsDuplicates = false
	}
	out := filterLive(body.Out, req)
	all, call, cost := &planBuilder{}, &plan.Apply{}, 0.0
	for _, part := range body.Parts {
		clauses := slices.Clone(part.Clauses)
		for i, v := range body.Out {
			if v != part.Out[i] {
				clauses = append(clauses, &ir.Project{Var: v, Expr: o.ref(part.Out[i])})
			}
		}
		inner := o.newSubqueryBuilder(pb, findImports(&ir.Body{Parts: []*ir.Part{part}}))
		fork := o.newFork()
		fork.planQueryPart(inner, clauses, requiredProperties{live: newVarSet(out), needsDuplicates: req.needsDuplicates, order: req.order})
		o.commitFork(fork, findMatchedVars(clauses)) // other parts may match the same variables in other tables
		sub := inner.buildSubplan(out, pb.rows)
		call.Parts, cost = append(call.Parts, sub), cost+sub.Cost()
		all.rows, all.order, all.hasMultiplicities = all.rows+inner.rows, max(all.order, inner.order), all.hasMultiplicities ||
			inner.hasMultiplicities
	}
	pb.addSubplanStep(all, req, call, all.rows, cost)
	if body.Distinct {
		o.planDistinct(pb, body.Out, pb.rows)
	}
}
