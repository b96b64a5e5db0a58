// Package expr evaluates expressions over batches. Package value defines each operation. The kernels here
// handle the common physical types, and fall back to it for all other cases, including errors.
package expr

import (
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/function"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Evaluator computes an expression. It is not safe for concurrent use.
type Evaluator interface {
	// Eval returns b.Len rows, possibly Const, in the physical type of the expression. They are valid until the next Eval,
	// and no longer than b. b.Len must be positive. Eval does not modify b.
	Eval(b *vector.Batch) (*vector.Vector, error)
}

// Selector computes a predicate. It is not safe for concurrent use.
type Selector interface {
	// Select returns the ascending rows where the predicate is true. They are valid until the next Select.
	Select(b *vector.Batch) (rows []uint32, err error)
}

// Env is the state that one worker's evaluators share. To reuse them, overwrite its fields and change Run.
type Env struct {
	function.Env
	Reader *graph.Reader
	Params []value.Value
	// Run identifies the query run. Changing it invalidates every memo, and every reservation from the previous run's Memory.
	Run uint64

	boxes         [3][]value.Value // scratch for a kernel's operands and results
	rows          []uint32
	uncheckedWork int // since Ctx was last checked
	nodes         vector.Slab[uint32]
	rels          vector.Slab[int64]
	trails        vector.Slab[value.PathData]
}

const (
	workPerCancelCheck = 1 << 13
	// reservationGranularity is the unit of reservations. Smaller results count as a batch's working memory.
	reservationGranularity = 256 << 10
)

// addWork counts n units of work, each about one row or item, and periodically checks for cancellation.
func (env *Env) addWork(n int) error {
	if env.uncheckedWork += n; env.uncheckedWork < workPerCancelCheck {
		return nil
	}
	env.uncheckedWork = 0
	return errs.CheckCanceled(env.Ctx)
}

// runStamp records the query run in which a memo or reservation was made.
type runStamp struct {
	run   uint64
	valid bool
}

func (m *runStamp) isCurrent(env *Env) bool { return m.valid && m.run == env.Run }

func (m *runStamp) stampRun(env *Env) { m.run, m.valid = env.Run, true }

// reservation tracks the memory of an evaluator's latest result. Each batch's reservation replaces the previous one.
type reservation struct {
	runStamp
	reservedBytes int64
}

func (r *reservation) resize(env *Env, bytes int64, consumer string) error {
	if !r.isCurrent(env) {
		r.stampRun(env)
		r.reservedBytes = 0
	}
	return env.Memory.Resize(&r.reservedBytes, bytes/reservationGranularity*reservationGranularity, consumer)
}

// grow is resize for a result that is still being built: it never releases memory.
func (r *reservation) grow(env *Env, bytes int64, consumer string) error {
	if bytes < reservationGranularity || bytes < r.reservedBytes && r.isCurrent(env) {
		return nil
	}
	return r.resize(env, bytes, consumer)
}
