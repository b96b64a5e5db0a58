package parallel

import (
	"context"
	"sync"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// Mutex is a lock whose waiters can be canceled, and free their pool slots while they wait. The zero Mutex is unlocked.
type Mutex struct {
	initOnce  sync.Once
	semaphore chan struct{}
}

// Lock waits until it has locked m, or until ctx is canceled.
func (m *Mutex) Lock(ctx context.Context) error {
	m.initOnce.Do(func() { m.semaphore = make(chan struct{}, 1) })
	select {
	case m.semaphore <- struct{}{}:
		return nil
	default:
	}
	defer ReleaseSlot(ctx)()
	select {
	case m.semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return errs.CheckCanceled(ctx)
	}
}

// Unlock unlocks m.
func (m *Mutex) Unlock() { <-m.semaphore }
