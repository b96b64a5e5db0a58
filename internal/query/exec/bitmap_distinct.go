package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// bitmapDistinct is a blocking DISTINCT over one bitmap for each worker. It applies to a large, unordered input
// with dense integer keys and no other columns.
type bitmapDistinct struct {
	*operatorBase
	set   *hashtable.Union
	vars  []ir.Var
	keys  []*vector.Vector
	meter budget.Meter
}

// newDistinctBitmap returns the set of a bitmapDistinct at step s, or nil if that operator does not apply.
func newDistinctBitmap(s *operatorBase, vars []ir.Var, specs []hashtable.Spec) *hashtable.Union {
	hasPayload := slices.ContainsFunc(s.passThroughVars, func(v ir.Var) bool { return !slices.Contains(vars, v) })
	if hasPayload || s.ordered || s.plan.OuterRowID != 0 || s.stepIndex == 0 ||
		s.bases[s.stepIndex-1].getEstimatedRows() <= 4*s.run.batchSize {
		return nil
	}
	return hashtable.NewUnion(specs, s.getEstimatedRows(), len(s.workerPipelines))
}

func (o *bitmapDistinct) open() error {
	o.set.Reset()
	return nil
}

func (o *bitmapDistinct) release() { o.meter.Reset(nil, "") }

func (o *bitmapDistinct) push(b *vector.Batch) error {
	if bytes := o.set.PendingBytes(o.workerIndex); bytes > 0 {
		o.meter.Reset(o.run.memory, "Distinct")
		if err := o.meter.Set(bytes); err != nil {
			return err
		}
	}
	o.keys = appendColumns(b, o.vars, o.keys[:0])
	o.set.Add(o.workerIndex, o.keys, b.Len)
	return nil
}

func (o *bitmapDistinct) finish() error {
	if blocks, costNanos := o.set.BlockCount(), o.step.Rows*(2+o.estimateOutputRowCost()); blocks > 1 && o.shouldParallelize(costNanos) {
		return o.worker.parallelFor(blocks, costNanos, func(w *worker, from, to int) error {
			return getWorkerOperator[*bitmapDistinct](o.operatorBase, w).emitBlocks(from, to)
		})
	}
	return o.emitBlocks(0, o.set.BlockCount())
}

func (o *bitmapDistinct) emitBlocks(from, to int) error {
	return o.set.DrainBlocks(o.workerIndex, from, to, o.run.batchSize, func(keys []*vector.Vector, n int) error {
		for i, v := range o.vars {
			o.out.Cols[v] = keys[i]
		}
		o.out.Len = n
		return o.emitBatch()
	})
}
