package csr

import (
	"context"
	"slices"
	"sync/atomic"
)

// scatterNearlySorted builds direction near in one pass if the edge list consists of long runs in that order, as when a writer
// reorders the batches of a sorted table. Only the lists that span two runs then need sorting. Otherwise it returns nil.
func (x *Index) scatterNearlySorted(ctx context.Context, near int, need Need) (*CSR, error) {
	if x.list == nil || !x.isNearlySorted(near) {
		return nil, nil
	}
	c, isSorted, err := x.scatterAndSort(ctx, near, need)
	if !isSorted || err != nil {
		x.freeUnusedArrays()
		return nil, err
	}
	return c, nil
}

// scatterAndSort scatters the edge list by direction, and sorts the lists if that is cheap. isSorted reports whether they ascend.
func (x *Index) scatterAndSort(ctx context.Context, direction int, need Need) (c *CSR, isSorted bool, err error) {
	if c, err = x.scatterList(ctx, direction, need); err != nil {
		return nil, false, err
	}
	if isSorted = x.sortsInOnePass(direction); !isSorted && x.isNearlySorted(direction) {
		isSorted, err = c.sortLists(ctx, x.threads)
	}
	return c, isSorted, err
}

// isNearlySorted reports whether nearly all of a sample of short ranges of x.list are in the order of direction.
func (x *Index) isNearlySorted(direction int) bool {
	const sampleCount, sampleLength, maxUnsortedCount = 64, 64, 4
	near, far := x.list.Ends[direction], x.list.Ends[1-direction]
	if len(near) < taskSize {
		return false
	}
	unsortedCount := 0
	for i := range sampleCount {
		from := (len(near) - sampleLength) / sampleCount * i
		if isSorted, _ := checkPairsSorted(near[from:][:sampleLength], far[from:]); !isSorted {
			unsortedCount++
		}
	}
	return unsortedCount <= maxUnsortedCount
}

// sortLists sorts the unsorted lists of c. It returns false, and leaves c unsorted, if another counting sort would be faster.
func (c *CSR) sortLists(ctx context.Context, threads int) (bool, error) {
	var remainingEdges atomic.Int64
	remainingEdges.Store(int64(len(c.Targets) / 16))
	err := forEachRange(ctx, threads, len(c.Targets), func(_, from, to int) {
		// A task sorts the lists that start in its range.
		node, _ := slices.BinarySearch(c.Offsets, uint32(from))
		for ; int(c.Offsets[node]) < to && remainingEdges.Load() >= 0; node++ {
			start, end := c.Offsets[node], c.Offsets[node+1]
			switch {
			case slices.IsSorted(c.Targets[start:end]):
			case end-start > taskSize: // the sort would delay a cancellation
				remainingEdges.Store(-1)
			case remainingEdges.Add(-int64(end-start)) >= 0:
				c.sortRange(start, end)
			}
		}
	})
	return remainingEdges.Load() >= 0, err
}

// sortRange sorts the edges [start, end) by target, then row.
func (c *CSR) sortRange(start, end uint32) {
	targets := c.Targets[start:end]
	if c.Rows == nil {
		slices.Sort(targets)
		return
	}
	rows, pairs := c.Rows[start:end], make([]uint64, len(targets))
	for i := range pairs {
		pairs[i] = uint64(targets[i])<<32 | uint64(rows[i])
	}
	slices.Sort(pairs)
	for i, pair := range pairs {
		targets[i], rows[i] = uint32(pair>>32), uint32(pair)
	}
}
