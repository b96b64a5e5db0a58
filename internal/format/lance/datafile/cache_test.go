package datafile

import (
	"testing"

	"github.com/quivergraph/quiver/internal/base/budget"
)

const testMemoryLimit = 4 << 20

// loadSlot reads s, and reports whether that was a cache miss.
func loadSlot(t *testing.T, file *File, s *slot[int], size int) (missed bool) {
	t.Helper()
	value, err := s.get(&reader{owner: file}, func(*reader) (*int, int, error) {
		missed = true
		return new(int), size, nil
	})
	if value == nil || err != nil {
		t.Fatalf("get returned %v, %v", value, err)
	}
	return missed
}

func TestCacheIsBoundedAndKeepsHotEntries(t *testing.T) {
	memory := budget.New(testMemoryLimit)
	file := New(nil, NewCache(memory, nil), "file", 0, Version{2, 2})
	var hot, oversized slot[int]
	cold, hotMisses := make([]slot[int], 100), 0
	for i := range cold {
		if loadSlot(t, file, &hot, testMemoryLimit/40) {
			hotMisses++
		}
		loadSlot(t, file, &cold[i], testMemoryLimit/40)
		if used := memory.Used(); used == 0 || used > testMemoryLimit/4 {
			t.Fatalf("%d bytes are charged, expected at most a quarter of the limit", used)
		}
	}
	// The first eviction finds every entry recently used, and takes the oldest.
	if hotMisses > 2 || cold[0].value.Load() != nil {
		t.Errorf("%d misses: expected the hot slot to stay, and cold slots to be evicted", hotMisses)
	}
	if loadSlot(t, file, &oversized, testMemoryLimit/2); oversized.value.Load() != nil || hot.value.Load() == nil {
		t.Error("a value above the limit was cached, or evicted others")
	}
	file.Release()
	if loadSlot(t, file, &hot, 1); memory.Used() != 0 || hot.value.Load() != nil {
		t.Errorf("%d bytes outlive their file", memory.Used())
	}
}

func TestCacheSharesMemoryLimit(t *testing.T) {
	memory := budget.New(testMemoryLimit)
	otherCache, query := memory.Open(), memory.Open()
	cache := NewCache(memory, func(int64) { otherCache.Close() })
	file := New(nil, cache, "file", 0, Version{2, 2})
	var s slot[int]
	otherCache.TryGrow(testMemoryLimit)
	if loadSlot(t, file, &s, 1000); loadSlot(t, file, &s, 1000) {
		t.Error("another cache kept the value from being cached")
	}
	if freed := cache.Evict(1); freed != 1000+entryOverheadBytes || memory.Used() != 0 {
		t.Errorf("Evict freed %d bytes and left %d", freed, memory.Used())
	}
	query.TryGrow(testMemoryLimit)
	if loadSlot(t, file, &s, 1000); !loadSlot(t, file, &s, 1000) || memory.Used() != testMemoryLimit {
		t.Error("a value was cached beyond the memory limit")
	}
}
