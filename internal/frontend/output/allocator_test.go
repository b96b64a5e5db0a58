package output

import (
	"bytes"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestRecycledBuffersAreZeroedAndResizable(t *testing.T) {
	var allocator recyclingAllocator
	for _, size := range []int{0, 1, 1, 64, 64, 100_001, 100_001} {
		buffer, ones := allocator.Allocate(size), bytes.Repeat([]byte{1}, size)
		must.Equal(t, "new buffer", buffer, make([]byte, size))
		copy(buffer, ones)
		buffer = allocator.Reallocate(size+3, buffer)
		must.Equal(t, "resized buffer", buffer, append(ones, 0, 0, 0))
		allocator.Free(buffer)
	}
}
