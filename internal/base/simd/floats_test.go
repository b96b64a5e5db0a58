package simd

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestFloatKernelsMatchScalarLoops(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, scale := range []float64{1, 0, 1e-25, 1e25} { // the last two leave float32's range when squared
		for n := range 140 {
			a, b := make([]float32, n+1)[1:], make([]float32, n)
			var ab, aa, bb, distance float64
			for i := range a {
				a[i], b[i] = float32(r.NormFloat64()*scale), float32(r.NormFloat64()*scale)
				x, y := float64(a[i]), float64(b[i])
				ab, aa, bb, distance = ab+x*y, aa+x*x, bb+y*y, distance+(x-y)*(x-y)
			}
			gotAB, gotAA, gotBB := DotProducts(a, b)
			for name, pair := range map[string][2]float64{
				"Dot": {Dot(a, b), ab}, "SquaredDistance": {SquaredDistance(a, b), distance},
				"a·b": {gotAB, ab}, "a·a": {gotAA, aa}, "b·b": {gotBB, bb},
			} {
				if !(math.Abs(pair[0]-pair[1]) <= 1e-6*(aa+bb)) {
					t.Fatalf("%s of %d items near %g is %g, expected %g", name, n, scale, pair[0], pair[1])
				}
			}
		}
	}
}
