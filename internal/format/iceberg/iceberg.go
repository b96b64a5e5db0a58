// Package iceberg resolves a snapshot of an Apache Iceberg table, of format version 1 to 3, to its data and delete files.
package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/format/lakehouse"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/storage"
)

// logState is what a refresh reuses.
type logState struct {
	metadataHash xxh3.Uint128
	version      string
	manifests    map[manifestFile][]*manifestEntry
}

// table is the state of one call to Open.
type table struct {
	*lakehouse.Location
	*metadata
	log *logState
}

// Open returns version, which is a snapshot ID, a branch, a tag, or empty for the current snapshot. If previous, which may be nil,
// is that version, Open returns it. With a catalog, l.Root is the table's name in it, and otherwise its directory or a metadata file.
func Open(
	ctx context.Context, l *lakehouse.Location, catalog Catalog, version string, previous *segment.TableVersion,
) (_ *segment.TableVersion, err error) {
	defer segment.Guard("the Iceberg table "+l.Root, &err)
	t := &table{Location: new(*l)}
	data, listing, err := t.readCurrentMetadata(ctx, catalog)
	if err != nil {
		return nil, err
	}
	t.log = &logState{metadataHash: xxh3.Hash128Seed(data, xxh3.HashString(fmt.Sprint(listing))), version: version}
	before := cmp.Or(lakehouse.GetLog[logState](previous), new(logState))
	if before.metadataHash == t.log.metadataHash && before.version == version {
		return previous, nil
	}
	if t.metadata, err = parseMetadata(data); err != nil {
		return nil, err
	}
	if catalog.URI != "" {
		t.Root = storage.Join(lakehouse.NormalizeURI(t.RecordedRoot), ".")
	} else if listing != nil {
		if err := t.checkHighestIsCurrent(ctx, listing); err != nil {
			return nil, err
		}
	}
	snapshot, err := t.planSnapshot(ctx, version, before)
	if err != nil {
		return nil, err
	}
	return t.Open(ctx, snapshot, previous)
}

// readCurrentMetadata returns the metadata that catalog has or that t.Root names. Otherwise it returns the file with the highest
// number, and the listing from which it chose that.
func (t *table) readCurrentMetadata(ctx context.Context, catalog Catalog) (data []byte, listing *metadataListing, err error) {
	path := t.Root
	switch {
	case catalog.URI != "":
		data, err = catalog.loadMetadata(ctx, t.Root)
		return data, nil, err
	case IsMetadataName(filepath.Base(path)):
		t.Root = storage.Join(path, "..", "..")
	default:
		if listing, err = listMetadata(ctx, t.Location); err != nil {
			return nil, nil, err
		}
		path = storage.Join(listing.directory, listing.getHighest().name)
	}
	data, err = readMetadataFile(ctx, t.Store, path)
	return data, listing, err
}

// resolvePath locates a file that the metadata names. A path under the recorded location is taken from the table's directory,
// so a table that was moved or copied reads its own files.
func (t *table) resolvePath(recorded string) (string, error) {
	recordedRoot := strings.TrimRight(lakehouse.NormalizeURI(t.RecordedRoot), "/")
	if relative, ok := strings.CutPrefix(lakehouse.NormalizeURI(recorded), recordedRoot+"/"); ok && recordedRoot != "" {
		recorded = "./" + relative
	}
	return t.ResolvePath(recorded)
}

func (t *table) planSnapshot(ctx context.Context, version string, before *logState) (*lakehouse.Snapshot, error) {
	selected, schemaID, err := t.selectSnapshot(t.Root, version)
	if err != nil {
		return nil, err
	}
	snapshot := &lakehouse.Snapshot{Log: t.log}
	if snapshot.Fields, err = t.getColumns(schemaID); err != nil || selected == nil {
		return snapshot, err
	}
	entries, err := t.readEntries(ctx, selected, before.manifests)
	if err != nil {
		return nil, err
	}
	snapshot.Version = strconv.FormatInt(selected.ID, 10)
	slices.SortFunc(entries, func(a, b *manifestEntry) int {
		return cmp.Or(cmp.Compare(a.sequenceNumber, b.sequenceNumber), cmp.Compare(a.path, b.path))
	})
	deletes, err := t.indexDeletes(entries)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if e.content != dataContent {
			continue
		}
		file := lakehouse.DataFile{Size: e.size, GetPartitionValue: e.getPartitionValue, ReadStatistics: e.readStatistics}
		if file.Path, err = t.resolveParquetPath(e); err != nil {
			return nil, err
		}
		deletes.attachTo(&file, e)
		snapshot.Files = append(snapshot.Files, file)
	}
	return snapshot, nil
}

func (t *table) resolveParquetPath(e *manifestEntry) (string, error) {
	if !strings.EqualFold(e.format, "parquet") {
		return "", segment.NewUnsupportedError("its file %s has the format %q, and only Parquet is supported", e.path, e.format)
	}
	return t.resolvePath(e.path)
}
