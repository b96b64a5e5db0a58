// Package sources tests file formats, object storage and refresh through the public API. It has only tests.
package sources

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/lancedb"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

// buildKnowsConfig returns a graph of the Person and KNOWS tables in dir.
func buildKnowsConfig(dir, extension string) quiver.Config {
	return quiver.Config{
		Nodes: []quiver.NodeTable{{Labels: []string{"Person"}, Key: "id", Source: quiver.Source{Path: filepath.Join(dir, "Person"+extension)}}},
		Relationships: []quiver.RelationshipTable{{
			Type: "KNOWS", Source: quiver.Source{Path: filepath.Join(dir, "KNOWS"+extension)},
			From: quiver.Endpoint{Label: "Person", Column: "src"}, To: quiver.Endpoint{Label: "Person", Column: "dst"},
		}},
	}
}

// replay is a copy of the Lance suite's evolving graph, whose versions appear one at a time.
type replay struct {
	from, dir string
	steps     []struct {
		Change        string
		Person, KNOWS uint64
		Nodes         int64
		Edges         int64 `json:"edges_with_both_endpoints"`
		Sum           int64 `json:"sum_of_their_dst"`
	}
}

func newReplay(t *testing.T) *replay {
	r := &replay{from: suite.Path(t, "lance", "graph"), dir: t.TempDir()}
	text, err := os.ReadFile(suite.Path(t, "lance", "index.json"))
	must.Succeed(t, err)
	var index struct {
		Graph struct{ Steps json.RawMessage }
	}
	must.Succeed(t, json.Unmarshal(text, &index))
	must.Succeed(t, json.Unmarshal(index.Graph.Steps, &r.steps))
	for _, table := range []string{"Person.lance", "KNOWS.lance"} {
		for _, subdirectory := range []string{"data", "_deletions"} {
			must.Succeed(t, os.CopyFS(filepath.Join(r.dir, table, subdirectory), os.DirFS(filepath.Join(r.from, table, subdirectory))))
		}
		must.Succeed(t, os.Mkdir(filepath.Join(r.dir, table, "_versions"), 0o700))
	}
	r.advanceTo(t, 0)
	return r
}

func (r *replay) advanceTo(t *testing.T, step int) {
	for table, version := range map[string]uint64{"Person.lance": r.steps[step].Person, "KNOWS.lance": r.steps[step].KNOWS} {
		manifest := filepath.Join(table, "_versions", fmt.Sprintf("%020d.manifest", ^version))
		text, err := os.ReadFile(filepath.Join(r.from, manifest))
		must.Succeed(t, err)
		if _, err := os.Stat(filepath.Join(r.dir, manifest)); err != nil {
			must.Succeed(t, os.WriteFile(filepath.Join(r.dir, manifest), text, 0o600))
		}
	}
}

var refreshQueries = []string{
	"MATCH (p:Person) RETURN elementId(p) AS id, properties(p) ORDER BY id",
	"MATCH (a)-[k:KNOWS]->(b) RETURN elementId(k) AS id, a.id, b.id, properties(k) ORDER BY id",
	"MATCH (b:Person)<-[:KNOWS]-(a) RETURN b.id AS id, count(*), sum(a.id) ORDER BY id",
	"MATCH (a)-[:KNOWS]->()-[:KNOWS]->(c) RETURN count(*), sum(a.id - c.id)",
	"MATCH (a)-[:KNOWS]->()-[:KNOWS]->()-[:KNOWS]->(a) RETURN count(*)",
}

func TestRefreshFollowsTheLanceSuite(t *testing.T) {
	for name, option := range map[string]quiver.Option{
		"indexed": quiver.WithCSR(true), "joins": quiver.WithCSR(false), "lazy": quiver.WithLazyIndexes(true),
		"no cache": quiver.WithColumnCache(0),
	} {
		t.Run(name, func(t *testing.T) {
			r := newReplay(t)
			config := buildKnowsConfig(r.dir, ".lance")
			engine := enginetest.Open(t, config, option)
			for i, step := range r.steps {
				r.advanceTo(t, i)
				must.Succeed(t, engine.Refresh(t.Context()))
				must.Equal(t, step.Change, enginetest.CollectRows(t, engine, "MATCH (p:Person) RETURN count(*)", nil), [][]any{{step.Nodes}})
				must.Equal(t, step.Change, enginetest.CollectRows(t, engine, "MATCH ()-[:KNOWS]->(b) RETURN count(*), sum(b.id)", nil),
					[][]any{{step.Edges, step.Sum}})
				fresh := enginetest.Open(t, config)
				for _, query := range refreshQueries {
					must.Equal(t, step.Change+": "+query, enginetest.CollectRows(t, engine, query, nil), enginetest.CollectRows(t, fresh, query, nil))
				}
				got, expected := engine.Stats().Relationships[0], fresh.Stats().Relationships[0]
				got.Change, got.IndexBytes = expected.Change, expected.IndexBytes
				must.Equal(t, step.Change, got, expected)
			}
		})
	}
}

func TestRefreshReadsNoOldFile(t *testing.T) {
	r := newReplay(t)
	engine := enginetest.Open(t, buildKnowsConfig(r.dir, ".lance"), quiver.WithColumnCache(0))

	r.advanceTo(t, 2)
	must.Succeed(t, engine.Refresh(t.Context()))
	// Zeroing the data files makes any further read of them fail or return wrong rows.
	files, err := filepath.Glob(filepath.Join(r.dir, "KNOWS.lance", "data", "*"))
	must.Succeed(t, err)
	for _, file := range files {
		info, err := os.Stat(file)
		must.Succeed(t, err)
		must.Succeed(t, os.WriteFile(file, make([]byte, info.Size()), 0o600))
		must.Succeed(t, os.Chtimes(file, info.ModTime(), info.ModTime()))
	}
	for step, expected := range []string{2: "reused", "updated", "updated", "updated", "updated"} {
		if expected == "" {
			continue
		}
		r.advanceTo(t, step)
		must.Succeed(t, engine.Refresh(t.Context()))
		stats := engine.Stats().Relationships[0]
		must.Equal(t, r.steps[step].Change, []any{stats.Change, int64(stats.Edges)}, []any{expected, r.steps[step].Edges})
	}
}

func TestFailedRefreshKeepsTheOldSnapshot(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) { must.WriteFile(t, filepath.Join(dir, name), text) }
	write("Person.csv", "id,name\n1,Ann\n2,Bo\n")
	write("KNOWS.csv", "src,dst\n1,2\n2,3\n")
	engine := enginetest.Open(t, buildKnowsConfig(dir, ".csv"))
	const query = "MATCH (a)-[:KNOWS]->(b) RETURN a.name + b.name AS pair ORDER BY pair"

	for text, kind := range map[string]error{"id,name\n1,Ann\n2,Bo\n2,Cy\n": quiver.ErrData, "number,name\n1,Ann\n": quiver.ErrConfig} {
		write("Person.csv", text)
		if err := engine.Refresh(t.Context()); !errors.Is(err, kind) {
			t.Fatalf("got %v, expected %v", err, kind)
		}
		must.Equal(t, "after the failure", enginetest.CollectRows(t, engine, query, nil), [][]any{{"AnnBo"}})
	}
	write("Person.csv", "id,name\n3,Cy\n2,Bo\n1,Al\n4,Di\n")
	must.Succeed(t, engine.Refresh(t.Context()))
	must.Equal(t, "after the repair", enginetest.CollectRows(t, engine, query, nil), [][]any{{"AlBo"}, {"BoCy"}})
}

// triple is a row of Person (id, age, unused) or of KNOWS (src, dst, weight).
type triple = [3]int64

const personColumns, knowsColumns = "id age", "src dst weight"

func buildBatch(columns string, rows []triple) arrow.RecordBatch {
	var fields []arrow.Field
	for name := range strings.FieldsSeq(columns) {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64, Nullable: true})
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for i := range fields {
		column := b.Field(i).(*array.Int64Builder)
		for _, row := range rows {
			column.Append(row[i])
		}
	}
	return b.NewRecordBatch()
}

// liveGraph is a graph that the real LanceDB writes.
type liveGraph struct {
	*lancedb.Writer
	*rand.Rand
	config        quiver.Config
	person, knows string // the tables' paths
	nodes, edges  int64  // counts of generated rows
}

func newLiveGraph(t testing.TB, dir string) *liveGraph {
	g := &liveGraph{Writer: lancedb.Start(t), Rand: rand.New(rand.NewPCG(1, 1)), config: buildKnowsConfig(dir, ".lance")}
	g.person, g.knows = g.config.Nodes[0].Source.Path, g.config.Relationships[0].Source.Path
	return g
}

func (g *liveGraph) newPeople(n int) (rows []triple) {
	for range n {
		rows = append(rows, triple{g.nodes, g.Int64N(90)})
		g.nodes++
	}
	return rows
}

// newEdges returns n edges whose targets may include futurePeople people that do not exist yet. Weights are sequential.
func (g *liveGraph) newEdges(n int, futurePeople int64) (rows []triple) {
	for range n {
		rows = append(rows, triple{g.Int64N(g.nodes), g.Int64N(g.nodes + futurePeople), g.edges})
		g.edges++
	}
	return rows
}

func newCommitCheck(t testing.TB) func(uint64, error) {
	return func(_ uint64, err error) {
		t.Helper()
		must.Succeed(t, err)
	}
}

const digestQuery = "MATCH (a:Person)-[k:KNOWS]->(b:Person) RETURN count(*), sum(a.id), sum(b.age * k.weight)"

func computeDigest(people, edges []triple) (digest triple) {
	ages := map[int64]int64{}
	for _, p := range people {
		ages[p[0]] = p[1]
	}
	for _, e := range edges {
		_, from := ages[e[0]]
		if age, to := ages[e[1]]; from && to {
			digest = triple{digest[0] + 1, digest[1] + e[0], digest[2] + age*e[2]}
		}
	}
	return digest
}

// applyChanges applies every kind of change to both tables, and returns each table's sequence of states.
func (g *liveGraph) applyChanges(t *testing.T, people, edges []triple) (personStates, knowsStates [][]triple) {
	commit := newCommitCheck(t)
	personStates, knowsStates = [][]triple{people}, [][]triple{edges}
	for step := range int64(24) {
		people, edges = slices.Clone(people), slices.Clone(edges)
		switch step % 8 {
		case 0, 4:
			added := g.newEdges(40, 10)
			commit(g.Append(g.knows, buildBatch(knowsColumns, added)))
			edges = append(edges, added...)
		case 1:
			commit(g.Delete(g.knows, fmt.Sprintf("weight %% 50 = %d", step)))
			edges = slices.DeleteFunc(edges, func(e triple) bool { return e[2]%50 == step })
		case 2:
			added := g.newPeople(5)
			commit(g.Append(g.person, buildBatch(personColumns, added)))
			people = append(people, added...)
		case 3:
			commit(g.Delete(g.person, fmt.Sprintf("id %% 100 = %d", step)))
			people = slices.DeleteFunc(people, func(p triple) bool { return p[0]%100 == step })
		case 5:
			commit(g.Update(g.person, fmt.Sprintf("id %% 100 = %d", step), map[string]string{"age": "age + 1"}))
			for i, p := range people {
				if p[0]%100 == step {
					people[i][1]++
				}
			}
		case 6:
			commit(g.Compact(g.knows))
		default:
			commit(g.Compact(g.person))
		}
		personStates, knowsStates = append(personStates, people), append(knowsStates, edges)
	}
	return slices.CompactFunc(personStates, slices.Equal), slices.CompactFunc(knowsStates, slices.Equal)
}

func TestRefreshUnderQueriesAndWrites(t *testing.T) {
	g := newLiveGraph(t, t.TempDir())
	people := g.newPeople(300)
	edges := g.newEdges(3000, 10)
	newCommitCheck(t)(g.Create(g.person, buildBatch(personColumns, people)))
	newCommitCheck(t)(g.Create(g.knows, buildBatch(knowsColumns, edges)))
	engine := enginetest.Open(t, g.config)

	var done atomic.Bool
	var group sync.WaitGroup
	stop := func() {
		done.Store(true)
		group.Wait()
	}
	defer stop()
	repeat := func(do func() error) {
		group.Go(func() {
			for ; !done.Load(); time.Sleep(time.Millisecond) {
				if err := do(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	answers := make([][]triple, 3)
	for reader := range answers {
		repeat(func() error { return engine.Refresh(t.Context()) })
		repeat(func() error {
			result, err := engine.Query(t.Context(), digestQuery, nil)
			if err != nil {
				return err
			}
			rows, err := result.Collect()
			if err == nil {
				answers[reader] = append(answers[reader], triple{rows[0][0].(int64), rows[0][1].(int64), rows[0][2].(int64)})
			}
			return err
		})
	}
	personStates, knowsStates := g.applyChanges(t, people, edges)
	stop()

	// Each answer is that of some state of each table, and neither is older than the reader has seen.
	states := map[triple][][2]int{}
	var latest triple
	for i, people := range personStates {
		for k, edges := range knowsStates {
			latest = computeDigest(people, edges)
			states[latest] = append(states[latest], [2]int{i, k})
		}
	}
	for _, seen := range answers {
		possible := [][2]int{{0, 0}}
		for _, answer := range slices.Compact(seen) {
			earlier := possible
			possible = slices.DeleteFunc(slices.Clone(states[answer]), func(now [2]int) bool {
				return !slices.ContainsFunc(earlier, func(was [2]int) bool { return was[0] <= now[0] && was[1] <= now[1] })
			})
			if len(possible) == 0 {
				t.Fatalf("%v is the answer in states %v, none of which follows %v", answer, states[answer], earlier)
			}
		}
	}
	must.Succeed(t, engine.Refresh(t.Context()))
	must.Equal(t, "the last answer", enginetest.CollectRows(t, engine, digestQuery, nil), [][]any{{latest[0], latest[1], latest[2]}})
	stats := engine.Stats()
	must.Equal(t, "memory beside the last snapshot's",
		stats.MemoryUsed-stats.CacheBytes-stats.Nodes[0].IndexBytes-stats.Relationships[0].IndexBytes, int64(0))
}

func TestQueryFinishesOnItsSnapshot(t *testing.T) {
	g := newLiveGraph(t, t.TempDir())
	people := g.newPeople(1000)
	newCommitCheck(t)(g.Create(g.person, buildBatch(personColumns, people)))
	newCommitCheck(t)(g.Create(g.knows, buildBatch(knowsColumns, g.newEdges(100_000, 0))))
	engine := enginetest.Open(t, g.config, quiver.WithColumnCache(0))
	result, err := engine.Query(t.Context(), "MATCH (:Person)-[k:KNOWS]->(b) RETURN k.weight, b.age", nil)
	must.Succeed(t, err)
	defer result.Close()
	if !result.Next() {
		t.Fatal(result.Err())
	}
	rows := result.RecordBatch().NumRows()

	newCommitCheck(t)(g.Overwrite(g.knows, buildBatch(knowsColumns, g.newEdges(5, 0))))
	must.Succeed(t, engine.Refresh(t.Context()))
	must.Equal(t, "a new query", enginetest.CollectRows(t, engine, "MATCH ()-[:KNOWS]->() RETURN count(*)", nil), [][]any{{int64(5)}})
	for result.Next() {
		rows += result.RecordBatch().NumRows()
	}
	must.Succeed(t, result.Err())
	must.Equal(t, "the old query's rows", rows, int64(100_000))
}

func TestRefreshSeesAQuickRewriteOfTheSameSize(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) { must.WriteFile(t, filepath.Join(dir, name), text) }
	write("Person.csv", "id\n1\n2\n3\n4\n5\n6\n7\n8\n9\n")
	write("KNOWS.csv", "src,dst\n1,1\n")
	engine := enginetest.Open(t, buildKnowsConfig(dir, ".csv"))
	for dst := range int64(9) {
		write("KNOWS.csv", fmt.Sprintf("src,dst\n1,%d\n", dst+1))
		must.Succeed(t, engine.Refresh(t.Context()))
		must.Equal(t, "the edge", enginetest.CollectRows(t, engine, "MATCH ()-->(b) RETURN b.id", nil), [][]any{{dst + 1}})
	}
}
