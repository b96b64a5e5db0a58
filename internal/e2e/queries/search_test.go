package queries

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// writeDocuments writes an Arrow file from the JSON objects in rows.
func writeDocuments(t *testing.T, path, rows string) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "kind", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "text", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "v", Type: arrow.ListOf(arrow.PrimitiveTypes.Float64), Nullable: true},
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader("["+rows+"]"))
	must.Succeed(t, err)
	var content strings.Builder
	writer := ipc.NewWriter(&content, ipc.WithSchema(schema))
	must.Succeed(t, errors.Join(writer.Write(batch), writer.Close()))
	must.WriteFile(t, path, content.String())
}

// writeSearchGraph writes a graph in which the label Doc spans one table and a part of another.
func writeSearchGraph(t *testing.T) (directory string, config quiver.Config) {
	directory = t.TempDir()
	writeDocuments(t, filepath.Join(directory, "docs/1.arrow"), `{"id": 1, "text": "red fox", "v": [1, 0]}, {"id": 2}`)
	writeDocuments(t, filepath.Join(directory, "docs/2.arrow"), `{"id": 3, "text": "red red dog", "v": [3, 4]}`)
	writeDocuments(t, filepath.Join(directory, "notes.arrow"),
		`{"id": 4, "text": "red", "v": [1, 0]}, {"id": 5, "kind": "Doc", "text": "blue fox", "v": [0, 2]}`)
	return directory, must.Get(quiver.LoadConfig(must.WriteFile(t, filepath.Join(directory, "graph.yaml"), `
nodes:
  - {label: Doc, source: docs, key: id}
  - {label: Note, source: notes.arrow, key: id, label_column: kind}
indexes:
  - {name: words, kind: fulltext, label: Doc, properties: [text]}
  - {name: vectors, kind: vector, label: Doc, property: v}`)))
}

// requireAnswers checks the rows of each query, or a part of its error.
func requireAnswers(t *testing.T, engine *quiver.Engine, answers map[string]string) {
	t.Helper()
	for query, expected := range answers {
		_, rows, err := enginetest.RunQuery(t.Context(), engine, query, nil)
		if err != nil && !strings.Contains(err.Error(), expected) || err == nil && fmt.Sprint(rows) != expected {
			t.Errorf("%s\ngot %v and %v, expected %s", query, rows, err, expected)
		}
	}
}

const (
	textQuery   = "CALL db.index.fulltext.queryNodes('words', 'red') YIELD node, score RETURN node.id, round(score, 3)"
	vectorQuery = "CALL db.index.vector.queryNodes('vectors', 9, [1, 0]) YIELD node, score RETURN node.id, round(score, 3)"
)

var searchAnswers = map[string]string{textQuery: "[[3 0.272] [1 0.227]]", vectorQuery: "[[1 1] [3 0.8] [5 0.5]]"}

func TestSearchIndexes(t *testing.T) {
	_, config := writeSearchGraph(t)
	engine := enginetest.Open(t, config)
	requireAnswers(t, engine, searchAnswers)
	const search = "MATCH (d) SEARCH d IN (VECTOR INDEX vectors FOR "
	requireAnswers(t, engine, map[string]string{
		"CALL db.index.fulltext.queryNodes('words', 'fox', {skip: 1, limit: 5}) YIELD node RETURN node.id": "[[5]]",
		"CALL db.index.fulltext.queryNodes('words', 'fox AND')":                                            "character 8",
		"SHOW VECTOR INDEXES YIELD name, properties":                                                       "[[vectors [v]]]",
		"CALL db.index.fulltext.queryNodes('word', 'fox')":                                                 "did you mean",
		"CALL db.index.fulltext.queryNodes('vectors', 'fox')":                                              "is a vector index",
		"CALL db.index.vector.queryNodes('vectors', 1, [1, 2, 3])":                                         "has 3 components",

		search + "[1, 0] WHERE d.id > 1 LIMIT 1) SCORE AS s RETURN d.id, round(s, 3)":               "[[3 0.8]]",
		search + "[1, 0] LIMIT 1) WHERE d.id > 1 RETURN d.id":                                       "[]",
		search + "[1, 0] WHERE d.id > 9 LIMIT 1) RETURN d.id":                                       "[]",
		"OPTIONAL " + search + "null LIMIT 1) RETURN d.id":                                          "[[<nil>]]",
		"UNWIND [1, 3] AS x " + search + "[1, 0] WHERE d.id > x LIMIT 1) RETURN x, d.id ORDER BY x": "[[1 3] [3 5]]",
		"MATCH (d:Doc) WITH d " + search + "[1, 0] WHERE d.id > 1 LIMIT 1) RETURN d.id":             "[[3]]",
		"MATCH (d) SEARCH e IN (VECTOR INDEX vectors FOR [1, 0] LIMIT 1) RETURN d":                  "must be a node of its MATCH",
	})
}

func TestStoredSearchIndexesAndProjectionsFollowARefresh(t *testing.T) {
	directory, config := writeSearchGraph(t)
	must.Succeed(t, enginetest.Open(t, config).StoreIndexes(t.Context()))
	var buildCount atomic.Int32
	countBuilds := quiver.WithProgress(func(task string, _, _ int64) {
		if strings.HasPrefix(task, "building the index") {
			buildCount.Add(1)
		}
	})
	engine := enginetest.Open(t, config, countBuilds)
	requireAnswers(t, engine, searchAnswers)
	must.Equal(t, "batches read although the indexes are stored", buildCount.Load(), int32(0))
	requireAnswers(t, engine, map[string]string{
		"CALL gds.graph.project('named', 'Doc', '*') YIELD nodeCount RETURN nodeCount": "[[4]]",
		"MATCH (d:Doc) RETURN gds.graph.project('rows', d).nodeCount":                  "[[4]]",
	})
	must.Succeed(t, os.Remove(filepath.Join(directory, "docs/1.arrow")))
	writeDocuments(t, filepath.Join(directory, "docs/3.arrow"), `{"id": 6, "text": "red", "v": [-1, 0]}`)
	must.Succeed(t, engine.Refresh(t.Context()))
	must.Equal(t, "batches read by the refresh, one for each index", buildCount.Swap(0), int32(2))
	updatedAnswers := map[string]string{textQuery: "[[6 0.269] [3 0.258]]", vectorQuery: "[[3 0.8] [5 0.5] [6 0]]"}
	requireAnswers(t, engine, updatedAnswers)
	requireAnswers(t, engine, map[string]string{
		"CALL gds.wcc.stream('named') YIELD nodeId RETURN gds.util.asNode(nodeId).id": "[[3] [6] [5]]",
		"CALL gds.wcc.stream('rows')": "project it again",
	})
	requireAnswers(t, enginetest.Open(t, config, countBuilds), updatedAnswers)
	must.Equal(t, "batches read to update the stale stored indexes, one for each", buildCount.Load(), int32(2))
}

// The stored index is updated after changes to the label's second table, to the size of its first, and to the duplicates that are dropped.
func TestStaleStoredSearchIndexesEqualARebuild(t *testing.T) {
	directory, config := writeSearchGraph(t)
	config.Nodes[0].Duplicates = "last"
	unstored := config
	unstored.IndexDirectory = ""
	must.Succeed(t, enginetest.Open(t, config).StoreIndexes(t.Context()))
	for i, change := range []struct{ path, rows string }{
		{"notes.arrow", `{"id": 4, "kind": "Doc", "text": "red red red", "v": [2, 1]}`},
		{"docs/0.arrow", `{"id": 7, "text": "red sky", "v": [1, 9]}, {"id": 3, "text": "dropped red", "v": [5, 1]}`},
		{"docs/3.arrow", `{"id": 1, "text": "red replacement of a row", "v": [1, 3]}`},
		{"docs/2.arrow", `{"id": 8}`},
	} {
		writeDocuments(t, filepath.Join(directory, change.path), change.rows)
		engine, fresh := enginetest.Open(t, config), enginetest.Open(t, unstored)
		for _, query := range []string{textQuery, vectorQuery} {
			_, expected, err := enginetest.RunQuery(t.Context(), fresh, query, nil)
			must.Succeed(t, err)
			requireAnswers(t, engine, map[string]string{query: fmt.Sprint(expected)})
		}
		if i > 0 {
			must.Succeed(t, engine.StoreIndexes(t.Context()))
		}
	}
}

func TestSearchFilterReadsTheWholeLabelOnlyIfFewCandidatesPass(t *testing.T) {
	directory, config := writeSearchGraph(t)
	var rows []string
	for i := range 1000 {
		rows = append(rows, fmt.Sprintf(`{"id": %d, "v": [-100, %d]}`, 1000+i, i))
	}
	writeDocuments(t, filepath.Join(directory, "docs/3.arrow"), strings.Join(rows, ","))
	const search = "MATCH (d) SEARCH d IN (VECTOR INDEX vectors FOR [-1, 0] WHERE "
	// The filter fails for the distant node 1900, which shows whether it is evaluated there.
	const failing = " AND 1 / (d.id - 1900) < 9"
	large := "d.id % 10 = 0" + strings.Repeat(" AND any(x IN [d.id] WHERE x > 0)", 70) // too large to lower twice
	requireAnswers(t, enginetest.Open(t, config), map[string]string{
		search + "d.id % 10 = 0" + failing + " LIMIT 2) RETURN d.id":                               "[[1000] [1010]]",
		search + "d.id % 950 = 0 LIMIT 2) RETURN d.id":                                             "[[1900]]",
		search + "d.id % 100 = 0" + failing + " LIMIT 4) RETURN d.id":                              "by zero",
		search + "d.id % 100 = 0 LIMIT 4) RETURN d.id":                                             "[[1000] [1100] [1200] [1300]]",
		"UNWIND [2, 400] AS n " + search + "d.id % n = 0 LIMIT 2) RETURN n, d.id ORDER BY n, d.id": "[[2 1000] [2 1002] [400 1200] [400 1600]]",
		search + large + " LIMIT 2) RETURN d.id":                                                   "[[1000] [1010]]",
	})
}

// Planning would not finish if it took exponential time in the depth.
func TestSearchNestedInItsFilter(t *testing.T) {
	_, config := writeSearchGraph(t)
	const search = "MATCH (d) SEARCH d IN (VECTOR INDEX vectors FOR [1, 0] WHERE "
	nest := func(depth int) string {
		return strings.Repeat(search+"EXISTS { ", depth) + search + "d.id > 1 LIMIT 1)" + strings.Repeat(" } LIMIT 1)", depth) + " RETURN d.id"
	}
	requireAnswers(t, enginetest.Open(t, config), map[string]string{nest(3): "[[3]]", "UNWIND [] AS x " + nest(24): "[]"})
}

func TestAlgorithmReportsProgressFromStartToEnd(t *testing.T) {
	_, config := writeSearchGraph(t)
	var fractions []float64
	engine := enginetest.Open(t, config, quiver.WithProgress(func(task string, done, total int64) {
		if task == "running gds.wcc.stream" {
			fractions = append(fractions, float64(done)/float64(total))
		}
	}))
	requireAnswers(t, engine, map[string]string{"CALL gds.wcc.stream({}) YIELD nodeId RETURN count(*)": "[[5]]"})
	must.Equal(t, "reported fractions", fractions, []float64{0, 1})
}

func TestInvalidSearchIndexes(t *testing.T) {
	_, config := writeSearchGraph(t)
	for expected, index := range map[string]quiver.SearchIndex{
		"has the kind":      {Name: "x", Kind: "btree", Label: "Doc", Properties: []string{"text"}},
		"has the analyzer":  {Name: "x", Kind: "fulltext", Label: "Doc", Properties: []string{"text"}, Analyzer: "latin"},
		"there is no label": {Name: "x", Kind: "fulltext", Label: "Missing", Properties: []string{"text"}},
		"has no property":   {Name: "x", Kind: "fulltext", Label: "Doc", Properties: []string{"missing"}},
		"cannot hold":       {Name: "x", Kind: "vector", Label: "Doc", Properties: []string{"text"}},
	} {
		config.Indexes = []quiver.SearchIndex{index}
		if _, err := quiver.Open(t.Context(), config); !errors.Is(err, quiver.ErrConfig) || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}
