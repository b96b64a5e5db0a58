package source

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const personCount = 200_000

type person struct {
	ID    int64   `parquet:"id"`
	Age   *int32  `parquet:"age,dict"`
	City  string  `parquet:"city,dict"`
	Bio   *string `parquet:"bio"`
	Marks []int64 `parquet:"marks,list"`
}

func newPerson(i int) person {
	p := person{ID: int64(i), City: "city" + strconv.Itoa(i*7%50), Marks: []int64{int64(i), 1, 2}[:i%4]}
	if i%11 != 0 {
		p.Age, p.Bio = new(int32(i%90)), new(strconv.Itoa(i)+" has written a few words about life, and then a few more")
	}
	return p
}

func getPersonValue(column string, i int) value.Value {
	switch p := newPerson(i); {
	case column == "id":
		return value.OfInt(p.ID)
	case column == "city":
		return value.OfString(p.City)
	case column == "marks":
		return value.OfList([]value.Value{value.OfInt(p.ID), value.OfInt(1), value.OfInt(2)}[:i%4])
	case p.Age == nil:
		return value.Value{}
	case column == "age":
		return value.OfInt(int64(*p.Age))
	default:
		return value.OfString(*p.Bio)
	}
}

func isFullyLoaded(c *Column) bool { return c.entry.full.data.Load() != nil }

func TestLargeTable(t *testing.T) {
	writeFile := func(name string, groupRows int64) Spec {
		r := newTestEnv(t, largeLimit, 0)
		return Spec{
			Path: writeParquet(r, filepath.Join(t.TempDir(), name), 0, personCount, newPerson, parquet.MaxRowsPerRowGroup(groupRows)),
		}
	}
	grouped, single := writeFile("grouped.parquet", 20_000), writeFile("single.parquet", personCount)

	t.Run("cache limits do not affect rows", func(t *testing.T) {
		for seed, limit := range []int64{0, 3 << 20, largeLimit, largeLimit} {
			r := newTestEnv(t, largeLimit, limit)
			table, step := r.openTable([]Spec{single, grouped}[seed%2], nil), 0
			if seed >= 2 { // without every fifth row
				var deleted []uint32
				for row := 4; row < personCount; row += 5 {
					deleted = append(deleted, uint32(row))
				}
				table, step = table.ExcludeRows(deleted), 1
				t.Cleanup(table.Release)
			}
			for k, c := range table.Columns() {
				r.checkReads(c, func(row int) value.Value { return getPersonValue(c.Name, row+step*row/4) }, uint64(10*seed+k))
			}
			if r.cache.Bytes() > limit {
				t.Errorf("the cache holds %d bytes of %d", r.cache.Bytes(), limit)
			}
		}
	})

	t.Run("workers share a scan", func(t *testing.T) {
		for _, limit := range []int64{0, largeLimit} {
			r := newTestEnv(t, 12<<20, limit) // less than the column
			bio := r.openTable(grouped, nil).Column("bio")
			r.withLease(func(l *Lease) {
				r.requireNoError(parallel.For(t.Context(), 3, personCount/2000, func(_, task int) error {
					var out vector.Vector
					err := bio.Slice(l, task*2000, (task+1)*2000, &out)
					if err == nil && !value.Same(out.Value(5), getPersonValue("bio", task*2000+5)) {
						t.Errorf("row %d = %s", task*2000+5, out.Value(5))
					}
					return err
				}))
			})
		}
	})

	t.Run("low-cardinality strings are dictionary-encoded", func(t *testing.T) {
		r := newTestEnv(t, largeLimit, largeLimit)
		table := r.openTable(grouped, nil)
		if city := r.readPrefix(table.Column("city"), personCount); !city.Texts.Distinct || city.Texts.Len() != 50 {
			t.Errorf("city has %d texts", city.Texts.Len())
		}
		if bio := r.readPrefix(table.Column("bio"), personCount); bio.Texts.Distinct || bio.Texts.Len() != personCount {
			t.Errorf("bio has %d texts", bio.Texts.Len())
		}
	})

	t.Run("recurring takes are admitted", func(t *testing.T) {
		r := newTestEnv(t, largeLimit, largeLimit)
		bio := r.openTable(single, nil).Column("bio")
		if r.take(bio, 5); r.cache.Bytes() > 0 {
			t.Errorf("one row left %d bytes in the cache", r.cache.Bytes())
		}
		r.take(bio, 5)
		var out vector.Vector
		ids := []uint32{107, 109}
		if !isFullyLoaded(bio) || testing.AllocsPerRun(10, func() { r.requireNoError(bio.Take(nil, ids, 100, &out)) }) > 0 {
			t.Error("a take is still more than a gather")
		}
	})

	t.Run("a large column is loaded incrementally", func(t *testing.T) {
		r := newTestEnv(t, largeLimit, largeLimit)
		bio := r.openTable(grouped, nil).Column("bio")
		r.cache.readAheadBytes = 3 << 20 // between two and three of its ten blocks
		assertTake := func(row, expectedBlockCount int) {
			t.Helper()
			must.Equal(t, "value", r.take(bio, uint32(row)).Str(0), getPersonValue("bio", row).Str())
			blockCount := 0
			for i := range bio.entry.blocks {
				if bio.entry.blocks[i].data.Load() != nil {
					blockCount++
				}
			}
			must.Equal(t, "cached blocks", blockCount, expectedBlockCount)
		}
		assertTake(5, 0)
		for range 4 * minQueryCount {
			assertTake(5, 1)
		}
		assertTake(personCount-1, 4)
		assertTake(personCount/2, 7)
		must.Equal(t, "loaded by lookups", isFullyLoaded(bio), false)
		r.take(bio, make([]uint32, personCount/8)...)
		must.Equal(t, "loaded by a large take", isFullyLoaded(bio), true)
	})

	t.Run("only lease-owned buffers are pooled", func(t *testing.T) {
		everyOther := make([]uint32, personCount/2)
		for i := range everyOther {
			everyOther[i] = uint32(2 * i)
		}
		for _, limit := range []int64{0, largeLimit} {
			r := newTestEnv(t, largeLimit, limit)
			table := r.openTable(grouped, nil)
			var ids vector.Vector
			r.withLease(func(l *Lease) {
				id := table.Column("id")
				r.requireNoError(id.Take(l, everyOther, 0, &ids))
				r.requireNoError(id.Slice(l, 100, 200, &ids))
				if pooled := l.readers[id.entry].chunks.Load().full.get().pooled != nil; pooled != (limit == 0) {
					t.Errorf("limit %d: pooled is %t", limit, pooled)
				}
			})
			if r.take(table.Column("age"), everyOther...); ids.Ints[1] != 101 {
				t.Errorf("limit %d: a later query overwrote a slice", limit)
			}
		}
	})

	t.Run("a filtered scan loads what it reads", func(t *testing.T) {
		r := newTestEnv(t, largeLimit, largeLimit)
		id := r.openTable(grouped, nil).Column("id")
		r.withLease(func(l *Lease) {
			if all := id.PruneRanges(l, value.OfString("a"), value.Value{}); !slices.Equal(all, []Range{{0, personCount}}) {
				t.Errorf("a bound of another type returned %v", all)
			}
			got := id.PruneRanges(l, value.OfInt(39_999), value.OfFloat(60_000))
			if !slices.Equal(got, []Range{{20_000, 80_000}}) {
				t.Fatalf("ranges = %v", got)
			}
			r.requireNoError(id.Slice(l, 20_000, 80_000, new(vector.Vector)))
		})
		if r.cache.Bytes() != 60_000*8+int64(unsafe.Sizeof(valueRange{}))*int64(len(id.table.parts)) { // with the bounds of each row group
			t.Errorf("the cache holds %d bytes", r.cache.Bytes())
		}
	})

	t.Run("memory pressure evicts the cache", func(t *testing.T) {
		r := newTestEnv(t, 8<<20, largeLimit)
		id := r.openTable(grouped, nil).Column("id")
		r.readPrefix(id, personCount)
		other, wasFull := r.budget.Open(), isFullyLoaded(id)
		defer other.Close()
		if r.requireNoError(other.Grow(7<<20, "Sort")); !wasFull || isFullyLoaded(id) {
			t.Error("the column was not cached, or not evicted")
		}
		if got := r.take(id, 123_456); got.Ints[0] != 123_456 {
			t.Errorf("got %d", got.Ints[0])
		}
	})

	t.Run("index", func(t *testing.T) {
		for _, limit := range []int64{0, largeLimit} {
			r := newTestEnv(t, largeLimit, limit)
			table := r.openTable(grouped, nil)
			r.withLease(func(l *Lease) {
				first, _ := table.Column("age").Index(l, false)
				second, _ := table.Column("age").Index(l, false)
				if first != nil || (second != nil) != (limit > 0) {
					t.Errorf("limit %d: a first request returned %t, and a second %t", limit, first != nil, second != nil)
				}
				for name, lookups := range map[string][]value.Value{
					"age":  {value.OfInt(7), value.OfFloat(7), value.OfFloat(7.5), value.OfString("7"), {}},
					"id":   {value.OfInt(0), value.OfInt(personCount - 1), value.OfInt(personCount)},
					"bio":  {getPersonValue("bio", 1), getPersonValue("bio", personCount-1), value.OfString("1")},
					"city": {value.OfString("city3"), value.OfString(""), value.OfInt(0)},
				} {
					x, err := table.Column(name).Index(l, true)
					r.requireNoError(err)
					all := r.readPrefix(table.Column(name), personCount)
					for _, v := range lookups {
						var rows []uint32
						for i := range personCount {
							if isTrue(value.Equal(all.Value(i), v)) {
								rows = append(rows, uint32(i))
							}
						}
						if !slices.Equal(x.FindRows(v), rows) {
							t.Errorf("%s = %s: %d rows, expected %d", name, v, len(x.FindRows(v)), len(rows))
						}
					}
				}
			})
		}
	})

	t.Run("cancellation", func(t *testing.T) {
		r := newTestEnv(t, largeLimit, largeLimit)
		bio := r.openTable(grouped, nil).Column("bio")
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		l := NewLease(ctx, nil)
		defer l.Close()
		if err := bio.Slice(l, 0, personCount, new(vector.Vector)); !errors.Is(err, errs.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestWideColumnsAreTakenByPosition(t *testing.T) {
	type document struct{ Text string }
	r := newTestEnv(t, largeLimit, largeLimit)
	path := writeParquet(r, filepath.Join(t.TempDir(), "t.parquet"), 0, 5000, func(i int) document {
		return document{strconv.Itoa(i) + strings.Repeat("x", 4000)}
	})
	text := r.openTable(Spec{Path: path}, nil).Column("Text")
	for range 4 * minQueryCount {
		if got := r.take(text, 4321, 7); !strings.HasPrefix(got.Str(0), "4321x") || text.IsNarrow() || r.cache.Bytes() > 2*blockBytes {
			t.Fatalf("got %.8s, with %d bytes cached", got.Str(0), r.cache.Bytes())
		}
	}
}

func TestOneRowDoesNotLoadManySmallParts(t *testing.T) {
	for groupRows, expectFull := range map[int64]bool{10: false, 100: true} {
		r := newTestEnv(t, largeLimit, largeLimit)
		path := writeParquet(r, filepath.Join(t.TempDir(), "t.parquet"), 0, 1000, newPerson, parquet.MaxRowsPerRowGroup(groupRows))
		id := r.openTable(Spec{Path: path}, nil).Column("id")
		for range 4 * minQueryCount {
			r.take(id, 123)
		}
		if isFullyLoaded(id) != expectFull {
			t.Errorf("in groups of %d rows, one row loaded the full column: %t", groupRows, isFullyLoaded(id))
		}
		for row := uint32(0); row < 200; row += 10 {
			r.take(id, row)
		}
		if !isFullyLoaded(id) {
			t.Errorf("in groups of %d rows, takes that keep reading did not load the column", groupRows)
		}
	}
}

func TestRefresh(t *testing.T) {
	r, dir := newTestEnv(t, largeLimit, largeLimit), t.TempDir()
	writeFile := func(name string, from, to int) string {
		return writeParquet(r, filepath.Join(dir, name), from, to, newPerson)
	}
	writeFile("b.parquet", 100, 200)
	kept := writeFile("c.parquet", 200, 300)
	old, err := Open(t.Context(), r.store, r.cache, Spec{Path: dir}, nil)
	r.requireNoError(err)
	if same, err := Open(t.Context(), r.store, r.cache, Spec{Path: dir}, old); err != nil || same != old {
		t.Fatal("an unchanged table was opened anew", err)
	}
	old.Release()
	for _, name := range []string{"id", "bio", "marks"} {
		r.readPrefix(old.Column(name), 200)
	}

	writeFile("a.parquet", 0, 50)
	writeFile("b.parquet", 50, 200)
	table := r.openTable(Spec{Path: dir}, old)
	if runs, err := table.Diff(t.Context(), old, "id"); err != nil || !slices.Equal(runs, []Run{{100, 200, 100}}) {
		t.Errorf("Diff = %v, %v", runs, err)
	}
	filtered := table.ExcludeRows([]uint32{210, 3})
	if runs, err := filtered.Diff(t.Context(), old); err != nil || !slices.Equal(runs, []Run{{100, 199, 10}, {111, 209, 89}}) {
		t.Errorf("Diff after Without = %v, %v", runs, err)
	}
	filtered.Release()
	r.withLease(func(l *Lease) {
		var out vector.Vector
		if err := old.Column("age").Take(l, []uint32{0}, 0, &out); !errors.Is(err, errs.Stale) && (err != nil || out.Ints[0] != 100%90) {
			t.Errorf("a replaced file returned %v, %v", out.Ints, err)
		}
	})
	old.Release()

	// Decoded rows of the unchanged file are not read again, so truncating it has no effect on them.
	r.requireNoError(os.Truncate(kept, 0))
	for _, name := range []string{"id", "bio", "marks"} {
		if got := r.readPrefix(table.Column(name), 300); !value.Same(got.Value(251), getPersonValue(name, 251)) {
			t.Errorf("%s = %s", name, got.Value(251))
		}
	}
	r.withLease(func(l *Lease) {
		if err := table.Column("city").Slice(l, 0, 300, new(vector.Vector)); !errors.Is(err, errs.Stale) {
			t.Errorf("a truncated file returned %v", err)
		}
	})
}

func TestBatchesAreSharedAndRetained(t *testing.T) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	t.Cleanup(func() { allocator.AssertSize(t, 0) })
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "city", Type: arrow.BinaryTypes.String}, {Name: "bio",
			Type: arrow.BinaryTypes.String},
	}, nil)
	for _, ends := range [][]int{{70_000}, {10, 10, 70_000, 70_500}} {
		r, spec, row := newTestEnv(t, largeLimit, largeLimit), Spec{Schema: schema}, 0
		builder := array.NewRecordBuilder(allocator, schema)
		for _, end := range ends {
			for ; row < end; row++ {
				p := newPerson(row)
				builder.Field(0).(*array.Int64Builder).Append(p.ID)
				builder.Field(1).(*array.StringBuilder).Append(p.City)
				if p.Bio == nil {
					builder.Field(2).AppendNull()
				} else {
					builder.Field(2).(*array.StringBuilder).Append(*p.Bio)
				}
			}
			spec.Arrow = append(spec.Arrow, builder.NewRecordBatch())
		}
		builder.Release()
		table := r.openTable(spec, nil)
		for _, batch := range spec.Arrow {
			batch.Release()
		}
		for _, c := range table.Columns() {
			r.checkReads(c, func(row int) value.Value { return getPersonValue(c.Name, row) }, 1)
		}
		if &r.readPrefix(table.Column("id"), 5).Ints[0] != &spec.Arrow[0].Column(0).(*array.Int64).Int64Values()[0] ||
			r.cache.Bytes() > 16*int64(row) {
			t.Errorf("%d batches were copied: the cache holds %d bytes", len(ends), r.cache.Bytes())
		}
	}
}

func TestFromVectors(t *testing.T) {
	var keys vector.Vector
	keys.Reset(vector.Ints, 3)
	copy(keys.Ints, []int64{5, 6, 7})
	r, table := newTestEnv(t, largeLimit, largeLimit), FromVectors([]string{"key"}, []value.Type{value.Of(value.Int)},
		[]*vector.Vector{&keys})
	defer table.Release()
	r.checkReads(table.Column("key"), func(row int) value.Value { return value.OfInt(int64(5 + row)) }, 1)
	r.assertColumn(table.ExcludeRows([]uint32{1}).Column("key"), "[5, 7]")
}
