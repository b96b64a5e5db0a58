package ir

import "slices"

// StepPredicate is a predicate on each relationship, or each node, of a path. It reads that element as Var.
type StepPredicate struct {
	Var       Var
	Predicate *Expr
	OnNodes   bool
}

// FindStepPredicate returns the equivalent of e if e is all() or none() over relationships(path) or nodes(path).
// It returns nil for any other e, and if the predicate reads a variable that m assigns, which a search cannot evaluate.
func (m *Match) FindStepPredicate(path Var, e *Expr) *StepPredicate {
	v, list, predicate := AsForAll(e)
	if list == nil || !list.IsCallTo("relationships") && !list.IsCallTo("nodes") || list.Args[0].Op != Read || list.Args[0].Var != path ||
		slices.ContainsFunc(Assigns(m), predicate.ReadsVar) {
		return nil
	}
	return &StepPredicate{Var: v, Predicate: predicate, OnNodes: list.IsCallTo("nodes")}
}

// AsForAll decomposes e, if it is all() or none(), as all(v IN list WHERE predicate). Otherwise list is nil.
func AsForAll(e *Expr) (v Var, list, predicate *Expr) {
	switch {
	case e.Op == All:
		return e.Var, e.Args[0], e.Args[1]
	case e.Op == Not && e.Args[0].Op == Some:
		some := e.Args[0]
		return some.Var, some.Args[0], NewPredicate(Not, some.Args[1])
	}
	return 0, nil, nil
}

// AddStepPredicate replaces h.VarLength with a copy that also requires step.
// It returns the Filters on the two end nodes that must follow the Match.
func (h *Hop) AddStepPredicate(step *StepPredicate) (endFilters []Clause) {
	h.VarLength = new(*h.VarLength)
	v, where := &h.VarLength.RelVar, &h.VarLength.RelPredicate
	if step.OnNodes {
		v, where = &h.VarLength.NodeVar, &h.VarLength.NodePredicate
		endFilters = []Clause{&Filter{RenameVar(step.Predicate, step.Var, h.From)}, &Filter{RenameVar(step.Predicate, step.Var, h.To)}}
	}
	switch {
	case *where == nil:
		*v, *where = step.Var, step.Predicate
	case *v == step.Var:
		*where = NewPredicate(And, *where, step.Predicate)
	default:
		*where = NewPredicate(And, *where, RenameVar(step.Predicate, step.Var, *v))
	}
	return endFilters
}
