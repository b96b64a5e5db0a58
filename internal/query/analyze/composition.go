package analyze

import (
	"maps"
	"slices"

	"github.com/quivergraph/quiver/internal/compute/aggregate"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// lowerLet lowers the items before it declares any, so that they cannot read one another.
func (a *analyzer) lowerLet(c *syntax.Let) {
	vars := make([]ir.Var, len(c.Items))
	for i, item := range c.Items {
		vars[i] = a.lowerColumn(item)
	}
	for i, item := range c.Items {
		a.declare(item.Name, vars[i])
	}
}

// getNestedRole returns the role of a query that is nested in one of role r, and sees its variables without importing them.
func getNestedRole(r queryRole) queryRole {
	if r == importingCall {
		return scopedCall
	}
	return r
}

// lowerNested lowers a query whose input is all the current rows, and replaces the scope by its columns.
func (a *analyzer) lowerNested(q *syntax.Query, r queryRole) (names []syntax.Name, out []ir.Var) {
	if r = getNestedRole(r); len(q.Parts) == 1 {
		return a.lowerQueryPart(q.Parts[0], r)
	}
	restoreRows := func() {}
	if len(a.clauses) > 0 {
		restoreRows = a.collectRows()
	}
	inputScope := a.scope
	body, names := a.lowerUnion(q, a.scope.parent, func(i int) ([]syntax.Name, []ir.Var) {
		a.scope.vars = maps.Clone(inputScope.vars)
		restoreRows()
		return a.lowerQueryPart(q.Parts[i], r)
	})
	return a.emitResultCall(body, names)
}

// collectRows aggregates the current rows into one list, so that each part of a union can read all of them.
// The function that it returns emits the clauses that unwind the list into the variables of the current scope.
func (a *analyzer) collectRows() (restoreRows func()) {
	var names []syntax.Name
	var reads []*ir.Expr
	for _, name := range a.scope.listLocalNames() {
		names, reads = append(names, syntax.Name{Text: name}), append(reads, a.readVar(a.scope.lookup(name)))
	}
	row := makeMap(names, reads)
	rows := a.newVar("rows", value.ListOf(row.Type))
	a.emit(&ir.Aggregate{Calls: []ir.AggregateCall{{Var: rows, Func: aggregate.Lookup("collect"), Args: []*ir.Expr{row}}}})
	return func() {
		rowVar := a.newVar("row", row.Type)
		a.emit(&ir.Unwind{List: a.readVar(rows), Var: rowVar})
		for _, name := range names {
			a.scope.set(name.Text, a.emitProject(name.Text, a.lowerProperty(a.readVar(rowVar), name)))
		}
	}
}

// emitResultCall emits a Call of body, and replaces the scope by its columns.
func (a *analyzer) emitResultCall(body *ir.Body, names []syntax.Name) ([]syntax.Name, []ir.Var) {
	a.emit(&ir.Call{Body: body})
	a.scope = a.scope.parent.child()
	for i, name := range names {
		a.scope.set(name.Text, body.Out[i])
	}
	return names, slices.Clone(body.Out[:len(names)])
}

// lowerConditional lowers WHEN to a UNION ALL, each of whose parts runs its branch as a subquery if the branch is the selected one.
func (a *analyzer) lowerConditional(c *syntax.Conditional, r queryRole) (names []syntax.Name, out []ir.Var) {
	selection := newOperation(ir.Case, value.Of(value.Int))
	for i, condition := range c.Conditions {
		selection.Args = append(selection.Args, a.lowerPredicate(condition), newInt(int64(i)))
	}
	selection.Args = append(selection.Args, newInt(int64(len(c.Conditions))))
	selected, inputScope := a.emitProject("branch", selection), a.scope
	return a.emitResultCall(a.lowerUnion(&syntax.Query{Parts: c.Branches}, inputScope, func(i int) ([]syntax.Name, []ir.Var) {
		a.emitFilters(ir.NewPredicate(ir.Equal, a.readVar(selected), newInt(int64(i))))
		return a.emitResultCall(a.lowerUnion(&syntax.Query{Parts: c.Branches[i : i+1]}, inputScope.parent,
			func(int) ([]syntax.Name, []ir.Var) {
				a.scope.vars = maps.Clone(inputScope.vars)
				names, out := a.lowerQueryPart(c.Branches[i], getNestedRole(r))
				a.copyForeignResults(names, out)
				return names, out
			}))
	}))
}
