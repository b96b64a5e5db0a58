package analyze

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// queryRole is the position of a query in its statement.
type queryRole uint8

const (
	topLevel        queryRole = iota
	scopedCall                // CALL (...) { }
	importingCall             // CALL { }, whose first WITH imports from outer
	collectSubquery           // COLLECT { }, which has one column
	countSubquery             // EXISTS { } or COUNT { }, which needs no RETURN
)

// lowerQuery lowers a query that sees the variables of outer, and returns its columns' names.
func (a *analyzer) lowerQuery(q *syntax.Query, r queryRole, outer *scope) (body *ir.Body, columns []syntax.Name) {
	return a.lowerUnion(q, outer, func(i int) ([]syntax.Name, []ir.Var) { return a.lowerQueryPart(q.Parts[i], r) })
}

// lowerUnion calls lowerPart for each part of q in a new frame, and combines their results.
func (a *analyzer) lowerUnion(q *syntax.Query, outer *scope, lowerPart func(i int) ([]syntax.Name, []ir.Var)) (body *ir.Body,
	columns []syntax.Name) {
	enclosing := a.frame
	defer func() { a.frame = enclosing }()
	body = &ir.Body{Distinct: q.Distinct}
	for i, part := range q.Parts {
		a.frame = frame{scope: outer.child(), firstVar: a.nextVar()}
		names, out := lowerPart(i)
		if i == 0 {
			columns = names
		} else if out = reorderColumns(out, names, columns); len(out) != len(columns) || len(names) != len(columns) {
			a.fail(part.Pos, "every part of a UNION must return the same column names")
		}
		body.Parts = append(body.Parts, &ir.Part{Clauses: a.clauses, Out: out})
	}
	if a.err != nil {
		return body, nil
	}
	body.Out = body.Parts[0].Out
	if len(body.Parts) > 1 {
		body.Distinct = body.Distinct && len(columns) > 0
		body.Out = make([]ir.Var, len(columns))
		for i, column := range columns {
			var t value.Type
			for _, part := range body.Parts {
				t = value.Unify(t, a.vars[part.Out[i]].Type)
			}
			body.Out[i] = a.newVar(column.Text, t)
		}
	}
	return body, columns
}

// reorderColumns returns the vars whose names are in expected, in the order of expected.
func reorderColumns(vars []ir.Var, names, expected []syntax.Name) (ordered []ir.Var) {
	byName := make(map[string]ir.Var, len(names))
	for i, name := range names {
		byName[name.Text] = vars[i]
	}
	for _, name := range expected {
		if v, ok := byName[name.Text]; ok {
			ordered = append(ordered, v)
		}
	}
	return ordered
}

func (a *analyzer) lowerQueryPart(part syntax.Part, r queryRole) (names []syntax.Name, out []ir.Var) {
	if r == importingCall {
		a.importByWith(part.Clauses[0])
	}
	for i, clause := range part.Clauses {
		if !a.countStep() {
			return nil, nil
		}
		isLast := i == len(part.Clauses)-1
		switch c := clause.(type) {
		case *syntax.Let:
			a.lowerLet(c)
		case *syntax.Finish:
			if r == countSubquery {
				a.fail(part.Pos, "an EXISTS or COUNT subquery cannot end with FINISH")
			}
			return nil, nil
		case *syntax.Show:
			return a.lowerShow(c)
		case *syntax.Conditional:
			return a.lowerConditional(c, r)
		case *syntax.Nested:
			if isLast {
				return a.lowerNested(c.Query, r)
			}
			if names, _ = a.lowerNested(c.Query, scopedCall); len(names) == 0 {
				a.fail(c.Query.Parts[0].End, "a query before NEXT must end with RETURN")
			}
		case *syntax.Match:
			a.wrapIfOptional(c.Optional, func() { a.lowerMatch(c) })
		case *syntax.Unwind:
			a.emitUnwind(a.lowerExpr(c.List), c.As)
		case *syntax.Subquery:
			if hasColumns := a.lowerCallSubquery(c); isLast && !hasColumns && r != countSubquery {
				return nil, nil
			}
		case *syntax.Procedure:
			standalone := r == topLevel && len(part.Clauses) == 1 && len(a.clauses) == 0
			a.wrapIfOptional(c.Optional, func() { names, out = a.lowerProcedureCall(c, standalone) })
			if standalone || isLast && r != countSubquery && isVoidProcedure(c.Name) {
				return names, out
			}
		case *syntax.Projection:
			names, out = a.lowerProjection(c, r)
			if c.Return && (r == scopedCall || r == importingCall) {
				a.copyForeignResults(names, out)
			}
			if c.Return {
				return names, out
			}
		}
	}
	if r != countSubquery {
		a.fail(part.End, "a query must end with RETURN")
	}
	return nil, nil
}

// importByWith detaches the scope from the enclosing query. If first is a WITH, the outer variables are visible to that clause only.
func (a *analyzer) importByWith(first syntax.Clause) {
	outer := a.scope.parent
	a.scope = &scope{}
	if with, ok := first.(*syntax.Projection); ok && !with.Return {
		for _, name := range outer.listVisibleNames() {
			a.scope.set(name, outer.lookup(name))
		}
	}
}

// copyForeignResults replaces each variable of out that is imported or repeated with a copy, so that the Call assigns all its outputs.
func (a *analyzer) copyForeignResults(names []syntax.Name, out []ir.Var) {
	for i, v := range out {
		if v < a.firstVar || slices.Contains(out[:i], v) {
			out[i] = a.emitProject(names[i].Text, a.readVar(v))
		}
	}
}

// wrapIfOptional runs lower. If optional is set, it wraps the emitted clauses in an optional Call that outputs the declared variables.
func (a *analyzer) wrapIfOptional(optional bool, lower func()) {
	if !optional {
		lower()
		return
	}
	before, first := a.clauses, a.nextVar()
	a.clauses = nil
	lower()
	part := &ir.Part{Clauses: a.clauses}
	for _, v := range a.scope.vars {
		if v >= first {
			part.Out = append(part.Out, v)
		}
	}
	slices.Sort(part.Out)
	a.clauses = before
	a.emit(&ir.Call{Body: &ir.Body{Parts: []*ir.Part{part}, Out: part.Out}, Optional: true})
}

func (a *analyzer) emitUnwind(list *ir.Expr, name syntax.Name) ir.Var {
	v := a.newVar(name.Text, getItemType(list.Type))
	a.declare(name, v)
	a.emit(&ir.Unwind{List: list, Var: v})
	return v
}

func (a *analyzer) lowerCallSubquery(c *syntax.Subquery) (hasColumns bool) {
	r, outer := scopedCall, a.scope
	if !c.Scoped {
		r = importingCall
	} else if !c.ImportAll {
		outer = &scope{}
		for _, name := range c.Imports {
			outer.set(name.Text, a.resolve(name))
		}
	}
	body, columns := a.lowerQuery(c.Query, r, outer)
	for i, column := range columns {
		a.declare(column, body.Out[i])
	}
	if len(columns) > 0 {
		a.emit(&ir.Call{Body: body, Optional: c.Optional})
	} else if count := (&ir.Expr{Op: ir.Count, Type: value.Of(value.Int), Body: body}); count.Volatile() {
		// A subquery without columns keeps every row, so it runs only for its side effects.
		a.emitFilters(ir.NewPredicate(ir.LessEqual, newInt(0), count))
	}
	return len(columns) > 0
}

// lowerSubqueryExpr lowers an EXISTS, COUNT or COLLECT subquery, a pattern predicate or a pattern comprehension.
func (a *analyzer) lowerSubqueryExpr(e *syntax.Expr) *ir.Expr {
	if e.Op == syntax.Exists || e.Op == syntax.Count || e.Op == syntax.Pattern {
		body, _ := a.lowerQuery(e.Query, countSubquery, a.scope)
		if e.Op == syntax.Count {
			return &ir.Expr{Op: ir.Count, Type: value.Of(value.Int), Body: body}
		}
		return &ir.Expr{Op: ir.Exists, Type: value.Of(value.Bool), Body: body}
	}
	outer := a.scope
	if e.Op == syntax.PatternComprehension {
		if name := extractMatch(e).Paths[0].Name; name.Pos != 0 { // its path variable may shadow an outer variable
			outer = outer.child()
			outer.set(name.Text, 0)
		}
	}
	body, columns := a.lowerQuery(e.Query, collectSubquery, outer)
	if len(columns) != 1 {
		return a.fail(e.Pos, "a COLLECT subquery must return exactly one column")
	}
	return &ir.Expr{Op: ir.Collect, Type: value.ListOf(a.vars[body.Out[0]].Type), Body: body}
}

// lowerPatternPredicate lowers a pattern that is used as a predicate. It may not declare variables.
func (a *analyzer) lowerPatternPredicate(e *syntax.Expr) *ir.Expr {
	path := extractMatch(e).Paths[0]
	elements := slices.Clone(path.Nodes)
	for _, hop := range path.Hops {
		elements = append(elements, &hop.Element)
	}
	for _, element := range elements {
		if name := element.Name; name.Pos != 0 && a.scope.lookup(name.Text) == 0 {
			return a.fail(name.Pos, "variable %s is not defined, and a pattern predicate cannot introduce it; write EXISTS { ... }",
				value.QuoteName(name.Text))
		}
	}
	return a.lowerSubqueryExpr(e)
}

// lowerShortestPathExpr lowers shortestPath(...) as [p = shortestPath(...) | p][0], and allShortestPaths(...) as the list.
func (a *analyzer) lowerShortestPathExpr(e *syntax.Expr) *ir.Expr {
	path := *extractMatch(e).Paths[0]
	path.Name = syntax.Name{Text: "path", Pos: e.Pos}
	for a.scope.lookup(path.Name.Text) != 0 || usesName(&path, path.Name.Text) {
		path.Name.Text += "_"
	}
	result := syntax.Item{Expr: &syntax.Expr{Op: syntax.Variable, Name: path.Name.Text}}
	paths := a.lowerSubqueryExpr(&syntax.Expr{Op: syntax.Collect, Detail: &syntax.Detail{Query: &syntax.Query{Parts: []syntax.Part{{
		Clauses: []syntax.Clause{&syntax.Match{Paths: []*syntax.Path{&path}},
			&syntax.Projection{Return: true, Items: []syntax.Item{result}}},
	}}}}})
	if path.Search == syntax.AllShortest {
		return paths
	}
	return newItem(paths, newInt(0))
}

// usesName reports whether a one-hop pattern uses a name.
func usesName(path *syntax.Path, name string) bool {
	return name == path.Nodes[0].Name.Text || name == path.Nodes[1].Name.Text || name == path.Hops[0].Name.Text
}

func extractMatch(e *syntax.Expr) *syntax.Match { return e.Query.Parts[0].Clauses[0].(*syntax.Match) }
