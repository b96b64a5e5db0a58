package limits

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// endlessQueries each spend a very long time in one kind of loop without emitting a row.
var endlessQueries = []struct{ name, query string }{
	{"product", "MATCH (a:Person), (b:Person), (c:Person) WHERE a.age + b.age + c.age < 0 RETURN 1"},
	{"hops", "MATCH (a)-[:FOLLOWS]-()-[:FOLLOWS]-()-[:FOLLOWS]-()-[:FOLLOWS]-(e) WHERE a.age + e.age < 0 RETURN 1"},
	{"cycles", "MATCH (a)-[:FOLLOWS]-()-[:FOLLOWS]-()-[:FOLLOWS]-()-[:FOLLOWS]-()-[:FOLLOWS]-(a) RETURN count(*)"},
	{"trails", "MATCH (:Person {id: 1})-[:FOLLOWS*]-() RETURN count(*)"},
	{"trails with an unreachable lower bound", "MATCH (:Person {id: 1})-[:FOLLOWS*1000000..]-() RETURN count(*)"},
	{"distinct end nodes", "MATCH (a:Person)-[:FOLLOWS*]-(b) WHERE a.age + b.age < 0 RETURN DISTINCT b"},
	{"shortest", "MATCH (a:Person), (b:Person), p = allShortestPaths((a)-[:FOLLOWS*]-(b)) WHERE a <> b RETURN count(p)"},
	{"shortest with a predicate", "MATCH p = shortestPath((:Person {id: 1})-[:FOLLOWS*]-(:Person {id: 2})) WHERE length(p) < 0 RETURN 1"},
	{"quantified path pattern", "MATCH (:Person {id: 1}) (()-[:FOLLOWS]-()-[:FOLLOWS]-()){1,9} () RETURN count(*)"},
	{"walks", "MATCH REPEATABLE ELEMENTS (:Person {id: 1})-[:FOLLOWS]-{1,50}() RETURN count(*)"},
	{"selector", "MATCH p = SHORTEST 100 GROUPS (:Person)-[:FOLLOWS]-+(:Person) RETURN count(p)"},
	{"selector with a predicate", "MATCH SHORTEST 2 (p = (:Person {id: 1})-[:FOLLOWS]-+(:Person {id: 2}) WHERE length(p) < 0) RETURN 1"},
	{"subquery", "MATCH (a:Person) WHERE EXISTS { MATCH (b:Person), (c:Person) WHERE a.age + b.age + c.age < 0 } RETURN 1"},
	{"multiplicities", "MATCH (a:Person), (b:Person), (c:Person) RETURN 1 SKIP 1000000000000"},
	{"unwind", "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN max(a + b)"},
	{"reduce", "WITH range(1, 1000000) AS l RETURN reduce(s = 0, x IN l | reduce(t = s, y IN l | y))"},
	{"quantifier", "WITH range(1, 1000000) AS l RETURN any(x IN l WHERE any(y IN l WHERE x + y < 0))"},
	{"membership", "WITH [x IN range(1, 100000) | [x]] AS l UNWIND l AS a UNWIND l AS b RETURN count([null] + a IN l[b[0]..])"},
	{"list equality", "WITH [x IN range(1, 200000) | x] AS l WITH [l, l + 1] AS two UNWIND range(1, 1000000) AS i RETURN count(two[i % " +
		"2] < two[1 - i % 2])"},
	{"shared lists", "WITH reduce(l = [1], i IN range(1, 18) | [l, l]) AS l UNWIND range(1, 1000000) AS i RETURN count([l, i] = [l, i])"},
	{"regular expression", "WITH " + megabyte + " AS s UNWIND range(1, 1000000) AS i WITH [s, s][i % 2] AS t WHERE t =~ '(x+x+)+y' RETURN 1"},
	{"text search", "WITH " + megabyte + " AS s UNWIND range(1, 10000000) AS i WITH s, i WHERE s CONTAINS 'x' + toString(i) RETURN 1"},
	{"text function", "WITH " + megabyte + " AS s UNWIND range(1, 10000000) AS i RETURN max(size([s, s][i % 2]))"},
	{"sorts", "UNWIND range(1, 100000) AS i CALL (i) { UNWIND range(1, 1000000) AS x RETURN x ORDER BY toString(x + i) SKIP 999999 } " +
		"RETURN max(x)"},
}

// measureCancelLatency runs query, cancels it after delay, and returns how long it then took to end.
// ok is false if it ended before the cancel.
func measureCancelLatency(t testing.TB, engine *quiver.Engine, query string, delay time.Duration) (latency time.Duration, ok bool) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cancelTime := make(chan time.Time, 1)
	defer time.AfterFunc(delay, func() {
		cancelTime <- time.Now()
		cancel()
	}).Stop()
	_, err := getFirstValue(ctx, engine, query, nil)
	if err == nil {
		return 0, false
	} else if !errors.Is(err, quiver.ErrCanceled) {
		t.Fatalf("got %.2000v", err)
	}
	return time.Since(<-cancelTime), true
}

func TestEveryLoopCancelsWithoutLeaks(t *testing.T) {
	for _, csr := range []bool{true, false} {
		engine := openSocial(t, quiver.WithCSR(csr), quiver.WithColumnCache(0))
		goroutines, used := runtime.NumGoroutine(), engine.Stats().MemoryUsed
		for _, c := range endlessQueries {
			if latency, ok := measureCancelLatency(t, engine, c.query, 30*time.Millisecond); !ok || latency > must.Timeout {
				t.Errorf("%s ended before the cancel, or continued for %s", c.name, latency)
			}
		}
		must.WaitUntil(t, "goroutines and memory are released", func() bool {
			return runtime.NumGoroutine() <= goroutines && engine.Stats().MemoryUsed <= used
		})
	}
}

func TestPlanningStopsAtAnyPoint(t *testing.T) {
	engine, stopped := openLine(t, lineHops), 0
	for i, c := range largeQueries {
		if _, ok := measureCancelLatency(t, engine, c.query, time.Duration(1+i%8*3)*time.Millisecond); ok {
			stopped++
		}
	}
	if stopped == 0 {
		t.Error("no query was stopped")
	}
}

func TestACancelledIndexBuildIsRetried(t *testing.T) {
	config, err := socialConfig()
	must.Succeed(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cancelOnProgress := quiver.WithProgress(func(string, int64, int64) { cancel() })
	if _, err := quiver.Open(ctx, config, cancelOnProgress); !errors.Is(err, quiver.ErrCanceled) {
		t.Errorf("Open: got %v", err)
	}

	const query = "MATCH (:Person {id: 1})-[:FOLLOWS]-()-[:FOLLOWS]-(c) RETURN sum(c.age)"
	ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	engine := openSocial(t, quiver.WithLazyIndexes(true), cancelOnProgress)
	if _, err := getFirstValue(ctx, engine, query, nil); !errors.Is(err, quiver.ErrCanceled) {
		t.Errorf("the first query: got %v", err)
	}
	expected, _ := getFirstValue(t.Context(), openSocial(t), query, nil)
	if got, err := getFirstValue(t.Context(), engine, query, nil); err != nil || got != expected {
		t.Errorf("the second query: got %v, %v; expected %v", got, err, expected)
	}
}

// BenchmarkCancel reports each query's maximum cancellation latency, over increasing delays.
func BenchmarkCancel(b *testing.B) {
	measure := func(name, query string, engine func(*testing.B) *quiver.Engine) {
		b.Run(name, func(b *testing.B) {
			var worst time.Duration
			for after := 5 * time.Millisecond; b.Loop(); after = min(3*after, time.Second) {
				latency, _ := measureCancelLatency(b, engine(b), query, after)
				worst = max(worst, latency)
			}
			b.ReportMetric(worst.Seconds()*1e3, "worst-ms")
		})
	}
	social := openSocial(b)
	for _, c := range endlessQueries {
		measure(c.name, c.query, func(*testing.B) *quiver.Engine { return social })
	}
	for _, c := range largeQueries {
		measure(c.name, c.query, func(b *testing.B) *quiver.Engine { return openLine(b, lineHops) })
	}
}
