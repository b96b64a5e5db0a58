package graph

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/graph/csr"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// The adjacency types are those of package csr.
type (
	// CSR lists the edges of each node at one end of a partition.
	CSR = csr.CSR
	// Need specifies which arrays of a CSR the caller reads.
	Need = csr.Need
	// PartitionStats describes a partition's edges.
	PartitionStats = csr.Stats
	// Degrees describes one direction of a partition.
	Degrees = csr.Degrees
)

// Each level of Need includes the preceding ones.
const (
	NeedOffsets = csr.NeedOffsets
	NeedTargets = csr.NeedTargets
	NeedRows    = csr.NeedRows
)

// RelTable is a table whose rows are relationships, except for those with an endpoint that matches no node.
type RelTable struct {
	ID         int
	Name       string // unique among relationship tables
	Type       string
	Source     *source.Table
	Partitions []*EdgePartition
	Indexed    bool // the snapshot keeps its adjacency

	table
	spec      *RelSpec
	specIndex int // the index of spec in Config.Rels
	// storedEdges is the stored index, which becomes edges once all of it is verified.
	storedEdges       parallel.Once[storedEdges]
	filteredScanCount atomic.Int32 // see MaxFilteredScans

	rowEndpoints             source.Derived[RowEndpoints]
	areRowEndpointsRequested atomic.Bool
	// subset is set if the table comes from splitTables. The table then holds a reference to Source.
	subset *shared[rowSubset]
	ends   [2]*endpoint
	edges  *shared[edgeIndex]
}

func (t *RelTable) release() {
	if t.Source != nil {
		t.rowEndpoints.Drop(t.Source)
	}
	t.origin.release()
	t.edges.release()
	if t.subset != nil {
		t.subset.release()
		t.Source.Release()
	}
}

func (t *RelTable) initProperties() {
	t.setProperties(t.Source, slices.Concat([]string{t.spec.From.Column, t.spec.To.Column}, t.spec.From.Columns, t.spec.To.Columns,
		t.spec.Hidden))
}

// EdgePartition is the edges of a relationship table between one pair of node tables.
type EdgePartition struct {
	ID       int
	Rel      *RelTable
	From, To *NodeTable

	localIndex  int      // in Rel.Partitions
	forestTests sync.Map // the *ForestTest of each list of partitions that starts with this one
}

func (p *EdgePartition) getNodeTables() [2]*NodeTable { return [2]*NodeTable{p.From, p.To} }

// Stats describes the partition's edges. The first call on a lazily opened table scans its endpoints.
func (p *EdgePartition) Stats(ctx context.Context) (*PartitionStats, error) {
	x, err := p.Rel.getEdgeStatistics(ctx)
	if err != nil {
		return nil, err
	}
	return x.partitions[p.localIndex].Stats(), nil
}

// Sorted reports whether traversing the partition in one direction visits its rows in order, so that property reads are sequential.
func (p *EdgePartition) Sorted(ctx context.Context, reverse bool) bool {
	if p.PrefersFilteredScan() {
		return false
	}
	x, err := p.Rel.getEdgeStatistics(ctx)
	return err == nil && x.partitions[p.localIndex].Sorted(toDirection(reverse))
}

func toDirection(reverse bool) int {
	if reverse {
		return 1
	}
	return 0
}

// LoopNodes returns the ascending distinct positions that have a self-loop.
func (p *EdgePartition) LoopNodes(ctx context.Context) ([]uint32, error) {
	stats, err := p.Stats(ctx)
	if err != nil {
		return nil, err
	}
	return stats.LoopNodes, nil
}

// Adjacency returns the adjacency lists by from-node, or with reverse by to-node: one CSR, or none if there are no edges.
// Only the arrays that need includes are valid. Unless the table is Indexed, they are private to r and invalid after
// r.Close.
func (p *EdgePartition) Adjacency(r *Reader, reverse bool, need Need) ([]*CSR, error) {
	direction := toDirection(reverse)
	stored, found, err := p.getStoredLists(r.Ctx, direction, func(s *csr.Stored) error { return s.Verify(r.Ctx, direction, need) })
	if found || err != nil {
		return stored, err
	}
	var x *edgeIndex
	if p.Rel.Indexed {
		x, err = p.Rel.getEdgeIndex(r.Ctx)
	} else {
		x, err = r.getJoinIndex(p.Rel)
	}
	if err != nil {
		return nil, err
	}
	if built, ok := x.partitions[p.localIndex].GetIfBuilt(direction, need); ok {
		return built, nil
	}
	return x.partitions[p.localIndex].Get(r.Ctx, direction, need)
}

// Edges is a batch of edges, in buffers that are reused.
type Edges struct {
	From, To []uint32 // node ids
	Rows     []uint32

	keys    vector.Vector
	scratch []uint32
}

// ResolveEndpoints fills e.From and e.To with the nodes of the relationships in some rows.
func (t *RelTable) ResolveEndpoints(r *Reader, rows []uint32, e *Edges) error {
	err := t.lookUpEndpoints(r, len(rows), rowList{explicit: rows}, e, func(c *source.Column) error {
		return c.Take(r.Lease, rows, 0, &e.keys)
	})
	if err != nil {
		return err
	}
	for side, refs := range [2][]uint32{e.From, e.To} {
		first := t.ends[side].tables[0]
		shift := first.Base - t.ends[side].getRefBase(first)
		for i := range refs {
			refs[i] += shift
		}
	}
	return nil
}

// lookUpEndpoints fills e.From and e.To with the node refs of n rows. read must load a column's keys into e.keys.
func (t *RelTable) lookUpEndpoints(r *Reader, n int, rows rowList, e *Edges, read func(*source.Column) error) error {
	e.From, e.To = vector.Grow(e.From, n), vector.Grow(e.To, n)
	if n == 0 {
		return nil
	}
	for side, refs := range [2][]uint32{e.From, e.To} {
		end := t.ends[side]
		if err := end.buildKeyIndexes(r.Ctx); err != nil {
			return err
		}
		if err := read(end.column); err != nil {
			return err
		}
		if err := end.resolve(&e.keys, rows, refs, &e.scratch); err != nil {
			return err
		}
	}
	return nil
}
