package graph

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/graph/csr"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// edgeIndex is the result of resolving the endpoints of a relationship table.
type edgeIndex struct {
	// partitions has an index for each EdgePartition. If the table is not Indexed they are closed, and only their Stats remain.
	partitions []*csr.Index
	skipped    *skippedRows
	distinct   [2]int // nodes with an edge, at each end
}

func (x *edgeIndex) close() {
	for _, partition := range x.partitions {
		if partition != nil {
			partition.Close()
		}
	}
}

// getEdgeIndex returns the snapshot's index of the table, building it on first use.
func (t *RelTable) getEdgeIndex(ctx context.Context) (*edgeIndex, error) {
	if x := t.edges.Peek(); x != nil {
		return x, nil
	}
	return t.initEdgeIndex(ctx, func(r *resolver) (*edgeIndex, error) {
		if x, err := r.loadStoredEdges(ctx); x != nil || err != nil {
			return x, err
		}
		if !t.Indexed {
			r.lease = source.NewLease(ctx, r.arena.Memory) // later joins read the same columns
			defer r.lease.Close()
		}
		return r.resolveAndIndex(ctx, "indexing "+t.Name)
	})
}

// initEdgeIndex calls build once, and stores the result as the snapshot's index of the table.
func (t *RelTable) initEdgeIndex(ctx context.Context, build func(*resolver) (*edgeIndex, error)) (*edgeIndex, error) {
	return t.edges.Get(ctx, func() (x *edgeIndex, err error) {
		defer func() {
			if err != nil {
				t.edges.memory.Close()
			}
		}()
		defer errs.Recover(&err)
		r, err := t.newResolver(ctx, t.edges.memory)
		if err != nil {
			return nil, err
		}
		r.skipped = &skippedRows{table: t, memory: t.edges.memory}
		if x, err = build(r); err != nil {
			return nil, err
		}
		r.skipped.table = nil // later snapshots share the rows, and must not keep this one alive
		if err = x.computeStats(ctx, t); err == nil && !t.Indexed {
			x.close()
		}
		return x, err
	})
}

func (t *RelTable) buildAll(ctx context.Context) error {
	x, err := t.getEdgeIndex(ctx)
	if err != nil || !t.Indexed {
		return err
	}
	for _, partition := range x.partitions {
		if err := partition.BuildAll(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (x *edgeIndex) computeStats(ctx context.Context, t *RelTable) error {
	for i, partition := range x.partitions {
		if partition.Stats() == nil {
			if err := partition.ComputeStats(ctx, t.Partitions[i].From == t.Partitions[i].To); err != nil {
				return err
			}
		}
	}
	if len(x.partitions) == 1 {
		stats := x.partitions[0].Stats()
		x.distinct = [2]int{stats.Out.Nodes, stats.In.Nodes}
		return nil
	}
	for side, e := range t.ends {
		for _, nodes := range e.tables {
			var offsets [][]uint32
			for i, p := range t.Partitions {
				if p.getNodeTables()[side] == nodes {
					offsets = append(offsets, x.partitions[i].Offsets(side))
				}
			}
			for node := range nodes.Count {
				if node%scanBatchRows == 0 && ctx.Err() != nil {
					return errs.CheckCanceled(ctx)
				}
				if slices.ContainsFunc(offsets, func(o []uint32) bool { return o[node] != o[node+1] }) {
					x.distinct[side]++
				}
			}
		}
	}
	return nil
}

// resolver converts the keys of a relationship table to node refs (see endpoint), and builds adjacency indexes from them.
type resolver struct {
	table          *RelTable
	arena          *csr.Arena
	lease          *source.Lease // if set, the columns are read through the cache
	skipped        *skippedRows  // nil if skipped rows are not recorded
	hasSkippedRows atomic.Bool   // some row has an unmatched endpoint
	scratch        [][]uint32    // by worker
}

func (t *RelTable) newResolver(ctx context.Context, memory *budget.Account) (*resolver, error) {
	threads := t.snapshot.options.Threads
	consumer := "the index of " + t.Name
	if !t.Indexed {
		consumer = "the join on " + t.Name
	}
	r := &resolver{table: t, arena: &csr.Arena{Memory: memory, Consumer: consumer, Pooled: !t.Indexed}, scratch: make([][]uint32, threads)}
	return r, parallel.For(ctx, threads, len(t.ends), func(_, side int) error { return t.ends[side].buildKeyIndexes(ctx) })
}

// resolve writes the node ref of each of keys to refs. A row with vector.NoRow at either end is skipped.
func (r *resolver) resolve(worker int, rows rowList, keys []*vector.Vector, refs [2][]uint32) error {
	for side, e := range r.table.ends {
		if err := e.resolve(keys[side], rows, refs[side], &r.scratch[worker]); err != nil {
			return err
		}
	}
	if !slices.Contains(refs[0], vector.NoRow) && !slices.Contains(refs[1], vector.NoRow) {
		return nil
	}
	if r.hasSkippedRows.Store(true); r.skipped == nil {
		return nil
	}
	return r.skipped.record(rows, keys, refs)
}

// allocRefs allocates n node refs for each end.
func (r *resolver) allocRefs(n int) (refs [2][]uint32, err error) {
	if refs[0], err = r.arena.Alloc(n); err == nil {
		refs[1], err = r.arena.Alloc(n)
	}
	return refs, err
}

// resolveChangedRows reads and resolves the rows outside the runs in unchanged. Index 0 of refs corresponds to firstRow.
func (r *resolver) resolveChangedRows(ctx context.Context, task string, unchanged []source.Run, firstRow int, refs [2][]uint32) error {
	t := r.table
	ends := scan{
		task: task, table: t.Source, columns: []*source.Column{t.ends[0].column, t.ends[1].column}, unchanged: unchanged, lease: r.lease,
		borrowsStrings: true,
	}
	return ends.run(ctx, &t.snapshot.options, func(worker, first int, keys []*vector.Vector) error {
		from, to := first-firstRow, first-firstRow+keys[0].Len
		return r.resolve(worker, rowList{first: uint32(first)}, keys, [2][]uint32{refs[0][from:to], refs[1][from:to]})
	})
}

func (r *resolver) resolveAndIndex(ctx context.Context, task string) (*edgeIndex, error) {
	refs, err := r.allocRefs(r.table.Source.Rows())
	if err == nil {
		err = r.resolveChangedRows(ctx, task, nil, 0, refs)
	}
	if err != nil {
		r.arena.Close()
		return nil, err
	}
	return r.buildEdgeIndex(ctx, refs)
}

// buildEdgeIndex builds the index of each edge partition from refs, which covers all rows.
func (r *resolver) buildEdgeIndex(ctx context.Context, refs [2][]uint32) (*edgeIndex, error) {
	t := r.table
	x := &edgeIndex{partitions: make([]*csr.Index, len(t.Partitions)), skipped: r.skipped}
	threads := t.snapshot.options.Threads
	all := &csr.Edges{Ends: refs}
	var err error
	if len(t.Partitions) == 1 {
		if r.hasSkippedRows.Load() {
			all, err = t.Partitions[0].selectEdges(ctx, r.arena, all, true)
		}
		if err == nil {
			x.partitions[0], err = csr.New(ctx, r.arena, threads, all, t.Partitions[0].getNodeCounts())
		}
	} else {
		err = parallel.For(ctx, threads, len(t.Partitions), func(_, i int) error {
			arena := r.arena.NewSibling()
			list, err := t.Partitions[i].selectEdges(ctx, arena, all, false)
			if err != nil {
				arena.Close()
				return err
			}
			x.partitions[i], err = csr.New(ctx, arena, threads, list, t.Partitions[i].getNodeCounts())
			return err
		})
		r.arena.Close()
	}
	if err != nil {
		x.close()
		r.arena.Close()
		return nil, err
	}
	return x, nil
}

func (p *EdgePartition) getNodeCounts() [2]int { return [2]int{int(p.From.Count), int(p.To.Count)} }

// selectEdges returns the edges in all that belong to the partition, with node refs converted to positions. With
// reuseInput, it overwrites the arrays of all, unless that would leave much of them unused.
func (p *EdgePartition) selectEdges(ctx context.Context, arena *csr.Arena, all *csr.Edges, reuseInput bool) (list *csr.Edges, err error) {
	fromRefBase, toRefBase, fromCount, toCount := p.Rel.ends[0].getRefBase(p.From), p.Rel.ends[1].getRefBase(p.To), p.From.Count, p.To.Count
	sources, targets := all.Ends[0], all.Ends[1][:all.Len()]
	n, first, last := 0, len(sources), 0
	for i, ref := range sources {
		if i%scanBatchRows == 0 && ctx.Err() != nil {
			return nil, errs.CheckCanceled(ctx)
		}
		if ref-fromRefBase < fromCount && targets[i]-toRefBase < toCount {
			n, first, last = n+1, min(first, i), i
		}
	}
	list = &csr.Edges{Ends: [2][]uint32{sources[:n], targets[:n]}}
	var arrays []*[]uint32
	if !reuseInput || n < len(sources)-len(sources)/csr.Padding {
		arrays = append(arrays, &list.Ends[0], &list.Ends[1])
	}
	if all.Rows == nil && n >= last+1-first {
		list.FirstRow = uint32(first)
	} else {
		arrays = append(arrays, &list.Rows)
	}
	for _, array := range arrays {
		if *array, err = arena.Alloc(n); err != nil {
			return nil, err
		}
	}
	rows := rowList{explicit: all.Rows}
	for i, n := first, 0; i <= last && i < len(sources); i++ {
		if i%scanBatchRows == 0 && ctx.Err() != nil {
			return nil, errs.CheckCanceled(ctx)
		}
		if from, to := sources[i]-fromRefBase, targets[i]-toRefBase; from < fromCount && to < toCount {
			if list.Ends[0][n], list.Ends[1][n] = from, to; list.Rows != nil {
				list.Rows[n] = rows.at(i)
			}
			n++
		}
	}
	return list, nil
}
