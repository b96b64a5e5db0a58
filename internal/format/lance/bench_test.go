package lance

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/lancedb"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

const benchRows = 1 << 20

// benchDataset has LanceDB write one column for each of its usual encodings.
func benchDataset(b *testing.B) *Dataset {
	writer, random := lancedb.Start(b), rand.New(rand.NewPCG(1, 2))
	words := []string{"arrow", "bow", "fletching", "nock", "quiver", "shaft", "string", "target"}
	pickWord := func() string { return words[random.IntN(len(words))] }
	ints, text := arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "packed", Type: ints}, {Name: "sorted", Type: ints}, {Name: "repeated", Type: ints},
		{Name: "nullable", Type: ints, Nullable: true},
		{Name: "label", Type: text}, {Name: "text", Type: text},
	}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i := range int64(benchRows) {
		builder.Field(0).(*array.Int64Builder).Append(random.Int64N(1 << 37))
		builder.Field(1).(*array.Int64Builder).Append(i / 24)
		builder.Field(2).(*array.Int64Builder).Append(random.Int64N(10_000) << 20)
		builder.Field(3).(*array.Int64Builder).AppendValues([]int64{i}, []bool{random.IntN(5) > 0})
		builder.Field(4).(*array.StringBuilder).Append(pickWord())
		builder.Field(5).(*array.StringBuilder).Append(fmt.Sprintln(pickWord(), pickWord(), i, pickWord(), pickWord(), pickWord()))
	}
	path := filepath.Join(b.TempDir(), "bench.lance")
	_, err := writer.Create(path, builder.NewRecordBatch())
	must.Succeed(b, err)
	return openDataset(b, storage.New(storage.Options{}), path, "")
}

func BenchmarkColumns(b *testing.B) {
	d := benchDataset(b)
	fragment, random := d.Fragments()[0], rand.New(rand.NewPCG(3, 4))
	for i, field := range d.Schema().Fields() {
		b.Run("scan/"+field.Name, func(b *testing.B) {
			const batchRows = 1 << 16
			var buffer []byte
			for b.Loop() {
				for from := 0; from < benchRows; from += batchRows {
					_, err := fragment.ReadInto(b.Context(), i, from, from+batchRows, &buffer)
					must.Succeed(b, err)
				}
			}
		})
		for _, n := range []int{1, 1000} {
			takes := make([][]uint32, 64)
			for k := range takes {
				for range n {
					takes[k] = append(takes[k], random.Uint32N(benchRows))
				}
				slices.Sort(takes[k])
				takes[k] = slices.Compact(takes[k])
			}
			b.Run(fmt.Sprintf("take%d/%s", n, field.Name), func(b *testing.B) {
				for k := 0; b.Loop(); k++ {
					if _, err := fragment.Take(b.Context(), i, takes[k%len(takes)]); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
