package optimize

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// pushConsecutivePredicates makes a search prune at the first two consecutive relationships that violate a later filter.
func (o *optimizer) pushConsecutivePredicates(clauses []ir.Clause, _ varSet) ([]ir.Clause, bool) {
	return rewritePathFilters(clauses, func(_ *ir.Match, hop *ir.Hop, filter *ir.Filter, predicate *ir.Expr) ([]ir.Clause, bool) {
		if hop.VarLength.Consecutive != nil {
			return nil, false
		}
		consecutive := o.findConsecutivePredicate(predicate, hop.Var)
		if consecutive == nil {
			return nil, false
		}
		hop.VarLength = new(*hop.VarLength)
		hop.VarLength.Consecutive = consecutive
		return []ir.Clause{filter}, true
	})
}

// findConsecutivePredicate extracts the condition on two consecutive relationships of path from a predicate such as
// all(i IN range(1, size(r) - 1) WHERE r[i - 1].at < r[i].at). It returns nil unless the range covers every pair,
// and the condition reads no other variable.
func (o *optimizer) findConsecutivePredicate(predicate *ir.Expr, path ir.Var) *ir.ConsecutiveEdgePredicate {
	if predicate.Op != ir.All || !predicate.Args[0].IsCallTo("range") || len(predicate.Args[0].Args) != 2 {
		return nil
	}
	isPath := func(e *ir.Expr) bool { return e.Op == ir.Read && e.Var == path }
	isList := func(e *ir.Expr) bool { return e.IsCallTo("relationships") && isPath(e.Args[0]) }
	start, known := asSmallInt(predicate.Args[0].Args[0])
	size, end := splitOffset(predicate.Args[0].Args[1])
	coversPath := size.IsCallTo("size") && isList(size.Args[0]) || size.IsCallTo("length") && isPath(size.Args[0])
	if !known || !coversPath || end != start-2 {
		return nil
	}
	var pair [2]ir.Var
	condition := ir.Rewrite(predicate.Args[1], func(e *ir.Expr) *ir.Expr {
		if e.Op != ir.Item || !isList(e.Args[0]) {
			return nil
		}
		index, offset := splitOffset(e.Args[1])
		pairIndex := start + offset
		if index.Op != ir.Read || index.Var != predicate.Var || pairIndex != 0 && pairIndex != 1 {
			return nil
		}
		if pair[pairIndex] == 0 {
			pair[pairIndex] = o.newVar([...]string{"earlier", "later"}[pairIndex], e.Type)
		}
		return o.ref(pair[pairIndex])
	})

	if pair[0] == 0 || pair[1] == 0 || o.getType(pair[0]).Kind != value.Rel || !findReads(condition).isSubsetOf(newVarSet(pair[:])) ||
		hasSubquery(condition) || condition.Volatile() {
		return nil
	}
	return &ir.ConsecutiveEdgePredicate{Pair: pair, Where: condition}
}

// splitOffset decomposes e into base plus a small constant offset.
func splitOffset(e *ir.Expr) (base *ir.Expr, offset int) {
	if e.Op == ir.Add || e.Op == ir.Subtract {
		if n, known := asSmallInt(e.Args[1]); known && e.Op == ir.Add {
			return e.Args[0], n
		} else if known {
			return e.Args[0], -n
		}
	}
	return e, 0
}
