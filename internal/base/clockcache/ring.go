// Package clockcache chooses what a cache evicts, by the CLOCK (second chance) algorithm.
// The cache itself stores the values, measures their size and holds the lock.
package clockcache

import (
	"iter"
	"sync/atomic"
)

// Entry is the eviction state of one cached item, usually a field of that item. The zero Entry is in no Ring.
type Entry[T any] struct {
	referenced atomic.Bool
	position   int // 1-based index in Ring.entries, or 0 outside a Ring
	item       T
}

// Touch records a cache hit. It needs no lock, and writes only if the clock hand has passed since the previous hit.
func (e *Entry[T]) Touch() {
	if !e.referenced.Load() {
		e.referenced.Store(true)
	}
}

// Ring is the set of cached items. The zero Ring is empty. The caller serializes calls to its methods.
// An Entry belongs to at most one Ring at a time.
type Ring[T any] struct {
	entries []*Entry[T]
	hand    int
}

// Len returns the number of items.
func (r *Ring[T]) Len() int { return len(r.entries) }

// Contains reports whether entry has been inserted, and not removed or evicted since.
func (r *Ring[T]) Contains(entry *Entry[T]) bool {
	return entry.position > 0 && entry.position <= len(r.entries) && r.entries[entry.position-1] == entry
}

// Insert adds item, as recently used. entry must not be in a Ring.
func (r *Ring[T]) Insert(entry *Entry[T], item T) {
	r.entries = append(r.entries, entry)
	entry.position, entry.item = len(r.entries), item
	entry.Touch()
}

// Remove deletes entry in constant time, and reports whether r contained it.
func (r *Ring[T]) Remove(entry *Entry[T]) bool {
	if !r.Contains(entry) {
		return false
	}
	lastIndex := len(r.entries) - 1
	last := r.entries[lastIndex]
	r.entries[entry.position-1], last.position = last, entry.position
	r.entries[lastIndex], r.entries = nil, r.entries[:lastIndex]
	var zero T
	entry.position, entry.item = 0, zero
	return true
}

// Evict removes and returns the next item that has not been touched since the hand last passed it.
// It returns false if r is empty. Concurrent hits cannot stall it: second chances end after one revolution.
func (r *Ring[T]) Evict() (item T, ok bool) {
	for secondChances := len(r.entries); len(r.entries) > 0; secondChances-- {
		r.hand %= len(r.entries)
		entry := r.entries[r.hand]
		r.hand++
		if !entry.referenced.Swap(false) || secondChances == 0 {
			item = entry.item
			return item, r.Remove(entry)
		}
	}
	return item, false
}

// All iterates over the items in no particular order. r must not change meanwhile.
func (r *Ring[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, entry := range r.entries {
			if !yield(entry.item) {
				return
			}
		}
	}
}
