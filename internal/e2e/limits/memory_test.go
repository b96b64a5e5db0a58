package limits

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/quivergraph/quiver"
)

const (
	pairs = "MATCH (a:Person), (c:Person) "
	// megabyte is an expression for a text of that size.
	megabyte = "reduce(s = 'x', i IN range(1, 20) | s + s)"
)

// oversizedQueries each need far more memory than any limit in these tests. The error names holder.
var oversizedQueries = []struct{ name, holder, query string }{
	{"sort", "Sort", pairs + "RETURN a.id, c.id ORDER BY a.age * c.age"},
	{"sort of text", "Sort", pairs + "RETURN a.name + c.name AS names ORDER BY names"},
	{"top of very many", "Sort", pairs + "RETURN a.id, c.id ORDER BY a.age * c.age LIMIT 1000000000"},
	{"distinct", "Distinct", pairs + "RETURN DISTINCT a.id * 1000000 + c.id"},
	{"distinct lists", "Distinct", pairs + "RETURN DISTINCT [a.id, c.id]"},
	{"count distinct", "Aggregate", pairs + "RETURN count(DISTINCT a.id * 1000000 + c.id)"},
	{"groups", "Aggregate", pairs + "RETURN a.id * 1000000 + c.id, count(*)"},
	{"collect", "Aggregate", pairs + "RETURN last(collect(a.name + c.name))"},
	{"collect of a multiplicity", "Aggregate", pairs + "RETURN last(collect(a.id))"},
	{"collect of maps", "Aggregate", pairs + "RETURN a.gender, last(collect({a: a.id, c: [c.id]}))"},
	{"percentile", "Aggregate", pairs + "RETURN percentileCont(a.age * c.age, 0.5)"},
	{"union", "Distinct", pairs + "RETURN a.id * 1000000 + c.id AS x UNION RETURN 1 AS x"},
	{"join", "HashJoin", "UNWIND [1, 2] AS x CALL () { " + pairs + "RETURN a, c } RETURN x + a.id + c.id"},
	{"subquery", "COLLECT", "RETURN size(COLLECT { " + pairs + "RETURN a.id + c.id }[1..])"},
	{"ordered call", "subquery", "UNWIND [1, 2] AS x CALL (x) { " + pairs + "RETURN a.id + c.id + x AS y } RETURN y"},
	{"paths", "path", "MATCH (:Person {id: 1})-[:FOLLOWS*]-() RETURN count(*)"},
	{"walks", "path", "MATCH REPEATABLE ELEMENTS (:Person {id: 1})-[:FOLLOWS]-{1000000000}() RETURN count(*)"},
	{"collected paths", "Aggregate", "MATCH p = (:Person)-[:FOLLOWS*4]-() RETURN size(collect(p)[1..])"},
	{"range", "range", "RETURN size([x IN range(1, 900000000) | x + 1][1..])"},
	{"ranges", "range()", "MATCH (a:Person) RETURN [x IN range(a.id, a.id + 1000000) | x]"},
	{"doubling text", "+", "RETURN size(reduce(s = 'x', i IN range(1, 30) | s + s))"},
	{"doubling list", "+", "RETURN size(reduce(l = [1], i IN range(1, 30) | l + l))"},
	{"shared lists", "list", "RETURN reduce(l = [1], i IN range(1, 26) | [l, l])"},
	{"long texts", "+", "WITH " + megabyte + " AS s MATCH (a:Person) RETURN max(size(s + a.name))"},
	{"repeated text", "result", "WITH " + megabyte + " AS s MATCH (a:Person) RETURN s LIMIT 1000"},
	{"repeated list", "result", "MATCH (a:Person) WITH collect(a) AS all MATCH (c:Person) RETURN all"},
	{"replace", "replace", "WITH " + megabyte + " AS s RETURN size(replace(s, 'x', left(s, 2000)))"},
	{"split", "split", "WITH " + megabyte + " AS s RETURN split(s + s + s, '')"},
	{"wide plan", "plan", repeatTemplate(1000, "UNWIND [#, 1] AS x#", " ") + " RETURN " + repeatTemplate(1000, "x#", " + ")},
	{"product of lists", "comprehension", "WITH range(1, 30000) AS l RETURN [x IN l | [y IN l | x * y]]"},
}

func TestMemoryErrorNamesTheCauseAndSparesOtherQueries(t *testing.T) {
	const limit = 32 << 20
	engine := openSocial(t, quiver.WithMemoryLimit(limit))
	for _, c := range oversizedQueries {
		t.Run(c.name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := getFirstValue(t.Context(), engine, c.query, nil)
			if !errors.Is(err, quiver.ErrMemory) || !strings.Contains(err.Error(), c.holder) || !strings.Contains(err.Error(), "32 MiB") {
				t.Errorf("got %v, expected the memory limit and %s", err, c.holder)
			}
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 16*limit {
				t.Errorf("it allocated %d MiB first", (after.TotalAlloc-before.TotalAlloc)>>20)
			}
			if stats := engine.Stats(); stats.MemoryUsed > limit/2 {
				t.Errorf("memory was not released: %+v", stats)
			}
			if got, err := getFirstValue(t.Context(), engine, "MATCH (p:Person) WHERE p.age >= 0 RETURN count(*)", nil); got != int64(20_000) {
				t.Errorf("the next query got %v, %v", got, err)
			}
		})
	}
}
