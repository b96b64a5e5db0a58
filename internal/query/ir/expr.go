package ir

import (
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/function"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Expr is an immutable expression. Op determines which of the other fields are used.
type Expr struct {
	Op    Op
	Type  value.Type
	Args  []*Expr
	Pos   errs.Pos
	Var   Var // the variable read, or the one that a loop assigns
	Acc   Var // Reduce's accumulator
	Index int
	Name  string
	Names []string
	Value value.Value
	Func  *function.Func
	Body  *Body
}

// Op is the operation of an expression.
type Op uint8

// The operations. a, b and c are Args[0], Args[1] and Args[2].
const (
	Const Op = iota // Value
	Param           // the parameter at Index
	Read            // Var

	Property // a.Name, of a node, relationship, map or temporal value
	HasLabel // a:Name, for a node's label or a relationship's type; null if a is
	Cast     // a, whose type is wider than Type; a value of another kind is a type error
	Item     // a[b]
	Range    // a[b..c]; an absent bound is the constant 0 or the largest integer

	And // of any number of Args
	Or  // of any number of Args
	Xor
	Not
	IsNull
	Equal // a < b < c is And(Less, Less); > and >= swap their operands
	NotEqual
	Less
	LessEqual
	InList
	StartsWith
	EndsWith
	Contains
	Matches // a =~ b

	Add
	Subtract
	Multiply
	Divide
	Modulo
	Power
	Negate

	Case     // condition, result, condition, result, ..., else; a result is evaluated only where it is chosen
	Coalesce // an argument is evaluated only where those before it are null
	Bind     // b, with Var assigned the value of a; it lets CASE x WHEN and map projections evaluate x once
	Apply    // Func(Args...)
	MakeList // [Args...]
	MakeMap  // {Names[i]: Args[i]}, with Names sorted and distinct
	MakePath // a node, then for each hop its Rel or Path and the next node; null if any is null

	Comprehension // [Var IN a WHERE b | c]; b and c are never nil. In every loop, a non-list a is treated as [a]
	All           // all(Var IN a WHERE b)
	Some          // any(Var IN a WHERE b); none() is Not(Some)
	Single        // single(Var IN a WHERE b)
	Reduce        // reduce(Acc = b, Var IN a | c)

	Exists  // whether Body has a row; a pattern predicate too
	Count   // the row count of Body
	Collect // the list of Body.Out[0], nulls included; a pattern comprehension too

	// Extern is created by the optimizer. The executor evaluates it with the plan's Externs[Index].
	// Its Args read the variables that it needs. For an existence test, Value is its estimated selectivity.
	Extern
)

// Ref returns an expression that reads a variable.
func Ref(v Var, t value.Type) *Expr { return &Expr{Op: Read, Var: v, Type: t} }

// NewPredicate returns the boolean expression op(args...).
func NewPredicate(op Op, args ...*Expr) *Expr {
	return &Expr{Op: op, Type: value.Of(value.Bool), Args: args}
}

// Reads calls visit for each free variable of e, possibly more than once.
func (e *Expr) Reads(visit func(Var)) {
	switch {
	case e.Op == Read:
		visit(e.Var)
		return
	case e.Body != nil:
		e.Body.Reads(visit)
	case e.Var != 0 || e.Acc != 0:
		outer := visit
		visit = func(v Var) {
			if v != e.Var && v != e.Acc {
				outer(v)
			}
		}
	}
	for _, arg := range e.Args {
		arg.Reads(visit)
	}
}

// Has reports whether e or any expression nested in its Args satisfies predicate.
func (e *Expr) Has(predicate func(*Expr) bool) bool {
	if predicate(e) {
		return true
	}
	for _, arg := range e.Args {
		if arg.Has(predicate) {
			return true
		}
	}
	return false
}

// Volatile reports whether two evaluations of e for one row may differ. A subquery is volatile if any expression in it is.
func (e *Expr) Volatile() bool {
	return e.Has(func(e *Expr) bool {
		volatile := e.Op == Apply && e.Func.Volatile
		if e.Body != nil {
			volatile = e.Body.CallsProcedure(isVolatileProcedure)
			e.Body.Exprs(func(inner *Expr) { volatile = volatile || inner.Volatile() })
		}
		return volatile
	})
}

// IsCallTo reports whether e is a call of the scalar function name.
func (e *Expr) IsCallTo(name string) bool { return e.Op == Apply && e.Func.Name == name }

// ReadsVar reports whether v is a free variable of e.
func (e *Expr) ReadsVar(v Var) (found bool) {
	e.Reads(func(read Var) { found = found || read == v })
	return found
}
