package analyze

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/procedure"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// lowerVectorSearch binds the variable of c's SEARCH to the nearest nodes, so that the pattern extends them.
func (a *analyzer) lowerVectorSearch(c *syntax.Match) {
	s := c.VectorSearch
	isSearched := func(node *syntax.Element) bool { return node.Name.Text == s.Variable.Text }
	if !slices.ContainsFunc(c.Paths, func(path *syntax.Path) bool { return slices.ContainsFunc(path.Nodes, isSearched) }) {
		a.fail(s.Variable.Pos, "the variable %s of SEARCH must be a node of its MATCH", s.Variable.Text)
	}
	index, err := a.graph.FindSearchIndex(s.Index.Text, graph.VectorKind)
	if err != nil {
		a.failWith(errs.WithPosition(err, s.Index.Pos))
		return
	}
	limit, query, eligibleIDs := a.emitProject("limit", a.lowerExpr(s.Limit)), a.emitProject("query", a.lowerExpr(s.Query)), newNull()
	if s.Where != nil {
		eligibleIDs = a.lowerEligibleIDs(s, index.Spec.Label, limit, query)
	}
	results := a.emitLoweredCall(procedure.SearchVectors, s.Variable.Pos,
		newConstant(value.OfString(s.Index.Text)), a.readVar(limit), a.readVar(query), eligibleIDs)
	if bound := a.scope.lookup(s.Variable.Text); bound != 0 {
		a.emitFilters(ir.NewPredicate(ir.Equal, a.readVar(bound), a.readVar(results[0])))
	} else {
		a.vars[results[0]].Name = s.Variable.Text
		a.declare(s.Variable, results[0])
	}
	if s.Score.Pos != 0 {
		a.vars[results[1]].Name = s.Score.Text
		a.declare(s.Score, results[1])
	}
}

// maxRepeatedFilterVars bounds the size of a filter that is lowered twice, which would take exponential time for nested searches.
const maxRepeatedFilterVars = 64

// lowerEligibleIDs returns a list of nodes that pass the filter of s, among which are the nearest limit to query. It evaluates the
// filter on the nearest nodes of the index, and on the whole label only if fewer than limit of those pass.
func (a *analyzer) lowerEligibleIDs(s *syntax.VectorSearch, label string, limit, query ir.Var) *ir.Expr {
	// A variable that is already bound must not restrict the search, so the subqueries' scope hides it.
	outer := a.scope
	a.scope = &scope{}
	for _, name := range outer.listVisibleNames() {
		if name != s.Variable.Text {
			a.scope.set(name, outer.lookup(name))
		}
	}
	defer func() { a.scope = outer }()

	pos := s.Variable.Pos
	newCall := func(name, variable string) *syntax.Expr {
		return &syntax.Expr{Op: syntax.Call, Pos: pos, Name: name, Args: []*syntax.Expr{{Op: syntax.Variable, Pos: pos, Name: variable}}}
	}
	node := &syntax.Element{Pos: pos, Name: s.Variable, Labels: &syntax.Labels{Name: syntax.Name{Text: label, Pos: pos}}}
	match := &syntax.Match{Paths: []*syntax.Path{{Nodes: []*syntax.Element{node}}}, Where: s.Where}
	returnID := &syntax.Projection{Pos: pos, Return: true,
		Items: []syntax.Item{{Expr: newCall("id", s.Variable.Text), Name: syntax.Name{Text: " id", Pos: pos}, Named: true}}}
	firstVar := a.nextVar()
	allIDs := a.lowerSubqueryExpr(newSubqueryExpr(syntax.Collect, pos, match, returnID))
	if a.err != nil || a.nextVar()-firstVar > maxRepeatedFilterVars {
		return allIDs
	}
	indexName := newConstant(value.OfString(s.Index.Text))
	a.scope.set(" candidates", a.emitLoweredCall(procedure.FindSearchCandidates, pos, indexName, a.readVar(limit), a.readVar(query))[0])
	unwind := &syntax.Unwind{List: &syntax.Expr{Op: syntax.Variable, Pos: pos, Name: " candidates"}, As: s.Variable}
	nearIDs := a.emitProject("nearIds", a.lowerSubqueryExpr(newSubqueryExpr(syntax.Collect, pos, unwind, match, returnID)))
	a.scope.set(" nearIds", nearIDs)
	isShort := ir.NewPredicate(ir.Less, a.lowerExpr(newCall("size", " nearIds")), a.readVar(limit))
	return newOperation(ir.Case, allIDs.Type, isShort, allIDs, a.readVar(nearIDs))
}

func newSubqueryExpr(op syntax.Op, pos errs.Pos, clauses ...syntax.Clause) *syntax.Expr {
	query := &syntax.Query{Parts: []syntax.Part{{Clauses: clauses, Pos: pos, End: pos}}}
	return &syntax.Expr{Op: op, Pos: pos, Detail: &syntax.Detail{Query: query}}
}
