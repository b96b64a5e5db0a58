package service

import (
	"context"
	"time"
)

// TimeoutPrecision is the divisor of a timeout that gives its tolerance. Setting a timer costs a tenth of a short query's time,
// so consecutive operations share one deadline for that long.
const TimeoutPrecision = 100

// DeadlineCache lets consecutive queries of one connection share the context that enforces Limits.QueryTimeout.
// The zero value is ready for use by one goroutine.
type DeadlineCache struct {
	parent, ctx context.Context
	// cancel is never called, since open cursors may use ctx. Each context ends at its deadline or with parent,
	// so at most TimeoutPrecision are pending.
	cancel     context.CancelFunc
	expiryTime time.Time
}

// getContext returns a child of parent whose deadline is timeout after now, or earlier within the tolerance.
func (d *DeadlineCache) getContext(parent context.Context, now time.Time, timeout time.Duration) context.Context {
	if parent != d.parent || now.After(d.expiryTime) {
		d.parent, d.expiryTime = parent, now.Add(timeout/TimeoutPrecision)
		d.ctx, d.cancel = context.WithDeadline(parent, now.Add(timeout))
	}
	return d.ctx
}
