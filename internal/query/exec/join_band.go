package exec

import (
	"cmp"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// bandIndex narrows the rows of a join's bucket to those that may lie within a plan.Band.
// It sorts each bucket by start. The running maximum of end is then sorted too, so a binary search finds the first candidate.
type bandIndex struct {
	meter budget.Meter
	// Until sortBuckets, starts and ends are by build row. They then parallel rowBuffer.rows, with ends as running maxima.
	starts, ends []float64
}

type bandEntry struct {
	start, end float64
	row        uint32
}

// bandBytesPerRow covers both arrays while they grow, and the entries that are sorted.
const bandBytesPerRow = 56

func (x *bandIndex) release() {
	x.meter.Reset(nil, "")
	x.starts, x.ends = nil, nil
}

// bandBounds evaluates two expressions of a band as floats. The conversion preserves order, but may map different values to one.
type bandBounds struct {
	evaluators []expr.Evaluator
	columns    []*vector.Vector
	flat       vector.Vector
	values     [2][]float64
}

// evaluateBounds sets the values for the rows of b. Null becomes NaN, which no comparison accepts.
func (k *bandBounds) evaluateBounds(b *vector.Batch) (err error) {
	if k.columns, err = evaluateAll(k.evaluators, b, k.columns[:0]); err != nil {
		return err
	}
	for i, column := range k.columns {
		k.values[i] = vector.Grow(k.values[i], b.Len)
		column = column.Flatten(&k.flat)
		for row := range b.Len {
			switch v := column.Value(row); v.Kind() {
			case value.Null:
				k.values[i][row] = math.NaN()
			case value.Float:
				k.values[i][row] = v.Float()
			default: // an integer, the days of a date, or the seconds of a datetime
				k.values[i][row] = float64(v.Int())
			}
		}
	}
	return nil
}

func (x *bandIndex) appendRows(bounds *bandBounds) error {
	if err := x.meter.Grow(bandBytesPerRow * int64(len(bounds.values[0]))); err != nil {
		return err
	}
	x.starts, x.ends = append(x.starts, bounds.values[0]...), append(x.ends, bounds.values[1]...)
	return nil
}

// sortBuckets sorts the rows of each of the bucketCount buckets of buffer.
func (x *bandIndex) sortBuckets(s *operatorBase, buffer *rowBuffer, bucketCount int) error {
	entries := make([]bandEntry, len(x.starts))
	for i, row := range buffer.rows {
		if entries[i] = (bandEntry{x.starts[row], x.ends[row], row}); math.IsNaN(x.starts[row]) || math.IsNaN(x.ends[row]) {
			entries[i].start, entries[i].end = math.Inf(1), math.Inf(-1)
		}
	}
	sortRange := func(_ *worker, from, to int) error {
		for bucket := from; bucket < to; bucket++ {
			first, end, maxEnd := buffer.offsets[bucket], buffer.offsets[bucket+1], math.Inf(-1)
			slices.SortFunc(entries[first:end], func(a, b bandEntry) int { return cmp.Compare(a.start, b.start) })
			for i := first; i < end; i++ {
				maxEnd = max(maxEnd, entries[i].end)
				x.starts[i], x.ends[i], buffer.rows[i] = entries[i].start, maxEnd, entries[i].row
			}
		}
		return errs.CheckCanceled(s.run.ctx)
	}
	if costNanos := 50 * float64(len(entries)); bucketCount > 1 && s.shouldParallelize(costNanos) {
		return s.worker.parallelFor(bucketCount, costNanos, sortRange)
	}
	return sortRange(s.worker, 0, bucketCount)
}

// findRows returns a superset of the rows of a bucket with start <= high and low <= end.
func (x *bandIndex) findRows(buffer *rowBuffer, bucket uint32, low, high float64) []uint32 {
	first, end := int(buffer.offsets[bucket]), int(buffer.offsets[bucket+1])
	if math.IsNaN(low) || math.IsNaN(high) {
		return nil
	}
	skipped, _ := slices.BinarySearch(x.ends[first:end], low)
	first += skipped
	last := first
	for last < end && x.starts[last] <= high {
		last++
	}
	return buffer.rows[first:last]
}
