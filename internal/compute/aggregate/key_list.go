package aggregate

import (
	"context"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/errs"
)

// keysPerChunk is large enough for a chunk to be pooled.
const keysPerChunk = 1 << 13

// keyList is an unordered list of sort keys. It is stored in chunks, so that neither growing nor merging copies it.
type keyList struct {
	open alloc.Buffer[int64]
	full []alloc.Buffer[int64] // none is empty
}

func (l *keyList) append(key int64) {
	if len(l.open) == keysPerChunk {
		l.closeChunk()
	}
	length := len(l.open)
	l.open.Resize(length + 1)[length] = key
}

func (l *keyList) closeChunk() {
	l.full, l.open = append(l.full, l.open), nil
	l.open.Resize(keysPerChunk)
	l.open = l.open[:0]
}

// takeAll moves the keys of source to l.
func (l *keyList) takeAll(source *keyList) {
	l.full, source.full = append(l.full, source.full...), nil
	for _, key := range source.open {
		l.append(key)
	}
}

func (l *keyList) len() int { return len(l.full)*keysPerChunk + len(l.open) }

func (l *keyList) release() {
	for i := range l.full {
		l.full[i].Release()
	}
	l.open.Release()
	l.full = nil
}

// selectAround copies to out a range of the sorted order of l and extra, itself unordered, that includes position and the next one,
// if there is any. It returns the number of keys before that range.
// The bounds come from a sample, as in the Floyd-Rivest algorithm.
func (l *keyList) selectAround(ctx context.Context, extra []int64, position int, out *alloc.Buffer[int64]) (skippedCount int, err error) {
	const sampleSize, margin = 1024, 48 // three standard deviations of the median's rank
	if count := l.len() + len(extra); len(l.full) > 1 {
		sample := make([]int64, sampleSize)
		for i := range sample {
			sample[i] = l.full[rand.IntN(len(l.full))][rand.IntN(keysPerChunk)]
		}
		slices.Sort(sample)
		sample[0], sample[sampleSize-1] = math.MinInt64, math.MaxInt64
		rank := int(float64(position) / float64(count) * sampleSize)
		skippedCount, err = l.copyRange(ctx, extra, sample[max(rank-margin, 0)], sample[min(rank+margin, sampleSize-1)], out)
		if err != nil || skippedCount <= position && min(position+2, count) <= skippedCount+len(*out) {
			return skippedCount, err
		}
	}
	return l.copyRange(ctx, extra, math.MinInt64, math.MaxInt64, out)
}

// copyRange sets out to the keys of l and extra from lo to hi, and returns the number of keys below lo.
func (l *keyList) copyRange(ctx context.Context, extra []int64, lo, hi int64, out *alloc.Buffer[int64]) (belowCount int, err error) {
	*out = (*out)[:0]
	for i := 0; i <= len(l.full)+1 && err == nil; i++ {
		chunk, count := l.open, len(*out)
		if i < len(l.full) {
			chunk, err = l.full[i], errs.CheckCanceled(ctx)
		} else if i > len(l.full) {
			chunk = extra
		}
		kept := out.Resize(count + len(chunk))
		for _, key := range chunk {
			kept[count] = key
			_, isBelow := bits.Sub64(uint64(key)^1<<63, uint64(lo)^1<<63, 0) // a borrow needs no branch
			_, isOutside := bits.Sub64(uint64(hi-lo), uint64(key-lo), 0)
			belowCount, count = belowCount+int(isBelow), count+1-int(isOutside)
		}
		*out = kept[:count]
	}
	return belowCount, err
}
