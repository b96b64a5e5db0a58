package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/compute/sorter"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// topKFilter drops the rows that are beyond the current threshold of a later sort in its pipeline.
type topKFilter struct {
	*operatorBase
	key       expr.Evaluator
	sort      *plan.Sort
	threshold sorter.ThresholdFilter
}

func newTopKFilter(s *operatorBase, op *plan.TopKFilter) *topKFilter {
	return &topKFilter{operatorBase: s, key: s.compileEvaluator(op.Key), sort: op.Sort}
}

// getSorter returns the state of op, which is a step of p.
func (p *pipeline) getSorter(op *plan.Sort) *sorter.Sorter {
	return p.stepStates[slices.IndexFunc(p.plan.Steps, func(step *plan.Step) bool { return step.Op == op })].(*sorter.Sorter)
}

func (o *topKFilter) release() { o.threshold.Release() }

func (o *topKFilter) push(b *vector.Batch) error {
	o.passThrough(b)
	if shared := o.getSorter(o.sort); shared.HasThreshold() {
		key, err := o.key.Eval(b)
		if err == nil {
			o.selectRows(b, o.threshold.SelectRows(shared, key))
		} else if !isRowError(err) { // the sort reports a row's error, if that row reaches it
			return err
		}
	}
	return o.emitBatch()
}
