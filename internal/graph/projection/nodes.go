package projection

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/algorithm"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Nodes numbers the projected nodes from 0, in the order of their IDs in the snapshot.
type Nodes struct {
	Count int
	// Either table is not nil and the nodes are all of its rows, or ids and indexes map between the two numberings.
	table        *graph.NodeTable
	ids, indexes []uint32
}

// ID returns the snapshot's ID of the projected node at index.
func (n *Nodes) ID(index uint32) uint32 {
	if n.table != nil {
		return n.table.Base + index
	}
	return n.ids[index]
}

// FindIndex returns the index of the node with an ID, or algorithm.None if it is not projected.
func (n *Nodes) FindIndex(id uint32) uint32 {
	switch {
	case n.table != nil && id-n.table.Base < n.table.Count:
		return id - n.table.Base
	case int(id) < len(n.indexes):
		return n.indexes[id]
	}
	return algorithm.None
}

// findTables returns the tables in which all nodes belong to e, and those in which some do.
func (e *NodeEntry) findTables(s *graph.Snapshot) (always, sometimes value.Tables) {
	switch {
	case e.Captured != nil:
		return nil, nil
	case e.Label == Wildcard:
		return s.AllNodes(), nil
	}
	return s.WithLabel(e.Label)
}

// visitNodes passes the ID of each node of e to visit, at least once.
func (e *NodeEntry) visitNodes(r *graph.Reader, visit func(id uint32)) error {
	if e.Captured != nil {
		for _, id := range e.Captured.IDs {
			visit(id)
		}
	}
	always, sometimes := e.findTables(r.Snapshot)
	for _, tableID := range always.Union(sometimes) {
		table, isWhole := r.Snapshot.Nodes[tableID], always.Has(tableID)
		for position := range table.Count {
			if isWhole || slices.Contains(table.LabelsAt(position), e.Label) {
				visit(table.Base + position)
			}
		}
	}
	return errs.CheckCanceled(r.Ctx)
}

func (p *Projection) buildNodes(runner *algorithm.Runner) (*Nodes, error) {
	s := p.reader.Snapshot
	var whole, partial value.Tables
	hasCaptured := false
	for _, e := range p.definition.Nodes {
		always, sometimes := e.findTables(s)
		whole, partial, hasCaptured = whole.Union(always), partial.Union(sometimes), hasCaptured || e.Captured != nil
	}
	if len(whole) == 1 && len(whole.Union(partial)) == 1 && !hasCaptured {
		return &Nodes{Count: int(s.Nodes[whole[0]].Count), table: s.Nodes[whole[0]]}, nil
	}
	if err := runner.Reserve(8 * int64(s.NodeCount())); err != nil {
		return nil, err
	}
	n := &Nodes{indexes: slices.Repeat([]uint32{algorithm.None}, int(s.NodeCount()))}
	for _, e := range p.definition.Nodes {
		if err := e.visitNodes(p.reader, func(id uint32) { n.indexes[id] = 0 }); err != nil {
			return nil, err
		}
	}
	for id, index := range n.indexes {
		if index != algorithm.None {
			n.indexes[id], n.ids = uint32(len(n.ids)), append(n.ids, uint32(id))
		}
	}
	n.Count = len(n.ids)
	return n, nil
}

// VisitLabel passes to visit the index of each node in the entry of a name.
func (p *Projection) VisitLabel(name string, visit func(index uint32)) error {
	i := slices.IndexFunc(p.definition.Nodes, func(e NodeEntry) bool { return e.Name == name })
	if i < 0 {
		return errs.New(errs.UnknownName, "the projection has no label %s", name)
	}
	return p.definition.Nodes[i].visitNodes(p.reader, func(id uint32) { visit(p.Nodes.FindIndex(id)) })
}

// ReadNodeProperty returns a projected property by node index. It charges the result to runner.
func (p *Projection) ReadNodeProperty(runner *algorithm.Runner, name string) ([]value.Value, error) {
	if err := runner.Reserve((value.SizeBytes + 4) * int64(p.Nodes.Count)); err != nil {
		return nil, err
	}
	s, values, isProjected := p.reader.Snapshot, make([]value.Value, p.Nodes.Count), false
	for _, e := range p.definition.Nodes {
		property, ok := e.Properties[name]
		if isProjected = isProjected || ok; !ok {
			continue
		}
		var ids []uint32
		if err := e.visitNodes(p.reader, func(id uint32) { ids = append(ids, id) }); err != nil {
			return nil, err
		}
		fetcher := s.NewFetcher(value.Type{Kind: value.Node, Tables: s.AllNodes()}, property.Source)
		for batch := range slices.Chunk(ids, vector.ChunkRows) {
			getValue := func(i int) value.Value { return e.Captured.Properties[property.Source][batch[i]] }
			if e.Captured == nil {
				fetched, err := fetcher.Fetch(p.reader, &vector.Vector{PhysicalType: vector.Nodes, Len: len(batch), IDs: batch})
				if err != nil {
					return nil, err
				}
				getValue = fetched.Value
			}
			for i, id := range batch {
				index := p.Nodes.FindIndex(id)
				if values[index] = getValue(i); values[index].IsNull() {
					values[index] = property.Default
				}
			}
		}
		fetcher.Release()
	}
	if !isProjected && len(values) > 0 {
		return nil, errs.New(errs.UnknownName, "the projection has no node property %s; list it in nodeProperties", name)
	}
	return values, nil
}
