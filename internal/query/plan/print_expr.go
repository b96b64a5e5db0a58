package plan

import (
	"fmt"
	"strings"

	"github.com/quivergraph/quiver/internal/query/ir"
)

var infixes = map[ir.Op]string{
	ir.And: "AND", ir.Or: "OR", ir.Xor: "XOR", ir.Equal: "=", ir.NotEqual: "<>", ir.Less: "<", ir.LessEqual: "<=",
	ir.InList: "IN", ir.StartsWith: "STARTS WITH", ir.EndsWith: "ENDS WITH", ir.Contains: "CONTAINS", ir.Matches: "=~",
	ir.Add: "+", ir.Subtract: "-", ir.Multiply: "*", ir.Divide: "/", ir.Modulo: "%", ir.Power: "^",
}

// layouts are format strings that take the operands in order, followed by the loop variable.
var layouts = map[ir.Op]string{
	ir.Cast: "%s", ir.Item: "%s[%s]", ir.Range: "%s[%s..%s]", ir.Not: "NOT %s", ir.IsNull: "%s IS NULL", ir.Negate: "-%s",
	ir.Bind: "(%[2]s WITH %[1]s AS %[3]s)", ir.Comprehension: "[%[4]s IN %[1]s WHERE %[2]s | %[3]s]",
	ir.All: "all(%[3]s IN %[1]s WHERE %[2]s)", ir.Some: "any(%[3]s IN %[1]s WHERE %[2]s)",
	ir.Single: "single(%[3]s IN %[1]s WHERE %[2]s)", ir.Reduce: "reduce(%[2]s, %[4]s IN %[1]s | %[3]s)",
}

var callNames = map[ir.Op]string{ir.Case: "case", ir.Coalesce: "coalesce", ir.MakePath: "path"}

var subqueryNames = map[ir.Op]string{ir.Exists: "EXISTS", ir.Count: "COUNT", ir.Collect: "COLLECT"}

var externNames = [...]string{Exists: "exists", Count: "count", Collect: "collect", Disjoint: "disjoint"}

// maxExprLength keeps the plans of generated queries readable.
const maxExprLength = 240

func (p *printer) formatVar(v ir.Var) string {
	if name := p.query.Vars[v].Name; name != "" {
		return name
	}
	return fmt.Sprintf("_%d", v)
}

func (p *printer) formatVars(vars []ir.Var) string { return formatList(vars, p.formatVar) }

func formatList[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}

func (p *printer) formatExpr(e *ir.Expr) string {
	text := p.formatFullExpr(e)
	if len(text) > maxExprLength {
		return strings.ToValidUTF8(text[:maxExprLength], "") + "…"
	}
	return text
}

func (p *printer) formatOperand(e *ir.Expr) string {
	if infixes[e.Op] != "" {
		return "(" + p.formatExpr(e) + ")"
	}
	return p.formatExpr(e)
}

func (p *printer) formatFullExpr(e *ir.Expr) string {
	switch e.Op {
	case ir.Const:
		return e.Value.String()
	case ir.Param:
		return "$" + p.query.Params[e.Index]
	case ir.Read:
		return p.formatVar(e.Var)
	case ir.Property:
		return p.formatOperand(e.Args[0]) + "." + e.Name
	case ir.HasLabel:
		return p.formatOperand(e.Args[0]) + ":" + e.Name
	case ir.Apply:
		return e.Func.Name + "(" + formatList(e.Args, p.formatExpr) + ")"
	case ir.MakeList:
		return "[" + formatList(e.Args, p.formatExpr) + "]"
	case ir.MakeMap:
		entries := make([]string, len(e.Args))
		for i, arg := range e.Args {
			entries[i] = e.Names[i] + ": " + p.formatExpr(arg)
		}
		return "{" + strings.Join(entries, ", ") + "}"
	case ir.Exists, ir.Count, ir.Collect:
		return subqueryNames[e.Op] + " {…}"
	case ir.Extern:
		if p.query.Externs[e.Index].Kind == Retry {
			return p.formatExpr(e.Args[0])
		}
		return externNames[p.query.Externs[e.Index].Kind] + "(" + formatList(e.Args, p.formatExpr) + ")"
	}
	if name := callNames[e.Op]; name != "" {
		return name + "(" + formatList(e.Args, p.formatExpr) + ")"
	}
	var texts []string
	var operands []any
	for _, arg := range e.Args {
		text := p.formatOperand(arg)
		texts, operands = append(texts, text), append(operands, text)
	}
	if infix := infixes[e.Op]; infix != "" {
		return strings.Join(texts, " "+infix+" ")
	}
	if e.Var != 0 {
		operands = append(operands, p.formatVar(e.Var))
	}
	return fmt.Sprintf(layouts[e.Op], operands...)
}
