package algorithm

import (
	"context"
	"sort"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/base/simd"
)

// blockCost is the number of nodes plus edges in one task of a parallel loop. Tests lower it, so that small graphs run in parallel.
var blockCost = 1 << 15

// pollInterval is the number of steps of a sequential loop between two checks for cancellation.
const pollInterval = 1 << 10

// Runner holds the resources of one run of an algorithm. Its allocations, including the result, stay charged until Close.
type Runner struct {
	Ctx      context.Context
	Workers  int // at least 1
	Memory   *budget.Account
	Name     string                  // names the consumer in the memory limit's error
	Progress func(done, total int64) // optional; several goroutines may call it concurrently

	reservedBytes atomic.Int64
}

// Close releases the reserved memory.
func (r *Runner) Close() { r.Memory.Shrink(r.reservedBytes.Swap(0)) }

// newChild returns a runner whose reservations end with its own Close.
func (r *Runner) newChild() *Runner {
	return &Runner{Ctx: r.Ctx, Workers: r.Workers, Memory: r.Memory, Name: r.Name, Progress: r.Progress}
}

// Reserve charges bytes until Close. It is safe for concurrent use.
func (r *Runner) Reserve(bytes int64) error {
	if err := r.Memory.Grow(bytes, r.Name); err != nil {
		return err
	}
	r.reservedBytes.Add(bytes)
	return nil
}

// reserve charges sharedBytes once, and workerBytes for each worker.
func (r *Runner) reserve(sharedBytes, workerBytes int64) error {
	return r.Reserve(sharedBytes + workerBytes*int64(r.Workers))
}

func (r *Runner) release(bytes int64) {
	r.reservedBytes.Add(-bytes)
	r.Memory.Shrink(bytes)
}

func (r *Runner) reportProgress(done, total int) {
	if r.Progress != nil {
		r.Progress(int64(done), int64(total))
	}
}

// pollCanceled checks for cancellation at every pollInterval-th step.
func (r *Runner) pollCanceled(step int) error {
	if step%pollInterval != pollInterval-1 {
		return nil
	}
	return errs.CheckCanceled(r.Ctx)
}

// forEachTask runs taskCount tasks in parallel, and reports each as progress.
func (r *Runner) forEachTask(taskCount int, runTask func(worker, task int) error) error {
	var doneCount atomic.Int64
	return parallel.For(r.Ctx, r.Workers, taskCount, func(worker, task int) error {
		err := runTask(worker, task)
		r.reportProgress(int(doneCount.Add(1)), taskCount)
		return err
	})
}

// forEachRange visits the numbers below count in parallel, in ranges of equal length.
func (r *Runner) forEachRange(count int, visit func(worker int, first, end uint32) error) error {
	return parallel.For(r.Ctx, r.Workers, (count+blockCost-1)/blockCost, func(worker, task int) error {
		return visit(worker, uint32(task*blockCost), uint32(min(count, (task+1)*blockCost)))
	})
}

// forEachBlock visits the nodes of a CSR in parallel, in non-empty ranges of about blockCost nodes plus edges.
func (r *Runner) forEachBlock(offsets []uint32, visit func(worker int, first, end uint32) error) error {
	nodeCount := len(offsets) - 1
	findBoundary := func(task int) uint32 {
		return uint32(sort.Search(nodeCount, func(node int) bool { return node+int(offsets[node]) >= task*blockCost }))
	}
	return parallel.For(r.Ctx, r.Workers, (nodeCount+int(offsets[nodeCount]))/blockCost+1, func(worker, task int) error {
		if first, end := findBoundary(task), findBoundary(task+1); first < end {
			return visit(worker, first, end)
		}
		return nil
	})
}

// workerStates creates each worker's state on its first use, since a worker may never start.
type workerStates[T any] struct {
	states   []*T
	newState func() *T
}

func newWorkerStates[T any](r *Runner, newState func() *T) *workerStates[T] {
	return &workerStates[T]{states: make([]*T, r.Workers), newState: newState}
}

func (w *workerStates[T]) get(worker int) *T {
	if w.states[worker] == nil {
		w.states[worker] = w.newState()
	}
	return w.states[worker]
}

// all yields the states that were created.
func (w *workerStates[T]) all(yield func(*T) bool) {
	for _, state := range w.states {
		if state != nil && !yield(state) {
			return
		}
	}
}

// bitset is a set of nodes.
type bitset []uint64

func newBitset(count int) bitset { return make(bitset, (count+63)/64) }

func (b bitset) has(node uint32) bool { return b[node/64]>>(node%64)&1 != 0 }

func (b bitset) add(node uint32) { b[node/64] |= 1 << (node % 64) }

func newSequence(count int) []uint32 {
	sequence := make([]uint32, count)
	simd.FillSequence(sequence, 0)
	return sequence
}

// boolToInt compiles to a flag move, which keeps a loop free of unpredictable branches.
func boolToInt(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// hashPair mixes two numbers and a seed. The high bits are the best mixed.
func hashPair(a, b uint32, seed uint64) uint64 {
	x := (uint64(a)<<32 | uint64(b) ^ seed) * 0x9e3779b97f4a7c15
	return (x ^ x>>32) * 0xd6e8feb86659fd93
}

func addSlices[T int64 | float64](sums, addends []T) {
	for i, addend := range addends {
		sums[i] += addend
	}
}
