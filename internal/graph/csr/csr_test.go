package csr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

type edge struct {
	ends [2]uint32
	row  uint32
}

// orders lists the sort orders of an edge table. Each exercises a different build path.
var orders = map[string]func(a, b edge) int{
	"random":   func(edge, edge) int { return 0 },
	"from":     func(a, b edge) int { return cmp.Compare(a.ends[0], b.ends[0]) },
	"to":       func(a, b edge) int { return cmp.Compare(a.ends[1], b.ends[1]) },
	"from, to": compareByEnd(0),
	"to, from": compareByEnd(1),
}

func compareByEnd(near int) func(a, b edge) int {
	return func(a, b edge) int {
		return cmp.Compare(uint64(a.ends[near])<<32|uint64(a.ends[1-near]), uint64(b.ends[near])<<32|uint64(b.ends[1-near]))
	}
}

func generateEdges(random *rand.Rand, n, nodes int, order string, gaps bool) []edge {
	edges := make([]edge, n)
	for i := range edges {
		edges[i].ends = [2]uint32{random.Uint32N(uint32(nodes)), random.Uint32N(uint32(nodes))}
	}
	slices.SortFunc(edges, orders[order])
	for i := range edges {
		if edges[i].row = uint32(i); gaps {
			edges[i].row *= 2
		}
	}
	return edges
}

func newEdgeList(arena *Arena, edges []edge) *Edges {
	list := &Edges{Ends: [2][]uint32{must.Get(arena.Alloc(len(edges))), must.Get(arena.Alloc(len(edges)))}}
	if n := len(edges); n > 0 && edges[n-1].row != uint32(n-1) || !slices.IsSortedFunc(edges, func(a, b edge) int {
		return cmp.Compare(a.row, b.row)
	}) {
		list.Rows = must.Get(arena.Alloc(n))
	}
	for i, e := range edges {
		if list.Ends[0][i], list.Ends[1][i] = e.ends[0], e.ends[1]; list.Rows != nil {
			list.Rows[i] = e.row
		}
	}
	return list
}

func newMeasuredIndex(t testing.TB, arena *Arena, list *Edges, nodes int) *Index {
	x := must.Get(New(t.Context(), arena, 3, list, [2]int{nodes, nodes}))
	if err := x.ComputeStats(t.Context(), true); err != nil {
		t.Fatal(err)
	}
	return x
}

func newCompleteIndex(t testing.TB, arena *Arena, edges []edge, nodes int) *Index {
	x := newMeasuredIndex(t, arena, newEdgeList(arena, edges), nodes)
	if err := x.BuildAll(t.Context()); err != nil {
		t.Fatal(err)
	}
	return x
}

// assertDirection compares a direction with the edges sorted by comparison.
func assertDirection(t *testing.T, x *Index, near int, need Need, edges []edge) {
	t.Helper()
	lists := must.Get(x.Get(t.Context(), near, need))
	if len(lists) != min(len(edges), 1) {
		t.Fatalf("%d CSRs for %d edges", len(lists), len(edges))
	}
	order := compareByEnd(near)
	for i, e := range slices.SortedFunc(slices.Values(edges), func(a, b edge) int {
		return cmp.Or(order(a, b), cmp.Compare(a.row, b.row))
	}) {
		c, index := lists[0], uint32(i)
		if index < c.Offsets[e.ends[near]] || index >= c.Offsets[e.ends[near]+1] || int(c.Offsets[len(c.Offsets)-1]) != len(edges) ||
			need >= NeedTargets && c.Targets[i] != e.ends[1-near] || need == NeedRows && c.Row(index) != e.row {
			t.Fatalf("direction %d at need %d lacks %v at index %d", near, need, e, i)
		}
	}
}

func TestBuildInAnyOrderOfRequests(t *testing.T) {
	for name := range orders {
		for seed := range uint64(60) {
			random := rand.New(rand.NewPCG(seed, 1))
			n, nodes := random.IntN(300), 1+random.IntN(1<<random.IntN(14))
			if seed == 0 {
				n, nodes = 2*taskSize+100, 3000 // several workers
			}
			edges := generateEdges(random, n, nodes, name, seed%3 == 1)
			arena := &Arena{Memory: budget.New(1 << 30).Open(), Pooled: seed%2 == 1}
			x := must.Get(New(t.Context(), arena, 3, newEdgeList(arena, edges), [2]int{nodes, nodes}))
			for range 3 {
				assertDirection(t, x, random.IntN(2), Need(random.IntN(3)), edges)
			}
			if x.Close(); arena.Memory.Reserved() != 0 {
				t.Fatalf("%s, seed %d: %d bytes are still charged", name, seed, arena.Memory.Reserved())
			}
		}
	}
}

func TestBytesPerEdge(t *testing.T) {
	const n, nodes = 3 * taskSize, 1000
	for name := range orders {
		for _, gaps := range []bool{false, true} {
			// The limit is the expected peak, so exceeding it fails the build.
			arena := &Arena{Memory: budget.New(32*n + 8*(nodes+1)).Open()}
			x := newCompleteIndex(t, arena, generateEdges(rand.New(rand.NewPCG(1, 1)), n, nodes, name, gaps), nodes)
			expected := int64(16)
			if implicit := !gaps && len(name) > len("random"); implicit {
				expected = 12
			}
			if reserved := arena.Memory.Reserved() - 8*(nodes+1); reserved != expected*n {
				t.Errorf("sorted by %s, gaps %v: %.1f bytes an edge, expected %d", name, gaps, float64(reserved)/n, expected)
			}
			x.Close()
		}
	}
}

func TestLargeScatteredTablesUseBuckets(t *testing.T) {
	const n, nodes = 2 * maxCacheResidentLists, 3*maxCacheResidentLists/2 + 77
	random := rand.New(rand.NewPCG(1, 1))
	edges, hub := generateEdges(random, n, nodes, "from", true), generateEdges(random, n, nodes, "random", false)
	for i := range n / 3 {
		hub[3*i].ends[1] = 5
	}
	for name, c := range map[string]struct {
		edges    []edge
		expected [2]bool
	}{"sorted by from": {edges, [2]bool{false, true}}, "hub": {hub, [2]bool{true, false}}} {
		arena := &Arena{Memory: budget.New(32*n + 12*(nodes+1)).Open()}
		list := newEdgeList(arena, c.edges)
		x := newMeasuredIndex(t, arena, list, nodes)
		for near, expected := range c.expected {
			if got := x.newBucketSorter(list.Ends[near], x.Offsets(near)) != nil; got != expected {
				t.Errorf("%s, direction %d: buckets %v", name, near, got)
			}
		}
		assertDirection(t, x, 1, NeedRows, c.edges)
		assertDirection(t, x, 0, NeedRows, c.edges)
	}
}

func TestCanceledBuildCanBeRetried(t *testing.T) {
	edges, arena := generateEdges(rand.New(rand.NewPCG(1, 1)), 100, 10, "random", false), new(Arena)
	x := newMeasuredIndex(t, arena, newEdgeList(arena, edges), 10)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := x.Get(ctx, 0, NeedRows); !errors.Is(err, errs.Canceled) {
		t.Fatalf("got %v", err)
	}
	assertDirection(t, x, 0, NeedRows, edges)
}

// generateChange deletes rows and nodes, inserts nodes, and adds edges. It also returns the resulting edges.
func generateChange(random *rand.Rand, edges []edge, nodes int) (*Change, []edge) {
	var remap []uint32
	if random.IntN(2) == 0 {
		next := uint32(0)
		for range nodes {
			next += random.Uint32N(10) / 9
			if remap = append(remap, next); random.IntN(10) == 0 {
				remap[len(remap)-1] = None
			} else {
				next++
			}
		}
		nodes = int(next)
	}
	nodes += 1 + random.IntN(2)
	var runs []Run
	var after []edge
	dropOneIn := []int{5, 50, 1 << 30}[random.IntN(3)]
	for _, e := range edges {
		if random.IntN(dropOneIn) == 0 {
			continue
		}
		runs = append(runs, Run{int(e.row), len(runs), 1})
		if e.row = uint32(len(runs) - 1); remap != nil {
			e.ends = [2]uint32{remap[e.ends[0]], remap[e.ends[1]]}
		}
		if !slices.Contains(e.ends[:], None) {
			after = append(after, e)
		}
	}
	added := generateEdges(random, random.IntN(3)*random.IntN(20), nodes, "random", false)
	for i := range added {
		added[i].row += uint32(len(runs))
	}
	change := &Change{Rows: NewRowMap(len(edges), runs), Remaps: [2][]uint32{remap, remap}, Nodes: [2]int{nodes, nodes}, OneTable: true}
	change.Added = newEdgeList(new(Arena), added)
	return change, append(after, added...)
}

func TestPatchEqualsBuild(t *testing.T) {
	for name := range orders {
		for seed := range uint64(80) {
			random := rand.New(rand.NewPCG(seed, 2))
			n, nodes := random.IntN(200), 1+random.IntN(100)
			if seed == 0 && len(name) > len("to") {
				n, nodes = taskSize+5000, taskSize+5000
			}
			edges := generateEdges(random, n, nodes, name, false)
			change, after := generateChange(random, edges, nodes)
			patched := must.Get(newCompleteIndex(t, new(Arena), edges, nodes).Patch(t.Context(), new(Arena), change))
			assertDirection(t, patched, 0, NeedRows, after)
			assertDirection(t, patched, 1, NeedRows, after)
			if got, expected := fmt.Sprint(patched.Stats()), fmt.Sprint(newCompleteIndex(t, new(Arena), after,
				change.Nodes[0]).Stats()); got != expected {
				t.Fatalf("%s, seed %d: stats %s, expected %s", name, seed, got, expected)
			}
		}
	}
}

func TestPatchKeepsRowsImplicitWhileSorted(t *testing.T) {
	edges := []edge{{[2]uint32{0, 1}, 0}, {[2]uint32{1, 0}, 1}, {[2]uint32{1, 1}, 2}}
	for added, implicit := range map[[2]uint32]bool{{1, 1}: true, {2, 0}: true, {1, 0}: false} {
		change := &Change{
			Rows: NewRowMap(3, []Run{{0, 0, 1}, {2, 1, 1}}), Nodes: [2]int{3, 3}, Added: newEdgeList(new(Arena), []edge{{added, 2}}),
		}
		patched := must.Get(newCompleteIndex(t, new(Arena), edges, 3).Patch(t.Context(), new(Arena), change))
		if got := must.Get(patched.Get(t.Context(), 0, NeedRows))[0].Rows == nil; got != implicit {
			t.Errorf("after adding %v, implicit rows: %v", added, got)
		}
	}
}

// BenchmarkBuild builds both directions of a table the size of the social graph's FOLLOWS, and of ten times that.
func BenchmarkBuild(b *testing.B) {
	for _, c := range []struct {
		order string
		scale int
	}{{"to, from", 1}, {"from", 1}, {"random", 1}, {"to, from", 10}} {
		name, n, nodes := c.order, 2_400_000*c.scale, 100_000*c.scale
		b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
			edges := generateEdges(rand.New(rand.NewPCG(1, 1)), n, nodes, name, false)
			for b.Loop() {
				b.StopTimer()
				arena := new(Arena)
				list := newEdgeList(arena, edges)
				b.StartTimer()
				if err := newMeasuredIndex(b, arena, list, nodes).BuildAll(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
