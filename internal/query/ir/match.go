package ir

import (
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Match is one MATCH clause. Its hops never share a relationship, except as Hop.RequiresUniqueness states.
// OPTIONAL MATCH is an optional Call around a Match. Conditions are Filters after it, unless a VarLength holds them.
type Match struct {
	Nodes []Node // each variable once
	Hops  []Hop
}

// Node is a node of a pattern. A label that is stored in a column, and so is not implied by Tables, is also tested by a Filter.
type Node struct {
	Var    Var
	Tables value.Tables
	// Bound means that Var was assigned before this Match. It is of type Node, and matches nothing if it is null.
	Bound bool
	Pos   errs.Pos
}

// Search selects which paths a variable-length hop matches.
type Search uint8

// The searches.
const (
	AllTrails Search = iota
	OneShortest
	AllShortest
)

// Unbounded is the Max of a hop with no upper bound.
const Unbounded = 1<<31 - 1

// Hop is a single or variable-length relationship between two nodes of a pattern.
type Hop struct {
	// Var is always a new variable. If the hop's name is already bound, a Filter equates the two.
	// It is a Rel, or for a variable-length hop a Path from From to To.
	Var       Var
	From, To  Var // left and right, as written
	Dir       Direction
	Tables    value.Tables
	VarLength *VarLength // nil for a single relationship
	// IsRepeatable means that the hop may match a relationship more than once. Its VarLength, if any, has a Pattern.
	IsRepeatable bool
	Pos          errs.Pos
}

// Direction is the direction of a hop's relationships, relative to its From node.
type Direction uint8

// The directions. Both matches a self-loop once.
const (
	Out Direction = 1 << iota
	In
	Both = Out | In
)

// Reverse returns the direction seen from the other end.
func (d Direction) Reverse() Direction { return d&Out<<1 | d&In>>1 }

// VarLength describes a variable-length hop. A shortest path is the shortest among those that satisfy all of its predicates;
// a Filter after the Match only removes paths that were already chosen.
type VarLength struct {
	Min, Max int
	Search   Search
	// MatchesCycles means that a shortest path with Min 1 from a node to itself is a shortest cycle. Otherwise there is none.
	MatchesCycles bool
	// RelPredicate, if not nil, must be true for each relationship, which it reads as RelVar.
	// NodePredicate, if not nil, must be true for each node, which it reads as NodeVar. It need not be evaluated for From and To,
	// which Filters test. Both may also read variables that were assigned before the Match.
	RelVar, NodeVar             Var
	RelPredicate, NodePredicate *Expr
	// PathPredicate, if not nil, must be true for a shortest path as a whole. It may read the variables of the Match,
	// except those of later shortest-path hops.
	PathPredicate *Expr
	// Pattern, if not nil, is the general path pattern that the path must match.
	Pattern *PathPattern

	// The optimizer sets the remaining fields.

	Length Var // if not zero, assigned the number of relationships
	// IsTentative means that later Filters imply RelPredicate and NodePredicate, so the search ignores their errors.
	IsTentative bool
	// Consecutive, if not nil, is implied by a later Filter. It only prunes the search, which ignores its errors.
	Consecutive *ConsecutiveEdgePredicate
}

// ConsecutiveEdgePredicate is a predicate on each pair of consecutive relationships of a path, in From-to-To order.
type ConsecutiveEdgePredicate struct {
	Pair  [2]Var
	Where *Expr // reads only Pair
}

// RequiresUniqueness reports whether h shares no relationship with the other hops of its Match that require it.
func (h Hop) RequiresUniqueness() bool { return !h.IsRepeatable && !h.IsShortestPath() }

// IsShortestPath reports whether h matches only shortest paths.
func (h Hop) IsShortestPath() bool { return h.VarLength != nil && h.VarLength.Search != AllTrails }
