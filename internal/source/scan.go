package source

import (
	"context"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// scanBatchRows is the batch size of a scan, chosen to fit the CPU cache.
const scanBatchRows = 1 << 14

// computeTaskRows returns the rows per parallel task: four tasks per thread for load balancing, and at least minRows,
// since each split within a part decodes its dictionary and a page again.
func computeTaskRows(rows, threads, minRows int) int { return max(rows/(4*threads), minRows) }

// scanner is one worker's state in a scan, by column.
type scanner struct {
	cursors []segment.Cursor
	scratch []chunk
	vectors []*vector.Vector
}

// ScanVisitor receives one batch of a scan: a vector for each column, starting at the row first.
type ScanVisitor = func(worker, first int, vectors []*vector.Vector) error

// Scan passes rows [from, to) of columns to visit, in batches that arrive in any order and are valid during the call. It
// reads from the cache but does not populate it.
func (t *Table) Scan(ctx context.Context, threads int, columns []*Column, from, to int, visit ScanVisitor) error {
	return t.scan(ctx, threads, columns, Range{from, to}, false, visit)
}

// ScanBorrowed is Scan for a visitor that retains no string of a STRING column, so that their memory is reused.
func (t *Table) ScanBorrowed(ctx context.Context, threads int, columns []*Column, from, to int, visit ScanVisitor) error {
	return t.scan(ctx, threads, columns, Range{from, to}, true, visit)
}

func (t *Table) scan(ctx context.Context, threads int, columns []*Column, rows Range, borrowStrings bool, visit ScanVisitor) error {
	threads = max(threads, 1)
	step := scanBatchRows
	t.openFiles(ctx, columns, t.selectParts([]Range{rows}))
	for _, c := range columns {
		if c.entry.spans != nil {
			l, err := c.getLayout(ctx)
			if err != nil {
				return err
			}
			step = min(step, int(max(blockBytes/l.width, 1)))
		}
	}
	tasks := t.splitRows(rows.From, rows.To, computeTaskRows(rows.To-rows.From, threads, 4*step))
	memory := t.cache.budget.Open()
	scanners := make([]scanner, threads)
	defer func() {
		for _, s := range scanners {
			for i := range s.cursors {
				s.cursors[i].Close()
			}
		}
	}()
	return parallel.For(ctx, threads, len(tasks), func(worker, task int) error {
		s, r := &scanners[worker], tasks[task]
		if s.vectors == nil {
			s.scratch = make([]chunk, len(columns))
			for _, c := range columns {
				borrows := borrowStrings && c.Type.Kind == value.String
				s.cursors = append(s.cursors, segment.Cursor{Borrow: true, BorrowStrings: borrows, Memory: memory})
				s.vectors = append(s.vectors, new(vector.Vector))
			}
		}
		var p *part
		if t.parts != nil {
			p = &t.parts[t.findPart(r.From)]
		}
		for first := r.From; first < r.To; first += step {
			err := errs.CheckCanceled(ctx)
			for i := 0; i < len(columns) && err == nil; i++ {
				err = columns[i].readWithoutCaching(ctx, &s.cursors[i], p, first, min(first+step, r.To), &s.scratch[i], s.vectors[i])
			}
			if err == nil {
				err = visit(worker, first, s.vectors)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// splitRows divides [from, to) into ranges of about rows rows, none of which crosses a part boundary.
func (t *Table) splitRows(from, to, rows int) (ranges []Range) {
	for from < to {
		end := to
		if t.parts != nil {
			p := &t.parts[t.findPart(from)]
			end = min(to, p.first+p.rows)
		}
		for k, n := 0, max((end-from+rows/2)/rows, 1); k < n; k++ {
			ranges = append(ranges, Range{from + (end-from)*k/n, from + (end-from)*(k+1)/n})
		}
		from = end
	}
	return ranges
}
