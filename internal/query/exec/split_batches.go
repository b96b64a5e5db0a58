package exec

import "github.com/quivergraph/quiver/internal/types/vector"

// splitBatches emits its input in batches of at most maxRows rows.
type splitBatches struct {
	*operatorBase
	maxRows int
	view    batchView
}

func (o *splitBatches) push(b *vector.Batch) error {
	for from := 0; from < b.Len; from += o.maxRows {
		if err := o.pushToStep(o.stepIndex+1, o.view.sliceBatch(b, o.passThroughVars, from, min(from+o.maxRows, b.Len))); err != nil {
			return err
		}
	}
	return nil
}
