package limits

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/socialgraph"
)

var (
	soakTime  = flag.Duration("soak", 2*time.Second, "how long the soak test runs")
	soakPause = flag.Duration("pause", 0, "the maximum pause of a soak test goroutine between its actions")
)

const (
	soakGoroutines = 32
	soakRounds     = 4 // resource usage is measured between rounds, while no query runs
)

// soakQueries have answers that no refresh changes.
var soakQueries = []string{
	"MATCH (p:Person {id: $id}) RETURN p.name",
	"MATCH (:Person {id: $id})-[:FOLLOWS]-()-[:FOLLOWS]-(c) RETURN count(DISTINCT c)",
	"MATCH (a)-[:FOLLOWS]->(b)-[:FOLLOWS]->(c) WHERE a.age > 20 + $id RETURN count(*)",
	"MATCH (a {id: $id})-[:FOLLOWS]-(b)-[:FOLLOWS]-(c)-[:FOLLOWS]-(a) RETURN count(*)",
	"MATCH (p:Person)-[:LIVES_IN]->(c) WHERE p.id > $id WITH c.country AS country, sum(p.age) AS n RETURN country + n ORDER BY n " +
		"DESC, country",
	"MATCH (p:Person) WHERE p.id <> $id RETURN p.name + p.id AS name ORDER BY name SKIP $id",
	"MATCH p = shortestPath((:Person {id: $id})-[:FOLLOWS*]-(:Person {id: 99})) RETURN length(p)",
	"MATCH (p:Person) WHERE p.id < $id + 50 OPTIONAL MATCH (p)-[:HAS_INTEREST]->(i) RETURN size(collect(i.interest))",
}

const soakIDs = 8

// paymentsQuery returns the version of the payments, or -1 if what it saw is not exactly one version.
const paymentsQuery = `MATCH (a)-[p:PAID]->(b) WITH min(p.version) AS low, max(p.version) AS e, count(*) AS n, sum(b.id - a.id) AS gaps
	RETURN CASE WHEN low = e AND n = 100 + e % 50 AND gaps = n * (e % 7) THEN e ELSE -1 END`

type soak struct {
	*testing.T
	engine   *quiver.Engine
	payments string // a file that is replaced by a new version before each refresh
	answers  map[[2]int]any

	writing  sync.Mutex
	written  int64
	version  atomic.Int64 // the latest that a refresh has loaded
	outcomes sync.Map     // counters, by action and outcome
}

func newSoak(t *testing.T) *soak {
	directory := t.TempDir()
	s := &soak{T: t, payments: filepath.Join(directory, "paid.csv"), answers: map[[2]int]any{}}
	must.Succeed(t, socialgraph.Write(t.Context(), directory, socialgraph.Options{People: 5000}))
	must.Succeed(t, s.writePayments())
	config, err := quiver.LoadConfig(directory)
	must.Succeed(t, err)
	config.Relationships = append(config.Relationships, quiver.RelationshipTable{
		Type: "PAID", Source: quiver.Source{Path: s.payments},
		From: quiver.Endpoint{Label: "Person", Column: "src"}, To: quiver.Endpoint{Label: "Person", Column: "dst"},
	})
	referenceEngine := enginetest.Open(t, config, quiver.WithThreads(1), quiver.WithCSR(false))
	for i, query := range soakQueries {
		for id := range soakIDs {
			s.answers[[2]int{i, id}], err = getFirstValue(t.Context(), referenceEngine, query, quiver.Params{"id": id + 1})
			must.Succeed(t, err)
		}
	}
	referenceEngine.Close()
	s.engine = enginetest.Open(t, config, quiver.WithThreads(4), quiver.WithMemoryLimit(64<<20))
	return s
}

func (s *soak) writePayments() error {
	s.written++
	var text strings.Builder
	text.WriteString("src,dst,version\n")
	for i := range 100 + s.written%50 {
		fmt.Fprintf(&text, "%d,%d,%d\n", i+1, i+1+s.written%7, s.written)
	}
	if err := os.WriteFile(s.payments+".new", []byte(text.String()), 0o666); err != nil {
		return err
	}
	return os.Rename(s.payments+".new", s.payments)
}

// recordOutcome counts the outcome of action. A memory error is always allowed, since concurrent queries exhaust the limit.
func (s *soak) recordOutcome(action string, err error, expected ...error) {
	outcome := "ok"
	if e, ok := errors.AsType[*quiver.Error](err); ok {
		outcome = e.Kind.Error()
	}
	counter, _ := s.outcomes.LoadOrStore(action+": "+outcome, new(atomic.Int64))
	counter.(*atomic.Int64).Add(1)
	for _, kind := range append(expected, quiver.ErrMemory) {
		if err == nil || errors.Is(err, kind) {
			return
		}
	}
	s.Errorf("%s: %v", action, err)
}

func (s *soak) runQuery(ctx context.Context) error {
	i, id := rand.IntN(len(soakQueries)), rand.IntN(soakIDs)
	text := soakQueries[i]
	if rand.IntN(4) == 0 {
		text += fmt.Sprint(" // ", rand.Int()) // forces plan cache evictions
	}
	got, err := getFirstValue(ctx, s.engine, text, quiver.Params{"id": id + 1})
	if expected := s.answers[[2]int{i, id}]; err == nil && got != expected {
		s.Errorf("%s, with id %d: got %v, expected %v", text, id+1, got, expected)
	}
	return err
}

func (s *soak) readPayments(ctx context.Context) error {
	minVersion := s.version.Load()
	got, err := getFirstValue(ctx, s.engine, paymentsQuery, nil)
	if err == nil && got.(int64) < minVersion {
		s.Errorf("got version %v of the payments after a refresh to %d", got, minVersion)
	}
	return err
}

func (s *soak) refresh(ctx context.Context) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	err := s.writePayments()
	if err == nil {
		if err = s.engine.Refresh(ctx); err == nil {
			s.version.Store(s.written)
		}
	}
	return err
}

// abandonResult reads one batch of a long result, and then closes it or just drops it.
func (s *soak) abandonResult(ctx context.Context) error {
	result, err := s.engine.Query(ctx, pairs+"RETURN a.name, c.age", nil)
	if err != nil {
		return err
	}
	result.Next()
	if err = result.Err(); rand.IntN(2) == 0 {
		result.Close()
	}
	return err
}

func (s *soak) runRandomAction() {
	ctx := s.Context()
	shortContext, cancel := context.WithTimeout(ctx, rand.N(5*time.Millisecond))
	defer cancel()
	switch n := rand.IntN(100); {
	case n < 55:
		s.recordOutcome("query", s.runQuery(ctx))
	case n < 70:
		s.recordOutcome("shortContext query", s.runQuery(shortContext), quiver.ErrTimeout)
	case n < 80:
		s.recordOutcome("changing table", s.readPayments(ctx), quiver.ErrStale)
	case n < 87:
		_, err := getFirstValue(shortContext, s.engine, endlessQueries[rand.IntN(len(endlessQueries))].query, nil)
		s.recordOutcome("endless query", err, quiver.ErrTimeout)
	case n < 88:
		_, err := getFirstValue(ctx, s.engine, oversizedQueries[rand.IntN(len(oversizedQueries))].query, nil)
		s.recordOutcome("oversized query", err)
	case n < 93:
		s.recordOutcome("abandoned result", s.abandonResult(ctx))
	case n < 98:
		s.recordOutcome("refresh", s.refresh(ctx))
	default:
		s.recordOutcome("refresh with a short timeout", s.refresh(shortContext), quiver.ErrTimeout)
	}
}

// resourceUsage is the resource usage of the process while no query runs.
type resourceUsage struct {
	HeapKiB, ChargedKiB int64
	Files               int
}

func (s *soak) measureUsage() resourceUsage {
	must.Succeed(s, s.refresh(s.Context())) // empties the plan cache, whose size depends on the time since the last refresh
	runtime.GC()
	runtime.GC() // sync.Pool is emptied by the second collection
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	files, _ := os.ReadDir("/dev/fd") // empty on systems without this directory
	return resourceUsage{int64(heap.HeapAlloc >> 10), s.engine.Stats().MemoryUsed >> 10, len(files)}
}

func TestSoak(t *testing.T) {
	s := newSoak(t)
	goroutines := runtime.NumGoroutine()
	var start resourceUsage
	for round := range soakRounds {
		var group sync.WaitGroup
		end := time.Now().Add(*soakTime / soakRounds)
		for range soakGoroutines {
			group.Go(func() {
				for time.Now().Before(end) && !t.Failed() {
					s.runRandomAction()
					time.Sleep(rand.N(*soakPause + 1))
				}
			})
		}
		group.Wait()
		must.WaitUntil(t, "the goroutines have ended", func() bool { return runtime.NumGoroutine() <= goroutines })
		now := s.measureUsage()
		if t.Logf("after round %d: %+v", round+1, now); round == 0 {
			start = now
		}
		const toleranceKiB = 2 << 10 // for whichever columns are in the cache
		if now.HeapKiB > start.HeapKiB+toleranceKiB || now.ChargedKiB > start.ChargedKiB+toleranceKiB || now.Files > start.Files {
			t.Errorf("grew from %+v to %+v", start, now)
		}
	}
	for outcome, counter := range s.outcomes.Range {
		t.Logf("%s: %d", outcome, counter.(*atomic.Int64).Load())
	}
}
