package plan

import "github.com/quivergraph/quiver/internal/query/ir"

// ProcedureCall runs a procedure for each row, and emits the row with each result.
type ProcedureCall struct{ ir.ProcedureCall }

func (o *ProcedureCall) recordUsage(u *usage) {
	u.evaluate(o.Args...)
	u.assign(o.Vars...)
}

func (o *ProcedureCall) describe(p *printer) string {
	return "ProcedureCall " + o.Procedure.Name + "(" + formatList(o.Args, p.formatExpr) + ") yield=[" + p.formatVars(o.Vars) + "]"
}
