package algorithm

import (
	"math/bits"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/parallel"
)

const (
	radixBits = 10
	// maxInsertionSortLength is the length up to which an insertion sort is faster than a pass of the radix sort.
	maxInsertionSortLength = 24
)

// radixBuckets divides a range of costs into at most 1<<radixBits buckets, by their leading bits that differ.
type radixBuckets struct {
	low     uint64
	shift   int
	offsets [1<<radixBits + 2]uint32
}

func (b *radixBuckets) setRange(low, high uint64) {
	b.low, b.shift = low, max(0, bits.Len64(high-low)-radixBits)
}

func (b *radixBuckets) countEntry(cost uint64) { b.offsets[(cost-b.low)>>(b.shift&63)+2]++ }

// accumulateCounts returns the size of the largest bucket.
func (b *radixBuckets) accumulateCounts() (maxCount uint32) {
	for i := 2; i < len(b.offsets); i++ {
		maxCount = max(maxCount, b.offsets[i])
		b.offsets[i] += b.offsets[i-1]
	}
	return maxCount
}

// takeIndex returns the next index in the bucket of cost. Once all are taken, bucket i is offsets[i] to offsets[i+1].
func (b *radixBuckets) takeIndex(cost uint64) uint32 {
	cursor := &b.offsets[(cost-b.low)>>(b.shift&63)+1]
	*cursor++
	return *cursor - 1
}

// sortByCost returns the nodes whose cost is not unreached, by cost and then by node. It is a most-significant-digit radix sort.
func sortByCost(r *Runner, costs []uint64) (sorted alloc.Buffer[NodeCost], _ error) {
	low, end := uint64(unreached), uint64(0)
	for _, cost := range costs {
		low, end = min(low, cost), max(end, cost+1) // unreached wraps around to 0
	}
	var buckets radixBuckets
	buckets.setRange(low, end-1)
	for _, cost := range costs {
		if cost != unreached {
			buckets.countEntry(cost)
		}
	}
	maxCount := int(buckets.accumulateCounts())
	count := int(buckets.offsets[len(buckets.offsets)-1])
	if err := r.Reserve(sorted.Bytes(count) + nodeCostBytes*int64(min(count, maxCount*r.Workers))); err != nil {
		return nil, err
	}
	sorted.Resize(count)
	for node, cost := range costs {
		if cost != unreached {
			sorted[buckets.takeIndex(cost)] = NodeCost{cost, uint32(node)}
		}
	}
	scratches := make([][]NodeCost, r.Workers)
	return sorted, parallel.For(r.Ctx, r.Workers, 1<<radixBits, func(worker, bucket int) error {
		sortBucket(sorted[buckets.offsets[bucket]:buckets.offsets[bucket+1]], &scratches[worker])
		return nil
	})
}

// sortBucket is a stable sort by cost.
func sortBucket(entries []NodeCost, scratch *[]NodeCost) {
	if len(entries) > maxInsertionSortLength {
		low, high := entries[0].bits, entries[0].bits
		for _, entry := range entries {
			low, high = min(low, entry.bits), max(high, entry.bits)
		}
		if low == high {
			return
		}
		var buckets radixBuckets
		buckets.setRange(low, high)
		for _, entry := range entries {
			buckets.countEntry(entry.bits)
		}
		maxCount := buckets.accumulateCounts()
		*scratch = append((*scratch)[:0], entries...)
		for _, entry := range *scratch {
			entries[buckets.takeIndex(entry.bits)] = entry
		}
		for i := 0; i < 1<<radixBits && maxCount > maxInsertionSortLength; i++ {
			if bucket := entries[buckets.offsets[i]:buckets.offsets[i+1]]; len(bucket) > maxInsertionSortLength {
				sortBucket(bucket, scratch)
			}
		}
	}
	// Every entry is now within maxInsertionSortLength of its index.
	for i, entry := range entries {
		for ; i > 0 && entry.bits < entries[i-1].bits; i-- {
			entries[i] = entries[i-1]
		}
		entries[i] = entry
	}
}
