package hashtable

import (
	"math/bits"
	"runtime"
	"slices"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const (
	// A direct-address array is used if the key domain is small, or has at most sparsity slots per group.
	// mediumSparsity is higher because a medium array fits in the last-level cache.
	smallDomain                  = 1 << 17
	mediumDomain, mediumSparsity = 1 << 22, 1024
	largeDomain, largeSparsity   = 1 << 31, 32
	// The estimated group count sizes the table once it is at most estimateTrustFactor times the actual count.
	estimateTrustFactor = 64
	// cachedSlots is the number of slots that fit in a per-core cache.
	cachedSlots   = 1 << 17
	minSlots      = 64
	goldenRatio64 = 0x9E3779B97F4A7C15
)

// index assigns group IDs to (low, high) word pairs in order of first appearance.
//
// A slot holds a group ID plus one, or zero if it is empty. If direct is set, low is the slot's index. Otherwise slots is a
// linear-probing table with a load factor of at most 1/2, and the bits above the group ID hold a tag from the hash, which avoids most
// key comparisons.
type index struct {
	slots     []uint32
	direct    bool
	wide      bool // high is in use, since the first nonzero high word
	low, high alloc.Buffer[uint64]
}

// hashWords hashes a word pair. A zero high does not affect the result, so an index needs no rehash when it becomes wide.
func hashWords(low, high uint64) uint64 {
	a, b := bits.Mul64(low^bits.RotateLeft64(high*0xD6E8FEB86659FD93, 32), goldenRatio64)
	return a ^ b
}

// chooseCapacity returns the slot count and addressing mode for groups keys below domain: the current ones if they suffice.
func (x *index) chooseCapacity(groups, estimatedGroups int, domain uint64) (slots int, direct bool) {
	if x.direct || countRequiredSlots(groups) <= len(x.slots) {
		return len(x.slots), x.direct
	}
	if groups < estimatedGroups && estimatedGroups <= estimateTrustFactor*groups {
		groups = estimatedGroups
	}
	if domain <= max(smallDomain, min(mediumSparsity*uint64(groups), mediumDomain), min(largeSparsity*uint64(groups), largeDomain)) {
		return int(domain), true
	}
	// A small table grows by a factor of four, to rehash less often.
	return max(minSlots, 1<<bits.Len(uint(countRequiredSlots(groups)-1)), min(4*len(x.slots), mediumDomain/4)), false
}

// countRequiredSlots gives a small table a lower load factor, since collisions cost it more than memory does.
func countRequiredSlots(groups int) int { return max(2*groups, min(4*groups, cachedSlots)) }

// groupsPerCheck is the number of groups rehashed between cancellation checks.
const groupsPerCheck = 1 << 16

// rehash moves the groups into a new array of slots. If meter's query is canceled meanwhile, x can only be released.
func (x *index) rehash(slots int, direct bool, meter *budget.Meter) error {
	x.releaseSlots()
	x.slots, x.direct = alloc.AcquireZeros(slots), direct
	if direct {
		for group, word := range x.low {
			x.slots[word] = uint32(group) + 1
		}
		return nil
	}
	mask, shift := x.getMaskAndShift()
	for group := range x.low {
		if group%groupsPerCheck == groupsPerCheck-1 {
			if err := meter.CheckCanceled(); err != nil {
				return err
			}
		}
		if group%vector.ChunkRows == 0 && !x.wide {
			x.prefetch(x.low[group:min(group+vector.ChunkRows, len(x.low))], nil)
		}
		hash := x.hashGroup(group)
		position := uint32(hash >> shift)
		for x.slots[position] != 0 {
			position = (position + 1) & mask
		}
		x.slots[position] = uint32(hash)&^mask | (uint32(group) + 1)
	}
	return nil
}

func (x *index) getMaskAndShift() (mask uint32, shift uint) {
	return uint32(len(x.slots) - 1), uint(bits.LeadingZeros64(uint64(len(x.slots)-1))) & 63
}

func (x *index) hashGroup(group int) uint64 {
	if x.wide {
		return hashWords(x.low[group], x.high[group])
	}
	return hashWords(x.low[group], 0)
}

// releaseSlots zeroes the slots, in time proportional to the group count, and returns them to the pool.
func (x *index) releaseSlots() {
	switch {
	case len(x.low) > len(x.slots)/64:
		clear(x.slots)
	case x.direct:
		for _, word := range x.low {
			x.slots[word] = 0
		}
	default:
		mask, shift := x.getMaskAndShift()
		for group := range x.low {
			for position := uint32(x.hashGroup(group) >> shift); x.slots[position] != 0; position = (position + 1) & mask {
				x.slots[position] = 0
			}
		}
	}
	alloc.ReleaseZeros(x.slots)
	x.slots, x.direct = nil, false
}

func (x *index) release() {
	x.releaseSlots()
	x.low.Release()
	x.high.Release()
	x.wide = false
}

// truncate removes the groups with IDs of n or more.
func (x *index) truncate(n int) {
	clear(x.slots)
	x.low = x.low[:n]
	_ = x.rehash(len(x.slots), x.direct, new(budget.Meter)) // an empty meter is never canceled
}

// insert writes the group ID of each word pair to groups, and returns the prefix of newRows that lists the rows that created a group.
// The caller has reserved slots for every row. A nil high means zeros.
func (x *index) insert(low, high []uint64, groups, newRows []uint32) []uint32 {
	if x.direct {
		return insertDirect(x, low, 0, groups, newRows)
	}
	oldCount := len(x.low)
	if high != nil && !x.wide {
		x.wide = true
		x.high.Extend(oldCount)
	}
	x.prefetch(low, high)
	x.low.Resize(oldCount + len(low))
	var newCount int
	if x.wide {
		x.high.Resize(oldCount + len(low))
		newCount = x.insertWide(low, high, uint32(oldCount), groups, newRows)
		x.high = x.high[:oldCount+newCount]
	} else {
		newCount = x.insertNarrow(low, uint32(oldCount), groups, newRows)
	}
	x.low = x.low[:oldCount+newCount]
	return newRows[:newCount]
}

// isFollowedBy reports whether words ascend from the word of the last group.
func (x *index) isFollowedBy(words []uint64) bool {
	return (len(x.low) == 0 || x.low[len(x.low)-1] <= words[0]) && slices.IsSorted(words)
}

// appendAscending is insert for words that satisfy isFollowedBy, in an index without slots. A word is new unless it equals the last.
func (x *index) appendAscending(words []uint64, groups, newRows []uint32) []uint32 {
	oldCount, newCount, previous := len(x.low), 0, ^words[0]
	if oldCount > 0 {
		previous = x.low[oldCount-1]
	}
	stored := x.low.Resize(oldCount + len(words))[oldCount:]
	for i, word := range words {
		stored[newCount], newRows[newCount] = word, uint32(i)
		newCount += int(min(word^previous, 1))
		groups[i], previous = uint32(oldCount+newCount-1), word
	}
	x.low = x.low[:oldCount+newCount]
	return newRows[:newCount]
}

// prefetch loads the first slot of each word pair. No branch depends on the loads, so their cache misses overlap.
func (x *index) prefetch(low, high []uint64) {
	if len(x.slots) <= cachedSlots {
		return
	}
	var seen uint32
	_, shift := x.getMaskAndShift()
	if high == nil {
		for _, word := range low {
			seen |= x.slots[hashWords(word, 0)>>shift]
		}
	} else {
		for i, word := range low {
			seen |= x.slots[hashWords(word, high[i])>>shift]
		}
	}
	runtime.KeepAlive(seen)
}

func insertDirect[T uint32 | uint64 | int64](x *index, keys []T, lo T, groups, newRows []uint32) []uint32 {
	slots, oldCount, newCount := x.slots, len(x.low), 0
	if oldCount > cachedSlots/16 && len(slots) > cachedSlots {
		var seen uint32
		for _, key := range keys {
			seen |= slots[key-lo] // as in prefetch
		}
		runtime.KeepAlive(seen)
	}
	groups = groups[:len(keys)]
	for i, key := range keys {
		slot := slots[key-lo]
		if slot == 0 {
			newRows[newCount] = uint32(i)
			newCount++
			slot = uint32(oldCount + newCount)
			slots[key-lo] = slot
		}
		groups[i] = slot - 1
	}
	words := x.low.Resize(oldCount + newCount)[oldCount:]
	for i, row := range newRows[:newCount] {
		words[i] = uint64(keys[row] - lo)
	}
	return newRows[:newCount]
}

func (x *index) insertNarrow(low []uint64, oldCount uint32, groups, newRows []uint32) (newCount int) {
	slots, words := x.slots, x.low
	mask, shift := x.getMaskAndShift()
	groups = groups[:len(low)]
	previous, group := ^low[0], uint32(0)
	for i, word := range low {
		if word != previous {
			previous = word
			hash := hashWords(word, 0)
			for position := uint32(hash >> shift); ; position = (position + 1) & mask {
				slot := slots[position]
				if slot == 0 {
					group = oldCount + uint32(newCount)
					slots[position], words[group], newRows[newCount] = uint32(hash)&^mask|(group+1), word, uint32(i)
					newCount++
					break
				}
				if group = slot&mask - 1; slot^uint32(hash) <= mask && words[group] == word {
					break
				}
			}
		}
		groups[i] = group
	}
	return newCount
}

func (x *index) insertWide(low, high []uint64, oldCount uint32, groups, newRows []uint32) (newCount int) {
	mask, shift := x.getMaskAndShift()
	for i, word := range low {
		var highWord uint64
		if high != nil {
			highWord = high[i]
		}
		hash := hashWords(word, highWord)
		position, group := x.findSlot(word, highWord, hash, mask, shift)
		if group == vector.NoRow {
			group = oldCount + uint32(newCount)
			x.slots[position], x.low[group], x.high[group], newRows[newCount] = uint32(hash)&^mask|(group+1), word, highWord, uint32(i)
			newCount++
		}
		groups[i] = group
	}
	return newCount
}

// findSlot returns the slot and group of a word pair, or the empty slot where it belongs and vector.NoRow.
func (x *index) findSlot(low, high, hash uint64, mask uint32, shift uint) (position, group uint32) {
	for position = uint32(hash >> shift); ; position = (position + 1) & mask {
		slot := x.slots[position]
		group = slot&mask - 1
		if slot == 0 || slot^uint32(hash) <= mask && x.low[group] == low && (!x.wide || x.high[group] == high) {
			return position, group
		}
	}
}

// find writes the group of each pair, or vector.NoRow, to groups.
func (x *index) find(low, high []uint64, groups []uint32) {
	groups = groups[:len(low)]
	if x.direct {
		slots := x.slots
		for i, word := range low {
			groups[i] = slots[word] - 1
		}
		return
	}
	x.prefetch(low, high)
	mask, shift := x.getMaskAndShift()
	if high == nil {
		for i, word := range low {
			_, groups[i] = x.findSlot(word, 0, hashWords(word, 0), mask, shift)
		}
		return
	}
	for i, word := range low {
		groups[i] = vector.NoRow
		if x.wide || high[i] == 0 {
			_, groups[i] = x.findSlot(word, high[i], hashWords(word, high[i]), mask, shift)
		}
	}
}
