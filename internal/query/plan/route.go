package plan

import (
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Route is an edge partition traversed in one direction.
type Route struct {
	Partition *graph.EdgePartition
	Reverse   bool
	// SkipLoops is set on the second direction of an undirected hop, which would otherwise match each self-loop twice.
	SkipLoops bool
	// Subset, if not nil, holds the edges of Partition that can match.
	Subset *EdgeSubset
}

// HasSameEdges reports whether r and other traverse the same partition in the same direction.
func (r Route) HasSameEdges(other Route) bool {
	return r.Partition == other.Partition && r.Reverse == other.Reverse
}

// Source returns the table that the route starts from.
func (r Route) Source() *graph.NodeTable {
	if r.Reverse {
		return r.Partition.To
	}
	return r.Partition.From
}

// Target returns the table that the route leads to.
func (r Route) Target() *graph.NodeTable {
	if r.Reverse {
		return r.Partition.From
	}
	return r.Partition.To
}

// Traversal is a hop in the direction in which it is executed, with all of its routes.
type Traversal struct {
	From, To ir.Var
	Rel      ir.Var // zero unless something reads the relationship
	Dir      ir.Direction
	Routes   []Route
	// VisitedEdges is the estimated number of edges visited, and Edges is the total edge count of Routes.
	VisitedEdges, Edges float64
}

// Indexed reports whether every route has a CSR, so that no relationship table is joined.
func (l *Traversal) Indexed() bool {
	for _, route := range l.Routes {
		if !route.Partition.Rel.Indexed {
			return false
		}
	}
	return true
}

// Span returns the range of node IDs that covers tables.
func Span(g *graph.Snapshot, tables value.Tables) (lo, span uint32) {
	if len(tables) == 0 {
		return 0, 0
	}
	first, last := g.Nodes[tables[0]], g.Nodes[tables[len(tables)-1]]
	return first.Base, last.Base + last.Count - first.Base
}

// SpanOf returns the range of node IDs that covers the targets of routes, and with includeSources their sources.
func SpanOf(g *graph.Snapshot, routes []Route, includeSources bool) (lo, span uint32) {
	var tables value.Tables
	for _, route := range routes {
		if tables = tables.Union(value.Tables{route.Target().ID}); includeSources {
			tables = tables.Union(value.Tables{route.Source().ID})
		}
	}
	return Span(g, tables)
}
