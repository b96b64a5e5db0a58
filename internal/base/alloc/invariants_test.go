//go:build invariants

package alloc

import (
	"bytes"
	"testing"
)

func TestUninitializedMemoryIsPoisoned(t *testing.T) {
	for _, length := range []int{1, 4 * maxZeroedBytes} {
		var released, buffer Buffer[byte]
		released.Extend(length)
		released.Release()
		for _, array := range [][]byte{Uninitialized[byte](length), buffer.Resize(length)} {
			if count := bytes.Count(array, []byte{poisonByte}); count != length {
				t.Errorf("%d of %d bytes are poisoned", count, length)
			}
		}
	}
}

func resizePanics[T any]() (panicked bool) {
	defer func() { panicked = recover() != nil }()
	new(Buffer[T]).Resize(1)
	return false
}

func TestBufferRejectsElementsWithPointers(t *testing.T) {
	type pair[T any] struct {
		First  int64
		Second [2]T
	}
	if !resizePanics[string]() || !resizePanics[pair[*int]]() {
		t.Error("an element type with a pointer was accepted")
	}
	if resizePanics[pair[float64]]() {
		t.Error("an element type without pointers was rejected")
	}
}
