package graph

import (
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// LabelTest evaluates whether nodes have a label, or relationships a type. It is not safe for concurrent use.
type LabelTest struct {
	entity value.Type
	// always is true, by table, if all its rows match. spans lists the node tables in which any row does.
	always   []bool
	spans    []labelSpan
	rowTypes []rowTypeTest
	// isVirtualType means that virtual relationships match.
	isVirtualType bool
	uniform       bool // every possible node gets the same answer

	ids, out vector.Vector
}

type labelSpan struct {
	base, count uint32
	rows        *labelRows // nil if all have the label
}

// NewLabelTest returns a test for entities of a node or relationship type.
func (s *Snapshot) NewLabelTest(entity value.Type, label string) *LabelTest {
	t := &LabelTest{entity: entity, always: make([]bool, max(len(s.Nodes), len(s.Rels))), isVirtualType: label == virtualRelType}
	always, sometimes := s.WithLabel(label)
	if entity.Kind == value.Rel {
		always, sometimes, t.rowTypes = s.WithType(label), s.WithRowType(label), s.newRowTypeTests(label)
	}
	always, sometimes = always.Intersect(entity.Tables), sometimes.Intersect(entity.Tables)
	for _, id := range always {
		t.always[id] = true
	}
	if entity.Kind == value.Node {
		t.uniform = len(sometimes) == 0 && (len(always) == 0 || len(always) == len(entity.Tables))
		for _, id := range always.Union(sometimes) {
			nodes := s.Nodes[id]
			t.spans = append(t.spans, labelSpan{nodes.Base, nodes.Count, nodes.getLabelRows(label)})
		}
	}
	return t
}

// Test returns Bools, null for a null entity. They are valid until the next call.
func (t *LabelTest) Test(_ *Reader, ids *vector.Vector) (*vector.Vector, error) {
	ids = ids.As(t.entity, &t.ids)
	n, nulls := ids.StoredLen(), vector.AnyTrue(ids.Nulls)
	if t.uniform && !nulls && len(t.entity.Tables) > 0 {
		t.out.SetConst(value.Of(value.Bool), value.OfBool(t.always[t.entity.Tables[0]]), ids.Len)
		return &t.out, nil
	}
	t.out.Reset(vector.Bools, n)
	out := t.out.Bools
	if t.entity.Kind == value.Rel {
		for i, rel := range ids.Ints[:n] {
			id, _ := value.SplitRelID(rel)
			out[i] = uint(id) < uint(len(t.always)) && t.always[id] || t.isVirtualType && IsVirtualRel(rel)
		}
		for _, test := range t.rowTypes {
			test.markRels(ids.Ints[:n], out)
		}
	} else {
		clear(out)
		for _, span := range t.spans {
			span.markNodes(ids.IDs[:n], out)
		}
	}
	if nulls {
		copy(t.out.MakeNulls(), ids.Nulls)
	}
	t.out.Const, t.out.Len = ids.Const, ids.Len
	return &t.out, nil
}

func (s labelSpan) markNodes(nodes []uint32, out []bool) {
	out = out[:len(nodes)]
	if s.rows == nil {
		for i, node := range nodes {
			out[i] = out[i] != (node-s.base < s.count) // a node is in one span at most
		}
		return
	}
	codes, has := s.rows.codes, s.rows.getFlagsByCode()
	for i, node := range nodes {
		if position := node - s.base; position < s.count {
			out[i] = has[codes[position]]
		}
	}
}
