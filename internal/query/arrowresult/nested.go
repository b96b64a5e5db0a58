package arrowresult

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// writeChild writes n values of c's type, which fill sets in a vector.
func (b *batchState) writeChild(c *columnWriter, n int, fill func(childValues *vector.Vector)) arrow.ArrayData {
	if b.reserve(int64(n)*value.SizeBytes) != nil {
		return nil
	}
	if c.childValues == nil {
		c.childValues = new(vector.Vector)
	}
	defer c.childValues.Release()
	c.childValues.ResetFor(c.valueType, n)
	fill(c.childValues)
	return b.writeColumn(c, c.childValues, n)
}

func writeLists[O offset](c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	offsets, total := buildOffsets[O](b, v.Values[:n], value.Value.Len)
	items := b.writeListItems(c.children[0], v.Values[:n], total, 0)
	return b.buildArrayData(c.arrowType, v, n, []arrow.ArrayData{items}, offsets)
}

func writeFixedLists(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	size := int(c.arrowType.(*arrow.FixedSizeListType).Len())
	for _, list := range v.Values[:n] {
		if !list.IsNull() && list.Len() != size {
			b.recordError(errs.New(errs.Internal, "this is a bug in Quiver: a list of %d items has the type %s", list.Len(), c.arrowType))
		}
	}
	items := b.writeListItems(c.children[0], v.Values[:n], n*size, size)
	return b.buildArrayData(c.arrowType, v, n, []arrow.ArrayData{items})
}

// writeListItems writes the concatenated items of lists. A null list occupies padding items.
func (b *batchState) writeListItems(c *columnWriter, lists []value.Value, total, padding int) arrow.ArrayData {
	if c.arrowType.ID() == arrow.FLOAT32 && areAllPacked(lists) {
		buffer, out := allocate[float32](b, total)
		if buffer == nil {
			return nil
		}
		for _, list := range lists {
			if list.IsNull() {
				out = out[padding:]
			} else {
				packed, _ := list.Float32s()
				out = out[copy(out, packed):]
			}
		}
		return b.buildArrayData(c.arrowType, nil, total, nil, buffer)
	}
	if b.reserve(2*int64(total)*value.SizeBytes) != nil {
		return nil
	}
	if c.picker == nil {
		c.picker = new(vector.ItemGatherer)
	}
	defer c.picker.Release()
	c.picker.Expected = total
	nulls := value.OfList(make([]value.Value, padding))
	for _, list := range lists {
		if list.IsNull() {
			list = nulls
		}
		c.picker.Add(list, 0, list.Len())
	}
	return b.writeColumn(c, c.picker.Take(c.valueType), total)
}

func areAllPacked(lists []value.Value) bool {
	for _, list := range lists {
		if !list.IsNull() {
			if _, packed := list.Float32s(); !packed {
				return false
			}
		}
	}
	return true
}

func writeStructs(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	fields := make([]arrow.ArrayData, len(c.children))
	for f, field := range c.children {
		fields[f] = b.writeDerived(field, v, n, func(m value.Value) value.Value { return m.Get(c.names[f]) })
	}
	return b.buildArrayData(c.arrowType, v, n, fields)
}

// writeDerived writes part(x) for each row x of v, and null for a null.
func (b *batchState) writeDerived(c *columnWriter, v *vector.Vector, n int, part func(value.Value) value.Value) arrow.ArrayData {
	return b.writeChild(c, n, func(childValues *vector.Vector) {
		for i := 0; i < n && b.err == nil; i++ {
			x := v.Value(i)
			if !x.IsNull() {
				x = part(x)
			}
			childValues.Set(i, x)
		}
	})
}

// writeFlattened writes a list for each boxed row, with the length and items that length and item return.
func (b *batchState) writeFlattened(
	c *columnWriter, rows []value.Value, total int, length func(value.Value) int, item func(value.Value, int) value.Value,
) arrow.ArrayData {
	return b.writeChild(c, total, func(childValues *vector.Vector) {
		position := 0
		for _, row := range rows {
			if !row.IsNull() {
				for i := range length(row) {
					childValues.Set(position, item(row, i))
					position++
				}
			}
		}
	})
}

func writeMaps(c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	rows := v.Values[:n]
	countEntries := func(m value.Value) int { keys, _ := m.Entries(); return len(keys) }
	offsets, total := buildOffsets[int32](b, rows, countEntries)
	keys := b.writeFlattened(c.children[0], rows, total, countEntries, func(m value.Value, i int) value.Value {
		keys, _ := m.Entries()
		return value.OfString(keys[i])
	})
	items := b.writeFlattened(c.children[1], rows, total, countEntries, func(m value.Value, i int) value.Value {
		_, items := m.Entries()
		return items[i]
	})
	entries := b.buildArrayData(c.arrowType.(*arrow.MapType).Elem(), nil, total, []arrow.ArrayData{keys, items})
	return b.buildArrayData(c.arrowType, v, n, []arrow.ArrayData{entries}, offsets)
}
