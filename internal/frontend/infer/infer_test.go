package infer

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/cockroachdb/datadriven"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/lancedb"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

// inferAndOpen writes the inferred graph file into dir, checks that it opens, and returns its text, its parsed form and the engine's
// statistics.
func inferAndOpen(t *testing.T, dir string) (string, quiver.Config, quiver.Stats) {
	t.Helper()
	graph, err := FromDirectory(t.Context(), dir, 1<<30, func(string, int64, int64) {})
	must.Succeed(t, err)
	must.Succeed(t, graph.Check.Err)
	must.Succeed(t, os.WriteFile(filepath.Join(dir, quiver.GraphFileName), graph.YAML(), 0o666))
	config, err := quiver.LoadConfig(dir)
	must.Succeed(t, err)
	engine, err := quiver.Open(t.Context(), config, quiver.WithCSR(false))
	if err != nil {
		t.Fatalf("%v\n%s", err, graph.YAML())
	}
	defer engine.Close()
	_, err = engine.Schema(t.Context())
	must.Succeed(t, err)
	_, text, _ := strings.Cut(string(graph.YAML()), "\n")
	return text, config, engine.Stats()
}

func TestFromDirectory(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			dir := t.TempDir()
			must.Succeed(t, txtar.Write(txtar.Parse([]byte(strings.ReplaceAll(d.Input, `\xe9`, "\xe9"))), dir))
			text, _, stats := inferAndOpen(t, dir)
			for _, table := range stats.Relationships {
				text += fmt.Sprintf("=> %s has %d of %d rows\n", table.Type, table.Edges, table.Rows)
			}
			return text
		})
	})
}

// describeTables describes each table by its file and columns only, because labels and types are arbitrary.
func describeTables(config quiver.Config) (lines []string) {
	file := func(s quiver.Source) string { return trimExtension(filepath.Base(s.Path)) }
	files := map[string]string{}
	for _, n := range config.Nodes {
		files[n.Labels[0]] = file(n.Source)
		lines = append(lines, file(n.Source)+" by "+n.Key)
	}
	for _, r := range config.Relationships {
		lines = append(lines, fmt.Sprintf("%s: %s of %s to %s of %s",
			file(r.Source), r.From.Column, files[r.From.Label], r.To.Column, files[r.To.Label]))
	}
	slices.Sort(lines)
	return lines
}

func checkTables(t *testing.T, got, expected []string) {
	t.Helper()
	if !slices.Equal(got, expected) {
		t.Errorf("drafted\n%s\nbut expected\n%s", strings.Join(got, "\n"), strings.Join(expected, "\n"))
	}
}

func TestSuites(t *testing.T) {
	for _, name := range []string{"social", "snb", "lsqb"} {
		t.Run(name, func(t *testing.T) {
			original, dir := suite.Path(t, name), t.TempDir()
			must.Succeed(t, os.CopyFS(dir, os.DirFS(original)))
			must.Succeed(t, os.Remove(filepath.Join(dir, quiver.GraphFileName)))
			must.Succeed(t, os.RemoveAll(filepath.Join(dir, "example")))
			for _, cases := range must.Get(filepath.Glob(filepath.Join(dir, "*.jsonl"))) {
				must.Succeed(t, os.Remove(cases))
			}
			expected, err := quiver.LoadConfig(original)
			must.Succeed(t, err)
			_, got, _ := inferAndOpen(t, dir)
			checkTables(t, describeTables(got), describeTables(expected))
		})
	}
}

func TestSocialAsLance(t *testing.T) {
	expected, err := quiver.LoadConfig(suite.Path(t, "social"))
	must.Succeed(t, err)
	dir, writer := t.TempDir(), lancedb.Start(t)
	paths, err := filepath.Glob(suite.Path(t, "social", "*.parquet"))
	must.Succeed(t, err)
	for _, path := range paths {
		_, err := writer.Create(filepath.Join(dir, trimExtension(filepath.Base(path))+".lance"), readWholeTable(t, path))
		must.Succeed(t, err)
	}
	_, got, _ := inferAndOpen(t, dir)
	checkTables(t, describeTables(got), describeTables(expected))
}

// readWholeTable reads a file as the nodes of a graph with no relationships, so that its key is never indexed.
func readWholeTable(t *testing.T, path string) arrow.RecordBatch {
	f := newFinder(filepath.Dir(path), 1<<30)
	defer f.close()
	table, err := f.profileTable(t.Context(), tableLocation{Path: filepath.Base(path)})
	must.Succeed(t, err)
	nodes := quiver.NodeTable{Labels: []string{"Row"}, Source: quiver.Source{Path: path}, Key: table.columnNames[0]}
	config := quiver.Config{Nodes: []quiver.NodeTable{nodes}}
	engine, err := quiver.Open(t.Context(), config, quiver.WithLazyIndexes(true))
	must.Succeed(t, err)
	defer engine.Close()
	var items []string
	for _, name := range table.columnNames {
		items = append(items, "r."+name+" AS "+name)
	}
	result, err := engine.Query(t.Context(), "MATCH (r) RETURN "+strings.Join(items, ", "), nil)
	must.Succeed(t, err)
	chunks, columns := make([][]arrow.Array, len(items)), make([]arrow.Array, len(items))
	for result.Next() {
		for i, column := range result.RecordBatch().Columns() {
			chunks[i] = append(chunks[i], column)
		}
	}
	must.Succeed(t, result.Err())
	for i := range columns {
		columns[i], err = array.Concatenate(chunks[i], memory.DefaultAllocator)
		must.Succeed(t, err)
	}
	return array.NewRecordBatch(result.Schema(), columns, -1)
}

func TestRetrievalTablesOfLanceDB(t *testing.T) {
	dir, writer := t.TempDir(), lancedb.Start(t)
	for name, table := range map[string][2]string{
		"documents": {"id url", `[{"id": "d1", "url": "a.org"}, {"id": "d2", "url": "b.org"}]`},
		"chunks": {"vector text chunk_id doc_id", `[{"vector": [1, 0], "text": "Ada met Bo", "chunk_id": "c1", "doc_id": "d1"},
			{"vector": [0, 1], "text": "Bo left", "chunk_id": "c2", "doc_id": "d1"}]`},
		"entities":  {"name vector", `[{"name": "Ada", "vector": [1, 1]}, {"name": "Bo", "vector": [0, 0]}]`},
		"mentions":  {"chunk_id entity", `[{"chunk_id": "c1", "entity": "Ada"}, {"chunk_id": "c2", "entity": "Bo"}]`},
		"relations": {"subject predicate object", `[{"subject": "Ada", "predicate": "met", "object": "Bo"}]`},
	} {
		var fields []arrow.Field
		for column := range strings.FieldsSeq(table[0]) {
			if fields = append(fields, arrow.Field{Name: column, Type: arrow.BinaryTypes.String, Nullable: true}); column == "vector" {
				fields[len(fields)-1].Type = arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32)
			}
		}
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(table[1]))
		must.Succeed(t, err)
		_, err = writer.Create(filepath.Join(dir, name+".lance"), batch)
		must.Succeed(t, err)
	}
	_, got, _ := inferAndOpen(t, dir)
	checkTables(t, describeTables(got), []string{
		"chunks by chunk_id", "chunks: chunk_id of chunks to doc_id of documents", "documents by id", "entities by name",
		"mentions: chunk_id of chunks to entity of entities", "relations: subject of entities to object of entities",
	})
}

func TestYAMLQuotesNames(t *testing.T) {
	for _, name := range []string{
		"a: b", "x\nnodes: []", "#c", "*a", "&a", "!!int", `"q'`, "{a}, [b]", "null", "007", "\x1b[2J", "a\u2028b\u0085\ufffe", `a\`, " é ",
	} {
		end := Endpoint{Label: name, Column: name}
		g := Graph{
			Nodes: []*Nodes{{
				Path: name, Hidden: []string{name}, Guesses: []string{name},
				Labels: []string{name}, Key: name, LabelColumnCandidate: name,
			}},
			Relationships: []*Relationships{{Path: name, Type: name, From: end, To: end}},
			Skipped:       []string{name},
		}
		g.Nodes[0].CSV.Types = map[string]string{name: "string"}
		dir := t.TempDir()
		must.Succeed(t, os.WriteFile(filepath.Join(dir, quiver.GraphFileName), g.YAML(), 0o666))
		config, err := quiver.LoadConfig(dir)
		must.Succeed(t, err)
		n, r := config.Nodes[0], config.Relationships[0]
		got := []string{n.Labels[0], n.Key, n.Hidden[0], filepath.Base(n.Source.Path), r.Type, r.From.Label, r.To.Column}
		if len(words(got).removeWords(name)) > 0 || n.Source.CSV.Types[name] != "string" || n.LabelColumn != "" {
			t.Errorf("%q came back as %q from\n%s", name, got, g.YAML())
		}
	}
}

// TestInputsSuite runs the cases that have no graph file, and that have one right answer.
func TestInputsSuite(t *testing.T) {
	for _, path := range must.Get(filepath.Glob(suite.Path(t, "inputs", "*", "case.json"))) {
		var c struct {
			Query, Error string
			Rows         [][]any
		}
		must.Succeed(t, json.Unmarshal([]byte(must.ReadFile(t, path)), &c))
		if _, err := os.Stat(filepath.Join(filepath.Dir(path), quiver.GraphFileName)); err == nil || c.Error != "" {
			continue
		}
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			dir := t.TempDir()
			must.Succeed(t, os.CopyFS(dir, os.DirFS(filepath.Dir(path))))
			text, config, _ := inferAndOpen(t, dir)
			must.Equal(t, text, fmt.Sprint(enginetest.CollectRows(t, enginetest.Open(t, config), c.Query, nil)), fmt.Sprint(c.Rows))
		})
	}
}

// TestDraftIsTestedAgainstAllRows has faults in rows that no sample includes.
func TestDraftIsTestedAgainstAllRows(t *testing.T) {
	const rowCount = 4 * sampleRangeCount * sampleRangeRows
	var visits strings.Builder
	visits.WriteString("visit_id,guide\n")
	for row := range rowCount {
		guide := "unknown"
		if row/sampleRangeRows%4 == 3 {
			guide = []string{"Adaline", "Borislav"}[row%2]
		}
		fmt.Fprintf(&visits, "%d,%s\n", row, guide)
	}
	dir := t.TempDir()
	must.WriteFile(t, filepath.Join(dir, "visits.csv"), visits.String())
	must.WriteFile(t, filepath.Join(dir, "people.csv"), "name\nAdaline\nBorislav\n")
	text, config, _ := inferAndOpen(t, dir)
	if len(config.Relationships) > 0 || !strings.Contains(text, "only 16384 of its 65536 rows match nodes") {
		t.Errorf("expected a question, but drafted\n%s", text)
	}
}

func TestEntryThatFailsToOpenIsAQuestion(t *testing.T) {
	dir := t.TempDir()
	must.WriteFile(t, filepath.Join(dir, "pairs.csv"), "a,b\n1,1\n2,1\n")
	valid, invalid := &Nodes{Path: "pairs.csv", Labels: []string{"A"}, Key: "a"}, &Nodes{Path: "pairs.csv", Labels: []string{"B"}, Key: "b"}
	g := &Graph{Nodes: []*Nodes{valid, invalid}}
	for _, label := range []string{"A", "B"} {
		from, to := Endpoint{Label: "A", Column: "a"}, Endpoint{Label: label, Column: "b"}
		g.Relationships = append(g.Relationships, &Relationships{Path: "pairs.csv", Type: "TO_" + label, From: from, To: to})
	}
	(&draftTester{g, dir, 1 << 30}).testDraft(t.Context())
	must.Succeed(t, g.Check.Err)
	must.Equal(t, "keys", valid.Key+invalid.Key, "a")
	must.Equal(t, "patterns", fmt.Sprint(g.Check.Schema.Patterns), "[{A TO_A A 2}]")
	must.Equal(t, "question", g.Questions[0].Type, "TO_B")
}
