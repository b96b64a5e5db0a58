package projection

import (
	"cmp"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/algorithm"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// listPartitions returns the partitions that can have the type of e.
func (e *RelEntry) listPartitions(s *graph.Snapshot) (partitions []*graph.EdgePartition) {
	for _, partition := range s.Partitions {
		if e.Captured == nil && (e.Type == Wildcard || e.Type == partition.Rel.Type || s.WithRowType(e.Type).Has(partition.Rel.ID)) {
			partitions = append(partitions, partition)
		}
	}
	return partitions
}

// filtersRows reports whether table, which can have the type of e, also has other types.
func (e *RelEntry) filtersRows(table *graph.RelTable) bool {
	return e.Type != Wildcard && table.HasRowTypes()
}

// mayConnect reports whether both ends of partition can be projected.
func (n *Nodes) mayConnect(partition *graph.EdgePartition) bool {
	hasNodeOf := func(table *graph.NodeTable) bool {
		first, _ := slices.BinarySearch(n.ids, table.Base)
		return n.table == table || first < len(n.ids) && n.ids[first] < table.Base+table.Count
	}
	return hasNodeOf(partition.From) && hasNodeOf(partition.To)
}

// findSolePartition returns the partition whose adjacency index in the snapshot is the whole projection, or nil.
func (p *Projection) findSolePartition() (sole *graph.EdgePartition, _ Orientation) {
	if p.Nodes.table == nil || len(p.definition.Rels) != 1 || p.definition.Rels[0].getAggregation(p.weight) > None {
		return nil, 0
	}
	for _, partition := range p.definition.Rels[0].listPartitions(p.reader.Snapshot) {
		if p.Nodes.mayConnect(partition) {
			if sole != nil || !partition.Rel.Indexed {
				return nil, 0
			}
			sole = partition
		}
	}
	return sole, p.definition.Rels[0].Orientation
}

// readPartition returns one direction of partition, by position in its node tables. Unless e.filtersRows, it allocates only the weights.
func (p *Projection) readPartition(
	runner *algorithm.Runner, e *RelEntry, partition *graph.EdgePartition, isReverse bool,
) (*algorithm.Adjacency, error) {
	need, nodeCount := graph.NeedTargets, partition.From.Count
	if p.weight != "" || e.filtersRows(partition.Rel) {
		need = graph.NeedRows
	}
	if isReverse {
		nodeCount = partition.To.Count
	}
	lists, err := partition.Adjacency(p.reader, isReverse, need)
	if err != nil {
		return nil, err
	}
	if len(lists) == 0 {
		return &algorithm.Adjacency{Offsets: make([]uint32, nodeCount+1)}, runner.Reserve(4 * int64(nodeCount))
	}
	a := &algorithm.Adjacency{Offsets: lists[0].Offsets[:nodeCount+1], Targets: lists[0].Targets[:lists[0].Offsets[nodeCount]]}
	getRow := lists[0].Row
	if e.filtersRows(partition.Rel) {
		var rows []uint32
		if a, rows, err = selectEdgesOfType(runner, a, getRow, partition.Rel, e.Type); err != nil {
			return nil, err
		}
		getRow = func(edge uint32) uint32 { return rows[edge] }
	}
	if p.weight == "" {
		return a, nil
	}
	if err := runner.Reserve(8 * int64(len(a.Targets))); err != nil {
		return nil, err
	}
	a.Weights = algorithm.AllocateWeights(len(a.Targets))
	return a, p.readWeights(e, partition.Rel, a.Weights, getRow)
}

// selectEdgesOfType returns the edges of a whose row of table has relType, and those rows.
func selectEdgesOfType(
	runner *algorithm.Runner, a *algorithm.Adjacency, getRow func(edge uint32) uint32, table *graph.RelTable, relType string,
) (selected *algorithm.Adjacency, rows []uint32, _ error) {
	selected = &algorithm.Adjacency{Offsets: make([]uint32, len(a.Offsets))}
	for node := range a.NodeCount() {
		for edge := a.Offsets[node]; edge < a.Offsets[node+1]; edge++ {
			if row := getRow(edge); table.TypeAt(row) == relType {
				selected.Targets, rows = append(selected.Targets, a.Targets[edge]), append(rows, row)
			}
		}
		if selected.Offsets[node+1] = uint32(len(rows)); node%vector.ChunkRows == 0 {
			if err := errs.CheckCanceled(runner.Ctx); err != nil {
				return nil, nil, err
			}
		}
	}
	return selected, rows, runner.Reserve(selected.Bytes() + 4*int64(len(rows)))
}

// readWeights sets weights[i] to the weight in row getRow(i) of table. A missing one is the property's default, or else NaN.
func (p *Projection) readWeights(e *RelEntry, table *graph.RelTable, weights []float64, getRow func(uint32) uint32) error {
	property := e.Properties[p.weight]
	column, defaultWeight := table.Property(property.Source), math.NaN()
	if !property.Default.IsNull() {
		defaultWeight = property.Default.Number()
	}
	if vector.Fill(weights, defaultWeight); column == nil {
		return nil
	}
	var values vector.Vector
	rows := make([]uint32, min(len(weights), vector.ChunkRows))
	for first := 0; first < len(weights); first += len(rows) {
		rows = rows[:min(len(rows), len(weights)-first)]
		for i := range rows {
			rows[i] = getRow(uint32(first + i))
		}
		if err := cmp.Or(errs.CheckCanceled(p.reader.Ctx), column.Take(p.reader.Lease, rows, 0, &values)); err != nil {
			return err
		}
		for i := range rows {
			if weight := values.Value(i); weight.Kind().IsNumber() {
				weights[first+i] = weight.Number()
			} else if !weight.IsNull() {
				return errs.New(errs.Type, "the weight %s of %s must be a number, but is %s", property.Source, table.Type, weight.Kind())
			}
		}
	}
	return nil
}

// edgeCollector builds an edge list, and charges it as it grows.
type edgeCollector struct {
	algorithm.EdgeList
	runner *algorithm.Runner
}

func (p *Projection) newEdgeCollector(runner *algorithm.Runner) *edgeCollector {
	c := &edgeCollector{runner: runner}
	if p.weight != "" {
		c.Weights = []float64{}
	}
	return c
}

// reserveEdges makes room for count calls of addEdge.
func (c *edgeCollector) reserveEdges(count int, orientation Orientation) error {
	if orientation == Undirected {
		count *= 2
	}
	edgeBytes := int64(8)
	if c.Weights != nil {
		edgeBytes = 16
	}
	if err := cmp.Or(errs.CheckCanceled(c.runner.Ctx), c.runner.Reserve(edgeBytes*int64(count))); err != nil {
		return err
	}
	if c.Sources, c.Targets = slices.Grow(c.Sources, count), slices.Grow(c.Targets, count); c.Weights != nil {
		c.Weights = slices.Grow(c.Weights, count)
	}
	return nil
}

// addEdge ignores an edge with an end that is not projected.
func (c *edgeCollector) addEdge(from, to uint32, weight float64, orientation Orientation) {
	if from == algorithm.None || to == algorithm.None {
		return
	}
	if orientation != Natural {
		c.addEdge(to, from, weight, Natural)
	}
	if orientation != Reverse {
		if c.Sources, c.Targets = append(c.Sources, from), append(c.Targets, to); c.Weights != nil {
			c.Weights = append(c.Weights, weight)
		}
	}
}

func (c *edgeCollector) addAdjacency(a *algorithm.Adjacency, orientation Orientation, mapFrom, mapTo func(uint32) uint32) error {
	err := c.reserveEdges(a.EdgeCount(), orientation)
	for node := uint32(0); int(node) < a.NodeCount() && err == nil; node++ {
		for edge, from := a.Offsets[node], mapFrom(node); edge < a.Offsets[node+1]; edge++ {
			c.addEdge(from, mapTo(a.Targets[edge]), a.Weight(edge), orientation)
		}
		if node%vector.ChunkRows == 0 {
			err = errs.CheckCanceled(c.runner.Ctx)
		}
	}
	return err
}

// collectAdjacency copies the relationships of every entry into one CSR.
func (p *Projection) collectAdjacency(runner *algorithm.Runner) (*algorithm.Adjacency, error) {
	scratch := p.newRunner(p.reader.Memory)
	defer scratch.Close()
	all := p.newEdgeCollector(scratch)
	for i := range p.definition.Rels {
		collect, e := p.collectEntry, &p.definition.Rels[i]
		if e.getAggregation(p.weight) > None {
			collect = p.collectAggregatedEntry
		}
		if err := collect(all, e); err != nil {
			return nil, err
		}
	}
	return algorithm.BuildAdjacency(runner, p.Nodes.Count, &all.EdgeList)
}

func (p *Projection) collectEntry(c *edgeCollector, e *RelEntry) error {
	if e.Captured != nil {
		if err := c.reserveEdges(len(e.Captured.From), e.Orientation); err != nil {
			return err
		}
		weights := e.Captured.Properties[e.Properties[p.weight].Source]
		for i, from := range e.Captured.From {
			weight := math.NaN()
			if i < len(weights) {
				weight = weights[i]
			}
			c.addEdge(p.Nodes.FindIndex(from), p.Nodes.FindIndex(e.Captured.To[i]), weight, e.Orientation)
		}
	}
	for _, partition := range e.listPartitions(p.reader.Snapshot) {
		if !p.Nodes.mayConnect(partition) {
			continue
		}
		a, err := p.readPartition(c.runner, e, partition, false)
		if err == nil {
			err = c.addAdjacency(a, e.Orientation, p.Nodes.newPositionMap(partition.From), p.Nodes.newPositionMap(partition.To))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// newPositionMap returns FindIndex for the positions in table.
func (n *Nodes) newPositionMap(table *graph.NodeTable) func(uint32) uint32 {
	return func(position uint32) uint32 { return n.FindIndex(table.Base + position) }
}

func (p *Projection) collectAggregatedEntry(c *edgeCollector, e *RelEntry) error {
	scratch := p.newRunner(p.reader.Memory)
	defer scratch.Close()
	own, combine := p.newEdgeCollector(scratch), algorithm.AddWeights
	if err := p.collectEntry(own, e); err != nil {
		return err
	}
	switch e.getAggregation(p.weight) {
	case Single:
		combine = func(first, _ float64) float64 { return first }
	case Min:
		combine = math.Min
	case Max:
		combine = math.Max
	case Count:
		for i, weight := range own.Weights {
			if own.Weights[i] = 1; math.IsNaN(weight) && e.Properties[p.weight].Source != Wildcard {
				own.Weights[i] = 0
			}
		}
	}
	a, err := algorithm.BuildAdjacency(scratch, p.Nodes.Count, &own.EdgeList)
	if err == nil {
		a, err = algorithm.MergeParallelEdges(scratch, a, combine)
	}
	if err != nil {
		return err
	}
	keepIndex := func(index uint32) uint32 { return index }
	return c.addAdjacency(a, Natural, keepIndex, keepIndex)
}

// CheckClosed returns an error if a relationship of a projected type has an end that is not projected.
func (p *Projection) CheckClosed() error {
	scratch := p.newRunner(p.reader.Memory)
	defer scratch.Close()
	for _, e := range p.definition.Rels {
		for _, partition := range e.listPartitions(p.reader.Snapshot) {
			a, err := p.readPartition(scratch, &e, partition, false)
			for from := uint32(0); err == nil && from < partition.From.Count; from++ {
				for _, to := range a.Neighbors(from) {
					if max(p.Nodes.FindIndex(partition.From.Base+from), p.Nodes.FindIndex(partition.To.Base+to)) == algorithm.None {
						return errs.New(errs.Argument, "validateRelationships: the %s relationship from node %d to node %d leaves the projected nodes",
							partition.Rel.Type, partition.From.Base+from, partition.To.Base+to)
					}
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
