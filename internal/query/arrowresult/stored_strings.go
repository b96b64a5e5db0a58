package arrowresult

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// shortStringBytes is the maximum length of a string that is copied with one fixed-size load and store instead of a memmove call.
const shortStringBytes = 16

const (
	// minPrefetchBytes is the size above which stored texts are unlikely to be in the CPU cache.
	minPrefetchBytes = 4 << 20
	prefetchRows     = 32
)

// prefetchStrings prefetches the first and last cache line of each of up to prefetchRows strings.
func prefetchStrings(texts *vector.Texts, ids []uint32) {
	var words [2 * prefetchRows]uint32
	for i, id := range ids {
		words[2*i], words[2*i+1] = uint32(texts.Offsets[id]/4), uint32((texts.Offsets[id+1]-1)/4)
	}
	if len(texts.Bytes) >= arrow.Uint32SizeBytes { // a shorter buffer cannot be viewed as words
		simd.Prefetch(arrow.GetData[uint32](texts.Bytes), words[:2*len(ids)])
	}
}

// writeStoredStrings is writeStrings for rows that are indexes into stored texts. Contiguous rows, as in a scan, are one copy.
func writeStoredStrings[O offset](c *columnWriter, b *batchState, v *vector.Vector, n int) arrow.ArrayData {
	offsetBuffer, offsets := allocate[O](b, n+1)
	if offsetBuffer == nil {
		return nil
	}
	ids, starts, bytes, ends := v.IDs[:n], v.Texts.Offsets, v.Texts.Bytes, offsets[1:][:n]
	first := starts[ids[0]]
	isLarge := len(bytes) > minPrefetchBytes
	var total, nonContiguous int64
	for i, id := range ids {
		if from := starts[id]; v.Nulls == nil || !v.Nulls[i] {
			nonContiguous |= from - first - total
			total += starts[int(id)+1] - from
		}
		ends[i] = O(total)
	}
	if !checkOffsetRange[O](b, int(total)) {
		return nil
	}
	buffer, out := allocate[byte](b, int(total))
	if nonContiguous == 0 {
		copy(out, bytes[first:])
	} else if len(out) > 0 {
		position := 0
		for i, id := range ids {
			if isLarge && i%prefetchRows == 0 {
				prefetchStrings(v.Texts, ids[min(i+prefetchRows, n):min(i+2*prefetchRows, n)])
			}
			from, end := int(starts[id]), int(ends[i])
			if end-position <= shortStringBytes && position+shortStringBytes <= len(out) && from+shortStringBytes <= len(bytes) {
				*(*[shortStringBytes]byte)(out[position:]) = [shortStringBytes]byte(bytes[from:])
			} else {
				copy(out[position:end], bytes[from:])
			}
			position = end
		}
	}
	return b.buildArrayData(c.arrowType, v, n, nil, offsetBuffer, buffer)
}
