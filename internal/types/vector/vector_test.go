package vector

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/types/value"
)

var types = []value.Type{
	value.Of(value.Bool), value.Of(value.Int), value.Of(value.Float), value.Of(value.String), value.Of(value.Node),
	value.Of(value.Rel), {Kind: value.Date, Arrow: arrow.FixedWidthTypes.Date32}, value.Of(value.Any),
}

func generateValue(r *rand.Rand, t value.Type) value.Value {
	n := r.Int64N(5)
	switch t.Kind {
	case value.Bool:
		return value.OfBool(n%2 == 0)
	case value.Int:
		return value.OfInt(n)
	case value.Float:
		return value.OfFloat(float64(n) + .5)
	case value.String:
		return value.OfString("abcde"[:n])
	case value.Node:
		return value.OfNode(uint32(n))
	case value.Rel:
		return value.OfRel(n)
	case value.Date:
		return value.OfDate(n)
	}
	return generateValue(r, types[r.IntN(len(types)-1)])
}

// generateVector returns n values of type t, and a vector that stores them in a random representation.
func generateVector(r *rand.Rand, t value.Type, n int) (*Vector, []value.Value) {
	v, values, nulls := &Vector{}, make([]value.Value, n), r.IntN(2) == 0
	v.ResetFor(t, n)
	for i := range values {
		if !nulls || r.IntN(3) > 0 {
			values[i] = generateValue(r, t)
		}
		v.Set(i, values[i])
	}
	switch representation := r.IntN(4); {
	case representation == 0 && n > 0:
		Fill(values, values[0])
		v.SetConst(t, values[0], n)
	case representation >= 2 && t.Kind == value.String:
		texts := &Texts{Offsets: []int64{0}}
		for _, s := range v.Strings {
			texts.Bytes = append(texts.Bytes, s...)
			texts.Offsets = append(texts.Offsets, int64(len(texts.Bytes)))
		}
		v = &Vector{PhysicalType: Strings, Len: n, Texts: texts, Nulls: v.Nulls}
		if representation == 3 {
			v.IDs = make([]uint32, n)
			Sequence(v.IDs, 0)
		}
	}
	return v, values
}

func checkRows(t *testing.T, operation string, v *Vector, expected []value.Value) {
	t.Helper()
	if v.Len != len(expected) {
		t.Fatalf("%s: %d rows, expected %d", operation, v.Len, len(expected))
	}
	for i, x := range expected {
		if got := v.Value(i); !value.Same(got, x) || v.IsNull(i) != x.IsNull() {
			t.Fatalf("%s: row %d is %v, expected %v", operation, i, got, x)
		}
	}
}

func TestOperationsAgreeWithSlicesOfValues(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var v Vector // reused, so that each operation sees the previous one's state
	for range 5000 {
		typ, n := types[r.IntN(len(types))], r.IntN(12)
		src, values := generateVector(r, typ, n)
		rows, gathered := []uint32{}, []value.Value{}
		for range r.IntN(2*n + 1) {
			rows = append(rows, uint32(r.IntN(n)))
			gathered = append(gathered, values[rows[len(rows)-1]])
		}

		v.Gather(src, rows)
		checkRows(t, "Gather", &v, gathered)
		v.GatherOrNull(src, append(slices.Clone(rows), NoRow))
		checkRows(t, "GatherOrNull", &v, append(slices.Clone(gathered), value.Value{}))
		checkRows(t, "Flat", src.Flatten(&v), values)
		checkRows(t, "As", src.As(value.Of(value.Any), &v).As(typ, &Vector{}), values)

		reversed := make([]uint32, n)
		Sequence(reversed, 0)
		slices.Reverse(reversed)
		v.ResetFor(typ, n)
		v.Scatter(src, reversed)
		expected := slices.Clone(values)
		slices.Reverse(expected)
		checkRows(t, "Scatter", &v, expected)

		from := r.IntN(n + 1)
		v.View(src, from, n)
		expected = slices.Clone(values[from:])
		checkRows(t, "View", &v, expected)
		if r.IntN(2) == 0 {
			v.Gather(src, rows)
			expected = slices.Clone(gathered)
		}
		expected = expected[:r.IntN(len(expected)+1)]
		v.Truncate(len(expected))
		if r.IntN(4) == 0 {
			typ = types[r.IntN(len(types))]
		}
		more, moreValues := generateVector(r, typ, r.IntN(6))
		v.Append(more)
		v.AppendRows(src, rows)
		checkRows(t, "Append", &v, slices.Concat(expected, moreValues, gathered))
		checkRows(t, "the source", src, values)
		if r.IntN(8) == 0 {
			v.Release()
		}
	}
}

func TestReleaseKeepsOnlySmallBuffers(t *testing.T) {
	var v Vector
	v.Reset(Ints, 100)
	v.Reset(Floats, maxRetainedElements+1)
	if v.Release(); v.Bytes() != 800 {
		t.Errorf("kept %d bytes, expected 800", v.Bytes())
	}
}

func TestArenaNeverReusesMemory(t *testing.T) {
	var a Arena
	var got []string
	for i := range 20000 {
		got = append(got, a.Copy(fmt.Append(nil, i, "!")))
	}
	for i, s := range got {
		if s != fmt.Sprint(i, "!") {
			t.Fatalf("string %d is %q", i, s)
		}
	}
}

func BenchmarkGather(b *testing.B) {
	var src, v Vector
	src.Reset(Nodes, 2048)
	rows := make([]uint32, 2048)
	for i := range rows {
		rows[i] = rand.Uint32N(2048)
	}
	for b.Loop() {
		v.Gather(&src, rows)
	}
}
