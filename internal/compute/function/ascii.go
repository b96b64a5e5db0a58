package function

import (
	"encoding/binary"
	"unicode/utf8"
	"unsafe"
)

// These functions process eight bytes at a time (SWAR). Most text is ASCII, where a byte is a character.

const (
	lowBits  = 0x0101010101010101
	highBits = 0x80 * lowBits
)

func loadUint64(s string) uint64 {
	return binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(s), len(s)))
}

func isASCII(s string) bool {
	var all uint64
	if len(s) < 8 {
		for i := range len(s) {
			all |= uint64(s[i])
		}
		return all < utf8.RuneSelf
	}
	for all = loadUint64(s[len(s)-8:]); len(s) > 8; s = s[8:] {
		all |= loadUint64(s)
	}
	return all&highBits == 0
}

func countCodePoints(s string) int64 {
	if isASCII(s) {
		return int64(len(s))
	}
	return int64(utf8.RuneCountInString(s))
}

// countASCIIPrefixBytes returns the number of bytes before the first non-ASCII byte.
func countASCIIPrefixBytes(text []byte) (n int) {
	for n+8 <= len(text) && binary.LittleEndian.Uint64(text[n:])&highBits == 0 {
		n += 8
	}
	for n < len(text) && text[n] < utf8.RuneSelf {
		n++
	}
	return n
}

// flipASCIICase toggles the case of the 26 ASCII letters starting at first, in each complete 8-byte word of text. It reports whether
// any letter changed.
func flipASCIICase(text []byte, first byte) bool {
	var flipped uint64
	lowerBias, upperBias := (0x80-uint64(first))*lowBits, (0x80-26-uint64(first))*lowBits
	for i := 0; i+8 <= len(text); i += 8 {
		chunk := text[i : i+8 : i+8]
		w := binary.LittleEndian.Uint64(chunk)
		low := w &^ highBits
		flips := (low + lowerBias) &^ (low + upperBias) &^ w & highBits >> 2
		binary.LittleEndian.PutUint64(chunk, w^flips)
		flipped |= flips
	}
	return flipped != 0
}
