package quiver

import (
	"context"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
)

// call is one use of an engine: it retains a view, and Close cancels it and waits for it.
type call struct {
	view
	ctx    context.Context
	cancel context.CancelCauseFunc
	memory *budget.Account // for the parameters

	snapshot          *Snapshot // nil for the current view
	readsOnlyMetadata bool

	engine         *Engine
	previous, next *call
}

func (c *call) begin(ctx context.Context, e *Engine) error {
	if err := errs.CheckCanceled(ctx); err != nil {
		return err
	}
	c.ctx, c.cancel = context.WithCancelCause(parallel.WithPool(ctx, e.settings.Pool))
	c.memory = e.settings.Budget.OpenForQuery()
	c.memory.SetContext(c.ctx)
	c.memory.AllowPreemption(c.cancel)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.current.graph == nil {
		c.cancel(nil)
		return errEngineClosed
	}
	if e.current.graph.IsCatalog() && !c.readsOnlyMetadata {
		c.cancel(nil)
		return errMetadataOnly
	}
	if c.view = e.current; c.snapshot != nil {
		if c.view = e.pinnedViews[c.snapshot]; c.graph == nil {
			c.cancel(nil)
			return errSnapshotClosed
		}
	}
	c.engine = e
	c.graph.Retain()
	e.pending.Add(1)
	e.settings.Pool.Acquire()
	if c.next = e.calls; c.next != nil {
		c.next.previous = c
	}
	e.calls = c
	return nil
}

func (c *call) end() {
	e := c.engine
	e.mu.Lock()
	if c.previous != nil {
		c.previous.next = c.next
	} else {
		e.calls = c.next
	}
	if c.next != nil {
		c.next.previous = c.previous
	}
	c.previous, c.next = nil, nil
	e.mu.Unlock()

	c.cancel(nil)
	c.memory.Close()
	c.graph.Release()
	c.view, c.engine = view{}, nil // a retained result must not retain the indexes
	e.settings.Pool.Release()
	e.pending.Done()
}
