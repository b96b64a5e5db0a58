package sparksql

import (
	"fmt"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// translateWith returns the value of e where v is x.
func (t *translator) translateWith(vars scope, v ir.Var, x operand, e *ir.Expr) operand {
	vars[v] = x
	defer delete(vars, v)
	return t.translateExpr(vars, e)
}

// translateBinding returns the value of an expression that assigns e.Var.
func (t *translator) translateBinding(vars scope, e *ir.Expr) operand {
	x := t.translateExpr(vars, e.Args[0])
	var resultType dataType
	formatResult := func(item operand) string {
		result := t.translateWith(vars, e.Var, item, e.Args[len(e.Args)-1])
		resultType = result.typ
		return t.getSQL(result)
	}
	formatCondition := func(item operand) string { return t.getCondition(t.translateWith(vars, e.Var, item, e.Args[1])) }
	switch {
	case e.Op == ir.Bind:
		sql := t.bindOnce(x, formatResult)
		return newOperand(resultType, sql)
	case isNull(x):
		return x
	case x.typ.kind != value.List:
		return t.refuse("a loop over a value of type %v", x.typ)
	}
	switch e.Op {
	case ir.All:
		return newBoolean(t.mapItems("forall", x, formatCondition))
	case ir.Some:
		return newBoolean(t.mapItems("exists", x, formatCondition))
	case ir.Single:
		const template = "CASE WHEN size(filter($1, item -> item)) > 1 THEN false " +
			"WHEN forall($1, item -> item IS NOT NULL) THEN array_contains($1, true) END"
		return newBoolean(t.expand(template, t.mapItems("transform", x, formatCondition)))
	case ir.Reduce:
		return t.translateReduce(vars, e, x)
	}
	if condition := e.Args[1]; condition.Op != ir.Const || !condition.Value.Bool() {
		x = newOperand(x.typ, t.mapItems("filter", x, formatCondition))
	}
	sql := t.mapItems("transform", x, formatResult)
	return newOperand(newListType(resultType), sql)
}

// translateReduce widens the accumulator's type until the step preserves it.
func (t *translator) translateReduce(vars scope, e *ir.Expr, list operand) operand {
	const maxAttempts = 3
	initial, accumulator, item := t.translateExpr(vars, e.Args[1]), t.newName("x"), t.newName("x")
	defer delete(vars, e.Acc)
	typ := initial.typ
	for range maxAttempts {
		vars[e.Acc] = newOperand(typ, accumulator)
		step := t.translateWith(vars, e.Var, newOperand(*list.typ.item, item), e.Args[2])
		widened := t.unify(typ, step.typ)
		if widened.equals(typ) {
			return newOperand(typ, fmt.Sprintf("aggregate(%s, %s, (%s, %s) -> %s)",
				t.getSQL(list), t.convert(initial, typ), accumulator, item, t.convert(step, typ)))
		}
		typ = widened
	}
	return t.refuse("the accumulator of reduce() has no fixed type")
}
