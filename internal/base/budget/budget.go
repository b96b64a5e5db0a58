// Package budget accounts for the memory of indexes, caches and queries against one limit.
package budget

import (
	"sync"
	"sync/atomic"
)

// Budget is an engine's memory limit. It is safe for concurrent use.
type Budget struct {
	limit      int64
	queryLimit int64 // for each query account; 0 for none
	used       atomic.Int64
	reclaim    func(bytes int64)

	mutex        sync.Mutex
	largeQueries map[*Account]*largeQuery
}

// New returns a budget of limit bytes.
func New(limit int64) *Budget { return &Budget{limit: limit, largeQueries: map[*Account]*largeQuery{}} }

// OnPressure registers reclaim, which is asked to evict bytes of cached data before any query fails.
// Call it before the budget is shared.
func (b *Budget) OnPressure(reclaim func(bytes int64)) { b.reclaim = reclaim }

// SetQueryLimit limits each account from OpenForQuery to bytes, unless it is 0. Call it before the budget is shared.
func (b *Budget) SetQueryLimit(bytes int64) { b.queryLimit = bytes }

// Limit returns the maximum number of bytes in use.
func (b *Budget) Limit() int64 { return b.limit }

// Used returns the bytes that all accounts have reserved.
func (b *Budget) Used() int64 { return b.used.Load() }

// Open returns an empty account.
func (b *Budget) Open() *Account { return &Account{budget: b} }

// OpenForQuery returns an empty account that cannot use the getHeadroom once it is large.
// Small queries and the column loads that they trigger then need not wait for a large query to be preempted.
func (b *Budget) OpenForQuery() *Account { return &Account{budget: b, isQuery: true} }

// getLargeThreshold returns the size in bytes above which a query or a consumer counts as large.
func (b *Budget) getLargeThreshold() int64 { return b.limit / 256 }

// getHeadroom returns how many bytes of the limit large queries cannot use.
func (b *Budget) getHeadroom() int64 { return b.limit / 16 }

// tryReserve adds bytes to the usage, unless that would exceed ceiling or bytes is negative, as after an overflow.
func (b *Budget) tryReserve(bytes, ceiling int64) bool {
	for bytes >= 0 {
		used := b.used.Load()
		if bytes > ceiling-used {
			break
		}
		if b.used.CompareAndSwap(used, used+bytes) {
			return true
		}
	}
	return false
}
