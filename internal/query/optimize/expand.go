package optimize

import (
	"cmp"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

// enumerateExpansions calls offer with each plan that extends p over h, from its assigned end from to its unassigned end.
func (qg *queryGraph) enumerateExpansions(p *partialPlan, h *graphHop, from int, offer func(*partialPlan)) {
	offerStep := func(addSteps func(next *partialPlan)) {
		next := p.extend()
		next.solved = p.solved.with(h.nodeIndexes[1-from])
		addSteps(next)
		offer(next)
	}
	if h.hasPattern() {
		offerStep(func(next *partialPlan) { qg.expandPattern(next, h, from) })
		return
	}
	if h.VarLength != nil {
		offerStep(func(next *partialPlan) { qg.expandVarLength(next, h, from) })
		return
	}
	offerStep(func(next *partialPlan) { qg.addExpand(next, h, from) })
	if h.stats[from].scanVar != 0 && p.outerRowID == 0 && !p.preservesOrder && qg.isEnabled(hashJoin) {
		offerStep(func(next *partialPlan) { qg.addEdgeHashJoin(next, h, from) })
	}
	if tree, ok := qg.findCountableTree(h, from, p.solved); ok && qg.isEnabled(countByDegree) {
		offerStep(func(next *partialPlan) { qg.addCountTree(next, h, from, tree) })
	}
	if !qg.isEnabled(multiwayJoin) {
		return
	}
	for _, k := range qg.nodes[h.nodeIndexes[1-from]].hops {
		other := &qg.hops[k]
		side := 1 - other.findEnd(h.nodeIndexes[1-from])
		if other != h && other.VarLength == nil && other.nodeIndexes[0] != other.nodeIndexes[1] && other.joinType != plan.Anti &&
			p.solved.has(other.nodeIndexes[side]) {
			offerStep(func(next *partialPlan) { qg.addIntersect(next, h, from, other, side) })
		}
	}
}

// estimateListAccessCost estimates the cost of locating the adjacency lists of one node. isSequential means that nodes come in ID order.
func (qg *queryGraph) estimateListAccessCost(h *graphHop, from int, isSequential bool) float64 {
	near := &qg.nodes[h.nodeIndexes[from]]
	cost := 3.0
	switch {
	case isSequential:
		cost = 1
	case near.count > cacheResidentNodes:
		cost = 8
	}
	if h.stats[from].isFunctional {
		cost /= 2
	}
	return cost * qg.countLists(h, from)
}

// countLists returns the mean number of adjacency lists of a node at end from of h.
func (qg *queryGraph) countLists(h *graphHop, from int) float64 {
	return max(float64(len(h.stats[from].routes))/float64(max(len(qg.nodes[h.nodeIndexes[from]].Tables), 1)), 1)
}

// estimateFanOutAt is estimateFanOut for the rows of p. A node that was reached over an edge is biased toward high degree:
// fully in the same edges, and partly in others, since a hub of one kind tends to be a hub of another.
func (qg *queryGraph) estimateFanOutAt(p *partialPlan, h *graphHop, from int) float64 {
	near, stats, bias := h.nodeIndexes[from], &h.stats[from], 1.0
	for q := p; q != nil && qg.nodes[near].rows > maxProductNodes; q = q.prev { // the degrees of fewer nodes were sampled exactly
		if w := cmp.Or(q.expandedHop, q.scannedHop); w != nil && slices.Contains(w.nodeIndexes[:], near) {
			arrival := &w.stats[w.findEnd(near)]
			bias = max(bias, math.Sqrt(min(arrival.skew, stats.skew)))
			if slices.ContainsFunc(arrival.routes, func(r plan.Route) bool { return slices.ContainsFunc(stats.routes, r.HasSameEdges) }) {
				bias = stats.skew
				break
			}
		}
	}
	return qg.estimateFanOut(h, from) * bias
}

func (qg *queryGraph) addExpand(p *partialPlan, h *graphHop, from int) {
	fanOut, stats := qg.estimateFanOutAt(p, h, from), h.stats[from]
	op := &plan.Expand{Traversal: h.newTraversal(from, p.rows*fanOut)}
	cost := qg.estimateListAccessCost(h, from, p.sortedNode == h.nodeIndexes[from]) + p.amortize(stats.unindexedEdges*edgeBuildCost)
	if p.spanFraction = h.getTestedSpanFraction(from); p.spanFraction < 1 {
		cost += min(fanOut, max(stats.edges*p.spanFraction, plan.BatchSize)) * rowTestCost // a long list is replaced by a scan of the span
		fanOut *= p.spanFraction
	}
	cost += fanOut * edgeCost
	if !h.isPlain() {
		cost += fanOut * stats.estimateRelCost()
	}
	p.addStep(op, p.rows*fanOut, cost)
	qg.finishExpand(p, h, from)
}

// finishExpand updates the row properties after an expansion of h, and adds the filters that have become ready.
func (qg *queryGraph) finishExpand(p *partialPlan, h *graphHop, from int) {
	near, far := h.end(from), h.end(1-from)
	isFarUnique := h.stats[1-from].isFunctional && (p.isSingleRow || slices.Contains(p.uniqueVars, near))
	if h.stats[from].isFunctional {
		p.markAssigned(far)
	} else {
		p.markFanOut()
	}
	if isFarUnique {
		p.uniqueVars = append(slices.Clone(p.uniqueVars), far)
	}
	p.expandedHop = h
	if h.selectivity < h.stats[1-from].edgeFraction {
		qg.addEdgeFilter(p, h)
		qg.addNodeFilter(p, h, 1-from)
	} else {
		qg.addNodeFilter(p, h, 1-from)
		qg.addEdgeFilter(p, h)
	}
	qg.applyReadyPredicates(p, []*graphHop{h}, nil)
}

func (qg *queryGraph) addEdgeFilter(p *partialPlan, h *graphHop) {
	if h.where != nil {
		selectivity := h.selectivity
		if p.expandedHop == h {
			selectivity = min(selectivity/p.spanFraction, 1)
		}
		p.addStep(&plan.Filter{Predicate: h.where}, p.rows*selectivity, 2+qg.estimateExprCost(h.where))
	}
}

// addNodeFilter adds the filter of the node at the given end of h.
func (qg *queryGraph) addNodeFilter(p *partialPlan, h *graphHop, end int) {
	n := &qg.nodes[h.nodeIndexes[end]]
	if len(n.where) == 0 || h.isAbsorbed[end] {
		return
	}
	selectivity, isLabel := h.stats[end].edgeFraction, func(e *ir.Expr) bool { return e.Op == ir.HasLabel }
	// The labels of a hop's two ends are usually correlated, so their selectivities are not multiplied.
	if near := h.nodeIndexes[1-end]; p.prev.solved.has(near) && allSatisfy(n.where, isLabel) &&
		slices.ContainsFunc(qg.nodes[near].where, isLabel) {
		selectivity = min(selectivity/h.stats[1-end].edgeFraction, 1)
	}
	if !qg.isEnabled(precomputeFilter) {
		qg.addFilter(p, n.where, p.rows*selectivity)
		return
	}
	t, cost := qg.buildCountTree(h.nodeIndexes[end], nil, p.rows)

	qg.addDegree(p, t, selectivity, cost)
}

// estimateEdgeProbability estimates the probability that h connects two given nodes. For nodes on a cycle it is above that of random pairs.
func (qg *queryGraph) estimateEdgeProbability(h *graphHop) float64 {
	const clusteringFactor = 3
	for _, k := range qg.nodes[h.nodeIndexes[0]].hops {
		if other := &qg.hops[k]; other != h && other.joinType == plan.Inner && other.VarLength == nil &&
			h.nodeIndexes[0] != h.nodeIndexes[1] && qg.impliesHop(qg.pattern, other.hop, h.hop) {
			return 1
		}
	}
	probability := min(clusteringFactor*qg.estimateFanOut(h, 0)*h.stats[1].edgeFraction/qg.nodes[h.nodeIndexes[1]].rows, 1)
	if qg.hasAnchor() {
		// Nodes near an entity are far more often related to it than random ones. Exponential backoff keeps later estimates from collapsing.
		return math.Sqrt(probability)
	}
	return probability
}

// addExpandInto adds the step that matches h between two assigned nodes.
func (qg *queryGraph) addExpandInto(p *partialPlan, h *graphHop) {
	if h.hasPattern() {
		qg.expandPatternInto(p, h)
		return
	}
	if h.VarLength != nil {
		qg.expandVarLengthInto(p, h)
		return
	}
	from, cost := 0, qg.estimateExpandIntoCost(p, h, 0)
	if back := qg.estimateExpandIntoCost(p, h, 1); back < cost {
		from, cost = 1, back
	}
	op := &plan.ExpandInto{Traversal: h.newTraversal(from, p.rows), Mode: h.joinType}
	rows := p.rows * qg.estimateEdgeProbability(h)
	if p.provenHop == h {
		rows = p.rows
	}
	if op.Rel != 0 {
		cost += p.amortize(rows * 2 * searchCost * float64(len(op.Routes)))
	}
	switch {
	case h.joinType == plan.Anti:
		rows = p.rows * 0.9
	case op.Rel != 0:
		if !h.stats[from].isFunctional {
			p.markFanOut()
		}
	case !qg.required.needsDuplicates || h.stats[0].isFunctional || h.stats[1].isFunctional:
		op.Mode = plan.Semi
	case h.joinType == plan.Inner:
		p.hasMultiplicities = true
	}
	p.addStep(op, rows, cost)
	qg.addEdgeFilter(p, h)
}

// estimateExpandIntoCost estimates the cost per row of searching the lists at end from of h for the other end.
func (qg *queryGraph) estimateExpandIntoCost(p *partialPlan, h *graphHop, from int) float64 {
	stats, runLength := h.stats[from], qg.estimateRunLength(p, h.nodeIndexes[from])
	accessCost, build := qg.estimateListAccessCost(h, from, p.sortedNode == h.nodeIndexes[from] || runLength >= 8),
		p.amortize(stats.unindexedEdges*edgeBuildCost)
	if stats.isFunctional {
		return build + accessCost
	}
	fanOut := qg.estimateFanOutAt(p, h, from)
	cost := accessCost + qg.estimateSearchCost(h, from, fanOut)*(0.5+0.5/runLength) // a repeated search of one list hits the CPU cache
	if runLength >= 8 {
		cost = min(cost, 2+estimateMarkCost(fanOut)/runLength)
	}
	return build + cost
}

// estimateSearchCost estimates the cost of a binary search in a node's adjacency lists, which have fanOut edges.
func (qg *queryGraph) estimateSearchCost(h *graphHop, from int, fanOut float64) float64 {
	return qg.countLists(h, from) * (2 + 2*math.Log2(1+fanOut/14))
}

func estimateMarkCost(fanOut float64) float64 { return 2*listCost + 2*fanOut*sumCost }
