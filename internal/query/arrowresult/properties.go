package arrowresult

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// propertiesWriter writes the struct of every property of an element's tables. It fetches a property only for the rows
// whose table has it, and the properties that no row of a batch has share one array of nulls for each Arrow type.
type propertiesWriter struct {
	graph      *graph.Snapshot
	properties []property

	rowsByTable         [][]uint32 // in the current batch
	presentTables       []int      // the tables whose rowsByTable is not empty
	rows                []uint32
	positions           alloc.Buffer[uint32]
	elements, scattered vector.Vector
}

type property struct {
	tables  value.Tables   // those that have it
	fetcher *graph.Fetcher // created lazily, since Schema does not need it
}

// addProperties adds a struct of every property of the element's tables. With none there is no such field,
// since Parquet and several Arrow readers refuse an empty struct.
func (c *columnWriter) addProperties(g *graph.Snapshot, columns func(table int) []*source.Column) {
	w, indexByName := &propertiesWriter{graph: g}, map[string]int{}
	fields := &columnWriter{valueType: c.valueType, write: w.writeProperties}
	for _, table := range c.valueType.Tables {
		for _, column := range columns(table) {
			i, isKnown := indexByName[column.Name]
			if !isKnown {
				i = len(w.properties)
				indexByName[column.Name], fields.names, w.properties = i, append(fields.names, column.Name), append(w.properties, property{})
			}
			w.properties[i].tables = append(w.properties[i].tables, table)
		}
	}
	if len(w.properties) == 0 {
		return
	}
	for i, p := range w.properties {
		t, _ := g.PropertyType(value.Type{Kind: c.valueType.Kind, Tables: p.tables}, fields.names[i])
		fields.children = append(fields.children, newColumnWriter(g, t))
	}
	fields.arrowType = fields.buildStructType()
	c.addField(arrowext.FieldProperties, fields)
}

func (w *propertiesWriter) writeProperties(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	if len(c.valueType.Tables) > 1 {
		w.groupRowsByTable(v, n)
	}
	fields := make([]arrow.ArrayData, len(c.children))
	var nullArrays []arrow.ArrayData
	for i := 0; i < len(fields) && b.err == nil; i++ {
		p, rowCount := &w.properties[i], n
		if len(p.tables) < len(c.valueType.Tables) {
			w.rows = w.rows[:0]
			for _, table := range p.tables {
				w.rows = append(w.rows, w.rowsByTable[table]...)
			}
			rowCount = len(w.rows)
		}
		if rowCount == 0 {
			fields[i] = b.writeSharedNulls(c.children[i], n, &nullArrays)
			continue
		}
		if p.fetcher == nil {
			p.fetcher = w.graph.NewFetcher(value.Type{Kind: c.valueType.Kind, Tables: p.tables}, c.names[i])
		}
		if rowCount < n {
			fields[i] = w.writeSparseProperty(c.children[i], b, p.fetcher, v, n)
		} else if values, err := p.fetcher.Fetch(b.reader, v); b.recordError(err) {
			fields[i] = b.writeColumn(c.children[i], values, n)
		}
		p.fetcher.Release()
	}
	return b.buildArrayData(c.arrowType, v, n, fields)
}

func (w *propertiesWriter) groupRowsByTable(v *vector.Vector, n int) {
	if w.rowsByTable == nil {
		w.rowsByTable = make([][]uint32, max(len(w.graph.Nodes), len(w.graph.Rels)))
	}
	for _, table := range w.presentTables {
		w.rowsByTable[table] = w.rowsByTable[table][:0]
	}
	w.presentTables = w.presentTables[:0]
	var nodes *graph.NodeTable
	for row := range n {
		var table int
		switch {
		case v.IsNull(row), v.PhysicalType == vector.Rels && graph.IsVirtualRel(v.Ints[row]):
			continue
		case v.PhysicalType == vector.Rels:
			table, _ = value.SplitRelID(v.Ints[row])
		default:
			if nodes == nil || v.IDs[row]-nodes.Base >= nodes.Count {
				nodes = w.graph.TableOf(v.IDs[row])
			}
			table = nodes.ID
		}
		if len(w.rowsByTable[table]) == 0 {
			w.presentTables = append(w.presentTables, table)
		}
		w.rowsByTable[table] = append(w.rowsByTable[table], uint32(row))
	}
}

// writeSparseProperty writes n values of a property that only the elements of v at w.rows have.
func (w *propertiesWriter) writeSparseProperty(
	c *columnWriter, b *batchState, fetcher *graph.Fetcher, v *vector.Vector, n int,
) arrow.ArrayData {
	w.elements.Gather(v, w.rows)
	values, err := fetcher.Fetch(b.reader, &w.elements)
	if !b.recordError(err) {
		return nil
	}
	positions := w.positions.Resize(n)
	vector.Fill(positions, vector.NoRow)
	for i, row := range w.rows {
		positions[row] = uint32(i)
	}
	defer w.scattered.Release()
	w.scattered.GatherOrNull(values, positions)
	return b.writeColumn(c, &w.scattered, n)
}

// writeSharedNulls returns the array in nullArrays that has the type of c. If there is none, it adds one of n nulls.
func (b *batchState) writeSharedNulls(c *columnWriter, n int, nullArrays *[]arrow.ArrayData) arrow.ArrayData {
	for _, data := range *nullArrays {
		if data.DataType() == c.arrowType || arrow.TypeEqual(data.DataType(), c.arrowType) {
			return data
		}
	}
	data := b.writeChild(c, n, func(childValues *vector.Vector) {
		for i := range n {
			childValues.Set(i, value.Value{})
		}
	})
	*nullArrays = append(*nullArrays, data)
	return data
}
