package arrowresult

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// deferredBatch is a batch in the lossless schema whose convertible leaf arrays are placeholders that hold only validity.
// The reader decides whether their values become native types or text, and pays for only that.
type deferredBatch struct {
	arrow.RecordBatch
	converter *Converter
	leaves    [][]value.Value // the values of each placeholder, in depth-first order
}

// deferredLeaf is one placeholder with its values.
type deferredLeaf struct {
	conversion  *conversion
	placeholder arrow.ArrayData
	values      []value.Value
	columnName  string
}

// SetConverter makes the following batches input for converter, or lossless if it is nil.
func (w *Writer) SetConverter(converter *Converter) {
	if converter == w.converter {
		return
	}
	w.converter = converter
	var conversions []*conversion
	if converter != nil {
		conversions = converter.columns
	}
	markDeferred(w.columns, conversions)
}

// markDeferred sets isDeferred in writers and their descendants. conversions is nil or has an element for each writer.
func markDeferred(writers []*columnWriter, conversions []*conversion) {
	for i, c := range writers {
		var children []*conversion
		isConverted := conversions != nil && conversions[i] != nil
		if isConverted {
			children = conversions[i].children
		}
		c.isDeferred = isConverted && children == nil
		markDeferred(c.children, children)
	}
}

// writePlaceholder writes empty texts, and adds the values of v to the batch's leaves.
func writePlaceholder(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	if b.reserve(int64(n)*value.SizeBytes) != nil {
		return nil
	}
	var scratch []value.Value
	b.leaves = append(b.leaves, slices.Clone(v.BoxRows(n, &scratch)))
	offsets, _ := allocate[int32](b, n+1)
	texts, _ := allocate[byte](b, 0)
	return b.buildArrayData(c.arrowType, v, n, nil, offsets, texts)
}

// materialize returns a new batch of schema, with the result of writeLeaf in place of each placeholder.
func (b *deferredBatch) materialize(schema *arrow.Schema, writeLeaf func(deferredLeaf) (arrow.ArrayData, error)) (arrow.RecordBatch,
	error) {
	m := materializer{leaves: b.leaves, writeLeaf: writeLeaf}
	columns := make([]arrow.Array, b.NumCols())
	for i, column := range b.Columns() {
		m.columnName = b.ColumnName(i)
		data, err := m.replaceLeaves(b.converter.columns[i], column.Data(), schema.Field(i).Type)
		if err != nil {
			return nil, err
		}
		columns[i] = array.MakeFromData(data)
		data.Release()
		defer columns[i].Release()
	}
	return array.NewRecordBatch(schema, columns, b.NumRows()), nil
}

type materializer struct {
	leaves     [][]value.Value // those not visited yet
	writeLeaf  func(deferredLeaf) (arrow.ArrayData, error)
	columnName string
}

// replaceLeaves returns a new reference to an array of type target. The offset of data is 0, as in every array of a Writer.
func (m *materializer) replaceLeaves(c *conversion, data arrow.ArrayData, target arrow.DataType) (arrow.ArrayData, error) {
	if c == nil {
		data.Retain()
		return data, nil
	}
	if c.children == nil {
		leaf := deferredLeaf{conversion: c, placeholder: data, values: m.leaves[0], columnName: m.columnName}
		m.leaves = m.leaves[1:]
		return m.writeLeaf(leaf)
	}
	children, fields := make([]arrow.ArrayData, len(c.children)), target.(arrow.NestedType).Fields()
	for i, child := range data.Children() {
		var err error
		if children[i], err = m.replaceLeaves(c.children[i], child, fields[i].Type); err != nil {
			return nil, err
		}
		defer children[i].Release()
	}
	return array.NewData(target, data.Len(), data.Buffers(), children, data.NullN(), 0), nil
}

// newData returns an array of type t with the placeholder's validity, followed by buffers.
func (l deferredLeaf) newData(t arrow.DataType, buffers ...*memory.Buffer) arrow.ArrayData {
	return array.NewData(t, len(l.values), slices.Concat(l.placeholder.Buffers()[:1], buffers), nil, l.placeholder.NullN(), 0)
}

func (l deferredLeaf) writeNative(allocator memory.Allocator) (arrow.ArrayData, error) {
	target := l.conversion.target
	width := target.(arrow.FixedWidthDataType).Bytes()
	buffer := memory.NewResizableBuffer(allocator)
	defer buffer.Release()
	buffer.Resize(len(l.values) * width)
	out := buffer.Bytes()
	clear(out)
	for i, v := range l.values {
		if !v.IsNull() && !l.conversion.encodeValue(out[i*width:][:width], v) {
			return nil, errs.New(errs.Limit, "the %s %s in the column %s has no exact representation in the Arrow type %s; "+
				"convert the column with %s, or request lossless types (--raw, lossless=True or WithLosslessTypes)",
				v.Kind(), v.Text(), value.QuoteName(l.columnName), target, suggestConversion(v))
		}
	}
	return l.newData(target, buffer), nil
}

func (l deferredLeaf) writeText() (arrow.ArrayData, error) {
	kind, _ := arrowext.KindOf(l.placeholder.DataType())
	var encoder arrowext.Encoder
	offsets := make([]int32, len(l.values)+1)
	for i, v := range l.values {
		switch {
		case v.IsNull():
		case kind != value.Any:
			encoder.Text = v.AppendText(encoder.Text)
		default:
			if err := encoder.Encode(v); err != nil {
				return nil, err
			}
		}
		if len(encoder.Text) > math.MaxInt32 {
			return nil, errOffsetOverflow
		}
		offsets[i+1] = int32(len(encoder.Text))
	}
	return l.newData(l.placeholder.DataType(), memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(offsets)),
		memory.NewBufferBytes(encoder.Text)), nil
}
