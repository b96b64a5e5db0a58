package optimize

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quivergraph/quiver/internal/base/testknobs"
	"github.com/quivergraph/quiver/internal/query/ir"
)

// ruleName names a rule in plans and in Input.Disabled. The rule's code is in rule_<name>.go, and its tests in testdata/<name>.
type ruleName string

// rule is a row of the rule table. No result depends on whether a rule is enabled.
// A rule with neither function chooses a physical operator, and the planner calls it where it makes that choice.
type rule struct {
	name ruleName // empty for a normalization, which cannot be disabled
	// rewrite transforms the clauses of a query part whose outputs are out, and reports whether the rule applied.
	// It may modify the slice, but not the clauses in it. Rewrites run once each, in table order.
	rewrite func(o *optimizer, clauses []ir.Clause, out varSet) (rewritten []ir.Clause, applied bool)
	// propose returns a cheaper equivalent of clauses, which start with a MATCH and follow the steps of pb, or nil.
	propose func(o *optimizer, pb *planBuilder, clauses []ir.Clause, required []requiredProperties) []ir.Clause
}

// rules is assigned in init, because the planner that reads it is reachable from its rows.
var rules []rule

func init() {
	rules = []rule{
		{name: "normalize-predicates", rewrite: (*optimizer).normalizePredicates},
		{rewrite: (*optimizer).splitFilters},
		{name: "compare-node-ids", rewrite: (*optimizer).compareNodeIDs},
		{name: "path-predicate-pushdown", rewrite: (*optimizer).pushPathPredicates}, // before filters move away from their MATCH
		{name: "consecutive-edge-pushdown", rewrite: (*optimizer).pushConsecutivePredicates},
		{name: "path-length", rewrite: (*optimizer).rewritePathLength},
		{name: unrollFixedLength, rewrite: (*optimizer).unrollPathPatterns}, // before late-materialization, which removes unread paths
		{name: "simplify-subquery", rewrite: (*optimizer).simplifySubqueries},
		{rewrite: (*optimizer).splitMatches},
		{name: "late-materialization", rewrite: (*optimizer).delayAssignments},
		{name: "collect-to-count", rewrite: (*optimizer).rewriteCollectToCount},
		{name: "eliminate-distinct", rewrite: (*optimizer).eliminateDistinct}, // after late-materialization, which inlines aliases of keys
		{name: "count-star", rewrite: (*optimizer).rewriteCountStar},
		{name: "optional-to-count", rewrite: (*optimizer).rewriteOptionalToCount}, // after count-star, which removes key reads
		{name: "optional-to-exists", rewrite: (*optimizer).rewriteOptionalToExists},
		{name: "group-by-id", rewrite: (*optimizer).rewriteGroupByID},
		{name: "distinct-to-count", rewrite: (*optimizer).rewriteDistinctToCount},
		{name: dictionaryGrouping, rewrite: (*optimizer).markDictionaryKeys},              // for the keys that group-by-id leaves
		{name: "late-materialization", rewrite: (*optimizer).delayAssignments},            // again, for the assignments that those two add
		{name: "factorize-aggregates", rewrite: (*optimizer).factorizeOptionalAggregates}, // after group-by-id: it needs nodes as keys
		{name: "predicate-pushdown", rewrite: (*optimizer).pushDownPredicates},
		{name: "factorize-aggregates", rewrite: (*optimizer).factorizePatternAggregates}, // after filters have moved to their MATCH
		{name: mergeMatches, rewrite: (*optimizer).delayFiltersPastSeeks},

		{name: "eager-aggregation", propose: (*optimizer).proposeEagerAggregation},
		{name: "unroll-var-length", propose: (*optimizer).proposeUnrolledUnion},

		// While building a pattern.

		{name: unrollFixedLength},
		{name: earlyFilter},
		{name: existsToSemiJoin},
		{name: hoistInvariants},
		{name: impliedPredicates},
		{name: transitiveBounds},
		{name: eliminateUniquenessCheck},

		// While ordering its joins.
		{name: indexSeek},
		{name: hashJoin},
		{name: edgeScan},
		{name: semiJoinReduction},
		{name: adaptiveReduction},
		{name: precomputeFilter},
		{name: countByDegree},
		{name: multiwayJoin},
		{name: bfsPruning},
		{name: multiSourceBFS},
		{name: treeSearch},
		{name: partialAggregation},
		{name: cacheProperties},
		{name: patternHashJoin},
		{name: inclusionExclusion},

		// While planning other clauses.
		{name: decorrelateSubquery},
		{name: distinctBindings},
		{name: splitDistinctAggregate},
		{name: eliminateGrouping},
		{name: partitionedTopK},
		{name: topK},
		{name: topKThreshold},
		// On the finished plan.
		{name: clusteredAggregation},
	}
}

// Rules returns the names of all rules.
func Rules() []string { return listRules(func(ruleName) bool { return true }) }

// listRules returns the names that satisfy keep, in table order.
func listRules(keep func(ruleName) bool) (names []string) {
	for _, r := range rules {
		if r.name != "" && keep(r.name) && !slices.Contains(names, string(r.name)) {
			names = append(names, string(r.name))
		}
	}
	return names
}

// ruleSet is an immutable set, so that copies of a plan can share it.
type ruleSet []ruleName

func (s ruleSet) has(name ruleName) bool { return slices.Contains(s, name) }

func (s ruleSet) with(names ...ruleName) ruleSet {
	for _, name := range names {
		if !s.has(name) {
			s = append(slices.Clip(s), name)
		}
	}
	return s
}

func (env *environment) isEnabled(name ruleName) bool {
	return !slices.Contains(env.Disabled, string(name))
}

// fireRule reports whether the rule is enabled, and if so records it in this candidate. Call it after the rule's preconditions.
func (o *optimizer) fireRule(name ruleName) bool {
	if !o.isEnabled(name) {
		return false
	}
	o.firedRules = o.firedRules.with(name)
	return true
}

// rewriteClauses returns clauses, whose outputs are out, after all enabled rewrites.
func (o *optimizer) rewriteClauses(clauses []ir.Clause, out varSet) []ir.Clause {
	clauses = slices.Clone(clauses)
	validate := newValidator(clauses, out)
	for _, r := range rules {
		if r.rewrite == nil || !o.isEnabled(r.name) || o.isStopped() {
			continue
		}
		var applied bool
		if clauses, applied = r.rewrite(o, clauses, out); applied {
			o.fireRule(r.name)
		}
		validate(clauses, r.name)
	}
	return clauses
}

// findCheaperRewrite returns the first proposal of a rule for clauses, or nil.
func (o *optimizer) findCheaperRewrite(pb *planBuilder, clauses []ir.Clause, required []requiredProperties) []ir.Clause {
	if _, ok := clauses[0].(*ir.Match); !ok || o.isAlternative {
		return nil
	}
	for _, r := range rules {
		if r.propose == nil || !o.isEnabled(r.name) {
			continue
		}
		if proposal := r.propose(o, pb, clauses, required); proposal != nil {
			newValidator(clauses, required[len(clauses)].live)(proposal, r.name)
			o.fireRule(r.name)
			return proposal
		}
	}
	return nil
}

// newValidator returns a function that panics if a rule rewrote original, whose outputs are out, to invalid IR.
// Without the invariants build tag the function does nothing.
func newValidator(original []ir.Clause, out varSet) func(rewritten []ir.Clause, name ruleName) {
	if !testknobs.CheckInvariants {
		return func([]ir.Clause, ruleName) {}
	}
	newBody := func(clauses []ir.Clause) *ir.Body {
		return &ir.Body{Parts: []*ir.Part{{Clauses: clauses, Out: out.sorted()}}, Out: out.sorted()}
	}
	outer := newVarSet(findImports(newBody(original)))
	return func(rewritten []ir.Clause, name ruleName) {
		if err := ir.Validate(newBody(rewritten), outer.has); err != nil {
			panic(fmt.Sprintf("optimize: invalid IR after %s: %v", cmp.Or(name, "normalization"), err))
		}
	}
}
