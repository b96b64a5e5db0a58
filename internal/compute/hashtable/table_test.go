package hashtable

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/testkit/randcol"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

var intType, nodeType = value.Of(value.Int), value.Of(value.Node)

func newIntVector(values ...int64) *vector.Vector {
	return &vector.Vector{PhysicalType: vector.Ints, Len: len(values), Ints: values}
}

func TestTableMatchesValueSame(t *testing.T) {
	for seed := range uint64(700) {
		r := rand.New(rand.NewPCG(seed, 0))
		columns := randcol.Some(r, 1+r.IntN(2)*r.IntN(4), []int{3, 50, 2000}[r.IntN(3)])
		var specs []Spec
		for _, c := range columns {
			specs = append(specs, Spec{c.Type, c.Lo, c.Span})
		}
		table, memory := New(specs), budget.New(1<<30)
		var probe Probe
		for range 2 {
			table.Reset(memory.Open(), "test", r.IntN(2)*r.IntN(10_000))
			var expected randcol.Numbering
			partitions := map[int]uint32{}
			for range 1 + r.IntN(6) {
				n := 1 + r.IntN([]int{4, 600}[r.IntN(2)])
				keys := randcol.Batches(r, columns, n)
				for i, got := range table.Find(keys, n, &probe) {
					if row := randcol.Row(keys, i); got != uint32(expected.Find(row)) {
						t.Fatalf("seed %d: found %v in group %d, expected %d", seed, row, got, expected.Find(row))
					}
				}
				groups, newRows, err := table.Insert(keys, n)
				if err != nil {
					t.Fatal(err)
				}
				var expectedNewRows []uint32
				for i, partition := range AssignPartitions(keys, n, 3, &probe) {
					group, isNew := expected.Add(randcol.Row(keys, i))
					if isNew {
						expectedNewRows, partitions[group] = append(expectedNewRows, uint32(i)), partition
					}
					if int(groups[i]) != group || partition != partitions[group] || partition >= 8 {
						t.Fatalf("seed %d: %v is in group %d and partition %d, expected %d and %d",
							seed, expected.Values[group], groups[i], partition, group, partitions[group])
					}
				}
				if !slices.Equal(newRows, expectedNewRows) {
					t.Fatalf("seed %d: new rows %v, expected %v", seed, newRows, expectedNewRows)
				}
			}
			keys := table.Keys()
			for group, row := range expected.Values {
				if got := randcol.Row(keys, group); got.String() != row.String() {
					t.Fatalf("seed %d: group %d has keys %v, expected %v", seed, group, got, row)
				}
			}
		}
		if table.Reset(nil, "", 0); memory.Used() != 0 || table.Len() != 0 {
			t.Fatalf("seed %d: %d bytes and %d groups are left", seed, memory.Used(), table.Len())
		}
	}
}

func TestDirectAddressingRequiresDenseKeys(t *testing.T) {
	table := New([]Spec{{Type: nodeType, Span: 1_000_000}})
	r := rand.New(rand.NewPCG(1, 0))
	for _, test := range []struct {
		rows, estimatedGroups int
		direct                bool
	}{{10, 0, false}, {10, 1_000_000, false}, {50_000, 0, true}, {500, 0, false}, {500, 20_000, true}} {
		table.Reset(nil, "", test.estimatedGroups)
		for _, batch := range randcol.Uniform(r, nodeType, 1_000_000, test.rows, 2048) {
			if _, _, err := table.Insert([]*vector.Vector{batch}, batch.Len); err != nil {
				t.Fatal(err)
			}
		}
		if table.index.direct != test.direct {
			t.Errorf("%+v: direct is %v", test, table.index.direct)
		}
	}
}

func TestIndexIsDeferredWhileKeysAscend(t *testing.T) {
	for seed := range uint64(100) {
		r, specs := rand.New(rand.NewPCG(seed, 0)), []Spec{{Type: intType, Span: uint32(seed%2) << 20}}
		deferred, indexed := New(specs), New(specs)
		deferred.DefersIndex = true
		key, ascendingBatches := int64(5), 1+r.IntN(4)
		for batchIndex := range 6 {
			keys := []*vector.Vector{newIntVector(make([]int64, 1+r.IntN(300))...)}
			for i := range keys[0].Ints {
				key += r.Int64N(2) * 400
				keys[0].Ints[i] = key
			}
			if batchIndex == ascendingBatches {
				keys[0].Ints[r.IntN(keys[0].Len)] = 4
			}
			groups, newRows, err := deferred.Insert(keys, keys[0].Len)
			expectedGroups, expectedNewRows, _ := indexed.Insert(keys, keys[0].Len)
			if err != nil || !slices.Equal(groups, expectedGroups) || !slices.Equal(newRows, expectedNewRows) {
				t.Fatalf("seed %d, batch %d: groups %v and new rows %v, expected %v and %v; error: %v",
					seed, batchIndex, groups, newRows, expectedGroups, expectedNewRows, err)
			}
			if hasIndex := deferred.index.slots != nil; hasIndex != (batchIndex >= ascendingBatches) {
				t.Fatalf("seed %d, batch %d of which %d ascend: hasIndex is %v", seed, batchIndex, ascendingBatches, hasIndex)
			}
		}
	}
}

func TestFindAfterBuildIndex(t *testing.T) {
	table := New([]Spec{{Type: intType}})
	table.DefersIndex = true
	_, _, err := table.Insert([]*vector.Vector{newIntVector(3, 3, 8)}, 3)
	if err := errors.Join(err, table.BuildIndex()); err != nil {
		t.Fatal(err)
	}
	if got := table.Find([]*vector.Vector{newIntVector(8, 5, 3)}, 3, new(Probe)); !slices.Equal(got, []uint32{1, vector.NoRow, 0}) {
		t.Errorf("found %v", got)
	}
}

func TestFindKeysOutsideSpan(t *testing.T) {
	table := New([]Spec{{Type: intType, Lo: 5, Span: 2}})
	keys := newIntVector(5, 6, 0)
	keys.Nulls = []bool{false, false, true}
	if _, _, err := table.Insert([]*vector.Vector{keys}, 3); err != nil {
		t.Fatal(err)
	}
	got := table.Find([]*vector.Vector{newIntVector(6, 4, 7, 8, -1, 1<<32+5)}, 6, new(Probe))
	if expected := append([]uint32{1}, slices.Repeat([]uint32{vector.NoRow}, 5)...); !slices.Equal(got, expected) {
		t.Errorf("found %v, expected %v", got, expected)
	}
}

func TestHashCollisionKeepsGroupsDistinct(t *testing.T) {
	collidingKey := func(first uint64) int64 { return int64(combineHash(goldenRatio64, first)) } // cancels the first key's hash
	keys := []*vector.Vector{newIntVector(9, 1, 2, 1, 3, 2),
		newIntVector(9, collidingKey(1), collidingKey(2), collidingKey(1), collidingKey(3), collidingKey(2))}
	table := New([]Spec{{Type: intType}, {Type: intType}})
	if _, _, err := table.Insert(keys, 2); err != nil || table.collided {
		t.Fatal(err, table.collided)
	}
	if got := table.Find(keys, 4, new(Probe)); !slices.Equal(got, []uint32{0, 1, vector.NoRow, 1}) {
		t.Errorf("found %v", got)
	}
	groups, newRows, err := table.Insert(keys, 6)
	if err != nil || !table.collided || !slices.Equal(groups, []uint32{0, 1, 2, 1, 3, 2}) || !slices.Equal(newRows, []uint32{2, 4}) {
		t.Errorf("groups %v, new rows %v, collided %v, error %v", groups, newRows, table.collided, err)
	}
	if got := table.Find(keys, 6, new(Probe)); !slices.Equal(got, []uint32{0, 1, 2, 1, 3, 2}) {
		t.Errorf("found %v", got)
	}
}

func TestMemoryLimit(t *testing.T) {
	table := New([]Spec{{Type: intType}})
	table.Reset(budget.New(1<<20).Open(), "Join", 0)
	var err error
	for _, batch := range randcol.Uniform(rand.New(rand.NewPCG(1, 0)), intType, 1<<40, 100_000, 2048) {
		if _, _, err = table.Insert([]*vector.Vector{batch}, batch.Len); err != nil {
			break
		}
	}
	if !errors.Is(err, errs.Memory) {
		t.Errorf("unexpected error %v", err)
	}
}

func BenchmarkInsert(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 0))
	text := randcol.New(r, value.String, 7000)
	var texts []*vector.Vector
	for range 49 {
		texts = append(texts, text.Batch(r, 2048))
	}
	for _, test := range []struct {
		name    string
		spec    Spec
		batches []*vector.Vector
	}{
		{"10 of 3M nodes", Spec{Type: nodeType, Span: 3e6}, randcol.Uniform(r, nodeType, 3e6, 10, 2048)},
		{"100k of 3M nodes", Spec{Type: nodeType, Span: 3e6}, randcol.Uniform(r, nodeType, 3e6, 1e5, 2048)},
		{"100k of 7k nodes", Spec{Type: nodeType, Span: 7000}, randcol.Uniform(r, nodeType, 7000, 1e5, 2048)},
		{"100k of 7k ints", Spec{Type: intType}, randcol.Uniform(r, intType, 7000, 1e5, 2048)},
		{"100k distinct ints", Spec{Type: intType}, randcol.Uniform(r, intType, 1<<40, 1e5, 2048)},
		{"100k of 7k strings", Spec{Type: text.Type}, texts},
	} {
		b.Run(test.name, func(b *testing.B) {
			table := New([]Spec{test.spec})
			for b.Loop() {
				table.Reset(nil, "", 0)
				for i, batch := range test.batches {
					if _, _, err := table.Insert(test.batches[i:i+1], batch.Len); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}

func TestRehashStopsWhenCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	memory := budget.New(1 << 30).Open()
	memory.SetContext(ctx)
	table, keys := New([]Spec{{Type: intType}}), make([]int64, 1024)
	table.Reset(memory, "test", 0)
	var err error
	for err == nil && table.Len() < 1<<20 {
		for i := range keys {
			keys[i] = rand.Int64()
		}
		_, _, err = table.Insert([]*vector.Vector{newIntVector(keys...)}, len(keys))
	}
	if !errors.Is(err, errs.Canceled) {
		t.Errorf("unexpected error %v", err)
	}
}
