package exec

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// queryRun is the state of one execution of a program. Its operators and their buffers are reused by the next execution.
type queryRun struct {
	*Program
	batchSize  int
	isProfiled bool
	memory     *budget.Account
	workers    []*worker
	root       *pipeline
	scheduler  scheduler

	assumedValues []expr.Evaluator // by assumption of the plan
	emptyRow      vector.Batch

	mutex        sync.Mutex
	sharedStates map[any]any // state that all workers and pipelines share for the whole run, by plan node
	releasers    []releaser

	generation   uint64 // incremented for each execution, to invalidate what earlier ones cached
	ctx          context.Context
	now          time.Time
	params       []value.Value
	reader       *graph.Reader
	output       Output
	emittedCount atomic.Int64
	isInline     bool // the run fails with ErrInlineLimitExceeded unless it is short
}

// releaser is state whose memory is released when a run ends successfully.
type releaser interface{ release() }

type releaseFunc func()

func (f releaseFunc) release() { f() }

// worker is one goroutine's state. Worker 0 is the caller.
type worker struct {
	id             int
	run            *queryRun
	env            expr.Env
	job            *job // the job of the current morsel
	checkCount     uint32
	downstreamTime time.Duration // the time that later steps took during the current push
}

func newQueryRun(p *Program) *queryRun {
	r := &queryRun{Program: p, batchSize: p.footprint.batchSize, memory: p.settings.Budget.OpenForQuery(), sharedStates: map[any]any{}}
	r.workers = make([]*worker, p.footprint.workerCount)
	r.workers[0] = &worker{run: r}
	r.scheduler.run, r.scheduler.pool = r, p.settings.Pool
	return r
}

func (r *queryRun) execute(ctx context.Context, params map[string]value.Value) (err error) {
	r.generation++
	r.now, r.params = time.Now(), AppendParams(r.params[:0], r.plan.Params, params)
	r.ctx = ctx
	r.memory.SetContext(ctx)
	r.memory.AllowPreemption(r.output.Cancel)
	r.reader = r.graph.NewReader(r.ctx, r.memory)
	defer func() {
		r.scheduler.stopWorkers()
		if err == nil {
			for _, resource := range r.releasers {
				resource.release()
			}
		}
		clear(r.params)
		r.reader.Close()
		r.memory.Close()
	}()
	defer errs.Recover(&err)
	if r.footprint.bytes > 0 {
		if err := r.memory.Grow(r.footprint.bytes, "A plan with this many steps and columns"); err != nil {
			return err
		}
	}
	caller := r.workers[0]
	caller.initEnv()
	if err := r.checkAssumptions(); err != nil {
		return err
	}
	if r.root == nil {
		r.root = newPipeline(caller, r.plan.Root, newResultSink)
	}
	return r.root.execute(&vector.Batch{Len: 1})
}

func (w *worker) initEnv() {
	r := w.run
	w.checkCount = 0
	w.env.Ctx, w.env.Graph, w.env.Memory, w.env.Now = r.ctx, r.reader, r.memory, r.now
	w.env.Reader, w.env.Params, w.env.Run = r.reader, r.params, r.generation
}

func (r *queryRun) releaseAtEnd(resource releaser) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.releasers = append(r.releasers, resource)
}

// getRunState returns the T that all workers of r share for planNode, and creates it on first use.
func getRunState[T any](r *queryRun, planNode any) *T {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	state, ok := r.sharedStates[planNode].(*T)
	if !ok {
		state = new(T)
		r.sharedStates[planNode] = state
		if resource, ok := any(state).(releaser); ok {
			r.releasers = append(r.releasers, resource)
		}
	}
	return state
}

func (r *queryRun) getVarType(v ir.Var) value.Type { return r.plan.Vars[v].Type }

func (r *queryRun) newBatch() vector.Batch {
	return vector.Batch{Cols: make([]*vector.Vector, len(r.plan.Vars))}
}
