package simd

import "math/bits"

// Each kernel passes a prefix of its input to an assembly loop, if there is one, and processes the remainder in Go.

// FillSequence fills dst with first, first+1 and so on.
func FillSequence(dst []uint32, first uint32) {
	i := getSIMDPrefixLength(len(dst), 8)
	if i > 0 {
		sequenceAVX2(dst[:i], first)
	}
	for ; i < len(dst); i++ {
		dst[i] = first + uint32(i)
	}
}

// FillSequence64 is FillSequence for 64 bits.
func FillSequence64(dst []int64, first int64) {
	i := getSIMDPrefixLength(len(dst), 4)
	if i > 0 {
		sequence64AVX2(dst[:i], first)
	}
	for ; i < len(dst); i++ {
		dst[i] = first + int64(i)
	}
}

// AllWithin reports whether each of ids is at least lo and below lo+span.
func AllWithin(ids []uint32, lo, span uint32) bool {
	i := getSIMDPrefixLength(len(ids), 8)
	if i > 0 && maxOffsetAVX2(ids[:i], lo) >= span {
		return false
	}
	for _, id := range ids[i:] {
		if id-lo >= span {
			return false
		}
	}
	return true
}

// Narrow sets dst[i] to the low half of src[i], and returns the bits in which any of src differs from the first.
func Narrow(dst []uint32, src []int64) (differences int64) {
	dst = dst[:len(src)]
	i := getSIMDPrefixLength(len(src), 8)
	if i > 0 {
		differences = narrowAVX2(dst, src[:i])
	}
	for ; i < len(src); i++ {
		dst[i], differences = uint32(src[i]), differences|(src[i]^src[0])
	}
	return differences
}

// AddScalar sets dst[i] to src[i]+delta.
func AddScalar(dst, src []uint32, delta uint32) {
	dst = dst[:len(src)]
	i := getSIMDPrefixLength(len(src), 8)
	if i > 0 {
		shiftAVX2(dst, src[:i], delta)
	}
	for ; i < len(src); i++ {
		dst[i] = src[i] + delta
	}
}

// SelectTrue writes the positions of the set flags to rows, which is as long as flags, and returns them.
func SelectTrue(rows []uint32, flags []bool) []uint32 {
	rows = rows[:len(flags)]
	i, n := getSIMDPrefixLength(len(flags), 32), 0
	if i > 0 {
		n = positionsAVX2(rows, flags[:i], &bitPositions)
	}
	for ; i < len(flags); i++ {
		if rows[n] = uint32(i); flags[i] {
			n++
		}
	}
	return rows[:n]
}

// bitPositions lists the set bits of each byte.
var bitPositions = func() (table [256][8]uint8) {
	for mask := range table {
		for n, rest := 0, uint8(mask); rest != 0; n, rest = n+1, rest&(rest-1) {
			table[mask][n] = uint8(bits.TrailingZeros8(rest))
		}
	}
	return table
}()

// MarkInRange sets flags[i] to whether xs[i]-lo, as an unsigned number, is at most width.
func MarkInRange(flags []bool, xs []int64, lo int64, width uint64) {
	xs = xs[:len(flags)]
	i := getSIMDPrefixLength(len(xs), 16)
	if i > 0 {
		withinAVX2(flags, xs[:i], lo, width)
	}
	for ; i < len(xs); i++ {
		flags[i] = uint64(xs[i]-lo) <= width
	}
}

// MarkBetween sets flags[i] to whether lo <= xs[i] <= hi.
func MarkBetween(flags []bool, xs []float64, lo, hi float64) {
	xs = xs[:len(flags)]
	i := getSIMDPrefixLength(len(xs), 16)
	if i > 0 {
		betweenAVX2(flags, xs[:i], lo, hi)
	}
	for ; i < len(xs); i++ {
		flags[i] = lo <= xs[i] && xs[i] <= hi
	}
}

// AddListLengths adds offsets[i+1]-offsets[i] to each of sums.
func AddListLengths(sums []int64, offsets []uint32) {
	offsets = offsets[:len(sums)+1]
	i := getSIMDPrefixLength(len(sums), 8)
	if i > 0 {
		addGapsAVX2(sums[:i], offsets)
	}
	for ; i < len(sums); i++ {
		sums[i] += int64(offsets[i+1] - offsets[i])
	}
}

// Multiply sets products[i] to a[i]*b[i], and reports whether none overflows. Only b may be negative.
func Multiply(products, a, b []int64) bool {
	products, a = products[:len(b)], a[:len(b)]
	i := getSIMDPrefixLength(len(b), 4)
	if i > 0 {
		i = multiplyAVX2(products, a, b[:i])
	}
	var overflow uint64
	for ; i < len(b); i++ {
		sign := b[i] >> 63
		high, low := bits.Mul64(uint64(a[i]), uint64(b[i]^sign-sign))
		overflow |= high | low>>63
		products[i] = a[i] * b[i]
	}
	return overflow == 0
}

// Prefetch prefetches items[i] for each i in indexes, so that the cache misses overlap.
func Prefetch(items, indexes []uint32) {
	if getSIMDPrefixLength(len(indexes), 1) > 0 {
		prefetchAVX2(items, indexes)
	}
}

// Sum adds up fewer than 2^31 numbers, and reports whether no partial sum overflows.
func Sum(xs []int64) (sum int64, fits bool) {
	i := getSIMDPrefixLength(len(xs), 8)
	if i > 0 {
		var union int64
		if sum, union = sumAVX2(xs[:i]); union>>32 != 0 {
			sum, i = 0, 0
		}
	}
	var overflow int64
	for _, x := range xs[i:] {
		next := sum + x
		overflow, sum = overflow|(sum^next)&(x^next), next
	}
	return sum, overflow >= 0
}

// Fill sets all of dst to x, by copies that double in length.
func Fill[T any](dst []T, x T) {
	const first = 16
	for i := range min(len(dst), first) {
		dst[i] = x
	}
	for n := first; n < len(dst); n *= 2 {
		copy(dst[n:], dst[:n])
	}
}
