package parquetwriter

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/parquetfile"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/alltypes"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func TestEveryTypeReadsBackAsASource(t *testing.T) {
	batch, path := alltypes.Batch(t), filepath.Join(t.TempDir(), "all.parquet")
	file, err := os.Create(path)
	must.Succeed(t, err)
	w, err := NewWriter(file, batch.Schema())
	must.Succeed(t, err)
	must.Succeed(t, w.Write(batch))
	w.rows = maxRowGroupRows // ends the row group after the next batch
	must.Succeed(t, w.Write(batch.NewSlice(0, 1)))
	must.Succeed(t, w.Write(batch.NewSlice(1, 3)))
	must.Succeed(t, w.Close())
	must.Succeed(t, file.Close())

	table, err := source.Open(t.Context(), storage.New(storage.Options{}), source.NewCache(budget.New(1<<30), 0, 1),
		source.Spec{Path: path}, nil)
	must.Succeed(t, err)
	defer table.Release()
	lease := source.NewLease(t.Context(), nil)
	defer lease.Close()
	for c, column := range table.Columns() {
		var got vector.Vector
		must.Succeed(t, column.Slice(lease, 0, 6, &got))
		for row := range 6 {
			expected, err := arrowconv.BoxerOf(batch.Column(c))(row % 3)
			must.Succeed(t, err)
			if column.Name != batch.ColumnName(c) || !value.Same(got.Value(row), expected) {
				t.Errorf("%s, row %d: got %s, expected %s", column.Name, row, got.Value(row), expected)
			}
		}
	}
}

// pyarrow rejects a fixed-size list that has a null, and a decimal whose scale is negative or above its precision.
func TestStoredTypes(t *testing.T) {
	vectorType := arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32)
	parseArray := func(dataType arrow.DataType, text string) arrow.Array {
		a, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(text))
		must.Succeed(t, err)
		return a
	}
	newDecimals := func(precision, scale int32) arrow.Array {
		return array.MakeFromData(array.NewData(&arrow.Decimal128Type{Precision: precision, Scale: scale}, 2,
			parseArray(&arrow.Decimal128Type{Precision: 5}, `[12, -12]`).Data().Buffers(), nil, 0, 0))
	}
	for _, c := range []struct {
		values             arrow.Array
		expectedTypePrefix string
	}{
		{parseArray(vectorType, `[[1, 2], null]`), "list<"},
		{parseArray(vectorType, `[[1, 2], [3, 4]]`), "fixed_size_list<"},
		{newDecimals(5, -2), "decimal(7, 0)"},
		{newDecimals(38, -2), "decimal256(40, 0)"},
		{newDecimals(2, 5), "decimal(5, 5)"},
	} {
		schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: c.values.DataType(), Nullable: true}}, nil)
		var data bytes.Buffer
		w, err := NewWriter(&data, schema)
		must.Succeed(t, err)
		must.Succeed(t, w.Write(array.NewRecordBatch(schema, []arrow.Array{c.values}, 2)))
		must.Succeed(t, w.Close())
		path, store := filepath.Join(t.TempDir(), "t.parquet"), storage.New(storage.Options{})
		must.Succeed(t, os.WriteFile(path, data.Bytes(), 0o600))
		file, err := store.Open(t.Context(), storage.Info{Path: path, Size: int64(data.Len())})
		must.Succeed(t, err)
		f, err := parquetfile.Open(t.Context(), path, "id", file)
		must.Succeed(t, err)
		stored, err := f.Segments[0].Read(t.Context(), new(segment.Cursor), 0, 0, 2)
		must.Succeed(t, err)
		f.Close()
		if storedType := f.Schema.Field(0).Type.String(); !strings.HasPrefix(storedType, c.expectedTypePrefix) {
			t.Errorf("%s is stored as %s, expected %s", c.values.DataType(), storedType, c.expectedTypePrefix)
		}
		for row := range 2 {
			got, _ := arrowconv.BoxerOf(stored)(row)
			expected, _ := arrowconv.BoxerOf(c.values)(row)
			must.Equal(t, "value", got.String(), expected.String())
		}
	}
}
