package keyindex

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const (
	// cancelCheckInterval is the number of keys processed between two cancellation checks.
	cancelCheckInterval = 1 << 15
	// maxEntriesPerKey is the array size per key above which a hash table is the smaller index.
	maxEntriesPerKey = 4
	// minParallelKeys is the number of keys from which several workers fill a hash table.
	minParallelKeys = 1 << 16
)

// Builder collects a table's keys, in any order, and then indexes them.
type Builder struct {
	// Threads is the most workers that Finish uses.
	Threads int

	x        *Index
	consumer string

	mu             sync.Mutex
	minKey, maxKey int64
	isSequential   bool // every integer key so far is its position plus the same constant
	started        bool
	chunks         []chunk
}

// chunk is the bytes of consecutive string keys.
type chunk struct {
	first int
	bytes []byte
}

// NewBuilder starts an index of n keys of type t. Its memory stays charged until Index.Close or Abandon.
func NewBuilder(t value.Type, n int, memory *budget.Account, consumer string) (*Builder, error) {
	x := &Index{memory: memory, unsigned: IsUnsigned(t)}
	b := &Builder{x: x, consumer: consumer, minKey: math.MaxInt64, maxKey: math.MinInt64, isSequential: true}
	x.keys.Len = n
	var err error
	switch {
	case t.Kind == value.Int || x.unsigned:
		x.keys.PhysicalType = vector.Ints
		if err = b.reserve(8 * int64(n)); err == nil {
			x.keys.Ints = alloc.Uninitialized[int64](n)
		}
	case t.Kind == value.String:
		x.keys.PhysicalType = vector.Strings
		if err = b.reserve(8 * int64(n)); err == nil {
			x.keys.Texts = &vector.Texts{Offsets: alloc.Uninitialized[int64](n + 1)}
		}
	default:
		if err = b.reserve(value.SizeBytes * int64(n)); err == nil {
			x.keys.Values = make([]value.Value, n)
		}
	}
	return b, err
}

func (b *Builder) reserve(bytes int64) error {
	err := b.x.memory.Grow(bytes, b.consumer)
	if err == nil {
		b.x.bytes.Add(bytes)
	}
	return err
}

func (b *Builder) release(bytes int64) {
	b.x.memory.Shrink(bytes)
	b.x.bytes.Add(-bytes)
}

// Abandon releases the memory of a failed build.
func (b *Builder) Abandon() { b.x.Close() }

// Put sets the keys from position first on. They are of the builder's type. It is safe for concurrent use.
func (b *Builder) Put(first int, keys *vector.Vector) error {
	if keys.Len == 0 {
		return nil
	}
	keys = keys.Flatten(new(vector.Vector))
	stored := &b.x.keys
	if stored.PhysicalType == vector.Boxed {
		return b.putValues(first, keys)
	}
	if b.x.unsigned {
		boxed := keys
		keys = new(vector.Vector)
		keys.Reset(vector.Ints, boxed.Len)
		nulls := keys.MakeNulls()
		for i := range nulls {
			bits, ok := b.x.toStoredInt(boxed.Value(i))
			keys.Ints[i], nulls[i] = bits, !ok
		}
	}
	if vector.AnyTrue(keys.Nulls) {
		if err := b.putNulls(first, keys.Nulls); err != nil {
			return err
		}
	}
	if stored.PhysicalType == vector.Strings {
		return b.putStrings(first, keys)
	}
	b.putInts(first, keys)
	return nil
}

func (b *Builder) putNulls(first int, nulls []bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	stored := &b.x.keys
	if stored.Nulls == nil {
		if err := b.reserve(int64(stored.Len)); err != nil {
			return err
		}
		stored.Nulls = make([]bool, stored.Len)
	}
	copy(stored.Nulls[first:], nulls)
	return nil
}

func (b *Builder) putInts(first int, keys *vector.Vector) {
	copy(b.x.keys.Ints[first:], keys.Ints)
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	start := keys.Ints[0] - int64(first)
	var deviation int64
	for i, key := range keys.Ints {
		if keys.Nulls != nil && keys.Nulls[i] {
			deviation = 1
			continue
		}
		low, high = min(low, key), max(high, key)
		deviation |= key - int64(first+i) - start
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.minKey, b.maxKey = min(b.minKey, low), max(b.maxKey, high)
	b.isSequential = b.isSequential && deviation == 0 && (!b.started || b.x.minKey == start)
	b.x.minKey, b.started = start, true
}

// putStrings stores lengths in Offsets; concatenateChunks converts them to offsets.
func (b *Builder) putStrings(first int, keys *vector.Vector) error {
	lengths := b.x.keys.Texts.Offsets[first+1:][:keys.Len]
	all, offsets, isContiguous := keys.ContiguousStrings()
	isContiguous = isContiguous && keys.Nulls == nil
	var size int64
	for i := range lengths {
		switch {
		case isContiguous:
			lengths[i] = offsets[i+1] - offsets[i]
		case keys.IsNull(i):
			lengths[i] = 0
		default:
			lengths[i] = int64(len(keys.Str(i)))
		}
		size += lengths[i]
	}
	if err := b.reserve(size); err != nil {
		return err
	}
	bytes := alloc.Uninitialized[byte](int(size))[:0]
	if isContiguous {
		bytes = append(bytes, all[offsets[0]:offsets[keys.Len]]...)
	} else {
		for i, length := range lengths {
			if length > 0 {
				bytes = append(bytes, keys.Str(i)...)
			}
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.chunks = append(b.chunks, chunk{first, bytes})
	return nil
}

func (b *Builder) putValues(first int, keys *vector.Vector) error {
	var size int64
	for i := range keys.Len {
		key := keys.Value(i)
		b.x.keys.Values[first+i] = key
		size += key.Size()
	}
	return b.reserve(size)
}

// Copy sets keys [to, to+n) to keys [from, from+n) of other, which has the same type.
func (b *Builder) Copy(ctx context.Context, other *Index, from, to, n int) error {
	var keys vector.Vector
	for done := 0; done < n; done += cancelCheckInterval {
		if err := errs.CheckCanceled(ctx); err != nil {
			return err
		}
		other.Slice(from+done, from+min(n, done+cancelCheckInterval), &keys)
		if err := b.Put(to+done, &keys); err != nil {
			return err
		}
	}
	return nil
}

// Finish builds the index. It calls onDuplicate for each position whose key occurred before, with the latest earlier position.
func (b *Builder) Finish(ctx context.Context, onDuplicate func(x *Index, earlier, later uint32) error) (*Index, error) {
	x := b.x
	n := x.keys.Len
	span := uint64(b.maxKey) - uint64(b.minKey)
	var err error
	switch {
	case x.keys.PhysicalType == vector.Ints && b.isSequential && span < uint64(n):
		x.keys.Ints, x.distinct = nil, n
		b.release(8 * int64(n))
	case x.keys.PhysicalType == vector.Ints && b.minKey <= b.maxKey && span < maxEntriesPerKey*uint64(n)+blockSize:
		x.minKey = b.minKey
		err = b.fillArray(ctx, int(span)+1, onDuplicate)
	default:
		if err = b.concatenateChunks(ctx); err == nil {
			err = b.fillSlots(ctx, onDuplicate)
		}
	}
	return x, err
}

func (b *Builder) concatenateChunks(ctx context.Context) error {
	texts := b.x.keys.Texts
	if texts == nil {
		return nil
	}
	texts.Offsets[0] = 0
	if texts.Len() > 0 {
		b.x.width = texts.Offsets[1]
	}
	for i := range texts.Len() {
		if i%(16*cancelCheckInterval) == 0 && ctx.Err() != nil {
			return errs.CheckCanceled(ctx)
		}
		if texts.Offsets[i+1] != b.x.width {
			b.x.width = 0
		}
		texts.Offsets[i+1] += texts.Offsets[i]
	}
	size := texts.Offsets[texts.Len()]
	if err := b.reserve(size); err != nil {
		return err
	}
	texts.Bytes = alloc.Uninitialized[byte](int(size))
	err := parallel.For(ctx, b.Threads, len(b.chunks), func(_, i int) error {
		copy(texts.Bytes[texts.Offsets[b.chunks[i].first]:], b.chunks[i].bytes)
		return nil
	})
	b.chunks = nil
	b.release(size)
	return err
}

// allocateTable allocates n entries, all set to empty.
func (b *Builder) allocateTable(ctx context.Context, n int, empty uint32) ([]uint32, error) {
	if err := b.reserve(4 * int64(n)); err != nil {
		return nil, err
	}
	table := alloc.Uninitialized[uint32](n)
	for from := 0; from < n; from += 16 * cancelCheckInterval {
		if err := errs.CheckCanceled(ctx); err != nil {
			return nil, err
		}
		vector.Fill(table[from:min(n, from+16*cancelCheckInterval)], empty)
	}
	return table, nil
}

func (b *Builder) fillArray(ctx context.Context, size int, onDuplicate func(*Index, uint32, uint32) error) (err error) {
	x := b.x
	if x.array, err = b.allocateTable(ctx, size+1, vector.NoRow); err != nil {
		return err
	}
	for i, key := range x.keys.Ints {
		if i%cancelCheckInterval == 0 && ctx.Err() != nil {
			return errs.CheckCanceled(ctx)
		}
		if x.keys.Nulls != nil && x.keys.Nulls[i] {
			x.hasNulls = true
			continue
		}
		if earlier := x.array[key-x.minKey]; earlier == vector.NoRow {
			x.distinct++
		} else if err := onDuplicate(x, earlier, uint32(i)); err != nil {
			return err
		}
		x.array[key-x.minKey] = uint32(i)
	}
	return nil
}

func (b *Builder) fillSlots(ctx context.Context, onDuplicate func(*Index, uint32, uint32) error) (err error) {
	x := b.x
	n := x.keys.Len
	if x.hashed.slots, err = b.allocateTable(ctx, computeSlotCount(n), 0); err != nil {
		return err
	}
	x.hashed.positionMask = computePositionMask(n)
	if b.Threads > 1 && n >= minParallelKeys && x.keys.Nulls == nil && x.keys.Values == nil {
		if isUnique, err := b.fillSlotsInParallel(ctx); isUnique || err != nil {
			return err
		}
		clear(x.hashed.slots) // onDuplicate must see the keys in order
	}
	var hashes [blockSize]uint64
	var entries [blockSize]uint32
	for first := 0; first < n; first += blockSize {
		if first%cancelCheckInterval == 0 && ctx.Err() != nil {
			return errs.CheckCanceled(ctx)
		}
		block := hashes[:min(blockSize, n-first)]
		hashKeys(&x.keys, first, block)
		x.hashed.loadHomeSlots(block, entries[:])
		for i, hash := range block {
			position := uint32(first + i)
			if (x.keys.Nulls != nil || x.keys.Values != nil) && x.keys.IsNull(first+i) {
				x.hasNulls = true
				continue
			}
			slot := &x.hashed.slots[x.hashed.getHomeSlot(hash)]
			if *slot != 0 {
				slot = x.hashed.probe(hash, func(other uint32) bool { return value.Same(x.Key(other), x.Key(position)) })
			}
			if *slot == 0 {
				x.distinct++
			} else if err := onDuplicate(x, x.hashed.decodePosition(*slot), position); err != nil {
				return err
			}
			*slot = x.hashed.encodeEntry(hash, position)
		}
	}
	return nil
}

// fillSlotsInParallel inserts non-null keys by compare-and-swap. It stops at the first repeated key, and reports whether there was none.
func (b *Builder) fillSlotsInParallel(ctx context.Context) (isUnique bool, _ error) {
	x, table := b.x, &b.x.hashed
	var hasDuplicate atomic.Bool
	insert := func(hash uint64, position uint32) {
		for index := table.getHomeSlot(hash); ; index++ {
			if index == uint64(len(table.slots)) {
				index = 0
			}
			if atomic.CompareAndSwapUint32(&table.slots[index], 0, table.encodeEntry(hash, position)) {
				return
			}
			entry := atomic.LoadUint32(&table.slots[index])
			if entry^uint32(hash) <= table.positionMask && value.Same(x.Key(table.decodePosition(entry)), x.Key(position)) {
				hasDuplicate.Store(true)
				return
			}
		}
	}
	err := parallel.For(ctx, b.Threads, (x.Len()+cancelCheckInterval-1)/cancelCheckInterval, func(_, task int) error {
		var hashes [blockSize]uint64
		var homeSlots [blockSize]uint32
		end := min(x.Len(), (task+1)*cancelCheckInterval)
		for first := task * cancelCheckInterval; first < end && !hasDuplicate.Load(); first += blockSize {
			block := hashes[:min(blockSize, end-first)]
			hashKeys(&x.keys, first, block)
			table.prefetchHomeSlots(block, homeSlots[:])
			for i, hash := range block {
				insert(hash, uint32(first+i))
			}
		}
		return nil
	})
	if isUnique = !hasDuplicate.Load(); isUnique {
		x.distinct = x.Len()
	}
	return isUnique, err
}
