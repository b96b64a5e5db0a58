package expr

import (
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// variableEvaluator reads a column of the batch.
type variableEvaluator struct {
	e            *ir.Expr
	physicalType vector.PhysicalType
	converted    *vector.Vector
}

func (r *variableEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	v := b.Cols[r.e.Var]
	if v.PhysicalType == r.physicalType && v.PhysicalType != vector.Ticks {
		return v, nil
	}
	if r.converted == nil {
		r.converted = &vector.Vector{}
	}
	return v.As(r.e.Type, r.converted), nil
}

// constantEvaluator evaluates an expression that reads no variable: once per run, when a row first needs it.
type constantEvaluator struct {
	evaluatorBase
	runStamp
	literal   value.Value
	inner     Evaluator // nil for a literal or a parameter
	singleRow vector.Batch
}

func (k *constantEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	if !k.isCurrent(k.env) {
		x := k.literal
		if k.e.Op == ir.Param {
			x = k.env.Params[k.e.Index]
		} else if k.inner != nil {
			k.singleRow = vector.Batch{Len: 1, Cols: b.Cols}
			v, err := k.inner.Eval(&k.singleRow)
			if err != nil {
				return nil, err
			}
			x = v.Value(0)
		}
		k.out.SetConst(k.e.Type, x, b.Len)
		k.stampRun(k.env)
	}
	k.out.Len = b.Len
	return &k.out, nil
}

// castEvaluator narrows its operand's type.
type castEvaluator struct {
	e       *ir.Expr
	operand Evaluator
	out     vector.Vector
}

func (k *castEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	v, err := k.operand.Eval(b)
	if err != nil {
		return nil, err
	}
	if v.PhysicalType == vector.Boxed || k.e.Args[0].Type.Kind != k.e.Type.Kind {
		for i := range v.StoredLen() {
			if err := checkKind(v.Value(i), &k.e.Type, k.e.Pos); err != nil {
				return nil, err
			}
		}
	}
	return v.As(k.e.Type, &k.out), nil
}

func checkKind(x value.Value, t *value.Type, pos errs.Pos) error {
	switch {
	case x.IsNull() || t.Kind == value.Any:
		return nil
	case x.Kind() != t.Kind:
		return newKindError(pos, t.Kind.String(), x)
	case t.Kind == value.List && t.Elem.Kind != value.Any:
		for i := range x.Len() {
			if err := checkKind(x.At(i), t.Elem, pos); err != nil {
				return err
			}
		}
	}
	return nil
}

func newKindError(pos errs.Pos, expected string, x value.Value) error {
	return errs.At(pos, errs.Type, "expected %s but got %s", expected, x.Kind())
}
