package exec

import (
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/vector"
)

type project struct {
	*operatorBase
	variable  ir.Var
	value     expr.Evaluator
	converted vector.Vector
}

func (o *project) push(b *vector.Batch) error {
	result, err := o.value.Eval(b)
	if err != nil {
		return err
	}
	o.passThrough(b)
	o.out.Cols[o.variable] = result.As(o.run.getVarType(o.variable), &o.converted)
	if result.PhysicalType != vector.Boxed {
		return o.emitBatch()
	}
	return o.withReservedMemory(result.PayloadBytes(), "A list or map", o.emitBatch)
}
