package vector

import (
	"unsafe"

	"github.com/quivergraph/quiver/internal/types/value"
)

// Slab sizes double from minSlabBytes to maxSlabBytes, so that a small query allocates little.
const (
	minSlabBytes = 256
	maxSlabBytes = 32 << 10
)

// Arena is a bump allocator for small strings and lists. Its memory is never reused, so they stay valid indefinitely. The zero value
// is ready to use. It is not safe for concurrent use.
type Arena struct {
	bytes  Slab[byte]
	values Slab[value.Value]
	maps   Slab[value.Entries]
}

// Copy returns b as a string.
func (a *Arena) Copy(b []byte) string {
	s := a.bytes.Allocate(len(b))
	copy(s, b)
	return unsafe.String(unsafe.SliceData(s), len(s))
}

// Bytes allocates n zero bytes.
func (a *Arena) Bytes(n int) []byte { return a.bytes.Allocate(n) }

// Values allocates n null values.
func (a *Arena) Values(n int) []value.Value { return a.values.Allocate(n) }

// Map is value.OfMap.
func (a *Arena) Map(keys []string, values []value.Value) value.Value {
	entries := &a.maps.Allocate(1)[0]
	entries.Keys, entries.Values = keys, values
	return entries.Map()
}

// Slab is an arena for one type of element.
type Slab[T any] struct {
	free []T
	size int // of the last allocation, in bytes
}

// Allocate allocates n zero elements.
func (s *Slab[T]) Allocate(n int) []T {
	if n > len(s.free) {
		var element T
		width := int(unsafe.Sizeof(element))
		s.size = min(max(2*s.size, minSlabBytes), maxSlabBytes)
		if n > s.size/width/4 {
			return make([]T, n)
		}
		s.free = make([]T, s.size/width)
	}
	allocated := s.free[:n:n]
	s.free = s.free[n:]
	return allocated
}
