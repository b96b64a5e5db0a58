package aggregate

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/base/alloc"
)

func TestSelectAroundKeepsTwoAdjacentPositions(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, test := range []struct {
		count, distinctCount int
		isNarrowed           bool
	}{{100, 1 << 40, false}, {5 * keysPerChunk, 1 << 40, true}, {5*keysPerChunk + 3, 1, false}} {
		var list, other keyList
		sorted := make([]int64, test.count)
		for i := range sorted {
			sorted[i] = int64(random.IntN(test.distinctCount) - test.distinctCount/2)
			[]*keyList{&list, &other}[i%2].append(sorted[i])
		}
		list.takeAll(&other)
		slices.Sort(sorted)
		minLength := test.count
		for _, position := range []int{0, 1, test.count / 2, test.count - 2, test.count - 1} {
			var keys alloc.Buffer[int64]
			skippedCount, err := list.selectAround(t.Context(), nil, position, &keys)
			slices.Sort(keys)
			if err != nil || skippedCount > position || skippedCount+len(keys) < min(position+2, test.count) ||
				!slices.Equal(keys, sorted[skippedCount:][:len(keys)]) {
				t.Fatalf("position %d of %d: got %d keys after %d, error %v", position, test.count, len(keys), skippedCount, err)
			}
			minLength = min(minLength, len(keys))
		}
		if isNarrowed := minLength < test.count/4; isNarrowed != test.isNarrowed {
			t.Errorf("%+v: the shortest range has %d keys", test, minLength)
		}
	}
}
