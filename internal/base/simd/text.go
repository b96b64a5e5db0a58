package simd

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

const (
	// windowBytes is the amount of text that MarkContaining searches at a time.
	windowBytes = 1 << 13
	// maxPartBytes bounds the work for each candidate position, so that the search stays linear.
	maxPartBytes = 64
)

// MarkContaining sets flags[i] to whether text[offsets[i]:offsets[i+1]] contains part, which is not empty.
// It finds the occurrences in many strings with one pass, so that short strings cost no call and no mispredicted branch each.
func MarkContaining(flags []bool, text string, offsets []int64, part string) {
	var occurrences [windowBytes/8 + 8]byte
	size, end := int64(len(part)), offsets[len(flags)]
	for row := 0; row < len(flags); {
		start := offsets[row]
		length := int64(getSIMDPrefixLength(int(max(min(windowBytes, end-start+64, int64(len(text))-start-size), 0)), 64))
		if size > maxPartBytes || offsets[row+1]-start >= length {
			flags[row] = strings.Contains(text[start:offsets[row+1]], part)
			row++
			continue
		}
		if !markOccurrences(occurrences[:length/8], text[start:], part) {
			rowCount, _ := slices.BinarySearch(offsets[row+1:len(flags)+1], start+length)
			clear(flags[row:][:rowCount])
			row += rowCount
			continue
		}
		for ; row < len(flags) && offsets[row+1]-start < length; row++ {
			flags[row] = hasBit(occurrences[:], uint64(offsets[row]-start), offsets[row+1]-offsets[row]-size+1)
		}
	}
}

// MarkSelectedContaining is MarkContaining for the strings at ids, which need not be adjacent.
func MarkSelectedContaining(flags []bool, text string, offsets []int64, ids []uint32, part string) {
	middle, last := len(part)/2, len(part)-1
	isFiltered := getSIMDPrefixLength(len(flags), 1) > 0
	if isFiltered {
		markCandidatesAVX2(flags, text, offsets, ids[:len(flags)], middle, last, part[0], part[middle], part[last])
	}
	for i, isCandidate := range flags {
		if isCandidate || !isFiltered {
			flags[i] = strings.Contains(text[offsets[ids[i]]:offsets[ids[i]+1]], part)
		}
	}
}

// markOccurrences sets bit i of bitmap to whether text[i:] starts with part, and reports whether it set any.
// It tests three bytes of part first.
func markOccurrences(bitmap []byte, text, part string) (isFound bool) {
	middle, last := len(part)/2, len(part)-1
	matchBytesAVX2(bitmap, text, middle, last, part[0], part[middle], part[last])
	for i := 0; i < len(bitmap); i += 8 {
		for word := binary.LittleEndian.Uint64(bitmap[i:]); word != 0; word &= word - 1 {
			if len(part) <= 3 { // every byte has been compared
				return true
			}
			if position := 8*i + bits.TrailingZeros64(word); text[position:][:len(part)] == part {
				isFound = true
			} else {
				bitmap[position/8] &^= 1 << (position % 8)
			}
		}
	}
	return isFound
}

// hasBit reports whether one of count bits from index first is set. count may be negative.
func hasBit(bitmap []byte, first uint64, count int64) bool {
	const step = 56 // the bits that remain of a word after a shift within a byte
	var found uint64
	for ; count > step; first, count = first+step, count-step {
		found |= binary.LittleEndian.Uint64(bitmap[first/8:]) >> (first % 8) & (1<<step - 1)
	}
	return found|binary.LittleEndian.Uint64(bitmap[first/8:])>>(first%8)&(1<<(count&^(count>>63)&63)-1) != 0
}
