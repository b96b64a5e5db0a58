package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// rewriteOptionalToCount rewrites OPTIONAL MATCH … count(x) as the sum of a COUNT subquery, which need not enumerate matches.
// It does not apply if another aggregate call depends on the number of rows.
func (o *optimizer) rewriteOptionalToCount(clauses []ir.Clause, _ varSet) (_ []ir.Clause, applied bool) {
	for i := range clauses {
		optional, j := findOptionalAggregate(clauses, i)
		if optional == nil {
			continue
		}
		outputs, group := newVarSet(optional.Body.Out), clauses[j].(*ir.Aggregate)
		matched := findMatchedVars(optional.Body.Parts[0].Clauses)
		countsOutput := func(call ir.AggregateCall) bool {
			return call.Func == countFunc && !ignoresDuplicates(call) && len(call.Args) == 1 &&
				call.Args[0].Op == ir.Read && outputs[call.Args[0].Var] && matched[call.Args[0].Var]
		}
		rest := cloneAggregate(group)
		rest.Calls = slices.DeleteFunc(rest.Calls, countsOutput)
		if len(rest.Calls) == len(group.Calls) || !allSatisfy(rest.Calls, ignoresDuplicates) || findClauseReads(rest).intersects(outputs) {
			continue
		}
		applied = true
		count := o.newVar("", value.Of(value.Int))
		clauses[i] = &ir.Project{Var: count, Expr: newSubqueryExpr(ir.Count, optional.Body)}
		for _, call := range filterSlice(group.Calls, countsOutput) {
			rest.Calls = append(rest.Calls, ir.AggregateCall{Var: call.Var, Func: sumFunc, Args: []*ir.Expr{o.ref(count)}, Pos: call.Pos})
		}
		clauses[j] = rest
	}
	return clauses, applied
}

// findOptionalAggregate returns clauses[i] and the index of the Aggregate after it, if it is an OPTIONAL MATCH and only Projects that
// do not read its outputs lie between them. Otherwise it returns nil.
func findOptionalAggregate(clauses []ir.Clause, i int) (optional *ir.Call, groupIndex int) {
	optional, ok := clauses[i].(*ir.Call)
	if !ok || !optional.Optional || len(optional.Body.Parts) > 1 {
		return nil, 0
	}
	outputs := newVarSet(optional.Body.Out)
	for j := i + 1; j < len(clauses); j++ {
		if _, ok := clauses[j].(*ir.Aggregate); ok {
			return optional, j
		}
		if !isProject(clauses[j]) || findClauseReads(clauses[j]).intersects(outputs) || isVolatile(clauses[j]) {
			break
		}
	}
	return nil, 0
}
