package ir

import (
	"errors"
	"fmt"
	"slices"
)

// Validate returns an error if body breaks an invariant of the IR: every variable is read only while it is in scope and is
// not assigned again while it is, and each clause and expression is well-formed. isOuter reports the variables of enclosing queries.
func Validate(body *Body, isOuter func(Var) bool) error {
	for _, part := range body.Parts {
		if len(part.Out) != len(body.Out) {
			return fmt.Errorf("a part has %d outputs, but its body has %d", len(part.Out), len(body.Out))
		}
		local := map[Var]bool{}
		isInScope := func(v Var) bool { return local[v] || isOuter(v) }
		for i, clause := range part.Clauses {
			if err := validateClause(clause, isInScope); err != nil {
				return fmt.Errorf("clause %d (%T): %w", i, clause, err)
			}
			if group, ok := clause.(*Aggregate); ok {
				clear(local)
				for _, v := range slices.Concat(group.Keys, group.Carried) {
					local[v] = true
				}
			}
			for _, v := range Assigns(clause) {
				if v == 0 || isInScope(v) {
					return fmt.Errorf("clause %d (%T): assigns variable %d, which is zero or already in scope", i, clause, v)
				}
				local[v] = true
			}
		}
		if err := validateReads(isInScope, part.Out...); err != nil {
			return fmt.Errorf("output: %w", err)
		}
	}
	return nil
}

func validateReads(isInScope func(Var) bool, vars ...Var) error {
	for _, v := range vars {
		if !isInScope(v) {
			return fmt.Errorf("reads variable %d, which is not in scope", v)
		}
	}
	return nil
}

func extendScope(isInScope func(Var) bool, vars ...Var) func(Var) bool {
	return func(v Var) bool { return v != 0 && slices.Contains(vars, v) || isInScope(v) }
}

func validateClause(clause Clause, isInScope func(Var) bool) error {
	switch c := clause.(type) {
	case *Match:
		return validateMatch(c, isInScope)
	case *Call:
		return Validate(c.Body, isInScope)
	case *Aggregate:
		if len(c.Keys)+len(c.Calls) == 0 {
			return errors.New("has no key and no call")
		}
		if err := validateReads(isInScope, slices.Concat(c.Keys, c.Carried)...); err != nil {
			return err
		}
	}
	return validateExprs(isInScope, listClauseExprs(clause)...)
}

func validateMatch(m *Match, isInScope func(Var) bool) error {
	isNode := map[Var]bool{}
	for _, n := range m.Nodes {
		if isNode[n.Var] || n.Bound && !isInScope(n.Var) {
			return fmt.Errorf("node %d is listed twice, or is bound but not in scope", n.Var)
		}
		isNode[n.Var] = true
	}
	for _, h := range m.Hops {
		if !isNode[h.From] || !isNode[h.To] {
			return fmt.Errorf("an end of hop %d is not a node of the pattern", h.Var)
		}
		c := h.VarLength
		if c == nil {
			continue
		}
		if c.PathPredicate != nil && !h.IsShortestPath() {
			return fmt.Errorf("hop %d has an Accept predicate, but is not a shortest path", h.Var)
		}
		err := errors.Join(
			validateExprs(extendScope(isInScope, c.RelVar), c.RelPredicate),
			validateExprs(extendScope(isInScope, c.NodeVar), c.NodePredicate),
			validateExprs(extendScope(isInScope, Assigns(m)...), c.PathPredicate),
			c.Pattern.validate(isInScope),
		)
		if err != nil {
			return err
		}
	}
	return nil
}

func validateExprs(isInScope func(Var) bool, exprs ...*Expr) (err error) {
	for _, e := range exprs {
		switch {
		case e == nil:
		case (e.Body != nil) != (e.Op == Exists || e.Op == Count || e.Op == Collect) || e.Op == Apply && e.Func == nil:
			err = fmt.Errorf("operation %d has an unexpected or missing Body or Func", e.Op)
		case e.Op == Read:
			err = validateReads(isInScope, e.Var)
		case e.Body != nil:
			err = Validate(e.Body, isInScope)
		case e.Var != 0:
			err = validateExprs(extendScope(isInScope, e.Var, e.Acc), e.Args...)
		default:
			err = validateExprs(isInScope, e.Args...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
