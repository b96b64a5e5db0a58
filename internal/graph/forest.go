package graph

import (
	"sync"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
)

// ForestTest finds out whether some partitions together form a forest: each node has at most one parent, and there is no cycle.
// The queries on a snapshot share it.
type ForestTest struct {
	partitions []*EdgePartition
	reverse    bool // the parent is the from-node
	lo, span   uint32

	startCount atomic.Int64
	mutex      sync.Mutex
	result     atomic.Pointer[bool]
}

// nodesPerSearch is the number of nodes that the test visits in the time that knowing its result saves one path search.
const nodesPerSearch = 16

// GetForestTest returns the test of partitions, which must not be empty.
func GetForestTest(partitions []*EdgePartition, reverse bool) *ForestTest {
	key, lo, end := []rune{rune(toDirection(reverse))}, partitions[0].From.Base, uint32(0)
	for _, p := range partitions {
		key = append(key, rune(p.ID>>15), rune(p.ID&(1<<15-1)))
		lo, end = min(lo, p.From.Base, p.To.Base), max(end, p.From.Base+p.From.Count, p.To.Base+p.To.Count)
	}
	test, _ := partitions[0].forestTests.LoadOrStore(string(key),
		&ForestTest{partitions: partitions, reverse: reverse, lo: lo, span: end - lo})
	return test.(*ForestTest)
}

// IsForest records that searchCount path searches are about to start, and reports whether the partitions are known to form a forest.
// It runs the test once the searches so far have cost as much as that, if memory allows.
func (t *ForestTest) IsForest(r *Reader, memory *budget.Account, searchCount int) (bool, error) {
	if t.result.Load() == nil && t.startCount.Add(int64(searchCount))*nodesPerSearch > int64(t.span) && t.mutex.TryLock() {
		defer t.mutex.Unlock()
		if bytes := 8 * int64(t.span); t.result.Load() == nil && memory.TryGrow(bytes) {
			defer memory.Shrink(bytes)
			isForest, err := t.run(r)
			if err != nil {
				return false, err
			}
			t.result.Store(&isForest)
		}
	}
	result := t.result.Load()
	return result != nil && *result, nil
}

func (t *ForestTest) run(r *Reader) (bool, error) {
	nodes := make([]struct{ parent, visitor uint32 }, t.span) // both are an index plus one, or zero
	for _, p := range t.partitions {
		lists, err := p.Adjacency(r, t.reverse, NeedTargets)
		if err != nil {
			return false, err
		}
		tables := p.getNodeTables()
		child, parent := tables[toDirection(t.reverse)], tables[1-toDirection(t.reverse)]
		for _, list := range lists {
			for position := range child.Count {
				node := &nodes[child.Base+position-t.lo]
				for _, target := range list.Targets[list.Offsets[position]:list.Offsets[position+1]] {
					if node.parent != 0 {
						return false, nil
					}
					node.parent = parent.Base + target - t.lo + 1
				}
			}
		}
	}
	for i := range t.span {
		if i%(1<<20) == 0 && r.Ctx.Err() != nil {
			return false, errs.CheckCanceled(r.Ctx)
		}
		ancestor := i + 1
		for ; ancestor != 0 && nodes[ancestor-1].visitor == 0; ancestor = nodes[ancestor-1].parent {
			nodes[ancestor-1].visitor = i + 1
		}
		if ancestor != 0 && nodes[ancestor-1].visitor == i+1 {
			return false, nil
		}
	}
	return true, nil
}
