package limits

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

const pointQuery = "MATCH (p:Person {id: 7}) RETURN p.id"

// runWithHeavyQueries calls action while an endless query for each core runs.
func runWithHeavyQueries(t testing.TB, engine *quiver.Engine, action func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var heavy sync.WaitGroup
	defer heavy.Wait()
	defer cancel()
	for i := range runtime.GOMAXPROCS(0) {
		result, err := engine.Query(ctx, endlessQueries[i%3].query, nil)
		must.Succeed(t, err)
		heavy.Go(func() {
			if _, err := result.Collect(); !errors.Is(err, quiver.ErrCanceled) {
				t.Errorf("a heavy query ended with %v", err)
			}
		})
	}
	action()
}

func TestShortQueriesFinishBesideHeavyOnes(t *testing.T) {
	engine := openSocial(t)
	runWithHeavyQueries(t, engine, func() {
		for range 10 {
			if got, err := getFirstValue(t.Context(), engine, pointQuery, nil); got != int64(7) {
				t.Errorf("got %v, %v", got, err)
			}
		}
	})
}

// BenchmarkPointQueryBesideHeavyOnes measures latency from each query's scheduled start, as a server's client would.
func BenchmarkPointQueryBesideHeavyOnes(b *testing.B) {
	engine := openSocial(b)
	var latencies []time.Duration
	runWithHeavyQueries(b, engine, func() {
		for b.Loop() {
			due := time.Now().Add(time.Millisecond)
			time.Sleep(time.Until(due))
			_, err := getFirstValue(b.Context(), engine, pointQuery, nil)
			must.Succeed(b, err)
			latencies = append(latencies, time.Since(due))
		}
	})
	slices.Sort(latencies)
	b.ReportMetric(latencies[len(latencies)/2].Seconds()*1e3, "median-ms")
	b.ReportMetric(latencies[len(latencies)-1].Seconds()*1e3, "worst-ms")
}

// faultyAllocator simulates a bug: it panics in the allocation that brings remaining to zero.
type faultyAllocator struct {
	memory.Allocator
	remaining atomic.Int64
}

func (a *faultyAllocator) Allocate(size int) []byte {
	if a.remaining.Add(-1) == 0 {
		panic("an injected bug")
	}
	return a.Allocator.Allocate(size)
}

func TestAPanicInAnyWorkerFailsOneQuery(t *testing.T) {
	engine := openSocial(t, quiver.WithThreads(4), quiver.WithColumnCache(0))
	goroutines, used := runtime.NumGoroutine(), engine.Stats().MemoryUsed
	for allocations := range int64(20) {
		faulty := &faultyAllocator{Allocator: memory.DefaultAllocator}
		faulty.remaining.Store(1 + 10*allocations)
		_, err := getFirstValue(t.Context(), engine, pairs+"RETURN a.age + c.age", nil, quiver.WithAllocator(faulty))
		if !errors.Is(err, quiver.ErrInternal) || !strings.Contains(err.Error(), "an injected bug") {
			t.Errorf("got %v", err)
		}
	}
	if got, err := getFirstValue(t.Context(), engine, pointQuery, nil); got != int64(7) {
		t.Errorf("the next query got %v, %v", got, err)
	}
	must.WaitUntil(t, "goroutines and memory are released", func() bool {
		return runtime.NumGoroutine() <= goroutines && engine.Stats().MemoryUsed <= used
	})
}

func TestAPanicInAnIndexBuildFailsOpen(t *testing.T) {
	config, err := socialConfig()
	must.Succeed(t, err)
	_, err = quiver.Open(t.Context(), config, quiver.WithProgress(func(string, int64, int64) { panic("an injected bug") }))
	if !errors.Is(err, quiver.ErrInternal) {
		t.Errorf("got %v", err)
	}
}
