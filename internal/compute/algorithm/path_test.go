package algorithm

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// getPathCost checks that path leads from source to target, and returns its cost.
func getPathCost(t *testing.T, out *Adjacency, path Path, source, target uint32) float64 {
	t.Helper()
	if path.Nodes == nil {
		return math.Inf(1)
	}
	must.Equal(t, "ends", []uint32{path.Nodes[0], path.Nodes[len(path.Edges)]}, []uint32{source, target})
	for i, edge := range path.Edges {
		if edge < out.Offsets[path.Nodes[i]] || edge >= out.Offsets[path.Nodes[i]+1] || out.Targets[edge] != path.Nodes[i+1] {
			t.Fatalf("edge %d of %v does not connect its nodes", i, path)
		}
	}
	return path.Costs(out)[len(path.Edges)]
}

// collectCosts returns the cost of each node by VisitByCost, which must visit none twice and go by ascending cost.
func collectCosts(t *testing.T, r *Runner, a *Adjacency, source uint32) []float64 {
	costs, previous := slices.Repeat([]float64{math.Inf(1)}, a.NodeCount()), 0.0
	must.Succeed(t, VisitByCost(r, a, source, func(batch []NodeCost) error {
		for _, each := range batch {
			if each.Cost() < previous || !math.IsInf(costs[each.Node], 1) {
				t.Fatalf("node %d at cost %v is repeated, or follows the cost %v", each.Node, each.Cost(), previous)
			}
			costs[each.Node], previous = each.Cost(), each.Cost()
		}
		return nil
	}))
	return costs
}

func TestShortestPaths(t *testing.T) {
	forRandomGraphs(t, 60, false, func(t *testing.T, r *Runner, g *testGraph) {
		distances, search := g.computeDistances(true), must.Get(NewSearch(r, g.Out))
		defer search.Close()
		for source := range uint32(min(3, g.nodeCount)) {
			actual, previous := slices.Repeat([]float64{math.Inf(1)}, g.nodeCount), 0.0
			search.Start(source)
			for node := search.Next(); node != None; node = search.Next() {
				if actual[node] = getPathCost(t, g.Out, search.TracePath(node), source, node); actual[node] < previous {
					t.Fatalf("cost %v follows %v", actual[node], previous)
				}
				previous = search.lastCost
			}
			must.Equal(t, "distances", actual, distances[source])
			must.Equal(t, "visited costs", collectCosts(t, r, g.Out, source), distances[source])
			for target := range uint32(g.nodeCount) {
				actual[target] = getPathCost(t, g.Out, must.Get(ShortestPath(r, g.Graph, source, target)), source, target)
			}
			must.Equal(t, "bidirectional distances", actual, distances[source])
		}
	})
}

func collectSearchCosts(r *Runner, a *Adjacency) []float64 {
	costs, search := slices.Repeat([]float64{math.Inf(1)}, a.NodeCount()), must.Get(NewSearch(r, a))
	defer search.Close()
	search.Start(0)
	for node := search.Next(); node != None; node = search.Next() {
		costs[node] = search.lastCost
	}
	return costs
}

func TestVisitByCostEqualsDijkstra(t *testing.T) {
	// Expensive dead ends put a whole chain into one step, and each pass over the chain lowers all of its costs by little.
	const chainLength, deadEndCount = 9000, 10
	edges := []testEdge{{0, 1, 1}}
	for node := uint32(2); node < chainLength; node++ {
		edges = append(edges, testEdge{1, node, 3 * float64(node)}, testEdge{node, node + 1, 1})
	}
	for node := range uint32(deadEndCount) {
		edges = append(edges, testEdge{0, chainLength + 1 + node, 1e9})
	}
	grid := newGridGraph(150).Out
	for name, c := range map[string]struct {
		adjacency   *Adjacency
		steppingErr error
	}{
		"grid":       {grid, nil},
		"unweighted": {&Adjacency{Offsets: grid.Offsets, Targets: grid.Targets}, nil},
		"chain":      {buildAdjacency(chainLength+1+deadEndCount, edges, true), errWorkLimitExceeded},
	} {
		r := &Runner{Ctx: t.Context(), Workers: 3}
		must.Equal(t, name+": the error of stepping", getError(computeCosts(r, c.adjacency, 0)), c.steppingErr)
		must.Equal(t, name, collectCosts(t, r, c.adjacency, 0), collectSearchCosts(r, c.adjacency))
	}
}

func TestCostOverflow(t *testing.T) {
	defer func(cost int) { blockCost = cost }(blockCost)
	g, r := newTestGraph(3, []testEdge{{0, 1, 1e308}, {1, 2, 1e308}}, true, false), &Runner{Ctx: t.Context(), Workers: 2}
	for _, blockCost = range []int{1, 64} {
		err := VisitByCost(r, g.Out, 0, func([]NodeCost) error { return nil })
		must.Equal(t, "VisitByCost overflows", errors.Is(err, errs.Arithmetic), true)
	}
	must.Equal(t, "KShortestPaths overflows", errors.Is(getError(KShortestPaths(r, g.Graph, 0, 2, 2)), errs.Arithmetic), true)
}

func TestKShortestPaths(t *testing.T) {
	forRandomGraphs(t, 8, false, func(t *testing.T, r *Runner, g *testGraph) {
		if g.nodeCount == 0 {
			return
		}
		target := uint32(g.nodeCount - 1)
		var expected, actual []float64
		var enumerate func(node uint32, visited uint, cost float64)
		enumerate = func(node uint32, visited uint, cost float64) {
			if node == target {
				expected = append(expected, cost)
			}
			for _, edge := range g.edges {
				if edge.from == node && visited>>edge.to&1 == 0 {
					enumerate(edge.to, visited|1<<edge.to, cost+edge.weight)
				}
			}
		}
		enumerate(0, 1, 0)
		slices.Sort(expected)
		paths := must.Get(KShortestPaths(r, g.Graph, 0, target, 12))
		for i, path := range paths {
			actual = append(actual, getPathCost(t, g.Out, path, 0, target))
			must.Equal(t, "first occurrence", slices.IndexFunc(paths, func(p Path) bool { return slices.Equal(p.Edges, path.Edges) }), i)
		}
		requireClose(t, actual, expected[:min(12, len(expected))], 0)
	})
}

func TestBreadthFirstOrder(t *testing.T) {
	forRandomGraphs(t, 40, false, func(t *testing.T, r *Runner, g *testGraph) {
		if g.nodeCount == 0 {
			return
		}
		distances, order := g.computeDistances(false)[0], must.Get(BreadthFirstOrder(r, g.Out, 0, nil, 3))
		var actual []float64
		for _, node := range order {
			actual = append(actual, distances[node])
		}
		slices.Sort(distances)
		must.Equal(t, "depths", actual, slices.DeleteFunc(distances, func(distance float64) bool { return distance > 3 }))
		must.Equal(t, "order up to a target", must.Get(BreadthFirstOrder(r, g.Out, 0, order[len(order)/2:], -1)), order[:len(order)/2+1])
	})
}

// newGridGraph returns a road network: a grid with missing edges, log-normal weights, and a fast road on every 32nd line.
func newGridGraph(side uint32) Graph {
	random, list := rand.New(rand.NewPCG(1, 2)), new(EdgeList)
	addRoad := func(from, to uint32, isFast bool) {
		weight := math.Exp(0.7 * random.NormFloat64())
		if isFast {
			weight /= 4
		} else if random.IntN(4) == 0 {
			return
		}
		list.Sources, list.Targets = append(list.Sources, from, to), append(list.Targets, to, from)
		list.Weights = append(list.Weights, weight, weight)
	}
	for node := range side*side - side {
		addRoad(node, node+1, node/side%32 == 0)
		addRoad(node, node+side, node%side%32 == 0)
	}
	a := must.Get(BuildAdjacency(&Runner{Ctx: context.Background()}, int(side*side), list))
	return Graph{a, a}
}

func BenchmarkPathsOnGrid(b *testing.B) {
	const side, source, target = 1000, 320 * 1001, 640 * 1001
	g, r := newGridGraph(side), &Runner{Ctx: b.Context(), Workers: 2}
	b.Run("Search", func(b *testing.B) {
		for b.Loop() {
			search := must.Get(NewSearch(r, g.Out))
			search.Start(source)
			for node := uint32(source); node != None; {
				node = search.Next()
			}
			search.Close()
		}
	})
	b.Run("VisitByCost", func(b *testing.B) {
		for b.Loop() {
			must.Succeed(b, VisitByCost(r, g.Out, source, func([]NodeCost) error { return nil }))
		}
	})
	b.Run("KShortestPaths", func(b *testing.B) {
		for b.Loop() {
			must.Get(KShortestPaths(r, g, source, target, 3))
		}
	})
	b.Run("ShortestPath", func(b *testing.B) {
		for b.Loop() {
			must.Get(ShortestPath(r, g, source, target))
		}
	})
}
