package ir

import (
	"slices"

	"github.com/quivergraph/quiver/internal/types/value"
)

// Rewrite returns e rewritten top-down. Where change returns nil, it descends into Args. It does not enter subqueries.
func Rewrite(e *Expr, change func(*Expr) *Expr) *Expr {
	if changed := change(e); changed != nil {
		return changed
	}
	result := e
	for i, arg := range e.Args {
		if changed := Rewrite(arg, change); changed != arg {
			if result == e {
				result = new(*e)
				result.Args = slices.Clone(e.Args)
			}
			result.Args[i] = changed
		}
	}
	return result
}

// Substitute returns e with each read of v replaced by replacement.
func Substitute(e *Expr, v Var, replacement *Expr) *Expr {
	return Rewrite(e, func(e *Expr) *Expr {
		switch {
		case e.Op == Read && e.Var == v:
			return replacement
		case e.Body != nil && e.ReadsVar(v):
			return &Expr{Op: Bind, Type: e.Type, Var: v, Args: []*Expr{replacement, e}}
		}
		return nil
	})
}

// RenameVar returns e with each read of from replaced by a read of to. A read keeps its type, on which property types depend.
func RenameVar(e *Expr, from, to Var) *Expr {
	return Rewrite(e, func(e *Expr) *Expr {
		switch {
		case e.Op == Read && e.Var == from:
			return Ref(to, e.Type)
		case e.Body != nil:
			return Substitute(e, from, Ref(to, value.Of(value.Any)))
		}
		return nil
	})
}
