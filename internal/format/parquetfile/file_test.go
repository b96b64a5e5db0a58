package parquetfile

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

func openColumns(t *testing.T, rowCount int, metadata format.FileMetaData, columns ...testColumn) *segment.File {
	t.Helper()
	return openFile(t, writeTempFile(t, buildFile(t, rowCount, metadata, columns...)))
}

type int96 struct {
	NanoOfDay int64
	JulianDay int32
}

func newTimestampType(isAdjustedToUTC bool) *format.TimestampType {
	return &format.TimestampType{IsAdjustedToUTC: isAdjustedToUTC, Unit: format.TimeUnit{Value: new(format.MicroSeconds)}}
}

func TestInt96KeepsPrecisionAndRange(t *testing.T) {
	nanos, micros, year9999 := int96{123456789, epochJulianDay}, int96{123456000, epochJulianDay}, int96{0, 5373484}
	for _, c := range []struct {
		values              []int96
		arrowType, expected string
	}{
		{[]int96{micros, year9999}, "timestamp[us]", "[1970-01-01T00:00:00.123456, 9999-12-31T00:00]"},
		{[]int96{micros, nanos}, "timestamp[ns]", "[1970-01-01T00:00:00.123456, 1970-01-01T00:00:00.123456789]"},
		{[]int96{nanos, year9999}, "utf8", "[1970-01-01T00:00:00.123456789, 9999-12-31T00:00]"},
	} {
		f := openColumns(t, 2, newMetadata(), newTestColumn("t", format.Int96, nil, c.values))
		must.Equal(t, "type", f.Schema.Field(0).Type.String(), c.arrowType)
		must.Equal(t, "values", formatField(t, f, 0), c.expected)
	}
}

func TestSparkLegacyCalendar(t *testing.T) {
	const microsPerDay, julianYear1 = secondsPerDay * 1_000_000, -719164
	columns := []testColumn{
		newTestColumn("date", format.Int32, new(format.DateType), []int32{julianYear1, gregorianStartDay - 1, gregorianStartDay}),
		newTestColumn("instant", format.Int64, newTimestampType(true), []int64{julianYear1*microsPerDay + 8*3600e6, 0, 0}),
		newTestColumn("local", format.Int64, newTimestampType(false), []int64{julianYear1 * microsPerDay, 0, 0}),
		newTestColumn("int96", format.Int96, nil, []int96{{0, epochJulianDay + julianYear1}, {0, epochJulianDay}, {0, epochJulianDay}}),
	}
	const rebasedDates, storedDates = "[0001-01-01, 1582-10-04, 1582-10-15]", "[0000-12-30, 1582-10-14, 1582-10-15]"
	const legacyKey, zoneKey = "org.apache.spark.legacyDateTime", "org.apache.spark.timeZone"
	for _, c := range []struct{ properties, expectedPrefixes []string }{
		{nil, []string{storedDates, "[0000-12-30T08:00Z", "[0000-12-30T", "[0000-12-30T"}},
		{[]string{sparkVersionKey, "4.1.2"}, []string{storedDates, "[0000-12-30T08:00Z", "[0000-12-30T", "[0000-12-30T"}},
		{[]string{sparkVersionKey, "3.0.1"}, []string{storedDates, "[0000-12-30T08:00Z", "[0000-12-30T", "[0001-01-01T00:00"}},
		{[]string{sparkVersionKey, "2.4.8"}, []string{rebasedDates, "[0001-01-01T08:00Z", "[0000-12-30T", "[0001-01-01T00:00"}},
		// Local midnight was 08:00Z in the hybrid calendar, and is 07:52:58Z in local mean time.
		{
			[]string{sparkVersionKey, "4.1.2", legacyKey, "", zoneKey, "America/Los_Angeles"},
			[]string{rebasedDates, "[0001-01-01T07:52:58Z, 1970-01-01T00:00Z", "[0000-12-30T", "[0000-12-30T"},
		},
	} {
		f := openColumns(t, 3, newMetadata(c.properties...), columns...)
		for field, prefix := range c.expectedPrefixes {
			if got := formatField(t, f, field); !strings.HasPrefix(got, prefix) {
				t.Errorf("%q, column %d: got %s, expected the prefix %s", c.properties, field, got, prefix)
			}
		}
	}
}

func TestStatisticsRequireColumnOrder(t *testing.T) {
	c := newTestColumn("x", format.Int32, &format.IntType{BitWidth: 32}, []uint32{1, 7})
	c.statistics = format.Statistics{MinValue: c.page[:4], MaxValue: c.page[4:]}
	for expected, orders := range map[string][]format.ColumnOrder{
		"1 7": {{Value: new(format.TypeDefinedOrder)}}, "null null": nil,
	} {
		low, high := openColumns(t, 2, format.FileMetaData{ColumnOrders: orders}, c).Segments[0].(segment.StatisticsSegment).Bounds(0)
		must.Equal(t, "bounds", low.String()+" "+high.String(), expected)
	}
}

func TestHadoopLZ4Blocks(t *testing.T) {
	c := newTestColumn("x", format.Int64, nil, []int64{1, 2})
	encodeSize := func(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }
	encodeChunk := func(literals []byte) []byte { return slices.Concat(encodeSize(9), []byte{8 << 4}, literals) }
	first, second := encodeChunk(c.page[:8]), encodeChunk(c.page[8:])
	for _, c.compressed = range [][]byte{
		slices.Concat(encodeSize(8), first, encodeSize(8), second), slices.Concat(encodeSize(16), first, second, encodeSize(0)),
	} {
		must.Equal(t, "values", formatField(t, openColumns(t, 2, newMetadata(), c), 0), "[1, 2]")
	}
}

func TestBitPackedLevels(t *testing.T) {
	c := newTestColumn("x", format.Int32, nil, []byte{0b101_00000, 4, 0, 0, 0, 5, 0, 0, 0})
	c.element.RepetitionType = thrift.New(format.Optional)
	c.editHeader = func(h *format.PageHeader) {
		h.DataPageHeader.V.DefinitionLevelEncoding = format.BitPacked //nolint:staticcheck // the encoding under test
	}
	must.Equal(t, "values", formatField(t, openColumns(t, 3, newMetadata(), c), 0), "[4, null, 5]")
}

func TestUnsupportedColumnLeavesOthersReadable(t *testing.T) {
	wide := newTestColumn("t", format.FixedLenByteArray, newTimestampType(true), [12]byte{})
	wide.element.TypeLength = thrift.New[int32](12)
	f := openColumns(t, 1, newMetadata(), newTestColumn("id", format.Int64, nil, int64(1)), wide)
	must.Equal(t, "id", formatField(t, f, 0), "[1]")
	if got := formatField(t, f, 1); !strings.Contains(got, "column t stores timestamp") || strings.Contains(got, "damaged") {
		t.Errorf("got %s, expected an unsupported type", got)
	}
}

func TestPandasRangeIndex(t *testing.T) {
	for index, expected := range map[string]string{
		`"name": "id", "start": 1, "stop": 4, "step": 1`:   "[1, 2, 3]",
		`"name": "id", "start": 10, "stop": 1, "step": -4`: "[10, 6, 2]",
		`"name": "id", "start": 1, "stop": 9, "step": 1`:   "[7, 8, 9]", // the other cases add no column
		`"name": null, "start": 0, "stop": 3, "step": 1`:   "[7, 8, 9]",
		`"name": "x", "start": 0, "stop": 3, "step": 1`:    "[7, 8, 9]",
	} {
		metadata := newMetadata("pandas", `{"index_columns": [{"kind": "range", `+index+`}]}`)
		f := openColumns(t, 3, metadata, newTestColumn("x", format.Int64, nil, []int64{7, 8, 9}))
		must.Equal(t, index, formatField(t, f, f.Schema.NumFields()-1), expected)
	}
}

func TestParquetTestingFiles(t *testing.T) {
	for _, c := range []struct{ name, field, expected string }{
		{"column_chunk_key_value_metadata", "column1", "[]"},
		{"repeated_no_annotation", "id", "[1, 2, 3, 4, 5, 6]"},
		{"int96_timestamp_order", "ts", "[1970-01-01T23:59:59.999999999, 1970-01-02T00:00, " +
			"1968-05-23T00:00:00.000000123, 1970-01-01T00:00:00.000001]"},
		{"finite_vector_v1", "vector_nullable", "[null, null, [7, 8], [7, 8], [7, 8], [7, 8]]"},
		{"finite_vector_v2", "vector_list", "[[], [null], [[1, 2]], [[3, 4], [5, 6]], [null, [7, 8]], [[9, 10], null, [11, 12]]]"},
	} {
		f := openFile(t, suite.Path(t, "regressions", "parquet-testing", c.name+".parquet"))
		if got := formatField(t, f, f.Schema.FieldIndices(c.field)[0]); got != c.expected {
			t.Errorf("%s: got %s, expected %s", c.name, got, c.expected)
		}
	}
}
