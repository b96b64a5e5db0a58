package optimize

import (
	"cmp"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

// partialPlan is a plan for a subset of a pattern's nodes, including every hop and predicate among them.
type partialPlan struct {
	planBuilder    // holds only the steps added after prev
	prev           *partialPlan
	solved         nodeSet
	cumulativeCost float64
	rules          ruleSet
	sortedNode     int // the index of the node by which rows are sorted, or -1
	// expandedHop is the hop whose edges these steps enumerate. provenHop is a hop that they show to exist for every row.
	expandedHop, provenHop *graphHop
	scannedHop             *graphHop // the hop whose edges these steps scan
	spanFraction           float64   // the fraction of the edges of expandedHop that pass the test of their row number
	// satisfied are predicates that all rows are estimated to pass, because an inexact seek or join has applied them.
	satisfied []*ir.Expr
	join      *sideJoin // not nil if these steps start with a hash join with another partial plan
}

func (p *partialPlan) extend() *partialPlan {
	next := *p
	next.prev, next.steps, next.expandedHop, next.provenHop, next.spanFraction = p, nil, nil, nil, 1
	next.satisfied, next.join, next.scannedHop = nil, nil, nil
	return &next
}

// amortize returns the total cost of a step divided by its input row count.
func (p *partialPlan) amortize(cost float64) float64 { return cost / max(p.rows, 1e-9) }

// estimateRunLength estimates the number of consecutive rows of p that have the same value of node.
func (qg *queryGraph) estimateRunLength(p *partialPlan, node int) float64 {
	if slices.Contains(p.constantVars, qg.nodes[node].Var) {
		return min(max(p.rows, 1), plan.BatchSize)
	}
	minRows, minRunLength := p.rows, 1.0 // a hop with a mean fan-out near one may still emit runs, if degrees are skewed
	for q := p; q != nil && q.solved.has(node); q = q.prev {
		minRows = min(minRows, q.rows)
		if h := q.expandedHop; h != nil {
			from := 0
			if !q.prev.solved.has(h.nodeIndexes[0]) {
				from = 1
			}
			if q.prev.solved.has(node) && p.rows > q.rows/2 {
				minRunLength = max(minRunLength, min(h.stats[from].edgeWeightedMeanDegree, 4))
			} else if !q.prev.solved.has(node) && h.stats[from].isFunctional {
				node = h.nodeIndexes[from] // this node functionally determines it
			}
		}
	}
	return min(max(p.rows/max(minRows, 1), minRunLength), plan.BatchSize)
}

// score is the cost by which plans are compared. It includes an allowance for processing the output rows.
func (p *partialPlan) score() float64 { return p.cumulativeCost + 2*p.rows }

// orderJoins returns the cheapest plan that matches p after the steps of pb.
func (o *optimizer) orderJoins(pb *planBuilder, p *pattern, req requiredProperties) *planBuilder {
	qg := o.newQueryGraph(p, req)
	best := qg.searchJoinOrders(pb)
	if best == nil {
		return pb
	}
	return qg.finishPlan(pb, qg.improveWithHashJoins(pb, qg.planReductions(pb, best)))
}

// minBoundedNodes is the size of the smallest pattern for which a greedy search saves more than it costs.
const minBoundedNodes = 6

// searchJoinOrders returns the cheapest plan that adds nodes one step at a time, or nil if planning has stopped.
// It is a branch-and-bound search, whose bound is the cost of a greedy plan.
func (qg *queryGraph) searchJoinOrders(pb *planBuilder) *partialPlan {
	search := func(beamWidth int, maxCost float64) *partialPlan {
		return qg.getCompletePlan(qg.enumeratePlans(qg.newInitialPlan(pb), beamWidth, qg.enumerateSuccessorsBelow(maxCost)))
	}
	if len(qg.nodes) < minBoundedNodes {
		return search(qg.chooseBeamWidth(), math.Inf(1))
	}
	greedy := search(1, math.Inf(1))
	if greedy == nil || qg.chooseBeamWidth() == 1 {
		return greedy
	}
	if best := search(qg.chooseBeamWidth(), greedy.score()); best != nil && best.score() <= greedy.score() {
		return best
	}
	return greedy
}

// enumerateSuccessorsBelow returns enumerateSuccessors for only the plans that cost at most maxCost.
func (qg *queryGraph) enumerateSuccessorsBelow(maxCost float64) func(*partialPlan, func(*partialPlan)) {
	return func(p *partialPlan, offer func(*partialPlan)) {
		if p.cumulativeCost <= maxCost {
			qg.enumerateSuccessors(p, offer)
		}
	}
}

// chooseBeamWidth returns how many sets of solved nodes of each size to extend: all for a typical pattern, and one for a very large one.
func (qg *queryGraph) chooseBeamWidth() int {
	n := len(qg.nodes)
	return max(1, 60000/(n*n*n+1))
}

// getCompletePlan returns the last of plans if it solves all nodes, and otherwise nil.
func (qg *queryGraph) getCompletePlan(plans []*partialPlan) *partialPlan {
	if len(plans) == 0 || plans[len(plans)-1].solved.len() < len(qg.nodes) {
		return nil
	}
	return plans[len(plans)-1]
}

// enumeratePlans returns the cheapest plans that extend initial, by ascending size. It uses dynamic programming over sets of
// solved nodes, and keeps beamWidth sets of each size.
func (qg *queryGraph) enumeratePlans(
	initial *partialPlan, beamWidth int, enumerate func(*partialPlan, func(*partialPlan)),
) (plans []*partialPlan) {
	n := len(qg.nodes)
	levels := make([][]*partialPlan, n+1)
	indexInLevel := map[nodeSet]int{}
	offer := func(next *partialPlan) {
		next.cumulativeCost += next.getTotalCost() + qg.estimateUnclusteredCost(next)
		level := &levels[next.solved.len()]
		if i, seen := indexInLevel[next.solved]; !seen {
			indexInLevel[next.solved], *level = len(*level), append(*level, next)
		} else if next.score() < (*level)[i].score() {
			(*level)[i] = next
		}
	}
	offer(initial)
	for size := range n {
		level := levels[size]
		slices.SortStableFunc(level, func(a, b *partialPlan) int { return cmp.Compare(a.score(), b.score()) })
		for _, from := range level[:min(len(level), beamWidth)] {
			if qg.isStopped() {
				return nil
			}
			enumerate(from, offer)
			plans = append(plans, from)
		}
	}
	return append(plans, levels[n]...)
}

func (qg *queryGraph) newInitialPlan(pb *planBuilder) *partialPlan {
	p := &partialPlan{planBuilder: *pb, sortedNode: -1}
	p.steps = slices.Clone(qg.reduceSteps)
	for i, n := range qg.nodes {
		if n.Bound {
			p.solved = p.solved.with(i)
			// Even without a predicate, this removes nulls and nodes of other tables.
			qg.addDegree(p, &plan.CountTree{Var: n.Var, Tables: n.Tables, Where: combinePredicates(ir.And, n.where...)}, n.rows/n.count, 0)
		}
	}
	qg.applyReadyPredicates(p, nil, nil)
	return p
}

func (qg *queryGraph) finishPlan(pb *planBuilder, best *partialPlan) *planBuilder {
	result := best.planBuilder
	qg.firedRules = qg.firedRules.with(best.rules...)
	result.steps = slices.Concat(pb.steps, qg.collectSteps(best))
	for _, alias := range slices.Backward(qg.pattern.aliases) {
		if qg.required.live[alias.Var] {
			result.addStep(&plan.Project{Var: alias.Var, Expr: alias.Expr}, result.rows, 0)
		}
	}
	return &result
}

// collectSteps returns the steps of last and of the plans that it extends.
func (qg *queryGraph) collectSteps(last *partialPlan) (steps []*plan.Step) {
	for p := last; p != nil; p = p.prev {
		if steps = slices.Concat(p.steps, steps); p.join != nil {
			p.join.buildSide()
		}
	}
	qg.fireAdaptiveReduction(steps)
	return qg.cacheSharedProperties(fuseDegreeSteps(steps))
}

// enumerateSuccessors calls offer with each plan that extends p by at least one node.
func (qg *queryGraph) enumerateSuccessors(p *partialPlan, offer func(*partialPlan)) {
	connected := false
	for i := range qg.hops {
		h := &qg.hops[i]
		for from := range 2 {
			if p.solved.has(h.nodeIndexes[from]) && !p.solved.has(h.nodeIndexes[1-from]) && h.joinType == plan.Inner {
				connected = true
				qg.enumerateExpansions(p, h, from, offer)
			}
		}
		if p.solved == (nodeSet{}) {
			qg.enumerateEdgeScan(p, h, offer)
		}
	}
	for i := range qg.nodes {
		if !p.solved.has(i) {
			qg.enumerateAccessPaths(p, i, !connected, offer)
		}
	}
}

// applyReadyPredicates adds the hops and predicates whose last dependency the latest step of p assigned.
// It skips the expanded hops and the evaluated predicate, which that step handles itself.
func (qg *queryGraph) applyReadyPredicates(p *partialPlan, expanded []*graphHop, evaluated *ir.Expr) {
	isReady := func(dependencies nodeSet) bool {
		return dependencies.isSubsetOf(p.solved) && (p.prev == nil || !dependencies.isSubsetOf(p.prev.solved))
	}
	closing, unassigned := make([]*graphHop, 0, 4), make([]ir.Var, 0, 8)
	for i := range qg.hops {
		if h := &qg.hops[i]; isReady(h.dependencies) && !slices.Contains(expanded, h) && !p.join.includesHop(h) {
			if closing, unassigned = append(closing, h), append(unassigned, h.Var); h.VarLength != nil {
				unassigned = append(unassigned, h.VarLength.Length)
			}
		}
	}
	getPriority := func(h *graphHop) int {
		return len(filterSlice([]bool{h.joinType == plan.Anti, h.VarLength != nil, h.VarLength != nil, h.IsShortestPath()},
			func(b bool) bool { return b }))
	}
	slices.SortStableFunc(closing, func(a, b *graphHop) int { return getPriority(a) - getPriority(b) })
	addFilters := func(late bool) {
		for i := range qg.predicates {
			t := &qg.predicates[i]
			if !isReady(t.dependencies) || t.expr == evaluated || t.isImplied || p.join.includesPredicate(*t) {
				continue
			}
			cost, selectivity := qg.estimateExprCost(t.expr), t.selectivity
			if slices.Contains(p.satisfied, t.expr) {
				selectivity = 1
			}
			if late == (t.isFallible || slices.ContainsFunc(unassigned, t.reads.has) || len(closing) > 0 && cost > searchCost) {
				p.addStep(&plan.Filter{Predicate: t.expr, Tentative: t.isTentative}, p.rows*selectivity, 1+cost)
			}
		}
	}
	addFilters(false)
	for _, h := range closing {
		qg.addExpandInto(p, h)
	}
	addFilters(true)
	qg.assumeThreshold(p)
	qg.aggregatePartially(p)
}
