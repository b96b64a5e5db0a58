package algorithm

import (
	"math"
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/must"
)

func computeNaivePageRank(g *testGraph, options PageRankOptions) []float64 {
	scores, degrees := make([]float64, g.nodeCount), make([]float64, g.nodeCount)
	for node := range scores {
		if scores[node] = 1 - options.DampingFactor; options.Biases != nil {
			scores[node] *= options.Biases[uint32(node)]
		}
	}
	for _, edge := range g.edges {
		degrees[edge.from] += edge.weight
	}
	increments := slices.Clone(scores)
	for iteration := 1; iteration < options.MaxIterations; iteration++ {
		next := make([]float64, g.nodeCount)
		for _, edge := range g.edges {
			if iteration == 1 || increments[edge.from] > options.Tolerance {
				next[edge.to] += options.DampingFactor * increments[edge.from] * edge.weight / degrees[edge.from]
			}
		}
		addSlices(scores, next)
		increments = next
	}
	return scores
}

func TestPageRank(t *testing.T) {
	forRandomGraphs(t, 40, false, func(t *testing.T, r *Runner, g *testGraph) {
		options := PageRankOptions{DampingFactor: 0.85, MaxIterations: 12, Tolerance: 0.00123}
		requireClose(t, must.Get(PageRank(r, g.Graph, options)), computeNaivePageRank(g, options), 1e-12)
		if g.nodeCount > 2 {
			options.Biases = map[uint32]float64{0: 1, 2: 3}
			requireClose(t, must.Get(PageRank(r, g.Graph, options)), computeNaivePageRank(g, options), 1e-12)
		}
	})
}

func TestCompactPageRank(t *testing.T) {
	defer func(count int) { minCompactNodeCount = count }(minCompactNodeCount)
	minCompactNodeCount = 0
	edges := newPlantedGraph(3000, 10000).edges
	for node := range uint32(3000) {
		edges = append(edges, testEdge{node, 7, 1}) // a list that spans several windows
	}
	g, options := newTestGraph(3100, edges, false, false), PageRankOptions{DampingFactor: 0.85, MaxIterations: 20}
	requireClose(t, must.Get(PageRank(&Runner{Ctx: t.Context(), Workers: 2}, g.Graph, options)), computeNaivePageRank(g, options), 1e-6)
}

func TestBetweenness(t *testing.T) {
	for _, isUndirected := range []bool{false, true} {
		forRandomGraphs(t, 20, isUndirected, func(t *testing.T, r *Runner, g *testGraph) {
			distances, counts := g.computeDistances(true), make([][]float64, g.nodeCount)
			for source := range counts {
				counts[source] = make([]float64, g.nodeCount)
				for range g.nodeCount {
					next := make([]float64, g.nodeCount)
					next[source] = 1
					for _, edge := range g.edges {
						if distances[source][edge.from]+edge.weight == distances[source][edge.to] {
							next[edge.to] += counts[source][edge.from]
						}
					}
					counts[source] = next
				}
			}
			expected := make([]float64, g.nodeCount)
			for via := range expected {
				for from := range expected {
					for to := range expected {
						if via != from && via != to && counts[from][to] > 0 && distances[from][via]+distances[via][to] == distances[from][to] {
							expected[via] += counts[from][via] * counts[via][to] / counts[from][to] / float64(1+boolToInt(isUndirected))
						}
					}
				}
			}
			requireClose(t, must.Get(Betweenness(r, g.Graph, must.Get(SampleSources(r, g.Out, 100, 0)))), expected, 1e-9)
		})
	}
}

func TestSampleSourcesPrefersNodesWithEdges(t *testing.T) {
	g := newTestGraph(100, []testEdge{{3, 50, 1}, {70, 99, 1}}, false, true)
	sample := must.Get(SampleSources(&Runner{Ctx: t.Context(), Workers: 1}, g.Out, 4, 1))
	must.Equal(t, "sample", slices.Sorted(slices.Values(sample)), []uint32{3, 50, 70, 99})
}

func TestClosenessAndDegree(t *testing.T) {
	forRandomGraphs(t, 80, false, func(t *testing.T, r *Runner, g *testGraph) {
		distances, expected, degrees := g.computeDistances(false), make([]float64, g.nodeCount), make([]float64, g.nodeCount)
		for node := range expected {
			count, sum := 0.0, 0.0
			for source := range distances {
				if source != node && !math.IsInf(distances[source][node], 1) {
					count, sum = count+1, sum+distances[source][node]
					expected[node] = count / sum * count / float64(g.nodeCount-1)
				}
			}
		}
		requireClose(t, must.Get(Closeness(r, g.Out, true)), expected, 1e-12)
		for _, edge := range g.edges {
			degrees[edge.from] += edge.weight
		}
		requireClose(t, must.Get(Degrees(r, g.Out)), degrees, 0)
	})
}

func TestNodeSimilarity(t *testing.T) {
	forRandomGraphs(t, 25, false, func(t *testing.T, r *Runner, g *testGraph) {
		rows := make([][]float64, g.nodeCount)
		for node := range rows {
			rows[node] = make([]float64, g.nodeCount)
		}
		for _, edge := range g.edges {
			if rows[edge.from][edge.to] += edge.weight; g.Out.Weights == nil {
				rows[edge.from][edge.to] = 1
			}
		}
		options := SimilarityOptions{
			Metric: Metric(len(g.edges) % 3), K: 3, N: g.nodeCount % 3 * 4, KeepsLowest: g.nodeCount%4 == 0,
			Cutoff: float64(g.nodeCount%2) * 1e-42, MinDegree: 1, MaxDegree: None,
		}
		selectBest := func(values []float64, count int) []float64 {
			if slices.Sort(values); !options.KeepsLowest {
				slices.Reverse(values)
			}
			return values[:min(count, len(values))]
		}
		var expected, actual []float64
		for first, a := range rows {
			var values []float64
			for second, b := range rows {
				var minima, maxima, sumA, sumB, ab, aa, bb float64
				for i := range a {
					minima, maxima, sumA, sumB = minima+min(a[i], b[i]), maxima+max(a[i], b[i]), sumA+a[i], sumB+b[i]
					ab, aa, bb = ab+a[i]*b[i], aa+a[i]*a[i], bb+b[i]*b[i]
				}
				similarity := []float64{minima / maxima, minima / min(sumA, sumB), ab / math.Sqrt(aa*bb)}[options.Metric]
				if first != second && sumA > 0 && sumB > 0 && similarity >= options.Cutoff {
					values = append(values, similarity)
				}
			}
			expected = append(expected, selectBest(values, options.K)...)
		}
		if options.N > 0 {
			expected = selectBest(expected, options.N)
		}
		for _, pair := range must.Get(NodeSimilarity(r, g.Graph, options)) {
			actual = append(actual, pair.Similarity)
		}
		requireClose(t, actual, expected, 1e-9)
	})
}
