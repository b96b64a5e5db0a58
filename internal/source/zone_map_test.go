package source

import (
	"math/rand/v2"
	"testing"

	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func TestZoneMapSpanHasEveryMatchAndFewOtherRows(t *testing.T) {
	const rowCount, maxDisorder = 5000, 100
	r := rand.New(rand.NewPCG(1, 1))
	var v vector.Vector
	v.Reset(vector.Ints, rowCount)
	nulls := v.MakeNulls()
	for row := range rowCount {
		if v.Ints[row], nulls[row] = int64(row+r.IntN(maxDisorder)), row < zoneRows || r.IntN(10) == 0; nulls[row] {
			v.Ints[row] = r.Int64()
		}
	}
	zones := newZoneMap(&v)
	for range 200 {
		low := r.Int64N(rowCount+1000) - 500
		high := low + r.Int64N(600) - 50
		span := zones.findSpan(rowCount, value.OfInt(low), value.OfFloat(float64(high)+0.5))
		for row, x := range v.Ints {
			if !nulls[row] && low <= x && x <= high && (row < span.From || row >= span.To) {
				t.Fatalf("the span %v of [%d, %d] lacks row %d", span, low, high, row)
			}
		}
		if int64(span.To-span.From) > max(high-low, 0)+maxDisorder+3*zoneRows {
			t.Fatalf("the span %v of [%d, %d] is too long", span, low, high)
		}
	}
	if span := zones.findSpan(rowCount, value.Value{}, value.OfString("a")); span != (Range{To: rowCount}) {
		t.Errorf("bounds that compare as null gave the span %v, expected all rows", span)
	}
}
