package differential

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quivergraph/quiver/internal/query/exec"
	"github.com/quivergraph/quiver/internal/testkit/oracle"
)

const (
	queriesPerGraph   = 40
	settingsPerGraph  = 5
	defaultQueryCount = 2400
	shortQueryCount   = 400
)

var (
	firstSeed        = flag.Uint64("seed", 0, "the seed of the first random graph; each next graph has the next one")
	queryCount       = flag.Int("queries", defaultQueryCount, "how many random queries to run")
	settingsPerQuery = flag.Int("settings", settingsPerGraph,
		"in how many of its graph's settings each query runs; with fewer than all, queries rotate through them")
	pathQueriesPerGraph = flag.Int("paths", 12, "how many queries with general path patterns to add for each graph")
	slowQueryTimeout    = flag.Duration("slow-timeout", time.Second, "the timeout of a query that may enumerate exponentially many paths")
	maxFailures         = flag.Int64("failures", 3, "how many mismatches to shrink and report before stopping")
)

// randomCase is a query with the oracle's answer.
type randomCase struct {
	*oracle.Query
	expected []string
}

// generateCases returns a graph's queries. Most queries with a blank answer are skipped, since they test little.
func generateCases(g *oracle.Graph, seed uint64) (cases []randomCase) {
	for i := uint64(0); len(cases) < queriesPerGraph+*pathQueriesPerGraph; i++ {
		generate := oracle.RandomQuery
		if len(cases) >= queriesPerGraph {
			generate = oracle.RandomPathQuery
		}
		q := generate(g, seed<<20|i)
		if expected, ok := q.Answer(g); ok && (!oracle.IsBlank(expected) || i%4 == 0) {
			cases = append(cases, randomCase{q, expected})
		}
	}
	return cases
}

// generateSettings returns the settings for a graph's queries. Across seeds, each rule is disabled alone and enabled alone.
func generateSettings(seed uint64) [settingsPerGraph]settings {
	r, rules := rand.New(rand.NewPCG(seed, 3)), exec.Rules()
	randomize := func(s settings, disabled []string) settings {
		s.Threads, s.Lazy = []int{1, 4}[r.IntN(2)], r.IntN(2) == 0
		s.BatchSize, s.Disabled, s.ForceAlternativePlans = []int{0, 1, 3}[r.IntN(3)], disabled, r.IntN(2) == 0
		return s
	}
	without := func(keep func(rule string) bool) []string { return slices.DeleteFunc(slices.Clone(rules), keep) }
	one := rules[seed/3%uint64(len(rules))]
	some := [][]string{rules, without(func(rule string) bool { return rule == one }), without(func(string) bool { return r.IntN(2) == 0 })}
	return [...]settings{
		{Threads: 1},
		randomize(settings{Joins: true}, nil),
		randomize(settings{NoCSR: r.Uint64N(256)}, nil),
		randomize(settings{}, []string{rules[seed%uint64(len(rules))]}),
		randomize(settings{Joins: r.IntN(4) == 0}, some[seed%3]),
	}
}

func TestRandomQueriesAgreeWithTheOracle(t *testing.T) {
	// The live heap is tiny, so by default the collector would run continuously.
	ballast := make([]byte, 32<<20)
	defer runtime.KeepAlive(ballast)
	queries := int64(*queryCount)
	if testing.Short() {
		queries = shortQueryCount
	}
	var graphs, failures atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := graphs.Add(1) - 1; n*queriesPerGraph < queries && failures.Load() < *maxFailures; n = graphs.Add(1) - 1 {
				if report := checkGraph(t, *firstSeed+uint64(n)); report != "" {
					failures.Add(1)
					t.Error(report)
				}
			}
		})
	}
	workers.Wait()
	slow := int64(0)
	for range timedOutQueries.Range {
		slow++
	}
	timedOutQueries.Clear()
	// The short run is for the race detector, under which ordinary queries exceed the limit too.
	if t.Logf("%d queries enumerated too many paths and timed out", slow); slow > 3+queries/200 && !testing.Short() {
		t.Error("too many queries timed out")
	}
}

// checkGraph returns a report of the first mismatch on one graph, if there is one.
func checkGraph(t *testing.T, seed uint64) (report string) {
	g := oracle.RandomGraph(seed)
	cases := generateCases(g, seed)
	for variant, s := range generateSettings(seed) {
		var subset []randomCase
		for i, c := range cases {
			if (i+variant)%settingsPerGraph < *settingsPerQuery {
				subset = append(subset, c)
			}
		}
		if q, got := findMismatch(t, g, s, subset); q != nil {
			m := mismatch{g, s, q, got}
			if !isTimeout(got) { // each step of shrinking a hang would take as long
				m = shrink(t, m)
			}
			return fmt.Sprintf("-seed %d -queries 1\n%s", seed, m.describe(t))
		}
	}
	return ""
}

// timedOutQueries is the set of queries that timed out, under any settings, where mayBeSlow allows it.
var timedOutQueries sync.Map

func isTimeout(answer []string) bool {
	return len(answer) == 1 && strings.HasPrefix(answer[0], "error: ") && strings.HasSuffix(answer[0], "timed out")
}

func findMismatch(t *testing.T, g *oracle.Graph, s settings, cases []randomCase) (q *oracle.Query, got []string) {
	engine := s.openEngine(t, g)
	defer engine.Close()
	for i, c := range cases {
		for range 1 + i%4/3 { // a second run uses the cached plan and its pooled state
			got := s.runQuery(t.Context(), engine, c.Query)
			if s.mayBeSlow(c.Query) && isTimeout(got) {
				timedOutQueries.Store(c.Query, true)
				t.Logf("timed out with %+v: %s", s, c.Text)
				break
			}
			if !slices.Equal(got, c.expected) {
				return c.Query, got
			}
		}
	}
	return nil, nil
}

// mismatch is a wrong answer and the inputs that reproduce it.
type mismatch struct {
	graph    *oracle.Graph
	settings settings
	query    *oracle.Query
	got      []string
}

// shrink simplifies the settings, the query and the graph for as long as the answer stays wrong.
func shrink(t *testing.T, m mismatch) mismatch {
	tryCandidate := func(g *oracle.Graph, s settings, q *oracle.Query) {
		if expected, ok := q.Answer(g); ok {
			if wrong, got := findMismatch(t, g, s, slices.Repeat([]randomCase{{q, expected}}, 2)); wrong != nil {
				m = mismatch{g, s, q, got}
			}
		}
	}
	for _, simplify := range []func(*settings){
		func(s *settings) { s.Threads = 1 }, func(s *settings) { s.BatchSize = 0 }, func(s *settings) { s.Lazy = false },
		func(s *settings) { s.Joins, s.NoCSR = false, 0 }, func(s *settings) { s.Disabled = nil },
	} {
		s := m.settings
		simplify(&s)
		tryCandidate(m.graph, s, m.query)
	}
	engine := m.settings.openEngine(t, m.graph)
	defer engine.Close()
	tryCandidate(m.graph, m.settings, oracle.Shrink(m.graph, m.query, func(q *oracle.Query) bool {
		expected, ok := q.Answer(m.graph)
		if !ok {
			return false
		}
		got := m.settings.runQuery(t.Context(), engine, q)
		return !isTimeout(got) && !slices.Equal(got, expected)
	}))
	for table := len(m.graph.Tables) - 1; table >= 0; table-- {
		for row := len(m.graph.Tables[table].Rows) - 1; row >= 0; row-- {
			tryCandidate(m.graph.Without(table, row), m.settings, m.query)
		}
	}
	return m
}

func (m mismatch) describe(t *testing.T) string {
	engine := m.settings.openEngine(t, m.graph)
	defer engine.Close()
	plan, _ := engine.Explain(t.Context(), m.query.Text, m.query.Params) // if it fails, the answer has the error
	expected, _ := m.query.Answer(m.graph)
	return fmt.Sprintf("query: %s\nparameters: %v\nsettings: %+v\n%s got: %s\nexpected: %s\n%s",
		m.query.Text, m.query.Params, m.settings, m.graph, strings.Join(m.got, " "), strings.Join(expected, " "), plan)
}

func TestDefaultSeedsCoverEverySetting(t *testing.T) {
	type combination struct {
		joins              bool
		batchSize, threads int
	}
	combinations, disabledAlone := map[combination]bool{}, map[string]bool{}
	for seed := range uint64(defaultQueryCount / queriesPerGraph) {
		for _, s := range generateSettings(seed) {
			combinations[combination{s.Joins, s.BatchSize, s.Threads}] = true
			if len(s.Disabled) == 1 {
				disabledAlone[s.Disabled[0]] = true
			}
		}
	}
	if expected := 2 * 3 * 2; len(combinations) != expected {
		t.Errorf("expected all %d combinations of CSR or joins, three batch sizes and one or several workers; got %v", expected, combinations)
	}
	if len(disabledAlone) != len(exec.Rules()) {
		t.Errorf("of %d rules, only these are disabled alone: %v", len(exec.Rules()), disabledAlone)
	}
}

func TestDefaultSeedsFireEveryRule(t *testing.T) {
	if testing.Short() {
		t.Skip("it only plans")
	}
	unfiredRules := slices.Clone(exec.Rules())
	for seed := uint64(0); seed*queriesPerGraph < defaultQueryCount && len(unfiredRules) > 0; seed++ {
		g := oracle.RandomGraph(seed)
		cases := generateCases(g, seed)
		all := generateSettings(seed)
		for _, s := range all[:2] {
			engine := s.openEngine(t, g)
			for _, c := range cases {
				plan, err := engine.Explain(t.Context(), c.Text, c.Params)
				if err != nil {
					t.Fatalf("%s: %v", c.Text, err)
				}
				_, fired, _ := strings.Cut(plan, "\nrules: ")
				unfiredRules = slices.DeleteFunc(unfiredRules, func(rule string) bool {
					return slices.Contains(strings.Split(strings.TrimSpace(fired), ", "), rule)
				})
			}
			engine.Close()
		}
	}
	if len(unfiredRules) > 0 {
		t.Errorf("no random query makes these rules fire: %s", strings.Join(unfiredRules, ", "))
	}
}
