package parquetfile

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/variant"

	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func newTestDecoder(metadata []byte) *variantDecoder {
	return &variantDecoder{metadata: metadata, reserveMemory: func(int64) error { return nil }}
}

// encodeAllTypes encodes an object with parquet-go, as an independent implementation.
func encodeAllTypes() (metadata, data []byte) {
	var builder variant.MetadataBuilder
	data = variant.Encode(&builder, variant.MakeObject([]variant.Field{
		{Name: "numbers", Value: variant.MakeArray([]variant.Value{
			variant.Int8(-1), variant.Int16(-300), variant.Int32(70000), variant.Int64(-1 << 40), variant.Float(1.5), variant.Double(-2.25),
			variant.Decimal4(-125, 2), variant.Decimal8(5, 1), variant.Decimal16([16]byte{8: 1}, 0),
		})},
		{Name: "times", Value: variant.MakeArray([]variant.Value{
			variant.Date(-1), variant.Timestamp(1), variant.TimestampNTZ(1), variant.Time(1),
			variant.TimestampNanos(1), variant.TimestampNTZNanos(1),
		})},
		{Name: "others", Value: variant.MakeArray([]variant.Value{
			variant.Null(), variant.Bool(true), variant.Bool(false), variant.String("é"), variant.String(strings.Repeat("x", 64)),
			variant.Binary([]byte{1}), variant.UUID(uuid.Nil),
		})},
	}))
	_, metadata = builder.Build()
	return metadata, data
}

func TestVariantTypes(t *testing.T) {
	metadata, data := encodeAllTypes()
	v, err := newTestDecoder(metadata).decodeVariant(data)
	must.Succeed(t, err)
	must.Equal(t, "numbers", v.Get("numbers").String(), "[-1, -300, 70000, -1099511627776, 1.5, -2.25, -1.25, 0.5, 18446744073709551616]")
	must.Equal(t, "times", formatValue(v.Get("times")), "[1969-12-31, 1970-01-01T00:00:00.000001Z, 1970-01-01T00:00:00.000001, "+
		"00:00:00.000001, 1970-01-01T00:00:00.000000001Z, 1970-01-01T00:00:00.000000001]")
	must.Equal(t, "others", v.Get("others").String(),
		"[null, true, false, 'é', '"+strings.Repeat("x", 64)+"', 0x01, '"+uuid.Nil.String()+"']")
}

// DuckDB wrote testdata/variant.parquet, and shredded the first two columns, with this statement:
//
//	COPY (FROM (VALUES
//	  ({a: 1, b: {c: 'x'}}::VARIANT, [1, 2]::VARIANT, 1::VARIANT), ({a: 'text', d: [true]}::VARIANT, [3, NULL]::VARIANT, 'two'::VARIANT),
//	  ({a: 3}::VARIANT, 'scalar'::VARIANT, DATE '2020-01-02'::VARIANT), (NULL, NULL, NULL)
//	) t(objects, lists, mixed)) TO 'variant.parquet'
func TestShreddedVariants(t *testing.T) {
	f := openFile(t, "testdata/variant.parquet")
	for field, expected := range []string{
		"[{a: 1, b: {c: 'x'}}, {a: 'text', d: [true]}, {a: 3}, null]", "[[1, 2], [3, null], 'scalar', null]", "[1, 'two', 2020-01-02, null]",
	} {
		must.Equal(t, f.Schema.Field(field).Name, formatField(t, f, field), expected)
	}
}

func TestVariantExpansionIsBounded(t *testing.T) {
	// Both items of each array start at offset 0, so 60 levels would expand to 2^60 values.
	overlapping := append(bytes.Repeat([]byte{3, 2, 0, 0, 0}, 60), 0)
	if _, err := newTestDecoder(nil).decodeVariant(overlapping); !errors.Is(err, errVariant) {
		t.Errorf("overlapping values returned %v", err)
	}
	_, err := newTestDecoder(nil).decodeVariant(append(bytes.Repeat([]byte{3, 1, 0, 0}, 1000), 0))
	if err == nil || !strings.Contains(err.Error(), "nests more than") {
		t.Errorf("deep nesting returned %v", err)
	}
}

func FuzzVariant(f *testing.F) {
	metadata, data := encodeAllTypes()
	f.Add(metadata, data)
	f.Fuzz(func(t *testing.T, metadata, data []byte) {
		if v, err := newTestDecoder(metadata).decodeVariant(data); err == nil {
			must.Succeed(t, new(arrowext.Encoder).Encode(v))
		}
	})
}
