package sources

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// openCSVGraph writes files, which include a graph file, to a new directory and opens it.
func openCSVGraph(t *testing.T, files map[string]string) (engine *quiver.Engine, directory string) {
	t.Helper()
	directory = t.TempDir()
	for name, content := range files {
		path := filepath.Join(directory, name)
		must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must.WriteFile(t, path, content)
	}
	return enginetest.Open(t, must.Get(quiver.LoadConfig(directory))), directory
}

func checkCSVQuery(t *testing.T, engine *quiver.Engine, query, expected string) {
	t.Helper()
	must.Equal(t, query, fmt.Sprint(enginetest.CollectRows(t, engine, query, nil)), expected)
}

func TestCSVPartitionsShareColumnTypes(t *testing.T) {
	engine, directory := openCSVGraph(t, map[string]string{
		"graph.yaml":    "nodes: [{label: N, source: n, key: id}]",
		"n/day=1/a.csv": "id,zip\n1,10115\n",
		"n/day=2/a.csv": "id,zip,added\n2,10115,x\n",
	})
	const query = "MATCH (n) RETURN n.day, n.zip + 1, n.added ORDER BY n.day"
	checkCSVQuery(t, engine, query, "[[1 10116 <nil>] [2 10116 x]]")
	must.WriteFile(t, filepath.Join(directory, "n/day=2/a.csv"), "id,zip,added\n2,01067,yz\n")
	must.Succeed(t, engine.Refresh(t.Context()))
	checkCSVQuery(t, engine, query, "[[1 101151 <nil>] [2 010671 yz]]")
}

func TestCSVKeysKeepTheirSpelling(t *testing.T) {
	const graphFile = "nodes: [{label: N, source: n.csv, key: id}]\n" +
		"relationships: [{type: E, source: e.csv, from: {label: N, column: src}, to: {label: N, column: dst}}]"
	for _, test := range []struct{ keys, edges, expected string }{
		{"12e3\n12000\n7", "7,12000\n7,12e3", "[[7 12000] [7 12e3]]"},
		{"12000\n7", "7,12e3\n12000,7", "[[12000 7]]"},
		{"1\n2", "1,2.0\n2,", "[[1 2]]"},
		{"(1)\n20000000000000000000", "(1),20000000000000000000", "[[(1) 20000000000000000000]]"},
	} {
		files := map[string]string{"graph.yaml": graphFile, "n.csv": "id\n" + test.keys, "e.csv": "src,dst\n" + test.edges}
		engine, _ := openCSVGraph(t, files)
		checkCSVQuery(t, engine, "MATCH (a)-->(b) RETURN a.id, b.id ORDER BY b.id", test.expected)
	}
}

func TestCSVValuesCompareAsWritten(t *testing.T) {
	engine, _ := openCSVGraph(t, map[string]string{
		"graph.yaml": "nodes: [{label: N, source: n.csv, key: id}, {label: M, source: n.csv, key: id, csv: {nulls: []}}]",
		"n.csv": "id,region,amount,at\n1,NULL,20000000000000000000,2024-01-01T23:30:00-05:00\n" +
			"2,\"NULL\",70,2024-07-01T09:00:00-04:00\n",
	})
	checkCSVQuery(t, engine, "MATCH (n:N) RETURN n.region ORDER BY n.amount", "[[NULL] [<nil>]]")
	checkCSVQuery(t, engine, "MATCH (n:M) RETURN count(n.region)", "[[2]]")
	checkCSVQuery(t, engine, "MATCH (n:N) WHERE n.at = datetime('2024-01-01T23:30:00-05:00') RETURN n.id, n.at.day", "[[1 1]]")
}
