package source

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/format/segment"
)

// Lease is the access of one query execution to columns, shared by its workers. Data that the cache does not admit is held
// by the lease until Close, and charged to the query.
type Lease struct {
	ctx  context.Context
	pool chunkPool
	// hasPrunedRanges is set once Ranges has excluded rows, which makes a full scan less likely.
	hasPrunedRanges atomic.Bool

	mu      sync.Mutex
	readers map[*cacheEntry]*columnReader
	cache   *Cache // may reclaim the pool's memory; nil until the pool is used
}

// NewLease returns a lease, which must be closed before the account is.
func NewLease(ctx context.Context, memory *budget.Account) *Lease {
	return &Lease{ctx: ctx, pool: chunkPool{account: memory}}
}

// Close frees the lease's data. All workers must have stopped.
func (l *Lease) Close() {
	for _, r := range l.readers {
		for _, cursor := range r.cursors {
			cursor.Close()
		}
		for _, w := range r.windows {
			w.release()
		}
	}
	l.readers = nil
	if cache := l.cache; cache != nil {
		cache.mu.Lock()
		delete(cache.leases, &l.pool)
		cache.mu.Unlock()
		l.cache = nil
		l.pool.recycle()
	}
}

// columnReader is a lease's state for a column that is not fully cached.
type columnReader struct {
	*Column
	lease  *Lease
	layout *layout
	chunks atomic.Pointer[cachedChunks] // the cache entry's, or the lease's own after bypassCache

	loadedRows       atomic.Int64 // rows loaded into the cache
	countedAsTaker   atomic.Bool
	hasReadAhead     atomic.Bool
	fullLoadRejected atomic.Bool // the full column was not admitted

	mu              sync.Mutex
	cursors         []*segment.Cursor
	windows         []*window // idle windows, least recently used first
	transientBlocks []*slot   // blocks loaded for a scan only, oldest first
}

func (l *Lease) getReader(c *Column) (*columnReader, error) {
	layout, err := c.getLayout(l.ctx)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	r := l.readers[c.entry]
	if r == nil {
		r = &columnReader{Column: c, lease: l, layout: layout}
		r.chunks.Store(&c.entry.cachedChunks)
		if l.readers == nil {
			l.readers = map[*cacheEntry]*columnReader{}
		}
		l.readers[c.entry] = r
	}
	l.mu.Unlock()
	// A column that exceeds the limit, or that is repeatedly evicted, would thrash the cache.
	cache := c.table.cache
	if cache.limit == 0 || !c.table.inMemory && r.estimateBytes() > cache.limit || r.loadedRows.Load() > 2*int64(c.table.rows) {
		r.bypassCache()
	}
	return r, nil
}

// estimateBytes estimates the decoded size of the column.
func (r *columnReader) estimateBytes() int64 { return r.layout.width * int64(r.table.rows) }

func (r *columnReader) isShared(s *cachedChunks) bool { return s == &r.entry.cachedChunks }

// bypassCache directs the column's further loads to the lease's own pool.
func (r *columnReader) bypassCache() *cachedChunks {
	if s := r.chunks.Load(); !r.isShared(s) {
		return s
	}
	r.lease.register(r.table.cache)
	if r.chunks.CompareAndSwap(&r.entry.cachedChunks, &cachedChunks{pool: &r.lease.pool, blocks: make([]blockSlot, len(r.layout.blocks))}) {
		r.fullLoadRejected.Store(false)
	}
	return r.chunks.Load()
}

func (l *Lease) register(cache *Cache) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cache != nil {
		return
	}
	l.cache = cache
	l.pool.mu.Lock()
	l.pool.limit = cache.budget.Limit() / 2
	l.pool.mu.Unlock()
	cache.mu.Lock()
	defer cache.mu.Unlock()
	cache.leases[&l.pool] = struct{}{}
}

// withCursor calls use with an idle cursor, which may still hold a dictionary or page from an earlier read.
func (r *columnReader) withCursor(borrow bool, use func(*segment.Cursor) error) error {
	r.mu.Lock()
	var cursor *segment.Cursor
	if n := len(r.cursors); n > 0 {
		cursor, r.cursors = r.cursors[n-1], r.cursors[:n-1]
	} else {
		cursor = &segment.Cursor{Memory: r.lease.pool.account}
	}
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.cursors = append(r.cursors, cursor)
	}()
	cursor.Borrow = borrow
	return use(cursor)
}

// closeCursors frees the idle cursors' buffers.
func (r *columnReader) closeCursors() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, cursor := range r.cursors {
		cursor.Close()
	}
}

// trackTransientBlock records that s was loaded for a scan only, and drops the oldest such block beyond two per thread.
func (r *columnReader) trackTransientBlock(s *slot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.transientBlocks = append(r.transientBlocks, s); len(r.transientBlocks) > 2*r.table.cache.threads+1 {
		r.lease.pool.drop(r.transientBlocks[0])
		r.transientBlocks = r.transientBlocks[1:]
	}
}
