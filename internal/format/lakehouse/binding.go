package lakehouse

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

// bindFields opens f, and locates each of fields in it. One that f lacks has its partition value, or else its default.
func (f *parquetFile) bindFields(ctx context.Context, fields []Field, getPartitionValue PartitionLookup) (_ *segment.MappedFile,
	err error) {
	defer segment.Guard(f.info.Path, &err)
	opened, err := f.open(ctx)
	if err != nil {
		return nil, err
	}
	stored, bindings := opened.Schema.Fields()[:len(opened.FieldIDs)], make([]segment.Binding, len(fields))
	for i := range fields {
		field, b := &fields[i], &bindings[i]
		if b.Index = findField(field, stored, opened.FieldIDs); b.Index < 0 {
			var found bool
			if b.Constant, found, err = getPartitionValue(field); !found {
				b.Constant = field.Default
			}
		} else if b.Field = stored[b.Index]; field.Type != nil {
			b.Convert, err = newConverter(b.Field, opened.FieldIDs[b.Index], field)
		}
		if err != nil {
			return nil, err
		}
	}
	return &segment.MappedFile{File: opened.File, Path: opened.Path, Bindings: bindings, FirstRows: opened.FirstRows}, nil
}

// findField returns the index of field among stored, whose IDs are ids, or -1.
func findField(field *Field, stored []arrow.Field, ids []segment.FieldID) int {
	if field.ID != 0 && slices.ContainsFunc(ids, func(id segment.FieldID) bool { return id.ID != 0 }) {
		return slices.IndexFunc(ids, func(id segment.FieldID) bool { return id.ID == field.ID })
	}
	if i := slices.IndexFunc(stored, func(f arrow.Field) bool { return slices.Contains(field.StoredNames, f.Name) }); i >= 0 {
		return i
	}
	// Spark and Hive ignore the case of names.
	return slices.IndexFunc(stored, func(f arrow.Field) bool {
		return slices.ContainsFunc(field.StoredNames, func(name string) bool { return strings.EqualFold(name, f.Name) })
	})
}

// converter converts a stored value to a table's type. Nil is the identity.
type converter func(value.Value) (value.Value, error)

func (c converter) apply(v value.Value) (value.Value, error) {
	if c == nil || v.IsNull() {
		return v, nil
	}
	return c(v)
}

// newConverter returns the conversion from the values of stored to those of field.
func newConverter(stored arrow.Field, id segment.FieldID, field *Field) (converter, error) {
	from, to := arrowconv.TypeOf(stored), field.GetValueType()
	storedStruct, isStruct := stored.Type.(*arrow.StructType)
	storedMap, isMap := stored.Type.(*arrow.MapType)
	storedList, isList := stored.Type.(arrow.ListLikeType)
	switch kind := field.Type.ID(); {
	case kind == arrow.STRUCT && isStruct:
		return newStructConverter(storedStruct.Fields(), id.Children, field.Children)
	case kind == arrow.MAP && isMap:
		return newMapConverter(storedMap, id.Children[0].Children, field.Children)
	case kind == arrow.LIST && isList && !isMap:
		item, err := newConverter(storedList.ElemField(), id.Children[0], &field.Children[0])
		return newListConverter(item), err
	case from.Kind == value.Null:
		return func(value.Value) (value.Value, error) { return value.Value{}, nil }, nil
	case kind != arrow.STRUCT && kind != arrow.MAP && kind != arrow.LIST:
		if convert, ok := newScalarConverter(from, to); ok {
			return convert, nil
		}
	}
	return nil, segment.NewUnsupportedError("its column %s has the type %s, but the table's schema has %s", stored.Name, stored.Type,
		field.Type)
}

func newScalarConverter(from, to value.Type) (_ converter, ok bool) {
	switch {
	case to.Kind == value.Decimal && (from.Kind == value.Int || from.Kind == value.Decimal):
		stored, isDecimal := from.Arrow.(arrow.DecimalType)
		if declared := to.Arrow.(arrow.DecimalType); isDecimal && stored.GetScale() == declared.GetScale() &&
			stored.GetPrecision() <= declared.GetPrecision() {
			return nil, true
		}
		return func(v value.Value) (_ value.Value, err error) {
			if v, err = ConvertNumber(v.Rat(), to); err != nil {
				err = errs.New(errs.Data, "%v", err)
			}
			return v, err
		}, true
	case from.Kind == to.Kind && (from.Arrow == nil || value.ScaleOf(from.Arrow) == value.ScaleOf(to.Arrow)):
		return nil, true
	case from.Kind == value.Int && to.Kind == value.Float:
		return func(v value.Value) (value.Value, error) { return value.OfFloat(v.Number()), nil }, true
	case from.Kind == value.Date && isTimestamp(to.Kind):
		return func(v value.Value) (value.Value, error) {
			return ConvertInstant(time.Unix(v.Days()*value.SecondsPerDay, 0), to), nil
		}, true
	case isTimestamp(from.Kind) && isTimestamp(to.Kind): // INT96 has no zone, and writers may use another unit
		return func(v value.Value) (value.Value, error) { return ConvertInstant(v.Time(), to), nil }, true
	case from.Kind == value.LocalTime && to.Kind == value.LocalTime:
		return func(v value.Value) (value.Value, error) { return v, nil }, true
	case from.Kind == value.String && to.Kind == value.Bytes:
		return func(v value.Value) (value.Value, error) { return value.OfBytes([]byte(v.Str())), nil }, true
	case from.Kind == value.Bytes && to.Kind == value.String: // a column without its annotation
		if fixed, ok := from.Arrow.(*arrow.FixedSizeBinaryType); ok && fixed.ByteWidth == len(uuid.Nil) {
			return func(v value.Value) (value.Value, error) { return value.OfString(uuid.UUID(v.Bytes()).String()), nil }, true
		}
		return func(v value.Value) (value.Value, error) {
			return value.OfString(strings.ToValidUTF8(v.Str(), "\uFFFD")), nil
		}, true
	}
	return nil, false
}

func convertAll(values []value.Value, convert func(index int, v value.Value) (value.Value, error)) (converted []value.Value, err error) {
	converted = make([]value.Value, len(values))
	for i := 0; i < len(values) && err == nil; i++ {
		converted[i], err = convert(i, values[i])
	}
	return converted, err
}

func newListConverter(item converter) converter {
	if item == nil {
		return nil
	}
	return func(v value.Value) (value.Value, error) {
		items, err := convertAll(v.Items(), func(_ int, v value.Value) (value.Value, error) { return item.apply(v) })
		return value.OfList(items), err
	}
}

// newEntryConverter converts each value of a map with the converter that getConverter returns for its index.
func newEntryConverter(getConverter func(index int) converter) converter {
	return func(v value.Value) (value.Value, error) {
		keys, values := v.Entries()
		values, err := convertAll(values, func(i int, v value.Value) (value.Value, error) { return getConverter(i).apply(v) })
		return value.OfMap(keys, values), err
	}
}

func newMapConverter(stored *arrow.MapType, ids []segment.FieldID, fields []Field) (converter, error) {
	key, err := newConverter(stored.KeyField(), ids[0], &fields[0])
	if err != nil {
		return nil, err
	}
	item, err := newConverter(stored.ItemField(), ids[1], &fields[1])
	switch {
	case err != nil || key == nil && item == nil:
		return nil, err
	case fields[0].GetValueType().Kind != value.String: // a list of {key, value}
		return newListConverter(newEntryConverter(func(i int) converter { return [2]converter{key, item}[i] })), nil
	case key != nil:
		return nil, segment.NewUnsupportedError("it has a map with keys of type %s, but the table's are strings", stored.KeyType())
	}
	return newEntryConverter(func(int) converter { return item }), nil
}

func newStructConverter(stored []arrow.Field, ids []segment.FieldID, fields []Field) (_ converter, err error) {
	fields = slices.SortedFunc(slices.Values(fields), func(a, b Field) int { return strings.Compare(a.Name, b.Name) })
	names, defaults := make([]string, len(fields)), make([]value.Value, len(fields))
	indexes, converters := make([]int, len(fields)), make([]converter, len(fields))
	isIdentity := len(fields) == len(stored)
	for i := range fields {
		index := findField(&fields[i], stored, ids)
		if names[i], defaults[i], indexes[i] = fields[i].Name, fields[i].Default, index; index >= 0 {
			if converters[i], err = newConverter(stored[index], ids[index], &fields[i]); err != nil {
				return nil, err
			}
		}
		isIdentity = isIdentity && index >= 0 && stored[index].Name == names[i] && converters[i] == nil
	}
	if isIdentity {
		return nil, nil
	}
	return func(v value.Value) (value.Value, error) {
		values, err := convertAll(defaults, func(i int, defaultValue value.Value) (value.Value, error) {
			if indexes[i] < 0 {
				return defaultValue, nil
			}
			return converters[i].apply(v.Get(stored[indexes[i]].Name))
		})
		return value.OfMap(names, values), err
	}, nil
}
