package algorithm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

type testEdge struct {
	from, to uint32
	weight   float64
}

// testGraph is a multigraph as an edge list, which the naive algorithms read. An undirected one lists both directions.
type testGraph struct {
	Graph
	nodeCount int
	edges     []testEdge
}

func buildAdjacency(nodeCount int, edges []testEdge, isWeighted bool) *Adjacency {
	a := &Adjacency{Offsets: make([]uint32, nodeCount+1)}
	compare := func(a, b testEdge) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) }
	for _, edge := range slices.SortedStableFunc(slices.Values(edges), compare) {
		a.Offsets[edge.from+1]++
		if a.Targets = append(a.Targets, edge.to); isWeighted {
			a.Weights = append(a.Weights, edge.weight)
		}
	}
	for node := range nodeCount {
		a.Offsets[node+1] += a.Offsets[node]
	}
	return a
}

func newTestGraph(nodeCount int, edges []testEdge, isWeighted, isUndirected bool) *testGraph {
	var reversed []testEdge
	for _, edge := range edges {
		reversed = append(reversed, testEdge{edge.to, edge.from, edge.weight})
	}
	g := &testGraph{Graph{buildAdjacency(nodeCount, edges, isWeighted), buildAdjacency(nodeCount, reversed, isWeighted)}, nodeCount, edges}
	if isUndirected {
		union := must.Get(Symmetrize(&Runner{Ctx: context.Background(), Workers: 2}, g.Graph))
		g.Graph, g.edges = Graph{union, union}, slices.Concat(edges, reversed)
	}
	return g
}

// forRandomGraphs runs check on multigraphs with self-loops and isolated nodes, including the empty graph, in tiny parallel tasks.
func forRandomGraphs(t *testing.T, maxNodeCount int, isUndirected bool, check func(t *testing.T, r *Runner, g *testGraph)) {
	defer func(cost int) { blockCost = cost }(blockCost)
	blockCost = 8
	for seed := range 150 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			nodeCount, isWeighted := min(seed, 1+random.IntN(maxNodeCount)), seed%2 == 1
			edges := make([]testEdge, random.IntN(nodeCount*(1+seed%4)+1))
			for i := range edges {
				if edges[i] = (testEdge{random.Uint32N(uint32(nodeCount)), random.Uint32N(uint32(nodeCount)), 1}); isWeighted {
					edges[i].weight = float64(1+random.IntN(6)) / 2 * float64(1+random.IntN(40)/39*4095)
				}
			}
			memory := budget.New(1 << 30)
			r := &Runner{Ctx: t.Context(), Workers: 1 + seed%3, Memory: memory.Open()}
			check(t, r, newTestGraph(nodeCount, edges, isWeighted, isUndirected))
			r.Close()
			must.Equal(t, "reserved bytes after Close", r.Memory.Reserved(), int64(0))
		})
	}
}

// computeDistances is the Floyd-Warshall algorithm.
func (g *testGraph) computeDistances(isWeighted bool) [][]float64 {
	distances := make([][]float64, g.nodeCount)
	for node := range distances {
		distances[node] = slices.Repeat([]float64{math.Inf(1)}, g.nodeCount)
		distances[node][node] = 0
	}
	for _, edge := range g.edges {
		if !isWeighted {
			edge.weight = 1
		}
		distances[edge.from][edge.to] = min(distances[edge.from][edge.to], edge.weight)
	}
	for via := range distances {
		for _, row := range distances {
			for to := range row {
				row[to] = min(row[to], row[via]+distances[via][to])
			}
		}
	}
	return distances
}

func requireClose(t *testing.T, actual, expected []float64, tolerance float64) {
	t.Helper()
	if !slices.EqualFunc(actual, expected, func(a, b float64) bool { return math.Abs(a-b) <= tolerance*math.Abs(b) }) {
		t.Fatalf("got %v, expected %v", actual, expected)
	}
}

// newPlantedGraph returns an undirected graph whose nodes form communities of 50.
func newPlantedGraph(nodeCount, edgeCount int) *testGraph {
	random, edges := rand.New(rand.NewPCG(1, 2)), make([]testEdge, edgeCount)
	for i := range edges {
		from, to := random.Uint32N(uint32(nodeCount)), random.Uint32N(uint32(nodeCount))
		if i%10 > 0 {
			to = from/50*50 + to%50
		}
		edges[i] = testEdge{from, to, 1}
	}
	return newTestGraph(nodeCount, edges, false, true)
}

func getError[T any](_ T, err error) error { return err }

var defaultModularityOptions = ModularityOptions{MaxLevels: 10, MaxIterations: 10, Tolerance: 1e-4, Gamma: 1, Theta: 0.01}

var allAlgorithms = map[string]func(r *Runner, g Graph) error{
	"PageRank": func(r *Runner, g Graph) error {
		return getError(PageRank(r, g, PageRankOptions{DampingFactor: 0.85, MaxIterations: 20}))
	},
	"WeakComponents":   func(r *Runner, g Graph) error { return getError(WeakComponents(r, g, WeakComponentsOptions{})) },
	"StrongComponents": func(r *Runner, g Graph) error { return getError(StrongComponents(r, g)) },
	"CountTriangles": func(r *Runner, g Graph) error {
		return getError(CountTriangles(r, g.Out, TriangleOptions{MaxDegree: None}))
	},
	"CoreValues": func(r *Runner, g Graph) error { return getError(CoreValues(r, g.Out)) },
	"Louvain":    func(r *Runner, g Graph) error { return getError(Louvain(r, g.Out, defaultModularityOptions)) },
	"Leiden":     func(r *Runner, g Graph) error { return getError(Leiden(r, g.Out, defaultModularityOptions)) },
	"PropagateLabels": func(r *Runner, g Graph) error {
		return getError(PropagateLabels(r, g, LabelPropagationOptions{MaxIterations: 10}))
	},
	"Betweenness": func(r *Runner, g Graph) error { return getError(Betweenness(r, g, newSequence(32))) },
	"Closeness":   func(r *Runner, g Graph) error { return getError(Closeness(r, g.Out, false)) },
	"NodeSimilarity": func(r *Runner, g Graph) error {
		return getError(NodeSimilarity(r, g, SimilarityOptions{K: 10, Cutoff: 0.1, MinDegree: 1, MaxDegree: None}))
	},
	"KShortestPaths":    func(r *Runner, g Graph) error { return getError(KShortestPaths(r, g, 0, 4000, 20)) },
	"VisitByCost":       func(r *Runner, g Graph) error { return VisitByCost(r, g.Out, 0, func([]NodeCost) error { return nil }) },
	"BreadthFirstOrder": func(r *Runner, g Graph) error { return getError(BreadthFirstOrder(r, g.Out, 0, nil, -1)) },
}

func TestCancellationAndMemoryLimit(t *testing.T) {
	g := newPlantedGraph(5000, 40000)
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, run := range allAlgorithms {
		if err := run(&Runner{Ctx: canceled, Workers: 2}, g.Graph); !errors.Is(err, errs.Canceled) {
			t.Errorf("%s with a canceled context returned %v", name, err)
		}
		if err := run(&Runner{Ctx: t.Context(), Workers: 2, Memory: budget.New(1000).Open()}, g.Graph); !errors.Is(err, errs.Memory) {
			t.Errorf("%s with a limit of 1000 bytes returned %v", name, err)
		}
	}
}

func BenchmarkAlgorithms(b *testing.B) {
	g := newPlantedGraph(20_000, 300_000)
	for name, run := range allAlgorithms {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must.Succeed(b, run(&Runner{Ctx: b.Context(), Workers: 2}, g.Graph))
			}
		})
	}
}
