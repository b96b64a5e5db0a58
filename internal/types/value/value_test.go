package value

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// The operators' expected results are in internal/compute/function/testdata.

func newList(items ...Value) Value { return OfList(items) }

func newSingletonMap(key string, v Value) Value { return OfMap([]string{key}, []Value{v}) }

func newDecimal(unscaled int64, scale int32) Value { return OfDecimal(big.NewInt(unscaled), scale) }

func mustParse(t testing.TB, kind Kind, text string) Value {
	t.Helper()
	v, err := ParseTemporal(kind, text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// buildEquivalenceClasses returns classes of equivalent values, in ascending order.
func buildEquivalenceClasses(t testing.TB) [][]Value {
	one, nan := OfInt(1), OfFloat(math.NaN())
	return [][]Value{
		{OfMap(nil, nil)}, {newSingletonMap("a", one), newSingletonMap("a", OfFloat(1))}, {newSingletonMap("a", Value{})},
		{newSingletonMap("b", one)},
		{OfNode(1)}, {OfNode(2)}, {OfRel(1)},
		{newList(), OfFloat32s(nil)}, {newList(OfString("a"))}, {newList(one), OfFloat32s([]float32{1})}, {newList(one, Value{})},
		{newList(nan)}, {newList(Value{})},
		{OfPath([]uint32{1}, nil)}, {OfPath([]uint32{1, 9}, []int64{1})}, {OfPath([]uint32{1, 2}, []int64{2})},
		{OfBytes([]byte("a"))},
		{mustParse(t, DateTime, "2020-01-01T00:00Z"), OfDateTime(time.Unix(1577836800, 0).In(time.FixedZone("mine", 0)))},
		{mustParse(t, DateTime, "2020-01-01T01:00+01:00")}, {mustParse(t, DateTime, "2020-01-01T01:00[Europe/Paris]")},
		{mustParse(t, DateTime, "2019-12-31T23:00-02:00")},
		{mustParse(t, LocalDateTime, "1960-01-01T00:00")}, {mustParse(t, LocalDateTime, "1960-01-01T00:00:00.1")},
		{OfDate(-1)}, {OfDate(0)}, {OfTime(3600e9, 7200)}, {OfTime(0, 0)}, {OfLocalTime(0)},
		{OfDuration(0, 0, 86400, 0), OfDuration(0, 0, 86401, -1e9)}, {OfDuration(0, 1, 0, 0)}, {OfDuration(0, 30, 0, 0)},
		{OfDuration(1, 0, 0, 0)}, {OfDuration(0, 31, 0, 0)},
		{OfString("")}, {OfString("B")}, {OfString("a")}, {OfBool(false)}, {OfBool(true)},
		{OfFloat(math.Inf(-1))}, {OfInt(math.MinInt64), OfFloat(-1 << 63), newDecimal(math.MinInt64, 0)},
		{OfFloat(-0.5), newDecimal(-50, 2)},
		{OfInt(0), OfFloat(0), OfFloat(math.Copysign(0, -1)), newDecimal(0, 3), newDecimal(7, math.MaxInt32)},
		{newDecimal(1, 1), newDecimal(10, 2), OfFloat(0.1), newDecimal(1e17, 18)}, {newDecimal(1e17+1, 18)},
		{OfInt(1 << 53), OfFloat(1 << 53)}, {OfInt(1<<53 + 1), newDecimal(10*(1<<53+1), 1)},
		{OfInt(math.MaxInt64), newDecimal(math.MaxInt64, 0)},
		{OfFloat(1 << 63)}, {OfFloat(1e20), newDecimal(1, -20)}, {OfFloat(math.Inf(1)), newDecimal(1, math.MinInt32)},
		{nan, OfFloat(-math.NaN())}, {{}},
	}
}

func TestOrderSameAndHashAgree(t *testing.T) {
	classes := buildEquivalenceClasses(t)
	for i, as := range classes {
		for j, bs := range classes {
			for _, a := range as {
				for _, b := range bs {
					if Order(a, b) != cmp.Compare(i, j) || Same(a, b) != (i == j) || i == j && Hash(a) != Hash(b) ||
						i != j && Equal(a, b).Bool() || i >= j && Less(a, b).Bool() {
						t.Errorf("%s and %s: Order %d, Same %t, Equal %s, Less %s, hashes %x %x", a, b, Order(a, b), Same(a, b),
							Equal(a, b), Less(a, b), Hash(a), Hash(b))
					}
				}
			}
		}
	}
}

func TestArithmeticTypeIsSound(t *testing.T) {
	classes := buildEquivalenceClasses(t)
	for _, op := range []byte("+-*/%^") {
		for _, as := range classes {
			for _, bs := range classes {
				a, b := as[0], bs[len(bs)-1]
				got, err := applyOperator(op, a, b)
				if _, possible := ArithmeticType(op, TypeOf(a), TypeOf(b)); possible == errors.Is(err, errs.Type) {
					t.Fatalf("%s %c %s: possible is %t, and the error %v", a, op, b, possible, err)
				}
				for _, left := range []Type{TypeOf(a), Of(Any)} {
					expected, _ := ArithmeticType(op, left, TypeOf(b))
					if err == nil && Unify(expected, TypeOf(got)).String() != expected.String() {
						t.Fatalf("%s %c %s is %s, which is not a %s", a, op, b, got, expected)
					}
				}
			}
		}
	}
}

func TestNestingIsBounded(t *testing.T) {
	deep, wide := OfInt(1), OfInt(1)
	for depth := 1; depth <= MaxDepth+5; depth++ {
		if deep = newList(deep); depth%2 == 0 {
			deep = newSingletonMap("a", deep.At(0))
		}
		if rejected := errors.Is(CheckNesting(deep), errs.Limit); rejected != (depth > MaxDepth) {
			t.Fatalf("at depth %d, refused is %t", depth, rejected)
		}
	}
	for range 64 {
		wide = newList(wide, wide)
	}
	if !errors.Is(CheckNesting(wide), errs.Limit) || wide.Len() != 2 {
		t.Error("a list of 2^64 items passes")
	}
}

func TestTemporalTextRoundTrips(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	generateSigned := func(bits int) int64 { return r.Int64() << 1 >> (63 - r.IntN(bits)) }
	for range 5000 {
		zone, err := Zone([]string{"Z", "-03:30", "+00:53:28", "Europe/Amsterdam", "Australia/Lord_Howe", "Pacific/Apia"}[r.IntN(6)])
		if err != nil {
			t.Fatal(err)
		}
		instant := OfDateTime(time.Unix(generateSigned(54), max(generateSigned(30), 0)).In(zone))
		values := []Value{instant, OfDuration(generateSigned(63), generateSigned(63), generateSigned(63), max(generateSigned(29), 0))}
		for kind := Date; kind < DateTime; kind++ {
			values = append(values, OfWallClock(kind, instant.Days(), instant.NanoOfDay(), zone, instant))
		}
		for _, v := range values {
			if roundTripped := mustParse(t, v.Kind(), v.Text()); !Same(roundTripped, v) {
				t.Fatalf("%s parses as %s", v, roundTripped)
			}
		}
	}
}

func TestCalendarsRoundTrip(t *testing.T) {
	for days := int64(-720_000); days < 30_000; days += 97 {
		for c := range ByOrdinal + 1 {
			if roundTripped, err := c.Join(c.Split(days)); roundTripped != days || err != nil {
				t.Fatalf("calendar %d turns day %d into %d: %v", c, days, roundTripped, err)
			}
		}
	}
}

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	days := make([]int64, 3*dayMemoSize)
	for i := range days {
		days[i] = r.Int64() << 1 >> (25 + r.IntN(38))
		date := convertDaysToTime(days[i])
		weekYear, week := date.ISOWeek()
		for name, expected := range map[string]int{
			"year": date.Year(), "month": int(date.Month()), "day": date.Day(), "weekYear": weekYear, "week": week,
			"ordinalDay": date.YearDay(),
		} {
			if got := IntComponent(Date, name)(OfDate(days[i])); got != int64(expected) {
				t.Fatalf("the %s of %v is %d", name, date, got)
			}
		}
	}
	for _, dataType := range []arrow.DataType{
		arrow.FixedWidthTypes.Date32, arrow.FixedWidthTypes.Timestamp_s, arrow.FixedWidthTypes.Timestamp_ms,
		arrow.FixedWidthTypes.Timestamp_ns,
		&arrow.TimestampType{Unit: arrow.Microsecond}, &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "-03:30"},
	} {
		for _, name := range []string{"year", "minute"} {
			scale, parts := ScaleOf(dataType), make([]int64, len(days))
			part := IntComponent(scale.Kind, name)
			if part == nil {
				continue
			}
			scale.Components(parts, days, name, new(DayMemo))
			for i, ticks := range days {
				if parts[i] != part(scale.Value(ticks)) {
					t.Fatalf("the %s of %s is %d", name, scale.Value(ticks), parts[i])
				}
			}
		}
	}
}

func TestDecimalTicksRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		ticks, digits := r.Int64()<<1>>r.IntN(30), r.Int32N(19)
		scale := ScaleOf(&arrow.Decimal128Type{Precision: 18, Scale: digits})
		v, nearest := scale.Value(ticks), make([]float64, 1)
		scale.Floats(nearest, []int64{ticks})
		expected, _ := v.Rat().Float64()
		unscaled, _ := v.Decimal()
		roundTripped, exact := scale.Ticks(v)
		if unscaled.Int64() != ticks || roundTripped != ticks || !exact || v.Float() != expected || nearest[0] != expected {
			t.Fatalf("%de-%d is %s, tick %d, and about %v", ticks, digits, v, roundTripped, nearest[0])
		}
	}
}

func TestFloatModuloIsExact(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	generateNumber := func() float64 {
		return []float64{0, math.Inf(-1), math.Float64frombits(r.Uint64()), r.NormFloat64() * 1e9, float64(r.IntN(200)-100) / 10,
			0.1}[r.IntN(6)]
	}
	for range 100_000 {
		a, b := generateNumber(), generateNumber()
		if got, expected := OfFloat(FloatModulo(a, b)), OfFloat(math.Mod(a, b)); got.Text() != expected.Text() {
			t.Fatalf("%v %% %v is %s, expected %s", a, b, got, expected)
		}
	}
}

func TestScales(t *testing.T) {
	newParisType := func() arrow.DataType { return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "Europe/Paris"} }
	scale := ScaleOf(newParisType())
	if scale != ScaleOf(newParisType()) || ScaleOf(arrow.PrimitiveTypes.Int64) != nil {
		t.Error("scales are not interned, or an integer has one")
	}
	if got := scale.Value(-1).Text(); got != "1970-01-01T00:59:59.999999+01:00[Europe/Paris]" {
		t.Errorf("tick -1 is %s", got)
	}
	for _, dataType := range []arrow.DataType{
		newParisType(), &arrow.TimestampType{Unit: arrow.Nanosecond}, arrow.FixedWidthTypes.Duration_ms, arrow.FixedWidthTypes.Duration_s,
	} {
		for _, ticks := range []int64{math.MinInt64, -1, 0, 1001, math.MaxInt64} {
			if roundTripped, exact := ScaleOf(dataType).Ticks(ScaleOf(dataType).Value(ticks)); roundTripped != ticks || !exact {
				t.Errorf("%s: tick %d comes back as %d, exact %t", dataType, ticks, roundTripped, exact)
			}
		}
	}
	for text, expected := range map[string]int64{
		"1970-01-01T00:00Z": 0, "1970-01-01T00:59:59.9999999[Europe/Paris]": -1, "+999999-01-01T00:00[Europe/Paris]": math.MaxInt64,
	} {
		if ticks, exact := scale.Ticks(mustParse(t, DateTime, text)); ticks != expected || exact {
			t.Errorf("%s is tick %d, exact %t", text, ticks, exact)
		}
	}
}

func TestLiteral(t *testing.T) {
	v := newSingletonMap("a `b", newList(OfString("it's\n\x1b\\"), OfDate(0), Value{}, OfFloat(1)))
	if got, expected := v.String(), "{`a ``b`: ['it\\'s\\n\\u001B\\\\', date('1970-01-01'), null, 1.0]}"; got != expected {
		t.Errorf("got %s, expected %s", got, expected)
	}
}

func FuzzParseTemporal(f *testing.F) {
	for _, seed := range []string{
		"2020-W01-3T10:00:00.5+01:00[Europe/Paris]", "-P1.5Y2DT-3.25S", "P0001-02-03T04:05", "101112Z", "+12345-123",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for kind := Date; kind <= Duration; kind++ {
			if v, err := ParseTemporal(kind, text); err == nil && !Same(mustParse(t, kind, v.Text()), v) {
				t.Errorf("%q reads as %s, which does not round-trip", text, v)
			}
		}
	})
}

func BenchmarkMonthOfTicks(b *testing.B) {
	scale, month := ScaleOf(arrow.FixedWidthTypes.Timestamp_ms), IntComponent(DateTime, "month")
	for ticks := int64(0); b.Loop(); ticks += 987_654 {
		month(scale.Value(ticks))
	}
}
