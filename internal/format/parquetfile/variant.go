package parquetfile

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/types/value"
)

var errVariantSchema = errors.New("a VARIANT column does not have the fields that the specification requires")

// convertVariants converts the group of a VARIANT column to the storage of arrowext.Type.
// It calls reserveMemory with the number of bytes that it needs.
func convertVariants(group *array.Struct, reserveMemory func(bytes int64) error) (*array.Data, error) {
	metadata, ok := findChild(group, "metadata").(*array.LargeBinary)
	if !ok {
		return nil, errVariantSchema
	}
	read, err := newVariantReader(group)
	if err != nil {
		return nil, err
	}
	var encoder arrowext.Encoder
	decoder := variantDecoder{reserveMemory: func(bytes int64) error { return reserveMemory(bytes + 2*int64(len(encoder.Text))) }}
	encoder.OnGrowth = decoder.reserveMemory
	offsets, valid, nullCount := make([]int64, group.Len()+1), make([]byte, (group.Len()+7)/8), group.Len()
	for row := range group.Len() {
		var v value.Value
		if group.IsValid(row) {
			decoder.metadata = metadata.Value(row)
			if v, _, err = read(&decoder, row); err != nil {
				return nil, err
			}
		}
		if !v.IsNull() {
			if err := encoder.Encode(v); err != nil {
				return nil, err
			}
			valid[row/8] |= 1 << (row % 8)
			nullCount--
		}
		offsets[row+1] = int64(len(encoder.Text))
	}
	return newByteArrayData(arrow.BinaryTypes.LargeString, offsets, encoder.Text, nullCount, valid)
}

func findChild(group *array.Struct, name string) arrow.Array {
	if i, ok := group.DataType().(*arrow.StructType).FieldIdx(name); ok {
		return group.Field(i)
	}
	return nil
}

// variantReader reconstructs a row of a possibly shredded variant. isPresent is false for a field that an object lacks.
type variantReader func(d *variantDecoder, row int) (_ value.Value, isPresent bool, _ error)

// newVariantReader reads a group with the fields value, in the binary encoding, and typed_value. Either may be absent.
func newVariantReader(a arrow.Array) (variantReader, error) {
	group, ok := a.(*array.Struct)
	if !ok {
		return nil, errVariantSchema
	}
	encoded, _ := findChild(group, "value").(*array.LargeBinary)
	typed := findChild(group, "typed_value")
	readTyped, err := newShreddedReader(group)
	return func(d *variantDecoder, row int) (v value.Value, isPresent bool, err error) {
		if group.IsNull(row) {
			return v, false, nil
		}
		if isPresent = encoded != nil && encoded.IsValid(row); isPresent {
			v, err = d.decodeVariant(encoded.Value(row))
		}
		if err != nil || typed == nil || typed.IsNull(row) {
			return v, isPresent, err
		}
		v, err = readTyped(d, row, v)
		return v, true, err
	}, err
}

// shreddedReader reads a non-null row of typed_value. For an object, unshredded is a map of the remaining fields, or null.
type shreddedReader func(d *variantDecoder, row int, unshredded value.Value) (value.Value, error)

func newShreddedReader(group *array.Struct) (shreddedReader, error) {
	field, _ := group.DataType().(*arrow.StructType).FieldByName("typed_value")
	switch typed := findChild(group, "typed_value").(type) {
	case nil:
		return nil, nil
	case *array.Struct:
		return newShreddedObjectReader(typed)
	case *array.List:
		readItem, err := newVariantReader(typed.ListValues())
		return func(d *variantDecoder, row int, _ value.Value) (_ value.Value, err error) {
			from, to := typed.ValueOffsets(row)
			items := make([]value.Value, to-from)
			for i := 0; i < len(items) && err == nil; i++ {
				items[i], _, err = readItem(d, int(from)+i)
			}
			return value.OfList(items), err
		}, err
	default:
		box := arrowconv.NewBoxer(typed, arrowconv.TypeOf(field))
		return func(_ *variantDecoder, row int, _ value.Value) (value.Value, error) { return box(row) }, nil
	}
}

func newShreddedObjectReader(object *array.Struct) (_ shreddedReader, err error) {
	readers := make(map[string]variantReader, object.NumField())
	for i, field := range object.DataType().(*arrow.StructType).Fields() {
		if readers[field.Name], err = newVariantReader(object.Field(i)); err != nil {
			return nil, err
		}
	}
	return func(d *variantDecoder, row int, unshredded value.Value) (value.Value, error) {
		entries := make(map[string]value.Value, len(readers))
		if unshredded.Kind() == value.Map {
			keys, values := unshredded.Entries()
			for i, key := range keys {
				entries[key] = values[i]
			}
		}
		for name, read := range readers {
			if v, isPresent, err := read(d, row); err != nil {
				return value.Value{}, err
			} else if isPresent {
				entries[name] = v
			}
		}
		return arrowext.BoxMap(entries), nil
	}, nil
}
