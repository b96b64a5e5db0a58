package parquetfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	arrowfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

const benchmarkBatchSize = 1 << 14

// scanFunc decodes one column of an open file.
type scanFunc func(column int) error

// decoders open the file at path. The libraries only decode pages: unlike this package, they do not look up
// dictionary indexes (parquet-go), validate UTF-8 or build Arrow arrays.
var decoders = []struct {
	name string
	open func(b *testing.B, path string) scanFunc
}{{"quiver", openWithQuiver}, {"parquet-go", openWithParquetGo}, {"arrow-go", openWithArrowGo}}

func openWithQuiver(b *testing.B, path string) scanFunc {
	f := openFile(b, path)
	return func(column int) error {
		cursor := segment.Cursor{Borrow: true, Memory: budget.New(64 << 20).Open()}
		defer cursor.Close()
		for _, s := range f.Segments {
			for from := 0; from < s.RowCount(); from += benchmarkBatchSize {
				if _, err := s.Read(b.Context(), &cursor, column, from, min(from+benchmarkBatchSize, s.RowCount())); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func openWithParquetGo(b *testing.B, path string) scanFunc {
	data, err := os.Open(path)
	must.Succeed(b, err)
	b.Cleanup(func() { data.Close() })
	stat, err := data.Stat()
	must.Succeed(b, err)
	f, err := parquet.OpenFile(data, stat.Size())
	must.Succeed(b, err)
	return func(column int) error {
		pages := f.RowGroups()[0].ColumnChunks()[column].Pages()
		defer pages.Close()
		for {
			page, err := pages.ReadPage()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			parquet.Release(page)
		}
	}
}

func openWithArrowGo(b *testing.B, path string) scanFunc {
	f, err := arrowfile.OpenParquetFile(path, false)
	must.Succeed(b, err)
	b.Cleanup(func() { f.Close() })
	integers, strings := make([]int64, benchmarkBatchSize), make([]arrowparquet.ByteArray, benchmarkBatchSize)
	levels := make([]int16, benchmarkBatchSize)
	return func(column int) error {
		r, err := f.RowGroup(0).Column(column)
		if err != nil {
			return err
		}
		defer r.Close()
		for err == nil && r.HasNext() {
			switch r := r.(type) {
			case *arrowfile.Int64ColumnChunkReader:
				_, _, err = r.ReadBatch(benchmarkBatchSize, integers, levels, nil)
			case *arrowfile.ByteArrayColumnChunkReader:
				_, _, err = r.ReadBatch(benchmarkBatchSize, strings, levels, nil)
			}
		}
		return errors.Join(err, r.Err())
	}
}

// BenchmarkDecodePages scans each column of a Snappy file of 2^19 rows.
func BenchmarkDecodePages(b *testing.B) {
	type row struct {
		Integer           int64  `parquet:"integer,plain"`
		NullableInteger   *int64 `parquet:"nullable-integer,plain"`
		DictionaryInteger int64  `parquet:"dictionary-integer,dict"`
		String            string `parquet:"string,plain"`
		DictionaryString  string `parquet:"dictionary-string,dict"`
	}
	rows, random := make([]row, 1<<19), rand.New(rand.NewPCG(1, 2))
	for i := range rows {
		rows[i] = row{
			random.Int64N(1 << 20), nil, random.Int64N(1000), fmt.Sprint("name ", random.Int32()), fmt.Sprint("city ", random.IntN(1000)),
		}
		if random.IntN(10) > 0 {
			rows[i].NullableInteger = &rows[i].Integer
		}
	}
	var data bytes.Buffer
	must.Succeed(b, parquet.Write(&data, rows, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1)))
	path := writeTempFile(b, data.Bytes())
	for column, field := range parquet.SchemaOf(row{}).Fields() {
		for _, decoder := range decoders {
			b.Run(field.Name()+"/"+decoder.name, func(b *testing.B) {
				scan := decoder.open(b, path)
				b.ReportAllocs()
				for b.Loop() {
					must.Succeed(b, scan(column))
				}
			})
		}
	}
}

// BenchmarkOversizedPage reads a file of about 150 bytes whose page header specifies 200 MiB. B/op is the result.
func BenchmarkOversizedPage(b *testing.B) {
	c := newTestColumn("x", format.Int64, nil, int64(1))
	c.editHeader = func(h *format.PageHeader) { h.CompressedPageSize, h.UncompressedPageSize = 200<<20, 200<<20 }
	path := writeTempFile(b, buildFile(b, 1, format.FileMetaData{Version: 1, NumRows: 1}, c))
	for _, decoder := range decoders {
		b.Run(decoder.name, func(b *testing.B) {
			scan := decoder.open(b, path)
			b.ReportAllocs()
			for b.Loop() {
				_ = scan(0) // a library may report the truncated page as the end of the column
			}
		})
	}
}
