// Package datafile reads the columns of Lance data files, formats 2.0 to 2.2. It fetches and decodes only
// the parts of a page that hold the requested rows.
package datafile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/storage"
)

const (
	footerSize = 40
	tailSize   = 16 << 10 // usually holds all of a file's metadata
)

// Version is a file format version.
type Version struct{ Major, Minor int }

// Normalize maps the version numbers of early writers to the public ones: 0.3 is 2.0, and earlier ones are 0.1.
func (v Version) Normalize() Version {
	switch {
	case v == Version{0, 3}:
		return Version{2, 0}
	case v.Major == 0 && v.Minor < 3:
		return Version{0, 1}
	}
	return v
}

// Check returns an error that names path and the remedy, unless the format is supported.
func (v Version) Check(path string) error {
	if v = v.Normalize(); v.Major == 2 && v.Minor <= 2 {
		return nil
	}
	return errs.New(errs.Data, "%s uses Lance file format %d.%d, and Quiver reads 2.0, 2.1 and 2.2; "+
		`rewrite the table with Lance or LanceDB and data_storage_version="2.2"`, path, v.Major, v.Minor)
}

// File is a data file, opened on first use and shared by the dataset versions that list it. It is safe for concurrent use.
type File struct {
	Path   string
	Legacy bool // format 2.0, in which lists and structs have columns of their own

	store      *storage.Store
	cache      *Cache
	size       int64 // 0 if the manifest omits it
	references atomic.Int32
	opened     atomic.Pointer[openFile]

	mutex   sync.Mutex
	columns map[columnKey]*Column

	cacheEntries map[*cacheEntry]struct{} // guarded by cache.mutex
}

// openFile is an open data file and its cached tail.
type openFile struct {
	*storage.File
	table     []byte // a position and a size for each column's metadata
	tail      []byte
	tailStart int64
}

type columnKey struct {
	index, rows int
	leaf        string
}

// New returns a file with one reference. It reads nothing.
func New(store *storage.Store, cache *Cache, path string, size int64, version Version) *File {
	f := &File{Path: path, Legacy: version.Normalize() == Version{2, 0}, store: store, cache: cache, size: size}
	f.references.Store(1)
	return f
}

// TryRetain adds a reference, unless the file is closed or differs from the size and version in a newer manifest.
func (f *File) TryRetain(size int64, version Version) bool {
	for size == f.size && f.Legacy == (version.Normalize() == Version{2, 0}) {
		references := f.references.Load()
		if references <= 0 {
			break
		}
		if f.references.CompareAndSwap(references, references+1) {
			return true
		}
	}
	return false
}

// Release drops a reference. The last one closes the file.
func (f *File) Release() {
	if f.references.Add(-1) > 0 {
		return
	}
	if c := f.opened.Load(); c != nil {
		c.Close()
	}
	f.cache.removeFile(f)
}

// CheckRelativePath returns an error if path, which a manifest or a data file supplies, could escape the dataset's directory.
func CheckRelativePath(path string) error {
	if !filepath.IsLocal(path) || strings.Contains(path, "..") || strings.ContainsAny(path, "\\\x00") {
		return fmt.Errorf("the file path %q leads out of the dataset", path)
	}
	return nil
}

// openImmutable opens a file that Lance never rewrites. Only its size is pinned, so a copy with another modification time stays valid. A
// size of 0 means unknown.
func openImmutable(ctx context.Context, store *storage.Store, path string, size int64) (*storage.File, error) {
	info, err := store.Stat(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, storage.NewMissingFileError(path)
	} else if err != nil {
		return nil, err
	}
	if size != 0 && size != info.Size {
		return nil, errs.New(errs.Data, "%s is truncated or damaged: it has %d bytes, and the manifest says %d", path, info.Size, size)
	}
	info.Stamp = ""
	return store.Open(ctx, info)
}

// open holds no lock while it reads, so that a slow read never keeps another caller from being canceled.
func (f *File) open(ctx context.Context) (*openFile, error) {
	if c := f.opened.Load(); c != nil {
		return c, nil
	}
	file, err := openImmutable(ctx, f.store, f.Path, f.size)
	if err != nil {
		return nil, err
	}
	c := &openFile{File: file}
	if err := f.readFooter(ctx, c); err != nil {
		file.Close()
		return nil, err
	}
	if !f.opened.CompareAndSwap(nil, c) || f.references.Load() <= 0 {
		file.Close()
	}
	return f.opened.Load(), nil
}

func (f *File) readFooter(ctx context.Context, c *openFile) error {
	tail := make([]byte, min(c.Size(), tailSize))
	c.tail, c.tailStart = tail, c.Size()-int64(len(tail))
	if err := c.ReadAt(ctx, tail, c.tailStart); err != nil {
		return err
	}
	if len(tail) < footerSize || string(tail[len(tail)-4:]) != "LANC" {
		return errors.New("the Lance file footer is missing")
	}
	footer, le := tail[len(tail)-footerSize:], binary.LittleEndian
	version := Version{int(le.Uint16(footer[32:])), int(le.Uint16(footer[34:]))}.Normalize()
	if err := version.Check(f.Path); err != nil {
		return err
	}
	if f.Legacy != (version == Version{2, 0}) {
		return fmt.Errorf("its format version %d.%d differs from the manifest's", version.Major, version.Minor)
	}
	if start := int64(le.Uint64(footer)); start > c.tailStart && start < c.Size() {
		c.tail, c.tailStart = append([]byte(nil), tail[start-c.tailStart:]...), start
	}
	var err error
	c.table, err = c.readMetadata(ctx, le.Uint64(footer[8:]), 16*uint64(le.Uint32(footer[28:])))
	return err
}

const maxMetadata = 256 << 20

func (c *openFile) readMetadata(ctx context.Context, position, size uint64) ([]byte, error) {
	e, err := checkExtent(c.File, position, size)
	if err != nil {
		return nil, err
	}
	if size > maxMetadata {
		return nil, codec.UnsupportedError(fmt.Sprintf("more than %d MiB of metadata", maxMetadata>>20))
	}
	if start := int64(e.From) - c.tailStart; start >= 0 {
		return c.tail[start:][:size], nil
	}
	data := make([]byte, size)
	return data, c.ReadAt(ctx, data, int64(e.From))
}

var errOutOfBounds = errors.New("its metadata points outside the file")

func checkExtent(file *storage.File, position, size uint64) (span, error) {
	if limit := uint64(file.Size()); position > limit || size > limit-position {
		return span{}, errOutOfBounds
	}
	return span{From: int(position), To: int(position + size)}, nil
}
