package oracle

import (
	"strings"
	"testing"
)

// buildLoopGraph is a self-loop on node 1, and two parallel edges from it to node 2.
func buildLoopGraph() *Graph {
	newEdge := func(serial, to int64) map[string]any {
		return map[string]any{SerialColumn: serial, FromColumn: int64(1), ToColumn: to}
	}
	return newGraph([]Table{
		{Labels: []string{"A"}, Rows: []map[string]any{{KeyColumn: int64(1)}, {KeyColumn: int64(2)}}},
		{Type: "R", From: "A", To: "A", Rows: []map[string]any{newEdge(3, 1), newEdge(4, 2), newEdge(5, 2), newEdge(6, 9)}},
	})
}

func TestMatcherAgreesWithManuallyComputedCounts(t *testing.T) {
	out, both := hopPattern{min: 1, max: 1, right: true}, hopPattern{min: 1, max: 1}
	walk := func(search string, hops ...hopPattern) chain {
		return chain{search: search, hops: hops, nodes: make([]nodePattern, len(hops)+1)}
	}
	for _, c := range []struct {
		pattern  pattern
		expected int
	}{
		{pattern{walk("", out)}, 3},
		{pattern{walk("", both)}, 5},
		{pattern{walk("", out, out)}, 2},
		{pattern{walk("", out), walk("", out)}, 6},
		{pattern{walk("", both, both)}, 8},
		{pattern{walk("", hopPattern{variable: true, max: -1, right: true})}, 7},
		{pattern{walk("shortestPath", hopPattern{variable: true, min: 1, max: -1})}, 2},
		{pattern{walk("allShortestPaths", hopPattern{variable: true, max: -1})}, 6},
	} {
		if got := len(c.pattern.matches(&evaluation{graph: buildLoopGraph(), steps: maxSteps}, row{})); got != c.expected {
			t.Errorf("%s has %d matches, expected %d", c.pattern, got, c.expected)
		}
	}
}

func TestQueriesAreRepeatableAndOftenHaveAnswers(t *testing.T) {
	const queries = 2000
	nonBlankCount := 0
	for seed := range uint64(queries) {
		g := RandomGraph(seed / 10)
		q := RandomQuery(g, seed)
		if again := generate(g, &chooser{script: q.choices}, false); again.Text != q.Text {
			t.Fatalf("the choices of\n%s\ngave\n%s", q.Text, again.Text)
		}
		if rows, ok := q.Answer(g); ok && !IsBlank(rows) {
			nonBlankCount++
		}
	}
	if nonBlankCount < queries/3 {
		t.Errorf("only %d of %d queries have a non-blank answer", nonBlankCount, queries)
	}
}

func TestShrinkPreservesTheFailure(t *testing.T) {
	g := RandomGraph(1)
	fails := func(q *Query) bool { return strings.Contains(q.Text, "DISTINCT") }
	for seed := uint64(0); ; seed++ {
		if q := RandomQuery(g, seed); fails(q) && len(q.Text) > 200 {
			if small := Shrink(g, q, fails); !fails(small) || len(small.Text) > 80 {
				t.Errorf("%s\nshrank to\n%s", q.Text, small.Text)
			}
			return
		}
	}
}
