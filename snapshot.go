package quiver

import "github.com/quivergraph/quiver/internal/base/errs"

// Snapshot is the graph as it was at a call of [Engine.Snapshot]. Queries that run [WithSnapshot] read it, whatever
// refreshes follow. It retains its indexes until it is closed, and is safe for any number of goroutines.
type Snapshot struct{ engine *Engine }

var errSnapshotClosed = errs.New(errs.Closed, "the snapshot is closed, or belongs to another engine")

// Snapshot pins the current state of the graph, so that several queries can read the same one.
func (e *Engine) Snapshot() (*Snapshot, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.current.graph == nil {
		return nil, toPublicError(errEngineClosed, "")
	}
	s := &Snapshot{engine: e}
	e.current.graph.Retain()
	e.pinnedViews[s] = e.current
	return s, nil
}

// Close unpins the snapshot. Queries that are running on it finish. It always returns nil, and may be called again.
func (s *Snapshot) Close() error {
	e := s.engine
	e.mu.Lock()
	pinned, isOpen := e.pinnedViews[s]
	delete(e.pinnedViews, s)
	if isOpen {
		e.pending.Add(1) // Engine.Close must not close the cache during the release
	}
	e.mu.Unlock()
	if isOpen {
		pinned.graph.Release()
		e.pending.Done()
	}
	return nil
}

// WithSnapshot runs the query on snapshot instead of the engine's current state. A nil snapshot has no effect.
func WithSnapshot(snapshot *Snapshot) QueryOption { return func(s *stream) { s.snapshot = snapshot } }
