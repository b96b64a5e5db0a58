package optimize

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

// optimizer holds the state of one candidate plan. An alternative is planned on a fork, which reads the state of its parent
// and never writes it. The parent then commits at most one of its forks, and must not add variables or externs before that.
type optimizer struct {
	*environment
	parent *optimizer

	// Variables and externs below these numbers belong to the ancestors.
	firstVar    ir.Var
	firstExtern int
	vars        []variable
	externs     []*plan.Extern
	overrides   map[ir.Var]*variable // this candidate's copies of its ancestors' variables

	probes     Probes
	firedRules ruleSet
	// isAlternative disables the rules that plan whole clauses again, so that planning time is not exponential in nesting depth.
	isAlternative bool
}

// variable is an ir.Variable, whose type planning may narrow, with planning annotations.
type variable struct {
	ir.Variable
	listLength float64 // the estimated length of a list; zero if unknown
	// isDictionaryKey marks a grouping key whose value is never read, so that a dictionary code may replace it.
	isDictionaryKey bool
	identifiedBy    *ir.Expr // for a node, the equality with a constant that selected it; may be nil
}

// candidate is a plan, with the fork on which it was built.
type candidate struct {
	fork    *optimizer
	builder *planBuilder
}

// newFork returns an optimizer whose changes are invisible to o until o commits it.
func (o *optimizer) newFork() *optimizer {
	return &optimizer{
		environment: o.environment, parent: o, isAlternative: o.isAlternative,
		firstVar: o.firstVar + ir.Var(len(o.vars)), firstExtern: o.countExterns(),
	}
}

// commitFork applies the changes of fork to o, except those to the variables in excluded.
func (o *optimizer) commitFork(fork *optimizer, excluded varSet) {
	if fork.parent != o || fork.firstVar != o.firstVar+ir.Var(len(o.vars)) || fork.firstExtern != o.countExterns() {
		panic("optimize: the parent of a fork changed before the commit")
	}
	o.vars, o.externs, o.probes = append(o.vars, fork.vars...), append(o.externs, fork.externs...), append(o.probes, fork.probes...)
	o.firedRules = o.firedRules.with(fork.firedRules...)
	for v, changed := range fork.overrides {
		if !excluded[v] {
			*o.editVar(v) = *changed
		}
	}
}

// lookUpVar returns v as this candidate sees it. The result is read-only.
func (o *optimizer) lookUpVar(v ir.Var) *variable {
	for ; v < o.firstVar; o = o.parent {
		if changed := o.overrides[v]; changed != nil {
			return changed
		}
	}
	return &o.vars[v-o.firstVar]
}

// editVar returns this candidate's writable copy of v, which is valid until the next newVar.
func (o *optimizer) editVar(v ir.Var) *variable {
	if v < o.firstVar && o.overrides[v] == nil {
		if o.overrides == nil {
			o.overrides = map[ir.Var]*variable{}
		}
		o.overrides[v] = new(*o.parent.lookUpVar(v))
	}
	return o.lookUpVar(v)
}

func (o *optimizer) newVar(name string, t value.Type) ir.Var {
	o.vars = append(o.vars, variable{Name: name, Type: t})
	return o.firstVar + ir.Var(len(o.vars)-1)
}

func (o *optimizer) getType(v ir.Var) value.Type { return o.lookUpVar(v).Type }

func (o *optimizer) ref(v ir.Var) *ir.Expr { return ir.Ref(v, o.getType(v)) }

func (o *optimizer) countExterns() int { return o.firstExtern + len(o.externs) }

// addExtern returns the Index of the ir.Extern expression that evaluates extern.
func (o *optimizer) addExtern(extern *plan.Extern) int {
	o.externs = append(o.externs, extern)
	return o.countExterns() - 1
}

func (o *optimizer) lookUpExtern(index int) *plan.Extern {
	for index < o.firstExtern {
		o = o.parent
	}
	return o.externs[index-o.firstExtern]
}
