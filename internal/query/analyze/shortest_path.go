package analyze

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

// addCondition adds condition to the search of the last shortest-path hop that it reads, or else emits it as a Filter.
// Conditions inside the pattern (isInline) restrict every search. Those of the MATCH's WHERE restrict only shortestPath() and
// allShortestPaths(): a selector chooses its paths first.
func (m *matchAnalyzer) addCondition(condition *ir.Expr, isInline bool) {
	i, inlined := m.findShortestPathHop(condition)
	if i < 0 || !isInline && !m.hops[i].path.Function {
		m.emitFilters(condition)
		return
	}
	if m.hops[i].pattern != nil && m.pushIntoPattern(i, condition) {
		return
	}
	hop := &m.Hops[i]
	if step := m.FindStepPredicate(hop.Var, inlined); step != nil {
		m.clauses = append(m.clauses, hop.AddStepPredicate(step)...)
		return
	}
	if hop.VarLength.PathPredicate != nil {
		inlined = combinePredicates(ir.And, hop.VarLength.PathPredicate, inlined)
	}
	hop.VarLength.PathPredicate = inlined
}

// findShortestPathHop returns the index of the last shortest-path hop that condition reads, or -1.
// It also returns condition with m.lets inlined, because those are assigned only after the search.
func (m *matchAnalyzer) findShortestPathHop(condition *ir.Expr) (index int, inlined *ir.Expr) {
	if !slices.ContainsFunc(m.Hops, ir.Hop.IsShortestPath) {
		return -1, nil
	}
	for _, clause := range slices.Backward(m.lets) {
		let := clause.(*ir.Project)
		condition = ir.Substitute(condition, let.Var, let.Expr)
	}
	for i, hop := range slices.Backward(m.Hops) {
		if hop.IsShortestPath() && condition.ReadsVar(hop.Var) {
			return i, condition
		}
	}
	return -1, nil
}
