package aggregate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func TestSelectKeyAgreesWithSorting(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for trial := range 300 {
		keys, distinctCount := make([]int64, 1+r.IntN(1<<r.IntN(14))), int64(1)<<r.IntN(20)
		for i := range keys {
			keys[i] = math.MaxInt64 - r.Int64N(distinctCount)
		}
		sorted, position := slices.Sorted(slices.Values(keys)), []int{0, len(keys) - 1, r.IntN(len(keys))}[trial%3]
		key, err := selectKey(t.Context(), keys, position)
		if err != nil || key != sorted[position] || position+1 < len(keys) && slices.Min(keys[position+1:]) != sorted[position+1] {
			t.Fatalf("trial %d: got %d and the error %v at position %d of %d, expected %d", trial, key, err, position, len(keys), sorted[position])
		}
	}
}

// The inputs are large enough for compactions, bitmaps for the frequent groups, and partitions with one worker or several.
func TestLargeGroupingsAgreeWithReference(t *testing.T) {
	const lo = 1000
	for _, c := range []struct {
		rows, groups, workers int
		span                  uint32
	}{
		{100_000, 3, 1, 50_000}, {100_000, 3, 2, 50_000},
		{100_000, 300, 3, 5000}, {100_000, 20_000, 3, 1 << 30}, {400_000, 1 << 40, 1, 100},
	} {
		count, median := newCall(t, "count", true, nodeType), newCall(t, "percentileDisc", false, intType, floatType)
		count.Lo, count.Span = lo, c.span
		median.FirstArgID = 1
		calls := []Call{count, median, median} // the last is the maximum
		g := NewGrouping(Spec{Keys: makeSpecs(intType, 0), Calls: calls, EstimatedGroups: c.rows, IsUnordered: true}, c.workers)
		r, expected := rand.New(rand.NewPCG(2, 0)), map[int64][]int64{}
		for batchIndex := range c.rows / 2000 {
			var keys, nodes, numbers, fraction, one vector.Vector
			keys.Reset(vector.Ints, 2000)
			nodes.Reset(vector.Nodes, 2000)
			numbers.Reset(vector.Ints, 2000)
			fraction.SetConst(floatType, value.OfFloat(0.5), 2000)
			one.SetConst(floatType, value.OfFloat(1), 2000)
			for i := range keys.Ints {
				key, id := int64(r.IntN(1+r.IntN(c.groups))), lo+r.Uint32N(c.span)>>r.IntN(12)
				keys.Ints[i], nodes.IDs[i], numbers.Ints[i], expected[key] = key, id, int64(id), append(expected[key], int64(id))
			}
			args := [][]*vector.Vector{{&nodes}, {&numbers, &fraction}, {&numbers, &one}}
			must.Succeed(t, g.Add(batchIndex%c.workers, 2000, []*vector.Vector{&keys}, nil, args, nil))
		}
		parts, err := g.Finish(t.Context())
		must.Succeed(t, err)
		if (c.groups > maxLocalGroups || c.workers > 1) != (parts > 1) {
			t.Errorf("%+v: %d partitions", c, parts)
		}
		for part := range parts {
			n, columns, err := g.FinishPart(part)
			must.Succeed(t, err)
			for i, key := range columns[0].Ints[:n] {
				ids := expected[key]
				delete(expected, key)
				slices.Sort(ids)
				if len(ids) == 0 || columns[2].Ints[i] != ids[(len(ids)-1)/2] || columns[3].Ints[i] != ids[len(ids)-1] ||
					columns[1].Ints[i] != int64(len(slices.Compact(ids))) {
					t.Fatalf("%+v: group %d has the count %d and the median %d", c, key, columns[1].Ints[i], columns[2].Ints[i])
				}
			}
		}
		if len(expected) > 0 {
			t.Errorf("%+v: %d groups are missing", c, len(expected))
		}
	}
}

func TestPercentilesShareOnlyEqualArguments(t *testing.T) {
	var calls []Call
	for _, firstArgID := range []int{0, 0, 1, 2, 1, 2} {
		calls = append(calls, newCall(t, "percentileCont", len(calls) == 5, intType, floatType))
		calls[len(calls)-1].FirstArgID = firstArgID
	}
	for i, s := range newShard(&Spec{Calls: calls}, nil).states {
		if ownsValues := s.(*percentile).ownsValues; ownsValues != (i != 4) {
			t.Errorf("call %d: ownsValues is %v", i, ownsValues)
		}
	}
}
