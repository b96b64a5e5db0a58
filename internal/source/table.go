// Package source reads tables as columns, from files and from Lance, Delta Lake and Iceberg tables, through one column cache.
//
// A table is a list of parts, each a segment of some format without its deleted rows. Positions count live rows.
package source

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Table is an immutable set of rows. It starts with one reference, and is safe for concurrent use.
type Table struct {
	name, version string
	identity      string // equal while the source is unchanged
	cache         *Cache
	inputs        []*input
	parts         []part
	rows          int
	columns       []*Column
	byName        map[string]*Column
	inMemory      bool
	hasHiddenRows bool   // see HideRows
	formatName    string // see Layout
	isDirectory   bool
	store         *storage.Store
	direct        bool            // see segment.File
	borrowed      bool            // the data is the caller's Arrow batches, which are not copied and may be freed after Release
	origin        *Table          // the table of which this one is a view
	mapping       *mappingState   // set on the result of ApplyMapping
	memory        *budget.Account // of a view; may be nil
	refs          atomic.Int64
	// deferredConcurrency is the number of files that openFiles opens at once. It is 0 unless the parts are deferred files.
	deferredConcurrency int
}

// part is the live rows of a segment, which are rows [first, first+rows) of the table.
type part struct {
	segment     segment.Segment
	first, rows int
	bindings    []fieldBinding  // by column
	deletions   *deletionVector // nil if no row is deleted
}

// fieldBinding maps a table column to a field of one file.
type fieldBinding struct {
	field    int        // -1 if the file lacks the column, and every row is constant
	typ      value.Type // the field's type, which may be narrower than the column's
	constant value.Value
	// convert, if set, converts the field's values to the column's type.
	convert func(value.Value) (value.Value, error)
	// compute, if set, replaces constant. conversionID then identifies its values.
	compute      computeFunc
	conversionID string
}

// appendID appends an identifier of the content of column in the part's physical rows.
func (p *part) appendID(id []byte, column int) []byte {
	id = strconv.AppendInt(id, int64(p.segment.RowCount()), 10)
	c := &p.bindings[column]
	if c.field < 0 {
		return fmt.Appendf(id, "*%s%s", c.constant, c.conversionID)
	}
	return p.segment.AppendID(append(id, ':'), c.field)
}

// deletionVector lists the deleted rows of a part, and is loaded on first use. A nil pointer means no deletions.
type deletionVector struct {
	id   string
	read func(ctx context.Context) ([]uint32, error)
	list atomic.Pointer[[]uint32]
}

func (d *deletionVector) getID() string {
	if d == nil {
		return ""
	}
	return d.id
}

// getIfLoaded returns the deleted rows if that requires no I/O.
func (d *deletionVector) getIfLoaded() ([]uint32, bool) {
	if d == nil {
		return nil, true
	}
	if list := d.list.Load(); list != nil {
		return *list, true
	}
	return nil, false
}

func (d *deletionVector) load(ctx context.Context) ([]uint32, error) {
	if list, ok := d.getIfLoaded(); ok {
		return list, nil
	}
	list, err := d.read(ctx)
	if err == nil {
		d.list.Store(&list)
	}
	return list, err
}

// toPhysicalRow converts the live row number live to a physical row number, given the ascending deleted rows.
func toPhysicalRow(deleted []uint32, live int) int {
	return live + sort.Search(len(deleted), func(k int) bool { return int(deleted[k])-k > live })
}

// FromVectors returns a table of columns that are in memory already. It keeps the vectors, which must not change.
func FromVectors(names []string, types []value.Type, columns []*vector.Vector) *Table {
	t := &Table{cache: newDisabledCache(), inMemory: true}
	t.refs.Store(1)
	for i, name := range names {
		c := t.addColumn(arrow.Field{Name: name}, types[i])
		t.rows = columns[i].Len
		flat := columns[i].As(types[i], new(vector.Vector)).Flatten(new(vector.Vector))
		c.entry = &cacheEntry{pool: &t.cache.pool, refs: 1}
		c.entry.full.data.Store(&chunk{vector: *flat})
	}
	return t
}

func (t *Table) addColumn(field arrow.Field, typ value.Type) *Column {
	c := &Column{Name: field.Name, Type: typ, Metadata: field.Metadata, table: t, position: len(t.columns)}
	if t.byName == nil {
		t.byName = map[string]*Column{}
	}
	t.columns, t.byName[c.Name] = append(t.columns, c), c
	return c
}

// Retain adds a reference.
func (t *Table) Retain() { t.refs.Add(1) }

// Release drops a reference. The last one closes the files and frees the cached data that no other table uses.
func (t *Table) Release() {
	if t.refs.Add(-1) != 0 {
		return
	}
	for _, c := range t.columns {
		t.cache.release(c.entry)
	}
	for _, in := range t.inputs {
		in.release()
	}
	if t.origin != nil {
		t.memory.Close()
		t.origin.Release()
	}
}

// Name returns the source's path, for messages.
func (t *Table) Name() string { return t.name }

// IsCSV reports whether Open read the table from CSV files.
func (t *Table) IsCSV() bool { return t.GetBase().formatName == "CSV" }

// Rows returns the number of live rows.
func (t *Table) Rows() int { return t.rows }

// Version returns the version of a table format, or a fingerprint of the files. It is empty for data in memory.
func (t *Table) Version() string { return t.version }

// Columns returns the columns in the source's order.
func (t *Table) Columns() []*Column { return t.columns }

// Column returns the column of a name, or nil.
func (t *Table) Column(name string) *Column { return t.byName[name] }

// findPart returns the index of the part that holds a row.
func (t *Table) findPart(row int) int {
	return sort.Search(len(t.parts), func(i int) bool { return t.parts[i].first+t.parts[i].rows > row })
}

// ExcludeRows returns a new table that lacks the given rows, and that the caller releases. It copies no data.
func (t *Table) ExcludeRows(rows []uint32) *Table {
	rows = slices.Compact(slices.Sorted(slices.Values(rows)))
	if t.inputs == nil && t.origin == nil {
		return t.filterVectors(rows)
	}
	u := t.newView(nil)
	for _, p := range t.parts {
		n, _ := slices.BinarySearch(rows, uint32(p.first+p.rows))
		if n > 0 {
			p.deletions = p.deletions.withRows(rows[:n], p.first)
		}
		p.rows, rows = p.rows-n, rows[n:]
		u.addPart(p)
	}
	u.attachCacheEntries(nil)
	return u
}

// SelectRows returns a new table of the given ascending rows. See ExcludeRows.
func (t *Table) SelectRows(rows []uint32) *Table { return t.ExcludeRows(listLiveRows(rows, 0, t.rows)) }

func (t *Table) addPart(p part) {
	if p.rows > 0 {
		p.first = t.rows
		t.parts, t.rows = append(t.parts, p), t.rows+p.rows
	}
}

// withRows returns d plus the given live rows, which are table row numbers in a part that starts at first.
func (d *deletionVector) withRows(rows []uint32, first int) *deletionVector {
	local := make([]uint32, len(rows))
	for i, row := range rows {
		local[i] = row - uint32(first)
	}
	id := fmt.Sprintf("%s-%x", d.getID(), xxh3.Hash128(arrow.GetBytes(local)))
	return &deletionVector{id: id, read: func(ctx context.Context) ([]uint32, error) {
		before, err := d.load(ctx)
		all := slices.Clone(before)
		for _, row := range local {
			all = append(all, uint32(toPhysicalRow(before, int(row))))
		}
		slices.Sort(all)
		return all, err
	}}
}

func (t *Table) filterVectors(rows []uint32) *Table {
	liveRows := listLiveRows(rows, 0, t.rows)
	names, types, columns := make([]string, len(t.columns)), make([]value.Type, len(t.columns)), make([]*vector.Vector, len(t.columns))
	for i, c := range t.columns {
		names[i], types[i], columns[i] = c.Name, c.Type, new(vector.Vector)
		columns[i].Gather(&c.entry.full.get().vector, liveRows)
	}
	return FromVectors(names, types, columns)
}

// listLiveRows returns the rows in [from, to) that are not in deleted, relative to from.
func listLiveRows(deleted []uint32, from, to int) []uint32 {
	next, _ := slices.BinarySearch(deleted, uint32(from))
	liveRows := make([]uint32, 0, to-from)
	for row := from; row < to; row++ {
		if next < len(deleted) && int(deleted[next]) == row {
			next++
		} else {
			liveRows = append(liveRows, uint32(row-from))
		}
	}
	return liveRows
}

// input is an open file, which the tables of successive refreshes share.
type input struct {
	*segment.File
	key       string // equal while the file is unchanged
	partition []partitionValue
	files     []dataFile            // nil for a table format and for data in memory
	version   *segment.TableVersion // nil unless the input is a whole table of one of tableFormats
	refs      atomic.Int64
}

func (in *input) retain() *input {
	in.refs.Add(1)
	return in
}

func (in *input) release() {
	if in.refs.Add(-1) == 0 {
		in.Close()
	}
}
