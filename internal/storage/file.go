package storage

import (
	"context"
	"errors"
	"io"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/clockcache"
	"github.com/quivergraph/quiver/internal/base/errs"
)

// File is one version of a file. It is safe for concurrent use. Any number may be open:
// the Store caches file descriptors only for those that were read recently.
type File struct {
	store  *Store
	info   Info
	object *s3Object // nil for a local file
	closed atomic.Bool

	cacheEntry clockcache.Entry[*File] // in store.handles

	mutex  sync.Mutex
	handle *handle
}

// Open pins the version of a file that info describes. Reads return its bytes or an errs.Stale error.
func (s *Store) Open(ctx context.Context, info Info) (*File, error) {
	if err := errs.CheckCanceled(ctx); err != nil {
		return nil, err
	}
	if info.IsDir {
		return nil, errs.New(errs.Data, "%s is a directory, not a file", info.Path)
	}
	f := &File{store: s, info: info}
	if IsRemote(info.Path) {
		var err error
		if f.object, err = s.newS3Object(info.Path); err != nil {
			return nil, err
		}
		return f, nil
	}
	h, err := f.acquireHandle()
	if err != nil {
		return nil, err
	}
	h.release()
	return f, nil
}

// Size returns the file's length in bytes.
func (f *File) Size() int64 { return f.info.Size }

// ReadAt fills p from offset.
func (f *File) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if err := errs.CheckCanceled(ctx); err != nil {
		return err
	}
	switch {
	case f.closed.Load():
		return f.newClosedError()
	case offset < 0 || int64(len(p)) > f.info.Size-offset:
		return errs.New(errs.Data, "%s is truncated or damaged: it has %d bytes, but %d are expected at offset %d",
			f.info.Path, f.info.Size, len(p), offset)
	case len(p) == 0:
		return nil
	case f.object != nil:
		return f.object.readAt(ctx, p, offset, f.info)
	}
	h, err := f.acquireHandle()
	if err != nil {
		return err
	}
	defer h.release()
	if _, err := h.file.ReadAt(p, offset); err != nil && !errors.Is(err, io.EOF) {
		return newLocalError(f.info.Path, err)
	} else if err != nil {
		return newChangedError(f.info.Path)
	}
	if f.info.Stamp == "" {
		return nil
	}
	// The check follows the read, so that the bytes of a concurrent rewrite are never returned.
	return h.checkVersion(f.info)
}

// View calls use with the whole file mapped into memory, which avoids a system call for each small read.
// data is valid only during the call, on the calling goroutine. It is nil if the file is not mapped.
func (f *File) View(use func(data []byte) error) (err error) {
	if f.object != nil {
		return use(nil)
	}
	h, err := f.acquireHandle()
	if err != nil {
		return err
	}
	defer h.release()
	// Accessing a page past the end of a truncated file would otherwise kill the process.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		p := recover()
		if _, faulted := p.(interface{ Addr() uintptr }); faulted {
			err = newChangedError(f.info.Path)
		} else if p != nil {
			panic(p)
		}
	}()
	if err := use(h.getMapping(f.info.Size)); err != nil {
		return err
	}
	return h.checkVersion(f.info)
}

// Close releases the file's descriptor, once the reads in progress end. It may be called twice.
func (f *File) Close() error {
	f.closed.Store(true)
	f.store.handles.remove(f)
	return nil
}

func (f *File) newClosedError() error { return errs.New(errs.Closed, "%s is closed", f.info.Path) }
