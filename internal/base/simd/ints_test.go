package simd

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// The lengths exceed every kernel's step, so both its assembly loop and its portable remainder are checked.
func TestIntegerKernelsMatchScalarLoops(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	extremes := []int64{0, 1, 2, 7, 1<<31 - 1, 1 << 31, 1 << 40, math.MaxInt64, -1, -5, math.MinInt64 + 1}
	for round := range 4000 {
		n := round % 100
		generate := func(choiceCount int) []int64 {
			xs := make([]int64, n)
			for i := range xs {
				xs[i] = extremes[random.IntN(choiceCount)]
			}
			return xs
		}
		xs, lo, width := generate(len(extremes)), extremes[random.IntN(len(extremes))], uint64(extremes[random.IntN(len(extremes))])
		flags, offsets, shifted := make([]bool, n), make([]uint32, n+1), make([]uint32, n+1)
		MarkInRange(flags, xs, lo, width)
		var positions []uint32
		for i, x := range xs {
			if flags[i] != (uint64(x-lo) <= width) {
				t.Fatalf("Within(%d, %d, %d) = %v", x, lo, width, flags[i])
			}
			if flags[i] {
				positions = append(positions, uint32(i))
			}
			offsets[i+1] = offsets[i] + random.Uint32N(1<<25)
		}
		if got := SelectTrue(make([]uint32, n), flags); !slices.Equal(got, positions) {
			t.Fatalf("Positions = %v, expected %v", got, positions)
		}
		sums, sequence := slices.Clone(xs), make([]uint32, n)
		AddListLengths(sums, offsets)
		FillSequence(sequence, 9)
		AddScalar(shifted, offsets, 5)
		Prefetch(offsets, sequence)
		for i := range n {
			if sums[i] != xs[i]+int64(offsets[i+1]-offsets[i]) || sequence[i] != uint32(9+i) || shifted[i] != offsets[i]+5 {
				t.Fatalf("element %d of %d: AddGaps %d, Sequence %d, Shift %d", i, n, sums[i], sequence[i], shifted[i])
			}
		}
		a, b, products := generate(1+round%8), generate(1+round%len(extremes)), make([]int64, n)
		fits, allFit := Multiply(products, a, b), true
		for i := range n {
			exact := new(big.Int).Mul(big.NewInt(a[i]), big.NewInt(b[i]))
			if allFit = allFit && exact.BitLen() < 64; exact.IsInt64() && products[i] != exact.Int64() {
				t.Fatalf("%d * %d = %d", a[i], b[i], products[i])
			}
		}
		if fits != allFit {
			t.Fatalf("Multiply(%v, %v) reports %v", a, b, fits)
		}
	}
}

func TestIDKernelsMatchScalarLoops(t *testing.T) {
	for n := 1; n < 40; n++ {
		for changed := range n {
			wide, ids := make([]int64, n), make([]uint32, n)
			FillSequence64(wide, 5<<32+100)
			wide[changed] += 2<<32 + 1000
			var expected int64
			differences := Narrow(ids, wide)
			for i, id := range ids {
				if expected |= wide[i] ^ wide[0]; id != uint32(wide[i]) || i != changed && wide[i] != 5<<32+100+int64(i) {
					t.Fatalf("element %d of %d is %d, narrowed to %d", i, n, wide[i], id)
				}
			}
			span := ids[changed] - 100
			if differences != expected || AllWithin(ids, 100, span) || !AllWithin(ids, 100, span+1) || AllWithin(ids, ids[changed]+1, 1<<20) {
				t.Fatalf("wrong differences %x or range test for %v", differences, ids)
			}
		}
	}
}
