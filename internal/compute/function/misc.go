package function

import (
	"slices"

	"github.com/google/uuid"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

func buildMiscFuncs() []*Func {
	return []*Func{
		{
			// Queries run it as an operator, which evaluates an argument only on the rows that need it.
			Signature: "coalesce(x...: ANY): ANY", Doc: "The first argument that is not null.", Infallible: true, acceptsNull: true,
			inferType: func(args []value.Type, _ Catalog) (t value.Type) {
				for _, arg := range args {
					t = value.Unify(t, arg)
				}
				return t
			},
			row: func(c *call) value.Value {
				return c.args[max(0, slices.IndexFunc(c.args, func(v value.Value) bool { return !v.IsNull() }))]
			},
		},
		{
			Signature: "nullIf(x: ANY, other: ANY): ANY", Doc: "Null if x equals other, and else x.", Infallible: true, acceptsNull: true,
			inferType: func(args []value.Type, _ Catalog) value.Type { return args[0] },
			row: func(c *call) value.Value {
				if value.Equal(c.args[0], c.args[1]).Bool() {
					return value.Value{}
				}
				return c.args[0]
			},
		},
		{
			Signature: "valueType(x: ANY): STRING", Doc: "The most precise type of x, such as 'LIST<INTEGER NOT NULL> NOT NULL'.",
			Infallible: true, acceptsNull: true,
			row: formatValueType,
		},
		{
			Signature: "randomUUID(): STRING", Doc: "A random UUID, of version 4.", Infallible: true, Volatile: true,
			row: func(*call) value.Value { return value.OfString(uuid.NewString()) },
		},
		{
			Signature: "checkConcatenation(result: ANY): ANY", Doc: "The result of ||, which must be a string or a list.", unlisted: true,
			inferType: func(args []value.Type, _ Catalog) value.Type { return args[0] },
			row: func(c *call) value.Value {
				if kind := c.args[0].Kind(); kind != value.String && kind != value.List {
					c.checkError(errs.New(errs.Type, "|| concatenates strings or lists, but got %s; use + to add", kind))
				}
				return c.args[0]
			},
		},
		{
			Signature: "mergeMaps(map: MAP, overrides: MAP): MAP", Doc: "The entries of both maps.", Infallible: true, unlisted: true,
			inferType: inferMergedType, row: mergeMaps,
		},
	}
}

// mergeSortedKeys visits the keys of two sorted sets in order, passing each key's set (0 or 1) and index. Set 1 wins a tie.
func mergeSortedKeys(lengths [2]int, key func(set, i int) string, visit func(set, i int)) {
	for i, j := 0, 0; i < lengths[0] || j < lengths[1]; {
		switch {
		case j == lengths[1] || i < lengths[0] && key(0, i) < key(1, j):
			visit(0, i)
			i++
		case i < lengths[0] && key(0, i) == key(1, j):
			i++
		default:
			visit(1, j)
			j++
		}
	}
}

func inferMergedType(args []value.Type, _ Catalog) value.Type {
	t := value.Of(value.Map)
	if args[0].Fields != nil && args[1].Fields != nil {
		t.Fields = []value.Field{}
		mergeSortedKeys([2]int{len(args[0].Fields), len(args[1].Fields)},
			func(set, i int) string { return args[set].Fields[i].Name },
			func(set, i int) { t.Fields = append(t.Fields, args[set].Fields[i]) })
	}
	return t
}

func mergeMaps(c *call) value.Value {
	var keys [2][]string
	var values [2][]value.Value
	for set := range keys {
		keys[set], values[set] = c.args[set].Entries()
	}
	maxKeys := len(keys[0]) + len(keys[1])
	mergedKeys, merged := make([]string, 0, maxKeys), c.env.Arena.Values(maxKeys)[:0]
	mergeSortedKeys([2]int{len(keys[0]), len(keys[1])},
		func(set, i int) string { return keys[set][i] },
		func(set, i int) {
			mergedKeys, merged = append(mergedKeys, keys[set][i]), append(merged, values[set][i])
		})
	return value.OfMap(mergedKeys, merged)
}
