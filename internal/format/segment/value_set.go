package segment

import (
	"encoding/binary"
	"unsafe"

	"github.com/quivergraph/quiver/internal/types/value"
)

const filterBits = 14

// ValueSet finds a few distinct integers or strings. A bitmap of cheap hashes rejects most others before the map does.
type ValueSet struct {
	filter   [1 << filterBits / 64]uint64
	integers map[int64]int
	strings  map[string]int
}

// NewValueSet returns the set of values, in which each has its index in that list.
func NewValueSet(values []value.Value) *ValueSet {
	s := &ValueSet{integers: map[int64]int{}, strings: map[string]int{}}
	for i, v := range values {
		var word uint64
		if v.Kind() == value.String {
			s.strings[v.Str()], word = i, foldEnds([]byte(v.Str()))
		} else {
			s.integers[v.Int()], word = i, uint64(v.Int())
		}
		hash := hashWord(word)
		s.filter[hash/64] |= 1 << (hash % 64)
	}
	return s
}

func hashWord(word uint64) uint64 { return word * 0x9e3779b97f4a7c15 >> (64 - filterBits) }

// foldEnds combines the first and the last bytes of key, since keys often share a prefix or a suffix.
func foldEnds(key []byte) uint64 {
	if len(key) < 4 {
		return uint64(len(key))
	}
	return uint64(binary.LittleEndian.Uint32(key))<<32 | uint64(binary.LittleEndian.Uint32(key[len(key)-4:]))
}

func (s *ValueSet) mayContain(word uint64) bool {
	hash := hashWord(word)
	return s.filter[hash/64]>>(hash%64)&1 != 0
}

// FindInt returns the index of key.
func (s *ValueSet) FindInt(key int64) (index int, found bool) {
	if s.mayContain(uint64(key)) {
		index, found = s.integers[key]
	}
	return index, found
}

// FindString returns the index of key.
func (s *ValueSet) FindString(key string) (index int, found bool) {
	if s.mayContain(foldEnds(unsafe.Slice(unsafe.StringData(key), len(key)))) {
		index, found = s.strings[key]
	}
	return index, found
}

// FindPacked calls visit for each ascending i for which the string data[starts[i] : starts[i+1]-gap] is in the set.
func (s *ValueSet) FindPacked(data []byte, starts []uint32, gap uint32, visit func(i, index int)) {
	for i := range len(starts) - 1 {
		if key := data[starts[i] : starts[i+1]-gap]; s.mayContain(foldEnds(key)) {
			if index, found := s.strings[string(key)]; found {
				visit(i, index)
			}
		}
	}
}
