package optimize

import (
	"maps"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

const bfsPruning ruleName = "bfs-pruning"

// needsOnlyEndNodes reports whether the query reads only the distinct end nodes of h, and at most their minimum path length.
func (qg *queryGraph) needsOnlyEndNodes(h *graphHop) bool {
	return !qg.required.needsDuplicates && !h.isRead &&
		(!qg.isLengthRead(h) || h.VarLength.Min <= 1 && qg.isOnlyMinRead(h.VarLength.Length)) && qg.isEnabled(bfsPruning)
}

// shouldUseBFS reports whether to find the end nodes of h by breadth-first search instead of enumerating an estimated trails paths.
// With a lower bound above one, distance does not show whether a long enough trail exists, so nodes near the start need more searches.
func (qg *queryGraph) shouldUseBFS(h *graphHop, from int, trails float64) bool {
	const maxLowerBound = 8
	return qg.needsOnlyEndNodes(h) && (h.VarLength.Min <= 1 ||
		h.VarLength.Min <= maxLowerBound && qg.isCheaper(searchesPerStart*h.stats[from].edges, trails))
}

// isOnlyMinRead reports whether v is read only as the argument of min().
func (qg *queryGraph) isOnlyMinRead(v ir.Var) bool {
	return qg.required.minOnly[v] && !slices.ContainsFunc(qg.predicates, func(t joinPredicate) bool { return t.reads[v] })
}

// canShareBFS reports whether one search can serve all input rows: neither op nor a later step reads a variable that differs among them.
func (qg *queryGraph) canShareBFS(p *partialPlan, op *plan.VarLengthExpandBFS) bool {
	live := newVarSet(qg.appendLiveVars(nil, p))
	for _, t := range qg.predicates {
		if !t.dependencies.isSubsetOf(p.prev.solved) {
			maps.Copy(live, t.reads)
		}
	}
	for _, k := range qg.nodes[qg.pattern.findNode(op.To)].hops {
		if h := &qg.hops[k]; h.VarLength != op.VarLength {
			return false
		}
	}
	delete(live, op.To)
	return !p.isSingleRow && op.Length == 0 && p.outerRowID == 0 && !p.preservesOrder && (op.FindsCycles || op.VarLength.Min == 0) &&
		live.isSubsetOf(newVarSet(p.constantVars)) && newVarSet(op.OuterVars()).isSubsetOf(newVarSet(p.constantVars))
}

// shortenExistenceSearches limits a variable-length hop to its minimum length if nothing constrains or reads one of its ends.
// A longer trail has a prefix of that length, which matches too.
func (qg *queryGraph) shortenExistenceSearches() {
	for i := range qg.hops {
		h := &qg.hops[i]
		if h.VarLength == nil || h.hasPattern() || h.IsShortestPath() || h.VarLength.Max <= h.VarLength.Min || qg.isLengthRead(h) ||
			!qg.needsOnlyEndNodes(h) {
			continue
		}
		for from := range 2 {
			near, far := &qg.nodes[h.nodeIndexes[from]], &qg.nodes[h.nodeIndexes[1-from]]
			acceptsAnyEnd := allSatisfy(h.stats[from].routes, func(r plan.Route) bool { return far.Tables.Has(r.Target().ID) }) &&
				(h.VarLength.Min > 0 || allSatisfy(near.Tables, far.Tables.Has))
			if acceptsAnyEnd && near != far && !far.Bound && !far.isRead && len(far.where) == 0 && len(far.hops) == 1 {
				h.VarLength = new(*h.VarLength)
				h.VarLength.Max = h.VarLength.Min
			}
		}
	}
}
