package function

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const batchRows = 1024

// prepareCall returns a closure that calls the function name on n generated first arguments, with constant further arguments.
func prepareCall(t testing.TB, name string, n int, first func(i int) value.Value, rest ...value.Value) func() {
	values := make([]value.Value, n)
	for i := range values {
		values[i] = first(i)
	}
	types := []value.Type{value.TypeOf(values[0])}
	args := []*vector.Vector{newColumn(types[0], values...)}
	for _, x := range rest {
		v := new(vector.Vector)
		v.SetConst(value.TypeOf(x), x, n)
		types, args = append(types, value.TypeOf(x)), append(args, v)
	}
	f, env, out := Lookup(name), newEnv(t), new(vector.Vector)
	result, err := f.Check(types, chainGraph{})
	if err != nil {
		t.Fatal(err)
	}
	return func() {
		if err := f.Eval(env, args, n, result, out); err != nil {
			t.Fatal(err)
		}
	}
}

func generateStrings(format string) func(int) value.Value {
	return func(i int) value.Value { return value.OfString(fmt.Sprintf(format, 1000+i)) }
}

func generateMillis(i int) value.Value { return value.OfInt(int64(i) * 987_654_321) }

func generateFloat(i int) value.Value { return value.OfFloat(float64(i) / 7) }

func generateDate(i int) value.Value { return value.OfDate(int64(17 * i)) }

var workloads = []struct {
	family, name string
	first        func(int) value.Value
	rest         []value.Value
	allocates    bool
}{
	{family: "numbers", name: "abs", first: generateMillis},
	{family: "numbers", name: "floor", first: generateFloat},
	{family: "numbers", name: "round", first: generateFloat, rest: []value.Value{value.OfInt(2)}},
	{family: "strings", name: "toLower", first: generateStrings("person %d")},
	{family: "strings", name: "toUpper", first: generateStrings("person %d"), allocates: true},
	{family: "strings", name: "size", first: generateStrings("person %d")},
	{family: "strings", name: "substring", first: generateStrings("person %d"), rest: []value.Value{value.OfInt(1), value.OfInt(4)}},
	{family: "strings", name: "split", first: generateStrings("person %d"), rest: []value.Value{value.OfString(" ")}, allocates: true},
	{family: "conversions", name: "toInteger", first: generateStrings("%d")},
	{family: "conversions", name: "toFloat", first: generateMillis},
	{family: "conversions", name: "toString", first: generateMillis, allocates: true},
	{family: "lists", name: "head", first: func(i int) value.Value { return value.OfList([]value.Value{generateMillis(i)}) }},
	{family: "lists", name: "size", first: func(i int) value.Value { return value.OfList([]value.Value{generateMillis(i)}) }},
	{family: "graph", name: "startNode", first: func(i int) value.Value { return value.OfRel(int64(i)) }},
	{family: "temporal", name: "datetime.fromepochmillis", first: generateMillis},
	{family: "temporal", name: "datetime", first: func(i int) value.Value {
		return value.OfMap([]string{"epochMillis"}, []value.Value{generateMillis(i)})
	}},
	{family: "temporal", name: "date", first: generateStrings("%d-03-04")},
	{family: "temporal", name: "duration.inDays", first: generateDate, rest: []value.Value{generateDate(9)}, allocates: true},
}

func TestCommonCallsAllocateNothing(t *testing.T) {
	for _, w := range workloads {
		if n := testing.AllocsPerRun(2, prepareCall(t, w.name, batchRows, w.first, w.rest...)); n > 0 && !w.allocates {
			t.Errorf("%s allocates %v times a batch", w.name, n)
		}
	}
}

func BenchmarkFunctions(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.family+"/"+w.name, func(b *testing.B) {
			batch := prepareCall(b, w.name, batchRows, w.first, w.rest...)
			for b.Loop() {
				batch()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*batchRows), "ns/row")
		})
	}
}

func BenchmarkVectorDistance(b *testing.B) {
	const rows, width = 100_000, 768
	r := rand.New(rand.NewPCG(1, 2))
	data := make([]float32, rows*width)
	for i := range data {
		data[i] = r.Float32()
	}
	getRow := func(i int) value.Value { return value.OfFloat32s(data[i*width:][:width]) }
	for _, metric := range []string{"l2", "cosine", "dot"} {
		b.Run(metric, func(b *testing.B) {
			scan := prepareCall(b, "vector_distance", rows, getRow, value.OfList(getRow(0).Items()), value.OfString(metric))
			b.SetBytes(4 * rows * width)
			for b.Loop() {
				scan()
			}
		})
	}
}
