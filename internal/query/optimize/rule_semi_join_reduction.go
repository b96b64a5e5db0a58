package optimize

import (
	"cmp"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

const semiJoinReduction ruleName = "semi-join-reduction"

const (
	// minReductionCost is the plan cost above which reductions are costed.
	minReductionCost = 5e5
	subsetEdgeCost   = 2   // storing one edge of a subset
	subsetIndexCost  = 9   // adding one edge to the CSR of a subset
	subsetNodeCost   = 1   // one offset of that CSR
	maskCost         = 1.5 // testing one endpoint against a bitmap
	// maxPassingFraction is the fraction of edges above which testing a node's filter or a bitmap in a subset's plan gains too little.
	maxPassingFraction = 0.8
)

// planReductions returns the cheaper of baseline and the plans that first reduce some hops to the edges that can match.
//
// Reducing a hop scans its tables in row order, and keeps the edges that satisfy the predicates on the relationship and on both
// nodes, and whose nodes have an edge in the smaller reduced hops (predicate transfer). The join order then treats the result as
// an unfiltered table, so it can be counted by degree or intersected. An edge that fails one of these tests is in no match.
// The predicates cannot raise an error, so they may be evaluated for edges that the query does not reach.
func (qg *queryGraph) planReductions(pb *planBuilder, baseline *partialPlan) *partialPlan {
	if !qg.isEnabled(semiJoinReduction) || qg.required.mayStopEarly || !qg.isCheaper(minReductionCost, baseline.cumulativeCost) {
		return baseline
	}
	var chosen []int
	for i := range qg.hops {
		if qg.shouldConsiderReduction(&qg.hops[i], baseline.cumulativeCost) {
			chosen = append(chosen, i)
		}
	}
	if len(chosen) == 0 {
		return baseline
	}
	countEdges := func(i int) float64 { return qg.hops[i].stats[0].edges * qg.estimateRetainedFraction(&qg.hops[i]) }
	slices.SortStableFunc(chosen, func(a, b int) int { return cmp.Compare(countEdges(a), countEdges(b)) })
	best := qg.planWithReducedHops(pb, chosen)
	// A greedy search: each hop, from the largest, is left unreduced if that is cheaper.
	for k := len(chosen) - 1; k >= 0 && len(chosen) > 1 && !qg.ForceAlternativePlans; k-- {
		fewer := slices.Delete(slices.Clone(chosen), k, k+1)
		if next := qg.planWithReducedHops(pb, fewer); next != nil && best != nil && next.score() < best.score() {
			best, chosen = next, fewer
		}
	}
	if best == nil || !qg.isCheaper(best.score(), baseline.score()) {
		return baseline
	}
	best.rules = best.rules.with(semiJoinReduction)
	return best
}

// shouldConsiderReduction reports whether h has a predicate, and its subset costs less than maxCost and fits in memory.
func (qg *queryGraph) shouldConsiderReduction(h *graphHop, maxCost float64) bool {
	if h.VarLength != nil || !qg.isWorthScanning(h, minScannedEdges) || h.where == nil && qg.findAbsorbedEnds(h) == [2]bool{} ||
		h.where != nil && !qg.isScannable(h.where) {
		return false
	}
	if qg.ForceAlternativePlans {
		return h.Var%2 == 0 // the other hops test adaptive-reduction
	}
	cost := 0.0
	for _, route := range h.stats[0].routes {
		cost += qg.estimateTableScanCost(route, h.where, h.spanFraction, h.selectivity)
	}
	// The plan also serves parameter values that select up to estimateMargin times as many edges.
	const estimateMargin, maxMemoryFraction = 8, 1.0 / 4
	maxBytes := plan.SubsetBytesPerEdge * h.stats[0].edges * min(estimateMargin*qg.estimateRetainedFraction(h), 1)
	return cost < maxCost && maxBytes < maxMemoryFraction*float64(qg.Graph.MemoryLimit())
}

// isScannable reports whether the predicate e may be evaluated for a whole table.
func (o *optimizer) isScannable(e *ir.Expr) bool {
	return !e.Has(func(e *ir.Expr) bool { return e.Op == ir.Extern }) && o.isMovable(e)
}

// findAbsorbedEnds reports, for each end of h, whether the plans of its subsets evaluate the filter of that node.
func (qg *queryGraph) findAbsorbedEnds(h *graphHop) (isAbsorbed [2]bool) {
	for end, i := range h.nodeIndexes {
		n := &qg.nodes[i]
		isAbsorbed[end] = h.VarLength == nil && !n.Bound && len(n.where) > 0 && allSatisfy(n.where, qg.isScannable) &&
			qg.isCheaper(h.stats[end].edgeFraction, maxPassingFraction)
	}
	return isAbsorbed
}

// estimateRetainedFraction estimates the fraction of the edges of h that pass its predicates and the absorbed node filters.
func (qg *queryGraph) estimateRetainedFraction(h *graphHop) float64 {
	fraction := h.selectivity
	for end, isAbsorbed := range qg.findAbsorbedEnds(h) {
		if isAbsorbed {
			fraction *= h.stats[end].edgeFraction
		}
	}
	return fraction
}

// planWithReducedHops returns the cheapest plan that reduces the hops at indexes, in that order, or nil if planning has stopped.
func (qg *queryGraph) planWithReducedHops(pb *planBuilder, indexes []int) *partialPlan {
	reduced := *qg
	reduced.hops, reduced.reduceSteps = slices.Clone(qg.hops), nil
	b := &subsetBuilder{queryGraph: qg, nodeFilters: map[int]*plan.CountTree{}}
	for _, i := range indexes {
		step := &plan.Step{Rows: pb.rows, Ordered: pb.preservesOrder}
		step.Op, step.Cost = b.reduceHop(&qg.hops[i], &reduced.hops[i])
		reduced.reduceSteps = append(reduced.reduceSteps, step)
	}
	return reduced.searchJoinOrders(pb)
}

// subsetBuilder plans the edge subsets of a query graph.
type subsetBuilder struct {
	*queryGraph
	nodeFilters map[int]*plan.CountTree // by node index; subsets share a filter, so that it is precomputed once
	endpoints   []endpointSet
}

// endpointSet is the nodes at one end of a reduced hop.
type endpointSet struct {
	nodeIndex int
	routes    []plan.Route // they start at those nodes
	edges     float64
	skew      float64
}

// reduceHop sets out to the reduced form of h, and returns the step that computes it, with its cost.
func (b *subsetBuilder) reduceHop(h, out *graphHop) (op *plan.Reduce, cost float64) {
	op = &plan.Reduce{}
	var retainedEdges float64
	for _, route := range h.stats[0].routes {
		subset, rows := b.planSubset(h, route, h.Var, h.where)
		op.Subsets, retainedEdges, cost = append(op.Subsets, subset), retainedEdges+rows, cost+subset.Plan.Cost()+rows*subsetEdgeCost
	}
	fraction := b.estimateRetainedFraction(h)
	out.where, out.selectivity, out.spanFraction, out.isReduced, out.isAbsorbed = nil, 1, 1, true, b.findAbsorbedEnds(h)
	for end := range out.stats {
		stats := &out.stats[end]
		stats.routes = attachSubsets(h, end, op.Subsets)
		stats.edges, stats.unsortedEdges, stats.isTotal, stats.scanVar = stats.edges*fraction, stats.edges*fraction, false, 0
		stats.unindexedEdges = estimateSubsetIndexCost(stats.routes, retainedEdges) / edgeBuildCost
		if out.isAbsorbed[end] {
			stats.edgeFraction = 1
		}
		b.endpoints = append(b.endpoints, endpointSet{h.nodeIndexes[end], stats.routes, retainedEdges, stats.skew})
	}
	return op, cost
}

func estimateSubsetIndexCost(routes []plan.Route, edges float64) float64 {
	cost := edges * subsetIndexCost
	for _, route := range routes {
		cost += float64(route.Source().Count) * subsetNodeCost
	}
	return cost
}

// attachSubsets returns the routes of h from the given end, each with its subset. subsets has one for each route from end 0.
func attachSubsets(h *graphHop, end int, subsets []*plan.EdgeSubset) []plan.Route {
	return mapSlice(h.stats[end].routes, func(route plan.Route) plan.Route {
		route.Subset = subsets[slices.IndexFunc(h.stats[0].routes, func(forward plan.Route) bool {
			return forward.Partition == route.Partition && forward.Reverse == (route.Reverse != (end == 1))
		})]
		return route
	})
}

// planSubset returns the subset of route, which starts at end 0 of h, and its estimated edge count. where reads rel, and may be nil.
func (b *subsetBuilder) planSubset(h *graphHop, route plan.Route, rel ir.Var, where *ir.Expr) (*plan.EdgeSubset, float64) {
	route.SkipLoops, route.Subset = false, nil // the operator that traverses the subset skips the loops
	edges := float64(b.loadStats(route.Partition).Edges)
	scan := &plan.EdgeScan{Where: where,
		From: h.From, To: h.To, Rel: rel, Dir: ir.Out, Routes: []plan.Route{route}, VisitedEdges: edges * h.spanFraction, Edges: edges}
	out := []ir.Var{h.From, h.To, rel}
	if route.Reverse {
		scan.Dir, out[0], out[1] = ir.In, h.To, h.From
	}
	if where != nil {
		scan.Bounds = deriveBounds(rel, flattenOperands(where, ir.And))
	}
	pb := &planBuilder{rows: 1}
	cost := b.estimateTableScanCost(route, where, h.spanFraction, h.selectivity)
	pb.addStep(scan, edges*h.selectivity, cost)
	b.addEndpointFilters(pb, h)
	b.addAbsorbedFilters(pb, h)
	return &plan.EdgeSubset{Plan: pb.buildSubplan(out, 1), Bounds: scan.Bounds}, pb.rows
}

// addEndpointFilters adds a semi-join with each earlier reduced hop that shares a node with h and excludes enough of its edges.
func (b *subsetBuilder) addEndpointFilters(pb *planBuilder, h *graphHop) {
	isAbsorbed := b.findAbsorbedEnds(h)
	for _, set := range b.endpoints {
		for end, nodeIndex := range h.nodeIndexes {
			if nodeIndex != set.nodeIndex {
				continue
			}
			n := &b.nodes[nodeIndex]
			candidates := n.count
			if isAbsorbed[end] {
				candidates = n.rows // the node's filter accounts for the rest
			}
			// A node with many edges in one hop tends to have many in the other.
			bias := math.Sqrt(min(set.skew, h.stats[end].skew))
			if fraction := -math.Expm1(-set.edges * bias / candidates); b.isCheaper(fraction, maxPassingFraction) {
				pb.addStep(&plan.EndpointFilter{Var: n.Var, Routes: set.routes}, pb.rows*fraction, maskCost+set.edges*maskCost/max(pb.rows, 1))
			}
		}
	}
}

// addAbsorbedFilters adds the filters of the absorbed ends of h, the more selective one first.
func (b *subsetBuilder) addAbsorbedFilters(pb *planBuilder, h *graphHop) {
	isAbsorbed := b.findAbsorbedEnds(h)
	for _, end := range h.orderEndsBySelectivity() {
		if !isAbsorbed[end] {
			continue
		}
		nodeIndex := h.nodeIndexes[end]
		tree, cost := b.buildCountTree(nodeIndex, nil, pb.rows)
		if shared := b.nodeFilters[nodeIndex]; shared != nil && shared.Precompute {
			tree, cost = shared, 0
		}
		b.nodeFilters[nodeIndex] = tree
		pb.addStep(&plan.Degree{Tree: tree}, pb.rows*h.stats[end].edgeFraction, maskCost+cost/max(pb.rows, 1e-9))
	}
}

func (h *graphHop) orderEndsBySelectivity() [2]int {
	if h.stats[1].edgeFraction < h.stats[0].edgeFraction {
		return [2]int{1, 0}
	}
	return [2]int{0, 1}
}
