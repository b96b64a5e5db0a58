package exec

import (
	"errors"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/types/vector"
)

type filter struct {
	*operatorBase
	predicate expr.Selector
	tentative bool
}

func (o *filter) push(b *vector.Batch) error {
	rows, err := o.predicate.Select(b)
	switch {
	case err == nil:
		o.selectRows(b, rows)
	case o.tentative && isRowError(err):
		o.passThrough(b)
	default:
		return err
	}
	return o.emitBatch()
}

// isRowError reports whether err depends on a row's values, and so might not occur for other rows.
func isRowError(err error) bool {
	return errors.Is(err, errs.Type) || errors.Is(err, errs.Argument) || errors.Is(err, errs.Arithmetic) || errors.Is(err, errs.Syntax)
}
