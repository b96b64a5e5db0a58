// Package jsonlfile reads JSON Lines files into typed Arrow columns. A column's type is inferred from all its rows.
package jsonlfile

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/klauspost/compress/gzip"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/csvfile"
)

const (
	maxLineBytes  = 64 << 20
	maxColumns    = 1 << 15
	blockBytes    = 1 << 20
	memoryPurpose = "reading JSON Lines"
)

// block is a sequence of whole lines. It is the unit of parallel work and becomes one record batch.
type block struct {
	name                                      string
	partition, firstLine, lineCount, rowCount int
	rows                                      column
	err                                       error
}

// Read returns one table for each partition of request, whose CSV options it ignores. Each non-blank line must be an object.
// It parses the text once, and retains none of it.
func Read(ctx context.Context, request csvfile.Request) (_ []csvfile.Table, err error) {
	defer errs.Recover(&err)
	threads := max(request.Threads, 1)
	blocks, err := parseBlocks(ctx, request, threads)
	if err != nil {
		return nil, err
	}
	var rowType column
	for _, b := range blocks {
		if rowType.mergeType(&b.rows, maxColumns); rowType.kinds&mixedKind != 0 {
			return nil, errs.New(errs.Limit, "%s has more than %d columns", b.name, maxColumns)
		}
	}
	schema, batches := arrow.NewSchema(rowType.inferFields(), nil), make([]arrow.RecordBatch, len(blocks))
	err = parallel.For(ctx, threads, len(blocks), func(_, i int) (err error) {
		batches[i], err = blocks[i].buildBatch(schema, request.Memory)
		return err
	})
	tables := make([]csvfile.Table, len(request.Partitions))
	for i := range tables {
		tables[i].Schema = schema
	}
	for i, b := range blocks {
		tables[b.partition].Batches = append(tables[b.partition].Batches, batches[i])
	}
	return tables, err
}

// parseBlocks returns the blocks of all files. Reading is serialized, and parsing is parallel.
func parseBlocks(ctx context.Context, request csvfile.Request, threads int) ([]*block, error) {
	r := new(blockReader)
	for i, files := range request.Partitions {
		for _, file := range files {
			r.pending = append(r.pending, inputFile{File: file, partition: i})
		}
	}
	err := parallel.For(ctx, threads, threads, func(_, _ int) error {
		defer r.isStopped.Store(true)
		var text bytes.Buffer
		for {
			b, err := r.readBlock(ctx, &text)
			if b == nil {
				return err
			}
			b.err = b.parseText(text.Bytes(), request.Memory)
			if err := cmp.Or(b.err, errs.CheckCanceled(ctx)); err != nil {
				return err
			}
		}
	})
	for _, b := range r.blocks {
		if b.err != nil { // the earliest, so that the message does not depend on scheduling
			return nil, b.err
		}
	}
	return r.blocks, err
}

func (b *block) parseText(text []byte, account *budget.Account) error {
	rowCount, lineIndex, err := (&parser{text: text, lineCount: b.lineCount}).parseRows(&b.rows)
	if b.rowCount = rowCount; err != nil {
		return errs.New(errs.Data, "%s, line %d: %v", b.name, b.firstLine+lineIndex, err)
	}
	return account.Grow(b.rows.estimateBytes(), memoryPurpose)
}

func (b *block) buildBatch(schema *arrow.Schema, account *budget.Account) (arrow.RecordBatch, error) {
	fields, err := b.rows.buildFields(schema.Fields(), b.rowCount, account)
	if b.rows = (column{}); err != nil {
		return nil, err
	}
	arrays := make([]arrow.Array, len(fields))
	for i, data := range fields {
		arrays[i] = array.MakeFromData(data)
	}
	return array.NewRecordBatch(schema, arrays, int64(b.rowCount)), nil
}

// blockReader divides files into blocks. It is safe for concurrent use.
type blockReader struct {
	mutex     parallel.Mutex // its holder may wait for S3, so waiters free their pool slots
	isStopped atomic.Bool
	pending   []inputFile
	blocks    []*block
}

// readBlock returns the next block and sets text to its lines. It returns nil after the last, or once isStopped is set.
func (r *blockReader) readBlock(ctx context.Context, text *bytes.Buffer) (*block, error) {
	if err := r.mutex.Lock(ctx); err != nil {
		return nil, err
	}
	defer r.mutex.Unlock()
	for text.Reset(); len(r.pending) > 0 && !r.isStopped.Load(); {
		file := &r.pending[0]
		if err := file.readLines(text); errors.Is(err, io.EOF) {
			file.source, r.pending = nil, r.pending[1:]
		} else if _, hasKind := errors.AsType[*errs.Error](err); hasKind {
			return nil, err
		} else if err != nil {
			return nil, errs.New(errs.Data, "%s cannot be read: %w", file.Name, err)
		}
		if text.Len() > 0 {
			if !bytes.HasSuffix(text.Bytes(), []byte{'\n'}) {
				text.WriteByte('\n')
			}
			b := &block{name: file.Name, partition: file.partition, firstLine: file.lineCount + 1, lineCount: countLines(text.Bytes())}
			file.lineCount, r.blocks = file.lineCount+b.lineCount, append(r.blocks, b)
			return b, nil
		}
	}
	return nil, nil
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// inputFile is a file that may be gzip-compressed.
type inputFile struct {
	csvfile.File
	partition, lineCount int
	source               *bufio.Reader // nil until the first read
}

// readLines reads blockBytes and the rest of the last line into text, which is empty. It returns io.EOF with the last bytes.
func (f *inputFile) readLines(text *bytes.Buffer) error {
	if f.source == nil {
		f.source = bufio.NewReader(f.Reader)
		if magic, err := f.source.Peek(2); err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if string(magic) == "\x1f\x8b" {
			decompressed, err := gzip.NewReader(f.source)
			if err != nil {
				return err
			}
			f.source = bufio.NewReader(decompressed)
		}
	}
	if _, err := io.CopyN(text, f.source, blockBytes); err != nil {
		return err
	}
	for lineStart := bytes.LastIndexByte(text.Bytes(), '\n') + 1; text.Len()-lineStart <= maxLineBytes; {
		rest, err := f.source.ReadSlice('\n')
		if text.Write(rest); !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
	return errs.New(errs.Limit, "%s, line %d is longer than %d MiB", f.Name, f.lineCount+countLines(text.Bytes())+1, maxLineBytes>>20)
}
