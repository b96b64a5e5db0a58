package algorithm

import (
	"math"
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/must"
)

// requireComponents checks that two nodes have equal labels exactly if each reaches the other in g.
func requireComponents(t *testing.T, g *testGraph, labels []uint32) {
	t.Helper()
	distances := g.computeDistances(false)
	for a := range distances {
		for b := range distances {
			if isConnected := !math.IsInf(distances[a][b]+distances[b][a], 1); isConnected != (labels[a] == labels[b]) {
				t.Fatalf("nodes %d and %d: connected is %t, but the labels are %v", a, b, isConnected, labels)
			}
		}
	}
}

func (g *testGraph) selectUndirected(keep func(testEdge) bool) *testGraph {
	return newTestGraph(g.nodeCount, slices.DeleteFunc(slices.Clone(g.edges), func(e testEdge) bool { return !keep(e) }), false, true)
}

func TestComponents(t *testing.T) {
	forRandomGraphs(t, 80, false, func(t *testing.T, r *Runner, g *testGraph) {
		requireComponents(t, g, must.Get(StrongComponents(r, g.Graph)))
		undirected := g.selectUndirected(func(testEdge) bool { return true })
		requireComponents(t, undirected, must.Get(WeakComponents(r, g.Graph, WeakComponentsOptions{})))
		requireComponents(t, undirected, must.Get(WeakComponents(r, undirected.Graph, WeakComponentsOptions{})))
		heavy := g.selectUndirected(func(edge testEdge) bool { return edge.weight > 1.5 })
		requireComponents(t, heavy, must.Get(WeakComponents(r, g.Graph, WeakComponentsOptions{Threshold: new(1.5)})))
	})
}

func TestTrianglesAndClusteringCoefficients(t *testing.T) {
	forRandomGraphs(t, 25, true, func(t *testing.T, r *Runner, g *testGraph) {
		for _, maxDegree := range []uint32{6, None} {
			counts, coefficients := make([]int64, g.nodeCount), make([]float64, g.nodeCount)
			isAdjacent := func(a, b uint32) bool {
				return a != b && max(g.Out.Degree(a), g.Out.Degree(b)) <= maxDegree && slices.Contains(g.Out.Neighbors(a), b)
			}
			for a := range uint32(g.nodeCount) {
				pairCount := 0
				for b := range uint32(g.nodeCount) {
					for c := range b {
						if isAdjacent(a, b) && isAdjacent(a, c) {
							pairCount, counts[a] = pairCount+1, counts[a]+int64(boolToInt(isAdjacent(b, c)))
							coefficients[a] = float64(counts[a]) / float64(pairCount)
						}
					}
				}
				counts[a] -= int64(boolToInt(g.Out.Degree(a) > maxDegree))
			}
			must.Equal(t, "counts", must.Get(CountTriangles(r, g.Out, TriangleOptions{MaxDegree: maxDegree})), counts)
			if maxDegree == None {
				requireClose(t, must.Get(ClusteringCoefficients(r, g.Out, counts)), coefficients, 1e-12)
			}
		}
	})
}

func TestCoreValues(t *testing.T) {
	forRandomGraphs(t, 40, true, func(t *testing.T, r *Runner, g *testGraph) {
		expected := make([]uint32, g.nodeCount)
		for level, edges := uint32(1), slices.Clone(g.edges); len(edges) > 0; {
			degrees, edgeCount := make([]uint32, g.nodeCount), len(edges)
			for _, edge := range edges {
				degrees[edge.from]++
			}
			edges = slices.DeleteFunc(edges, func(e testEdge) bool { return min(degrees[e.from], degrees[e.to]) < level })
			if len(edges) == edgeCount {
				for _, edge := range edges {
					expected[edge.from] = level
				}
				level++
			}
		}
		must.Equal(t, "core values", must.Get(CoreValues(r, g.Out)), expected)
	})
}

func computeModularity(g *testGraph, communities []uint32) (modularity float64) {
	totals, total := map[uint32]float64{}, math.SmallestNonzeroFloat64
	for _, edge := range g.edges {
		totals[communities[edge.from]] += edge.weight
		total += edge.weight
		modularity += edge.weight * float64(boolToInt(communities[edge.from] == communities[edge.to]))
	}
	for _, strength := range totals {
		modularity -= strength * strength / total
	}
	return modularity / total
}

func TestModularityLevels(t *testing.T) {
	forRandomGraphs(t, 50, true, func(t *testing.T, r *Runner, g *testGraph) {
		options := defaultModularityOptions
		options.KeepLevels = true
		for _, level := range must.Get(Leiden(r, g.Out, options)) {
			requireComponents(t, g.selectUndirected(func(e testEdge) bool { return level[e.from] == level[e.to] }), level)
		}
		previous := computeModularity(g, newSequence(g.nodeCount))
		for _, level := range must.Get(Louvain(r, g.Out, options)) {
			modularity := computeModularity(g, level)
			if r.Workers == 1 && modularity < previous-1e-6 {
				t.Fatalf("modularity fell from %v to %v", previous, modularity)
			}
			previous = modularity
		}
	})
}

func TestPlantedCommunitiesAreFoundAndRepeat(t *testing.T) {
	g, planted := newPlantedGraph(2000, 20000), newSequence(2000)
	for node := range planted {
		planted[node] /= 50
	}
	for name, detect := range map[string]func(r *Runner) []uint32{
		"Louvain": func(r *Runner) []uint32 { return must.Get(Louvain(r, g.Out, defaultModularityOptions))[0] },
		"Leiden":  func(r *Runner) []uint32 { return must.Get(Leiden(r, g.Out, defaultModularityOptions))[0] },
		"PropagateLabels": func(r *Runner) []uint32 {
			return must.Get(PropagateLabels(r, g.Graph, LabelPropagationOptions{MaxIterations: 10}))
		},
	} {
		actual, expected := computeModularity(g, detect(&Runner{Ctx: t.Context(), Workers: 3})), computeModularity(g, planted)
		if actual < 0.97*expected {
			t.Errorf("%s: modularity is %v, and that of the planted communities is %v", name, actual, expected)
		}
		sequential := &Runner{Ctx: t.Context(), Workers: 1}
		must.Equal(t, name+" repeated", detect(sequential), detect(sequential))
	}
}

func TestLabelPropagationConvergesToHeaviestLabels(t *testing.T) {
	forRandomGraphs(t, 40, true, func(t *testing.T, r *Runner, g *testGraph) {
		labels := must.Get(PropagateLabels(r, g.Graph, LabelPropagationOptions{MaxIterations: 1000}))
		for node, label := range labels {
			votes := make([]float64, g.nodeCount)
			for _, edge := range g.edges {
				votes[labels[edge.to]] += edge.weight * float64(boolToInt(int(edge.from) == node && edge.from != edge.to))
			}
			if r.Workers == 1 && votes[label] < slices.Max(votes) {
				t.Fatalf("node %d has label %d, but the votes are %v", node, label, votes)
			}
		}
	})
}
