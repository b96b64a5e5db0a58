package keyindex

import (
	"fmt"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func TestParallelBuildFindsKeysAndDuplicates(t *testing.T) {
	const n = minParallelKeys + 100
	for _, format := range []string{"%08d", "%d"} {
		for _, expectedDuplicates := range [][][2]uint32{nil, {{3, 50_000}, {50_000, n - 1}}} {
			keys := &vector.Vector{PhysicalType: vector.Strings, Len: n, Strings: make([]string, n)}
			for i := range keys.Strings {
				keys.Strings[i] = fmt.Sprintf(format, i)
			}
			for _, pair := range expectedDuplicates {
				keys.Strings[pair[1]] = keys.Strings[pair[0]]
			}
			b := must.Get(NewBuilder(value.Of(value.String), n, nil, "test"))
			b.Threads = 3
			must.Succeed(t, b.Put(0, keys))
			var duplicates [][2]uint32
			x := must.Get(b.Finish(t.Context(), func(_ *Index, earlier, later uint32) error {
				duplicates = append(duplicates, [2]uint32{earlier, later})
				return nil
			}))
			must.Equal(t, "duplicates", duplicates, expectedDuplicates)
			must.Equal(t, "distinct keys", x.Distinct(), n-len(duplicates))
			probes, positions := &vector.Vector{PhysicalType: vector.Strings, Len: n}, make([]uint32, n)
			for i := range n {
				probes.Strings = append(probes.Strings, fmt.Sprintf(format, i*7919%(n+1000)))
			}
			x.Find(probes, positions)
			for i, position := range positions {
				number := i * 7919 % (n + 1000)
				isKey := number < n && keys.Strings[number] == probes.Strings[i]
				if isKey != (position != vector.NoRow) || isKey && keys.Strings[position] != probes.Strings[i] {
					t.Fatalf("%q is at position %d", probes.Strings[i], position)
				}
			}
		}
	}
}
