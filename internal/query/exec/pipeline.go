package exec

import (
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/testknobs"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// operator is one worker's instance of a plan step. The batch passed to push is never empty, and is valid only during the call.
type operator interface{ push(b *vector.Batch) error }

// open and finish are called only on the pipeline owner's instances, in step order, before and after all rows are pushed.
type (
	opener   interface{ open() error }
	finisher interface{ finish() error }
)

var _ = []opener{(*distinct)(nil), (*bitmapDistinct)(nil), (*partitionedTopKFilter)(nil)}

// pipeline is an instance of a subplan. Its owner runs it, and other workers join by taking morsels.
type pipeline struct {
	plan            *plan.Subplan
	owner           *worker
	workerPipelines []*workerPipeline // by worker ID; nil until that worker takes a morsel
	stepStates      []any             // by step: what its instances share; see getPipelineState
	newSink         func(*operatorBase) operator
	input           vector.Batch
	outerRowIDs     vector.Vector
	// The steps up to stoppedStep need not produce more rows, and unwind by returning errEarlyTermination.
	// Each pipeline has its own error value, so that a nested pipeline does not swallow that of an enclosing one.
	stoppedStep         atomic.Int32
	errEarlyTermination error
}

// workerPipeline is one worker's operators for a pipeline: one for each step, followed by the sink.
type workerPipeline struct {
	*pipeline
	worker      *worker
	workerIndex int // 0 for the owner
	bases       []operatorBase
	operators   []operator
	freeViews   []*batchView
}

// profileCounters is what PROFILE records for a step.
type profileCounters struct{ rows, nanoseconds atomic.Int64 }

func newPipeline(owner *worker, p *plan.Subplan, newSink func(*operatorBase) operator) *pipeline {
	created := &pipeline{
		plan: p, owner: owner, workerPipelines: make([]*workerPipeline, len(owner.run.workers)), stepStates: make([]any, len(p.Steps)),
		newSink: newSink, input: owner.run.newBatch(), errEarlyTermination: errors.New("the pipeline needs no more rows"),
	}
	created.getWorkerPipeline(owner)
	return created
}

func (p *pipeline) getWorkerPipeline(w *worker) *workerPipeline {
	if wp := p.workerPipelines[w.id]; wp != nil {
		return wp
	}
	steps := p.plan.Steps
	wp := &workerPipeline{
		pipeline: p, worker: w, workerIndex: (w.id - p.owner.id + len(p.workerPipelines)) % len(p.workerPipelines),
		bases: make([]operatorBase, len(steps)+1),
	}
	for i := range wp.bases {
		s := &wp.bases[i]
		s.init(wp, i)
		var o operator
		if i < len(steps) {
			o = newOperator(s)
		} else {
			o = p.newSink(s)
		}
		if state, ok := o.(releaser); ok {
			w.run.releaseAtEnd(state)
		}
		wp.operators = append(wp.operators, o)
	}
	for i := len(steps) - 1; i > 1; i-- {
		if steps[i-1].Rows <= steps[i-2].Rows { // a filter must not split its input more finely than the next step requires
			wp.bases[i-1].splitGranularity = max(wp.bases[i-1].splitGranularity, wp.bases[i].splitGranularity)
		}
	}
	p.workerPipelines[w.id] = wp
	return wp
}

// execute runs the pipeline to completion, with the rows of outer as its input.
func (p *pipeline) execute(outer *vector.Batch) error {
	p.input.Len = outer.Len
	for _, v := range p.plan.Imports {
		p.input.Cols[v] = outer.Cols[v]
	}
	if p.plan.OuterRowID != 0 {
		p.outerRowIDs.Reset(vector.Nodes, outer.Len)
		vector.Sequence(p.outerRowIDs.IDs, 0)
		p.input.Cols[p.plan.OuterRowID] = &p.outerRowIDs
	}
	p.stoppedStep.Store(-1)
	wp := p.workerPipelines[p.owner.id]
	for i, o := range wp.operators {
		if o, ok := o.(opener); ok {
			if err := wp.runProfiled(i, o.open); err != nil {
				return err
			}
		}
	}
	err := wp.pushToStep(0, &p.input)
	for i, o := range wp.operators {
		if err != nil && !errors.Is(err, p.errEarlyTermination) {
			return err
		}
		if o, ok := o.(finisher); ok && (i > int(p.stoppedStep.Load()) || i == len(p.plan.Steps)) {
			err = wp.runProfiled(i, o.finish)
		}
	}
	if errors.Is(err, p.errEarlyTermination) {
		return nil
	}
	return err
}

// stopUpTo signals that the steps up to stepIndex need not produce more rows.
func (p *pipeline) stopUpTo(stepIndex int) {
	for stopped := p.stoppedStep.Load(); int(stopped) < stepIndex && !p.stoppedStep.CompareAndSwap(stopped, int32(stepIndex)); {
		stopped = p.stoppedStep.Load()
	}
}

// checkStopped returns an error if step stepIndex should stop: on early termination, a failure, cancellation or the inline limit.
// Every long-running loop must call it.
func (wp *workerPipeline) checkStopped(stepIndex int) error {
	if stepIndex <= int(wp.stoppedStep.Load()) {
		return wp.errEarlyTermination
	}
	w := wp.worker
	if w.job.hasFailed() {
		return errJobFailed
	}
	if w.checkCount++; w.checkCount%1024 == 0 {
		if w.run.isInline {
			return ErrInlineLimitExceeded
		}
		runtime.Gosched() // lets short queries be scheduled
	}
	return errs.CheckCanceled(w.run.ctx)
}

// pushToStep passes b to step stepIndex. If the estimated cost is high enough, it splits b among the workers.
func (wp *workerPipeline) pushToStep(stepIndex int, b *vector.Batch) error {
	if b.Len == 0 {
		return nil
	}
	if err := wp.checkStopped(stepIndex); err != nil {
		return err
	}
	s := &wp.bases[stepIndex]
	if testknobs.CheckInvariants {
		s.verifyBatch(b)
	}
	if s.run.isProfiled && stepIndex > 0 {
		wp.bases[stepIndex-1].profile.rows.Add(int64(b.Len))
	}
	if costNanos := s.costPerRowNanos * float64(b.Len); b.Len > s.splitGranularity && s.shouldParallelize(costNanos) {
		return wp.splitBatch(stepIndex, b, 0, costNanos)
	}
	return wp.callOperator(stepIndex, b)
}

func (wp *workerPipeline) callOperator(stepIndex int, b *vector.Batch) error {
	if wp.worker.run.isProfiled {
		return wp.runProfiled(stepIndex, func() error { return wp.operators[stepIndex].push(b) })
	}
	return wp.operators[stepIndex].push(b)
}

// splitBatch pushes the rows of b from startRow on to step stepIndex, in parallel morsels.
func (wp *workerPipeline) splitBatch(stepIndex int, b *vector.Batch, startRow int, costNanos float64) error {
	granularity := wp.bases[stepIndex].splitGranularity
	return wp.worker.parallelFor((b.Len-startRow+granularity-1)/granularity, costNanos, func(w *worker, from, to int) error {
		local := wp.getWorkerPipeline(w)
		if err := local.checkStopped(stepIndex); err != nil {
			return err
		}
		// A morsel may be split again, so each needs its own view.
		if len(local.freeViews) == 0 {
			local.freeViews = append(local.freeViews, &batchView{batch: w.run.newBatch()})
		}
		morsel := local.freeViews[len(local.freeViews)-1]
		local.freeViews = local.freeViews[:len(local.freeViews)-1]
		from, to = startRow+from*granularity, min(startRow+to*granularity, b.Len)
		err := local.callOperator(stepIndex, morsel.sliceBatch(b, local.bases[stepIndex].inputVars, from, to))
		local.freeViews = append(local.freeViews, morsel)
		return err
	})
}

// runProfiled calls callback. Under PROFILE it adds the elapsed time, excluding that of later steps, to step stepIndex.
func (wp *workerPipeline) runProfiled(stepIndex int, callback func() error) error {
	w := wp.worker
	if !w.run.isProfiled {
		return callback()
	}
	outerTime, start := w.downstreamTime, time.Now()
	w.downstreamTime = 0
	err := callback()
	elapsed := time.Since(start)
	wp.bases[stepIndex].profile.nanoseconds.Add(int64(elapsed - w.downstreamTime))
	w.downstreamTime = outerTime + elapsed
	return err
}

// getOuterRowIDs returns, for each row of b, the index of the pipeline's input row that produced it.
func (p *pipeline) getOuterRowIDs(b *vector.Batch, scratch *[]uint32) []uint32 {
	if p.plan.OuterRowID != 0 {
		return flattenIDs(b.Cols[p.plan.OuterRowID], scratch)
	}
	*scratch = vector.Grow(*scratch, b.Len)
	clear(*scratch)
	return *scratch
}
