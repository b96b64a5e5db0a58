package exec

import (
	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// edgeScan reads relationship tables in row order. It evaluates its predicate on slices of the columns, and finds the endpoints of
// only the rows that pass.
type edgeScan struct {
	*operatorBase
	op     *plan.EdgeScan
	bounds scanBounds
	where  expr.Selector

	scope               vector.Batch
	edges               graph.Edges
	rows                []uint32
	ids                 []int64
	from, to, rel, scan vector.Vector
}

// routeScan is the scan of one route for one input row.
type routeScan struct {
	plan.Route
	input     *vector.Batch
	inputRow  int
	endpoints *graph.RowEndpoints // nil if keys are looked up
	isDense   bool                // endpoints is set, and the route has an edge for every row
}

// batchesPerTask is the number of batches whose selected rows are merged, so that a selective predicate does not emit tiny batches.
const batchesPerTask = 16

func newEdgeScan(s *operatorBase, op *plan.EdgeScan) *edgeScan {
	o := &edgeScan{operatorBase: s, op: op, bounds: newScanBounds(s, op.Bounds), where: s.compileSelector(op.Where)}
	if o.where != nil {
		o.scope = s.run.newBatch()
	}
	return o
}

func (o *edgeScan) push(b *vector.Batch) error {
	for row := range b.Len {
		for _, route := range o.op.Routes {
			scanRoute := o.scanTable
			if route.IsReduced() {
				scanRoute = o.scanSubset
			}
			if err := scanRoute(&routeScan{Route: route, input: b, inputRow: row}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *edgeScan) scanSubset(s *routeScan) error {
	subset := getRunState[edgeSubset](o.run, s.Subset)
	if subset.edgeCount == 0 {
		return nil
	}
	// forEachBatch passes batchSize items at a time, so that many items represent one block.
	size := o.run.batchSize
	costPerItem := o.estimateOutputRowCost() * float64(subset.edgeCount) / float64(len(subset.blocks)*size)
	return forEachBatch(o.operatorBase, len(subset.blocks)*size, costPerItem, func(o *edgeScan, from, to int) error {
		for _, block := range subset.blocks[(from+size-1)/size : (to+size-1)/size] {
			if err := o.emitEdges(s, block.Ends[0], block.Ends[1], block.Rows); err != nil {
				return err
			}
		}
		return nil
	})
}

func (o *edgeScan) scanTable(s *routeScan) error {
	table := s.Partition.Rel
	spans := o.bounds.getRowRanges(o.run, s.input, table.Source.Rows(), table.Property)
	if len(spans) == 0 {
		return nil
	}
	stats, err := s.Partition.Stats(o.run.ctx)
	if err == nil {
		s.endpoints, err = table.GetRowEndpoints(o.run.reader, true)
	}
	if err != nil {
		return err
	}
	s.isDense = s.endpoints != nil && stats.Edges == table.Source.Rows()
	rowsPerItem := 1
	if o.where != nil {
		rowsPerItem = batchesPerTask
	}
	costPerItem := float64(rowsPerItem) * (2 + o.estimateOutputRowCost()*min(o.step.Rows/max(o.op.VisitedEdges, 1), 1))
	return o.forEachSpanByThreshold(o.op.Threshold, spans, table.Property, func(span source.Range) error {
		itemCount := (span.To - span.From + rowsPerItem - 1) / rowsPerItem
		return forEachBatch(o.operatorBase, itemCount, costPerItem, func(o *edgeScan, from, to int) error {
			if o.where == nil {
				return o.emitRange(s, span.From+from, span.From+to)
			}
			return o.filterRange(s, span.From+from*rowsPerItem, min(span.From+to*rowsPerItem, span.To))
		})
	})
}

// filterRange emits the edges among the rows from first up to end that satisfy the predicate.
func (o *edgeScan) filterRange(s *routeScan, first, end int) error {
	size := o.run.batchSize
	o.rows = vector.Grow(o.rows, size)[:0]
	for ; first < end; first += size {
		if err := o.checkStopped(o.stepIndex); err != nil {
			return err
		}
		o.scope.Len = min(size, end-first)
		o.scope.Cols[o.op.Rel] = viewInts(&o.scan, vector.Rels, o.getConsecutiveRelIDs(s, first, o.scope.Len))
		o.scan.Sequential = true
		selected, err := o.where.Select(&o.scope)
		if err == nil && (len(o.rows)+len(selected) > size || len(selected) == o.scope.Len) {
			err = o.flushRows(s)
		}
		if err == nil && len(selected) == o.scope.Len {
			selected, err = nil, o.emitRange(s, first, first+o.scope.Len)
		}
		if err != nil {
			return err
		}
		o.rows = o.rows[:len(o.rows)+len(selected)]
		simd.AddScalar(o.rows[len(o.rows)-len(selected):], selected, uint32(first))
	}
	return o.flushRows(s)
}

func (o *edgeScan) getConsecutiveRelIDs(s *routeScan, firstRow, count int) []int64 {
	o.ids = vector.Grow(o.ids, count)
	simd.FillSequence64(o.ids, value.RelID(s.Partition.Rel.ID, uint32(firstRow)))
	return o.ids
}

// emitRange emits the edges among the rows from first up to end, which fit in a batch. o.rows is empty afterwards.
func (o *edgeScan) emitRange(s *routeScan, first, end int) error {
	if !s.isDense || s.SkipLoops {
		o.rows = vector.Grow(o.rows, end-first)
		vector.Sequence(o.rows, uint32(first))
		return o.flushRows(s)
	}
	var rels []int64
	if o.isOutputVar(o.op.Rel) {
		rels = o.getConsecutiveRelIDs(s, first, end-first)
	}
	return o.emitColumns(s, s.endpoints[0][first:end], s.endpoints[1][first:end], rels, true)
}

// flushRows emits the edges among o.rows, and empties it.
func (o *edgeScan) flushRows(s *routeScan) error {
	rows, e := o.rows, &o.edges
	if o.rows = rows[:0]; len(rows) == 0 {
		return nil
	}
	if !s.isDense {
		if err := s.Partition.ResolveRows(o.run.reader, s.endpoints, rows, e); err != nil {
			return err
		}
		return o.emitEdges(s, e.From, e.To, e.Rows)
	}
	ends := [2]*[]uint32{&e.From, &e.To}
	for i, v := range [2]ir.Var{o.op.From, o.op.To} {
		side := i ^ getStartSide(s.Route)
		if *ends[side] = vector.Grow(*ends[side], len(rows)); o.isOutputVar(v) || s.SkipLoops {
			vector.GatherSlice(*ends[side], s.endpoints[side], rows)
		}
	}
	return o.emitEdges(s, e.From, e.To, rows)
}

// emitEdges emits edges that are oriented as in their partition. It modifies the slices only if they are those of o.edges.
func (o *edgeScan) emitEdges(s *routeScan, from, to, rows []uint32) error {
	if e := &o.edges; s.SkipLoops {
		e.From, e.To, e.Rows = vector.Grow(e.From, len(rows)), vector.Grow(e.To, len(rows)), vector.Grow(e.Rows, len(rows))
		n := 0
		for i, row := range rows {
			if a, b := from[i], to[i]; a != b {
				e.From[n], e.To[n], e.Rows[n] = a, b, row
				n++
			}
		}
		from, to, rows = e.From[:n], e.To[:n], e.Rows[:n]
	}
	var rels []int64
	if o.isOutputVar(o.op.Rel) {
		o.ids = vector.Grow(o.ids, len(rows))
		firstID := value.RelID(s.Partition.Rel.ID, 0)
		rels = o.ids[:len(rows)]
		for i, row := range rows {
			rels[i] = firstID + int64(row)
		}
	}
	return o.emitColumns(s, from, to, rels, false)
}

func (o *edgeScan) emitColumns(s *routeScan, from, to []uint32, rels []int64, isSequential bool) error {
	if s.Reverse {
		from, to = to, from
	}
	o.repeatRow(s.input, s.inputRow, len(from))
	o.out.Cols[o.op.From], o.out.Cols[o.op.To] = viewNodes(&o.from, from), viewNodes(&o.to, to)
	if rels != nil {
		o.out.Cols[o.op.Rel], o.rel.Sequential = viewInts(&o.rel, vector.Rels, rels), isSequential
	}
	return o.emitBatch()
}
