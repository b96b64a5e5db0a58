package lance

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func openDataset(t testing.TB, store *storage.Store, path, version string) *Dataset {
	t.Helper()
	d, err := Open(t.Context(), store, newCache(), path, version, nil)
	must.Succeed(t, err)
	t.Cleanup(d.Close)
	return d
}

// expectedTable holds the live rows of a version.
type expectedTable struct {
	fields  []arrow.Field
	columns []arrow.Array
}

func readExpected(t testing.TB, path string) expectedTable {
	t.Helper()
	file, err := os.Open(path)
	must.Succeed(t, err)
	defer file.Close()
	reader, err := ipc.NewFileReader(file)
	must.Succeed(t, err)
	var batches []arrow.RecordBatch
	for i := range reader.NumRecords() {
		batch, err := reader.RecordBatchAt(i)
		must.Succeed(t, err)
		batches = append(batches, batch)
	}
	return expectBatches(t, reader.Schema(), batches...)
}

func expectBatches(t testing.TB, schema *arrow.Schema, batches ...arrow.RecordBatch) expectedTable {
	t.Helper()
	expected := expectedTable{fields: schema.Fields()}
	for i, field := range expected.fields {
		var parts []arrow.Array
		for _, batch := range batches {
			parts = append(parts, batch.Column(i))
		}
		column := array.MakeArrayOfNull(memory.DefaultAllocator, field.Type, 0)
		if len(parts) == 1 {
			column = parts[0]
		} else if len(parts) > 1 {
			var err error
			column, err = array.Concatenate(parts, memory.DefaultAllocator)
			must.Succeed(t, err)
		}
		expected.columns = append(expected.columns, column)
	}
	return expected
}

// replaceColumns replaces the columns of e by those of other that have the same names.
func (e expectedTable) replaceColumns(other expectedTable) {
	for i, field := range other.fields {
		index := slices.IndexFunc(e.fields, func(f arrow.Field) bool { return f.Name == field.Name })
		e.fields[index], e.columns[index] = field, other.columns[i]
	}
}

// getDecodedType returns t as the reader returns it.
func getDecodedType(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return t.ValueType
	case arrow.ExtensionType:
		return t.StorageType()
	}
	return t
}

// checkDataset compares every column with expected: read whole, read in ranges, and taken at several densities.
func checkDataset(t testing.TB, d *Dataset, expected expectedTable) {
	t.Helper()
	if d.Schema().NumFields() != len(expected.fields) {
		t.Fatalf("version %d has the schema %v, expected %v", d.Version(), d.Schema(), expected.fields)
	}
	for i, field := range expected.fields {
		if got := d.Schema().Field(i); got.Name != field.Name || !arrow.TypeEqual(got.Type, getDecodedType(field.Type)) {
			t.Fatalf("version %d has the field %v, expected %v", d.Version(), got, field)
		}
	}
	random, live := rand.New(rand.NewPCG(1, d.Version())), 0
	for _, f := range d.Fragments() {
		deleted, err := f.Deleted(t.Context())
		must.Succeed(t, err)
		positions := make([]int, f.PhysicalRows()) // in expected, or -1
		for row := range positions {
			if len(deleted) > 0 && int(deleted[0]) == row {
				positions[row], deleted = -1, deleted[1:]
			} else {
				positions[row] = live
				live++
			}
		}
		if got := len(slices.DeleteFunc(slices.Clone(positions), func(p int) bool { return p < 0 })); got != f.Rows() {
			t.Fatalf("a fragment claims %d rows and has %d", f.Rows(), got)
		}
		for i, column := range expected.columns {
			checkColumn(t, f, i, column, positions, random)
		}
	}
	if live != expected.columns[0].Len() {
		t.Fatalf("version %d has %d rows, expected %d", d.Version(), live, expected.columns[0].Len())
	}
}

func checkColumn(t testing.TB, f *Fragment, field int, expected arrow.Array, positions []int, random *rand.Rand) {
	t.Helper()
	name, n := f.dataset.fields[field].Name, len(positions)
	compare := func(operation string, got arrow.Array, err error, count int, row func(int) int) bool {
		t.Helper()
		if err != nil || got.Len() != count {
			t.Errorf("version %d, %s of %d rows of %s: %v", f.dataset.Version(), operation, count, name, err)
			return false
		}
		for i := range count {
			if index := positions[row(i)]; index >= 0 && !isSameValue(got, i, expected, index) {
				t.Errorf("version %d, %s of %s: row %d is %.200s, expected %.200s",
					f.dataset.Version(), operation, name, row(i), got.ValueStr(i), expected.ValueStr(index))
				return false
			}
		}
		return true
	}
	ranges := [][2]int{{0, n}, {n, n}, {max(n-1, 0), n}}
	for range 4 {
		from := random.IntN(n + 1)
		ranges = append(ranges, [2]int{from, from + random.IntN(min(n-from, 5000)+1)})
	}
	reusedBuffer := bytes.Repeat([]byte{0xa5}, 4096)
	for i, r := range ranges {
		got, err := f.ReadInto(t.Context(), field, r[0], r[1], []*[]byte{nil, &reusedBuffer}[i%2])
		if !compare("read", got, err, r[1]-r[0], func(i int) int { return r[0] + i }) {
			return
		}
	}
	for _, gap := range []int{2, 9, 150, 3000} {
		var rows []uint32
		for row := random.IntN(min(gap, n+1)); row < n && len(rows) < 20_000; row += 1 + random.IntN(gap) {
			rows = append(rows, uint32(row))
		}
		got, err := f.Take(t.Context(), field, rows)
		if !compare("take", got, err, len(rows), func(i int) int { return int(rows[i]) }) {
			return
		}
	}
}

// isSameValue compares bit for bit, and looks through dictionaries and extension types.
func isSameValue(a arrow.Array, i int, b arrow.Array, j int) bool {
	a, i = unwrap(a, i)
	b, j = unwrap(b, j)
	if a.DataType().ID() == arrow.NULL || a.IsNull(i) || b.IsNull(j) {
		return a.IsNull(i) == b.IsNull(j)
	}
	switch a := a.(type) {
	case array.ListLike:
		b := b.(array.ListLike)
		aFrom, aTo := a.ValueOffsets(i)
		bFrom, bTo := b.ValueOffsets(j)
		same := aTo-aFrom == bTo-bFrom
		for k := int64(0); same && k < aTo-aFrom; k++ {
			same = isSameValue(a.ListValues(), int(aFrom+k), b.ListValues(), int(bFrom+k))
		}
		return same
	case *array.Struct:
		for k := range a.NumField() {
			if !isSameValue(a.Field(k), i, b.(*array.Struct).Field(k), j) {
				return false
			}
		}
		return true
	case *array.Boolean:
		return a.Value(i) == b.(*array.Boolean).Value(j)
	case array.StringLike:
		return a.Value(i) == b.(array.StringLike).Value(j)
	case interface{ Value(int) []byte }:
		return bytes.Equal(a.Value(i), b.(interface{ Value(int) []byte }).Value(j))
	}
	width := a.DataType().(arrow.FixedWidthDataType).Bytes()
	getRawBytes := func(x arrow.Array, index int) []byte {
		return x.Data().Buffers()[1].Bytes()[(x.Data().Offset()+index)*width:][:width]
	}
	return bytes.Equal(getRawBytes(a, i), getRawBytes(b, j))
}

func unwrap(a arrow.Array, i int) (arrow.Array, int) {
	switch a := a.(type) {
	case array.ExtensionArray:
		return a.Storage(), i
	case *array.Dictionary:
		if a.IsValid(i) {
			return a.Dictionary(), a.GetValueIndex(i)
		}
	}
	return a, i
}
