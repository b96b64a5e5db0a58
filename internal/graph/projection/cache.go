package projection

import (
	"slices"
	"sync"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/graph"
)

// maxIdleCount is the number of projections that stay cached while no query uses them.
const maxIdleCount = 8

// Cache holds the projections of all of an engine's snapshots. The zero value is empty. It is safe for concurrent use.
type Cache struct {
	mutex   sync.Mutex
	entries []*entry // the least recently used is first
}

// snapshotHook evicts a snapshot's projections when it is released.
type snapshotHook struct {
	once  sync.Once
	evict func()
}

func (h *snapshotHook) Close() { h.evict() }

// Acquire returns the projection of the reader's snapshot by definition, which the caller must release. weight is the name of a
// projected relationship property, or empty. The cached arrays are charged to memory, and built on up to workerCount workers.
func (c *Cache) Acquire(r *graph.Reader, memory *budget.Budget, workerCount int, definition Definition, weight string) (*Projection,
	error) {
	snapshot, key := r.Snapshot, definition.formatKey(weight)
	hook := graph.GetAttachment[snapshotHook](&snapshot.Attachments)
	hook.once.Do(func() {
		hook.evict = func() { c.evictIdle(func(e *entry, _ int) bool { return e.snapshot == snapshot }) }
	})
	c.mutex.Lock()
	var e *entry
	if i := slices.IndexFunc(c.entries, func(e *entry) bool { return e.snapshot == snapshot && e.key == key }); i >= 0 {
		e = c.entries[i]
		c.entries = slices.Delete(c.entries, i, i+1)
	} else if e = (&entry{snapshot: snapshot, key: key, definition: definition}); memory != nil {
		e.memory = memory.Open()
	}
	e.userCount, c.entries = e.userCount+1, append(c.entries, e)
	c.mutex.Unlock()

	p := &Projection{entry: e, cache: c, reader: r, workerCount: workerCount, definition: definition, weight: weight}
	var err error
	if p.Nodes, err = buildOnce(p, &e.nodes, p.buildNodes); err != nil {
		p.Release()
		return nil, err
	}
	return p, nil
}

// Release ends the use of p and of its arrays.
func (p *Projection) Release() {
	p.cache.mutex.Lock()
	p.entry.userCount--
	p.cache.mutex.Unlock()
	p.cache.evictIdle(func(_ *entry, newerCount int) bool { return newerCount >= maxIdleCount })
}

// EvictIdle frees every projection that no query uses, and returns their size.
func (c *Cache) EvictIdle() (bytes int64) { return c.evictIdle(func(*entry, int) bool { return true }) }

func (c *Cache) evictIdle(isSelected func(e *entry, newerCount int) bool) (bytes int64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	newerCount := len(c.entries)
	c.entries = slices.DeleteFunc(c.entries, func(e *entry) bool {
		if newerCount--; e.userCount > 0 || !isSelected(e, newerCount) {
			return false
		}
		bytes += e.memory.Reserved()
		e.memory.Close()
		return true
	})
	return bytes
}
