package quiver

import (
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/exec"
	"github.com/quivergraph/quiver/internal/query/syntax"
)

// Result streams a query's output, either as Arrow batches (it is an [array.RecordReader]) or as [Result.Rows].
// A slow reader applies backpressure to the query. One goroutine reads a result; any may close it.
type Result struct {
	*cursor
	schema          *arrow.Schema
	notices         []string
	isPlan          bool
	querySchema     *arrow.Schema // differs from schema if isPlan
	extraReferences atomic.Int64  // references beyond the first
	cleanup         runtime.Cleanup
}

var _ array.RecordReader = (*Result)(nil)

// cursor is the reader's position in a stream.
type cursor struct {
	stream *stream

	mu            sync.Mutex
	batch         arrow.RecordBatch
	err           error
	ended, closed bool
}

var errResultClosed = errs.New(errs.Closed, "the result was closed before its end")

func newResult(s *stream, program *exec.Program) *Result {
	s.batches = make(chan arrow.RecordBatch, maxBufferedBatches)
	r := &Result{cursor: &cursor{stream: s}, schema: program.Schema(), querySchema: program.Schema(), notices: program.Notices()}
	if program.Mode() != syntax.Run {
		r.schema, r.isPlan = planSchema, true
	} else if s.converter != nil {
		r.schema = s.converter.Schema()
	}
	return r
}

func (r *Result) closeWhenUnreachable() {
	// Closing waits for the workers, which the goroutine that runs cleanups must not do.
	r.cleanup = runtime.AddCleanup(r, func(c *cursor) { go c.close() }, r.cursor)
}

// Schema returns the Arrow schema of every batch. It depends on the query, its parameters and the graph, never on the data.
func (r *Result) Schema() *arrow.Schema { return r.schema }

// Columns returns the columns' names.
func (r *Result) Columns() []string { return listFieldNames(r.schema) }

// QueryColumns returns the names of the columns that the query has without EXPLAIN or PROFILE.
func (r *Result) QueryColumns() []string { return listFieldNames(r.querySchema) }

func listFieldNames(schema *arrow.Schema) []string {
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = schema.Field(i).Name
	}
	return names
}

// Notices returns warnings about the query, such as why a pattern cannot match in this schema.
func (r *Result) Notices() []string { return slices.Clone(r.notices) }

// IsPlan reports whether the query began with EXPLAIN or PROFILE, so that the one value is a plan's text.
func (r *Result) IsPlan() bool { return r.isPlan }

// Next waits for the next batch, and reports whether there is one. After false, check [Result.Err].
func (r *Result) Next() bool { return r.advance(true) }

// advance moves to the next batch, which it converts to the result's schema if convert is set.
func (r *Result) advance(convert bool) bool {
	batch, hasBatch := <-r.stream.batches
	if hasBatch && convert {
		var err error
		if batch, err = r.stream.convertBatch(batch); err != nil {
			r.fail(err)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.setBatch(batch)
	switch {
	case r.ended:
	case r.closed:
		r.setBatch(nil)
		r.ended, r.err = true, toPublicError(errResultClosed, "")
	case !hasBatch:
		r.ended, r.err = true, r.stream.failure
		r.cleanup.Stop()
	}
	return !r.ended
}

// fail ends the result with err, and stops the query.
func (r *Result) fail(err error) {
	r.mu.Lock()
	if !r.ended {
		r.ended, r.err = true, toPublicError(err, "")
	}
	r.mu.Unlock()
	r.Close()
}

// setBatch makes batch the current batch, and releases the previous one.
func (c *cursor) setBatch(batch arrow.RecordBatch) {
	// Releasing a batch on Go's heap would free nothing, and would break a reader that is racing with Close.
	if c.batch != nil && c.stream.mem != nil {
		c.batch.Release()
	}
	c.batch = batch
}

// RecordBatch returns the batch that Next moved to. To use it after the next call of Next, or after the result
// is closed or unreachable, retain it.
func (r *Result) RecordBatch() arrow.RecordBatch {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.batch
}

// Record is the older name of [Result.RecordBatch], which [array.RecordReader] requires.
func (r *Result) Record() arrow.RecordBatch { return r.RecordBatch() }

// Err returns the error that made Next return false, or nil at the end of a complete result.
func (r *Result) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// Rows yields the remaining rows as Go values, of the types that [Values] lists, and then closes the result.
// An error is the last thing that it yields. The rows are the caller's to keep.
func (r *Result) Rows() iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		defer r.Close()
		for r.advance(false) {
			rows, err := r.readRows()
			if err != nil {
				yield(nil, err)
				return
			}
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
		}
		if err := r.Err(); err != nil {
			yield(nil, err)
		}
	}
}

func (r *Result) readRows() ([][]any, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.batch == nil {
		return nil, nil // closed concurrently, which the next advance reports
	}
	return BatchRows(r.batch)
}

// Collect returns all the remaining rows, and closes the result.
func (r *Result) Collect() ([][]any, error) {
	var rows [][]any
	for row, err := range r.Rows() {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// Close stops the query, waits for its workers and frees what it holds. It always returns nil, and may be called again.
// An unreachable result is closed by the garbage collector.
func (r *Result) Close() error {
	r.cleanup.Stop()
	r.close()
	runtime.KeepAlive(r)
	return nil
}

func (c *cursor) close() {
	c.mu.Lock()
	c.closed = true
	c.setBatch(nil)
	c.mu.Unlock()
	c.stream.cancel(errResultClosed)
	for batch := range c.stream.batches {
		batch.Release()
	}
}

// Retain adds a reference to the result.
func (r *Result) Retain() { r.extraReferences.Add(1) }

// Release drops a reference. Dropping the last one closes the result.
func (r *Result) Release() {
	if r.extraReferences.Add(-1) < 0 {
		r.Close()
	}
}
