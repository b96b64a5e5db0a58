package arrowconv

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow/float16"
)

// arrow-go's float16 conversions are wrong for subnormal numbers, which are multiples of subnormalUnit below minNormal.
const (
	subnormalUnit = 0x1p-24
	minNormal     = 0x1p-14

	signMask, exponentMask, fractionMask = 0x8000, 0x7C00, 0x03FF
)

// DecodeFloat16 returns the exact value of n.
func DecodeFloat16(n float16.Num) float64 {
	f := float64(n.Float32())
	if n.Uint16()&exponentMask == 0 {
		return math.Copysign(float64(n.Uint16()&fractionMask)*subnormalUnit, f)
	}
	return f
}

// EncodeFloat16 is the inverse of DecodeFloat16.
func EncodeFloat16(f float64) float16.Num {
	n := float16.New(float32(f))
	if math.Abs(f) < minNormal {
		return float16.FromBits(n.Uint16()&signMask | uint16(math.Abs(f)/subnormalUnit))
	}
	return n
}
