package sorter

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const (
	// Spans of more than chunkSize items are partitioned in parallel; smaller ones are sorted by one worker each.
	chunkSize             = 1 << 15
	maxInsertionSortItems = 24
	radixBits             = 11
)

// span is the items [lo, hi), which tie on every key before index key, and on that key's prefixes before depth.
type span struct {
	lo, hi     int
	key, depth int
	filled     bool // the items hold the prefixes for key and depth
}

// radixSorter is a stable most-significant-digit radix sort over the prefixes of successive keys.
// Only the positions [from, to) are sorted; the other items are only partitioned around them.
type radixSorter struct {
	keys           []Key
	columns        []*vector.Vector
	from, to       int
	items, scratch alloc.Buffer[item]
	stacks         []spanStack
}

// spanStack holds one worker's unsorted spans.
type spanStack struct {
	spans  []span
	counts alloc.Buffer[uint32]
	_      [64]byte // prevents false sharing between workers
}

func (r *radixSorter) release() {
	r.columns = nil
	r.items.Release()
	r.scratch.Release()
}

// sort orders the first n rows of columns into r.items.
func (r *radixSorter) sort(ctx context.Context, keys []Key, columns []*vector.Vector, n, from, to, threads int) error {
	r.keys, r.columns, r.from, r.to = keys, columns, from, to
	r.items.Resize(n)
	r.prepare(threads)
	if n > chunkSize {
		return r.sortLarge(ctx, threads)
	}
	r.numberItems(0, n)
	r.sortSmall(span{hi: n}, &r.stacks[0])
	return nil
}

func (r *radixSorter) numberItems(lo, hi int) {
	for i := lo; i < hi; i++ {
		r.items[i].row = uint32(i)
	}
}

// selectNthPrefix returns the n-th smallest prefix of r.items, counting from 0. It reorders r.items.
func (r *radixSorter) selectNthPrefix(n int) uint64 {
	r.keys, r.columns, r.from, r.to = nil, nil, n, n+1
	r.prepare(1)
	r.sortSmall(span{hi: len(r.items), filled: true}, &r.stacks[0])
	return r.items[n].prefix
}

func (r *radixSorter) prepare(threads int) {
	r.scratch.Resize(len(r.items))
	for len(r.stacks) < threads {
		r.stacks = append(r.stacks, spanStack{})
	}
}

// pushSpan adds s to spans if it needs sorting.
func (r *radixSorter) pushSpan(spans []span, s span) []span {
	if s.hi-s.lo < 2 || s.hi <= r.from || s.lo >= r.to || !s.filled && s.key >= len(r.keys) {
		return spans
	}
	return append(spans, s)
}

// pushTie adds the items in [lo, hi) of s, which share one prefix.
func (r *radixSorter) pushTie(spans []span, s span, lo, hi int) []span {
	if s.key >= len(r.keys) {
		return spans
	}
	prefix := r.items[lo].prefix
	depth, tied := byComparison, prefix&1 == 0 // see fillBySample
	if s.depth != byComparison {
		depth, tied = r.keys[s.key].findNextDepth(r.columns[s.key], prefix, s.depth)
	}
	if tied {
		return r.pushSpan(spans, span{lo: lo, hi: hi, key: s.key, depth: depth})
	}
	return r.pushSpan(spans, span{lo: lo, hi: hi, key: s.key + 1})
}

// pushBuckets adds the buckets of s, whose end offsets are ends.
func (r *radixSorter) pushBuckets(spans []span, s span, ends []uint32) []span {
	lo := s.lo
	for _, end := range ends {
		hi := s.lo + int(end)
		if hi-lo > 1 {
			spans = r.pushSpan(spans, span{lo: lo, hi: hi, key: s.key, depth: s.depth, filled: true})
		}
		lo = hi
	}
	return spans
}

func (r *radixSorter) sortSmall(initial span, worker *spanStack) {
	spans := r.pushSpan(worker.spans[:0], initial)
	for len(spans) > 0 {
		s := spans[len(spans)-1]
		spans = spans[:len(spans)-1]
		items := r.items[s.lo:s.hi]
		if !s.filled {
			if s.depth == byComparison {
				r.sortByComparison(items, s.key)
				continue
			}
			r.keys[s.key].fillPrefixes(items, r.columns[s.key], s.depth)
		}
		if len(items) <= maxInsertionSortItems {
			insertionSort(items)
			for lo, hi := 0, 1; lo < len(items); lo, hi = hi, hi+1 {
				for hi < len(items) && items[hi].prefix == items[lo].prefix {
					hi++
				}
				if hi-lo > 1 {
					spans = r.pushTie(spans, s, s.lo+lo, s.lo+hi)
				}
			}
			continue
		}
		minPrefix, maxPrefix := findPrefixRange(items)
		if minPrefix == maxPrefix {
			spans = r.pushTie(spans, s, s.lo, s.hi)
			continue
		}
		d := newDigit(minPrefix, maxPrefix, min(radixBits, bits.Len(uint(len(items)))-3))
		counts := worker.counts.Resize(d.buckets)
		d.count(items, counts)
		var start uint32
		for bucket, count := range counts {
			counts[bucket], start = start, start+count
		}
		d.scatter(items, r.scratch[s.lo:s.hi], counts)
		copy(items, r.scratch[s.lo:s.hi])
		spans = r.pushBuckets(spans, s, counts)
	}
	worker.spans = spans
}

func (r *radixSorter) sortByComparison(items []item, first int) {
	slices.SortFunc(items, func(a, b item) int {
		for key := first; key < len(r.keys); key++ {
			if order := r.keys[key].compare(r.columns[key], a.row, r.columns[key], b.row); order != 0 {
				return order
			}
		}
		return cmp.Compare(a.row, b.row)
	})
}

func insertionSort(items []item) {
	for i := 1; i < len(items); i++ {
		next, position := items[i], i
		for ; position > 0 && items[position-1].prefix > next.prefix; position-- {
			items[position] = items[position-1]
		}
		items[position] = next
	}
}

func findPrefixRange(items []item) (minPrefix, maxPrefix uint64) {
	minPrefix = math.MaxUint64
	for i := range items {
		minPrefix, maxPrefix = min(minPrefix, items[i].prefix), max(maxPrefix, items[i].prefix)
	}
	return minPrefix, maxPrefix
}

// digit extracts the leading bits of a prefix's offset from minPrefix.
type digit struct {
	minPrefix uint64
	shift     uint
	buckets   int
}

func newDigit(minPrefix, maxPrefix uint64, width int) digit {
	shift := uint(max(0, bits.Len64(maxPrefix-minPrefix)-width))
	return digit{minPrefix: minPrefix, shift: shift, buckets: int((maxPrefix-minPrefix)>>shift) + 1}
}

func (d digit) count(items []item, counts []uint32) {
	clear(counts)
	for i := range items {
		counts[(items[i].prefix-d.minPrefix)>>(d.shift&63)]++
	}
}

// scatter copies each item to the position in to that next holds for its bucket, and advances that position.
func (d digit) scatter(items, to []item, next []uint32) {
	for _, it := range items {
		cursor := &next[(it.prefix-d.minPrefix)>>(d.shift&63)]
		to[*cursor] = it
		*cursor++
	}
}
