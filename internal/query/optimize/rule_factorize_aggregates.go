package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

// factorizeOptionalAggregates moves the aggregate calls over each OPTIONAL MATCH into a subquery after the grouping, which avoids
// the cross product of several optional matches. Every call must ignore duplicates, and the match may read only grouping keys.
func (o *optimizer) factorizeOptionalAggregates(clauses []ir.Clause, _ varSet) (_ []ir.Clause, applied bool) {
	for i := len(clauses) - 1; i >= 0 && !o.isStopped(); i-- {
		group, ok := clauses[i].(*ir.Aggregate)
		if !ok || len(group.Keys) == 0 || !allSatisfy(group.Calls, ignoresDuplicates) {
			continue
		}
		interveningReads := varSet{} // read by the clauses that remain between the match and the grouping
		for j := i - 1; j >= 0 && !isVolatile(clauses[j]); j-- {
			optional, ok := clauses[j].(*ir.Call)
			if !isProject(clauses[j]) && (!ok || !optional.Optional) {
				break
			}
			var rest *ir.Aggregate
			var call *ir.Call
			if ok {
				rest, call = o.extractOptionalCalls(group, optional, interveningReads)
			}
			if call == nil {
				ir.ClauseReads(clauses[j], interveningReads.add)
				continue
			}
			group, applied = rest, true
			clauses = slices.Delete(slices.Replace(clauses, i, i+1, ir.Clause(rest), ir.Clause(call)), j, j+1)
			i--
		}
	}
	return clauses, applied
}

// extractOptionalCalls returns group without the calls that read the outputs of optional, and a subquery that computes those calls.
// It returns nil if anything else reads those outputs.
func (o *optimizer) extractOptionalCalls(group *ir.Aggregate, optional *ir.Call, interveningReads varSet) (*ir.Aggregate, *ir.Call) {
	outputs := newVarSet(optional.Body.Out)
	// The argument is null in the null-padded row, so that row does not contribute to the aggregate.
	readsOutput := func(call ir.AggregateCall) bool {
		return len(call.Args) == 1 && isAlias(call.Args[0]) && findReads(call.Args[0]).intersects(outputs)
	}
	extracted, rest := &ir.Aggregate{Calls: filterSlice(group.Calls, readsOutput)}, cloneAggregate(group)
	rest.Calls = slices.DeleteFunc(rest.Calls, readsOutput)
	entityKeys := filterSlice(group.Keys, o.isEntity)
	if len(extracted.Calls) == 0 || len(optional.Body.Parts) > 1 || interveningReads.intersects(outputs) ||
		findClauseReads(rest).intersects(outputs) ||
		!findClauseReads(optional).isSubsetOf(newVarSet(entityKeys)) {
		return nil, nil
	}
	return rest, newAggregateSubquery(optional.Body.Parts[0].Clauses, extracted)
}

func newAggregateSubquery(clauses []ir.Clause, group *ir.Aggregate) *ir.Call {
	part := &ir.Part{Clauses: append(slices.Clone(clauses), group), Out: ir.Assigns(group)}
	return &ir.Call{Body: &ir.Body{Parts: []*ir.Part{part}, Out: part.Out}}
}

// factorizePatternAggregates does the same for branches of one pattern that share only nodes that are grouping keys.
// The pattern remains to determine the groups, but its branches are then only tested for existence.
func (o *optimizer) factorizePatternAggregates(clauses []ir.Clause, _ varSet) (_ []ir.Clause, applied bool) {
	for i := 0; i < len(clauses) && !o.isStopped(); i++ {
		if _, ok := clauses[i].(*ir.Match); !ok {
			continue
		}
		g := o.findGroupedPattern(clauses[i:])
		if g == nil || len(g.group.Calls) < 2 || !allSatisfy(g.group.Calls, ignoresDuplicates) {
			continue
		}
		cut := newVarSet(filterSlice(g.group.Keys, func(v ir.Var) bool { return g.pattern.findNode(v) >= 0 }))
		rest, sides := cloneAggregate(g.group), []ir.Clause{}
		for k := 0; k < len(rest.Calls) && len(cut) > 0; k++ {
			side := o.findSide(g.pattern, findReads(rest.Calls[k].Args[0]), cut)
			onSide := func(call ir.AggregateCall) bool {
				return len(call.Args) == 1 && findReads(call.Args[0]).intersects(side) && readsOnly(call.Args[0], side, cut)
			}
			keyed := slices.Concat(g.lets, []ir.Clause{&ir.Aggregate{Keys: rest.Keys, Carried: rest.Carried}})
			if side == nil || !onSide(rest.Calls[k]) ||
				slices.ContainsFunc(keyed, func(c ir.Clause) bool { return findClauseReads(c).intersects(side) }) {
				continue
			}
			sides = append(sides, newAggregateSubquery(g.extractClauses(side.has, cut),
				&ir.Aggregate{Calls: filterSlice(rest.Calls, onSide)}))
			rest.Calls, k = slices.DeleteFunc(rest.Calls, onSide), k-1
		}
		if end := i + g.countClauses(); len(sides) > 1 {
			applied = true
			clauses = slices.Replace(clauses, end-1, end, slices.Concat([]ir.Clause{rest}, sides)...)
		}
		i += g.countClauses() - 1
	}
	return clauses, applied
}
