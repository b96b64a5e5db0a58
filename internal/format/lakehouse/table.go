// Package lakehouse reads the Parquet files that a Delta Lake or Iceberg log lists as one table: it applies their column
// mapping, partition values and deletions.
package lakehouse

import (
	"context"
	"fmt"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Location is a table's root directory, with the resources for reading it.
type Location struct {
	Store  *storage.Store
	Budget *budget.Budget
	Root   string
	// AllowedPaths lists the directories outside Root to which the log may refer.
	AllowedPaths []string
	Concurrency  int
}

// Snapshot is one version of a table, as its log describes it.
type Snapshot struct {
	Version string
	Fields  []Field
	Files   []DataFile // in row order
	// Log is the format's state, which GetLog returns for the next refresh.
	Log any
}

// DataFile is a Parquet file of a snapshot.
type DataFile struct {
	Path              string // from Location.ResolvePath
	Size              int64
	GetPartitionValue PartitionLookup
	ReadStatistics    func() Statistics
	PositionDeletes   []PositionDeletes
	EqualityDeletes   []*EqualityDeletes
}

// PartitionLookup returns the value that a field has in every row of a data file, if the log has it.
type PartitionLookup func(*Field) (_ value.Value, found bool, _ error)

// tableState is the segment.TableVersion.State of a table.
type tableState struct {
	log   any
	files map[string]*fileSegment // by path
}

// GetLog returns the Snapshot.Log from which previous, which may be nil, was opened.
func GetLog[T any](previous *segment.TableVersion) *T {
	log, _ := getState(previous).log.(*T)
	return log
}

func getState(version *segment.TableVersion) (state tableState) {
	if version != nil {
		state, _ = version.State.(tableState)
	}
	return state
}

// Open returns the table of snapshot, with a segment.DeferredSegment for each file. It reads the deletions that previous, which may be
// nil, has not. It opens only the data files that have equality deletes, or no row count in the log.
func (l *Location) Open(ctx context.Context, snapshot *Snapshot, previous *segment.TableVersion) (*segment.TableVersion, error) {
	oldFiles, files, memory := getState(previous).files, make([]*fileSegment, len(snapshot.Files)), l.Budget.Open()
	table := &segment.File{Schema: arrow.NewSchema(toArrowFields(snapshot.Fields), nil), Close: func() {
		memory.Close()
		for _, f := range files {
			if f != nil {
				f.release()
			}
		}
	}}
	schema, scratch := newTableSchema(snapshot.Fields), l.Budget.Open()
	defer scratch.Close()
	err := parallel.For(ctx, l.Concurrency, len(files), func(_, i int) (err error) {
		entry := &snapshot.Files[i]
		if files[i], err = l.loadSegment(ctx, entry, schema, oldFiles[entry.Path], scratch); err != nil {
			return err
		}
		return files[i].reserveMemory(memory)
	})
	state, hash := tableState{snapshot.Log, make(map[string]*fileSegment, len(files))}, xxh3.New()
	fmt.Fprintf(hash, "%q%q", snapshot.Version, schema.fieldKeys)
	for i := 0; i < len(files) && err == nil; i++ {
		f := files[i]
		if state.files[f.info.Path] != nil {
			err = errs.New(errs.Data, "%s is damaged: its log lists the data file %s twice", l.Root, f.info.Path)
		}
		state.files[f.info.Path], table.Segments = f, append(table.Segments, f)
		fmt.Fprintf(hash, "%q%q", f.id, f.deletionID)
	}
	if err != nil {
		table.Close()
		return nil, err
	}
	return &segment.TableVersion{File: table, Name: snapshot.Version, ID: formatHash(hash.Sum128()), State: state}, nil
}

func formatHash(hash xxh3.Uint128) string { return fmt.Sprintf("%x", hash.Bytes()) }

// loadSegment returns the segment of entry, which the caller releases, also with an error. old is nil, or that of the previous version.
func (l *Location) loadSegment(
	ctx context.Context, entry *DataFile, schema *tableSchema, old *fileSegment, scratch *budget.Account,
) (*fileSegment, error) {
	file, err := l.locateFile(ctx, entry.Path, entry.Size, old)
	if err != nil {
		return nil, err
	}
	deleteIDs := entry.listDeleteIDs()
	if old != nil && old.parquetFile == file && old.schema.key == schema.key && maps.Equal(old.deleteIDs, deleteIDs) {
		return old, nil
	}
	s := &fileSegment{parquetFile: file, schema: schema, getPartitionValue: entry.GetPartitionValue, deleteIDs: deleteIDs}
	recorded := entry.ReadStatistics()
	if old == nil || old.parquetFile != file {
		if err := file.initRowCount(ctx, recorded.GetRowCount()); err != nil {
			return s, err
		}
	}
	s.statistics = make([]segment.Statistics, len(schema.fields))
	for i := range schema.fields {
		s.statistics[i] = convertStatistics(&schema.fields[i], recorded, entry.GetPartitionValue)
	}
	return s, l.loadDeletions(ctx, s, entry, old, scratch)
}
