package procedure

import (
	"cmp"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/algorithm"
	"github.com/quivergraph/quiver/internal/types/value"
)

// The indexes of the columns of a path that take time proportional to its length.
const (
	nodeIDsColumn = 4
	costsColumn   = 5
	pathColumn    = 6
)

const pathsPerProgressReport = 1 << 10

func init() {
	columns := []Column{
		newTypedColumn("index", value.Int), newTypedColumn("sourceNode", value.Int), newTypedColumn("targetNode", value.Int),
		newTypedColumn("totalCost", value.Float), newListColumn("nodeIds", value.Int), newListColumn("costs", value.Float),
		newTypedColumn("path", value.Path),
	}
	registerAlgorithms(
		&gdsAlgorithm{
			name: "shortestPath.dijkstra", doc: "The cheapest path to each target.", columns: columns, hasFewRows: true,
			weights: nonNegativeWeights, configure: configureDijkstra,
		},
		&gdsAlgorithm{
			name: "allShortestPaths.dijkstra", doc: "The cheapest path to every reachable node.", columns: columns, weights: nonNegativeWeights,
			configure: func(r *algorithmRun) func() error { return configureSource(r, r.emitReachable) },
		},
		&gdsAlgorithm{
			name: "shortestPath.yens", doc: "The k cheapest paths between two nodes.", columns: columns, hasFewRows: true,
			weights: nonNegativeWeights, access: bothDirections, configure: configureYens,
		},
		&gdsAlgorithm{
			name: "bfs", doc: "The nodes in breadth-first order.", hasFewRows: true, configure: configureBFS,
			columns: []Column{newTypedColumn("sourceNode", value.Int), newListColumn("nodeIds", value.Int), newTypedColumn("path", value.Path)},
		},
	)
}

// configureSource requires sourceNode, and passes its index to execute.
func configureSource(r *algorithmRun, execute func(source uint32) error) func() error {
	r.requireKey("sourceNode")
	return func() error {
		source := r.findNode("sourceNode", r.getValue("sourceNode"))
		if r.err != nil {
			return r.err
		}
		return execute(source)
	}
}

func (r *algorithmRun) listNodeIDs(indexes []uint32) (value.Value, error) {
	bytes := value.SizeBytes * int64(len(indexes))
	if err := r.call.Memory.Grow(bytes, r.owner); err != nil {
		return value.Value{}, err
	}
	defer r.call.Memory.Shrink(bytes) // an operator that keeps the list charges it
	return newList(len(indexes), func(i int) value.Value { return value.OfInt(r.getNodeID(indexes[i])) }), nil
}

func (r *algorithmRun) emitPath(index int, path algorithm.Path) (err error) {
	costs := path.Costs(r.graph.Out)
	row := [pathColumn + 1]value.Value{
		value.OfInt(int64(index)), value.OfInt(r.getNodeID(path.Nodes[0])), value.OfInt(r.getNodeID(path.Nodes[len(path.Edges)])),
		value.OfFloat(costs[len(path.Edges)]),
	}
	if r.call.IsRead[nodeIDsColumn] {
		row[nodeIDsColumn], err = r.listNodeIDs(path.Nodes)
	}
	if r.call.IsRead[costsColumn] {
		row[costsColumn] = newList(len(costs), func(i int) value.Value { return value.OfFloat(costs[i]) })
	}
	if r.call.IsRead[pathColumn] && err == nil {
		row[pathColumn], err = r.projection.ResolvePath(r.graph.Out, path)
	}
	if err != nil {
		return err
	}
	return r.call.EmitRow(row[:]...)
}

func configureDijkstra(r *algorithmRun) func() error {
	targetKey := "targetNodes"
	if !r.getValue("targetNode").IsNull() {
		if targetKey = "targetNode"; !r.getValue("targetNodes").IsNull() {
			r.fail(errs.Argument, "targetNode cannot be combined with targetNodes")
		}
	}
	r.requireKey(targetKey)
	return configureSource(r, func(source uint32) error {
		targets := slices.Compact(slices.Sorted(slices.Values(r.findNodes(targetKey))))
		if r.err != nil {
			return r.err
		}
		if len(targets) != 1 {
			return r.emitNearest(source, len(targets), func(node uint32) bool {
				_, isTarget := slices.BinarySearch(targets, node)
				return isTarget
			})
		}
		g, err := r.projection.GetGraph()
		if err != nil {
			return err
		}
		path, err := algorithm.ShortestPath(r.runner, g, source, targets[0])
		if err != nil || path.Nodes == nil {
			return err
		}
		return r.emitPath(0, path)
	})
}

// emitNearest emits the paths to the nearest count nodes that isTarget accepts.
func (r *algorithmRun) emitNearest(source uint32, count int, isTarget func(node uint32) bool) error {
	search, err := algorithm.NewSearch(r.runner, r.graph.Out)
	if err != nil {
		return err
	}
	defer search.Close()
	search.Start(source)
	for index := 0; index < count && err == nil; {
		node := search.Next()
		if node == algorithm.None {
			break
		}
		if isTarget(node) {
			err = r.emitPath(index, search.TracePath(node))
			if index++; index%pathsPerProgressReport == 0 {
				r.runner.Progress(int64(index), int64(count))
			}
		}
	}
	return cmp.Or(err, search.Err())
}

// emitReachable emits a row for each node that source reaches. It traces the paths only if they are read.
func (r *algorithmRun) emitReachable(source uint32) error {
	if slices.Contains(r.call.IsRead[nodeIDsColumn:], true) {
		return r.emitNearest(source, r.projection.Nodes.Count, func(uint32) bool { return true })
	}
	var batch []algorithm.NodeCost
	firstIndex := 0
	columns := []columnSource{
		newIntSource(func(row int) int64 { return int64(firstIndex + row) }),
		newIntSource(func(int) int64 { return r.getNodeID(source) }),
		newIntSource(func(row int) int64 { return r.getNodeID(batch[row].Node) }),
		newFloatSource(func(row int) float64 { return batch[row].Cost() }), nil, nil, nil,
	}
	return algorithm.VisitByCost(r.runner, r.graph.Out, source, func(next []algorithm.NodeCost) error {
		firstIndex, batch = firstIndex+len(batch), next
		return r.emitRows(len(batch), columns...)
	})
}

func configureYens(r *algorithmRun) func() error {
	r.requireKey("targetNode")
	r.requireKey("k")
	k := r.getCount("k", 1, 1)
	return configureSource(r, func(source uint32) error {
		target := r.findNode("targetNode", r.getValue("targetNode"))
		if r.err != nil {
			return r.err
		}
		paths, err := algorithm.KShortestPaths(r.runner, r.graph, source, target, k)
		for i := 0; i < len(paths) && err == nil; i++ {
			err = r.emitPath(i, paths[i])
		}
		return err
	})
}

func configureBFS(r *algorithmRun) func() error {
	r.ignoreKeys("targetNodes")
	maxDepth := r.getCount("maxDepth", -1, -1)
	return configureSource(r, func(source uint32) error {
		targets := r.findNodes("targetNodes")
		if r.err != nil {
			return r.err
		}
		order, err := algorithm.BreadthFirstOrder(r.runner, r.graph.Out, source, targets, maxDepth)
		if err != nil {
			return err
		}
		return r.emitVisitOrder(order)
	})
}

// emitVisitOrder emits the one row of a breadth-first search.
func (r *algorithmRun) emitVisitOrder(order []uint32) (err error) {
	const pathBytesPerNode = 4 + 8
	var ids, path value.Value
	if r.call.IsRead[1] {
		ids, err = r.listNodeIDs(order)
	}
	if r.call.IsRead[2] && err == nil {
		if err = r.runner.Reserve(pathBytesPerNode * int64(len(order))); err == nil {
			path, err = r.projection.ChainNodes(order)
		}
	}
	if err != nil {
		return err
	}
	return r.call.EmitRow(value.OfInt(r.getNodeID(order[0])), ids, path)
}
