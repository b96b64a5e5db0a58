package source

import (
	"context"
	"iter"
	"slices"

	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// A part of a Delta Lake or Iceberg table is a whole file, a segment.DeferredSegment. Its row groups, and the stored form of its
// columns, are unknown until a read opens it.

// bindConstants binds the columns that are constant in file, which is the segment of p, so that reading them does not open it.
func (p *part) bindConstants(file segment.DeferredSegment) {
	p.bindings = slices.Clone(p.bindings)
	for i := range p.bindings {
		if binding, statistics := &p.bindings[i], file.GetStatistics(p.bindings[i].field); statistics.IsConstant {
			binding.field, binding.constant = -1, statistics.Low
		}
	}
}

// getDeferredFile returns the deferred file that stores column in p, or nil.
func (p *part) getDeferredFile(column int) segment.DeferredSegment {
	if p.bindings[column].field < 0 {
		return nil
	}
	file, _ := p.segment.(segment.DeferredSegment)
	return file
}

// HasUnopenedFiles reports whether reading all of t would open data files that a filter might otherwise skip.
func (t *Table) HasUnopenedFiles() bool {
	return t.deferredConcurrency > 0 && len(t.parts) > 1 && slices.ContainsFunc(t.parts, func(p part) bool {
		file, isDeferred := p.segment.(segment.DeferredSegment)
		return isDeferred && !file.IsOpen()
	})
}

// openFiles opens the deferred files from which parts would read columns. It does so concurrently, since each may be a request.
func (t *Table) openFiles(ctx context.Context, columns []*Column, parts iter.Seq[*part]) {
	if t.deferredConcurrency == 0 {
		return
	}
	var files []segment.DeferredSegment
	for p := range parts {
		file, isDeferred := p.segment.(segment.DeferredSegment)
		if isDeferred && !file.IsOpen() && slices.ContainsFunc(columns, func(c *Column) bool {
			return p.bindings[c.position].field >= 0 || p.bindings[c.position].compute != nil
		}) {
			files = append(files, file)
		}
	}
	_ = parallel.For(ctx, t.deferredConcurrency, len(files), func(_, i int) error { // an error recurs when the file is read
		_, err := files[i].Open(ctx)
		return err
	})
}

// ensureSizeEstimate opens deferred files until one gives the size of c. It starts at the last, which has the most recent columns.
func (c *Column) ensureSizeEstimate(ctx context.Context) error {
	hasEstimate := func(p part) bool {
		return p.getDeferredFile(c.position) != nil && p.segment.EstimateSize(p.bindings[c.position].field) > 0
	}
	if slices.ContainsFunc(c.table.parts, hasEstimate) {
		return nil
	}
	for _, p := range slices.Backward(c.table.parts) {
		if file := p.getDeferredFile(c.position); file != nil {
			if _, err := file.Open(ctx); err != nil || hasEstimate(p) {
				return err
			}
		}
	}
	return nil
}

// storedColumn is one column of a part whose deferred file is open.
type storedColumn struct {
	file        *segment.MappedFile
	storedField int          // in the file's segments, or -1
	binding     fieldBinding // to the part's segment
	deleted     []uint32
}

// openColumn opens the deferred file of p, which getDeferredFile returns for column.
func (p *part) openColumn(ctx context.Context, column int) (s storedColumn, err error) {
	if s.file, err = p.getDeferredFile(column).Open(ctx); err != nil {
		return s, err
	}
	s.binding = p.bindings[column]
	stored := &s.file.Bindings[s.binding.field]
	if s.storedField = stored.Index; stored.Index < 0 {
		s.binding.field, s.binding.constant = -1, stored.Constant
	} else if stored.Convert != nil {
		s.binding.typ, s.binding.convert = arrowconv.TypeOf(stored.Field), stored.Convert
	}
	s.deleted, err = p.deletions.load(ctx)
	return s, err
}

// findRowGroup returns the index of the row group that holds a live row of the part, and the live row at which it ends.
func (s *storedColumn) findRowGroup(row int) (index, end int) {
	index = s.file.FindSegment(toPhysicalRow(s.deleted, row))
	deletedCount, _ := slices.BinarySearch(s.deleted, uint32(s.file.FirstRows[index+1]))
	return index, s.file.FirstRows[index+1] - deletedCount
}

// splitRows iterates over the row groups that hold live rows [from, to) of the part, with their share of those rows.
func (s *storedColumn) splitRows(from, to int) iter.Seq2[int, Range] {
	return func(yield func(int, Range) bool) {
		for row := from; row < to; {
			index, end := s.findRowGroup(row)
			if !yield(index, Range{row, min(end, to)}) {
				return
			}
			row = end
		}
	}
}

// getBounds returns bounds of the stored values of a row group.
func (s *storedColumn) getBounds(group int) (low, high value.Value) {
	if s.storedField < 0 {
		return s.binding.constant, s.binding.constant
	}
	return s.file.GetBounds(group, s.storedField)
}

// pruneRowGroups returns ranges without the row groups of deferred files whose statistics exclude b.
func (b Bound) pruneRowGroups(ctx context.Context, ranges []Range) (remaining []Range) {
	c, t := b.Column, b.Column.table
	if t.deferredConcurrency == 0 {
		return ranges
	}
	t.openFiles(ctx, []*Column{c}, t.selectParts(ranges))
	for p := range t.selectParts(ranges) {
		if file := p.getDeferredFile(c.position); file != nil && file.IsOpen() {
			if stored, err := p.openColumn(ctx, c.position); err == nil {
				for group, rows := range stored.splitRows(0, p.rows) {
					if !b.excludes(stored.binding.convertBounds(stored.getBounds(group))) {
						remaining = appendRange(remaining, Range{p.first + rows.From, p.first + rows.To})
					}
				}
				continue
			}
		}
		remaining = appendRange(remaining, Range{p.first, p.first + p.rows})
	}
	return Intersect(ranges, remaining)
}

// readDeferredRows is readRows for a deferred file.
func (c *Column) readDeferredRows(ctx context.Context, cursor *segment.Cursor, p *part, from, to int, out *chunk) error {
	stored, err := p.openColumn(ctx, c.position)
	if err != nil {
		return err
	}
	if _, end := stored.findRowGroup(from); to <= end {
		return c.readSegmentRows(ctx, cursor, p, &stored.binding, from, to, out)
	}
	return c.concatenateChunks(cursor, to-from, out, func(offset int, piece *chunk) (int, error) {
		_, end := stored.findRowGroup(from + offset)
		end = min(end, to)
		return end - from - offset, c.readSegmentRows(ctx, cursor, p, &stored.binding, from+offset, end, piece)
	})
}

// takeDeferredRows is takeRows for a deferred file.
func (c *Column) takeDeferredRows(ctx context.Context, cursor *segment.Cursor, p *part, rows []uint32, out *chunk) error {
	stored, err := p.openColumn(ctx, c.position)
	if err != nil {
		return err
	}
	if _, end := stored.findRowGroup(int(rows[0])); int(rows[len(rows)-1]) < end {
		return c.takeSegmentRows(ctx, cursor, p, &stored.binding, rows, out)
	}
	return c.concatenateChunks(cursor, len(rows), out, func(offset int, piece *chunk) (int, error) {
		_, end := stored.findRowGroup(int(rows[offset]))
		count, _ := slices.BinarySearch(rows[offset:], uint32(end))
		return count, c.takeSegmentRows(ctx, cursor, p, &stored.binding, rows[offset:][:count], piece)
	})
}

// concatenateChunks sets out to rowCount rows. Each call of readPiece reads some of them with cursor, from offset, and returns their count.
func (c *Column) concatenateChunks(
	cursor *segment.Cursor, rowCount int, out *chunk, readPiece func(offset int, piece *chunk) (int, error),
) error {
	// Each piece must outlive the next read.
	defer func(borrow, borrowStrings bool) { cursor.Borrow, cursor.BorrowStrings = borrow, borrowStrings }(cursor.Borrow, cursor.BorrowStrings)
	cursor.Borrow, cursor.BorrowStrings = false, false
	var pieces []*chunk
	var offsets []int
	out.bytes = 0
	for offset := 0; offset < rowCount; {
		piece := new(chunk)
		count, err := readPiece(offset, piece)
		if err != nil {
			return err
		}
		pieces, offsets, offset, out.bytes = append(pieces, piece), append(offsets, offset), offset+count, out.bytes+piece.bytes
	}
	if vector.PhysicalTypeOf(c.Type) == vector.Boxed {
		out.box = func(row int) (value.Value, error) {
			i, _ := slices.BinarySearch(offsets, row+1)
			return pieces[i-1].box(row - offsets[i-1])
		}
		return nil
	}
	out.vector.ResetFor(c.Type, rowCount)
	for i, piece := range pieces {
		copyRows(&out.vector, offsets[i], &piece.vector)
	}
	out.bytes += 16 * int64(len(out.vector.Strings)) // they refer to the bytes of the pieces
	return nil
}
