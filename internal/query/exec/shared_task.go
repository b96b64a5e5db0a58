package exec

import (
	"sync/atomic"
)

// sharedTask is a lock around a subplan that one worker runs for all. The workers that wait for it take its morsels.
type sharedTask struct{ holder atomic.Pointer[job] }

// runExclusively calls callback on w, while no other worker is in a call for t.
func (t *sharedTask) runExclusively(w *worker, callback func() error) error {
	root := &job{parent: w.job} // it has no items, and is the ancestor of the jobs that callback submits
	for !t.holder.CompareAndSwap(nil, root) {
		if holder := t.holder.Load(); holder != nil {
			w.helpWhile(holder, func() bool { return t.holder.Load() == holder })
		}
	}
	w.job = root
	defer func() {
		w.job = root.parent
		t.holder.Store(nil)
	}()
	return callback()
}
