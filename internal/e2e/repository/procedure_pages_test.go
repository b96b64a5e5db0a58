package repository

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

func requireExamplesReturnRows(t *testing.T, page string, config quiver.Config) {
	engine := enginetest.Open(t, config)
	for _, query := range readCodeBlocks(t, suite.RepositoryPath(page), "cypher") {
		if len(enginetest.CollectRows(t, engine, query, nil)) == 0 {
			t.Errorf("no rows from:\n%s", query)
		}
	}
}

func TestAlgorithmsPageRuns(t *testing.T) {
	directory := t.TempDir()
	must.WriteFile(t, filepath.Join(directory, "people.csv"), "id,name,age\n1,Ana,25\n2,Bo,40\n3,Cy,28\n")
	must.WriteFile(t, filepath.Join(directory, "follows.csv"), "src,dst\n1,2\n1,3\n3,2\n")
	requireExamplesReturnRows(t, "docs/algorithms.md", must.Get(quiver.LoadConfig(must.WriteFile(t, filepath.Join(directory, "graph.yaml"), `
nodes: [{label: Person, source: people.csv, key: id}]
relationships: [{type: FOLLOWS, source: follows.csv, from: {label: Person, column: src}, to: {label: Person, column: dst}}]`))))
}

func TestSearchPageRuns(t *testing.T) {
	graphFile := readCodeBlocks(t, suite.RepositoryPath("docs/search.md"), "yaml")[0]
	config := must.Get(quiver.LoadConfig(must.WriteFile(t, filepath.Join(t.TempDir(), "graph.yaml"), graphFile)))
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "year", Type: arrow.PrimitiveTypes.Int64},
		{Name: "title", Type: arrow.BinaryTypes.String}, {Name: "text", Type: arrow.BinaryTypes.String},
		{Name: "embedding", Type: arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32)},
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema,
		strings.NewReader(`[{"id": 1, "year": 2024, "title": "Graphs", "text": "Engines compared", "embedding": [1, 0]}]`))
	must.Succeed(t, err)
	config.Nodes[0].Source = quiver.Source{Batches: []arrow.RecordBatch{batch}}
	requireExamplesReturnRows(t, "docs/search.md", config)
}
