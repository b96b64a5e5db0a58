package sources

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

// TestRefreshWhileWritersCommit follows the commits of deltalake and pyiceberg. Each query must see one whole version.
func TestRefreshWhileWritersCommit(t *testing.T) {
	for _, format := range []string{"delta", "iceberg"} {
		t.Run(format, func(t *testing.T) {
			variable := "QUIVER_" + strings.ToUpper(format) + "_PYTHON"
			python := os.Getenv(variable)
			if python == "" {
				suite.Missing(t, "a Python with the "+format+" writer, named by "+variable)
			}
			root := filepath.Join(t.TempDir(), "edges")
			writer := exec.CommandContext(t.Context(), python, filepath.Join("testdata", "write_table.py"), format, root)
			writer.Stderr = os.Stderr
			requests, responses := must.Get(writer.StdinPipe()), bufio.NewReader(must.Get(writer.StdoutPipe()))
			must.Succeed(t, writer.Start())
			commit := func(operation string) {
				must.Get(fmt.Fprintln(requests, operation))
				must.Get(responses.ReadString('\n'))
			}
			commit("append 0 100")
			from, to := quiver.Endpoint{Label: "N", Column: "src"}, quiver.Endpoint{Label: "N", Column: "dst"}
			engine := enginetest.Open(t, quiver.Config{
				Nodes:         []quiver.NodeTable{{Labels: []string{"N"}, Key: "id"}},
				Relationships: []quiver.RelationshipTable{{Type: "E", Source: quiver.Source{Path: root}, From: from, To: to}},
			})
			const query = "MATCH (a)-[e]->(b) WHERE b.id = a.id + 1 AND e.weight = a.id RETURN count(*), min(a.id), max(a.id)"
			const versions = "[[100 0 99]] [[200 0 199]] [[150 50 199]] [[250 50 299]]"
			ctx, cancel := context.WithCancel(t.Context())
			var readers sync.WaitGroup
			defer readers.Wait()
			defer cancel()
			for range 2 {
				readers.Go(func() {
					for ctx.Err() == nil {
						if _, rows, err := enginetest.RunQuery(t.Context(), engine, query, nil); !strings.Contains(versions, fmt.Sprint(rows)) {
							t.Errorf("a concurrent query returned %v, %v", rows, err)
							return
						}
					}
				})
			}
			for _, step := range []struct{ operation, rows, change string }{
				{"append 100 200", "[[200 0 199]]", "updated"}, {"delete 0 50", "[[150 50 199]]", ""},
				{"compact 0 0", "[[150 50 199]]", ""}, {"append 200 300", "[[250 50 299]]", "updated"}, {"none 0 0", "[[250 50 299]]", "reused"},
			} {
				commit(step.operation)
				must.Succeed(t, engine.Refresh(t.Context()))
				must.Equal(t, step.operation, fmt.Sprint(enginetest.CollectRows(t, engine, query, nil)), step.rows)
				if change := fmt.Sprint(engine.Stats().Relationships[0].Change); step.change != "" && change != step.change {
					t.Errorf("after %s the table was %s, expected %s", step.operation, change, step.change)
				}
			}
			must.Succeed(t, requests.Close())
			must.Succeed(t, writer.Wait())
		})
	}
}
