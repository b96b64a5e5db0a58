package sources

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/lancedb"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

var tablesDirectory = flag.String("tables", "", "an absolute directory in which benchmarks keep their Lance tables between runs")

// prepareTables returns a directory that write has populated, in this run or an earlier one.
func prepareTables(b *testing.B, name string, write func(dir string)) string {
	dir := filepath.Join(cmp.Or(*tablesDirectory, b.TempDir()), name)
	if _, err := os.Stat(dir); err != nil {
		must.Succeed(b, os.RemoveAll(dir+".part"))
		write(dir + ".part")
		must.Succeed(b, os.Rename(dir+".part", dir))
	}
	return dir
}

// itemTable is a Lance table of Item nodes, whose id is their row.
type itemTable struct {
	*lancedb.Writer
	path string
}

func writeItems(b *testing.B, fragments, rowsPerPart int, fields []arrow.Field, addRow func(id int, columns []array.Builder)) itemTable {
	const table = "items.lance"
	writer := lancedb.Start(b)
	dir := prepareTables(b, fmt.Sprintf("items-%dx%d", fragments, rowsPerPart), func(dir string) {
		schema := arrow.NewSchema(append([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, fields...), nil)
		builder, write := array.NewRecordBuilder(memory.DefaultAllocator, schema), writer.Create
		for id := range fragments * rowsPerPart {
			builder.Field(0).(*array.Int64Builder).Append(int64(id))
			if addRow(id, builder.Fields()[1:]); (id+1)%rowsPerPart == 0 {
				newCommitCheck(b)(write(filepath.Join(dir, table), builder.NewRecordBatch()))
				write = writer.Append
			}
		}
	})
	return itemTable{writer, filepath.Join(dir, table)}
}

func (t itemTable) buildConfig() quiver.Config {
	return quiver.Config{Nodes: []quiver.NodeTable{{Labels: []string{"Item"}, Key: "id", Source: quiver.Source{Path: t.path}}}}
}

// compareRead times read in both engines, checks that they agree, and reports the medians and their ratio.
func (t itemTable) compareRead(b *testing.B, name string, read lancedb.Read, query string, options ...quiver.Option) {
	b.Run(name, func(b *testing.B) {
		engine := enginetest.Open(b, t.buildConfig(), options...)
		params := quiver.Params{"rows": read.Rows, "nearest": read.Nearest}
		var times []time.Duration
		var quiverTiming lancedb.Timing
		for b.Loop() {
			start := time.Now()
			result, err := engine.Query(b.Context(), query, params)
			must.Succeed(b, err)
			for quiverTiming.Rows = 0; result.Next(); {
				quiverTiming.Rows += int(result.RecordBatch().NumRows())
			}
			must.Succeed(b, cmp.Or(result.Err(), result.Close()))
			times = append(times, time.Since(start))
		}
		firstTen := query
		if read.Nearest == nil {
			firstTen += " ORDER BY i.id LIMIT 10"
		}
		for _, row := range enginetest.CollectRows(b, engine, firstTen, params) {
			quiverTiming.First = append(quiverTiming.First, fmt.Sprint(row[0]))
		}
		lanceTiming, err := t.Measure(t.path, read, min(len(times), 25))
		must.Succeed(b, err)
		must.Equal(b, "the rows", []any{quiverTiming.Rows, quiverTiming.First}, []any{lanceTiming.Rows, lanceTiming.First})
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(lanceTiming.Median.Seconds()*1000, "lancedb-ms")
		b.ReportMetric(lanceTiming.Median.Seconds()/reportMedian(b, "quiver", times), "speed-up")
	})
}

// BenchmarkBesideLanceDB reads tables that LanceDB wrote, with both engines. Run it with -benchtime=15x.
func BenchmarkBesideLanceDB(b *testing.B) {
	b.Run("4x1000000", func(b *testing.B) { benchmarkScalars(b, 4, 1_000_000) })
	b.Run("500x200", func(b *testing.B) { benchmarkScalars(b, 500, 200) })
	b.Run("vectors", benchmarkVectors)
}

func benchmarkScalars(b *testing.B, fragments, rowsPerPart int) {
	random, text := rand.New(rand.NewPCG(1, 2)), arrow.BinaryTypes.String
	words := []string{"arrow", "bow", "fletching", "nock", "quiver", "shaft", "string", "target"}
	pickWord := func() string { return words[random.IntN(len(words))] }
	fields := []arrow.Field{{Name: "number", Type: arrow.PrimitiveTypes.Int64}, {Name: "label", Type: text}, {Name: "text", Type: text}}
	items := writeItems(b, fragments, rowsPerPart, fields, func(id int, columns []array.Builder) {
		columns[0].(*array.Int64Builder).Append(random.Int64N(1 << 37))
		columns[1].(*array.StringBuilder).Append(pickWord())
		columns[2].(*array.StringBuilder).Append(fmt.Sprint(pickWord(), " ", pickWord(), " ", id, " ", pickWord(), " ", pickWord()))
	})
	rows, gap := make([]int64, 1000), int64(fragments*rowsPerPart/1000)
	for i := range rows {
		rows[i] = int64(i)*gap + random.Int64N(gap)
	}
	for _, field := range fields {
		returned := " RETURN i." + field.Name
		items.compareRead(b, "scan/"+field.Name, lancedb.Read{Column: field.Name}, "MATCH (i:Item)"+returned, quiver.WithColumnCache(0))
		items.compareRead(b, "take/"+field.Name, lancedb.Read{Column: field.Name, Rows: rows},
			"UNWIND $rows AS row MATCH (i:Item {id: row})"+returned, quiver.WithColumnCache(0))
	}
}

// BenchmarkWideTable opens a table of 300 columns in 300 fragments, and reads one row.
func BenchmarkWideTable(b *testing.B) {
	fields := make([]arrow.Field, 300)
	for i := range fields {
		fields[i] = arrow.Field{Name: fmt.Sprint("c", i), Type: arrow.PrimitiveTypes.Int64}
	}
	items := writeItems(b, 300, 10, fields, func(id int, columns []array.Builder) {
		for _, column := range columns {
			column.(*array.Int64Builder).Append(int64(id))
		}
	})
	for name, query := range map[string]string{"one property": "RETURN i.c7", "all properties": "RETURN i"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				engine := enginetest.Open(b, items.buildConfig())
				enginetest.CollectRows(b, engine, "MATCH (i:Item {id: 1234}) "+query, nil)
				must.Succeed(b, engine.Close())
			}
		})
	}
}

func benchmarkVectors(b *testing.B) {
	const length = 768
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() []float32 {
		vector := make([]float32, length)
		for i := range vector {
			vector[i] = random.Float32() - 0.5
		}
		return vector
	}
	fields := []arrow.Field{{Name: "vector", Type: arrow.FixedSizeListOf(length, arrow.PrimitiveTypes.Float32)}}
	items := writeItems(b, 4, 25_000, fields, func(_ int, columns []array.Builder) {
		vectors := columns[0].(*array.FixedSizeListBuilder)
		vectors.Append(true)
		vectors.ValueBuilder().(*array.Float32Builder).AppendValues(draw(), nil)
	})
	const query = "MATCH (i:Item) RETURN i.id ORDER BY vector_distance(i.vector, $nearest, 'cosine') LIMIT 10"
	read := lancedb.Read{Column: "id", Nearest: draw()}
	items.compareRead(b, "cached", read, query)
	items.compareRead(b, "uncached", read, query, quiver.WithColumnCache(0))
}

// writeHistory writes ten million edges, and then a hundred versions that append or delete a thousandth of them alternately.
func writeHistory(b *testing.B, dir string, sorted bool) {
	const nodes, edges, changed = 400_000, 10_000_000, 10_000
	g, commit := newLiveGraph(b, dir), newCommitCheck(b)
	commit(g.Create(g.person, buildBatch(personColumns, g.newPeople(nodes))))
	rows := g.newEdges(edges, 0)
	if sorted {
		slices.SortFunc(rows, func(x, y triple) int { return cmp.Compare(x[0]<<32|x[1], y[0]<<32|y[1]) })
	}
	write := g.Create
	for part := range slices.Chunk(rows, 1<<20) {
		commit(write(g.knows, buildBatch(knowsColumns, part)))
		write = g.Append
	}
	for i := range historySteps / 2 {
		commit(g.Append(g.knows, buildBatch(knowsColumns, g.newEdges(changed, 0))))
		commit(g.Delete(g.knows, fmt.Sprintf("weight %% %d = %d", edges/changed, i)))
	}
}

const historySteps = 100

// BenchmarkRefresh follows a history that LanceDB wrote, one version at a time. Run it with -benchtime=1x.
func BenchmarkRefresh(b *testing.B) {
	for _, order := range []string{"random", "sorted"} {
		b.Run(order, func(b *testing.B) {
			from := prepareTables(b, "history-"+order, func(dir string) { writeHistory(b, dir, order == "sorted") })
			for b.Loop() {
				followHistory(b, from)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func followHistory(b *testing.B, from string) {
	dir := b.TempDir()
	must.Succeed(b, os.MkdirAll(filepath.Join(dir, "KNOWS.lance", "_versions"), 0o700))
	linkPath := func(path string) { must.Succeed(b, os.Symlink(filepath.Join(from, path), filepath.Join(dir, path))) }
	for _, path := range []string{"Person.lance", "KNOWS.lance/data", "KNOWS.lance/_deletions"} {
		linkPath(path)
	}
	manifests, err := fs.Glob(os.DirFS(from), "KNOWS.lance/_versions/*.manifest") // the latest first
	must.Succeed(b, err)
	linkPath(manifests[historySteps])

	config, times := buildKnowsConfig(dir, ".lance"), map[string][]time.Duration{}
	measureTime := func(name string, do func()) {
		start := time.Now()
		do()
		times[name] = append(times[name], time.Since(start))
	}
	for range 5 {
		measureTime("open", func() { must.Succeed(b, enginetest.Open(b, config).Close()) })
		runtime.GC()
	}
	engine := enginetest.Open(b, config)
	refresh := func() { must.Succeed(b, engine.Refresh(b.Context())) }
	for step := range historySteps {
		linkPath(manifests[historySteps-1-step])
		measureTime([]string{"append", "delete"}[step%2], refresh)
		measureTime("unchanged", refresh)
	}
	fresh := enginetest.Open(b, config)
	for name, query := range map[string]string{
		"hops":     "MATCH (:Person {id: 7})-[:KNOWS]->()-[:KNOWS]->()-[:KNOWS]->(d) RETURN count(DISTINCT d)",
		"filters":  "MATCH (a)-[:KNOWS]->(b) WHERE a.age < 30 AND b.age > 60 RETURN count(*)",
		"property": "MATCH (a)-[k:KNOWS]->() WHERE a.age = 30 RETURN sum(k.weight)",
	} {
		for range 15 {
			var got, expected [][]any
			measureTime(name+"-refreshed", func() { got = enginetest.CollectRows(b, engine, query, nil) })
			measureTime(name+"-fresh", func() { expected = enginetest.CollectRows(b, fresh, query, nil) })
			must.Equal(b, query, got, expected)
		}
	}
	times["first-append"], times["first-delete"] = slices.Clone(times["append"][:1]), slices.Clone(times["delete"][:1])
	for name, all := range times {
		reportMedian(b, name, all)
	}
}

func reportMedian(b *testing.B, name string, times []time.Duration) (seconds float64) {
	slices.Sort(times)
	seconds = times[len(times)/2].Seconds()
	b.ReportMetric(1000*seconds, name+"-ms")
	return seconds
}
