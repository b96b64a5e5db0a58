package analyze

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/suggest"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/procedure"
	"github.com/quivergraph/quiver/internal/query/syntax"
)

func (a *analyzer) findProcedure(name syntax.Name) *procedure.Procedure {
	if p := procedure.Lookup(name.Text); p != nil && !p.Unlisted {
		return p
	}
	if err := newExecutionModeError(name); err != nil {
		a.failWith(err)
		return nil
	}
	var known []string
	for _, p := range procedure.All() {
		known = append(known, p.Name)
	}
	hint := cmp.Or(explainUnsupportedApoc(name.Text, known), suggest.Hint(name.Text, known))
	if hint == "" {
		hint = "; SHOW PROCEDURES lists them"
	}
	a.failWith(errs.At(name.Pos, errs.UnknownName, "there is no procedure %s%s", name.Text, hint))
	return nil
}

// lowerProcedureCall lowers a call, and returns what it yields. A standalone call is the whole statement.
func (a *analyzer) lowerProcedureCall(c *syntax.Procedure, standalone bool) (names []syntax.Name, out []ir.Var) {
	p := a.findProcedure(c.Name)
	if p == nil {
		return nil, nil
	}
	return a.emitProcedureCall(p, c, standalone)
}

func isVoidProcedure(name syntax.Name) bool {
	p := procedure.Lookup(name.Text)
	return p != nil && len(p.Columns) == 0
}

// BindImplicitArgs gives a statement that is one procedure call without parentheses a parameter for each of the procedure's.
// It modifies s, so it must precede any other use.
func BindImplicitArgs(s *syntax.Statement) {
	clauses := s.Query.Parts[0].Clauses
	c, ok := clauses[0].(*syntax.Procedure)
	if !ok || !c.HasImplicitArgs || len(clauses) > 1 || len(s.Query.Parts) > 1 || procedure.Lookup(c.Name.Text) == nil {
		return
	}
	for _, param := range procedure.Lookup(c.Name.Text).Params {
		c.Args = append(c.Args, &syntax.Expr{Op: syntax.Parameter, Name: param.Name, Index: int32(len(s.Params)), Pos: c.Name.Pos})
		s.Params = append(s.Params, param.Name)
	}
}

func (a *analyzer) emitProcedureCall(p *procedure.Procedure, c *syntax.Procedure, standalone bool) (names []syntax.Name, out []ir.Var) {
	results := a.emitLoweredCall(p, c.Name.Pos, a.lowerProcedureArgs(c, p)...)
	yields, columns := c.Yields, p.ColumnNames()
	if yields == nil {
		if !standalone && len(columns) > 0 {
			a.fail(c.Name.Pos, "inside a query, a call must name its results: add YIELD %s", strings.Join(columns, ", "))
		}
		for _, column := range columns {
			name := syntax.Name{Text: column, Pos: c.Name.Pos}
			yields = append(yields, syntax.Yield{Column: name, As: name})
		}
	}
	for _, yield := range yields {
		i := slices.Index(columns, yield.Column.Text)
		if i < 0 {
			a.fail(yield.Column.Pos, "%s has no column %s; its columns are [%s]", p.Name, yield.Column.Text, strings.Join(columns, ", "))
			return nil, nil
		}
		v := results[i]
		if slices.Contains(out, v) {
			v = a.emitProject(yield.As.Text, a.readVar(v))
		}
		a.vars[v].Name = yield.As.Text
		a.declare(yield.As, v)
		names, out = append(names, yield.As), append(out, v)
	}
	if c.Where != nil {
		a.emitFilters(a.lowerPredicate(c.Where))
	}
	return names, out
}

// lowerProcedureArgs returns an argument for each parameter of p.
func (a *analyzer) lowerProcedureArgs(c *syntax.Procedure, p *procedure.Procedure) (args []*ir.Expr) {
	if len(c.Args) > len(p.Params) {
		a.fail(c.Args[len(p.Params)].Pos, "too many arguments for %s", p.Signature())
	}
	for i, param := range p.Params {
		arg, pos := newConstant(param.Default), c.Name.Pos
		switch _, isBound := a.params[param.Name]; {
		case c.HasImplicitArgs && param.Optional && !isBound:
		case i < len(c.Args):
			arg, pos = a.lowerExpr(c.Args[i]), c.Args[i].Pos
		case !param.Optional:
			a.fail(pos, "too few arguments for %s", p.Signature())
		}
		if !param.Accepts(arg.Type) {
			a.fail(pos, "%s expects %s for its argument %s, but got %s", p.Name, param.Type, param.Name, arg.Type)
		}
		args = append(args, arg)
	}
	return args
}

// emitLoweredCall emits a call whose arguments are lowered, and returns the variables of its columns.
func (a *analyzer) emitLoweredCall(p *procedure.Procedure, pos errs.Pos, args ...*ir.Expr) []ir.Var {
	call := &ir.ProcedureCall{Procedure: p, Args: args, Pos: pos}
	for _, column := range p.Columns {
		call.Vars = append(call.Vars, a.newVar(column.Name, procedure.ResolveTables(column.Type, a.graph)))
	}
	a.emit(call)
	return call.Vars
}
