package function

import (
	"slices"

	"github.com/quivergraph/quiver/internal/types/value"
)

// typeOrder is the order in which Neo4j lists the members of a union.
var typeOrder = []value.Kind{
	value.Bool, value.String, value.Int, value.Float, value.Decimal, value.Bytes, value.Date, value.LocalTime, value.Time,
	value.LocalDateTime, value.DateTime, value.Duration, value.Point, value.Node, value.Rel, value.Map, value.List, value.Path,
}

// unionType is the type of a set of values.
type unionType struct {
	kinds kindSet
	lists []unionType // the item types of its lists; none covers another
}

func formatValueType(c *call) value.Value {
	var u unionType
	u.add(c, c.args[0])
	return value.OfString(c.copyToArena(u.appendName(c.bytes[:0])))
}

func (u *unionType) add(c *call, v value.Value) {
	if u.kinds |= 1 << v.Kind(); v.Kind() != value.List {
		return
	}
	var items unionType
	for i := 0; i < v.Len() && c.err == nil && c.addWork(value.SizeBytes*int64(1+len(items.lists))); i++ {
		items.add(c, v.At(i))
	}
	if !u.coversList(items) {
		u.lists = append(slices.DeleteFunc(u.lists, items.covers), items)
	}
}

func (u unionType) coversList(items unionType) bool {
	return slices.ContainsFunc(u.lists, func(existing unionType) bool { return existing.covers(items) })
}

func (u unionType) covers(other unionType) bool {
	return other.kinds&^u.kinds == 0 && !slices.ContainsFunc(other.lists, func(items unionType) bool { return !u.coversList(items) })
}

// listTypeOrderIndexes returns the indexes of u's kinds in typeOrder.
func (u unionType) listTypeOrderIndexes() (indexes []int) {
	for i, kind := range typeOrder {
		if u.kinds.has(kind) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (u unionType) appendName(b []byte) []byte {
	switch u.kinds {
	case 0:
		return append(b, "NOTHING"...)
	case 1 << value.Null:
		return append(b, "NULL"...)
	}
	const separator = " | "
	end := " NOT NULL" + separator
	if u.kinds.has(value.Null) {
		end = separator
	}
	slices.SortStableFunc(u.lists, func(x, y unionType) int { return slices.Compare(x.listTypeOrderIndexes(), y.listTypeOrderIndexes()) })
	for _, kind := range typeOrder {
		switch {
		case kind == value.List:
			for _, items := range u.lists {
				b = append(append(items.appendName(append(b, "LIST<"...)), '>'), end...)
			}
		case u.kinds.has(kind):
			b = append(append(b, kind.String()...), end...)
		}
	}
	return b[:len(b)-len(separator)]
}
