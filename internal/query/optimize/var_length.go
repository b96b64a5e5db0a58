package optimize

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

const (
	trailCost = 4 // one step of a depth-first search
	// expectedExtraDepth is the estimated depth of an unbounded search beyond its lower bound.
	expectedExtraDepth = 6
	// searchesPerStart is the estimated number of searches per start node when the lower bound is above one.
	searchesPerStart = 8
)

// estimateExpansion estimates, for one start node at end from of h, the number of trails and of distinct nodes visited.
func (qg *queryGraph) estimateExpansion(h *graphHop, from int) (trails, nodes float64) {
	near := &qg.nodes[h.nodeIndexes[from]]
	stats := h.stats[from]
	var tables value.Tables
	var firstFanOut, laterFanOut, innerNodeCount float64
	for _, route := range stats.routes {
		tables = tables.Union(value.Tables{route.Target().ID})
	}
	for _, route := range stats.routes {
		edges := float64(qg.loadStats(route.Partition).Edges)
		if near.Tables.Has(route.Source().ID) {
			firstFanOut += edges
		}
		if tables.Has(route.Source().ID) {
			laterFanOut += edges
		}
	}
	for _, table := range tables {
		innerNodeCount += float64(qg.Graph.Nodes[table].Count)
	}
	firstFanOut *= h.selectivity * stats.edgeFraction / near.rows
	laterFanOut *= h.selectivity / max(innerNodeCount, 1)
	if h.Dir == ir.Both {
		laterFanOut *= stats.skew
	}
	trails, nodes = 0, 1
	if h.VarLength.Min == 0 {
		trails = 1
	}
	maxDepth := min(h.VarLength.Max, min(h.VarLength.Min, 20)+expectedExtraDepth)
	for depth, level := 1, firstFanOut; depth <= maxDepth; depth, level = depth+1, level*laterFanOut {
		trails += level
	}
	return max(min(trails, 1e12), 0.1), min(nodes+trails, innerNodeCount+1)
}

func (qg *queryGraph) isLengthRead(h *graphHop) bool {
	v := h.VarLength.Length
	return v != 0 && (qg.required.live[v] || slices.ContainsFunc(qg.predicates, func(t joinPredicate) bool { return t.reads[v] }))
}

func (qg *queryGraph) newPathSearch(h *graphHop, from int, visitedEdges float64) plan.PathSearch {
	w := plan.PathSearch{Traversal: h.newTraversal(from, visitedEdges), VarLength: h.VarLength, ReverseRoutes: h.stats[1-from].routes,
		Reversed: from == 1}
	if qg.isLengthRead(h) {
		w.Length = h.VarLength.Length
	}
	w.FindsCycles = h.VarLength.Min == 1 && (!h.IsShortestPath() || h.VarLength.MatchesCycles) &&
		!slices.ContainsFunc(qg.pattern.conditions, func(c condition) bool {
			a, b, ok := qg.pattern.asNodeInequality(c)
			return ok && h.connects(a, b)
		})
	return w
}

// expandVarLength adds the step that assigns the far end of the variable-length hop h.
func (qg *queryGraph) expandVarLength(p *partialPlan, h *graphHop, from int) {
	far := &qg.nodes[h.nodeIndexes[1-from]]
	trails, nodes := qg.estimateExpansion(h, from)
	end := &plan.CountTree{Var: far.Var, Tables: far.Tables, Where: combinePredicates(ir.And, far.where...)}
	selectivity, build := far.rows/far.count, p.amortize(h.stats[from].unindexedEdges*edgeBuildCost)
	expanded := []*graphHop{h}
	if !h.IsShortestPath() && !qg.shouldUseBFS(h, from, trails) {
		op := &plan.VarLengthExpand{PathSearch: qg.newPathSearch(h, from, p.rows*trails), End: end}
		qg.allowTreeSearch(p, &op.PathSearch)
		p.addStep(op, p.rows*trails*selectivity, build+10+trails*(estimateTrailCost(h, &op.PathSearch)+qg.estimateWhereCost(far.where)))
		p.markFanOut()
	} else {
		edges := min(trails, h.stats[from].edges)
		op := &plan.VarLengthExpandBFS{PathSearch: qg.newPathSearch(h, from, p.rows*edges)}
		rows := p.rows * min(nodes, trails)
		if h.IsShortestPath() && (h.isRead || h.VarLength.Search == ir.AllShortest || h.VarLength.Min > 1) {
			// This step finds only candidate end nodes. expandVarLengthInto finds the paths later.
			relaxed := *h.VarLength
			relaxed.PathPredicate, relaxed.Min = nil, min(relaxed.Min, 1)
			op.VarLength, op.Rel, op.Length, expanded = &relaxed, 0, 0, nil
		} else if !h.IsShortestPath() {
			p.rules = p.rules.with(bfsPruning)
			if op.SharesSearch = qg.canShareBFS(p, op); op.SharesSearch {
				rows, edges = min(rows, far.count), min(edges, p.amortize(h.stats[from].edges))
			}
		}
		if qg.shouldUseMultiSourceBFS(p, op, nodes) {
			op.MultiSource, edges, p.rules = true, edges/min(max(p.rows, 1), 8), p.rules.with(multiSourceBFS)
		}
		if !op.SharesSearch {
			qg.allowTreeSearch(p, &op.PathSearch)
		}
		if op.VarLength.Min > 1 {
			edges *= searchesPerStart
		}
		wasSingleRow := p.isSingleRow
		p.addStep(op, rows, build+20+edges*2*sumCost+min(nodes, edges)*trailCost)
		if p.markFanOut(); wasSingleRow {
			p.uniqueVars = []ir.Var{far.Var}
		}
		qg.addDegree(p, end, selectivity, p.rows*qg.estimateWhereCost(far.where))
	}
	p.sortedNode = -1
	qg.applyReadyPredicates(p, expanded, nil)
}

// estimateTrailCost estimates the cost of one trail of op, a depth-first search of h. Its cache misses do not overlap.
func estimateTrailCost(h *graphHop, op *plan.PathSearch) float64 {
	const pathCost, serialMissCost = 40, 60
	cost := float64(trailCost)
	if op.Rel != 0 {
		cost += pathCost
	}
	if stats := h.stats[0]; op.Forest == nil && stats.nodesWithEdges > cacheResidentNodes {
		cost += serialMissCost * stats.nodesWithEdges / stats.edges
	}
	return cost
}

// expandVarLengthInto adds the step that finds the paths of h between two assigned nodes.
func (qg *queryGraph) expandVarLengthInto(p *partialPlan, h *graphHop) {
	from := 0
	trails, nodes := qg.estimateExpansion(h, 0)
	usesBFS := h.IsShortestPath() || qg.needsOnlyEndNodes(h) && h.VarLength.Min <= 1 && !qg.isLengthRead(h)
	isConstantEnd := func(end int) bool { return slices.Contains(p.constantVars, h.end(end)) }
	if back, backNodes := qg.estimateExpansion(h, 1); usesBFS && isConstantEnd(1) && !isConstantEnd(0) || !usesBFS && back < trails {
		from, trails, nodes = 1, back, backNodes
	}
	w := qg.newPathSearch(h, from, p.rows*min(trails, h.stats[from].edges))
	w.IsEndBound = true
	pathCount, build := trails/qg.nodes[h.nodeIndexes[1-from]].count, p.amortize(h.stats[from].unindexedEdges*edgeBuildCost)
	if !usesBFS {
		p.addStep(&plan.VarLengthExpand{PathSearch: w}, p.rows*pathCount, build+10+trails*trailCost)
		p.markFanOut()
		return
	}
	if !h.IsShortestPath() {
		p.rules = p.rules.with(bfsPruning)
	}
	// Each half of a bidirectional search goes half as deep, and rows with a constant start node share one half.
	cost := 100 + 20*math.Sqrt(min(trails, 10*nodes))
	if isConstantEnd(from) {
		cost = min(cost, 20+p.amortize(min(trails, h.stats[from].edges)*2))
	}
	p.addStep(&plan.ShortestPath{PathSearch: w}, p.rows*min(pathCount, 1), 2*build+cost)
	if h.VarLength.Search == ir.AllShortest {
		p.markFanOut()
	}
}
