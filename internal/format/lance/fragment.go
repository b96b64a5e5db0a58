package lance

import (
	"context"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/format/lance/datafile"
)

// Fragment is a range of rows whose columns are stored in one or more files. Rows are addressed by physical offset, which counts deleted
// rows. It is safe for concurrent use.
type Fragment struct {
	dataset      *Dataset
	physicalRows int
	deletedRows  int
	deletionFile string
	// inlineDeletions is a Roaring bitmap that the manifest holds in place of a deletionFile.
	inlineDeletions []byte
	columns         map[int32]columnLocation // by field id; a field with no column is null
}

type columnLocation struct {
	file  *datafile.File
	index int
}

// PhysicalRows returns the number of rows, deleted ones included.
func (f *Fragment) PhysicalRows() int { return f.physicalRows }

// Rows returns the number of rows that are not deleted.
func (f *Fragment) Rows() int { return f.physicalRows - f.deletedRows }

// DeletionID identifies the set of deleted rows. It is empty if there are none.
func (f *Fragment) DeletionID() string {
	if f.inlineDeletions != nil {
		return fmt.Sprintf("inline:%x", xxh3.Hash128(f.inlineDeletions).Bytes())
	}
	return f.deletionFile
}

// AppendID appends an identifier of the content of field's physical rows, stable across versions.
// It consists of file paths, since writers reuse fragment and field IDs.
func (f *Fragment) AppendID(id []byte, field int) []byte {
	return f.appendID(id, f.dataset.fields[field])
}

func (f *Fragment) appendID(id []byte, field *field) []byte {
	id = protowire.AppendString(id, field.logical)
	p, path := f.columns[field.id], ""
	if p.file != nil {
		path = p.file.Path
	}
	id = protowire.AppendVarint(protowire.AppendString(id, path), uint64(p.index))
	id = protowire.AppendVarint(id, uint64(len(field.children)))
	for _, child := range field.children {
		id = f.appendID(protowire.AppendString(id, child.Name), child)
	}
	return id
}

// Read returns the rows [from, to) of field. A string field may be returned as a dictionary array with 32-bit indices.
func (f *Fragment) Read(ctx context.Context, field, from, to int) (arrow.Array, error) {
	return f.ReadInto(ctx, field, from, to, nil)
}

// ReadInto is Read for a caller that is done with each array before it reads the next. Numbers, times and
// dictionary indices go into buffer, which grows as needed; nil allocates them. Text, bytes and nested values never do.
func (f *Fragment) ReadInto(ctx context.Context, field, from, to int, buffer *[]byte) (arrow.Array, error) {
	if from < 0 || from > to || to > f.physicalRows {
		return nil, errs.New(errs.Internal, "rows %d to %d are outside the %d rows of a fragment of %s",
			from, to, f.physicalRows, f.dataset.path)
	}
	return f.read(ctx, field, datafile.Request{Spans: codec.AddSpan(nil, from, to), Buffer: buffer})
}

var spanLists = sync.Pool{New: func() any { return new([]codec.Span) }}

// Take is like Read for arbitrary rows, which must be strictly ascending.
func (f *Fragment) Take(ctx context.Context, field int, rows []uint32) (arrow.Array, error) {
	pooled := spanLists.Get().(*[]codec.Span)
	defer spanLists.Put(pooled)
	spans, next := (*pooled)[:0], 0
	for _, row := range rows {
		if int(row) < next || int(row) >= f.physicalRows {
			return nil, errs.New(errs.Internal, "row %d is out of order, or outside the %d rows of a fragment of %s",
				row, f.physicalRows, f.dataset.path)
		}
		next = int(row) + 1
		spans = codec.AddSpan(spans, int(row), next)
	}
	*pooled = spans
	return f.read(ctx, field, datafile.Request{Spans: spans, Scattered: true})
}

func (f *Fragment) read(ctx context.Context, index int, request datafile.Request) (_ arrow.Array, err error) {
	defer errs.Recover(&err)
	if f.dataset.closed.Load() {
		return nil, errs.New(errs.Closed, "%s is closed", f.dataset.path)
	}
	if err := errs.CheckCanceled(ctx); err != nil {
		return nil, err
	}
	field := f.dataset.fields[index]
	request.Codes = field.kind == kindPlain && field.Type.ID() == arrow.STRING
	if id := field.Type.ID(); field.kind != kindPlain || id == arrow.FIXED_SIZE_BINARY || arrow.IsNested(id) {
		request.Buffer = nil
	}
	a := assembler{ctx: ctx, fragment: f, path: f.dataset.manifest.Path}
	data, _, err := a.read(field, request)
	if err == nil && data == nil {
		data, err = makeNullData(field, codec.Count(request.Spans))
	}
	if err == nil && data.Len() != codec.Count(request.Spans) {
		err = errLengths
	}
	if err != nil {
		return nil, wrapError(err, a.path, field.Name)
	}
	return array.MakeFromData(data), nil
}
