package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

func (p *printer) writeClauses(indent string, clauses []ir.Clause) {
	for _, clause := range clauses {
		switch c := clause.(type) {
		case *ir.Match:
			p.writeLine(indent, "Match "+p.formatPattern(c))
		case *ir.ProcedureCall:
			p.writeLine(indent, (&ProcedureCall{*c}).describe(p))
		case *ir.Unwind:
			p.writeLine(indent, (&Unwind{Var: c.Var, List: c.List}).describe(p))
		case *ir.Project:
			p.writeLine(indent, (&Project{Var: c.Var, Expr: c.Expr}).describe(p))
		case *ir.Filter:
			p.writeLine(indent, (&Filter{Predicate: c.Predicate}).describe(p))
		case *ir.Aggregate:
			p.writeLine(indent, "Aggregate by=["+p.formatVars(c.Keys)+"] "+formatList(c.Calls, p.formatCall))
		case *ir.Sort:
			p.writeLine(indent, (&Sort{Keys: c.Keys}).describe(p))
		case *ir.Limit:
			p.writeLine(indent, (&Limit{Skip: c.Skip, Count: c.Count}).describe(p))
		case *ir.Call:
			for i, part := range c.Body.Parts {
				p.writeLine(indent, choose(i > 0, "Union", choose(c.Optional, "OptionalApply", "Apply")))
				p.writeClauses(indent+"  ", part.Clauses)
			}
		}
	}
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func (p *printer) formatPattern(m *ir.Match) string {
	var parts []string
	for _, n := range m.Nodes {
		parts = append(parts, p.formatNode(n.Var, n.Tables))
	}
	for _, h := range m.Hops {
		parts = append(parts, p.formatHop(h.From, h.To, h.Dir,
			p.formatVar(h.Var)+p.formatRelTypes(h.Tables)+formatLengthBounds(h.VarLength))+p.formatPathPattern(h.VarLength))
	}
	return strings.Join(parts, ", ")
}

func (p *printer) formatNode(v ir.Var, tables value.Tables) string {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = p.graph.Nodes[table].Name
	}
	return "(" + p.formatVar(v) + ":" + strings.Join(names, "|") + ")"
}

func (p *printer) formatRelTypes(tables value.Tables) string {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = p.graph.Rels[table].Type
	}
	slices.Sort(names)
	return ":" + strings.Join(slices.Compact(names), "|")
}

func (p *printer) formatHop(from, to ir.Var, dir ir.Direction, inside string) string {
	return fmt.Sprintf("(%s)%s[%s]%s(%s)", p.formatVar(from), choose(dir == ir.In, "<-", "-"), inside, choose(dir == ir.Out, "->", "-"),
		p.formatVar(to))
}

func formatLengthBounds(c *ir.VarLength) string {
	if c == nil {
		return ""
	}
	return fmt.Sprintf("*%d..%s", c.Min, choose(c.Max == ir.Unbounded, "", fmt.Sprint(c.Max)))
}

func (p *printer) formatCall(c ir.AggregateCall) string {
	args := choose(len(c.Args) == 0, "*", formatList(c.Args, p.formatExpr))
	return fmt.Sprintf("%s=%s(%s%s)", p.formatVar(c.Var), c.Func.Name, choose(c.Distinct, "DISTINCT ", ""), args)
}
