package vectorindex

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/simd"
)

// errorFactor converts the scale of a code times the other vector's norm to a bound on the error of a squared distance.
// Rounding errors are uniform, so their standard deviation is 2/sqrt(12) of that product, and this is 3.5 deviations.
const errorFactor = 2.0

// exactRowsPerList is the number of eligible rows for each list up to which scoring them exactly costs less than visiting every list.
const exactRowsPerList = 4

// Hit is a row and its similarity to the query.
type Hit struct {
	Row   uint32
	Score float64
}

// candidate is a row and its squared distance, or a lower bound of it.
type candidate struct {
	distance float64
	row      uint32
}

func compareCandidates(a, b candidate) int {
	return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.row, b.row))
}

type searcher struct {
	*quantizer
	index      *Index
	query      []float32
	lists      []uint64 // the float32 squared distance to a centroid in the high half, and its list in the low
	candidates []candidate
	// upperBounds is a max-heap of the lowest upper bounds of the distances, at most one for each result.
	upperBounds []float64
	changeCount int // of upperBounds, since the search last extended its scan
}

func (x *Index) acquireSearcher() *searcher {
	if s, ok := x.searchers.Get().(*searcher); ok {
		return s
	}
	return &searcher{quantizer: newQuantizer(x.Dimension), index: x, query: make([]float32, x.Dimension)}
}

// Search returns about the limit nearest rows, by descending exact score. The result is shorter only if fewer rows are indexed.
func (x *Index) Search(ctx context.Context, query []float32, limit int) ([]Hit, error) {
	return x.runSearch(query, limit, func(s *searcher, limit int) ([]Hit, error) { return s.search(ctx, limit, x.ScanCount, nil) })
}

// SearchAmong is Search among the distinct rows in eligibleRows. It is exact if they are few.
func (x *Index) SearchAmong(ctx context.Context, query []float32, limit int, eligibleRows []uint32) ([]Hit, error) {
	return x.runSearch(query, limit, func(s *searcher, limit int) ([]Hit, error) {
		if len(eligibleRows) <= exactRowsPerList*x.listCount() {
			s.candidates = s.candidates[:0]
			for _, row := range eligibleRows {
				if x.Lists[row] != noList {
					s.candidates = append(s.candidates, candidate{row: row})
				}
			}
			return s.rerankCandidates(math.Inf(1), limit), nil
		}
		filter := make([]bool, len(x.Lists))
		for _, row := range eligibleRows {
			filter[row] = true
		}
		return s.search(ctx, limit, x.ScanCount, filter)
	})
}

// runSearch validates query, and calls search with a searcher for it and a limit of at least 1.
func (x *Index) runSearch(query []float32, limit int, search func(s *searcher, limit int) ([]Hit, error)) ([]Hit, error) {
	if x.Dimension == 0 {
		return nil, nil
	}
	if len(query) != x.Dimension {
		return nil, errs.New(errs.Argument, "the query vector has %d components, but the indexed vectors have %d", len(query), x.Dimension)
	}
	s := x.acquireSearcher()
	defer x.searchers.Put(s)
	if !x.Metric.prepareVector(s.query, query) {
		return nil, errs.New(errs.Argument, "the query vector must have finite components, and for the cosine metric must not be zero")
	}
	if limit = min(limit, len(x.Rows)); limit == 0 {
		return nil, nil
	}
	return search(s, limit)
}

// search scans the lists from the nearest centroid on, until it has seen scanCount eligible entries, and twice as many as when
// a twentieth of the results had last changed. The second condition adapts to a query that is unlike the indexed vectors, and to limit.
func (s *searcher) search(ctx context.Context, limit, scanCount int, filter []bool) ([]Hit, error) {
	x := s.index
	s.lists, s.candidates, s.upperBounds, s.changeCount = s.lists[:0], s.candidates[:0], s.upperBounds[:0], 0
	for list := range x.listCount() {
		s.lists = append(s.lists, uint64(math.Float32bits(float32(simd.SquaredDistance(s.query, x.getCentroid(list)))))<<32|uint64(list))
	}
	slices.Sort(s.lists)
	scanCount = max(scanCount, 4*limit)
	for i, scannedCount := 0, 0; i < len(s.lists) && scannedCount < scanCount; i++ {
		if err := errs.CheckCanceled(ctx); err != nil {
			return nil, err
		}
		if scannedCount += s.scanList(int(uint32(s.lists[i])), limit, filter); 20*s.changeCount >= limit {
			scanCount, s.changeCount = max(scanCount, 2*scannedCount), 0
		}
	}
	return s.rerankCandidates(s.getThreshold(limit), limit), nil
}

// rerankCandidates returns the nearest limit, by exact distance, of the candidates whose lower bound is within threshold.
func (s *searcher) rerankCandidates(threshold float64, limit int) []Hit {
	x, exact := s.index, s.candidates[:0]
	for _, c := range s.candidates {
		if !(c.distance > threshold) {
			exact = append(exact, candidate{simd.SquaredDistance(s.query, x.getVector(c.row)), c.row})
		}
	}
	slices.SortFunc(exact, compareCandidates)
	hits := make([]Hit, min(limit, len(exact)))
	for i := range hits {
		hits[i] = Hit{exact[i].row, x.Metric.computeScore(exact[i].distance)}
	}
	return hits
}

// scanList adds the eligible entries of a list that may be among the nearest limit to the candidates.
func (s *searcher) scanList(list, limit int, filter []bool) (eligibleCount int) {
	x := s.index
	for first, listEnd := x.ListOffsets[list], x.ListOffsets[list+1]; first < listEnd; first++ {
		end := listEnd
		if filter != nil {
			for end = first; end < listEnd && filter[x.Rows[end]]; {
				end++
			}
		}
		if first == end {
			continue
		}
		if eligibleCount == 0 {
			s.setQuery(s.query, x.getCentroid(list))
		}
		s.scanEntries(first, end, limit)
		eligibleCount, first = eligibleCount+int(end-first), end
	}
	return eligibleCount
}

func (s *searcher) scanEntries(first, end uint32, limit int) {
	x, threshold, queryNorm := s.index, s.getThreshold(limit), math.Sqrt(s.querySquaredNorm)
	scales, norms := x.Scales[first:end], x.Norms[first:end]
	for i, product := range s.multiply(x.getCodes(first, end)) {
		scale, norm := float64(scales[i]), float64(norms[i])
		estimate := s.querySquaredNorm + norm*norm - 2*s.queryScale*scale*float64(product-s.queryBias)
		margin := errorFactor * (scale*queryNorm + s.queryScale*norm)
		if estimate-margin > threshold {
			continue
		}
		s.candidates = append(s.candidates, candidate{estimate - margin, x.Rows[first+uint32(i)]})
		if estimate+margin < threshold {
			s.addUpperBound(estimate+margin, limit)
			threshold = s.getThreshold(limit)
			s.changeCount++
		}
	}
}

// getThreshold returns a distance that limit of the scanned entries do not exceed.
func (s *searcher) getThreshold(limit int) float64 {
	if len(s.upperBounds) < limit {
		return math.Inf(1)
	}
	return s.upperBounds[0]
}

func (s *searcher) addUpperBound(bound float64, limit int) {
	if len(s.upperBounds) < limit {
		if s.upperBounds = append(s.upperBounds, bound); len(s.upperBounds) == limit {
			slices.SortFunc(s.upperBounds, func(a, b float64) int { return cmp.Compare(b, a) }) // descending order is a max-heap
		}
		return
	}
	heap, hole := s.upperBounds, 0
	for child := 1; child < limit; child = 2*hole + 1 {
		if child+1 < limit && heap[child+1] > heap[child] {
			child++
		}
		if heap[child] <= bound {
			break
		}
		heap[hole], hole = heap[child], child
	}
	heap[hole] = bound
}

// countEntriesBefore returns the number of entries in the lists that the last search ranked before list.
func (s *searcher) countEntriesBefore(list uint32) (count int) {
	for i := 0; uint32(s.lists[i]) != list; i++ {
		count += int(s.index.ListOffsets[uint32(s.lists[i])+1] - s.index.ListOffsets[uint32(s.lists[i])])
	}
	return count
}
