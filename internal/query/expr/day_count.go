package expr

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// dayCountEvaluator evaluates duration.inDays(from, to).days for two dates by subtraction, without building durations.
type dayCountEvaluator struct {
	operands
	flat [2]vector.Vector
	out  vector.Vector
}

func isDayCount(e *ir.Expr) bool {
	call := e.Args[0]
	return e.Op == ir.Property && e.Name == "days" && call.Op == ir.Apply && call.Func.Name == "duration.inDays" &&
		call.Args[0].Type.Kind == value.Date && call.Args[1].Type.Kind == value.Date
}

func (k *dayCountEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	if _, err := k.evalArgs(b); err != nil {
		return nil, err
	}
	from, to := k.args[0].Flatten(&k.flat[0]), k.args[1].Flatten(&k.flat[1])
	k.out.Reset(vector.Ints, b.Len)
	for i := range k.out.Ints {
		k.out.Ints[i] = to.Ints[i] - from.Ints[i]
	}
	k.out.InheritNulls(from, to)
	return &k.out, nil
}
