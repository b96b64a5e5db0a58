package exec

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// apply runs a correlated subquery for each input batch. It streams the results, unless row order matters or bindings repeat:
// then it buffers those of one batch and emits them by outer row.
type apply struct {
	*operatorBase
	op         *plan.Apply
	parts      []*pipeline
	resultVars []ir.Var
	outerBatch *vector.Batch
	isBuffered bool
	buffer     rowBuffer
	output     joinOutput
	rows       []uint32

	bindings      *bindingTable // nil unless op has Keys
	bufferedParts []*pipeline
}

func newApply(s *operatorBase, op *plan.Apply) *apply {
	o := &apply{operatorBase: s, op: op, resultVars: op.Parts[0].Out, isBuffered: s.ordered && op.Parts[0].OuterRowID != 0}
	o.output = joinOutput{base: s, streamedVars: s.passThroughVars, bufferedVars: o.resultVars}
	if op.Keys != nil {
		o.bindings = newBindingTable(s.run, op.Keys)
	}
	return o
}

func (o *apply) release() { o.buffer.release() }

func (o *apply) newSink(s *operatorBase) operator {
	return &applySink{operatorBase: s, parent: o}
}

func (o *apply) push(b *vector.Batch) error {
	if o.bindings != nil && b.Len > 1 {
		o.bindings.clear()
		bindings, distinctRows, err := o.bindings.insertBindings(b, o.op.Parts[0].Imports)
		if err != nil {
			return err
		}
		if 2*distinctRows.Len <= b.Len {
			return o.runBuffered(b, distinctRows, bindings)
		}
	}
	if o.isBuffered {
		return o.runBuffered(b, b, nil)
	}
	o.outerBatch = b
	for i, part := range o.op.Parts {
		if i == len(o.parts) {
			o.parts = append(o.parts, newPipeline(o.worker, part, o.newSink))
		}
		if err := o.parts[i].execute(b); err != nil {
			if o.op.Optional {
				_, _ = o.parts[i].mergeCounts() // resets the sinks, since a pipeline that LIMIT stopped may run again
			}
			return err
		}
	}
	if !o.op.Optional {
		return nil
	}
	counts, err := o.parts[0].mergeCounts()
	for row := 0; row < len(counts) && err == nil; row++ {
		if counts[row] == 0 {
			err = o.output.appendMatches(b, row, &o.buffer, vector.NoRow)
		}
	}
	if err != nil {
		return err
	}
	return o.output.flush(b, &o.buffer)
}

// runBuffered runs the parts for input, and joins row i of b to the results for row inputRows[i] of input.
// inputRows is nil if input is b.
func (o *apply) runBuffered(b, input *vector.Batch, inputRows []uint32) error {
	o.buffer.reset(o.run, "A subquery")
	for i, part := range o.op.Parts {
		if i == len(o.bufferedParts) {
			o.bufferedParts = append(o.bufferedParts, newPipeline(o.worker, part, func(s *operatorBase) operator {
				return &collectSink{operatorBase: s, buffer: &o.buffer}
			}))
		}
		if err := o.bufferedParts[i].execute(input); err != nil {
			return err
		}
	}
	if err := o.buffer.buildIndex(o.run.ctx, input.Len); err != nil {
		return err
	}
	for row := range b.Len {
		inputRow := uint32(row)
		if inputRows != nil {
			inputRow = inputRows[row]
		}
		rows := o.buffer.getBucketRows(inputRow)
		if len(rows) == 0 && o.op.Optional {
			rows = []uint32{vector.NoRow}
		}
		if err := o.output.appendMatches(b, row, &o.buffer, rows...); err != nil {
			return err
		}
	}
	return o.output.flush(b, &o.buffer)
}

// applySink is the sink of a streaming apply. It pushes rows into the current worker's operators of the enclosing pipeline.
type applySink struct {
	countSink
	parent *apply
}

func (j *applySink) push(b *vector.Batch) error {
	if j.parent.op.Optional {
		if err := j.countSink.push(&vector.Batch{Len: b.Len, Cols: b.Cols}); err != nil {
			return err
		}
	}
	o := getWorkerOperator[*apply](j.parent.operatorBase, j.worker)
	o.gatherRows(j.parent.outerBatch, j.getOuterRowIDs(b, &o.rows))
	for _, v := range o.resultVars {
		o.out.Cols[v] = b.Cols[v]
	}
	if err := o.scaleMultiplicities(b.Multiplicities); err != nil {
		return err
	}
	return o.emitBatch()
}
