package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

// pathFilterRewrite tries to move predicate, which is that of filter with aliases of paths inlined, into hop of match.
// It may modify hop, but not the VarLength that hop points to. It returns the clauses that replace filter.
type pathFilterRewrite func(match *ir.Match, hop *ir.Hop, filter *ir.Filter, predicate *ir.Expr) (replacement []ir.Clause, ok bool)

// rewritePathFilters calls rewrite for each filter after a MATCH and each variable-length hop whose path it reads.
// It skips shortest-path hops, whose result a predicate would change.
func rewritePathFilters(clauses []ir.Clause, rewrite pathFilterRewrite) (_ []ir.Clause, applied bool) {
	for i := 0; i < len(clauses); i++ {
		match, ok := clauses[i].(*ir.Match)
		if !ok || !slices.ContainsFunc(match.Hops, func(h ir.Hop) bool { return h.VarLength != nil }) {
			continue
		}
		match = &ir.Match{Nodes: match.Nodes, Hops: slices.Clone(match.Hops)}
		clauses[i] = match
		var lets []*ir.Project
		for j := i + 1; j < len(clauses); j++ {
			if let, ok := clauses[j].(*ir.Project); ok && !let.Expr.Volatile() {
				lets = append(lets, let)
				continue
			}
			filter, ok := clauses[j].(*ir.Filter)
			if !ok {
				break
			}
			predicate, reads := inlinePathAliases(filter.Predicate, lets)
			for k, hop := range match.Hops {
				if hop.VarLength == nil || hop.IsShortestPath() || !reads[hop.Var] {
					continue
				}
				if replacement, ok := rewrite(match, &match.Hops[k], filter, predicate); ok {
					clauses, applied = slices.Replace(clauses, j, j+1, replacement...), true
					j += len(replacement) - 1
					break
				}
			}
		}
	}
	return clauses, applied
}

// inlinePathAliases returns predicate with the paths and path lists that lets assign inlined, and its free variables.
// It returns nil if predicate reads another variable of lets.
func inlinePathAliases(predicate *ir.Expr, lets []*ir.Project) (*ir.Expr, varSet) {
	for _, let := range slices.Backward(lets) {
		if e := let.Expr; e.Op == ir.MakePath || e.Op == ir.Read || e.IsCallTo("relationships") || e.IsCallTo("nodes") {
			predicate = ir.Substitute(predicate, let.Var, e)
		}
	}
	reads := findReads(predicate)
	if slices.ContainsFunc(lets, func(let *ir.Project) bool { return reads[let.Var] }) {
		return nil, nil
	}
	return predicate, reads
}
