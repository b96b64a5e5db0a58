package csvfile

import (
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// appendFunc parses a non-empty cell and appends it to an Arrow builder. It returns false if the cell is not of the column's type.
type appendFunc func(cell string) bool

// buildBatch is the second pass over a block. It scans only the columns whose values the first pass did not store.
func (b *block) buildBatch(schema *arrow.Schema, columns []*column) (arrow.RecordBatch, error) {
	type target struct {
		columnIndex, fieldIndex int
		builder                 array.Builder
		appendCell              appendFunc
	}
	var targets []target
	arrays := make([]arrow.Array, len(columns))
	for i, c := range columns {
		fieldIndex := c.fieldIndexes[b.in]
		p := &b.profiles[fieldIndex]
		switch {
		case c.typeName == "":
			arrays[i] = array.NewNull(b.rows)
		case c.typeName == "int" && !p.hasNonInt && !c.isList:
			arrays[i] = p.buildStoredInts(b.rows)
		default:
			if err := b.in.reserveMemory(c.estimateArrayBytes(b.rows, p.byteCount)); err != nil {
				return nil, err
			}
			builder := array.NewBuilder(memory.NewGoAllocator(), schema.Field(i).Type)
			if builder.Reserve(b.rows); c.typeName == "string" && !c.isList {
				builder.(*array.StringBuilder).ReserveData(p.byteCount)
			}
			targets = append(targets, target{i, fieldIndex, builder, c.newAppender(builder)})
		}
	}
	for s := b.newRowScanner(); len(targets) > 0 && s.scanRecord(); {
		if s.blank {
			continue
		}
		for _, t := range targets {
			if cell := b.in.applyNulls(s.cells[t.fieldIndex]); cell == "" {
				t.builder.AppendNull()
			} else if c := columns[t.columnIndex]; !t.appendCell(cell) {
				return nil, b.errorf(s.start, "%s in column %s is not of type %s; correct it, or set csv: {%s}",
					quoteValue(cell), quoteValue(c.name), c.typeName, c.formatSuggestedSetting())
			}
		}
	}
	for _, t := range targets {
		arrays[t.columnIndex] = t.builder.NewArray()
	}
	b.text, b.profiles = "", nil
	return array.NewRecordBatch(schema, arrays, int64(b.rows)), nil
}

// estimateArrayBytes returns the approximate size of the array for rowCount cells with textBytes of text.
func (c *column) estimateArrayBytes(rowCount, textBytes int) int {
	switch {
	case c.isList:
		return 9 * (rowCount + textBytes)
	case c.typeName == decimalType:
		return 33 * rowCount
	case c.typeName == "string" || c.getItemType().ID() == arrow.EXTENSION:
		return 9*rowCount + textBytes
	}
	return 9 * rowCount
}

// formatSuggestedSetting returns the settings that would accept a value that is not of the column's type.
func (c *column) formatSuggestedSetting() string {
	if c.hasAny(hasUnorderedDate) {
		return "date_order: ...} or {" + c.formatTypeSetting("string")
	}
	return c.formatTypeSetting("string")
}

func (p *columnProfile) buildStoredInts(rowCount int) arrow.Array {
	buffers, nullCount := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(p.ints[:rowCount]))}, 0
	if p.validity != nil {
		buffers[0], nullCount = memory.NewBufferBytes(p.validity), array.UnknownNullCount
	}
	ints := array.NewInt64Data(array.NewData(arrow.PrimitiveTypes.Int64, rowCount, buffers, nil, nullCount, 0))
	ints.NullN() // caches the null count before the array is shared between goroutines
	return ints
}

func (c *column) newAppender(builder array.Builder) appendFunc {
	switch builder := builder.(type) {
	case *array.ListBuilder:
		appendItem := c.newAppender(builder.ValueBuilder())
		return func(cell string) bool {
			builder.Append(true)
			for item, isNull := range splitList(cell, c.listDelimiter) {
				if isNull {
					builder.ValueBuilder().AppendNull()
				} else if !appendItem(item) {
					return false
				}
			}
			return true
		}
	case *array.StringBuilder:
		return func(cell string) bool {
			builder.Append(cell)
			return true
		}
	case *array.Int64Builder:
		return newTypedAppender(builder, c.parseInt)
	case *array.Float64Builder:
		return newTypedAppender(builder, c.parseFloat)
	case *array.Decimal128Builder:
		return newDecimalAppender(builder, c, decimal128.FromBigInt)
	case *array.Decimal256Builder:
		return newDecimalAppender(builder, c, decimal256.FromBigInt)
	case *array.ExtensionBuilder:
		encode := c.encodeDateTime
		if c.typeName == numberType {
			encode = c.encodeNumber
		}
		return newTypedAppender(builder.Builder.(*array.StringBuilder), encode)
	case *array.BooleanBuilder:
		return newTypedAppender(builder, parseBool)
	case *array.Date32Builder:
		return newTypedAppender(builder, c.parseDate)
	case *array.Time64Builder:
		return newTypedAppender(builder, parseTime)
	}
	return newTypedAppender(builder.(*array.TimestampBuilder), c.parseTimestamp)
}

type typedBuilder[T any] interface {
	Append(T)
	AppendNull()
}

func newDecimalAppender[T any](builder typedBuilder[T], c *column, convert func(*big.Int) T) appendFunc {
	return newTypedAppender(builder, func(cell string) (decimal T, ok bool) {
		unscaled, ok := c.parseUnscaled(cell)
		if ok {
			decimal = convert(unscaled)
		}
		return decimal, ok
	})
}

func newTypedAppender[T any](builder typedBuilder[T], parse func(string) (T, bool)) appendFunc {
	return func(cell string) bool {
		if cell = trimSpace(cell); cell != "" {
			if x, ok := parse(cell); ok {
				builder.Append(x)
				return true
			}
		}
		builder.AppendNull()
		return cell == "" || isNullMarker(cell)
	}
}
