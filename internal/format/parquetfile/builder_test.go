package parquetfile

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
)

// testColumn is a top-level column with one version 1 page, for files that no Go library writes.
type testColumn struct {
	element    format.SchemaElement
	page       []byte
	compressed []byte // page in the codec LZ4, or nil
	statistics format.Statistics
	editHeader func(*format.PageHeader)
}

func newTestColumn(name string, physical format.Type, logical format.LogicalTypeValue, values any) testColumn {
	page, _ := binary.Append(nil, binary.LittleEndian, values)
	return testColumn{page: page, element: format.SchemaElement{
		Name: name, Type: thrift.New(physical), RepetitionType: thrift.New(format.Required), LogicalType: format.LogicalType{Value: logical},
	}}
}

// buildFile returns a file with one row group. metadata supplies the optional fields of the footer.
func buildFile(t testing.TB, rowCount int, metadata format.FileMetaData, columns ...testColumn) []byte {
	marshal := func(v any) []byte {
		data, err := thrift.Marshal(new(thrift.CompactProtocol), v)
		must.Succeed(t, err)
		return data
	}
	data, group := []byte("PAR1"), format.RowGroup{NumRows: int64(rowCount)}
	metadata.Schema = append(metadata.Schema, format.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(len(columns)))})
	for _, c := range columns {
		stored, codec := c.page, format.Uncompressed
		if c.compressed != nil {
			stored, codec = c.compressed, format.Lz4
		}
		header := format.PageHeader{
			UncompressedPageSize: int32(len(c.page)), CompressedPageSize: int32(len(stored)),
			DataPageHeader: thrift.New(format.DataPageHeader{NumValues: int32(rowCount), DefinitionLevelEncoding: format.RLE}),
		}
		if c.editHeader != nil {
			c.editHeader(&header)
		}
		offset := len(data)
		data = append(append(data, marshal(&header)...), stored...)
		metadata.Schema = append(metadata.Schema, c.element)
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: format.ColumnMetaData{
			Type: c.element.Type.V, Codec: codec, NumValues: int64(rowCount), DataPageOffset: int64(offset), Statistics: c.statistics,
			PathInSchema: []string{c.element.Name}, TotalUncompressedSize: int64(header.UncompressedPageSize),
			TotalCompressedSize: int64(len(data) - offset),
		}})
	}
	metadata.RowGroups = append(metadata.RowGroups, group)
	footer := marshal(&metadata)
	return append(binary.LittleEndian.AppendUint32(append(data, footer...), uint32(len(footer))), "PAR1"...)
}

func newMetadata(keysAndValues ...string) (metadata format.FileMetaData) {
	for i := 0; i < len(keysAndValues); i += 2 {
		metadata.KeyValueMetadata = append(metadata.KeyValueMetadata, format.KeyValue{Key: keysAndValues[i], Value: keysAndValues[i+1]})
	}
	return metadata
}

func writeTempFile(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "t.parquet")
	must.Succeed(t, os.WriteFile(path, data, 0o600))
	return path
}

func openFile(t testing.TB, path string) *segment.File {
	t.Helper()
	store := storage.New(storage.Options{})
	info, err := store.Stat(t.Context(), path)
	must.Succeed(t, err)
	data, err := store.Open(t.Context(), info)
	must.Succeed(t, err)
	t.Cleanup(func() { data.Close() })
	f, err := Open(t.Context(), path, "id", data)
	must.Succeed(t, err)
	return f
}

// formatField returns the values of a field as a Cypher list, or the message of the error.
func formatField(t testing.TB, f *segment.File, field int) string {
	cursor := segment.Cursor{Memory: budget.New(64 << 20).Open()}
	defer cursor.Close()
	var values []value.Value
	for _, s := range f.Segments {
		a, err := s.Read(t.Context(), &cursor, field, 0, s.RowCount())
		if err != nil {
			return err.Error()
		}
		box := arrowconv.NewBoxer(a, arrowconv.TypeOf(f.Schema.Field(field)))
		for row := range a.Len() {
			v, err := box(row)
			must.Succeed(t, err)
			values = append(values, v)
		}
	}
	return formatValue(value.OfList(values))
}

var temporalLiteral = regexp.MustCompile(`\w+\('([^']*)'\)`)

// formatValue returns the Cypher literal for v, with temporal values as plain ISO 8601 text.
func formatValue(v value.Value) string { return temporalLiteral.ReplaceAllString(v.String(), "$1") }
