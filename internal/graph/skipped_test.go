package graph

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// A scan of endpoints reuses the memory of their strings for each batch.
func TestSkippedRowsRetainTheirKeys(t *testing.T) {
	type relationship struct {
		Source string `parquet:"src,plain"`
		Target string `parquet:"dst,dict"`
	}
	rows, path := make([]relationship, 3*scanBatchRows), filepath.Join(t.TempDir(), "t.parquet")
	for i := range rows {
		rows[i] = relationship{"a", "b"}
	}
	rows[0].Source, rows[1].Target = "x", "y"
	must.Succeed(t, parquet.WriteFile(path, rows, parquet.MaxRowsPerRowGroup(scanBatchRows)))
	s := openGraph(t, []NodeSpec{newNodeSpec("N", newTableSpec("id:text", row{"a"}, row{"b"}))},
		newRelSpec("R", "N", "N", &source.Spec{Path: path}))
	var keys []string
	for _, example := range must.Get(s.Rels[0].getEdgeIndex(t.Context())).skipped.examples {
		keys = append(keys, fmt.Sprint(example.Column, "=", example.Key.Str()))
	}
	must.Equal(t, "unmatched keys", keys, []string{"src=x", "dst=y"})
}
