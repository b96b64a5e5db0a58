package quiver

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/query/arrowresult"
	"github.com/quivergraph/quiver/internal/query/exec"
	"github.com/quivergraph/quiver/internal/query/plancache"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

var planSchema = arrow.NewSchema([]arrow.Field{{Name: "plan", Type: arrow.BinaryTypes.String, Nullable: true}}, nil)

// maxBufferedBatches is the number of batches that a query may produce ahead of its reader.
const maxBufferedBatches = exec.MaxInlineBatches

// stream is the producer's side of a result. It does not point to the Result, so that an unreachable
// Result can be garbage collected while the query runs.
type stream struct {
	call
	query    string
	prepared plancache.Prepared
	mem      memory.Allocator
	sink     func(arrow.RecordBatch) error

	isLossless bool
	converter  *arrowresult.Converter // nil if batches need no conversion

	batches chan arrow.RecordBatch // not converted yet
	failure error                  // set before batches is closed
}

func (s *stream) produceBatches() { s.finish(s.run()) }

// prepareFinalProgram replaces a provisional program, which has the same schema, with the one for this text and these values.
func (s *stream) prepareFinalProgram() (err error) {
	params := s.prepared.Params
	s.prepared, err = s.plans.Prepare(s.ctx, plancache.Request{
		Text: s.query, BindParams: func([]string) (map[string]value.Value, error) { return params, nil },
	})
	return err
}

func (s *stream) createConverter() (err error) {
	defer errs.Recover(&err)
	if program := s.prepared.Program; !s.isLossless && program.Mode() == syntax.Run {
		s.converter = program.NewConverter(s.prepared.Params)
	}
	return nil
}

// tryRunInline runs a short query to completion on the calling goroutine, which is faster than a hand-off to another.
// If the run exceeds the inline limits, or a provisional program fails, it discards the batches and returns false,
// and the query can be restarted.
func (r *Result) tryRunInline() bool {
	s := r.stream
	program, isProvisional := s.prepared.Program, s.prepared.IsProvisional
	if r.isPlan || !isProvisional && program.LastRunClass() < exec.FasterThanHandOff {
		return false
	}
	err := program.RunInline(s.ctx, s.prepared.Params, s.newOutput(s.enqueueBatch))
	mustRestart := errors.Is(err, exec.ErrInlineLimitExceeded) || isProvisional && err != nil
	for (mustRestart || s.sink != nil) && len(s.batches) > 0 {
		if batch := <-s.batches; err == nil {
			err = s.emit(s.ctx, batch)
		} else {
			batch.Release()
		}
	}
	if mustRestart {
		return false
	}
	if s.finish(err); s.mem != nil {
		r.closeWhenUnreachable()
	}
	return true
}

func (s *stream) finish(err error) {
	if err != nil {
		s.failure = toPublicError(err, s.query)
	}
	s.prepared = plancache.Prepared{} // a retained result must not retain the snapshot
	s.end()
	close(s.batches)
}

func (s *stream) getAllocator() memory.Allocator {
	if s.mem == nil {
		return goAllocator
	}
	return s.mem
}

func (s *stream) newOutput(emit exec.EmitFunc) exec.Output {
	return exec.Output{Allocator: s.getAllocator(), Converter: s.converter, Emit: emit, Cancel: s.cancel}
}

func (s *stream) run() (err error) {
	defer errs.Recover(&err)
	program, params := s.prepared.Program, s.prepared.Params
	if program.Mode() == syntax.Run {
		return program.Run(s.ctx, params, s.newOutput(s.emit))
	}
	plan, err := s.formatPlan(program, params, program.Mode())
	if err != nil {
		return err
	}
	builder := array.NewRecordBuilder(s.getAllocator(), planSchema)
	defer builder.Release()
	builder.Field(0).(*array.StringBuilder).Append(plan)
	return s.emit(s.ctx, builder.NewRecordBatch())
}

var goAllocator = memory.NewGoAllocator()

// emit passes an unconverted batch, which it owns, to the sink or to the result.
func (s *stream) emit(ctx context.Context, batch arrow.RecordBatch) (err error) {
	if s.sink == nil {
		return s.enqueueBatch(ctx, batch)
	}
	defer errs.Recover(&err)
	if batch, err = s.convertBatch(batch); err != nil {
		return err
	}
	defer batch.Release()
	if err := s.sink(batch); err != nil {
		return errs.New(errs.Canceled, "the sink stopped the query: %w", err)
	}
	return nil
}

// convertBatch takes ownership of an unconverted batch, and returns it with the types of the result's schema.
func (s *stream) convertBatch(batch arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
	if s.converter == nil {
		return batch, nil
	}
	defer errs.Recover(&err)
	defer batch.Release()
	return s.converter.Convert(batch, s.getAllocator())
}

func (s *stream) enqueueBatch(ctx context.Context, batch arrow.RecordBatch) error {
	select {
	case s.batches <- batch: // a fast path, since ctx.Done allocates a channel
		return nil
	default:
	}
	defer parallel.ReleaseSlot(ctx)() // the reader may be arbitrarily slow
	select {
	case s.batches <- batch:
		return nil
	case <-ctx.Done():
		batch.Release()
		return errs.CheckCanceled(ctx)
	}
}
