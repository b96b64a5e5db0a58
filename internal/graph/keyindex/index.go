// Package keyindex implements the primary-key index of a node table.
package keyindex

import (
	"math"
	"math/big"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// blockSize is the number of keys that each stage of a batched lookup processes.
const blockSize = 256

// Index maps keys to positions and back. It is immutable.
//
// Integer keys that are their position plus a constant need no memory at all, and nearly dense ones use an array.
// All others use a hash table.
type Index struct {
	keys     vector.Vector // by position: Ints, Strings in Texts, or Boxed
	minKey   int64         // the smallest integer key
	array    []uint32      // positions by key-minKey, followed by one vector.NoRow
	hashed   slotTable
	width    int64 // the length of every string key, such as a UUID, or 0: it saves the cache miss on the offsets
	unsigned bool  // the Ints are the bits of unsigned keys
	hasNulls bool
	distinct int

	memory *budget.Account
	bytes  atomic.Int64
}

// IsUnsigned reports whether a column holds unsigned integers that may be too large for an Int.
func IsUnsigned(t value.Type) bool {
	return t.Kind == value.Any && t.Arrow != nil && t.Arrow.ID() == arrow.UINT64
}

// Len returns the number of positions.
func (x *Index) Len() int { return x.keys.Len }

// Distinct returns the number of different keys, not counting null.
func (x *Index) Distinct() int { return x.distinct }

// HasNulls reports whether a key is null.
func (x *Index) HasNulls() bool { return x.hasNulls }

// Bytes returns the memory that the index holds.
func (x *Index) Bytes() int64 { return x.bytes.Load() }

// Close releases the index's memory reservation.
func (x *Index) Close() { x.memory.Shrink(x.bytes.Swap(0)) }

func (x *Index) isSequential() bool { return x.keys.PhysicalType == vector.Ints && x.keys.Ints == nil }

// Key returns the key at a position.
func (x *Index) Key(position uint32) value.Value {
	key := value.OfInt(x.minKey + int64(position))
	if !x.isSequential() {
		key = x.keys.Value(int(position))
	}
	if x.unsigned && !key.IsNull() && key.Int() < 0 {
		return value.OfDecimal(new(big.Int).SetUint64(uint64(key.Int())), 0)
	}
	return key
}

// Slice sets out to the keys at positions [from, to).
func (x *Index) Slice(from, to int, out *vector.Vector) {
	switch {
	case x.unsigned:
		out.Reset(vector.Boxed, to-from)
		for i := range out.Values {
			out.Values[i] = x.Key(uint32(from + i))
		}
	case x.isSequential():
		out.Reset(vector.Ints, to-from)
		for i := range out.Ints {
			out.Ints[i] = x.minKey + int64(from+i)
		}
	default:
		out.View(&x.keys, from, to)
	}
}

// Take sets out to the keys at positions. It returns false unless they are strings or signed integers.
func (x *Index) Take(positions []uint32, out *vector.Vector) bool {
	switch {
	case x.unsigned || x.keys.PhysicalType == vector.Boxed:
		return false
	case x.isSequential():
		out.Reset(vector.Ints, len(positions))
		keys, minKey := out.Ints[:len(positions)], x.minKey
		for i, position := range positions {
			keys[i] = minKey + int64(position)
		}
	default:
		out.Gather(&x.keys, positions)
	}
	return true
}

// Find writes the position of each key to positions, or vector.NoRow if no key equals it by Cypher's =.
// It is safe for concurrent use.
func (x *Index) Find(keys *vector.Vector, positions []uint32) {
	positions = positions[:keys.Len]
	switch {
	case keys.Len == 0:
		return
	case keys.Const:
		vector.Fill(positions, x.FindValue(keys.Value(0)))
		return
	case keys.PhysicalType == vector.Ints && x.keys.PhysicalType == vector.Ints && !x.unsigned:
		x.findInts(keys.Ints[:keys.Len], positions)
	case x.keys.PhysicalType == vector.Ints:
		x.findAsIntegers(keys, positions)
	case keys.PhysicalType == vector.Strings && x.keys.PhysicalType == vector.Strings:
		x.findStrings(keys, positions)
	default:
		for i := range positions {
			positions[i] = x.FindValue(keys.Value(i))
		}
		return
	}
	for i, null := range keys.Nulls {
		if null {
			positions[i] = vector.NoRow
		}
	}
}

// FindValue is Find for one key.
func (x *Index) FindValue(key value.Value) uint32 {
	switch x.keys.PhysicalType {
	case vector.Ints:
		if i, ok := x.toStoredInt(key); ok {
			return x.findInt(i)
		}
	case vector.Strings:
		if key.Kind() == value.String {
			return x.findString(key.Str(), xxh3.HashString(key.Str()))
		}
	default:
		return x.hashed.decodePosition(*x.hashed.probe(value.Hash(key), func(position uint32) bool {
			equal := value.Equal(x.keys.Values[position], key)
			return !equal.IsNull() && equal.Bool()
		}))
	}
	return vector.NoRow
}

// toStoredInt returns the representation of key in an integer index, or false if it has none.
func (x *Index) toStoredInt(key value.Value) (int64, bool) {
	switch key.Kind() {
	case value.Int:
		return key.Int(), !x.unsigned || key.Int() >= 0
	case value.Float:
		f := key.Float()
		if x.unsigned {
			return int64(uint64(f)), f == math.Trunc(f) && f >= 0 && f < math.MaxUint64
		}
		return int64(f), f == math.Trunc(f) && f >= math.MinInt64 && f < math.MaxInt64
	case value.Decimal:
		r := key.Rat()
		if x.unsigned {
			return int64(r.Num().Uint64()), r.IsInt() && r.Num().IsUint64()
		}
		return r.Num().Int64(), r.IsInt() && r.Num().IsInt64()
	}
	return 0, false
}

// findAsIntegers looks up numbers of any physical type in an integer index.
func (x *Index) findAsIntegers(keys *vector.Vector, positions []uint32) {
	var integers [blockSize]int64
	var valid [blockSize]bool
	for first := 0; first < len(positions); first += blockSize {
		found := positions[first:min(len(positions), first+blockSize)]
		for i := range found {
			integers[i], valid[i] = x.toStoredInt(keys.Value(first + i))
		}
		x.findInts(integers[:len(found)], found)
		for i := range found {
			if !valid[i] {
				found[i] = vector.NoRow
			}
		}
	}
}

func (x *Index) findInt(key int64) uint32 {
	if x.hashed.slots != nil {
		return x.hashed.decodePosition(*x.hashed.probe(hashInt(key), func(position uint32) bool { return x.keys.Ints[position] == key }))
	}
	var position [1]uint32
	x.findInts([]int64{key}, position[:])
	return position[0]
}

func (x *Index) findString(key string, hash uint64) uint32 {
	return x.hashed.decodePosition(*x.hashed.probe(hash, func(position uint32) bool { return x.keys.Texts.At(position) == key }))
}

func (x *Index) findInts(keys []int64, positions []uint32) {
	positions = positions[:len(keys)]
	low := x.minKey
	switch {
	case x.hashed.slots != nil:
		x.findHashedInts(keys, positions)
	case x.array != nil:
		array, last := x.array, uint64(len(x.array)-1)
		for i, key := range keys {
			positions[i] = array[min(uint64(key-low), last)]
		}
	default:
		n := uint64(x.keys.Len)
		for i, key := range keys {
			position := uint64(key - low)
			if position >= n {
				position = vector.NoRow
			}
			positions[i] = uint32(position)
		}
	}
}

func (x *Index) findHashedInts(keys []int64, positions []uint32) {
	var hashes [blockSize]uint64
	stored := x.keys.Ints
	for done := 0; done < len(keys); {
		// Relationship tables are often sorted in node order, in which case a merge avoids hashing.
		if done > 0 && !x.hasNulls {
			done += findSequentialInts(stored, positions[done-1], keys[done:], positions[done:])
		}
		block := keys[done:min(len(keys), done+blockSize)]
		found := positions[done:][:len(block)]
		for i, key := range block {
			hashes[i] = hashInt(key)
		}
		x.hashed.findCandidates(hashes[:len(block)], found)
		for i, position := range found {
			if position != vector.NoRow && stored[position] != block[i] {
				found[i] = x.findInt(block[i])
			}
		}
		done += len(block)
	}
}

// findSequentialInts matches keys by scanning stored forward from index, for as long as each key is within maxLookahead of
// the previous one. It returns the number matched.
func findSequentialInts(stored []int64, index uint32, keys []int64, positions []uint32) int {
	const maxLookahead = 32
	position := int(index)
	for i, key := range keys {
		end := min(position+maxLookahead, len(stored))
		for position < end && stored[position] != key {
			position++
		}
		if position >= end {
			return i
		}
		positions[i] = uint32(position)
	}
	return len(keys)
}
