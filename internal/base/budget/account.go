package budget

import (
	"context"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// Account tracks the memory of one query, index or cache. It is safe for concurrent use; a nil Account has no limit.
type Account struct {
	budget          *Budget
	reserved        atomic.Int64
	ctx             context.Context
	cancel          context.CancelCauseFunc       // nil unless the account can be preempted
	largestConsumer atomic.Pointer[consumerUsage] // nil until one is large
	isRegistered    atomic.Bool                   // in budget.largeQueries
	isQuery         bool
}

// consumerUsage is the peak memory of one operator or function.
type consumerUsage struct {
	name  string
	bytes int64
}

// SetContext sets the context of the work that the account is charged for, which lets Grow preempt a larger query.
// Call it before the account is shared.
func (a *Account) SetContext(ctx context.Context) { a.ctx = ctx }

// CheckCanceled returns an error if that context is canceled. A data structure calls it during a long reallocation.
func (a *Account) CheckCanceled() error {
	if a == nil || a.ctx == nil {
		return nil
	}
	return errs.CheckCanceled(a.ctx)
}

// getCeiling returns the maximum usage of the whole budget at which a may have bytes more.
func (a *Account) getCeiling(bytes int64) int64 {
	b := a.budget
	if a.isQuery && bytes > b.getLargeThreshold()-a.reserved.Load() {
		return b.limit - b.getHeadroom()
	}
	return b.limit
}

func (a *Account) exceedsQueryLimit(bytes int64) bool {
	return a.isQuery && a.budget.queryLimit > 0 && bytes > a.budget.queryLimit-a.reserved.Load()
}

// Grow reserves bytes before they are allocated. If they are not free it evicts cached data, and then preempts larger queries.
// The error names consumer, such as "Sort" or "range()", unless another consumer of the account has used more than bytes.
func (a *Account) Grow(bytes int64, consumer string) error {
	if a.TryGrow(bytes) {
		return nil
	}
	if a.exceedsQueryLimit(bytes) {
		return errs.New(errs.Memory, "%s needs more memory than the query memory limit of %s allows",
			consumer, humanize.IBytes(uint64(a.budget.queryLimit)))
	}
	// Another goroutine may take the evicted bytes first, or a larger query may end before it is found.
	const maxAttempts = 3
	b := a.budget
	for attempts := 0; attempts < maxAttempts && bytes >= 0 && bytes <= a.getCeiling(bytes); {
		if excess := b.Used() - a.getCeiling(bytes) + bytes; excess > 0 && b.reclaim != nil {
			b.reclaim(excess)
		}
		if a.TryGrow(bytes) {
			return nil
		}
		if err := a.CheckCanceled(); err != nil {
			return err
		}
		if !a.preemptLargerQuery(bytes) {
			attempts++
		}
	}
	return a.newLimitError(consumer, bytes)
}

func (a *Account) newLimitError(consumer string, bytes int64) error {
	if largest := a.largestConsumer.Load(); largest != nil && bytes >= 0 && largest.bytes > bytes {
		consumer = largest.name
	}
	return errs.New(errs.Memory,
		"%s needs more memory than the limit of %s allows; raise it with --memory-limit or the memory limit option",
		consumer, humanize.IBytes(uint64(a.budget.limit)))
}

// TryGrow reserves bytes only if they are free without eviction or preemption.
func (a *Account) TryGrow(bytes int64) bool {
	if a == nil {
		return true
	}
	if a.exceedsQueryLimit(bytes) || !a.budget.tryReserve(bytes, a.getCeiling(bytes)) {
		return false
	}
	if a.reserved.Add(bytes) > a.budget.getLargeThreshold() && a.cancel != nil && !a.isRegistered.Load() {
		a.register()
	}
	return true
}

// Shrink releases bytes.
func (a *Account) Shrink(bytes int64) {
	if a != nil {
		a.budget.used.Add(-bytes)
		a.reserved.Add(-bytes)
	}
}

// Resize grows or shrinks one consumer's reservation from *reserved bytes to size bytes, and updates *reserved.
func (a *Account) Resize(reserved *int64, size int64, consumer string) error {
	if size > *reserved {
		if err := a.Grow(size-*reserved, consumer); err != nil {
			return err
		}
		a.recordUsage(consumer, size)
	} else if size < *reserved {
		a.Shrink(*reserved - size)
	}
	*reserved = size
	return nil
}

func (a *Account) recordUsage(consumer string, bytes int64) {
	if a == nil || bytes <= a.budget.getLargeThreshold() {
		return
	}
	if largest := a.largestConsumer.Load(); largest == nil || bytes > largest.bytes {
		a.largestConsumer.Store(&consumerUsage{consumer, bytes})
	}
}

// Reserved returns the bytes that a has reserved.
func (a *Account) Reserved() int64 {
	if a == nil {
		return 0
	}
	return a.reserved.Load()
}

// Close releases all reserved bytes. The account can be used again.
func (a *Account) Close() {
	if a == nil {
		return
	}
	a.budget.used.Add(-a.reserved.Swap(0))
	a.largestConsumer.Store(nil)
	if a.isRegistered.Load() {
		a.unregister()
	}
}
