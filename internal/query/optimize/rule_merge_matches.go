package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

const mergeMatches ruleName = "merge-matches"

// mergeMatch reports whether to order the joins of m together with those of the preceding matches.
// Each MATCH keeps its own relationship uniqueness.
func (o *optimizer) mergeMatch(matches []*ir.Match, m *ir.Match) bool {
	return isMergeable(matches, m) && o.fireRule(mergeMatches)
}

// delayFiltersPastSeeks moves the filters that may raise an error past a following MATCH that looks up a constant key.
// Both clauses can then be merged and start from that node. The filters see a subset of their rows, so they raise no new error.
func (o *optimizer) delayFiltersPastSeeks(clauses []ir.Clause, _ varSet) (_ []ir.Clause, applied bool) {
	var matches []*ir.Match // the mergeable run that ends at clause i
	for i := 0; i < len(clauses); i++ {
		m, ok := clauses[i].(*ir.Match)
		if !ok {
			if filter, ok := clauses[i].(*ir.Filter); !ok || filter.Predicate.Volatile() {
				matches = nil
			}
			continue
		}
		if !isMergeable(matches, m) {
			matches = nil
		}
		if matches = append(matches, m); len(matches) == 1 {
			continue
		}
		start, end, hasSeek := i, i+1, false
		for isFilterOf(clauses[start-1], o.isFallible) {
			start--
		}
		for ; end < len(clauses) && isFilterOf(clauses[end], o.isMovable); end++ {
			hasSeek = hasSeek || start < i && o.isConstantKeySeek(m, clauses[end].(*ir.Filter).Predicate)
		}
		if hasSeek {
			copy(clauses[start:], slices.Concat(clauses[i:end], clauses[start:i]))
			i, applied = end-1, true
		}
	}
	return clauses, applied
}

func isFilterOf(clause ir.Clause, test func(*ir.Expr) bool) bool {
	filter, ok := clause.(*ir.Filter)
	return ok && test(filter.Predicate)
}

func (o *optimizer) isConstantKeySeek(m *ir.Match, predicate *ir.Expr) bool {
	return slices.ContainsFunc(m.Nodes, func(n ir.Node) bool {
		seek := o.findSeek(n, predicate)
		return seek != nil && seek.By == plan.ByKey && isConstant(seek.Value)
	})
}

func isMergeable(matches []*ir.Match, m *ir.Match) bool {
	nodes := len(m.Nodes)
	for _, earlier := range matches {
		nodes += len(earlier.Nodes)
	}
	return nodes <= maxPatternSize && !isVolatile(m) && !slices.ContainsFunc(m.Hops, func(h ir.Hop) bool {
		readsVariable := false
		if h.VarLength != nil {
			h.VarLength.Reads(func(ir.Var) { readsVariable = true })
		}
		return readsVariable
	})
}
