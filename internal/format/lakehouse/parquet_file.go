package lakehouse

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/parquetfile"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/storage"
)

// parquetFile is a file that is opened on first use, and that successive versions share.
type parquetFile struct {
	store    *storage.Store
	info     storage.Info
	id       string
	rowCount int64                             // 0 until initRowCount
	opened   parallel.Once[segment.MappedFile] // without bindings
	refs     atomic.Int64
}

// locateFile returns the file at path, or retains that of old if it is the same. size saves a request to object storage.
func (l *Location) locateFile(ctx context.Context, path string, size int64, old *fileSegment) (_ *parquetFile, err error) {
	f := &parquetFile{store: l.Store, info: storage.Info{Path: path, Size: size}}
	if !storage.IsRemote(path) || size <= 0 {
		if f.info, err = l.Store.Stat(ctx, path); err != nil {
			return nil, err
		}
	}
	if f.id = formatHash(xxh3.HashString128(fmt.Sprintf("%q %d %q", path, f.info.Size, f.info.Stamp))); old != nil && old.id == f.id {
		f = old.parquetFile
	}
	f.refs.Add(1)
	return f, nil
}

func (f *parquetFile) release() {
	if f.refs.Add(-1) == 0 && f.opened.Peek() != nil {
		f.opened.Peek().Close()
	}
}

// initRowCount takes the row count from the footer, unless recordedCount is positive.
func (f *parquetFile) initRowCount(ctx context.Context, recordedCount int64) error {
	if recordedCount <= 0 {
		opened, err := f.open(ctx)
		if err != nil {
			return err
		}
		recordedCount = int64(opened.FirstRows[len(opened.Segments)])
	}
	if f.rowCount = recordedCount; f.rowCount >= math.MaxUint32 {
		return errs.New(errs.Limit, "%s exceeds the limit of %d rows per table", f.info.Path, uint32(math.MaxUint32-1))
	}
	return nil
}

// open reads the footer on the first call.
func (f *parquetFile) open(ctx context.Context) (*segment.MappedFile, error) {
	return f.opened.Get(ctx, func() (*segment.MappedFile, error) {
		data, err := f.store.Open(ctx, f.info)
		if err != nil {
			return nil, err
		}
		file, err := parquetfile.Open(ctx, f.info.Path, f.id, data)
		if err != nil {
			data.Close()
			return nil, err
		}
		firstRows := make([]int, len(file.Segments)+1)
		for i, s := range file.Segments {
			firstRows[i+1] = firstRows[i] + s.RowCount()
		}
		if rowCount := firstRows[len(file.Segments)]; f.rowCount > 0 && int64(rowCount) != f.rowCount {
			file.Close()
			return nil, errs.New(errs.Data, "%s is damaged: it has %d rows, but its table's log lists %d", f.info.Path, rowCount, f.rowCount)
		}
		return &segment.MappedFile{File: file, Path: f.info.Path, FirstRows: firstRows}, nil
	})
}
