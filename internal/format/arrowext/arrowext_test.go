package arrowext

import (
	"errors"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"pgregory.net/rapid"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

func drawTemporals(t *rapid.T) []value.Value {
	zone, _ := value.Zone(rapid.SampledFrom([]string{"Z", "-03:30", "Europe/Stockholm", "Etc/GMT+3"}).Draw(t, "zone"))
	instant := time.Unix(rapid.Int64Range(-1e15, 1e15).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanos"))
	clock, part := rapid.Int64Range(0, 86400e9-1).Draw(t, "clock"), rapid.Int64Range(-1e12, 1e12)
	return []value.Value{
		value.OfTime(clock, 60*rapid.IntRange(-720, 720).Draw(t, "offset")),
		value.OfLocalDateTime(instant.UTC()),
		value.OfDateTime(instant.In(zone)),
		value.OfDuration(part.Draw(t, "months"), part.Draw(t, "days"), part.Draw(t, "seconds"), part.Draw(t, "nanos")),
		value.OfDate(instant.Unix() / 86400),
		value.OfLocalTime(clock),
	}
}

func drawValue(t *rapid.T, depth int) value.Value {
	switch rapid.IntRange(0, 7+min(depth, 1)*4).Draw(t, "kind") {
	case 0:
		return value.Value{}
	case 1:
		return value.OfBool(rapid.Bool().Draw(t, "bool"))
	case 2:
		return value.OfInt(rapid.Int64().Draw(t, "int"))
	case 3:
		specialFloats := rapid.SampledFrom([]float64{1, math.NaN(), math.Inf(1), math.Inf(-1)})
		return value.OfFloat(rapid.OneOf(rapid.Float64(), specialFloats).Draw(t, "float"))
	case 4:
		return value.OfString(rapid.String().Draw(t, "string"))
	case 5:
		return value.OfBytes(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
	case 6:
		return value.OfDecimal(big.NewInt(rapid.Int64().Draw(t, "digits")), rapid.Int32Range(0, 30).Draw(t, "scale"))
	case 7:
		return rapid.SampledFrom(drawTemporals(t)).Draw(t, "temporal")
	case 8, 9:
		items := make([]value.Value, rapid.IntRange(0, 3).Draw(t, "length"))
		for i := range items {
			items[i] = drawValue(t, depth-1)
		}
		return value.OfList(items)
	}
	entries := map[string]value.Value{}
	for _, key := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "", "$date", "$map", "$"}), 0, 3).Draw(t, "keys") {
		entries[key] = drawValue(t, depth-1)
	}
	return BoxMap(entries)
}

func TestValuesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := drawValue(t, 3)
		a, err := BuildArray([]value.Value{{}, v})
		if err != nil {
			t.Fatal(err)
		}
		decoded, err := DecodeValue(a, 1)
		if err != nil || decoded.Kind() != v.Kind() || !value.Same(decoded, v) || decoded.String() != v.String() {
			t.Fatalf("%s became %s, which reads as %s (%v)", v, getText(a, 1), decoded, err)
		}
	})
}

func newStringArray(text string) arrow.Array {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	b.Append(text)
	return b.NewArray()
}

func TestTemporalTextsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, v := range drawTemporals(t)[:4] {
			if decoded, err := DecodeTemporal(newStringArray(v.Text()), 0); err != nil || !value.Same(decoded, v) {
				t.Fatalf("%s reads as %s (%v)", v, decoded, err)
			}
		}
	})
}

func TestDamagedTextIsADataError(t *testing.T) {
	for _, text := range []string{
		"", "[1", "1 2", "[] x", `"a"b"`, "1e999", "x1", `{"$what":1}`, `{"$":"a"}`, `{"$date":7}`, `{"$date":"soon"}`, `{"$bytes":"!"}`,
		`{"$decimal":"1.2.3"}`, strings.Repeat("[", 100_000), strings.Repeat("9", 5000),
	} {
		if v, err := DecodeValue(newStringArray(text), 0); !errors.Is(err, errs.Data) {
			t.Errorf("%.20q: got %s, %v", text, v, err)
		}
	}
	if _, err := DecodeTemporal(newStringArray("soon"), 0); !errors.Is(err, errs.Data) {
		t.Errorf("got %v", err)
	}
}

func TestFieldsAreRecognizedByTypeOrMetadata(t *testing.T) {
	newNamedField := func(storage arrow.DataType, name string) arrow.Field {
		return arrow.Field{Type: storage, Metadata: arrow.MetadataFrom(map[string]string{nameKey: name})}
	}
	text := arrow.BinaryTypes.LargeString
	if !IsDynamicField(arrow.Field{Type: Type}) || !IsDynamicField(newNamedField(text, "quiver.value")) {
		t.Error("Is rejects a quiver.value field")
	}
	if IsDynamicField(arrow.Field{Type: text}) || IsDynamicField(newNamedField(arrow.PrimitiveTypes.Int64, "quiver.value")) ||
		IsDynamicField(newNamedField(text, "quiver.time")) {
		t.Error("Is accepts a field that is not quiver.value")
	}
	if kind, ok := TemporalKind(newNamedField(text, "quiver.duration")); !ok || kind != value.Duration {
		t.Errorf("got %v, %v", kind, ok)
	}
}

func TestOnGrowthErrorStopsEncoding(t *testing.T) {
	v := value.OfString("shared")
	for range 26 {
		v = value.OfList([]value.Value{v, v})
	}
	full := errors.New("full")
	e := Encoder{OnGrowth: func(int64) error { return full }}
	if err := e.Encode(v); !errors.Is(err, full) || len(e.Text) > 2<<20 {
		t.Errorf("got %v after %d bytes", err, len(e.Text))
	}
}
