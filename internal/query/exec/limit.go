package exec

import (
	"math"
	"sync"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// rowRange evaluates SKIP and LIMIT to a half-open range of row indexes.
type rowRange struct {
	op          *plan.Limit
	skip, limit expr.Evaluator
}

func (s *operatorBase) newRowRange(op *plan.Limit) *rowRange {
	return &rowRange{op: op, skip: s.compileEvaluator(op.Skip), limit: s.compileEvaluator(op.Count)}
}

func (p *rowRange) evaluateBounds(b *vector.Batch) (start, end int64, err error) {
	row := &vector.Batch{Len: 1, Cols: b.Cols}
	if start, err = evaluateRowCount("SKIP", p.op.Skip, p.skip, row, 0); err != nil {
		return 0, 0, err
	}
	limit, err := evaluateRowCount("LIMIT", p.op.Count, p.limit, row, math.MaxInt64)
	return start, start + min(limit, math.MaxInt64-start), err
}

func evaluateRowCount(clause string, e *ir.Expr, evaluator expr.Evaluator, row *vector.Batch, defaultCount int64) (int64, error) {
	if e == nil {
		return defaultCount, nil
	}
	result, err := evaluator.Eval(row)
	if err != nil {
		return 0, err
	}
	count := result.Value(0)
	if count.Kind() != value.Int || count.Int() < 0 {
		return 0, errs.At(e.Pos, errs.Syntax, "%s needs an integer that is not negative, not %s", clause, count)
	}
	return count.Int(), nil
}

// limit implements SKIP and LIMIT, separately for each outer row.
type limit struct {
	*operatorBase
	shared      *limitState
	rowRange    *rowRange
	rows        []uint32
	outerRowIDs []uint32
}

// limitState is what the workers of a limit share.
type limitState struct {
	start, end int64
	mutex      sync.Mutex
	seenCounts []int64 // by outer row ID
}

func newLimit(s *operatorBase, op *plan.Limit) *limit {
	shared := getPipelineState(s, func() *limitState { return new(limitState) }, nil)
	return &limit{operatorBase: s, shared: shared, rowRange: s.newRowRange(op)}
}

func (o *limit) open() (err error) {
	shared := o.shared
	shared.seenCounts = vector.Grow(shared.seenCounts, o.input.Len)
	clear(shared.seenCounts)
	if shared.start, shared.end, err = o.rowRange.evaluateBounds(&o.input); shared.start == shared.end {
		o.stopUpTo(o.stepIndex)
	}
	return err
}

func (o *limit) push(b *vector.Batch) error {
	shared := o.shared
	outerRowIDs := o.getOuterRowIDs(b, &o.outerRowIDs)
	start, end, seen := shared.start, shared.end, shared.seenCounts
	o.rows = o.rows[:0]
	shared.mutex.Lock()
	for row, outerRowID := range outerRowIDs {
		if seen[outerRowID] >= start && seen[outerRowID] < end {
			o.rows = append(o.rows, uint32(row))
		}
		seen[outerRowID]++
	}
	isComplete := len(seen) == 1 && seen[0] >= end
	shared.mutex.Unlock()
	if isComplete {
		o.stopUpTo(o.stepIndex)
	}
	o.selectRows(b, o.rows)
	if err := o.emitBatch(); err != nil || !isComplete {
		return err
	}
	return o.errEarlyTermination
}
