package syntax

import (
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Op is the operation of an expression.
type Op uint8

// The operations. a, b and c are Args[0], Args[1] and Args[2].
const (
	Literal   Op = iota // Value
	Parameter           // Statement.Params[Index]
	Variable            // Name
	Property            // a.Name
	Index               // a[b]
	Slice               // a[b..c]; an absent bound is nil
	HasLabels           // a:Labels
	IsType              // a IS :: Types

	Or  // of any number of Args
	And // of any number of Args
	Xor
	Not
	IsNull
	Compare // a chained comparison; Args are the comparisons, and adjacent ones share an operand
	Equal
	NotEqual
	Less
	LessEqual
	Greater
	GreaterEqual
	In
	StartsWith
	EndsWith
	Contains
	Matches

	Add
	Subtract
	Multiply
	Divide
	Modulo
	Power
	Concatenate
	Negate
	Plus

	Call          // Name(Args...), optionally Distinct; count(*) has Star
	List          // [Args...]
	Map           // {Keys[i]: Args[i]}
	MapProjection // a{Keys[i]: Args[i+1]}, with .* if Star
	Case          // the subject or nil, then conditions and results in pairs, then the ELSE or nil
	Subject       // the subject of the nearest CASE or map projection

	Comprehension // [Name IN a WHERE b | c]; b and c may be nil
	All           // all(Name IN a WHERE b)
	Any
	None
	Single
	Reduce // reduce(Keys[0] = b, Name IN a | c)

	Pattern              // a pattern as a predicate: Query is its MATCH
	PatternComprehension // Query is its MATCH and RETURN
	ShortestPath         // shortestPath(...) as a value: Query is its MATCH
	Exists               // EXISTS { Query }
	Count
	Collect
)

// Expr is an expression. Op determines which of the other fields are used.
type Expr struct {
	Op             Op
	Distinct, Star bool
	Pos            errs.Pos
	height         int32
	Index          int32
	Name           string
	Value          value.Value
	Args           []*Expr
	*Detail        // only for the operations that use its fields
}

// Detail holds the fields that few expressions need.
type Detail struct {
	Keys   []Name
	Labels *Labels
	Types  []Type
	Query  *Query
	text   string // source text of Labels, Types or Query, which Same compares
}

// Same reports whether a and b are structurally equal, ignoring whitespace and parentheses outside subqueries.
func Same(a, b *Expr) bool {
	if a == nil || b == nil {
		return a == b
	}
	if a.Op != b.Op || a.height != b.height || a.Distinct != b.Distinct || a.Star != b.Star || a.Index != b.Index {
		return false
	}
	switch {
	case a.Op == Literal:
		return a.Value.Kind() == b.Value.Kind() && value.Same(a.Value, b.Value)
	case a.Op == Compare:
		// Each shared operand is compared once, or nested chains would take exponential time.
		return Same(a.Args[0].Args[0], b.Args[0].Args[0]) && slices.EqualFunc(a.Args, b.Args, func(x, y *Expr) bool {
			return x.Op == y.Op && Same(x.Args[1], y.Args[1])
		})
	case a.Op == Call:
		return strings.EqualFold(a.Name, b.Name) && slices.EqualFunc(a.Args, b.Args, Same)
	case a.Detail != nil:
		if a.text != b.text || !slices.EqualFunc(a.Keys, b.Keys, func(x, y Name) bool { return x.Text == y.Text }) {
			return false
		}
	}
	return a.Name == b.Name && slices.EqualFunc(a.Args, b.Args, Same)
}

// Has reports whether predicate is true for e or one of its subexpressions. It does not descend into subqueries.
func (e *Expr) Has(predicate func(*Expr) bool) bool {
	if e == nil {
		return false
	}
	if e.Op == Compare {
		return e.Args[0].Args[0].Has(predicate) ||
			slices.ContainsFunc(e.Args, func(comparison *Expr) bool { return comparison.Args[1].Has(predicate) })
	}
	return predicate(e) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Has(predicate) })
}
