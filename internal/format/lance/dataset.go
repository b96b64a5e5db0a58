// Package lance reads Lance datasets: their versions, schemas, fragments and deletions, and any rows of any
// column as an Arrow array. The arrays are allocated by Go, immutable, and need no Release.
package lance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/format/lance/datafile"
	"github.com/quivergraph/quiver/internal/storage"
)

// Dataset is one version of a Lance dataset. It is safe for concurrent use.
type Dataset struct {
	store     *storage.Store
	cache     *datafile.Cache
	path      string
	manifest  storage.Info
	version   uint64
	fields    []*field
	schema    *arrow.Schema
	fragments []*Fragment
	files     map[string]*datafile.File
	memWAL    *memWAL // nil if the dataset has none
	closed    atomic.Bool
}

// Open reads the manifest of version, which is a number, a tag, or empty for the latest; see resolveVersion. If previous, which
// may be nil, is at that version, Open returns previous itself. Otherwise the two share the data files that they have in common.
func Open(ctx context.Context, store *storage.Store, cache *datafile.Cache, path, version string, previous *Dataset) (*Dataset, error) {
	d, err := openVersion(ctx, store, cache, path, version, previous)
	if err != nil || version != "" {
		return d, err
	}
	// A write to the MemWAL creates no version, so an unchanged dataset is checked too.
	if err := d.checkMemWAL(ctx); err != nil {
		if d != previous {
			d.Close()
		}
		return nil, err
	}
	return d, nil
}

func openVersion(
	ctx context.Context, store *storage.Store, cache *datafile.Cache, path, version string, previous *Dataset,
) (*Dataset, error) {
	// A writer may commit a version and clean up the last one between the listing and the read.
	const attempts = 3
	for attempt := 1; ; attempt++ {
		info, number, err := findManifest(ctx, store, path, version)
		if err != nil {
			return nil, err
		}
		if previous != nil && previous.manifest == info && !previous.closed.Load() {
			return previous, nil
		}
		data, err := store.ReadFile(ctx, info.Path)
		if (errors.Is(err, fs.ErrNotExist) || errors.Is(err, errs.Stale)) && attempt < attempts {
			continue
		} else if err != nil {
			return nil, err
		}
		d := &Dataset{store: store, cache: cache, path: path, manifest: info, version: number, files: map[string]*datafile.File{}}
		if err := d.load(ctx, data, previous); err != nil {
			d.Close()
			return nil, wrapError(err, info.Path, "")
		}
		return d, nil
	}
}

func (d *Dataset) load(ctx context.Context, manifest []byte, previous *Dataset) (err error) {
	defer errs.Recover(&err)
	if err := d.parseManifest(manifest, previous); err != nil {
		return err
	}
	for _, f := range d.fragments {
		if f.DeletionID() != "" && f.deletedRows == 0 { // early writers left the count out
			deleted, err := f.Deleted(ctx)
			if err != nil {
				return err
			}
			f.deletedRows = len(deleted)
		}
	}
	return nil
}

// Version returns the version's number.
func (d *Dataset) Version() uint64 { return d.version }

// Schema returns the columns as they are read: a dictionary as its values, JSON as text and a blob as its bytes.
func (d *Dataset) Schema() *arrow.Schema { return d.schema }

// Fragments returns the fragments in scan order.
func (d *Dataset) Fragments() []*Fragment { return d.fragments }

// Close closes the files that no other version uses. It is idempotent.
func (d *Dataset) Close() {
	if !d.closed.Swap(true) {
		for _, file := range d.files {
			file.Release()
		}
	}
}

// wrapError converts an error from decoding the file at path into an errs.Error that names path and, if it is not empty, column.
func wrapError(err error, path, column string) error {
	if _, isWrapped := errors.AsType[*errs.Error](err); isWrapped || err == nil {
		return err
	}
	hint := copyRowsHint
	if column != "" {
		path, hint = fmt.Sprintf("column %q of %s", column, path), "hide the column, or rewrite it with another type or encoding"
	}
	if feature, ok := errors.AsType[codec.UnsupportedError](err); ok {
		return errs.New(errs.Data, "%s uses %s, which Quiver cannot read; %s", path, string(feature), hint)
	}
	if errors.Is(err, codec.ErrTooLarge) {
		return errs.New(errs.Limit, "cannot read %s: %w", path, err)
	}
	return errs.New(errs.Data, "%s is damaged: %w", path, err)
}
