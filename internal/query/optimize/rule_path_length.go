package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// rewritePathLength replaces the length of a variable-length hop's path with a variable that the search assigns,
// so that a path that is read for nothing else is not materialized.
func (o *optimizer) rewritePathLength(clauses []ir.Clause, _ varSet) (_ []ir.Clause, applied bool) {
	hopsByVar := map[ir.Var]*ir.VarLength{} // keyed by the variable of the path, or of its relationship list
	findVarLength := func(e *ir.Expr) *ir.VarLength {
		if e.IsCallTo("relationships") {
			e = e.Args[0]
		}
		if e.Op != ir.Read {
			return nil
		}
		return hopsByVar[e.Var]
	}
	rewrite := func(e *ir.Expr) *ir.Expr {
		if !e.IsCallTo("length") && !e.IsCallTo("size") {
			return nil
		}
		varLength := findVarLength(e.Args[0])
		if varLength == nil {
			return nil
		}
		applied = true
		if varLength.Length == 0 {
			varLength.Length = o.newVar("", value.Of(value.Int))
		}
		return o.ref(varLength.Length)
	}
	for i, clause := range clauses {
		clauses[i] = mapExprs(clause, func(e *ir.Expr) *ir.Expr { return ir.Rewrite(e, rewrite) })
		switch c := clause.(type) {
		case *ir.Match:
			match := &ir.Match{Nodes: c.Nodes, Hops: slices.Clone(c.Hops)}
			for k, hop := range c.Hops {
				if hop.VarLength != nil {
					varLength := *hop.VarLength
					match.Hops[k].VarLength, hopsByVar[hop.Var] = &varLength, &varLength
				}
			}
			clauses[i] = match
		case *ir.Project:
			hopsByVar[c.Var] = findVarLength(c.Expr)
		case *ir.Aggregate:
			clear(hopsByVar)
		}
	}
	return clauses, applied
}
