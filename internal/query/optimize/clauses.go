package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/compute/aggregate"
	"github.com/quivergraph/quiver/internal/query/ir"
)

var (
	countFunc = aggregate.Lookup("count")
	sumFunc   = aggregate.Lookup("sum")
)

var collectFunc = aggregate.Lookup("collect")

func isCountStar(call ir.AggregateCall) bool { return call.Func == countFunc && len(call.Args) == 0 }

func ignoresDuplicates(call ir.AggregateCall) bool {
	return call.Distinct || call.Func.IgnoresDuplicates
}

// findMatchedVars returns the variables in the patterns of clauses, which are never null.
func findMatchedVars(clauses []ir.Clause) varSet {
	matched := varSet{}
	for _, clause := range clauses {
		if match, ok := clause.(*ir.Match); ok {
			for _, n := range match.Nodes {
				matched.add(n.Var)
			}
			for _, h := range match.Hops {
				matched.add(h.Var)
			}
		}
	}
	return matched
}

func isProject(clause ir.Clause) bool {
	_, ok := clause.(*ir.Project)
	return ok
}

// concatMatches returns one Match with the nodes and hops of all matches.
func concatMatches(matches []*ir.Match) *ir.Match {
	all := &ir.Match{}
	for _, m := range matches {
		all.Nodes, all.Hops = append(all.Nodes, m.Nodes...), append(all.Hops, m.Hops...)
	}
	return all
}

func cloneAggregate(a *ir.Aggregate) *ir.Aggregate {
	return &ir.Aggregate{Keys: slices.Clone(a.Keys), Calls: slices.Clone(a.Calls), Carried: slices.Clone(a.Carried)}
}

// mapExprs returns clause with change applied to the root of each expression. Match and Call clauses are returned unchanged.
func mapExprs(clause ir.Clause, change func(*ir.Expr) *ir.Expr) ir.Clause {
	switch c := clause.(type) {
	case *ir.ProcedureCall:
		return &ir.ProcedureCall{Procedure: c.Procedure, Args: mapSlice(c.Args, change), Vars: c.Vars, Pos: c.Pos}
	case *ir.Unwind:
		return &ir.Unwind{Var: c.Var, List: change(c.List)}
	case *ir.Project:
		return &ir.Project{Var: c.Var, Expr: change(c.Expr)}
	case *ir.Filter:
		return &ir.Filter{Predicate: change(c.Predicate)}
	case *ir.Sort:
		keys := slices.Clone(c.Keys)
		for i := range keys {
			keys[i].Expr = change(keys[i].Expr)
		}
		return &ir.Sort{Keys: keys}
	case *ir.Aggregate:
		changed := cloneAggregate(c)
		for i, call := range c.Calls {
			changed.Calls[i].Args = mapSlice(call.Args, change)
		}
		return changed
	}
	return clause
}

// isVolatile reports whether clause may produce different results for two equal rows.
func isVolatile(clause ir.Clause) bool {
	body := &ir.Body{Parts: []*ir.Part{{Clauses: []ir.Clause{clause}}}}
	return (&ir.Expr{Op: ir.Exists, Body: body}).Volatile()
}

// rewriteCounts calls rewrite for each count(x) of the Aggregates in clauses, and reports whether any call returned true.
// rewrite may modify call. It also receives the Aggregate, the clauses before it, and their non-null pattern variables.
func rewriteCounts(clauses []ir.Clause, rewrite func(call *ir.AggregateCall, group *ir.Aggregate, before []ir.Clause,
	matched varSet) bool) (applied bool) {
	for i, clause := range clauses {
		group, ok := clause.(*ir.Aggregate)
		if !ok {
			continue
		}
		group, matched := cloneAggregate(group), findMatchedVars(clauses[:i])
		for k := range group.Calls {
			if call := &group.Calls[k]; call.Func == countFunc && len(call.Args) > 0 {
				applied = rewrite(call, group, clauses[:i], matched) || applied
			}
		}
		clauses[i] = group
	}
	return applied
}

// findGroupKeyExprs maps each variable that the Projects at the end of clauses assign to its expression.
func findGroupKeyExprs(clauses []ir.Clause) map[ir.Var]*ir.Expr {
	defined := map[ir.Var]*ir.Expr{}
	for i := len(clauses) - 1; i >= 0 && isProject(clauses[i]); i-- {
		let := clauses[i].(*ir.Project)
		defined[let.Var] = let.Expr
	}
	return defined
}
