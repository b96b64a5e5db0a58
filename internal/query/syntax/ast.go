// Package syntax parses read-only Cypher into an AST with source positions. It is independent of any graph schema.
package syntax

import (
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Mode selects whether a statement is run, explained or profiled.
type Mode uint8

// The modes.
const (
	Run     Mode = iota
	Explain      // show the plan
	Profile      // run it, and show the plan with actual rows and times
)

// Statement is the root of the AST. It is immutable.
type Statement struct {
	Mode   Mode
	Params []string // the names of its parameters, each once, in order of appearance
	Query  *Query
}

// Name is an identifier and its source position. Pos is zero if the name is absent.
type Name struct {
	Text string
	Pos  errs.Pos
}

// Query is a query or subquery: one part, or several joined by UNION.
type Query struct {
	Parts    []Part
	Distinct bool // UNION without ALL
}

// Part is a sequence of one or more clauses.
type Part struct {
	Clauses []Clause
	Pos     errs.Pos
	End     errs.Pos // position of the token after the part
}

// Clause is one of *Match, *Unwind, *Projection, *Subquery, *Procedure, *Let, *Finish, *Nested, *Conditional and *Show.
type Clause interface{ clause() }

// Match is MATCH or OPTIONAL MATCH.
type Match struct {
	Optional     bool
	IsRepeatable bool // REPEATABLE ELEMENTS: a match may use a relationship more than once
	Paths        []*Path
	Where        *Expr

	VectorSearch *VectorSearch
}

// Unwind is UNWIND List AS As.
type Unwind struct {
	List *Expr
	As   Name
}

// Projection is WITH or RETURN.
type Projection struct {
	Pos                errs.Pos
	Return             bool
	Distinct, Star     bool
	Items              []Item
	Order              []SortKey
	Skip, Limit, Where *Expr
}

// Item is one column of a projection.
type Item struct {
	Expr  *Expr
	Name  Name // the alias, else the variable's name, else the expression as written
	Named bool // it has an alias, or is a variable
}

// SortKey is one item of ORDER BY.
type SortKey struct {
	Expr       *Expr
	Descending bool
}

// Subquery is CALL { ... }.
type Subquery struct {
	Optional  bool
	Scoped    bool // CALL (...) { ... }
	ImportAll bool // CALL (*) { ... }
	Imports   []Name
	Query     *Query
}

// Procedure is CALL name(...) YIELD ....
type Procedure struct {
	Optional bool
	Name     Name
	Args     []*Expr
	// HasImplicitArgs means that it has no parentheses. As a whole statement, it then takes the parameters of the same names.
	HasImplicitArgs bool
	Yields          []Yield // nil without YIELD, and for YIELD *
	Where           *Expr
}

// Yield is one column that a procedure call keeps.
type Yield struct{ Column, As Name }

func (*Match) clause()      {}
func (*Unwind) clause()     {}
func (*Projection) clause() {}
func (*Subquery) clause()   {}
func (*Procedure) clause()  {}

// Let is LET name = value, ....
type Let struct{ Items []Item }

// Finish is FINISH, which ends a query that has no result.
type Finish struct{}

// Nested is a query in braces, or an operand of NEXT. It consumes all the rows before it, and its result replaces them.
type Nested struct{ Query *Query }

// Conditional is WHEN ... THEN ... ELSE .... For each row it runs the first branch whose condition is true.
type Conditional struct {
	Conditions []*Expr
	Branches   []Part // one more than Conditions if there is an ELSE
}

// Show is a SHOW command, which is a whole statement.
type Show struct {
	Subject Name   // in upper case and plural, such as INDEXES
	Filter  string // the words before the subject, in upper case, or the name of a database
	// Yield has no items for YIELD *. It is nil without YIELD.
	Yield  *Projection
	Where  *Expr       // only without YIELD
	Return *Projection // may be nil
}

func (*Let) clause()         {}
func (*Finish) clause()      {}
func (*Nested) clause()      {}
func (*Conditional) clause() {}
func (*Show) clause()        {}

// Search is the path selector of a pattern.
type Search uint8

// The path selectors.
const (
	EveryPath   Search = iota
	OneShortest        // the Count shortest paths
	AllShortest        // all paths of the Count shortest lengths
)

// Path is a path pattern. Hop i joins nodes i and i+1.
type Path struct {
	Name    Name
	Subpath Name // the variable inside the parentheses of a selector's pattern
	Search  Search
	Count   *Expr // the selector's k, a literal or a parameter; nil means 1
	// Function is set for shortestPath() and allShortestPaths(), whose search applies the WHERE predicate of their MATCH.
	Function bool
	Nodes    []*Element
	Hops     []*Hop
	Where    []*Expr // predicates of parenthesized path patterns
}

// Element is the content of a node or relationship pattern. Every part is optional.
type Element struct {
	Pos        errs.Pos
	Name       Name
	Labels     *Labels
	Properties *Expr // a Map
	Where      *Expr
}

// Unbounded is the Max of a hop with no upper bound.
const Unbounded = 1<<31 - 1

// Hop is a relationship pattern.
type Hop struct {
	Element
	Left, Right bool // the arrowheads
	Repeated    bool // it has * or a quantifier
	Min, Max    int
	// Group is the repeated part of a quantified path pattern. Element and the arrowheads are then those of its first hop.
	Group *Path
}

// LabelOp is the operation of a label expression.
type LabelOp uint8

// The operations of a label expression.
const (
	Label      LabelOp = iota // Name
	DynamicAll                // $(Expr) or $all(Expr)
	DynamicAny                // $any(Expr)
	AnyLabel                  // %
	NotLabel                  // !Args[0]
	AllOf                     // Args joined by & or :
	OneOf                     // Args joined by |
)

// Labels is an expression over labels or relationship types.
type Labels struct {
	Op   LabelOp
	Name Name
	Args []*Labels
	Expr *Expr // for a dynamic label, whose Name is its source text
}

// IsDynamic reports whether l, which may be nil, contains a dynamic label.
func (l *Labels) IsDynamic() bool {
	return l != nil && (l.Expr != nil || slices.ContainsFunc(l.Args, (*Labels).IsDynamic))
}

// Type is one alternative in a type predicate.
type Type struct {
	Kind    value.Kind
	NotNull bool
	Items   []Type // the alternatives for a list's items
}

// String returns the label expression in Cypher syntax.
func (l *Labels) String() string {
	args := make([]string, len(l.Args))
	for i, arg := range l.Args {
		if args[i] = arg.String(); arg.Op > l.Op {
			args[i] = "(" + args[i] + ")"
		}
	}
	switch l.Op {
	case DynamicAll, DynamicAny:
		return l.Name.Text
	case AnyLabel:
		return "%"
	case NotLabel:
		return "!" + args[0]
	case AllOf:
		return strings.Join(args, "&")
	case OneOf:
		return strings.Join(args, "|")
	}
	return value.QuoteName(l.Name.Text)
}
