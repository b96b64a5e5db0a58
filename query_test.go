package quiver_test

import (
	"errors"
	"io"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/propertygraph"
)

// A plan whose last run was short runs inline on the caller's goroutine, and must restart when other parameters exceed the inline limit.
func TestInlineRunRestartsWhenItExceedsTheLimit(t *testing.T) {
	engine, err := quiver.Open(t.Context(), quiver.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	for query, getRowCount := range map[string]func(n int) int{
		"UNWIND range(1, $n) AS x RETURN x":                                                   func(n int) int { return n },
		"UNWIND range(1, $n) AS x UNWIND range(1, 100) AS y WITH x WHERE y = 7 RETURN max(x)": func(int) int { return 1 },
	} {
		for _, n := range []int{1, 1, 1, 1, 50000, 1, 1, 1} {
			result, err := engine.Query(t.Context(), query, quiver.Params{"n": n})
			if err != nil {
				t.Fatal(err)
			}
			rows, err := result.Collect()
			if err != nil || len(rows) != getRowCount(n) || rows[len(rows)-1][0] != int64(n) {
				t.Fatalf("%s with n = %d: %d rows, error %v", query, n, len(rows), err)
			}
		}
	}
}

func TestSinkHasEveryRowWhenQueryReturns(t *testing.T) {
	var rows atomic.Int64
	result, err := enginetest.OpenPeople(t).Query(t.Context(), "UNWIND range(1, 50000) AS i RETURN i", nil,
		quiver.WithSink(func(batch arrow.RecordBatch) error {
			rows.Add(batch.NumRows())
			return nil
		}))
	must.Succeed(t, err)
	if rows.Load() != 50000 || result.Next() || result.Err() != nil {
		t.Errorf("the sink got %d rows, and the result ended with %v", rows.Load(), result.Err())
	}
}

func TestSinkStopsTheQuery(t *testing.T) {
	result, err := enginetest.OpenPeople(t).Query(t.Context(), "RETURN 1", nil,
		quiver.WithSink(func(arrow.RecordBatch) error { return io.ErrShortWrite }))
	must.Succeed(t, err)
	if _, err := result.Collect(); !errors.Is(err, quiver.ErrCanceled) || !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
}

func TestExplainNeedsNoParameters(t *testing.T) {
	engine := enginetest.Open(t, propertygraph.BuildConfig(t, "CREATE (:Person {name: 'a'})-[:KNOWS]->(:Person {name: 'b'})"))
	const query = "MATCH (p:Person {name: $name})-[:KNOWS]->(f) WHERE f.name IN $names RETURN f.name SKIP $skip LIMIT $limit"
	if _, rows, err := enginetest.RunQuery(t.Context(), engine, "EXPLAIN "+query, nil); err != nil || len(rows) != 1 {
		t.Errorf("EXPLAIN returned %v (error: %v), expected a plan", rows, err)
	}
	if _, _, err := enginetest.RunQuery(t.Context(), engine, "PROFILE "+query, nil); !errors.Is(err, quiver.ErrParameter) {
		t.Errorf("PROFILE returned %v, expected a parameter error", err)
	}
}

// Workers convert the batches after a sort in parallel, which must still arrive in order, and be released after an error.
func TestLargeSortedResultKeepsItsOrder(t *testing.T) {
	const rowCount = 100_000
	engine := enginetest.Open(t, quiver.Config{}, quiver.WithThreads(3))
	const query = "UNWIND range(1, $n) AS i RETURN i + 0 / (i - $failing) ORDER BY i DESC"
	for i, row := range enginetest.CollectRows(t, engine, query, quiver.Params{"n": rowCount, "failing": 0}) {
		if row[0] != int64(rowCount-i) {
			t.Fatalf("row %d is %v", i, row)
		}
	}
	allocator := memory.NewCheckedAllocator(memory.NewGoAllocator())
	result, err := engine.Query(t.Context(), query, quiver.Params{"n": rowCount, "failing": rowCount / 2}, quiver.WithAllocator(allocator))
	must.Succeed(t, err)
	if _, err := result.Collect(); !errors.Is(err, quiver.ErrArithmetic) {
		t.Errorf("got %v", err)
	}
	allocator.AssertSize(t, 0)
}
