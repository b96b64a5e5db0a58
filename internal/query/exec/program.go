package exec

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/arrowresult"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Program is an executable plan. It is safe for concurrent runs.
type Program struct {
	graph        *graph.Snapshot
	settings     Settings
	mode         syntax.Mode
	plan         *plan.Query
	query        *ir.Query
	fallback     atomic.Pointer[Program] // see getFallback
	notices      []string
	types        []value.Type
	schema       *arrow.Schema
	converters   *arrowresult.ConverterFactory
	idleRuns     sync.Pool
	footprint    footprint
	lastRunClass atomic.Uint32
}

// NewProgram returns the program that runs planned, the physical plan of query, on the snapshot g.
func NewProgram(g *graph.Snapshot, settings Settings, mode syntax.Mode, query *ir.Query, planned *plan.Query) *Program {
	program := &Program{graph: g, settings: settings, mode: mode, plan: planned, query: query, notices: query.Notices}
	program.footprint = estimateFootprint(planned, settings)
	for _, v := range query.Body.Out {
		program.types = append(program.types, query.Vars[v].Type)
	}
	program.schema = arrowresult.Schema(g, query.Columns, program.types)
	program.converters = arrowresult.NewConverterFactory(g, query, program.schema)
	return program
}

// Schema returns the schema of the result.
func (p *Program) Schema() *arrow.Schema { return p.schema }

// NewConverter returns the converter to native Arrow types for a run with params, or nil if no column needs one.
func (p *Program) NewConverter(params map[string]value.Value) *arrowresult.Converter {
	return p.converters.NewConverter(params)
}

// Notices returns the reasons why parts of the query cannot match.
func (p *Program) Notices() []string { return p.notices }

// Mode reports whether the query began with EXPLAIN or PROFILE.
func (p *Program) Mode() syntax.Mode { return p.mode }

// Explain prints the plan with its estimates.
func (p *Program) Explain() string { return plan.Print(p.graph, p.plan, nil) }

// AppendParams appends the values in params of the parameters called names to values.
func AppendParams(values []value.Value, names []string, params map[string]value.Value) []value.Value {
	for _, name := range names {
		values = append(values, params[name])
	}
	return values
}

// EmitFunc receives a result batch and takes ownership of it. It may block until ctx is canceled.
// It is called concurrently unless the result is ordered.
type EmitFunc func(ctx context.Context, batch arrow.RecordBatch) error

// Output is the destination of a run's batches.
type Output struct {
	Allocator memory.Allocator       // nil for Go's heap
	Converter *arrowresult.Converter // if not nil, the batches are input for it
	Emit      EmitFunc
	// Cancel cancels the run's context, to stop its other workers after a failure, or to free its memory for a smaller query.
	Cancel context.CancelCauseFunc
}

// Run runs the plan, and returns when all its workers have stopped.
func (p *Program) Run(ctx context.Context, params map[string]value.Value, output Output) error {
	return p.runPooled(ctx, params, output, false)
}

// MaxInlineBatches is the maximum number of batches that an inline run emits.
const MaxInlineBatches = 4

// ErrInlineLimitExceeded ends an inline run that is too long. The caller must discard the emitted batches.
var ErrInlineLimitExceeded = errors.New("the query exceeds the limits of an inline run")

// RunInline is Run for a short query, on a goroutine that must not block for long. It may return ErrInlineLimitExceeded.
func (p *Program) RunInline(ctx context.Context, params map[string]value.Value, output Output) error {
	return p.runPooled(ctx, params, output, true)
}

// RunClass compares the duration of a run with the overheads that a short query can avoid. A faster run has a greater class.
type RunClass uint32

// The classes.
const (
	LongRun            RunClass = iota // also a run that failed, or emitted more than MaxInlineBatches
	FasterThanPlanning                 // planning each text would be a large part of the time
	FasterThanHandOff                  // so would running on another goroutine
	FasterThanProbing                  // so would sampling the selectivity of each parameter value
)

func classifyRun(duration time.Duration) RunClass {
	switch {
	case duration < 75*time.Microsecond:
		return FasterThanProbing
	case duration < 200*time.Microsecond:
		return FasterThanHandOff
	case duration < time.Millisecond:
		return FasterThanPlanning
	}
	return LongRun
}

// LastRunClass returns the class of the latest run, or LongRun before the first.
func (p *Program) LastRunClass() RunClass { return RunClass(p.lastRunClass.Load()) }

// SkipsUnsortedRows reports whether the plan has a SKIP before any ORDER BY. Consecutive pages then need the same plan.
func (p *Program) SkipsUnsortedRows() bool {
	for _, step := range p.plan.Root.Steps {
		switch op := step.Op.(type) {
		case *plan.Sort:
			return false
		case *plan.Limit:
			if op.Skip != nil {
				return true
			}
		}
	}
	return false
}

func (p *Program) runPooled(ctx context.Context, params map[string]value.Value, output Output, isInline bool) error {
	r, _ := p.idleRuns.Get().(*queryRun)
	if r == nil {
		r = newQueryRun(p)
	}
	r.output, r.isInline = output, isInline
	r.emittedCount.Store(0)
	err := r.execute(ctx, params)
	if errors.Is(err, errAssumptionViolated) {
		if isInline {
			return ErrInlineLimitExceeded
		}
		fallback, err := p.getFallback(ctx, AppendParams(nil, p.plan.Params, params))
		if err != nil {
			return err
		}
		return fallback.Run(ctx, params, output)
	}
	class := LongRun
	if err == nil && r.emittedCount.Load() <= MaxInlineBatches {
		class = classifyRun(time.Since(r.now))
	}
	if class != p.LastRunClass() {
		p.lastRunClass.Store(uint32(class))
	}
	// A failure leaves operators in an undefined state, and idle runs are not charged to the budget.
	if err == nil && p.footprint.bytes == 0 {
		r.output = Output{}
		p.idleRuns.Put(r)
	}
	return err
}

// Profile runs the plan, discards its rows, and prints it with each step's row count and time.
func (p *Program) Profile(ctx context.Context, cancel context.CancelCauseFunc, params map[string]value.Value) (string, error) {
	r := newQueryRun(p)
	r.isProfiled, r.output.Cancel = true, cancel
	r.output.Emit = func(_ context.Context, batch arrow.RecordBatch) error {
		batch.Release()
		return nil
	}
	start := time.Now()
	if err := r.execute(ctx, params); errors.Is(err, errAssumptionViolated) {
		fallback, err := p.getFallback(ctx, AppendParams(nil, p.plan.Params, params))
		if err != nil {
			return "", err
		}
		return fallback.Profile(ctx, cancel, params)
	} else if err != nil {
		return "", err
	}
	elapsed := time.Since(start)
	text := plan.Print(p.graph, p.plan, func(step *plan.Step) plan.Actual {
		c := getRunState[profileCounters](r, step)
		return plan.Actual{Rows: c.rows.Load(), Time: time.Duration(c.nanoseconds.Load())}
	})
	return fmt.Sprintf("%s\ntotal: %.3fms", text, elapsed.Seconds()*1e3), nil
}
