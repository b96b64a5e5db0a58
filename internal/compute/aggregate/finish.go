package aggregate

import (
	"cmp"
	"context"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// minParallelHeldRows is the number of held rows from which groups are finished in parallel.
const minParallelHeldRows = 1 << 16

// Finish merges the workers' groups, and returns how many parts they are in: at least one, which may be empty.
// With no keys there is exactly one group. If only worker 0 has added there is one part, in order of first appearance,
// and collect has kept the order of its rows.
func (g *Grouping) Finish(ctx context.Context) (parts int, err error) {
	g.ctx = ctx
	largest, active, total, heldRows := &g.workers[0], 0, 0, 0
	for i := range g.workers {
		if w := &g.workers[i]; w.used {
			active, total, heldRows = active+1, total+w.local.groups, heldRows+w.local.countHeldRows()
			if !largest.used || w.local.groups > largest.local.groups {
				largest = w
			}
		}
	}
	if active == 0 {
		g.activateWorker(0)
	}
	// A partitioned merge moves every group, including the largest shard's, so it is faster only if enough workers share it,
	// or if finishing the groups, which is then parallel too, is most of the work.
	otherGroups := total - largest.local.groups
	if g.partitioned || otherGroups > minLocalGroups && 2*otherGroups*active > 3*total ||
		active > 1 && largest.local.groups > 1 && heldRows > minParallelHeldRows {
		if err := g.mergeIntoPartitions(ctx); err != nil {
			return 0, err
		}
		for _, partition := range g.partitions {
			if partition.groups > 0 {
				g.parts = append(g.parts, partition)
			}
		}
		return len(g.parts), nil
	}
	for i := range g.workers {
		if w := &g.workers[i]; w.used && w != largest {
			if err := mergeInto(ctx, largest.local, w); err != nil {
				return 0, err
			}
		}
	}
	g.parts = append(g.parts, largest.local)
	return 1, nil
}

func mergeInto(ctx context.Context, target *shard, w *worker) error {
	keys, err := w.local.seal(ctx)
	for from := 0; from < w.local.groups && err == nil; from += vector.ChunkRows {
		groups := w.selectedRows.Resize(min(vector.ChunkRows, w.local.groups-from))
		vector.Sequence(groups, uint32(from))
		if err = target.merge(w.local, keys, groups, w); err == nil {
			err = errs.CheckCanceled(ctx)
		}
	}
	w.local.reset(nil, 0)
	return err
}

// mergeIntoPartitions assigns each partition to one thread, which merges every worker's local groups and buffered rows into it.
func (g *Grouping) mergeIntoPartitions(ctx context.Context) error {
	g.openPartitions()
	threads := len(g.workers)
	for i := range g.workers {
		g.activateWorker(i)
	}
	err := parallel.For(ctx, threads, threads, func(_, i int) (err error) {
		w := &g.workers[i]
		if w.sealedKeys, err = w.local.seal(ctx); err == nil {
			w.sealedKeys = w.router.partitionRows(g.partitioning, w.sealedKeys, w.local.groups)
		}
		return err
	})
	if err != nil {
		return err
	}
	err = parallel.For(ctx, threads, len(g.partitions), func(workerIndex, partition int) error {
		w, target := &g.workers[workerIndex], g.partitions[partition]
		for i := range g.workers {
			source := &g.workers[i]
			for groups := range slices.Chunk(source.router.getRows(partition), vector.ChunkRows) {
				if err := cmp.Or(target.merge(source.local, source.sealedKeys, groups, w), errs.CheckCanceled(ctx)); err != nil {
					return err
				}
			}
			if source.scattered {
				if err := g.flushBuffer(w, &source.buffers[partition], target); err != nil {
					return err
				}
			}
		}
		return nil
	})
	for i := range g.workers {
		g.workers[i].local.reset(nil, 0)
		g.workers[i].meter.Reset(nil, consumer)
	}
	return err
}

// FinishPart returns the groups of one part: their keys, carried values and results, valid until Reset.
// Calls for different parts may be concurrent.
func (g *Grouping) FinishPart(i int) (n int, columns []*vector.Vector, err error) {
	if columns, err = g.parts[i].finish(g.ctx); err != nil {
		return 0, nil, err
	}
	return g.parts[i].groups, columns, nil
}
