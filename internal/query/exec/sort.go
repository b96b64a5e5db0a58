package exec

import (
	"math"

	"github.com/quivergraph/quiver/internal/compute/sorter"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

type sort struct {
	*operatorBase
	op     *plan.Sort
	sorter *sorter.Sorter
	keys   []expr.Evaluator
	topK   *rowRange
	// nextStep receives the sorted rows. It is past the Limit if the sort applies that itself, and then skip is its SKIP.
	nextStep int
	skip     int64
	// isLazy means that a later LIMIT may need only the first few rows.
	isLazy bool

	candidates      vector.Batch
	selected        vector.Vectors
	flat            vector.Vector
	multiplicities  vector.Vector
	values, payload []*vector.Vector
}

func newSort(s *operatorBase, op *plan.Sort) *sort {
	o := &sort{operatorBase: s, op: op, nextStep: s.stepIndex + 1, candidates: s.run.newBatch()}
	var keys []sorter.Key
	for _, key := range op.Keys {
		keys = append(keys, sorter.Key{Type: key.Expr.Type, Descending: key.Descending})
		o.keys = append(o.keys, s.compileEvaluator(key.Expr))
	}
	o.sorter = getPipelineState(s,
		func() *sorter.Sorter { return sorter.NewSorter(keys, len(s.workerPipelines)) },
		func(shared *sorter.Sorter) { shared.Reset(nil, -1) })
	if op.Top != nil {
		o.topK = s.newRowRange(op.Top)
		if _, isLimit := s.plan.Steps[o.nextStep].Op.(*plan.Limit); isLimit {
			o.nextStep++
		}
	} else {
		o.isLazy = o.precedesLimit()
	}
	return o
}

func (o *sort) open() (err error) {
	limit := int64(-1)
	if o.topK != nil {
		if o.skip, limit, err = o.topK.evaluateBounds(&o.input); err != nil {
			return err
		}
		if o.nextStep == o.stepIndex+1 {
			o.skip = 0
		}
	}
	o.sorter.Reset(o.run.memory, limit)
	return nil
}

func (o *sort) push(b *vector.Batch) error {
	firstKey, err := o.keys[0].Eval(b)
	if err != nil {
		return err
	}
	multiplicities := viewMultiplicities(b, &o.multiplicities)
	if rows, all := o.sorter.SelectCandidates(o.workerIndex, firstKey); !all {
		if len(rows) == 0 {
			return nil
		}
		// The remaining keys are evaluated only for rows that can still be in the top k.
		o.payload = append(appendColumns(b, o.inputVars, o.payload[:0]), firstKey, multiplicities)
		selected := o.selected.Gather(o.payload, rows)
		for i, v := range o.inputVars {
			o.candidates.Cols[v] = selected[i]
		}
		b, firstKey, multiplicities = &o.candidates, selected[len(o.inputVars)], selected[len(o.inputVars)+1]
		b.Len = len(rows)
	}
	if o.values, err = evaluateAll(o.keys[1:], b, append(o.values[:0], firstKey)); err != nil {
		return err
	}
	if o.payload = appendColumns(b, o.passThroughVars, o.payload[:0]); o.op.HasMultiplicities {
		o.payload = append(o.payload, multiplicities)
	}
	return o.sorter.Add(o.workerIndex, b.Len, o.values, o.payload)
}

// finish emits the sorted rows. With isLazy, it sorts the rest only after emitting the first few.
func (o *sort) finish() error {
	start := o.skip
	if o.isLazy {
		start = int64(4 * o.run.batchSize)
		if err := o.emitRange(0, start); err != nil {
			return err
		}
	}
	return o.emitRange(start, math.MaxInt64)
}

// precedesLimit reports whether a LIMIT follows before any blocking step.
func (o *sort) precedesLimit() bool {
	for _, step := range o.plan.Steps[o.nextStep:] {
		if limit, ok := step.Op.(*plan.Limit); ok || plan.IsBlocking(step.Op) {
			return ok && limit.Count != nil && o.plan.OuterRowID == 0
		}
	}
	return false
}

// emitRange emits the rows at the sorted positions from start up to end.
func (o *sort) emitRange(start, end int64) error {
	rows, payload, err := o.sorter.Finish(o.run.ctx, start, end)
	if err != nil {
		return err
	}
	if o.run.isProfiled && o.nextStep > o.stepIndex+1 && len(rows) > 0 {
		o.profile.rows.Add(o.skip + int64(len(rows)))
	}
	emitRows := func(o *sort, from, to int) error {
		columns := o.selected.Gather(payload, rows[from:to])
		for i, v := range o.passThroughVars {
			o.out.Cols[v] = columns[i]
		}
		if o.out.Len = to - from; o.op.HasMultiplicities {
			o.out.Multiplicities = columns[len(o.passThroughVars)].Flatten(&o.flat).Ints[:to-from]
		}
		return o.pushToStep(o.nextStep, &o.out)
	}
	if o.canReorderAtSink(o.nextStep, len(rows)) {
		return forEachBatchInOrder(o.operatorBase, len(rows), emitRows)
	}
	return forEachBatch(o.operatorBase, len(rows), 2+o.estimateOutputRowCost(), emitRows)
}
