package aggregate

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/testkit/randcol"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const testFraction = 0.3

var intType, floatType, nodeType = value.Of(value.Int), value.Of(value.Float), value.Of(value.Node)

func newCall(t testing.TB, name string, distinct bool, args ...value.Type) Call {
	t.Helper()
	result, err := Lookup(name).Check(args)
	if err != nil {
		t.Fatal(err)
	}
	return Call{Func: Lookup(name), Args: args, Result: result, Distinct: distinct}
}

// computeReference computes call over non-null values that are already repeated by their multiplicities.
func computeReference(call Call, values []value.Value) value.Value {
	if call.Distinct {
		var seen randcol.Numbering
		for _, x := range values {
			seen.Add(x)
		}
		values = seen.Values
	}
	n, sorted := float64(len(values)), slices.SortedFunc(slices.Values(values), value.Order)
	sum := value.OfInt(0)
	if slices.Contains([]string{"sum", "avg", "stDev", "stDevP"}, call.Func.Name) {
		for _, x := range values {
			sum, _ = value.Add(sum, x)
		}
	}
	switch name := call.Func.Name; {
	case name == "count":
		return value.OfInt(int64(n))
	case name == "collect":
		return value.OfList(values)
	case name == "sum":
		return sum
	case name == "stDev" || name == "stDevP":
		var squares float64
		for _, x := range values {
			squares += math.Pow(x.Number()-sum.Number()/n, 2)
		}
		if name == "stDev" {
			n--
		}
		return value.OfFloat(math.Sqrt(squares / max(n, 1)))
	case n == 0:
		return value.Value{}
	case name == "avg":
		return value.OfFloat(sum.Number() / n)
	case name == "min":
		return sorted[0]
	case name == "max":
		return sorted[len(sorted)-1]
	case name == "percentileDisc":
		return sorted[int(math.Ceil(testFraction*n))-1]
	}
	integer, part := math.Modf(testFraction * (n - 1))
	return value.OfFloat(sorted[int(integer)].Number()*(1-part) + sorted[int(math.Ceil(integer+part))].Number()*part)
}

func drawCall(t *testing.T, r *rand.Rand) (Call, []*randcol.Column) {
	f := funcs[r.IntN(len(funcs))]
	if f.Name == "count" && r.IntN(2) == 0 {
		return newCall(t, f.Name, false), nil
	}
	args := randcol.Some(r, 1, 50)
	if f.params[0] != nil {
		kind := []value.Kind{value.Int, value.Float, value.Any}[r.IntN(3)]
		var pool []value.Value
		for range 20 {
			if x := r.Int64N(40) - 20; kind == value.Int || kind == value.Any && r.IntN(2) == 0 {
				pool = append(pool, value.OfInt(x))
			} else {
				pool = append(pool, value.OfFloat(float64(x)/4))
			}
		}
		args[0] = randcol.Of(value.Of(kind), float64(r.IntN(2))/3, pool...)
	}
	types := []value.Type{args[0].Type}
	if len(f.params) == 2 {
		args, types = append(args, randcol.Of(floatType, 0, value.OfFloat(testFraction))), append(types, floatType)
	}
	call := newCall(t, f.Name, r.IntN(3) == 0, types...)
	call.Lo, call.Span = args[0].Lo, args[0].Span
	return call, args
}

func getColumnSpecs(columns []*randcol.Column) (specs []hashtable.Spec) {
	for _, c := range columns {
		specs = append(specs, hashtable.Spec{Type: c.Type, Lo: c.Lo, Span: c.Span})
	}
	return specs
}

type batch struct {
	n              int
	keys, carried  []*vector.Vector
	args           [][]*vector.Vector
	multiplicities []int64
}

func resultsMatch(got, expected value.Value, ordered bool) bool {
	if got.Kind() == value.List && expected.Kind() == value.List && !ordered {
		sorted := func(list value.Value) value.Value {
			return value.OfList(slices.SortedFunc(slices.Values(list.Items()), value.Order))
		}
		got, expected = sorted(got), sorted(expected)
	}
	return value.Same(got, expected) || got.Kind() == value.Float && expected.Kind() == value.Float &&
		math.Abs(got.Float()-expected.Float()) < 1e-7
}

// checkGrouping runs random calls through a grouping twice, and reports whether it used partitions.
func checkGrouping(
	t *testing.T, seed uint64, r *rand.Rand, keys []*randcol.Column, workers, batchCount, batchSize, localLimit int,
) (partitioned bool) {
	t.Helper()
	spec := Spec{Keys: getColumnSpecs(keys), Carried: []value.Type{intType}, EstimatedGroups: r.IntN(1000)}
	var args [][]*randcol.Column
	for range 1 + r.IntN(3) {
		call, columns := drawCall(t, r)
		spec.Calls, args = append(spec.Calls, call), append(args, columns)
	}
	g, memory := NewGrouping(spec, workers), budget.New(1<<30)
	g.localLimit = localLimit
	for range 2 {
		g.Reset(memory.Open())
		var (
			groups  randcol.Numbering
			values  = map[[2]int][]value.Value{} // by group and call
			batches []batch
		)
		seeded := len(keys) > 0 && r.IntN(3) == 0
		for batchIndex := range batchCount {
			b := batch{n: 1 + r.IntN(batchSize)}
			b.keys, b.carried = randcol.Batches(r, keys, b.n), []*vector.Vector{{PhysicalType: vector.Ints, Len: b.n}}
			for _, columns := range args {
				b.args = append(b.args, randcol.Batches(r, columns, b.n))
			}
			hasMultiplicities, seeds := r.IntN(2) == 0, seeded && batchIndex == 0
			for i := range b.n {
				group, _ := groups.Add(randcol.Row(b.keys, i))
				b.carried[0].Ints = append(b.carried[0].Ints, int64(group))
				multiplicity := 1
				if hasMultiplicities {
					multiplicity += r.IntN(3)
					b.multiplicities = append(b.multiplicities, int64(multiplicity))
				}
				for call, vectors := range b.args {
					x := value.OfBool(true)
					if len(vectors) > 0 {
						x = vectors[0].Value(i)
					}
					if key := [2]int{group, call}; !x.IsNull() && !seeds {
						values[key] = append(values[key], slices.Repeat([]value.Value{x}, multiplicity)...)
					}
				}
			}
			if !seeds {
				batches = append(batches, b)
			} else if err := g.CreateGroups(b.n, b.keys, b.carried); err != nil {
				t.Fatal(err)
			}
		}
		if len(keys) == 0 {
			groups.Add(value.OfList(nil))
		}
		active := 1 + r.IntN(2)*(workers-1)
		err := parallel.For(t.Context(), active, active, func(_, worker int) (err error) {
			for i := worker; i < len(batches) && err == nil; i += active {
				err = g.Add(worker, batches[i].n, batches[i].keys, batches[i].carried, batches[i].args, batches[i].multiplicities)
			}
			return err
		})
		parts, finishErr := g.Finish(t.Context())
		if err != nil || finishErr != nil {
			t.Fatalf("seed %d: %v, %v", seed, err, finishErr)
		}
		partitioned = partitioned || parts > 1
		seen := map[int]bool{}
		for part := range parts {
			n, columns, err := g.FinishPart(part)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			for i := range n {
				group, carried := groups.Find(randcol.Row(columns[:len(keys)], i)), columns[len(keys)].Value(i)
				if group < 0 || seen[group] || active == 1 && group != i || carried.Int() != int64(group) {
					t.Fatalf("seed %d: row %d is %v, of group %d", seed, i, randcol.Row(columns, i), group)
				}
				seen[group] = true
				for call, column := range columns[len(keys)+1:] {
					c := spec.Calls[call]
					got, expected := column.Value(i), computeReference(c, values[[2]int{group, call}])
					if !resultsMatch(got, expected, active == 1) || column.PhysicalType != vector.PhysicalTypeOf(c.Result) ||
						column.Len != n {
						t.Fatalf("seed %d: %s of group %d is %v, expected %v", seed, c.Func.Name, group, got, expected)
					}
				}
			}
		}
		if len(seen) != len(groups.Values) {
			t.Fatalf("seed %d: %d groups, expected %d", seed, len(seen), len(groups.Values))
		}
	}
	if g.Reset(nil); memory.Used() != 0 {
		t.Fatalf("seed %d: %d bytes are left", seed, memory.Used())
	}
	return partitioned
}

func TestGroupingMatchesReference(t *testing.T) {
	partitioned := 0
	for seed := range uint64(900) {
		r := rand.New(rand.NewPCG(seed, 0))
		keys := randcol.Some(r, r.IntN(3), []int{3, 40, 3000}[r.IntN(3)])
		for i := range keys {
			if seed%4 == 0 { // keys that pack
				keys[i] = randcol.New(r, []value.Kind{value.Node, value.Int, value.Bool}[r.IntN(3)], 40)
			}
		}
		localLimit := []int{4, minLocalGroups}[r.IntN(2)]
		if checkGrouping(t, seed, r, keys, 1+2*min(1, r.IntN(5)), r.IntN(14), 60, localLimit) {
			partitioned++
			if localLimit == minLocalGroups {
				t.Errorf("seed %d: few groups were partitioned", seed)
			}
		}
	}
	if partitioned < 20 {
		t.Errorf("only %d runs used partitions", partitioned)
	}
}

func TestManyWorkersMergeInPartitions(t *testing.T) {
	partitioned := false
	for seed := uint64(0); seed < 8 && !partitioned; seed++ {
		r := rand.New(rand.NewPCG(seed, 1))
		keys := []*randcol.Column{randcol.New(r, value.Node, 40_000)}
		partitioned = checkGrouping(t, seed, r, keys, 6, 90, 1000, maxLocalGroups)
	}
	if !partitioned {
		t.Error("no run used partitions")
	}
}

func TestFullPartitionBuffersFlushBeforeFinish(t *testing.T) {
	keys := makeSpecs(intType, 1000, 1000)
	batches := makeUniformBatches(6*maxBufferedRows, keys, makeSpecs(intType, 10)[0])
	g := NewGrouping(Spec{Keys: keys, Calls: []Call{newCall(t, "sum", false, intType)}}, 2)
	expected := make([]int64, 1000*1000)
	var err error
	for i, b := range batches {
		for row, x := range b.args[0][0].Ints {
			expected[1000*b.keys[0].Ints[row]+b.keys[1].Ints[row]] += x
		}
		err = cmp.Or(err, g.Add(i%2, b.n, b.keys, nil, b.args, nil))
	}
	if err != nil || g.partitions[0].groups == 0 || g.workers[0].buffers[0].rows > maxBufferedRows/4 {
		t.Fatalf("a partition buffer has %d rows; %v", g.workers[0].buffers[0].rows, err)
	}
	parts, err := g.Finish(t.Context())
	for part := range parts {
		n, columns, partErr := g.FinishPart(part)
		for row := range n {
			expected[1000*columns[0].Ints[row]+columns[1].Ints[row]] -= columns[2].Ints[row]
		}
		err = cmp.Or(err, partErr)
	}
	if err != nil || slices.Min(expected) != 0 || slices.Max(expected) != 0 {
		t.Errorf("sums are off by %d to %d; %v", slices.Min(expected), slices.Max(expected), err)
	}
}

func TestDistinctMatchesValueSame(t *testing.T) {
	bitsets := 0
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 2))
		columns, workers := randcol.Some(r, 1+r.IntN(2), []int{5, 500}[r.IntN(2)]), 1+2*r.IntN(2)
		d, memory := NewDistinct(getColumnSpecs(columns), r.IntN(1000), workers), budget.New(1<<30)
		if d.bitset != nil {
			bitsets++
		}
		for range 2 {
			d.Reset(memory.Open())
			var expected, got randcol.Numbering
			batches := make([][]*vector.Vector, 1+r.IntN(8))
			for i := range batches {
				batches[i] = randcol.Batches(r, columns, 1+r.IntN([]int{3, 200}[r.IntN(2)]))
				for row := range batches[i][0].Len {
					expected.Add(randcol.Row(batches[i], row))
				}
			}
			newRows := make([][]uint32, len(batches))
			err := parallel.For(t.Context(), workers, workers, func(_, worker int) error {
				for i := worker; i < len(batches); i += workers {
					rows, err := d.SelectNew(worker, batches[i][0].Len, batches[i])
					if newRows[i] = slices.Clone(rows); err != nil {
						return err
					}
				}
				return nil
			})
			for i, rows := range newRows {
				for _, row := range rows {
					if x := randcol.Row(batches[i], int(row)); got.Find(x) >= 0 || !slices.IsSorted(rows) {
						t.Fatalf("seed %d: %v came twice or out of order", seed, x)
					} else {
						got.Add(x)
					}
				}
			}
			if err != nil || len(got.Values) != len(expected.Values) {
				t.Fatalf("seed %d: %d tuples, expected %d; %v", seed, len(got.Values), len(expected.Values), err)
			}
		}
		if d.Reset(nil); memory.Used() != 0 {
			t.Fatalf("seed %d: %d bytes are left", seed, memory.Used())
		}
	}
	if bitsets < 20 || bitsets > 400 {
		t.Errorf("%d runs used a bitset", bitsets)
	}
}
