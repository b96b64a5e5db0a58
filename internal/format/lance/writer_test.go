package lance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/testkit/lancedb"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

var seeds = flag.Int("seeds", 45, "how many random columns the real writer makes")

func generateType(random *rand.Rand, depth int) arrow.DataType {
	leaves := []arrow.DataType{
		arrow.FixedWidthTypes.Boolean, arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32,
		arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Float64, arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString,
	}
	switch kind := random.IntN(8); {
	case depth == 0 || kind < 4:
		return leaves[random.IntN(len(leaves))]
	case kind == 4:
		return arrow.FixedSizeListOf([]int32{1, 3, 72}[random.IntN(3)], leaves[random.IntN(6)])
	case kind == 5:
		return arrow.StructOf(arrow.Field{Name: "a", Type: generateType(random, depth-1), Nullable: true},
			arrow.Field{Name: "b", Type: generateType(random, depth-1), Nullable: true})
	}
	return arrow.ListOf(generateType(random, depth-1))
}

// valueGenerator holds the distribution of a random column, which determines its encodings.
type valueGenerator struct {
	*rand.Rand
	nullPercent, distinct, run, words int // nullPercent is from 0 to 100
	nullStructs                       bool
	current                           int
}

func (x *valueGenerator) add(builder array.Builder) {
	if _, isStruct := builder.(*array.StructBuilder); x.IntN(100) < x.nullPercent && (x.nullStructs || !isStruct) {
		builder.AppendNull()
		return
	}
	if x.IntN(x.run) == 0 {
		x.current = x.IntN(x.distinct)
	}
	switch b, n := builder, x.current; b := b.(type) {
	case *array.BooleanBuilder:
		b.Append(n%2 == 0)
	case *array.Uint8Builder:
		b.Append(uint8(n))
	case *array.Int16Builder:
		b.Append(int16(n))
	case *array.Int32Builder:
		b.Append(int32(n))
	case *array.Int64Builder:
		b.Append(int64(n))
	case *array.Float64Builder:
		b.Append(float64(n))
	case array.StringLikeBuilder:
		var text []byte
		for word := range n % x.words {
			text = fmt.Appendf(text, "word%x ", n>>(word%8))
		}
		b.Append(string(text))
	case *array.StructBuilder:
		b.Append(true)
		x.add(b.FieldBuilder(0))
		x.add(b.FieldBuilder(1))
	case *array.FixedSizeListBuilder:
		b.Append(true)
		for range b.Type().(*arrow.FixedSizeListType).Len() {
			x.add(b.ValueBuilder())
		}
	case *array.ListBuilder:
		b.Append(true)
		for range x.IntN(4) {
			x.add(b.ValueBuilder())
		}
	}
}

func generateRows(random *rand.Rand, nullStructs bool) arrow.RecordBatch {
	choose := func(choices ...int) int { return choices[random.IntN(len(choices))] }
	schema := arrow.NewSchema([]arrow.Field{{Name: "column", Type: generateType(random, 3), Nullable: true}}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	x := valueGenerator{Rand: random, nullPercent: choose(0, 0, 10, 95, 100), distinct: choose(1, 5, 300, 1<<20, 1<<50),
		run:   choose(1, 1, 40),
		words: choose(2, 6, 60), nullStructs: nullStructs}
	for range choose(1, 30, 1024, 2500, 6000) {
		x.add(builder.Field(0))
	}
	return builder.NewRecordBatch()
}

// TestRandomColumns reads back random types and values that LanceDB wrote.
func TestRandomColumns(t *testing.T) {
	t.Parallel()
	writer := lancedb.Start(t)
	for seed := range uint64(*seeds) {
		writer.Format = []string{"2.0", "2.1", "2.2"}[seed%3]
		rows := generateRows(rand.New(rand.NewPCG(seed, 0)), writer.Format != "2.0")
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Log(writer.Format, rows.Schema().Field(0).Type, rows.NumRows())
			path := filepath.Join(t.TempDir(), "random.lance")
			_, err := writer.Create(path, rows)
			if err != nil && strings.Contains(err.Error(), "array of type Boolean") {
				t.Skip("skipped: Arrow for JavaScript cannot pass on booleans that are all null")
			}
			must.Succeed(t, err)
			checkDataset(t, openDataset(t, newLocalStore(), path, ""), expectBatches(t, rows.Schema(), rows))
		})
	}
}

// TestMatchesLanceDBAfterEachOperation compares with LanceDB's own reader after each kind of change.
func TestMatchesLanceDBAfterEachOperation(t *testing.T) {
	t.Parallel()
	w, store, path := lancedb.Start(t), newLocalStore(), filepath.Join(t.TempDir(), "people.lance")
	people := readExpected(t, "testdata/history.2.arrow")
	rows := array.NewRecordBatch(arrow.NewSchema(people.fields, nil), people.columns, -1)
	var d, unread *Dataset
	for i, step := range []func() (uint64, error){
		func() (uint64, error) { return w.Create(path, rows) },
		func() (uint64, error) { return w.Append(path, rows.NewSlice(0, 50)) },
		func() (uint64, error) { return w.Delete(path, "id % 7 = 0") },
		func() (uint64, error) { return w.Update(path, "id < 20", map[string]string{"name": "'new'"}) },
		func() (uint64, error) { return w.AddColumn(path, "twice", "id * 2") },
		func() (uint64, error) { return w.RenameColumn(path, "name", "word") },
		func() (uint64, error) { return w.DropColumn(path, "id") },
		func() (uint64, error) { return w.Compact(path) },
		func() (uint64, error) { return w.Overwrite(path, rows.NewSlice(10, 20)) },
		func() (uint64, error) { return w.Cleanup(path) },
	} {
		version, err := step()
		must.Succeed(t, err)
		if d, err = Open(t.Context(), store, newCache(), path, "", d); err != nil || d.Version() != version {
			t.Fatalf("step %d did not open as version %d: %v", i, version, err)
		}
		defer d.Close()
		if unread == nil {
			unread = openDataset(t, store, path, "")
		}
		reader, err := w.Scan(path)
		must.Succeed(t, err)
		var batches []arrow.RecordBatch
		for reader.Next() {
			reader.RecordBatch().Retain()
			batches = append(batches, reader.RecordBatch())
		}
		checkDataset(t, d, expectBatches(t, reader.Schema(), batches...))
	}
	must.Fail(t, readAll(t.Context(), unread), errs.Stale, "refresh")
}
