// Package arrowresult chooses the Arrow types of a result's columns, and copies vectors into record batches.
package arrowresult

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Schema returns the schema of a result whose columns have these names and types.
func Schema(g *graph.Snapshot, names []string, types []value.Type) *arrow.Schema {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = newColumnWriter(g, types[i]).toField(name)
	}
	return arrow.NewSchema(fields, nil)
}

// columnWriter writes the vectors of one type as arrays of one Arrow type.
type columnWriter struct {
	valueType  value.Type
	arrowType  arrow.DataType
	write      writeFunc
	isDeferred bool // it writes a placeholder; see deferredBatch

	children []*columnWriter
	names    []string // the children's, in a struct

	// flat is a scratch vector for a constant input, and childValues one for the values that the parent extracts.
	flat, childValues *vector.Vector
	picker            *vector.ItemGatherer // for the items of lists
}

// writeFunc copies the first n rows of v, which is not Const and has the physical type of c.valueType.
type writeFunc func(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData

func (c *columnWriter) toField(name string) arrow.Field {
	return arrow.Field{Name: name, Type: c.arrowType, Nullable: true}
}

// newColumnWriter chooses the Arrow type for values of type t, and returns their writer.
func newColumnWriter(g *graph.Snapshot, t value.Type) *columnWriter {
	if t.Arrow != nil {
		if c := newSourceTypeWriter(g, t, t.Arrow); c != nil {
			return c
		}
	}
	newLeaf := func(arrowType arrow.DataType, write writeFunc) *columnWriter {
		return &columnWriter{valueType: t, arrowType: arrowType, write: write}
	}
	switch t.Kind {
	case value.Null:
		return newLeaf(arrow.Null, writeNulls)
	case value.Bool:
		return newLeaf(arrow.FixedWidthTypes.Boolean, writeBools)
	case value.Int:
		return newLeaf(arrow.PrimitiveTypes.Int64, writeInt64s)
	case value.Float:
		return newLeaf(arrow.PrimitiveTypes.Float64, writeFloats[float64])
	case value.String:
		return newLeaf(arrow.BinaryTypes.String, writeStrings[int32])
	case value.Bytes:
		return newLeaf(arrow.BinaryTypes.Binary, writeBytes[int32])
	case value.Date:
		return newLeaf(arrow.FixedWidthTypes.Date32, writeDates)
	case value.LocalTime:
		return newLeaf(arrow.FixedWidthTypes.Time64ns, writeLocalTimes)
	case value.Time, value.LocalDateTime, value.DateTime, value.Duration:
		return newLeaf(arrowext.NewExtensionType(t.Kind, arrow.BinaryTypes.String), writeTemporalTexts)
	case value.List:
		return newListWriter(t, newColumnWriter(g, *t.Elem))
	case value.Map:
		if len(t.Fields) > 0 {
			return newStructWriter(g, t, t.Fields)
		}
	case value.Node:
		return newNodeWriter(g, t)
	case value.Rel:
		return newRelationshipWriter(g, t)
	case value.Path:
		return newPathWriter(g, t)
	}
	return newLeaf(arrowext.Type, writeAny)
}

func newListWriter(t value.Type, items *columnWriter) *columnWriter {
	return &columnWriter{valueType: t, arrowType: arrow.ListOf(items.arrowType), write: writeLists[int32], children: []*columnWriter{items}}
}

func newStructWriter(g *graph.Snapshot, t value.Type, fields []value.Field) *columnWriter {
	c := &columnWriter{valueType: t, write: writeStructs}
	for _, f := range fields {
		c.addField(f.Name, newColumnWriter(g, f.Type))
	}
	c.arrowType = c.buildStructType()
	return c
}

func (c *columnWriter) addField(name string, child *columnWriter) {
	c.names, c.children = append(c.names, name), append(c.children, child)
}

func (c *columnWriter) buildStructType() arrow.DataType {
	fields := make([]arrow.Field, len(c.children))
	for i, child := range c.children {
		fields[i] = child.toField(c.names[i])
	}
	return arrow.StructOf(fields...)
}

// selectLeafWriteFunc returns the writer of a source's flat type, if it can hold the values of t.
func selectLeafWriteFunc(t value.Type, source arrow.DataType) writeFunc {
	physicalType := vector.PhysicalTypeOf(t)
	switch id := source.ID(); {
	case physicalType == vector.Ticks && id == arrow.DATE64:
		return writeDate64s
	case physicalType == vector.Ticks && id == arrow.DECIMAL128:
		return writeDecimalTicks
	case physicalType == vector.Ticks && (id == arrow.DATE32 || id == arrow.TIME32 || id == arrow.DECIMAL32):
		return writeInts[int32]
	case physicalType == vector.Ticks && (id == arrow.TIME64 || id == arrow.TIMESTAMP || id == arrow.DURATION || id == arrow.DECIMAL64):
		return writeInt64s
	case physicalType == vector.Ints && arrow.IsInteger(id):
		return intWriters[source.(arrow.FixedWidthDataType).Bytes()]
	case id == arrow.UINT64 || arrow.IsDecimal(id):
		return writeExactNumbers
	case physicalType == vector.Floats && id == arrow.FLOAT32:
		return writeFloats[float32]
	case physicalType == vector.Floats && id == arrow.FLOAT16:
		return writeFloat16s
	case physicalType == vector.Strings && id == arrow.LARGE_STRING:
		return writeStrings[int64]
	case t.Kind == value.Bytes && id == arrow.LARGE_BINARY:
		return writeBytes[int64]
	case t.Kind == value.Bytes && id == arrow.FIXED_SIZE_BINARY:
		return writeFixedBytes
	case t.Kind == value.Duration && id == arrow.INTERVAL_MONTH_DAY_NANO:
		return writeIntervals
	}
	return nil
}

// intWriters is indexed by the integers' width in bytes. Truncation is correct for both signed and unsigned types.
var intWriters = [...]writeFunc{1: writeInts[int8], 2: writeInts[int16], 4: writeInts[int32], 8: writeInt64s}

// newSourceTypeWriter keeps a property's own Arrow type. It returns nil if that is the default type of t's kind,
// or only another encoding of it, such as a view.
func newSourceTypeWriter(g *graph.Snapshot, t value.Type, source arrow.DataType) *columnWriter {
	if write := selectLeafWriteFunc(t, source); write != nil {
		return &columnWriter{valueType: t, arrowType: source, write: write}
	}
	switch source := source.(type) {
	case *arrow.LargeListType:
		if t.Kind == value.List {
			c := newListWriter(t, newColumnWriter(g, *t.Elem))
			c.arrowType, c.write = arrow.LargeListOf(c.children[0].arrowType), writeLists[int64]
			return c
		}
	case *arrow.FixedSizeListType:
		if t.Kind == value.List && source.Len() > 0 {
			c := newListWriter(t, newColumnWriter(g, *t.Elem))
			c.arrowType, c.write = arrow.FixedSizeListOf(source.Len(), c.children[0].arrowType), writeFixedLists
			return c
		}
	case *arrow.StructType:
		if len(t.Fields) > 0 {
			findPosition := func(f value.Field) int { i, _ := source.FieldIdx(f.Name); return i }
			fields := slices.Clone(t.Fields)
			slices.SortStableFunc(fields, func(a, b value.Field) int { return findPosition(a) - findPosition(b) })
			return newStructWriter(g, t, fields)
		}
	case *arrow.MapType:
		if key := arrowconv.TypeOf(source.KeyField()); t.Kind == value.Map && key.Kind == value.String {
			keys, items := newColumnWriter(g, value.Of(value.String)), newColumnWriter(g, arrowconv.TypeOf(source.ItemField()))
			mapType := arrow.MapOf(keys.arrowType, items.arrowType)
			return &columnWriter{valueType: t, arrowType: mapType, write: writeMaps, children: []*columnWriter{keys, items}}
		}
	}
	return nil
}
