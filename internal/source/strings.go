package source

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const (
	// A dictionary has up to smallDictionaryEntries entries, or up to maxDictionaryEntries if each has minRowsPerEntry rows.
	smallDictionaryEntries, maxDictionaryEntries, minRowsPerEntry = 1 << 16, 1 << 18, 16
	// dictionarySampleRows is the sample size for detecting that strings are mostly distinct.
	dictionarySampleRows = 4096
)

// loadFullStrings loads a string column: dictionary-encoded if it has few distinct values, and otherwise contiguous.
func (r *columnReader) loadFullStrings(s *cachedChunks, res *reservation) (*chunk, error) {
	full, rows := new(chunk), r.table.rows
	requiredBytes := r.entry.peakLoadBytes.Load()
	if !r.table.inMemory {
		requiredBytes = max(requiredBytes, r.estimateBytes())
	}
	if err := res.grow(requiredBytes); err != nil {
		return nil, err
	}
	batches := make([]*vector.Vector, len(r.layout.blocks))
	nulls := sync.OnceValue(func() []bool {
		full.vector.Nulls = make([]bool, rows)
		return full.vector.Nulls
	})
	err := r.forEachBlock(s, false, func(b int, v *vector.Vector) error {
		if batches[b] = v; vector.AnyTrue(v.Nulls) {
			copy(nulls()[r.layout.blocks[b].first:], v.Nulls)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	full.vector.PhysicalType, full.vector.Len = vector.Strings, rows
	if err = r.encodeDictionary(batches, res, &full.vector); err == nil && full.vector.Texts == nil {
		switch {
		case r.isMultiBatchBorrowed():
			r.entry.inPlace.Store(true)
			return nil, errNotAdmitted
		case r.table.borrowed:
			return full, r.readRows(r.lease.ctx, new(segment.Cursor), &r.table.parts[0], 0, rows, full)
		}
		err = r.concatenateStrings(batches, res, &full.vector)
	}
	full.bytes = countVectorBytes(&full.vector)
	return full, err
}

// reserveWithBatches resizes res to bytes plus the size of batches, which are still referenced.
func (r *columnReader) reserveWithBatches(batches []*vector.Vector, bytes int64, res *reservation) error {
	for _, v := range batches {
		if !r.table.inMemory {
			bytes += countVectorBytes(v)
		}
	}
	r.entry.peakLoadBytes.Store(bytes)
	return res.resize(bytes)
}

// encodeDictionary sets the dictionary and codes of out. It leaves out unchanged if too many strings are distinct.
func (r *columnReader) encodeDictionary(batches []*vector.Vector, res *reservation, out *vector.Vector) error {
	maxEntries := min(max(smallDictionaryEntries, r.table.rows/minRowsPerEntry), maxDictionaryEntries, max(r.table.rows/2, 1))
	if middle := batches[len(batches)/2]; middle.Len >= dictionarySampleRows {
		const maxDistinct = dictionarySampleRows * 9 / 10
		var sample vector.Vector
		sample.View(middle, 0, dictionarySampleRows)
		dictionary := hashtable.NewDictionary(nil)
		err := dictionary.EncodeStrings(&sample, make([]uint32, dictionarySampleRows), maxDistinct)
		if err != nil || dictionary.Len() > maxDistinct {
			return err
		}
	}
	if err := r.reserveWithBatches(batches, 4*int64(r.table.rows), res); err != nil {
		return err
	}
	codes, threads := alloc.Uninitialized[uint32](r.table.rows), r.table.cache.threads
	codesOf := func(batch int) []uint32 { return codes[r.layout.blocks[batch].first:r.layout.blocks[batch].end] }
	// Each worker builds its own dictionary. They are merged in row order, so that codes are deterministic.
	workerDictionaries, workerOf := make([]*hashtable.Dictionary, threads), make([]int, len(batches))
	var overflowed atomic.Bool
	err := parallel.For(r.lease.ctx, threads, len(batches), func(worker, batch int) error {
		if overflowed.Load() {
			return nil
		}
		if workerDictionaries[worker] == nil {
			workerDictionaries[worker] = hashtable.NewDictionary(nil)
		}
		workerOf[batch] = worker
		err := workerDictionaries[worker].EncodeStrings(batches[batch], codesOf(batch), maxEntries)
		if workerDictionaries[worker].Len() > maxEntries {
			overflowed.Store(true)
		}
		return err
	})
	if err != nil || overflowed.Load() {
		return err
	}
	merged := hashtable.NewDictionary(nil)
	for batch, v := range batches {
		texts := workerDictionaries[workerOf[batch]].Strings()
		encoded := vector.Vector{PhysicalType: vector.Strings, Len: v.Len, Nulls: v.Nulls, IDs: codesOf(batch), Texts: texts}
		err := cmp.Or(errs.CheckCanceled(r.lease.ctx), merged.EncodeStrings(&encoded, encoded.IDs, maxEntries))
		if err != nil || merged.Len() > maxEntries {
			return err
		}
	}
	if merged.Len() == 0 {
		_, err = merged.EncodeString("") // the code under a null must be valid
	}
	out.Texts, out.IDs = merged.Strings(), codes
	return err
}

// concatenateStrings sets out to the strings of all batches in one contiguous buffer.
func (r *columnReader) concatenateStrings(batches []*vector.Vector, res *reservation, out *vector.Vector) error {
	threads, starts := r.table.cache.threads, make([]int64, len(batches)+1)
	err := parallel.For(r.lease.ctx, threads, len(batches), func(_, batch int) error {
		starts[batch+1] = countStringBytes(batches[batch])
		return nil
	})
	for i := range batches {
		starts[i+1] += starts[i]
	}
	if err == nil {
		err = r.reserveWithBatches(batches, starts[len(batches)]+8*int64(r.table.rows), res)
	}
	if err != nil {
		return err
	}
	texts := &vector.Texts{
		Offsets: alloc.Uninitialized[int64](r.table.rows + 1), Bytes: alloc.Uninitialized[byte](int(starts[len(batches)])),
	}
	out.Texts, texts.Offsets[0] = texts, 0
	return parallel.For(r.lease.ctx, threads, len(batches), func(_, batch int) error {
		v, offset := batches[batch], starts[batch]
		ends := texts.Offsets[r.layout.blocks[batch].first+1:][:v.Len]
		if isContiguous(v) {
			offsets := v.Texts.Offsets
			copy(texts.Bytes[offset:], v.Texts.Bytes[offsets[0]:offsets[v.Len]])
			for i := range ends {
				ends[i] = offsets[i+1] - offsets[0] + offset
			}
			return nil
		}
		for i := range ends {
			if !v.IsNull(i) {
				offset += int64(copy(texts.Bytes[offset:], v.Str(i)))
			}
			ends[i] = offset
		}
		return nil
	})
}

func isContiguous(v *vector.Vector) bool { return v.Texts != nil && v.IDs == nil }

func countStringBytes(v *vector.Vector) (bytes int64) {
	if isContiguous(v) {
		return v.Texts.Offsets[v.Len] - v.Texts.Offsets[0]
	}
	for i := range v.Len {
		if !v.IsNull(i) {
			bytes += int64(len(v.Str(i)))
		}
	}
	return bytes
}
