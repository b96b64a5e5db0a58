package aggregate

import (
	"context"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/types/vector"
)

type count struct{ cells[int64] }

func newCount(call *Call) state {
	if call.countsDistinctIDs() {
		return &distinctIDCount{lo: call.Lo, span: call.Span}
	}
	return new(count)
}

func (c *count) add(in *inputRows) error {
	counts := c.cells.cells
	var overflow int64
	switch {
	case in.groups == nil && in.multiplicities == nil:
		total := counts[0] + int64(in.n)
		counts[0], overflow = total, overflows(counts[0], int64(in.n), total)
	case in.groups == nil:
		total := counts[0]
		for _, multiplicity := range in.multiplicities {
			total, overflow = total+multiplicity, overflow|overflows(total, multiplicity, total+multiplicity)
		}
		counts[0] = total
	case in.multiplicities == nil:
		for _, group := range in.groups {
			old := counts[group]
			counts[group], overflow = old+1, overflow|(old+1)&^old
		}
	default:
		multiplicities := in.multiplicities[:len(in.groups)]
		for i, group := range in.groups {
			old := counts[group]
			total := old + multiplicities[i]
			counts[group], overflow = total, overflow|overflows(old, multiplicities[i], total)
		}
	}
	return checkCountOverflow(overflow)
}

func (c *count) merge(source state, from, to []uint32) error {
	counts, others := c.cells.cells, source.(*count).cells.cells
	var overflow int64
	for i, group := range to {
		a, b := counts[group], others[from[i]]
		counts[group], overflow = a+b, overflow|overflows(a, b, a+b)
	}
	return checkCountOverflow(overflow)
}

func (c *count) finish(_ context.Context, out *vector.Vector, _ *budget.Meter) error {
	out.Reset(vector.Ints, 0)
	out.Len, out.Ints = len(c.cells.cells), c.cells.cells
	return nil
}
