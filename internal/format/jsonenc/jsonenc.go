// Package jsonenc appends JSON scalars to a buffer without allocating, which encoding/json cannot do.
package jsonenc

import (
	"math"
	"slices"
	"strconv"
	"unicode/utf8"
)

// AppendString appends s in quotes. Control characters are escaped, C1 included, so the text is safe on a terminal.
// A byte that is not UTF-8 becomes U+FFFD.
func AppendString(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	copied := 0
	for i := 0; i < len(s); {
		if c := s[i]; c >= ' ' && c < 0x7f && c != '"' && c != '\\' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if i += size; r >= 0xa0 && size > 1 {
			continue
		}
		dst = append(dst, s[copied:i-size]...)
		copied = i
		switch r {
		case '"', '\\':
			dst = append(dst, '\\', byte(r))
		case '\n':
			dst = append(dst, `\n`...)
		case '\t':
			dst = append(dst, `\t`...)
		case utf8.RuneError:
			dst = utf8.AppendRune(dst, r)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		}
	}
	return append(append(dst, s[copied:]...), '"')
}

// AppendFloat appends the shortest text that reads back as f.
// It always has a point or an exponent, to distinguish it from an integer.
// JSON has no NaN or infinities, so they are strings.
func AppendFloat(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	// A decimal of at most 15 digits that rounds to f is its shortest form, so prices and the like need no general algorithm.
	if size := math.Abs(f); size > 0 && size < 1e11 {
		if scaled := uint64(size*1e4 + 0.5); float64(scaled)/1e4 == size {
			return appendFixedPoint(dst, f < 0, scaled)
		}
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
	if !slices.Contains(dst[start:], '.') {
		dst = append(dst, ".0"...)
	}
	return dst
}

// appendFixedPoint appends scaled/10000, with one to four digits after the point.
func appendFixedPoint(dst []byte, isNegative bool, scaled uint64) []byte {
	if isNegative {
		dst = append(dst, '-')
	}
	fraction := uint32(scaled % 1e4)
	dst = append(strconv.AppendUint(dst, scaled/1e4, 10),
		'.', '0'+byte(fraction/1000), '0'+byte(fraction/100%10), '0'+byte(fraction/10%10), '0'+byte(fraction%10))
	for end := len(dst) - 3; len(dst) > end && dst[len(dst)-1] == '0'; {
		dst = dst[:len(dst)-1]
	}
	return dst
}
