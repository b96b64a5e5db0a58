package function

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

// buildCollectionFuncs returns the coll.* functions of Cypher 25.
func buildCollectionFuncs() []*Func {
	return []*Func{
		newDistinctFunc("coll.distinct"),
		{
			Signature: "coll.flatten(list: LIST, depth?: INTEGER): LIST", inferType: inferFlattenedType,
			Doc: "The list with nested lists replaced by their items, to a depth that is 1 by default.",
			row: func(c *call) value.Value {
				if len(c.args) == 1 {
					return c.flattenList(c.args[0], 1)
				}
				return c.flattenList(c.args[0], c.getCountArg(1))
			},
		},
		{
			Signature: "coll.indexOf(list: LIST, item: ANY): INTEGER", Doc: "The index of the first equal item, or -1.", Infallible: true,
			row: findItemIndex,
		},
		{
			Signature:   "coll.insert(list: LIST, index: INTEGER, item: ANY): LIST",
			Doc:         "The list with the item, which may be null, at an index.",
			acceptsNull: true, row: insertItem,
			inferType: func(args []value.Type, g Catalog) value.Type {
				return value.ListOf(value.Unify(inferItemType(args, g), args[2]))
			},
		},
		{
			Signature: "coll.remove(list: LIST, index: INTEGER): LIST", Doc: "The list without the item at an index.",
			inferType: inferListType,
			row: func(c *call) value.Value {
				list := c.args[0]
				index, ok := c.getIndexArg(1, list.Len()-1)
				if !ok {
					return c.returnNull()
				}
				return c.buildList(list.Len()-1, func(i int) value.Value { return list.At(i + int(value.OfBool(i >= index).Int())) })
			},
		},
		newExtremumFunc("coll.min", "The first item in the order of ORDER BY, or null if there is none.", -1, false),
		newExtremumFunc("coll.max", "The last item in the order of ORDER BY, or null if there is none.", 1, false),
		{
			Signature: "coll.sort(list: LIST): LIST", Doc: "The items in the order of ORDER BY.", Infallible: true,
			inferType: inferListType,
			row:       func(c *call) value.Value { return c.sortList(c.args[0], value.Order) },
		},
	}
}

func newDistinctFunc(name string) *Func {
	return &Func{
		Signature: name + "(list: LIST): LIST", Doc: "The first occurrence of each item.", Infallible: true, inferType: inferListType,
		row: func(c *call) value.Value { return value.OfList(c.collectDistinct(c.args[0]).items) },
	}
}

// valueSet is a set of values in insertion order, with the equivalence of DISTINCT.
type valueSet struct {
	items   []value.Value
	counts  []int64
	indexes map[uint64][]int // by hash
}

const valueSetEntryBytes = 128

func (s *valueSet) findIndex(v value.Value) (index int, hash uint64) {
	hash = value.Hash(v)
	for _, i := range s.indexes[hash] {
		if value.Same(s.items[i], v) {
			return i, hash
		}
	}
	return -1, hash
}

// collectDistinct returns the set of the items of lists, of which any may be null.
func (c *call) collectDistinct(lists ...value.Value) *valueSet {
	s := &valueSet{indexes: map[uint64][]int{}}
	for _, list := range lists {
		for i := 0; i < list.Len() && c.addWork(value.SizeBytes+list.At(i).Size()) && c.err == nil; i++ {
			if index, hash := s.findIndex(list.At(i)); index >= 0 {
				s.counts[index]++
			} else if c.reserve(valueSetEntryBytes) {
				s.indexes[hash] = append(s.indexes[hash], len(s.items))
				s.items, s.counts = append(s.items, list.At(i)), append(s.counts, 1)
			}
		}
	}
	return s
}

// inferFlattenedType knows the item type only for the default depth.
func inferFlattenedType(args []value.Type, g Catalog) value.Type {
	item := inferItemType(args, g)
	if item.Kind == value.List && (len(args) == 1 || item.Elem.Kind == value.Null) {
		item = *item.Elem
	} else if item.Kind == value.List {
		item = value.Of(value.Any)
	}
	return value.ListOf(item)
}

func (c *call) flattenList(list value.Value, depth int64) value.Value {
	var items []value.Value
	var appendItems func(list value.Value, depth int64)
	appendItems = func(list value.Value, depth int64) {
		for i := 0; i < list.Len() && c.err == nil && c.addWork(value.SizeBytes); i++ {
			if item := list.At(i); item.Kind() == value.List && depth > 0 {
				appendItems(item, depth-1)
			} else if c.reserve(2 * value.SizeBytes) {
				items = append(items, item)
			}
		}
	}
	appendItems(list, depth)
	return value.OfList(items)
}

func findItemIndex(c *call) value.Value {
	for i := range c.args[0].Len() {
		if value.Equal(c.args[0].At(i), c.args[1]).Bool() {
			return value.OfInt(int64(i))
		}
	}
	return value.OfInt(-1)
}

// getIndexArg returns the integer argument i, and fails the call unless it is from 0 to maxIndex.
func (c *call) getIndexArg(i, maxIndex int) (index int, ok bool) {
	n := c.args[i].Int()
	if n < 0 || n > int64(maxIndex) {
		c.fail(errs.Argument, "the index %d is out of range for a list of %d items", n, c.args[0].Len())
		return 0, false
	}
	return int(n), true
}

func insertItem(c *call) value.Value {
	list := c.args[0]
	if list.IsNull() || c.args[1].IsNull() {
		return c.returnNull()
	}
	index, ok := c.getIndexArg(1, list.Len())
	if !ok || !c.reserve(int64(list.Len()+1)*value.SizeBytes) {
		return c.returnNull()
	}
	return c.checkNesting(value.OfList(slices.Insert(list.AppendItems(make([]value.Value, 0, list.Len()+1)), index, c.args[2])))
}

// checkNesting returns v, and fails the call if v nests too deeply.
func (c *call) checkNesting(v value.Value) value.Value {
	return c.unwrapResult(v, value.CheckNesting(v))
}

// newExtremumFunc returns the function that finds the minimum item if sign is -1, and the maximum if it is 1.
func newExtremumFunc(name, doc string, sign int, skipsNulls bool) *Func {
	return &Func{
		Signature: name + "(list: LIST): ANY", Doc: doc, Infallible: true, inferType: inferItemType,
		row: func(c *call) (best value.Value) {
			isFirst := true
			for i := range c.args[0].Len() {
				if item := c.args[0].At(i); (!skipsNulls || !item.IsNull()) && (isFirst || value.Order(item, best) == sign) {
					best, isFirst = item, false
				}
			}
			return best
		},
	}
}

// sortList returns a stably sorted copy of list, which is empty if list is null.
func (c *call) sortList(list value.Value, compare func(a, b value.Value) int) value.Value {
	if list.IsNull() || !c.reserve(int64(list.Len())*value.SizeBytes) {
		return value.OfList(nil)
	}
	items := list.AppendItems(make([]value.Value, 0, list.Len()))
	slices.SortStableFunc(items, func(a, b value.Value) int {
		if c.err != nil || !c.addWork(value.SizeBytes+min(a.Size(), b.Size())) {
			return 0
		}
		return compare(a, b)
	})
	return value.OfList(items)
}
