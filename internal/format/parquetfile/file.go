// Package parquetfile reads Parquet files page by page into Arrow arrays.
//
// parquet-go decodes the metadata. This package decodes the pages, so that every size is checked before it is allocated,
// workers can share one row group, and values are written directly to the caller's buffers. bench_test.go compares the two.
package parquetfile

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/ipcfile"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/storage"
)

const (
	trailerSize        = 8        // the footer's length, then the magic bytes
	footerPrefetchSize = 32 << 10 // enough to fetch most footers in one read
	maxCount           = 1 << 40  // above any real count or size, and safe from overflow in sums and products
)

const errEncrypted = segment.UnsupportedError("it is encrypted; write an unencrypted copy")

type file struct {
	*storage.File
	path, id   string
	fields     []*schemaNode
	rangeIndex *segment.RangeIndex // the field after fields, or nil
	rowGroups  []*rowGroup
	rowCount   int64
	readAhead  int64 // in bytes
}

// Open reads the footer of data, the file at path. id identifies its content. Each row group is a segment.
func Open(ctx context.Context, path, id string, data *storage.File) (_ *segment.File, err error) {
	defer segment.Guard(path, &err)
	f := &file{File: data, path: path, id: id}
	if storage.IsRemote(path) {
		f.readAhead = 4 << 20 // transferring this costs less than another request
	}
	metadata, err := f.readFooter(ctx)
	if err != nil {
		return nil, err
	}
	properties := make(map[string]string, len(metadata.KeyValueMetadata))
	for _, entry := range metadata.KeyValueMetadata {
		properties[entry.Key] = entry.Value
	}
	if err := f.loadRowGroups(metadata, properties, nil); err != nil {
		return nil, err
	}
	int96Types, err := f.chooseInt96Types(ctx, properties)
	if err == nil && len(int96Types) > 0 {
		err = f.loadRowGroups(metadata, properties, int96Types)
	}
	if err != nil {
		return nil, err
	}
	result := &segment.File{FieldIDs: getFieldIDs(f.fields), Close: func() { data.Close() }}
	f.rangeIndex, result.Schema = segment.AddRangeIndex(arrow.NewSchema(getFields(f.fields), nil), properties["pandas"], f.rowCount)
	for _, g := range f.rowGroups {
		result.Segments = append(result.Segments, g)
	}
	return result, nil
}

func (f *file) readFooter(ctx context.Context) (*format.FileMetaData, error) {
	tail := make([]byte, min(f.Size(), footerPrefetchSize))
	if err := f.ReadAt(ctx, tail, f.Size()-int64(len(tail))); err != nil {
		return nil, err
	}
	switch {
	case bytes.HasSuffix(tail, []byte("PARE")):
		return nil, errEncrypted
	case len(tail) < trailerSize || !bytes.HasSuffix(tail, []byte("PAR1")):
		return nil, errs.New(errs.Data, "%s is not a Parquet file, or is truncated", f.path)
	}
	footer := tail[:len(tail)-trailerSize]
	length := int64(binary.LittleEndian.Uint32(tail[len(footer):]))
	switch {
	case length > f.Size()-trailerSize:
		return nil, fmt.Errorf("its footer of %d bytes is longer than the file", length)
	case length <= int64(len(footer)):
		footer = bytes.Clone(footer[int64(len(footer))-length:]) // the metadata aliases it, and would retain all of tail
	default:
		footer = make([]byte, length)
		if err := f.ReadAt(ctx, footer, f.Size()-trailerSize-length); err != nil {
			return nil, err
		}
	}
	metadata := new(format.FileMetaData)
	_, err := unmarshalThrift(footer, metadata)
	return metadata, err
}

// parseArrowSchema returns the schema that an Arrow writer stored, or nil. It only refines the Parquet schema.
func parseArrowSchema(properties map[string]string) *arrow.Schema {
	message, err := base64.StdEncoding.DecodeString(properties["ARROW:schema"])
	if err != nil || len(message) == 0 {
		return nil
	}
	schema, _ := ipcfile.ParseSchema(message)
	return schema
}

// loadRowGroups sets the fields and row groups of f. properties is the footer's key-value metadata.
func (f *file) loadRowGroups(metadata *format.FileMetaData, properties map[string]string, int96Types map[int]arrow.DataType) error {
	elements := []format.SchemaElement(metadata.Schema)
	root, err := parseElement(&elements, 0)
	if err != nil {
		return err
	}
	var leaves []*schemaNode
	f.fields, leaves = readSchema(root, parseArrowSchema(properties), int96Types)
	for _, leaf := range leaves {
		leaf.calendar = findHybridCalendar(leaf, properties)
	}
	f.rowGroups, f.rowCount = nil, 0
	for i := range metadata.RowGroups {
		g, err := f.newRowGroup(metadata, i, leaves)
		if err != nil {
			return err
		}
		f.rowGroups, f.rowCount = append(f.rowGroups, g), f.rowCount+int64(g.rowCount)
	}
	if f.rowCount != metadata.NumRows && metadata.NumRows != 0 { // early versions of parquet-rs wrote 0
		return fmt.Errorf("its row groups have %d rows, but its footer specifies %d", f.rowCount, metadata.NumRows)
	}
	return nil
}

func (f *file) newRowGroup(metadata *format.FileMetaData, index int, leaves []*schemaNode) (*rowGroup, error) {
	group := &metadata.RowGroups[index]
	if group.NumRows < 0 || group.NumRows > maxCount || len(group.Columns) != len(leaves) {
		return nil, fmt.Errorf("row group %d does not match the schema", index)
	}
	g := &rowGroup{file: f, index: index, firstRow: f.rowCount, rowCount: int(group.NumRows), chunks: make([]columnChunk, len(leaves))}
	for i, leaf := range leaves {
		c, m := &g.chunks[i], &group.Columns[i].MetaData
		if group.Columns[i].CryptoMetadata.Value != nil {
			return nil, errEncrypted
		}
		if m.Type != leaf.physical || m.NumValues < group.NumRows || leaf.repetition == 0 && m.NumValues != group.NumRows ||
			uint64(m.NumValues) > maxCount || uint64(m.TotalUncompressedSize) > maxCount {
			return nil, fmt.Errorf("row group %d does not match the schema in column %s", index, leaf.field.Name)
		}
		c.file, c.leaf, c.codec, c.levelCount, c.uncompressedSize = f, leaf, m.Codec, m.NumValues, m.TotalUncompressedSize
		if c.start = m.DataPageOffset; m.DictionaryPageOffset > 0 && (m.DictionaryPageOffset < c.start || c.start == 0) {
			c.start = m.DictionaryPageOffset
		}
		c.end, c.bloomFilterOffset = c.start+m.TotalCompressedSize, m.BloomFilterOffset
		if hasKnownOrder(metadata, i, len(leaves)) {
			c.minValue, c.maxValue = m.Statistics.MinValue, m.Statistics.MaxValue
		}
		if c.minValue == nil && c.maxValue == nil && leaf.hasSignedOrder() { // the deprecated statistics always use signed order
			c.minValue, c.maxValue = m.Statistics.Min, m.Statistics.Max
		}
	}
	return g, nil
}

// hasKnownOrder reports whether column_orders defines min_value and max_value for the leaf at leafIndex.
func hasKnownOrder(metadata *format.FileMetaData, leafIndex, leafCount int) bool {
	if len(metadata.ColumnOrders) != leafCount {
		return false
	}
	switch metadata.ColumnOrders[leafIndex].Value.(type) {
	case *format.TypeDefinedOrder, *format.IEEE754TotalOrder:
		return true
	}
	return false
}
