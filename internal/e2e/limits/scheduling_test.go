package limits

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestQueryWithMostMemoryFails(t *testing.T) {
	engine := openLine(t, 100, quiver.WithMemoryLimit(64<<20), quiver.WithThreads(1))
	// While its result is not read, a query retains its list.
	startQuery := func(itemCount int) *quiver.Result {
		const query = "UNWIND [x IN range(1, $n) | x] AS x UNWIND range(1, 20) AS y RETURN x + y"
		result := must.Get(engine.Query(t.Context(), query, quiver.Params{"n": itemCount}))
		t.Cleanup(func() { result.Close() })
		if !result.Next() {
			t.Fatalf("the query with %d items failed: %v", itemCount, result.Err())
		}
		return result
	}
	largest := startQuery(1 << 20)
	var others []*quiver.Result
	for previous, used := int64(0), engine.Stats().MemoryUsed; used > previous; previous, used = used, engine.Stats().MemoryUsed {
		others = append(others, startQuery(1<<18))
	}
	for _, result := range append(others, largest) {
		for result.Next() {
			continue
		}
		if err := result.Err(); result == largest && !errors.Is(err, quiver.ErrMemory) || result != largest && err != nil {
			t.Errorf("got %v from a query (the largest: %v)", err, result == largest)
		}
	}
}

func TestOtherQueriesLeavePoolSlotsFree(t *testing.T) {
	const poolSize, threads = 4, 2
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(poolSize))
	engine := openSocial(t, quiver.WithThreads(threads))
	const query = "MATCH (a:Person), (b:Person) RETURN a.id + b.id"
	ctx, cancel := context.WithCancel(t.Context())
	var queries sync.WaitGroup
	defer queries.Wait()
	defer cancel()
	// runWithSink runs query on a new goroutine until the test ends, and calls onBatch from each worker that produces a batch.
	runWithSink := func(query string, onBatch func()) {
		queries.Go(func() {
			result, err := engine.Query(ctx, query, nil, quiver.WithSink(func(arrow.RecordBatch) error {
				onBatch()
				return nil
			}))
			if err != nil {
				t.Error(err)
				return
			}
			result.Close()
		})
	}

	// A query whose result is not read occupies no slot, and a running one only its own.
	for range poolSize {
		defer must.Get(engine.Query(ctx, query, nil)).Close()
	}
	var runningCount, sinkCallCount atomic.Int32
	for range poolSize - threads {
		runWithSink("RETURN 1", func() {
			runningCount.Add(1)
			<-ctx.Done()
		})
	}
	must.WaitUntil(t, "the other queries run", func() bool { return runningCount.Load() == poolSize-threads })

	var usedAllThreads atomic.Bool
	runWithSink(query, func() {
		if sinkCallCount.Add(1) == threads {
			usedAllThreads.Store(true)
		}
		runtime.Gosched()
		sinkCallCount.Add(-1)
	})
	must.WaitUntil(t, "the query uses all its workers", usedAllThreads.Load)
}
