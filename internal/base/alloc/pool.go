package alloc

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/testknobs"
)

// subclassBits divides each power of two into 64 size classes, so that rounding up to one wastes under 2%.
const subclassBits = 6

// sizeClassPool holds free arrays by size class, up to 32 GiB.
type sizeClassPool [(35-subclassBits+1)<<subclassBits + 1]sync.Pool

var uninitializedPool, zeroedPool sizeClassPool

// roundToSizeClass returns the index and size of the smallest class of at least bytes. Every power of two is a class.
func roundToSizeClass(bytes int) (index, classBytes int) {
	shift := max(bits.Len(uint(bytes))-1-subclassBits, 0)
	steps := (bytes + 1<<shift - 1) >> shift
	return shift<<subclassBits + steps, steps << shift
}

// acquireBytes returns an array that occupies bytes. It reuses one from p if bytes is the size of a class.
func acquireBytes[T any](p *sizeClassPool, bytes int) []T {
	if testknobs.CheckInvariants {
		assertPointerFree[T]()
	}
	var start *int64
	if index, classBytes := roundToSizeClass(bytes); classBytes == bytes && index < len(p) {
		start, _ = p[index].Get().(*int64)
	}
	if start == nil {
		words := Uninitialized[int64]((bytes + 7) / 8)
		if start = &words[0]; p == &zeroedPool {
			clear(words)
		}
	}
	array := unsafe.Slice((*T)(unsafe.Pointer(start)), bytes/getElementSize[T]())
	if testknobs.CheckInvariants && p == &uninitializedPool {
		poison(array)
	}
	return array
}

// releaseBytes returns array, which acquireBytes allocated with the size classBytes, to p.
func releaseBytes[T any](p *sizeClassPool, array []T, classBytes int) {
	index, _ := roundToSizeClass(classBytes)
	p[index].Put((*int64)(unsafe.Pointer(unsafe.SliceData(array))))
}

// PooledLength returns the length of the array that AcquirePooled(n) returns.
func PooledLength(n int) int {
	_, classBytes := roundToSizeClass(4 * n)
	return classBytes / 4
}

// AcquirePooled returns at least n uninitialized values, reusing a released array if possible. n must be positive.
// It suits arrays that never grow: unlike a Buffer, it wastes under 2%.
func AcquirePooled(n int) []uint32 {
	return acquireBytes[uint32](&uninitializedPool, 4*PooledLength(n))
}

// ReleasePooled makes an array from AcquirePooled available for reuse. All its slices become invalid.
func ReleasePooled(array []uint32) { releaseBytes(&uninitializedPool, array, 4*cap(array)) }
