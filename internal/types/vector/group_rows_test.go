package vector

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestGroupRowsIsStable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []struct{ rowCount, groupCount int }{{0, 0}, {0, 3}, {9, 1}, {20, 50}, {70_000, 7}} {
		groups, expected := make([]uint32, size.rowCount), make([][]uint32, size.groupCount)
		for row := range groups {
			groups[row] = uint32(random.IntN(size.groupCount))
			expected[groups[row]] = append(expected[groups[row]], uint32(row))
		}
		offsets, rows := slices.Repeat([]uint32{99}, size.groupCount+2), make([]uint32, size.rowCount)
		if err := GroupRows(t.Context(), groups, offsets, rows); err != nil {
			t.Fatal(err)
		}
		for group := range expected {
			if !slices.Equal(rows[offsets[group]:offsets[group+1]], expected[group]) {
				t.Fatalf("%+v: wrong rows in group %d", size, group)
			}
		}
	}
}

func TestGroupRowsStopsWhenCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if GroupRows(ctx, make([]uint32, 70_000), make([]uint32, 3), make([]uint32, 70_000)) == nil {
		t.Fatal("expected a cancellation error")
	}
}
