package analyze

import (
	"slices"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Narrow removes from the nodes and hops of m, in place, the tables that cannot match under the schema of g (arc consistency).
// m has no matches if a node is left with no table.
func Narrow(g *graph.Snapshot, m *ir.Match) {
	ends := make([][2]*ir.Node, len(m.Hops))
	for i, hop := range m.Hops {
		ends[i] = [2]*ir.Node{findNode(m, hop.From), findNode(m, hop.To)}
	}
	for changed := true; changed; {
		changed = false
		for i := range m.Hops {
			changed = narrowHop(g, &m.Hops[i], ends[i][0], ends[i][1]) || changed
		}
	}
}

func findNode(m *ir.Match, v ir.Var) *ir.Node {
	return &m.Nodes[slices.IndexFunc(m.Nodes, func(n ir.Node) bool { return n.Var == v })]
}

func isEmpty(m *ir.Match) bool {
	return slices.ContainsFunc(m.Nodes, func(n ir.Node) bool { return len(n.Tables) == 0 })
}

// schemaEdge connects two node tables through a relationship table.
type schemaEdge struct{ from, rel, to int }

// narrowHop narrows hop and its ends, and reports whether it removed a table from from or to.
func narrowHop(g *graph.Snapshot, hop *ir.Hop, from, to *ir.Node) bool {
	edges := make([]schemaEdge, 0, 32)
	for _, rel := range hop.Tables {
		for _, partition := range g.Rels[rel].Partitions {
			if hop.Dir&ir.Out != 0 {
				edges = append(edges, schemaEdge{partition.From.ID, rel, partition.To.ID})
			}
			if hop.Dir&ir.In != 0 {
				edges = append(edges, schemaEdge{partition.To.ID, rel, partition.From.ID})
			}
		}
	}
	minLength, maxLength := 1, 1
	if hop.VarLength != nil {
		minLength, maxLength = hop.VarLength.Min, hop.VarLength.Max
	}
	starts := findReachableTables(from.Tables, edges, maxLength-1, func(edge schemaEdge) (int, int) { return edge.from, edge.to })
	ends := findReachableTables(to.Tables, edges, maxLength-1, func(edge schemaEdge) (int, int) { return edge.to, edge.from })
	edges = slices.DeleteFunc(edges, func(edge schemaEdge) bool {
		return maxLength < max(minLength, 1) || !starts.Has(edge.from) || !ends.Has(edge.to) ||
			maxLength == 1 && from == to && edge.from != edge.to
	})
	retainUsed := func(tables *value.Tables, exempt value.Tables, getTable func(schemaEdge) int) bool {
		isUnused := func(table int) bool {
			return !exempt.Has(table) && !slices.ContainsFunc(edges, func(edge schemaEdge) bool { return getTable(edge) == table })
		}
		if !slices.ContainsFunc(*tables, isUnused) {
			return false
		}
		*tables = slices.DeleteFunc(slices.Clone(*tables), isUnused)
		return true
	}
	var zeroLengthTables value.Tables // the tables that can hold a path of length zero
	if minLength == 0 {
		zeroLengthTables = from.Tables.Intersect(to.Tables)
	}
	retainUsed(&hop.Tables, nil, func(edge schemaEdge) int { return edge.rel })
	changed := retainUsed(&from.Tables, zeroLengthTables, func(edge schemaEdge) int { return edge.from })
	return retainUsed(&to.Tables, zeroLengthTables, func(edge schemaEdge) int { return edge.to }) || changed
}

// findReachableTables returns the tables within distance edges of tables.
func findReachableTables(tables value.Tables, edges []schemaEdge, distance int, getEnds func(schemaEdge) (near, far int)) value.Tables {
	for range distance {
		var next value.Tables
		for _, edge := range edges {
			if near, far := getEnds(edge); tables.Has(near) && !tables.Has(far) {
				next = append(next, far)
			}
		}
		if next == nil {
			break
		}
		tables = tables.Union(next)
	}
	return tables
}
