package vectorindex

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/quivergraph/quiver/internal/base/parallel"
)

const (
	// minClusteredRows is the number of rows below which one list is as fast as many.
	minClusteredRows = 2000
	samplesPerList   = 32
	trainingRounds   = 5

	calibrationQueries = 128
	calibrationLimit   = 10
	// targetRecall leaves a margin above 0.95 for the error of the sample.
	targetRecall = 0.97
)

// sampleRows returns up to count of the indexed rows. The same seed gives the same sample.
func (x *Index) sampleRows(count int, seed uint64) []uint32 {
	rows, random := slices.Clone(x.Rows), rand.New(rand.NewPCG(seed, 0))
	count = min(count, len(rows))
	for i := range count {
		j := i + random.IntN(len(rows)-i)
		rows[i], rows[j] = rows[j], rows[i]
	}
	return rows[:count]
}

// trainCentroids runs k-means on a sample, with about as many lists as a list has rows.
func (b *Builder) trainCentroids(ctx context.Context) error {
	x, listCount := b.index, 1
	if len(x.Rows) >= minClusteredRows {
		listCount = int(math.Sqrt(float64(len(x.Rows))))
	}
	sample := x.sampleRows(listCount*samplesPerList, 1)
	x.ChangeCount, x.Centroids = 0, make([]float32, listCount*x.Dimension)
	for list, row := range sample[:listCount] {
		copy(x.getCentroid(list), x.getVector(row))
	}
	for range trainingRounds {
		if err := b.assignRows(ctx, sample); err != nil {
			return err
		}
		sums, counts := make([]float64, len(x.Centroids)), make([]int, listCount)
		for _, row := range sample {
			counts[x.Lists[row]]++
			addVector(sums[int(x.Lists[row])*x.Dimension:], x.getVector(row))
		}
		for i, sum := range sums {
			if count := counts[i/x.Dimension]; count > 0 {
				x.Centroids[i] = float32(sum / float64(count))
			}
		}
	}
	return nil
}

func addVector(sums []float64, vector []float32) {
	for i, component := range vector {
		sums[i] += float64(component)
	}
}

// assignRows sets the list of each of rows to its nearest centroid, by their codes relative to the mean of the centroids.
func (b *Builder) assignRows(ctx context.Context, rows []uint32) error {
	x := b.index
	listCount, stride := x.listCount(), padDimension(x.Dimension)
	sums, center := make([]float64, x.Dimension), make([]float32, x.Dimension)
	for list := range listCount {
		addVector(sums, x.getCentroid(list))
	}
	for i, sum := range sums {
		center[i] = float32(sum / float64(listCount))
	}
	codes, scales, squaredNorms := make([]byte, listCount*stride), make([]float64, listCount), make([]float64, listCount)
	encoder := newQuantizer(x.Dimension)
	for list := range listCount {
		scales[list], squaredNorms[list] = encoder.encode(codes[list*stride:], x.getCentroid(list), center)
	}
	return b.forEachRange(ctx, len(rows), func(q *quantizer, first, end int) {
		for _, row := range rows[first:end] {
			q.setQuery(x.getVector(row), center)
			best, bestDistance, factor, bias := 0, math.Inf(1), 2*q.queryScale, q.queryBias
			for list, product := range q.multiply(codes) {
				if distance := squaredNorms[list] - factor*scales[list]*float64(product-bias); distance < bestDistance {
					best, bestDistance = list, distance
				}
			}
			x.Lists[row] = uint32(best)
		}
	})
}

// calibrateScanCount searches for a sample of the rows, and measures how many entries precede the lists of their neighbors.
// It widens those searches until the neighbors are in their first third, which on unclustered data takes all lists.
func (b *Builder) calibrateScanCount(ctx context.Context) error {
	x := b.index
	sample := x.sampleRows(calibrationQueries, 2)
	for width := len(x.Rows)/10 + 1; x.listCount() > 1; width *= 4 {
		depths := make([][]int, len(sample))
		err := parallel.For(ctx, b.workerCount, len(sample), func(_, i int) error {
			s := x.acquireSearcher()
			defer x.searchers.Put(s)
			copy(s.query, x.getVector(sample[i]))
			hits, err := s.search(ctx, calibrationLimit+1, width, nil)
			for _, hit := range hits {
				if hit.Row != sample[i] {
					depths[i] = append(depths[i], s.countEntriesBefore(x.Lists[hit.Row])+1)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
		all := slices.Sorted(slices.Values(slices.Concat(depths...)))
		if x.ScanCount = all[int(targetRecall*float64(len(all)))]; 3*x.ScanCount <= width || width >= len(x.Rows) {
			break
		}
	}
	return nil
}
