package output

import (
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/alloc"
)

// recyclingAllocator reuses the buffers of released batches. A long export would otherwise fault in as much memory as it writes,
// until the heap is large enough for a garbage collection.
type recyclingAllocator struct{}

const wordBytes = 4

func (recyclingAllocator) Allocate(size int) []byte {
	words := alloc.AcquirePooled(size/wordBytes + 1)
	buffer := unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), wordBytes*len(words))[:size]
	clear(buffer)
	return buffer
}

func (a recyclingAllocator) Reallocate(size int, buffer []byte) []byte {
	resized := a.Allocate(size)
	copy(resized, buffer)
	a.Free(buffer)
	return resized
}

func (recyclingAllocator) Free(buffer []byte) {
	if cap(buffer) > 0 {
		alloc.ReleasePooled(unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(buffer))), cap(buffer)/wordBytes))
	}
}
