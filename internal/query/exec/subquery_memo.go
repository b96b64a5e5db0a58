package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// maxMemoizedBindings is the size at which a worker discards its memoized counts, so that their table stays in the CPU cache.
const maxMemoizedBindings = 1 << 16

// countMemo holds one worker's row counts of a subquery, by binding of its keys.
type countMemo struct {
	bindings *bindingTable
	counts   []int64
	firstNew int // the first binding whose count is being computed
	partials []partialEvaluator
	results  []int64
	isValid  bool
}

// partialEvaluator runs a plan.PartialPlan.
type partialEvaluator struct {
	*plan.PartialPlan
	bindings *bindingTable // of the other keys; nil if there are none
	pipeline *pipeline
	firstRow batchView
}

func newCountMemo(r *queryRun, extern *plan.Extern) *countMemo {
	m := &countMemo{bindings: newBindingTable(r, extern.Keys)}
	for i, partial := range extern.Partials {
		m.partials = append(m.partials, partialEvaluator{PartialPlan: &extern.Partials[i], firstRow: batchView{batch: r.newBatch()}})
		if others := slices.DeleteFunc(slices.Clone(extern.Keys), func(v ir.Var) bool { return v == partial.Node }); len(others) > 0 {
			m.partials[i].bindings = newBindingTable(r, others)
		}
	}
	r.releaseAtEnd(m)
	return m
}

func (m *countMemo) release() { m.isValid, m.counts = false, nil }

// countMemoized is countRows that evaluates only the bindings of b that are not in the memo.
func (s *subquery) countMemoized(b *vector.Batch) ([]int64, error) {
	m := s.memo
	if !m.isValid || len(m.counts) > maxMemoizedBindings {
		m.bindings.clear()
		m.counts = m.counts[:0]
	}
	m.isValid, m.firstNew = false, len(m.counts)
	bindings, newRows, err := m.bindings.insertBindings(b, s.Plan.Imports)
	if err == nil && newRows.Len > 0 {
		m.counts = appendRepeated(m.counts, newRows.Len, 0)
		err = s.countNewBindings(newRows)
	}
	if err != nil {
		return nil, err
	}
	m.isValid, m.results = true, vector.Grow(m.results, b.Len)
	vector.GatherSlice(m.results, m.counts, bindings[:b.Len])
	return m.results, nil
}

// countNewBindings sets the counts of the bindings in b, with the plan that is cheapest for them.
func (s *subquery) countNewBindings(b *vector.Batch) error {
	m, bestCost := s.memo, s.Cost*float64(b.Len)
	var best *partialEvaluator
	var bestInput *vector.Batch
	for i := range m.partials {
		partial := &m.partials[i]
		input, err := partial.findDistinctInput(b)
		if err != nil {
			return err
		}
		if cost := partial.Cost * float64(input.Len); cost < bestCost {
			best, bestInput, bestCost = partial, input, cost
		}
	}
	if best != nil {
		if best.pipeline == nil {
			best.pipeline = newPipeline(s.worker, best.Plan, func(base *operatorBase) operator {
				return &partialSink{operatorBase: base, memo: m, keys: bindingKeys{run: base.run, vars: s.Keys}, exists: s.Kind == plan.Exists}
			})
		}
		err := best.pipeline.execute(bestInput)
		if err != nil {
			best.pipeline = nil
		}
		if !isRowError(err) { // a count may overflow for a node that the query does not reach
			return err
		}
	}
	counts, err := s.countCorrelated(b)
	copy(m.counts[m.firstNew:], counts)
	return err
}

func (p *partialEvaluator) findDistinctInput(b *vector.Batch) (*vector.Batch, error) {
	if p.bindings == nil {
		return p.firstRow.sliceBatch(b, p.Plan.Imports, 0, 1), nil
	}
	p.bindings.clear()
	_, input, err := p.bindings.insertBindings(b, p.Plan.Imports)
	return input, err
}

// partialSink adds the matches of a partial plan to the counts of the new bindings, and ignores the others.
type partialSink struct {
	*operatorBase
	memo   *countMemo
	keys   bindingKeys
	probe  hashtable.Probe
	exists bool
}

func (t *partialSink) release() { t.probe.Release() }

func (t *partialSink) push(b *vector.Batch) error {
	for i, binding := range t.memo.bindings.Find(t.keys.readKeys(b), b.Len, &t.probe)[:b.Len] {
		if binding != vector.NoRow && int(binding) >= t.memo.firstNew && !addMatches(&t.memo.counts[binding], b, i, t.exists) {
			return newCountOverflowError()
		}
	}
	return nil
}
