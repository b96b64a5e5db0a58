package exec

import (
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// subquery evaluates EXISTS, COUNT or COLLECT by running its plan once for each batch of outer rows.
type subquery struct {
	*plan.Extern
	worker       *worker
	expr         *ir.Expr
	pipeline     *pipeline
	buffer       rowBuffer
	args         vector.Batch
	argsView     batchView
	counts       []int64
	materialized *materializedCounts // nil unless it has a decorrelated plan
	decorrelated *pipeline
	memo         *countMemo // nil unless it has Keys
	ids          []uint32
	result       vector.Vector
}

func newExternEvaluator(w *worker, e *ir.Expr) expr.Evaluator {
	extern := w.run.plan.Externs[e.Index]
	if extern.Kind == plan.Disjoint {
		return &relUniquenessCheck{hops: e.Args}
	}
	if extern.Kind == plan.Retry {
		return newRetryEvaluator(w, e)
	}
	s := &subquery{Extern: extern, worker: w, expr: e, args: w.run.newBatch(), argsView: batchView{batch: w.run.newBatch()}}
	if extern.Decorrelated != nil {
		s.materialized = getRunState[materializedCounts](w.run, extern)
	}
	if extern.Keys != nil {
		s.memo = newCountMemo(w.run, extern)
	}
	w.run.releaseAtEnd(&s.buffer)
	return s
}

func (s *subquery) newSink(base *operatorBase) operator {
	if s.Kind == plan.Collect {
		return &collectSink{operatorBase: base, buffer: &s.buffer}
	}
	return &countSink{operatorBase: base, existsOnly: s.Kind == plan.Exists}
}

func (s *subquery) Eval(b *vector.Batch) (*vector.Vector, error) {
	if s.pipeline == nil {
		s.pipeline = newPipeline(s.worker, s.Plan, s.newSink)
	}
	for i, v := range s.Plan.Imports {
		s.args.Cols[v] = b.Cols[s.expr.Args[i].Var]
	}
	s.result.ResetFor(s.expr.Type, b.Len)
	for from, size := 0, s.worker.run.batchSize; from < b.Len; from += size {
		if err := s.evaluateBatch(s.argsView.sliceBatch(&s.args, s.Plan.Imports, from, min(from+size, b.Len)), from); err != nil {
			s.pipeline = nil // the caller may continue after an error, which leaves the operators in an undefined state
			return nil, err
		}
	}
	return &s.result, nil
}

func (s *subquery) evaluateBatch(b *vector.Batch, firstRow int) error {
	if s.Kind == plan.Collect {
		s.buffer.reset(s.worker.run, "COLLECT")
		if err := s.pipeline.execute(b); err != nil {
			return err
		}
		return s.collectLists(b.Len, firstRow)
	}
	counts, err := s.countRows(b)
	if s.Kind == plan.Count {
		copy(s.result.Ints[firstRow:], counts)
		return err
	}
	for i, count := range counts {
		s.result.Bools[firstRow+i] = count > 0
	}
	return err
}

// countRows returns the subquery's row count for each row of b.
func (s *subquery) countRows(b *vector.Batch) ([]int64, error) {
	if s.materialized != nil {
		if counts, err := s.lookUpMaterialized(b); counts != nil || err != nil {
			return counts, err
		}
	}
	if s.memo != nil {
		return s.countMemoized(b)
	}
	return s.countCorrelated(b)
}

// countCorrelated is countRows by the correlated plan. A plan of one Degree step is evaluated without its pipeline.
func (s *subquery) countCorrelated(b *vector.Batch) ([]int64, error) {
	o, isDegree := s.pipeline.getWorkerPipeline(s.worker).operators[0].(*degreeOperator)
	if !isDegree || len(s.Plan.Steps) > 1 || o.run.isProfiled || o.shouldParallelize(o.costPerRowNanos*float64(b.Len)) {
		if err := s.pipeline.execute(b); err != nil {
			return nil, err
		}
		return s.pipeline.mergeCounts()
	}
	o.stoppedStep.Store(-1)
	if err := o.open(); err != nil {
		return nil, err
	}
	rows, multiplicities, err := o.tree.countMatches(flattenNodes(b.Cols[o.tree.Var], &o.ids))
	if len(multiplicities) == b.Len || err != nil {
		return multiplicities, err
	}
	s.counts = vector.Grow(s.counts, b.Len)
	clear(s.counts)
	for i, row := range rows {
		if s.counts[row] = 1; multiplicities != nil {
			s.counts[row] = multiplicities[i]
		}
	}
	return s.counts, nil
}

func (s *subquery) collectLists(n, firstRow int) error {
	if err := s.buffer.meter.Grow(int64(s.buffer.columns.Len) * value.SizeBytes); err != nil {
		return err
	}
	if err := s.buffer.buildIndex(s.worker.run.ctx, n); err != nil {
		return err
	}
	if s.buffer.columns.Len >= minUnboxedItems && s.buffer.columns.Vectors[0].PhysicalType != vector.Boxed {
		s.collectUnboxed(n, firstRow)
		return nil
	}
	for row := range n {
		rows := s.buffer.getBucketRows(uint32(row))
		items := s.worker.env.Arena.Values(len(rows))
		for i, bufferRow := range rows {
			items[i] = s.buffer.columns.Vectors[0].Value(int(bufferRow))
		}
		list := value.OfList(items)
		if err := value.CheckNesting(list); err != nil {
			return err
		}
		s.result.Set(firstRow+row, list)
	}
	return nil
}

// minUnboxedItems is the minimum item count for which allocating a typed vector is cheaper than boxing.
const minUnboxedItems = 32

func (s *subquery) collectUnboxed(n, firstRow int) {
	values, items, column := s.buffer.columns.Vectors[0], new(vector.Vector), new(value.Column)
	items.ResetLike(values, s.buffer.columns.Len)
	items.Truncate(0)
	for row := range n {
		from := items.Len
		items.AppendRows(values, s.buffer.getBucketRows(uint32(row)))
		s.result.Set(firstRow+row, column.List(from, items.Len))
	}
	*column = *vector.NewColumn(items)
}
