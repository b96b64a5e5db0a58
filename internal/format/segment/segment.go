// Package segment defines the interface between tables and the file formats that store them.
package segment

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/types/value"
)

// File is an open file, dataset or set of batches: segments that share a schema.
type File struct {
	Schema   *arrow.Schema
	Segments []Segment
	// FieldIDs has an entry for each stored field of a Parquet file.
	FieldIDs []FieldID
	// HasCheapRangeReads means that reading a short range of numbers costs no more per row than a long one, so scans need no block cache.
	HasCheapRangeReads bool
	// InMemory means that the arrays are already decoded.
	InMemory bool
	Close    func()
}

// Segment is a range of rows that is stored together, such as a row group. Row indexes are physical: they include deleted rows.
// It is safe for concurrent use. A returned array may differ in layout from the field's type, such as by dictionary encoding.
type Segment interface {
	RowCount() int
	// AppendID appends the cache key of field's content to id. Equal keys imply equal values, across tables and snapshots.
	AppendID(id []byte, field int) []byte
	// EstimateSize estimates the decoded bytes of a field from metadata. It returns 0 if the size is unknown.
	EstimateSize(field int) int64
	// Read decodes rows [from, to).
	Read(ctx context.Context, c *Cursor, field, from, to int) (arrow.Array, error)
}

// RandomAccessSegment is a segment with random access that is cheaper than reading the enclosing range. rows is in ascending order.
type RandomAccessSegment interface {
	Take(ctx context.Context, c *Cursor, field int, rows []uint32) (arrow.Array, error)
	// TakeCost estimates the bytes that Take would decode.
	TakeCost(ctx context.Context, c *Cursor, field int, rows []uint32) (int64, error)
}

// StatisticsSegment is a segment with minimum and maximum statistics. A null bound is unknown.
type StatisticsSegment interface {
	Bounds(field int) (low, high value.Value)
}

// DeletionVectorSegment is a segment of which some rows are deleted.
type DeletionVectorSegment interface {
	LiveRows() int
	// DeletionID is empty if no row is deleted. For segments with equal content, equal IDs imply equal deletion vectors.
	DeletionID() string
	Deleted(ctx context.Context) ([]uint32, error)
}

// Cursor is one goroutine's read state for one column: a format's buffers and its most recently decoded page.
type Cursor struct {
	// Borrow allows a returned array's fixed-width values or dictionary indexes to alias buffers that the next read overwrites.
	Borrow bool
	// BorrowStrings extends that to the bytes of top-level strings.
	BorrowStrings bool
	// Memory is charged for the buffers.
	Memory *budget.Account
	// State belongs to the format.
	State interface{ Release() }

	reservedBytes int64
}

// Reserve grows the cursor's reservation to at least bytes. Decoders call it before they allocate a size that a file specifies.
func (c *Cursor) Reserve(bytes int64) error {
	if bytes >= 0 && bytes <= c.reservedBytes {
		return nil
	}
	if bytes < 0 {
		return c.Memory.Grow(bytes, "reading a source") // an overflow, which every budget rejects
	}
	return c.Memory.Resize(&c.reservedBytes, bytes, "reading a source")
}

// Close releases the cursor's state and reservation. The cursor can be reused.
func (c *Cursor) Close() {
	if c.State != nil {
		c.State.Release()
	}
	c.Memory.Shrink(c.reservedBytes)
	c.State, c.reservedBytes = nil, 0
}
