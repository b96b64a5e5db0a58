package exec

import (
	"context"
	"errors"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/optimize"
	"github.com/quivergraph/quiver/internal/types/value"
)

// errAssumptionViolated ends a run before its first step. The caller must run the program from getFallback instead.
var errAssumptionViolated = errors.New("a parameter or constant violates an assumption of the plan")

// checkAssumptions returns errAssumptionViolated unless the assumptions of the plan hold for the parameters of r.
func (r *queryRun) checkAssumptions() error {
	if len(r.plan.Assumptions) == 0 {
		return nil
	}
	if r.assumedValues == nil {
		r.emptyRow = r.newBatch()
		r.emptyRow.Len = 1
		for _, assumption := range r.plan.Assumptions {
			r.assumedValues = append(r.assumedValues, r.workers[0].newCompiler().Evaluator(assumption.Value))
		}
	}
	for i, assumption := range r.plan.Assumptions {
		result, err := r.assumedValues[i].Eval(&r.emptyRow)
		if isRowError(err) {
			return errAssumptionViolated
		} else if err != nil {
			return err
		}
		if !assumption.Allows(result.Value(0)) {
			return errAssumptionViolated
		}
	}
	return nil
}

// getFallback returns the program for the query of p that has no assumptions, and plans it on first use.
func (p *Program) getFallback(ctx context.Context, params []value.Value) (_ *Program, err error) {
	defer errs.Recover(&err)
	if fallback := p.fallback.Load(); fallback != nil {
		return fallback, nil
	}
	memory := p.settings.Budget.Open()
	defer memory.Close()
	memory.SetContext(ctx)
	planned, _, err := optimize.Optimize(ctx, optimize.Input{
		Graph: p.graph, Query: p.query, Params: params, Disabled: p.settings.Disabled, NoAssumptions: true, Memory: memory,
	})
	if err != nil {
		return nil, err
	}
	fallback := NewProgram(p.graph, p.settings, p.mode, p.query, planned)
	p.fallback.Store(fallback)
	return fallback, nil
}
