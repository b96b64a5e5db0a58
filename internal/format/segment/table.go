package segment

import (
	"context"
	"sort"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/types/value"
)

// TableVersion is one version of a table whose log lists its data files, as in Lance, Delta Lake and Iceberg.
type TableVersion struct {
	*File
	// Name is the version's number or snapshot ID.
	Name string
	// ID is equal only for versions with equal content.
	ID string
	// State belongs to the format, which uses it to share the unchanged files with the next version.
	State any
}

// DeferredSegment is a whole data file of a table, which its log describes, and which is opened on first use.
// Its fields are those of the table. Read and Take return the stored values, and need rows of one row group and a field that the file has.
// EstimateSize returns 0 until the file is open.
type DeferredSegment interface {
	// GetStatistics returns what the log records about field.
	GetStatistics(field int) *Statistics
	// Open reads the file's footer, unless IsOpen.
	Open(ctx context.Context) (*MappedFile, error)
	IsOpen() bool
}

// Statistics describes the values of one field in one data file.
type Statistics struct {
	// Low and High bound the values that are neither null nor NaN, and need not be among them. Null is unbounded.
	Low, High value.Value
	// IsConstant means that every row has the value Low, which may be null.
	IsConstant bool
}

// MappedFile is an open data file of a table.
type MappedFile struct {
	*File
	Path string
	// Bindings has an entry for each field of the table.
	Bindings []Binding
	// FirstRows has the first row of each segment, followed by the row count.
	FirstRows []int

	bounds sync.Map // the results of GetBounds, by its arguments
}

// GetBounds returns the statistics of a stored field in the segment at index. It decodes them once.
func (f *MappedFile) GetBounds(index, field int) (low, high value.Value) {
	cached, found := f.bounds.Load([2]int{index, field})
	if !found {
		low, high = f.Segments[index].(StatisticsSegment).Bounds(field)
		f.bounds.Store([2]int{index, field}, [2]value.Value{low, high})
		return low, high
	}
	bounds := cached.([2]value.Value)
	return bounds[0], bounds[1]
}

// FindSegment returns the index of the segment that holds row.
func (f *MappedFile) FindSegment(row int) int { return sort.SearchInts(f.FirstRows, row+1) - 1 }

// Binding locates the values of one field of a table in a data file.
type Binding struct {
	// Index is that of the stored Field, or -1 if every row has the value Constant.
	Index    int
	Field    arrow.Field
	Constant value.Value
	// Convert, if set, converts a stored value to the table's type. It preserves order.
	Convert func(value.Value) (value.Value, error)
}

// FieldID is the ID that a file stores for a field, or 0. Children are parallel to those of the field's Arrow type.
type FieldID struct {
	ID       int32
	Children []FieldID
}
