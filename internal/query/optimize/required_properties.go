package optimize

import (
	"maps"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

// ordering is the kind of row order that a plan guarantees.
type ordering uint8

const (
	noOrder   ordering = iota
	listOrder          // from UNWIND; aggregation discards it
	sortOrder          // from ORDER BY; aggregation preserves it
)

// requiredProperties describes what the remaining clauses observe of their input rows.
type requiredProperties struct {
	live            varSet
	needsDuplicates bool     // the number of occurrences of a row affects the result
	order           ordering // the weakest order that affects the result; noOrder if none does
	// groupsByValue means that the next clause hashes keys other than node IDs, which is expensive per row.
	groupsByValue bool
	mayStopEarly  bool   // a LIMIT follows before any blocking clause
	minOnly       varSet // the live variables that are read only by min()
	// These describe the following clause, and are set only while a pattern is planned.
	topK        topKRequirement
	clusterKeys []ir.Var
}

// deriveRequiredProperties returns the required properties of the input of each clause, followed by last.
func (o *optimizer) deriveRequiredProperties(clauses []ir.Clause, last requiredProperties) []requiredProperties {
	all := make([]requiredProperties, len(clauses)+1)
	all[len(clauses)] = last
	for i, clause := range slices.Backward(clauses) {
		if o.isStopped() {
			break
		}
		req := all[i+1]
		req.live = maps.Clone(req.live)
		for _, v := range ir.Assigns(clause) {
			delete(req.live, v)
		}
		ir.ClauseReads(clause, req.live.add)
		req.minOnly = findMinOnlyVars(clause, req.minOnly)
		req.groupsByValue = req.groupsByValue && isProject(clause)
		switch c := clause.(type) {
		case *ir.Aggregate:
			req.mayStopEarly = false
			req.needsDuplicates = !allSatisfy(c.Calls, ignoresDuplicates)
			req.groupsByValue = slices.ContainsFunc(c.Keys,
				func(v ir.Var) bool { return o.newHashKey(v).Spec.Span == 0 && !o.lookUpVar(v).isDictionaryKey })
			switch {
			case slices.ContainsFunc(c.Calls, func(call ir.AggregateCall) bool { return call.Func.Ordered }):
				req.order = listOrder
			case len(c.Keys) == 0:
				req.order = noOrder
			case req.order != noOrder:
				req.order = sortOrder
			}
		case *ir.Sort:
			req.order, req.mayStopEarly = noOrder, false
		case *ir.Limit:
			req.needsDuplicates, req.order, req.mayStopEarly = true, listOrder, c.Count != nil
		}
		req.needsDuplicates = req.needsDuplicates || isVolatile(clause)
		all[i] = req
	}
	return all
}

// findMinOnlyVars returns the variables that only min() reads from clause onward. after is that set for the following clause.
func findMinOnlyVars(clause ir.Clause, after varSet) varSet {
	switch c := clause.(type) {
	case *ir.Aggregate:
		isMin := func(call ir.AggregateCall) bool { return call.Func == minFunc && call.Args[0].Op == ir.Read }
		after = newVarSet(mapSlice(filterSlice(c.Calls, isMin), func(call ir.AggregateCall) ir.Var { return call.Args[0].Var }))
		clause = &ir.Aggregate{Keys: c.Keys, Carried: c.Carried, Calls: slices.DeleteFunc(slices.Clone(c.Calls), isMin)}
	case *ir.Limit:
		return nil
	}
	if len(after) == 0 {
		return nil
	}
	after = maps.Clone(after)
	ir.ClauseReads(clause, func(v ir.Var) { delete(after, v) })
	return after
}

func (req requiredProperties) withLiveVars(vars ...ir.Var) requiredProperties {
	req.live = maps.Clone(req.live)
	for _, v := range vars {
		req.live.add(v)
	}
	return req
}

// filterLive returns the members of vars that are live in req, sorted.
func filterLive(vars []ir.Var, req requiredProperties) []ir.Var {
	return newVarSet(filterSlice(vars, req.live.has)).sorted()
}
