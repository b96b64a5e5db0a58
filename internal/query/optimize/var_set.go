package optimize

import (
	"maps"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

type varSet map[ir.Var]bool

func newVarSet(vars []ir.Var) varSet {
	set := varSet{}
	for _, v := range vars {
		set.add(v)
	}
	return set
}

func (s varSet) add(v ir.Var) { s[v] = true }

func (s varSet) has(v ir.Var) bool { return s[v] }

func (s varSet) sorted() []ir.Var { return slices.Sorted(maps.Keys(s)) }

func (s varSet) intersects(other varSet) bool {
	for v := range s {
		if other[v] {
			return true
		}
	}
	return false
}

func (s varSet) isSubsetOf(other varSet) bool {
	for v := range s {
		if !other[v] {
			return false
		}
	}
	return true
}

func findReads(e *ir.Expr) varSet {
	set := varSet{}
	e.Reads(set.add)
	return set
}

func findClauseReads(clause ir.Clause) varSet {
	set := varSet{}
	ir.ClauseReads(clause, set.add)
	return set
}
