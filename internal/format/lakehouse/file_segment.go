package lakehouse

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/segment"
)

// tableSchema is the columns of a version. Equal keys imply equal definitions.
type tableSchema struct {
	fields    []Field
	fieldKeys []string
	key       string
}

func newTableSchema(fields []Field) *tableSchema {
	schema := &tableSchema{fields: fields}
	for _, f := range fields {
		schema.fieldKeys = append(schema.fieldKeys, formatHash(xxh3.HashString128(fmt.Sprint(f))))
	}
	schema.key = strings.Join(schema.fieldKeys, "")
	return schema
}

// fileSegment is a data file with one schema and one set of deletes. It implements segment.DeferredSegment.
type fileSegment struct {
	*parquetFile
	schema            *tableSchema
	getPartitionValue PartitionLookup
	statistics        []segment.Statistics // by field
	mapped            parallel.Once[segment.MappedFile]

	deleteIDs   map[string]bool // the deletes that deleted includes
	deleted     *roaring.Bitmap
	deletedRows []uint32
	deletionID  string
}

func (s *fileSegment) RowCount() int                               { return int(s.rowCount) }
func (s *fileSegment) LiveRows() int                               { return s.RowCount() - len(s.deletedRows) }
func (s *fileSegment) DeletionID() string                          { return s.deletionID }
func (s *fileSegment) Deleted(context.Context) ([]uint32, error)   { return s.deletedRows, nil }
func (s *fileSegment) GetStatistics(field int) *segment.Statistics { return &s.statistics[field] }
func (s *fileSegment) IsOpen() bool                                { return s.mapped.Peek() != nil }

func (s *fileSegment) AppendID(id []byte, field int) []byte {
	return append(append(id, s.id...), s.schema.fieldKeys[field]...)
}

func (s *fileSegment) reserveMemory(memory *budget.Account) error {
	byteCount := 4*len(s.deletedRows) + len(s.statistics)*int(unsafe.Sizeof(segment.Statistics{}))
	return memory.Grow(int64(byteCount)+int64(s.deleted.GetSizeInBytes()), "the statistics and deletions of "+s.info.Path)
}

func (s *fileSegment) Open(ctx context.Context) (*segment.MappedFile, error) {
	return s.mapped.Get(ctx, func() (*segment.MappedFile, error) { return s.bindFields(ctx, s.schema.fields, s.getPartitionValue) })
}

func (s *fileSegment) EstimateSize(field int) (size int64) {
	if file := s.mapped.Peek(); file != nil && file.Bindings[field].Index >= 0 {
		for _, group := range file.Segments {
			size += group.EstimateSize(file.Bindings[field].Index)
		}
	}
	return size
}

func (s *fileSegment) Read(ctx context.Context, c *segment.Cursor, field, from, to int) (arrow.Array, error) {
	file, err := s.Open(ctx)
	if err != nil {
		return nil, err
	}
	i := file.FindSegment(from)
	return file.Segments[i].Read(ctx, c, file.Bindings[field].Index, from-file.FirstRows[i], to-file.FirstRows[i])
}

func (s *fileSegment) Take(ctx context.Context, c *segment.Cursor, field int, rows []uint32) (arrow.Array, error) {
	file, err := s.Open(ctx)
	if err != nil {
		return nil, err
	}
	group, groupRows := selectFirstRowGroup(file, rows)
	return group.Take(ctx, c, file.Bindings[field].Index, groupRows)
}

func (s *fileSegment) TakeCost(ctx context.Context, c *segment.Cursor, field int, rows []uint32) (cost int64, _ error) {
	file, err := s.Open(ctx)
	for err == nil && len(rows) > 0 && file.Bindings[field].Index >= 0 {
		group, groupRows := selectFirstRowGroup(file, rows)
		var groupCost int64
		groupCost, err = group.TakeCost(ctx, c, file.Bindings[field].Index, groupRows)
		cost, rows = cost+groupCost, rows[len(groupRows):]
	}
	return cost, err
}

// selectFirstRowGroup returns the row group of the first of the ascending rows, and those that lie in it, relative to its start.
func selectFirstRowGroup(file *segment.MappedFile, rows []uint32) (segment.RandomAccessSegment, []uint32) {
	i := file.FindSegment(int(rows[0]))
	count, _ := slices.BinarySearch(rows, uint32(file.FirstRows[i+1]))
	groupRows := make([]uint32, count)
	for k := range groupRows {
		groupRows[k] = rows[k] - uint32(file.FirstRows[i])
	}
	return file.Segments[i].(segment.RandomAccessSegment), groupRows
}
