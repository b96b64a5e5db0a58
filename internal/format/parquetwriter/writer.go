// Package parquetwriter streams Arrow batches into a Parquet file. arrow-go's pqarrow would link gRPC.
package parquetwriter

import (
	"bytes"
	"encoding/base64"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/parquet-go/parquet-go"

	"github.com/quivergraph/quiver/internal/base/parallel"
)

// A row group is buffered in memory until it reaches either limit.
const (
	maxRowGroupRows  = 1 << 17
	maxRowGroupBytes = 16 << 20
)

// Writer writes one Parquet file. It encodes several row groups at once.
type Writer struct {
	file         *parquet.GenericWriter[any]
	schema       *arrow.Schema
	jobs         parallel.Ordered
	idleEncoders []*rowGroupEncoder

	// The open row group.
	batches     []arrow.RecordBatch
	rows, bytes int64
}

// rowGroupEncoder encodes one row group at a time.
type rowGroupEncoder struct {
	group    *parquet.ConcurrentRowGroupWriter
	mappings []*columnMapping // of the top-level fields
	values   []parquet.Value
}

// NewWriter starts a file of schema on out.
func NewWriter(out io.Writer, schema *arrow.Schema) (*Writer, error) {
	root, _, err := new(schemaMapper).mapFields(schema.Fields(), new([]*columnMapping))
	if err != nil {
		return nil, err
	}
	file := parquet.NewGenericWriter[any](out, parquet.NewSchema("schema", root),
		parquet.Compression(new(fastSnappy)), parquet.DefaultEncoding(&parquet.Plain))
	return &Writer{file: file, schema: schema}, nil
}

// Write appends a batch.
func (w *Writer) Write(batch arrow.RecordBatch) error {
	batch.Retain()
	w.batches, w.rows = append(w.batches, batch), w.rows+batch.NumRows()
	for _, column := range batch.Columns() {
		w.bytes += int64(column.Data().SizeInBytes())
	}
	if w.rows < maxRowGroupRows && w.bytes < maxRowGroupBytes {
		return nil
	}
	return w.flushRowGroup()
}

func (w *Writer) flushRowGroup() error {
	var e *rowGroupEncoder
	if last := len(w.idleEncoders) - 1; last >= 0 {
		e, w.idleEncoders = w.idleEncoders[last], w.idleEncoders[:last]
	} else {
		e = &rowGroupEncoder{group: w.file.BeginRowGroup()}
		if _, _, err := new(schemaMapper).mapFields(w.schema.Fields(), &e.mappings); err != nil {
			return err
		}
	}
	batches := w.batches
	w.batches, w.rows, w.bytes = nil, 0, 0
	return w.jobs.Go(1, func() error { return e.encodeBatches(batches) }, func() error {
		_, err := e.group.Commit()
		w.idleEncoders = append(w.idleEncoders, e)
		return err
	})
}

// Close writes the last rows and the footer.
func (w *Writer) Close() error {
	if err := w.flushRowGroup(); err != nil {
		return err
	}
	if err := w.jobs.Finish(); err != nil {
		return err
	}
	if err := w.storeArrowSchema(); err != nil {
		return err
	}
	return w.file.Close()
}

// storeArrowSchema adds the Arrow schema to the footer, as pyarrow does, for the types that Parquet cannot express.
// All encoders must be idle.
func (w *Writer) storeArrowSchema() error {
	mapper := schemaMapper{nullLists: map[int]bool{}}
	for _, e := range w.idleEncoders {
		collectNullLists(e.mappings, mapper.nullLists)
	}
	_, fields, err := mapper.mapFields(w.schema.Fields(), new([]*columnMapping))
	if err != nil {
		return err
	}
	var message bytes.Buffer
	if err := ipc.NewWriter(&message, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close(); err != nil {
		return err
	}
	const endMarkerSize = 8
	w.file.SetKeyValueMetadata("ARROW:schema", base64.StdEncoding.EncodeToString(message.Bytes()[:message.Len()-endMarkerSize]))
	return nil
}

func collectNullLists(mappings []*columnMapping, nullLists map[int]bool) {
	for _, s := range mappings {
		if s.hasNullList {
			nullLists[s.listIndex] = true
		}
		collectNullLists(s.children, nullLists)
	}
}

func (e *rowGroupEncoder) encodeBatches(batches []arrow.RecordBatch) error {
	const rowsPerWrite = 1024 // keeps the values in the CPU cache, and pages near their target size
	for _, batch := range batches {
		defer batch.Release()
		for i, s := range e.mappings {
			for from, rows := 0, int(batch.NumRows()); from < rows; from += rowsPerWrite {
				s.entries = s.entries[:0]
				for row := from; row < min(from+rowsPerWrite, rows); row++ {
					s.entries = append(s.entries, levelEntry{row: row})
				}
				if err := e.shredArray(s, batch.Column(i), s.entries, 0); err != nil {
					return err
				}
			}
		}
	}
	return e.group.Flush()
}

// levelEntry is one entry of a leaf column, with the levels that the enclosing arrays have determined so far.
type levelEntry struct {
	row                    int // in the array at this depth, or noRow
	repetition, definition uint8
}

func (s levelEntry) attachLevels(v parquet.Value, column int) parquet.Value {
	return v.Level(int(s.repetition), int(s.definition), column)
}

// noRow marks an entry below a null or an empty list.
const noRow = -1

// shredArray writes the rows of a at entries to its leaf columns (Dremel record shredding), and overwrites entries.
// listDepth is the number of lists that enclose a.
func (e *rowGroupEncoder) shredArray(s *columnMapping, a arrow.Array, entries []levelEntry, listDepth uint8) error {
	if extension, ok := a.(array.ExtensionArray); ok {
		a = extension.Storage()
	}
	if hasNulls, allNull := a.NullN() > 0, a.DataType().ID() == arrow.NULL; !s.isRequired {
		for i := range entries {
			if entry := &entries[i]; allNull || entry.row != noRow && hasNulls && a.IsNull(entry.row) {
				entry.row = noRow
			} else if entry.row != noRow {
				entry.definition++
			}
		}
	}
	switch a := a.(type) {
	case *array.Struct:
		for f, field := range s.children {
			field.entries = append(field.entries[:0], entries...)
			if err := e.shredArray(field, a.Field(f), field.entries, listDepth); err != nil {
				return err
			}
		}
		return nil
	case array.ListLike:
		s.hasNullList = s.hasNullList || slices.ContainsFunc(entries, func(entry levelEntry) bool { return entry.row == noRow })
		items := s.children[0]
		items.entries = appendListItems(items.entries[:0], a, entries, listDepth+1)
		return e.shredArray(items, a.ListValues(), items.entries, listDepth+1)
	}
	e.values = slices.Grow(e.values[:0], len(entries))[:len(entries)]
	s.readValues(a, entries, s.column, e.values)
	for i, entry := range entries {
		if entry.row == noRow {
			e.values[i] = entry.attachLevels(parquet.Value{}, s.column)
		}
	}
	_, err := e.group.ColumnWriters()[s.column].WriteRowValues(e.values)
	return err
}

// appendListItems appends to items an entry for each item of lists, and one for each list that is null or empty.
func appendListItems(items []levelEntry, a array.ListLike, lists []levelEntry, depth uint8) []levelEntry {
	for _, list := range lists {
		var from, to int64
		if list.row != noRow {
			from, to = a.ValueOffsets(list.row)
		}
		if from == to {
			items = append(items, levelEntry{noRow, list.repetition, list.definition})
		}
		for repetition := list.repetition; from < to; from, repetition = from+1, depth {
			items = append(items, levelEntry{int(from), repetition, list.definition + 1})
		}
	}
	return items
}
