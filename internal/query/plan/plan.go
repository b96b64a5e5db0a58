// Package plan holds physical plans: immutable pipelines of operators with their estimates, and how they are printed.
package plan

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// BatchSize is the maximum row count of a batch, chosen so that a few columns fit in the L1 cache.
const BatchSize = 2048

// Query is the plan of a statement.
type Query struct {
	Vars    []ir.Variable
	Params  []string
	Root    *Subplan
	Externs []*Extern   // indexed by ir.Extern expressions
	Graph   []ir.Clause // the rewritten clauses that Root implements, for EXPLAIN
	Rules   []string    // the rules that fired
	// Assumptions are checked before each run. If one is violated, the run uses a plan that has none.
	Assumptions []Assumption
}

// Assumption states that the constant expression Value raises no error. With it, a predicate that uses Value may be evaluated
// on rows that the query does not reach.
type Assumption struct {
	Value         *ir.Expr
	MagnitudeBits int  // if not zero, the absolute value, or that of each part of a duration, is below 2^MagnitudeBits
	IsDivisor     bool // the value is neither 0 nor -1
}

// Allows reports whether the assumption holds if Value evaluates to v.
func (a Assumption) Allows(v value.Value) bool {
	isInRange := func(n int64) bool { return a.MagnitudeBits == 0 || -1<<a.MagnitudeBits < n && n < 1<<a.MagnitudeBits }
	switch v.Kind() {
	case value.Int:
		return isInRange(v.Int()) && (!a.IsDivisor || v.Int() != 0 && v.Int() != -1)
	case value.Duration:
		months, days, seconds, _ := v.Duration()
		return isInRange(months) && isInRange(days) && isInRange(seconds)
	}
	return true
}

// Subplan is a pipeline of steps. The input of the root is one empty row.
// The input of a subquery is a batch of outer rows, with their Imports and their row numbers in OuterRowID.
type Subplan struct {
	OuterRowID ir.Var
	Imports    []ir.Var
	Steps      []*Step
	Out        []ir.Var
}

// Step is an operator of a Subplan, with its estimates.
type Step struct {
	Op   Op
	Rows float64 // the estimated output row count
	Cost float64 // the estimated cost of this step alone, in nanoseconds
	// Ordered means that the order of its output affects the result, so a single worker produces it.
	Ordered bool

	// Seal sets the rest.

	LiveVars []ir.Var // the variables that later steps read
	// DownstreamCostPerRow is the cost per input row of the steps from this one to the next blocking step.
	DownstreamCostPerRow float64
}

// Op is a physical operator.
type Op interface {
	// recordUsage lists the variables and expressions that the operator reads, and the variables that it assigns.
	recordUsage(u *usage)
	describe(p *printer) string
}

// ExternKind selects what an Extern computes.
type ExternKind uint8

// The kinds of Extern.
const (
	Exists   ExternKind = iota // whether Plan has a row
	Count                      // the row count of Plan
	Collect                    // the list of its one output
	Disjoint                   // whether its arguments, which are relationships and paths, share no relationship; it has no Plan
	Retry                      // its first argument, or its second for each row where the first fails; it has no Plan
)

// Extern is an expression that the executor evaluates. Its arguments are Plan's Imports, in order.
type Extern struct {
	Kind         ExternKind
	Plan         *Subplan
	Cost         float64           // per row
	Decorrelated *DecorrelatedPlan // may be nil
	// Keys, if not nil, are the imports that differ among rows. An Exists or Count then runs once for each distinct binding of them.
	Keys     []ir.Var
	Partials []PartialPlan
}

// PartialPlan evaluates an Exists or Count subquery for all values of one of its Keys, a node, and for each binding of the others.
// For each match it emits the Keys.
type PartialPlan struct {
	Plan *Subplan
	Node ir.Var
	Cost float64 // per binding
}

// DecorrelatedPlan evaluates an Exists or Count subquery on one node for all nodes of Tables. Plan emits that node for each match.
type DecorrelatedPlan struct {
	Plan   *Subplan
	Tables value.Tables
	Rows   float64 // the outer row count at which the correlated plan costs the same
}

// Cost returns the total estimated cost of the steps.
func (s *Subplan) Cost() (cost float64) {
	for _, step := range s.Steps {
		cost += step.Cost
	}
	return cost
}
