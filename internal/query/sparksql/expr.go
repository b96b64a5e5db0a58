package sparksql

import (
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// maxExprDepth keeps an expression well within the stack of Spark's parser.
const maxExprDepth = 200

// scope holds the variables that an expression can read.
type scope = map[ir.Var]operand

// translateExpr returns the value of e, which holds nothing that needsJoin.
func (t *translator) translateExpr(vars scope, e *ir.Expr) operand {
	outerPos := t.pos
	t.setPos(e.Pos)
	t.exprDepth++
	defer func() { t.pos, t.exprDepth = outerPos, t.exprDepth-1 }()
	switch {
	case !t.canContinue():
		return newNull()
	case t.isFoldable(e):
		return t.newLiteral(t.evaluateConstant(e, lateTime))
	case t.exprDepth > maxExprDepth:
		return t.refuse("the expression nests more than %d operations", maxExprDepth)
	case e.Op == ir.Read:
		return vars[e.Var]
	case e.Var != 0:
		return t.translateBinding(vars, e)
	case e.Op == ir.Property && e.Args[0].Type.Kind == value.Duration:
		return t.translateDurationField(vars, e)
	}
	return t.translateOperation(e, t.translateExprs(vars, e.Args))
}

func (t *translator) translateExprs(vars scope, exprs []*ir.Expr) (operands []operand) {
	for _, e := range exprs {
		operands = append(operands, t.translateExpr(vars, e))
	}
	return operands
}

func (t *translator) translateOperation(e *ir.Expr, args []operand) operand {
	switch e.Op {
	case ir.And, ir.Or, ir.Xor, ir.Not:
		return t.translateLogic(e.Op, args)
	case ir.IsNull:
		return newBoolean("(" + t.getNullIndicator(args[0]) + " IS NULL)")
	case ir.Equal:
		return newBoolean(t.formatEqual(args[0], args[1]))
	case ir.NotEqual:
		return newBoolean("(NOT " + t.formatEqual(args[0], args[1]) + ")")
	case ir.Less:
		return newBoolean(t.formatOrdering("<", args[0], args[1]))
	case ir.LessEqual:
		return newBoolean(t.formatOrdering("<=", args[0], args[1]))
	case ir.InList:
		return t.translateIn(args[0], args[1])
	case ir.Case:
		return t.translateCase(args)
	case ir.Coalesce:
		converted, typ := t.convertAll(args)
		return newOperand(typ, "coalesce("+strings.Join(converted, ", ")+")")
	case ir.MakeList:
		return t.makeList(args)
	case ir.MakeMap:
		return t.makeMap(e.Names, args)
	case ir.MakePath:
		return t.makePath(args)
	case ir.Apply:
		return t.translateFunction(e.Func.Name, args)
	}
	if slices.ContainsFunc(args, isNull) {
		return newNull()
	}
	switch e.Op {
	case ir.Property:
		return t.translateProperty(args[0], e.Name)
	case ir.HasLabel:
		return t.translateHasLabel(args[0], e.Name)
	case ir.Cast:
		if args[0].typ.kind != e.Type.Kind {
			return t.refuse("a value of type %v is used as a %v", args[0].typ, e.Type.Kind)
		}
		return args[0]
	case ir.Item, ir.Range:
		return t.translateSubscript(args)
	case ir.StartsWith, ir.EndsWith, ir.Contains, ir.Matches:
		return t.translateStringPredicate(e.Op, args[0], args[1])
	case ir.Negate:
		if !args[0].typ.kind.IsNumber() {
			return t.refuse("negating a value of type %v", args[0].typ)
		}
		return t.apply(args[0].typ, "negative($1)", args[0])
	}
	return t.translateArithmetic(e.Op, args[0], args[1])
}

func isNull(x operand) bool { return x.typ.kind == value.Null }

// getCondition returns x, which must be a boolean.
func (t *translator) getCondition(x operand) string {
	if x.typ.kind != value.Bool && !isNull(x) {
		x = t.refuse("a value of type %v is used as a condition", x.typ)
	}
	return t.convert(x, booleanType)
}

func (t *translator) translateLogic(op ir.Op, args []operand) operand {
	conditions := make([]string, len(args))
	for i, arg := range args {
		conditions[i] = t.getCondition(arg)
	}
	switch op {
	case ir.And:
		return newBoolean(formatJunction("AND", conditions))
	case ir.Or:
		return newBoolean(formatJunction("OR", conditions))
	case ir.Not:
		return newBoolean("(NOT " + conditions[0] + ")")
	}
	return newBoolean(strings.Repeat("(", len(args)-1) + conditions[0] + " <> " + strings.Join(conditions[1:], ") <> ") + ")")
}

func (t *translator) translateCase(args []operand) operand {
	var branches []operand
	for i := 1; i < len(args); i += 2 {
		branches = append(branches, args[i])
	}
	results, typ := t.convertAll(append(branches, args[len(args)-1]))
	parts := []string{"CASE"}
	for i := range branches {
		parts = append(parts, "WHEN", t.getCondition(args[2*i]), "THEN", results[i])
	}
	return newOperand(typ, strings.Join(append(parts, "ELSE", results[len(branches)], "END"), " "))
}

func (t *translator) translateProperty(x operand, name string) operand {
	switch kind := x.typ.kind; {
	case kind == value.Node || kind == value.Rel:
		return t.readProperty(x, name)
	case kind == value.Map:
		if i := slices.IndexFunc(x.typ.entries, func(e entry) bool { return e.key == name }); i >= 0 {
			return t.getEntry(x, i)
		}
		return newNull()
	case kind.HasDate():
		return t.translateInstantField(x, name)
	}
	return t.refuse("reading %s from a value of type %v", value.QuoteName(name), x.typ)
}

func (t *translator) translateHasLabel(x operand, name string) operand {
	switch x.typ.kind {
	case value.Node:
		return newBoolean(t.getField(x, newHasLabelField(name)))
	case value.Rel:
		return newBoolean("(" + t.getField(x, typeField) + " = " + quoteString(name) + ")")
	}
	return t.refuse("testing the labels of a value of type %v", x.typ)
}

// translateSubscript returns list[index] or list[from..to].
func (t *translator) translateSubscript(args []operand) operand {
	list := args[0]
	switch {
	case list.typ.kind != value.List || slices.ContainsFunc(args[1:], func(x operand) bool { return x.typ.kind != value.Int }):
		return t.refuse("only a list can have a computed subscript, which must be an integer")
	case len(args) == 2:
		return t.apply(*list.typ.item, "get($1, try_cast(if($2 < 0, $2 + size($1), $2) AS INT))", args...)
	}
	return t.apply(list.typ, "CASE WHEN $2 IS NOT NULL AND $3 IS NOT NULL THEN "+
		"filter($1, (item, index) -> index >= if($2 < 0, $2 + size($1), $2) AND index < if($3 < 0, $3 + size($1), $3)) END", args...)
}
