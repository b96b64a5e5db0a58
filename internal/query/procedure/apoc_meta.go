package procedure

import (
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/types/value"
)

func init() {
	const graphColumns, graphDoc = "nodes LIST<MAP>, relationships LIST<MAP>", "A map {name, count} for each label, " +
		"and a map {start, type, end, count} for each pair of labels that a type connects."
	Register(
		newSchemaLister("apoc.meta.data", "A row for each property of a label or type, and for each type that leaves a label.",
			"label STRING, property STRING, count INTEGER, unique BOOLEAN, index BOOLEAN, existence BOOLEAN, type STRING, array BOOLEAN, "+
				"other LIST<STRING>, elementType STRING", listMetaData, apocConfigParam),
		newSchemaLister("apoc.meta.schema", "The schema as one map, with an entry for each label and type.", "value MAP",
			describeMetaSchema, apocConfigParam),
		newSchemaLister("apoc.meta.graph", graphDoc, graphColumns, describeMetaGraph, apocConfigParam),
		newSchemaLister("apoc.meta.subGraph", "The same as apoc.meta.graph.", graphColumns, describeMetaGraph, apocConfigParam),
		newSchemaLister("db.schema.visualization", graphDoc, graphColumns, describeMetaGraph),
		newSchemaLister("apoc.meta.stats", "The counts of nodes and relationships, in total and by label and type.",
			"labelCount INTEGER, relTypeCount INTEGER, propertyKeyCount INTEGER, nodeCount INTEGER, relCount INTEGER, "+
				"labels MAP, relTypesCount MAP",
			describeMetaStats),
		newRecordLister("apoc.schema.nodes", "The key indexes that SHOW INDEXES lists.",
			"name STRING, label STRING, properties LIST<STRING>, status STRING, type STRING, size INTEGER, valuesSelectivity FLOAT",
			listKeyIndexes),
	)
}

// formatApocType returns APOC's name for a property's type.
func formatApocType(t value.Type) string {
	switch t.Kind {
	case value.Decimal:
		return "FLOAT"
	case value.Bytes:
		return "LIST"
	case value.Time:
		return "TIME"
	case value.DateTime:
		return "DATE_TIME"
	case value.LocalDateTime:
		return "LOCAL_DATE_TIME"
	}
	return strings.ReplaceAll(t.Kind.String(), " ", "_")
}

func (e elementSummary) getElementType() value.Value {
	return value.OfString(strings.ToLower(e.entityType.Kind.String()))
}

// describeProperty returns the fields that apoc.meta.data and apoc.meta.schema share. keys is the result of listLabelKeys.
func (e elementSummary) describeProperty(property value.Field, keys []labelKey) record {
	isKey := e.entityType.Kind == value.Node &&
		slices.ContainsFunc(keys, func(k labelKey) bool { return k.label == e.name && k.property == property.Name })
	return record{
		"type": value.OfString(formatApocType(property.Type)), "unique": value.OfBool(isKey), "indexed": value.OfBool(isKey),
		"existence": value.OfBool(false), "array": value.OfBool(property.Type.Kind == value.List),
	}
}

// findNeighborLabels returns the labels at the other end of the relationships of one type that leave or enter a label.
func (s *schemaSummary) findNeighborLabels(label, relType string, isIncoming bool) (labels []string, count int) {
	for _, p := range s.patterns {
		near, far := p.from, p.to
		if isIncoming {
			near, far = far, near
		}
		if near == label && p.relType == relType {
			labels, count = append(labels, far), count+s.patternCounts[p]
		}
	}
	return labels, count
}

func listMetaData(g *graph.Snapshot, s *schemaSummary) (records []record) {
	keys := listLabelKeys(g)
	for _, e := range slices.Concat(s.labels, s.relTypes) {
		first := len(records)
		for _, property := range e.properties {
			r := e.describeProperty(property, keys)
			r["property"], r["count"], r["other"] = value.OfString(property.Name), boxInt(0), boxStrings()
			records = append(records, r)
		}
		for _, relType := range s.relTypes {
			if labels, count := s.findNeighborLabels(e.name, relType.name, false); count > 0 && e.entityType.Kind == value.Node {
				r := e.describeProperty(value.Field{Type: relType.entityType}, nil)
				r["property"], r["count"], r["other"] = value.OfString(relType.name), boxInt(count), boxStrings(labels...)
				records = append(records, r)
			}
		}
		for _, r := range records[first:] {
			r["label"], r["elementType"], r["index"] = value.OfString(e.name), e.getElementType(), r["indexed"]
		}
	}
	return records
}

func describeMetaSchema(g *graph.Snapshot, s *schemaSummary) []record {
	keys, schema := listLabelKeys(g), record{}
	describeProperties := func(e elementSummary) value.Value {
		properties := record{}
		for _, property := range e.properties {
			properties[property.Name] = e.describeProperty(property, keys).toValue()
		}
		return properties.toValue()
	}
	for _, e := range slices.Concat(s.labels, s.relTypes) {
		name, entry := e.name, record{"type": e.getElementType(), "count": boxInt(e.count), "properties": describeProperties(e)}
		if e.entityType.Kind == value.Node {
			relationships := record{}
			for _, relType := range s.relTypes {
				// A type has one entry, so the outgoing direction replaces the incoming one.
				for _, direction := range [...]string{"in", "out"} {
					if labels, count := s.findNeighborLabels(e.name, relType.name, direction == "in"); count > 0 {
						relationships[relType.name] = record{
							"direction": value.OfString(direction), "labels": boxStrings(labels...), "count": boxInt(count),
							"properties": describeProperties(relType),
						}.toValue()
					}
				}
			}
			entry["relationships"], entry["labels"] = relationships.toValue(), boxStrings(listImpliedLabels(g, e)...)
		} else if _, isLabel := schema[name]; isLabel {
			name += " (RELATIONSHIP)"
		}
		schema[name] = entry.toValue()
	}
	return []record{{"value": schema.toValue()}}
}

// listImpliedLabels returns the other labels that every table of a label has.
func listImpliedLabels(g *graph.Snapshot, label elementSummary) []string {
	return slices.DeleteFunc(slices.Clone(g.Labels()), func(other string) bool {
		return other == label.name ||
			slices.ContainsFunc(label.entityType.Tables, func(id int) bool { return !slices.Contains(g.Nodes[id].Labels, other) })
	})
}

func describeMetaGraph(_ *graph.Snapshot, s *schemaSummary) []record {
	var nodes, relationships []value.Value
	for _, e := range s.labels {
		nodes = append(nodes, record{"name": value.OfString(e.name), "count": boxInt(e.count)}.toValue())
	}
	for _, p := range s.patterns {
		relationships = append(relationships, record{
			"start": value.OfString(p.from), "type": value.OfString(p.relType), "end": value.OfString(p.to),
			"count": boxInt(s.patternCounts[p]),
		}.toValue())
	}
	return []record{{"nodes": value.OfList(nodes), "relationships": value.OfList(relationships)}}
}

func describeMetaStats(g *graph.Snapshot, s *schemaSummary) []record {
	labels, relTypes, relCount := record{}, record{}, 0
	for _, e := range s.labels {
		labels[e.name] = boxInt(e.count)
	}
	for _, e := range s.relTypes {
		relTypes[e.name], relCount = boxInt(e.count), relCount+e.count
	}
	return []record{{
		"labelCount": boxInt(len(labels)), "relTypeCount": boxInt(len(relTypes)), "propertyKeyCount": boxInt(len(g.PropertyKeys())),
		"nodeCount": boxInt(int(g.NodeCount())), "relCount": boxInt(relCount), "labels": labels.toValue(),
		"relTypesCount": relTypes.toValue(),
	}}
}

func listKeyIndexes(c *Call) (records []record, _ error) {
	for _, key := range listLabelKeys(c.Graph) {
		records = append(records, record{
			"name": value.OfString(key.getName()), "label": value.OfString(key.label), "properties": boxStrings(key.property),
			"status": value.OfString("ONLINE"), "type": value.OfString("RANGE"), "size": boxInt(int(key.table.Count)),
			"valuesSelectivity": value.OfFloat(1),
		})
	}
	return records, nil
}
