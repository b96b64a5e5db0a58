package keyindex

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// slotTable is an open-addressing hash table of positions. The low bits of an entry are the position plus one, and the
// remaining bits are a tag from the key's hash, so a probe rarely compares a different key. Zero is empty.
type slotTable struct {
	slots        []uint32
	positionMask uint32
}

// computeSlotCount returns the table size for n keys. A table that fits the CPU cache gets a lower load factor, to shorten probes.
func computeSlotCount(n int) int { return max(2*n, min(8*n, 1<<17)) + 1 }

func computePositionMask(n int) uint32 { return uint32(uint64(1)<<bits.Len(uint(n)) - 1) }

func (t *slotTable) getHomeSlot(hash uint64) uint64 {
	slot, _ := bits.Mul64(hash, uint64(len(t.slots)))
	return slot
}

func (t *slotTable) encodeEntry(hash uint64, position uint32) uint32 {
	return uint32(hash)&^t.positionMask | (position + 1)
}

// decodePosition returns the position in entry, or vector.NoRow for an empty slot.
func (t *slotTable) decodePosition(entry uint32) uint32 { return entry&t.positionMask - 1 }

// prefetchHomeSlots prefetches the first slot of each hash, so that their cache misses overlap. It overwrites scratch.
func (t *slotTable) prefetchHomeSlots(hashes []uint64, scratch []uint32) {
	scratch = scratch[:len(hashes)]
	for i, hash := range hashes {
		scratch[i] = uint32(t.getHomeSlot(hash))
	}
	simd.Prefetch(t.slots, scratch)
}

// loadHomeSlots reads the first slot of each hash. The loads are independent, so their cache misses overlap on any processor.
func (t *slotTable) loadHomeSlots(hashes []uint64, entries []uint32) {
	entries = entries[:len(hashes)]
	for i, hash := range hashes {
		entries[i] = t.slots[t.getHomeSlot(hash)]
	}
}

// probe returns the slot whose position is accepted, or else the empty one that ends the search.
func (t *slotTable) probe(hash uint64, accept func(position uint32) bool) *uint32 {
	for index := t.getHomeSlot(hash); ; index++ {
		if index == uint64(len(t.slots)) {
			index = 0
		}
		slot := &t.slots[index]
		if *slot == 0 || *slot^uint32(hash) <= t.positionMask && accept(t.decodePosition(*slot)) {
			return slot
		}
	}
}

// findCandidates finds, for each hash, the first position that has its hash bits, or vector.NoRow.
func (t *slotTable) findCandidates(hashes []uint64, positions []uint32) {
	t.loadHomeSlots(hashes, positions)
	slots, mask := t.slots, t.positionMask
	for i, hash := range hashes {
		entry := positions[i]
		if entry^uint32(hash) > mask {
			for index := t.getHomeSlot(hash); entry^uint32(hash) > mask && entry != 0; entry = slots[index] {
				if index++; index == uint64(len(slots)) {
					index = 0
				}
			}
		}
		positions[i] = entry&mask - 1
	}
}

func hashInt(key int64) uint64 {
	high, low := bits.Mul64(uint64(key), 0x9e3779b97f4a7c15)
	return (high ^ low) * 0xd6e8feb86659fd93
}

// hashKeys hashes the keys starting at first, with the function that an index of their physical type uses. keys is not Const.
func hashKeys(keys *vector.Vector, first int, hashes []uint64) {
	switch keys.PhysicalType {
	case vector.Ints:
		for i, key := range keys.Ints[first : first+len(hashes)] {
			hashes[i] = hashInt(key)
		}
	case vector.Strings:
		for i := range hashes {
			hashes[i] = xxh3.HashString(keys.Str(first + i))
		}
	default:
		for i := range hashes {
			hashes[i] = value.Hash(keys.Value(first + i))
		}
	}
}
