package simd

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

// A two-letter alphabet makes partial matches, and matches that span two strings, common. A larger one leaves windows without any.
func TestMarkContainingMatchesStringsContains(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	alphabet := ""
	generate := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(letters)
	}
	for round := range 600 {
		alphabet = []string{"aab", "aab", "abcdefghijklmnop"}[round%3]
		maxLength, part := []int{4, 30, 200, 2 * windowBytes}[round%4], generate([]int{1, 2, 3, 4, 9, 14, maxPartBytes + 1}[round%7])
		offsets := []int64{int64(random.IntN(5))}
		for range random.IntN(min(400, 200_000/maxLength)) {
			offsets = append(offsets, offsets[len(offsets)-1]+int64(random.IntN(maxLength)))
		}
		flags := make([]bool, len(offsets)-1)
		text := generate(int(offsets[len(flags)]) + random.IntN(2)*100)
		MarkContaining(flags, text, offsets, part)
		for i, got := range flags {
			if row := text[offsets[i]:offsets[i+1]]; got != strings.Contains(row, part) {
				t.Fatalf("%q contains %q: got %v", row, part, got)
			}
		}
		ids, selected := make([]uint32, len(flags)), make([]bool, len(flags))
		for i := range ids {
			ids[i] = random.Uint32N(uint32(len(flags)))
		}
		MarkSelectedContaining(selected, text, offsets, ids, part)
		for i, id := range ids {
			if selected[i] != flags[id] {
				t.Fatalf("selected %q contains %q: got %v", text[offsets[id]:offsets[id+1]], part, selected[i])
			}
		}
	}
}

func TestMarkBetweenMatchesComparisons(t *testing.T) {
	values := []float64{0, math.Copysign(0, -1), 1, -1, 2.5, math.Inf(1), math.Inf(-1), math.NaN(), -math.NaN()}
	xs, flags := make([]float64, 41), make([]bool, 41)
	for i := range xs {
		xs[i] = values[i%len(values)]
	}
	for _, lo := range values {
		for _, hi := range values {
			MarkBetween(flags, xs, lo, hi)
			for i, x := range xs {
				if flags[i] != (lo <= x && x <= hi) {
					t.Fatalf("%v <= %v <= %v: got %v", lo, x, hi, flags[i])
				}
			}
		}
	}
}
