package alloc

import "testing"

func TestBufferPreservesElementsAndPredictsCapacity(t *testing.T) {
	var b Buffer[[3]int64]
	for n := 1; n < 100_000; n = 3*n + 1 {
		oldLength, predicted := len(b), b.Bytes(n)
		b.Extend(n)
		if got := b.Bytes(0); got != predicted {
			t.Fatalf("%d elements take %d bytes, predicted %d", n, got, predicted)
		}
		for i := range b {
			if i < oldLength && b[i][2] != int64(i) || i >= oldLength && b[i] != [3]int64{} {
				t.Fatalf("element %d of %d is %v", i, n, b[i])
			}
			b[i][2] = int64(i)
		}
	}
	if b.Release(); cap(b) != 0 {
		t.Errorf("Release retained a large buffer")
	}
}
