package value

import (
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"
)

func mixHash(hash, word uint64) uint64 {
	hi, lo := bits.Mul64(hash^word^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
	return hi ^ lo
}

// Hash returns a well-mixed hash. Values that are equivalent for grouping have equal hashes.
func Hash(v Value) uint64 {
	hash := uint64(kindRank[v.kind]) << 56
	switch v.kind {
	case Float, Decimal:
		return mixHash(hash, getCanonicalNumberBits(v))
	case String, Bytes:
		return xxh3.HashString(v.Str())
	case List:
		for i := range v.Len() {
			hash = mixHash(hash, Hash(v.At(i)))
		}
		return mixHash(hash, uint64(v.Len()))
	case Map:
		keys, values := v.Entries()
		for i, key := range keys {
			hash = mixHash(mixHash(hash, xxh3.HashString(key)), Hash(values[i]))
		}
		return mixHash(hash, uint64(len(keys)))
	case Point:
		return Hash(v.Point().Map())
	case Path:
		nodes, rels := v.Path()
		for _, rel := range rels {
			hash = mixHash(hash, uint64(rel))
		}
		return mixHash(hash, uint64(nodes[0]))
	case Duration:
		months, days, _, nanos := v.Duration()
		hash = mixHash(mixHash(mixHash(hash, uint64(months)), uint64(days)), uint64(nanos))
	case LocalDateTime, DateTime, Time:
		hash = mixHash(hash, uint64(v.aux))
	}
	return mixHash(hash, v.bits)
}

// getCanonicalNumberBits returns the bits to hash for a Float or Decimal. An integral one has the bits of the equal Int.
func getCanonicalNumberBits(v Value) uint64 {
	f := v.Float()
	if v.exceedsFloatPrecision() && f == math.Trunc(f) {
		if exact := v.Rat(); exact.IsInt() && exact.Num().IsInt64() {
			return uint64(exact.Num().Int64())
		}
	}
	if truncated, ok := Truncate(f); ok && float64(truncated) == f {
		return uint64(truncated)
	}
	if math.IsNaN(f) {
		return math.Float64bits(math.NaN())
	}
	return v.bits
}
