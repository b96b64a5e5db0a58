// Package delta resolves a version of a Delta Lake table to its data files, by replaying its log.
package delta

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/quivergraph/quiver/internal/format/lakehouse"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

// LogDirectory is the child of a table's root that holds its log.
const LogDirectory = "_delta_log"

const maxReaderVersion = 3

var supportedFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview", "v2Checkpoint", "vacuumProtocolCheck",
	"variantType", "variantType-preview", "variantShredding", "variantShredding-preview",
}

// Open returns version, which is a number or empty for the latest. If previous, which may be nil, is that version, Open returns it.
// Otherwise it reads only the commits and deletions that previous has not.
func Open(ctx context.Context, l *lakehouse.Location, version string, previous *segment.TableVersion) (_ *segment.TableVersion, err error) {
	defer segment.Guard("the Delta table "+l.Root, &err)
	before := lakehouse.GetLog[logState](previous)
	state, err := readLog(ctx, l, version, before)
	if err != nil {
		return nil, err
	}
	if state == before {
		return previous, nil
	}
	snapshot, err := state.toSnapshot(l)
	if err != nil {
		return nil, err
	}
	return l.Open(ctx, snapshot, previous)
}

func (s *logState) checkProtocol() error {
	switch {
	case s.protocol == nil || s.metadata == nil:
		return fmt.Errorf("its log has no protocol or no metaData action at version %d", s.version)
	case s.protocol.MinReaderVersion > maxReaderVersion:
		return segment.NewUnsupportedError("it needs reader version %d, and the highest supported is %d",
			s.protocol.MinReaderVersion, maxReaderVersion)
	}
	for _, feature := range s.protocol.ReaderFeatures {
		if !slices.Contains(supportedFeatures, feature) {
			return segment.NewUnsupportedError("it uses the reader feature %q", feature)
		}
	}
	return nil
}

func (s *logState) toSnapshot(l *lakehouse.Location) (*lakehouse.Snapshot, error) {
	if err := s.checkProtocol(); err != nil {
		return nil, err
	}
	mappingMode := ""
	if s.protocol.MinReaderVersion == 2 || slices.Contains(s.protocol.ReaderFeatures, "columnMapping") {
		mappingMode = strings.ToLower(s.metadata.Configuration["delta.columnMapping.mode"])
	}
	fields, err := parseSchema(s.metadata.SchemaString, mappingMode)
	if err != nil {
		return nil, err
	}
	partitionKeys := map[string]string{} // the key in partitionValues, by column name
	for i, f := range fields {
		if slices.ContainsFunc(s.metadata.PartitionColumns, func(name string) bool { return strings.EqualFold(name, f.Name) }) {
			partitionKeys[f.Name] = f.StoredNames[0]
			fields[i].ID, fields[i].StoredNames = 0, nil // the log's value overrides a file's
		}
	}
	snapshot := &lakehouse.Snapshot{Version: strconv.FormatInt(s.version, 10), Fields: fields, Log: s}
	// This order does not depend on which checkpoint was read, and usually puts new files last.
	for _, add := range slices.SortedFunc(maps.Values(s.files), func(a, b *fileAction) int {
		return cmp.Or(cmp.Compare(a.ModificationTime, b.ModificationTime), cmp.Compare(a.Path, b.Path))
	}) {
		file := lakehouse.DataFile{Size: add.Size, GetPartitionValue: add.newPartitionLookup(partitionKeys), ReadStatistics: add.readStatistics}
		if file.Path, err = l.ResolvePath(decodePath(add.Path)); err != nil {
			return nil, err
		}
		if d := add.DeletionVector; d != nil {
			file.PositionDeletes = []lakehouse.PositionDeletes{d.toPositionDeletes(l)}
		}
		snapshot.Files = append(snapshot.Files, file)
	}
	return snapshot, nil
}

// newPartitionLookup returns the lookup of a's partition values. keys maps the name of a partition column to its key in them.
func (a *fileAction) newPartitionLookup(keys map[string]string) lakehouse.PartitionLookup {
	return func(f *lakehouse.Field) (v value.Value, found bool, err error) {
		key, found := keys[f.Name]
		if text := a.PartitionValues[key]; found && text != "" {
			v, err = f.ParseValue(text)
		}
		return v, found, err
	}
}

// decodePath removes the percent-encoding of a path in the log. Some writers leave a lone % unencoded.
func decodePath(path string) string {
	if decoded, err := url.PathUnescape(path); err == nil {
		return decoded
	}
	return path
}
