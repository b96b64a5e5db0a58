package optimize

import "github.com/quivergraph/quiver/internal/query/ir"

// rewriteCountStar rewrites count(n.key) as count(n), and count(x) as count(*) if x is never null.
// Matches whose variables are no longer read can then be counted without enumeration.
func (o *optimizer) rewriteCountStar(clauses []ir.Clause, _ varSet) ([]ir.Clause, bool) {
	return clauses, rewriteCounts(clauses, func(call *ir.AggregateCall, _ *ir.Aggregate, _ []ir.Clause, matched varSet) (applied bool) {
		asKey := o.asNodeKey
		if call.Distinct {
			asKey = o.asUniqueNodeKey
		}
		if node, ok := asKey(call.Args[0]); ok {
			call.Args, applied = []*ir.Expr{o.ref(node)}, true
		}
		if arg := call.Args[0]; !call.Distinct && arg.Op == ir.Read && matched[arg.Var] {
			call.Args, applied = nil, true
		}
		return applied
	})
}
