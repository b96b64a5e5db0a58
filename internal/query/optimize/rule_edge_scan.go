package optimize

import (
	"cmp"
	"slices"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const edgeScan ruleName = "edge-scan"

const (
	// minScannedEdges is the edge count below which a table fits in the CPU cache, so that row order gains nothing over its CSR.
	minScannedEdges = 1 << 14
	// sequentialSpeedup is the ratio between the cost of a predicate on gathered values and on slices of columns.
	sequentialSpeedup = 3
	// keyLookupCost is the cost of resolving one row of an indexed table whose endpoints do not fit in the column cache.
	keyLookupCost = 30
)

// isWorthScanning reports whether the tables of h have at least minEdges edges. Tests on tiny graphs ignore the size.
func (qg *queryGraph) isWorthScanning(h *graphHop, minEdges float64) bool {
	return h.joinType == plan.Inner && (h.VarLength != nil || h.nodeIndexes[0] != h.nodeIndexes[1]) && h.stats[0].edges > 0 &&
		(h.stats[0].edges >= minEdges || qg.ForceAlternativePlans)
}

// estimateRowSpans orders the predicates of h by rank, and finds the fraction of rows that their bounds leave to scan.
//
// A sample consists of a few runs of rows, so it misjudges a range of a column by which the table is ordered.
// The fraction replaces it for such a range.
func (qg *queryGraph) estimateRowSpans(h *graphHop) {
	if h.where == nil || !qg.isWorthScanning(h, minScannedEdges) {
		return
	}
	where := flattenOperands(h.where, ir.And)
	slices.SortStableFunc(where, func(a, b *ir.Expr) int { return cmp.Compare(int(qg.rankPredicate(a)), int(qg.rankPredicate(b))) })
	h.where = combinePredicates(ir.And, where...)
	if h.spanFraction = qg.estimateSpanFraction(h, h.Var, where); h.spanFraction > plan.MaxRowSpanFraction {
		return
	}
	others := filterSlice(where, func(e *ir.Expr) bool { return qg.estimateSpanFraction(h, h.Var, []*ir.Expr{e}) == 1 })
	if h.selectivity = h.spanFraction; len(others) > 0 {
		h.selectivity *= qg.sampleRelPredicates(h, h.Var, others)
	}
}

// sampleRelPredicates returns the selectivity of where, which reads v, on the tables of h. It records no probe.
func (qg *queryGraph) sampleRelPredicates(h *graphHop, v ir.Var, where []*ir.Expr) float64 {
	request := selectivityRequest{variable: v, varType: value.Type{Kind: value.Rel, Tables: h.Tables}, where: where}
	return qg.sampler.estimateSelectivity(request).selectivity
}

// estimateSpanFraction returns the fraction of the rows of h that statistics and zone maps do not exclude for where, which reads v.
func (qg *queryGraph) estimateSpanFraction(h *graphHop, v ir.Var, where []*ir.Expr) float64 {
	bounds := deriveBounds(v, where)
	if len(bounds) == 0 {
		return 1
	}
	var remaining, total float64
	for _, id := range h.Tables {
		table := qg.Graph.Rels[id]
		total += float64(table.Source.Rows())
		for _, span := range qg.sampler.pruneRows(table, bounds) {
			remaining += float64(span.To - span.From)
		}
	}
	return max(remaining, 1) / max(total, 1)
}

// pruneRows returns the row ranges of table that may satisfy bounds for the current parameter values.
func (s *sampler) pruneRows(table *graph.RelTable, bounds []plan.Bound) []source.Range {
	return plan.PruneRows(s.reader.Lease, bounds, table.Source.Rows(), table.Property, func(bound, end int) value.Value {
		result, err := s.compiler.Evaluator(bounds[bound].GetEnds()[end]).Eval(&vector.Batch{Len: 1})
		if err != nil {
			return value.Value{}
		}
		return result.Value(0)
	})
}

// estimateTableScanCost estimates the cost of an EdgeScan of route. where may be nil.
func (qg *queryGraph) estimateTableScanCost(route plan.Route, where *ir.Expr, spanFraction, selectivity float64) float64 {
	table := route.Partition.Rel
	rows := float64(table.Source.Rows()) * spanFraction
	selected, resolveCost := min(float64(table.Source.Rows())*selectivity, rows), edgeScanCost*1.0
	if table.CachesRowEndpoints() {
		resolveCost = sumCost
	} else if table.Indexed {
		resolveCost = keyLookupCost
	}
	if where == nil {
		return rows * resolveCost
	}
	return rows*(scanCost+qg.estimateWhereCost(flattenOperands(where, ir.And))/sequentialSpeedup) + selected*(resolveCost+edgeCost)
}

// enumerateEdgeScan calls offer with a plan that starts by scanning the edges of h in row order. That suits a table with no CSR,
// and one whose properties are read: in CSR order each read is a cache miss.
func (qg *queryGraph) enumerateEdgeScan(p *partialPlan, h *graphHop, offer func(*partialPlan)) {
	stats := h.stats[0]
	usesRule := !h.isReduced && !h.isPlain() && qg.isEnabled(edgeScan) && qg.isWorthScanning(h, minScannedEdges)
	if !p.isSingleRow || p.preservesOrder || stats.unindexedEdges == 0 && !usesRule || h.VarLength != nil || h.joinType != plan.Inner ||
		h.nodeIndexes[0] == h.nodeIndexes[1] {
		return
	}
	next := p.extend()
	next.solved, next.scannedHop = h.dependencies, h
	op, selectivity, cost := &plan.EdgeScan{Traversal: h.newTraversal(0, stats.edges), Bounds: h.bounds()}, 1.0, stats.edges*sumCost
	if usesRule {
		op.Where, selectivity, next.rules = h.where, h.selectivity, next.rules.with(edgeScan)
	}
	if !h.isReduced {
		op.VisitedEdges, cost = stats.edges*h.spanFraction, 0
		for _, route := range stats.routes {
			cost += qg.estimateTableScanCost(route, op.Where, h.spanFraction, selectivity)
		}
	}
	next.addStep(op, p.rows*stats.edges*selectivity, cost)
	next.markFanOut()
	if !usesRule {
		qg.addEdgeFilter(next, h)
	}
	for _, end := range h.orderEndsBySelectivity() {
		qg.addNodeFilter(next, h, end)
	}
	qg.applyReadyPredicates(next, []*graphHop{h}, nil)
	offer(next)
}
