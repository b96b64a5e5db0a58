package keyindex

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func newVector(t value.Type, values []value.Value) *vector.Vector {
	v := new(vector.Vector)
	v.ResetFor(t, len(values))
	for i, x := range values {
		v.Set(i, x)
	}
	return v
}

// buildIndex inserts the keys in two batches, the second half first. It also returns the pairs of duplicates.
func buildIndex(t testing.TB, kind value.Type, keys []value.Value) (*Index, [][2]uint32) {
	memory := budget.New(1 << 32).Open()
	b, err := NewBuilder(kind, len(keys), memory, "test")
	half := len(keys) / 2
	if err != nil || b.Put(half, newVector(kind, keys[half:])) != nil || b.Put(0, newVector(kind, keys[:half])) != nil {
		t.Fatal("the keys did not fit")
	}
	var duplicates [][2]uint32
	x, err := b.Finish(t.Context(), func(_ *Index, earlier, later uint32) error {
		duplicates = append(duplicates, [2]uint32{earlier, later})
		return nil
	})
	if err != nil || x.Bytes() != memory.Reserved() {
		t.Fatalf("error %v, %d bytes held and %d charged", err, x.Bytes(), memory.Reserved())
	}
	return x, duplicates
}

type keyGenerator struct {
	kind value.Type
	key  func(i int) value.Value
}

func newIntGenerator(key func(i int64) int64) keyGenerator {
	return keyGenerator{value.Of(value.Int), func(i int) value.Value { return value.OfInt(key(int64(i))) }}
}

var generators = map[string]keyGenerator{
	"counting": newIntGenerator(func(i int64) int64 { return i - 5 }),
	"dense":    newIntGenerator(func(i int64) int64 { return 1e12 - 3*i }),
	"sparse":   newIntGenerator(func(i int64) int64 { return i%7<<36 + i }),
	"wrapping": newIntGenerator(func(i int64) int64 { return math.MaxInt64 - 20 + i }),
	"text":     {value.Of(value.String), func(i int) value.Value { return value.OfString(fmt.Sprintf("key-%d", i)) }},
	"float":    {value.Of(value.Float), func(i int) value.Value { return value.OfFloat(float64(i) / 2) }},
	"unsigned": {value.Type{Kind: value.Any, Arrow: arrow.PrimitiveTypes.Uint64}, func(i int) value.Value {
		if i%2 == 0 {
			return value.OfInt(int64(i))
		}
		return value.OfDecimal(new(big.Int).SetUint64(math.MaxUint64-uint64(i)), 0)
	}},
}

func (f keyGenerator) generateKeys(n int) []value.Value {
	keys := make([]value.Value, n)
	for i := range keys {
		keys[i] = f.key(i)
	}
	return keys
}

func TestFindAgreesWithEquality(t *testing.T) {
	for name, f := range generators {
		for seed := range uint64(12) {
			random := rand.New(rand.NewPCG(seed, 3))
			n := random.IntN(1 << random.IntN(13))
			all := f.generateKeys(n + 30)
			keys := slices.Clone(all[:n])
			for i := range keys {
				if seed%2 == 1 && random.IntN(9) == 0 {
					keys[i] = value.Value{}
				}
			}
			x, duplicates := buildIndex(t, f.kind, keys)
			// First in the table's order, with gaps and repeats, and then at random.
			var lookups []value.Value
			var expected []uint32
			for step, i := 0, 0; step < 2000; step++ {
				if i = (i + random.IntN(3)) % len(all); step > 1000 {
					i = random.IntN(len(all))
				}
				lookups, expected = append(lookups, all[i]), append(expected, uint32(i))
				if step%97 == 0 {
					lookups[step] = value.Value{}
				}
				if i >= n || keys[i].IsNull() || lookups[step].IsNull() {
					expected[step] = vector.NoRow
				}
			}
			got := make([]uint32, len(expected))
			for _, kind := range []value.Type{f.kind, value.Of(value.Any)} {
				if x.Find(newVector(kind, lookups), got); !slices.Equal(got, expected) || duplicates != nil {
					t.Fatalf("%s, seed %d: wrong positions for %s", name, seed, kind)
				}
			}
			if !slices.EqualFunc(keys, listVectorValues(x), value.Same) || x.HasNulls() != slices.ContainsFunc(keys, value.Value.IsNull) {
				t.Fatalf("%s, seed %d: the keys do not come back", name, seed)
			}
			var taken vector.Vector
			positions := slices.DeleteFunc(expected, func(position uint32) bool { return position == vector.NoRow })
			if len(positions) > 0 && x.Take(positions, &taken) != (name != "float" && name != "unsigned") {
				t.Fatalf("%s, seed %d: Take has the wrong result", name, seed)
			}
			for i := range taken.Len {
				if !value.Same(taken.Value(i), keys[positions[i]]) {
					t.Fatalf("%s, seed %d: Take returned %s for position %d", name, seed, taken.Value(i), positions[i])
				}
			}
		}
	}
}

func listVectorValues(x *Index) (values []value.Value) {
	var v vector.Vector
	x.Slice(0, x.Len(), &v)
	for i := range v.Len {
		values = append(values, v.Value(i))
	}
	return values
}

func TestLayoutDependsOnKeyDistribution(t *testing.T) {
	for name, expected := range map[string]string{"counting": "nothing", "dense": "array", "sparse": "slots"} {
		x, _ := buildIndex(t, generators[name].kind, generators[name].generateKeys(5000))
		if has := map[string]bool{"nothing": x.Bytes() == 0, "array": x.array != nil, "slots": x.hashed.slots != nil}; !has[expected] {
			t.Errorf("%s keys use %v, expected %s", name, has, expected)
		}
	}
}

func TestDuplicates(t *testing.T) {
	for name, f := range generators {
		x, got := buildIndex(t, f.kind, []value.Value{f.key(1), {}, f.key(2), f.key(1), {}, f.key(1)})
		if !slices.Equal(got, [][2]uint32{{0, 3}, {3, 5}}) || x.Distinct() != 2 {
			t.Errorf("%s: duplicates %v, %d distinct", name, got, x.Distinct())
		}
	}
}

func TestOtherKinds(t *testing.T) {
	integers, _ := buildIndex(t, value.Of(value.Int), []value.Value{value.OfInt(7), value.OfInt(math.MinInt64)})
	floats, _ := buildIndex(t, value.Of(value.Float), []value.Value{value.OfFloat(7), value.OfFloat(math.NaN())})
	unsigned, _ := buildIndex(t, generators["unsigned"].kind, []value.Value{value.OfInt(7), generators["unsigned"].key(1)})
	for _, x := range []*Index{integers, floats, unsigned} {
		for _, seven := range []value.Value{value.OfInt(7), value.OfFloat(7), value.OfDecimal(big.NewInt(700), 2)} {
			if x.FindValue(seven) != 0 {
				t.Errorf("%s is not found", seven)
			}
		}
		for _, other := range []value.Value{value.OfFloat(7.5), value.OfString("7"), value.OfFloat(math.NaN()), value.OfFloat(1 << 63),
			value.OfInt(-2), {}} {
			if x.FindValue(other) != vector.NoRow {
				t.Errorf("%s is found", other)
			}
		}
	}
}

func BenchmarkFind(b *testing.B) {
	const n = 2_000_000
	for _, name := range []string{"counting", "dense", "sparse", "text"} {
		f := generators[name]
		keys := f.generateKeys(n)
		x, _ := buildIndex(b, f.kind, keys)
		for _, order := range []string{"table order", "random"} {
			if order == "random" {
				for i := range keys {
					keys[i] = f.key(rand.IntN(n))
				}
			}
			lookups, positions := newVector(f.kind, keys), make([]uint32, n)
			b.Run(name+"/"+order, func(b *testing.B) {
				for b.Loop() {
					x.Find(lookups, positions)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/n, "ns/key")
			})
		}
	}
}
