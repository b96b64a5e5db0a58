// Package output writes a result's batches as a table, vertical blocks, CSV, JSON, Arrow or Parquet.
package output

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/quivergraph/quiver/internal/format/parquetwriter"
)

// The formats.
const (
	Table    = "table"
	Vertical = "vertical"
	CSV      = "csv"
	JSON     = "json"
	JSONL    = "jsonl"
	Arrow    = "arrow"
	Parquet  = "parquet"
)

// Names lists the formats, and TextNames those that can be printed to a terminal.
var (
	Names     = []string{Table, Vertical, CSV, JSON, JSONL, Arrow, Parquet}
	TextNames = Names[:5]
)

var extensions = map[string]string{
	".txt": Table, ".csv": CSV, ".json": JSON, ".jsonl": JSONL, ".ndjson": JSONL,
	".arrow": Arrow, ".feather": Arrow, ".ipc": Arrow, ".parquet": Parquet,
}

// DetectFormat returns the format for path's extension, or "".
func DetectFormat(path string) string { return extensions[strings.ToLower(filepath.Ext(path))] }

// Options adjust the text formats.
type Options struct {
	TerminalWidth int  // the width of the terminal that the output goes to; 0 if it goes elsewhere
	MaxRows       int  // the maximum number of rows in the table and vertical formats; 0 for all
	Raw           bool // CSV does not escape text that a spreadsheet would run as a formula
}

// Writer writes one result. Close completes the output, and leaves the destination open.
type Writer interface {
	Write(arrow.RecordBatch) error
	Close() error
}

// NewWriter returns a writer of the named format.
func NewWriter(name string, out io.Writer, schema *arrow.Schema, options Options) (Writer, error) {
	switch name {
	case Table:
		return newTableWriter(out, schema, options), nil
	case Vertical:
		return newVerticalWriter(out, schema, options), nil
	case CSV:
		return newCSVWriter(out, schema, options), nil
	case JSON, JSONL:
		return newJSONWriter(out, schema, name == JSON), nil
	case Arrow:
		return newArrowWriter(out, schema)
	case Parquet:
		return parquetwriter.NewWriter(out, schema)
	}
	return nil, ValidateFormat(name, Names)
}

// ValidateFormat returns an error unless name is in formats.
func ValidateFormat(name string, formats []string) error {
	if slices.Contains(formats, name) {
		return nil
	}
	return fmt.Errorf("the format must be one of %s, not %q", strings.Join(formats, ", "), name)
}

const bufferSize = 256 << 10

// newArrowWriter writes the IPC file format to a file, and to a pipe the stream format, which can be read as it arrives.
func newArrowWriter(out io.Writer, schema *arrow.Schema) (Writer, error) {
	buffer := bufio.NewWriterSize(out, bufferSize)
	if file, ok := out.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			w, err := ipc.NewFileWriter(buffer, ipc.WithSchema(schema))
			return bufferedWriter{w, buffer}, err
		}
	}
	return bufferedWriter{ipc.NewWriter(buffer, ipc.WithSchema(schema)), buffer}, nil
}

type bufferedWriter struct {
	Writer
	buffer *bufio.Writer
}

func (b bufferedWriter) Close() error {
	if err := b.Writer.Close(); err != nil {
		return err
	}
	return b.buffer.Flush()
}
