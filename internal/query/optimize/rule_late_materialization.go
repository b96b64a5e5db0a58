package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

// delayAssignments moves each Project down to its first reader, so that it runs after filters, top-k and LIMIT, and removes unread ones.
// It also inlines aliases such as p.age AS age, which exposes the filters on them to join ordering.
func (o *optimizer) delayAssignments(clauses []ir.Clause, out varSet) (_ []ir.Clause, applied bool) {
	reads := mapSlice(clauses, findClauseReads)
	for i := len(clauses) - 1; i >= 0 && !o.isStopped(); i-- {
		let, ok := clauses[i].(*ir.Project)
		if !ok || let.Expr.Volatile() {
			continue
		}
		alias := (isAlias(let.Expr) || isSmallConstant(let.Expr)) && let.Expr.Type.Kind == o.getType(let.Var).Kind
		position, next := i+1, i+1 // the Project is inserted before position; next is the first clause that it cannot pass
		for ; next < len(clauses); next++ {
			if reads[next][let.Var] && alias && !onlyGroupsBy(clauses[next], let.Var) {
				clauses[next] = mapExprs(clauses[next], func(e *ir.Expr) *ir.Expr { return ir.Substitute(e, let.Var, let.Expr) })
				reads[next] = findClauseReads(clauses[next])
			}
			if reads[next][let.Var] && let.Expr.Op == ir.MakeMap {
				clauses[next] = mapExprs(clauses[next], func(e *ir.Expr) *ir.Expr {
					inlined := inlineMapEntries(e, let)
					applied = applied || inlined != e
					return inlined
				})
				reads[next] = findClauseReads(clauses[next])
			}
			if reads[next][let.Var] || !canDelayPast(clauses[next], alias) {
				break
			}
			if _, isAssignment := clauses[next].(*ir.Project); !isAssignment {
				position = next + 1
			}
		}
		isRead := isReadInScope(let.Var, clauses[next:], reads[next:], out)
		applied = applied || !isRead || position > i+1
		letReads := reads[i]
		clauses, reads = slices.Delete(clauses, i, i+1), slices.Delete(reads, i, i+1)
		if isRead {
			clauses, reads = slices.Insert(clauses, position-1, ir.Clause(let)), slices.Insert(reads, position-1, letReads)
		}
	}
	return clauses, applied
}

// isSmallConstant reports whether e is a short scalar expression of literals and parameters, such as date($since).
func isSmallConstant(e *ir.Expr) bool {
	const maxSize = 16
	return isOrderedScalar(e.Type.Kind) && !exceedsSize(e, maxSize) && isConstant(e)
}

// inlineMapEntries replaces each read in e of an entry of the map that let assigns with that entry's expression, if it is an alias.
func inlineMapEntries(e *ir.Expr, let *ir.Project) *ir.Expr {
	return ir.Rewrite(e, func(e *ir.Expr) *ir.Expr {
		if e.Op != ir.Property || e.Args[0].Op != ir.Read || e.Args[0].Var != let.Var {
			return nil
		}
		i := slices.Index(let.Expr.Names, e.Name)
		if i < 0 || !isAlias(let.Expr.Args[i]) || let.Expr.Args[i].Type.Kind != e.Type.Kind {
			return nil
		}
		return let.Expr.Args[i]
	})

}

// onlyGroupsBy reports whether clause is an Aggregate whose calls do not read v, so that there is nothing to inline.
func onlyGroupsBy(clause ir.Clause, v ir.Var) bool {
	group, ok := clause.(*ir.Aggregate)
	return ok && !findClauseReads(&ir.Aggregate{Calls: group.Calls})[v]
}

// canDelayPast reports whether a Project may move past clause. Only an alias is cheap enough to move past a clause that multiplies rows.
func canDelayPast(clause ir.Clause, alias bool) bool {
	switch clause.(type) {
	case *ir.Aggregate:
		return false
	case *ir.Match, *ir.Unwind, *ir.Call, *ir.ProcedureCall:
		return alias
	}
	return true
}

func isReadInScope(v ir.Var, clauses []ir.Clause, reads []varSet, out varSet) bool {
	for i, clause := range clauses {
		if _, ends := clause.(*ir.Aggregate); ends || reads[i][v] {
			return reads[i][v]
		}
	}
	return out[v]
}
