package plancache_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/exec"
	"github.com/quivergraph/quiver/internal/query/plancache"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
)

// newTeamsCache returns a cache for a graph of 1,000 nodes, of which one is in the team "rare" and the rest in "common".
func newTeamsCache(t *testing.T) *plancache.Cache {
	t.Helper()
	var table strings.Builder
	table.WriteString("id,team\n0,rare\n")
	for id := 1; id < 1000; id++ {
		fmt.Fprintf(&table, "%d,common\n", id)
	}
	path := filepath.Join(t.TempDir(), "nodes.csv")
	if err := os.WriteFile(path, []byte(table.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	memory := budget.New(1 << 30)
	snapshot, err := graph.Open(t.Context(),
		graph.Config{Nodes: []graph.NodeSpec{{Labels: []string{"N"}, Key: "id", Source: &source.Spec{Path: path}}}},
		graph.Options{Threads: 1, Budget: memory, Cache: source.NewCache(memory, 1<<30, 1), Store: storage.New(storage.Options{})})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(snapshot.Release)
	return plancache.New(snapshot, exec.Settings{Budget: memory, Pool: parallel.NewPool(1)})
}

func TestParametersOfSimilarSelectivitySharePlans(t *testing.T) {
	const byKey, byTeam = "MATCH (n:N {id: $x}) RETURN n.team", "MATCH (n:N {team: $x}) RETURN n.id"
	for _, c := range []struct {
		query         string
		first, second value.Value
		shared        bool
	}{
		{byKey, value.OfInt(1), value.OfInt(1), true},
		{byKey, value.OfInt(1), value.OfInt(2), true},
		{byKey, value.OfInt(1), value.OfFloat(1), false},
		{byTeam, value.OfString("rare"), value.OfString("common"), false},
	} {
		cache := newTeamsCache(t)
		prepare := func(x value.Value) *exec.Program {
			prepared, err := cache.Prepare(t.Context(), newRequest(c.query, x, false))
			if err != nil {
				t.Fatal(err)
			}
			return prepared.Program
		}
		first := prepare(c.first)
		if shared := prepare(c.second) == first; shared != c.shared {
			t.Errorf("%s: %v and %v share a plan: %v", c.query, c.first, c.second, shared)
		}
		if prepare(c.first) != first {
			t.Errorf("%s: the plan for %v was evicted by that for %v", c.query, c.first, c.second)
		}
	}
}

// newRequest returns a request for text in which $x is x.
func newRequest(text string, x value.Value, allowsProvisional bool) plancache.Request {
	return plancache.Request{
		Text: text, AllowsProvisional: allowsProvisional,
		BindParams: func([]string) (map[string]value.Value, error) { return map[string]value.Value{"x": x}, nil },
	}
}

// countProvisionalRuns prepares and runs 200 queries that format and $x give a number each, and counts the provisional ones.
func countProvisionalRuns(t *testing.T, format string, allowsProvisional bool) (count int) {
	t.Helper()
	cache := newTeamsCache(t)
	discard := exec.Output{Emit: func(context.Context, arrow.RecordBatch) error { return nil }}
	for id := range int64(200) {
		text := strings.ReplaceAll(format, "%d", strconv.FormatInt(id, 10))
		prepared, err := cache.Prepare(t.Context(), newRequest(text, value.OfInt(id), allowsProvisional))
		must.Succeed(t, err)
		must.Succeed(t, prepared.Program.Run(t.Context(), prepared.Params, discard))
		if prepared.IsProvisional {
			count++
		}
	}
	return count
}

func TestShortQueriesWithNewLiteralsAreProvisional(t *testing.T) {
	const query = "MATCH (n:N {id: %d}) RETURN n.team"
	if countProvisionalRuns(t, query, true) == 0 {
		t.Error("every text was planned")
	}
	if count := countProvisionalRuns(t, query, false); count > 0 {
		t.Errorf("%d programs were provisional without AllowsProvisional", count)
	}
}

func TestSomeQueriesAreNeverProvisional(t *testing.T) {
	for _, query := range []string{
		"MATCH (n:N {id: 1}) RETURN n.id + %d",
		"MATCH (n:N {id: %d}) RETURN n.team SKIP 1",
		"MATCH (n:N {id: $x}) RETURN n.team SKIP 1",
	} {
		if count := countProvisionalRuns(t, query, true); count > 0 {
			t.Errorf("%s was provisional %d times", query, count)
		}
	}
}
