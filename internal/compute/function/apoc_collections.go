package function

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

func buildApocCollectionFuncs() []*Func {
	return []*Func{
		newSetFilterFunc("apoc.coll.intersection", "The distinct items that are in both lists. A null list is empty.", true),
		newSetFilterFunc("apoc.coll.subtract", "The distinct items of the first list that the second lacks. A null second list is empty.",
			false),
		{
			Signature: "apoc.coll.union(first: LIST, second: LIST): LIST", Doc: "The distinct items of both lists. A null list is empty.",
			Infallible: true, acceptsNull: true,
			inferType: func(args []value.Type, g Catalog) value.Type {
				return value.ListOf(value.Unify(inferItemType(args, g), inferItemType(args[1:], g)))
			},
			row: func(c *call) value.Value { return value.OfList(c.collectDistinct(c.args...).items) },
		},
		newDistinctFunc("apoc.coll.toSet"),
		{
			Signature: "apoc.coll.flatten(list: LIST, recursive?: BOOLEAN): LIST", Infallible: true, acceptsNull: true,
			inferType: inferFlattenedType,
			Doc:       "The list with nested lists replaced by their items, at one level or all. A null list is empty.",
			row:       func(c *call) value.Value { return c.flattenList(c.args[0], 1+value.MaxDepth*c.getOptionalArg(1).Int()) },
		},
		{
			Signature: "apoc.coll.sort(list: LIST): LIST", Doc: "The items in ascending order. A null list is empty.",
			Infallible: true, acceptsNull: true, inferType: inferListType,
			row: func(c *call) value.Value { return c.sortList(c.args[0], value.Order) },
		},
		{
			Signature: "apoc.coll.sortMaps(maps: LIST<MAP>, key: STRING): LIST<MAP>", acceptsNull: true, inferType: inferListType,
			row: sortMaps,
			Doc: "The maps in descending order of a key's value, with nulls last. A null list is empty.",
		},
		newExtremumFunc("apoc.coll.min", "The smallest item that is not null.", -1, true),
		newExtremumFunc("apoc.coll.max", "The largest item that is not null.", 1, true),
		newListSumFunc("apoc.coll.sum", "The sum, or null for an empty list.", false),
		newListSumFunc("apoc.coll.avg", "The mean, or null for an empty list.", true),
		newPairsFunc("apoc.coll.pairs", "Each item paired with the next, and the last with null.", 0),
		newPairsFunc("apoc.coll.pairsMin", "Each item but the last, paired with the next.", 1),
		{
			Signature: "apoc.coll.contains(list: LIST, item: ANY): BOOLEAN", Doc: "Whether the list has the item. Never null.",
			Infallible: true, acceptsNull: true,
			row: func(c *call) value.Value {
				for i := range c.args[0].Len() {
					if value.Same(c.args[0].At(i), c.args[1]) {
						return value.OfBool(true)
					}
				}
				return value.OfBool(false)
			},
		},
		{
			Signature: "apoc.coll.indexOf(list: LIST, item: ANY): INTEGER", Doc: "The index of the first equal item, or -1. Never null.",
			Infallible: true, acceptsNull: true, row: findItemIndex,
		},
		{
			Signature: "apoc.coll.frequencies(list: LIST): LIST<MAP>", acceptsNull: true, row: countFrequencies,
			Doc: "A map {item, count} for each distinct item. A null list is empty.",
			inferType: func(args []value.Type, g Catalog) value.Type {
				fields := []value.Field{{Name: "count", Type: value.Of(value.Int)}, {Name: "item", Type: inferItemType(args, g)}}
				return value.ListOf(value.Type{Kind: value.Map, Fields: fields})
			},
		},
	}
}

// newSetFilterFunc returns the function that keeps the distinct items of one list whose membership in another equals isMember.
func newSetFilterFunc(name, doc string, isMember bool) *Func {
	return &Func{
		Signature: name + "(first: LIST, second: LIST): LIST", Doc: doc, Infallible: true, acceptsNull: true, inferType: inferListType,
		row: func(c *call) value.Value {
			if c.args[0].IsNull() && !isMember {
				return c.returnNull()
			}
			second := c.collectDistinct(c.args[1])
			return value.OfList(slices.DeleteFunc(c.collectDistinct(c.args[0]).items, func(item value.Value) bool {
				index, _ := second.findIndex(item)
				return (index >= 0) != isMember
			}))
		},
	}
}

// checkItemKinds reports whether every item of list has one of kinds, and otherwise fails the call.
func (c *call) checkItemKinds(list value.Value, kinds kindSet, description string) bool {
	for i := range list.Len() {
		if kind := list.At(i).Kind(); !kinds.has(kind) {
			c.fail(errs.Type, "the list's items must be %s, but one is %s", description, kind)
			return false
		}
	}
	return true
}

func sortMaps(c *call) value.Value {
	if !c.checkItemKinds(c.args[0], 1<<value.Map, "maps") {
		return c.returnNull()
	}
	key := c.args[1].Str()
	return c.sortList(c.args[0], func(a, b value.Value) int {
		x, y := a.Get(key), b.Get(key)
		if x.IsNull() || y.IsNull() {
			return value.Order(x, y)
		}
		return value.Order(y, x)
	})
}

func newListSumFunc(name, doc string, isMean bool) *Func {
	numberKinds := parseKinds("NUMBER")
	return &Func{
		Signature: name + "(numbers: LIST<NUMBER>): FLOAT", Doc: doc,
		row: func(c *call) value.Value {
			list, sum := c.args[0], 0.0
			if list.Len() == 0 || !c.checkItemKinds(list, numberKinds, "numbers") {
				return c.returnNull()
			}
			for i := range list.Len() {
				sum += list.At(i).Number()
			}
			if isMean {
				sum /= float64(list.Len())
			}
			return value.OfFloat(sum)
		},
	}
}

func newPairsFunc(name, doc string, omittedCount int) *Func {
	return &Func{
		Signature: name + "(list: LIST): LIST<LIST>", Doc: doc,
		inferType: func(args []value.Type, g Catalog) value.Type { return value.ListOf(inferListType(args, g)) },
		row: func(c *call) value.Value {
			list := c.args[0]
			if !c.reserve(int64(list.Len()+1) * value.SizeBytes) {
				return c.returnNull()
			}
			items := append(list.AppendItems(make([]value.Value, 0, list.Len()+1)), value.Value{})
			return c.checkNesting(c.buildList(max(list.Len()-omittedCount, 0),
				func(i int) value.Value { return value.OfList(items[i : i+2]) }))
		},
	}
}

func countFrequencies(c *call) value.Value {
	set, keys := c.collectDistinct(c.args[0]), []string{"count", "item"}
	return c.checkNesting(c.buildList(len(set.items), func(i int) value.Value {
		return value.OfMap(keys, []value.Value{value.OfInt(set.counts[i]), set.items[i]})
	}))
}
