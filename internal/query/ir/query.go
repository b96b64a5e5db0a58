// Package ir is a query after analysis: names are integers, every expression has a type, and each clause does one thing.
//
// A variable is assigned once, and WITH passes it on under the same number. Scopes are gone: a clause may read any
// variable assigned before it, back to the keys and results of the nearest Aggregate, or in an enclosing query.
package ir

import (
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/aggregate"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Var numbers a variable, from 1. Zero is no variable.
type Var int

// Variable describes a Var.
type Variable struct {
	Name string // for plans; not unique, and empty for an anonymous one
	Type value.Type
}

// Query is a whole statement.
type Query struct {
	Vars    []Variable // indexed by Var
	Params  []string   // the names that Param expressions index
	Body    *Body
	Columns []string // the names of Body.Out
	Notices []string // why a pattern can match nothing
}

// Body is a query or subquery: the concatenation of the rows of its parts.
type Body struct {
	Parts    []*Part
	Distinct bool  // UNION without ALL
	Out      []Var // with one part, its Out; otherwise new variables that take each part's Out
}

// Part is a sequence of clauses, which starts from one row: the enclosing query's, if any.
type Part struct {
	Clauses []Clause
	Out     []Var // a variable may occur twice, or come from an enclosing query
}

// Clause is one of *Match, *Unwind, *Project, *Filter, *Aggregate, *Sort, *Limit, *Call and *ProcedureCall.
type Clause interface{ clause() }

// Unwind emits a row for each item of List: none for null, and one for any other value that is not a list.
type Unwind struct {
	List *Expr
	Var  Var
}

// Project assigns a variable.
type Project struct {
	Var  Var
	Expr *Expr
}

// Filter keeps the rows where Predicate is true.
type Filter struct{ Predicate *Expr }

// Aggregate groups by Keys, which remain in scope. With no Calls it is DISTINCT, and then has at least one key.
type Aggregate struct {
	Keys  []Var
	Calls []AggregateCall
	// Carried, which the optimizer sets, stay in scope with their value from any one row of the group.
	Carried []Var
}

// AggregateCall assigns Var the result of an aggregate function. count(*) has no Args.
type AggregateCall struct {
	Var      Var
	Func     *aggregate.Func
	Args     []*Expr
	Distinct bool
	Pos      errs.Pos
}

// Sort orders the rows.
type Sort struct{ Keys []SortKey }

// SortKey is one item of ORDER BY.
type SortKey struct {
	Expr       *Expr
	Descending bool
}

// Limit is SKIP and LIMIT. Either may be nil; neither reads a variable. Their values are checked when the query runs.
type Limit struct{ Skip, Count *Expr }

// Call runs Body for each row and joins the row to its results. With Optional, a row with no result is padded with nulls.
// Body.Out contains only variables that are assigned inside Body.
type Call struct {
	Body     *Body
	Optional bool
}

func (*Match) clause()     {}
func (*Unwind) clause()    {}
func (*Project) clause()   {}
func (*Filter) clause()    {}
func (*Aggregate) clause() {}
func (*Sort) clause()      {}
func (*Limit) clause()     {}
func (*Call) clause()      {}
