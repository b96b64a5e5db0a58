package aggregate

import (
	"context"
	"math/bits"
	"slices"
	"sync"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const (
	// A grouping has a partition for each groupsPerPartition groups, so that one fits in a core's cache, up to 1<<maxCachePartitionBits.
	// With more, a batch would have too few rows for each.
	groupsPerPartition    = 1 << 15
	maxCachePartitionBits = 6
	// It also has four partitions for each worker, up to 1<<maxPartitionBits.
	maxPartitionBits = 9
)

// partitioning assigns keys to partitions that each have a lock, to limit contention.
// A single key with a span is range-partitioned, which keeps it dense; other keys are hash-partitioned. Several narrow keys are packed
// into one first.
type partitioning struct {
	keys    []hashtable.Spec
	bits    int
	byRange bool
	shift   int
	locks   []paddedLock
}

type paddedLock struct {
	sync.Mutex
	_ [56]byte
}

func newPartitioning(keys []hashtable.Spec, workers, estimatedGroups int) *partitioning {
	cacheBits := min(bits.Len(uint(estimatedGroups/groupsPerPartition)), maxCachePartitionBits)
	p := &partitioning{keys: keys, bits: min(max(bits.Len(uint(4*workers-1)), cacheBits), maxPartitionBits)}
	if len(keys) == 1 && keys[0].Span > 0 {
		p.byRange, p.shift = true, max(0, bits.Len32(keys[0].Span-1)-p.bits)
	}
	if hashtable.NewPacker(keys) != nil {
		p.keys = []hashtable.Spec{{Type: value.Of(value.Int)}}
	}
	p.locks = make([]paddedLock, 1<<p.bits)
	return p
}

func (p *partitioning) count() int { return len(p.locks) }

// getKeySpecs describes the keys of one partition.
func (p *partitioning) getKeySpecs(partition int) []hashtable.Spec {
	if !p.byRange {
		return p.keys
	}
	return []hashtable.Spec{{Type: p.keys[0].Type, Lo: p.keys[0].Lo + uint32(partition<<p.shift), Span: 1 << p.shift}}
}

// router is one worker's scratch space for partitioning rows.
type router struct {
	packer     *hashtable.Packer
	used       bool
	probe      hashtable.Probe
	flat       vector.Vector
	partitions alloc.Buffer[uint32]
	order      alloc.Buffer[uint32]
	offsets    alloc.Buffer[uint32] // into order, by partition
	pending    []int                // partitions
}

func (r *router) release() {
	if !r.used {
		return
	}
	r.used = false
	r.packer.Release()
	r.probe.Release()
	r.flat.Release()
	r.partitions.Release()
	r.order.Release()
}

// partitionRows sorts n rows by partition, for getRows, and returns their keys in the partitions' encoding.
func (r *router) partitionRows(p *partitioning, keys []*vector.Vector, n int) []*vector.Vector {
	r.used, keys = true, r.packer.Pack(keys, n)
	var partitions []uint32
	if p.byRange {
		partitions = r.partitions.Resize(n)
		key, lo := keys[0].Flatten(&r.flat), p.keys[0].Lo
		if key.PhysicalType == vector.Nodes {
			assignRangePartitions(partitions, key.IDs[:n], lo, p.shift)
		} else {
			assignRangePartitions(partitions, key.Ints[:n], lo, p.shift)
		}
		for i, null := range key.Nulls {
			if null && i < n {
				partitions[i] = 0
			}
		}
	} else {
		partitions = hashtable.AssignPartitions(keys, n, p.bits, &r.probe)
	}
	_ = vector.GroupRows(context.Background(), partitions, r.offsets.Resize(p.count()+2), r.order.Resize(n)) // fails only if canceled
	return keys
}

func assignRangePartitions[T uint32 | int64](partitions []uint32, keys []T, lo uint32, shift int) {
	for i, key := range keys {
		partitions[i] = (uint32(key) - lo) >> (shift & 31)
	}
}

func (r *router) getRows(partition int) []uint32 {
	return r.order[r.offsets[partition]:r.offsets[partition+1]]
}

// forEachPartition calls process, under the partition's lock, for each partition that has rows. It prefers unlocked partitions.
func (r *router) forEachPartition(p *partitioning, process func(partition int, rows []uint32) error) error {
	r.pending = r.pending[:0]
	for partition := range p.count() {
		if len(r.getRows(partition)) > 0 {
			r.pending = append(r.pending, partition)
		}
	}
	processAndUnlock := func(partition int) error {
		defer p.locks[partition].Unlock()
		return process(partition, r.getRows(partition))
	}
	for len(r.pending) > 0 {
		i := slices.IndexFunc(r.pending, func(partition int) bool { return p.locks[partition].TryLock() })
		if i < 0 {
			i = 0
			p.locks[r.pending[0]].Lock()
		}
		partition, last := r.pending[i], len(r.pending)-1
		r.pending[i], r.pending = r.pending[last], r.pending[:last]
		if err := processAndUnlock(partition); err != nil {
			return err
		}
	}
	return nil
}
