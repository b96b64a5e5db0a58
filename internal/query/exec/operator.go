package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// operatorBase is embedded in every operator. It holds the operator's position in its workerPipeline, and its output batch.
type operatorBase struct {
	*workerPipeline
	run              *queryRun
	stepIndex        int
	step             *plan.Step // nil for the sink
	costPerRowNanos  float64
	splitGranularity int // an input batch is split in multiples of this many rows
	ordered          bool
	inputVars        []ir.Var // the variables of the input batches
	passThroughVars  []ir.Var // the input variables that are also output
	profile          *profileCounters

	out            vector.Batch
	columns        []vector.Vector // storage for passThroughVars
	multiplicities []int64
	nonZero        nonZeroSelector
}

func newOperator(s *operatorBase) operator {
	switch op := s.step.Op.(type) {
	case *plan.Scan:
		return newScan(s, op)
	case *plan.Seek:
		return newSeek(s, op)
	case *plan.EdgeScan:
		return newEdgeScan(s, op)
	case *plan.Reduce:
		return newReduce(s, op)
	case *plan.EndpointFilter:
		return newEndpointFilter(s, op)
	case *plan.Expand:
		return newExpand(s, op)
	case *plan.ExpandInto:
		return newExpandInto(s, op)
	case *plan.Intersect:
		return newIntersect(s, op)
	case *plan.Degree:
		return newDegreeOperator(s, op)
	case *plan.VarLengthExpand:
		return newVarLengthExpand(s, &op.PathSearch, op.End)
	case *plan.VarLengthExpandBFS:
		return newVarLengthExpandBFS(s, op)
	case *plan.ShortestPath:
		return newShortestPath(s, op)
	case *plan.PatternSearch:
		return newPatternSearch(s, op)
	case *plan.Filter:
		return &filter{operatorBase: s, tentative: op.Tentative, predicate: s.compileSelector(op.Predicate)}
	case *plan.Project:
		return &project{operatorBase: s, variable: op.Var, value: s.compileEvaluator(op.Expr)}
	case *plan.ProcedureCall:
		return newProcedureCall(s, op)
	case *plan.Unwind:
		return &unwind{operatorBase: s, op: op, list: s.compileEvaluator(op.List)}
	case *plan.DictionaryEncode:
		return &encode{operatorBase: s, op: op}
	case *plan.ScaleMultiplicity:
		return &scale{operatorBase: s, optional: op.Optional, by: s.compileEvaluator(op.By)}
	case *plan.Flatten:
		return &flatten{operatorBase: s}
	case *plan.MultiplicityToCount:
		return &multiplicityToCount{operatorBase: s, vars: op.Vars}
	case *plan.Aggregate:
		return newHashAggregate(s, op)
	case *plan.Distinct:
		return newDistinct(s, op)
	case *plan.Sort:
		return newSort(s, op)
	case *plan.PartitionedTopKFilter:
		return newPartitionedTopKFilter(s, op)
	case *plan.TopKFilter:
		return newTopKFilter(s, op)
	case *plan.SplitBatches:
		return &splitBatches{operatorBase: s, maxRows: op.MaxRows, view: batchView{batch: s.run.newBatch()}}
	case *plan.Limit:
		return newLimit(s, op)
	case *plan.Apply:
		return newApply(s, op)
	case *plan.Join:
		return newJoin(s, op)
	}
	panic("no operator for a step")
}

func (s *operatorBase) init(wp *workerPipeline, stepIndex int) {
	*s = operatorBase{workerPipeline: wp, run: wp.worker.run, stepIndex: stepIndex, ordered: true, splitGranularity: 1}
	steps := wp.plan.Steps
	if stepIndex > 0 {
		s.inputVars = steps[stepIndex-1].LiveVars
	} else if s.inputVars = wp.plan.Imports; wp.plan.OuterRowID != 0 {
		s.inputVars = append(slices.Clone(s.inputVars), wp.plan.OuterRowID)
	}
	if stepIndex < len(steps) {
		s.step, s.costPerRowNanos, s.ordered = steps[stepIndex], steps[stepIndex].DownstreamCostPerRow, steps[stepIndex].Ordered
		assigned := plan.Assigns(s.step.Op)
		s.passThroughVars = slices.DeleteFunc(slices.Clone(s.step.LiveVars), func(v ir.Var) bool { return slices.Contains(assigned, v) })
		s.out = s.run.newBatch()
	}
	if s.run.isProfiled {
		s.profile = getRunState[profileCounters](s.run, s.step)
	}
}

func (s *operatorBase) newCompiler() *expr.Compiler { return s.worker.newCompiler() }

func (w *worker) newCompiler() *expr.Compiler {
	return &expr.Compiler{Graph: w.run.graph, Env: &w.env, Extern: func(e *ir.Expr) expr.Evaluator { return newExternEvaluator(w, e) }}
}

func (s *operatorBase) compileEvaluator(e *ir.Expr) expr.Evaluator {
	if e == nil {
		return nil
	}
	return s.newCompiler().Evaluator(e)
}

func (s *operatorBase) compileEvaluators(exprs []*ir.Expr) (all []expr.Evaluator) {
	for _, e := range exprs {
		all = append(all, s.compileEvaluator(e))
	}
	return all
}

func (s *operatorBase) compileSelector(e *ir.Expr) expr.Selector {
	if e == nil {
		return nil
	}
	return s.newCompiler().Selector(e)
}

// evaluateAll appends each evaluator's result for b to results.
func evaluateAll(evaluators []expr.Evaluator, b *vector.Batch, results []*vector.Vector) ([]*vector.Vector, error) {
	for _, e := range evaluators {
		result, err := e.Eval(b)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

func (s *operatorBase) isOutputVar(v ir.Var) bool { return slices.Contains(s.step.LiveVars, v) }

// emitBatch pushes s.out to the next step.
func (s *operatorBase) emitBatch() error { return s.pushToStep(s.stepIndex+1, &s.out) }

// passThrough sets s.out to all rows of b, without copying.
func (s *operatorBase) passThrough(b *vector.Batch) {
	for _, v := range s.passThroughVars {
		s.out.Cols[v] = b.Cols[v]
	}
	s.out.Len, s.out.Multiplicities = b.Len, b.Multiplicities
}

// allocateColumns allocates s.columns on first use. Most steps of a wide plan only pass their input through.
func (s *operatorBase) allocateColumns() {
	if s.columns == nil {
		s.columns = make([]vector.Vector, len(s.passThroughVars))
	}
}

// gatherRows sets s.out to the rows of b at the indexes in rows.
func (s *operatorBase) gatherRows(b *vector.Batch, rows []uint32) {
	if b.Len == 1 {
		s.repeatRow(b, 0, len(rows))
		return
	}
	s.allocateColumns()
	for i, v := range s.passThroughVars {
		s.columns[i].Gather(b.Cols[v], rows)
		s.out.Cols[v] = &s.columns[i]
	}
	s.out.Len, s.out.Multiplicities = len(rows), nil
	if b.Multiplicities != nil {
		s.multiplicities = vector.Grow(s.multiplicities, len(rows))
		vector.GatherSlice(s.multiplicities, b.Multiplicities, rows)
		s.out.Multiplicities = s.multiplicities
	}
}

// selectRows is gatherRows for strictly ascending rows.
func (s *operatorBase) selectRows(b *vector.Batch, rows []uint32) {
	if len(rows) == b.Len {
		s.passThrough(b)
	} else {
		s.gatherRows(b, rows)
	}
}

// repeatRow sets s.out to n copies of the given row of b.
func (s *operatorBase) repeatRow(b *vector.Batch, row, count int) {
	s.allocateColumns()
	for i, v := range s.passThroughVars {
		broadcastRow(&s.columns[i], b.Cols[v], row, count)
		s.out.Cols[v] = &s.columns[i]
	}
	s.out.Len, s.out.Multiplicities = count, nil
	if b.Multiplicities != nil {
		s.multiplicities = vector.Grow(s.multiplicities, count)
		vector.Fill(s.multiplicities, b.Multiplicities[row])
		s.out.Multiplicities = s.multiplicities
	}
}

// shouldParallelize reports whether work of costNanos at this step should be split among workers now.
func (s *operatorBase) shouldParallelize(costNanos float64) bool {
	return !s.ordered && s.run.scheduler.shouldParallelize(costNanos)
}

// estimateOutputRowCost estimates the downstream cost of one output row, in nanoseconds.
func (s *operatorBase) estimateOutputRowCost() float64 {
	return 1 + s.bases[s.stepIndex+1].costPerRowNanos
}

// getWorkerOperator returns worker w's instance of the operator of s.
func getWorkerOperator[T operator](s *operatorBase, w *worker) T {
	return s.workerPipeline.getWorkerPipeline(w).operators[s.stepIndex].(T)
}

// getPipelineState returns the state that all workers' instances of step s share. The pipeline's owner, whose operators are
// built before any other worker's, calls create. If release is not nil, it is called with the state when the run ends.
func getPipelineState[T any](s *operatorBase, create func() T, release func(T)) T {
	if state, ok := s.stepStates[s.stepIndex].(T); ok {
		return state
	}
	state := create()
	s.stepStates[s.stepIndex] = state
	if release != nil {
		s.run.releaseAtEnd(releaseFunc(func() { release(state) }))
	}
	return state
}

// forEachBatch calls process for items 0 to count-1, one batch at a time, with the current worker's instance of the operator.
// It splits the remaining items among the workers as soon as shouldParallelize allows.
func forEachBatch[T operator](s *operatorBase, count int, costPerItemNanos float64, process func(o T, from, to int) error) error {
	size := s.run.batchSize
	for start := 0; start < count; start += size {
		if costNanos := float64(count-start) * costPerItemNanos; count-start > size && s.shouldParallelize(costNanos) {
			return s.worker.parallelFor(count-start, costNanos, func(w *worker, from, to int) error {
				local := &s.workerPipeline.getWorkerPipeline(w).bases[s.stepIndex]
				return local.runProfiled(s.stepIndex, func() error {
					return forEachBatch(local, to-from, costPerItemNanos, func(o T, a, b int) error {
						return process(o, start+from+a, start+from+b)
					})
				})
			})
		}
		if err := s.checkStopped(s.stepIndex); err != nil {
			return err
		}
		if err := process(s.operators[s.stepIndex].(T), start, min(start+size, count)); err != nil {
			return err
		}
	}
	return nil
}

// minChargedBytes is the size from which temporary values are charged to the query.
const minChargedBytes = 1 << 20

func (s *operatorBase) withReservedMemory(bytes int64, consumer string, callback func() error) error {
	if bytes < minChargedBytes {
		return callback()
	}
	if err := s.run.memory.Grow(bytes, consumer); err != nil {
		return err
	}
	defer s.run.memory.Shrink(bytes)
	return callback()
}

// getEstimatedRows returns the estimated output row count for one execution of the pipeline, capped for use in preallocation.
func (s *operatorBase) getEstimatedRows() int {
	if s.plan.OuterRowID != 0 {
		return int(min(s.step.Rows, 4*plan.BatchSize))
	}
	return int(min(s.step.Rows, 1<<22))
}
