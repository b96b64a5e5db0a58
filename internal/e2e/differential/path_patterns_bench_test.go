package differential

import (
	"path/filepath"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

const (
	personPairs = "UNWIND range(1, 50) AS i MATCH (a:Person {id: i * 37}), (b:Person {id: i * 91 + 5}) "
	somePeople  = "MATCH (a:Person) WHERE a.id <= 20 "
	twoSteps    = "-[:FOLLOWS]->()-[:FOLLOWS]->"
)

// pathPatternQueries list each general path pattern after the query that it is compared with.
var pathPatternQueries = []struct{ name, query string }{
	{"shortestPath", personPairs + "MATCH p = shortestPath((a)-[:FOLLOWS*]->(b)) RETURN count(p)"},
	{"SHORTEST 10", personPairs + "MATCH p = SHORTEST 10 (a)-[:FOLLOWS]->+(b) RETURN count(p)"},
	{"undirected shortestPath", personPairs + "MATCH p = shortestPath((a)-[:FOLLOWS*]-(b)) RETURN count(p)"},
	{"undirected SHORTEST 10", personPairs + "MATCH p = SHORTEST 10 (a)-[:FOLLOWS]-+(b) RETURN count(p)"},
	{"ANY SHORTEST to all", "MATCH p = ANY SHORTEST (:Person {id: 37})-[:FOLLOWS]->+(:Person) RETURN count(p)"},
	{"SHORTEST 3 to all", "MATCH p = SHORTEST 3 (:Person {id: 37})-[:FOLLOWS]->+(:Person) RETURN count(p)"},
	{"unrolled count", somePeople + "MATCH (a)" + twoSteps + "()" + twoSteps + "(b) RETURN count(*)"},
	{"quantified count", somePeople + "MATCH (a) (()" + twoSteps + "()){2} (b) RETURN count(*)"},
	{"unrolled range", somePeople + "CALL (a) { MATCH (a)" + twoSteps + "(b) RETURN b UNION ALL MATCH (a)" + twoSteps + "()" + twoSteps +
		"(b) RETURN b } RETURN sum(b.age)"},
	{"quantified range", somePeople + "MATCH (a) (()" + twoSteps + "()){1,2} (b) RETURN sum(b.age)"},
}

func BenchmarkPathPatterns(b *testing.B) {
	config, err := quiver.LoadConfig(filepath.Join(suite.Path(b, "social"), "graph.yaml"))
	must.Succeed(b, err)
	engine := enginetest.Open(b, config, quiver.WithThreads(1))
	for _, c := range pathPatternQueries {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				_, _, err := enginetest.RunQuery(b.Context(), engine, c.query, nil)
				must.Succeed(b, err)
			}
		})
	}
}
