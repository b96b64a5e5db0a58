package service

import (
	"context"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver"
)

// Request is one query of a client.
type Request struct {
	Query       string
	Params      quiver.Params
	Timeout     time.Duration  // if positive, it shortens Limits.QueryTimeout
	Transaction *Transaction   // nil for an automatic transaction
	Deadlines   *DeadlineCache // may be nil
	// HasNativeTypes selects the Arrow types of Engine.Query's default. Otherwise batches are lossless.
	HasNativeTypes bool
}

// Cursor reads the result of an admitted query. One goroutine uses it.
type Cursor struct {
	Columns []string
	Notices []string
	// Plan is set, and there are no rows, if the query began with EXPLAIN or PROFILE.
	// As in Neo4j, EXPLAIN has the query's columns. PROFILE has none, or its discarded rows would look like an empty result.
	Plan *Plan

	service       *Service
	ctx           context.Context
	cancel        context.CancelFunc // nil if ctx is shared
	result        *quiver.Result
	startTime     time.Time
	isPrefetched  bool // result is positioned on a batch that NextBatch has not returned
	isAtEnd       bool
	isTransaction bool
	err           error
}

// RunQuery admits and starts a query, and waits for its first batch. The caller closes the cursor. Every error is an *Error.
func (s *Service) RunQuery(ctx context.Context, request Request) (*Cursor, error) {
	c := &Cursor{service: s, startTime: time.Now(), isTransaction: request.Transaction != nil}
	defaultDeadline := c.startTime.Add(s.Limits.QueryTimeout)
	deadline := defaultDeadline
	if request.Timeout > 0 && request.Timeout < s.Limits.QueryTimeout {
		deadline = c.startTime.Add(request.Timeout)
	}
	options := make([]quiver.QueryOption, 0, 2)
	if !request.HasNativeTypes {
		options = append(options, quiver.WithLosslessTypes())
	}
	if t := request.Transaction; t != nil {
		if options = append(options, quiver.WithSnapshot(t.snapshot)); !t.deadline.IsZero() && t.deadline.Before(deadline) {
			deadline = t.deadline
		}
	} else if err := s.beginWork(); err != nil {
		return nil, err
	}
	if request.Deadlines != nil && deadline.Equal(defaultDeadline) {
		c.ctx = request.Deadlines.getContext(ctx, c.startTime, s.Limits.QueryTimeout)
	} else {
		c.ctx, c.cancel = context.WithDeadline(ctx, deadline)
	}
	if err := c.start(request, options); err != nil {
		c.err = s.ConvertError(err)
		c.Close()
		return nil, c.err
	}
	return c, nil
}

func (c *Cursor) start(request Request, options []quiver.QueryOption) (err error) {
	if err := c.service.admission.acquire(c.ctx, true); err != nil {
		return err
	}
	defer c.service.admission.release()
	if c.result, err = c.service.Engine.Query(c.ctx, request.Query, request.Params, options...); err != nil {
		return err
	}
	c.Notices = c.result.Notices()
	if c.result.IsPlan() {
		rows, err := c.result.Collect()
		if err != nil {
			return err
		}
		if c.Plan, c.isAtEnd = parsePlan(rows[0][0].(string)), true; !c.Plan.IsProfile {
			c.Columns = c.result.QueryColumns()
		}
		return nil
	}
	c.Columns, c.isPrefetched = c.result.Columns(), c.result.Next()
	c.isAtEnd = !c.isPrefetched
	return c.result.Err()
}

// Schema returns the Arrow schema of the batches.
func (c *Cursor) Schema() *arrow.Schema { return c.result.Schema() }

// NextBatch returns the next batch, which is valid until the next call, or nil at the end of the result.
func (c *Cursor) NextBatch() (arrow.RecordBatch, error) {
	if !c.isPrefetched && !c.isAtEnd {
		err := c.service.admission.acquire(c.ctx, false)
		if c.isAtEnd = true; err == nil {
			c.isAtEnd = !c.result.Next()
			c.service.admission.release()
			err = c.result.Err()
		}
		if err != nil {
			c.err = c.service.ConvertError(err)
		}
	}
	if c.isPrefetched = false; c.isAtEnd {
		return nil, c.err
	}
	return c.result.RecordBatch(), nil
}

// Rows yields the remaining rows as Go values. An error is the last thing that it yields.
func (c *Cursor) Rows() iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		for {
			batch, err := c.NextBatch()
			var rows [][]any
			if batch != nil {
				rows, err = quiver.BatchRows(batch)
			}
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
			if err != nil {
				yield(nil, err)
			}
			if batch == nil || err != nil {
				return
			}
		}
	}
}

// Close stops the query and releases its memory. Call it once.
func (c *Cursor) Close() {
	if c.result != nil {
		c.result.Close()
	}
	if c.cancel != nil {
		c.cancel()
	}
	c.service.Metrics.recordQuery(c.startTime, c.err)
	if !c.isTransaction {
		c.service.endWork()
	}
}
