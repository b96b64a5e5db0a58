package expr

import (
	"slices"
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// maxCachedKeySets bounds the key sets that one properties() or keys() call caches.
const maxCachedKeySets = 256

// propertiesEvaluator evaluates properties() or keys() of nodes or relationships, a column at a time.
type propertiesEvaluator struct {
	evaluatorBase
	subject  Evaluator
	names    []string // sorted
	fetchers []*graph.Fetcher
	columns  []*vector.Vector
	present  []bool            // by name, in one row
	changes  []bool            // by row: its keys may differ from the previous row's
	keySets  map[string]keySet // by present
	memory   reservation
}

// keySet is the names of a row's non-null properties.
type keySet struct {
	keys []string
	list value.Value
}

// compileElementFunction compiles the graph-reading functions that have a vectorized form, and returns nil for others.
func (c *Compiler) compileElementFunction(e *ir.Expr) Evaluator {
	if len(e.Args) != 1 || e.Args[0].Type.Kind != value.Node && e.Args[0].Type.Kind != value.Rel {
		return nil
	}
	switch e.Func.Name {
	case "properties", "keys":
		return c.compileProperties(e)
	case "labels":
		return &labelsEvaluator{evaluatorBase: c.newBase(e), graph: c.Graph, subject: c.Evaluator(e.Args[0])}
	case "elementId":
		return &elementIDEvaluator{evaluatorBase: c.newBase(e), subject: c.Evaluator(e.Args[0]),
			namer: c.Graph.NewElementIDEncoder(e.Args[0].Type)}
	}
	return nil
}

// labelsEvaluator evaluates labels(). Adjacent rows with the same labels share a list, and a batch with one list is Const.
type labelsEvaluator struct {
	evaluatorBase
	graph   *graph.Snapshot
	subject Evaluator
}

func (k *labelsEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	nodes, err := k.subject.Eval(b)
	if err != nil {
		return nil, err
	}
	k.out.Reset(vector.Boxed, nodes.StoredLen())
	var t *graph.NodeTable
	var last []string
	var list value.Value
	lists := 0
	for i, id := range nodes.IDs[:k.out.Len] {
		if nodes.Nulls != nil && nodes.Nulls[i] {
			k.out.Values[i], lists = value.Value{}, lists+2
			continue
		}
		if t == nil || id-t.Base >= t.Count {
			t = k.graph.TableOf(id)
		}
		if names := t.LabelsAt(id - t.Base); list.IsNull() || len(names) != len(last) || unsafe.SliceData(names) != unsafe.SliceData(last) {
			items := k.env.Arena.Values(len(names))
			for j, name := range names {
				items[j] = value.OfString(name)
			}
			last, list, lists = names, value.OfList(items), lists+1
		}
		k.out.Values[i] = list
	}
	if lists == 1 {
		k.out.Truncate(1)
	}
	return broadcast(&k.out, b.Len), nil
}

type elementIDEvaluator struct {
	evaluatorBase
	subject Evaluator
	namer   *graph.ElementIDEncoder
}

func (k *elementIDEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	v, err := k.subject.Eval(b)
	if err == nil {
		v, err = k.namer.Encode(k.env.Reader, v)
	}
	return v, errs.WithPosition(err, k.e.Pos)
}

func (c *Compiler) compileProperties(e *ir.Expr) Evaluator {
	k := &propertiesEvaluator{evaluatorBase: c.newBase(e), subject: c.Evaluator(e.Args[0]), keySets: map[string]keySet{}}
	for _, name := range slices.Sorted(slices.Values(c.Graph.PropertyKeys())) {
		if _, found := c.Graph.PropertyType(e.Args[0].Type, name); found {
			k.names, k.fetchers = append(k.names, name), append(k.fetchers, c.Graph.NewFetcher(e.Args[0].Type, name))
		}
	}
	k.columns, k.present = make([]*vector.Vector, len(k.names)), make([]bool, len(k.names))
	return k
}

func (k *propertiesEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	ids, err := k.subject.Eval(b)
	for i := 0; i < len(k.fetchers) && err == nil; i++ {
		k.columns[i], err = k.fetchers[i].Fetch(k.env.Reader, ids)
	}
	if err == nil {
		err = k.memory.resize(k.env, int64(ids.StoredLen()*len(k.names))*value.SizeBytes, k.e.Func.Name+"()")
	}
	if err != nil {
		return nil, errs.WithPosition(err, k.e.Pos)
	}
	k.out.Reset(vector.Boxed, ids.StoredLen())
	if k.e.Type.Kind == value.List && ids.Nulls == nil && !slices.ContainsFunc(k.columns, mayHaveNulls) {
		k.out.Truncate(1) // every row has every key
	}
	k.findChanges()
	var s keySet
	for row := range k.out.Values {
		if k.changes[row] {
			s = k.findKeySet(row)
		}
		switch {
		case ids.Nulls != nil && ids.Nulls[row]:
			k.out.Values[row] = value.Value{}
		case k.e.Type.Kind == value.List:
			k.out.Values[row] = s.list
		default:
			k.out.Values[row] = k.buildMap(row, s.keys)
		}
	}
	return broadcast(&k.out, b.Len), k.env.addWork(k.out.Len * len(k.names))
}

func mayHaveNulls(v *vector.Vector) bool {
	return v.PhysicalType == vector.Boxed || vector.AnyTrue(v.Nulls)
}

func (k *propertiesEvaluator) findChanges() {
	k.changes = vector.Grow(k.changes, k.out.Len)
	clear(k.changes)
	k.changes[0] = true
	changes := vector.FlagBytes(k.changes[1:])
	for _, column := range k.columns {
		switch {
		case column.Const || !mayHaveNulls(column):
		case column.PhysicalType == vector.Boxed:
			for i := range changes {
				changes[i] |= byte(boolToInt(column.Values[i].IsNull() != column.Values[i+1].IsNull()))
			}
		default:
			nulls := vector.FlagBytes(column.Nulls)
			for i := range changes {
				changes[i] |= nulls[i] ^ nulls[i+1]
			}
		}
	}
}

// findKeySet returns the key set of row, and updates k.present.
func (k *propertiesEvaluator) findKeySet(row int) keySet {
	for i, column := range k.columns {
		k.present[i] = !column.IsNull(row)
	}
	if s, known := k.keySets[string(vector.FlagBytes(k.present))]; known {
		return s
	}
	return k.addKeySet()
}

func (k *propertiesEvaluator) buildMap(row int, keys []string) value.Value {
	values := k.env.Arena.Values(len(keys))[:0]
	for i, column := range k.columns {
		if k.present[i] {
			values = append(values, column.Value(row))
		}
	}
	return k.env.Arena.Map(keys, values)
}

func (k *propertiesEvaluator) addKeySet() (s keySet) {
	var items []value.Value
	for i, name := range k.names {
		if k.present[i] {
			s.keys, items = append(s.keys, name), append(items, value.OfString(name))
		}
	}
	if s.list = value.OfList(items); len(k.keySets) == maxCachedKeySets {
		clear(k.keySets)
	}
	k.keySets[string(vector.FlagBytes(k.present))] = s
	return s
}
