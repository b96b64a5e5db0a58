package analyze

import (
	"maps"
	"slices"

	"github.com/quivergraph/quiver/internal/base/suggest"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// ungrouped is the binding, in an expression with an aggregate, of a variable that is not a grouping key.
const ungrouped ir.Var = -1

// scope maps names to variables. The parent of a query part's scope holds the outer variables, which stay visible after WITH.
type scope struct {
	vars   map[string]ir.Var
	parent *scope
}

func (s *scope) child() *scope { return &scope{parent: s} }

// lookup returns 0 for a name that is not defined.
func (s *scope) lookup(name string) ir.Var {
	for ; s != nil; s = s.parent {
		if v, ok := s.vars[name]; ok {
			return v
		}
	}
	return 0
}

func (s *scope) set(name string, v ir.Var) {
	if s.vars == nil {
		s.vars = map[string]ir.Var{}
	}
	s.vars[name] = v
}

// listLocalNames returns the sorted names that * expands to.
func (s *scope) listLocalNames() []string { return slices.Sorted(maps.Keys(s.vars)) }

func (s *scope) listVisibleNames() (names []string) {
	for ; s != nil; s = s.parent {
		names = slices.AppendSeq(names, maps.Keys(s.vars))
	}
	return names
}

// declare binds name to v, and fails if name is already defined.
func (a *analyzer) declare(name syntax.Name, v ir.Var) {
	if a.scope.lookup(name.Text) != 0 {
		a.fail(name.Pos, "variable %s is already defined", value.QuoteName(name.Text))
	}
	a.scope.set(name.Text, v)
}

// resolve returns the variable of name. If name is not defined, it fails and returns 0.
func (a *analyzer) resolve(name syntax.Name) ir.Var {
	v := a.scope.lookup(name.Text)
	if v > 0 || a.err != nil {
		return max(v, 0)
	}
	quoted := value.QuoteName(name.Text)
	switch p := a.context.projection; {
	case v == ungrouped:
		a.fail(name.Pos, "%s is used in an aggregating expression but is not a grouping key; "+
			"project it, or its property, as an item of its own", quoted)
	case p != nil && p.inputScope.lookup(name.Text) != 0:
		a.fail(name.Pos, "variable %s is not defined here: after DISTINCT or aggregation, only what is projected remains", quoted)
	default:
		a.fail(name.Pos, "variable %s is not defined%s", quoted, a.suggestVariable(name.Text))
	}
	return 0
}

func (a *analyzer) suggestVariable(name string) string {
	if slices.ContainsFunc(a.vars, func(v ir.Variable) bool { return v.Name == name }) {
		return " here; a WITH must pass it on, and a CALL subquery must import it"
	}
	return suggest.Hint(name, a.scope.listVisibleNames())
}
