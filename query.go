package quiver

import (
	"context"
	"errors"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/exec"
	"github.com/quivergraph/quiver/internal/query/plancache"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Query starts a query, and returns errors in its text and parameters. Errors that arise as it runs come from the result.
// The context governs the query until the result's end. The caller closes the result, or reads it to its end.
//
// With the prefix EXPLAIN or PROFILE, the result is one row whose one column, "plan", is the plan's text.
func (e *Engine) Query(ctx context.Context, query string, params Params, options ...QueryOption) (_ *Result, err error) {
	defer recoverToPublicError(&err, query)
	result, err := e.startQuery(ctx, query, params, options)
	if err != nil {
		return nil, err
	}
	s := result.stream
	if (s.sink == nil || s.prepared.IsProvisional) && result.tryRunInline() {
		return result, nil
	}
	if s.prepared.IsProvisional {
		if err := s.prepareFinalProgram(); err != nil {
			s.end()
			return nil, err
		}
	}
	if s.sink != nil {
		s.produceBatches()
	} else {
		result.closeWhenUnreachable()
		go s.produceBatches()
	}
	return result, nil
}

// maxTryQueryTime bounds a call of TryQuery, including planning, which may have to build a lazy index.
const maxTryQueryTime = 25 * time.Millisecond

// TryQuery is [Engine.Query] for a goroutine that must not block, such as that of an event loop or a foreign thread.
// If the query's plan last ran in a fraction of a millisecond and does so again, TryQuery returns the complete result.
// Otherwise it returns a nil result and a nil error within about 25 ms, and the caller runs Query on another goroutine.
// A sink receives batches only if there is a result.
func (e *Engine) TryQuery(ctx context.Context, query string, params Params, options ...QueryOption) (_ *Result, err error) {
	defer recoverToPublicError(&err, query)
	inlineCtx, cancel := context.WithTimeout(ctx, maxTryQueryTime)
	defer cancel()
	result, err := e.startQuery(inlineCtx, query, params, options)
	if err == nil && !result.tryRunInline() {
		result.stream.end()
		return nil, nil
	}
	if ctx.Err() == nil && (errors.Is(err, errs.Timeout) || err == nil && errors.Is(result.stream.failure, errs.Timeout)) {
		return nil, nil
	}
	return result, err
}

// startQuery plans a query and returns its result, whose stream the caller must run or end.
func (e *Engine) startQuery(ctx context.Context, query string, params Params, options []QueryOption) (*Result, error) {
	s := &stream{query: query}
	for _, option := range options {
		option(s)
	}
	if err := s.begin(ctx, e); err != nil {
		return nil, err
	}
	var err error
	if s.prepared, err = s.prepareQuery(query, params, true); err == nil {
		err = s.createConverter()
	}
	if err != nil {
		s.end()
		return nil, err
	}
	return newResult(s, s.prepared.Program), nil
}

// Explain returns a query's plan, with estimates, and does not run it.
func (e *Engine) Explain(ctx context.Context, query string, params Params) (string, error) {
	return e.describePlan(ctx, query, params, syntax.Explain)
}

// Profile runs a query, discards its rows, and returns its plan with actual rows and times.
func (e *Engine) Profile(ctx context.Context, query string, params Params) (string, error) {
	return e.describePlan(ctx, query, params, syntax.Profile)
}

func (e *Engine) describePlan(ctx context.Context, query string, params Params, mode syntax.Mode) (_ string, err error) {
	defer recoverToPublicError(&err, query)
	var c call
	if err := c.begin(ctx, e); err != nil {
		return "", err
	}
	defer c.end()
	prepared, err := c.prepareQuery(query, params, false)
	if err != nil {
		return "", err
	}
	return c.formatPlan(prepared.Program, prepared.Params, mode)
}

func (c *call) prepareQuery(query string, params Params, allowsProvisional bool) (plancache.Prepared, error) {
	return c.plans.Prepare(c.ctx, plancache.Request{
		Text: query, AllowsProvisional: allowsProvisional,
		BindParams: func(names []string) (map[string]value.Value, error) { return c.bindParams(params, names) },
	})
}

func (c *call) formatPlan(program *exec.Program, params map[string]value.Value, mode syntax.Mode) (string, error) {
	if mode == syntax.Profile {
		return program.Profile(c.ctx, c.cancel, params)
	}
	return program.Explain(), nil
}
