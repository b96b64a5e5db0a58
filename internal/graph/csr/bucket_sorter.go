package csr

import (
	"context"
	"math/bits"
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
)

const (
	// maxCacheResidentLists is the number of lists whose write positions fit in the CPU cache.
	maxCacheResidentLists = 1 << 17
	// targetBucketEdges is the preferred bucket size. maxBuckets limits the fan-out of the first pass.
	targetBucketEdges = 1 << 15
	maxBuckets        = 1 << 9
)

// bucketSorter is a two-pass radix partitioning: edges into buckets of consecutive nodes, then each bucket into adjacency
// lists. Each pass stays in the CPU cache, whereas a single pass over a large graph would miss it on every write.
type bucketSorter struct {
	*Index
	offsets       []uint32 // by node
	starts        []uint32 // by bucket
	shift         int      // a node's bucket is its position >> shift
	maxBucketSize int
}

// newBucketSorter returns nil if a single pass is faster, or if one bucket is so large that its scratch space would be significant.
func (x *Index) newBucketSorter(keys, offsets []uint32) *bucketSorter {
	nodes := len(offsets) - 1
	if nodes < maxCacheResidentLists || len(keys) < maxCacheResidentLists || !isScattered(keys) {
		return nil
	}
	b := &bucketSorter{Index: x, offsets: offsets, shift: min(16, bits.Len(uint(nodes/min(len(keys)/targetBucketEdges, maxBuckets))))}
	for first := 0; first < nodes; first += 1 << b.shift {
		b.starts = append(b.starts, offsets[first])
		b.maxBucketSize = max(b.maxBucketSize, int(offsets[min(nodes, first+1<<b.shift)]-offsets[first]))
	}
	b.starts = append(b.starts, offsets[nodes])
	if b.maxBucketSize > len(keys)/4 {
		return nil
	}
	return b
}

// isScattered reports whether most sampled keys are distant from their predecessor.
func isScattered(keys []uint32) bool {
	const samples, maxNearDistance = 256, 1 << 10
	distantCount := 0
	for i := 1; i < len(keys); i += len(keys) / samples {
		if keys[i]-keys[i-1]+maxNearDistance > 2*maxNearDistance {
			distantCount++
		}
	}
	return distantCount > samples/2
}

func (b *bucketSorter) scatter(ctx context.Context, keys []uint32, payloads []payload) error {
	cursors, err := b.computeCursors(ctx, keys, b.shift, b.starts)
	if err != nil {
		return err
	}
	pairs, err := b.arena.Alloc(len(keys)/2 + 1)
	if err != nil {
		return err
	}
	lowBits := unsafe.Slice((*uint16)(unsafe.Pointer(&pairs[0])), len(keys))
	if err := scatterPayloads(ctx, cursors, keys, b.shift, payloads, lowBits); err != nil {
		return err
	}
	// The workers' total scratch space is at most two bytes per edge, plus their cursors.
	workers := min(b.threads, len(keys)/(2*b.maxBucketSize))
	scratch := make([][]uint32, workers)
	return parallel.For(ctx, workers, len(b.starts)-1, func(worker, bucket int) (err error) {
		if scratch[worker] == nil {
			if scratch[worker], err = b.arena.Alloc(b.maxBucketSize + 1<<b.shift); err != nil {
				return err
			}
		}
		from, to := b.starts[bucket], b.starts[bucket+1]
		unsorted, cursor := scratch[worker][:to-from], scratch[worker][b.maxBucketSize:]
		var destinations [blockSize]uint32
		for _, l := range payloads {
			copy(unsorted, l.out[from:to])
			copy(cursor, b.offsets[bucket<<b.shift:])
			for done := 0; done < len(unsorted); done += blockSize {
				if done%taskSize == 0 && ctx.Err() != nil {
					return errs.CheckCanceled(ctx)
				}
				n := min(blockSize, len(unsorted)-done)
				advanceCursors(cursor, lowBits[from:][done:done+n], 0, destinations[:n])
				scatterValues(l.out, destinations[:n], unsorted[done:])
			}
		}
		return nil
	})
}
