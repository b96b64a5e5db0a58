package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

// ListParams returns, for each probe, the indexes of the parameters that it reads.
func (probes Probes) ListParams() [][]int {
	return mapSlice(probes, func(p selectivityRequest) (indexes []int) {
		exprs := append(slices.Clip(p.where), p.list)
		if p.seek != nil {
			exprs = append(exprs, p.seek.Value)
		}
		addParam := func(e *ir.Expr) bool {
			if e.Op == ir.Param && !slices.Contains(indexes, e.Index) {
				indexes = append(indexes, e.Index)
			}
			return false
		}
		for _, e := range exprs {
			if e != nil {
				e.Has(addParam)
			}
		}
		return indexes
	})
}
