package exec

import (
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// nodeSource is the part of scan and seek that emits nodes of a table for one input row.
type nodeSource struct {
	*operatorBase
	nodes     vector.Vector
	outColumn **vector.Vector
}

type nodeEmitter interface {
	operator
	getNodeSource() *nodeSource
}

func (o *nodeSource) getNodeSource() *nodeSource { return o }

// emitNodes emits the nodes of table at positions for the given row of b. If positions is nil, it emits those in span.
func (o *nodeSource) emitNodes(b *vector.Batch, row int, table *graph.NodeTable, positions []uint32, span source.Range) error {
	return forEachBatch(o.operatorBase, span.To-span.From, o.estimateOutputRowCost(), func(emitter nodeEmitter, from, to int) error {
		o := emitter.getNodeSource()
		o.repeatRow(b, row, to-from)
		o.nodes.Reset(vector.Nodes, to-from)
		if o.nodes.Sequential = positions == nil; o.nodes.Sequential {
			vector.Sequence(o.nodes.IDs, table.Base+uint32(span.From+from))
		} else {
			for i, position := range positions[from:to] {
				o.nodes.IDs[i] = table.Base + position
			}
		}
		*o.outColumn = &o.nodes
		return o.emitBatch()
	})
}

type scan struct {
	nodeSource
	op     *plan.Scan
	bounds scanBounds
}

func newScan(s *operatorBase, op *plan.Scan) *scan {
	return &scan{operatorBase: s, outColumn: &s.out.Cols[op.Var], op: op, bounds: newScanBounds(s, op.Bounds)}
}

func (o *scan) push(b *vector.Batch) error {
	for row := range b.Len {
		if partition := o.op.Loops; partition != nil {
			loops, err := partition.LoopNodes(o.run.ctx)
			if err == nil {
				err = o.emitNodes(b, row, partition.From, loops, source.Range{To: len(loops)})
			}
			if err != nil {
				return err
			}
			continue
		}
		for _, t := range o.op.Tables {
			table := o.run.graph.Nodes[t]
			spans := o.bounds.getRowRanges(o.run, b, int(table.Count), table.Property)
			emitSpan := func(span source.Range) error { return o.emitNodes(b, row, table, nil, span) }
			if err := o.forEachSpanByThreshold(o.op.Threshold, spans, table.Property, emitSpan); err != nil {
				return err
			}
		}
	}
	return nil
}

// scanBounds are the value ranges that later filters require of some properties. They are used to skip row ranges by their statistics.
type scanBounds struct {
	bounds    []plan.Bound
	endpoints [][2]expr.Evaluator
}

func newScanBounds(s *operatorBase, bounds []plan.Bound) scanBounds {
	result := scanBounds{bounds: bounds}
	for _, bound := range bounds {
		result.endpoints = append(result.endpoints, [2]expr.Evaluator{s.compileEvaluator(bound.Low), s.compileEvaluator(bound.High)})
	}
	return result
}

// getRowRanges returns the row ranges, of a table with that many rows, that may satisfy the bounds.
func (o scanBounds) getRowRanges(r *queryRun, b *vector.Batch, rows int, property func(string) *source.Column) []source.Range {
	return plan.PruneRows(r.reader.Lease, o.bounds, rows, property, func(bound, end int) value.Value {
		result, err := o.endpoints[bound][end].Eval(b)
		if err != nil { // the filter reports it
			return value.Value{}
		}
		return result.Value(0)
	})
}
