package graph

import (
	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/graph/csr"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// RowEndpoints holds the node IDs at the from-end and the to-end of each row of a relationship table.
// Both are vector.NoRow for a row that is no relationship.
type RowEndpoints [2][]uint32

func (t *RelTable) getRowEndpointBytes() int64 { return 8 * int64(t.Source.Rows()) }

// CachesRowEndpoints reports whether GetRowEndpoints is expected to return a value.
func (t *RelTable) CachesRowEndpoints() bool {
	return t.Indexed && t.getRowEndpointBytes() <= t.Source.CacheLimit()/2
}

// GetRowEndpoints returns the endpoints of all rows, which it derives from the adjacency index on first use and keeps in the column cache.
// It returns nil if they cannot be cached, and unless force is set also on the first request.
func (t *RelTable) GetRowEndpoints(r *Reader, force bool) (*RowEndpoints, error) {
	if cached := t.rowEndpoints.Peek(); cached != nil || !t.CachesRowEndpoints() || !t.areRowEndpointsRequested.Swap(true) && !force {
		return cached, nil
	}
	x, err := t.getEdgeIndex(r.Ctx)
	if err != nil {
		return nil, err
	}
	return t.rowEndpoints.Get(r.Lease, t.Source, t.getRowEndpointBytes(), func() (*RowEndpoints, error) {
		var ends RowEndpoints
		for side := range ends {
			if ends[side] = alloc.Uninitialized[uint32](t.Source.Rows()); x.skipped.count > 0 {
				vector.Fill(ends[side], vector.NoRow)
			}
		}
		for i, p := range t.Partitions {
			err := x.partitions[i].ForEachBlock(r.Ctx, func(block *csr.Edges) error {
				for side, nodes := range p.getNodeTables() {
					ids, positions := ends[side], block.Ends[side]
					for k, row := range block.Rows {
						ids[row] = nodes.Base + positions[k]
					}
				}
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
		return &ends, nil
	})
}

// ResolveRows fills e with the partition's edges among rows, which ascend and are not empty. If ends is nil, it looks their keys up.
func (p *EdgePartition) ResolveRows(r *Reader, ends *RowEndpoints, rows []uint32, e *Edges) error {
	if ends != nil {
		e.From, e.To = vector.Grow(e.From, len(rows)), vector.Grow(e.To, len(rows))
		vector.GatherSlice(e.From, ends[0], rows)
		vector.GatherSlice(e.To, ends[1], rows)
		p.retainOwnEdges(e, rows, p.From.Base, p.To.Base)
		return nil
	}
	err := p.Rel.lookUpEndpoints(r, len(rows), rowList{explicit: rows}, e, func(c *source.Column) error {
		if from, to := int(rows[0]), int(rows[len(rows)-1])+1; to-from == len(rows) {
			return c.Slice(r.Lease, from, to, &e.keys)
		}
		return c.Take(r.Lease, rows, 0, &e.keys)
	})
	if err == nil {
		p.retainOwnEdges(e, rows, p.Rel.ends[0].getRefBase(p.From), p.Rel.ends[1].getRefBase(p.To))
	}
	return err
}

// retainOwnEdges reduces e, which holds the node refs of rows, to the partition's edges, and converts the refs to node IDs.
// fromRefBase and toRefBase are the refs of the first nodes of p.From and p.To.
func (p *EdgePartition) retainOwnEdges(e *Edges, rows []uint32, fromRefBase, toRefBase uint32) {
	e.Rows = vector.Grow(e.Rows, len(rows))
	sources, targets, retained := e.From[:len(rows)], e.To[:len(rows)], e.Rows[:len(rows)]
	fromBase, fromCount, toBase, toCount := p.From.Base, p.From.Count, p.To.Base, p.To.Count
	n := 0
	for i, row := range rows {
		a, b := sources[i]-fromRefBase, targets[i]-toRefBase // vector.NoRow stays out of range
		sources[n], targets[n], retained[n] = fromBase+a, toBase+b, row
		if a < fromCount && b < toCount {
			n++
		}
	}
	e.From, e.To, e.Rows = sources[:n], targets[:n], retained[:n]
}
