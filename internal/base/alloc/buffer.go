package alloc

import (
	"math/bits"
	"unsafe"
)

// A Buffer's size class is a power of two bytes. Arrays above maxRetainedBytes and up to maxPooledBytes are reused between queries,
// since the page faults of a new array cost more than the work done in it.
const (
	maxRetainedBytes = 32 << 10
	maxPooledClass   = 26
	maxPooledBytes   = 1 << maxPooledClass
	minArrayBytes    = 128
)

// Buffer is a growable array in pooled memory. T must not contain pointers, which the invariants tag checks.
type Buffer[T any] []T

func getElementSize[T any]() int {
	var element T
	return int(unsafe.Sizeof(element))
}

func getSizeClass(bytes int) int { return bits.Len(uint(max(bytes, minArrayBytes) - 1)) }

func acquireArray[T any](p *sizeClassPool, n int) []T {
	bytes := n * getElementSize[T]()
	if class := getSizeClass(bytes); class <= maxPooledClass {
		bytes = 1 << class
	}
	return acquireBytes[T](p, bytes)[:n]
}

func releaseArray[T any](p *sizeClassPool, buffer []T) {
	if bytes := cap(buffer) * getElementSize[T](); bytes > 0 && bytes <= maxPooledBytes {
		releaseBytes(p, buffer, 1<<getSizeClass(bytes))
	}
}

// Resize sets the length of b to n and returns it. Existing elements are preserved, and new ones are uninitialized.
// Earlier slices of b become invalid.
func (b *Buffer[T]) Resize(n int) []T {
	if n > cap(*b) {
		b.grow(n)
	}
	*b = (*b)[:n]
	return *b
}

func (b *Buffer[T]) grow(n int) {
	grown := acquireArray[T](&uninitializedPool, b.getCapacityFor(n))
	copy(grown, *b)
	releaseArray(&uninitializedPool, *b)
	*b = grown
}

func (b Buffer[T]) getCapacityFor(n int) int {
	if n <= cap(b) {
		return cap(b)
	}
	if class := getSizeClass(n * getElementSize[T]()); class <= maxPooledClass {
		return 1 << class / getElementSize[T]()
	}
	return max(n, cap(b)+cap(b)/2)
}

// Extend is Resize for an n of at least b's length, with zeros for the new elements.
func (b *Buffer[T]) Extend(n int) {
	oldLength := len(*b)
	clear(b.Resize(n)[oldLength:])
}

// Bytes returns the capacity of b in bytes after Resize(n), or its current capacity if n elements fit.
func (b Buffer[T]) Bytes(n int) int64 { return int64(b.getCapacityFor(n)) * int64(getElementSize[T]()) }

// Release empties b, and returns its memory to the pool if it exceeds maxRetainedBytes.
func (b *Buffer[T]) Release() {
	*b = (*b)[:0]
	if cap(*b)*getElementSize[T]() > maxRetainedBytes {
		releaseArray(&uninitializedPool, *b)
		*b = nil
	}
}

// AcquireZeros returns n zeros, without clearing memory if an earlier query has released an array of that size class.
func AcquireZeros(n int) []uint32 { return acquireArray[uint32](&zeroedPool, n) }

// ReleaseZeros returns an array from AcquireZeros to the pool. The caller must have reset every element to zero.
func ReleaseZeros(zeros []uint32) { releaseArray(&zeroedPool, zeros) }
