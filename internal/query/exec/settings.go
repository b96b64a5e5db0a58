// Package exec runs physical plans.
//
// A plan is a pipeline of operators that push batches. Each worker has its own instances of the operators: a workerPipeline.
// Execution starts on the caller's goroutine. An operator with enough work splits it into morsels for other workers and waits
// for them (fork-join), so when push returns, all downstream work for that batch is done.
// A plan is immutable. All mutable state belongs to a queryRun, which is pooled.
package exec

import (
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/optimize"
)

// Settings are an engine's query settings. Only Lenient can change a result.
type Settings struct {
	Threads               int // the maximum number of workers for one query
	BatchSize             int // zero for the default
	Lenient               bool
	Disabled              []string // names of optimizer rules
	ForceAlternativePlans bool     // as in optimize.Input
	Budget                *budget.Budget
	Pool                  *parallel.Pool     // the caller of Program.Run occupies one of its slots
	EngineState           *graph.Attachments // what procedures keep across refreshes
}

// Rules returns the names of the optimizer's rules.
func Rules() []string { return optimize.Rules() }
