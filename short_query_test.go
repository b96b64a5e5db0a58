package quiver_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/socialgraph"
)

// Texts of one shape share a plan from the second on, and each must still get its own rows, column names and error positions.
func TestTextsThatDifferInLiteralsKeepTheirOwnResults(t *testing.T) {
	engine := enginetest.Open(t, quiver.Config{})
	for i := range 300 {
		n, addend := (i*37)%1100-50, i%2
		query := fmt.Sprintf("UNWIND [%d] AS x RETURN x + %d, 1000 / (x %% 7) AS q", n, addend)
		result, err := engine.Query(t.Context(), query, nil)
		must.Succeed(t, err)
		rows, err := result.Collect()
		if n%7 == 0 {
			if position := fmt.Sprintf("column %d:", strings.Index(query, "/")+1); err == nil || !strings.Contains(err.Error(), position) {
				t.Fatalf("%s: got the error %v, expected one at %s", query, err, position)
			}
		} else if err != nil || result.Columns()[0] != fmt.Sprintf("x + %d", addend) || rows[0][0] != int64(n+addend) {
			t.Fatalf("%s: got %v, %v and the error %v", query, result.Columns(), rows, err)
		}
	}
}

func TestProvisionalRunRestartsWithoutRepeatingRows(t *testing.T) {
	engine := enginetest.Open(t, quiver.Config{})
	for _, n := range []int{1, 2, 3, 4, 5, 6, 50000, 7, 8, 9, 60000} {
		var rowCount atomic.Int64
		result, err := engine.Query(t.Context(), fmt.Sprintf("UNWIND [%d] AS n UNWIND range(1, n) AS x RETURN x", n), nil,
			quiver.WithSink(func(batch arrow.RecordBatch) error {
				rowCount.Add(batch.NumRows())
				return nil
			}))
		must.Succeed(t, err)
		if result.Next() || result.Err() != nil || rowCount.Load() != int64(n) {
			t.Fatalf("n = %d: the sink got %d rows, and the error is %v", n, rowCount.Load(), result.Err())
		}
	}
}

func TestUnusedParamIsNotConverted(t *testing.T) {
	rows := enginetest.CollectRows(t, enginetest.Open(t, quiver.Config{}), "RETURN $a", quiver.Params{"a": 1, "b": make(chan int)})
	if rows[0][0] != int64(1) {
		t.Errorf("got %v", rows)
	}
}

// BenchmarkFilteredHop sends one query as services do.
func BenchmarkFilteredHop(b *testing.B) {
	const personCount, format = 20000, "MATCH (p:Person {id: %v})-[:FOLLOWS]->(f) WHERE f.age > %v RETURN f.name ORDER BY f.age LIMIT 5"
	config, err := socialgraph.Config(socialgraph.Options{People: personCount})
	must.Succeed(b, err)
	engine := enginetest.Open(b, config)
	withParams, embedding := fmt.Sprintf(format, "$id", "$age"), make([]float64, 384)
	for name, newQuery := range map[string]func(i int) (string, quiver.Params){
		"repeated": func(int) (string, quiver.Params) { return withParams, quiver.Params{"id": 7, "age": 30} },
		"unused": func(int) (string, quiver.Params) {
			return withParams, quiver.Params{"id": 7, "age": 30, "unused": embedding}
		},
		"changing": func(i int) (string, quiver.Params) {
			return withParams, quiver.Params{"id": i % personCount, "age": 20 + i%21}
		},
		"literals": func(i int) (string, quiver.Params) { return fmt.Sprintf(format, i%personCount, 20+i%21), nil },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				query, params := newQuery(i)
				result, err := engine.Query(context.Background(), query, params)
				must.Succeed(b, err)
				for result.Next() {
				}
				must.Succeed(b, result.Err())
			}
		})
	}
}
