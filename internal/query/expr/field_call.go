package expr

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// maxFields exceeds the number of fields that any temporal constructor accepts.
const maxFields = 16

// fieldCallEvaluator evaluates a call such as date({year: y, month: m, day: 1}). It builds the maps only as a fallback.
type fieldCallEvaluator struct {
	callEvaluator
	entries          collectionEvaluator
	columns, repeats [][]int64
}

func isFieldCall(e *ir.Expr) bool {
	return e.Func.SupportsFields() && len(e.Args) == 1 && e.Args[0].Op == ir.MakeMap && len(e.Args[0].Args) <= maxFields &&
		!slices.ContainsFunc(e.Args[0].Args, func(field *ir.Expr) bool { return field.Type.Kind != value.Int })
}

func (c *Compiler) compileFieldCall(e *ir.Expr) Evaluator {
	entries := e.Args[0]
	return &fieldCallEvaluator{
		evaluatorBase: c.newBase(e), args: make([]*vector.Vector, 1),
		entries: collectionEvaluator{evaluatorBase: c.newBase(entries), operands: c.compileOperands(entries.Args)},
		columns: make([][]int64, len(entries.Args)), repeats: make([][]int64, len(entries.Args)),
	}
}

func (k *fieldCallEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	n, err := k.entries.evalArgs(b)
	if err != nil {
		return nil, err
	}
	fields := k.entries.args
	for i, field := range fields {
		k.columns[i] = broadcastSlice(field.Ints, n, &k.repeats[i])
	}
	k.out.ResetFor(k.e.Type, n)
	if n > 1 && !slices.ContainsFunc(fields, isConstNull) && k.e.Func.EvalFields(k.entries.e.Names, k.columns, &k.out) {
		k.out.InheritNulls(fields...)
		return &k.out, nil
	}
	if k.args[0], err = k.entries.buildRows(b, n); err != nil {
		return nil, err
	}
	return k.applyFunction(b.Len, n)
}
