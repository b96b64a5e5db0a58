package vector

import (
	"slices"

	"github.com/quivergraph/quiver/internal/types/value"
)

// NewColumn wraps items as the storage of many lists. items is neither Const nor Boxed, and must not be modified afterwards.
func NewColumn(items *Vector) *value.Column {
	width := int64(8)
	if items.PhysicalType == Strings && items.Len > 0 {
		width = 16 + items.PayloadBytes()/int64(items.Len)
	}
	return &value.Column{Items: items, Width: width}
}

// ItemsOf returns the vector that stores the items of the list x and their offset in it, or nil if x is not a view of a vector.
func ItemsOf(x value.Value) (items *Vector, from int) {
	c, from := x.Column()
	if c == nil {
		return nil, 0
	}
	return c.Items.(*Vector), from
}

// GatherItem sets each row of v to lists[row][index], or null if index is out of range. A negative index counts from the end. It
// reports false, and does nothing, unless every list is null or a view of one vector with v's layout.
func (v *Vector) GatherItem(lists []value.Value, index int64, scratch *[]uint32) bool {
	var column *value.Column
	*scratch = Grow(*scratch, len(lists))
	rows := *scratch
	for i, list := range lists {
		c, first := list.Column()
		if !list.IsNull() {
			if c == nil || c != column && column != nil {
				return false
			}
			column = c
		}
		position := index + index>>63&int64(list.Len())
		if rows[i] = uint32(first) + uint32(position); uint64(position) >= uint64(list.Len()) {
			rows[i] = NoRow
		}
	}
	if column == nil || !v.hasSameLayout(column.Items.(*Vector)) {
		return false
	}
	v.GatherOrNull(column.Items.(*Vector), rows)
	return true
}

// ItemGatherer builds a vector from items of lists. It avoids boxing while all the items are in one column.
type ItemGatherer struct {
	Expected int // a hint for the number of items in the next result, or 0

	column   *value.Column
	rows     []uint32 // in column
	boxed    []value.Value
	gathered Vector
	out      Vector
}

// Add appends the items [from, to) of list.
func (p *ItemGatherer) Add(list value.Value, from, to int) {
	if from == to {
		return
	}
	c, first := list.Column()
	if c != nil && len(p.boxed) == 0 && (p.column == c || len(p.rows) == 0) {
		p.column = c
		position := len(p.rows)
		p.rows = slices.Grow(p.rows, to-from)[:position+to-from]
		added := p.rows[position:]
		for i := range added {
			added[i] = uint32(first + from + i)
		}
		return
	}
	p.boxed = slices.Grow(p.boxed, max(0, p.Expected-len(p.boxed)))
	for _, row := range p.rows {
		p.boxed = append(p.boxed, p.column.Items.Value(int(row)))
	}
	p.rows = p.rows[:0]
	if to-from == list.Len() {
		p.boxed = list.AppendItems(p.boxed)
		return
	}
	for i := from; i < to; i++ {
		p.boxed = append(p.boxed, list.At(i))
	}
}

// Take returns the items added since the previous call, which are of type t. The result is valid until the next Add.
func (p *ItemGatherer) Take(t value.Type) *Vector {
	if len(p.rows) > 0 {
		p.gathered.Gather(p.column.Items.(*Vector), p.rows)
	} else {
		p.gathered.resetFields(Boxed, len(p.boxed))
		p.gathered.Values = p.boxed
	}
	p.Reset()
	return p.gathered.As(t, &p.out)
}

// Reset discards the added items.
func (p *ItemGatherer) Reset() { p.column, p.rows, p.boxed = nil, p.rows[:0], p.boxed[:0] }

// Release drops all of p's references, except to small buffers.
func (p *ItemGatherer) Release() {
	p.column, p.rows, p.boxed = nil, retainIfSmall(p.rows)[:0], retainIfSmall(p.boxed)[:0]
	clear(p.boxed[:cap(p.boxed)])
	p.gathered.Release()
	p.out.Release()
}
