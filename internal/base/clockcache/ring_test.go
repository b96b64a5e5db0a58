package clockcache

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTouchedItemSurvivesEviction(t *testing.T) {
	var ring Ring[int]
	entries := make([]Entry[int], 8)
	for i := range entries {
		ring.Insert(&entries[i], i)
	}
	if item, _ := ring.Evict(); item != 0 {
		t.Fatalf("evicted %d first, expected the oldest item", item)
	}
	for ring.Len() > 1 {
		entries[3].Touch()
		if item, _ := ring.Evict(); item == 3 {
			t.Fatalf("evicted the touched item before %d untouched items", ring.Len())
		}
	}
	entries[3].Touch()
	if item, ok := ring.Evict(); item != 3 || !ok {
		t.Fatalf("Evict() = %d, %t, expected the only item", item, ok)
	}
	if _, ok := ring.Evict(); ok {
		t.Fatal("evicted from an empty ring")
	}
}

func TestRandomOperationsMatchSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var ring Ring[int]
	entries, expected := make([]Entry[int], 16), map[int]bool{}
	for step := range 5000 {
		switch i := random.IntN(len(entries)); random.IntN(5) {
		case 0:
			if ring.Remove(&entries[i]) != expected[i] {
				t.Fatalf("step %d: Remove(%d) did not return %t", step, i, expected[i])
			}
			delete(expected, i)
		case 1:
			if item, ok := ring.Evict(); ok {
				delete(expected, item)
			}
		default:
			if entries[i].Touch(); !ring.Contains(&entries[i]) {
				ring.Insert(&entries[i], i)
			}
			expected[i] = true
		}
		if actual := slices.Sorted(ring.All()); !slices.Equal(actual, slices.Sorted(maps.Keys(expected))) {
			t.Fatalf("step %d: items are %v, expected %v", step, actual, expected)
		}
	}
}
