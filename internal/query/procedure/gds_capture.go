package procedure

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph/projection"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// ProjectRows implements the aggregate function gds.graph.project. Its argument has a list of that function's five arguments
// for each input row. Its result is null if there is no row.
var ProjectRows = &Procedure{
	Name: "gds.graph.project", Volatile: true, Unlisted: true, Run: runProjectRows,
	Params: []Param{{Name: "rows", Type: value.Of(value.Any)}},
	Columns: []Column{{"graph", value.Type{Kind: value.Map, Fields: []value.Field{
		{Name: "configuration", Type: value.Of(value.Map)}, {Name: "graphName", Type: value.Of(value.String)},
		{Name: "nodeCount", Type: value.Of(value.Int)}, {Name: "projectMillis", Type: value.Of(value.Int)},
		{Name: "relationshipCount", Type: value.Of(value.Int)},
	}}}},
}

// unnamedEntry is GDS's name for the nodes without a label and the relationships without a type.
const unnamedEntry = "__ALL__"

// The bytes that a capture charges for one stored number, one entry of a map, and one name.
const (
	capturedNumberBytes   = 10
	capturedPropertyBytes = 64
	capturedNameBytes     = 256
)

// graphCapture collects the nodes and relationships that a query produces.
type graphCapture struct {
	nodeCount      uint32 // of the snapshot
	nodes          map[string]*projection.CapturedNodes
	nodeProperties map[string]map[uint32]value.Value
	rels           map[string]*projection.CapturedRels
	pendingBytes   int64
}

func runProjectRows(c *Call) error {
	rows := listItems(c.Args[0])
	if len(rows) == 0 {
		return c.EmitRow(value.Value{})
	}
	name, s := rows[0].At(0), newSettings("gds.graph.project", rows[0].At(4))
	undirectedTypes := s.getStrings("undirectedRelationshipTypes")
	s.ignoreKeys("inverseIndexedRelationshipTypes", "readConcurrency", "jobId", "logProgress")
	if err := s.finish(); err != nil {
		return err
	}
	configuration := newMap(record{
		"undirectedRelationshipTypes": newList(len(undirectedTypes), func(i int) value.Value { return value.OfString(undirectedTypes[i]) }),
	})
	counts, err := createGraph(c, name, false, func(named *namedGraph) (err error) {
		capture := &graphCapture{
			nodeCount: c.Graph.NodeCount(), nodes: map[string]*projection.CapturedNodes{},
			nodeProperties: map[string]map[uint32]value.Value{}, rels: map[string]*projection.CapturedRels{},
		}
		for i := 0; i < len(rows) && err == nil; i++ {
			if other := rows[i].At(0); other.Kind() != value.String || other.Str() != named.name {
				return errs.New(errs.Argument, "gds.graph.project: graphName must be the same in every row, but is %s and %s", name, other)
			}
			if err = capture.addRow(rows[i]); err == nil && (i%vector.ChunkRows == 0 || i == len(rows)-1) {
				err = cmp.Or(errs.CheckCanceled(c.Ctx), named.memory.Grow(capture.pendingBytes, "the graph catalog"))
				capture.pendingBytes = 0
			}
		}
		named.definition, named.configuration = capture.buildDefinition(undirectedTypes), configuration
		named.nodeTables = listNodeTableVersions(c.Graph)
		return err
	})
	if err != nil {
		return err
	}
	return c.EmitRow(newMap(record{
		"configuration": configuration, "graphName": name, "nodeCount": counts[0], "relationshipCount": counts[1], "projectMillis": counts[2],
	}))
}

func (g *graphCapture) addRow(row value.Value) error {
	s := newSettings("gds.graph.project", row.At(3))
	from := g.addNode(s, row.At(1), "sourceNode", "sourceNodeLabels", "sourceNodeProperties")
	if row.At(2).IsNull() {
		s.ignoreKeys("targetNodeLabels", "targetNodeProperties", "relationshipType", "relationshipProperties")
		return s.finish()
	}
	to := g.addNode(s, row.At(2), "targetNode", "targetNodeLabels", "targetNodeProperties")
	relType := s.getString("relationshipType", unnamedEntry)
	rels := g.rels[relType]
	if rels == nil {
		rels = &projection.CapturedRels{Properties: map[string][]float64{}}
		g.rels[relType], g.pendingBytes = rels, g.pendingBytes+capturedNameBytes
	}
	visitProperties(s, "relationshipProperties", func(name string, v value.Value) {
		weights, oldLength := rels.Properties[name], len(rels.Properties[name])
		for len(weights) <= len(rels.From) {
			weights = append(weights, math.NaN())
		}
		if v.Kind().IsNumber() {
			weights[len(rels.From)] = v.Number()
		} else if !v.IsNull() {
			s.fail(errs.Type, "the relationship property %s must be a number, but is %s", name, v.Kind())
		}
		rels.Properties[name], g.pendingBytes = weights, g.pendingBytes+capturedNumberBytes*int64(len(weights)-oldLength)
	})
	rels.From, rels.To, g.pendingBytes = append(rels.From, from), append(rels.To, to), g.pendingBytes+capturedNumberBytes
	return s.finish()
}

func visitProperties(s *settings, key string, visit func(name string, v value.Value)) {
	if properties, ok := s.getTyped(key, value.Map); ok {
		names, values := properties.Entries()
		for i, name := range names {
			visit(name, values[i])
		}
	}
}

func (g *graphCapture) addNode(s *settings, node value.Value, argument, labelsKey, propertiesKey string) (id uint32) {
	switch {
	case node.Kind() == value.Node:
		id = node.Node()
	case node.Kind() == value.Int && uint64(node.Int()) < uint64(g.nodeCount):
		id = uint32(node.Int())
	default:
		s.fail(errs.Argument, "%s must be a NODE or its id, but is %s", argument, node)
	}
	labels := s.getStrings(labelsKey)
	if len(labels) == 0 {
		labels = []string{unnamedEntry}
	}
	for _, label := range labels {
		if g.nodes[label] == nil {
			g.nodes[label], g.pendingBytes = &projection.CapturedNodes{Properties: g.nodeProperties}, g.pendingBytes+capturedNameBytes
		}
		g.nodes[label].IDs, g.pendingBytes = append(g.nodes[label].IDs, id), g.pendingBytes+capturedNumberBytes
	}
	visitProperties(s, propertiesKey, func(name string, v value.Value) {
		if g.nodeProperties[name] == nil {
			g.nodeProperties[strings.Clone(name)] = map[uint32]value.Value{}
		}
		if _, isKnown := g.nodeProperties[name][id]; !isKnown {
			g.nodeProperties[name][id], g.pendingBytes = v, g.pendingBytes+capturedPropertyBytes+v.Size()
		}
	})
	return id
}

func listCapturedProperties[T any](captured map[string]T) map[string]projection.Property {
	properties := map[string]projection.Property{}
	for name := range captured {
		properties[name] = projection.Property{Source: name}
	}
	return properties
}

func (g *graphCapture) buildDefinition(undirectedTypes []string) (d projection.Definition) {
	nodeProperties := listCapturedProperties(g.nodeProperties)
	for _, name := range slices.Sorted(maps.Keys(g.nodes)) {
		d.Nodes = append(d.Nodes, projection.NodeEntry{Name: name, Properties: nodeProperties, Captured: g.nodes[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(g.rels)) {
		e := projection.RelEntry{Name: name, Properties: listCapturedProperties(g.rels[name].Properties), Captured: g.rels[name]}
		if slices.Contains(undirectedTypes, name) || slices.Contains(undirectedTypes, projection.Wildcard) {
			e.Orientation = projection.Undirected
		}
		d.Rels = append(d.Rels, e)
	}
	return d
}
