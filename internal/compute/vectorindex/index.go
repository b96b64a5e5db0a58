// Package vectorindex finds approximate nearest neighbors with an inverted file: k-means lists of 7-bit residuals, whose best
// candidates are reranked exactly.
package vectorindex

import (
	"math"
	"sync"

	"github.com/quivergraph/quiver/internal/base/simd"
)

// MaxDimension is the highest number of components of a vector. It keeps a dot product of codes within 32 bits.
const MaxDimension = 1 << 16

// Metric is a measure of similarity.
type Metric uint8

// The metrics, with Neo4j's scores.
const (
	Cosine    Metric = iota // (1 + cosine) / 2
	Euclidean               // 1 / (1 + squared distance)
)

// MetricNames is indexed by Metric.
var MetricNames = []string{"cosine", "euclidean"}

// noList is the list of a row that has no vector.
const noList = math.MaxUint32

// Index is an immutable index of the vectors of some rows. An entry is a row's position in the concatenation of the lists.
type Index struct {
	Metric    Metric
	Dimension int // 0 if no row has a vector
	// ScanCount is the number of entries that a search scans at least. The build measures it, for a recall of targetRecall.
	ScanCount int
	// ChangeCount is the number of rows that were added or removed since the centroids were trained.
	ChangeCount int

	Vectors []float32 // by row; normalized for Cosine, so that both metrics rank by Euclidean distance
	Lists   []uint32  // by row

	Centroids   []float32
	ListOffsets []uint32 // into the entries

	// By entry: the row, and its difference from the list's centroid as codes, their scale and the exact norm.
	Rows          []uint32
	Codes         []byte
	Scales, Norms []float32

	searchers sync.Pool
}

func (x *Index) listCount() int { return len(x.Centroids) / x.Dimension }

func (x *Index) getVector(row uint32) []float32 {
	return x.Vectors[int(row)*x.Dimension:][:x.Dimension]
}

func (x *Index) getCentroid(list int) []float32 { return x.Centroids[list*x.Dimension:][:x.Dimension] }

func (x *Index) getCodes(first, end uint32) []byte {
	return x.Codes[int(first)*padDimension(x.Dimension) : int(end)*padDimension(x.Dimension)]
}

// prepareVector copies vector to prepared, normalized if the metric requires it. It reports false if the vector has no similarity
// to others: it has a component that is not finite, or is zero under Cosine.
func (m Metric) prepareVector(prepared, vector []float32) bool {
	norm := math.Sqrt(simd.Dot(vector, vector))
	if math.IsNaN(norm) || math.IsInf(norm, 0) || m == Cosine && norm == 0 {
		return false
	}
	if m == Euclidean {
		copy(prepared, vector)
		return true
	}
	factor := 1 / norm
	for i, x := range vector {
		prepared[i] = float32(float64(x) * factor)
	}
	return true
}

func (m Metric) computeScore(squaredDistance float64) float64 {
	if m == Cosine {
		return max(0, 1-squaredDistance/4)
	}
	return 1 / (1 + squaredDistance)
}
