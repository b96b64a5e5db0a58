package expr

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// lookupEvaluator evaluates Property and HasLabel.
type lookupEvaluator struct {
	evaluatorBase
	graph   *graph.Snapshot
	subject Evaluator
	typed   *elementReader    // for a subject of Nodes or Rels
	boxed   [2]*elementReader // for the nodes and the relationships among boxed values

	shared bool // other lookups use typed too, so its results must be copied

	component func(value.Value) int64 // if the subject is temporal, and the property an integer
	days      value.DayMemo
}

func (c *Compiler) compileLookup(e *ir.Expr) Evaluator {
	if isDayCount(e) {
		return &dayCountEvaluator{operands: c.compileOperands(e.Args[0].Args)}
	}
	k := &lookupEvaluator{evaluatorBase: c.newBase(e), graph: c.Graph, subject: c.Evaluator(e.Args[0])}
	if kind := e.Args[0].Type.Kind; isTemporal(kind) && e.Op == ir.Property && e.Type.Kind == value.Int {
		k.component = value.IntComponent(kind, e.Name)
		allowTicks(k.subject)
	} else if subject := e.Args[0]; c.readers != nil && subject.Op == ir.Read && (kind == value.Node || kind == value.Rel) {
		key := readerKey{e.Op, subject.Var, e.Name}
		if c.readers[key] == nil {
			c.readers[key] = k.newElementReader(subject.Type)
		}
		k.typed, k.shared = c.readers[key], true
	}
	return k
}

// readerKey identifies the lookups in a large expression that can share one reader, which is much larger than their results.
type readerKey struct {
	op      ir.Op
	subject ir.Var
	name    string
}

func isTemporal(kind value.Kind) bool { return kind.IsInstant() || kind == value.Duration }

// elementReader reads one property or label of nodes, or of relationships.
type elementReader struct {
	read func(*graph.Reader, *vector.Vector) (*vector.Vector, error)
	rows []uint32
	ids  vector.Vector
}

func (k *lookupEvaluator) newElementReader(t value.Type) *elementReader {
	if k.e.Op == ir.HasLabel {
		return &elementReader{read: k.graph.NewLabelTest(t, k.e.Name).Test}
	}
	return &elementReader{read: k.graph.NewFetcher(t, k.e.Name).Fetch}
}

func (k *lookupEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	subject, err := k.subject.Eval(b)
	if err != nil {
		return nil, err
	}
	var v *vector.Vector
	switch {
	case subject.PhysicalType == vector.Nodes || subject.PhysicalType == vector.Rels:
		v, err = k.lookupIDs(subject)
	case subject.PhysicalType == vector.Ticks && !subject.Const && k.component != nil:
		if v = k.lookupTicks(subject); slices.Contains(v.Ints, value.ComponentOverflow) {
			v, err = k.lookupValues(subject)
		}
	default:
		v, err = k.lookupValues(subject)
	}
	return v, errs.WithPosition(err, k.e.Pos)
}

func (k *lookupEvaluator) lookupIDs(ids *vector.Vector) (*vector.Vector, error) {
	if k.typed == nil {
		k.typed = k.newElementReader(k.e.Args[0].Type)
	}
	n, singleRow := ids.Len, &k.typed.ids
	if ids.Const {
		singleRow.View(ids, 0, 1)
		singleRow.Const, ids = false, singleRow
	}
	v, err := k.typed.read(k.env.Reader, ids)
	if err != nil {
		return nil, err
	}
	if v = v.As(k.e.Type, &k.out); k.shared && v != &k.out {
		k.out.Reset(v.PhysicalType, 0)
		k.out.Append(v)
		v = &k.out
	}
	if ids == singleRow {
		k.out.View(v, 0, 1)
		return broadcast(&k.out, n), nil
	}
	return v, nil
}

func (k *lookupEvaluator) lookupTicks(subject *vector.Vector) *vector.Vector {
	k.out.Reset(vector.Ints, subject.Len)
	subject.Scale.Components(k.out.Ints, subject.Ints[:subject.Len], k.e.Name, &k.days)
	k.out.Nulls = subject.Nulls
	return &k.out
}

func (k *lookupEvaluator) lookupValues(subject *vector.Vector) (*vector.Vector, error) {
	k.out.ResetFor(k.e.Type, subject.StoredLen())
	for _, reader := range k.boxed {
		if reader != nil {
			reader.rows = reader.rows[:0]
		}
	}
	results := k.out.BoxingBuffer(&k.env.boxes[1])
	for i, x := range subject.BoxRows(k.out.Len, &k.env.boxes[0]) {
		var err error
		if x.Kind() == value.Node || x.Kind() == value.Rel {
			reader := k.getBoxedReader(x.Kind())
			reader.rows, results[i] = append(reader.rows, uint32(i)), value.Value{}
		} else if results[i], err = k.lookupValue(x); err != nil {
			return nil, err
		}
	}
	k.out.SetAll(results)
	for _, reader := range k.boxed {
		if reader == nil || len(reader.rows) == 0 {
			continue
		}
		reader.ids.ResetFor(value.Of(subject.Value(int(reader.rows[0])).Kind()), len(reader.rows))
		for j, row := range reader.rows {
			reader.ids.Set(j, subject.Value(int(row)))
		}
		v, err := reader.read(k.env.Reader, &reader.ids)
		if err != nil {
			return nil, err
		}
		k.out.Scatter(v, reader.rows)
	}
	return broadcast(&k.out, subject.Len), nil
}

func (k *lookupEvaluator) getBoxedReader(kind value.Kind) *elementReader {
	reader := &k.boxed[boolToInt(kind == value.Rel)]
	if *reader == nil {
		t := value.Type{Kind: kind, Tables: k.graph.AllNodes()}
		if kind == value.Rel {
			t.Tables = k.graph.AllRels()
		}
		*reader = k.newElementReader(t)
	}
	return *reader
}

// lookupValue returns the property of x, which is neither a node nor a relationship.
func (k *lookupEvaluator) lookupValue(x value.Value) (value.Value, error) {
	switch kind := x.Kind(); {
	case kind == value.Null:
		return x, nil
	case k.e.Op == ir.HasLabel:
		return x, newKindError(k.e.Pos, "a node or a relationship before :"+k.e.Name, x)
	case kind == value.Map:
		return x.Get(k.e.Name), nil
	case kind.HasComponents():
		if k.component != nil {
			if number := k.component(x); number != value.ComponentOverflow {
				return value.OfInt(number), nil
			}
		}
		return value.Component(x, k.e.Name)
	default:
		return x, newKindError(k.e.Pos, "a node, a relationship, a map or a temporal value before ."+k.e.Name, x)
	}
}

// subscriptEvaluator evaluates Item and Range.
type subscriptEvaluator struct {
	evaluatorBase
	operands
}

func (k *subscriptEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	n, err := k.evalArgs(b)
	if err != nil {
		return nil, err
	}
	k.out.ResetFor(k.e.Type, n)
	xs := k.args[0].BoxRows(n, &k.env.boxes[0])
	subscript := k.args[1]
	if k.e.Op == ir.Item && subscript.Const && subscript.Value(0).Kind() == value.Int &&
		k.out.GatherItem(xs, subscript.Value(0).Int(), &k.env.rows) {
		return broadcast(&k.out, b.Len), nil
	}
	indexes, results := k.args[1].BoxRows(n, &k.env.boxes[1]), k.out.BoxingBuffer(&k.env.boxes[2])
	for i, x := range xs {
		switch index := indexes[i]; {
		case k.e.Op == ir.Range:
			if x, err = value.Range(x, index, k.args[2].Value(i)); err == nil {
				err = k.env.addWork(estimateWork(x))
			}
		case (x.Kind() == value.Node || x.Kind() == value.Rel) && index.Kind() == value.String:
			x, err = k.env.Graph.Property(x, index.Str())
		default:
			x, err = value.Item(x, index)
		}
		if err != nil {
			return nil, errs.WithPosition(err, k.e.Pos)
		}
		results[i] = x
	}
	k.out.SetAll(results)
	return broadcast(&k.out, b.Len), nil
}
