package expr

import (
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// callEvaluator evaluates Apply.
type callEvaluator struct {
	evaluatorBase
	operands
	memory reservation
}

func (k *callEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	n, err := k.evalArgs(b)
	if err != nil {
		return nil, err
	}
	return k.applyFunction(b.Len, n)
}

// applyFunction computes n rows from args, for a batch of rowCount rows.
func (k *callEvaluator) applyFunction(rowCount, n int) (_ *vector.Vector, err error) {
	if k.e.Func.Volatile {
		n = rowCount
	}
	if err = k.e.Func.Eval(&k.env.Env, k.args, n, k.e.Type, &k.out); err == nil {
		err = k.chargeResult()
	}
	return broadcast(&k.out, rowCount), errs.WithPosition(err, k.e.Pos)
}

// chargeResult reserves the result's payload, minus that of the arguments, whose memory it may share.
func (k *callEvaluator) chargeResult() error {
	bytes := k.out.PayloadBytes()
	for i := 0; i < len(k.args) && bytes >= reservationGranularity; i++ {
		bytes -= k.args[i].PayloadBytes()
	}
	if bytes < reservationGranularity && k.memory.reservedBytes == 0 {
		return nil
	}
	return k.memory.resize(k.env, max(bytes, 0), k.e.Func.Name+"()")
}

// collectionEvaluator evaluates MakeList and MakeMap.
type collectionEvaluator struct {
	evaluatorBase
	operands
	memory reservation
}

func buildCollection(e *ir.Expr, items []value.Value, arena *vector.Arena) (x value.Value, err error) {
	if e.Op == ir.MakeMap {
		x = arena.Map(e.Names, items)
	} else {
		x = value.OfList(items)
	}
	return x, value.CheckNesting(x)
}

func (k *collectionEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	if err := k.memory.resize(k.env, int64(b.Len)*int64(len(k.args))*value.SizeBytes, "a list or map"); err != nil {
		return nil, errs.WithPosition(err, k.e.Pos)
	}
	n, err := k.evalArgs(b)
	if err != nil {
		return nil, err
	}
	return k.buildRows(b, n)
}

// buildRows makes n rows from args.
func (k *collectionEvaluator) buildRows(b *vector.Batch, n int) (_ *vector.Vector, err error) {
	width := len(k.args)
	k.out.Reset(vector.Boxed, n)
	items := k.env.Arena.Values(n * width)
	for j, arg := range k.args {
		for i, x := range arg.BoxRows(n, &k.env.boxes[0]) {
			items[i*width+j] = x
		}
		if err := k.env.addWork(n); err != nil {
			return nil, err
		}
	}
	for i := range n {
		if k.out.Values[i], err = buildCollection(k.e, items[i*width:][:width:width], &k.env.Arena); err != nil {
			return nil, errs.WithPosition(err, k.e.Pos)
		}
	}
	return broadcast(&k.out, b.Len), nil
}

// pathEvaluator evaluates MakePath.
type pathEvaluator struct {
	evaluatorBase
	operands
	memory reservation
}

func (k *pathEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	n, err := k.evalArgs(b)
	if err != nil {
		return nil, err
	}
	k.out.Reset(vector.Boxed, n)
	var bytes int64
	for i := range n {
		length, ok := k.countRelationships(i)
		if !ok {
			k.out.Values[i] = value.Value{}
			continue
		}
		if len(k.args) == 3 && k.args[1].PhysicalType == vector.Boxed && k.args[1].Value(i).Kind() == value.Path {
			k.out.Values[i] = k.args[1].Value(i) // a single variable-length relationship is the entire path
			continue
		}
		bytes += int64(length) * (4 + 8)
		if err := k.memory.grow(k.env, bytes, "a path"); err != nil {
			return nil, errs.WithPosition(err, k.e.Pos)
		}
		k.out.Values[i] = k.buildPath(i, length)
	}
	return broadcast(&k.out, b.Len), k.memory.resize(k.env, bytes, "a path")
}

// countRelationships returns the length of row's path, or false if a part of it is null.
func (k *pathEvaluator) countRelationships(row int) (length int, ok bool) {
	for _, arg := range k.args {
		switch x := arg.Value(row); x.Kind() {
		case value.Null:
			return 0, false
		case value.Rel:
			length++
		case value.Path:
			_, rels := x.Path()
			length += len(rels)
		}
	}
	return length, true
}

func (k *pathEvaluator) buildPath(row, length int) value.Value {
	nodes, rels := k.env.nodes.Allocate(length + 1)[:0], k.env.rels.Allocate(length)[:0]
	nodes = append(nodes, k.args[0].Value(row).Node())
	for j := 1; j < len(k.args); j += 2 {
		if hop := k.args[j].Value(row); hop.Kind() == value.Rel {
			nodes, rels = append(nodes, k.args[j+1].Value(row).Node()), append(rels, hop.Rel())
		} else {
			chainNodes, chainRels := hop.Path()
			nodes, rels = append(nodes, chainNodes[1:]...), append(rels, chainRels...)
		}
	}
	trail := &k.env.trails.Allocate(1)[0]
	trail.Nodes, trail.Rels = nodes, rels
	return trail.Path()
}
