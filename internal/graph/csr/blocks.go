package csr

import (
	"context"
	"math/bits"
	"slices"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
)

// Layout specifies what BuildFromBlocks computes.
type Layout uint8

// The layouts.
const (
	SortedLists   Layout = iota // a complete CSR
	UnsortedLists               // each list keeps the order of the blocks
	OffsetsOnly
	LayoutCount
)

// BlockInput is an edge list in blocks, whose Ends are node IDs and whose Rows are explicit.
type BlockInput struct {
	Blocks    []Edges
	Near      int       // the end by which the edges are grouped
	Bases     [2]uint32 // the first node ID of the table at each end
	NodeCount int       // the size of the near table
	Layout    Layout
}

// blockSorter is a two-pass radix sort. The first pass partitions the edges into buckets of consecutive near nodes, and the second
// is a counting sort of each bucket, which fits in the CPU cache.
type blockSorter struct {
	BlockInput
	*CSR
	shift  int
	starts []uint32 // by bucket: the index of its first edge
	keys   []uint32 // by edge, after the first pass: the position of its near node
}

// bucketScratch is one worker's state in the second pass.
type bucketScratch struct {
	pairs     alloc.Buffer[uint64] // target<<32 | row
	unsorted  []uint32             // the nodes with several edges
	maxDegree uint32
}

// BuildFromBlocks returns the CSR of in, allocated in arena. Unlike an Index, it builds one direction without the other.
func BuildFromBlocks(ctx context.Context, arena *Arena, threads int, in BlockInput) (*CSR, error) {
	const bucketBits, minShift = 8, 10
	s := &blockSorter{BlockInput: in, CSR: &CSR{}, shift: max(bits.Len(uint(in.NodeCount))-bucketBits, minShift)}
	edgeCount := 0
	for i := range in.Blocks {
		edgeCount += in.Blocks[i].Len()
	}
	threads = min(threads, (8*edgeCount+in.NodeCount)/(2*taskSize)+1)
	temporary := arena.NewSibling()
	defer temporary.Close()
	var err error
	allocate := func(from *Arena, n int) (array []uint32) {
		if err == nil {
			array, err = from.Alloc(n)
		}
		return array
	}
	if s.Offsets, s.keys = allocate(arena, in.NodeCount+1), allocate(temporary, edgeCount); in.Layout != OffsetsOnly {
		s.Targets, s.Rows = allocate(arena, edgeCount), allocate(arena, edgeCount)
	}
	if err != nil {
		return nil, err
	}
	if err := s.partition(ctx, threads); err != nil {
		return nil, err
	}
	s.Offsets[in.NodeCount] = uint32(edgeCount)
	return s.CSR, s.sortBuckets(ctx, arena, threads)
}

// partition is the first pass. It is stable: each of partCount workers has a range of blocks and its own cursor in every bucket.
func (s *blockSorter) partition(ctx context.Context, partCount int) error {
	bucketCount, shift := s.NodeCount>>s.shift+1, s.shift&31
	nearBase, farBase := s.Bases[s.Near], s.Bases[1-s.Near]
	cursors := make([][]uint32, partCount)
	forEachBlock := func(visit func(cursor []uint32, block *Edges)) error {
		return parallel.For(ctx, partCount, partCount, func(_, part int) error {
			for i := len(s.Blocks) * part / partCount; i < len(s.Blocks)*(part+1)/partCount; i++ {
				if err := errs.CheckCanceled(ctx); err != nil {
					return err
				}
				visit(cursors[part], &s.Blocks[i])
			}
			return nil
		})
	}
	for part := range cursors {
		cursors[part] = make([]uint32, bucketCount)
	}
	err := forEachBlock(func(counts []uint32, block *Edges) {
		for _, id := range block.Ends[s.Near] {
			counts[(id-nearBase)>>shift]++
		}
	})
	if err != nil {
		return err
	}
	s.starts = make([]uint32, bucketCount+1)
	for bucket := range bucketCount {
		index := s.starts[bucket]
		for _, cursor := range cursors {
			cursor[bucket], index = index, index+cursor[bucket]
		}
		s.starts[bucket+1] = index
	}
	return forEachBlock(func(cursor []uint32, block *Edges) {
		keys, targets, rows, far := s.keys, s.Targets, s.Rows, block.Ends[1-s.Near]
		for i, id := range block.Ends[s.Near] {
			key := id - nearBase
			index := cursor[key>>shift]
			cursor[key>>shift], keys[index] = index+1, key
			if targets != nil {
				targets[index], rows[index] = far[i]-farBase, block.Rows[i]
			}
		}
	})
}

func (s *blockSorter) sortBuckets(ctx context.Context, arena *Arena, threads int) error {
	bucketCount, maxBucketSize := len(s.starts)-1, uint32(0)
	for bucket := range bucketCount {
		maxBucketSize = max(maxBucketSize, s.starts[bucket+1]-s.starts[bucket])
	}
	scratchBytes := 8 * min(int64(maxBucketSize)*int64(threads), int64(len(s.keys)))
	if err := arena.Memory.Grow(scratchBytes, arena.Consumer); err != nil {
		return err
	}
	defer arena.Memory.Shrink(scratchBytes)
	scratch := make([]bucketScratch, threads)
	err := parallel.For(ctx, threads, bucketCount, func(worker, bucket int) error {
		s.sortBucket(bucket, &scratch[worker])
		return nil
	})
	for i := range scratch {
		s.MaxDegree = max(s.MaxDegree, int(scratch[i].maxDegree))
		scratch[i].pairs.Release()
	}
	return err
}

func (s *blockSorter) sortBucket(bucket int, scratch *bucketScratch) {
	from, to, firstNode := s.starts[bucket], s.starts[bucket+1], uint32(bucket<<s.shift)
	keys, offsets := s.keys[from:to], s.Offsets[firstNode:min((bucket+1)<<s.shift, s.NodeCount)]
	clear(offsets)
	unsorted, maxDegree, needsSort := scratch.unsorted[:0], scratch.maxDegree, s.Layout == SortedLists
	for _, key := range keys {
		degree := offsets[key-firstNode] + 1
		offsets[key-firstNode], maxDegree = degree, max(maxDegree, degree)
		if needsSort && degree == 2 {
			unsorted = append(unsorted, key-firstNode)
		}
	}
	scratch.unsorted, scratch.maxDegree = unsorted, maxDegree
	// Each offset becomes the end of its list, and then moves back to the start as the list is filled.
	end := from
	for i, degree := range offsets {
		end += degree
		offsets[i] = end
	}
	if s.Layout == OffsetsOnly {
		if len(offsets) > 0 {
			copy(offsets[1:], offsets)
			offsets[0] = from
		}
		return
	}
	scratch.pairs = scratch.pairs[:0]
	pairs, targets, rows := scratch.pairs.Resize(len(keys)), s.Targets[from:to], s.Rows[from:to]
	for i, key := range slices.Backward(keys) {
		index := offsets[key-firstNode] - 1
		offsets[key-firstNode], pairs[index-from] = index, uint64(targets[i])<<32|uint64(rows[i])
	}
	for _, node := range unsorted {
		listEnd := to
		if int(node)+1 < len(offsets) {
			listEnd = offsets[node+1]
		}
		slices.Sort(pairs[offsets[node]-from : listEnd-from])
	}
	for i, pair := range pairs {
		targets[i], rows[i] = uint32(pair>>32), uint32(pair)
	}
}
