package parquetfile

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/parquet-go/parquet-go/format"

	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

// typicalPageSize is the default target of most writers.
const typicalPageSize = 1 << 20

type rowGroup struct {
	file            *file
	index, rowCount int
	firstRow        int64         // in the file
	chunks          []columnChunk // by leaf index
}

func (g *rowGroup) RowCount() int { return g.rowCount }

func (g *rowGroup) AppendID(id []byte, field int) []byte {
	return fmt.Appendf(id, "%s/%d/%d", g.file.id, g.index, field)
}

func (g *rowGroup) isRangeIndex(field int) bool { return field == len(g.file.fields) }

func (g *rowGroup) getChunks(field int) []columnChunk {
	n := g.file.fields[field]
	return g.chunks[n.firstLeaf:n.endLeaf]
}

func (g *rowGroup) EstimateSize(field int) (size int64) {
	if g.isRangeIndex(field) {
		return 8 * int64(g.rowCount)
	}
	chunks := g.getChunks(field)
	for i := range chunks {
		size += chunks[i].estimateDecodedSize(chunks[i].levelCount, chunks[i].uncompressedSize)
	}
	return size
}

// estimateDecodedSize estimates the memory for valueCount values whose encoded size is uncompressedSize.
func (c *columnChunk) estimateDecodedSize(valueCount, uncompressedSize int64) int64 {
	if c.leaf.width == 0 {
		return uncompressedSize + 8*valueCount
	}
	return valueCount * int64(min(c.leaf.width, typicalPageSize))
}

// cursorState has a reader for each leaf of the cursor's field.
type cursorState struct{ readers []*columnReader }

var readerPool = sync.Pool{New: func() any { return new(columnReader) }}

func (s *cursorState) Release() {
	for _, r := range s.readers {
		r.detachChunk()
		readerPool.Put(r)
	}
}

// attachReaders returns the readers of c, attached to chunks.
func attachReaders(ctx context.Context, c *segment.Cursor, chunks []columnChunk) []*columnReader {
	s, ok := c.State.(*cursorState)
	if !ok {
		c.Close()
		s = new(cursorState)
		c.State = s
	}
	for len(s.readers) < len(chunks) {
		s.readers = append(s.readers, readerPool.Get().(*columnReader))
	}
	for i := range chunks {
		s.readers[i].attachChunk(ctx, c, &chunks[i], len(chunks))
	}
	return s.readers[:len(chunks)]
}

// readField returns the rowCount rows that appendRows appends to the reader of each leaf of field.
func (g *rowGroup) readField(
	ctx context.Context, c *segment.Cursor, field, rowCount int, appendRows func(*columnReader) error,
) (_ arrow.Array, err error) {
	defer func() {
		if err != nil {
			c.Close() // a page may be partly decoded
		}
	}()
	defer segment.Guard(g.file.path, &err)
	n, readers := g.file.fields[field], attachReaders(ctx, c, g.getChunks(field))
	for _, r := range readers {
		if err := r.chunk.leaf.unsupportedErr; err != nil {
			return nil, err
		}
		if err := r.resetBuffer(rowCount, n == r.chunk.leaf); err != nil {
			return nil, err
		}
		if err := appendRows(r); err != nil {
			return nil, err
		}
	}
	data, err := assembleArray(n, readers)
	if err != nil {
		return nil, err
	}
	if data.Len() != rowCount {
		return nil, errLevels
	}
	return array.MakeFromData(data), nil
}

func (g *rowGroup) Read(ctx context.Context, c *segment.Cursor, field, from, to int) (arrow.Array, error) {
	if g.isRangeIndex(field) {
		return g.file.rangeIndex.NewArray(c, to-from, func(i int) int64 { return g.firstRow + int64(from+i) })
	}
	return g.readField(ctx, c, field, to-from, func(r *columnReader) error { return r.appendRows(from, to) })
}

func (g *rowGroup) Take(ctx context.Context, c *segment.Cursor, field int, rows []uint32) (arrow.Array, error) {
	if g.isRangeIndex(field) {
		return g.file.rangeIndex.NewArray(c, len(rows), func(i int) int64 { return g.firstRow + int64(rows[i]) })
	}
	return g.readField(ctx, c, field, len(rows), func(r *columnReader) error {
		for start, end := 0, 1; start < len(rows); start, end = end, end+1 {
			for end < len(rows) && rows[end] == rows[end-1]+1 {
				end++
			}
			if err := r.appendRows(int(rows[start]), int(rows[end-1])+1); err != nil {
				return err
			}
		}
		return nil
	})
}

func (g *rowGroup) TakeCost(ctx context.Context, c *segment.Cursor, field int, rows []uint32) (cost int64, err error) {
	if g.isRangeIndex(field) {
		return 8 * int64(len(rows)), nil
	}
	defer segment.Guard(g.file.path, &err)
	for _, r := range attachReaders(ctx, c, g.getChunks(field)) {
		pageBytes, err := r.estimatePageBytes(rows)
		if err != nil {
			return 0, err
		}
		cost += pageBytes
	}
	return cost, nil
}

// Bounds returns the statistics of a flat field. It returns null for those that are absent, malformed or in an unusable order.
func (g *rowGroup) Bounds(field int) (low, high value.Value) {
	if g.isRangeIndex(field) {
		return low, high
	}
	n := g.file.fields[field]
	if n.children != nil || n.unsupportedErr != nil || n.physical == format.Int96 || n.arrayType.ID() == arrow.INTERVAL_MONTH_DAY_NANO ||
		n.field.Metadata.Len() > 0 {
		return low, high
	}
	c := &g.chunks[n.firstLeaf]
	if n.calendar != nil && n.arrayType.ID() == arrow.TIMESTAMP && (len(c.minValue) != 8 || int8(c.minValue[7]) < 0) {
		return low, high // rebasing can reorder timestamps, but only negative ones
	}
	return n.decodeStatistic(c.minValue), n.decodeStatistic(c.maxValue)
}

func (n *schemaNode) decodeStatistic(encoded []byte) value.Value {
	if len(encoded) == 0 || n.width > 0 && len(encoded) != n.width {
		return value.Value{}
	}
	buffer := columnBuffer{
		leaf: n, valueCount: 1, levelCount: 1,
		values: append(make([]byte, 0, len(encoded)+8), encoded...), offsets: []int64{0, int64(len(encoded))},
	}
	data, err := buffer.newLeafArray()
	if err != nil {
		return value.Value{}
	}
	v, _ := arrowconv.NewBoxer(array.MakeFromData(data), arrowconv.TypeOf(n.field))(0)
	if v.Kind() == value.Float && math.IsNaN(v.Float()) {
		return value.Value{}
	}
	return v
}
