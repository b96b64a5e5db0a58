// Package ipcfile reads Arrow IPC files and streams, one column of one record batch at a time.
//
// arrow-go's readers decode every column of a batch, and allocate whatever sizes a file specifies,
// so this package uses arrow-go only to decode the schema and validate arrays. bench_test.go compares the two.
package ipcfile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/storage"
)

const (
	magic = "ARROW1"
	// remoteConcurrency is the number of concurrent requests for the metadata of a remote file's batches.
	remoteConcurrency = 16
)

// file is an open IPC file or stream.
type file struct {
	*storage.File
	path, id      string
	schema        *arrow.Schema
	dictionaryIDs []dictionaryIDTree
	rangeIndex    *segment.RangeIndex // the field after those of schema, or nil
	// dictionaries contains the current version of each dictionary, by ID, after the messages read so far.
	dictionaries map[int64]*dictionary
	segments     []segment.Segment
	rowCount     int64
	blocks       sync.Map // the *weakCache[block] of each shared block, by offset
}

// Open reads the metadata of data, the file or stream at path. id identifies its content. Each record batch is a segment.
func Open(ctx context.Context, path, id string, data *storage.File) (_ *segment.File, err error) {
	defer segment.Guard(path, &err)
	f := &file{File: data, path: path, id: id, dictionaries: map[int64]*dictionary{}}
	head, err := f.readRange(ctx, 0, int64(len(magic)))
	switch {
	case err != nil:
	case string(head) == magic:
		err = f.readFile(ctx)
	case string(head[:4]) == "FEA1":
		err = segment.NewUnsupportedError("it is in version 1 of Feather; rewrite it as version 2, which is Arrow IPC")
	default:
		err = f.readStream(ctx)
	}
	if err != nil {
		return nil, err
	}
	result := &segment.File{Segments: f.segments, Close: func() { data.Close() }}
	pandasMetadata, _ := f.schema.Metadata().GetValue("pandas")
	f.rangeIndex, result.Schema = segment.AddRangeIndex(f.schema, pandasMetadata, f.rowCount)
	return result, nil
}

// readFile reads the footer, and the metadata of the messages that it lists.
func (f *file) readFile(ctx context.Context) error {
	footerEnd := f.Size() - int64(4+len(magic))
	trailer, err := f.readRange(ctx, footerEnd, int64(4+len(magic)))
	if err != nil {
		return err
	}
	if string(trailer[4:]) != magic {
		return errTruncated
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	data, err := f.readRange(ctx, footerEnd-length, length)
	if err != nil {
		return err
	}
	schema, locations, err := parseFooter(data)
	if err != nil {
		return err
	}
	if err := f.setSchema(schema); err != nil {
		return err
	}
	workerCount := 1
	if storage.IsRemote(f.path) {
		workerCount = remoteConcurrency
	}
	readers, messages := make([]rangeReader, workerCount), make([]*message, len(locations))
	err = parallel.For(ctx, workerCount, len(locations), func(worker, i int) (err error) {
		r, location := &readers[worker], locations[i]
		r.file = f
		if messages[i], err = r.readMessage(ctx, location); err == nil && messages[i] == nil {
			return fmt.Errorf("its footer lists a message at offset %d, which is an end marker", location.offset)
		}
		return err
	})
	for i := 0; i < len(messages) && err == nil; i++ {
		err = f.addMessage(messages[i])
	}
	return err
}

func (f *file) readStream(ctx context.Context) (err error) {
	const metadataPrefetchSize = 4 << 10
	r := rangeReader{file: f}
	// A stream has no index, so each message is assumed to be as large as the previous one. The end marker is optional.
	for location := (messageLocation{}); err == nil && location.offset < f.Size(); {
		location.metadataSize = min(metadataPrefetchSize, f.Size()-location.offset)
		var m *message
		if m, err = r.readMessage(ctx, location); m == nil {
			break
		}
		location, err = messageLocation{offset: m.body.start + m.body.size, bodySize: m.body.size}, f.addMessage(m)
	}
	if _, hasKind := errors.AsType[*errs.Error](err); f.schema == nil && !hasKind && !errors.As(err, new(segment.UnsupportedError)) {
		return errs.New(errs.Data, "%s is not an Arrow IPC file or stream, or is truncated", f.path)
	}
	return err
}

func (f *file) setSchema(schema table) (err error) {
	f.schema, f.dictionaryIDs, err = decodeSchema(schema)
	return err
}

func (f *file) addMessage(m *message) error {
	m.body.file, m.body.dictionaries = f, f.dictionaries
	switch {
	case m.kind == schemaMessage && f.schema == nil:
		return f.setSchema(m.schema)
	case m.kind == dictionaryMessage && f.schema != nil:
		d := &dictionary{body: &m.body}
		if m.isDelta {
			d.previous = f.dictionaries[m.dictionaryID]
		}
		f.dictionaries = maps.Clone(f.dictionaries) // earlier batches keep their version
		f.dictionaries[m.dictionaryID] = d
		return nil
	case m.kind == batchMessage && f.schema != nil:
		return f.addBatch(&m.body)
	}
	return fmt.Errorf("the message before offset %d has the unexpected type %d", m.body.start, m.kind)
}
