package ir

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/procedure"
)

// ProcedureCall runs Procedure for each row, and joins the row to its results.
type ProcedureCall struct {
	Procedure *procedure.Procedure
	Args      []*Expr // one for each parameter
	Vars      []Var   // one for each column
	Pos       errs.Pos
}

func (*ProcedureCall) clause() {}

// CallsProcedure reports whether b, or the body of one of its Calls, calls a procedure that satisfies predicate.
func (b *Body) CallsProcedure(predicate func(*procedure.Procedure) bool) bool {
	return slices.ContainsFunc(b.Parts, func(part *Part) bool {
		return slices.ContainsFunc(part.Clauses, func(clause Clause) bool {
			switch c := clause.(type) {
			case *ProcedureCall:
				return predicate(c.Procedure)
			case *Call:
				return c.Body.CallsProcedure(predicate)
			}
			return false
		})
	})
}

func isVolatileProcedure(p *procedure.Procedure) bool { return p.Volatile }
