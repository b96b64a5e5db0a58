package source

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// typedValues is the content of one file's column: its type, and its values as JSON.
type typedValues struct {
	dataType arrow.DataType
	json     string
}

func openColumnOfFiles(r *testEnv, files ...typedValues) *Column {
	directory := r.TempDir()
	for i, file := range files {
		values, _, err := array.FromJSON(memory.DefaultAllocator, file.dataType, strings.NewReader(file.json))
		r.requireNoError(err)
		schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: file.dataType, Nullable: true}}, nil)
		out := must.Get(os.Create(filepath.Join(directory, fmt.Sprint(i, ".arrows"))))
		writer := ipc.NewWriter(out, ipc.WithSchema(schema))
		batch := array.NewRecordBatch(schema, []arrow.Array{values}, int64(values.Len()))
		r.requireNoError(errors.Join(writer.Write(batch), writer.Close(), out.Close()))
	}
	return r.openTable(Spec{Path: directory}, nil).Column("x")
}

func TestColumnTypesWidenAcrossFiles(t *testing.T) {
	types := arrow.PrimitiveTypes
	newDecimalType := func(precision, scale int32) arrow.DataType {
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}
	}
	newTimestampType := func(unit arrow.TimeUnit, zone string) arrow.DataType {
		return &arrow.TimestampType{Unit: unit, TimeZone: zone}
	}
	newStructType := func(t arrow.DataType) arrow.DataType {
		return arrow.StructOf(arrow.Field{Name: "a", Type: t, Nullable: true})
	}
	for _, c := range []struct {
		first, second typedValues
		arrowType     arrow.DataType
		expected      string
	}{
		{typedValues{types.Int32, "[9, null]"}, typedValues{types.Float32, "[10.5]"}, types.Float64, "[9.0, null, 10.5]"},
		{typedValues{types.Int8, "[9]"}, typedValues{types.Uint32, "[4000000000]"}, types.Int64, "[9, 4000000000]"},
		{typedValues{types.Int8, "[-1]"}, typedValues{types.Uint64, "[7]"}, nil, "[-1, 7]"},
		{typedValues{newDecimalType(3, 2), `["9.50"]`}, typedValues{newDecimalType(5, 2), `["100.25"]`}, newDecimalType(5, 2), "[9.50, 100.25]"},
		{typedValues{newDecimalType(4, 3), `["1.125"]`}, typedValues{newDecimalType(4, 1), `["100.5"]`}, newDecimalType(6, 3),
			"[1.125, 100.500]"},
		{typedValues{types.Int64, "[7]"}, typedValues{newDecimalType(3, 2), `["0.25"]`}, newDecimalType(22, 2), "[7.00, 0.25]"},
		{typedValues{newDecimalType(4, 2), `["19.99"]`}, typedValues{types.Float64, "[0.5]"}, types.Float64, "[19.99, 0.5]"},
		{
			typedValues{newTimestampType(arrow.Second, ""), "[1]"}, typedValues{newTimestampType(arrow.Nanosecond, ""), "[1]"},
			newTimestampType(arrow.Nanosecond, ""),
			"[localdatetime('1970-01-01T00:00:01'), localdatetime('1970-01-01T00:00:00.000000001')]",
		},
		{
			typedValues{newTimestampType(arrow.Second, "+01:00"), "[1]"}, typedValues{newTimestampType(arrow.Second, "UTC"), "[2]"},
			newTimestampType(arrow.Second, "UTC"), "[datetime('1970-01-01T00:00:01Z'), datetime('1970-01-01T00:00:02Z')]",
		},
		{typedValues{arrow.ListOf(types.Int64), "[[1]]"}, typedValues{arrow.ListOf(types.Float64), "[[0.5]]"}, nil, "[[1.0], [0.5]]"},
		{typedValues{newStructType(types.Int64), `[{"a": 1}]`}, typedValues{newStructType(types.Float64), `[{"a": 0.5}]`}, nil,
			"[{a: 1.0}, {a: 0.5}]"},
		{typedValues{types.Float64, "[]"}, typedValues{types.Int64, "[1]"}, types.Int64, "[1]"},
		{typedValues{types.Int64, "[1]"}, typedValues{arrow.BinaryTypes.String, `["a"]`}, nil, "[1, 'a']"},
	} {
		for _, cacheLimit := range []int64{0, largeLimit} {
			r := newTestEnv(t, largeLimit, cacheLimit)
			column := openColumnOfFiles(r, c.first, c.second)
			if c.arrowType != nil && !arrow.TypeEqual(column.Type.Arrow, c.arrowType) {
				t.Errorf("%s and %s widen to %v, expected %s", c.first.dataType, c.second.dataType, column.Type.Arrow, c.arrowType)
			}
			r.assertColumn(column, c.expected)
			rows := boxValues(r.readPrefix(column, column.table.Rows()))
			r.checkReads(column, func(row int) value.Value { return rows[row] }, 1)
		}
	}
}

func TestWideningNeverRounds(t *testing.T) {
	r := newTestEnv(t, largeLimit, 0)
	for _, files := range [][]typedValues{
		{{arrow.PrimitiveTypes.Int64, "[9007199254740993]"}, {arrow.PrimitiveTypes.Float64, "[0.5]"}},
		{{&arrow.TimestampType{Unit: arrow.Second}, "[253402300799]"}, {&arrow.TimestampType{Unit: arrow.Nanosecond}, "[1]"}},
	} {
		column := openColumnOfFiles(r, files...)
		r.withLease(func(l *Lease) {
			if err := column.Slice(l, 0, 2, new(vector.Vector)); !errors.Is(err, errs.Data) || !strings.Contains(err.Error(), "column x") {
				t.Errorf("%v: got %v, expected a data error", files, err)
			}
		})
	}
}

func TestStatisticsDecideWhetherIntegersWidenToFloats(t *testing.T) {
	type floatRow struct {
		ID float64 `parquet:"id"`
	}
	for integer, expected := range map[int64]string{7: "[7.0, 0.5]", 1<<53 + 1: "[9007199254740993, 0.5]"} {
		r, directory := newTestEnv(t, largeLimit, 0), t.TempDir()
		writeParquet(r, filepath.Join(directory, "a.parquet"), 0, 1, func(int) idRow { return idRow{integer} })
		writeParquet(r, filepath.Join(directory, "b.parquet"), 0, 1, func(int) floatRow { return floatRow{0.5} })
		column := r.openTable(Spec{Path: directory}, nil).Column("id")
		r.assertColumn(column, expected)
		r.withLease(func(l *Lease) {
			if ranges := column.PruneRanges(l, value.OfInt(7), value.Value{}); !slices.Equal(ranges, []Range{{0, 1}}) {
				t.Errorf("ranges = %v", ranges)
			}
		})
	}
}
