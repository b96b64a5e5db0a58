package graph

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Three canonically equivalent spellings of one letter.
const composed, decomposed, angstromSign = "\u00C5", "A\u030A", "\u212B"

func newCSVSpec(t *testing.T, lines ...string) *source.Spec {
	return writeFile(t, filepath.Join(t.TempDir(), "t.csv"), strings.Join(lines, "\n")+"\n")
}

func TestCSVKeysMatchAcrossNormalForms(t *testing.T) {
	spellings := []string{composed, decomposed, angstromSign}
	for _, key := range spellings {
		for _, end := range spellings {
			csvNodes, arrowNodes := newCSVSpec(t, "id,n", "z,1", key+",2"), newTableSpec("id:text", row{"z"}, row{key})
			csvRels, arrowRels := newCSVSpec(t, "src,dst", end+",z"), newTableSpec("src:text dst:text", row{end, "z"})
			for i, specs := range [][2]*source.Spec{{csvNodes, csvRels}, {csvNodes, arrowRels}, {arrowNodes, csvRels},
				{arrowNodes, arrowRels}} {
				s := openGraph(t, []NodeSpec{newNodeSpec("N", specs[0])}, newRelSpec("R", "N", "N", specs[1]))
				r, expected := newTestReader(t, s), []edge{{1, 0, 0}}
				if i == 3 && key != end { // without a CSV file, only equal bytes match
					expected = nil
				}
				assertEdges(t, r, s.Rels[0], expected...)
				assertEqual(t, "the key as written", must.Get(r.Property(value.OfNode(1), "id")).Str(), key)
			}
		}
	}
}

func TestExactKeyMatchTakesPrecedence(t *testing.T) {
	nodes := []NodeSpec{
		newNodeSpec("A N", newCSVSpec(t, "id,n", composed+",1")), newNodeSpec("B N", newCSVSpec(t, "id,n", decomposed+",1")),
	}
	s := openGraph(t, nodes, newRelSpec("R", "N", "N", newCSVSpec(t, "src,dst", decomposed+","+composed)))
	assertEdges(t, newTestReader(t, s), s.Rels[0], edge{1, 0, 0})

	ambiguous := newRelSpec("R", "N", "N", newCSVSpec(t, "src,dst", angstromSign+","+composed))
	_, err := Open(t.Context(), Config{nodes, []RelSpec{ambiguous}}, newTestOptions(t))
	must.Fail(t, err, errs.Data, "both A and B")
}

func TestDerivedNodesMergeNormalForms(t *testing.T) {
	for _, other := range []string{composed, angstromSign} {
		s := openGraph(t, []NodeSpec{newNodeSpec("N", nil)}, newRelSpec("R", "N", "N", newCSVSpec(t, "src,dst", decomposed+","+other)))
		assertEqual(t, "nodes", s.NodeCount(), 1)
		assertEdges(t, newTestReader(t, s), s.Rels[0], edge{0, 0, 0})
	}
}

func TestRefreshFollowsNormalizedMatches(t *testing.T) {
	nodes := newCSVSpec(t, "id,n", "z,1", composed+",2")
	s := openGraph(t, []NodeSpec{newNodeSpec("N", nodes)}, newRelSpec("R", "N", "N", newCSVSpec(t, "src,dst", decomposed+",z")))
	for _, step := range []struct {
		keys []string
		from uint32
	}{{[]string{"z", composed, decomposed}, 2}, {[]string{"z", composed}, 1}} {
		writeFile(t, nodes.Path, "id,n\n"+strings.Join(step.keys, ",1\n")+",1\n")
		s = must.Get(s.Refresh(t.Context()))
		t.Cleanup(s.Release)
		assertEdges(t, newTestReader(t, s), s.Rels[0], edge{step.from, 0, 0})
	}
}

func TestEndpointTypeOfEveryFileMustMatch(t *testing.T) {
	type endpoints[T any] struct {
		From T `parquet:"src"`
		To   T `parquet:"dst"`
	}
	directory := t.TempDir()
	config := Config{[]NodeSpec{newPersonSpec()}, []RelSpec{newRelSpec("R", "Person", "Person", &source.Spec{Path: directory})}}
	must.Succeed(t, parquet.WriteFile(filepath.Join(directory, "a.parquet"), []endpoints[int64]{{10, 20}}))
	must.Succeed(t, parquet.WriteFile(filepath.Join(directory, "b.parquet"), []endpoints[float64]{{20, 10}}))
	s := openWithOptions(t, config, newTestOptions(t))
	assertEdges(t, newTestReader(t, s), s.Rels[0], edge{0, 1, 0}, edge{1, 0, 1})

	must.Succeed(t, parquet.WriteFile(filepath.Join(directory, "c.parquet"), []endpoints[string]{{"10", "30"}}))
	_, err := s.Refresh(t.Context())
	must.Fail(t, err, errs.Config, "column src", "has STRING values", "has INTEGER values")
}

func TestHiddenKeyIsNotInElementIDs(t *testing.T) {
	nodes := &mutableTable{schema: parseSchema("id:text")}
	nodes.rewrite([]row{{"ada@example.com"}, {"bo@example.com"}, {"cy@example.com"}})
	rels := newRelSpec("R", "N", "N", newTableSpec("src:text dst:text", row{"bo@example.com", "cy@example.com"}))
	newConfig := func() Config {
		spec := newNodeSpec("N", nodes.buildSpec())
		spec.Hidden = []string{"id"}
		return Config{[]NodeSpec{spec}, []RelSpec{rels}}
	}
	getRelID := func(s *Snapshot) string {
		r, rel := newTestReader(t, s), value.OfRel(value.RelID(0, 0))
		id := must.Get(r.ElementID(rel))
		batch := must.Get(s.NewElementIDEncoder(value.Type{Kind: value.Rel, Tables: s.AllRels()}).Encode(r, newIDVector(vector.Rels, rel)))
		assertEqual(t, "the batch's ID", batch.Str(0), id)
		return id
	}
	s := openWithOptions(t, newConfig(), newTestOptions(t))
	id := getRelID(s)
	var from, to []byte
	if _, err := fmt.Sscanf(id, "R(N@%x,N@%x,0)", &from, &to); err != nil || len(from) != 16 || string(from) == string(to) {
		t.Fatalf("the element ID is %s: %v", id, err)
	}
	assertEqual(t, "in another engine", getRelID(openWithOptions(t, newConfig(), newTestOptions(t))), id)

	nodes.remove(0)
	next := must.Get(open(t.Context(), newConfig(), s.options, s))
	t.Cleanup(next.Release)
	assertEqual(t, "after a refresh", getRelID(next), id)
	if getRelID(openWithOptions(t, newConfig(), newTestOptions(t))) == id {
		t.Error("the hash depends only on the key, so a guessed key can be confirmed")
	}
}

func TestLabelSurvivesItsLastRow(t *testing.T) {
	nodes := newNodeSpec("Place", newCSVSpec(t, "id,kind", "1,City", "2,Country"))
	nodes.LabelColumn = "kind"
	s := openGraph(t, []NodeSpec{nodes}, newRelSpec("IN", "City", "Country", newCSVSpec(t, "src,dst", "1,2")))
	writeFile(t, nodes.Source.Path, "id,kind\n1,City\n2,City\n")
	next := must.Get(s.Refresh(t.Context()))
	t.Cleanup(next.Release)
	assertEqual(t, "labels", next.Labels(), s.Labels())
	assertEqual(t, "fraction", next.Nodes[0].LabelFraction("Country"), 0)
	assertEdges(t, newTestReader(t, next), next.Rels[0])
}
