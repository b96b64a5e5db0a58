package quiver_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// endlessQuery returns more rows than any test reads.
const endlessQuery = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN a, toString(b)"

func TestEveryTerminationReleasesResources(t *testing.T) {
	type running struct {
		engine *quiver.Engine
		result *quiver.Result
		cancel context.CancelFunc
	}
	for name, ending := range map[string]struct {
		end      func(*running)
		expected error
	}{
		"close":          {func(r *running) { r.result.Close(); r.result.Close() }, quiver.ErrClosed},
		"release":        {func(r *running) { r.result.Retain(); r.result.Release(); r.result.Release() }, quiver.ErrClosed},
		"close engine":   {func(r *running) { r.engine.Close(); r.engine.Close() }, quiver.ErrClosed},
		"close both":     {func(r *running) { go r.engine.Close(); go r.result.Close() }, quiver.ErrClosed},
		"cancel":         {func(r *running) { r.cancel() }, context.Canceled},
		"drop reference": {func(r *running) { r.result = nil }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := running{engine: enginetest.OpenPeople(t)}
			goroutines, used := runtime.NumGoroutine(), r.engine.Stats().MemoryUsed
			mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var err error
			r.cancel = cancel
			r.result, err = r.engine.Query(ctx, endlessQuery, nil, quiver.WithAllocator(mem))
			must.Succeed(t, err)
			if !r.result.Next() || mem.CurrentAlloc() == 0 {
				t.Fatalf("no batch came from the allocator: %v", r.result.Err())
			}
			if ending.end(&r); r.result != nil {
				for r.result.Next() {
					runtime.Gosched()
				}
				if err := r.result.Err(); !errors.Is(err, ending.expected) {
					t.Errorf("got %v, expected %v", err, ending.expected)
				}
			}
			must.WaitUntil(t, "goroutines and memory are released", func() bool {
				return mem.CurrentAlloc() == 0 && runtime.NumGoroutine() <= goroutines && r.engine.Stats().MemoryUsed <= used
			})
		})
	}
}

func TestSlowReaderAppliesBackPressure(t *testing.T) {
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	result, err := enginetest.OpenPeople(t, quiver.WithThreads(2)).Query(t.Context(), endlessQuery, nil, quiver.WithAllocator(mem))
	must.Succeed(t, err)
	defer result.Close()
	result.Next()
	time.Sleep(100 * time.Millisecond)
	if allocated := mem.CurrentAlloc(); allocated > 1<<20 {
		t.Errorf("%d bytes of batches are waiting", allocated)
	}
}

func TestClosedEngineRejectsCallsButKeepsBatchesValid(t *testing.T) {
	engine := enginetest.OpenPeople(t)
	result, err := engine.Query(t.Context(), "MATCH (p {id: 1}) RETURN p.name", nil)
	must.Succeed(t, err)
	defer result.Close()
	result.Next()
	engine.Close()
	if got := result.RecordBatch().Column(0).ValueStr(0); got != "Ada" {
		t.Errorf("got %s", got)
	}
	_, queryErr := engine.Query(t.Context(), "RETURN 1", nil)
	_, explainErr := engine.Explain(t.Context(), "RETURN 1", nil)
	_, schemaErr := engine.Schema(t.Context())
	for _, err := range []error{queryErr, explainErr, schemaErr, engine.Refresh(t.Context())} {
		if !errors.Is(err, quiver.ErrClosed) {
			t.Errorf("got %v", err)
		}
	}
}

func TestQueriesRaceWithRefreshAndClose(t *testing.T) {
	engine := enginetest.OpenPeople(t)
	var group, started sync.WaitGroup
	for worker := range 8 {
		started.Add(1)
		group.Go(func() {
			ready := sync.OnceFunc(started.Done)
			defer ready()
			for i := 0; ; i++ {
				if i == 50 {
					ready()
				}
				var rows [][]any
				result, err := engine.Query(t.Context(), "MATCH ()-[k:KNOWS]->() RETURN sum(k.since)", nil)
				if err == nil {
					rows, err = result.Collect()
				}
				if err == nil && worker < 2 {
					err = engine.Refresh(t.Context())
				}
				if errors.Is(err, quiver.ErrClosed) {
					return
				} else if err != nil || rows[0][0] != int64(6060) {
					t.Errorf("got %v, %v", rows, err)
					return
				}
			}
		})
	}
	started.Wait()
	engine.Close()
	group.Wait()
}

func TestFailedRefreshKeepsTheGraph(t *testing.T) {
	dir := t.TempDir()
	must.Succeed(t, os.CopyFS(dir, os.DirFS("testdata/people")))
	config, err := quiver.LoadConfig(dir)
	must.Succeed(t, err)
	engine := enginetest.Open(t, config)
	for _, step := range []struct {
		people   string
		expected error
	}{{"id\n1\n2\n3\n4\n", nil}, {"id\n1\n1\n", quiver.ErrData}} {
		must.Succeed(t, os.WriteFile(filepath.Join(dir, "people.csv"), []byte(step.people), 0o666))
		if err := engine.Refresh(t.Context()); !errors.Is(err, step.expected) {
			t.Errorf("got %v, expected %v", err, step.expected)
		}
		if rows := enginetest.CollectRows(t, engine, "MATCH (p:Person) RETURN count(p)", nil); rows[0][0] != int64(4) {
			t.Errorf("got %v", rows)
		}
	}
}

func TestErrorsHaveKindsAndPositions(t *testing.T) {
	engine := enginetest.OpenPeople(t, quiver.WithMemoryLimit(64<<20))
	for query, kind := range map[string]error{
		"RETURN 1,\n\t'東京' +":                         quiver.ErrSyntax,
		"MATCH (p:Persn) RETURN p":                    quiver.ErrUnknownName,
		"RETURN $missing":                             quiver.ErrParameter,
		"CREATE (p:Person)":                           quiver.ErrReadOnly,
		"MATCH (p) RETURN 1 / (p.id - 2)":             quiver.ErrArithmetic,
		"UNWIND [1000000000] AS n RETURN range(1, n)": quiver.ErrMemory,
	} {
		result, err := engine.Query(t.Context(), query, nil)
		if err == nil {
			_, err = result.Collect()
		}
		e, ok := errors.AsType[*quiver.Error](err)
		if !ok || !errors.Is(err, kind) || errors.Is(err, quiver.ErrInternal) {
			t.Errorf("%s: got %v, expected %v", query, err, kind)
		} else if e.Kind == quiver.ErrSyntax && (e.Line != 2 || e.Column != 8 || e.Excerpt != " '東京' +\n         ^") {
			t.Errorf("got %d:%d\n%s", e.Line, e.Column, e.Excerpt)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := engine.Profile(ctx, endlessQuery, nil); !errors.Is(err, quiver.ErrTimeout) || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	if _, err := quiver.Open(t.Context(), quiver.Config{}, quiver.WithThreads(-1)); !errors.Is(err, quiver.ErrConfig) {
		t.Errorf("got %v", err)
	}
}

func TestExplainAndProfileReturnThePlan(t *testing.T) {
	engine := enginetest.OpenPeople(t)
	const query = "MATCH (p:Person) RETURN p.name"
	plan, err := engine.Explain(t.Context(), query, nil)
	must.Succeed(t, err)
	if rows := enginetest.CollectRows(t, engine, "EXPLAIN "+query, nil); !reflect.DeepEqual(rows, [][]any{{plan}}) ||
		!strings.Contains(plan, "Person") {
		t.Errorf("got %v, expected %s", rows, plan)
	}
	if rows := enginetest.CollectRows(t, engine, "PROFILE "+query, nil); len(rows) != 1 || rows[0][0] == plan {
		t.Errorf("got %v", rows)
	}
}

func TestArrowSourcesLiveUntilClose(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int32}}, nil)
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	batch, _, err := array.RecordFromJSON(mem, schema, strings.NewReader(`[{"id": 1}, {"id": 2}]`))
	must.Succeed(t, err)
	batches := []arrow.RecordBatch{batch}
	table := array.NewTableFromRecords(schema, batches)
	reader, err := array.NewRecordReader(schema, batches)
	must.Succeed(t, err)
	var config quiver.Config
	for _, source := range []quiver.Source{{Batches: batches}, {Table: table}, {Reader: reader}, {Reader: reader}} {
		config.Nodes = append(config.Nodes, quiver.NodeTable{Labels: []string{"N"}, Key: "id", Source: source})
	}
	engine := enginetest.Open(t, config)
	batch.Release()
	table.Release()
	reader.Release()
	if rows := enginetest.CollectRows(t, engine, "MATCH (n:N) RETURN sum(n.id)", nil); rows[0][0] != int64(12) || mem.CurrentAlloc() == 0 {
		t.Errorf("got %v", rows)
	}
	engine.Close()
	mem.AssertSize(t, 0)
}

func BenchmarkPointQuery(b *testing.B) {
	engine, ctx := enginetest.OpenPeople(b), context.Background()
	b.ReportAllocs()
	for b.Loop() {
		result, err := engine.Query(ctx, "MATCH (p:Person {id: $id}) RETURN p.name", quiver.Params{"id": 1})
		if err != nil || !result.Next() || result.Next() {
			b.Fatal("no single batch", err)
		}
		result.Close()
	}
}
