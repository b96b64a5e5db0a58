package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// maxUnrolledPatternLength is the maximum number of relationships in a quantified path pattern that is unrolled.
const maxUnrolledPatternLength = 8

// canUnrollPattern reports whether h is a quantified path pattern of m whose every repetition count can be rewritten as single hops.
// A shortest-path hop prevents it, because its predicate may read the path of h.
func canUnrollPattern(m *ir.Match, h ir.Hop) bool {
	c := h.VarLength
	return c != nil && c.Pattern != nil && c.Min <= c.Max && c.Max >= 1 && c.Max <= maxUnrolledPatternLength &&
		c.RelPredicate == nil && c.NodePredicate == nil && len(m.Nodes)+c.Max <= maxPatternSize &&
		!slices.ContainsFunc(m.Hops, ir.Hop.IsShortestPath) && !isVolatile(m)
}

// listFixedRepetitions returns a copy of c, which has one segment, for each of its repetition counts.
func listFixedRepetitions(c *ir.VarLength) (variants []*ir.VarLength) {
	for count := c.Pattern.Segments[0].Min; count <= c.Pattern.Segments[0].Max; count++ {
		fixed, segment := *c, c.Pattern.Segments[0]
		segment.Min, segment.Max = count, count
		fixed.Pattern = &ir.PathPattern{Segments: []ir.Segment{segment}}
		fixed.Min, fixed.Max = fixed.Pattern.ComputeLengthBounds()
		variants = append(variants, &fixed)
	}
	return variants
}

// proposeRepetitionUnion rewrites the leading MATCH clauses and filters as a union over the repetition counts of a short quantified
// path pattern among them, where that is cheaper. It returns nil if there are several such patterns, whose unions would multiply.
func (o *optimizer) proposeRepetitionUnion(pb *planBuilder, clauses []ir.Clause, required []requiredProperties) []ir.Clause {
	const maxClauseCount = 32
	var match *ir.Match
	var hopIndex, patternCount, clauseCount int
	for ; clauseCount < min(len(clauses), maxClauseCount); clauseCount++ {
		m, isMatch := clauses[clauseCount].(*ir.Match)
		if _, isFilter := clauses[clauseCount].(*ir.Filter); !isMatch && !isFilter || isVolatile(clauses[clauseCount]) {
			break
		}
		for k := 0; isMatch && k < len(m.Hops); k++ {
			if h := m.Hops[k]; canUnrollPattern(m, h) && h.VarLength.Min < h.VarLength.Max {
				match, hopIndex, patternCount = m, k, patternCount+1
			}
		}
	}
	if patternCount != 1 {
		return nil
	}
	return o.proposeVariantUnion(pb, clauses, required, clauseCount, match, hopIndex, listFixedRepetitions(match.Hops[hopIndex].VarLength))
}

// unrollPathPatterns rewrites each short quantified path pattern that has one repetition count as single hops,
// which take part in join ordering and support counting. Its predicates become Filters, and its path a Project.
func (o *optimizer) unrollPathPatterns(clauses []ir.Clause, _ varSet) (_ []ir.Clause, applied bool) {
	for i := 0; i < len(clauses); i++ {
		for m, ok := clauses[i].(*ir.Match); ok; m = clauses[i].(*ir.Match) {
			k := slices.IndexFunc(m.Hops, func(h ir.Hop) bool { return canUnrollPattern(m, h) && h.VarLength.Min == h.VarLength.Max })
			if k < 0 {
				break
			}
			clauses, applied = slices.Replace(clauses, i, i+1, o.unrollPathPattern(m, k)...), true
		}
	}
	return clauses, applied
}

// unrollPathPattern returns the clauses that are equivalent to m, with hop k unrolled. The first is a Match.
func (o *optimizer) unrollPathPattern(m *ir.Match, k int) []ir.Clause {
	h := m.Hops[k]
	segment, unrolled := h.VarLength.Pattern.Segments[0], &ir.Match{Nodes: slices.Clone(m.Nodes)}
	restrictTables := func(v ir.Var, tables value.Tables) {
		node := &unrolled.Nodes[slices.IndexFunc(unrolled.Nodes, func(n ir.Node) bool { return n.Var == v })]
		node.Tables = node.Tables.Intersect(tables)
	}
	var hops []ir.Hop
	clauses, pathElements, from := []ir.Clause{unrolled}, []*ir.Expr{o.ref(h.From)}, h.From
	for range segment.Min {
		restrictTables(from, segment.Nodes[0].Tables)
		renamed := [][2]ir.Var{{segment.Nodes[0].Var, from}}
		for j, step := range segment.Hops {
			to, tables := h.To, segment.Nodes[j+1].Tables
			if len(hops) < h.VarLength.Min-1 {
				to = o.newVar("", value.Type{Kind: value.Node, Tables: tables})
				unrolled.Nodes = append(unrolled.Nodes, ir.Node{Var: to, Tables: tables})
			}
			restrictTables(to, tables)
			rel := o.newVar("", value.Type{Kind: value.Rel, Tables: step.Tables})
			renamed = append(renamed, [2]ir.Var{step.Var, rel}, [2]ir.Var{step.To, to})
			step.Var, step.From, step.To, step.IsRepeatable = rel, from, to, h.IsRepeatable
			hops, pathElements, from = append(hops, step), append(pathElements, o.ref(rel), o.ref(to)), to
		}
		for _, predicate := range segment.Predicates {
			for _, pair := range renamed {
				predicate = ir.RenameVar(predicate, pair[0], pair[1])
			}
			clauses = append(clauses, &ir.Filter{Predicate: predicate})
		}
	}
	unrolled.Hops = slices.Concat(m.Hops[:k], hops, m.Hops[k+1:])
	clauses = append(clauses, &ir.Project{Var: h.Var, Expr: &ir.Expr{Op: ir.MakePath, Type: value.Of(value.Path), Args: pathElements}})
	if length := h.VarLength.Length; length != 0 {
		count := &ir.Expr{Op: ir.Const, Type: value.Of(value.Int), Value: value.OfInt(int64(len(hops)))}
		clauses = append(clauses, &ir.Project{Var: length, Expr: count})
	}
	return clauses
}
