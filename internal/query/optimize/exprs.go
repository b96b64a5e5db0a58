package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// isConstant reports whether e has the same value for every row of an execution.
func isConstant(e *ir.Expr) bool {
	return !e.Has(func(e *ir.Expr) bool { return e.Body != nil || e.Op == ir.Extern }) && len(findReads(e)) == 0 && !e.Volatile()
}

// asNodeProperty returns the node variable, if e reads a property of one.
func asNodeProperty(e *ir.Expr) (ir.Var, bool) {
	if e.Op == ir.Property && e.Args[0].Op == ir.Read && e.Args[0].Type.Kind == value.Node {
		return e.Args[0].Var, true
	}
	return 0, false
}

// flattenOperands returns the operands of nested op expressions, or e itself if it has another operation.
func flattenOperands(e *ir.Expr, op ir.Op) (all []*ir.Expr) {
	if e.Op != op {
		return []*ir.Expr{e}
	}
	for _, arg := range e.Args {
		all = append(all, flattenOperands(arg, op)...)
	}
	return all
}

// combinePredicates combines the non-nil exprs with op, which is And or Or. It returns nil if there are none.
func combinePredicates(op ir.Op, exprs ...*ir.Expr) *ir.Expr {
	exprs = slices.DeleteFunc(slices.Clone(exprs), func(e *ir.Expr) bool { return e == nil })
	switch len(exprs) {
	case 0:
		return nil
	case 1:
		return exprs[0]
	}
	return ir.NewPredicate(op, exprs...)
}

// isAlias reports whether e is a literal, a parameter, a variable, or a property of a node or relationship variable.
func isAlias(e *ir.Expr) bool {
	if e.Op == ir.Property {
		owner := e.Args[0]
		return owner.Op == ir.Read && (owner.Type.Kind == value.Node || owner.Type.Kind == value.Rel)
	}
	return e.Op == ir.Const || e.Op == ir.Param || e.Op == ir.Read
}

// asSmallInt returns the value of e if it is an integer literal from 0 to maxPartitionedTopK.
func asSmallInt(e *ir.Expr) (n int, ok bool) {
	if e == nil || e.Op != ir.Const || e.Value.Kind() != value.Int || uint64(e.Value.Int()) > maxPartitionedTopK {
		return 0, false
	}
	return int(e.Value.Int()), true
}

func newSubqueryExpr(op ir.Op, body *ir.Body) *ir.Expr {
	kind := value.Int
	if op == ir.Exists {
		kind = value.Bool
	}
	return &ir.Expr{Op: op, Type: value.Of(kind), Body: body}
}

func hasSubquery(e *ir.Expr) bool { return e.Has(func(e *ir.Expr) bool { return e.Body != nil }) }

// exceedsSize reports whether e has more than maxSize operations and operands.
func exceedsSize(e *ir.Expr, maxSize int) bool {
	return e.Has(func(*ir.Expr) bool { maxSize--; return maxSize < 0 })
}

// isOrderedScalar reports whether kind is a number, a string or a date with or without a time.
func isOrderedScalar(kind value.Kind) bool {
	return kind == value.Int || kind == value.Float || kind == value.String || kind.HasDate()
}

// isSameExpr reports whether a and b, which have no subquery and are not volatile, are structurally equal.
func isSameExpr(a, b *ir.Expr) bool {
	return a == b || a.Op == b.Op && a.Var == b.Var && a.Index == b.Index && a.Name == b.Name && a.Func == b.Func &&
		slices.Equal(a.Names, b.Names) && a.Value.Kind() == b.Value.Kind() && value.Same(a.Value, b.Value) &&
		slices.EqualFunc(a.Args, b.Args, isSameExpr)
}
