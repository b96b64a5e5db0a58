package exec

import (
	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/query/plan"
)

// nodeMap is a dense array of one value for each node in the ID range of some routes. All values must be zero on release.
type nodeMap struct {
	lo, span uint32
	values   []uint32
}

func newNodeMap(r *queryRun, routes []plan.Route, includeSources bool) nodeMap {
	lo, span := plan.SpanOf(r.graph, routes, includeSources)
	return nodeMap{lo: lo, span: span}
}

func (m *nodeMap) acquire(r *queryRun, consumer string) error {
	if m.values != nil {
		return nil
	}
	if err := r.memory.Grow(4*int64(m.span), consumer); err != nil {
		return err
	}
	m.values = alloc.AcquireZeros(int(m.span))[:m.span]
	return nil
}

func (m *nodeMap) get(id uint32) uint32 {
	if p := uint(id - m.lo); p < uint(len(m.values)) {
		return m.values[p]
	}
	return 0
}

func (m *nodeMap) release() {
	if m.values != nil {
		alloc.ReleaseZeros(m.values)
		m.values = nil
	}
}
