package exec

import (
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// retryEvaluator evaluates a plan.Retry.
type retryEvaluator struct {
	expr          *ir.Expr
	first, second expr.Evaluator
	vars          []ir.Var
	row           batchView
	result        vector.Vector
}

func newRetryEvaluator(w *worker, e *ir.Expr) *retryEvaluator {
	r := &retryEvaluator{
		expr: e, first: w.newCompiler().Evaluator(e.Args[0]), second: w.newCompiler().Evaluator(e.Args[1]),
		row: batchView{batch: w.run.newBatch()},
	}
	e.Reads(func(v ir.Var) { r.vars = append(r.vars, v) })
	return r
}

func (r *retryEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	if result, err := r.first.Eval(b); !isRowError(err) {
		return result, err
	}
	r.result.ResetFor(r.expr.Type, b.Len)
	for i := range b.Len {
		row := r.row.sliceBatch(b, r.vars, i, i+1)
		result, err := r.first.Eval(row)
		if isRowError(err) {
			result, err = r.second.Eval(row)
		}
		if err != nil {
			return nil, err
		}
		r.result.Set(i, result.Value(0))
	}
	return &r.result, nil
}
