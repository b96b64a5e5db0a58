package analyze

import (
	"fmt"
	"strings"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

type printer struct {
	query *ir.Query
	graph *graph.Snapshot
}

func formatList[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}

func selectTextIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (p printer) formatVar(v ir.Var) string { return fmt.Sprintf("%s#%d", p.query.Vars[v].Name, v) }

func (p printer) formatTables(kind value.Kind, tables value.Tables) string {
	return (&analyzer{graph: p.graph}).formatTables(value.Type{Kind: kind, Tables: tables})
}

func (p printer) formatType(t value.Type) string {
	text := t.Kind.String()
	switch {
	case t.Kind == value.Node || t.Kind == value.Rel:
		text += "(" + p.formatTables(t.Kind, t.Tables) + ")"
	case t.Kind == value.List:
		text += "<" + p.formatType(*t.Elem) + ">"
	case t.Fields != nil:
		text += "{" + formatList(t.Fields, func(f value.Field) string { return f.Name + ": " + p.formatType(f.Type) }) + "}"
	}
	if t.Arrow != nil {
		text += "/" + t.Arrow.Name()
	}
	return text
}

func (p printer) formatBody(b *ir.Body, separator string) string {
	var lines []string
	for _, part := range b.Parts {
		for _, clause := range part.Clauses {
			lines = append(lines, p.formatClause(clause))
		}
		lines = append(lines, strings.TrimSpace("out "+formatList(part.Out, p.formatVar)))
	}
	if len(b.Parts) > 1 {
		lines = append(lines, selectTextIf(b.Distinct, "distinct ")+"union "+formatList(b.Out, p.formatVar))
	}
	return strings.Join(lines, separator)
}

func (p printer) formatClause(clause ir.Clause) string {
	switch c := clause.(type) {
	case *ir.Match:
		return "match " + formatList(c.Nodes, func(n ir.Node) string {
			return selectTextIf(n.Bound, "bound ") + p.formatVar(n.Var) + ":" + p.formatTables(value.Node, n.Tables)
		}) + selectTextIf(c.Hops != nil, " by ") + formatList(c.Hops, p.formatHop)
	case *ir.ProcedureCall:
		return "procedure " + c.Procedure.Name + "(" + formatList(c.Args, p.formatExpr) + ") yield " + formatList(c.Vars, p.formatVar)
	case *ir.Unwind:
		return "unwind " + p.formatExpr(c.List) + " as " + p.formatVar(c.Var)
	case *ir.Project:
		return "let " + p.formatVar(c.Var) + " = " + p.formatExpr(c.Expr)
	case *ir.Filter:
		return "filter " + p.formatExpr(c.Predicate)
	case *ir.Aggregate:
		return "aggregate [" + formatList(c.Keys, p.formatVar) + "] [" + formatList(c.Calls, func(call ir.AggregateCall) string {
			return fmt.Sprintf("%s = %s(%s%s)", p.formatVar(call.Var), call.Func.Name, selectTextIf(call.Distinct, "distinct "),
				formatList(call.Args, p.formatExpr))
		}) + "]"
	case *ir.Sort:
		return "sort " + formatList(c.Keys, func(key ir.SortKey) string { return p.formatExpr(key.Expr) + selectTextIf(key.Descending, " desc") })
	case *ir.Limit:
		return "slice " + p.formatExpr(c.Skip) + ", " + p.formatExpr(c.Count)
	}
	call := clause.(*ir.Call)
	return selectTextIf(call.Optional, "optional ") + "call {" + p.formatBody(call.Body, "; ") + "}"
}

func (p printer) formatHop(h ir.Hop) string {
	text := p.formatVar(h.Var) + ":" + p.formatTables(value.Rel, h.Tables)
	if c := h.VarLength; c != nil {
		text += fmt.Sprint("*", c.Min, "..", selectTextIf(c.Max != ir.Unbounded, fmt.Sprint(c.Max)),
			selectTextIf(c.Search != ir.AllTrails, " shortest"))
		if c.RelPredicate != nil {
			text += " each " + p.formatVar(c.RelVar) + " " + p.formatExpr(c.RelPredicate)
		}
		for i := 0; c.Pattern != nil && i < len(c.Pattern.Segments); i++ {
			for _, predicate := range c.Pattern.Segments[i].Predicates {
				text += " where " + p.formatExpr(predicate)
			}
		}
	}
	return p.formatVar(h.From) + selectTextIf(h.Dir == ir.In, "<") + "-[" + text + "]-" +
		selectTextIf(h.Dir == ir.Out, ">") + p.formatVar(h.To)
}

var opNames = map[ir.Op]string{
	ir.HasLabel: "has", ir.Cast: "cast", ir.Item: "item", ir.Range: "sublist", ir.And: "and", ir.Or: "or", ir.Not: "not",
	ir.IsNull: "isNull", ir.Equal: "eq", ir.NotEqual: "ne", ir.Less: "lt", ir.LessEqual: "le", ir.InList: "in", ir.StartsWith: "starts",
	ir.Add: "add", ir.Subtract: "sub", ir.Case: "case", ir.Bind: "bind", ir.MakeList: "list", ir.MakeMap: "map", ir.MakePath: "path",
	ir.Comprehension: "for", ir.All: "all", ir.Some: "some", ir.Exists: "exists", ir.Count: "count", ir.Collect: "collect",
}

func (p printer) formatExpr(e *ir.Expr) string {
	switch {
	case e == nil:
		return "_"
	case e.Op == ir.Const:
		return e.Value.String()
	case e.Op == ir.Param:
		return "$" + p.query.Params[e.Index]
	case e.Op == ir.Read:
		return p.formatVar(e.Var)
	case e.Op == ir.Property:
		return p.formatExpr(e.Args[0]) + "." + e.Name
	case e.Op == ir.Apply:
		return e.Func.Name + "(" + formatList(e.Args, p.formatExpr) + ")"
	case e.Body != nil:
		return opNames[e.Op] + "{" + p.formatBody(e.Body, "; ") + "}"
	}
	return opNames[e.Op] + e.Name + "(" + selectTextIf(e.Var != 0, p.formatVar(e.Var)+": ") + formatList(e.Args, p.formatExpr) + ")"
}
