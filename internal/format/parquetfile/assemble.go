package parquetfile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go/format"
)

var errLevels = errors.New("a column's repetition and definition levels are inconsistent")

// assembleArray builds the array of n from the levels and values that leaves have buffered (Dremel record assembly).
func assembleArray(n *schemaNode, leaves []*columnReader) (*array.Data, error) {
	first := &leaves[0].buffer
	if n.children == nil {
		return first.newLeafArray()
	}
	length, nulls, valid := first.computeValidity(n.levels)
	children, fields := make([]arrow.ArrayData, len(n.children)), getFields(n.children)
	for i, child := range n.children {
		data, err := assembleArray(child, leaves[child.firstLeaf-n.firstLeaf:])
		if err != nil {
			return nil, err
		}
		children[i], fields[i].Type = data, data.DataType()
	}
	if n.isVariant || n.field.Type.ID() == arrow.STRUCT {
		if slices.ContainsFunc(children, func(child arrow.ArrayData) bool { return child.Len() != length }) {
			return nil, errLevels
		}
		data := array.NewData(arrow.StructOf(fields...), length, newBuffers(valid), children, nulls, 0)
		if n.isVariant {
			return convertVariants(array.NewStructData(data), leaves[0].reserveMemory)
		}
		return data, nil
	}
	offsets := first.computeListOffsets(n, length)
	if children[0].Len() > math.MaxInt32 || int(offsets[length]) != children[0].Len() {
		return nil, errLevels
	}
	var t arrow.DataType = arrow.ListOfField(fields[0])
	switch declared := n.field.Type.(type) {
	case *arrow.MapType:
		if children[0].NullN() > 0 || children[0].Children()[0].NullN() > 0 {
			return nil, fmt.Errorf("map %s has a null key", n.field.Name)
		}
		t = newMapType(fields[0].Type.(*arrow.StructType).Fields())
	case *arrow.FixedSizeListType:
		for i := range length {
			if offsets[i+1]-offsets[i] != declared.Len() && (valid == nil || bitutil.BitIsSet(valid, i)) {
				return nil, errLevels
			}
		}
	}
	return array.NewData(t, length, newBuffers(valid, arrow.GetBytes(offsets)), children, nulls, 0), nil
}

func newBuffers(valid []byte, rest ...[]byte) []*memory.Buffer {
	all := make([]*memory.Buffer, 1, 3)
	if valid != nil {
		all[0] = memory.NewBufferBytes(valid)
	}
	for _, data := range rest {
		all = append(all, memory.NewBufferBytes(data))
	}
	return all
}

// startsValue reports whether level i starts a value of the node with the levels n.
func (c *columnBuffer) startsValue(i int, n levels) bool {
	return (len(c.repetitions) == 0 || c.repetitions[i] <= n.repetition) && (len(c.definitions) == 0 || c.definitions[i] >= n.present)
}

// computeValidity returns the value count, null count and validity bitmap of the node with the levels n. valid is nil if nulls is 0.
func (c *columnBuffer) computeValidity(n levels) (length, nulls int, valid []byte) {
	if len(c.definitions) == 0 && n.repetition == c.leaf.repetition {
		return c.levelCount, 0, nil
	}
	valid = make([]byte, (c.levelCount+7)/8)
	for i := range c.levelCount {
		if !c.startsValue(i, n) {
			continue
		}
		if len(c.definitions) == 0 || c.definitions[i] >= n.definition {
			valid[length/8] |= 1 << (length % 8)
		} else {
			nulls++
		}
		length++
	}
	if nulls == 0 {
		valid = nil
	}
	return length, nulls, valid
}

func (c *columnBuffer) computeListOffsets(list *schemaNode, length int) []int32 {
	offsets, item := make([]int32, 0, length+1), list.children[0].levels
	items := int32(0)
	for i := range c.levelCount {
		if c.startsValue(i, list.levels) {
			offsets = append(offsets, items)
		}
		if c.startsValue(i, item) {
			items++
		}
	}
	return append(offsets, items)
}

// newLeafArray builds the array of the leaf itself.
func (c *columnBuffer) newLeafArray() (*array.Data, error) {
	leaf := c.leaf
	length, nulls, valid := c.computeValidity(leaf.levels)
	t, width := leaf.arrayType, leaf.width
	if t.ID() == arrow.NULL {
		return array.NewData(t, length, newBuffers(nil), nil, length, 0), nil
	}
	if c.dictionary != nil && c.valueCount > 0 {
		return c.newDictionaryData(length, nulls, valid)
	} else if c.dictionary != nil {
		c.values, c.offsets = nil, []int64{0}
	}
	if leaf.physical == format.Int96 && t.ID() == arrow.LARGE_STRING {
		c.offsets, c.values = formatInt96s(c.values)
	}
	if t.ID() == arrow.LARGE_STRING || t.ID() == arrow.LARGE_BINARY {
		return newByteArrayData(t, insertNullOffsets(c.offsets, length, valid), c.values, nulls, valid)
	}
	if convert := newConverter(leaf); convert != nil {
		width = t.(arrow.FixedWidthDataType).Bytes()
		converted := make([]byte, c.valueCount*width, length*width)
		for i := range c.valueCount {
			from, to := int64(i*leaf.width), int64((i+1)*leaf.width)
			if leaf.width == 0 {
				from, to = c.offsets[i], c.offsets[i+1]
			}
			if err := convert(converted[i*width:][:width], c.values[from:to]); err != nil {
				return nil, fmt.Errorf("column %s: %w", leaf.field.Name, err)
			}
		}
		c.values = converted
	}
	c.insertNullSlots(length, width, valid)
	if t.ID() == arrow.BOOL {
		packed := make([]byte, (length+7)/8)
		for i, b := range c.values {
			packed[i/8] |= b & 1 << (i % 8)
		}
		c.values = packed
	}
	return array.NewData(t, length, newBuffers(valid, c.values), nil, nulls, 0), nil
}

func newByteArrayData(t arrow.DataType, offsets []int64, values []byte, nulls int, valid []byte) (*array.Data, error) {
	if t.ID() == arrow.LARGE_STRING && !utf8.Valid(values) {
		return nil, errors.New("a string is not valid UTF-8")
	}
	return array.NewData(t, len(offsets)-1, newBuffers(valid, arrow.GetBytes(offsets), values), nil, nulls, 0), nil
}

func (c *columnBuffer) newDictionaryData(length, nulls int, valid []byte) (_ *array.Data, err error) {
	d := c.dictionary
	if d.arrayData == nil {
		if d.arrayData, err = newByteArrayData(c.leaf.arrayType, d.offsets, d.bytes, 0, nil); err != nil {
			return nil, err
		}
	}
	if int(slices.Max(arrow.GetData[uint32](c.values))) >= d.arrayData.Len() {
		return nil, errDictionaryIndex
	}
	c.insertNullSlots(length, 4, valid)
	t := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint32, ValueType: c.leaf.arrayType}
	return array.NewDataWithDictionary(t, length, newBuffers(valid, c.values), nulls, 0, d.arrayData), nil
}

// insertNullSlots moves each value to its row's position in place, and zeroes the slots of nulls.
func (c *columnBuffer) insertNullSlots(length, width int, valid []byte) {
	if valid == nil {
		return
	}
	switch c.growValues(length*width - len(c.values)); width {
	case 8:
		insertNullWords(arrow.GetData[uint64](c.values), c.valueCount, valid)
	case 4:
		insertNullWords(arrow.GetData[uint32](c.values), c.valueCount, valid)
	default:
		for i, n := length-1, c.valueCount; i >= n; i-- {
			if slot := c.values[i*width:][:width]; bitutil.BitIsSet(valid, i) {
				n--
				copy(slot, c.values[n*width:])
			} else {
				clear(slot)
			}
		}
	}
}

func insertNullWords[T uint32 | uint64](values []T, n int, valid []byte) {
	for i := len(values) - 1; i >= n; i-- {
		if valid[i/8]>>(i%8)&1 == 1 {
			n--
			values[i] = values[n]
		} else {
			values[i] = 0
		}
	}
}

func insertNullOffsets(offsets []int64, length int, valid []byte) []int64 {
	n := len(offsets) - 1
	offsets = slices.Grow(offsets, length-n)[:length+1]
	for i := length - 1; i >= n; i-- {
		offsets[i+1] = offsets[n]
		n -= int(valid[i/8] >> (i % 8) & 1)
	}
	return offsets
}
