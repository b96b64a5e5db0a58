package plan

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Bound is a closed range of a property. Low and High read no variable, and nil means unbounded.
type Bound struct {
	Property  string
	Low, High *ir.Expr
}

// GetEnds returns Low and High.
func (b Bound) GetEnds() [2]*ir.Expr { return [2]*ir.Expr{b.Low, b.High} }

// PruneRows returns the row ranges, of a table with rowCount rows, that may satisfy bounds.
// evaluate returns the value of bounds[bound].GetEnds()[end], which is not nil, or null if it is unknown.
func PruneRows(
	lease *source.Lease, bounds []Bound, rowCount int, getColumn func(string) *source.Column, evaluate func(bound, end int) value.Value,
) []source.Range {
	evaluated := make([]source.Bound, len(bounds))
	for i, bound := range bounds {
		column := getColumn(bound.Property)
		if column == nil {
			return nil
		}
		var ends [2]value.Value
		for k, end := range bound.GetEnds() {
			if end != nil {
				ends[k] = evaluate(i, k)
			}
		}
		evaluated[i] = source.Bound{Column: column, Low: ends[0], High: ends[1]}
	}
	return source.PruneRows(lease, rowCount, evaluated)
}
