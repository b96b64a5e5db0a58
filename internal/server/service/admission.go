package service

import (
	"context"
	"sync/atomic"
)

// admission is a semaphore with a bounded queue. A query holds a slot only while the server waits for the engine,
// never while it waits for the client, so a slow client delays no other.
type admission struct {
	slots       chan struct{}
	queueLength atomic.Int64
	maxQueued   int64
}

func newAdmission(limits Limits) *admission {
	return &admission{slots: make(chan struct{}, limits.MaxConcurrentQueries), maxQueued: int64(limits.MaxQueuedQueries)}
}

// acquire waits for a slot. A full queue rejects only a query that isNew: one that has sent rows must be able to finish.
func (a *admission) acquire(ctx context.Context, isNew bool) error {
	select {
	case a.slots <- struct{}{}:
		return nil
	default:
	}
	defer a.queueLength.Add(-1)
	if a.queueLength.Add(1) > a.maxQueued && isNew {
		return NewError(CodeOverloaded, "the server is busy: %d queries are running and %d are queued; retry later", cap(a.slots), a.maxQueued)
	}
	select {
	case a.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (a *admission) release() { <-a.slots }
