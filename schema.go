package quiver

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/compute/aggregate"
	"github.com/quivergraph/quiver/internal/compute/function"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Schema describes a graph's labels, relationship types and properties. Labels and types are sorted by name.
type Schema struct {
	Labels   []ElementSchema `json:"labels"`
	Types    []ElementSchema `json:"types"`
	Patterns []Pattern       `json:"patterns"`
	// PropertyKeys are the names of all properties, those of tables with no label included.
	PropertyKeys []string `json:"property_keys"`
	// Indexes are the full-text and vector indexes, in the order of [Config.Indexes].
	Indexes []SearchIndex `json:"indexes,omitempty"`
}

// ElementSchema describes the nodes with one label, or the relationships of one type.
type ElementSchema struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
	// Also lists the other labels that all of these nodes have.
	Also       []string   `json:"also,omitempty"`
	Properties []Property `json:"properties"`
}

// Property is a property that some or all of those elements' tables have.
type Property struct {
	Name string `json:"name"`
	// Type is its Cypher type, such as INTEGER or LIST<FLOAT>. It is ANY if the tables disagree.
	Type string `json:"type"`
	// Key is whether it is a node table's key.
	Key bool `json:"key,omitempty"`
}

// Pattern counts the relationships of one type between two kinds of node.
type Pattern struct {
	// From and To are a node table's labels in Cypher syntax, such as "Post:Message". They are empty if it has none.
	From  string `json:"from"`
	Type  string `json:"type"`
	To    string `json:"to"`
	Count int    `json:"count"`
}

// Schema returns the graph's labels, relationship types and patterns. Its counts are exact, so with lazy indexes
// it first scans the relationship tables, after which [Engine.Stats] is complete too.
func (e *Engine) Schema(ctx context.Context) (schema Schema, err error) {
	defer recoverToPublicError(&err, "")
	var c call
	if err := c.begin(ctx, e); err != nil {
		return schema, err
	}
	defer c.end()
	g := c.graph
	_, err = g.Stats(c.ctx)
	if err != nil {
		return schema, err
	}
	schema.PropertyKeys = slices.Clone(g.PropertyKeys())
	for _, index := range g.SearchIndexes {
		described := SearchIndex(*index.Spec)
		described.Properties = slices.Clone(described.Properties)
		schema.Indexes = append(schema.Indexes, described)
	}
	for _, label := range slices.Sorted(slices.Values(g.Labels())) {
		always, sometimes := g.WithLabel(label)
		nodes, element := value.Type{Kind: value.Node, Tables: always.Union(sometimes)}, ElementSchema{Name: label}
		for i, id := range nodes.Tables {
			table := g.Nodes[id]
			if i == 0 {
				element.Also = slices.Clone(table.Labels)
			}
			element.Also = slices.DeleteFunc(element.Also, func(other string) bool {
				return other == label || !slices.Contains(table.Labels, other)
			})
			element.Count += int(math.Round(table.LabelFraction(label) * float64(table.Count)))
			element.addProperties(g, nodes, table.Properties(), table.Key)
		}
		element.Also = append([]string(nil), element.Also...) // nil if there are none
		schema.Labels = append(schema.Labels, element)
	}
	edgeCounts, err := countEdgesByType(c.ctx, g)
	if err != nil {
		return Schema{}, err
	}
	for _, name := range slices.Sorted(slices.Values(g.RelTypes())) {
		rels, element := value.Type{Kind: value.Rel, Tables: g.WithType(name).Union(g.WithRowType(name))}, ElementSchema{Name: name}
		var patterns []Pattern
		for _, id := range rels.Tables {
			element.addProperties(g, rels, g.Rels[id].Properties(), "")
			for _, partition := range g.Rels[id].Partitions {
				edgeCount := edgeCounts[partition.ID][name]
				// An endpoint's label may cover a pair of tables that no row joins.
				if element.Count += edgeCount; edgeCount > 0 || len(g.Rels[id].Partitions) == 1 && !g.Rels[id].HasUnmatchedLabel() {
					patterns = addPattern(patterns, partition, name, edgeCount)
				}
			}
		}
		schema.Patterns = append(schema.Patterns, patterns...)
		schema.Types = append(schema.Types, element)
	}
	return schema, nil
}

func (s *ElementSchema) addProperties(g *graph.Snapshot, elements value.Type, columns []*source.Column, key string) {
	for _, column := range columns {
		if !slices.ContainsFunc(s.Properties, func(p Property) bool { return p.Name == column.Name }) {
			t, _ := g.PropertyType(elements, column.Name)
			s.Properties = append(s.Properties, Property{Name: column.Name, Type: t.String(), Key: key != "" && column.Name == key})
		}
	}
}

// countEdgesByType returns the number of edges of each type, by partition.
func countEdgesByType(ctx context.Context, g *graph.Snapshot) (counts []map[string]int, _ error) {
	reader := g.NewReader(ctx, nil)
	defer reader.Close()
	for _, partition := range g.Partitions {
		byType, err := partition.CountEdgesByType(reader)
		if err != nil {
			return nil, err
		}
		counts = append(counts, byType)
	}
	return counts, nil
}

// addPattern adds edgeCount edges of partition to patterns, which all have the type typeName.
func addPattern(patterns []Pattern, partition *graph.EdgePartition, typeName string, edgeCount int) []Pattern {
	from, to := value.QuoteNames(partition.From.Labels), value.QuoteNames(partition.To.Labels)
	i := slices.IndexFunc(patterns, func(p Pattern) bool { return p.From == from && p.To == to })
	if i < 0 {
		i, patterns = len(patterns), append(patterns, Pattern{From: from, Type: typeName, To: to})
	}
	patterns[i].Count += edgeCount
	return patterns
}

// Function describes a function of the language, for help and completion.
type Function struct {
	Name, Signature, Doc string
	Aggregate            bool
}

// Functions returns every function and aggregate, sorted by name.
func Functions() (all []Function) {
	for _, f := range function.All() {
		all = append(all, Function{f.Name, f.Signature, f.Doc, false})
	}
	for _, f := range aggregate.All() {
		all = append(all, Function{f.Name, f.Signature, f.Doc, true})
	}
	slices.SortStableFunc(all, func(a, b Function) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Keywords returns the language's keywords, in upper case and sorted.
func Keywords() []string { return slices.Clone(syntax.Keywords()) }
