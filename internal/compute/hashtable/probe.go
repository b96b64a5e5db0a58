package hashtable

import (
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Probe is one goroutine's scratch space for key lookups. The zero Probe is ready to use.
// Slices that a call returns are valid until the Probe's next use.
type Probe struct {
	low, high alloc.Buffer[uint64]
	groups    alloc.Buffer[uint32]
	keys      []*vector.Vector
	converted vector.Vectors
	flat      vector.Vectors
	hashes    []dictionaryMemo[uint64]
}

// Release drops p's references to keys, and frees its large buffers.
func (p *Probe) Release() {
	p.low.Release()
	p.high.Release()
	p.groups.Release()
	clear(p.keys)
	p.converted.Release()
	p.flat.Release()
	for i := range p.hashes {
		p.hashes[i].release()
	}
}

// normalizeKeys flattens constant keys and, unless specs is nil, converts keys to the physical types of specs.
func (p *Probe) normalizeKeys(keys []*vector.Vector, specs []Spec) []*vector.Vector {
	p.keys = append(p.keys[:0], keys...)
	for i, key := range p.keys {
		if specs != nil && (key.PhysicalType == vector.Ticks || key.PhysicalType != vector.PhysicalTypeOf(specs[i].Type)) {
			key = key.As(specs[i].Type, p.converted.Resize(i + 1)[i])
		}
		if key.Const {
			key = key.Flatten(p.flat.Resize(i + 1)[i])
		}
		p.keys[i] = key
	}
	return p.keys
}

// dictionaryMemo caches one value per code of a string dictionary. Zero means not computed yet.
type dictionaryMemo[T any] struct {
	texts  *vector.Texts
	rows   int
	byCode alloc.Buffer[T]
}

// getEntries returns the cached values by code, for a batch of n rows of key.
// It returns nil if key has no dictionary, or if too few rows have used the dictionary to amortize the allocation.
func (m *dictionaryMemo[T]) getEntries(key *vector.Vector, n int) []T {
	const maxDictionaryLen = 1 << 18 // memos are not charged to the budget
	if key.Texts == nil || !key.Texts.Distinct || key.IDs == nil {
		return nil
	}
	if key.Texts != m.texts {
		m.texts, m.rows, m.byCode = key.Texts, 0, m.byCode[:0]
	}
	m.rows += n
	if key.Texts.Len() > min(16*m.rows, maxDictionaryLen) {
		return nil
	}
	m.byCode.Extend(key.Texts.Len())
	return m.byCode
}

func (m *dictionaryMemo[T]) release() {
	m.texts = nil
	m.byCode.Release()
}

const nullHash = 0x5851F42D4C957F2D

func combineHash(hash, word uint64) uint64 {
	a, b := bits.Mul64(hash^word, 0xA0761D6478BD642F)
	return a ^ b
}

// hashKeys returns a hash of each row of keys, none of which is Const.
func (p *Probe) hashKeys(keys []*vector.Vector, n int) []uint64 {
	hashes, words := p.low.Resize(n), p.high.Resize(n)
	vector.Fill(hashes, goldenRatio64)
	for len(p.hashes) < len(keys) {
		p.hashes = append(p.hashes, dictionaryMemo[uint64]{})
	}
	for column, key := range keys {
		writeKeyWords(words, key, &p.hashes[column])
		if vector.AnyTrue(key.Nulls) {
			for i, null := range key.Nulls[:n] {
				if null {
					words[i] = nullHash
				}
			}
		}
		for i, word := range words {
			hashes[i] = combineHash(hashes[i], word)
		}
	}
	return hashes
}

// writeKeyWords writes one word per row of key to words. Equivalent keys get equal words.
func writeKeyWords(words []uint64, key *vector.Vector, dictionary *dictionaryMemo[uint64]) {
	n := len(words)
	switch key.PhysicalType {
	case vector.Nodes:
		for i, id := range key.IDs[:n] {
			words[i] = uint64(id)
		}
	case vector.Ints, vector.Rels, vector.Ticks:
		for i, x := range key.Ints[:n] {
			words[i] = uint64(x)
		}
	case vector.Floats:
		for i, x := range key.Floats[:n] {
			words[i] = 0
			if !math.IsNaN(x) && x != 0 {
				words[i] = math.Float64bits(x)
			} else if x != 0 {
				words[i] = 1
			}
		}
	case vector.Strings:
		hashStrings(words, key, dictionary.getEntries(key, n))
	default:
		for i := range words {
			words[i] = value.Hash(key.Value(i))
		}
	}
}

func hashStrings(words []uint64, key *vector.Vector, hashByCode []uint64) {
	switch {
	case hashByCode != nil:
		for i, code := range key.IDs[:len(words)] {
			if hashByCode[code] == 0 {
				hashByCode[code] = xxh3.HashString(key.Texts.At(code))
			}
			words[i] = hashByCode[code]
		}
	case key.Texts != nil && key.IDs != nil:
		for i, code := range key.IDs[:len(words)] {
			if i > 0 && code == key.IDs[i-1] {
				words[i] = words[i-1]
			} else {
				words[i] = xxh3.HashString(key.Texts.At(code))
			}
		}
	default:
		for i := range words {
			words[i] = xxh3.HashString(key.Str(i))
		}
	}
}

// AssignPartitions returns a partition index below 1<<bits for each row. Equivalent keys of the same physical types get the same index.
// The index is independent of the slot that a Table chooses.
func AssignPartitions(keys []*vector.Vector, n, bits int, p *Probe) []uint32 {
	partitions := p.groups.Resize(n)
	for i, hash := range p.hashKeys(p.normalizeKeys(keys, nil), n) {
		partitions[i] = uint32(hash*0xE7037ED1A0B428DB>>32) >> (32 - bits)
	}
	return partitions
}
