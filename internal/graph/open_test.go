package graph

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
)

func newPersonSpec() NodeSpec {
	return newNodeSpec("Person", newTableSpec("id:int name:text", row{10, "Ann"}, row{20, "Bo"}, row{nil, "Cy"}, row{30, nil}))
}

func newKnowsSpec(rows ...row) RelSpec {
	return newRelSpec("KNOWS", "Person", "Person", newTableSpec("src:int dst:int", rows...))
}

func TestCatalog(t *testing.T) {
	post := newNodeSpec("Post Message", newTableSpec("id:int size:int secret:text", row{1, 5, "x"}))
	post.Hidden = []string{"id", "secret"}
	places := NodeSpec{Name: "places", Source: newTableSpec("id:int type:text",
		row{1, "City"}, row{2, "Post"}, row{3, nil}, row{4, "City"}), Key: "id", LabelColumn: "type"}
	in := newRelSpec("IN", "Message", "", newTableSpec("src:int dst:int since:int"))
	in.To.Table = "places"
	s := openGraph(t, []NodeSpec{post, newNodeSpec("Comment Message", newTableSpec("id:int size:text", row{2, "big"})),
		newNodeSpec("Post", newTableSpec("id:int")), places}, in, in)

	assertEqual(t, "labels", s.Labels(), []string{"City", "Comment", "Message", "Post"})
	assertEqual(t, "keys", s.PropertyKeys(), []string{"id", "since", "size", "type"})
	assertEqual(t, "names", []string{s.Nodes[0].Name, s.Nodes[2].Name, s.Rels[1].Name}, []string{"Post", "Post_2", "IN_2"})
	assertEqual(t, "key properties", []string{s.Nodes[0].Key, s.Nodes[1].Key}, []string{"", "id"})
	always, sometimes := s.WithLabel("Post")
	assertEqual(t, "tables", []value.Tables{always, sometimes, s.WithType("IN")}, []value.Tables{{0, 2}, {3}, {0, 1}})
	assertEqual(t, "share", s.Nodes[3].LabelFraction("City"), 0.5)
	assertEqual(t, "nodes, partitions, table past an empty one",
		[]int{int(s.NodeCount()), len(s.Partitions), s.TableOf(2).ID}, []int{6, 4, 3})
	size, _ := s.PropertyType(value.Type{Kind: value.Node, Tables: s.AllNodes()}, "size")
	assertEqual(t, "mixed type", size.Kind, value.Any)
	assertEqual(t, "row labels", must.Get(newTestReader(t, s).Labels(2)), []string{"City"})
}

func TestLabelColumnOfLists(t *testing.T) {
	n := newNodeSpec("A", newTableSpec("id:int tags:texts", row{1, `["B","A","C"]`}, row{2, `[]`}))
	n.LabelColumn = "tags"
	table := openGraph(t, []NodeSpec{n}).Nodes[0]
	assertEqual(t, "labels", [][]string{table.LabelsAt(0), table.LabelsAt(1)}, [][]string{{"A", "B", "C"}, {"A"}})
}

func TestConfigErrors(t *testing.T) {
	for expected, corrupt := range map[string]func(*NodeSpec, *RelSpec){
		"did you mean id?":              func(n *NodeSpec, _ *RelSpec) { n.Key = "ID" },
		"the columns are id, name":      func(n *NodeSpec, _ *RelSpec) { n.Hidden = []string{"salary"} },
		"must have type STRING":         func(n *NodeSpec, _ *RelSpec) { n.LabelColumn = "id" },
		"must be first or last":         func(n *NodeSpec, _ *RelSpec) { n.Duplicates = "any" },
		"needs a label or a name":       func(n *NodeSpec, _ *RelSpec) { n.Labels = nil },
		"did you mean dst?":             func(_ *NodeSpec, r *RelSpec) { r.To.Column = "dest" },
		"did you mean Person?":          func(_ *NodeSpec, r *RelSpec) { r.From.Label = "person" },
		"no node table has that name":   func(_ *NodeSpec, r *RelSpec) { r.From = Endpoint{Table: "x", Column: "src"} },
		"either a label or a table":     func(_ *NodeSpec, r *RelSpec) { r.To.Table = "Person" },
		"column dst of Arrow data":      func(_ *NodeSpec, r *RelSpec) { r.Source = *newTableSpec("src:int dst:text", row{10, "20"}) },
		"Person, column name of Arrow ": func(n *NodeSpec, _ *RelSpec) { n.Key = "name" },
	} {
		n, r := newPersonSpec(), newKnowsSpec(row{10, 20})
		corrupt(&n, &r)
		_, err := Open(t.Context(), Config{[]NodeSpec{n}, []RelSpec{r}}, newTestOptions(t))
		must.Fail(t, err, errs.Config, expected)
	}
}

func TestTooManyNodes(t *testing.T) {
	s := &Snapshot{Nodes: []*NodeTable{{Count: math.MaxUint32 - 1}, {Count: 1}}}
	assertEqual(t, "at the limit", s.assignNodeIDBases(), nil)
	s.Nodes[1].Count++
	must.Fail(t, s.assignNodeIDBases(), errs.Limit, "4294967296 nodes")
}

func TestDuplicateKeys(t *testing.T) {
	n := newNodeSpec("Person",
		newTableSpec("id:int name:text", row{7, "a"}, row{nil, "b"}, row{7, "c"}, row{nil, "d"}, row{7, "e"}, row{8, "f"}))
	_, err := Open(t.Context(), Config{Nodes: []NodeSpec{n}}, newTestOptions(t))
	must.Fail(t, err, errs.Data, "Person", "key 7", "rows 1 and 3", "duplicates: first")

	for policy, expected := range map[string]string{keepFirst: "a", keepLast: "e"} {
		n.Duplicates = policy
		s := openGraph(t, []NodeSpec{n}, newKnowsSpec(row{7, 8}))
		r := newTestReader(t, s)
		from := readEdges(t, r, s.Rels[0], false)[0].from
		assertEqual(t, policy, must.Get(r.Property(value.OfNode(from), "name")).Str(), expected)
		stats := s.KnownStats().Nodes[0]
		assertEqual(t, "counts", []int{stats.Rows, stats.Nodes, stats.Duplicates, stats.DistinctKeys, stats.NullKeys}, []int{6, 4, 2, 2, 2})
	}
}

func TestSkippedRows(t *testing.T) {
	s := openGraph(t, []NodeSpec{newPersonSpec()}, newKnowsSpec(row{10, 20}, row{nil, 20}, row{10, 99}, row{30, 30}, row{10, 20}))
	assertEdges(t, newTestReader(t, s), s.Rels[0], edge{0, 1, 0}, edge{3, 3, 3}, edge{0, 1, 4})
	stats := s.KnownStats().Rels[0]
	assertEqual(t, "counts", []int{stats.Rows, stats.Edges, stats.Skipped, stats.DistinctFrom, stats.DistinctTo}, []int{5, 3, 2, 2, 2})
	assertEqual(t, "examples", fmt.Sprint(stats.Examples), "[{2 src null } {3 dst 99 }]")
	degrees := Degrees{Nodes: 2, Max: 2, Squares: 5, Parallel: true}
	assertEqual(t, "partition", *must.Get(s.Partitions[0].Stats(t.Context())),
		PartitionStats{Edges: 3, Loops: 1, Out: degrees, In: degrees, LoopNodes: []uint32{3}})
	assertEqual(t, "null keys", must.Get(s.Nodes[0].Keys(t.Context())).HasNulls(), true)
}

func TestEndpointOverSeveralTables(t *testing.T) {
	places := newNodeSpec("Place", newTableSpec("id:int type:text", row{1, "Country"}, row{5, "Message"}))
	places.LabelColumn = "type"
	nodes := []NodeSpec{newNodeSpec("Post Message", newTableSpec("id:int", row{1}, row{2})),
		newNodeSpec("Comment Message", newTableSpec("id:int", row{3}, row{2})), places}
	s := openGraph(t, nodes,
		newRelSpec("IN", "Message", "Country", newTableSpec("src:int dst:int", row{3, 1}, row{1, 1}, row{5, 1}, row{1, 5})))
	r := newTestReader(t, s)
	assertEdges(t, r, s.Rels[0], edge{2, 4, 0}, edge{0, 4, 1}, edge{5, 4, 2})
	from, to, err := r.Ends(value.RelID(0, 2))
	assertEqual(t, "ends", []any{from, to, err}, []any{5, 4, nil})
	assertEqual(t, "distinct ends", s.KnownStats().Rels[0].DistinctTo, 1)

	both := newRelSpec("IN", "Message", "Country", newTableSpec("src:int dst:int", row{1, 1}, row{2, 1}))
	_, err = Open(t.Context(), Config{nodes, []RelSpec{both}}, newTestOptions(t))
	must.Fail(t, err, errs.Data, "row 2", "key 2", "Post and Comment")
}

func TestKeysMatchByValue(t *testing.T) {
	for _, c := range []struct {
		key, end string
		a, b     any
	}{
		{"int", "int16", 7, -3}, {"int16", "int", 7, 9}, {"int", "float", 7, 9}, {"float", "int", 7, 9}, {"text", "large", "007", "7"},
		{"uint64", "uint64", 7, uint64(math.MaxUint64)}, {"int", "uint64", 7, 9}, {"date", "date", "2020-01-01", "2021-01-01"},
	} {
		s := openGraph(t, []NodeSpec{newNodeSpec("N", newTableSpec("id:"+c.key, row{c.a}, row{c.b}))},
			newRelSpec("R", "N", "N", newTableSpec("src:"+c.end+" dst:"+c.end, row{c.b, c.a}, row{nil, c.a})))
		assertEdges(t, newTestReader(t, s), s.Rels[0], edge{1, 0, 0})
	}
}

func TestNodesWithoutSource(t *testing.T) {
	s := openGraph(t, []NodeSpec{newNodeSpec("Account", nil)},
		newRelSpec("PAID", "Account", "Account", newTableSpec("src:text dst:large", row{"c", "a"}, row{"b", nil}, row{"a", "c"})))
	r := newTestReader(t, s)
	assertEdges(t, r, s.Rels[0], edge{2, 0, 0}, edge{0, 2, 2})
	assertEqual(t, "key", must.Get(r.Property(value.OfNode(1), "id")).Str(), "b")

	empty := openGraph(t, []NodeSpec{newNodeSpec("Account", nil)},
		newRelSpec("PAID", "Account", "Account", newTableSpec("src:int dst:int")))
	assertEqual(t, "nodes", empty.NodeCount(), 0)
	_, err := Open(t.Context(), Config{Nodes: []NodeSpec{newNodeSpec("Account", nil)}}, newTestOptions(t))
	must.Fail(t, err, errs.Config, "Account has no source")
}

func writeFile(t testing.TB, path, text string) *source.Spec {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return &source.Spec{Path: path}
}

func TestCSVKeysAndEndpointsAreReadAsText(t *testing.T) {
	dir := t.TempDir()
	a, b := filepath.Join(dir, "a.csv"), filepath.Join(dir, "b.csv")
	s := openGraph(t, []NodeSpec{newNodeSpec("N", writeFile(t, filepath.Join(dir, "n.csv"), "id,age\n7,1\n8,2\n"))},
		newRelSpec("A", "N", "N", writeFile(t, a, "src,dst\n007,8\n7,8\n")), newRelSpec("B", "N", "N", writeFile(t, b, "src,dst\n8,7\n")))
	assertEqual(t, "key", s.Nodes[0].KeyType.Kind, value.String)
	assertEdges(t, newTestReader(t, s), s.Rels[0], edge{0, 1, 1})
	assertEdges(t, newTestReader(t, s), s.Rels[1], edge{1, 0, 0})

	unchanged := must.Get(s.Refresh(t.Context()))
	defer unchanged.Release()
	assertEqual(t, "unchanged", unchanged.Unchanged(), true)
	writeFile(t, a, "src,dst\n7,8\n")
	clean := must.Get(s.Refresh(t.Context()))
	defer clean.Release()
	assertEqual(t, "key, as a fresh open reads it", clean.Nodes[0].KeyType.Kind, value.Int)
}

func TestLazyBuildsOnlyRequestedIndexes(t *testing.T) {
	options := newTestOptions(t)
	var scans atomic.Int32
	options.Lazy, options.Progress = true, func(string, int64, int64) { scans.Add(1) }
	rels := newKnowsSpec(row{30, 10}, row{10, 30}, row{10, 20}, row{30, 20}, row{20, 10})
	s := openWithOptions(t, Config{[]NodeSpec{newPersonSpec(), newNodeSpec("Other", newTableSpec("id:int", row{1}, row{1}))},
		[]RelSpec{rels, rels}}, options)
	assertEqual(t, "scans at open", scans.Load(), 0)

	must.Get(s.Partitions[0].Stats(t.Context()))
	r := newTestReader(t, s)
	assertEqual(t, "targets under NeedOffsets", must.Get(s.Partitions[0].Adjacency(r, true, NeedOffsets))[0].Targets, []uint32{})
	assertEqual(t, "rows under NeedTargets", must.Get(s.Partitions[0].Adjacency(r, true, NeedTargets))[0].Rows, []uint32{})
	assertEqual(t, "edges", len(readEdges(t, r, s.Rels[0], true)), 5)
	assertEqual(t, "scans: one of the keys, one of the edges", scans.Load(), 2)
	stats := s.KnownStats()
	assertEqual(t, "counted", []bool{stats.Rels[0].Counted, stats.Rels[1].Counted, stats.Nodes[1].Counted}, []bool{true, false, false})
	_, err := s.Stats(t.Context())
	must.Fail(t, err, errs.Data, "Other")
}

func TestCancelledBuildIsRetried(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	options := newTestOptions(t)
	options.Lazy = true
	options.Progress = func(task string, _, _ int64) {
		if task == "indexing KNOWS" {
			cancel()
		}
	}
	s := openWithOptions(t, Config{[]NodeSpec{newPersonSpec()}, []RelSpec{newKnowsSpec(row{20, 10}, row{10, 20})}}, options)
	_, err := s.Partitions[0].Stats(ctx)
	must.Fail(t, err, errs.Canceled)
	assertEqual(t, "bytes after the failure", s.KnownStats().Rels[0].IndexBytes, 0)
	assertEdges(t, newTestReader(t, s), s.Rels[0], edge{1, 0, 0}, edge{0, 1, 1})
}

func TestJoinPathKeepsNoAdjacency(t *testing.T) {
	rels := newKnowsSpec(row{20, 10}, row{10, 99}, row{10, 20})
	rels.NoCSR = true
	s := openGraph(t, []NodeSpec{newPersonSpec()}, rels)
	memory := s.options.newAccount()
	r := s.NewReader(t.Context(), memory)
	assertEdges(t, r, s.Rels[0], edge{1, 0, 0}, edge{0, 1, 2})
	assertEqual(t, "the query is charged", memory.Reserved() > 0, true)
	r.Close()
	assertEqual(t, "bytes", []int64{memory.Reserved(), s.KnownStats().Rels[0].IndexBytes}, []int64{0, 0})
	assertEqual(t, "edges", must.Get(s.Partitions[0].Stats(t.Context())).Edges, 2)
}

func TestMemoryLimitFailsCleanly(t *testing.T) {
	var rows []row
	for i := range 3000 {
		rows = append(rows, row{i * 7 % 4 * 10, i % 3 * 10})
	}
	config := Config{[]NodeSpec{newPersonSpec(), newNodeSpec("Account", nil)},
		[]RelSpec{newKnowsSpec(rows...), newRelSpec("R", "Account", "Person", newTableSpec("src:int dst:int", rows...))}}
	for limit := int64(1); ; limit += limit/4 + 1 {
		b := budget.New(limit)
		s, err := Open(t.Context(), config, Options{CSR: true, Budget: b})
		if err == nil {
			s.Release()
		} else {
			must.Fail(t, err, errs.Memory)
		}
		if assertEqual(t, "bytes left", b.Used(), 0); err == nil {
			return
		}
	}
}
