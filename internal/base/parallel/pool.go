// Package parallel schedules an engine's CPU work on one worker pool.
package parallel

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// Pool limits how many goroutines do CPU work for one engine. Each of them occupies a slot.
//
// A caller of the engine always gets a slot, even beyond the pool's size, so it never waits or hands its work off.
// An additional worker starts only in a free slot, and its goroutine exits with its work, so an idle pool has no goroutines.
// A nil Pool is unlimited.
type Pool struct {
	size      int32
	busyCount atomic.Int32

	mutex       sync.Mutex
	queue       []*loop // the loops that could use more workers, oldest first
	queueLength atomic.Int32
}

// NewPool returns a pool of size slots.
func NewPool(size int) *Pool { return &Pool{size: int32(size)} }

type poolKey struct{}

// WithPool returns a context whose parallel loops run on pool. The goroutine that uses it must occupy a slot.
func WithPool(ctx context.Context, pool *Pool) context.Context {
	return context.WithValue(ctx, poolKey{}, pool)
}

// PoolFromContext returns the pool that WithPool attached to ctx, or nil.
func PoolFromContext(ctx context.Context) *Pool {
	pool, _ := ctx.Value(poolKey{}).(*Pool)
	return pool
}

// Acquire occupies a slot for the calling goroutine, even if none is free.
func (p *Pool) Acquire() {
	if p != nil {
		p.busyCount.Add(1)
	}
}

// TryAcquire occupies a slot for an additional worker, and reports whether one was free.
func (p *Pool) TryAcquire() bool {
	if p == nil {
		return true
	}
	for {
		busyCount := p.busyCount.Load()
		if busyCount >= p.size {
			return false
		}
		if p.busyCount.CompareAndSwap(busyCount, busyCount+1) {
			return true
		}
	}
}

// Release frees a slot. If a loop is waiting for one, it starts a worker there.
func (p *Pool) Release() {
	if p == nil {
		return
	}
	if p.busyCount.Add(-1); p.HasQueuedWork() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.dispatch()
	}
}

// HasFreeSlot reports whether TryAcquire would succeed now.
func (p *Pool) HasFreeSlot() bool { return p == nil || p.busyCount.Load() < p.size }

// HasQueuedWork reports whether a loop is waiting for a slot. An idle worker should then release its own.
func (p *Pool) HasQueuedWork() bool { return p != nil && p.queueLength.Load() > 0 }

// submit starts workers for l in the free slots, and in those that become free until remove is called.
func (p *Pool) submit(l *loop) {
	if p == nil {
		for l.needsWorker() {
			l.startWorker(nil)
		}
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.queue = append(p.queue, l)
	p.queueLength.Add(1) // before dispatch looks for a slot, so that a concurrent Release is not missed
	p.dispatch()
}

// remove ensures that no further worker starts for l.
func (p *Pool) remove(l *loop) {
	if p == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if index := slices.Index(p.queue, l); index >= 0 {
		p.dequeue(index)
	}
}

// dispatch assigns the free slots to queued loops. The caller holds p.mutex.
func (p *Pool) dispatch() {
	for len(p.queue) > 0 {
		switch oldest := p.queue[0]; {
		case !oldest.needsWorker():
			p.dequeue(0)
		case p.TryAcquire():
			oldest.startWorker(p)
		default:
			return
		}
	}
}

func (p *Pool) dequeue(index int) {
	p.queue = slices.Delete(p.queue, index, index+1)
	p.queueLength.Add(-1)
}

// ReleaseSlot frees the calling goroutine's slot in ctx's pool before it blocks, for example on the network.
// The caller must call reacquire when it continues.
func ReleaseSlot(ctx context.Context) (reacquire func()) {
	pool := PoolFromContext(ctx)
	pool.Release()
	return pool.Acquire
}

// Wait blocks until done is closed or ctx is canceled. Meanwhile the caller's slot is free for the work that it waits for.
func Wait(ctx context.Context, done <-chan struct{}) error {
	defer ReleaseSlot(ctx)()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return errs.CheckCanceled(ctx)
	}
}
