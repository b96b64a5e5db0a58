package exec

import (
	"github.com/quivergraph/quiver/internal/compute/aggregate"
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// distinct streams the first row of each key.
type distinct struct {
	*operatorBase
	seen *aggregate.Distinct
	vars []ir.Var
	keys []*vector.Vector
}

// distinctState is the set of keys that the workers share. Exactly one field is not nil.
type distinctState struct {
	bitmap *hashtable.Union
	hashed *aggregate.Distinct
}

func (d distinctState) release() {
	if d.bitmap != nil {
		d.bitmap.Reset()
	} else {
		d.hashed.Reset(nil)
	}
}

func newDistinct(s *operatorBase, op *plan.Distinct) operator {
	vars, specs := splitKeys(op.Keys)
	shared := getPipelineState(s, func() distinctState {
		if bitmap := newDistinctBitmap(s, vars, specs); bitmap != nil {
			return distinctState{bitmap: bitmap}
		}
		return distinctState{hashed: aggregate.NewDistinct(specs, s.getEstimatedRows(), len(s.workerPipelines))}
	}, distinctState.release)
	if shared.bitmap != nil {
		return &bitmapDistinct{operatorBase: s, vars: vars, set: shared.bitmap}
	}
	return &distinct{operatorBase: s, vars: vars, seen: shared.hashed}
}

func (o *distinct) open() error {
	o.seen.Reset(o.run.memory)
	return nil
}

func (o *distinct) push(b *vector.Batch) error {
	o.keys = appendColumns(b, o.vars, o.keys[:0])
	rows, err := o.seen.SelectNew(o.workerIndex, b.Len, o.keys)
	if err != nil {
		return err
	}
	o.selectRows(b, rows)
	o.out.Multiplicities = nil
	return o.emitBatch()
}
