package analyze

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

func newConstant(v value.Value) *ir.Expr {
	return &ir.Expr{Op: ir.Const, Value: v, Type: value.TypeOf(v)}
}

func newNull() *ir.Expr { return newConstant(value.Value{}) }

func newInt(i int64) *ir.Expr { return newConstant(value.OfInt(i)) }

func newBool(b bool) *ir.Expr { return newConstant(value.OfBool(b)) }

func newNot(e *ir.Expr) *ir.Expr { return ir.NewPredicate(ir.Not, e) }

func newOperation(op ir.Op, t value.Type, args ...*ir.Expr) *ir.Expr {
	return &ir.Expr{Op: op, Type: t, Args: args}
}

func newItem(list, index *ir.Expr) *ir.Expr {
	return newOperation(ir.Item, getItemType(list.Type), list, index)
}

// newSublist drops the Arrow type of list, which may have a fixed length.
func newSublist(list, from, to *ir.Expr) *ir.Expr {
	return newOperation(ir.Range, value.ListOf(getItemType(list.Type)), list, from, to)
}

func newBind(v ir.Var, to, body *ir.Expr) *ir.Expr {
	return &ir.Expr{Op: ir.Bind, Type: body.Type, Var: v, Args: []*ir.Expr{to, body}}
}

func newForAll(v ir.Var, list, condition *ir.Expr) *ir.Expr {
	e := ir.NewPredicate(ir.All, list, condition)
	e.Var = v
	return e
}

// combinePredicates combines one or more operands with op, which is And or Or, and flattens nested uses of op.
func combinePredicates(op ir.Op, operands ...*ir.Expr) *ir.Expr {
	if len(operands) == 1 {
		return operands[0]
	}
	args := make([]*ir.Expr, 0, len(operands))
	for _, operand := range operands {
		if operand.Op == op {
			args = append(args, operand.Args...)
		} else {
			args = append(args, operand)
		}
	}
	return ir.NewPredicate(op, args...)
}

func splitConjuncts(e *ir.Expr) []*ir.Expr {
	if e.Op == ir.And {
		return e.Args
	}
	return []*ir.Expr{e}
}

// readsFrom reports whether e reads a variable numbered first or higher.
func readsFrom(e *ir.Expr, first ir.Var) (found bool) {
	e.Reads(func(v ir.Var) { found = found || v >= first })
	return found
}

// evaluateOnce returns the expression that body builds from a reference to e, such that e is evaluated once.
func (a *analyzer) evaluateOnce(e *ir.Expr, body func(*ir.Expr) *ir.Expr) *ir.Expr {
	if e.Op == ir.Const || e.Op == ir.Param || e.Op == ir.Read || e.Op == ir.Property && e.Args[0].Op == ir.Read {
		return body(e)
	}
	v := a.newVar("", e.Type)
	return newBind(v, e, body(a.readVar(v)))
}
