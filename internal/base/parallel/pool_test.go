package parallel

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// enterPool returns a pool in which the test's goroutine occupies a slot, and checks at the end that no other slot has leaked.
func enterPool(t *testing.T, size int) context.Context {
	pool := NewPool(size)
	pool.Acquire()
	t.Cleanup(func() {
		if busyCount := pool.busyCount.Load(); busyCount != 1 || pool.HasQueuedWork() {
			t.Errorf("%d slots are busy and %d loops are queued, expected 1 and 0", busyCount, len(pool.queue))
		}
	})
	return WithPool(t.Context(), pool)
}

func TestWorkerCountIsLimitedByPoolSizeAndMaxWorkers(t *testing.T) {
	for _, c := range []struct{ size, maxWorkers, expected int }{{1, 8, 1}, {3, 8, 3}, {8, 2, 2}} {
		synctest.Test(t, func(t *testing.T) {
			ctx := enterPool(t, c.size)
			var startedCount atomic.Int32
			unblock := make(chan struct{})
			go func() {
				synctest.Wait()
				if got := int(startedCount.Load()); got != c.expected {
					t.Errorf("%+v: %d tasks run at once", c, got)
				}
				close(unblock)
			}()
			err := For(ctx, c.maxWorkers, 20, func(_, _ int) error {
				startedCount.Add(1)
				<-unblock
				return nil
			})
			if err != nil || startedCount.Load() != 20 {
				t.Errorf("%+v: ran %d tasks, error %v", c, startedCount.Load(), err)
			}
		})
	}
}

// In each case task 0 occupies the only slot and waits for task 1, so synctest reports a deadlock unless the slot is passed on.
func TestBlockedWorkerFreesItsSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := enterPool(t, 1)
		var mutex Mutex
		done := make(chan struct{})
		if err := mutex.Lock(ctx); err != nil {
			t.Fatal(err)
		}
		for _, tasks := range [][]func() error{
			{func() error { return Wait(ctx, done) }, func() error { close(done); return nil }},
			{func() error { return mutex.Lock(ctx) }, func() error { mutex.Unlock(); return nil }},
		} {
			if err := For(ctx, 2, 2, func(_, task int) error { return tasks[task]() }); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestNestedLoopsRunEachTaskOnce(t *testing.T) {
	ctx := enterPool(t, 3)
	var runCounts [16][50]int
	err := For(ctx, 4, len(runCounts), func(_, outer int) error {
		var workerInUse [4]atomic.Bool
		return For(ctx, len(workerInUse), len(runCounts[outer]), func(worker, inner int) error {
			if workerInUse[worker].Swap(true) {
				return errors.New("two goroutines have the same worker index")
			}
			runCounts[outer][inner]++
			runtime.Gosched()
			workerInUse[worker].Store(false)
			return nil
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	for outer := range runCounts {
		for inner, count := range runCounts[outer] {
			if count != 1 {
				t.Errorf("task %d.%d ran %d times", outer, inner, count)
			}
		}
	}
}

func TestForReturnsPanicsAndCancellation(t *testing.T) {
	ctx := enterPool(t, 2)
	if err := For(ctx, 2, 10, func(_, _ int) error { panic("test panic") }); !errors.Is(err, errs.Internal) {
		t.Errorf("got %v, expected an internal error", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	if err := For(ctx, 2, 10, func(_, _ int) error { cancel(); return nil }); !errors.Is(err, errs.Canceled) {
		t.Errorf("got %v, expected cancellation", err)
	}
}
