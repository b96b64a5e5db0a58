package limits

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func nestText(n int, before, inside, after string) string {
	return strings.Repeat(before, n) + inside + strings.Repeat(after, n)
}

// largeQueries are as large as the limits allow, or as any program would generate. They run on a line of lineHops hops.
var largeQueries = []struct {
	name, query string
	expected    any
}{
	{"ORs of a key", "MATCH (n:N) WHERE " + repeatTemplate(10_000, "n.id = #", " OR ") + " RETURN count(*)", lineHops + 1},
	{"ORs of ranges", "MATCH (n:N) WHERE " + repeatTemplate(10_000, "n.id > # AND n.id <= @", " OR ") + " RETURN count(*)", lineHops},
	{"ORs of two nodes", "MATCH (a)-->(b) WHERE " + repeatTemplate(10_000, "a.id = # AND b.id = @", " OR ") + " RETURN count(*)", lineHops},
	{"ANDs", "MATCH (n:N) WHERE " + repeatTemplate(10_000, "n.id <> -@", " AND ") + " RETURN count(*)", lineHops + 1},
	{"ANDs of two nodes", "MATCH (a)-->(b) WHERE " + repeatTemplate(10_000, "a.id <> b.id + #", " AND ") + " RETURN count(*)", lineHops},
	{"ANDs of keys", "MATCH (n:N) WHERE " + repeatTemplate(10_000, "n.id IN [-@, 7]", " AND ") + " RETURN count(*)", 1},
	{"terms", "MATCH (n:N) RETURN max(" + repeatTemplate(19_000, "n.id", " + ") + ")", 19_000 * lineHops},
	{"terms of text", "MATCH (n:N) RETURN min(size(toString(n.id) + " + repeatTemplate(1000, "'a'", " + ") + "))", 1001},
	{"terms in a condition", "MATCH (a)-->(b) WHERE " + repeatTemplate(9000, "a.id - b.id", " + ") + " < 0 RETURN count(*)", lineHops},
	{"branches", "MATCH (n:N) RETURN max(CASE " + repeatTemplate(10_000, "WHEN n.id = # THEN @", " ") + " END)", lineHops + 1},
	{"list items", "UNWIND [" + repeatTemplate(200_000, "#", ", ") + "] AS x RETURN max(x)", 199_999},
	{"map entries", "RETURN size(keys({" + repeatTemplate(100_000, "k#: #", ", ") + "}))", 100_000},
	{"brackets", "RETURN " + nestText(240, "(1 + ", "0", ")"), 240},
	{"nested lists", "RETURN size(" + nestText(490, "[", "1", "]") + ")", 1},
	{"nested subqueries", "MATCH (n {id: 0}) WHERE " + nestText(200, "EXISTS { MATCH (n) WHERE ", "true", " }") + " RETURN count(*)", 1},
	{"nested calls", nestText(200, "CALL () { ", "RETURN 1 AS x", " } RETURN x"), 1},
	{"hops", "MATCH (n0 {id: 0})" + repeatTemplate(249, "-->(n@)", "") + " RETURN n249.id", 249},
	{"hops counted", "MATCH ()" + strings.Repeat("-->()", 249) + " RETURN count(*)", lineHops - 248},
	{"undirected hops", "MATCH (n0 {id: 0})" + repeatTemplate(249, "--(n@)", "") + " RETURN n249.id", 249},
	{"hops to a key", "MATCH " + repeatTemplate(249, "(n#)--", "") + "(n249 {id: 1990}) WHERE n0.id < n1.id RETURN n0.id", 1741},
	{"hops and a search", "MATCH (z {id: 50}) MATCH p = shortestPath((n0)-[*]-(z)), " + repeatTemplate(40, "(n#)--", "") +
		"(z) RETURN sum(length(p))", 80},
	{"chains", "MATCH (n0 {id: 0})" + repeatTemplate(249, "-[*1..1]->(n@)", "") + " RETURN n249.id", 249},
	{"star", "MATCH " + repeatTemplate(125, "(hub {id: 1})--(n#)", ", ") + " RETURN count(*)", 0},
	{"unconnected nodes", "MATCH " + repeatTemplate(250, "(n# {id: #})", ", ") + " RETURN n249.id", 249},
	{"MATCH clauses", "MATCH (n0 {id: 0}) " + repeatTemplate(1990, "MATCH (n#)-->(n@)", " ") + " RETURN n1990.id", 1990},
	{"OPTIONAL clauses", "MATCH (n0 {id: 0}) " + repeatTemplate(1990, "OPTIONAL MATCH (n#)-->(n@)", " ") + " RETURN n1990.id", 1990},
	{"WITH clauses", "MATCH (n {id: 0}) WITH n.id AS x0 " + repeatTemplate(1990, "WITH x# + 1 AS x@", " ") + " RETURN x1990", 1990},
	{"UNWIND clauses", repeatTemplate(1990, "UNWIND [#] AS x#", " ") + " RETURN " + repeatTemplate(1990, "x#", " + "), 1990 * 1989 / 2},
	{"grouping clauses", "WITH 0 AS x0 " + repeatTemplate(1990, "WITH max(x#) + 1 AS x@", " ") + " RETURN x1990", 1990},
	{"unions", "CALL () { " + repeatTemplate(990, "MATCH (n {id: #}) RETURN n", " UNION ") + " } RETURN count(*)", 990},
	{"pattern predicates", "MATCH (n {id: 1}) WHERE " + repeatTemplate(1990, "(n)-->()", " AND ") + " RETURN count(*)", 1},
	{"columns", "MATCH (n {id: 7}) RETURN " + repeatTemplate(2000, "n.id + # AS c#", ", "), 7},
	{"grouping keys", "MATCH (n {id: 7}) RETURN count(*), " + repeatTemplate(1999, "n.id + # AS c#", ", "), 1},
	{"grouping aliases", "MATCH (n {id: 7}) RETURN count(*), " + repeatTemplate(1999, "n.id AS c#", ", "), 1},
	{"aggregates", "MATCH (n:N) RETURN " + repeatTemplate(2000, "min(n.id + @) AS c#", ", "), 1},
	{"sort keys", "MATCH (n:N) RETURN n.id ORDER BY " + repeatTemplate(2000, "n.id + # DESC", ", ") + " LIMIT 1", lineHops},
	{"wide stages", "WITH " + repeatTemplate(1000, "# AS c#", ", ") + strings.Repeat(" WITH *", 200) + " RETURN c7", 7},
}

const lineHops = 2000

func TestLargeQueriesWork(t *testing.T) {
	if testing.Short() {
		t.Skip("nothing in them is concurrent")
	}
	engine := openLine(t, lineHops)
	for _, c := range largeQueries {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if got, err := getFirstValue(t.Context(), engine, c.query, nil); err != nil || fmt.Sprint(got) != fmt.Sprint(c.expected) {
				t.Errorf("got %v, %.300v; expected %v", got, err, c.expected)
			}
		})
	}
}

func TestQueriesOverEachLimitAreRejected(t *testing.T) {
	engine := openLine(t, 3)
	for message, query := range map[string]string{
		"8 MiB":            "RETURN '" + strings.Repeat("a", 8<<20) + "'",
		"1000000 tokens":   "RETURN [" + strings.Repeat("1,", 500_000) + "1]",
		"500 levels":       "RETURN " + nestText(100_000, "(", "1", ")"),
		"500 levels of":    "RETURN " + strings.Repeat("NOT ", 100_000) + "true",
		"20000 ":           "RETURN 1" + strings.Repeat(" + 1", 100_000),
		"2000 clauses":     strings.Repeat("WITH 1 AS x ", 2000) + "RETURN x",
		"250 ":             "MATCH ()" + strings.Repeat("-->()", 250) + " RETURN 1",
		"2000 ":            "RETURN " + repeatTemplate(2001, "# AS c#", ", "),
		"100000 variables": "RETURN [" + repeatTemplate(100_001, "[x IN [] | x]", ", ") + "]",
	} {
		if _, err := engine.Explain(t.Context(), query, nil); !errors.Is(err, quiver.ErrLimit) || !strings.Contains(err.Error(), message) {
			t.Errorf("%.30s...: got %.200v, expected a limit of %s", query, err, message)
		}
	}
}

func TestValueNestingIsLimited(t *testing.T) {
	engine := openLine(t, 3)
	endless := []any{nil}
	endless[0] = endless
	for _, query := range []string{
		"RETURN reduce(x = [], i IN range(1, 1000000) | [x])",
		"RETURN reduce(x = {}, i IN range(1, 1000000) | {x: x})",
		"WITH 1 AS x " + strings.Repeat("WITH collect(x) AS x ", 1500) + "RETURN x",
	} {
		if _, err := getFirstValue(t.Context(), engine, query, nil); !errors.Is(err, quiver.ErrLimit) {
			t.Errorf("%.50s: got %.200v", query, err)
		}
	}
	if _, err := getFirstValue(t.Context(), engine, "RETURN $x", quiver.Params{"x": endless}); !errors.Is(err, quiver.ErrLimit) {
		t.Errorf("a cyclic parameter: got %v", err)
	}
}

func TestAMillionValuesAndHopsWork(t *testing.T) {
	if testing.Short() {
		t.Skip("nothing in them is concurrent")
	}
	const million = 1_000_000
	engine := openLine(t, million)
	ids := make([]int64, million)
	for i := range ids {
		ids[i] = int64(i)
	}
	for _, query := range []string{
		"MATCH (n:N) WHERE n.id IN $ids RETURN count(*)",
		"MATCH (n:N) WHERE n.id - 1 IN $ids RETURN count(*)",
		"UNWIND $ids AS id MATCH (:N {id: id})-->() RETURN count(*)",
		"MATCH ({id: 0})-[*]->(b) RETURN count(*)",
		"MATCH ({id: 0})-[*]->(b) RETURN max(b.id)",
		"MATCH p = ({id: 0})-[*]->({id: 1000000}) RETURN size(relationships(p))",
		"MATCH p = shortestPath(({id: 0})-[*]-({id: 1000000})) RETURN size(relationships(p))",
		"MATCH p = allShortestPaths(({id: 0})-[*]-({id: 1000000})) RETURN last(nodes(p)).id",
	} {
		t.Run(query, func(t *testing.T) {
			if got, err := getFirstValue(t.Context(), engine, query, quiver.Params{"ids": ids}); err != nil || got != int64(million) {
				t.Errorf("got %v, %v", got, err)
			}
		})
	}
}

// BenchmarkLargeQueries times each query from its text to its end, with no cached plan.
func BenchmarkLargeQueries(b *testing.B) {
	for _, c := range largeQueries {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := getFirstValue(b.Context(), openLine(b, lineHops), c.query, nil)
				must.Succeed(b, err)
			}
		})
	}
}
