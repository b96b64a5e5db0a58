//go:build cgo

package main

// #include "native.h"
import "C"

import (
	"cmp"
	"context"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/query/syntax"
)

// outline holds the names in a query's MATCH clauses, with repetitions, and the columns that it returns.
type outline struct {
	NodeVariables         []string `json:"node_variables"`
	RelationshipVariables []string `json:"relationship_variables"`
	Labels                []string `json:"labels"`
	Types                 []string `json:"types"`
	// Columns has an item for each column of the final RETURN, which is nil unless the column is a property of a variable.
	// It is empty for a UNION and for RETURN *.
	Columns []*propertyColumn `json:"columns"`
}

type propertyColumn struct {
	Variable string `json:"variable"`
	Property string `json:"property"`
	Offset   int    `json:"offset"` // of the variable in the query's text, in bytes
}

// quiver_outline_query replies with the outline of a query. It needs no engine.
//
//export quiver_outline_query
func quiver_outline_query(out *C.QuiverCall, request *C.char, size C.size_t) C.int {
	text := copyText(request, size)
	return runWithRecovery(func() reply {
		statement, err := syntax.Parse(text)
		if err != nil {
			return reply{err: cmp.Or(explainOnEmptyGraph(text), err)}
		}
		var o outline
		o.addPatterns(statement.Query)
		o.addColumns(statement.Query)
		return reply{value: o}
	}).deliverTo(out)
}

// explainOnEmptyGraph returns the engine's error for text. Unlike the parser's, it has a line, a column and an excerpt.
func explainOnEmptyGraph(text string) error {
	e, err := quiver.Open(context.Background(), quiver.Config{})
	if err != nil {
		return err
	}
	defer e.Close()
	_, err = e.Explain(context.Background(), text, nil)
	return err
}

func (o *outline) addPatterns(query *syntax.Query) {
	for _, part := range query.Parts {
		for _, clause := range part.Clauses {
			switch c := clause.(type) {
			case *syntax.Match:
				for _, path := range c.Paths {
					o.addPath(path)
				}
			case *syntax.Subquery:
				o.addPatterns(c.Query)
			case *syntax.Nested:
				o.addPatterns(c.Query)
			}
		}
	}
}

func (o *outline) addPath(path *syntax.Path) {
	for _, node := range path.Nodes {
		o.NodeVariables, o.Labels = appendName(o.NodeVariables, node.Name), appendLabels(o.Labels, node.Labels)
	}
	for _, hop := range path.Hops {
		o.RelationshipVariables, o.Types = appendName(o.RelationshipVariables, hop.Name), appendLabels(o.Types, hop.Labels)
		if hop.Group != nil {
			o.addPath(hop.Group)
		}
	}
}

func appendName(names []string, name syntax.Name) []string {
	if name.Pos == 0 {
		return names
	}
	return append(names, name.Text)
}

func appendLabels(names []string, labels *syntax.Labels) []string {
	if labels == nil {
		return names
	}
	if labels.Op == syntax.Label {
		return append(names, labels.Name.Text)
	}
	for _, operand := range labels.Args {
		names = appendLabels(names, operand)
	}
	return names
}

func (o *outline) addColumns(query *syntax.Query) {
	clauses := query.Parts[0].Clauses
	projection, ok := clauses[len(clauses)-1].(*syntax.Projection)
	if !ok || projection.Star || len(query.Parts) > 1 {
		return
	}
	o.Columns = make([]*propertyColumn, len(projection.Items))
	for i, item := range projection.Items {
		if e := item.Expr; e.Op == syntax.Property && e.Args[0].Op == syntax.Variable {
			o.Columns[i] = &propertyColumn{Variable: e.Args[0].Name, Property: e.Name, Offset: int(e.Args[0].Pos) - 1}
		}
	}
}
