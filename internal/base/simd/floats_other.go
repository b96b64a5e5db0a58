//go:build !amd64

package simd

// getFloatPrefixLength returns 0, so the stubs below are never called.
func getFloatPrefixLength([]float32) int { return 0 }

var (
	dotAVX2, squaredDistanceAVX2 func(a, b []float32) float32
	productsAVX2                 func(a, b []float32) (ab, aa, bb float32)
)
