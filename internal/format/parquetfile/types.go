package parquetfile

import (
	"cmp"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/quivergraph/quiver/internal/format/segment"
)

var primitives = arrow.PrimitiveTypes

// physicalTypes maps a physical type to its decoded width in bytes, and to the type of a column that has no annotation.
var physicalTypes = map[format.Type]struct {
	width       int
	defaultType arrow.DataType
}{
	format.Boolean:           {1, arrow.FixedWidthTypes.Boolean},
	format.Int32:             {4, primitives.Int32},
	format.Int64:             {8, primitives.Int64},
	format.Int96:             {12, &arrow.TimestampType{Unit: arrow.Microsecond}}, // see chooseInt96Types
	format.Float:             {4, primitives.Float32},
	format.Double:            {8, primitives.Float64},
	format.ByteArray:         {0, arrow.BinaryTypes.Binary},
	format.FixedLenByteArray: {},
}

// convertedTypes maps the deprecated annotations to types.
var convertedTypes = map[deprecated.ConvertedType]arrow.DataType{
	deprecated.UTF8: arrow.BinaryTypes.String, deprecated.Enum: arrow.BinaryTypes.String, deprecated.Json: arrow.BinaryTypes.String,
	deprecated.Date:       arrow.FixedWidthTypes.Date32,
	deprecated.TimeMillis: arrow.FixedWidthTypes.Time32ms, deprecated.TimeMicros: arrow.FixedWidthTypes.Time64us,
	deprecated.TimestampMillis: arrow.FixedWidthTypes.Timestamp_ms, deprecated.TimestampMicros: arrow.FixedWidthTypes.Timestamp_us,
	deprecated.Uint8: primitives.Uint8, deprecated.Uint16: primitives.Uint16,
	deprecated.Uint32: primitives.Uint32, deprecated.Uint64: primitives.Uint64,
	deprecated.Int8: primitives.Int8, deprecated.Int16: primitives.Int16,
	deprecated.Interval: arrow.FixedWidthTypes.MonthDayNanoInterval,
}

var integerTypes = map[format.IntType]arrow.DataType{
	{BitWidth: 8, IsSigned: true}: primitives.Int8, {BitWidth: 16, IsSigned: true}: primitives.Int16,
	{BitWidth: 8}: primitives.Uint8, {BitWidth: 16}: primitives.Uint16,
	{BitWidth: 32}: primitives.Uint32, {BitWidth: 64}: primitives.Uint64,
}

var timeUnits = map[time.Duration]arrow.TimeUnit{
	time.Millisecond: arrow.Millisecond, time.Microsecond: arrow.Microsecond, time.Nanosecond: arrow.Nanosecond,
}

// maxFixedWidth keeps the product of a row count and a width from overflowing.
const maxFixedWidth = 1 << 28

// resolveLeafType sets the types of a leaf. hint and int96Type may be nil.
// An unsupported type fails only the reads of that leaf, so the file's other columns remain usable.
func (n *schemaNode) resolveLeafType(e schemaElement, hint, int96Type arrow.DataType) {
	physical, isKnown := physicalTypes[e.Type.V]
	n.physical, n.width = e.Type.V, physical.width
	if n.physical == format.FixedLenByteArray {
		n.width = int(e.TypeLength.V)
		isKnown, physical.defaultType = n.width > 0 && n.width <= maxFixedWidth, &arrow.FixedSizeBinaryType{ByteWidth: n.width}
	}
	if _, ok := e.LogicalType.Value.(*format.UUIDType); ok {
		n.field.Metadata = newExtensionMetadata("arrow.uuid")
	}
	if int96Type == int96StringType {
		n.field.Type, n.arrayType = arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString
		n.field.Metadata = newExtensionMetadata(int96Type.(arrow.ExtensionType).ExtensionName())
		return
	}
	if isKnown {
		n.field.Type = n.applyHint(cmp.Or(int96Type, getAnnotatedType(e), physical.defaultType), hint)
		n.arrayType = n.getArrayType()
	}
	if n.arrayType == nil {
		n.unsupportedErr = segment.NewUnsupportedError("column %s stores %v as %s of %d bytes, which is unsupported; hide the column",
			e.Name, cmp.Or[any](n.field.Type, "values"), n.physical, n.width)
		n.field.Type, n.arrayType, n.width = arrow.BinaryTypes.Binary, arrow.BinaryTypes.LargeBinary, 0
	}
}

// convertTimeUnit returns false for a unit that a later version of the specification adds.
func convertTimeUnit(unit format.TimeUnit) (arrow.TimeUnit, bool) {
	if unit.Value == nil {
		return 0, false
	}
	converted, ok := timeUnits[unit.Value.Duration()]
	return converted, ok
}

// getAnnotatedType returns the type that the annotation of e specifies, or nil.
func getAnnotatedType(e schemaElement) arrow.DataType {
	switch t := e.LogicalType.Value.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		return arrow.BinaryTypes.String
	case *format.DateType:
		return arrow.FixedWidthTypes.Date32
	case *format.Float16Type:
		return arrow.FixedWidthTypes.Float16
	case *format.IntType:
		return integerTypes[*t]
	case *format.DecimalType:
		return newDecimalType(t.Precision, t.Scale)
	case *format.TimeType:
		unit, ok := convertTimeUnit(t.Unit)
		if !ok {
			return nil
		}
		if unit == arrow.Millisecond {
			return arrow.FixedWidthTypes.Time32ms
		}
		return &arrow.Time64Type{Unit: unit}
	case *format.TimestampType:
		unit, ok := convertTimeUnit(t.Unit)
		if !ok {
			return nil
		}
		timestamp := &arrow.TimestampType{Unit: unit}
		if t.IsAdjustedToUTC {
			timestamp.TimeZone = "UTC"
		}
		return timestamp
	case *format.NullType:
		if !e.ConvertedType.Valid {
			return arrow.Null
		}
	}
	switch {
	case !e.ConvertedType.Valid:
		return nil
	case e.hasConvertedType(deprecated.Decimal):
		return newDecimalType(e.Precision.V, e.Scale.V)
	}
	return convertedTypes[e.ConvertedType.V]
}

func newDecimalType(precision, scale int32) arrow.DataType {
	if precision <= 38 {
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}
	}
	return &arrow.Decimal256Type{Precision: precision, Scale: scale}
}

// applyHint restores the time zone, unit or duration type that the writer's Arrow schema specifies.
func (n *schemaNode) applyHint(t, hint arrow.DataType) arrow.DataType {
	switch hint := hint.(type) {
	case *arrow.DurationType:
		if t.ID() == arrow.INT64 {
			return hint
		}
	case *arrow.TimestampType:
		if timestamp, ok := t.(*arrow.TimestampType); ok && n.physical == format.Int96 {
			n.hasTimestampHint = true
			return hint
		} else if ok && timestamp.TimeZone != "" {
			return &arrow.TimestampType{Unit: timestamp.Unit, TimeZone: hint.TimeZone}
		}
	}
	return t
}

// getArrayType returns the Arrow layout of the leaf's type that is closest to its physical type, or nil if they are incompatible.
func (n *schemaNode) getArrayType() arrow.DataType {
	t := n.field.Type
	requireLayout := func(isCompatible bool, arrayType arrow.DataType) arrow.DataType {
		if !isCompatible {
			return nil
		}
		return arrayType
	}
	switch t.ID() {
	case arrow.NULL, arrow.BOOL:
		return t
	case arrow.STRING:
		return requireLayout(n.physical == format.ByteArray, arrow.BinaryTypes.LargeString)
	case arrow.BINARY:
		return arrow.BinaryTypes.LargeBinary
	case arrow.INT8, arrow.INT16, arrow.UINT8, arrow.UINT16:
		return requireLayout(n.physical == format.Int32, primitives.Int32)
	case arrow.INTERVAL_MONTH_DAY_NANO:
		return requireLayout(n.width == 12, t)
	case arrow.DECIMAL128, arrow.DECIMAL256:
		precision, scale := t.(arrow.DecimalType).GetPrecision(), t.(arrow.DecimalType).GetScale()
		switch {
		case precision < 1 || precision > 76 || scale < 0 || scale > precision:
			return nil
		case n.physical == format.Int32:
			return &arrow.Decimal32Type{Precision: precision, Scale: scale}
		case n.physical == format.Int64:
			return &arrow.Decimal64Type{Precision: precision, Scale: scale}
		}
		return requireLayout(n.physical == format.ByteArray || n.physical == format.FixedLenByteArray, t)
	}
	return requireLayout(t.(arrow.FixedWidthDataType).Bytes() == n.width || t.ID() == arrow.TIMESTAMP && n.physical == format.Int96, t)
}

// hasSignedOrder reports whether the leaf's values sort as signed numbers.
func (n *schemaNode) hasSignedOrder() bool {
	return (n.physical == format.Int32 || n.physical == format.Int64 || n.physical == format.Float || n.physical == format.Double) &&
		!arrow.IsUnsignedInteger(n.field.Type.ID())
}
