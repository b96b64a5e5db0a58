package indexfile

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/parallel"
)

// Element is a type of which every bit pattern is a valid value.
type Element interface {
	~int8 | ~uint8 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~float32 | ~float64
}

func getElementSize[T Element]() int { return int(unsafe.Sizeof(T(0))) }

// AsBytes returns the memory of values, without copying it.
func AsBytes[T Element](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*getElementSize[T]())
}

// Validator reports whether values[from:to], a non-empty range, satisfies the invariants on which an array's readers rely.
// A checksum detects only accidental damage, and kernels without bounds checks must be safe with any file.
type Validator[T Element] func(values []T, from, to int) bool

// RequireBelow returns a Validator of values that are less than limit.
func RequireBelow(limit int) Validator[uint32] {
	return func(values []uint32, from, to int) bool { return int(slices.Max(values[from:to])) < limit }
}

// RequireOffsets returns a Validator of values that ascend from 0 to total.
func RequireOffsets[T uint32 | int64](total int) Validator[T] {
	return func(values []T, from, to int) bool {
		return values[from] >= 0 && int(values[to-1]) <= total && slices.IsSorted(values[max(from-1, 0):to]) &&
			(from > 0 || values[0] == 0) && (to < len(values) || int(values[to-1]) == total)
	}
}

// Array is an array of a File, with a record of its verified blocks. It is safe for concurrent use.
type Array[T Element] struct {
	// Values is read-only, and nil if the array is empty. An element must be verified before it is read.
	Values []T

	file        *File
	name        string
	extent      extent
	validator   Validator[T]
	isVerified  []atomic.Bool // by block
	allVerified atomic.Bool
}

// GetArray returns the array name of f, without reading it. validator may be nil.
func GetArray[T Element](f *File, name string, validator Validator[T]) (*Array[T], error) {
	e, found := f.manifest.Arrays[name]
	if !found || e.Length%getElementSize[T]() != 0 {
		return nil, NewDamagedError("the array %q is missing or has the wrong length", name)
	}
	a := &Array[T]{file: f, name: name, extent: e, validator: validator, isVerified: make([]atomic.Bool, countBlocks(e.Length))}
	if e.Length > 0 {
		a.Values = unsafe.Slice((*T)(unsafe.Pointer(&f.data[e.Offset])), e.Length/getElementSize[T]())
	}
	return a, nil
}

// LoadArray returns the values of the array name of f, all verified. validator may be nil.
func LoadArray[T Element](ctx context.Context, f *File, threads int, name string, validator Validator[T]) ([]T, error) {
	a, err := GetArray(f, name, validator)
	if err == nil {
		err = a.VerifyAll(ctx, threads)
	}
	if err != nil {
		return nil, err
	}
	return a.Values, nil
}

// VerifyRange verifies the blocks that hold Values[from:to].
func (a *Array[T]) VerifyRange(from, to int) error {
	if from < 0 || from > to || to > len(a.Values) {
		return NewDamagedError("the array %q has no elements %d to %d", a.name, from, to)
	}
	for block := from * getElementSize[T]() / blockBytes; block < countBlocks(to*getElementSize[T]()); block++ {
		if err := a.verifyBlock(block); err != nil {
			return err
		}
	}
	return nil
}

// VerifyAll verifies every block, on up to threads workers.
func (a *Array[T]) VerifyAll(ctx context.Context, threads int) error {
	const blocksPerTask = 32
	if a.allVerified.Load() {
		return nil
	}
	taskLength := blocksPerTask * blockBytes / getElementSize[T]()
	err := parallel.For(ctx, threads, (len(a.Values)+taskLength-1)/taskLength, func(_, task int) error {
		return a.VerifyRange(task*taskLength, min((task+1)*taskLength, len(a.Values)))
	})
	if err == nil {
		a.allVerified.Store(true)
	}
	return err
}

func (a *Array[T]) verifyBlock(block int) error {
	if a.isVerified[block].Load() {
		return nil
	}
	e, data := a.extent, a.file.data
	from, to := block*blockBytes, min((block+1)*blockBytes, e.Length)
	checksum := binary.NativeEndian.Uint64(data[e.Offset+e.Length+8*block:])
	if a.file.manifest.computeChecksum(data[e.Offset+from:e.Offset+to], e.Offset+from) != checksum {
		return NewDamagedError("block %d of the array %q fails its checksum", block, a.name)
	}
	if a.validator != nil && !a.validator(a.Values, from/getElementSize[T](), to/getElementSize[T]()) {
		return NewDamagedError("block %d of the array %q has an invalid value", block, a.name)
	}
	a.isVerified[block].Store(true)
	return nil
}

// LoadJSON decodes the array name of f, which holds JSON, into target.
func LoadJSON(ctx context.Context, f *File, name string, target any) error {
	text, err := LoadArray[byte](ctx, f, 1, name, nil)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, target); err != nil {
		return NewDamagedError("the array %q is malformed: %v", name, err)
	}
	return nil
}
