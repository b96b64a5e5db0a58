package procedure

import (
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/quivergraph/quiver/internal/compute/algorithm"
	"github.com/quivergraph/quiver/internal/graph/projection"
	"github.com/quivergraph/quiver/internal/types/value"
)

// graphColumns describe a named projection. The first measuredColumnCount after graphName need its arrays.
var graphColumns = []Column{
	newTypedColumn("graphName", value.String), newTypedColumn("nodeCount", value.Int), newTypedColumn("relationshipCount", value.Int),
	newTypedColumn("density", value.Float), newTypedColumn("sizeInBytes", value.Int), newTypedColumn("memoryUsage", value.String),
	newTypedColumn("database", value.String), newTypedColumn("databaseLocation", value.String), newTypedColumn("configuration", value.Map),
	newTypedColumn("schema", value.Map), newTypedColumn("schemaWithOrientation", value.Map),
	newTypedColumn("creationTime", value.DateTime), newTypedColumn("modificationTime", value.DateTime),
}

const measuredColumnCount = 5

// describeGraph returns the values of graphColumns and the degree distribution. The measured ones are null if the graph is stale,
// or with an error.
func describeGraph(c *Call, named *namedGraph, needsDegrees bool) ([]value.Value, error) {
	created := value.OfDateTime(named.creationTime.UTC())
	row := slices.Concat([]value.Value{value.OfString(named.name)}, make([]value.Value, measuredColumnCount), []value.Value{
		value.OfString("neo4j"), value.OfString("local"), named.configuration,
		describeSchema(named.definition, false), describeSchema(named.definition, true), created, created, {},
	})
	if isCurrent := named.checkCurrent(c.Graph) == nil; !isCurrent {
		return row, nil
	}
	p, err := acquireProjection(c, named.definition, "")
	if err != nil {
		return row, err
	}
	defer p.Release()
	out, err := p.GetOut()
	if err != nil {
		return row, err
	}
	nodeCount, density, bytes := float64(p.Nodes.Count), 0.0, p.Bytes()+named.memory.Reserved()
	if nodeCount > 1 {
		density = float64(out.EdgeCount()) / (nodeCount * (nodeCount - 1))
	}
	copy(row[1:], []value.Value{
		value.OfInt(int64(p.Nodes.Count)), value.OfInt(int64(out.EdgeCount())), value.OfFloat(density), value.OfInt(bytes),
		value.OfString(humanize.IBytes(uint64(bytes))),
	})
	if needsDegrees {
		row[len(graphColumns)], err = describeDegrees(c, out)
	}
	return row, err
}

func describeDegrees(c *Call, out *algorithm.Adjacency) (value.Value, error) {
	runner := &algorithm.Runner{Ctx: c.Ctx, Workers: c.Threads, Memory: c.Memory, Name: "gds.graph.list"}
	defer runner.Close()
	degrees, err := algorithm.Degrees(runner, out)
	if len(degrees) == 0 {
		degrees = []float64{0}
	}
	slices.Sort(degrees)
	distribution := record{"mean": value.OfFloat(float64(out.EdgeCount()) / float64(len(degrees)))}
	for name, permille := range map[string]int{"min": 0, "p50": 500, "p75": 750, "p90": 900, "p95": 950, "p99": 990, "p999": 999,
		"max": 1000} {
		distribution[name] = value.OfInt(int64(degrees[max(0, (len(degrees)*permille+999)/1000-1)]))
	}
	return newMap(distribution), err
}

func newMap(entries record) value.Value { return entries.toValue() }

func describeProjectedProperties(properties map[string]projection.Property) value.Value {
	described := record{}
	for name, property := range properties {
		described[name] = newMap(record{
			"property": value.OfString(property.Source), "defaultValue": property.Default,
			"aggregation": value.OfString(projection.AggregationNames[property.Aggregation]),
		})
	}
	return newMap(described)
}

// describeDefinition returns the two projections in the expanded form of gds.graph.project's arguments.
func describeDefinition(d projection.Definition) (nodes, rels value.Value) {
	nodeEntries, relEntries := record{}, record{}
	for _, e := range d.Nodes {
		nodeEntries[e.Name] = newMap(record{"label": value.OfString(e.Label), "properties": describeProjectedProperties(e.Properties)})
	}
	for _, e := range d.Rels {
		relEntries[e.Name] = newMap(record{
			"type": value.OfString(e.Type), "orientation": value.OfString(projection.OrientationNames[e.Orientation]),
			"aggregation": value.OfString(projection.AggregationNames[e.Aggregation]), "properties": describeProjectedProperties(e.Properties),
		})
	}
	return newMap(nodeEntries), newMap(relEntries)
}

func describeSchema(d projection.Definition, hasOrientation bool) value.Value {
	nodes, rels := record{}, record{}
	for _, e := range d.Nodes {
		nodes[e.Name] = describeProjectedProperties(e.Properties)
	}
	for _, e := range d.Rels {
		direction := "DIRECTED"
		if e.Orientation == projection.Undirected {
			direction = "UNDIRECTED"
		}
		if rels[e.Name] = describeProjectedProperties(e.Properties); hasOrientation {
			rels[e.Name] = newMap(record{"direction": value.OfString(direction), "properties": rels[e.Name]})
		}
	}
	return newMap(record{"nodes": newMap(nodes), "relationships": newMap(rels), "graphProperties": newMap(nil)})
}
