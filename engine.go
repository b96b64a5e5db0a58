package quiver

import (
	"context"
	"runtime"
	"sync"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/graph/projection"
	"github.com/quivergraph/quiver/internal/query/exec"
	"github.com/quivergraph/quiver/internal/query/plancache"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/storage"
)

// Engine answers queries on one graph. It is safe for any number of goroutines.
type Engine struct {
	settings exec.Settings
	store    *storage.Store
	cache    *source.Cache
	arrow    arrowData

	refreshLock chan struct{} // a mutex whose wait can be canceled
	closeOnce   sync.Once
	pending     sync.WaitGroup // counts active calls

	mu      sync.Mutex
	current view  // empty once the engine is closed
	calls   *call // the head of the linked list of active calls

	pinnedViews map[*Snapshot]view
}

// view is one immutable snapshot of the graph, with its plan cache.
type view struct {
	graph  *graph.Snapshot
	plans  *plancache.Cache
	reused bool // the last refresh found nothing new, and kept this view for its plans
}

var errEngineClosed = errs.New(errs.Closed, "the engine is closed")

// Open reads the tables' metadata, and builds and validates every index. The context governs only the call itself.
func Open(ctx context.Context, config Config, options ...Option) (_ *Engine, err error) {
	defer recoverToPublicError(&err, "")
	o, err := resolveOptions(options)
	if err != nil {
		return nil, err
	}
	memory, pool := budget.New(o.memoryLimit), parallel.NewPool(max(runtime.GOMAXPROCS(0), o.threads))
	memory.SetQueryLimit(o.queryMemoryLimit)
	ctx = parallel.WithPool(ctx, pool)
	pool.Acquire()
	defer pool.Release()
	e := &Engine{
		settings: exec.Settings{
			Threads: o.threads, Lenient: o.lenient, Budget: memory, Pool: pool, EngineState: new(graph.Attachments),
			BatchSize: o.tuning.BatchSize, Disabled: o.tuning.Disabled, ForceAlternativePlans: o.tuning.ForceAlternativePlans,
		},
		store:       storage.New(storage.Options(o.s3)),
		cache:       source.NewCache(memory, o.columnCache, o.threads),
		refreshLock: make(chan struct{}, 1),
		pinnedViews: map[*Snapshot]view{},
	}
	defer func() {
		if e.current.graph == nil {
			e.Close()
		}
	}()
	projections := graph.GetAttachment[projection.Cache](e.settings.EngineState)
	memory.OnPressure(func(bytes int64) {
		if bytes -= projections.EvictIdle(); bytes > 0 {
			e.cache.Reclaim(bytes)
		}
	})
	searchIndexes, err := resolveSearchIndexes(config.Indexes)
	if err != nil {
		return nil, err
	}
	resolved, err := e.arrow.resolveConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	indexDirectory, err := resolveIndexDirectory(config.IndexDirectory)
	if err != nil {
		return nil, err
	}
	snapshot, err := graph.Open(ctx, resolved, graph.Options{
		CSR: o.csr, Lazy: o.lazy, MetadataOnly: o.metadataOnly, Threads: o.threads, Budget: memory, Cache: e.cache, Store: e.store,
		Progress: o.progress, IndexDirectory: indexDirectory, SearchIndexes: searchIndexes, CompileWhere: newWhereCompiler(memory),
	})
	if err != nil {
		return nil, err
	}
	e.current = e.newView(snapshot)
	return e, nil
}

func (e *Engine) newView(snapshot *graph.Snapshot) view {
	return view{graph: snapshot, plans: plancache.New(snapshot, e.settings)}
}

// Refresh moves the engine to the sources' latest contents, and reuses whatever did not change.
// Running queries finish on the snapshot that they started with. If it fails, the engine is unchanged.
func (e *Engine) Refresh(ctx context.Context) (err error) {
	defer recoverToPublicError(&err, "")
	select {
	case e.refreshLock <- struct{}{}:
		defer func() { <-e.refreshLock }()
	case <-ctx.Done():
		return errs.CheckCanceled(ctx)
	}
	var c call
	if err := c.begin(ctx, e); err != nil {
		return err
	}
	defer c.end()
	snapshot, err := c.graph.Refresh(c.ctx)
	if err != nil {
		return err
	}
	unused := e.newView(snapshot)
	e.mu.Lock()
	if e.current.graph == nil {
		err = errEngineClosed
	} else if snapshot.Unchanged() {
		e.current.reused = true
	} else {
		e.current, unused = unused, e.current
	}
	e.mu.Unlock()
	unused.graph.Release()
	return err
}

// Close cancels the running queries, which fail with [ErrClosed], waits for them, and frees everything.
// Batches and rows that were already returned stay valid. It always returns nil, and may be called again.
func (e *Engine) Close() error {
	e.closeOnce.Do(func() {
		e.mu.Lock()
		last, pinnedViews := e.current.graph, e.pinnedViews
		e.current, e.pinnedViews = view{}, nil
		for c := e.calls; c != nil; c = c.next {
			c.cancel(errEngineClosed)
		}
		e.mu.Unlock()
		e.pending.Wait()
		e.settings.EngineState.Close()
		for _, pinned := range pinnedViews {
			pinned.graph.Release()
		}
		if last != nil {
			last.Release()
		}
		e.cache.Close()
		e.store.Close()
		e.arrow.release()
	})
	return nil
}
