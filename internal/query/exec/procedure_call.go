package exec

import (
	"errors"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/query/procedure"
	"github.com/quivergraph/quiver/internal/types/vector"
)

type procedureCall struct {
	*operatorBase
	op               *plan.ProcedureCall
	args             []expr.Evaluator
	isRead           []bool
	views, converted []vector.Vector // by column
}

func newProcedureCall(s *operatorBase, op *plan.ProcedureCall) *procedureCall {
	o := &procedureCall{operatorBase: s, op: op, args: s.compileEvaluators(op.Args)}
	o.views, o.converted = make([]vector.Vector, len(op.Vars)), make([]vector.Vector, len(op.Vars))
	for _, v := range op.Vars {
		o.isRead = append(o.isRead, s.isOutputVar(v))
	}
	return o
}

func (o *procedureCall) push(b *vector.Batch) error {
	r := o.run
	if r.isInline { // a procedure may run for long, and a restart would repeat its side effects
		return ErrInlineLimitExceeded
	}
	args, err := evaluateAll(o.args, b, nil)
	if err != nil {
		return err
	}
	call := procedure.Call{
		Ctx: r.ctx, Threads: r.settings.Threads, Graph: r.graph, Reader: r.reader, Memory: r.memory, Budget: r.settings.Budget,
		Engine: r.settings.EngineState, IsRead: o.isRead,
	}
	for row := range b.Len {
		if err := o.checkStopped(o.stepIndex); err != nil {
			return err
		}
		call.Args = call.Args[:0]
		for _, arg := range args {
			call.Args = append(call.Args, arg.Value(row))
		}
		var downstreamErr error
		call.Sink = func(rowCount int, columns []*vector.Vector) error {
			downstreamErr = forEachBatch(o.operatorBase, rowCount, o.estimateOutputRowCost(), func(o *procedureCall, from, to int) error {
				return o.emitRange(b, row, columns, from, to)
			})
			return downstreamErr
		}
		if err := call.Invoke(o.op.Procedure); downstreamErr != nil {
			return downstreamErr
		} else if errors.Is(err, errs.Argument) || errors.Is(err, errs.Type) || errors.Is(err, errs.UnknownName) {
			return errs.WithPosition(err, o.op.Pos)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// emitRange emits the given row of b with rows from to to-1 of columns.
func (o *procedureCall) emitRange(b *vector.Batch, row int, columns []*vector.Vector, from, to int) error {
	o.repeatRow(b, row, to-from)
	for i, v := range o.op.Vars {
		if o.isRead[i] {
			o.views[i].View(columns[i], from, to)
			o.out.Cols[v] = o.views[i].As(o.run.getVarType(v), &o.converted[i])
		}
	}
	err := o.emitBatch()
	for i := range o.views {
		o.views[i].Release() // a pooled run must not retain the procedure's arrays
	}
	return err
}
