package hashtable

import (
	"math/bits"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// blockWords is the number of bitmap words that share one dirty flag, so that reading back a sparse set is cheap.
const blockWords = 64

// Union is a set of dense keys that is read back after all have been added. Each worker has a private bitmap, which avoids the atomic
// operations and cache-line contention of a Bitset.
type Union struct {
	specs   []Spec
	layout  *layout
	workers []unionWorker
}

type unionWorker struct {
	words    []uint32 // nil until the worker's first Add
	used     alloc.Buffer[bool]
	probe    Probe
	codes    alloc.Buffer[uint64]
	unpacked []unpackBuffers
	keys     vector.Vectors
	_        [64]byte // prevents false sharing between workers
}

// NewUnion returns nil if NewBitset would, or if one bitmap per worker would exceed maxTotalBytes.
func NewUnion(specs []Spec, estimatedGroups, workers int) *Union {
	const maxTotalBytes = 64 << 20
	b := NewBitset(specs, estimatedGroups, 0)
	if b == nil || b.Bytes()*int64(workers) > maxTotalBytes {
		return nil
	}
	return &Union{specs: specs, layout: b.layout, workers: make([]unionWorker, workers)}
}

// BlockCount returns the number of blocks in the bitmap, which bounds the range that Take accepts.
func (u *Union) BlockCount() int { return int(u.layout.domain/(32*blockWords)) + 1 }

// PendingBytes returns the bytes that worker's next Add will allocate.
func (u *Union) PendingBytes(worker int) int64 {
	if u.workers[worker].words != nil {
		return 0
	}
	return int64(u.BlockCount()) * 4 * blockWords
}

// Add inserts n rows of keys. Calls for different workers may be concurrent.
func (u *Union) Add(worker int, keys []*vector.Vector, n int) {
	w := &u.workers[worker]
	if w.words == nil {
		w.words = alloc.AcquireZeros(u.BlockCount() * blockWords)
		w.used.Extend(u.BlockCount())
	}
	keys = w.probe.normalizeKeys(keys, u.specs)
	if len(keys) == 1 && keys[0].PhysicalType == vector.Nodes && !vector.AnyTrue(keys[0].Nulls) {
		setBits(w.words, w.used, keys[0].IDs[:n], u.specs[0].Lo)
		return
	}
	codes, _ := u.layout.pack(keys, n, &w.probe)
	setBits(w.words, w.used, codes, 0)
}

func setBits[T uint32 | uint64](words []uint32, used []bool, keys []T, lo T) {
	for _, key := range keys {
		code := key - lo
		words[code/32] |= 1 << (code % 32)
		used[code/(32*blockWords)] = true
	}
}

// DrainBlocks removes the keys in blocks [from, to) and passes them to emit in ascending order, at most batchSize per call.
// Calls for different workers and blocks may be concurrent.
func (u *Union) DrainBlocks(worker, from, to, batchSize int, emit func(keys []*vector.Vector, n int) error) error {
	w := &u.workers[worker]
	w.codes = w.codes[:0]
	for block := from; block < to; block++ {
		u.takeBlock(block, &w.codes)
		for len(w.codes) >= batchSize || block == to-1 && len(w.codes) > 0 {
			n := min(batchSize, len(w.codes))
			if err := emit(u.unpack(w, w.codes[:n]), n); err != nil {
				return err
			}
			w.codes = w.codes[:copy(w.codes, w.codes[n:])]
		}
	}
	return nil
}

func (u *Union) takeBlock(block int, codes *alloc.Buffer[uint64]) {
	var merged []uint32
	for i := range u.workers {
		w := &u.workers[i]
		if w.words == nil || !w.used[block] {
			continue
		}
		words := w.words[block*blockWords:][:blockWords]
		if w.used[block] = false; merged == nil {
			merged = words
			continue
		}
		for k, word := range words {
			merged[k] |= word
		}
		clear(words)
	}
	if merged == nil {
		return
	}
	n := len(*codes)
	found := codes.Resize(n + 32*blockWords)
	for k := 0; k < blockWords; k += 2 {
		for word, first := uint64(merged[k])|uint64(merged[k+1])<<32, uint64(block*blockWords+k)*32; word != 0; word &= word - 1 {
			found[n] = first + uint64(bits.TrailingZeros64(word))
			n++
		}
	}
	clear(merged)
	*codes = found[:n]
}

func (u *Union) unpack(w *unionWorker, codes []uint64) []*vector.Vector {
	if w.unpacked == nil {
		w.unpacked = make([]unpackBuffers, len(u.specs))
	}
	keys := w.keys.Resize(len(u.specs))
	for i, key := range keys {
		u.layout.fields[i].unpack(codes, nil, &w.unpacked[i], key)
	}
	return keys
}

// Reset empties the set and releases its memory.
func (u *Union) Reset() {
	for i := range u.workers {
		w := &u.workers[i]
		for block, used := range w.used {
			if used {
				clear(w.words[block*blockWords:][:blockWords])
			}
		}
		alloc.ReleaseZeros(w.words)
		w.words = nil
		w.used.Release()
		w.probe.Release()
	}
}
