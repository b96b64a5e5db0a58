package ir

import (
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/types/value"
)

func TestValidate(t *testing.T) {
	const outerVar = 9
	read := func(v Var) *Expr { return Ref(v, value.Of(value.Any)) }
	newBody := func(clauses ...Clause) *Body { return &Body{Parts: []*Part{{Clauses: clauses}}} }
	nodes := []Node{{Var: 1}, {Var: 2}}
	match := &Match{Nodes: nodes, Hops: []Hop{{Var: 3, From: 1, To: 2}}}
	matchPath := func(c VarLength) *Match {
		return &Match{Nodes: nodes, Hops: []Hop{{Var: 3, From: 1, To: 2, VarLength: &c}}}
	}
	for name, c := range map[string]struct {
		body          *Body
		expectedError string
	}{
		"key and outer variable": {newBody(match, &Aggregate{Keys: []Var{1}}, &Filter{NewPredicate(Equal, read(1), read(outerVar))}), ""},
		"loop variable":          {newBody(&Filter{&Expr{Op: All, Var: 4, Args: []*Expr{read(outerVar), read(4)}}}), ""},
		"shortest path":          {newBody(matchPath(VarLength{Search: OneShortest, PathPredicate: read(3)})), ""},
		"read before assignment": {newBody(&Filter{read(1)}, match), "reads variable 1"},
		"read after aggregation": {newBody(match, &Aggregate{Keys: []Var{1}}, &Filter{read(2)}), "reads variable 2"},
		"read in a subquery":     {newBody(&Filter{&Expr{Op: Exists, Body: newBody(&Filter{read(5)})}}), "reads variable 5"},
		"step reads its pattern": {newBody(matchPath(VarLength{RelVar: 4, RelPredicate: read(2)})), "reads variable 2"},
		"second assignment":      {newBody(match, &Project{Var: 2, Expr: read(1)}), "assigns variable 2"},
		"unassigned bound node":  {newBody(&Match{Nodes: []Node{{Var: 1, Bound: true}}}), "node 1"},
		"missing end node":       {newBody(&Match{Nodes: nodes[:1], Hops: match.Hops}), "an end of hop 3"},
		"Accept on all trails":   {newBody(matchPath(VarLength{PathPredicate: read(3)})), "not a shortest path"},
		"unassigned output":      {&Body{Parts: []*Part{{Out: []Var{1}}}, Out: []Var{1}}, "output"},
	} {
		err := Validate(c.body, func(v Var) bool { return v == outerVar })
		if (err == nil) != (c.expectedError == "") || err != nil && !strings.Contains(err.Error(), c.expectedError) {
			t.Errorf("%s: got error %v, expected %q", name, err, c.expectedError)
		}
	}
}
