package algorithm

import (
	"math"
	"math/bits"
)

const (
	bucketCount = 1 << 12
	// bucketsPerWeight is the number of buckets that an edge of typical weight spans.
	bucketsPerWeight = 256
)

type queueEntry struct {
	cost  float64
	label uint32
	next  uint32 // in a bucket's list: the index of the next entry plus one, or 0
}

// calendarQueue is a priority queue for costs that never fall below the last one removed (Brown 1988). A ring of narrow buckets
// holds the near future unsorted, so only the current bucket and the outliers pay for a heap. The order is exact for any weights.
type calendarQueue struct {
	scale            float64 // buckets for each unit of cost
	current          int64   // the bucket that near holds
	near, far        entryHeap
	heads            [bucketCount]uint32 // indexes into entries, plus one
	occupied         [bucketCount / 64]uint64
	entries          []queueEntry
	freeList, length uint32 // length counts the entries in the ring
}

// reset empties q, and sizes its buckets by a sample of the weights of a.
func (q *calendarQueue) reset(a *Adjacency) {
	if q.length > 0 {
		q.heads, q.occupied = [bucketCount]uint32{}, [bucketCount / 64]uint64{}
	}
	q.current, q.near, q.far, q.entries, q.freeList, q.length = 0, q.near[:0], q.far[:0], q.entries[:0], 0, 0
	if q.scale != 0 {
		return
	}
	sum, count := 0.0, 0.0
	for edge := 0; edge < len(a.Weights); edge += len(a.Weights)/61 + 1 {
		sum, count = sum+a.Weights[edge], count+1
	}
	if q.scale = bucketsPerWeight * count / sum; !(q.scale > 0) || math.IsInf(q.scale, 0) {
		q.scale = 1
	}
}

func (q *calendarQueue) findBucket(cost float64) int64 {
	if scaled := cost * q.scale; scaled < 1<<61 {
		return int64(scaled)
	}
	return 1 << 61
}

func (q *calendarQueue) push(cost float64, label uint32) {
	switch bucket := q.findBucket(cost); {
	case bucket <= q.current:
		q.near.push(queueEntry{cost: cost, label: label})
	case bucket-q.current >= bucketCount:
		q.far.push(queueEntry{cost: cost, label: label})
	default:
		slot, index := uint64(bucket)%bucketCount, q.freeList
		if index == 0 {
			q.entries = append(q.entries, queueEntry{})
			index = uint32(len(q.entries))
		}
		q.freeList = q.entries[index-1].next
		q.entries[index-1], q.heads[slot] = queueEntry{cost, label, q.heads[slot]}, index
		q.occupied[slot/64] |= 1 << (slot % 64)
		q.length++
	}
}

// peekCost returns the lowest cost, or +Inf if q is empty. Afterwards near holds that entry.
func (q *calendarQueue) peekCost() float64 {
	if len(q.near) == 0 && !q.advance() {
		return math.Inf(1)
	}
	return q.near[0].cost
}

// advance moves the next bucket that has entries to near, and reports whether there is one.
func (q *calendarQueue) advance() bool {
	switch {
	case q.length > 0:
		slot := uint64(q.current) % bucketCount
		for q.occupied[slot/64]>>(slot%64) == 0 {
			q.current += int64(64 - slot%64)
			slot = uint64(q.current) % bucketCount
		}
		q.current += int64(bits.TrailingZeros64(q.occupied[slot/64] >> (slot % 64)))
		slot = uint64(q.current) % bucketCount
		for index := q.heads[slot]; index != 0; q.length-- {
			entry := q.entries[index-1]
			q.near.push(entry)
			q.entries[index-1].next, q.freeList, index = q.freeList, index, entry.next
		}
		q.heads[slot] = 0
		q.occupied[slot/64] &^= 1 << (slot % 64)
	case len(q.far) > 0:
		q.current = q.findBucket(q.far[0].cost)
	default:
		return false
	}
	for len(q.far) > 0 && q.findBucket(q.far[0].cost)-q.current < bucketCount {
		entry := q.far.pop()
		q.push(entry.cost, entry.label)
	}
	return true
}

// entryHeap is a binary min-heap by cost.
type entryHeap []queueEntry

func (h *entryHeap) push(entry queueEntry) {
	*h = append(*h, entry)
	h.siftUp(len(*h)-1, entry)
}

func (h *entryHeap) siftUp(index int, entry queueEntry) {
	heap := *h
	for ; index > 0 && entry.cost < heap[(index-1)/2].cost; index = (index - 1) / 2 {
		heap[index] = heap[(index-1)/2]
	}
	heap[index] = entry
}

// pop moves the hole to a leaf without a data-dependent branch, and then sifts the last entry up from there.
func (h *entryHeap) pop() queueEntry {
	heap := *h
	top, last, hole := heap[0], len(heap)-1, 0
	for child := 1; child < last; child = 2*hole + 1 {
		child += boolToInt(heap[child+1].cost < heap[child].cost) & boolToInt(child+1 < last)
		heap[hole], hole = heap[child], child
	}
	h.siftUp(hole, heap[last])
	*h = heap[:last]
	return top
}
