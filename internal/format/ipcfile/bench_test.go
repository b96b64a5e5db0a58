package ipcfile

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// scanFunc opens the file at path, and decodes and validates its first columnCount columns.
type scanFunc func(b *testing.B, path string, columnCount int) error

func scanWithQuiver(b *testing.B, path string, columnCount int) error {
	f, err := openFile(b, storage.New(storage.Options{}), path)
	if err != nil {
		return err
	}
	defer f.Close()
	var cursor segment.Cursor
	for _, s := range f.Segments {
		for field := range columnCount {
			if _, err := s.Read(b.Context(), &cursor, field, 0, s.RowCount()); err != nil {
				return err
			}
		}
	}
	return nil
}

func scanWithArrowGo(b *testing.B, path string, columnCount int) error {
	data, err := os.Open(path)
	must.Succeed(b, err)
	defer data.Close()
	f, err := ipc.NewFileReader(data)
	must.Succeed(b, err)
	defer f.Close()
	for i := range f.NumRecords() {
		batch, err := f.RecordBatch(i)
		if err != nil {
			return err
		}
		for _, column := range batch.Columns()[:columnCount] {
			must.Succeed(b, array.ValidateFull(column))
		}
	}
	return nil
}

func compareDecoders(b *testing.B, name string, data []byte, columnCount int, isValid bool) {
	path := filepath.Join(b.TempDir(), "t.arrow")
	must.Succeed(b, os.WriteFile(path, data, 0o600))
	for decoder, scan := range map[string]scanFunc{"quiver": scanWithQuiver, "arrow-go": scanWithArrowGo} {
		b.Run(name+"/"+decoder, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := scan(b, path, columnCount); (err == nil) != isValid {
					b.Fatalf("got the error %v, and isValid is %t", err, isValid)
				}
			}
		})
	}
}

// BenchmarkDecodeBatches scans a file of 2^19 rows and two columns.
func BenchmarkDecodeBatches(b *testing.B) {
	for codec, options := range map[string][]ipc.Option{"uncompressed": nil, "lz4": {ipc.WithLZ4()}, "zstd": {ipc.WithZstd()}} {
		data := encodeBatches(b, false, 8, 1<<16, nil, options...)
		compareDecoders(b, codec+"/one-column", data, 1, true)
		compareDecoders(b, codec+"/all-columns", data, 2, true)
	}
}

// BenchmarkOversizedBuffer reads a file of a few kilobytes in which a buffer specifies 200 MiB uncompressed. B/op is the result.
func BenchmarkOversizedBuffer(b *testing.B) {
	data := encodeBatches(b, false, 1, 100, nil, ipc.WithLZ4())
	const lz4Magic = "\x04\x22\x4D\x18"
	binary.LittleEndian.PutUint64(data[bytes.Index(data, []byte(lz4Magic))-8:], 200<<20)
	compareDecoders(b, "lz4", data, 1, false)
}
