package optimize

import "github.com/quivergraph/quiver/internal/query/ir"

const eliminateUniquenessCheck ruleName = "eliminate-uniqueness-check"

// eliminateUniquenessChecks removes each uniqueness pair of p whose hops cannot match the same relationship:
// their tables are disjoint, or unifying them requires a self-loop that no table has, or contradicts a <> predicate.
func (o *optimizer) eliminateUniquenessChecks(p *pattern) {
	if !o.isEnabled(eliminateUniquenessCheck) {
		return
	}
	var kept [][2]ir.Var
	for _, pair := range p.uniquenessPairs {
		a, b := p.hops[p.findHop(pair[0])], p.hops[p.findHop(pair[1])]
		overlap := len(a.Tables.Intersect(b.Tables)) > 0
		if o.isStopped() || overlap && (a.VarLength != nil || b.VarLength != nil || len(p.hops) > maxPatternSize ||
			len(o.unifyHops(p.withoutUniqueness(), pair)) > 0) {
			kept = append(kept, pair)
		} else {
			o.fireRule(eliminateUniquenessCheck)
		}
	}
	p.uniquenessPairs = kept
}
