package source

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Layout describes the files of a table, so that another engine can read them.
type Layout struct {
	// Format is "Parquet", "CSV", "JSONL" or "Arrow". It is empty for a Lance dataset and for data in memory.
	Format string
	// IsDirectory means that Files are the data files below the table's path, with no log or glob to select among them.
	IsDirectory  bool
	HasDeletions bool
	Files        []StoredFile // in row order
}

// StoredFile is one file of a table.
type StoredFile struct {
	Path   string
	Fields []arrow.Field // the columns that it stores
	// Bindings has an entry for each column of the table, with an Index in Fields. An Index beyond them is a column that Quiver adds.
	Bindings []segment.Binding
	// Partition holds the column names in the file's partition directories, outermost first.
	Partition []string
	// Open returns the content of a CSV or JSON Lines file.
	Open func(ctx context.Context) io.ReadCloser
}

// HideRows returns a view of t that has its columns and no rows. The caller releases it.
func (t *Table) HideRows() *Table {
	view := t.newView(nil)
	view.hasHiddenRows = !t.IsEmpty()
	view.attachCacheEntries(nil)
	return view
}

// IsEmpty reports whether t has no rows, not counting those that HideRows omitted.
func (t *Table) IsEmpty() bool { return t.rows == 0 && !t.hasHiddenRows }

// GetBase returns the table that Open returned, of which t may be a view. A column has the same index in both.
func (t *Table) GetBase() *Table {
	for t.origin != nil {
		t = t.origin
	}
	return t
}

// DescribeLayout returns the layout of the base of t. It opens every deferred file.
func (t *Table) DescribeLayout(ctx context.Context) (Layout, error) {
	t = t.GetBase()
	t.openFiles(ctx, t.columns, t.selectParts([]Range{{0, t.rows}}))
	layout := Layout{Format: t.formatName, IsDirectory: t.isDirectory}
	for _, in := range t.inputs {
		for _, file := range in.files {
			layout.Files = append(layout.Files, t.describeFile(in, file))
		}
		for _, s := range in.Segments {
			deferred, isDeferred := s.(segment.DeferredSegment)
			if !isDeferred || s.RowCount() == 0 {
				continue
			}
			file, err := deferred.Open(ctx)
			if err != nil {
				return layout, err
			}
			layout.HasDeletions = layout.HasDeletions || s.(segment.DeletionVectorSegment).DeletionID() != ""
			layout.Files = append(layout.Files, StoredFile{Path: file.Path, Fields: getStoredFields(file.File), Bindings: file.Bindings})
		}
	}
	return layout, nil
}

func getStoredFields(file *segment.File) []arrow.Field {
	if file.FieldIDs == nil {
		return file.Schema.Fields()
	}
	return file.Schema.Fields()[:len(file.FieldIDs)]
}

func (t *Table) describeFile(in *input, file dataFile) StoredFile {
	stored := StoredFile{Path: file.Path, Fields: getStoredFields(in.File), Open: func(ctx context.Context) io.ReadCloser {
		return &lazyFileReader{ctx: ctx, store: t.store, info: file.Info}
	}}
	for _, p := range in.partition {
		stored.Partition = append(stored.Partition, p.column)
	}
	for _, c := range t.columns {
		binding := segment.Binding{Index: -1}
		if indexes := in.Schema.FieldIndices(c.Name); len(indexes) > 0 {
			binding.Index, binding.Field = indexes[0], in.Schema.Field(indexes[0])
		} else if i := slices.Index(stored.Partition, c.Name); i >= 0 {
			binding.Constant = in.partition[i].parseAs(c.Type)
		}
		stored.Bindings = append(stored.Bindings, binding)
	}
	return stored
}

// ListKnownStrings returns strings that the base of c holds, as far as that is known without reading rows from a file:
// all of them for a table in memory, and otherwise the bounds in its statistics.
func (c *Column) ListKnownStrings(ctx context.Context) (_ []string, err error) {
	base, known := c.table.GetBase(), map[string]bool{}
	var add func(v value.Value)
	add = func(v value.Value) {
		if v.Kind() == value.String && !known[v.Str()] {
			known[strings.Clone(v.Str())] = true // a scan reuses its buffers
		} else if v.Kind() == value.List {
			for _, item := range v.Items() {
				add(item)
			}
		}
	}
	addBounds := func(low, high value.Value) { add(value.OfList([]value.Value{low, high})) }
	parts := base.selectParts([]Range{{0, base.rows}})
	base.openFiles(ctx, base.columns[c.position:][:1], parts)
	for p := range parts {
		if p.getDeferredFile(c.position) == nil {
			addBounds(p.getBounds(c.position))
			continue
		}
		stored, err := p.openColumn(ctx, c.position) // the bounds in a log are not values
		if err != nil {
			return nil, err
		}
		for group := range stored.file.Segments {
			addBounds(stored.getBounds(group))
		}
	}
	if base.inMemory {
		err = base.Scan(ctx, 1, base.columns[c.position:][:1], 0, base.rows, func(_, _ int, columns []*vector.Vector) error {
			for row := range columns[0].Len {
				add(columns[0].Value(row))
			}
			return nil
		})
	}
	return slices.Collect(maps.Keys(known)), err
}
