package propertygraph

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Structural columns, which are hidden from queries.
const keyColumn, fromColumn, toColumn = "#key", "#from", "#to"

// buildTables makes a node table for each set of labels, and a relationship table for each type and pair of node tables.
func (g *propertyGraph) buildTables(t *testing.T) (config quiver.Config) {
	getNodeTableName := func(node uint32) string { return "(" + strings.Join(g.nodes[node].labels, ":") + ")" }
	rows := map[string][]row{}
	addRow := func(table string, e element, keys row) (first bool) {
		maps.Copy(keys, e.properties)
		rows[table] = append(rows[table], keys)
		return len(rows[table]) == 1
	}
	for i, node := range g.nodes {
		if name := getNodeTableName(uint32(i)); !node.deleted && addRow(name, node, row{keyColumn: value.OfInt(int64(i))}) {
			config.Nodes = append(config.Nodes, quiver.NodeTable{Name: name, Labels: node.labels, Key: keyColumn, Hidden: []string{keyColumn}})
		}
	}
	getRelationshipTableName := func(r quiver.RelationshipTable) string { return fmt.Sprint(r.From.Table, r.Type, r.To.Table) }
	for _, rel := range g.rels {
		table := quiver.RelationshipTable{
			Type: rel.labels[0],
			From: quiver.Endpoint{Table: getNodeTableName(rel.from), Column: fromColumn},
			To:   quiver.Endpoint{Table: getNodeTableName(rel.to), Column: toColumn},
		}
		if !rel.deleted && addRow(getRelationshipTableName(table), rel,
			row{fromColumn: value.OfInt(int64(rel.from)), toColumn: value.OfInt(int64(rel.to))}) {
			config.Relationships = append(config.Relationships, table)
		}
	}
	for i, table := range config.Nodes {
		config.Nodes[i].Source = buildSource(t, rows[table.Name])
	}
	for i, table := range config.Relationships {
		config.Relationships[i].Source = buildSource(t, rows[getRelationshipTableName(table)])
	}
	return config
}

func buildSource(t *testing.T, rows []row) quiver.Source {
	all := row{}
	for _, r := range rows {
		maps.Copy(all, r)
	}
	var fields []arrow.Field
	var columns []arrow.Array
	for _, name := range slices.Sorted(maps.Keys(all)) {
		values := make([]value.Value, len(rows))
		for i, r := range rows {
			values[i] = r[name]
		}
		column := buildColumn(t, values)
		fields, columns = append(fields, arrow.Field{Name: name, Type: column.DataType(), Nullable: true}), append(columns, column)
	}
	return quiver.Source{Batches: []arrow.RecordBatch{array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(len(rows)))}}
}

// buildColumn uses a native Arrow type if one can represent all values, and the extension type otherwise.
func buildColumn(t *testing.T, values []value.Value) arrow.Array {
	nativeType := findNativeType(*value.TypeOf(value.OfList(values)).Elem)
	if nativeType == nil {
		column, err := arrowext.BuildArray(values)
		if err != nil {
			t.Fatal(err)
		}
		return column
	}
	builder := array.NewBuilder(memory.DefaultAllocator, nativeType)
	for _, v := range values {
		appendValue(builder, v)
	}
	return builder.NewArray()
}

func findNativeType(t value.Type) arrow.DataType {
	if t.Kind == value.List {
		if items := findNativeType(*t.Elem); items != nil {
			return arrow.ListOf(items)
		}
	}
	return map[value.Kind]arrow.DataType{
		value.Bool: arrow.FixedWidthTypes.Boolean, value.Int: arrow.PrimitiveTypes.Int64, value.Float: arrow.PrimitiveTypes.Float64,
		value.String: arrow.BinaryTypes.String, value.Date: arrow.FixedWidthTypes.Date32, value.LocalTime: arrow.FixedWidthTypes.Time64ns,
	}[t.Kind]
}

func appendValue(builder array.Builder, v value.Value) {
	if v.IsNull() {
		builder.AppendNull()
		return
	}
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		b.Append(v.Bool())
	case *array.Int64Builder:
		b.Append(v.Int())
	case *array.Float64Builder:
		b.Append(v.Float())
	case *array.StringBuilder:
		b.Append(v.Str())
	case *array.Date32Builder:
		b.Append(arrow.Date32(v.Days()))
	case *array.Time64Builder:
		b.Append(arrow.Time64(v.NanoOfDay()))
	case *array.ListBuilder:
		b.Append(true)
		for _, item := range v.Items() {
			appendValue(b.ValueBuilder(), item)
		}
	}
}
