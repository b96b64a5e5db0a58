package arrowconv

import (
	"maps"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

var entryKeys = []string{"key", "value"}

// NewColumnBoxer is NewBoxer for an array whose rows are read repeatedly. Lists of scalars become views of one vector.
// bytes is the memory that this vector uses in addition to the array.
func NewColumnBoxer(a arrow.Array, t value.Type) (_ Boxer, bytes int64, _ error) {
	lists, ok := a.(array.ListLike)
	if id := a.DataType().ID(); !ok || id != arrow.LIST && id != arrow.LARGE_LIST && id != arrow.FIXED_SIZE_LIST || a.Len() == 0 {
		return NewBoxer(a, t), 0, nil
	}
	first, _ := lists.ValueOffsets(0)
	_, end := lists.ValueOffsets(a.Len() - 1)
	elem := TypeOf(a.DataType().(arrow.ListLikeType).ElemField())
	if vector.PhysicalTypeOf(elem) == vector.Boxed || lists.ListValues().DataType().ID() == arrow.FLOAT32 ||
		first == end || end-first > math.MaxUint32 {
		return NewBoxer(a, t), 0, nil
	}
	items := new(vector.Vector)
	referenced := array.NewSlice(lists.ListValues(), first, end)
	defer referenced.Release()
	if err := ConvertToVector(referenced, elem, items); err != nil {
		return nil, 0, err
	}
	if bytes = items.Bytes(); items.Texts != nil {
		bytes += 8 * int64(len(items.Texts.Offsets))
	}
	column, hasNulls := vector.NewColumn(items), a.NullN() > 0
	return func(row int) (value.Value, error) {
		if hasNulls && a.IsNull(row) {
			return value.Value{}, nil
		}
		from, to := lists.ValueOffsets(row)
		return column.List(int(from-first), int(to-first)), nil
	}, bytes, nil
}

func newListBoxer(a array.ListLike) Boxer {
	elements := a.ListValues()
	item := NewBoxer(elements, TypeOf(a.DataType().(arrow.ListLikeType).ElemField()))
	boxed := boxAsLists(a, item)
	floats, ok := elements.(*array.Float32)
	if !ok {
		return boxed
	}
	packed, hasNulls := floats.Float32Values(), floats.NullN() > 0
	return func(row int) (value.Value, error) {
		from, to := a.ValueOffsets(row)
		if n := int(to - from); hasNulls && bitutil.CountSetBits(floats.NullBitmapBytes(), floats.Offset()+int(from), n) < n {
			return boxed(row)
		}
		return value.OfFloat32s(packed[from:to:to]), nil
	}
}

func boxAsLists(a array.ListLike, item Boxer) Boxer {
	return func(row int) (_ value.Value, err error) {
		from, to := a.ValueOffsets(row)
		items := make([]value.Value, to-from)
		for i := range items {
			if items[i], err = item(int(from) + i); err != nil {
				return value.Value{}, err
			}
		}
		return value.OfList(items), nil
	}
}

func boxAsMaps(names []string, fields []Boxer) Boxer {
	return func(row int) (_ value.Value, err error) {
		values := make([]value.Value, len(fields))
		for i, field := range fields {
			if values[i], err = field(row); err != nil {
				return value.Value{}, err
			}
		}
		return value.OfMap(names, values), nil
	}
}

func newStructBoxer(a *array.Struct) Boxer {
	t := a.DataType().(*arrow.StructType)
	names, children := sortFieldsByName(t)
	fields := make([]Boxer, len(children))
	for i, child := range children {
		fields[i] = NewBoxer(a.Field(child), TypeOf(t.Field(child)))
	}
	return boxAsMaps(names, fields)
}

func newMapBoxer(a *array.Map) Boxer {
	t := a.DataType().(*arrow.MapType)
	keyType := TypeOf(t.KeyField())
	key, item := NewBoxer(a.Keys(), keyType), NewBoxer(a.Items(), TypeOf(t.ItemField()))
	if keyType.Kind != value.String {
		return boxAsLists(a, boxAsMaps(entryKeys, []Boxer{key, item}))
	}
	return func(row int) (value.Value, error) {
		from, to := a.ValueOffsets(row)
		entries := make(map[string]int, to-from) // the last entry wins for a duplicate key
		for i := int(from); i < int(to); i++ {
			k, err := key(i)
			if err != nil {
				return value.Value{}, err
			}
			entries[k.Str()] = i
		}
		keys := slices.Sorted(maps.Keys(entries))
		values := make([]value.Value, len(keys))
		for i, k := range keys {
			var err error
			if values[i], err = item(entries[k]); err != nil {
				return value.Value{}, err
			}
		}
		return value.OfMap(keys, values), nil
	}
}

func newUnionBoxer(a array.Union) Boxer {
	members := make([]Boxer, a.NumFields())
	for i, field := range a.UnionType().Fields() {
		members[i] = NewBoxer(a.Field(i), TypeOf(field))
	}
	if dense, ok := a.(*array.DenseUnion); ok {
		return func(row int) (value.Value, error) { return members[a.ChildID(row)](int(dense.ValueOffset(row))) }
	}
	return func(row int) (value.Value, error) { return members[a.ChildID(row)](row) }
}
