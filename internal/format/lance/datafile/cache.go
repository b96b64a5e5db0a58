package datafile

import (
	"sync"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/clockcache"
)

const (
	maxCacheBytes = 128 << 20
	// entryOverheadBytes estimates the bookkeeping of one cached value.
	entryOverheadBytes = 256
)

// Cache bounds the chunk tables, dictionaries and decompressed pages that one engine's data files keep between reads.
// It is safe for concurrent use.
type Cache struct {
	account     *budget.Account
	limit       int64
	evictOthers func(bytes int64)

	mutex sync.Mutex
	ring  clockcache.Ring[*cacheEntry]
}

type cacheEntry struct {
	file  *File
	bytes int64
	clock *clockcache.Entry[*cacheEntry]
	clear func()
}

// NewCache returns a cache that is charged to memory, and takes at most a quarter of it or maxCacheBytes.
// When memory is exhausted it asks evictOthers to free bytes from other caches. It never makes a query fail.
func NewCache(memory *budget.Budget, evictOthers func(bytes int64)) *Cache {
	return &Cache{account: memory.Open(), limit: min(maxCacheBytes, memory.Limit()/4), evictOthers: evictOthers}
}

// Bytes returns the size of the cached values.
func (c *Cache) Bytes() int64 { return c.account.Reserved() }

// Evict frees at least bytes, or everything if the cache holds less. It returns the bytes freed.
func (c *Cache) Evict(bytes int64) (freed int64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.evictLocked(bytes)
}

func (c *Cache) evictLocked(bytes int64) (freed int64) {
	for freed < bytes {
		entry, ok := c.ring.Evict()
		if !ok {
			break
		}
		c.release(entry)
		freed += entry.bytes
	}
	return freed
}

func (c *Cache) release(entry *cacheEntry) {
	entry.clear()
	delete(entry.file.cacheEntries, entry)
	c.account.Shrink(entry.bytes)
}

// insert calls publish and records entry, unless entry is cached already, its file is closed or memory is exhausted.
func (c *Cache) insert(entry *cacheEntry, publish func()) {
	if entry.bytes > c.limit {
		return
	}
	// evictOthers takes other caches' locks, so memory is reserved before c.mutex is locked.
	isReserved := c.account.TryGrow(entry.bytes)
	if !isReserved {
		c.evictOthers(entry.bytes)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for !isReserved && !c.account.TryGrow(entry.bytes) {
		if c.evictLocked(1) == 0 {
			return
		}
	}
	if c.ring.Contains(entry.clock) || entry.file.references.Load() <= 0 {
		c.account.Shrink(entry.bytes)
		return
	}
	c.evictLocked(c.account.Reserved() - c.limit)
	if entry.file.cacheEntries == nil {
		entry.file.cacheEntries = map[*cacheEntry]struct{}{}
	}
	entry.file.cacheEntries[entry] = struct{}{}
	c.ring.Insert(entry.clock, entry)
	publish()
}

func (c *Cache) removeFile(f *File) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for entry := range f.cacheEntries {
		c.ring.Remove(entry.clock)
		c.release(entry)
	}
}

// slot holds a value that is derived from a page, until the Cache evicts it. A hit takes no lock.
type slot[T any] struct {
	value atomic.Pointer[T]
	clock clockcache.Entry[*cacheEntry]
}

// get returns the slot's value. On a miss it calls load, which returns the value and its size in bytes.
func (s *slot[T]) get(r *reader, load func(*reader) (*T, int, error)) (*T, error) {
	if value := s.value.Load(); value != nil {
		s.clock.Touch()
		return value, nil
	}
	value, size, err := load(r)
	if err == nil {
		entry := &cacheEntry{file: r.owner, bytes: int64(size) + entryOverheadBytes, clock: &s.clock, clear: func() { s.value.Store(nil) }}
		r.owner.cache.insert(entry, func() { s.value.Store(value) })
	}
	return value, err
}
