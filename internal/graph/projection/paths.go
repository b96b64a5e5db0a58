package projection

import (
	"errors"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/algorithm"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/types/value"
)

// ResolvePath returns path as a PATH of stored relationships. A step that has none, in a projection from a query, is virtual.
func (p *Projection) ResolvePath(out *algorithm.Adjacency, path algorithm.Path) (value.Value, error) {
	nodes, rels := p.listNodeIDs(path.Nodes), make([]int64, len(path.Edges))
	for i, edge := range path.Edges {
		candidates, err := p.findRelationships(nodes[i], nodes[i+1], out.Weight(edge))
		if err == nil && len(candidates) == 0 {
			candidates = make([]int64, 1)
			candidates[0], err = graph.NewVirtualRel(nodes[i], nodes[i+1])
		}
		if err != nil {
			return value.Value{}, err
		}
		rank := 0 // among the parallel edges of equal weight
		for other := edge; other > out.Offsets[path.Nodes[i]] && out.Targets[other-1] == out.Targets[edge]; other-- {
			if out.Weight(other-1) == out.Weight(edge) {
				rank++
			}
		}
		rels[i] = candidates[rank%len(candidates)]
	}
	return value.OfPath(nodes, rels), nil
}

// ChainNodes returns the PATH that joins the nodes at indexes, in order, with virtual relationships.
func (p *Projection) ChainNodes(indexes []uint32) (_ value.Value, err error) {
	nodes, rels := p.listNodeIDs(indexes), make([]int64, len(indexes)-1)
	for i := 0; i < len(rels) && err == nil; i++ {
		rels[i], err = graph.NewVirtualRel(nodes[i], nodes[i+1])
	}
	return value.OfPath(nodes, rels), err
}

func (p *Projection) listNodeIDs(indexes []uint32) []uint32 {
	nodes := make([]uint32, len(indexes))
	for i, index := range indexes {
		nodes[i] = p.Nodes.ID(index)
	}
	return nodes
}

// findRelationships returns the stored relationships that are projected from one node to another with a weight. If none has that
// weight, because it is aggregated or computed, it returns those with any weight. Those that start at from come first.
func (p *Projection) findRelationships(from, to uint32, weight float64) ([]int64, error) {
	var all, matching []int64
	for direction, ends := range [...][2]uint32{Natural: {from, to}, Reverse: {to, from}} {
		for _, e := range p.definition.Rels {
			if e = e.getStoredEntry(p.reader.Snapshot); e.Orientation != Undirected && e.Orientation != Orientation(direction) {
				continue
			}
			for _, partition := range e.listPartitions(p.reader.Snapshot) {
				rows, err := p.findRows(&e, partition, ends[0], ends[1])
				if err != nil {
					return nil, err
				}
				// A query may have converted its weight from a property that is no number. That weight then matches nothing.
				weights := make([]float64, len(rows))
				err = p.readWeights(&e, partition.Rel, weights, func(i uint32) uint32 { return rows[i] })
				if err != nil && !errors.Is(err, errs.Type) {
					return nil, err
				}
				for i, row := range rows {
					if all = append(all, value.RelID(partition.Rel.ID, row)); weights[i] == weight {
						matching = append(matching, all[len(all)-1])
					}
				}
			}
		}
	}
	if len(matching) > 0 {
		return matching, nil
	}
	return all, nil
}

// getStoredEntry returns e or, if a query produced it, the stored relationships that can represent its own: those in either direction,
// with its name as their type if there is such a type.
func (e *RelEntry) getStoredEntry(s *graph.Snapshot) RelEntry {
	if e.Captured == nil {
		return *e
	}
	stored := RelEntry{Type: e.Name, Orientation: Undirected, Properties: e.Properties}
	if len(stored.listPartitions(s)) == 0 {
		stored.Type = Wildcard
	}
	return stored
}

// findRows returns the rows of partition that have the type of e, and lead from one node to another.
func (p *Projection) findRows(e *RelEntry, partition *graph.EdgePartition, from, to uint32) (rows []uint32, _ error) {
	near, far := from-partition.From.Base, to-partition.To.Base
	if near >= partition.From.Count || far >= partition.To.Count {
		return nil, nil
	}
	lists, err := partition.Adjacency(p.reader, false, graph.NeedRows)
	for _, list := range lists {
		for edge, end := list.FindEdgeRange(near, far); edge < end; edge++ {
			if row := list.Row(edge); !e.filtersRows(partition.Rel) || partition.Rel.TypeAt(row) == e.Type {
				rows = append(rows, row)
			}
		}
	}
	return rows, err
}
