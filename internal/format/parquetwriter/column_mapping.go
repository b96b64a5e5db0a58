package parquetwriter

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/types/value"
)

// columnMapping describes how arrays of one Arrow type are stored in Parquet.
type columnMapping struct {
	node       parquet.Node
	storedType arrow.DataType // the type that is recorded in the Arrow schema
	isRequired bool
	children   []*columnMapping

	listIndex   int  // the index among the lists, in depth-first order
	hasNullList bool // a null has been written to this list

	column     int // the leaf index
	readValues valueReader
	entries    []levelEntry
}

// valueReader sets values[i] to the value of the leaf array a at entries[i].row, unless that is noRow.
type valueReader func(a arrow.Array, entries []levelEntry, column int, values []parquet.Value)

// maxDepth keeps definition levels, of which a list uses two, within a byte.
const maxDepth = 100

// schemaMapper maps Arrow types to Parquet, and numbers the leaves in depth-first order.
type schemaMapper struct {
	leafCount, listCount, depth int
	// nullLists contains the listIndex of each list that has had a null.
	nullLists map[int]bool
}

// orderedGroup is a group whose fields are not sorted by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (p *schemaMapper) mapFields(fields []arrow.Field, mappings *[]*columnMapping) (parquet.Node, []arrow.Field, error) {
	group := orderedGroup{Group: parquet.Group{}}
	for i, field := range fields {
		s, err := p.mapType(field.Type)
		if err != nil {
			return nil, nil, err
		}
		*mappings = append(*mappings, s)
		group.Group[field.Name] = parquet.Optional(s.node)
		group.fields = append(group.fields, parquet.Group{field.Name: group.Group[field.Name]}.Fields()...)
		fields[i].Type = s.storedType
	}
	return group, fields, nil
}

func (p *schemaMapper) mapType(t arrow.DataType) (s *columnMapping, err error) {
	if p.depth++; p.depth > maxDepth {
		return nil, errs.New(errs.Limit, "a column nests more than %d deep, which is too deep for Parquet", maxDepth)
	}
	defer func() { p.depth-- }()
	s = &columnMapping{storedType: t}
	switch t := t.(type) {
	case arrow.ExtensionType:
		if s, err = p.mapType(t.StorageType()); err == nil {
			s.storedType, err = t.Deserialize(s.storedType, t.Serialize())
		}
	case *arrow.StructType:
		var fields []arrow.Field
		s.node, fields, err = p.mapFields(t.Fields(), &s.children)
		s.storedType = arrow.StructOf(fields...)
	case arrow.ListLikeType:
		items, err := p.mapType(t.Elem())
		if err != nil {
			return nil, err
		}
		s.listIndex = p.listCount
		p.listCount++
		s.children, s.node = []*columnMapping{items}, parquet.List(parquet.Optional(items.node))
		if t.ID() == arrow.MAP {
			key, item := items.children[0], items.children[1]
			items.isRequired, key.isRequired = true, true
			s.node, s.storedType = parquet.Map(key.node, parquet.Optional(item.node)), arrow.MapOf(key.storedType, item.storedType)
		} else if !arrow.TypeEqual(items.storedType, t.Elem()) || t.ID() == arrow.FIXED_SIZE_LIST && p.nullLists[s.listIndex] {
			// pyarrow cannot read a null into a fixed-size list.
			s.storedType = arrow.ListOf(items.storedType)
		}
	default:
		s.column = p.leafCount
		p.leafCount++
		if s.node, s.readValues = s.mapLeafType(); s.node == nil {
			err = errs.New(errs.Type, "Parquet cannot store a column of type %s", t)
		}
	}
	return s, err
}

var timeUnits = [...]parquet.TimeUnit{
	arrow.Millisecond: parquet.Millisecond, arrow.Microsecond: parquet.Microsecond, arrow.Nanosecond: parquet.Nanosecond,
}

// mapLeafType maps a flat type. If Parquet lacks it, storedType becomes a type that represents the same values.
func (s *columnMapping) mapLeafType() (parquet.Node, valueReader) {
	switch t := s.storedType.(type) {
	case *arrow.NullType:
		return parquet.Leaf(nullType{parquet.Int32Type}), func(arrow.Array, []levelEntry, int, []parquet.Value) {}
	case *arrow.BooleanType:
		return parquet.Leaf(parquet.BooleanType), newConvertingReader(parquet.BooleanValue)
	case *arrow.Int8Type:
		return parquet.Int(8), newInt32Reader[int8](1)
	case *arrow.Int16Type:
		return parquet.Int(16), newInt32Reader[int16](1)
	case *arrow.Int32Type:
		return parquet.Int(32), newInt32Reader[int32](1)
	case *arrow.Int64Type, *arrow.DurationType:
		return parquet.Leaf(parquet.Int64Type), newInt64Reader(1)
	case *arrow.Uint8Type:
		return parquet.Uint(8), newInt32Reader[uint8](1)
	case *arrow.Uint16Type:
		return parquet.Uint(16), newInt32Reader[uint16](1)
	case *arrow.Uint32Type:
		return parquet.Uint(32), newInt32Reader[int32](1)
	case *arrow.Uint64Type:
		return parquet.Uint(64), newInt64Reader(1)
	case *arrow.Float16Type:
		s.storedType = arrow.PrimitiveTypes.Float32
		return parquet.Leaf(parquet.FloatType), newConvertingReader(func(f float16.Num) parquet.Value {
			return parquet.FloatValue(float32(arrowconv.DecodeFloat16(f)))
		})
	case *arrow.Float32Type:
		return parquet.Leaf(parquet.FloatType), newConvertingReader(parquet.FloatValue)
	case *arrow.Float64Type:
		return parquet.Leaf(parquet.DoubleType), readFloat64s
	case *arrow.StringType, *arrow.LargeStringType:
		return parquet.String(), readStrings
	case *arrow.BinaryType, *arrow.LargeBinaryType:
		return parquet.Leaf(parquet.ByteArrayType), newConvertingReader(parquet.ByteArrayValue)
	case *arrow.FixedSizeBinaryType:
		if t.ByteWidth == 0 { // Parquet requires a positive length
			s.storedType = arrow.BinaryTypes.Binary
			return parquet.Leaf(parquet.ByteArrayType), newRowReader(func(arrow.Array, int) parquet.Value { return parquet.ByteArrayValue(nil) })
		}
		return parquet.Leaf(parquet.FixedLenByteArrayType(t.ByteWidth)), newConvertingReader(parquet.FixedLenByteArrayValue)
	case arrow.DecimalType:
		return s.mapDecimalType(t)
	case *arrow.Date32Type:
		return parquet.Date(), newInt32Reader[int32](1)
	case *arrow.Date64Type:
		s.storedType = arrow.FixedWidthTypes.Date32
		return parquet.Date(), newConvertingReader(func(d arrow.Date64) parquet.Value {
			return parquet.Int32Value(int32(d / (24 * 60 * 60 * 1000)))
		})
	case *arrow.Time32Type:
		s.storedType = arrow.FixedWidthTypes.Time32ms
		return parquet.TimeAdjusted(parquet.Millisecond, false), newInt32Reader[int32](int32(t.Unit.Multiplier() / time.Millisecond))
	case *arrow.Time64Type:
		return parquet.TimeAdjusted(timeUnits[t.Unit], false), newInt64Reader(1)
	case *arrow.TimestampType:
		unit := max(t.Unit, arrow.Millisecond)
		s.storedType = &arrow.TimestampType{Unit: unit, TimeZone: t.TimeZone}
		return parquet.TimestampAdjusted(timeUnits[unit], t.TimeZone != ""), newInt64Reader(int64(t.Unit.Multiplier() / unit.Multiplier()))
	case *arrow.MonthDayNanoIntervalType:
		s.storedType = arrowext.NewExtensionType(value.Duration, arrow.BinaryTypes.String)
		return parquet.String(), newConvertingReader(func(i arrow.MonthDayNanoInterval) parquet.Value {
			return newStringValue(value.OfDuration(int64(i.Months), int64(i.Days), 0, i.Nanoseconds).Text())
		})
	}
	return nil, nil
}

// nullType replaces parquet.NullType, whose column chunks have no valid physical type.
type nullType struct{ parquet.Type }

func (nullType) LogicalType() *format.LogicalType         { return parquet.NullType.LogicalType() }
func (nullType) ConvertedType() *deprecated.ConvertedType { return nil }
