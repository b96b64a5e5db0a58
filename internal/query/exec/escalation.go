package exec

import "sync/atomic"

// escalation decides when the workers of a run replace evaluation on demand with one pass over a table. They switch when they have
// spent what the pass costs (the ski-rental rule), so a wrong estimate costs at most twice the better strategy.
type escalation struct {
	spentWork atomic.Int64
	isClaimed atomic.Bool // a worker has started the pass
	isReady   atomic.Bool
}

// addWork records work, and reports whether the total exceeds breakEven while no worker has started the pass.
func (e *escalation) addWork(work int, breakEven float64) bool {
	return !e.isClaimed.Load() && float64(e.spentWork.Add(int64(work))) > breakEven
}

func (e *escalation) reset() {
	e.spentWork.Store(0)
	e.isClaimed.Store(false)
	e.isReady.Store(false)
}
