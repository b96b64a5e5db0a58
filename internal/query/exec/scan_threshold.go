package exec

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/source"
)

// forEachSpanByThreshold calls scan for the rows in spans, except those that the statistics of a column place beyond the threshold.
// threshold may be nil.
//
// It scans rounds of growing size, starting at the end of the table for a descending key. A table that is ordered by the key,
// as events are by time, then has its best rows in the first round, and the rest are skipped.
func (s *operatorBase) forEachSpanByThreshold(
	threshold *plan.TopKFilter, spans []source.Range, getColumn func(string) *source.Column, scan func(source.Range) error,
) error {
	roundRows, isDescending := math.MaxInt, false
	if threshold != nil {
		roundRows, isDescending, spans = s.run.batchSize, threshold.Sort.Keys[0].Descending, slices.Clone(spans)
	}
	for remainingRows := roundRows; len(spans) > 0; {
		var span source.Range
		span, spans = takeSpan(spans, remainingRows, isDescending)
		if err := scan(span); err != nil {
			return err
		}
		if remainingRows -= span.To - span.From; remainingRows > 0 {
			continue
		}
		roundRows *= 8
		remainingRows = roundRows
		// Statistics ignore nulls, which sort first when descending.
		if column := getColumn(threshold.Key.Name); column != nil && column.IsCachedWithoutNulls() {
			low, high := s.getSorter(threshold.Sort).GetKeyRange()
			spans = source.Intersect(spans, column.PruneRanges(s.run.reader.Lease, low, high))
		}
	}
	return nil
}

// takeSpan removes up to maxRows rows from the first of spans, or from the end of the last. It modifies spans only to split one.
func takeSpan(spans []source.Range, maxRows int, fromEnd bool) (taken source.Range, rest []source.Range) {
	span, rest := &spans[0], spans[1:]
	if fromEnd {
		span, rest = &spans[len(spans)-1], spans[:len(spans)-1]
	}
	switch taken = *span; {
	case span.To-span.From <= maxRows:
		return taken, rest
	case fromEnd:
		taken.From, span.To = span.To-maxRows, span.To-maxRows
	default:
		taken.To, span.From = span.From+maxRows, span.From+maxRows
	}
	return taken, spans
}
