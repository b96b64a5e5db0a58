package graph

import (
	"context"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// scanBatchRows is the number of rows processed between two cancellation checks.
const scanBatchRows = 1 << 14

type span struct{ from, to int }

// findChangedSpans returns the ranges of [0, rows) that the runs in unchanged do not cover.
func findChangedSpans(unchanged []source.Run, rows int) (spans []span) {
	row := 0
	for _, run := range unchanged {
		if run.To > row {
			spans = append(spans, span{row, run.To})
		}
		row = run.To + run.Len
	}
	if rows > row {
		spans = append(spans, span{row, rows})
	}
	return spans
}

func countRunRows(unchanged []source.Run) (rows int) {
	for _, run := range unchanged {
		rows += run.Len
	}
	return rows
}

// areAllRowsUnchanged reports whether the runs in unchanged cover all rows of both before and after.
func areAllRowsUnchanged(unchanged []source.Run, before, after *source.Table) bool {
	return len(unchanged) > 0 && before.Rows() == after.Rows() && countRunRows(unchanged) == after.Rows()
}

// scan is one parallel pass over some columns of a table.
type scan struct {
	task      string // the name passed to Options.Progress; empty disables reporting
	table     *source.Table
	columns   []*source.Column
	unchanged []source.Run // rows to skip
	// lease, if set, reads through the column cache. Otherwise the scan caches nothing.
	lease *source.Lease
	// borrowsStrings means that the visitor retains no string: see source.Table.ScanBorrowed.
	borrowsStrings bool
}

func (s scan) run(ctx context.Context, o *Options, visit source.ScanVisitor) error {
	var done atomic.Int64
	total := int64(s.table.Rows() - countRunRows(s.unchanged))
	report := func(worker, first int, columns []*vector.Vector) error {
		err := visit(worker, first, columns)
		if o.Progress != nil && s.task != "" {
			o.Progress(s.task, done.Add(int64(columns[0].Len)), total)
		}
		return err
	}
	for _, gap := range findChangedSpans(s.unchanged, s.table.Rows()) {
		var err error
		switch {
		case s.lease != nil:
			err = s.runCached(ctx, o.Threads, gap, report)
		case s.borrowsStrings:
			err = s.table.ScanBorrowed(ctx, o.Threads, s.columns, gap.from, gap.to, report)
		default:
			err = s.table.Scan(ctx, o.Threads, s.columns, gap.from, gap.to, report)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s scan) runCached(ctx context.Context, threads int, rows span, visit source.ScanVisitor) error {
	vectors := make([][]*vector.Vector, threads)
	return parallel.For(ctx, threads, (rows.to-rows.from+scanBatchRows-1)/scanBatchRows, func(worker, task int) error {
		for len(vectors[worker]) < len(s.columns) {
			vectors[worker] = append(vectors[worker], new(vector.Vector))
		}
		from := rows.from + task*scanBatchRows
		for i, c := range s.columns {
			if err := c.Slice(s.lease, from, min(rows.to, from+scanBatchRows), vectors[worker][i]); err != nil {
				return err
			}
		}
		return visit(worker, from, vectors[worker])
	})
}

// findUnchangedRows returns the rows of before whose values in columns are unchanged in after. On an error, such as a
// deletion file of before that was cleaned up, it returns none: a full read of after then succeeds or reports the error.
func findUnchangedRows(ctx context.Context, before, after *source.Table, columns ...string) []source.Run {
	unchanged, err := after.Diff(ctx, before, columns...)
	if err != nil {
		return nil
	}
	return unchanged
}
