package jsonlfile

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/format/arrowext"
)

// inferType returns the type that holds all the values that were merged into c.
func (c *column) inferType() arrow.DataType {
	switch c.kinds {
	case 0:
		return arrow.Null
	case boolKind:
		return arrow.FixedWidthTypes.Boolean
	case intKind, largeIntKind, intKind | largeIntKind:
		return arrow.PrimitiveTypes.Int64
	case floatKind, intKind | floatKind:
		return arrow.PrimitiveTypes.Float64
	case stringKind:
		return arrow.BinaryTypes.String
	case listKind:
		return arrow.ListOf(c.ensureItem().inferType())
	case objectKind:
		if len(c.fields) > 0 {
			return arrow.StructOf(c.inferFields()...)
		}
	}
	return arrowext.Type
}

func (c *column) inferFields() []arrow.Field {
	fields := make([]arrow.Field, len(c.fields))
	for i, field := range c.fields {
		fields[i] = arrow.Field{Name: field.name, Type: field.inferType(), Nullable: true}
	}
	return fields
}

// buildFields returns the array of each of fields, with slotCount slots. It consumes c.
func (c *column) buildFields(fields []arrow.Field, slotCount int, account *budget.Account) (_ []arrow.ArrayData, err error) {
	children := make([]arrow.ArrayData, len(fields))
	for i := 0; i < len(fields) && err == nil; i++ {
		field := new(column)
		if index, found := c.fieldIndexes[fields[i].Name]; found {
			field = c.fields[index]
		}
		children[i], err = field.buildArray(fields[i].Type, slotCount, account)
	}
	return children, err
}

// buildArray returns the values of c as an array of type t, with slotCount slots. It reuses the buffers of c.
func (c *column) buildArray(t arrow.DataType, slotCount int, account *budget.Account) (_ arrow.ArrayData, err error) {
	if t.ID() == arrow.NULL {
		return array.NewNull(slotCount).Data(), nil
	}
	if t.ID() == arrow.EXTENSION {
		if err := c.encodeValues(account); err != nil {
			return nil, err
		}
	}
	if err := c.fillMissingSlots(slotCount, account); err != nil {
		return nil, err
	}
	validity := packBits(c.valueKinds)
	buffers, children := []*memory.Buffer{validity}, []arrow.ArrayData(nil)
	switch t := t.(type) {
	case *arrow.BooleanType:
		buffers = append(buffers, packBits(c.words))
	case *arrow.Int64Type, *arrow.Float64Type:
		for i := 0; i < slotCount && t.ID() == arrow.FLOAT64; i++ {
			if c.valueKinds[i] == intKind {
				c.words[i] = int64(math.Float64bits(float64(c.words[i])))
			}
		}
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(trimCapacity(c.words))))
	case *arrow.ListType:
		buffers, children = append(buffers, c.buildOffsets()), make([]arrow.ArrayData, 1)
		children[0], err = c.ensureItem().buildArray(t.Elem(), len(c.ensureItem().words), account)
	case *arrow.StructType:
		children, err = c.buildFields(t.Fields(), slotCount, account)
	default:
		buffers = append(buffers, c.buildOffsets(), memory.NewBufferBytes(trimCapacity(c.text)))
	}
	if err != nil {
		return nil, err
	}
	return array.NewData(t, slotCount, buffers, children, slotCount-bitutil.CountSetBits(validity.Bytes(), 0, slotCount), 0), nil
}

// encodeValues replaces each value of c with its text in arrowext.Type.
func (c *column) encodeValues(account *budget.Account) error {
	var encoder arrowext.Encoder
	for i, v := range c.boxValues() {
		if from := len(encoder.Text); !v.IsNull() {
			if err := encoder.Encode(v); err != nil {
				return err
			}
			c.words[i] = packSpan(from, len(encoder.Text))
		}
	}
	c.text = encoder.Text
	return account.Grow(int64(len(c.text)), memoryPurpose)
}

// fillMissingSlots adds a null to c for each slot that has no value.
func (c *column) fillMissingSlots(slotCount int, account *budget.Account) error {
	if len(c.words) == slotCount {
		return nil
	}
	if err := account.Grow(9*int64(slotCount), memoryPurpose); err != nil {
		return err
	}
	kinds, words := make([]kindSet, slotCount), make([]int64, slotCount)
	for i, word := range c.words {
		kinds[c.getSlot(i)], words[c.getSlot(i)] = c.valueKinds[i], word
	}
	c.valueKinds, c.words, c.slots = kinds, words, nil
	return nil
}

// buildOffsets returns the offsets of the spans of c, which are adjacent.
func (c *column) buildOffsets() *memory.Buffer {
	offsets := make([]int32, len(c.words)+1)
	for i, word := range c.words {
		_, end := unpackSpan(word)
		offsets[i+1] = max(offsets[i], int32(end)) // a null ends at 0
	}
	return memory.NewBufferBytes(arrow.GetBytes(offsets))
}

// packBits returns a bitmap of the values that are not 0.
func packBits[T kindSet | int64](values []T) *memory.Buffer {
	bitmap := make([]byte, bitutil.BytesForBits(int64(len(values))))
	for i, v := range values {
		if v != 0 {
			bitmap[i/8] |= 1 << (i % 8)
		}
	}
	return memory.NewBufferBytes(bitmap)
}

// trimCapacity copies values if much of their capacity is unused, since a table is charged only for their length.
func trimCapacity[T any](values []T) []T {
	if cap(values) > len(values)+len(values)/8 {
		return append([]T(nil), values...)
	}
	return values
}
