package source

import (
	"context"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/csvfile"
	"github.com/quivergraph/quiver/internal/format/iceberg"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Spec locates a table.
type Spec struct {
	// Path is a file, a directory or a glob, local or on s3://. For data in memory it is only a name for messages.
	Path string
	// Version pins a Lance, Delta Lake or Iceberg table to a version number, a snapshot ID or a tag.
	Version string
	// FirstVersion is the default for Version if there is no previous table.
	FirstVersion string
	// Arrow holds the batches of a table in memory, which has a Schema.
	Arrow  []arrow.RecordBatch
	Schema *arrow.Schema
	CSV    csvfile.Options
	// Format names the format of files whose names do not tell it. It is one of those that ValidateFormat accepts.
	Format string
	// Mapping is not applied by Open: see Table.ApplyMapping.
	Mapping Mapping
	// Catalog, if set, holds the Iceberg table that Path names.
	Catalog iceberg.Catalog
	// AllowedPaths lists the directories outside a Delta Lake or Iceberg table to which its log may refer.
	AllowedPaths []string
	// HasNoRowLimit admits a table whose row numbers exceed 32 bits. Its rows must then not be read.
	HasNoRowLimit bool
}

func getDisplayName(spec Spec) string {
	if spec.Path == "" {
		return "Arrow data in memory"
	}
	return spec.Path
}

// opener holds the parameters of one call to Open.
type opener struct {
	store      *storage.Store
	cache      *Cache
	spec       Spec
	previous   []*input
	formatName string // set by openInputs
	// rootInfo and rootErr are the result of Stat for spec.Path.
	rootInfo storage.Info
	rootErr  error
}

// Open reads a table's metadata, or the whole of a CSV file. If nothing has changed since previous, which may be nil,
// it returns previous with one more reference. Otherwise the two share the files and the decoded data that are unchanged.
func Open(ctx context.Context, store *storage.Store, cache *Cache, spec Spec, previous *Table) (_ *Table, err error) {
	defer errs.Recover(&err)
	if cache == nil {
		cache = newDisabledCache()
	}
	o := &opener{store: store, cache: cache, spec: spec}
	var opened *Table
	if previous != nil {
		opened = previous.GetBase()
		o.previous = opened.inputs
	} else if spec.Version == "" {
		o.spec.Version = spec.FirstVersion
	}
	t := &Table{name: getDisplayName(spec), cache: cache, store: store, borrowed: spec.Schema != nil}
	t.refs.Store(1)
	if t.inputs, err = o.openInputs(ctx); err != nil {
		return nil, err
	}
	t.formatName, t.isDirectory = o.formatName, o.rootInfo.IsDir && t.inputs[0].version == nil
	hash := xxh3.New()
	for _, in := range t.inputs {
		fmt.Fprintf(hash, "%q%q", in.key, in.partition)
	}
	t.identity, t.inMemory, t.direct = fmt.Sprintf("%016x", hash.Sum64()), t.inputs[0].InMemory, t.inputs[0].HasCheapRangeReads
	if opened != nil && opened.identity == t.identity && opened.name == t.name {
		t.Release()
		opened.Retain()
		return opened, nil
	}
	if version := t.inputs[0].version; version != nil {
		t.version = version.Name
	} else if !t.borrowed {
		t.version = "#" + t.identity[:8] // all digits would read as a Lance version
	}
	if err := t.mergeInputs(spec.HasNoRowLimit, o.getConcurrency()); err != nil {
		t.Release()
		return nil, err
	}
	t.attachCacheEntries(previous)
	return t, nil
}

// mergeInputs concatenates the inputs' segments, and merges their columns by name.
func (t *Table) mergeInputs(hasNoRowLimit bool, concurrency int) error {
	partitions := inferPartitionTypes(t.inputs)
	bindings := make([][]fieldBinding, len(t.inputs))
	bind := func(input int, field arrow.Field, found fieldBinding) bool {
		c := t.byName[field.Name]
		if c == nil {
			c = t.addColumn(field, found.typ)
		}
		for len(bindings[input]) <= c.position {
			bindings[input] = append(bindings[input], fieldBinding{field: -1})
		}
		if bindings[input][c.position].field >= 0 {
			return false
		}
		bindings[input][c.position], c.Type = found, value.Unify(c.Type, found.typ)
		return true
	}
	for i, in := range t.inputs {
		for k, field := range in.Schema.Fields() {
			if !bind(i, field, fieldBinding{field: k, typ: getFieldType(in.File, k)}) {
				t.byName[field.Name].IsAmbiguous = true
			}
		}
	}
	for i, in := range t.inputs {
		for _, p := range in.partition {
			// A column in the file itself takes precedence over its directory's name.
			bind(i, arrow.Field{Name: p.column},
				fieldBinding{field: -1, typ: partitions[p.column], constant: p.parseAs(partitions[p.column])})
		}
	}
	for i, in := range t.inputs {
		for len(bindings[i]) < len(t.columns) {
			bindings[i] = append(bindings[i], fieldBinding{field: -1})
		}
		for _, s := range in.Segments {
			p := part{segment: s, rows: s.RowCount(), bindings: bindings[i]}
			if file, ok := s.(segment.DeferredSegment); ok {
				p.bindConstants(file)
				t.deferredConcurrency = concurrency
			}
			if withDeletions, ok := s.(segment.DeletionVectorSegment); ok && withDeletions.DeletionID() != "" {
				p.rows, p.deletions = withDeletions.LiveRows(), &deletionVector{id: withDeletions.DeletionID(), read: withDeletions.Deleted}
			}
			if p.rows < 0 || !hasNoRowLimit && (s.RowCount() >= math.MaxUint32 || p.rows >= math.MaxUint32-t.rows) {
				return errs.New(errs.Limit, "%s exceeds the limit of %d rows per table", t.name, math.MaxUint32-1)
			}
			t.addPart(p)
		}
	}
	if len(t.inputs) > 1 {
		for _, c := range t.columns {
			t.widenColumn(c)
		}
	}
	return nil
}

// getFieldType returns the type of a field. A uint64 field is an Int if its statistics show that every value fits.
func getFieldType(file *segment.File, field int) value.Type {
	t := arrowconv.TypeOf(file.Schema.Field(field))
	if t.Arrow == nil || t.Arrow.ID() != arrow.UINT64 {
		return t
	}
	for _, s := range file.Segments {
		bounder, ok := s.(segment.StatisticsSegment)
		if !ok {
			return t
		}
		if _, high := bounder.Bounds(field); high.Kind() != value.Int {
			return t
		}
	}
	t.Kind = value.Int
	return t
}
