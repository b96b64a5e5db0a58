package optimize

import "github.com/quivergraph/quiver/internal/query/plan"

const multiSourceBFS ruleName = "multi-source-bfs"

// shouldUseMultiSourceBFS reports whether the rows of p should share passes over the edges, 64 start nodes at a time.
// That requires searches that are equal except for their start, and that each visit (visitedNodes) a large part of the graph.
func (qg *queryGraph) shouldUseMultiSourceBFS(p *partialPlan, op *plan.VarLengthExpandBFS, visitedNodes float64) bool {
	_, span := plan.SpanOf(qg.Graph, op.Routes, true)
	return !op.SharesSearch && op.VarLength.Min <= 1 && !p.isSingleRow && !p.preservesOrder && len(op.OuterVars()) == 0 &&
		qg.isCheaper(float64(span)/8, visitedNodes) && qg.isCheaper(4, p.rows) && qg.isEnabled(multiSourceBFS)
}
