package graph

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
)

// mutableTable is a table of small batches that stand in for files: a refresh recognizes the unchanged ones.
type mutableTable struct {
	schema  *arrow.Schema
	parts   [][]row
	batches []arrow.RecordBatch
}

func (c *mutableTable) insert(index int, rows ...row) {
	c.parts, c.batches = slices.Insert(c.parts, index, rows), slices.Insert(c.batches, index, newBatch(c.schema, rows))
}

func (c *mutableTable) add(rows ...row) { c.insert(len(c.parts), rows...) }

func (c *mutableTable) remove(index int) []row {
	rows := c.parts[index]
	c.parts, c.batches = slices.Delete(c.parts, index, index+1), slices.Delete(c.batches, index, index+1)
	return rows
}

func (c *mutableTable) listRows() []row { return slices.Concat(c.parts...) }

// rewrite replaces every batch, as a compaction or an overwrite does.
func (c *mutableTable) rewrite(rows []row) {
	c.parts, c.batches = nil, nil
	for part := range slices.Chunk(rows, len(rows)/100+1) {
		c.add(part...)
	}
}

// addColumn leaves the other columns' data as it is.
func (c *mutableTable) addColumn() {
	extra := parseSchema(fmt.Sprintf("extra%d:int", c.schema.NumFields()))
	c.schema = arrow.NewSchema(append(c.schema.Fields(), extra.Field(0)), nil)
	for i, batch := range c.batches {
		nulls := newBatch(extra, slices.Repeat([]row{{nil}}, len(c.parts[i]))).Column(0)
		c.batches[i] = array.NewRecordBatch(c.schema, append(slices.Clone(batch.Columns()), nulls), batch.NumRows())
	}
}

func (c *mutableTable) buildSpec() *source.Spec {
	return &source.Spec{Schema: c.schema, Arrow: slices.Clone(c.batches)}
}

// randomGraph is a randomly mutated graph. Tables A and B share the label N, and the label column of A holds X or Y.
type randomGraph struct {
	*rand.Rand
	key     func(n int) any
	owner   map[any]*mutableTable // the node table that holds each key
	nodes   [2]*mutableTable
	rels    [4]*mutableTable
	ordered bool // the first relationship table starts sorted, and is mostly appended to in order
}

const keyCount = 160

var endpointLabels = [4][2]string{{"A", "A"}, {"N", "N"}, {"X", "A"}, {"Derived", "B"}}

func newRandomGraph(seed uint64) *randomGraph {
	g := &randomGraph{Rand: rand.New(rand.NewPCG(seed, 7)), owner: map[any]*mutableTable{}, ordered: seed%4 == 3}
	kind := "int"
	switch seed % 3 {
	case 0:
		g.key = func(n int) any { return n }
	case 1:
		g.key = func(n int) any { return n*1_000_003 - 50 }
	default:
		kind, g.key = "text", func(n int) any { return fmt.Sprintf("k%03d", n) }
	}
	for i := range g.nodes {
		g.nodes[i] = &mutableTable{schema: parseSchema("id:" + kind + " kind:text")}
	}
	for n := range keyCount - 10 {
		g.addNode(g.nodes[n/100], g.key(n))
	}
	for i := range g.rels {
		g.rels[i] = &mutableTable{schema: parseSchema("src:" + kind + " dst:" + kind)}
		rows := g.generateEdges(500)
		if i == 0 && g.ordered {
			for k := range rows {
				rows[k] = row{g.key(k / 6), g.key(k % 6 * 15)}
			}
		}
		g.rels[i].rewrite(rows)
	}
	return g
}

func (g *randomGraph) addNode(table *mutableTable, key any) {
	if other := g.owner[key]; other == nil || other == table && table == g.nodes[1] { // B keeps the last of its duplicates
		if key != nil {
			g.owner[key] = table
		}
		table.add(row{key, []any{"X", "X", "Y", nil}[g.IntN(4)]})
	}
}

func (g *randomGraph) generateKey() any {
	if g.IntN(40) == 0 {
		return nil
	}
	return g.key(g.IntN(keyCount))
}

func (g *randomGraph) generateEdges(n int) (rows []row) {
	for range n {
		r := row{g.generateKey(), g.generateKey()}
		if g.IntN(30) == 0 {
			r[1] = r[0]
		}
		rows = append(rows, r)
	}
	return rows
}

func (g *randomGraph) mutate() {
	nodes, rels := g.nodes[g.IntN(2)], g.rels[g.IntN(4)]
	switch g.IntN(20) {
	case 0, 1, 2:
		rels.add(g.generateEdges(g.IntN(8))...)
	case 3:
		last := g.rels[0].listRows()
		g.rels[0].add(last[len(last)-1])
	case 4, 5, 6:
		rels.remove(g.IntN(len(rels.parts)))
	case 7:
		rels.insert(g.IntN(len(rels.parts)), g.generateEdges(3)...)
	case 8:
		rels.add(g.generateEdges(100)...)
	case 9:
		rels.rewrite(rels.listRows())
	case 10, 11, 12:
		g.addNode(nodes, g.generateKey())
	case 13, 14, 15, 16: // a delete, an update, or a move to the other table
		removed := nodes.remove(g.IntN(len(nodes.parts)))
		maps.DeleteFunc(g.owner, func(key any, table *mutableTable) bool {
			return table == nodes && !slices.ContainsFunc(nodes.listRows(), func(r row) bool { return r[0] == key })
		})
		for _, r := range removed {
			if g.IntN(3) > 0 {
				g.addNode(g.nodes[g.IntN(2)], r[0])
			}
		}
	case 17:
		rows := nodes.listRows()
		if g.IntN(2) == 0 {
			g.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		}
		nodes.rewrite(rows)
	case 18:
		nodes.addColumn()
	default:
		rels.addColumn()
	}
}

func (g *randomGraph) buildConfig() (c Config) {
	c.Nodes = []NodeSpec{newNodeSpec("A N", g.nodes[0].buildSpec()), newNodeSpec("Derived", nil), newNodeSpec("B N", g.nodes[1].buildSpec())}
	c.Nodes[0].LabelColumn, c.Nodes[2].Duplicates = "kind", keepLast
	for i, ends := range endpointLabels {
		c.Rels = append(c.Rels, newRelSpec(fmt.Sprint("R", i), ends[0], ends[1], g.rels[i].buildSpec()))
	}
	return c
}

// computeExpectedEdges derives a table's edges from its rows and from single-node reads of the snapshot.
func (g *randomGraph) computeExpectedEdges(r *Reader, table int) (edges []edge) {
	nodes := map[string]uint32{}
	for node := range r.Snapshot.NodeCount() {
		if key := must.Get(r.Property(value.OfNode(node), "id")); !key.IsNull() {
			for _, label := range must.Get(r.Labels(node)) {
				nodes[label+" "+key.Text()] = node
			}
		}
	}
	for i, columnScan := range g.rels[table].listRows() {
		from, fromFound := nodes[endpointLabels[table][0]+" "+fmt.Sprint(columnScan[0])]
		to, toFound := nodes[endpointLabels[table][1]+" "+fmt.Sprint(columnScan[1])]
		if fromFound && toFound {
			edges = append(edges, edge{from, to, uint32(i)})
		}
	}
	return edges
}

// describeSnapshot lists the snapshot's statistics, element IDs and catalog, except for what depends on refresh history.
func describeSnapshot(t testing.TB, r *Reader) (lines []string) {
	s := r.Snapshot
	stats := must.Get(s.Stats(t.Context()))
	for _, n := range stats.Nodes {
		n.Change, n.IndexBytes, n.StoredIndex = 0, 0, ""
		lines = append(lines, fmt.Sprint(n))
	}
	for _, rel := range stats.Rels {
		rel.Change, rel.IndexBytes, rel.StoredIndex = 0, 0, ""
		for i, example := range rel.Examples {
			rel.Examples[i] = SkippedRow{Row: example.Row, Column: example.Column, storedKey: example.FormatKey()}
		}
		lines = append(lines, fmt.Sprint(rel))
	}
	for _, partition := range s.Partitions {
		must.Get(partition.Adjacency(r, false, NeedTargets))
		lines = append(lines, fmt.Sprint(*must.Get(partition.Stats(t.Context()))))
	}
	for node := range s.NodeCount() {
		lines = append(lines, fmt.Sprint(must.Get(r.ElementID(value.OfNode(node))), must.Get(r.Labels(node))))
	}
	return append(lines, fmt.Sprint(s.Labels(), s.PropertyKeys()))
}

func assertMatchesFreshOpen(t testing.TB, r *Reader) {
	t.Helper()
	fresh := must.Get(Open(t.Context(), r.Snapshot.declaredConfig, r.Snapshot.options))
	defer fresh.Release()
	other := fresh.NewReader(t.Context(), nil)
	defer other.Close()
	got, expected := describeSnapshot(t, r), describeSnapshot(t, other)
	assertEqual(t, "lines", len(got), len(expected))
	for i := range expected {
		assertEqual(t, "against a fresh open", got[i], expected[i])
	}
	for i, table := range fresh.Rels {
		assertEdges(t, r, r.Snapshot.Rels[i], readEdges(t, other, table, false)...)
	}
}

func TestRefreshEqualsFreshOpen(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g, options := newRandomGraph(seed), newTestOptions(t)
			options.Threads, options.Lazy, options.CSR = 1+int(seed%2), seed%5 == 4, seed != 6
			s := must.Get(Open(t.Context(), g.buildConfig(), options))
			defer func() { s.Release() }()
			for range 25 {
				for range 1 + g.IntN(3) {
					g.mutate()
				}
				next := must.Get(open(t.Context(), g.buildConfig(), options, s))
				s.Release()
				s = next
				r := s.NewReader(t.Context(), nil)
				if partition := s.Partitions[g.IntN(len(s.Partitions))]; options.Lazy && g.IntN(3) > 0 {
					must.Get(partition.Adjacency(r, g.IntN(2) == 0, Need(g.IntN(3)))) // leaves a partially built index for the next refresh
				} else {
					assertMatchesFreshOpen(t, r)
					for i, table := range s.Rels {
						assertEqual(t, table.Name, readEdges(t, r, table, false), g.computeExpectedEdges(r, i))
					}
				}
				r.Close()
			}
		})
	}
}

func TestRefreshReadsOnlyNewRows(t *testing.T) {
	g, options := newRandomGraph(1), newTestOptions(t)
	var mu sync.Mutex
	read := map[string]int64{}
	options.Progress = func(task string, _, total int64) {
		mu.Lock()
		defer mu.Unlock()
		read[task] = total
	}
	s := openWithOptions(t, g.buildConfig(), options)
	refresh := func(expectedChanges string, expectedRead map[string]int64) {
		t.Helper()
		clear(read)
		s = must.Get(open(t.Context(), g.buildConfig(), options, s))
		t.Cleanup(s.Release)
		var changes []Change
		for _, table := range s.Nodes {
			changes = append(changes, table.change)
		}
		for _, table := range s.Rels {
			changes = append(changes, table.change)
		}
		assertEqual(t, "changes", changes, expectedChanges)
		assertEqual(t, "rows read", read, expectedRead)
	}
	used := options.Budget.Used()
	refresh("[reused reused reused reused reused reused reused]", nil)
	assertEqual(t, "memory", options.Budget.Used(), used)

	g.rels[0].add(g.generateEdges(3)...)
	g.rels[3].add(g.generateEdges(2)...)
	refresh("[reused updated reused updated reused reused updated]",
		map[string]int64{"updating R0": 3, "updating R3": 2, "finding the nodes of Derived": 2})
	g.rels[0].remove(4)
	g.nodes[0].remove(9)
	g.rels[2].addColumn()
	refresh("[updated reused reused updated updated updated reused]", nil)
	g.rels[1].rewrite(g.rels[1].listRows())
	refresh("[reused reused reused reused rebuilt reused reused]", map[string]int64{"indexing R1": 500})
}

func TestFailedRefreshPreservesSnapshot(t *testing.T) {
	g, options := newRandomGraph(0), newTestOptions(t)
	s := openWithOptions(t, g.buildConfig(), options)
	r := newTestReader(t, s)
	expected, used := g.computeExpectedEdges(r, 1), options.Budget.Used()

	g.nodes[0].add(row{5, "X"})
	_, err := open(t.Context(), g.buildConfig(), options, s)
	must.Fail(t, err, errs.Data, "key 5 twice")
	g.nodes[0].remove(len(g.nodes[0].parts) - 1)
	for key := range 100 {
		g.nodes[1].add(row{key, nil})
	}
	_, err = open(t.Context(), g.buildConfig(), options, s)
	must.Fail(t, err, errs.Data, "ambiguous")
	assertEqual(t, "memory", options.Budget.Used(), used)
	assertEdges(t, r, s.Rels[1], expected...)
}

func TestElementIDsSurviveRefresh(t *testing.T) {
	nodes, rels := &mutableTable{schema: parseSchema("id:text")}, &mutableTable{schema: parseSchema("src:text dst:text")}
	nodes.rewrite([]row{{"a"}, {"b"}, {"c"}})
	rels.rewrite([]row{{"a", "c"}, {"c", "b"}, {"c", "b"}})
	buildConfig := func() Config {
		return Config{[]NodeSpec{newNodeSpec("N", nodes.buildSpec())}, []RelSpec{newRelSpec("R", "N", "N", rels.buildSpec())}}
	}
	s := openWithOptions(t, buildConfig(), newTestOptions(t))
	nodes.remove(0)
	rels.remove(0)
	next := must.Get(open(t.Context(), buildConfig(), s.options, s))
	t.Cleanup(next.Release)
	before, after := newTestReader(t, s), newTestReader(t, next)
	assertEqual(t, "node", must.Get(after.ElementID(value.OfNode(1))), must.Get(before.ElementID(value.OfNode(2))))
	assertEqual(t, "relationship", must.Get(after.ElementID(value.OfRel(1))), must.Get(before.ElementID(value.OfRel(2))))
}
