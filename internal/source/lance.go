package source

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/format/lance"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/storage"
)

// lanceRowCost estimates the cost of taking one row, in bytes that a scan decodes in the same time.
const lanceRowCost = 1 << 10

// lanceOpenCount makes input keys unique: a dataset that was deleted and rewritten may repeat a version number.
var lanceOpenCount atomic.Uint64

func openLance(ctx context.Context, o *opener, previous *segment.TableVersion) (*segment.TableVersion, error) {
	var before *lance.Dataset
	if previous != nil {
		before, _ = previous.State.(*lance.Dataset)
	}
	dataset, err := lance.Open(ctx, o.store, o.cache.lancePages, o.spec.Path, o.spec.Version, before)
	if err != nil || dataset == before {
		return previous, err
	}
	file := &segment.File{Schema: dataset.Schema(), HasCheapRangeReads: !storage.IsRemote(o.spec.Path), Close: dataset.Close}
	for _, f := range dataset.Fragments() {
		file.Segments = append(file.Segments, fragment{f})
	}
	return &segment.TableVersion{File: file, Name: fmt.Sprint(dataset.Version()), ID: fmt.Sprint(lanceOpenCount.Add(1)), State: dataset}, nil
}

// fragment adapts a Lance fragment to segment.Segment.
type fragment struct{ *lance.Fragment }

func (f fragment) RowCount() int          { return f.PhysicalRows() }
func (f fragment) LiveRows() int          { return f.Rows() }
func (f fragment) EstimateSize(int) int64 { return 0 }

// lanceBuffer is a cursor's reusable buffer. It backs one array at a time.
type lanceBuffer []byte

var lanceBufferPool = sync.Pool{New: func() any { return new(lanceBuffer) }}

func (b *lanceBuffer) Release() { lanceBufferPool.Put(b) }

func (f fragment) Read(ctx context.Context, c *segment.Cursor, field, from, to int) (arrow.Array, error) {
	if !c.Borrow {
		return f.Fragment.Read(ctx, field, from, to)
	}
	if err := c.Reserve(8 * int64(to-from)); err != nil {
		return nil, err
	}
	if c.State == nil {
		c.State = lanceBufferPool.Get().(*lanceBuffer)
	}
	return f.ReadInto(ctx, field, from, to, (*[]byte)(c.State.(*lanceBuffer)))
}

func (f fragment) Take(ctx context.Context, _ *segment.Cursor, field int, rows []uint32) (arrow.Array, error) {
	return f.Fragment.Take(ctx, field, rows)
}

func (f fragment) TakeCost(_ context.Context, _ *segment.Cursor, _ int, rows []uint32) (int64, error) {
	return lanceRowCost * int64(len(rows)), nil
}
