package arrowconv

import (
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/float16"
)

func TestFloat16Conversions(t *testing.T) {
	for bits, expected := range map[uint16]float64{0x0001: 0x1p-24, 0x83FF: -1023 * 0x1p-24, 0x0400: 0x1p-14, 0x3C00: 1, 0x7BFF: 65504} {
		if got := DecodeFloat16(float16.FromBits(bits)); got != expected {
			t.Errorf("%#04x decodes to %g, expected %g", bits, got, expected)
		}
	}
	for bits := range 1 << 16 {
		if f := DecodeFloat16(float16.FromBits(uint16(bits))); !math.IsNaN(f) && EncodeFloat16(f).Uint16() != uint16(bits) {
			t.Fatalf("%#04x decodes to %g, which encodes to %#04x", bits, f, EncodeFloat16(f).Uint16())
		}
	}
}
