package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// relUniquenessCheck tests that no relationship occurs twice in hops, each of which is a relationship or a variable-length path.
type relUniquenessCheck struct {
	hops   []*ir.Expr
	rels   []int64
	result vector.Vector
}

func (d *relUniquenessCheck) Eval(b *vector.Batch) (*vector.Vector, error) {
	d.result.Reset(vector.Bools, b.Len)
	for row := range b.Len {
		d.rels = d.rels[:0]
		for _, hop := range d.hops {
			if v := b.Cols[hop.Var].Value(row); v.Kind() == value.Rel {
				d.rels = append(d.rels, v.Rel())
			} else {
				_, rels := v.Path()
				d.rels = append(d.rels, rels...)
			}
		}
		slices.Sort(d.rels)
		d.result.Bools[row] = len(slices.Compact(d.rels)) == len(d.rels)
	}
	return &d.result, nil
}
