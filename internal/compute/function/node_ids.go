package function

import "github.com/quivergraph/quiver/internal/types/value"

func buildNodeIDFuncs() []*Func {
	return []*Func{
		{
			Signature: "gds.util.asNode(nodeId: INTEGER): NODE", Doc: "The node with this id, or null.", Infallible: true, inferType: inferNodeType,
			overloads: listOverloads(newOverload(integer, node, func(c *call, id int64) uint32 {
				c.noResult = !c.isNodeID(id)
				return uint32(id)
			})),
		},
		{
			Signature: "gds.util.asNodes(nodeIds: LIST): LIST<NODE>", Doc: "The nodes with these ids, omitting items that are no node's id.",
			Infallible: true,
			inferType:  func(args []value.Type, g Catalog) value.Type { return value.ListOf(inferNodeType(args, g)) },
			row: func(c *call) value.Value {
				var ids []uint32
				for i := range c.args[0].Len() {
					if id := c.args[0].At(i); id.Kind() == value.Int && c.isNodeID(id.Int()) {
						ids = append(ids, uint32(id.Int()))
					}
				}
				return boxList(c, ids, value.OfNode)
			},
		},
	}
}

func (c *call) isNodeID(id int64) bool { return uint64(id) < uint64(c.env.Graph.NodeCount()) }
