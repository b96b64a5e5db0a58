package exec

import (
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// materializedCounts is a subquery's row count for every node. The workers share it for one run.
type materializedCounts struct {
	requestedCount atomic.Int64
	task           sharedTask
	wasAttempted   bool
	isReady        atomic.Bool
	lo             uint32
	counts         alloc.Buffer[int64]
}

func (a *materializedCounts) release() {
	a.requestedCount.Store(0)
	a.isReady.Store(false)
	a.wasAttempted = false
	a.counts.Release()
}

// materializeSink fills materializedCounts from the decorrelated plan.
type materializeSink struct {
	*operatorBase
	materialized *materializedCounts
	exists       bool
	ids          []uint32
}

func (t *materializeSink) push(b *vector.Batch) error {
	counts, lo := t.materialized.counts, t.materialized.lo
	for i, id := range flattenIDs(b.Cols[t.plan.Out[0]], &t.ids) {
		if !addMatches(&counts[id-lo], b, i, t.exists) {
			return newCountOverflowError()
		}
	}
	return nil
}

// addMatches atomically adds the multiplicity of a row of b to count, and reports whether the sum fits.
// If existsOnly, it only makes count positive.
func addMatches(count *int64, b *vector.Batch, row int, existsOnly bool) bool {
	multiplicity := int64(1)
	if b.Multiplicities != nil && !existsOnly {
		multiplicity = b.Multiplicities[row]
	}
	return existsOnly && atomic.LoadInt64(count) != 0 || atomic.AddInt64(count, multiplicity) >= 0
}

// lookUpMaterialized returns the counts for the rows of b from the materialized table, which it builds once enough rows have been
// requested to justify that. Until then it returns nil.
func (s *subquery) lookUpMaterialized(b *vector.Batch) ([]int64, error) {
	a := s.materialized
	if !a.isReady.Load() && float64(a.requestedCount.Add(int64(b.Len))) >= s.Decorrelated.Rows {
		if err := a.task.runExclusively(s.worker, s.materialize); err != nil {
			return nil, err
		}
	}
	if !a.isReady.Load() {
		return nil, nil
	}
	s.counts = vector.Grow(s.counts, b.Len)
	gatherCounts(s.counts, flattenIDs(b.Cols[s.Plan.Imports[0]], &s.ids), a.lo, a.counts)
	return s.counts, nil
}

// materialize runs the decorrelated plan. The table stays not ready if it does not fit in memory, or if the plan fails for some node,
// since the query may never reach that node.
func (s *subquery) materialize() error {
	a, r := s.materialized, s.worker.run
	lo, span := plan.Span(r.graph, s.Decorrelated.Tables)
	if a.wasAttempted || !r.memory.TryGrow(8*int64(span)) {
		return nil
	}
	a.wasAttempted, a.lo = true, lo
	a.counts.Extend(int(span))
	if s.decorrelated == nil {
		s.decorrelated = newPipeline(s.worker, s.Decorrelated.Plan, func(base *operatorBase) operator {
			return &materializeSink{operatorBase: base, materialized: a, exists: s.Kind == plan.Exists}
		})
	}
	err := s.decorrelated.execute(&vector.Batch{Len: 1})
	if a.isReady.Store(err == nil); isRowError(err) {
		s.decorrelated = nil
		return nil
	}
	return err
}
