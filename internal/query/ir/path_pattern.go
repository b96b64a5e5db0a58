package ir

import "slices"

// PathPattern is a general path pattern: a concatenation of segments. The hop that holds it over-approximates it:
// the hop's Dir, Tables and length bounds admit every path that the pattern matches.
//
// With one segment, the hop's variable is the path. With several it is a list of paths: the entire path, then each segment's part.
type PathPattern struct {
	Segments []Segment
	// Count is the k of a selector: the number of paths under OneShortest, and of distinct lengths under AllShortest.
	// It reads no variable, and nil means 1.
	Count *Expr
}

// Segment is a chain of single hops that repeats from Min to Max times. Hop i joins nodes i and i+1.
// A segment with no hops tests one node, and its bounds are zero.
type Segment struct {
	Min, Max int
	Nodes    []Node
	Hops     []Hop
	// Predicates must be true for each repetition. They read its nodes and hops, and variables assigned before the Match.
	Predicates []*Expr
}

// Vars returns the variables of one repetition. They are in scope only in s.Predicates.
func (s *Segment) Vars() []Var { return Assigns(&Match{Nodes: s.Nodes, Hops: s.Hops}) }

// Reads calls visit for each free variable of the predicates of p, which may be nil.
func (p *PathPattern) Reads(visit func(Var)) {
	if p == nil {
		return
	}
	for _, segment := range p.Segments {
		local := segment.Vars()
		for _, predicate := range segment.Predicates {
			predicate.Reads(func(v Var) {
				if !slices.Contains(local, v) {
					visit(v)
				}
			})
		}
	}
}

// ListPredicates returns the predicates of all segments of p, which may be nil.
func (p *PathPattern) ListPredicates() (predicates []*Expr) {
	if p != nil {
		for _, segment := range p.Segments {
			predicates = append(predicates, segment.Predicates...)
		}
	}
	return predicates
}

// ComputeLengthBounds returns the minimum and the maximum number of relationships in a match of p. Both saturate at Unbounded.
func (p *PathPattern) ComputeLengthBounds() (minLength, maxLength int) {
	var low, high int64
	for _, segment := range p.Segments {
		low += int64(segment.Min) * int64(len(segment.Hops))
		high += int64(segment.Max) * int64(len(segment.Hops))
	}
	return int(min(low, Unbounded)), int(min(high, Unbounded))
}

func (p *PathPattern) validate(inScope func(Var) bool) error {
	if p == nil {
		return nil
	}
	for _, segment := range p.Segments {
		if err := validateExprs(extendScope(inScope, segment.Vars()...), segment.Predicates...); err != nil {
			return err
		}
	}
	return nil
}
