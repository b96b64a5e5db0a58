package oracle

import (
	"math/rand/v2"
	"slices"
)

// Query is a query whose answer does not depend on any order that Cypher leaves unspecified.
type Query struct {
	Text   string
	Params map[string]any

	body             clause
	columns          []variable
	ordered          bool
	usesPathPatterns bool
	choices          []int // the generator's choices, in order; zero is always the simplest choice
}

// RandomQuery returns a query for graphs with g's tables.
func RandomQuery(g *Graph, seed uint64) *Query {
	return generate(g, &chooser{random: rand.New(rand.NewPCG(seed, 2))}, false)
}

// RandomPathQuery is [RandomQuery] with mostly general path patterns: quantified path patterns, selectors and match modes.
func RandomPathQuery(g *Graph, seed uint64) *Query {
	return generate(g, &chooser{random: rand.New(rand.NewPCG(seed, 4))}, true)
}

// maxAttempts bounds the queries that Shrink runs.
const maxAttempts = 1500

// Shrink returns the shortest query that it finds for which fails is true. fails(q) must be true.
func Shrink(g *Graph, q *Query, fails func(*Query) bool) *Query {
	tried := map[string]bool{}
	try := func(choices []int) bool {
		if len(tried) >= maxAttempts {
			return false
		}
		simpler := generate(g, &chooser{script: choices}, q.usesPathPatterns)
		if len(simpler.Text) >= len(q.Text) || tried[simpler.Text] {
			return false
		}
		if tried[simpler.Text] = true; !fails(simpler) {
			return false
		}
		q = simpler
		return true
	}
	// A simpler choice needs fewer choices after it, so the unneeded ones are removed with it.
	for _, maxCount := range []int{1, 12, 40} {
		for i := 0; i < len(q.choices); i++ {
			for unneeded := 0; unneeded < maxCount && i+unneeded < len(q.choices) && q.choices[i] > 0; unneeded++ {
				before, after := q.choices[:i], q.choices[i+unneeded+1:]
				if !try(slices.Concat(before, []int{0}, after)) && q.choices[i] < 12 {
					try(slices.Concat(before, []int{q.choices[i] - 1}, after))
				}
			}
		}
	}
	return q
}

// evaluation is a graph and the remaining step budget for evaluating one query on it.
type evaluation struct {
	graph        *Graph
	steps        int
	unionNumbers map[any]bool // the numbers that a UNION has returned
}

const maxSteps = 150_000

type noAnswer struct{}

func (w *evaluation) chargeSteps(steps int) {
	if w.steps -= steps; w.steps < 0 {
		panic(noAnswer{})
	}
}

// rejectEqualNumbers rejects a query whose UNIONs return both 2 and 2.0: DISTINCT treats them as equal, and may keep either.
func (w *evaluation) rejectEqualNumbers(values []any) {
	for _, x := range values {
		if f, ok := toFloat(x); ok {
			if w.unionNumbers[x] = true; w.unionNumbers[f] && w.unionNumbers[int64(f)] && f == float64(int64(f)) {
				panic(noAnswer{})
			}
		}
	}
}

// Answer returns the query's rows as [Query.Canonical] formats them.
// ok is false if evaluation exceeds maxSteps or the answer is unspecified.
func (q *Query) Answer(g *Graph) (rows []string, ok bool) {
	defer func() {
		if p := recover(); p != nil && p != (noAnswer{}) {
			panic(p)
		}
	}()
	found := q.body.apply(&evaluation{graph: g, steps: maxSteps, unionNumbers: map[any]bool{}}, []row{{}})
	return q.Canonical(mapSlice(found, func(r row) []any { return r.listValues(q.columns) })), true
}

// IsBlank reports whether an answer is no rows or a single zero, as it is when nothing matched.
func IsBlank(rows []string) bool { return len(rows) == 0 || slices.Equal(rows, []string{"[0]"}) }

// Canonical formats rows of the query's columns so that two correct answers are equal.
func (q *Query) Canonical(rows [][]any) []string {
	lines := mapSlice(rows, func(values []any) string {
		values = slices.Clone(values)
		for i, x := range values {
			if items, ok := x.([]any); ok && q.columns[i].unordered {
				values[i] = slices.Sorted(slices.Values(mapSlice(items, Format)))
			}
		}
		return Format(values)
	})
	if !q.ordered {
		slices.Sort(lines)
	}
	return lines
}

// chooser makes the generator's choices, at random or from a script, and records them.
type chooser struct {
	random   *rand.Rand
	script   []int
	recorded []int
}

// chooseIndex returns a number from 0 to n-1.
func (c *chooser) chooseIndex(n int) (choice int) {
	if c.random != nil {
		choice = c.random.IntN(n)
	} else if len(c.recorded) < len(c.script) {
		choice = c.script[len(c.recorded)] % n
	}
	c.recorded = append(c.recorded, choice)
	return choice
}

// chooseBool is true for the given percentage of calls.
func (c *chooser) chooseBool(percent int) bool {
	if c.random == nil {
		return c.chooseIndex(2) == 1
	}
	c.recorded = append(c.recorded, 0)
	if c.random.IntN(100) >= percent {
		return false
	}
	c.recorded[len(c.recorded)-1] = 1
	return true
}

func chooseOne[T any](g *generator, options ...T) T { return options[g.chooseIndex(len(options))] }
