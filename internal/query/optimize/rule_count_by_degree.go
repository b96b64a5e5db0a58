package optimize

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

const countByDegree ruleName = "count-by-degree"

// findCountableTree returns seen plus the nodes beyond h, if they form a tree whose variables no predicate or later clause reads.
// The match count of such a tree depends only on its root, so it can be computed without enumerating the matches.
func (qg *queryGraph) findCountableTree(h *graphHop, from int, seen nodeSet) (nodeSet, bool) {
	far := h.nodeIndexes[1-from]
	if h.VarLength != nil || h.joinType != plan.Inner || h.isRead || seen.has(far) || qg.nodes[far].isRead {
		return seen, false
	}
	seen = seen.with(far)
	for _, k := range qg.nodes[far].hops {
		if next := &qg.hops[k]; next != h {
			var ok bool
			if seen, ok = qg.findCountableTree(next, next.findEnd(far), seen); !ok {
				return seen, false
			}
		}
	}
	return seen, true
}

// addCountTree multiplies each row's multiplicity by the match count of the tree beyond h. solved includes the tree's nodes.
func (qg *queryGraph) addCountTree(p *partialPlan, h *graphHop, from int, solved nodeSet) {
	near := &qg.nodes[h.nodeIndexes[from]]
	t := &plan.CountTree{Var: near.Var, Tables: near.Tables, Exists: !qg.required.needsDuplicates}
	t.Precompute = qg.shouldPrecompute(p.rows, 2*near.count)
	lookupCount := p.rows
	if t.Precompute {
		lookupCount = near.count
	}
	cost := qg.addBranch(t, h, from, lookupCount, t.Precompute || p.sortedNode == h.nodeIndexes[from])
	if len(t.Branches) > 0 {
		qg.addDegree(p, t, min(qg.estimateTreeMatches(h, from), 1), cost)
	}
	p.rules = p.rules.with(countByDegree)
	// The tree's hops are solved, and no other predicate depends on its nodes.
	if p.solved = solved; solved.len() == len(qg.nodes) && len(qg.required.live) == 0 && p.outerRowID == 0 && p.hasMultiplicities {
		p.rows = math.Ceil(p.rows / plan.BatchSize) // a batch with no columns becomes one row
	}
	qg.aggregatePartially(p)
}

// estimateTreeMatches estimates the match count of the tree beyond h for one root node.
func (qg *queryGraph) estimateTreeMatches(h *graphHop, from int) float64 {
	far := h.nodeIndexes[1-from]
	matches := qg.estimateFanOut(h, from) * h.selectivity * h.stats[1-from].edgeFraction
	for _, k := range qg.nodes[far].hops {
		if next := &qg.hops[k]; next != h {
			matches *= qg.estimateTreeMatches(next, next.findEnd(far))
		}
	}
	return matches
}

// addBranch adds the tree beyond h to t, which is evaluated for lookupCount nodes, and returns the cost.
func (qg *queryGraph) addBranch(t *plan.CountTree, h *graphHop, from int, lookupCount float64, isSequential bool) float64 {
	stats := h.stats[from]
	edgeCount := lookupCount * qg.estimateFanOut(h, from)
	far, cost := qg.buildCountTree(h.nodeIndexes[1-from], h, edgeCount)
	branch := plan.Branch{Traversal: h.newTraversal(from, 0), Where: h.where}
	switch {
	case far.Where != nil || len(far.Branches) > 0:
		branch.Child = far
	case h.where == nil && stats.isTotal && (stats.isFunctional || t.Exists):
		return 0 // the branch's count is always one
	}
	if branch.Child == nil && h.where == nil {
		costPerLookup := qg.estimateListAccessCost(h, from, isSequential) / 2
		if isSequential {
			costPerLookup /= 2
		}
		cost += lookupCount*costPerLookup + stats.unindexedEdges*edgeScanCost/2
	} else {
		branch.VisitedEdges = edgeCount
		cost += lookupCount*qg.estimateListAccessCost(h, from, isSequential) +
			edgeCount*estimateCountLookupCost(branch.Child, qg.nodes[h.nodeIndexes[1-from]].count) + stats.unindexedEdges*edgeBuildCost
		if h.where != nil {
			cost += edgeCount * h.getTestedSpanFraction(from) * (1 + stats.estimateRelCost() + qg.estimateExprCost(h.where))
		}
	}
	t.Branches = append(t.Branches, branch)
	return cost
}

// estimateCountLookupCost estimates the cost of one random access to the counts of nodeCount nodes, which depends on CPU cache misses.
func estimateCountLookupCost(t *plan.CountTree, nodeCount float64) float64 {
	if t != nil && len(t.Branches) > 0 && !t.Exists {
		nodeCount *= 8
	}
	switch {
	case nodeCount <= 2*cacheResidentNodes:
		return sumCost
	case nodeCount <= 32*cacheResidentNodes:
		return 2.5 * sumCost
	}
	return 5 * sumCost
}

// buildCountTree returns the filter of node and, if parentHop is not nil, the subtrees beyond it, with their cost for lookupCount lookups.
func (qg *queryGraph) buildCountTree(node int, parentHop *graphHop, lookupCount float64) (*plan.CountTree, float64) {
	n := &qg.nodes[node]
	t := &plan.CountTree{Var: n.Var, Tables: n.Tables, Where: combinePredicates(ir.And, n.where...), Exists: !qg.required.needsDuplicates}
	if parentHop != nil && len(n.hops) == 1 && parentHop.isAbsorbed[parentHop.findEnd(node)] {
		t.Where = nil
		return t, 0
	}
	t.Precompute = qg.shouldPrecompute(lookupCount, n.count*0.7)
	cost := qg.estimateWhereCost(n.where)
	switch {
	case t.Precompute:
		lookupCount, cost = n.count, cost/2+2*scanCost
	case n.count > cacheResidentNodes:
		cost += 2 + 6*float64(min(len(n.where), 1))
	default:
		cost += 2
	}
	cost *= lookupCount
	for _, k := range n.hops {
		if next := &qg.hops[k]; parentHop != nil && next != parentHop {
			cost += qg.addBranch(t, next, next.findEnd(node), lookupCount*n.rows/n.count, t.Precompute)
		}
	}
	if t.Where == nil && len(t.Branches) == 0 {
		return t, 0
	}
	return t, cost
}

func (qg *queryGraph) addDegree(p *partialPlan, t *plan.CountTree, selectivity, cost float64) {
	costPerRow := 0.5
	if p.sortedNode >= 0 && qg.nodes[p.sortedNode].Var == t.Var {
		costPerRow = 0.15
	}
	p.addStep(&plan.Degree{Tree: t}, p.rows*selectivity, costPerRow+p.amortize(cost))
	if isPrecomputed(t) {
		p.rules = p.rules.with(precomputeFilter)
	}
	p.hasMultiplicities = p.hasMultiplicities || len(t.Branches) > 0 && !t.Exists
}

// fuseDegreeSteps merges adjacent Degree steps on the same node, so that the batch is compacted once.
func fuseDegreeSteps(steps []*plan.Step) (fused []*plan.Step) {
	getTree := func(step *plan.Step) *plan.CountTree {
		if degree, ok := step.Op.(*plan.Degree); ok {
			return degree.Tree
		}
		return nil
	}
	for _, step := range steps {
		if len(fused) > 0 {
			last := fused[len(fused)-1]
			if a, b := getTree(last), getTree(step); a != nil && b != nil && a.Var == b.Var && b.Where == nil &&
				(a.Precompute == b.Precompute || b.Precompute) {
				merged := *b
				merged.Where, merged.Branches = a.Where, slices.Concat(a.Branches, b.Branches)
				fused[len(fused)-1] = &plan.Step{Op: &plan.Degree{Tree: &merged}, Rows: step.Rows, Cost: last.Cost + step.Cost,
					Ordered: step.Ordered}
				continue
			}
		}
		fused = append(fused, step)
	}
	return fused
}
