// Package arrowconv reads Arrow arrays as Cypher values, exactly, and without copying where the layout allows.
package arrowconv

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/types/value"
)

// ExtensionKey is the field metadata that names an extension type which Arrow's registry does not know.
const ExtensionKey = "ARROW:extension:name"

// extensionTypes lists the extension types that are converted. Any other is read as its storage type.
var extensionTypes = map[string]struct {
	storage    arrow.DataType
	cypherType value.Type
}{
	"arrow.uuid":     {&arrow.FixedSizeBinaryType{ByteWidth: 16}, value.Type{Kind: value.String, Arrow: arrow.BinaryTypes.String}},
	"arrow.bool8":    {arrow.PrimitiveTypes.Int8, value.Type{Kind: value.Bool, Arrow: arrow.FixedWidthTypes.Boolean}},
	"lance.bfloat16": {&arrow.FixedSizeBinaryType{ByteWidth: 2}, value.Type{Kind: value.Float, Arrow: arrow.PrimitiveTypes.Float32}},
}

// TypeOf returns the Cypher type of field. Its Arrow type is the canonical one for the same values:
// dictionary encoding, run-end encoding and extension types are removed at every depth.
func TypeOf(field arrow.Field) value.Type {
	if arrowext.IsDynamicField(field) {
		return value.Of(value.Any)
	}
	if kind, ok := arrowext.TemporalKind(field); ok {
		return value.Of(kind)
	}
	storage := field.Type
	name, _ := field.Metadata.GetValue(ExtensionKey)
	if extension, ok := storage.(arrow.ExtensionType); ok {
		name, storage = extension.ExtensionName(), extension.StorageType()
	}
	if mapping, ok := extensionTypes[name]; ok && arrow.TypeEqual(mapping.storage, storage) {
		return mapping.cypherType
	}
	switch t := storage.(type) {
	case *arrow.DictionaryType:
		return TypeOf(arrow.Field{Type: t.ValueType, Metadata: field.Metadata})
	case *arrow.RunEndEncodedType:
		return TypeOf(arrow.Field{Type: t.Encoded(), Metadata: field.Metadata})
	case *arrow.StructType:
		return convertStructType(t)
	case *arrow.MapType:
		return convertMapType(t)
	case arrow.ListLikeType:
		return convertListType(t)
	case arrow.UnionType:
		return value.Of(value.Any)
	}
	return value.Type{Kind: getKind(storage), Arrow: storage}
}

func getKind(t arrow.DataType) value.Kind {
	switch id := t.ID(); id {
	case arrow.NULL:
		return value.Null
	case arrow.BOOL:
		return value.Bool
	case arrow.INT8, arrow.INT16, arrow.INT32, arrow.INT64, arrow.UINT8, arrow.UINT16, arrow.UINT32:
		return value.Int
	case arrow.FLOAT16, arrow.FLOAT32, arrow.FLOAT64:
		return value.Float
	case arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL128, arrow.DECIMAL256:
		return value.Decimal
	case arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW:
		return value.String
	case arrow.BINARY, arrow.LARGE_BINARY, arrow.BINARY_VIEW, arrow.FIXED_SIZE_BINARY:
		return value.Bytes
	case arrow.DATE32, arrow.DATE64:
		return value.Date
	case arrow.TIME32, arrow.TIME64:
		return value.LocalTime
	case arrow.DURATION, arrow.INTERVAL_MONTHS, arrow.INTERVAL_DAY_TIME, arrow.INTERVAL_MONTH_DAY_NANO:
		return value.Duration
	case arrow.TIMESTAMP:
		if t.(*arrow.TimestampType).TimeZone == "" {
			return value.LocalDateTime
		}
		return value.DateTime
	}
	return value.Any // a uint64 is an Int or, above math.MaxInt64, a Decimal
}

// newCanonicalField returns a nullable field with the name of field and the Arrow type of t.
func newCanonicalField(field arrow.Field, t value.Type) arrow.Field {
	return arrow.Field{Name: field.Name, Type: t.Arrow, Nullable: true}
}

func convertListType(t arrow.ListLikeType) value.Type {
	elem := TypeOf(t.ElemField())
	list := value.ListOf(elem)
	if elem.Arrow == nil {
		return list
	}
	item := newCanonicalField(t.ElemField(), elem)
	switch t := t.(type) {
	case *arrow.FixedSizeListType:
		if t.Len() > 0 {
			list.Arrow = arrow.FixedSizeListOfField(t.Len(), item)
		}
	case *arrow.LargeListType, *arrow.LargeListViewType:
		list.Arrow = arrow.LargeListOfField(item)
	default:
		list.Arrow = arrow.ListOfField(item)
	}
	return list
}

// convertMapType converts a map with string keys to a Map, and any other to a list of {key, value}.
func convertMapType(t *arrow.MapType) value.Type {
	key, item := TypeOf(t.KeyField()), TypeOf(t.ItemField())
	if key.Kind != value.String {
		return value.ListOf(value.Type{Kind: value.Map, Fields: []value.Field{{Name: "key", Type: key}, {Name: "value", Type: item}}})
	}
	result := value.Of(value.Map)
	if item.Arrow != nil {
		result.Arrow = arrow.MapOf(key.Arrow, item.Arrow)
	}
	return result
}

func convertStructType(t *arrow.StructType) value.Type {
	names, children := sortFieldsByName(t)
	result := value.Type{Kind: value.Map, Fields: make([]value.Field, len(names))}
	fields := make([]arrow.Field, t.NumFields())
	hasArrowType := len(names) == len(fields)
	for i, child := range children {
		cypherType := TypeOf(t.Field(child))
		result.Fields[i] = value.Field{Name: names[i], Type: cypherType}
		fields[child] = newCanonicalField(t.Field(child), cypherType)
		hasArrowType = hasArrowType && cypherType.Arrow != nil
	}
	if hasArrowType {
		result.Arrow = arrow.StructOf(fields...)
	}
	return result
}

// sortFieldsByName returns the sorted field names of t, and the child index of each. The last field wins for a duplicate name.
func sortFieldsByName(t *arrow.StructType) (names []string, children []int) {
	byName := make(map[string]int, t.NumFields())
	for i := range t.NumFields() {
		byName[t.Field(i).Name] = i
	}
	names = slices.Sorted(maps.Keys(byName))
	for _, name := range names {
		children = append(children, byName[name])
	}
	return names, children
}
