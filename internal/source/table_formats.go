package source

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/quivergraph/quiver/internal/format/delta"
	"github.com/quivergraph/quiver/internal/format/iceberg"
	"github.com/quivergraph/quiver/internal/format/lakehouse"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/storage"
)

// tableFormat is a format whose log decides which data files, and which of their rows, exist in each version.
type tableFormat struct {
	name           string
	specName       string                 // the value of Spec.Format; empty for an unsupported format
	matchesSpec    func(spec *Spec) bool  // recognizes the format without I/O; may be nil
	dataFormatName string                 // see Layout.Format
	logDirectory   string                 // a child of the table's root
	isLogEntry     func(name string) bool // nil accepts any name
	// dataPathPattern matches the paths, relative to the root, that the format's writers give to Parquet files.
	dataPathPattern string
	// open resolves o.spec.Version. It returns previous, which may be nil, if that is still current. It is nil for an unsupported format.
	open func(ctx context.Context, o *opener, previous *segment.TableVersion) (*segment.TableVersion, error)
}

// uuidNamePattern matches the end of a path whose file name has a UUID, by which concurrent writers avoid conflicts.
const uuidNamePattern = `[^/]*[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}[^/]*$`

// tableFormats lists the known formats. Delta precedes Iceberg, whose metadata a Delta writer may add later.
var tableFormats = []*tableFormat{
	{
		name: "a Lance", specName: "lance", logDirectory: "_versions", open: openLance,
		matchesSpec: func(spec *Spec) bool { return isLance(spec.Path) },
	},
	{
		name: "a Delta", specName: "delta", dataFormatName: "Parquet", logDirectory: delta.LogDirectory, open: openDelta,
		dataPathPattern: `^(([^/]+=[^/]*|\w\w)/)*` + uuidNamePattern, // in partitions, or under a random prefix
	},
	{name: "a Hudi", logDirectory: ".hoodie", dataPathPattern: `_\d+-\d+-\d+_\d{14,17}\.parquet$`},
	{
		name: "an Iceberg", specName: "iceberg", dataFormatName: "Parquet", logDirectory: iceberg.MetadataDirectory, open: openIceberg,
		isLogEntry: iceberg.IsMetadataName, dataPathPattern: `^data/(([^/]+=[^/]*|[0-9a-f]{4,8})/)*` + uuidNamePattern,
		matchesSpec: func(spec *Spec) bool {
			return spec.Catalog.URI != "" || iceberg.IsMetadataName(filepath.Base(spec.Path))
		},
	},
}

func openDelta(ctx context.Context, o *opener, previous *segment.TableVersion) (*segment.TableVersion, error) {
	return delta.Open(ctx, o.newLocation(), o.spec.Version, previous)
}

func openIceberg(ctx context.Context, o *opener, previous *segment.TableVersion) (*segment.TableVersion, error) {
	return iceberg.Open(ctx, o.newLocation(), o.spec.Catalog, o.spec.Version, previous)
}

func (o *opener) newLocation() *lakehouse.Location {
	return &lakehouse.Location{
		Store: o.store, Budget: o.cache.budget, Root: o.spec.Path, AllowedPaths: o.spec.AllowedPaths, Concurrency: o.getConcurrency(),
	}
}

// hasLog reports whether directory is the root of a table of the format. It fails if that is unknown.
func (f *tableFormat) hasLog(ctx context.Context, store *storage.Store, directory string) (bool, error) {
	logDirectory := storage.Join(directory, f.logDirectory)
	entries, err := store.List(ctx, logDirectory, false)
	switch {
	case storage.IsDenied(err) && f.isLogEntry == nil && !storage.IsRemote(directory): // a log that exists but is unreadable
		info, _ := store.Stat(ctx, logDirectory)
		return info.IsDir, nil
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	}
	return slices.ContainsFunc(entries, func(entry storage.Info) bool {
		return f.isLogEntry == nil || f.isLogEntry(filepath.Base(entry.Path))
	}), err
}

// detectTableFormat returns the format of the table whose root is directory, or nil.
func detectTableFormat(ctx context.Context, store *storage.Store, directory string) *tableFormat {
	children, _ := store.List(ctx, directory, false) // listFiles reports any error
	for _, f := range tableFormats {
		isLog := func(child storage.Info) bool { return child.IsDir && filepath.Base(child.Path) == f.logDirectory }
		if f.open == nil || !slices.ContainsFunc(children, isLog) {
			continue
		}
		if f.isLogEntry == nil {
			return f
		}
		if found, _ := f.hasLog(ctx, store, directory); found {
			return f
		}
	}
	return nil
}

// IsTableRoot reports whether directory is a Lance, Delta Lake or Iceberg table.
func IsTableRoot(ctx context.Context, store *storage.Store, directory string) bool {
	return detectTableFormat(ctx, store, directory) != nil
}

// findTableFormat returns the table format of the source, or nil if it is a set of files. It then sets rootInfo and rootErr.
func (o *opener) findTableFormat(ctx context.Context) *tableFormat {
	var matched *tableFormat
	for _, f := range tableFormats {
		if f.open != nil && f.specName == o.spec.Format {
			return f
		}
		if f.matchesSpec != nil && f.matchesSpec(&o.spec) {
			matched = f
		}
	}
	if matched != nil {
		return matched
	}
	if o.rootInfo, o.rootErr = o.store.Stat(ctx, o.spec.Path); o.rootErr != nil || !o.rootInfo.IsDir {
		return nil // listFiles reports the error
	}
	return detectTableFormat(ctx, o.store, o.spec.Path)
}

// openTableVersion opens the source as one input.
func (o *opener) openTableVersion(ctx context.Context, format *tableFormat) (*input, error) {
	var previous *segment.TableVersion
	if o.previous != nil {
		previous = o.previous[0].version
	}
	version, err := format.open(ctx, o, previous)
	if err != nil {
		return nil, err
	}
	if version == previous {
		return o.previous[0].retain(), nil
	}
	return (&input{File: version.File, key: version.ID, version: version}).retain(), nil
}
