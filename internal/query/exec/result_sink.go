package exec

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/query/arrowresult"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// resultSink is the sink of the root pipeline. It coalesces small batches, since each Arrow batch has a fixed cost.
type resultSink struct {
	*operatorBase
	writer     *arrowresult.Writer
	columns    []*vector.Vector
	pending    vector.Columns
	hasWritten bool
	captured   *arrow.RecordBatch // if not nil, it receives the next batch in place of the run's output
}

func newResultSink(s *operatorBase) operator {
	return &resultSink{operatorBase: s, writer: arrowresult.NewWriter(s.run.graph, s.run.schema, s.run.types)}
}

func (o *resultSink) release() {
	o.pending.Release()
	o.hasWritten = false
}

func (o *resultSink) push(b *vector.Batch) error {
	if len(o.plan.Out) == 0 { // FINISH or a void procedure
		return nil
	}
	o.columns = appendColumns(b, o.plan.Out, o.columns[:0])
	minBatchRows := o.run.batchSize / 2
	// The first batch is not delayed: most results have only one, and the reader is waiting.
	if !o.hasWritten || o.captured != nil || o.pending.Len == 0 && b.Len >= minBatchRows {
		return o.writeBatch(o.columns, b.Len)
	}
	o.pending.Append(o.columns, nil, b.Len)
	if o.pending.Len < minBatchRows && o.pending.Bytes(0) < minChargedBytes {
		return nil
	}
	return o.flush()
}

func (o *resultSink) flush() error {
	if o.pending.Len == 0 {
		return nil
	}
	defer o.pending.Truncate(0)
	return o.writeBatch(o.pending.Vectors, o.pending.Len)
}

func (o *resultSink) writeBatch(columns []*vector.Vector, n int) error {
	if o.hasWritten = true; o.run.emittedCount.Add(1) > MaxInlineBatches && o.run.isInline {
		return ErrInlineLimitExceeded
	}
	o.writer.SetConverter(o.run.output.Converter)
	batch, err := o.writer.Write(o.run.reader, o.run.output.Allocator, columns, n)
	if err != nil {
		return err
	}
	if o.captured != nil {
		*o.captured = batch
		return nil
	}
	return o.run.output.Emit(o.run.ctx, batch)
}

func (o *resultSink) finish() error {
	for _, wp := range o.workerPipelines {
		if wp != nil {
			if err := wp.operators[o.stepIndex].(*resultSink).flush(); err != nil {
				return err
			}
		}
	}
	return nil
}
