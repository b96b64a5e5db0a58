package differential

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/quivergraph/quiver"
)

var boundaryQueryCount = flag.Int("boundary", 3000, "how many boundary-value queries to run")

// boundaryValues are at the limits of each type. Every generated query defines a, r, p and x.
var boundaryValues = []string{
	"null", "true", "0", "1", "-1", "3", "9223372036854775807", "-9223372036854775808", "2147483648", "0.5", "-0.0", "1e308", "0.0 / 0",
	"1.0 / 0",
	"''", "'a'", "'é東😀'", "'day'", "'2020-01-31'", "'['", "[]", "[null]", "[1, 2]", "[1, 2.5, 'a']", "[[]]", "[0.5, 1.5]", "[a, r]", "{}",
	"{year: 1}",
	"{days: 9223372036854775807}", "{a: {b: [1]}}", "date('2020-01-31')", "date('+999999999-12-31')", "time('23:59+18:00')",
	"localtime('00:00')",
	"localdatetime('1500-01-01T00:00')", "datetime('2020-03-29T02:30[Europe/Oslo]')", "duration('P1M1DT1S')",
	"duration({months: -9000000000})",
	"$n", "$list", "a", "a", "r", "p", "x", "x", "x", "a.n", "a.n", "a.s", "a.s", "a.f", "a.m", "a.id", "r.w", "nodes(p)",
	"relationships(p)", "[a.n, a.u]", "{k: a.s}",
}

// In the templates, each # is an expression.
var (
	expressionTemplates = []string{
		"(# + #)", "(# - #)", "(# * #)", "(# / #)", "(# % #)", "(# ^ #)", "(- #)", "(# = #)", "(# < #)", "(# IN #)", "(# =~ #)", "(# CONTAINS #)",
		"(# AND #)", "(# OR #)", "(# XOR #)", "(NOT #)", "(# IS NULL)", "(#)[#]", "(#)[#..#]", "(#).n", "(#).year", "[#, #]", "{k: #}", "((#):A)",
		"coalesce(#, #)", "CASE # WHEN # THEN # ELSE # END", "CASE WHEN # THEN # END", "[x IN # WHERE # | #]", "any(x IN # WHERE #)",
		"reduce(s = #, x IN # | s + #)", "a {.n, k: #}", "COUNT { (a)--(b {n: #}) }", "COLLECT { MATCH (a)--() RETURN # }",
		"[(a)-[*..2]-(b) WHERE # | #]",
	}
	sourceTemplates = []string{
		"MATCH p = (a)-[r]->() UNWIND [#, #] AS x ", "MATCH p = (a:A)-[r]-() WITH *, # AS x ",
		"MATCH (a) OPTIONAL MATCH p = (a)-[r {w: 1}]->() UNWIND # AS x ",
		"OPTIONAL MATCH p = (a:Missing)-[r]->() WITH *, # AS x ", "MATCH p = (a)-[r*0..2]->() WITH *, # AS x ",
	}
	finalTemplates = []string{
		"RETURN #", "RETURN #", "RETURN DISTINCT # AS v ORDER BY v", "RETURN # AS k, # AS l, count(*)", "RETURN 1 ORDER BY # DESC, # LIMIT 3",
		"WITH * WHERE # RETURN count(*)", "MATCH (b {id: #}) RETURN b", "MATCH (b) WHERE b.n IN # OR b = # RETURN b.s",
		"MATCH (b)-[e]->() WHERE e.w = # RETURN count(e)",
		"WITH # AS b MATCH (b)--(c) RETURN c", "UNWIND # AS y RETURN collect(y)", "RETURN # AS v UNION RETURN $list AS v",
		"CALL (*) { RETURN # AS v } RETURN v",
		"MATCH q = shortestPath((a)-[*]-(b)) WHERE all(x IN nodes(q) WHERE #) RETURN length(q)",
	}
)

type queryGenerator struct {
	*rand.Rand
	functions []quiver.Function
	seeds     [][]string // as tokens
}

func chooseOne[T any](m *queryGenerator, options []T) T { return options[m.IntN(len(options))] }

var (
	placeholder = regexp.MustCompile(`#`)
	token       = regexp.MustCompile(`'[^']*'|\$?\w+|\.\.|<>|<=|>=|\S`)
)

func (m *queryGenerator) fillTemplate(template string, depth int) string {
	return placeholder.ReplaceAllStringFunc(template, func(string) string {
		switch choice := m.IntN(5); {
		case depth == 0 || choice < 2:
			return "(" + chooseOne(m, boundaryValues) + ")"
		case choice < 4:
			return m.fillTemplate(chooseOne(m, expressionTemplates), depth-1)
		}
		return m.fillTemplate(m.generateCall(), depth-1)
	})
}

func (m *queryGenerator) generateCall() string {
	f := chooseOne(m, m.functions)
	maxArguments := strings.Count(f.Signature, ":") - 1
	arguments := max(maxArguments-m.IntN(1+strings.Count(f.Signature, "?")), 0)
	return fmt.Sprintf("%s(%s)", f.Name, strings.TrimSuffix(strings.Repeat("#, ", arguments), ", "))
}

// generateQuery fills a template with boundary values, or splices a few tokens of one seed into another.
func (m *queryGenerator) generateQuery() string {
	switch m.IntN(4) {
	case 0:
		into, from := chooseOne(m, m.seeds), chooseOne(m, m.seeds)
		at, start := m.IntN(len(into)), m.IntN(len(from))
		return strings.Join(into[:at], " ") + " " + strings.Join(from[start:min(start+m.IntN(4), len(from))], " ") + " " +
			strings.Join(into[min(at+m.IntN(4), len(into)):], " ")
	case 1:
		return m.fillTemplate(chooseOne(m, sourceTemplates)+"RETURN "+m.generateCall(), 0)
	}
	return m.fillTemplate(chooseOne(m, sourceTemplates), 0) + m.fillTemplate(chooseOne(m, finalTemplates), 1+m.IntN(2))
}

// A byte-level fuzzer rarely passes the parser. Most of these queries do.
func TestBoundaryValuesCauseNoInternalError(t *testing.T) {
	run, m := newTarget(t), &queryGenerator{Rand: rand.New(rand.NewPCG(*firstSeed, 4)), functions: quiver.Functions()}
	for _, text := range getSeedQueries() {
		m.seeds = append(m.seeds, token.FindAllString(text, -1))
	}
	answered := 0
	for range *boundaryQueryCount {
		if run(t, m.generateQuery(), m.IntN(4) == 0) {
			answered++
		}
	}
	if t.Logf("%d were answered", answered); answered < *boundaryQueryCount/5 {
		t.Error("too few reach the executor")
	}
}
