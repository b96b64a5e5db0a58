package ir

import "slices"

// Exprs calls visit for the root of each expression in the body's clauses, those of its Calls included.
func (b *Body) Exprs(visit func(*Expr)) {
	for _, part := range b.Parts {
		for _, clause := range part.Clauses {
			if call, ok := clause.(*Call); ok {
				call.Body.Exprs(visit)
			}
			for _, e := range listClauseExprs(clause) {
				visit(e)
			}
		}
	}
}

// Reads calls visit for each variable of an enclosing query that b reads, possibly more than once.
func (b *Body) Reads(visit func(Var)) {
	for _, part := range b.Parts {
		assigned := map[Var]bool{}
		visitFree := func(v Var) {
			if !assigned[v] {
				visit(v)
			}
		}
		for _, clause := range part.Clauses {
			ClauseReads(clause, visitFree)
			for _, v := range Assigns(clause) {
				assigned[v] = true
			}
		}
		for _, v := range part.Out {
			visitFree(v)
		}
	}
}

// ClauseReads calls visit for each variable that a clause reads and does not itself assign.
func ClauseReads(clause Clause, visit func(Var)) {
	switch c := clause.(type) {
	case *Match:
		for _, n := range c.Nodes {
			if n.Bound {
				visit(n.Var)
			}
		}
		for _, h := range c.Hops {
			if h.VarLength != nil {
				assigned := Assigns(c)
				h.VarLength.Reads(func(v Var) {
					if !slices.Contains(assigned, v) {
						visit(v)
					}
				})
			}
		}
		return
	case *Aggregate:
		for _, key := range slices.Concat(c.Keys, c.Carried) {
			visit(key)
		}
	case *Call:
		c.Body.Reads(visit)
	}
	for _, e := range listClauseExprs(clause) {
		e.Reads(visit)
	}
}

// Assigns returns the variables that a clause assigns.
func Assigns(clause Clause) (vars []Var) {
	switch c := clause.(type) {
	case *Match:
		for _, n := range c.Nodes {
			if !n.Bound {
				vars = append(vars, n.Var)
			}
		}
		for _, h := range c.Hops {
			vars = append(vars, h.Var)
			if h.VarLength != nil && h.VarLength.Length != 0 {
				vars = append(vars, h.VarLength.Length)
			}
		}
	case *ProcedureCall:
		return c.Vars
	case *Unwind:
		return []Var{c.Var}
	case *Project:
		return []Var{c.Var}
	case *Aggregate:
		for _, call := range c.Calls {
			vars = append(vars, call.Var)
		}
	case *Call:
		return c.Body.Out
	}
	return vars
}

func listClauseExprs(clause Clause) (exprs []*Expr) {
	add := func(list ...*Expr) {
		for _, e := range list {
			if e != nil {
				exprs = append(exprs, e)
			}
		}
	}
	switch c := clause.(type) {
	case *Match:
		for _, h := range c.Hops {
			if h.VarLength != nil {
				add(h.VarLength.RelPredicate, h.VarLength.NodePredicate, h.VarLength.PathPredicate)
				add(h.VarLength.Pattern.ListPredicates()...)
			}
		}
	case *ProcedureCall:
		add(c.Args...)
	case *Unwind:
		add(c.List)
	case *Project:
		add(c.Expr)
	case *Filter:
		add(c.Predicate)
	case *Aggregate:
		for _, call := range c.Calls {
			add(call.Args...)
		}
	case *Sort:
		for _, key := range c.Keys {
			add(key.Expr)
		}
	case *Limit:
		add(c.Skip, c.Count)
	}
	return exprs
}

// Reads calls visit for each variable that the predicates of c read, other than Each and Via.
func (c *VarLength) Reads(visit func(Var)) {
	c.Pattern.Reads(visit)
	for _, e := range []*Expr{c.RelPredicate, c.NodePredicate, c.PathPredicate} {
		if e != nil {
			(&Expr{Op: Reduce, Var: c.RelVar, Acc: c.NodeVar, Args: []*Expr{e}}).Reads(visit)
		}
	}
}
