package differential

import (
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/oracle"
)

// regressions are bugs that long runs of the random test and of the fuzzer found.
var regressions = []struct {
	description string
	graph       uint64 // a seed
	settings    settings
	query       string
	expected    []string
}{
	{
		description: "a morsel was the whole batch, and was split again forever",
		graph:       37, settings: settings{Threads: 4, BatchSize: 3},
		query: `MATCH (a)<-[:R*3..3]-(a:A)<-[:R]-(b)<-[:R|U]-(c), p = (c)-[:R]->(d:A)
			WHERE any(x IN relationships(p) WHERE x.w <= 3) WITH DISTINCT d.s AS s, p RETURN s ORDER BY s LIMIT 2`,
		expected: []string{"['a']", "['a']"},
	},
	{
		description: "a grouping key was a property of a node that no table can contain",
		graph:       105,
		query:       "MATCH p = (a), (a:S)-[]->(b:B) UNWIND nodes(p) AS x RETURN DISTINCT b.s",
	},
}

func TestRegressions(t *testing.T) {
	for _, c := range regressions {
		engine := c.settings.openEngine(t, oracle.RandomGraph(c.graph))
		_, rows, err := enginetest.RunQuery(t.Context(), engine, c.query, nil)
		var got []string
		for _, row := range rows {
			got = append(got, oracle.Format(toOracleList(row)))
		}
		if err != nil || !slices.Equal(got, c.expected) {
			t.Errorf("%s: got %q, %v; expected %q", c.description, got, err, c.expected)
		}
		engine.Close()
	}
}
