package service

import (
	"context"
	"testing"
	"time"

	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestDeadlineCacheSharesAContextOnlyWithinTheTolerance(t *testing.T) {
	const timeout = TimeoutPrecision * time.Hour
	var cache DeadlineCache
	now := time.Now()
	first := cache.getContext(t.Context(), now, timeout)
	must.Equal(t, "shared within the tolerance", cache.getContext(t.Context(), now.Add(time.Minute), timeout) == first, true)

	now = now.Add(2 * time.Hour)
	deadline, _ := cache.getContext(t.Context(), now, timeout).Deadline()
	must.Equal(t, "the renewed timeout", deadline.Sub(now), timeout)
	must.Succeed(t, first.Err())

	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	must.Equal(t, "the error under another parent", cache.getContext(canceled, now, timeout).Err(), context.Canceled)
}
