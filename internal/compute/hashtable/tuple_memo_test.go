package hashtable

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// The integer range widens and then outgrows the memo, and the dictionary changes, while group IDs must stay the same.
func TestTupleMemoAssignsGroupsInOrderOfAppearance(t *testing.T) {
	dictionaries := []*vector.Texts{
		{Offsets: []int64{0, 1, 2, 3}, Bytes: []byte("abc"), Distinct: true}, {Offsets: []int64{0, 1, 2, 3}, Bytes: []byte("cda")},
	}
	table := New([]Spec{{Type: value.Of(value.String)}, {Type: value.Of(value.Int)}, {Type: value.Of(value.Bool)}})
	r, expected := rand.New(rand.NewPCG(1, 0)), map[string]uint32{}
	for batchIndex := range 20 {
		var texts, ints, flags vector.Vector
		texts.ResetTexts(dictionaries[batchIndex/3%2], minMemoRows)
		ints.Reset(vector.Ints, minMemoRows)
		flags.Reset(vector.Bools, minMemoRows)
		for i := range minMemoRows {
			texts.IDs[i], ints.Ints[i], flags.Bools[i] = r.Uint32N(3), r.Int64N(3+int64(batchIndex/2))-2, r.IntN(2) == 0
			texts.MakeNulls()[i], ints.MakeNulls()[i] = r.IntN(9) == 0, r.IntN(9) == 0
		}
		if batchIndex == 15 {
			ints.Ints[0], ints.Ints[1] = math.MinInt64, math.MaxInt64
		}
		groups, _, err := table.Insert([]*vector.Vector{&texts, &ints, &flags}, minMemoRows)
		if err != nil || table.byTuple.isDisabled != (batchIndex >= 15) || len(table.byTuple.ranges) == 0 {
			t.Fatalf("batch %d: the error is %v, and the memo has the ranges %v", batchIndex, err, table.byTuple.ranges)
		}
		for i, group := range groups {
			key := fmt.Sprint(texts.Value(i), ints.Value(i), flags.Value(i))
			if _, isKnown := expected[key]; !isKnown {
				expected[key] = uint32(len(expected))
			}
			if group != expected[key] {
				t.Fatalf("batch %d: %s is in group %d, expected %d", batchIndex, key, group, expected[key])
			}
		}
	}
}
