package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

const splitDistinctAggregate ruleName = "split-distinct-aggregate"

// splitDistinctCalls returns the calls of c. If all are DISTINCT over one variable, it adds a Distinct step and returns them
// without DISTINCT. That step streams, and needs only one bit per node.
func (o *optimizer) splitDistinctCalls(pb *planBuilder, c *ir.Aggregate) []ir.AggregateCall {
	calls := slices.Clone(c.Calls)
	first := calls[0]
	hasSameArgument := func(call ir.AggregateCall) bool {
		return call.Distinct && len(call.Args) == 1 && call.Args[0].Op == ir.Read && call.Args[0].Var == first.Args[0].Var
	}
	if !allSatisfy(calls, hasSameArgument) || o.countsSparseIDs(pb, c) || !o.fireRule(splitDistinctAggregate) {
		return calls
	}
	o.planDistinct(pb, newVarSet(append(slices.Clone(c.Keys), first.Args[0].Var)).sorted(), pb.rows)
	for i := range calls {
		calls[i].Distinct = false
	}
	return calls
}

// countsSparseIDs reports whether c, whose calls are all DISTINCT over one variable, only counts nodes or dictionary codes, with keys
// that are too sparse for one bitmap. The aggregate deduplicates those without the hash table that a Distinct step would need.
func (o *optimizer) countsSparseIDs(pb *planBuilder, c *ir.Aggregate) bool {
	const maxBitmapBits = 1 << 25
	argument := o.newGroupKey(pb, c.Calls[0].Args[0].Var)
	if len(c.Keys) == 0 || argument.Spec.Span == 0 || pb.isDistinctOn(append(slices.Clone(c.Keys), argument.Var)) ||
		!allSatisfy(c.Calls, func(call ir.AggregateCall) bool { return call.Func == countFunc }) {
		return false
	}
	keys, _ := o.chooseGroupKeys(pb, c.Keys)
	bitCount := float64(argument.Spec.Span)
	for _, key := range keys {
		if key.Spec.Span == 0 {
			return true
		}
		bitCount *= float64(key.Spec.Span)
	}
	return bitCount > maxBitmapBits
}
