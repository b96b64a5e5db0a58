package budget

import (
	"context"
	"time"
)

// preemptionTimeout limits the wait for a canceled query to release its memory. It can be blocked in a caller's sink indefinitely.
const preemptionTimeout = 5 * time.Second

// largeQuery is a running query that can be canceled to free its memory.
type largeQuery struct {
	cancel   context.CancelCauseFunc
	closed   chan struct{} // closed when the account is
	deadline time.Time     // when waiting for it ends; zero until it is preempted
}

// AllowPreemption lets a smaller query call cancel with a memory error when the budget is exhausted, and then wait for Close.
// Call it before the account is shared.
func (a *Account) AllowPreemption(cancel context.CancelCauseFunc) { a.cancel = cancel }

// register makes a a candidate for preemption. Small queries never register, and so never take the budget's mutex.
func (a *Account) register() {
	b := a.budget
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if !a.isRegistered.Swap(true) {
		b.largeQueries[a] = &largeQuery{cancel: a.cancel, closed: make(chan struct{})}
	}
}

func (a *Account) unregister() {
	b := a.budget
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if a.isRegistered.Swap(false) {
		close(b.largeQueries[a].closed)
		delete(b.largeQueries, a)
	}
}

// preemptLargerQuery cancels the query with the most memory, if it has more than a would with bytes added, and waits for it to end.
// It reports whether there was such a query.
func (a *Account) preemptLargerQuery(bytes int64) bool {
	if a.ctx == nil {
		return false // a may belong to that very query, which would then wait for itself
	}
	closed, deadline := a.budget.cancelLargestQuery(a, bytes)
	if closed == nil {
		return false
	}
	select {
	case <-closed:
	case <-a.ctx.Done():
	case <-time.After(time.Until(deadline)):
	}
	return true
}

// cancelLargestQuery returns a nil channel if no query qualifies. While an earlier victim is still ending, it returns that one.
func (b *Budget) cancelLargestQuery(requester *Account, bytes int64) (closed <-chan struct{}, deadline time.Time) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	var victim *Account
	now, maxBytes := time.Now(), requester.Reserved()+bytes
	for account, query := range b.largeQueries {
		switch reserved := account.Reserved(); {
		case account == requester:
		case query.deadline.After(now):
			return query.closed, query.deadline
		case query.deadline.IsZero() && reserved > maxBytes:
			victim, maxBytes = account, reserved
		}
	}
	if victim == nil {
		return nil, time.Time{}
	}
	query := b.largeQueries[victim]
	query.deadline = now.Add(preemptionTimeout)
	query.cancel(victim.newLimitError("The query", 0))
	return query.closed, query.deadline
}
