package graph

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func openMixedGraph(t *testing.T) *Snapshot {
	c := newNodeSpec("C", newTableSpec("id:int kind:text mixed:text", row{5, "A", "m"}, row{6, "K", nil}))
	c.LabelColumn = "kind"
	return openGraph(t,
		[]NodeSpec{
			newNodeSpec("A", newTableSpec("id:int name:text mixed:int", row{1, "a", 1}, row{2, nil, 2})),
			newNodeSpec("B", newTableSpec("id:int name:large day:date", row{3, "c", "2020-02-02"}, row{4, "d", nil})), c,
		},
		newRelSpec("R", "A", "B", newTableSpec("src:int dst:int id:int", row{1, 3, 70}, row{1, 3, nil})),
		newRelSpec("S", "A", "A", newTableSpec("src:int dst:int id:int name:text", row{2, 1, 80, "s"})))
}

// generateBatch returns random entities in a flat, constant or run vector.
func generateBatch(random *rand.Rand, s *Snapshot) (value.Type, *vector.Vector) {
	entity, physicalType := value.Type{Kind: value.Node, Tables: s.AllNodes()}, vector.Nodes
	if random.IntN(3) == 0 {
		entity, physicalType = value.Type{Kind: value.Rel, Tables: s.AllRels()}, vector.Rels
	}
	first := random.IntN(len(entity.Tables))
	entity.Tables = entity.Tables[first : first+1+random.IntN(len(entity.Tables)-first)]
	var all []value.Value
	for _, id := range entity.Tables {
		if physicalType == vector.Rels {
			for row := range uint32(s.Rels[id].Source.Rows()) {
				all = append(all, value.OfRel(value.RelID(id, row)))
			}
			continue
		}
		for position := range s.Nodes[id].Count {
			all = append(all, value.OfNode(s.Nodes[id].Base+position))
		}
	}
	if from := random.IntN(len(all)); physicalType == vector.Nodes && random.IntN(4) == 0 {
		ids := newIDVector(physicalType, all[from:from+1+random.IntN(len(all)-from)]...)
		ids.Sequential = true
		return entity, ids
	}
	if random.IntN(2) == 0 {
		all = append(all, value.Value{})
	}
	picked := make([]value.Value, random.IntN(6)+1)
	for i := range picked {
		picked[i] = all[random.IntN(len(all))]
	}
	ids := newIDVector(physicalType, picked...)
	if random.IntN(5) == 0 {
		ids.SetConst(entity, picked[0], 3)
	}
	return entity, ids
}

func TestBatchesAgreeWithSingleReads(t *testing.T) {
	s := openMixedGraph(t)
	r := newTestReader(t, s)
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		entity, ids := generateBatch(random, s)
		name, label := []string{"id", "name", "mixed", "day", "none"}[random.IntN(5)], []string{"A", "B", "K", "R", "none"}[random.IntN(5)]
		properties, tests, names := make([]value.Value, ids.Len), make([]value.Value, ids.Len), make([]value.Value, ids.Len)
		for i := range ids.Len {
			id := ids.Value(i)
			if id.IsNull() {
				continue
			}
			properties[i], names[i] = must.Get(r.Property(id, name)), value.OfString(must.Get(r.ElementID(id)))
			if entity.Kind == value.Node {
				tests[i] = value.OfBool(slices.Contains(must.Get(r.Labels(id.Node())), label))
			} else {
				tests[i] = value.OfBool(r.RelType(id.Rel()) == label)
			}
		}
		assertEqual(t, "element IDs", formatVector(must.Get(s.NewElementIDEncoder(entity).Encode(r, ids))), value.OfList(names).String())
		fetched := must.Get(s.NewFetcher(entity, name).Fetch(r, ids))
		result, _ := s.PropertyType(entity, name)
		assertEqual(t, "physical type of "+name, fetched.PhysicalType, vector.PhysicalTypeOf(result))
		assertEqual(t, name+" of "+formatVector(ids), formatVector(fetched), value.OfList(properties).String())
		assertEqual(t, label+" on "+formatVector(ids), formatVector(must.Get(s.NewLabelTest(entity, label).Test(r, ids))),
			value.OfList(tests).String())
	}
}

func TestMixedFetchDoesNotAllocate(t *testing.T) {
	s := openMixedGraph(t)
	r := newTestReader(t, s)
	f := s.NewFetcher(value.Type{Kind: value.Node, Tables: s.AllNodes()}, "name")
	ids := newIDVector(vector.Nodes, value.OfNode(3), value.OfNode(0), value.Value{}, value.OfNode(5), value.OfNode(2))
	assertEqual(t, "names", formatVector(must.Get(f.Fetch(r, ids))), "['d', 'a', null, null, 'c']")
	assertEqual(t, "allocations", testing.AllocsPerRun(20, func() { must.Get(f.Fetch(r, ids)) }), 0)
}

func TestEntities(t *testing.T) {
	s := openMixedGraph(t)
	r := newTestReader(t, s)
	assertEqual(t, "properties", must.Get(r.Properties(value.OfNode(1))).String(), "{id: 2, mixed: 2}")
	var ids []string
	for _, entity := range []value.Value{value.OfNode(2), value.OfRel(value.RelID(0, 0)), value.OfRel(value.RelID(0, 1))} {
		ids = append(ids, must.Get(r.ElementID(entity)))
	}
	assertEqual(t, "element ids", fmt.Sprint(ids), "[B:3 R(A:1,B:3,0) R(A:1,B:3,1)]")
}

func newIDVector(physicalType vector.PhysicalType, ids ...value.Value) *vector.Vector {
	v := new(vector.Vector)
	v.Reset(physicalType, len(ids))
	for i, id := range ids {
		v.Set(i, id)
	}
	return v
}

func formatVector(v *vector.Vector) string {
	columnScan := make([]value.Value, v.Len)
	for i := range columnScan {
		columnScan[i] = v.Value(i)
	}
	return value.OfList(columnScan).String()
}
