package vectorindex

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// generateVectors returns Gaussian vectors around 40 centers that are spread apart. A spread of 0 gives unclustered data.
func generateVectors(count, dimension int, spread float64) [][]float32 {
	random, vectors := rand.New(rand.NewPCG(1, 2)), make([][]float32, count)
	for i := range vectors {
		center := rand.New(rand.NewPCG(uint64(i%40), 3))
		for range dimension {
			vectors[i] = append(vectors[i], float32(spread*center.NormFloat64()+random.NormFloat64()))
		}
	}
	return vectors
}

func buildIndex(t testing.TB, metric Metric, vectors [][]float32) *Index {
	b := must.Get(NewBuilder(metric, len(vectors), 2, nil, "test"))
	for row, vector := range vectors {
		must.Succeed(t, b.Set(row, vector))
	}
	return must.Get(b.Finish(t.Context()))
}

// requireRecall compares limit results for each of queries with exact scores.
func requireRecall(t *testing.T, x *Index, vectors, queries [][]float32, limit int, eligibleRows []uint32) {
	t.Helper()
	foundCount := 0
	for _, query := range queries {
		scores := make([]float64, len(vectors))
		for row, vector := range vectors {
			_, isEligible := slices.BinarySearch(eligibleRows, uint32(row))
			if ab, aa, bb := simd.DotProducts(query, vector); eligibleRows != nil && !isEligible {
				scores[row] = -1
			} else if scores[row] = (1 + ab/math.Sqrt(aa*bb)) / 2; x.Metric == Euclidean {
				scores[row] = 1 / (1 + simd.SquaredDistance(query, vector))
			}
		}
		hits := must.Get(x.Search(t.Context(), query, limit))
		if eligibleRows != nil {
			hits = must.Get(x.SearchAmong(t.Context(), query, limit, eligibleRows))
		}
		threshold := slices.Sorted(slices.Values(scores))[len(scores)-limit]
		must.Equal(t, "hit count", len(hits), limit)
		must.Equal(t, "is descending", slices.IsSortedFunc(hits, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) }), true)
		for _, hit := range hits {
			if math.Abs(hit.Score-scores[hit.Row]) > 1e-5 {
				t.Fatalf("row %d has score %v, expected %v", hit.Row, hit.Score, scores[hit.Row])
			}
			if scores[hit.Row] >= threshold {
				foundCount++
			}
		}
	}
	if recall := float64(foundCount) / float64(limit*len(queries)); recall < 0.95 {
		t.Errorf("recall is %v with ScanCount %d", recall, x.ScanCount)
	}
}

func TestRecall(t *testing.T) {
	for _, c := range []struct {
		metric    Metric
		dimension int
		spread    float64
	}{{Cosine, 70, 0}, {Cosine, 64, 2}, {Euclidean, 2, 0}, {Euclidean, 33, 1000}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			all := generateVectors(5030, c.dimension, c.spread)
			vectors, queries := all[:5000], all[5000:]
			x := buildIndex(t, c.metric, vectors)
			if c.spread > 0 && x.ScanCount > len(vectors)/10 {
				t.Errorf("ScanCount is %d on clustered data", x.ScanCount)
			}
			requireRecall(t, x, vectors, queries, 10, nil)
			requireRecall(t, x, vectors, queries, 200, nil)
			for _, stride := range []int{151, 7} { // exact scoring, and a filtered scan
				var eligibleRows []uint32
				for row := 0; row < len(vectors); row += stride {
					eligibleRows = append(eligibleRows, uint32(row))
				}
				requireRecall(t, x, vectors, queries, 10, eligibleRows)
			}
		})
	}
}

func TestUpdateKeepsCentroids(t *testing.T) {
	vectors := generateVectors(3320, 16, 2)
	previous, b := buildIndex(t, Cosine, vectors[:3000]), must.Get(NewBuilder(Cosine, 3200, 2, nil, "test"))
	must.Succeed(t, b.Copy(previous, 100, 0, 2900))
	for row := 2900; row < 3200; row++ {
		must.Succeed(t, b.Set(row, vectors[100+row]))
	}
	x := must.Get(b.Finish(t.Context()))
	must.Equal(t, "centroids", x.Centroids, previous.Centroids)
	requireRecall(t, x, vectors[100:3300], vectors[3300:], 10, nil)
}

func TestInvalidVectors(t *testing.T) {
	x := buildIndex(t, Cosine, [][]float32{nil, {0, 0}, {float32(math.NaN()), 1}, {0, 2}})
	must.Equal(t, "hits", must.Get(x.Search(t.Context(), []float32{0, 1}, 10)), []Hit{{3, 1}})
	must.Equal(t, "eligible hits", must.Get(x.SearchAmong(t.Context(), []float32{0, 1}, 10, []uint32{0, 2, 3})), []Hit{{3, 1}})
	for _, query := range [][]float32{{1}, {0, 0}} {
		_, err := x.Search(t.Context(), query, 1)
		must.Equal(t, "is an argument error", errors.Is(err, errs.Argument), true)
	}
	must.Equal(t, "hit count", len(must.Get(buildIndex(t, Cosine, [][]float32{nil}).Search(t.Context(), []float32{1}, 1))), 0)
	b := must.Get(NewBuilder(Cosine, 2, 1, nil, "test"))
	must.Succeed(t, b.Set(0, []float32{1}))
	must.Equal(t, "is a data error", errors.Is(b.Set(1, []float32{1, 2}), errs.Data), true)
}

func TestKernelMatchesPortable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for rowCount := range 11 {
		query := make([]byte, codeAlignment*(1+rowCount%3))
		codes, actual, expected := make([]byte, rowCount*len(query)), make([]int32, rowCount), make([]int32, rowCount)
		for i := range codes {
			codes[i], query[i%len(query)] = byte(random.IntN(128)), byte(random.IntN(255)-127)
		}
		multiplyCodes(actual, codes, query)
		multiplyCodesPortable(expected, codes, query)
		must.Equal(t, "products", actual, expected)
	}
}
