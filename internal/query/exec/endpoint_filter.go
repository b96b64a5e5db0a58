package exec

import (
	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// endpointFilter keeps the rows whose node is an endpoint of some edge subsets.
type endpointFilter struct {
	*operatorBase
	op        *plan.EndpointFilter
	lo, span  uint32
	bitmap    *alloc.Buffer[uint64] // a bit for each of the span node IDs from lo; shared by the workers
	ids, rows []uint32
}

func newEndpointFilter(s *operatorBase, op *plan.EndpointFilter) *endpointFilter {
	o := &endpointFilter{operatorBase: s, op: op}
	o.lo, o.span = plan.SpanOf(s.run.graph, op.Routes, true)
	o.bitmap = getPipelineState(s, func() *alloc.Buffer[uint64] { return new(alloc.Buffer[uint64]) }, (*alloc.Buffer[uint64]).Release)
	return o
}

func (o *endpointFilter) open() error {
	wordCount := int(o.span/64) + 1
	if err := o.run.memory.Grow(8*int64(wordCount), "EndpointFilter"); err != nil {
		return err
	}
	words := o.bitmap.Resize(wordCount)
	clear(words)
	for _, route := range o.op.Routes {
		for _, block := range getRunState[edgeSubset](o.run, route.Subset).blocks {
			if err := o.checkStopped(o.stepIndex); err != nil {
				return err
			}
			for _, id := range block.Ends[getStartSide(route)] {
				words[(id-o.lo)/64] |= 1 << ((id - o.lo) % 64)
			}
		}
	}
	return nil
}

func (o *endpointFilter) push(b *vector.Batch) error {
	o.rows = vector.Grow(o.rows, b.Len)
	rows, words, lo, n := o.rows, *o.bitmap, o.lo, 0
	for i, id := range flattenIDs(b.Cols[o.op.Var], &o.ids) {
		rows[n] = uint32(i)
		if word := uint((id - lo) / 64); word < uint(len(words)) {
			n += int(words[word] >> ((id - lo) % 64) & 1)
		}
	}
	o.selectRows(b, rows[:n])
	return o.emitBatch()
}
