package alloc

import (
	"math"
	"testing"
)

func TestSizeClassesWasteUnderTwoPercent(t *testing.T) {
	lengths := map[int]int{}
	for n := 1; n <= math.MaxUint32; n += 1 + n/300 {
		length := PooledLength(n)
		index, classBytes := roundToSizeClass(4 * length)
		other, seen := lengths[index]
		if length < n || length-n > n/64 || classBytes != 4*length || index >= len(uninitializedPool) || seen && other != length {
			t.Fatalf("%d values are in class %d, of length %d", n, index, length)
		}
		lengths[index] = length
	}
}
