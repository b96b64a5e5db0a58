package optimize

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

const eliminateGrouping ruleName = "eliminate-grouping"

// eliminateDistinctStep reports whether the rows of pb are already distinct on vars. If so it resets their multiplicities.
func (o *optimizer) eliminateDistinctStep(pb *planBuilder, vars []ir.Var) bool {
	if !pb.isDistinctOn(vars) || !o.fireRule(eliminateGrouping) {
		return false
	}
	if pb.hasMultiplicities {
		pb.addStep(&plan.MultiplicityToCount{UniqueVars: pb.filterUnique(vars)}, pb.rows, 0)
	}
	pb.hasMultiplicities = false
	return true
}

// eliminateCountGrouping reports whether all calls are count(*) and each row of pb is its own group of c.
// If so it assigns the multiplicities as the counts.
func (o *optimizer) eliminateCountGrouping(pb *planBuilder, c *ir.Aggregate, calls []ir.AggregateCall) bool {
	if len(c.Keys) == 0 || !allSatisfy(calls, isCountStar) || !pb.isDistinctOn(c.Keys) || !o.fireRule(eliminateGrouping) {
		return false
	}
	pb.addStep(&plan.MultiplicityToCount{Vars: ir.Assigns(c), UniqueVars: pb.filterUnique(c.Keys)}, pb.rows, 0)
	pb.hasMultiplicities = false
	return true
}
