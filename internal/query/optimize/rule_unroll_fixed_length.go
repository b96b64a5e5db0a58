package optimize

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

const unrollFixedLength ruleName = "unroll-fixed-length"

// maxUnrolledLength is the maximum length of a variable-length hop that is unrolled.
const maxUnrolledLength = 4

// unrollHop rewrites a short fixed-length hop h as single hops, which support counting and multiway joins. Its path must not be in read.
func (o *optimizer) unrollHop(p *pattern, h ir.Hop, read varSet) []ir.Hop {
	c := h.VarLength
	if c == nil || h.IsShortestPath() || c.Min != c.Max || c.Min < 1 || c.Min > maxUnrolledLength || c.RelPredicate != nil ||
		c.NodePredicate != nil || c.Pattern != nil ||
		read[h.Var] || read[c.Length] || len(p.nodes) > maxPatternSize || !o.fireRule(unrollFixedLength) {
		return []ir.Hop{h}
	}
	hops := make([]ir.Hop, c.Min)
	from := h.From
	for i := range hops {
		to := h.To
		if i < len(hops)-1 {
			to = o.newVar("", value.Type{Kind: value.Node, Tables: o.Graph.AllNodes()})
			p.nodes = append(p.nodes, ir.Node{Var: to, Tables: o.Graph.AllNodes()})
		}
		hops[i] = ir.Hop{Var: o.newVar("", value.Type{Kind: value.Rel, Tables: h.Tables}), From: from, To: to, Dir: h.Dir, Tables: h.Tables}
		from = to
	}
	return hops
}
