// Package oracle generates random graphs and queries, and evaluates the queries by brute force.
//
// It shares no code with the engine, and favours simple code over speed.
// A value is nil, a bool, an int64, a float64, a string, a []any, a *Node, a *Rel or a *Path.
package oracle

import (
	"fmt"
	"slices"
	"strings"
)

// Names of columns with a fixed role.
const (
	KeyColumn    = "id"
	LabelColumn  = "kind"
	FromColumn   = "src"
	ToColumn     = "dst"
	SerialColumn = "u" // numbers all nodes and relationships, so that they are distinguishable in results
)

// Column is a table's column. Zero is the zero value of its type.
type Column struct {
	Name string
	Zero any
}

// Table is a node table if it has Labels, and otherwise a relationship table.
type Table struct {
	Labels   []string
	Type     string
	From, To string // labels
	Columns  []Column
	Rows     []map[string]any
}

// Has reports whether the table has a column.
func (t Table) Has(column string) bool {
	return slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Name == column })
}

// Graph is a list of tables, and the nodes and relationships that they describe.
type Graph struct {
	Tables []Table
	nodes  []*Node
	rels   []*Rel
}

// Node is a row of a node table.
type Node struct {
	Properties map[string]any
	labels     []string
}

// Rel is a row of a relationship table whose endpoints both exist.
type Rel struct {
	Properties map[string]any
	typ        string
	from, to   *Node
}

// Path has one more node than it has relationships.
type Path struct{ Nodes, Rels []any }

func newGraph(tables []Table) *Graph {
	g := &Graph{Tables: tables}
	type address struct {
		label string
		key   any
	}
	byKey := map[address]*Node{}
	for _, t := range tables { // node tables come first
		for _, row := range t.Rows {
			if t.Labels == nil {
				from, to := byKey[address{t.From, row[FromColumn]}], byKey[address{t.To, row[ToColumn]}]
				if from != nil && to != nil {
					g.rels = append(g.rels, &Rel{Properties: row, typ: t.Type, from: from, to: to})
				}
				continue
			}
			n := &Node{Properties: row, labels: slices.Clone(t.Labels)}
			if label, ok := row[LabelColumn].(string); ok {
				n.labels = append(n.labels, label)
			}
			g.nodes = append(g.nodes, n)
			for _, label := range t.Labels {
				if row[KeyColumn] != nil {
					byKey[address{label, row[KeyColumn]}] = n
				}
			}
		}
	}
	return g
}

// Without returns a copy of g with row removed from table.
func (g *Graph) Without(table, row int) *Graph {
	tables := slices.Clone(g.Tables)
	tables[table].Rows = slices.Delete(slices.Clone(tables[table].Rows), row, row+1)
	return newGraph(tables)
}

// String returns one line for each table.
func (g *Graph) String() string {
	var b strings.Builder
	for _, t := range g.Tables {
		if t.Labels != nil {
			fmt.Fprintf(&b, "(:%s)", strings.Join(t.Labels, ":"))
		} else {
			fmt.Fprintf(&b, "(:%s)-[:%s]->(:%s)", t.From, t.Type, t.To)
		}
		fmt.Fprintf(&b, " %s =", join(t.Columns, ",", func(c Column) string { return c.Name }))
		for _, row := range t.Rows {
			fmt.Fprintf(&b, " (%s)", join(t.Columns, ",", func(c Column) string { return Format(row[c.Name]) }))
		}
		b.WriteString("\n")
	}
	return b.String()
}

func mapSlice[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func join[T any](items []T, separator string, text func(T) string) string {
	return strings.Join(mapSlice(items, text), separator)
}
