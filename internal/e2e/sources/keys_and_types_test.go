package sources

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestLazyLookupReportsRepeatedKey(t *testing.T) {
	path := must.WriteFile(t, filepath.Join(t.TempDir(), "nodes.csv"), "id,age\n1,30\n1,40\n2,50\n")
	config := quiver.Config{Nodes: []quiver.NodeTable{{Labels: []string{"N"}, Key: "id", Source: quiver.Source{Path: path}}}}
	engine := enginetest.Open(t, config, quiver.WithLazyIndexes(true))
	for _, match := range []string{
		"MATCH (n:N {id: 1})", "MATCH (n) WHERE n.id IN [1, 2, 3]", "MATCH (n) WHERE n.id = 1 OR n.id = 2",
		"UNWIND [1, 2] AS k MATCH (n {id: k})", "OPTIONAL MATCH (n {id: 1})", "MATCH (n) WITH n WHERE n.id = 1",
	} {
		_, _, err := enginetest.RunQuery(t.Context(), engine, match+" RETURN n.age", nil)
		if !errors.Is(err, quiver.ErrData) || !strings.Contains(err.Error(), "key 1 twice") {
			t.Errorf("%s: got %v, expected the repeated-key error", match, err)
		}
	}
}

func TestTypeWithoutRowsMatchesNothing(t *testing.T) {
	config, write := createTypedEdges(t)
	write("1,2,LIKES,1\n1,2,LIKED,2\n2,3,BLOCKS,3\n")
	refreshed := enginetest.Open(t, config)
	write("1,2,LIKES,1\n")
	must.Succeed(t, refreshed.Refresh(t.Context()))
	reopened := enginetest.Open(t, config)
	for engine, types := range map[*quiver.Engine][]string{refreshed: {"LIKED", "BLOCKS", "OTHER"}, reopened: {"BLOCKS", "OTHER"}} {
		for _, name := range types {
			for query, expected := range map[string]string{
				"MATCH ()-[r:%s]->() RETURN count(r.w)": "[[0]]", "MATCH ()-[r:LIKES|%s]->() RETURN r.w": "[[1]]",
			} {
				query = fmt.Sprintf(query, name)
				must.Equal(t, query, fmt.Sprint(enginetest.CollectRows(t, engine, query, nil)), expected)
			}
		}
		_, _, err := enginetest.RunQuery(t.Context(), engine, "MATCH ()-[:LIKEZ]->() RETURN 1", nil)
		if !errors.Is(err, quiver.ErrUnknownName) {
			t.Errorf("a misspelled type gave %v", err)
		}
	}
}
