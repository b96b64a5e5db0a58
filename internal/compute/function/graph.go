package function

import (
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func inferNodeType(_ []value.Type, g Catalog) value.Type {
	return value.Type{Kind: value.Node, Tables: g.AllNodes()}
}

func newEndpointFunc(name, doc string, end int) *Func {
	return &Func{
		Signature: name + "(relationship: RELATIONSHIP): NODE", Doc: doc, Infallible: true, inferType: inferNodeType,
		overloads: listOverloads(newOverload(rel, node, func(c *call, id int64) uint32 {
			from, to, err := c.env.Graph.Ends(id)
			c.checkError(err)
			return [...]uint32{from, to}[end]
		})),
	}
}

func buildGraphFuncs() []*Func {
	return []*Func{
		newEndpointFunc("startNode", "The node that the relationship leaves.", 0),
		newEndpointFunc("endNode", "The node that the relationship enters.", 1),
		{
			Signature: "id(element: NODE | RELATIONSHIP): INTEGER", Doc: "A number that identifies the element until the next refresh.",
			Infallible: true,
			overloads: listOverloads(newOverload(node, integer, func(_ *call, id uint32) int64 { return int64(id) }),
				newOverload(rel, integer, returnArg)),
		},
		{
			Signature: "elementId(element: NODE | RELATIONSHIP): STRING",
			Doc:       "A string that identifies the element. A node's survives a refresh.", Infallible: true,
			row: func(c *call) value.Value {
				id, err := c.env.Graph.ElementID(c.args[0])
				return c.unwrapResult(value.OfString(id), err)
			},
		},
		{
			Signature: "labels(node: NODE): LIST<STRING>", Doc: "The node's labels.", Infallible: true,
			overloads: listOverloads(newOverload(node, boxed, func(c *call, id uint32) value.Value {
				labels, err := c.env.Graph.Labels(id)
				return c.unwrapResult(boxList(c, labels, value.OfString), err)
			})),
		},
		{
			Signature: "type(relationship: RELATIONSHIP): STRING", Doc: "The relationship's type.", Infallible: true,
			overloads: listOverloads(newOverload(rel, text, func(c *call, id int64) string { return c.env.Graph.RelType(id) })),
			batch:     computeTypeBatch,
		},
		{
			Signature:  "properties(x: NODE | RELATIONSHIP | MAP): MAP",
			Doc:        "The properties that are not null, as a map. A map is returned as it is.",
			Infallible: true, row: readProperties,
			inferType: func(args []value.Type, _ Catalog) value.Type {
				return value.Type{Kind: value.Map, Fields: args[0].Fields}
			},
		},
		{
			Signature: "keys(x: NODE | RELATIONSHIP | MAP): LIST<STRING>",
			Doc:       "The names of the properties that are not null, or all of a map's keys.", Infallible: true,
			row: func(c *call) value.Value {
				entries := readProperties(c)
				if c.noResult || entries.IsNull() {
					return c.returnNull()
				}
				keys, _ := entries.Entries()
				return boxList(c, keys, value.OfString)
			},
		},
		{
			Signature: "length(path: PATH): INTEGER", Doc: "The number of relationships in the path.", Infallible: true,
			overloads: listOverloads(newOverload(boxed, integer, func(_ *call, path value.Value) int64 {
				_, rels := path.Path()
				return int64(len(rels))
			})),
		},
		{
			Signature: "nodes(path: PATH): LIST<NODE>", Doc: "The path's nodes, in order.", Infallible: true,
			inferType: func(args []value.Type, g Catalog) value.Type { return value.ListOf(inferNodeType(args, g)) },
			row: func(c *call) value.Value {
				nodes, _ := c.args[0].Path()
				return boxList(c, nodes, value.OfNode)
			},
		},
		{
			Signature: "relationships(path: PATH): LIST<RELATIONSHIP>", Doc: "The path's relationships, in order.", Infallible: true,
			inferType: func(_ []value.Type, g Catalog) value.Type {
				return value.ListOf(value.Type{Kind: value.Rel, Tables: g.AllRels()})
			},
			row: func(c *call) value.Value {
				_, rels := c.args[0].Path()
				return boxList(c, rels, value.OfRel)
			},
		},
	}
}

// computeTypeBatch computes type() as a constant if all relationships are in one table, as in most batches.
func computeTypeBatch(c *call, args []*vector.Vector, out *vector.Vector) bool {
	rels := args[0]
	if rels.PhysicalType != vector.Rels || rels.Nulls != nil || out.PhysicalType != vector.Strings {
		return false
	}
	var differences int64
	for _, id := range rels.Ints[:out.Len] {
		differences |= id ^ rels.Ints[0]
	}
	if other, _ := value.SplitRelID(differences); other != 0 || !c.env.Graph.HasOneType(rels.Ints[0]) {
		return false
	}
	out.SetConst(c.f.result, value.OfString(c.env.Graph.RelType(rels.Ints[0])), out.Len)
	return true
}

func boxList[T any](c *call, items []T, box func(T) value.Value) value.Value {
	return c.buildList(len(items), func(i int) value.Value { return box(items[i]) })
}

func readProperties(c *call) value.Value {
	if c.args[0].Kind() == value.Map {
		return c.args[0]
	}
	entries, err := c.env.Graph.Properties(c.args[0])
	if c.checkError(err) {
		c.reserve(entries.Size())
	}
	return entries
}
