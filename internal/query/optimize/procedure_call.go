package optimize

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

const (
	defaultProcedureRows = 10
	procedureCallCost    = 500 // nanoseconds for one call, without its rows
)

func (o *optimizer) planProcedureCall(pb *planBuilder, c *ir.ProcedureCall, req requiredProperties) {
	op := &plan.ProcedureCall{ProcedureCall: *c}
	op.Args = mapSlice(c.Args, func(arg *ir.Expr) *ir.Expr { return o.planSubqueries(arg, pb.rows) })
	rowsPerCall := float64(defaultProcedureRows)
	if c.Procedure.EstimateRows != nil {
		rowsPerCall = max(c.Procedure.EstimateRows(o.Graph), 1)
	}
	if !c.Procedure.Unordered {
		pb.order = max(pb.order, listOrder)
	}
	pb.requireOrder(req)
	pb.addStep(op, pb.rows*rowsPerCall, procedureCallCost+10*rowsPerCall)
	pb.markFanOut()
}
