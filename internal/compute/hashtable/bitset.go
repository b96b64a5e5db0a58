package hashtable

import (
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Bitset is a set of dense keys that several workers add to at once.
type Bitset struct {
	specs   []Spec
	layout  *layout
	words   []uint32
	workers []bitsetWorker
}

type bitsetWorker struct {
	probe    Probe
	newRows  alloc.Buffer[uint32]
	touched  alloc.Buffer[uint32] // indexes of the words that it has set, until overflow
	overflow bool
	_        [64]byte // prevents false sharing between workers
}

// NewBitset returns nil unless the keys have spans whose product is small, or proportional to estimatedGroups.
func NewBitset(specs []Spec, estimatedGroups, workers int) *Bitset {
	// A medium bitmap fits in the last-level cache, so it may have more bits per tuple.
	const smallBits, mediumBits, maxBits = 1 << 25, 1 << 28, 1 << 32
	const mediumBitsPerTuple, largeBitsPerTuple = 4096, 256
	l, tuples := newLayout(specs), uint64(min(max(estimatedGroups, 0), vector.MaxRows))
	if l == nil || l.domain > max(smallBits, min(mediumBitsPerTuple*tuples, mediumBits), min(largeBitsPerTuple*tuples, maxBits)) {
		return nil
	}
	return &Bitset{specs: specs, layout: l, workers: make([]bitsetWorker, workers)}
}

// Bytes returns the size of the bitmap that Open allocates.
func (b *Bitset) Bytes() int64 { return int64(b.layout.domain/32+1) * 4 }

// Open allocates the empty bitmap. Call it before Add.
func (b *Bitset) Open() { b.words = alloc.AcquireZeros(int(b.Bytes() / 4)) }

// Close zeroes the bitmap, in time proportional to the keys added, and releases its memory.
func (b *Bitset) Close() {
	overflow := false
	for i := range b.workers {
		w := &b.workers[i]
		for _, word := range w.touched {
			b.words[word] = 0
		}
		overflow, w.overflow = overflow || w.overflow, false
		w.touched.Release()
		w.newRows.Release()
		w.probe.Release()
	}
	if overflow {
		clear(b.words)
	}
	alloc.ReleaseZeros(b.words)
	b.words = nil
}

// Add returns the ascending rows that no worker has added before. They are valid until that worker's next Add.
func (b *Bitset) Add(worker int, keys []*vector.Vector, n int) []uint32 {
	w := &b.workers[worker]
	keys = w.probe.normalizeKeys(keys, b.specs)
	if len(keys) == 1 && keys[0].PhysicalType == vector.Nodes && !vector.AnyTrue(keys[0].Nulls) {
		return addBits(b, w, keys[0].IDs[:n], b.specs[0].Lo)
	}
	codes, _ := b.layout.pack(keys, n, &w.probe)
	return addBits(b, w, codes, 0)
}

func addBits[T uint32 | uint64](b *Bitset, w *bitsetWorker, keys []T, lo T) []uint32 {
	// A branch-free first pass discards the keys that are already set, which are the majority.
	words, rows, candidateCount := b.words, w.newRows.Resize(len(keys)), 0
	for i, key := range keys {
		rows[candidateCount] = uint32(i)
		candidateCount += int(^atomic.LoadUint32(&words[(key-lo)/32]) >> ((key - lo) % 32) & 1)
	}
	singleWorker, newCount := len(b.workers) == 1, 0
	for _, row := range rows[:candidateCount] {
		code := keys[row] - lo
		word, bit := &words[code/32], uint32(1)<<(code%32)
		var old uint32
		if singleWorker {
			old = *word
			*word = old | bit
		} else {
			old = atomic.OrUint32(word, bit)
		}
		rows[newCount] = row
		newCount += int(^old >> (code % 32) & 1)
	}
	rows = rows[:newCount]
	if oldCount := len(w.touched); oldCount+newCount > len(words)/64 {
		w.overflow = true
	} else if !w.overflow {
		touched := w.touched.Resize(oldCount + newCount)[oldCount:]
		for i, row := range rows {
			touched[i] = uint32((keys[row] - lo) / 32)
		}
	}
	return rows
}
