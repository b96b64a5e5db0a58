// Package projection presents a subset of a snapshot as the CSR arrays that package algorithm reads, and caches them.
package projection

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/types/value"
)

// Wildcard selects every label or type.
const Wildcard = "*"

// Orientation is the direction in which relationships are projected.
type Orientation uint8

// The orientations.
const (
	Natural Orientation = iota
	Reverse
	Undirected // both directions
)

// OrientationNames is indexed by Orientation.
var OrientationNames = []string{"NATURAL", "REVERSE", "UNDIRECTED"}

// Aggregation is the treatment of parallel relationships.
type Aggregation uint8

// The aggregations. Except for the first two, they merge parallel relationships into one.
const (
	Default Aggregation = iota
	None
	Single
	Count
	Min
	Max
	Sum
)

// AggregationNames is indexed by Aggregation.
var AggregationNames = []string{"DEFAULT", "NONE", "SINGLE", "COUNT", "MIN", "MAX", "SUM"}

// Definition describes a projection. It is immutable, and valid for any snapshot unless it has captured data.
type Definition struct {
	Nodes []NodeEntry
	Rels  []RelEntry
}

// NodeEntry projects the nodes of one label.
type NodeEntry struct {
	Name, Label string
	Properties  map[string]Property
	Captured    *CapturedNodes // if not nil, replaces Label
}

// RelEntry projects the relationships of one type.
type RelEntry struct {
	Name, Type  string
	Orientation Orientation
	Aggregation Aggregation
	Properties  map[string]Property
	Captured    *CapturedRels // if not nil, replaces Type
}

// Property is a projected property.
type Property struct {
	Source      string      // the name in the graph
	Default     value.Value // replaces null
	Aggregation Aggregation // overrides that of the entry
}

// CapturedNodes holds the nodes that a query produced.
type CapturedNodes struct {
	IDs        []uint32                          // may repeat
	Properties map[string]map[uint32]value.Value // by Property.Source and node
}

// CapturedRels holds the relationships that a query produced.
type CapturedRels struct {
	From, To []uint32
	// Properties is indexed by Property.Source and relationship. A list may be short; a missing value is NaN.
	Properties map[string][]float64
}

// IsUndirected reports whether every relationship is projected in both directions.
func (d Definition) IsUndirected() bool {
	return !slices.ContainsFunc(d.Rels, func(e RelEntry) bool { return e.Orientation != Undirected })
}

// getAggregation returns the aggregation of the weight property, or with no weight one that merges the same relationships.
func (e *RelEntry) getAggregation(weight string) Aggregation {
	if own := e.Properties[weight].Aggregation; own > None {
		return own
	}
	aggregation := e.Aggregation
	for _, property := range e.Properties {
		if aggregation <= None && property.Aggregation > None {
			aggregation = Single
		}
	}
	return aggregation
}

// formatKey returns a string that is equal for two definitions only if they give the same arrays.
func (d Definition) formatKey(weight string) string {
	var key strings.Builder
	for _, e := range d.Nodes {
		fmt.Fprintf(&key, "(%q %p)", e.Label, e.Captured)
	}
	for _, e := range d.Rels {
		fmt.Fprintf(&key, "[%q %p %d %d", e.Type, e.Captured, e.Orientation, e.getAggregation(weight))
		if weight != "" {
			fmt.Fprintf(&key, " %q %s", e.Properties[weight].Source, e.Properties[weight].Default)
		}
	}
	return key.String()
}
