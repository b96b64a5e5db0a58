package function

import (
	"sync"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const (
	maxRange        = 1_000_000_000 // the longest range(): 8 GB of integers
	minUnboxedRange = 64            // the shortest range for which a separate vector is faster
	sharedRangeLen  = 1024
)

func buildListFuncs() []*Func {
	newEndItemRow := func(last int) func(c *call) value.Value {
		return func(c *call) value.Value {
			if n := c.args[0].Len(); n > 0 {
				return c.args[0].At(last * (n - 1))
			}
			return value.Value{}
		}
	}
	newEndItemBatch := func(index int64) func(*call, []*vector.Vector, *vector.Vector) bool {
		return func(c *call, args []*vector.Vector, out *vector.Vector) bool {
			return args[0].PhysicalType == vector.Boxed && out.GatherItem(args[0].Values[:out.Len], index, &c.rows)
		}
	}
	return []*Func{
		{
			Signature: "size(x: LIST | STRING | BYTES): INTEGER", Doc: "The number of items, Unicode code points or bytes.", Infallible: true,
			overloads: listOverloads(textLength, newOverload(boxed, integer, computeSize)), batch: computeSizeBatch,
		},
		{
			Signature: "isEmpty(x: LIST | MAP | STRING): BOOLEAN", Doc: "Whether x has no items, entries or characters.", Infallible: true,
			overloads: listOverloads(newOverload(text, boolean, func(_ *call, s string) bool { return s == "" })),
			row:       func(c *call) value.Value { return value.OfBool(c.args[0].Len() == 0) },
		},
		{
			Signature: "head(list: LIST): ANY", Doc: "The first item, or null if there is none.", Infallible: true, inferType: inferItemType,
			row: newEndItemRow(0), batch: newEndItemBatch(0),
		},
		{
			Signature: "last(list: LIST): ANY", Doc: "The last item, or null if there is none.", Infallible: true, inferType: inferItemType,
			row: newEndItemRow(1), batch: newEndItemBatch(-1),
		},
		{
			Signature: "tail(list: LIST): LIST", Doc: "The list without its first item.", Infallible: true, inferType: inferListType,
			row: func(c *call) value.Value { return c.args[0].Slice(min(1, c.args[0].Len()), c.args[0].Len()) },
		},
		{
			Signature: "reverse(x: LIST | STRING): LIST | STRING", Doc: "The items or characters in reverse order.", Infallible: true,
			overloads: listOverloads(newStringOverload(text, reverseString)), batch: reverseBatch,
			inferType: func(args []value.Type, g Catalog) value.Type {
				if args[0].Kind == value.List {
					return inferListType(args, g)
				}
				return value.Of(args[0].Kind)
			},
			row: func(c *call) value.Value {
				list := c.args[0]
				return c.buildList(list.Len(), func(i int) value.Value { return list.At(list.Len() - 1 - i) })
			},
		},
		{
			Signature: "range(start: INTEGER, end: INTEGER, step?: INTEGER): LIST<INTEGER>",
			Doc:       "The integers from start to end, both included.", checksTypesAtRuntime: true, row: buildRange,
		},
	}
}

// computeSizeBatch computes size() for lists, and for stored strings that are all ASCII.
func computeSizeBatch(_ *call, args []*vector.Vector, out *vector.Vector) bool {
	if out.PhysicalType != vector.Ints {
		return false
	}
	if all, offsets, ok := args[0].ContiguousStrings(); ok && isASCII(all[offsets[0]:offsets[out.Len]]) {
		for i := range out.Ints {
			out.Ints[i] = offsets[i+1] - offsets[i]
		}
		return true
	}
	if args[0].PhysicalType != vector.Boxed {
		return false
	}
	for i, list := range args[0].Values[:out.Len] {
		if list.Kind() != value.List {
			return false
		}
		out.Ints[i] = int64(list.Len())
	}
	return true
}

// reverseBatch computes reverse() without boxing the items, for lists that are views of one vector.
func reverseBatch(c *call, args []*vector.Vector, out *vector.Vector) bool {
	const maxItems = 1 << 17 // they are not reserved
	if args[0].PhysicalType != vector.Boxed || out.PhysicalType != vector.Boxed {
		return false
	}
	var source *vector.Vector
	lists := args[0].Values[:out.Len]
	c.rows = c.rows[:0]
	for _, list := range lists {
		if list.IsNull() || list.Kind() == value.List && list.Len() == 0 {
			continue
		}
		items, first := vector.ItemsOf(list)
		if items == nil || source != nil && items != source || len(c.rows)+list.Len() > maxItems {
			return false
		}
		source = items
		for i := first + list.Len() - 1; i >= first; i-- {
			c.rows = append(c.rows, uint32(i))
		}
	}
	if source == nil {
		return false
	}
	reversed := new(vector.Vector)
	reversed.Gather(source, c.rows)
	column, start := vector.NewColumn(reversed), 0
	for i, list := range lists {
		if out.Values[i] = list; !list.IsNull() {
			out.Values[i], start = column.List(start, start+list.Len()), start+list.Len()
		}
	}
	return true
}

func computeSize(_ *call, v value.Value) int64 {
	if v.Kind() == value.Bytes {
		return int64(len(v.Bytes()))
	}
	return int64(v.Len())
}

func inferItemType(args []value.Type, _ Catalog) value.Type {
	if args[0].Kind == value.List {
		return *args[0].Elem
	}
	return value.Of(args[0].Kind) // Null or Any
}

func inferListType(args []value.Type, g Catalog) value.Type {
	return value.ListOf(inferItemType(args, g))
}

// getSharedRange holds the integers from 0. Most ranges are views of it.
var getSharedRange = sync.OnceValue(func() *value.Column {
	items := &vector.Vector{PhysicalType: vector.Ints, Len: sharedRangeLen, Ints: make([]int64, sharedRangeLen)}
	for i := range items.Ints {
		items.Ints[i] = int64(i)
	}
	return vector.NewColumn(items)
})

func buildRange(c *call) value.Value {
	start, end, step := c.args[0].Int(), c.args[1].Int(), int64(1)
	if len(c.args) > 2 {
		step = c.args[2].Int()
	}
	var steps uint64 // unsigned, since end - start can overflow an int64
	switch {
	case step == 0:
		return c.fail(errs.Argument, "the step cannot be 0")
	case step > 0 && start <= end:
		steps = uint64(end-start) / uint64(step)
	case step < 0 && start >= end:
		steps = uint64(start-end) / uint64(-step)
	default:
		return value.OfList(nil)
	}
	if steps >= maxRange {
		if !c.reserve(int64(min(steps, 1<<56)) * value.SizeBytes) { // the memory limit is the more useful error
			return value.Value{}
		}
		return c.fail(errs.Limit, "a range may have at most %d items", maxRange)
	}
	n := int(steps) + 1
	if step == 1 && 0 <= start && end < sharedRangeLen {
		return getSharedRange().List(int(start), int(end)+1)
	}
	if n < minUnboxedRange {
		return c.buildList(n, func(i int) value.Value { return value.OfInt(start + int64(i)*step) })
	}
	if !c.reserve(8 * int64(n)) {
		return value.Value{}
	}
	items := make([]int64, n)
	for i := range items {
		if items[i] = start + int64(i)*step; i%bytesPerCancelCheck == 0 && !c.checkContext() {
			return value.Value{}
		}
	}
	return vector.NewColumn(&vector.Vector{PhysicalType: vector.Ints, Len: n, Ints: items}).List(0, n)
}
