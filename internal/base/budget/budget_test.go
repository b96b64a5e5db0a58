package budget

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/base/errs"
)

func TestGrowEvictsFromTheCache(t *testing.T) {
	b := New(1600)
	cache, query := b.Open(), b.OpenForQuery()
	b.OnPressure(func(bytes int64) { cache.Shrink(min(bytes, cache.Reserved())) })
	if !cache.TryGrow(1600) || query.TryGrow(1) {
		t.Fatal("expected the cache to fill the budget, and TryGrow not to evict from it")
	}
	if err := query.Grow(1000, "Sort"); err != nil || cache.Reserved() != 500 {
		t.Errorf("got %v, and the cache has reserved %d", err, cache.Reserved())
	}
	if query.Close(); b.Used() != 500 {
		t.Errorf("%d bytes are in use", b.Used())
	}
}

func TestOnlySmallQueriesUseTheHeadroom(t *testing.T) {
	b := New(1600)
	large := b.OpenForQuery()
	if !large.TryGrow(1500) || large.TryGrow(1) {
		t.Errorf("a large query has reserved %d bytes, expected 1500", large.Reserved())
	}
	if small := b.OpenForQuery(); !small.TryGrow(6) || small.TryGrow(1) {
		t.Errorf("a small query has reserved %d bytes, expected 6", small.Reserved())
	}
}

func TestRequestsAboveTheLimitEvictNothing(t *testing.T) {
	b := New(1600)
	b.OnPressure(func(bytes int64) { t.Errorf("evicted from the cache for %d bytes that can never fit", bytes) })
	for _, bytes := range []int64{1501, math.MaxInt64, -1} {
		if err := b.OpenForQuery().Grow(bytes, "Sort"); !errors.Is(err, errs.Memory) || b.Used() != 0 {
			t.Errorf("%d bytes: got %v, with %d in use", bytes, err, b.Used())
		}
	}
}

func TestErrorNamesTheLargestConsumer(t *testing.T) {
	query := New(1600).OpenForQuery()
	var sortBytes int64
	if err := query.Resize(&sortBytes, 1400, "Sort"); err != nil {
		t.Fatal(err)
	}
	for bytes, cause := range map[int64]string{200: "Sort", 5000: "range()"} {
		if err := query.Grow(bytes, "range()"); err == nil || !strings.HasPrefix(err.Error(), cause) {
			t.Errorf("%d bytes: got %v, expected %s", bytes, err, cause)
		}
	}
}
