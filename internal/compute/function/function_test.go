package function

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// buildSamples returns values of every kind, including boundary values and the keywords that functions accept.
func buildSamples(t testing.TB) map[value.Kind][]value.Value {
	all, err := evaluateText(t, `[null, true, false, 0, 1, 2, -3, 9223372036854775807, -9223372036854775808,
		0.0, -0.0, 2.5, -1.005, 1e19, nan, 1/0.0, decimal,
		'', 'a', ' Ab c ', 'é😀ß', '12', '-1.5e2', '99999999999999999999', 'true', 'l2', 'cosine', 'day', 'year',
		'hour', 'week', 'millisecond', 'microsecond', 'Some ASCII text, from A to z: @[`+"`"+`{',
		'aΣ İ', 'HALF_EVEN', 'NFD', '+01:00',
		'2020-02-29', '10:11', 'P1D', bytes, date('2020-02-29'), date('+999999999-12-31'), localtime('23:59'), time('01:00-18:00'),
		localdatetime('-999999999-01-01'), datetime('2024-10-27T02:30[Europe/Paris]'), duration('P1M'),
		[], [1, 2.5], packed, ['a', 'b'], [null, [1]], [node],
		{}, {year: 2020}, {hour: 3, minute: null}, {days: 1.5}, {timezone: 'Asia/Tokyo'}, {epochMillis: 9223372036854775807},
		point({x: 1, y: 2}), point({longitude: 3, latitude: 4, height: 5}), node, rel, path]`)
	if err != nil {
		t.Fatal(err)
	}
	byKind := map[value.Kind][]value.Value{value.Any: all.Items()}
	for _, v := range all.Items() {
		byKind[v.Kind()] = append(byKind[v.Kind()], v)
	}
	return byKind
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func newColumn(t value.Type, values ...value.Value) *vector.Vector {
	v := new(vector.Vector)
	v.ResetFor(t, len(values))
	for i, x := range values {
		v.Set(i, x)
	}
	return v
}

// convertToStored returns the strings of v in the representation of a source column.
func convertToStored(v *vector.Vector, indexed bool) *vector.Vector {
	out := &vector.Vector{PhysicalType: vector.Strings, Len: v.Len, Nulls: v.Nulls, Texts: &vector.Texts{Offsets: []int64{0}}}
	for i := range v.Len {
		if indexed {
			i = v.Len - 1 - i
			out.IDs = append(out.IDs, uint32(i))
		}
		out.Texts.Bytes = append(out.Texts.Bytes, v.Str(i)...)
		out.Texts.Offsets = append(out.Texts.Offsets, int64(len(out.Texts.Bytes)))
	}
	return out
}

// maybeConvertToTicks often replaces values with those of a source column, and returns their type.
func maybeConvertToTicks(r *rand.Rand, t value.Type, values []value.Value) value.Type {
	if t.Kind == value.Null || r.IntN(3) == 0 {
		return t
	}
	stamp := &arrow.TimestampType{Unit: arrow.TimeUnit(r.IntN(4))}
	if t.Arrow = stamp; t.Kind == value.DateTime {
		stamp.TimeZone = pick(r, []string{"UTC", "UTC", "Asia/Kathmandu"})
	} else if t.Kind == value.Decimal {
		t.Arrow = &arrow.Decimal128Type{Precision: 18, Scale: 2}
	}
	for i, v := range values {
		if !v.IsNull() {
			values[i] = value.ScaleOf(t.Arrow).Value(r.Int64N(1<<50) - 1<<49)
		}
	}
	return t
}

// generateArgument returns n rows in a random representation, usually of a kind that p accepts.
func generateArgument(r *rand.Rand, p *param, pool map[value.Kind][]value.Value, n int, constant bool) (*vector.Vector, value.Type) {
	kind := value.Kind(r.IntN(int(value.Any) + 1))
	for kind != value.Any && !p.kinds.has(kind) || kind == value.Null && r.IntN(4) > 0 {
		kind = value.Kind(r.IntN(int(value.Any) + 1))
	}
	if kind == value.List && r.IntN(2) == 0 {
		items := vector.NewColumn(newColumn(value.Of(value.Int), value.OfInt(4), value.Value{}, value.OfInt(5)))
		pool = map[value.Kind][]value.Value{kind: {items.List(0, 1), items.List(0, 3), items.List(1, 3), items.List(2, 2)}}
	}
	values, t := make([]value.Value, n), value.Type{}
	for i := range values {
		if r.IntN(6) > 0 {
			values[i] = pick(r, pool[kind])
		}
		t = value.Unify(t, value.TypeOf(values[i]))
	}
	if kind == value.DateTime || kind == value.LocalDateTime || kind == value.Decimal {
		t = maybeConvertToTicks(r, t, values)
	}
	v := newColumn(t, values...)
	switch {
	case constant:
		v.SetConst(t, values[0], n)
	case v.PhysicalType == vector.Strings && r.IntN(2) == 0:
		v = convertToStored(v, r.IntN(2) == 0)
	}
	return v, t
}

func typeContains(t value.Type, v value.Value) bool {
	return value.Unify(t, value.TypeOf(v)).String() == t.String()
}

// TestBatchesMatchSingleRows also checks each function's result type, and what CanFail promises.
func TestBatchesMatchSingleRows(t *testing.T) {
	pool, env := buildSamples(t), newEnv(t)
	var out vector.Vector
	for seed, f := range append(All(), Lookup("mergeMaps")) {
		r := rand.New(rand.NewPCG(uint64(seed), 1))
		for range 400 + 4000*strings.Count(f.Name, "truncate") {
			n := 1 + r.IntN(4)
			args := make([]*vector.Vector, f.required+r.IntN(len(f.params)-f.required+1))
			types := make([]value.Type, len(args))
			for i := range args {
				args[i], types[i] = generateArgument(r, f.getParam(i), pool, n, r.IntN(4) < min(1+2*i, 3))
			}
			result, err := f.Check(types, chainGraph{})
			if err != nil {
				continue
			}
			err = f.Eval(env, args, n, result, &out)
			if err != nil && !f.CanFail(types) {
				t.Fatalf("%s%v cannot fail, but: %v", f.Name, types, err)
			}
			if err == nil && (out.PhysicalType != vector.PhysicalTypeOf(result) || out.Len != n) {
				t.Fatalf("%s%v returns %d rows of physical type %d", f.Name, types, out.Len, out.PhysicalType)
			}
			failed := false
			for row := range n {
				values := make([]value.Value, len(args))
				for i, arg := range args {
					values[i] = arg.Value(row)
				}
				expected, rowErr := callBoxed(env, f, values)
				failed = failed || rowErr != nil
				if rowErr == nil && !typeContains(result, expected) {
					t.Fatalf("%s%v returns %s, which is not a %s", f.Name, values, expected, result)
				}
				if err == nil && rowErr == nil && !f.Volatile && out.Value(row).String() != expected.String() {
					t.Fatalf("%s%v returns %s in a batch and %s alone", f.Name, values, out.Value(row), expected)
				}
			}
			if failed != (err != nil) {
				t.Fatalf("%s%v: a row fails: %t; the batch: %v", f.Name, types, failed, err)
			}
		}
	}
}

// callBoxed calls f with arguments of type Any.
func callBoxed(env *Env, f *Func, values []value.Value) (value.Value, error) {
	unknown := value.Of(value.Any)
	args := make([]*vector.Vector, len(values))
	for i, v := range values {
		args[i] = newColumn(unknown, v)
	}
	var out vector.Vector
	err := f.Eval(env, args, 1, unknown, &out)
	return out.Value(0), err
}

func TestTable(t *testing.T) {
	for _, f := range All() {
		if Lookup(strings.ToUpper(f.Name)) != f || !strings.HasSuffix(f.Doc, ".") {
			t.Errorf("%s is listed twice or lacks help", f.Name)
		}
		for _, p := range f.params {
			for name := range strings.SplitSeq(p.types, " | ") {
				if parseKinds(name) == 0 {
					t.Errorf("%s names the unknown type %q", f.Name, name)
				}
			}
		}
	}
}

func TestResultTypes(t *testing.T) {
	people := value.Type{Kind: value.Node, Tables: value.Tables{1}}
	check := func(name string, args ...value.Type) value.Type {
		result, err := Lookup(name).Check(args, chainGraph{})
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	if got := check("head", check("reverse", check("tail", value.ListOf(people)))); got.Kind != value.Node || len(got.Tables) != 1 {
		t.Errorf("the item of a list of people is %s of %v", got, got.Tables)
	}
	if got := check("last", check("nodes", value.Of(value.Path))); got.Kind != value.Node || len(got.Tables) != 2 {
		t.Errorf("the node of a path is %s of %v", got, got.Tables)
	}
	if got := check("abs", value.Of(value.Int)); got.Kind != value.Int {
		t.Errorf("abs of an integer is %s", got)
	}
}

func TestWrongTypeAtRunTime(t *testing.T) {
	_, err := callBoxed(newEnv(t), Lookup("toUpper"), []value.Value{value.OfInt(1)})
	if !errors.Is(err, errs.Type) || err.Error() != "toUpper() expects STRING for its argument text, but got INTEGER" {
		t.Errorf("got %v", err)
	}
}

func TestGrowthIsChargedAndCancelled(t *testing.T) {
	long := value.OfString(strings.Repeat("a,", 1<<20))
	for name, args := range map[string][]value.Value{
		"range":   {value.OfInt(0), value.OfInt(1e6)},
		"replace": {long, value.OfString(","), value.OfString(", ")},
		"split":   {long, value.OfString(",")},
		"toUpper": {long},
	} {
		env := newEnv(t)
		env.Memory = budget.New(1 << 20).Open()
		if _, err := callOnce(env, Lookup(name), args...); !errors.Is(err, errs.Memory) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s over the limit: %v", name, err)
		}
		env.Memory = budget.New(1 << 30).Open()
		if _, err := callOnce(env, Lookup(name), args...); err != nil || env.Memory.Reserved() != 0 {
			t.Errorf("%s under the limit: %v, with %d bytes still reserved", name, err, env.Memory.Reserved())
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		env.Ctx = ctx
		if _, err := callOnce(env, Lookup(name), args...); !errors.Is(err, errs.Canceled) {
			t.Errorf("%s after a cancel: %v", name, err)
		}
	}
}

func TestRoundShortcutMatchesDigits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		x := math.Round(r.NormFloat64()*math.Pow10(r.IntN(15))) / math.Pow10(r.IntN(8))
		places, mode := r.IntN(7), roundHalfUp+r.IntN(3)
		if got, expected := roundTo(x, places, mode), roundDigits(x, places, mode); math.Float64bits(got) != math.Float64bits(expected) {
			t.Fatalf("round(%v, %d, %s) is %v, expected %v", x, places, roundingModes[mode], got, expected)
		}
	}
}

func TestShorthand(t *testing.T) {
	datetime := Lookup("datetime")
	for _, key := range []string{"epochMillis", "epochSeconds"} {
		for _, x := range []value.Value{{}, value.OfInt(-1), value.OfInt(1_700_000_000_123), value.OfInt(math.MinInt64)} {
			got, err := callOnce(newEnv(t), datetime.FindSingleFieldVariant(key), x)
			expected, expectedErr := callOnce(newEnv(t), datetime, value.OfMap([]string{key}, []value.Value{x}))
			if !value.Same(got, expected) || (err == nil) != (expectedErr == nil) {
				t.Errorf("{%s: %s} returns %s (%v), expected %s (%v)", key, x, got, err, expected, expectedErr)
			}
		}
	}
	if datetime.FindSingleFieldVariant("year") != nil || Lookup("date").FindSingleFieldVariant("epochMillis") != nil {
		t.Error("a shorthand where there is none")
	}
}
