package graph

import (
	"slices"

	"github.com/quivergraph/quiver/internal/graph/csr"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const (
	// MaxFilteredScans is the number of filtered scans of a table that cost about as much as building its index.
	// The index is built after that many (the ski-rental rule).
	MaxFilteredScans = 4
	// minFilteredScanRows is the size below which building a table's index takes only milliseconds.
	minFilteredScanRows = 1 << 17
)

// PrefersFilteredScan reports whether the partition has no index, and a few nodes' edges should be found without building one.
func (p *EdgePartition) PrefersFilteredScan() bool {
	t := p.Rel
	return t.Indexed && t.edges.Peek() == nil && t.Source.Rows() >= minFilteredScanRows && !t.stored.hasSameSettings() &&
		t.filteredScanCount.Load() < MaxFilteredScans && t.ends[0].matchesByEquality() && t.ends[1].matchesByEquality()
}

// matchesByEquality reports whether a row references a node only if its column equals the node's key.
func (e *endpoint) matchesByEquality() bool {
	nodes, kind := e.tables[0], e.column.Type.Kind
	return len(e.tables) == 1 && (kind == value.Int || kind == value.String) && nodes.KeyType.Kind == kind && !e.matchesNormalized(nodes)
}

// EstimateStats returns statistics from row counts alone. They never imply a property that a rewrite relies on: they allow
// self-loops, parallel edges, nodes with several edges and nodes with none.
func (p *EdgePartition) EstimateStats() *PartitionStats {
	edgeCount := p.Rel.Source.Rows()
	estimateDegrees := func(t *NodeTable) Degrees {
		nodeCount := max(min(edgeCount, int(t.Count)-1), 0)
		squares := float64(edgeCount) * float64(edgeCount) / float64(max(nodeCount, 1))
		return Degrees{Nodes: nodeCount, Max: edgeCount, Squares: squares, Parallel: true}
	}
	stats := &PartitionStats{Edges: edgeCount, Out: estimateDegrees(p.From), In: estimateDegrees(p.To)}
	if p.From == p.To {
		stats.Loops = 1
	}
	return stats
}

// LookUpAdjacency is Adjacency for a caller that reads only the lists of nodes, which may include IDs of other tables.
// For a few nodes it verifies only their part of a stored index, or scans for their edges instead of building an index.
// isComplete reports that the result is that of Adjacency.
func (p *EdgePartition) LookUpAdjacency(r *Reader, reverse bool, need Need, nodes []uint32) (lists []*CSR, isComplete bool, err error) {
	if t := p.Rel; t.edges.Peek() == nil && len(nodes) <= maxLookupNodes {
		direction := toDirection(reverse)
		switch {
		case t.stored.isCurrent() && t.stored.lookupCount.Add(1) <= maxPartialLookups:
			lists, found, err := p.getStoredLists(r.Ctx, direction, func(stored *csr.Stored) error {
				return stored.VerifyLists(direction, need, p.getNodeTables()[direction].selectPositions(nodes))
			})
			if found || err != nil {
				return lists, false, err
			}
		case p.PrefersFilteredScan():
			lists, err = p.scanForEdges(r, direction, p.getNodeTables()[direction].selectPositions(nodes))
			return lists, false, err
		}
	}
	lists, err = p.Adjacency(r, reverse, need)
	return lists, true, err
}

// selectPositions returns the distinct positions of those of nodes that are in t.
func (t *NodeTable) selectPositions(nodes []uint32) (positions []uint32) {
	for _, node := range nodes {
		if node-t.Base < t.Count {
			positions = append(positions, node-t.Base)
		}
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

// selectReferenceable returns those of positions to which e resolves their own key, and those keys. e has one node table.
func (e *endpoint) selectReferenceable(positions []uint32) (selected []uint32, keys []value.Value) {
	var ref [1]uint32
	var scratch []uint32
	for _, position := range positions {
		key := e.tables[0].keys.Peek().Key(position)
		if e.findRefs(&vector.Vector{Len: 1, Values: []value.Value{key}}, ref[:], &scratch); ref[0] == position {
			selected, keys = append(selected, position), append(keys, key)
		}
	}
	return selected, keys
}

// scanForEdges returns a CSR of only the edges whose end near is one of positions. It filters that end's column by their keys,
// and reads the other end only in the rows that match.
func (p *EdgePartition) scanForEdges(r *Reader, near int, positions []uint32) ([]*CSR, error) {
	t, threads := p.Rel, r.Snapshot.options.Threads
	if len(positions) == 0 {
		return nil, nil
	}
	t.filteredScanCount.Add(1)
	resolver, err := t.newResolver(r.Ctx, r.Memory)
	if err != nil {
		return nil, err
	}
	positions, keys := t.ends[near].selectReferenceable(positions)
	matches, err := t.ends[near].column.FindValues(r.Lease, keys)
	if err != nil {
		return nil, err
	}
	edges := &csr.Edges{}
	if edges.Ends, err = resolver.allocRefs(len(matches)); err != nil {
		return nil, err
	}
	if edges.Rows, err = resolver.arena.Alloc(len(matches)); err != nil {
		return nil, err
	}
	for i, match := range matches {
		edges.Rows[i], edges.Ends[near][i] = match.Row, positions[match.Index]
	}
	var farKeys vector.Vector
	for from, far := 0, t.ends[1-near]; from < len(matches); from += scanBatchRows {
		to := min(from+scanBatchRows, len(matches))
		if err := far.column.Take(r.Lease, edges.Rows[from:to], 0, &farKeys); err != nil {
			return nil, err
		}
		far.findRefs(&farKeys, edges.Ends[1-near][from:to], &resolver.scratch[0]) // one table, so no key is ambiguous
	}
	if edges, err = p.selectEdges(r.Ctx, resolver.arena, edges, false); err != nil {
		return nil, err
	}
	partial, err := csr.New(r.Ctx, resolver.arena, threads, edges, p.getNodeCounts())
	if err != nil {
		return nil, err
	}
	return partial.Get(r.Ctx, near, NeedRows)
}
