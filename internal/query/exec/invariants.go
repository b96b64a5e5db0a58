package exec

import (
	"fmt"
	"slices"

	"github.com/quivergraph/quiver/internal/types/vector"
)

// verifyBatch panics if b violates an invariant that operators rely on. Only builds with the invariants tag call it.
func (s *operatorBase) verifyBatch(b *vector.Batch) {
	fail := func(problem string) {
		panic(fmt.Sprintf("step %d got a batch of %d rows with %s", s.stepIndex, b.Len, problem))
	}
	if b.Len > s.run.batchSize {
		fail("more rows than the batch size")
	}
	if b.Multiplicities != nil && (len(b.Multiplicities) != b.Len || slices.Contains(b.Multiplicities, 0)) {
		fail("a zero multiplicity, or the wrong number of them")
	}
	for _, v := range s.inputVars {
		column := b.Cols[v]
		if column.Len != b.Len {
			fail("a column of another length")
		}
		for i := 0; column.Sequential && i < b.Len; i++ {
			if column.Const && b.Len > 1 || column.PhysicalType == vector.Nodes && column.IDs[i] != column.IDs[0]+uint32(i) ||
				column.PhysicalType == vector.Rels && column.Ints[i] != column.Ints[0]+int64(i) {
				fail("a column that is marked sequential but is not")
			}
		}
	}
}
