package procedure

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func init() {
	const propertyColumns = "propertyName STRING, propertyTypes LIST<STRING>, mandatory BOOLEAN"
	text := value.Of(value.String)
	Register(
		newRecordLister("db.schema.nodeTypeProperties",
			"A row for each property of each combination of labels. Only mandatory reads the data.",
			"nodeType STRING, nodeLabels LIST<STRING>, "+propertyColumns, listNodeTypeProperties),
		newRecordLister("db.schema.relTypeProperties", "A row for each property of each relationship type. Only mandatory reads the data.",
			"relType STRING, "+propertyColumns, listRelTypeProperties),
		&Procedure{
			Name: "apoc.schema.properties.distinct", Doc: "The distinct values of a property of a label.",
			Params: []Param{{Name: "label", Type: text}, {Name: "key", Type: text}}, Columns: parseColumns("value LIST<ANY>"),
			Run: emitDistinctValues,
		},
	)
}

// iterateNodes yields the nodes of tables whose labels satisfy accept.
func iterateNodes(g *graph.Snapshot, tables value.Tables, accept func(labels []string) bool) iter.Seq[value.Value] {
	return func(yield func(value.Value) bool) {
		for _, id := range tables {
			for position := range g.Nodes[id].Count {
				if accept(g.Nodes[id].LabelsAt(position)) && !yield(value.OfNode(g.Nodes[id].Base+position)) {
					return
				}
			}
		}
	}
}

func iterateRelationships(c *Call, tables value.Tables) (iter.Seq[value.Value], error) {
	lists := map[*graph.CSR]int{} // to the table
	for _, id := range tables {
		for _, partition := range c.Graph.Rels[id].Partitions {
			adjacency, err := partition.Adjacency(c.Reader, false, graph.NeedRows)
			if err != nil {
				return nil, err
			}
			for _, csr := range adjacency {
				lists[csr] = id
			}
		}
	}
	return func(yield func(value.Value) bool) {
		for csr, table := range lists {
			for i := range csr.Targets {
				if !yield(value.OfRel(value.RelID(table, csr.Row(uint32(i))))) {
					return
				}
			}
		}
	}, nil
}

// scanProperty calls visit with batches of a property of entities, until it returns false.
func scanProperty(c *Call, entityType value.Type, entities iter.Seq[value.Value], name string,
	visit func(*vector.Vector) bool) (err error) {
	fetcher := c.Graph.NewFetcher(entityType, name)
	defer fetcher.Release()
	var pending []value.Value
	var ids vector.Vector
	flush := func() (proceed bool) {
		ids.ResetFor(entityType, len(pending))
		ids.SetAll(pending)
		pending = pending[:0]
		var values *vector.Vector
		if err = errs.CheckCanceled(c.Ctx); err == nil {
			values, err = fetcher.Fetch(c.Reader, &ids)
		}
		return err == nil && visit(values)
	}
	for entity := range entities {
		if pending = append(pending, entity); len(pending) == maxPendingRows && !flush() {
			break
		}
	}
	if len(pending) > 0 {
		flush()
	}
	return err
}

// describeProperties returns a copy of base for each property of entities, or base alone if there is none.
func describeProperties(c *Call, base record, entityType value.Type, entities iter.Seq[value.Value]) (records []record, err error) {
	for _, property := range listProperties(c.Graph, entityType) {
		isMandatory := c.IsRead[len(c.IsRead)-1]
		if isMandatory {
			err = scanProperty(c, entityType, entities, property.Name, func(values *vector.Vector) bool {
				for i := 0; i < values.Len && isMandatory; i++ {
					isMandatory = !values.IsNull(i)
				}
				return isMandatory
			})
			if err != nil {
				return nil, err
			}
		}
		r := maps.Clone(base)
		r["propertyName"], r["propertyTypes"] = value.OfString(property.Name), boxStrings(formatJavaType(property.Type))
		r["mandatory"], records = value.OfBool(isMandatory), append(records, r)
	}
	if records == nil {
		base["mandatory"] = value.OfBool(false)
		return []record{base}, nil
	}
	return records, nil
}

var javaTypeNames = map[value.Kind]string{
	value.Bool: "Boolean", value.Int: "Long", value.Float: "Double", value.Decimal: "Decimal", value.String: "String",
	value.Bytes: "ByteArray",
	value.Date:  "Date", value.LocalTime: "LocalTime", value.Time: "Time", value.LocalDateTime: "LocalDateTime", value.DateTime: "DateTime",
	value.Duration: "Duration", value.Point: "Point", value.Map: "Map", value.Null: "Null", value.Any: "Any",
}

// formatJavaType returns the name that Neo4j 5's db.schema procedures use for a type.
func formatJavaType(t value.Type) string {
	if t.Kind == value.List {
		return formatJavaType(*t.Elem) + "Array"
	}
	return javaTypeNames[t.Kind]
}

func formatLabelSet(labels []string) (text string) {
	for _, label := range labels {
		text += ":`" + strings.ReplaceAll(label, "`", "``") + "`"
	}
	return text
}

func listNodeTypeProperties(c *Call) (records []record, _ error) {
	labelSets, tables := map[string][]string{}, map[string]value.Tables{}
	for _, table := range c.Graph.Nodes {
		for position := range table.Count {
			if position > 0 && len(table.RowLabels()) == 0 {
				break
			}
			if position > 0 && slices.Equal(table.LabelsAt(position), table.LabelsAt(position-1)) {
				continue
			}
			if err := errs.CheckCanceled(c.Ctx); err != nil {
				return nil, err
			}
			labels := slices.Sorted(slices.Values(table.LabelsAt(position)))
			name := formatLabelSet(labels)
			labelSets[name], tables[name] = labels, tables[name].Union(value.Tables{table.ID})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(labelSets)) {
		labelSet := labelSets[name]
		nodes := iterateNodes(c.Graph, tables[name], func(labels []string) bool {
			return len(labels) == len(labelSet) &&
				!slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(labelSet, label) })
		})
		base := record{"nodeType": value.OfString(name), "nodeLabels": boxStrings(labelSet...)}
		described, err := describeProperties(c, base, value.Type{Kind: value.Node, Tables: tables[name]}, nodes)
		if err != nil {
			return nil, err
		}
		records = append(records, described...)
	}
	return records, nil
}

// groupRelationshipsByType lists all relationships in one pass, which a filter for each of many types would repeat.
func groupRelationshipsByType(c *Call) (map[string][]value.Value, error) {
	relationships, err := iterateRelationships(c, c.Graph.AllRels())
	if err != nil {
		return nil, err
	}
	byType := map[string][]value.Value{}
	for rel := range relationships {
		if err := c.Reader.Memory.Grow(value.SizeBytes, "the relationships of each type"); err != nil {
			return nil, err
		}
		name := c.Reader.RelType(rel.Rel())
		byType[name] = append(byType[name], rel)
	}
	return byType, nil
}

func listRelTypeProperties(c *Call) (records []record, err error) {
	var byType map[string][]value.Value // only if some table has several types
	for _, name := range c.Graph.RelTypes() {
		entityType := value.Type{Kind: value.Rel, Tables: c.Graph.WithType(name).Union(c.Graph.WithRowType(name))}
		var relationships iter.Seq[value.Value]
		switch {
		case !c.IsRead[len(c.IsRead)-1]:
		case len(c.Graph.WithRowType(name)) == 0:
			relationships, err = iterateRelationships(c, entityType.Tables)
		default:
			if byType == nil {
				byType, err = groupRelationshipsByType(c)
			}
			relationships = slices.Values(byType[name])
		}
		if err != nil {
			return nil, err
		}
		described, err := describeProperties(c, record{"relType": value.OfString(formatLabelSet([]string{name}))}, entityType,
			relationships)
		if err != nil {
			return nil, err
		}
		records = append(records, described...)
	}
	return records, nil
}

func emitDistinctValues(c *Call) error {
	const consumer = "apoc.schema.properties.distinct"
	label, key := c.Args[0].Str(), c.Args[1].Str()
	always, sometimes := c.Graph.WithLabel(label)
	entityType := value.Type{Kind: value.Node, Tables: always.Union(sometimes)}
	propertyType, found := c.Graph.PropertyType(entityType, key)
	if !found {
		return c.EmitRow(value.OfList(nil))
	}
	distinct := hashtable.New([]hashtable.Spec{{Type: propertyType}})
	distinct.Reset(c.Memory, consumer, 0)
	defer distinct.Reset(nil, consumer, 0)
	var insertErr error
	nodes := iterateNodes(c.Graph, entityType.Tables, func(labels []string) bool { return slices.Contains(labels, label) })
	err := scanProperty(c, entityType, nodes, key, func(values *vector.Vector) bool {
		_, _, insertErr = distinct.Insert([]*vector.Vector{values}, values.Len)
		return insertErr == nil
	})
	var memory budget.Meter
	memory.Reset(c.Memory, consumer)
	defer memory.Reset(nil, "")
	if err := cmp.Or(err, insertErr, memory.Grow(int64(distinct.Len())*value.SizeBytes)); err != nil {
		return err
	}
	items := make([]value.Value, 0, distinct.Len())
	for i := range distinct.Len() {
		if v := distinct.Keys()[0].Value(i); !v.IsNull() {
			items = append(items, v)
		}
	}
	return c.EmitRow(value.OfList(items))
}
