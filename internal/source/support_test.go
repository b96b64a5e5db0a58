package source

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/parquet-go/parquet-go"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const largeLimit = 1 << 30

// testEnv holds the engine components that tables need. The test fails if any memory is still reserved when it ends.
type testEnv struct {
	testing.TB
	budget *budget.Budget
	cache  *Cache
	store  *storage.Store
}

func newTestEnv(t testing.TB, memory, cache int64) *testEnv {
	r := &testEnv{TB: t, budget: budget.New(memory), store: storage.New(storage.Options{})}
	r.cache = NewCache(r.budget, cache, 2)
	t.Cleanup(func() {
		if used := r.budget.Used(); used != 0 && !t.Failed() {
			t.Errorf("%d bytes are still charged", used)
		}
	})
	return r
}

func (r *testEnv) requireNoError(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// openTable returns a table that is released when the test ends.
func (r *testEnv) openTable(spec Spec, previous *Table) *Table {
	r.Helper()
	table, err := Open(r.Context(), r.store, r.cache, spec, previous)
	r.requireNoError(err)
	r.Cleanup(table.Release)
	return table
}

func (r *testEnv) withLease(run func(l *Lease)) {
	memory := r.budget.Open()
	l := NewLease(r.Context(), memory)
	defer l.Close()
	run(l)
}

func (r *testEnv) take(c *Column, rows ...uint32) *vector.Vector {
	r.Helper()
	out := new(vector.Vector)
	r.withLease(func(l *Lease) { r.requireNoError(c.Take(l, rows, 0, out)) })
	return out
}

func (r *testEnv) readPrefix(c *Column, rows int) *vector.Vector {
	r.Helper()
	out := new(vector.Vector)
	r.withLease(func(l *Lease) { r.requireNoError(c.Slice(l, 0, rows, out)) })
	return out
}

func boxValues(v *vector.Vector) []value.Value {
	values := make([]value.Value, v.Len)
	for i := range values {
		values[i] = v.Value(i)
	}
	return values
}

func (r *testEnv) assertColumn(c *Column, expected string) {
	r.Helper()
	if got := value.OfList(boxValues(r.readPrefix(c, c.table.Rows()))).String(); got != expected {
		r.Errorf("%s = %s, expected %s", c.Name, got, expected)
	}
}

// checkReads reads c with Scan and with random Slice and Take calls, and compares each row with expected.
func (r *testEnv) checkReads(c *Column, expected func(row int) value.Value, seed uint64) {
	r.Helper()
	n, random := c.table.Rows(), rand.New(rand.NewPCG(seed, 1))
	compare := func(method string, got *vector.Vector, length int, row func(i int) int) {
		if got.Len != length || got.PhysicalType != vector.PhysicalTypeOf(c.Type) {
			r.Errorf("seed %d: %s of %s returned %d rows of physical type %d, expected %d",
				seed, method, c.Name, got.Len, got.PhysicalType, length)
			return
		}
		// Long ranges are checked at both ends and sampled in between.
		for i := 0; i < length; i++ {
			if i > 1100 && i < length-100 {
				i += 36
			}
			if x, y := got.Value(i), expected(row(i)); x.Kind() != y.Kind() || !value.Same(x, y) {
				r.Errorf("seed %d: %s of %s: row %d = %s, expected %s", seed, method, c.Name, row(i), x, y)
				return
			}
		}
	}
	r.requireNoError(c.table.Scan(r.Context(), 2, []*Column{c}, 0, n, func(_, first int, v []*vector.Vector) error {
		compare("Scan", v[0], v[0].Len, func(i int) int { return first + i })
		return nil
	}))
	var out vector.Vector
	for round := 0; round < 3 && n > 0; round++ {
		r.withLease(func(l *Lease) {
			for range 4 {
				from := random.IntN(n)
				to := min(n, from+random.IntN(1+n>>random.IntN(8)))
				ids, base := make([]uint32, 1<<random.IntN(10)), uint32(random.IntN(2)*1000)
				for i := range ids {
					ids[i] = base + uint32(random.IntN(n))
				}
				switch random.IntN(3) {
				case 0:
					r.requireNoError(c.Slice(l, from, to, &out))
					compare("Slice", &out, to-from, func(i int) int { return from + i })
				default:
					r.requireNoError(c.Take(l, ids, base, &out))
					compare("Take", &out, len(ids), func(i int) int { return int(ids[i] - base) })
				}
			}
		})
	}
}

// checkAgainstArrow compares table with the Arrow file or stream at the path expected.
func (r *testEnv) checkAgainstArrow(table *Table, expected string, skip func(column string) bool) {
	r.Helper()
	schema, batches := r.readArrow(expected)
	for i, field := range schema.Fields() {
		var expected []value.Value
		for _, batch := range batches {
			var v vector.Vector
			r.requireNoError(arrowconv.ConvertToVector(batch.Column(i), arrowconv.TypeOf(field), &v))
			expected = append(expected, boxValues(&v)...)
		}
		if c := table.Column(field.Name); c == nil || table.Rows() != len(expected) {
			r.Fatalf("%s has no %d rows of %s", table.Name(), len(expected), field.Name)
		} else if skip == nil || !skip(field.Name) {
			r.checkReads(c, func(row int) value.Value { return expected[row] }, uint64(i))
		}
	}
}

func (r *testEnv) readArrow(path string) (*arrow.Schema, []arrow.RecordBatch) {
	data, err := os.ReadFile(path)
	r.requireNoError(err)
	reader, err := ipc.NewReader(bytes.NewReader(bytes.TrimPrefix(data, []byte("ARROW1\x00\x00"))))
	r.requireNoError(err)
	var batches []arrow.RecordBatch
	for reader.Next() {
		reader.RecordBatch().Retain()
		batches = append(batches, reader.RecordBatch())
	}
	r.requireNoError(reader.Err())
	return reader.Schema(), batches
}

// writeParquet replaces a file, as writers do, with rows [from, to).
func writeParquet[T any](r *testEnv, path string, from, to int, row func(i int) T, options ...parquet.WriterOption) string {
	rows := make([]T, to-from)
	for i := range rows {
		rows[i] = row(from + i)
	}
	temporary := filepath.Join(filepath.Dir(path), ".new")
	r.requireNoError(parquet.WriteFile(temporary, rows, append(options, parquet.PageBufferSize(32<<10))...))
	r.requireNoError(os.Rename(temporary, path))
	return path
}
