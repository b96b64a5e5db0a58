package budget

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// startQuery returns the account of a query that has reserved bytes for a sort.
func startQuery(t *testing.T, b *Budget, bytes int64) *Account {
	t.Helper()
	ctx, cancel := context.WithCancelCause(t.Context())
	account := b.OpenForQuery()
	account.SetContext(ctx)
	account.AllowPreemption(cancel)
	if err := account.Resize(new(int64), bytes, "Sort"); err != nil {
		t.Fatal(err)
	}
	return account
}

func TestLargestQueryFails(t *testing.T) {
	for _, c := range []struct {
		name                         string
		requestedBytes               int64
		largestEnds                  bool
		largestFails, requesterFails bool
	}{
		{name: "request fits", requestedBytes: 100, largestEnds: true},
		{name: "requester stays smaller", requestedBytes: 200, largestEnds: true, largestFails: true},
		{name: "requester would be the largest", requestedBytes: 900, largestEnds: true, requesterFails: true},
		{name: "largest query never ends", requestedBytes: 400, largestFails: true, requesterFails: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := New(1600)
			largest, unaffected, requester := startQuery(t, b, 900), startQuery(t, b, 400), startQuery(t, b, 100)
			if c.largestEnds {
				context.AfterFunc(largest.ctx, largest.Close)
			}
			if err := requester.Grow(c.requestedBytes, "range()"); errors.Is(err, errs.Memory) != c.requesterFails {
				t.Errorf("%s: the requester got %v", c.name, err)
			}
			err := largest.CheckCanceled()
			if failed := errors.Is(err, errs.Memory) && strings.HasPrefix(err.Error(), "Sort"); failed != c.largestFails {
				t.Errorf("%s: the largest query got %v", c.name, err)
			}
			if err := unaffected.CheckCanceled(); err != nil {
				t.Errorf("%s: the third query got %v", c.name, err)
			}
		})
	}
}

func TestEvictionPrecedesPreemption(t *testing.T) {
	b := New(1600)
	cache, large := b.Open(), startQuery(t, b, 1000)
	b.OnPressure(func(bytes int64) { cache.Shrink(min(bytes, cache.Reserved())) })
	cache.TryGrow(600)
	if startQuery(t, b, 300); large.CheckCanceled() != nil {
		t.Errorf("a query was preempted while the cache had %d bytes", cache.Reserved())
	}
}
