package sorter

import (
	"cmp"
	"encoding/binary"
	"math"
	"strings"

	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// item is a row index and a normalized key prefix: an integer that orders rows as the key does, but may tie for unequal keys.
type item struct {
	prefix uint64
	row    uint32
}

const (
	signBit    = 1 << 63
	nullPrefix = math.MaxUint64
	// A string's prefix is its next stringPrefixBytes bytes, then its remaining length capped at stringPrefixBytes+1.
	stringPrefixBytes = 7
	// Strings that tie on maxDepth prefixes are sorted by comparison.
	maxDepth = 12
	// byComparison is the depth value that selects a comparison sort in place of further prefixes.
	byComparison = -1
)

// getDirectionMask returns the XOR mask that converts between ascending prefixes and k's direction.
func (k Key) getDirectionMask() uint64 {
	if k.Descending {
		return math.MaxUint64
	}
	return 0
}

// fillPrefixes sets the prefix of each item from its row of v, which is not Const. Each depth breaks the ties of the previous one.
func (k Key) fillPrefixes(items []item, v *vector.Vector, depth int) {
	mask := k.getDirectionMask()
	switch v.PhysicalType {
	case vector.Ints, vector.Rels, vector.Ticks:
		ints := v.Ints
		for i := range items {
			items[i].prefix = uint64(ints[items[i].row]) ^ signBit ^ mask
		}
		if depth > 0 { // only MaxInt64 and null tie at depth 0
			for i := range items {
				items[i].prefix = mask
			}
		}
	case vector.Floats:
		for i := range items {
			items[i].prefix = encodeFloatPrefix(v.Floats[items[i].row]) ^ mask
		}
	case vector.Nodes:
		for i := range items {
			items[i].prefix = uint64(v.IDs[items[i].row]) ^ mask
		}
	case vector.Strings:
		for i := range items {
			s := v.Str(int(items[i].row))
			items[i].prefix = encodeStringPrefix(s[min(len(s), depth*stringPrefixBytes):]) ^ mask
		}
	default:
		for i := range items {
			items[i].prefix = encodeBoxedPrefix(v.Value(int(items[i].row)), k.Type.Kind) ^ mask
		}
	}
	if v.Nulls != nil {
		for i := range items {
			if v.Nulls[items[i].row] {
				items[i].prefix = nullPrefix ^ mask
			}
		}
	}
}

// findNextDepth returns the depth that breaks a tie on prefix, or false if the rows that share prefix are equal.
func (k Key) findNextDepth(v *vector.Vector, prefix uint64, depth int) (int, bool) {
	prefix ^= k.getDirectionMask()
	switch v.PhysicalType {
	case vector.Ints, vector.Rels, vector.Ticks:
		return 1, depth == 0 && prefix == nullPrefix
	case vector.Strings:
		if depth+1 == maxDepth {
			return byComparison, prefix&0xFF == stringPrefixBytes+1
		}
		return depth + 1, prefix&0xFF == stringPrefixBytes+1
	case vector.Boxed:
		return byComparison, prefix != nullPrefix
	}
	return 0, false
}

func encodeFloatPrefix(x float64) uint64 {
	switch {
	case math.IsNaN(x):
		return nullPrefix - 1<<8
	case x == 0:
		return signBit
	}
	bits := math.Float64bits(x)
	return bits ^ (uint64(int64(bits)>>63) | signBit)
}

// decodeFloatPrefix is the inverse of encodeFloatPrefix. It returns NaN for nullPrefix.
func decodeFloatPrefix(prefix uint64) float64 {
	return math.Float64frombits(prefix ^ (uint64(int64(^prefix)>>63) | signBit))
}

func encodeStringPrefix(s string) uint64 {
	if len(s) > stringPrefixBytes {
		return binary.BigEndian.Uint64([]byte(s[:8]))&^0xFF | (stringPrefixBytes + 1)
	}
	prefix := uint64(len(s))
	for i := range len(s) {
		prefix |= uint64(s[i]) << (56 - 8*i)
	}
	return prefix
}

// encodeBoxedPrefix encodes the kind in the top two bits, for the last kinds in sort order: strings, booleans and numbers.
// All earlier kinds tie, unless declared says that the column has a single kind.
func encodeBoxedPrefix(x value.Value, declared value.Kind) uint64 {
	switch x.Kind() {
	case value.Null:
		return nullPrefix
	case value.Int, value.Float, value.Decimal:
		return 3<<62 | encodeFloatPrefix(x.Number())>>2
	case value.Bool:
		if x.Bool() {
			return 2<<62 | 1
		}
		return 2 << 62
	case value.String:
		return 1<<62 | encodeStringPrefix(x.Str())>>2
	}
	switch declared {
	case value.Date:
		return uint64(x.Days() + 1<<61)
	case value.DateTime, value.LocalDateTime:
		return uint64(x.Time().Unix() + 1<<61)
	case value.LocalTime:
		return uint64(x.NanoOfDay())
	}
	return 0
}

// compare orders row i of a and row j of b.
func (k Key) compare(a *vector.Vector, i uint32, b *vector.Vector, j uint32) (order int) {
	switch {
	case a.PhysicalType != b.PhysicalType || a.Nulls != nil && a.Nulls[i] || b.Nulls != nil && b.Nulls[j]:
		order = value.Order(a.Value(int(i)), b.Value(int(j)))
	case a.PhysicalType == vector.Ints || a.PhysicalType == vector.Ticks:
		order = cmp.Compare(a.Ints[i], b.Ints[j])
	case a.PhysicalType == vector.Strings:
		order = strings.Compare(a.Str(int(i)), b.Str(int(j)))
	default:
		order = value.Order(a.Value(int(i)), b.Value(int(j)))
	}
	if k.Descending {
		return -order
	}
	return order
}
