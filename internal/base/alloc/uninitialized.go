// Package alloc allocates large arrays, whose cost is mostly that of zeroing them and of their page faults.
package alloc

import (
	"strings"
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/testknobs"
)

const (
	// maxZeroedBytes is the size up to which zeroing an array costs less than avoiding it.
	maxZeroedBytes = 32 << 10
	// minHugePageBytes is the size from which an array can fill enough of a huge page to justify one.
	minHugePageBytes = 1 << 20
)

// Uninitialized returns an array of length elements with arbitrary contents. The caller must write each element before reading it.
func Uninitialized[T byte | int32 | uint32 | int64 | float64](length int) []T {
	var array []T
	if size := length * getElementSize[T](); size <= maxZeroedBytes {
		array = make([]T, length)
	} else {
		// A strings.Builder is the standard library's only way to allocate memory without zeroing it.
		var builder strings.Builder
		builder.Grow(size)
		builder.WriteByte(0)
		data := unsafe.StringData(builder.String())
		if size >= minHugePageBytes {
			adviseHugePages(uintptr(unsafe.Pointer(data)), uintptr(builder.Cap()))
		}
		array = unsafe.Slice((*T)(unsafe.Pointer(data)), length)
	}
	if testknobs.CheckInvariants {
		poison(array)
	}
	return array
}
