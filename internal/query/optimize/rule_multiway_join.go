package optimize

import "github.com/quivergraph/quiver/internal/query/plan"

const multiwayJoin ruleName = "multiway-join"

// addIntersect assigns a node by intersecting the adjacency lists of scanned and marked, which closes a cycle without emitting
// its open wedges. If the relationship of marked is read, this is only a semi-join, and ExpandInto binds it afterwards.
func (qg *queryGraph) addIntersect(p *partialPlan, scanned *graphHop, from int, marked *graphHop, side int) {
	near, anchor, far := scanned.nodeIndexes[from], marked.nodeIndexes[side], scanned.nodeIndexes[1-from]
	fanOut, markedFanOut := qg.estimateFanOutAt(p, scanned, from), qg.estimateFanOutAt(p, marked, side)
	op := &plan.Intersect{Scanned: scanned.newTraversal(from, p.rows*fanOut), Marked: marked.newTraversal(side, p.rows*markedFanOut),
		Mode: marked.joinType}
	expanded := []*graphHop{scanned, marked}
	if !marked.isPlain() {
		op.Mode, op.Marked.Rel, expanded, p.provenHop = plan.Semi, 0, expanded[:1], marked
	}
	rows := p.rows * fanOut * qg.estimateEdgeProbability(marked)
	cost := min(
		fanOut*(2*edgeCost+qg.estimateSearchCost(marked, side, markedFanOut)),
		listCost*qg.countLists(scanned, from)+fanOut*sumCost+estimateMarkCost(markedFanOut)/qg.estimateRunLength(p.prev, anchor),
	)
	cost += qg.estimateListAccessCost(scanned, from, p.sortedNode == near) +
		qg.estimateListAccessCost(marked, side, p.sortedNode == anchor) + 2 +
		p.amortize((scanned.stats[from].unindexedEdges+marked.stats[side].unindexedEdges)*edgeBuildCost)
	n := &qg.nodes[far]
	if op.IsCountOnly = !n.isRead && len(n.where) == 0 && len(n.hops) == 2 && scanned.isPlain() && marked.isPlain(); op.IsCountOnly {
		rows = min(rows, p.rows)
	} else {
		p.markFanOut()
	}
	p.addStep(op, rows, cost+p.amortize(rows*2*edgeCost))
	p.hasMultiplicities = p.hasMultiplicities || op.IsCountOnly || op.Mode == plan.Inner
	p.rules = p.rules.with(multiwayJoin)
	qg.addNodeFilter(p, scanned, 1-from)
	qg.addEdgeFilter(p, scanned)
	qg.applyReadyPredicates(p, expanded, nil)
}
