package exec

import (
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// countTable holds a count tree's precomputed result for every node. The workers share it for one run.
type countTable struct {
	escalation
	mask   alloc.Buffer[uint8]
	counts alloc.Buffer[int64] // used instead of mask, unless the tree is boolean
}

func (t *countTable) release() {
	t.reset()
	t.mask.Release()
	t.counts.Release()
}

// countTreeEvaluator is one worker's instance of a count tree. It evaluates nodes on demand until more have been requested than
// exist, and then precomputes a countTable. A wrong estimate therefore costs at most twice the better strategy.
type countTreeEvaluator struct {
	*plan.CountTree
	base         *operatorBase
	getForWorker func(*worker) *countTreeEvaluator // returns another worker's instance; nil disables parallel filling
	table        *countTable
	lo, span     uint32
	nodeCount    int64
	isBoolean    bool
	checkTables  bool // the input may contain nodes of other tables
	where        expr.Selector
	branches     []*branchEvaluator

	scope                        vector.Batch
	column                       vector.Vector
	allRows, rows, ids, sequence []uint32
	selected                     []uint32
	nonZero                      nonZeroSelector
	counts, sums                 []int64
}

func newCountTreeEvaluator(
	s *operatorBase, t *plan.CountTree, checkTables bool, getForWorker func(*worker) *countTreeEvaluator,
) *countTreeEvaluator {
	e := &countTreeEvaluator{
		CountTree: t, base: s, getForWorker: getForWorker, table: getRunState[countTable](s.run, t), checkTables: checkTables,
		isBoolean: t.Exists || len(t.Branches) == 0,
	}
	e.lo, e.span = plan.Span(s.run.graph, t.Tables)
	for _, table := range t.Tables {
		e.nodeCount += int64(s.run.graph.Nodes[table].Count)
	}
	if e.where = s.compileSelector(t.Where); e.where != nil {
		e.scope = s.run.newBatch()
	}
	for i := range t.Branches {
		e.branches = append(e.branches, newBranchEvaluator(e, i))
	}
	return e
}

// open fills the tables that the plan marks for precomputation, bottom-up, while all workers are available.
func (e *countTreeEvaluator) open() error {
	for _, b := range e.branches {
		if b.child != nil {
			if err := b.child.open(); err != nil {
				return err
			}
		}
	}
	if e.Precompute {
		return e.fillTable()
	}
	return nil
}

// fillTable evaluates every node. The table stays not ready if it does not fit in memory, or if evaluation fails for some node,
// since the query may never reach that node.
func (e *countTreeEvaluator) fillTable() error {
	t, r := e.table, e.base.run
	if e.where == nil && len(e.branches) == 0 || t.isClaimed.Swap(true) {
		return nil
	}
	if e.isBoolean && r.memory.TryGrow(int64(e.span)) {
		clearGaps(e, t.mask.Resize(int(e.span)))
	} else if !e.isBoolean && r.memory.TryGrow(8*int64(e.span)) {
		clearGaps(e, t.counts.Resize(int(e.span)))
	} else {
		return nil
	}
	var failed atomic.Bool
	for _, id := range e.Tables {
		table := r.graph.Nodes[id]
		fillPart := func(e *countTreeEvaluator, from, to int) error {
			err := e.fillRange(table.Base+uint32(from), table.Base+uint32(to))
			if err != nil && isRowError(err) {
				failed.Store(true)
				return nil
			}
			return err
		}
		var err error
		if costNanos := float64(table.Count) * e.estimateNodeCost(); e.getForWorker != nil && r.scheduler.shouldParallelize(costNanos) {
			err = e.base.worker.parallelFor(int(table.Count), costNanos, func(helper *worker, from, to int) error {
				return fillPart(e.getForWorker(helper), from, to)
			})
		} else {
			err = fillPart(e, 0, int(table.Count))
		}
		if err != nil {
			return err
		}
	}
	t.isReady.Store(!failed.Load())
	return nil
}

// clearGaps zeroes the entries of table for the node IDs between the tables of e.
func clearGaps[T uint8 | int64](e *countTreeEvaluator, table []T) {
	for i := 1; i < len(e.Tables); i++ {
		before, after := e.base.run.graph.Nodes[e.Tables[i-1]], e.base.run.graph.Nodes[e.Tables[i]]
		clear(table[before.Base+before.Count-e.lo : after.Base-e.lo])
	}
}

func (e *countTreeEvaluator) estimateNodeCost() float64 {
	costNanos := 1.0
	for _, b := range e.Branches {
		costNanos += 1 + b.VisitedEdges/float64(max(e.nodeCount, 1))
	}
	return costNanos
}

func (e *countTreeEvaluator) fillRange(from, to uint32) error {
	for size := uint32(e.base.run.batchSize); from < to; from += min(size, to-from) {
		if err := e.base.checkStopped(e.base.stepIndex); err != nil {
			return err
		}
		e.sequence = vector.Grow(e.sequence, int(min(size, to-from)))
		vector.Sequence(e.sequence, from)
		rows, nodeCounts, err := e.computeCounts(nodeIDs{e.sequence, true})
		if err != nil {
			return err
		}
		if e.isBoolean {
			mask := e.table.mask[from-e.lo:][:len(e.sequence)]
			clear(mask)
			for _, row := range rows {
				mask[row] = 1
			}
			continue
		}
		counts := e.table.counts[from-e.lo:][:len(e.sequence)]
		if len(rows) == len(counts) {
			copy(counts, nodeCounts)
			continue
		}
		clear(counts)
		for i, row := range rows {
			counts[row] = nodeCounts[i]
		}
	}
	return nil
}

// recordRequests counts n requested nodes, fills the table once that is justified, and reports whether it is ready.
func (e *countTreeEvaluator) recordRequests(n int) (bool, error) {
	t := e.table
	if t.addWork(n, float64(e.nodeCount)) {
		if err := e.fillTable(); err != nil {
			return false, err
		}
	}
	return t.isReady.Load(), nil
}

// countMatches returns the indexes in n of the nodes that satisfy a boolean tree.
// For any other tree it returns the indexes of those whose count may be non-zero, and their counts.
func (e *countTreeEvaluator) countMatches(n nodeIDs) (rows []uint32, nodeCounts []int64, err error) {
	ids := n.ids
	ready, err := e.recordRequests(len(ids))
	if err != nil {
		return nil, nil, err
	}
	if !ready {
		return e.computeCounts(n)
	}
	if e.isBoolean {
		e.rows = vector.Grow(e.rows, len(ids))
		return selectMasked(e.rows, ids, e.lo, e.table.mask), nil, nil
	}
	e.counts = vector.Grow(e.counts, len(ids))
	gatherCounts(e.counts, ids, e.lo, e.table.counts)
	return e.getAllRows(len(ids)), e.counts, nil
}

// gatherCounts sets nodeCounts[i] to table[ids[i]-lo], or to zero if that is out of range.
func gatherCounts(nodeCounts []int64, ids []uint32, lo uint32, table []int64) {
	for i, id := range ids {
		if p := uint(id - lo); p < uint(len(table)) {
			nodeCounts[i] = table[p]
		} else {
			nodeCounts[i] = 0
		}
	}
}

// getAllRows returns the indexes 0 to n-1.
func (e *countTreeEvaluator) getAllRows(n int) []uint32 {
	if len(e.allRows) < n {
		e.allRows = make([]uint32, max(n, min(2*len(e.allRows), plan.BatchSize)))
		vector.Sequence(e.allRows, 0)
	}
	return e.allRows[:n]
}

func selectMasked(rows, ids []uint32, lo uint32, mask []uint8) []uint32 {
	n := 0
	for i, id := range ids {
		rows[n] = uint32(i)
		if p := uint(id - lo); p < uint(len(mask)) {
			n += int(mask[p])
		}
	}
	return rows[:n]
}

// candidateSet is the nodes that computeCounts has not eliminated, with their input rows.
type candidateSet struct {
	nodeIDs
	rows []uint32
}

func (e *countTreeEvaluator) narrowCandidates(s *candidateSet, selected []uint32) {
	if len(selected) == len(s.ids) {
		return
	}
	rows, ids := vector.Grow(e.rows, len(s.ids)), vector.Grow(e.ids, len(s.ids))
	e.rows, e.ids = rows, ids
	for i, position := range selected {
		rows[i], ids[i] = s.rows[position], s.ids[position]
	}
	*s = candidateSet{rows: rows[:len(selected)], ids: ids[:len(selected)]}
}

func (e *countTreeEvaluator) computeCounts(n nodeIDs) (rows []uint32, nodeCounts []int64, err error) {
	s := candidateSet{rows: e.getAllRows(len(n.ids)), nodeIDs: n}
	if e.checkTables {
		e.narrowCandidates(&s, e.selectInTables(n.ids, n.isSequential))
	}
	if e.where != nil && len(s.ids) > 0 {
		e.scope.Len, e.scope.Cols[e.Var] = len(s.ids), viewNodes(&e.column, s.ids)
		e.column.Sequential = s.isSequential
		selected, err := e.where.Select(&e.scope)
		if err != nil {
			return nil, nil, err
		}
		if len(e.branches) == 0 && len(s.rows) == len(n.ids) {
			e.rows = append(e.rows[:0], selected...)
			return e.rows, nil, nil
		}
		e.narrowCandidates(&s, selected)
	}
	for i, b := range e.branches {
		if len(s.ids) == 0 {
			break
		}
		e.sums = vector.Grow(e.sums, len(s.ids))
		if err := b.sumEdges(s.nodeIDs, e.sums); err != nil {
			return nil, nil, err
		}
		if i == 0 {
			e.counts, e.sums = e.sums, e.counts
			nodeCounts = e.counts
		} else if err := e.combineCounts(nodeCounts, e.sums); err != nil {
			return nil, nil, err
		}
		// Removing zeros costs as much as a degree lookup, so it is done only before a more expensive branch.
		if isLast := i == len(e.branches)-1; isLast && e.isBoolean || !isLast && !e.branches[i+1].isDegreeOnly() {
			selected := e.nonZero.selectRows(nodeCounts)
			nodeCounts = compactItems(nodeCounts, selected)
			e.narrowCandidates(&s, selected)
		}
	}
	if e.isBoolean {
		nodeCounts = nil
	}
	return s.rows, nodeCounts, nil
}

func (e *countTreeEvaluator) combineCounts(nodeCounts, sums []int64) error {
	if !e.isBoolean {
		return multiplyCounts(nodeCounts, nodeCounts, sums)
	}
	for i, sum := range sums {
		nodeCounts[i] = min(nodeCounts[i], sum)
	}
	return nil
}

// selectInTables returns the indexes of the ids that belong to e.Tables.
func (e *countTreeEvaluator) selectInTables(ids []uint32, isSequential bool) []uint32 {
	isContiguous := int64(e.span) == e.nodeCount
	if isContiguous && isSequential && ids[0]-e.lo < e.span && ids[len(ids)-1]-e.lo < e.span {
		return e.allRows[:len(ids)]
	}
	if isContiguous && simd.AllWithin(ids, e.lo, e.span) {
		return e.allRows[:len(ids)]
	}
	e.selected = vector.Grow(e.selected, len(ids))
	n, base, count := 0, e.lo, e.span
	if !isContiguous {
		count = 0
	}
	for i, id := range ids {
		if id-base >= count {
			if isContiguous || id-e.lo >= e.span {
				continue
			}
			table := e.base.run.graph.TableOf(id)
			if !e.Tables.Has(table.ID) {
				continue
			}
			base, count = table.Base, table.Count
		}
		e.selected[n] = uint32(i)
		n++
	}
	return e.selected[:n]
}
