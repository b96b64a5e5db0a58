package differential

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/oracle"
)

var fuzzSeeds = []string{
	"RETURN 1 + 2 * 3 ^ -1 % 2, 'a' + 1, [1, 'a', null][0..2], {a: {b: 1}}.a['b'], 0x1F, 1e3",
	"UNWIND range(1, 9) AS x WITH x WHERE x IN $list OR x = $n RETURN collect(DISTINCT x), stDev(x) SKIP 0 LIMIT $n",
	"UNWIND [1, 2.5, 'a', [1], {a: 1}, null, date('2020-01-31')] AS x RETURN x, x + x, x < 2, toStringOrNull(x) ORDER BY x DESC",
	"RETURN reduce(s = '', w IN split('a,b', ',') | s + toUpper(w)) =~ '(?i)ab', single(x IN [1, 2] WHERE x > 1)",
	"WITH datetime({epochMillis: 86400000}) AS d RETURN d.year, d + duration('P1M'), duration.between(d, " +
		"datetime('2000-01-01T00:00[Europe/Oslo]'))",
	"MATCH (a) RETURN a {.*, k: labels(a)}, keys(a), elementId(a), CASE a.n WHEN 1 THEN 'one' ELSE a['s'] END",
	"MATCH p = (a:A&!B WHERE a.n > 0)-[r]->{1,3}(b) RETURN p, [x IN nodes(p) WHERE x:S | x.id], startNode(r[0]), COLLECT { MATCH " +
		"(b)--(c) RETURN c.n }",
	"MATCH (a)-[r]->(b) UNWIND [a, r, b, {u: 1}] AS x RETURN x.u, properties(x) UNION RETURN 1 AS `x.u`, {} AS `properties(x)`",
	"CALL db.labels() YIELD label RETURN label ORDER BY label",
	"PROFILE MATCH (a)-->(b)-->(c)-->(a) RETURN count(*)",
}

// getSeedQueries returns queries for the graph that newTarget opens.
func getSeedQueries() []string {
	texts, g := slices.Clone(fuzzSeeds), oracle.RandomGraph(1)
	for seed := range uint64(60) {
		texts = append(texts, oracle.RandomQuery(g, seed).Text)
	}
	return texts
}

// newTarget returns a function that runs text as a query. The query may fail, but not with an internal error, and must honor its timeout.
func newTarget(tb testing.TB) func(t *testing.T, text string, joins bool) (answered bool) {
	engines := map[bool]*quiver.Engine{}
	for _, joins := range []bool{false, true} {
		engine := settings{Joins: joins, Threads: 2}.openEngine(tb, oracle.RandomGraph(1), quiver.WithMemoryLimit(64<<20))
		tb.Cleanup(func() { engine.Close() })
		engines[joins] = engine
	}
	params := quiver.Params{"n": 2, "list": []any{1, 2.5, "a", nil}}
	for i := range 30 {
		params[fmt.Sprint("k", i)] = []any{1, "a", 0.5}[i%3]
	}
	return func(t *testing.T, text string, joins bool) (answered bool) {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_, _, err := enginetest.RunQuery(ctx, engines[joins], text, params)
		if errors.Is(err, quiver.ErrInternal) {
			t.Errorf("%s\njoins: %v\n%v", text, joins, err)
		}
		return err == nil
	}
}

func FuzzQuery(f *testing.F) {
	for i, text := range getSeedQueries() {
		f.Add(text, i%2 == 0)
	}
	run := newTarget(f)
	f.Fuzz(func(t *testing.T, text string, joins bool) { run(t, text, joins) })
}
