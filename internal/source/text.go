package source

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/format/csvfile"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/storage"
)

// openText returns one input for each partition of files. Column types depend on every row of every partition, so the previous
// inputs are shared only if no file changed.
func (o *opener) openText(ctx context.Context, files []dataFile) ([]*input, error) {
	var (
		inputs     []*input
		partitions [][]csvfile.File
		hash       = xxh3.New()
	)
	fmt.Fprintf(hash, "%s%#v", files[0].format.name, o.spec.CSV)
	for i, f := range files {
		fmt.Fprintf(hash, "%q %q %d %q", f.partition, f.Path, f.Size, f.Stamp)
		if i == 0 || !slices.Equal(f.partition, files[i-1].partition) {
			inputs, partitions = append(inputs, &input{partition: f.partition}), append(partitions, nil)
		}
		inputs[len(inputs)-1].files = append(inputs[len(inputs)-1].files, f)
		reader := &lazyFileReader{ctx: ctx, store: o.store, info: f.Info}
		defer reader.Close()
		partitions[len(partitions)-1] = append(partitions[len(partitions)-1], csvfile.File{Name: f.Path, Reader: reader})
	}
	for i, in := range inputs {
		in.key = fmt.Sprintf("%x-%d", hash.Sum128().Bytes(), i)
	}
	if slices.EqualFunc(inputs, o.previous, func(a, b *input) bool { return a.key == b.key }) {
		for i, in := range o.previous {
			inputs[i] = in.retain()
		}
		return inputs, nil
	}
	memory := o.cache.budget.Open()
	defer memory.Close()
	tables, err := files[0].format.readText(ctx, csvfile.Request{
		Partitions: partitions, Options: o.spec.CSV, Threads: o.cache.threads, MaxOpenFiles: o.getConcurrency(), Memory: memory,
	})
	if err != nil {
		return nil, err
	}
	for i, in := range inputs {
		in.File, err = o.newTextFile(tables[i], in.key, partitions[i][0].Name)
		if in.retain(); err != nil {
			for _, opened := range inputs[:i+1] {
				opened.release()
			}
			return nil, err
		}
	}
	return inputs, nil
}

// newTextFile wraps the batches of table as segments, and charges them to the budget until the file is closed.
// It returns the file even with an error.
func (o *opener) newTextFile(table csvfile.Table, id, path string) (*segment.File, error) {
	memory := o.cache.budget.Open()
	file := &segment.File{Schema: table.Schema, InMemory: true, Close: memory.Close}
	var byteCount int64
	for i, batch := range table.Batches {
		s := batchSegment{batch: batch, id: fmt.Sprint(id, "/", i)}
		for field := range table.Schema.NumFields() {
			byteCount += s.EstimateSize(field)
		}
		file.Segments = append(file.Segments, s)
	}
	return file, memory.Grow(byteCount, "holding "+path)
}

// remoteBufferBytes is the size of each read from S3, where a read is a request.
const remoteBufferBytes = 4 << 20

// lazyFileReader reads a file sequentially. It holds a descriptor and a buffer only from the first Read to the last,
// because a table may have thousands of files.
type lazyFileReader struct {
	ctx    context.Context
	store  *storage.Store
	info   storage.Info
	file   *storage.File
	buffer *bufio.Reader
	isEOF  bool
}

func (r *lazyFileReader) Read(p []byte) (n int, err error) {
	if r.isEOF {
		return 0, io.EOF
	}
	if r.file == nil {
		if r.file, err = r.store.Open(r.ctx, r.info); err != nil {
			return 0, err
		}
		bufferBytes := 0
		if storage.IsRemote(r.info.Path) {
			bufferBytes = int(min(r.info.Size, remoteBufferBytes))
		}
		r.buffer = bufio.NewReaderSize(io.NewSectionReader(r, 0, r.file.Size()), bufferBytes)
	}
	if n, err = r.buffer.Read(p); errors.Is(err, io.EOF) {
		r.Close()
	}
	return n, err
}

// ReadAt adapts the open file to io.ReaderAt.
func (r *lazyFileReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.file.ReadAt(r.ctx, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close always returns nil.
func (r *lazyFileReader) Close() error {
	if r.file != nil {
		r.file.Close()
	}
	r.file, r.buffer, r.isEOF = nil, nil, true
	return nil
}
