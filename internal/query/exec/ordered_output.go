package exec

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/query/plan"
)

// batchesPerWindow is the number of batches for each worker that forEachBatchInOrder computes before it emits them.
const batchesPerWindow = 4

// canReorderAtSink reports whether forEachBatchInOrder applies to rowCount rows for the steps from firstStep on.
// Each of those must turn a batch into at most one batch, on the same worker and independently of other batches.
func (s *operatorBase) canReorderAtSink(firstStep, rowCount int) bool {
	if _, isResult := s.operators[len(s.plan.Steps)].(*resultSink); !isResult || len(s.workerPipelines) == 1 || s.run.isInline ||
		rowCount <= MaxInlineBatches*s.run.batchSize {
		return false
	}
	for _, step := range s.plan.Steps[firstStep:] {
		switch step.Op.(type) {
		case *plan.Project, *plan.Filter:
			if step.Ordered {
				continue
			}
		}
		return false
	}
	return true
}

// forEachBatchInOrder is forEachBatch for an ordered result. The workers turn a window of numbered batches into Arrow batches,
// and the caller emits those in order.
func forEachBatchInOrder[T operator](s *operatorBase, count int, process func(o T, from, to int) error) error {
	size := s.run.batchSize
	window := make([]arrow.RecordBatch, batchesPerWindow*len(s.workerPipelines))
	for start := 0; start < count; start += len(window) * size {
		batchCount := min(len(window), (count-start+size-1)/size)
		err := s.worker.parallelFor(batchCount, float64(batchCount)*minSpawnCostNanos, func(w *worker, from, to int) (err error) {
			local := s.getWorkerPipeline(w)
			sink := local.operators[len(s.plan.Steps)].(*resultSink)
			defer func() { sink.captured = nil }()
			for i := from; i < to && err == nil; i++ {
				sink.captured = &window[i]
				err = process(local.operators[s.stepIndex].(T), start+i*size, min(start+(i+1)*size, count))
			}
			return err
		})
		for _, batch := range window {
			if batch != nil && err == nil {
				err = s.run.output.Emit(s.run.ctx, batch)
			} else if batch != nil {
				batch.Release()
			}
		}
		if clear(window); err != nil {
			return err
		}
	}
	return nil
}
