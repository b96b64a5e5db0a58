package parallel

import (
	"runtime"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// Ordered runs jobs concurrently, and calls their finish functions in submission order, on the caller's goroutine.
// It serves the file writers, which run outside an engine and so have no Pool.
// After an error it must not be used again; the running jobs complete in the background.
type Ordered struct{ pending []func() error }

// Go starts job on a new goroutine. If jobsPerCore jobs for each core are pending, it first finishes the oldest.
func (o *Ordered) Go(jobsPerCore int, job, finish func() error) error {
	if err := o.finishOldest(jobsPerCore*runtime.GOMAXPROCS(0) - 1); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer errs.Recover(&err)
		err = job()
	}()
	o.pending = append(o.pending, func() error {
		if err := <-done; err != nil {
			return err
		}
		return finish()
	})
	return nil
}

// Finish waits for all pending jobs and calls their finish functions.
func (o *Ordered) Finish() error { return o.finishOldest(0) }

func (o *Ordered) finishOldest(maxPending int) (err error) {
	for ; len(o.pending) > maxPending && err == nil; o.pending = o.pending[1:] {
		err, o.pending[0] = o.pending[0](), nil
	}
	return err
}
