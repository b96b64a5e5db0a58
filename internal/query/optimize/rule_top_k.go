package optimize

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

const topK ruleName = "top-k"

// findTopKLimit returns the SKIP and LIMIT at the start of later, which follows a sort, or nil.
// The sort then keeps only that many rows.
func (o *optimizer) findTopKLimit(pb *planBuilder, later []ir.Clause) *plan.Limit {
	if len(later) == 0 || pb.outerRowID != 0 {
		return nil
	}
	if top, ok := later[0].(*ir.Limit); ok && top.Count != nil && !isVolatile(top) && o.fireRule(topK) {
		return &plan.Limit{Skip: top.Skip, Count: top.Count}
	}
	return nil
}
