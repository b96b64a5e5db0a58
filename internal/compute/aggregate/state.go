package aggregate

import (
	"context"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// state is the accumulator of one aggregate call, for every group of a shard.
type state interface {
	// extend grows the state to n groups.
	extend(n int)
	// add accumulates the rows of in.
	add(in *inputRows) error
	// seal ends accumulation, and prepares the state to be the source of concurrent merges.
	seal(ctx context.Context) error
	// merge adds group from[i] of source, a state of the same call, to group to[i].
	merge(source state, from, to []uint32) error
	// finish writes each group's result to out, and charges its allocations to meter.
	finish(ctx context.Context, out *vector.Vector, meter *budget.Meter) error
	// estimateBytes returns the memory needed for the given number of groups after adding extraRows rows.
	estimateBytes(groups, extraRows int) int64
	release()
}

// inputRows is one call's input from a batch. No argument is Const, and the first argument is never null.
type inputRows struct {
	n              int
	groups         []uint32 // nil if all are in group 0
	multiplicities []int64  // multiplicities; nil if all are 1
	args           []*vector.Vector
}

func (in *inputRows) getGroup(i int) uint32 {
	if in.groups == nil {
		return 0
	}
	return in.groups[i]
}

func (in *inputRows) getMultiplicity(i int) int64 {
	if in.multiplicities == nil {
		return 1
	}
	return in.multiplicities[i]
}

// cells is embedded by the states that keep one pointer-free accumulator per group.
type cells[T any] struct{ cells alloc.Buffer[T] }

func (c *cells[T]) extend(n int)               { c.cells.Extend(n) }
func (c *cells[T]) seal(context.Context) error { return nil }
func (c *cells[T]) release()                   { c.cells.Release() }

// estimateBytes includes the result vector.
func (c *cells[T]) estimateBytes(groups, _ int) int64 { return c.cells.Bytes(groups) + 8*int64(groups) }

// growZeroed extends s to length n with zero values. Unlike alloc.Buffer, s may hold pointers.
func growZeroed[T any](s []T, n int) []T { return append(s, make([]T, n-len(s))...) }

// resetSlice clears and empties s, and keeps its capacity if that is small.
func resetSlice[T any](s []T) []T {
	if cap(s) > vector.ChunkRows {
		return nil
	}
	clear(s)
	return s[:0]
}

// overflows has its sign bit set if total, which is a+b, wrapped around.
func overflows(a, b, total int64) int64 { return (a ^ total) & (b ^ total) }

func checkCountOverflow(overflow int64) error {
	if overflow < 0 {
		return errs.New(errs.Arithmetic, "integer overflow: there are too many rows to count")
	}
	return nil
}

func newTypeError(f *Func, x value.Value) error {
	return errs.New(errs.Type, "expected %s, but got a value of type %v", f.Signature, x.Kind())
}

// checkCanceledEvery checks for cancellation once per 8*vector.ChunkRows values of the loop index i.
func checkCanceledEvery(ctx context.Context, i int) error {
	if i%(8*vector.ChunkRows) != 0 {
		return nil
	}
	return errs.CheckCanceled(ctx)
}
