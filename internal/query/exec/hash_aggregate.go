package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/compute/aggregate"
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func splitKeys(keys []plan.Key) (vars []ir.Var, specs []hashtable.Spec) {
	for _, key := range keys {
		vars, specs = append(vars, key.Var), append(specs, key.Spec)
	}
	return vars, specs
}

type hashAggregate struct {
	*operatorBase
	op         *plan.Aggregate
	grouping   *aggregate.Grouping
	keyVars    []ir.Var
	resultVars []ir.Var // the variables of a partition's columns
	calls      [][]expr.Evaluator

	keys, payload   []*vector.Vector
	args            [][]*vector.Vector
	views, selected vector.Vectors
	correlated      []vector.Vector
	rows            []uint32
	flat            vector.Vector
}

func newHashAggregate(s *operatorBase, op *plan.Aggregate) *hashAggregate {
	o := &hashAggregate{
		operatorBase: s, op: op, args: make([][]*vector.Vector, len(op.Calls)),
		correlated: make([]vector.Vector, len(op.CorrelatedVars)),
	}
	spec := aggregate.Spec{EstimatedGroups: s.getEstimatedRows(), IsUnordered: !s.ordered}
	if s.stepIndex > 0 {
		spec.EstimatedRows = s.bases[s.stepIndex-1].getEstimatedRows()
	}
	o.keyVars, spec.Keys = splitKeys(op.Keys)
	o.resultVars = slices.Concat(o.keyVars, op.Carried)
	for _, v := range op.Carried {
		spec.Carried = append(spec.Carried, s.run.getVarType(v))
	}
	for _, c := range op.Calls {
		call := aggregate.Call{Func: c.Func, Result: s.run.getVarType(c.Var), Distinct: c.Distinct, Pos: c.Pos}
		if op.IsPartial {
			call.Result = value.Of(value.Int)
		}
		for _, arg := range c.Args {
			call.Args = append(call.Args, arg.Type)
		}
		if len(c.Args) > 0 && c.Args[0].Type.Kind == value.Node {
			call.Lo, call.Span = plan.Span(s.run.graph, c.Args[0].Type.Tables)
		} else if len(c.Args) > 0 && c.Args[0].Op == ir.Read {
			call.Span = op.DictionarySizes[c.Args[0].Var]
		}
		call.FirstArgID = 1 + slices.IndexFunc(op.Calls, func(other ir.AggregateCall) bool {
			return len(c.Args) > 0 && len(other.Args) > 0 && expr.IsSameValue(c.Args[0], other.Args[0])
		})
		spec.Calls = append(spec.Calls, call)
		o.calls, o.resultVars = append(o.calls, s.compileEvaluators(c.Args)), append(o.resultVars, c.Var)
	}
	o.grouping = getPipelineState(s,
		func() *aggregate.Grouping { return aggregate.NewGrouping(spec, len(s.workerPipelines)) },
		func(grouping *aggregate.Grouping) { grouping.Reset(nil) })
	return o
}

func (o *hashAggregate) open() error {
	o.grouping.Reset(o.run.memory)
	if !o.op.EmitsEmptyGroups {
		return nil
	}
	return o.grouping.CreateGroups(o.input.Len, appendColumns(&o.input, o.keyVars, o.keys[:0]), nil)
}

func (o *hashAggregate) push(b *vector.Batch) (err error) {
	for i, call := range o.calls {
		if o.args[i], err = evaluateAll(call, b, o.args[i][:0]); err != nil {
			return err
		}
	}
	o.keys, o.payload = appendColumns(b, o.keyVars, o.keys[:0]), appendColumns(b, o.op.Carried, o.payload[:0])
	return o.grouping.Add(o.workerIndex, b.Len, o.keys, o.payload, o.args, b.Multiplicities)
}

func (o *hashAggregate) finish() error {
	partitionCount, err := o.grouping.Finish(o.run.ctx)
	if err != nil {
		return err
	}
	if partitionCount > 1 && o.shouldParallelize(minSpawnCostNanos) {
		return o.worker.parallelFor(partitionCount, float64(partitionCount)*minParallelCostNanos, func(w *worker, from, to int) error {
			return getWorkerOperator[*hashAggregate](o.operatorBase, w).emitPartitions(from, to)
		})
	}
	return o.emitPartitions(0, partitionCount)
}

func (o *hashAggregate) emitPartitions(from, to int) error {
	for partition := from; partition < to; partition++ {
		n, columns, err := o.grouping.FinishPart(partition)
		if err == nil {
			err = forEachBatch(o.operatorBase, n, o.estimateOutputRowCost(), func(o *hashAggregate, from, to int) error {
				return o.emitGroups(o.views.View(columns, from, to), to-from)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *hashAggregate) emitGroups(columns []*vector.Vector, n int) error {
	o.out.Len, o.out.Multiplicities = n, nil
	if o.op.IsPartial {
		o.multiplicities = append(o.multiplicities[:0], columns[len(columns)-1].Flatten(&o.flat).Ints[:n]...)
		rows := o.nonZero.selectRows(o.multiplicities)
		if o.out.Multiplicities = compactItems(o.multiplicities, rows); len(rows) < n {
			columns, o.out.Len = o.selected.Gather(columns, rows), len(rows)
		}
	}
	for i, v := range o.resultVars {
		o.out.Cols[v] = columns[i]
	}
	for i, v := range o.op.CorrelatedVars {
		if o.plan.OuterRowID == 0 {
			broadcastRow(&o.correlated[i], o.input.Cols[v], 0, o.out.Len)
		} else {
			o.correlated[i].Gather(o.input.Cols[v], flattenIDs(columns[0], &o.rows))
		}
		o.out.Cols[v] = &o.correlated[i]
	}
	return o.emitBatch()
}
