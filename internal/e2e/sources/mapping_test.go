package sources

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// writeGraph writes pairs of a file's name and its content to directory, and returns the configuration in graph.yaml.
func writeGraph(t *testing.T, directory string, files ...string) (quiver.Config, error) {
	for i := 0; i < len(files); i += 2 {
		must.WriteFile(t, filepath.Join(directory, files[i]), files[i+1])
	}
	return quiver.LoadConfig(directory)
}

func checkRows(t *testing.T, engine *quiver.Engine, query, expected string) {
	t.Helper()
	must.Equal(t, query, fmt.Sprint(enginetest.CollectRows(t, engine, query, nil)), expected)
}

func TestMappingsFollowRefreshes(t *testing.T) {
	const graphFile = `
nodes:
  - {label: Order, source: orders.csv, key: [tenant, number], where: "status <> 'deleted' AND size(cust_nm) > 0",
     rename: {cust_nm: customer}}
  - {label: Book, source: books.dat, csv: {delimiter: whitespace, comment: "%", escape: '\', columns: [id, title]}, key: id}
  - {label: Toy, source: toys.log, format: jsonl, key: code, rename: {code: id}}
  - {label: Event, source: orders.csv}
relationships:
  - type: CONTAINS
    source: lines.csv
    csv: {list_delimiter: "|"}
    from: {label: Order, column: [tenant, order]}
    to: {label_column: kind, column: items}
`
	const lines = "tenant,order,kind,items,quantity\na,1,Book,1|2,5\nb,1,Toy,1,6\na,2,Book,1,7\na,1,Pen,1,8\na,1,,1,9\nb,1,Toy,,9\n"
	const query = "MATCH (o:Order)-[c]->(i) RETURN o.customer, i.title, properties(c) ORDER BY c.quantity, i.id"
	for _, options := range [][]quiver.Option{nil, {quiver.WithCSR(false)}, {quiver.WithLazyIndexes(true), quiver.WithColumnCache(0)}} {
		directory := t.TempDir()
		engine := enginetest.Open(t, must.Get(writeGraph(t, directory, "graph.yaml", graphFile, "lines.csv", lines,
			"orders.csv", "tenant,number,status,cust_nm\na,1,open,Ana\nb,1,open,Bo\na,2,deleted,Cy\na,3,,Di\n",
			"books.dat", "% an \"unclosed quote\n  1   \"A \\\"b\\\"\"  \n% 3 x\n2\tMoss\n",
			"toys.log", `{"code": 1, "title": "Top"}`)), options...)
		const unchanged = `[[Ana A "b" map[kind:Book quantity:5]] [Ana Moss map[kind:Book quantity:5]] [Bo Top map[kind:Toy quantity:6]]`
		checkRows(t, engine, query, unchanged+"]")
		checkRows(t, engine, "MATCH (o:Order) RETURN keys(o) ORDER BY o.tenant",
			"[[[customer number status tenant]] [[customer number status tenant]]]")
		checkRows(t, engine, "MATCH (e:Event) RETURN count(DISTINCT elementId(e)), count(e.cust_nm)", "[[4 4]]")
		must.Succeed(t, engine.Refresh(t.Context()))
		must.Equal(t, "change", fmt.Sprint(engine.Stats().Relationships[0].Change), "reused")
		must.Get(writeGraph(t, directory, "orders.csv", "tenant,number,status,cust_nm\na,2,open,Cy\na,1,open,Ana\nb,1,open,Bo\nb,x,open,Di\n"))
		must.Succeed(t, engine.Refresh(t.Context()))
		checkRows(t, engine, query, unchanged+` [Cy A "b" map[kind:Book quantity:7]]]`)
	}
}

func TestCompositeKeyComponentsStayDistinct(t *testing.T) {
	engine := enginetest.Open(t, must.Get(writeGraph(t, t.TempDir(), "n.csv", "a,b\nx|y,z\nx,y|z\nx,\n", "graph.yaml", `
nodes: [{label: N, source: n.csv, key: [a, b]}]
relationships: [{type: SELF, source: n.csv, from: {label: N, column: [a, b]}, to: {label: N, column: [a, b]}}]`)))
	checkRows(t, engine, "MATCH (m)-->(n) RETURN m.a, m = n ORDER BY m.a", "[[x true] [x|y true]]")
}

func TestInvalidMappings(t *testing.T) {
	const link = "\nrelationships: [{type: R, source: n.csv, from: {label: N, column: a}, to: {label: N, column: b}}]"
	for settings, expected := range map[string]string{
		"where: 'c > 1'}]": "variable c", "where: 'a +'}]": `where "a +"`, "where: 'a / 0 = 1'}]": "zero", "where: 'a + 1'}]": "where",
		"where: 'true WITH 1 AS a'}]": "one predicate", "where: 'a = $p'}]": "one predicate", "where: 'EXISTS { RETURN 1 }'}]": "one predicate",
		"rename: {a: b}}]": "already in use", "rename: {c: d}}]": `"c" in rename`, "key: [a, c]}]": `"c" in the key`,
		"format: xml}]":       "must be one of",
		"duplicates: first}]": "needs a key", "}]" + link: "needs a key", "key: [a, b]}]" + link: "has 1 key columns",
	} {
		config, err := writeGraph(t, t.TempDir(), "n.csv", "a,b\n1,2\n", "graph.yaml", "nodes: [{label: N, source: n.csv, "+settings)
		if err == nil {
			_, err = quiver.Open(t.Context(), config)
		}
		if !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("%s: got %v, expected %q", settings, err, expected)
		}
	}
}

func TestJSONLinesTypesComeFromAllRows(t *testing.T) {
	engine := enginetest.Open(t, must.Get(writeGraph(t, t.TempDir(), "graph.yaml", "nodes: [{label: N, source: n, key: id}]\n"+
		"relationships: [{type: R, source: n, from: {label: N, column: id}, to: {label: N, column: links}}]",
		"n/a.jsonl", `{"id": 1, "x": 1, "m": 1, "big": 9007199254740993, "links": [2, null, 1], "o": {"a": []}}`+"\n\n",
		"n/b.jsonl", `{"x": 2.5, "id": 2, "m": "one", "big": 0.5, "o": {"b": true}, "links": []}`)))
	checkRows(t, engine, "MATCH (n) RETURN toString(n.x), n.m, n.big, n.o.a, n.o.b ORDER BY n.id",
		"[[1.0 1 9007199254740993 [] <nil>] [2.5 one 0.5 <nil> true]]")
	checkRows(t, engine, "MATCH (a)-[r]->(b) RETURN a.id, b.id, r.m ORDER BY b.id", "[[1 1 1] [1 2 1]]")
}

func TestTypeColumnWithManyTypes(t *testing.T) {
	const typeCount = 20_000
	var rows strings.Builder
	for i := range typeCount {
		fmt.Fprintf(&rows, "%d,%d,T%d\n%[2]d,%[4]d,T%[3]d\n", i, i+1, i, i+2)
	}
	config := must.Get(writeGraph(t, t.TempDir(), "e.csv", "a,b,t\n"+rows.String()+"0,,T0\n", "graph.yaml", `
nodes: [{label: N, key: id}]
relationships: [{type: OTHER, type_column: t, source: e.csv, from: {label: N, column: a}, to: {label: N, column: b}}]`))
	for _, csr := range []bool{true, false} {
		engine := enginetest.Open(t, config, quiver.WithCSR(csr), quiver.WithMemoryLimit(64<<20))
		for query, expected := range map[string]string{
			"MATCH (a)-[r:T7]->(b) RETURN a.id, type(r) ORDER BY a.id":                  "[[7 T7] [8 T7]]",
			"MATCH ()-[:T7|T9]->() RETURN count(*)":                                     "[[4]]",
			"MATCH ()-[:!T7]->() RETURN count(*)":                                       "[[39998]]",
			"MATCH ()-[r]->() RETURN count(DISTINCT type(r))":                           "[[20000]]",
			"MATCH ()-[r]->() WHERE r:T3 OR type(r) = 'T4' RETURN count(*)":             "[[4]]",
			"MATCH ({id: 7})-[:T7*]->(b) RETURN b.id ORDER BY b.id":                     "[[8] [9]]",
			"MATCH ({id: 7}) ((x)-[:T7]->(y)){1,3} (b) RETURN b.id ORDER BY b.id":       "[[8] [9]]",
			"MATCH (a {id: 8}) RETURN apoc.node.degree(a, 'T7'), apoc.node.degree(a)":   "[[2 4]]",
			"CALL db.relationshipTypes() YIELD relationshipType RETURN count(*)":        "[[20000]]",
			"MATCH (a) WHERE (a)-[:T7]->() RETURN count(*)":                             "[[2]]",
			"MATCH p = shortestPath(({id: 7})-[:T7*]->({id: 10})) RETURN count(p)":      "[[0]]",
			"MATCH ({id: 8})-[r]->() MATCH ()-[r:T8]->() RETURN type(r)":                "[[T8]]",
			"MATCH (a {id: 8}) RETURN COUNT { (a)-[:T8]->() }, COUNT { (a)-[:T1]->() }": "[[1 0]]",
		} {
			checkRows(t, engine, query, expected)
		}
		checkRows(t, engine, "CALL gds.graph.project('g', 'N', 'T7', {validateRelationships: true}) YIELD relationshipCount "+
			"RETURN relationshipCount", "[[2]]")
		checkRows(t, engine, "MATCH (a {id: 9}), (b {id: 8}) CALL gds.shortestPath.yens.stream({relationshipTypes: ['T7', 'T9'], k: 5, "+
			"orientation: 'UNDIRECTED', sourceNode: a, targetNode: b}) YIELD path RETURN [r IN relationships(path) | type(r)]", "[[[T7]]]")
		schema := must.Get(engine.Schema(t.Context()))
		must.Equal(t, "schema", fmt.Sprint(len(schema.Types), schema.Patterns[0]), "20000 {N T0 N 2}")
	}
}

func TestStoredIndexesFollowMappings(t *testing.T) {
	directory := t.TempDir()
	must.Get(writeGraph(t, directory, "graph.yaml", "nodes: [{label: N, key: id}]",
		"n.csv", "a,b,c\n1,1,2\n1,2,1\n", "e.csv", "a,b,to\n1,1,2\n1,2,1;2\n"))
	const graphFile = "nodes: [{label: N, source: n.csv, %s}]\nrelationships: [{type: R, source: e.csv, csv: {list_delimiter: ;}, %s,\n" +
		"  from: {label: N, column: [a, b]}, to: {label: N, column: [a, to]}}]"
	for _, c := range [][3]string{
		{"key: [a, b]", "where: 'true'", "[[1 2] [2 1] [2 2]]"}, {"key: [a, b]", "where: 'true'", "[[1 2] [2 1] [2 2]]"},
		{"key: [a, b]", "where: b = 1", "[[1 2]]"}, {"key: [a, c]", "where: b = 1", "[[2 1]]"},
		{"key: [a, c], rename: {b: c, c: b}", "where: b = 1", "[[2 1]]"}, {"key: [a, b], where: b = 2", "where: 'true'", "[[2 2]]"},
	} {
		engine := enginetest.Open(t, must.Get(writeGraph(t, directory, "graph.yaml", fmt.Sprintf(graphFile, c[0], c[1]))))
		checkRows(t, engine, "MATCH (m)-->(n) RETURN m.b, n.b ORDER BY m.b, n.b", c[2])
		must.Succeed(t, engine.StoreIndexes(t.Context()))
	}
}

func TestWhereThatReadsTheClockFollowsRefreshes(t *testing.T) {
	engine := enginetest.Open(t, must.Get(writeGraph(t, t.TempDir(), "parities.csv", "id\n0\n1\n",
		"graph.yaml", "nodes: [{label: Parity, source: parities.csv, key: id, where: id = timestamp() % 2}]")))
	// Each refresh selects either row with equal probability.
	seen := map[string]bool{}
	for range 1000 {
		must.Succeed(t, engine.Refresh(t.Context()))
		if seen[fmt.Sprint(enginetest.CollectRows(t, engine, "MATCH (p) RETURN p.id", nil))] = true; seen["[[0]]"] && seen["[[1]]"] {
			return
		}
	}
	t.Errorf("the refreshes gave only %v", seen)
}
