package parallel

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// For calls runTask for tasks 0 to taskCount-1, on up to maxWorkers workers. Worker 0 is the calling goroutine.
// The others start as ctx's pool has free slots, possibly never, so a task must not wait for a later one.
// For returns when all workers have stopped, with the first error, panic or cancellation.
func For(ctx context.Context, maxWorkers, taskCount int, runTask func(worker, task int) error) error {
	l := &loop{ctx: ctx, runTask: runTask, taskCount: taskCount, maxWorkers: min(maxWorkers, taskCount), workerCount: 1}
	if l.maxWorkers <= 1 {
		return l.runTasks(0)
	}
	pool := PoolFromContext(ctx)
	pool.submit(l)
	l.runWorker(0)
	pool.remove(l)
	pool.Release() // the remaining tasks may have nested loops that can use the slot
	l.workers.Wait()
	pool.Acquire()
	if err := l.firstError.Load(); err != nil {
		return *err
	}
	return nil
}

// loop is the state of one call of For.
type loop struct {
	ctx                   context.Context
	runTask               func(worker, task int) error
	taskCount, maxWorkers int
	nextTask              atomic.Int64
	firstError            atomic.Pointer[error]
	workerCount           int // guarded by the pool's mutex
	workers               sync.WaitGroup
}

func (l *loop) needsWorker() bool {
	return l.workerCount < l.maxWorkers && l.nextTask.Load() < int64(l.taskCount) && l.firstError.Load() == nil
}

// startWorker starts a goroutine in a slot of pool that the caller has acquired for it.
func (l *loop) startWorker(pool *Pool) {
	worker := l.workerCount
	l.workerCount++
	l.workers.Go(func() {
		defer pool.Release()
		l.runWorker(worker)
	})
}

func (l *loop) runWorker(worker int) {
	if err := l.runTasks(worker); err != nil {
		l.firstError.CompareAndSwap(nil, &err)
	}
}

func (l *loop) runTasks(worker int) (err error) {
	defer errs.Recover(&err)
	for err == nil && l.firstError.Load() == nil {
		task := int(l.nextTask.Add(1) - 1)
		if task >= l.taskCount {
			break
		}
		if err = errs.CheckCanceled(l.ctx); err == nil {
			err = l.runTask(worker, task)
		}
	}
	return err
}
