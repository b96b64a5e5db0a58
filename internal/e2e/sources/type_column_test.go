package sources

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func createTypedEdges(t *testing.T) (config quiver.Config, writeEdges func(rows string)) {
	dir := t.TempDir()
	nodes, edges := filepath.Join(dir, "nodes.csv"), filepath.Join(dir, "edges.csv")
	must.Succeed(t, os.WriteFile(nodes, []byte("id\n1\n2\n3\nx\n"), 0o600)) // text keys, so the endpoints are read refreshIndex as text
	from, to := quiver.Endpoint{Label: "N", Column: "a"}, quiver.Endpoint{Label: "N", Column: "b"}
	return quiver.Config{
		Nodes:         []quiver.NodeTable{{Labels: []string{"N"}, Key: "id", Source: quiver.Source{Path: nodes}}},
		Relationships: []quiver.RelationshipTable{{Type: "OTHER", TypeColumn: "t", Source: quiver.Source{Path: edges}, From: from, To: to}},
	}, func(rows string) { must.Succeed(t, os.WriteFile(edges, []byte("a,b,t,w\n"+rows), 0o600)) }
}

func TestTypeColumnFollowsRefreshes(t *testing.T) {
	for _, csr := range []bool{true, false} {
		config, writeEdges := createTypedEdges(t)
		writeEdges("")
		engine := enginetest.Open(t, config, quiver.WithCSR(csr))
		for _, step := range []struct{ rows, expected, tables string }{
			{"1,2,B,10\n2,3,A,20\n3,1,,30\n1,3,B,40\n9,1,A,50\n", "[[1 B 2 10] [2 A 3 20] [3 OTHER 1 30] [1 B 3 40]]",
				"A 1 of 2, not row 5; B 2 of 2; OTHER 1 of 1"},
			{"2,1,C,1\n1,2,B,2\n", "[[2 C 1 1] [1 B 2 2]]", "B 1 of 1; C 1 of 1"},
			{"", "[]", "OTHER 0 of 0"},
		} {
			writeEdges(step.rows)
			for refreshIndex := range 2 {
				must.Succeed(t, engine.Refresh(t.Context()))
				var tables []string
				for _, table := range engine.Stats().Relationships {
					text := fmt.Sprintf("%s %d of %d", table.Type, table.Edges, table.Rows)
					for _, skipped := range table.SkippedExamples {
						text += fmt.Sprint(", not row ", skipped.Row)
					}
					if tables = append(tables, text); (table.Change == "reused") != (refreshIndex == 1) {
						t.Errorf("refresh %d: %s was %s", refreshIndex+1, table.Type, table.Change)
					}
				}
				got := fmt.Sprint(enginetest.CollectRows(t, engine, "MATCH (a)-[r]->(b) RETURN a.id, type(r), b.id, r.w ORDER BY r.w", nil))
				if got != step.expected || strings.Join(tables, "; ") != step.tables {
					t.Errorf("%q returns %s from %q", step.rows, got, tables)
				}
			}
		}
	}
}

func TestBadTypeColumns(t *testing.T) {
	config, writeEdges := createTypedEdges(t)
	writeEdges("1,2,T,1\n")
	for column, expected := range map[string]error{"w": quiver.ErrConfig, "missing": quiver.ErrConfig} {
		config.Relationships[0].TypeColumn = column
		if _, err := quiver.Open(t.Context(), config); !errors.Is(err, expected) || !strings.Contains(err.Error(), "type_column") {
			t.Errorf("type_column: %s returns %v", column, err)
		}
	}
}
