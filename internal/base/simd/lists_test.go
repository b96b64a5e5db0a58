package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestListKernelsMatchScalarLoops(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 3000 {
		all, offsets, domain := []uint32{}, []uint32{0}, 1+random.Uint32N(200)
		for range 1 + round%20 {
			list := make([]uint32, random.IntN(1<<random.IntN(8)))
			for i := range list {
				list[i] = random.Uint32N(domain)
			}
			slices.Sort(list)
			all = append(all, list...)
			offsets = append(offsets, uint32(len(all)))
		}
		var from, to, targets, owners, items, positions []uint32
		var occurrences []int64
		capacity, fitting := random.IntN(400), 0
		for i := range random.IntN(30) {
			k, x := random.IntN(len(offsets)-1), random.Uint32N(domain+2)-1
			from, to, targets, occurrences = append(from, offsets[k]), append(to, offsets[k+1]), append(targets, x+7),
				append(occurrences, 0)
			fits := fitting == i && len(items)+int(to[i]-from[i]) <= capacity
			for position := from[i]; position < to[i]; position++ {
				if all[position] == x {
					occurrences[i]++
				}
				if fits {
					owners, items, positions = append(owners, uint32(3+i)), append(items, all[position]+7), append(positions, position+7)
				}
			}
			if fits {
				fitting++
			}
		}
		for _, c := range []struct{ source, expected []uint32 }{{all, items}, {nil, positions}} {
			gotOwners, got := make([]uint32, capacity+Padding), make([]uint32, capacity+Padding)
			lists, n := FlattenLists(gotOwners, got, c.source, from, to, 3, 7)
			if lists != fitting || !slices.Equal(got[:n], c.expected) || !slices.Equal(gotOwners[:n], owners) {
				t.Fatalf("round %d: Spread copied %d lists, %v of %v; expected %d, %v of %v",
					round, lists, got[:n], gotOwners[:n], fitting, c.expected, owners)
			}
		}
		counts := make([]int64, len(from))
		if AddOccurrences(counts, all, from, to, targets, 7); !slices.Equal(counts, occurrences) {
			t.Fatalf("round %d: AddOccurrences = %v, expected %v", round, counts, occurrences)
		}
		values, int64Values, expected := make([]uint32, domain), make([]int64, len(all)), int64(0)
		FillSequence(values, 0)
		for i, x := range all {
			int64Values[i], expected = int64(x), expected+int64(x)
		}
		var marked []uint32
		for i, x := range all {
			if values[x] != 0 {
				marked = append(marked, uint32(i))
			}
		}
		if got := SelectMarked(make([]uint32, len(all)), all, values); !slices.Equal(got, marked) {
			t.Fatalf("round %d: Marked = %v, expected %v", round, got, marked)
		}
		bytes := make([]uint8, domain)
		for i := range bytes {
			bytes[i] = uint8(i)
		}
		if slices.Sort(all); SumAt(bytes, all) != expected {
			t.Fatalf("round %d: SumAt over bytes = %d, expected %d", round, SumAt(bytes, all), expected)
		}
		if sum, fits := Sum(int64Values); SumAt(values, all) != expected || sum != expected || !fits {
			t.Fatalf("round %d: SumAt = %d, Sum = %d, expected %d", round, SumAt(values, all), sum, expected)
		}
	}
}

func TestSumReportsOverflow(t *testing.T) {
	if _, fits := Sum(slices.Repeat([]int64{math.MaxInt64 / 10}, 16)); fits {
		t.Error("an overflow went unnoticed")
	}
	if sum, fits := Sum(slices.Repeat([]int64{-3, 1 << 40}, 8)); !fits || sum != 8<<40-24 {
		t.Errorf("Sum = %d, %v", sum, fits)
	}
}
