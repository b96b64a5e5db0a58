package simd

import "unsafe"

// getSIMDPrefixLength returns n rounded down to a multiple of step, a power of two, or 0 without AVX2.
func getSIMDPrefixLength(n, step int) int {
	if !hasAVX2 {
		return 0
	}
	return n &^ (step - 1)
}

//go:noescape
func sequenceAVX2(dst []uint32, first uint32)

//go:noescape
func sequence64AVX2(dst []int64, first int64)

//go:noescape
func maxOffsetAVX2(ids []uint32, lo uint32) uint32

//go:noescape
func narrowAVX2(dst []uint32, src []int64) int64

//go:noescape
func shiftAVX2(dst, src []uint32, delta uint32)

//go:noescape
func positionsAVX2(rows []uint32, flags []bool, table *[256][8]uint8) int

//go:noescape
func withinAVX2(flags []bool, xs []int64, lo int64, width uint64)

//go:noescape
func betweenAVX2(flags []bool, xs []float64, lo, hi float64)

// matchBytesAVX2 sets bit i of bitmap to whether text has a, b and c at i, i+middle and i+last.
//
//go:noescape
func matchBytesAVX2(bitmap []byte, text string, middle, last int, a, b, c byte)

// markCandidatesAVX2 sets flags[i] unless string ids[i] has no position at which matchBytesAVX2 would match. flags is not empty.
//
//go:noescape
func markCandidatesAVX2(flags []bool, text string, offsets []int64, ids []uint32, middle, last int, a, b, c byte)

//go:noescape
func addGapsAVX2(sums []int64, offsets []uint32)

// multiplyAVX2 stops at the first factor that needs more than 31 bits, and returns the number of products computed.
//
//go:noescape
func multiplyAVX2(products, a, b []int64) int

//go:noescape
func prefetchAVX2(items, indexes []uint32)

//go:noescape
func sumAVX2(xs []int64) (sum, union int64)

//go:noescape
func spreadAVX2(owners, items, values, from, to []uint32, first, delta uint32) (lists, n int)

//go:noescape
func addOccurrencesAVX2(counts []int64, values, from, to, targets []uint32, base uint32) int

// markedAVX2 stops at an item that has no mark, and returns how many items it tested and how many it kept.
//
//go:noescape
func markedAVX2(positions, list, marks []uint32) (tested, kept int)

//go:noescape
func sumBytesAt(values unsafe.Pointer, list []uint32) int64

//go:noescape
func sumWordsAt(values unsafe.Pointer, list []uint32) int64
