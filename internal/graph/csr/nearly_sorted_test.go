package csr

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestNearlySortedTablesAreScatteredOnce(t *testing.T) {
	const edgeCount, nodeCount = 3 * taskSize, 5000
	random := rand.New(rand.NewPCG(1, 1))
	generateSorted := func(count, nodes int) []edge { return generateEdges(random, count, nodes, "from, to", false) }
	shuffleBatches := func(edges []edge) []edge {
		batches := slices.Collect(slices.Chunk(edges, 8192))
		random.Shuffle(len(batches), func(i, j int) { batches[i], batches[j] = batches[j], batches[i] })
		return slices.Concat(batches...)
	}
	for _, test := range []struct {
		name     string
		edges    []edge
		expected bool
	}{
		{"shuffled batches", shuffleBatches(generateSorted(edgeCount, nodeCount)), true},
		{"overlapping runs", slices.Concat(generateSorted(edgeCount/2, nodeCount), generateSorted(edgeCount/2, nodeCount)), false},
		{"long lists", shuffleBatches(generateSorted(edgeCount, 2)), false},
		{"random", generateEdges(random, edgeCount, nodeCount, "random", false), false},
	} {
		for i := range test.edges {
			test.edges[i].row = uint32(i)
		}
		for _, need := range []Need{NeedTargets, NeedRows} {
			arena := &Arena{Memory: budget.New(1 << 30).Open()}
			x := newMeasuredIndex(t, arena, newEdgeList(arena, test.edges), nodeCount)
			if c := must.Get(x.scatterNearlySorted(t.Context(), 0, need)); (c != nil) != test.expected {
				t.Errorf("%s: scattered once is %v, expected %v", test.name, c != nil, test.expected)
			}
			assertDirection(t, x, 0, need, test.edges)
			assertDirection(t, x, 1, need, test.edges)
			x.Close()

			// Direction 1 is transposed from direction 0, which is kept if it could be sorted.
			arena = &Arena{Memory: budget.New(1 << 30).Open()}
			x = newMeasuredIndex(t, arena, newEdgeList(arena, test.edges), nodeCount)
			if assertDirection(t, x, 1, need, test.edges); x.isBuilt(0, need) != test.expected {
				t.Errorf("%s: direction 0 is built: %v, expected %v", test.name, !test.expected, test.expected)
			}
			assertDirection(t, x, 0, need, test.edges)
			x.Close()
		}
	}
}
