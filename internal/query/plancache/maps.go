package plancache

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// maxTotalTextBytes limits a textMap by the total length of its keys. Each counts as at least minEntryBytes.
	maxTotalTextBytes = 1 << 20
	minEntryBytes     = 1 << 10
	// maxVariants limits the entries of a variantMap.
	maxVariants = 32
)

// textMap maps query texts to entries, with random eviction. Reads take no lock.
type textMap[T any] struct {
	entries sync.Map

	mutex     sync.Mutex
	texts     []string
	textBytes int
}

func (m *textMap[T]) get(text string) *T {
	stored, _ := m.entries.Load(text)
	entry, _ := stored.(*T)
	return entry
}

func (m *textMap[T]) put(text string, entry *T) {
	size := max(len(text), minEntryBytes)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if size > maxTotalTextBytes/4 || m.get(text) != nil {
		return
	}
	for m.textBytes+size > maxTotalTextBytes {
		i := rand.IntN(len(m.texts))
		m.entries.Delete(m.texts[i])
		m.textBytes -= max(len(m.texts[i]), minEntryBytes)
		m.texts = slices.Delete(m.texts, i, i+1)
	}
	m.entries.Store(text, entry)
	m.texts, m.textBytes = append(m.texts, text), m.textBytes+size
}

// variantMap is a small copy-on-write map, which is emptied when it is full. It takes no lock.
type variantMap[K comparable, T any] struct{ entries atomic.Pointer[map[K]*T] }

// load returns the current entries, which must not be modified.
func (m *variantMap[K, T]) load() map[K]*T {
	if entries := m.entries.Load(); entries != nil {
		return *entries
	}
	return nil
}

func (m *variantMap[K, T]) put(key K, entry *T) {
	for {
		old, updated := m.entries.Load(), map[K]*T{}
		if old != nil && len(*old) < maxVariants {
			maps.Copy(updated, *old)
		}
		if updated[key] = entry; m.entries.CompareAndSwap(old, &updated) {
			return
		}
	}
}
