package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/plan"
)

const precomputeFilter ruleName = "precompute-filter"

// shouldPrecompute reports whether to evaluate a filter or count for a whole node table once, instead of for each of
// lookupCount rows. breakEven is the lookup count at which both cost the same.
func (qg *queryGraph) shouldPrecompute(lookupCount, breakEven float64) bool {
	return lookupCount > breakEven && qg.isEnabled(precomputeFilter)
}

// isPrecomputed reports whether t or one of its subtrees is precomputed.
func isPrecomputed(t *plan.CountTree) bool {
	return t != nil && (t.Precompute || slices.ContainsFunc(t.Branches, func(b plan.Branch) bool { return isPrecomputed(b.Child) }))
}
