package simd

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI2

// getFloatPrefixLength returns len(a) rounded down to the 32 items of one assembly iteration, or 0 without AVX2.
func getFloatPrefixLength(a []float32) int {
	if !hasAVX2 {
		return 0
	}
	return len(a) &^ 31
}

//go:noescape
func dotAVX2(a, b []float32) float32

//go:noescape
func squaredDistanceAVX2(a, b []float32) float32

//go:noescape
func productsAVX2(a, b []float32) (ab, aa, bb float32)
