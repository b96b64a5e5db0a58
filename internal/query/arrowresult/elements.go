package arrowresult

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// The layouts of nodes, relationships and paths. Each field's writer receives the vector of elements.

func newNodeWriter(g *graph.Snapshot, t value.Type) *columnWriter {
	c := &columnWriter{valueType: t, write: writeElements}
	ids := &elementIDWriter{texts: newColumnWriter(g, value.Of(value.String))}
	c.addField(arrowext.FieldElementID, ids.newWriter(t))
	labels := newListWriter(t, newColumnWriter(g, value.Of(value.String)))
	labels.write = writeLabels
	c.addField(arrowext.FieldLabels, labels)
	c.addProperties(g, func(table int) []*source.Column { return g.Nodes[table].Properties() })
	c.arrowType = arrowext.NewExtensionType(value.Node, c.buildStructType())
	return c
}

func newRelationshipWriter(g *graph.Snapshot, t value.Type) *columnWriter {
	c := &columnWriter{valueType: t, write: writeElements}
	ids := &elementIDWriter{texts: newColumnWriter(g, value.Of(value.String))}
	c.addField(arrowext.FieldElementID, ids.newWriter(t))
	writeTypes := func(_ *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
		return b.writeDerived(ids.texts, v, n, func(rel value.Value) value.Value { return value.OfString(b.reader.RelType(rel.Rel())) })
	}
	c.addField(arrowext.FieldType, &columnWriter{valueType: t, arrowType: ids.texts.arrowType, write: writeTypes})
	for side, name := range [...]string{arrowext.FieldStart, arrowext.FieldEnd} {
		writeEndpoints := func(_ *columnWriter, b *batchState, _ *vector.Vector, n int) arrow.ArrayData {
			return b.writeColumn(ids.texts, ids.namer.Ends[side], n) // computed together with the relationships' element IDs
		}
		c.addField(name, &columnWriter{valueType: t, arrowType: ids.texts.arrowType, write: writeEndpoints})
	}
	c.addProperties(g, func(table int) []*source.Column { return g.Rels[table].Properties() })
	c.arrowType = arrowext.NewExtensionType(value.Rel, c.buildStructType())
	return c
}

// elementIDWriter writes the element IDs of nodes or relationships.
type elementIDWriter struct {
	texts *columnWriter
	namer *graph.ElementIDEncoder // created lazily, since Schema does not need it
}

func (e *elementIDWriter) newWriter(t value.Type) *columnWriter {
	writeIDs := func(_ *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
		if e.namer == nil {
			e.namer = b.reader.Snapshot.NewElementIDEncoder(t)
		}
		names, err := e.namer.Encode(b.reader, v)
		if b.recordError(err) {
			b.recordIntegerIDs(v, names, e.namer.Ends, n)
		}
		return b.writeColumn(e.texts, names, n)
	}
	return &columnWriter{valueType: t, arrowType: e.texts.arrowType, write: writeIDs}
}

func newPathWriter(g *graph.Snapshot, t value.Type) *columnWriter {
	c := &columnWriter{valueType: t, write: writeElements}
	c.addField(arrowext.FieldNodes, newPathElementsWriter(t, newNodeWriter(g, value.Type{Kind: value.Node, Tables: g.AllNodes()}),
		func(path value.Value) int { nodes, _ := path.Path(); return len(nodes) },
		func(path value.Value, i int) value.Value { nodes, _ := path.Path(); return value.OfNode(nodes[i]) }))
	c.addField(arrowext.FieldRelationships, newPathElementsWriter(t,
		newRelationshipWriter(g, value.Type{Kind: value.Rel, Tables: g.AllRels()}),
		func(path value.Value) int { _, rels := path.Path(); return len(rels) },
		func(path value.Value, i int) value.Value { _, rels := path.Path(); return value.OfRel(rels[i]) }))
	c.arrowType = arrowext.NewExtensionType(value.Path, c.buildStructType())
	return c
}

func writeElements(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	fields := make([]arrow.ArrayData, len(c.children))
	for i, field := range c.children {
		fields[i] = b.writeColumn(field, v, n)
	}
	return b.buildArrayData(c.arrowType, v, n, fields)
}

// newPathElementsWriter returns the writer of the list of each path's nodes or relationships.
func newPathElementsWriter(
	t value.Type, steps *columnWriter, length func(value.Value) int, step func(value.Value, int) value.Value,
) *columnWriter {
	c := newListWriter(t, steps)
	c.write = func(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
		offsets, total := buildOffsets[int32](b, v.Values[:n], length)
		return b.buildArrayData(c.arrowType, v, n, []arrow.ArrayData{b.writeFlattened(steps, v.Values[:n], total, length, step)}, offsets)
	}
	return c
}

func writeLabels(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	buffer, offsets := allocate[int32](b, n+1)
	all := make([]string, 0, n)
	for i := 0; i < n && b.err == nil; i++ {
		if !v.IsNull(i) {
			labels, err := b.reader.Labels(v.IDs[i])
			b.recordError(err)
			all = append(all, labels...)
		}
		offsets[i+1] = int32(len(all))
	}
	labels := b.writeColumn(c.children[0], &vector.Vector{PhysicalType: vector.Strings, Len: len(all), Strings: all}, len(all))
	return b.buildArrayData(c.arrowType, v, n, []arrow.ArrayData{labels}, buffer)
}
