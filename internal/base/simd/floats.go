// Package simd holds the assembly kernels for float vectors, integer columns and adjacency lists.
// Each uses AVX2 if the processor has it, and portable Go otherwise.
package simd

import "math"

// The vectors a and b have the same length. The rounding of the results depends on the processor.

// Dot returns the dot product.
func Dot(a, b []float32) float64 {
	if n := getFloatPrefixLength(a); n > 0 {
		if head := dotAVX2(a[:n], b[:n]); isInSafeRange(head) {
			return float64(head) + computeDot(a[n:], b[n:])
		}
	}
	return computeDot(a, b)
}

// SquaredDistance returns the square of the Euclidean distance.
func SquaredDistance(a, b []float32) float64 {
	if n := getFloatPrefixLength(a); n > 0 {
		if head := squaredDistanceAVX2(a[:n], b[:n]); isInSafeRange(head) {
			return float64(head) + computeSquaredDistance(a[n:], b[n:])
		}
	}
	return computeSquaredDistance(a, b)
}

// DotProducts returns the dot products a·b, a·a and b·b, from one pass.
func DotProducts(a, b []float32) (ab, aa, bb float64) {
	if n := getFloatPrefixLength(a); n > 0 {
		if headAB, headAA, headBB := productsAVX2(a[:n], b[:n]); isInSafeRange(headAA) && isInSafeRange(headBB) {
			ab, aa, bb = computeProducts(a[n:], b[n:])
			return ab + float64(headAB), aa + float64(headAA), bb + float64(headBB)
		}
	}
	return computeProducts(a, b)
}

// isInSafeRange reports whether sum is far from float32 overflow and underflow. If not, the portable loop recomputes it in float64.
func isInSafeRange(sum float32) bool {
	size := math.Abs(float64(sum))
	return size > 1e-30 && size < 1e37
}

// The portable loops use two accumulators, to shorten the dependency chain of additions.

func computeDot(a, b []float32) float64 {
	var even, odd float64
	b = b[:len(a)]
	for i := 1; i < len(a); i += 2 {
		even += float64(a[i-1]) * float64(b[i-1])
		odd += float64(a[i]) * float64(b[i])
	}
	if last := len(a) - 1; last%2 == 0 {
		even += float64(a[last]) * float64(b[last])
	}
	return even + odd
}

func computeSquaredDistance(a, b []float32) float64 {
	var even, odd float64
	b = b[:len(a)]
	for i := 1; i < len(a); i += 2 {
		x, y := float64(a[i-1])-float64(b[i-1]), float64(a[i])-float64(b[i])
		even, odd = even+x*x, odd+y*y
	}
	if last := len(a) - 1; last%2 == 0 {
		x := float64(a[last]) - float64(b[last])
		even += x * x
	}
	return even + odd
}

func computeProducts(a, b []float32) (ab, aa, bb float64) {
	b = b[:len(a)]
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return ab, aa, bb
}
