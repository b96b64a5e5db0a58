package source

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Each row group starts with dictionary-encoded pages and falls back to plain ones, as pyarrow's do.
func TestBorrowedStringsAreScannedAndSearched(t *testing.T) {
	type record struct {
		Fixed    string  `parquet:"fixed,dict"`
		Variable *string `parquet:"variable,dict"`
	}
	const rowCount = 3 * scanBatchRows
	getRecord := func(i int) record {
		r := record{Fixed: fmt.Sprintf("%036d", i*7%5000)}
		if i%7 != 0 && i/3000 != 5 {
			r.Variable = new(fmt.Sprint(i % 4001))
		}
		return r
	}
	r := newTestEnv(t, largeLimit, 0)
	path := writeParquet(r, filepath.Join(t.TempDir(), "t.parquet"), 0, rowCount, getRecord,
		parquet.MaxRowsPerRowGroup(2*scanBatchRows), parquet.PageBufferSize(4096), parquet.DictionaryMaxBytes(8192))
	table := r.openTable(Spec{Path: path}, nil)
	for _, c := range table.Columns() {
		all := boxValues(r.readPrefix(c, rowCount))
		must.Succeed(t, table.ScanBorrowed(t.Context(), 2, []*Column{c}, 0, rowCount, func(_, first int, columns []*vector.Vector) error {
			if !slices.EqualFunc(boxValues(columns[0]), all[first:][:columns[0].Len], value.Same) {
				t.Errorf("the batch of %s at row %d is wrong", c.Name, first)
			}
			return nil
		}))
		for _, keys := range [][]value.Value{{all[1], all[3999], value.OfString("")}, {all[3998]}, {value.OfString("1x")}} {
			var expected []Match
			for row, v := range all {
				if index := slices.IndexFunc(keys, func(key value.Value) bool { return value.Same(key, v) }); index >= 0 {
					expected = append(expected, Match{uint32(row), uint32(index)})
				}
			}
			r.withLease(func(l *Lease) { must.Equal(t, "matches in "+c.Name, must.Get(c.FindValues(l, keys)), expected) })
		}
	}
}
