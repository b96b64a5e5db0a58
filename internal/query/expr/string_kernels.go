package expr

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// These kernels compare the first bytes of stored strings as one word, without a branch, so that the cache misses of rows overlap.
// They ignore nulls.

const wordBytes = 8

// hasStoredWords reports whether the kernels apply to v, a vector of Strings.
func hasStoredWords(v *vector.Vector) bool {
	return v.Texts != nil && !v.Const && len(v.Texts.Bytes) >= wordBytes
}

// loadWord returns the bytes of text from position on, padded with zeros. text has at least wordBytes bytes.
func loadWord(text []byte, position int64) uint64 {
	start := min(position, int64(len(text)-wordBytes))
	return binary.LittleEndian.Uint64(text[start:]) >> (8 * uint64(position-start))
}

// getBounds returns the offsets of a row of a vector with ids, which may be nil.
func getBounds(offsets []int64, ids []uint32, row int) (from, to int64) {
	if ids != nil {
		row = int(ids[row])
	}
	return offsets[row], offsets[row+1]
}

// testAffix applies Equal, StartsWith or EndsWith to v and the constant part.
func testAffix(op ir.Op, out []bool, v *vector.Vector, part string) {
	var padded [wordBytes]byte
	mask := uint64(1)<<(8*copy(padded[:], part)) - 1
	head, size := binary.LittleEndian.Uint64(padded[:]), int64(len(part))
	maxExtra, suffixMask := uint64(math.MaxInt64*boolToInt64(op != ir.Equal)), -boolToInt64(op == ir.EndsWith)
	text, offsets, ids := v.Texts.Bytes, v.Texts.Offsets, v.IDs
	for i := range out {
		from, to := getBounds(offsets, ids, i)
		extra := to - from - size
		out[i] = loadWord(text, from+extra&^(extra>>63)&suffixMask)&mask^head|uint64(boolToInt(uint64(extra) > maxExtra)) == 0
	}
	for i := 0; i < len(out) && size > wordBytes; i++ {
		if out[i] {
			row := v.Str(i)
			out[i] = row[int64(len(row)-len(part))&suffixMask:][:size] == part
		}
	}
}

func boolToInt64(b bool) int64 { return int64(boolToInt(b)) }

// testEqualStrings compares two columns by fingerprint, and then the long strings whose fingerprints are equal.
func testEqualStrings(out []bool, x, y *vector.Vector) {
	var left, right [256]uint64
	for first := 0; first < len(out); first += len(left) {
		flags := out[first:min(first+len(left), len(out))]
		loadFingerprints(left[:len(flags)], x, first)
		loadFingerprints(right[:len(flags)], y, first)
		for i := range flags {
			if flags[i] = left[i] == right[i]; (left[i]^right[i])|uint64(boolToInt(uint8(left[i]) < wordBytes)) == 0 {
				flags[i] = x.Str(first+i) == y.Str(first+i)
			}
		}
	}
}

// loadFingerprints writes a word for each row of v from first on: its length, up to 255, below its first seven bytes.
func loadFingerprints(out []uint64, v *vector.Vector, first int) {
	text, offsets, ids := v.Texts.Bytes, v.Texts.Offsets, v.IDs
	for i := range out {
		from, to := getBounds(offsets, ids, first+i)
		length := uint64(min(to-from, math.MaxUint8))
		out[i] = loadWord(text, from)&(1<<(8*length)-1)<<8 | length
	}
}

// testContains applies Contains to v and the constant part. If the rows are dense in their column, it searches their whole range.
func testContains(out []bool, v *vector.Vector, part string, scratch *[]bool) {
	const maxSparsity = 4
	if part == "" || len(out) == 0 {
		vector.Fill(out, true)
		return
	}
	if all, offsets, ok := v.ContiguousStrings(); ok {
		simd.MarkContaining(out, all, offsets, part)
		return
	}
	ids := v.IDs[:len(out)]
	isDense := func(first, last uint32) bool { return int(max(first, last)-min(first, last)) < maxSparsity*len(out) }
	if isDense(ids[0], ids[len(ids)-1]) { // saves two passes over sparse rows
		if first, last := slices.Min(ids), slices.Max(ids); isDense(first, last) {
			*scratch = vector.Grow(*scratch, int(last-first)+1)
			simd.MarkContaining(*scratch, v.Texts.All(), v.Texts.Offsets[first:], part)
			for i := range out {
				out[i] = (*scratch)[ids[i]-first]
			}
			return
		}
	}
	simd.MarkSelectedContaining(out, v.Texts.All(), v.Texts.Offsets, ids, part)
}
