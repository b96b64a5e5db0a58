package plan

import (
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// PatternSearch matches a general path pattern in the product of the graph and the pattern's automaton.
// Its PathSearch holds the variables, the length bounds and the selector; the routes there only over-approximate the pattern's.
type PatternSearch struct {
	PathSearch
	// Segments are in the order of the depth-first search, which starts at To if TracesBack, and otherwise at From.
	Segments     []PatternSegment
	Tables       value.Tables // the tables of From and of every node that a step can reach
	End          *CountTree   // the filter on end nodes, for a selector whose To is not assigned
	IsRepeatable bool         // a path may repeat a relationship
	// IsDistanceExact means that every shortest walk in the product graph between two different nodes is a match.
	IsDistanceExact bool
}

// PatternSegment is an ir.Segment in the direction of the depth-first search. Step i leads from node i to node i+1.
type PatternSegment struct {
	Min, Max      int
	Nodes         []ir.Node
	Steps         []PatternStep
	NodePredicate *ir.Expr // of a segment with no steps; may be nil
}

// PatternStep is one relationship of a PatternSegment. Its predicates may be nil.
type PatternStep struct {
	Traversal
	ReverseRoutes []Route
	// LocalPredicate reads, of the segment's variables, only From, Rel and To. SpanningPredicate also reads earlier steps.
	LocalPredicate, SpanningPredicate *ir.Expr
}

// HasSelector reports whether o emits only the shortest paths for each pair of end nodes.
func (o *PatternSearch) HasSelector() bool { return o.VarLength.Search != ir.AllTrails }

// TracesBack reports whether the depth-first search runs from To to From, guided by the distances of a breadth-first search from From.
func (o *PatternSearch) TracesBack() bool { return o.HasSelector() || o.IsEndBound }

// ListInputVars returns the input variables that the predicates of o read.
func (o *PatternSearch) ListInputVars() []ir.Var {
	vars := slices.DeleteFunc(o.OuterVars(), func(v ir.Var) bool { return v == o.To && !o.IsEndBound })
	slices.Sort(vars)
	return slices.Compact(vars)
}

func (o *PatternSearch) recordUsage(u *usage) {
	u.read(o.From)
	u.read(o.ListInputVars()...)
	u.assign(o.Rel, o.Length)
	if o.IsEndBound {
		u.read(o.To)
	} else {
		u.assign(o.To)
	}
	u.exprs = append(u.exprs, o.VarLength.Pattern.ListPredicates()...)
	o.End.addPredicates(u)
}

func (o *PatternSearch) describe(p *printer) string {
	return "PatternSearch " + p.formatPathSearch(&o.PathSearch) + p.formatPathPattern(o.VarLength) +
		choose(o.IsRepeatable, " (repeatable)", "") + p.formatCountTree(o.End) + p.formatFetchedProperties(o, o.To)
}

// formatPathPattern formats the selector and the segments of c. It returns "" if c is nil or has no general path pattern.
func (p *printer) formatPathPattern(c *ir.VarLength) string {
	if c == nil || c.Pattern == nil {
		return ""
	}
	var text strings.Builder
	if text.WriteString(" as"); c.Search != ir.AllTrails {
		count := "1"
		if c.Pattern.Count != nil {
			count = p.formatExpr(c.Pattern.Count)
		}
		text.WriteString(" SHORTEST " + count + choose(c.Search == ir.AllShortest, " GROUPS", ""))
	}
	for _, segment := range c.Pattern.Segments {
		text.WriteString(" {" + p.formatPattern(&ir.Match{Nodes: segment.Nodes, Hops: segment.Hops}))
		for _, predicate := range segment.Predicates {
			text.WriteString(p.formatWhere(predicate))
		}
		text.WriteString("}" + choose(len(segment.Hops) > 0, formatLengthBounds(&ir.VarLength{Min: segment.Min, Max: segment.Max}), ""))
	}
	return text.String()
}
