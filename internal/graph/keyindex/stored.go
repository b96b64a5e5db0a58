package keyindex

import (
	"cmp"
	"context"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/graph/indexfile"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Header is the part of a stored index that is not an array.
type Header struct {
	Length, Distinct               int
	MinKey, Width                  int64
	IsString, IsUnsigned, HasNulls bool
}

// Export returns the index for storage. The header is nil unless the keys are integers or strings, which are flat arrays.
func (x *Index) Export() (*Header, indexfile.Arrays) {
	if x.keys.PhysicalType == vector.Boxed {
		return nil, nil
	}
	texts := cmp.Or(x.keys.Texts, new(vector.Texts))
	header := &Header{
		Length: x.Len(), Distinct: x.distinct, MinKey: x.minKey, Width: x.width, IsString: x.keys.Texts != nil, IsUnsigned: x.unsigned,
		HasNulls: x.hasNulls,
	}
	return header, indexfile.Arrays{
		"integers": indexfile.AsBytes(x.keys.Ints), "offsets": indexfile.AsBytes(texts.Offsets), "bytes": texts.Bytes,
		"nulls": vector.FlagBytes(x.keys.Nulls), "positions": indexfile.AsBytes(x.array), "slots": indexfile.AsBytes(x.hashed.slots),
	}
}

// Stored is an index in a file. It is safe for concurrent use.
type Stored struct {
	index             *Index // refers to the arrays, verified or not
	integers, offsets *indexfile.Array[int64]
	bytes, nulls      *indexfile.Array[byte]
	positions, slots  *indexfile.Array[uint32]
}

// OpenStored returns the index of keys of type t, whose arrays have names that start with prefix. It reads none of them.
func OpenStored(file *indexfile.File, prefix string, header Header, t value.Type) (_ *Stored, err error) {
	n := header.Length
	x := &Index{minKey: header.MinKey, width: header.Width, unsigned: header.IsUnsigned, hasNulls: header.HasNulls, distinct: header.Distinct}
	x.hashed.positionMask = computePositionMask(n)
	s := &Stored{index: x}
	if s.bytes, err = indexfile.GetArray[byte](file, prefix+"bytes", nil); err != nil {
		return nil, err
	}
	var failures [5]error
	s.integers, failures[0] = indexfile.GetArray[int64](file, prefix+"integers", nil)
	s.offsets, failures[1] = indexfile.GetArray(file, prefix+"offsets", indexfile.RequireOffsets[int64](len(s.bytes.Values)))
	s.nulls, failures[2] = indexfile.GetArray(file, prefix+"nulls", func(flags []byte, from, to int) bool {
		return slices.Max(flags[from:to]) <= 1
	})
	s.positions, failures[3] = indexfile.GetArray(file, prefix+"positions", func(positions []uint32, from, to int) bool {
		return !slices.ContainsFunc(positions[from:to], func(position uint32) bool { return int(position+1) > n })
	})
	s.slots, failures[4] = indexfile.GetArray(file, prefix+"slots", func(slots []uint32, from, to int) bool {
		return !slices.ContainsFunc(slots[from:to], func(entry uint32) bool { return int(entry&x.hashed.positionMask) > n })
	})
	if err := cmp.Or(failures[:]...); err != nil {
		return nil, err
	}
	x.array, x.hashed.slots = s.positions.Values, s.slots.Values
	x.keys = vector.Vector{PhysicalType: vector.Ints, Len: n, Ints: s.integers.Values}
	x.keys.Nulls = unsafe.Slice((*bool)(unsafe.Pointer(unsafe.SliceData(s.nulls.Values))), len(s.nulls.Values))
	isValid := (t.Kind == value.Int || IsUnsigned(t)) && (len(x.keys.Ints) == n || x.keys.Ints == nil && x.hashed.slots == nil)
	if header.IsString {
		x.keys.PhysicalType, x.keys.Ints = vector.Strings, nil
		x.keys.Texts = &vector.Texts{Offsets: s.offsets.Values, Bytes: s.bytes.Values}
		isValid = t.Kind == value.String && len(s.offsets.Values) == n+1 && x.hashed.slots != nil &&
			(x.width == 0 || n > 0 && x.width == int64(len(s.bytes.Values)/n))
	}
	if !isValid || n < 0 || x.unsigned != IsUnsigned(t) || x.keys.Nulls != nil && len(x.keys.Nulls) != n {
		return nil, indexfile.NewDamagedError("the arrays of %q do not match their header", prefix)
	}
	return s, nil
}

// HasNulls reports whether a key is null.
func (s *Stored) HasNulls() bool { return s.index.hasNulls }

// Load verifies every array, and returns the index, which is valid while the file is open.
func (s *Stored) Load(ctx context.Context, threads int) (*Index, error) {
	err := cmp.Or(s.integers.VerifyAll(ctx, threads), s.offsets.VerifyAll(ctx, threads), s.bytes.VerifyAll(ctx, threads),
		s.nulls.VerifyAll(ctx, threads), s.positions.VerifyAll(ctx, threads), s.slots.VerifyAll(ctx, threads))
	if err != nil {
		return nil, err
	}
	if s.slots.Values != nil && !slices.Contains(s.slots.Values, 0) {
		return nil, errNoEmptySlot
	}
	return s.index, nil
}

// errNoEmptySlot rejects a hash table in which a probe would not end.
var errNoEmptySlot = indexfile.NewDamagedError("a hash table has no empty slot")

// FindValue is Index.FindValue, and verifies only the blocks that it reads.
func (s *Stored) FindValue(key value.Value) (position uint32, err error) {
	x := s.index
	integer, isInteger := x.toStoredInt(key)
	switch isString := x.keys.Texts != nil; {
	case isString && key.Kind() == value.String:
		err = s.verifyProbe(xxh3.HashString(key.Str()))
	case isString || !isInteger:
	case x.hashed.slots != nil:
		err = s.verifyProbe(hashInt(integer))
	case x.array != nil:
		index := int(min(uint64(integer-x.minKey), uint64(len(x.array)-1)))
		err = s.positions.VerifyRange(index, index+1)
	}
	if err != nil {
		return vector.NoRow, err
	}
	return x.FindValue(key), nil
}

// Key is Index.Key, and verifies only the blocks that it reads.
func (s *Stored) Key(position uint32) (key value.Value, err error) {
	if s.nulls.Values != nil {
		err = s.nulls.VerifyRange(int(position), int(position)+1)
	}
	if err == nil && !s.index.isSequential() {
		err = s.verifyKey(int(position))
	}
	if err != nil {
		return key, err
	}
	return s.index.Key(position), nil
}

// verifyProbe verifies the slots and the keys that a probe for hash can read.
func (s *Stored) verifyProbe(hash uint64) error {
	table := &s.index.hashed
	for distance := range table.slots {
		index := (int(table.getHomeSlot(hash)) + distance) % len(table.slots)
		if err := s.slots.VerifyRange(index, index+1); err != nil || table.slots[index] == 0 {
			return err
		}
		if entry := table.slots[index]; entry^uint32(hash) <= table.positionMask {
			if err := s.verifyKey(int(table.decodePosition(entry))); err != nil {
				return err
			}
		}
	}
	return errNoEmptySlot
}

func (s *Stored) verifyKey(position int) error {
	if s.index.keys.Texts == nil {
		return s.integers.VerifyRange(position, position+1)
	}
	if err := s.offsets.VerifyRange(position, position+2); err != nil {
		return err
	}
	return s.bytes.VerifyRange(int(s.offsets.Values[position]), int(s.offsets.Values[position+1]))
}
