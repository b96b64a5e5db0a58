package alloc

import (
	"runtime"
	"testing"
	"unsafe"
)

func TestUninitializedArraysAreAlignedAndDisjoint(t *testing.T) {
	var arrays [][]int64
	for _, bytes := range []int{0, 8, maxZeroedBytes, maxZeroedBytes + 8, minHugePageBytes - 8, minHugePageBytes, 5 * minHugePageBytes} {
		array := Uninitialized[int64](bytes / 8)
		if 8*len(array) != bytes || cap(array) != len(array) || uintptr(unsafe.Pointer(unsafe.SliceData(array)))%8 != 0 {
			t.Fatalf("%d bytes: length %d, capacity %d, address %p", bytes, len(array), cap(array), array)
		}
		for i := range array {
			array[i] = int64(bytes + i)
		}
		arrays = append(arrays, array)
		runtime.GC()
	}
	for _, array := range arrays {
		for i, x := range array {
			if x != int64(8*len(array)+i) {
				t.Fatalf("element %d of %d was overwritten", i, len(array))
			}
		}
	}
}
