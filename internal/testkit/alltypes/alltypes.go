// Package alltypes provides a batch with a column of every Arrow type that a result can keep.
package alltypes

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Batch returns three rows. The first column, id, is a key; the others are null in the second row.
func Batch(t testing.TB) arrow.RecordBatch {
	t.Helper()
	number, fixed, text := arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes
	pair := arrow.StructOf(arrow.Field{Name: "z", Type: number.Int8, Nullable: true},
		arrow.Field{Name: "a", Type: arrow.ListOf(text.String), Nullable: true})
	var fields []arrow.Field
	var columns []arrow.Array
	add := func(name string, typ arrow.DataType, rows string) {
		storage := typ
		extension, extended := typ.(arrow.ExtensionType)
		if extended {
			storage = extension.StorageType()
		}
		column, _, err := array.FromJSON(memory.DefaultAllocator, storage, strings.NewReader(rows))
		if err != nil {
			t.Fatal(name, err)
		}
		if extended {
			column = array.NewExtensionArrayWithStorage(extension, column)
		}
		fields, columns = append(fields, arrow.Field{Name: name, Type: typ, Nullable: true}), append(columns, column)
	}
	add("id", number.Int64, `[1, 2, 3]`)
	add("nothing", arrow.Null, `[null, null, null]`)
	add("bool", fixed.Boolean, `[true, null, false]`)
	add("int8", number.Int8, `[-128, null, 127]`)
	add("uint16", number.Uint16, `[65535, null, 0]`)
	add("uint32", number.Uint32, `[4294967295, null, 0]`)
	add("uint64", number.Uint64, `["18446744073709551615", null, 7]`)
	add("float16", fixed.Float16, `[0.5, null, -2]`)
	add("float32", number.Float32, `[0.1, null, "NaN"]`)
	add("float64", number.Float64, `[1e300, null, 2]`)
	add("decimal", &arrow.Decimal128Type{Precision: 30, Scale: 2}, `["-12345678901234567890.10", null, "3.00"]`)
	add("decimal256", &arrow.Decimal256Type{Precision: 60, Scale: 0}, `["-1", null, "99999999999999999999999999999999999999999999"]`)
	add("text", text.String, `["a \"b\"\n", null, ""]`)
	add("large", text.LargeString, `["東京", null, "=1"]`)
	add("bytes", text.Binary, `["AAE=", null, ""]`)
	add("fixed", &arrow.FixedSizeBinaryType{ByteWidth: 2}, `["AAE=", null, "//8="]`)
	add("date32", fixed.Date32, `["1969-12-31", null, "2024-02-29"]`)
	add("date64", fixed.Date64, `["1969-12-31", null, "2024-02-29"]`)
	add("time32", fixed.Time32s, `["00:00:01", null, "23:59:59"]`)
	add("time64", fixed.Time64us, `["00:00:01.000001", null, "23:59:59"]`)
	add("local", &arrow.TimestampType{Unit: arrow.Second}, `[-1, null, 1700000000]`)
	add("zoned", &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "Europe/Oslo"}, `[1, null, 1700000000000000000]`)
	add("elapsed", fixed.Duration_ms, `[-1500, null, 86400000]`)
	add("interval", fixed.MonthDayNanoInterval,
		`[{"months": 1, "days": -2, "nanoseconds": -3}, null, {"months": 0, "days": 0, "nanoseconds": 0}]`)
	add("lists", arrow.ListOf(arrow.LargeListOf(number.Int32)), `[[[1, null], [], null], null, []]`)
	add("embedding", arrow.FixedSizeListOf(2, number.Float32), `[[1, 2], null, [3, 4]]`)
	add("pair", pair, `[{"z": 1, "a": ["x"]}, null, {"z": null, "a": null}]`)
	add("map", arrow.MapOf(text.String, number.Int16), `[[{"key": "a", "value": 1}, {"key": "b", "value": null}], null, []]`)
	add("mixed", arrowext.Type, `["[1,{\"$date\":\"2024-02-29\"}]", null, "\"x\""]`)
	add("offset", arrowext.NewExtensionType(value.Time, text.String), `["12:30+01:00", null, "00:00Z"]`)
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, 3)
}
