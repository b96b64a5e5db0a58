package sorter

import (
	"context"
	"slices"

	"github.com/quivergraph/quiver/internal/base/parallel"
)

// sortLarge partitions spans in parallel until each is small enough for one thread, then sorts those in parallel.
func (r *radixSorter) sortLarge(ctx context.Context, threads int) error {
	if err := forEachChunk(ctx, threads, len(r.items), r.numberItems); err != nil {
		return err
	}
	var small []span
	pending := r.pushSpan(nil, span{hi: len(r.items)})
	for len(pending) > 0 {
		s := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		// Comparison sorting is slower, so its spans are smaller, which bounds the duration of a task.
		if size := s.hi - s.lo; size <= chunkSize && s.depth != byComparison || size <= chunkSize/8 {
			small = append(small, s)
			continue
		}
		var err error
		if pending, err = r.partitionSpan(ctx, threads, s, pending); err != nil {
			return err
		}
	}
	return parallel.For(ctx, threads, len(small), func(worker, task int) error {
		r.sortSmall(small[task], &r.stacks[worker])
		return nil
	})
}

// partitionSpan runs one parallel radix pass over s, and appends the resulting buckets to spans.
func (r *radixSorter) partitionSpan(ctx context.Context, threads int, s span, spans []span) ([]span, error) {
	items, scratch := r.items[s.lo:s.hi], r.scratch[s.lo:s.hi]
	size := chunkSize
	var sample []item
	if !s.filled && s.depth == byComparison {
		sample, size = r.sampleSplitters(items, s.key), chunkSize/8
	}
	chunkCount := (len(items) + size - 1) / size
	visitChunks := func(process func(chunkIndex, lo, hi int)) error {
		return parallel.For(ctx, threads, chunkCount, func(_, chunkIndex int) error {
			process(chunkIndex, chunkIndex*size, min(len(items), (chunkIndex+1)*size))
			return nil
		})
	}
	minPrefixes, maxPrefixes := make([]uint64, chunkCount), make([]uint64, chunkCount)
	err := visitChunks(func(chunkIndex, lo, hi int) {
		if sample != nil {
			r.fillBySample(items[lo:hi], sample, s.key)
		} else if !s.filled {
			r.keys[s.key].fillPrefixes(items[lo:hi], r.columns[s.key], s.depth)
		}
		minPrefixes[chunkIndex], maxPrefixes[chunkIndex] = findPrefixRange(items[lo:hi])
	})
	if err != nil {
		return nil, err
	}
	d := newDigit(slices.Min(minPrefixes), slices.Max(maxPrefixes), radixBits)
	if d.buckets == 1 {
		return r.pushTie(spans, s, s.lo, s.hi), nil
	}
	counts := make([]uint32, chunkCount*d.buckets)
	chunkCounts := func(chunkIndex int) []uint32 { return counts[chunkIndex*d.buckets:][:d.buckets] }
	if err := visitChunks(func(chunkIndex, lo, hi int) { d.count(items[lo:hi], chunkCounts(chunkIndex)) }); err != nil {
		return nil, err
	}
	var start uint32
	for bucket := range d.buckets {
		for position := bucket; position < len(counts); position += d.buckets {
			counts[position], start = start, start+counts[position]
		}
	}
	if err := visitChunks(func(chunkIndex, lo, hi int) { d.scatter(items[lo:hi], scratch, chunkCounts(chunkIndex)) }); err != nil {
		return nil, err
	}
	err = visitChunks(func(_, lo, hi int) { copy(items[lo:hi], scratch[lo:hi]) })
	return r.pushBuckets(spans, s, chunkCounts(chunkCount-1)), err
}

// sampleSplitters returns evenly spaced items, sorted by the keys from index key on.
func (r *radixSorter) sampleSplitters(items []item, key int) []item {
	sample := make([]item, 255)
	for i := range sample {
		sample[i] = items[i*(len(items)/len(sample))]
	}
	r.sortByComparison(sample, key)
	return sample
}

// fillBySample sets each prefix to the item's rank among the sorted sample, as in sample sort.
// The prefix is odd if the key equals a splitter, and even if it lies between two.
func (r *radixSorter) fillBySample(items, sample []item, key int) {
	column := r.columns[key]
	for i := range items {
		position, found := slices.BinarySearchFunc(sample, items[i].row, func(s item, row uint32) int {
			return r.keys[key].compare(column, s.row, column, row)
		})
		items[i].prefix = 2 * uint64(position)
		if found {
			items[i].prefix++
		}
	}
}
