package source

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/clockcache"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/lance/datafile"
)

// Cache holds the decoded columns of all tables of an engine, up to a byte limit. It is safe for concurrent use.
type Cache struct {
	pool       chunkPool
	lancePages *datafile.Cache
	budget     *budget.Budget
	limit      int64
	threads    int
	// readAheadBytes is about the most that one query loads of a column for the benefit of later queries.
	readAheadBytes int64

	mu      sync.Mutex
	entries map[xxh3.Uint128]*cacheEntry // by content hash, so that tables share identical columns
	leases  map[*chunkPool]struct{}      // the pools of running queries
}

// NewCache returns a cache of up to limit bytes that evicts when b is exhausted. A limit of 0 disables caching.
func NewCache(b *budget.Budget, limit int64, threads int) *Cache {
	c := &Cache{budget: b, limit: min(limit, b.Limit()), threads: max(threads, 1), entries: map[xxh3.Uint128]*cacheEntry{},
		leases: map[*chunkPool]struct{}{}, readAheadBytes: 32 << 20}
	c.pool.account, c.pool.limit = b.Open(), c.limit
	c.lancePages = datafile.NewCache(b, func(bytes int64) { c.pool.reclaim(bytes, false) })
	b.OnPressure(c.Reclaim)
	return c
}

func newDisabledCache() *Cache { return NewCache(budget.New(math.MaxInt64), 0, 1) }

// Bytes returns the size of the cached data.
func (c *Cache) Bytes() int64 { return c.pool.account.Reserved() }

// LancePageBytes returns the size of the cached Lance chunk tables and dictionaries, which have a limit of their own.
func (c *Cache) LancePageBytes() int64 { return c.lancePages.Bytes() }

// Close evicts all chunks. Tables stay readable, from their files.
func (c *Cache) Close() { c.pool.close() }

// Reclaim frees up to bytes: first from the shared pool, then from the Lance page cache, then from the pools of running queries.
func (c *Cache) Reclaim(bytes int64) {
	bytes -= c.pool.reclaim(bytes, false)
	bytes -= c.lancePages.Evict(bytes)
	c.mu.Lock()
	defer c.mu.Unlock()
	for p := range c.leases {
		if bytes > 0 {
			bytes -= p.reclaim(bytes, true)
		}
	}
}

// slot holds at most one cached chunk. A cache hit takes no lock.
type slot struct {
	data     atomic.Pointer[chunk]
	eviction clockcache.Entry[*slot]

	// Guarded by the pool's lock.
	loading chan struct{} // closed when the load in progress ends
}

func (s *slot) get() *chunk {
	c := s.data.Load()
	if c != nil {
		s.eviction.Touch()
	}
	return c
}

// chunkPool charges chunks to an account and evicts them with the CLOCK algorithm. An evicted chunk stays valid for
// readers that still reference it, since the garbage collector frees it.
type chunkPool struct {
	account *budget.Account

	mu                   sync.Mutex
	limit, reservedBytes int64
	ring                 clockcache.Ring[*slot]
}

// admissionPolicy defines how a load may obtain memory.
type admissionPolicy uint8

const (
	admitIfFree     admissionPolicy = iota // use free memory only
	admitByEvicting                        // evict other chunks
	admitAlways                            // exceed the pool's limit, and fail the query if the budget is exhausted
)

// errNotAdmitted aborts an optional load for which the pool has no memory.
var errNotAdmitted = errors.New("the column cache has no free memory")

// reservation is the memory reserved by one load. It is safe for concurrent use.
type reservation struct {
	pool   *chunkPool
	policy admissionPolicy
	bytes  atomic.Int64
}

func (r *reservation) grow(bytes int64) error {
	p := r.pool
	if r.policy == admitAlways {
		// Grow may call back to evict, so it runs outside the lock.
		if err := p.account.Grow(bytes, "reading a source"); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for r.policy != admitAlways && (bytes > p.limit-p.reservedBytes || !p.account.TryGrow(bytes)) {
		if r.policy == admitIfFree || bytes > p.limit-r.bytes.Load() || p.evict(1) == 0 && p.ring.Len() == 0 {
			return errNotAdmitted
		}
	}
	p.reservedBytes += bytes
	r.bytes.Add(bytes)
	return nil
}

// resize makes the reservation exactly bytes.
func (r *reservation) resize(bytes int64) error {
	delta := bytes - r.bytes.Load()
	if delta > 0 {
		return r.grow(delta)
	}
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	r.pool.reservedBytes += delta
	r.pool.account.Shrink(-delta)
	r.bytes.Store(bytes)
	return nil
}

// getOrLoad returns the chunk in s, calling load on a miss. Concurrent callers wait for one load. It returns nil if policy
// does not admit the chunk.
func (p *chunkPool) getOrLoad(
	ctx context.Context, s *slot, policy admissionPolicy, load func(*reservation) (*chunk, error),
) (*chunk, error) {
	for {
		c, loading := p.beginLoad(s)
		if c != nil {
			return c, nil
		}
		if loading == nil {
			return p.load(s, policy, load)
		}
		if err := parallel.Wait(ctx, loading); err != nil {
			return nil, err
		}
	}
}

// beginLoad returns the chunk in s, or the channel of a load in progress. If both are nil, the caller must call load.
func (p *chunkPool) beginLoad(s *slot) (_ *chunk, loading <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c := s.get(); c != nil || s.loading != nil {
		return c, s.loading
	}
	s.loading = make(chan struct{})
	return nil, nil
}

func (p *chunkPool) load(s *slot, policy admissionPolicy, load func(*reservation) (*chunk, error)) (admitted *chunk, err error) {
	r := &reservation{pool: p, policy: policy}
	defer func() {
		if admitted == nil {
			_ = r.resize(0) // shrinking cannot fail
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if admitted != nil {
			p.insert(s, admitted)
		}
		close(s.loading)
		s.loading = nil
	}()
	c, err := load(r)
	if err == nil {
		err = r.resize(c.bytes)
	}
	switch {
	case errors.Is(err, errNotAdmitted):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return c, nil
}

func (p *chunkPool) insert(s *slot, c *chunk) {
	p.ring.Insert(&s.eviction, s)
	s.data.Store(c)
}

// free empties s, which has left the ring, and returns the bytes released.
func (p *chunkPool) free(s *slot) int64 {
	bytes := s.data.Swap(nil).bytes
	p.reservedBytes -= bytes
	p.account.Shrink(bytes)
	return bytes
}

func (p *chunkPool) evict(bytes int64) (freed int64) {
	for freed < bytes {
		s, ok := p.ring.Evict()
		if !ok {
			break
		}
		freed += p.free(s)
	}
	return freed
}

// reclaim evicts at least bytes if possible and returns the bytes freed. lowerLimit prevents the pool from growing back.
func (p *chunkPool) reclaim(bytes int64, lowerLimit bool) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	freed := p.evict(bytes)
	if lowerLimit {
		p.limit = min(p.limit, p.reservedBytes)
	}
	return freed
}

func (p *chunkPool) drop(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ring.Remove(&s.eviction) {
		p.free(s)
	}
}

// move transfers the chunk in from, if any, to the empty slot to.
func (p *chunkPool) move(from, to *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if to.data.Load() == nil && to.loading == nil && p.ring.Remove(&from.eviction) {
		p.insert(to, from.data.Swap(nil))
	}
}

func (p *chunkPool) close() { p.reclaim(math.MaxInt64, true) }

// recycle closes a pool that has no readers, and returns its pooled buffers for reuse by later queries.
func (p *chunkPool) recycle() {
	p.mu.Lock()
	for s := range p.ring.All() {
		s.data.Load().pooled.Release()
	}
	p.mu.Unlock()
	p.close()
}
