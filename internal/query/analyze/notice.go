package analyze

import (
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// explainEmpty adds a notice that explains why pattern, which is not narrowed yet, cannot match under the schema.
func (m *matchAnalyzer) explainEmpty(pattern *ir.Match) {
	for _, source := range m.nodes {
		if node := pattern.Nodes[source.index]; len(node.Tables) == 0 {
			if source.Labels != nil {
				m.addNotice("%s matches nothing: no table of that node has these labels", "("+formatElement(source.Element)+")")
			}
			return
		}
	}
	for i, hop := range pattern.Hops {
		from, to := *findNode(pattern, hop.From), *findNode(pattern, hop.To)
		if m.canMatch(hop, from, to) {
			continue
		}
		reason := "no relationship can have that type"
		if len(hop.Tables) > 0 {
			reason = m.describePartitions(hop, from, to)
		}
		if hop.Dir = hop.Dir.Reverse(); m.canMatch(hop, from, to) {
			reason += "; is the direction reversed?"
		}
		m.addNotice("%s%s%s matches nothing: %s", m.formatNode(from), formatHop(m.hops[i].Hop), m.formatNode(to), reason)
		return
	}
	m.addNotice("a pattern matches nothing: its relationships need one of its nodes to be in different tables at once")
}

// canMatch reports whether the schema allows hop in isolation.
func (m *matchAnalyzer) canMatch(hop ir.Hop, from, to ir.Node) bool {
	alone := &ir.Match{Nodes: []ir.Node{from}, Hops: []ir.Hop{hop}}
	if to.Var != from.Var {
		alone.Nodes = append(alone.Nodes, to)
	}
	Narrow(m.graph, alone)
	return !isEmpty(alone)
}

// describePartitions describes the endpoint tables of hop's relationship types, starting with those between the tables of from and to.
func (m *matchAnalyzer) describePartitions(hop ir.Hop, from, to ir.Node) string {
	if hop.VarLength != nil && hop.VarLength.Min > hop.VarLength.Max {
		return "its minimum length is greater than its maximum length"
	}
	ends := from.Tables.Union(to.Tables)
	var adjacent, others []string
	for _, rel := range hop.Tables {
		for _, partition := range m.graph.Rels[rel].Partitions {
			text := partition.Rel.Type + " goes from " + partition.From.Name + " to " + partition.To.Name
			if ends.Has(partition.From.ID) && ends.Has(partition.To.ID) {
				adjacent = append(adjacent, text)
			} else {
				others = append(others, text)
			}
		}
	}
	return joinTruncated(append(adjacent, others...), ", ")
}

// joinTruncated joins the first few distinct texts.
func joinTruncated(texts []string, separator string) string {
	const maxTexts = 4
	if texts = slices.Compact(texts); len(texts) > maxTexts {
		texts = append(texts[:maxTexts], "...")
	}
	return strings.Join(texts, separator)
}

// formatTables names the tables of a node or relationship type.
func (a *analyzer) formatTables(entity value.Type) string {
	var names []string
	for _, table := range entity.Tables {
		if entity.Kind == value.Node {
			names = append(names, a.graph.Nodes[table].Name)
		} else {
			names = append(names, a.graph.Rels[table].Type)
		}
	}
	return joinTruncated(names, "|")
}

func (a *analyzer) formatNode(node ir.Node) string {
	text := a.vars[node.Var].Name
	if len(node.Tables) < len(a.graph.Nodes) {
		text += ":" + a.formatTables(value.Type{Kind: value.Node, Tables: node.Tables})
	}
	return "(" + text + ")"
}

func formatHop(hop *syntax.Hop) string {
	text := formatElement(&hop.Element)
	if hop.Repeated {
		text += "*"
	}
	if text = "-[" + text + "]-"; hop.Left {
		text = "<" + text
	}
	if hop.Right {
		text += ">"
	}
	return text
}

func formatElement(e *syntax.Element) string {
	if e.Labels == nil {
		return e.Name.Text
	}
	return e.Name.Text + ":" + e.Labels.String()
}

// noticeIncomparable adds a notice if the types of left and right determine the result of op, as for a date and a string.
func (a *analyzer) noticeIncomparable(op ir.Op, left, right *ir.Expr) {
	x, y := left.Type.Kind, right.Type.Kind
	if x == value.String || y.IsInstant() && right.Op == ir.Property {
		x, y = y, x
	}
	switch {
	case x == value.Duration && y == x && (op == ir.Less || op == ir.LessEqual):
		a.addNotice("durations have no order, so < is null, as is <= unless they are equal; " +
			"add both to one datetime and compare the results, as in datetime({year: 2000}) + a < datetime({year: 2000}) + b")
	case x == y || x.IsNumber() && y.IsNumber() || !x.HasText() || !y.HasText():
	case x.HasDate() && y.HasDate() && (x == value.Date || y == value.Date):
		timestamp := left
		if left.Type.Kind == value.Date {
			timestamp = right
		}
		rewrite := "apply date() to the " + timestamp.Type.Kind.String()
		if text := a.formatOperand(timestamp); text != "" {
			rewrite = "write date(" + text + ") instead of " + text
		}
		a.addNotice("a %v is never equal to, before or after a %v; %s", x, y, rewrite)
	case x.IsInstant():
		a.addNotice("a %v is never equal to, before or after a %v; convert with %s()", x, y, x.ConstructorName())
	default:
		a.addNotice("%v values are never equal to, below or above %v values; convert one side", x, y)
	}
}

// formatOperand returns the text of a variable, a parameter, a call without arguments or a property of one, and otherwise "".
func (a *analyzer) formatOperand(e *ir.Expr) string {
	switch {
	case e.Op == ir.Read && e.Var != 0 && a.vars[e.Var].Name != "":
		return value.QuoteName(a.vars[e.Var].Name)
	case e.Op == ir.Param:
		return "$" + value.QuoteName(e.Name)
	case e.Op == ir.Apply && len(e.Args) == 0:
		return e.Func.Name + "()"
	case e.Op == ir.Property:
		if owner := a.formatOperand(e.Args[0]); owner != "" {
			return owner + "." + value.QuoteName(e.Name)
		}
	}
	return ""
}
