package source

import (
	"math"
	"testing"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/suite"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func BenchmarkScanFollows(b *testing.B) {
	spec, store := Spec{Path: suite.Path(b, "social", "follows.parquet")}, storage.New(storage.Options{})
	b.ReportAllocs()
	for b.Loop() {
		table, err := Open(b.Context(), store, NewCache(budget.New(math.MaxInt64), 0, 2), spec, nil)
		if err == nil {
			err = table.Scan(b.Context(), 2, table.Columns(), 0, table.Rows(), func(int, int, []*vector.Vector) error { return nil })
		}
		if err != nil {
			b.Fatal(err)
		}
		table.Release()
	}
}
