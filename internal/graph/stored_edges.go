package graph

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/quivergraph/quiver/internal/graph/csr"
	"github.com/quivergraph/quiver/internal/graph/indexfile"
)

// storedEdges is the stored index of a relationship table.
type storedEdges struct {
	index      *edgeIndex // its counts and statistics are valid, but its arrays must be verified before they are read
	partitions []*csr.Stored
	skipped    *indexfile.Array[uint32]
}

func formatPartitionPrefix(index int) string { return fmt.Sprint(index, "/") }

// openEdges opens the entry, for the partitions that the table had when it was stored.
func (s *storedTable) openEdges(ctx context.Context, partitions []*EdgePartition, threads int) (_ *storedEdges, err error) {
	header, rowCount := s.entry.Edges, s.entry.RowCount
	if header == nil || len(header.Partitions) != len(partitions) {
		return nil, indexfile.NewDamagedError("the partitions of %q do not match its table", s.prefix)
	}
	e := &storedEdges{index: &edgeIndex{distinct: header.Distinct, skipped: new(skippedRows)}}
	if e.skipped, err = indexfile.GetArray(s.file, s.prefix+"skipped", indexfile.RequireBelow(rowCount)); err != nil {
		return nil, err
	}
	skipped := e.index.skipped
	skipped.count = len(e.skipped.Values)
	for rows := range slices.Chunk(e.skipped.Values, scanBatchRows) {
		skipped.batches = append(skipped.batches, &keyedRows{rows: rows, lacksKeys: true})
	}
	for _, row := range header.Skipped {
		if row.Row < 1 || row.Row > rowCount {
			return nil, indexfile.NewDamagedError("%q has no row %d", s.prefix, row.Row)
		}
		skipped.examples = append(skipped.examples, SkippedRow{Row: row.Row, Column: row.Column, storedKey: row.Key})
	}
	accountedRows := skipped.count
	for i, p := range partitions {
		stored, err := csr.OpenStored(ctx, s.file, s.prefix+formatPartitionPrefix(i), header.Partitions[i], threads, p.getNodeCounts(), rowCount)
		if err != nil {
			return nil, err
		}
		e.partitions, e.index.partitions = append(e.partitions, stored), append(e.index.partitions, stored.Index)
		accountedRows += stored.Index.Stats().Edges
	}
	if accountedRows != rowCount {
		return nil, indexfile.NewDamagedError("%q has %d of %d rows", s.prefix, accountedRows, rowCount)
	}
	return e, nil
}

func (e *storedEdges) verifyAll(ctx context.Context) error {
	err := e.skipped.VerifyAll(ctx, 1)
	for _, partition := range e.partitions {
		err = cmp.Or(err, partition.Verify(ctx, 0, NeedRows), partition.Verify(ctx, 1, NeedRows))
	}
	return err
}

// getStoredEdges returns the stored index if it is current and t has no other. Otherwise it returns nil.
func (t *RelTable) getStoredEdges(ctx context.Context) (*storedEdges, error) {
	if t.edges.Peek() != nil || !t.stored.isCurrent() {
		return nil, nil
	}
	stored, err := t.storedEdges.Get(ctx, func() (*storedEdges, error) {
		if t.stored.entry.RowCount != t.Source.Rows() {
			return nil, indexfile.NewDamagedError("the length of %q does not match its table", t.stored.prefix)
		}
		return t.stored.openEdges(ctx, t.Partitions, t.snapshot.options.Threads)
	})
	return stored, t.stored.absorbDamage(err)
}

// getEdgeStatistics is getEdgeIndex for a caller that reads no array.
func (t *RelTable) getEdgeStatistics(ctx context.Context) (*edgeIndex, error) {
	if stored, _ := t.getStoredEdges(ctx); stored != nil { // an error recurs in getEdgeIndex
		return stored.index, nil
	}
	return t.getEdgeIndex(ctx)
}

// getStoredLists returns one direction of a stored index, of which verify checks the part that the caller reads.
// found is false if there is no such index, or if it is damaged.
func (p *EdgePartition) getStoredLists(ctx context.Context, direction int, verify func(*csr.Stored) error) (_ []*CSR, found bool, _ error) {
	stored, err := p.Rel.getStoredEdges(ctx)
	if stored == nil {
		return nil, false, err
	}
	partition := stored.partitions[p.localIndex]
	if err := verify(partition); err != nil {
		return nil, false, p.Rel.stored.absorbDamage(err)
	}
	lists, found := partition.Index.GetIfBuilt(direction, NeedRows)
	return lists, found, nil
}

// loadStoredEdges returns the stored index with every block verified, or the result of updating a stale one.
// It returns nil if neither is possible.
func (r *resolver) loadStoredEdges(ctx context.Context) (*edgeIndex, error) {
	t := r.table
	if t.stored.isStale() {
		x, err := r.updateStoredEdges(ctx)
		t.stored.isUpdated.Store(x != nil)
		return x, t.stored.absorbDamage(err)
	}
	stored, err := t.getStoredEdges(ctx)
	if stored == nil {
		return nil, err
	}
	if err := stored.verifyAll(ctx); err != nil {
		return nil, t.stored.absorbDamage(err)
	}
	return &edgeIndex{partitions: stored.index.partitions, skipped: stored.index.skipped}, nil
}

// updateStoredEdges runs the incremental update of a refresh, with the stored state as the previous snapshot.
func (r *resolver) updateStoredEdges(ctx context.Context) (*edgeIndex, error) {
	t, options := r.table, &r.table.snapshot.options
	unchanged, err := t.stored.findUnchangedRows(ctx, t.Source)
	if len(unchanged) == 0 {
		return nil, err
	}
	old, err := t.getStoredVersion(ctx)
	if old == nil {
		return nil, err
	}
	stored, err := t.stored.openEdges(ctx, old.Partitions, options.Threads)
	if err == nil {
		err = stored.verifyAll(ctx)
	}
	if err != nil {
		return nil, err
	}
	remaps := &nodeRemapCache{memory: options.newAccount()}
	defer remaps.memory.Close()
	u := &incrementalUpdate{resolver: r, old: old, oldRowCount: t.stored.entry.RowCount, previous: stored.index, unchanged: unchanged}
	return u.run(ctx, remaps)
}

// getStoredVersion returns a table with the endpoints and partitions that t had when it was stored, or nil if they are unknown.
func (t *RelTable) getStoredVersion(ctx context.Context) (*RelTable, error) {
	old, versions := new(RelTable), map[*NodeTable]*NodeTable{}
	var mayNormalize, hasChangedNodes bool
	for side, e := range t.ends {
		old.ends[side] = &endpoint{Endpoint: e.Endpoint}
		for _, nodes := range e.tables {
			version, err := nodes.getStoredVersion(ctx)
			if version == nil {
				return nil, err
			}
			versions[nodes], old.ends[side].tables = version, append(old.ends[side].tables, version)
			mayNormalize, hasChangedNodes = mayNormalize || e.matchesNormalized(nodes), hasChangedNodes || version != nodes
		}
	}
	if mayNormalize && hasChangedNodes { // see hasDenormalizedKeys
		return nil, nil
	}
	for _, p := range t.Partitions {
		old.Partitions = append(old.Partitions, &EdgePartition{From: versions[p.From], To: versions[p.To]})
	}
	return old, nil
}
