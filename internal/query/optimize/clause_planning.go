package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

// planBody adds the steps of body to pb, and returns its rewritten clauses.
func (o *optimizer) planBody(pb *planBuilder, body *ir.Body, req requiredProperties) []ir.Clause {
	if len(body.Parts) == 1 && !body.Distinct {
		return o.planQueryPart(pb, body.Parts[0].Clauses, req)
	}
	o.planUnion(pb, body, req)
	return []ir.Clause{&ir.Call{Body: body}}
}

func (o *optimizer) planQueryPart(pb *planBuilder, clauses []ir.Clause, last requiredProperties) []ir.Clause {
	return o.planClauses(pb, o.rewriteClauses(clauses, last.live), last)
}

func (o *optimizer) planClauses(pb *planBuilder, clauses []ir.Clause, last requiredProperties) []ir.Clause {
	required := o.deriveRequiredProperties(clauses, last)
	for i := 0; i < len(clauses) && !o.isStopped(); i++ {
		pb.requireOrder(required[i+1])
		if isVolatile(clauses[i]) {
			o.flattenMultiplicities(pb)
		}
		if cheaper := o.findCheaperRewrite(pb, clauses[i:], required[i:]); cheaper != nil {
			clauses = slices.Concat(clauses[:i], cheaper)
			required = o.deriveRequiredProperties(clauses, last)
		}
		switch c := clauses[i].(type) {
		case *ir.Match:
			i += o.planMatch(pb, clauses[i:], required[i:]) - 1
		case *ir.Project:
			o.planProject(pb, c)
		case *ir.Filter:
			o.planFilter(pb, c)
		case *ir.ProcedureCall:
			o.planProcedureCall(pb, c, required[i+1])
		case *ir.Unwind:
			list := o.planSubqueries(c.List, pb.rows)
			pb.order = max(pb.order, listOrder)
			pb.requireOrder(required[i+1])
			length := o.estimateListLength(list)
			pb.addStep(&plan.Unwind{Var: c.Var, List: list}, pb.rows*length, o.estimateExprCost(list)+3*length)
			pb.markFanOut()
		case *ir.Aggregate:
			pb.requireOrder(required[i])
			o.planAggregate(pb, c, required[i+1])
		case *ir.Sort:
			o.planPartitionedTopK(pb, c, clauses[i+1:], last.live)
			o.planSort(pb, c, clauses[i+1:], required[i+1])
		case *ir.Limit:
			pb.requireOrder(required[i])
			o.planLimit(pb, c)
			pb.markAssigned(required[i+1].live.sorted()...)
		case *ir.Call:
			o.planCall(pb, c, required[i+1])
		}
	}
	return clauses
}

// estimateClauses returns the cost of clauses after the steps of pb. It changes neither o nor pb.
func (o *optimizer) estimateClauses(pb *planBuilder, clauses []ir.Clause, req requiredProperties) float64 {
	fork, builder := o.newFork(), *pb
	fork.isAlternative, builder.steps, builder.dictionarySizes = true, nil, nil
	fork.planClauses(&builder, clauses, req)
	return builder.getTotalCost() + 2*builder.rows
}

func (o *optimizer) planFilter(pb *planBuilder, c *ir.Filter) {
	predicate := o.planSubqueriesAfter(pb, c.Predicate)
	pb.addStep(&plan.Filter{Predicate: predicate}, pb.rows*guessSelectivity(predicate), o.estimateExprCost(predicate))
}

func (o *optimizer) planProject(pb *planBuilder, c *ir.Project) {
	if o.lookUpVar(c.Var).isDictionaryKey && o.planDictionaryEncode(pb, c.Var, c.Expr, false) {
		return
	}
	e := o.planSubqueriesAfter(pb, c.Expr)
	if e.Type.Kind == value.List {
		o.editVar(c.Var).listLength = o.estimateListLength(e)
	}
	pb.addStep(&plan.Project{Var: c.Var, Expr: e}, pb.rows, o.estimateExprCost(e))
	pb.markAssigned(c.Var)
}

func (o *optimizer) planSort(pb *planBuilder, c *ir.Sort, later []ir.Clause, req requiredProperties) {
	pb.order = sortOrder
	pb.requireOrder(req)
	sort, rows, costPerRow := &plan.Sort{Keys: slices.Clone(c.Keys), HasMultiplicities: pb.hasMultiplicities}, pb.rows, 40.0
	for i, key := range c.Keys {
		sort.Keys[i].Expr = o.planSubqueries(key.Expr, pb.rows)
	}
	if sort.Top = o.findTopKLimit(pb, later); sort.Top != nil {
		rows, costPerRow = min(rows, o.estimateInt(sort.Top.Skip, 0)+o.estimateInt(sort.Top.Count, rows)), 1
		o.pushDownThreshold(pb, sort)
	}
	pb.addStep(sort, rows, costPerRow+o.estimateExprCost(sort.Keys[0].Expr))
}

func (o *optimizer) planLimit(pb *planBuilder, c *ir.Limit) {
	o.flattenMultiplicities(pb)
	rows := min(pb.rows, o.estimateInt(c.Count, pb.rows)*max(pb.inputRows, 1))
	if pb.order == noOrder && (c.Skip != nil || 100*rows < pb.rows) {
		// A single worker makes SKIP deterministic, and is fast enough when the limit is a small fraction of the rows.
		for _, step := range slices.Backward(pb.steps) {
			step.Ordered = true
			if plan.IsBlocking(step.Op) {
				break
			}
		}
		pb.preservesOrder = true
	}
	pb.addStep(&plan.Limit{Skip: c.Skip, Count: c.Count}, rows, 1)
	if c.Count != nil && c.Count.Op == ir.Const && o.estimateInt(c.Count, 2) <= 1 && pb.outerRowID == 0 {
		pb.isSingleRow = true
	}
}
