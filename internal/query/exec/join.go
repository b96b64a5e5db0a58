package exec

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// joinTable is the build side of a hash join. It is built once for each run, however often the join's pipeline runs.
type joinTable struct {
	rowBuffer
	buildTask sharedTask
	isBuilt   atomic.Bool
	band      bandIndex
	keys      *hashtable.Table // nil for a Cartesian product
	imports   vector.Columns   // one row of the variables that op.Side imports
}

func (t *joinTable) release() {
	if t.isBuilt.Store(false); t.keys != nil {
		t.keys.Reset(nil, "", 0)
	}
	t.imports.Release()
	t.band.release()
	t.rowBuffer.release()
}

// joinKeys evaluates the keys of one side, converted to the common type of both sides.
type joinKeys struct {
	evaluators []expr.Evaluator
	types      []value.Type
	converted  []vector.Vector
	columns    []*vector.Vector
}

func (k *joinKeys) evaluateKeys(b *vector.Batch) (_ []*vector.Vector, err error) {
	if k.columns, err = evaluateAll(k.evaluators, b, k.columns[:0]); err != nil {
		return nil, err
	}
	for i, column := range k.columns {
		k.columns[i] = column.As(k.types[i], &k.converted[i])
	}
	return k.columns, nil
}

// join is a hash join between its input and op.Side. Either can be the build side.
type join struct {
	*operatorBase
	op                       *plan.Join
	table                    *joinTable
	specs                    []hashtable.Spec
	sidePipeline             *pipeline
	build, probe             joinKeys
	buildBounds, probeBounds bandBounds
	lookup                   hashtable.Probe
	output                   joinOutput
	zeros, matchedRows       []uint32
	constants                vector.Vectors
	sideInput                vector.Batch // the single input row of sidePipeline
}

func newJoin(s *operatorBase, op *plan.Join) *join {
	o := &join{operatorBase: s, op: op, table: getRunState[joinTable](s.run, op), sideInput: s.run.newBatch()}
	buildKeys, probeKeys := op.SideKeys, op.Keys
	sideVars := slices.DeleteFunc(slices.Clone(op.Side.Out), func(v ir.Var) bool { return !s.isOutputVar(v) })
	o.output = joinOutput{base: s, streamedVars: s.passThroughVars, bufferedVars: sideVars}
	if op.BuildsInput {
		buildKeys, probeKeys = probeKeys, buildKeys
		o.output.streamedVars, o.output.bufferedVars = o.output.bufferedVars, o.output.streamedVars
	}
	if band := op.Band; band != nil {
		o.buildBounds.evaluators = s.compileEvaluators([]*ir.Expr{band.Start, band.End})
		o.probeBounds.evaluators = s.compileEvaluators([]*ir.Expr{band.Low, band.High})
	}
	var types []value.Type
	for i, key := range buildKeys {
		spec := hashtable.Spec{Type: value.Unify(key.Type, probeKeys[i].Type)}
		if spec.Type.Kind == value.Node {
			spec.Lo, spec.Span = plan.Span(s.run.graph, key.Type.Tables)
		}
		o.specs, types = append(o.specs, spec), append(types, spec.Type)
	}
	o.build = joinKeys{evaluators: s.compileEvaluators(buildKeys), types: types, converted: make([]vector.Vector, len(types))}
	o.probe = joinKeys{evaluators: s.compileEvaluators(probeKeys), types: types, converted: make([]vector.Vector, len(types))}
	return o
}

func (o *join) release() { o.lookup.Release() }

func (o *join) open() error { //nolint:unparam // the pipeline calls it through an interface
	if o.op.BuildsInput {
		o.resetTable()
	}
	return nil
}

func (o *join) resetTable() {
	t := o.table
	t.reset(o.run, "HashJoin")
	t.band.release()
	t.band.meter.Reset(o.run.memory, "HashJoin")
	if len(o.specs) > 0 {
		if t.keys == nil {
			t.keys = hashtable.New(o.specs)
		}
		t.keys.Reset(o.run.memory, "HashJoin", 0)
	}
}

// buildSide builds the table from op.Side, with the imports in the first row of b, unless another worker has done so.
func (o *join) buildSide(b *vector.Batch) error {
	t := o.table
	if t.isBuilt.Load() {
		return nil
	}
	o.resetTable()
	t.saveImports(b, o.op.Side.Imports)
	if err := o.runSide((*join).insertRows); err != nil {
		return err
	}
	return o.finishBuild()
}

func (t *joinTable) saveImports(b *vector.Batch, imports []ir.Var) {
	if len(imports) > 0 && t.imports.Len == 0 {
		t.imports.Append(appendColumns(b, imports, nil), []uint32{0}, 1)
	}
}

func (o *join) finishBuild() error {
	t, bucketCount := o.table, 1
	if t.keys != nil {
		bucketCount = t.keys.Len()
	}
	err := t.buildIndex(o.run.ctx, bucketCount)
	if err == nil && o.op.Band != nil {
		err = t.band.sortBuckets(o.operatorBase, &t.rowBuffer, bucketCount)
	}
	t.isBuilt.Store(err == nil)
	return err
}

// joinSideSink passes the rows of op.Side to the current worker's instance of the join.
type joinSideSink struct {
	join    *join
	consume func(*join, *vector.Batch) error
}

func (s joinSideSink) push(b *vector.Batch) error { return s.consume(s.join, b) }

func (o *join) runSide(consume func(*join, *vector.Batch) error) error {
	if o.sidePipeline == nil {
		o.sidePipeline = newPipeline(o.worker, o.op.Side, func(s *operatorBase) operator {
			return joinSideSink{getWorkerOperator[*join](o.operatorBase, s.worker), consume}
		})
	}
	for i, v := range o.op.Side.Imports {
		o.sideInput.Cols[v] = o.table.imports.Vectors[i]
	}
	o.sideInput.Len = 1
	return o.sidePipeline.execute(&o.sideInput)
}

func (o *join) push(b *vector.Batch) error {
	if o.op.BuildsInput {
		return o.insertRows(b)
	}
	if !o.table.isBuilt.Load() {
		if err := o.table.buildTask.runExclusively(o.worker, func() error { return o.buildSide(b) }); err != nil {
			return err
		}
	}
	return o.probeRows(b)
}

func (o *join) finish() error {
	if !o.op.BuildsInput {
		return nil
	}
	defer o.table.release()
	if o.table.columns.Len == 0 {
		return nil
	}
	if err := o.finishBuild(); err != nil {
		return err
	}
	return o.runSide((*join).probeRows)
}

func (o *join) getZeroBuckets(n int) []uint32 {
	if len(o.zeros) < n {
		o.zeros = make([]uint32, n)
	}
	return o.zeros[:n]
}

func (o *join) insertRows(b *vector.Batch) error {
	keys, err := o.build.evaluateKeys(b)
	if err == nil {
		err = o.buildBounds.evaluateBounds(b)
	}
	if err != nil {
		return err
	}
	t := o.table
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.saveImports(b, o.op.Side.Imports)
	if o.op.Band != nil {
		if err := t.band.appendRows(&o.buildBounds); err != nil {
			return err
		}
	}
	buckets := o.getZeroBuckets(b.Len)
	if t.keys != nil {
		if buckets, _, err = t.keys.Insert(keys, b.Len); err != nil {
			return err
		}
	}
	return t.appendRows(b, o.output.bufferedVars, buckets)
}

// appendSingleRow computes a Cartesian product whose build side has one row, as constant columns.
func (o *join) appendSingleRow(b *vector.Batch) error {
	o.passThrough(b)
	for i, column := range o.constants.Resize(len(o.output.bufferedVars)) {
		broadcastRow(column, o.table.columns.Vectors[i], 0, b.Len)
		o.out.Cols[o.output.bufferedVars[i]] = column
	}
	return o.emitBatch()
}

func (o *join) probeRows(b *vector.Batch) error {
	if t := o.table; t.keys == nil && t.columns.Len == 1 && !t.hasMultiplicities && !o.op.BuildsInput {
		return o.appendSingleRow(b)
	}
	keys, err := o.probe.evaluateKeys(b)
	if err == nil {
		err = o.probeBounds.evaluateBounds(b)
	}
	if err != nil {
		return err
	}
	t, buckets := o.table, o.getZeroBuckets(b.Len)
	if t.keys != nil {
		buckets = t.keys.Find(keys, b.Len, &o.lookup)
	}
	if o.op.Optional {
		return o.probeOptional(b, buckets)
	}
	o.matchedRows = vector.Grow(o.matchedRows, b.Len)
	n, allComparable := 0, !slices.ContainsFunc(keys, mayBeUnequalToItself)
	for row, bucket := range buckets {
		o.matchedRows[n] = uint32(row)
		n += int((uint64(^bucket) + math.MaxUint32) >> 32)
	}
	for _, row := range o.matchedRows[:n] {
		if !allComparable && !equalsItself(keys, int(row)) {
			continue
		}
		matches := t.getBucketRows(buckets[row])
		if o.op.Band != nil {
			matches = t.band.findRows(&t.rowBuffer, buckets[row], o.probeBounds.values[0][row], o.probeBounds.values[1][row])
		} else if o.op.IgnoresDuplicates && len(o.output.bufferedVars) == 0 {
			matches = matches[:min(len(matches), 1)]
		}
		if err := o.output.appendMatches(b, int(row), &t.rowBuffer, matches...); err != nil {
			return err
		}
	}
	return o.output.flush(b, &t.rowBuffer)
}

// probeOptional is the probe of a left outer join. Its key is a node, and never null.
func (o *join) probeOptional(b *vector.Batch, buckets []uint32) error {
	for row, bucket := range buckets {
		rows := []uint32{vector.NoRow}
		if bucket != vector.NoRow {
			rows = o.table.getBucketRows(bucket)
		}
		if err := o.output.appendMatches(b, row, &o.table.rowBuffer, rows...); err != nil {
			return err
		}
	}
	return o.output.flush(b, &o.table.rowBuffer)
}

func mayBeUnequalToItself(key *vector.Vector) bool {
	return key.PhysicalType == vector.Boxed || key.PhysicalType == vector.Floats || key.Nulls != nil
}

// equalsItself reports whether key = key is true for all keys of row. The hash table matches null, NaN and [null], but = does not.
func equalsItself(keys []*vector.Vector, row int) bool {
	for _, key := range keys {
		if key.PhysicalType == vector.Boxed || key.PhysicalType == vector.Floats {
			if v := key.Value(row); !value.Same(value.Equal(v, v), value.OfBool(true)) {
				return false
			}
		} else if key.Nulls != nil && key.IsNull(row) {
			return false
		}
	}
	return true
}
