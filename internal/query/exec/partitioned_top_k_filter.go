package exec

import (
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/compute/sorter"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// partitionedTopKFilter drops the rows that cannot be among the first k of their group. Each worker keeps its own groups:
// a row that is beaten by k rows of one worker is also beaten by k rows overall.
type partitionedTopKFilter struct {
	*operatorBase
	keys, values []expr.Evaluator
	sortKey      expr.Evaluator
	groups       *hashtable.Table
	topK         sorter.PartitionedTopK
	meter        budget.Meter
	columns      []*vector.Vector
	hasNullValue []bool
}

func newPartitionedTopKFilter(s *operatorBase, op *plan.PartitionedTopKFilter) *partitionedTopKFilter {
	o := &partitionedTopKFilter{
		operatorBase: s, keys: s.compileEvaluators(op.Keys), values: s.compileEvaluators(op.Values),
		sortKey: s.compileEvaluator(op.By.Expr), groups: hashtable.New(op.Specs),
		topK: sorter.PartitionedTopK{Key: sorter.Key{Type: op.By.Expr.Type, Descending: op.By.Descending}, K: op.Count},
	}
	o.reset()
	return o
}

func (o *partitionedTopKFilter) reset() {
	o.groups.Reset(o.run.memory, "Sort", 0)
	o.meter.Reset(o.run.memory, "Sort")
	o.topK.Release()
}

func (o *partitionedTopKFilter) open() error {
	for _, wp := range o.workerPipelines {
		if wp != nil {
			wp.operators[o.stepIndex].(*partitionedTopKFilter).reset()
		}
	}
	return nil
}

func (o *partitionedTopKFilter) release() { o.reset() }

func (o *partitionedTopKFilter) push(b *vector.Batch) (err error) {
	if o.columns, err = evaluateAll(o.keys, b, o.columns[:0]); err != nil {
		return err
	}
	groups, _, err := o.groups.Insert(o.columns, b.Len)
	if err != nil {
		return err
	}
	if err := o.meter.Set(o.topK.Bytes(o.groups.Len())); err != nil {
		return err
	}
	if o.columns, err = evaluateAll(o.values, b, o.columns[:0]); err != nil {
		return err
	}
	o.hasNullValue = vector.Grow(o.hasNullValue, b.Len)
	clear(o.hasNullValue)
	for _, column := range o.columns {
		for row := 0; row < b.Len && (column.Nulls != nil || column.PhysicalType == vector.Boxed); row++ {
			o.hasNullValue[row] = o.hasNullValue[row] || column.IsNull(row)
		}
	}
	key, err := o.sortKey.Eval(b)
	if err != nil {
		return err
	}
	o.selectRows(b, o.topK.SelectCandidates(key, groups, o.groups.Len(), o.hasNullValue))
	return o.emitBatch()
}
