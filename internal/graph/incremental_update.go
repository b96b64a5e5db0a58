package graph

import (
	"context"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph/csr"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// A change is patched into the old adjacency lists if it edits at most 1/patchEdgeDivisor of the edges, and at most
// maxPatchEdits, since sorting the edits cannot be canceled.
const (
	patchEdgeDivisor = 16
	maxPatchEdits    = 1 << 18
)

// refresh builds the same indexes for t that old has, reusing as much of them as the changes allow.
func (t *RelTable) refresh(ctx context.Context, old *RelTable, remaps *nodeRemapCache) error {
	sameNodes := t.ends[0].hasSameNodes(old.ends[0]) && t.ends[1].hasSameNodes(old.ends[1])
	if sameNodes && t.Source == old.Source {
		t.edges, t.change = old.edges.retain(), Reused
		return nil
	}
	t.change = Rebuilt
	previous := old.edges.Peek()
	if previous == nil {
		t.edges = newShared[edgeIndex](&t.snapshot.options)
		return nil
	}
	unchanged := findUnchangedRows(ctx, old.Source, t.Source, t.ends[0].Column, t.ends[1].Column)
	if sameNodes && areAllRowsUnchanged(unchanged, old.Source, t.Source) {
		t.edges, t.change = old.edges.retain(), Updated
		return nil
	}
	t.edges = newShared[edgeIndex](&t.snapshot.options)
	samePartitions := t.ends[0].hasSameTables(old.ends[0]) && t.ends[1].hasSameTables(old.ends[1])
	isIncremental := t.Indexed && samePartitions && len(unchanged) > 0
	if isIncremental && !sameNodes {
		for _, version := range []*RelTable{old, t} {
			denormalized, err := version.hasDenormalizedKeys(ctx)
			if err != nil {
				return err
			}
			isIncremental = isIncremental && !denormalized
		}
	}
	var x *edgeIndex
	var err error
	if isIncremental {
		t.change = Updated
		x, err = t.initEdgeIndex(ctx, func(r *resolver) (*edgeIndex, error) {
			u := &incrementalUpdate{resolver: r, old: old, oldRowCount: old.Source.Rows(), previous: previous, unchanged: unchanged}
			return u.run(ctx, remaps)
		})
	} else {
		x, err = t.getEdgeIndex(ctx)
	}
	if err != nil || !t.Indexed || !samePartitions {
		return err
	}
	for i, partition := range x.partitions {
		if err := partition.BuildLike(ctx, previous.partitions[i]); err != nil {
			return err
		}
	}
	return nil
}

// incrementalUpdate derives a table's index from the previous snapshot's, reading only new rows. Skipped rows, and edges
// whose nodes moved or were deleted, are resolved again from keys in memory.
type incrementalUpdate struct {
	*resolver
	old         *RelTable // only its endpoints and partitions are read
	oldRowCount int
	previous    *edgeIndex
	unchanged   []source.Run

	rows   *csr.RowMap
	remaps [][2]*nodeRemap // by partition and end
}

func (u *incrementalUpdate) run(ctx context.Context, remaps *nodeRemapCache) (*edgeIndex, error) {
	runs := make([]csr.Run, len(u.unchanged))
	for i, run := range u.unchanged {
		runs[i] = csr.Run(run)
	}
	u.rows = csr.NewRowMap(u.oldRowCount, runs)
	u.remaps = make([][2]*nodeRemap, len(u.old.Partitions))
	for i, p := range u.old.Partitions {
		for side, e := range u.table.ends {
			u.remaps[i][side] = &nodeRemap{}
			if !e.hasSameNodes(u.old.ends[side]) {
				var err error
				if u.remaps[i][side], err = remaps.get(ctx, e, p.getNodeTables()[side]); err != nil {
					return nil, err
				}
			}
		}
	}
	if u.shouldPatch() {
		if x, err := u.patch(ctx); x != nil || err != nil {
			return x, err
		}
		u.skipped.reset()
	}
	return u.rebuildFromMemory(ctx)
}

func (u *incrementalUpdate) getMaxPatchEdits() int {
	return min(u.oldRowCount/patchEdgeDivisor, maxPatchEdits)
}

// shouldPatch reports whether the change is small enough for patch.
func (u *incrementalUpdate) shouldPatch() bool {
	edits := u.rows.Dropped() + u.table.Source.Rows() - countRunRows(u.unchanged)
	for i, partition := range u.previous.partitions {
		if !partition.IsComplete() {
			return false
		}
		for side, m := range u.remaps[i] {
			offsets := partition.Offsets(side)
			for node, position := range m.monotonic {
				if position == vector.NoRow {
					edits += int(offsets[node+1] - offsets[node])
				}
			}
		}
	}
	return u.rows.IsPacked() && edits <= u.getMaxPatchEdits()
}

// patch edits the old adjacency lists. It returns nil if too many previously skipped rows now resolve.
func (u *incrementalUpdate) patch(ctx context.Context) (*edgeIndex, error) {
	defer u.arena.Close()
	added := new(csr.Edges)
	add := func(rows rowList, refs [2][]uint32) {
		for i, from := range refs[0] {
			if to := refs[1][i]; from != vector.NoRow && to != vector.NoRow && added.Len() <= 2*u.getMaxPatchEdits() {
				added.Ends[0], added.Ends[1] = append(added.Ends[0], from), append(added.Ends[1], to)
				added.Rows = append(added.Rows, rows.at(i))
			}
		}
	}
	if err := u.retrySkipped(ctx, add); err != nil || added.Len() > u.getMaxPatchEdits() {
		return nil, err
	}
	for i := range u.previous.partitions {
		if remaps := u.getMonotonicRemaps(i); slices.Contains(remaps[0], vector.NoRow) || slices.Contains(remaps[1], vector.NoRow) {
			if err := u.remapEdges(ctx, i, remaps, nil, add); err != nil {
				return nil, err
			}
		}
	}
	first := countRunRows(u.unchanged)
	refs, err := u.allocRefs(u.table.Source.Rows() - first)
	if err != nil {
		return nil, err
	}
	if err := u.resolveChangedRows(ctx, "updating "+u.table.Name, u.unchanged, first, refs); err != nil {
		return nil, err
	}
	add(rowList{first: uint32(first)}, refs)

	x := &edgeIndex{partitions: make([]*csr.Index, len(u.previous.partitions)), skipped: u.skipped}
	for i, p := range u.table.Partitions {
		change := &csr.Change{Rows: u.rows, Remaps: u.getMonotonicRemaps(i), Nodes: p.getNodeCounts(), OneTable: p.From == p.To}
		if change.Added, err = p.selectEdges(ctx, u.arena, added, false); err != nil {
			return nil, err
		}
		arena := u.arena.NewSibling()
		arena.Pooled = true
		if x.partitions[i], err = u.previous.partitions[i].Patch(ctx, arena, change); err != nil {
			return nil, err
		}
	}
	return x, nil
}

func (u *incrementalUpdate) getMonotonicRemaps(partitionIndex int) [2][]uint32 {
	return [2][]uint32{u.remaps[partitionIndex][0].monotonic, u.remaps[partitionIndex][1].monotonic}
}

// rebuildFromMemory reconstructs the node refs of all rows, as a full scan would produce them, and indexes those.
func (u *incrementalUpdate) rebuildFromMemory(ctx context.Context) (*edgeIndex, error) {
	all, err := u.allocRefs(u.table.Source.Rows())
	if err != nil {
		return nil, err
	}
	put := func(rows rowList, refs [2][]uint32) {
		for i, row := range rows.explicit {
			all[0][row], all[1][row] = refs[0][i], refs[1][i]
		}
	}
	if err := u.retrySkipped(ctx, put); err != nil {
		return nil, err
	}
	for i, remaps := range u.remaps {
		if err := u.remapEdges(ctx, i, [2][]uint32{remaps[0].positions, remaps[1].positions}, &all, put); err != nil {
			return nil, err
		}
	}
	if err := u.resolveChangedRows(ctx, "updating "+u.table.Name, u.unchanged, 0, all); err != nil {
		return nil, err
	}
	return u.buildEdgeIndex(ctx, all)
}

// resolvedCallback receives the node refs of rows that were resolved again.
type resolvedCallback func(rows rowList, refs [2][]uint32)

func (u *incrementalUpdate) resolveBatch(batch *keyedRows, emit resolvedCallback) error {
	n := len(batch.rows)
	if n == 0 {
		return nil
	}
	rows, refs := rowList{explicit: batch.rows}, [2][]uint32{make([]uint32, n), make([]uint32, n)}
	if err := u.resolve(0, rows, []*vector.Vector{&batch.keys[0], &batch.keys[1]}, refs); err != nil {
		return err
	}
	emit(rows, refs)
	return nil
}

// retrySkipped resolves the previously skipped rows that are still in the table.
func (u *incrementalUpdate) retrySkipped(ctx context.Context, emit resolvedCallback) error {
	var batch keyedRows
	var selection []uint32
	lease := source.NewLease(ctx, u.arena.Memory)
	defer lease.Close()
	for _, old := range u.previous.skipped.batches {
		if err := errs.CheckCanceled(ctx); err != nil {
			return err
		}
		selection, batch.rows = selection[:0], batch.rows[:0]
		for i, row := range old.rows {
			if row = u.rows.MapRow(row); row != vector.NoRow {
				selection, batch.rows = append(selection, uint32(i)), append(batch.rows, row)
			}
		}
		for side, e := range u.table.ends {
			if !old.lacksKeys {
				batch.keys[side].Gather(&old.keys[side], selection)
			} else if err := e.column.Take(lease, batch.rows, 0, &batch.keys[side]); err != nil {
				return err
			}
		}
		if err := u.resolveBatch(&batch, emit); err != nil {
			return err
		}
	}
	return nil
}

// remapEdges applies remaps to the surviving old edges of a partition, and writes their node refs to all unless it is nil.
// Edges with a node that maps to vector.NoRow are resolved again by key and passed to emit.
func (u *incrementalUpdate) remapEdges(
	ctx context.Context, partitionIndex int, remaps [2][]uint32, all *[2][]uint32, emit resolvedCallback,
) error {
	old, current := u.old.Partitions[partitionIndex].getNodeTables(), u.table.Partitions[partitionIndex].getNodeTables()
	refBases := [2]uint32{u.table.ends[0].getRefBase(current[0]), u.table.ends[1].getRefBase(current[1])}
	var unresolved keyedRows
	var positions [2][]uint32
	flush := func() error {
		for side, t := range old {
			keys, index := &unresolved.keys[side], t.keys.Peek()
			keys.ResetFor(t.KeyType, len(unresolved.rows))
			for i, position := range positions[side] {
				keys.Set(i, index.Key(position))
			}
			positions[side] = positions[side][:0]
		}
		err := u.resolveBatch(&unresolved, emit)
		unresolved.rows = unresolved.rows[:0]
		return err
	}
	err := u.previous.partitions[partitionIndex].ForEachBlock(ctx, func(edges *csr.Edges) error {
		for i, row := range edges.Rows {
			from, to := remapPosition(remaps[0], edges.Ends[0][i]), remapPosition(remaps[1], edges.Ends[1][i])
			isMapped := from != vector.NoRow && to != vector.NoRow
			if isMapped && all == nil {
				continue
			}
			if row = u.rows.MapRow(row); row == vector.NoRow {
				continue
			}
			if isMapped {
				all[0][row], all[1][row] = refBases[0]+from, refBases[1]+to
				continue
			}
			unresolved.rows = append(unresolved.rows, row)
			positions[0], positions[1] = append(positions[0], edges.Ends[0][i]), append(positions[1], edges.Ends[1][i])
		}
		if len(unresolved.rows) < scanBatchRows {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

func remapPosition(remaps []uint32, position uint32) uint32 {
	if remaps == nil {
		return position
	}
	return remaps[position]
}
