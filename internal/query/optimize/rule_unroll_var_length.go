package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

// proposeUnrolledUnion rewrites a short variable-length hop as the union of its fixed lengths, where that is cheaper.
// Each length is then unrolled, so that it supports counting and multiway joins.
func (o *optimizer) proposeUnrolledUnion(pb *planBuilder, clauses []ir.Clause, required []requiredProperties) []ir.Clause {
	if pb.preservesOrder || !o.isEnabled(unrollFixedLength) {
		return nil
	}
	if proposal := o.proposeRepetitionUnion(pb, clauses, required); proposal != nil {
		return proposal
	}
	m := clauses[0].(*ir.Match)
	k := slices.IndexFunc(m.Hops, func(h ir.Hop) bool { return h.VarLength != nil })
	if k < 0 {
		return nil
	}
	variants := listFixedLengths(m.Hops[k], required[1])
	if len(variants) < 2 || isVolatile(m) || slices.ContainsFunc(m.Hops[k+1:], func(h ir.Hop) bool { return h.VarLength != nil }) {
		return nil
	}
	clauseCount := 1
	for ; clauseCount < len(clauses); clauseCount++ {
		if filter, ok := clauses[clauseCount].(*ir.Filter); !ok || !o.isMovable(filter.Predicate) {
			break
		}
	}
	// A following MATCH or filter, which would be outside the union, may be what makes the pattern selective.
	if clauseCount < len(clauses) {
		switch clauses[clauseCount].(type) {
		case *ir.Match, *ir.Filter:
			return nil
		}
	}
	return o.proposeVariantUnion(pb, clauses, required, clauseCount, m, k, variants)
}

// proposeVariantUnion returns clauses with the first clauseCount replaced by their union over variants of hop k of m,
// which is one of them, or nil if that is not cheaper.
func (o *optimizer) proposeVariantUnion(pb *planBuilder, clauses []ir.Clause, required []requiredProperties, clauseCount int,
	m *ir.Match, k int, variants []*ir.VarLength) []ir.Clause {
	baselineCost := o.estimateClauses(pb, clauses[:clauseCount], required[clauseCount])
	if !o.isCheaper(minAlternativeCost, baselineCost) {
		return nil
	}
	body := &ir.Body{Out: filterLive(slices.Concat(mapSlice(clauses[:clauseCount], ir.Assigns)...), required[clauseCount])}
	for _, fixed := range variants {
		variant := &ir.Match{Nodes: m.Nodes, Hops: slices.Clone(m.Hops)}
		variant.Hops[k].VarLength = fixed
		part := &ir.Part{Clauses: slices.Clone(clauses[:clauseCount]), Out: body.Out}
		part.Clauses[slices.Index(clauses, ir.Clause(m))] = variant
		body.Parts = append(body.Parts, part)
	}
	union := []ir.Clause{&ir.Call{Body: body}}
	if !o.isCheaper(1.25*o.estimateClauses(pb, union, required[clauseCount]), baselineCost) {
		return nil
	}
	return append(union, clauses[clauseCount:]...)
}

// listFixedLengths returns a fixed-length copy of h.VarLength for each of its lengths, or nil if they cannot be unrolled.
// req describes the clauses after its MATCH.
func listFixedLengths(h ir.Hop, req requiredProperties) (variants []*ir.VarLength) {
	c := h.VarLength
	if h.IsShortestPath() || c.Pattern != nil || c.Min < 1 || c.Max > maxUnrolledLength || c.RelPredicate != nil || c.NodePredicate != nil ||
		req.live[h.Var] || req.live[c.Length] || c.Min == 1 && !req.needsDuplicates {
		return nil
	}
	for length := c.Min; length <= c.Max; length++ {
		fixed := *c
		fixed.Min, fixed.Max = length, length
		variants = append(variants, &fixed)
	}
	return variants
}
