package sorter

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/testkit/randcol"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

var intType = value.Of(value.Int)

// addCandidates adds only the candidate rows of a batch, as an operator does. columns holds the keys, then one payload column.
func addCandidates(s *Sorter, worker int, columns []*vector.Vector, scratch *vector.Vectors) error {
	if rows, all := s.SelectCandidates(worker, columns[0]); !all {
		if len(rows) == 0 {
			return nil
		}
		columns = scratch.Gather(columns, rows)
	}
	return s.Add(worker, columns[0].Len, columns[:len(s.keys)], columns[len(columns)-1:])
}

func checkAgainstOrder(t *testing.T, seed uint64, r *rand.Rand, columns []*randcol.Column, batchCount, batchSize int, limits ...int64) {
	t.Helper()
	var keys []Key
	for _, c := range columns {
		keys = append(keys, Key{c.Type, r.IntN(2) == 0})
	}
	var (
		batches  [][]*vector.Vector
		allRows  []value.Value
		expected []int64
	)
	for range batchCount {
		n := batchSize/2 + 1 + r.IntN(batchSize)
		batch := randcol.Batches(r, columns, n)
		for i := range n {
			allRows, expected = append(allRows, randcol.Row(batch, i)), append(expected, int64(len(expected)))
		}
		batches = append(batches, append(batch,
			&vector.Vector{PhysicalType: vector.Ints, Len: n, Ints: slices.Clone(expected[len(expected)-n:])}))
	}
	compare := func(a, b int64) int {
		for i, key := range keys {
			if order := value.Order(allRows[a].At(i), allRows[b].At(i)); order != 0 && key.Descending {
				return -order
			} else if order != 0 {
				return order
			}
		}
		return 0
	}
	slices.SortStableFunc(expected, compare)
	sorter, memory := NewSorter(keys, 3), budget.New(1<<30)
	for _, limit := range limits {
		sorter.Reset(memory.Open(), limit)
		workers, filter := 1+2*r.IntN(2), r.IntN(4) > 0
		err := parallel.For(t.Context(), workers, workers, func(_, worker int) (err error) {
			for i := worker; i < len(batches) && err == nil; i += workers {
				if b := batches[i]; filter {
					err = addCandidates(sorter, worker, b, new(vector.Vectors))
				} else {
					err = sorter.Add(worker, b[0].Len, b[:len(keys)], b[len(keys):])
				}
			}
			return err
		})
		skip := r.IntN(2) * r.IntN(len(expected)+2)
		split := int64(skip + r.IntN(len(expected)+1))
		head, _, headErr := sorter.Finish(t.Context(), int64(skip), split)
		head = slices.Clone(head)
		rows, payload, finishErr := sorter.Finish(t.Context(), split, math.MaxInt64)
		rows, err = append(head, rows...), errors.Join(err, headErr)
		if err != nil || finishErr != nil {
			t.Fatalf("seed %d: %v, %v", seed, err, finishErr)
		}
		if expectedCount := max(0, int(min(uint64(limit), uint64(len(expected))))-skip); len(rows) != expectedCount {
			t.Fatalf("seed %d, limit %d: %d rows, expected %d", seed, limit, len(rows), expectedCount)
		}
		seen := make([]bool, len(expected))
		for i, row := range rows {
			i += skip
			got := payload[0].Ints[row]
			if seen[got] || compare(got, expected[i]) != 0 || workers == 1 && got != expected[i] {
				t.Fatalf("seed %d, limit %d, %d workers: position %d has row %d %v, expected row %d %v",
					seed, limit, workers, i, got, allRows[got], expected[i], allRows[expected[i]])
			}
			seen[got] = true
		}
	}
	if sorter.Reset(nil, -1); memory.Used() != 0 {
		t.Fatalf("seed %d: %d bytes are left", seed, memory.Used())
	}
}

func TestSorterMatchesValueOrder(t *testing.T) {
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 0))
		columns := randcol.Some(r, 1+r.IntN(3), []int{3, 40, 1000}[r.IntN(3)])
		checkAgainstOrder(t, seed, r, columns, r.IntN(8), []int{3, 200}[r.IntN(2)], -1, 0, 1, 1+r.Int64N(30), r.Int64N(500), 1<<63-1)
	}
}

func TestLargeSorts(t *testing.T) {
	for i, kind := range []value.Kind{value.Int, value.Float, value.String, value.List, value.Any, value.Bool} {
		r := rand.New(rand.NewPCG(uint64(i), 1))
		columns := []*randcol.Column{randcol.New(r, kind, 5000), randcol.New(r, value.Int, 100)}
		checkAgainstOrder(t, uint64(i), r, columns, 40, 1100, -1, 17_000)
	}
}

func TestCandidatesFilterOnlyWithLimit(t *testing.T) {
	batches := randcol.Uniform(rand.New(rand.NewPCG(1, 0)), intType, 1<<40, 4096, 2048)
	s := NewSorter([]Key{{Type: intType}}, 2)
	if _, all := s.SelectCandidates(0, batches[0]); !all {
		t.Error("a full sort rejected rows")
	}
	s.Reset(nil, 10)
	if rows, _ := s.SelectCandidates(0, batches[0]); len(rows) != 10 {
		t.Errorf("the first batch has %d candidates", len(rows))
	}
	var largerKeys vector.Vector
	largerKeys.Reset(vector.Ints, 5)
	vector.Fill(largerKeys.Ints, 1<<39)
	if rows, all := s.SelectCandidates(1, &largerKeys); all || len(rows) > 0 {
		t.Errorf("another worker kept %v", rows)
	}
}

func TestLimitsAndCancellation(t *testing.T) {
	batches := randcol.Uniform(rand.New(rand.NewPCG(1, 0)), intType, 1<<40, 100_000, 2048)
	s := NewSorter([]Key{{Type: intType}}, 1)
	addBatches := func(bytes, limit int64) (err error) {
		s.Reset(budget.New(bytes).Open(), limit)
		for i := 0; i < len(batches) && err == nil; i++ {
			err = s.Add(0, batches[i].Len, batches[i:i+1], batches[i:i+1])
		}
		return err
	}
	if err := addBatches(1<<20, -1); !errors.Is(err, errs.Memory) {
		t.Errorf("a full sort in 1 MiB returned %v", err)
	}
	if err := errors.Join(addBatches(1<<20, 100), addBatches(1<<30, -1)); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := s.Finish(ctx, 0, math.MaxInt64); !errors.Is(err, errs.Canceled) {
		t.Errorf("a canceled sort returned %v", err)
	}
}

func BenchmarkSort(b *testing.B) {
	for _, test := range []struct {
		name          string
		rows, workers int
		limit         int64
		spans         []int
	}{
		{"10 rows", 10, 1, -1, []int{1 << 40}},
		{"top 20 of 100k", 1e5, 1, 20, []int{1 << 40}},
		{"top 20 of 100k, tied", 1e5, 1, 20, []int{2, 1 << 40}},
		{"1M", 1e6, 1, -1, []int{1 << 40}},
		{"1M, 2 workers", 1e6, 2, -1, []int{1 << 40}},
		{"1M, 2 keys", 1e6, 1, -1, []int{1000, 1 << 40}},
	} {
		b.Run(test.name, func(b *testing.B) {
			r := rand.New(rand.NewPCG(1, 0))
			batches := make([][]*vector.Vector, (test.rows+2047)/2048)
			for _, span := range test.spans {
				for i, v := range randcol.Uniform(r, intType, span, test.rows, 2048) {
					batches[i] = append(batches[i], v)
				}
			}
			s := NewSorter(slices.Repeat([]Key{{intType, true}}, len(test.spans)), test.workers)
			scratch := make([]vector.Vectors, test.workers)
			for b.Loop() {
				s.Reset(nil, test.limit)
				err := parallel.For(b.Context(), test.workers, len(batches), func(worker, i int) error {
					return addCandidates(s, worker, batches[i], &scratch[worker])
				})
				if _, _, finishErr := s.Finish(b.Context(), 0, math.MaxInt64); err != nil || finishErr != nil {
					b.Fatal(err, finishErr)
				}
			}
		})
	}
}
