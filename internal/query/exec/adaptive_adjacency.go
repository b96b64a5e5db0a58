package exec

import (
	"errors"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// adaptiveRoute is one worker's state for a route with an adaptive subset.
type adaptiveRoute struct {
	plan.Route
	subset          *edgeSubset
	bounds          *scanBounds // compiled on first use
	unreportedEdges int         // visited, but not yet added to subset
	hasReported     bool        // in this run
}

// minReportedEdges is the number of edges that a worker visits between two updates of the shared count.
// A hop that visits fewer does not evaluate its bounds either.
const minReportedEdges = 256

// resetAdaptiveRoute returns the initial state of the route at index for a run, or nil if it is not adaptive.
func (a *adjacencySet) resetAdaptiveRoute(r *queryRun, index int) *adaptiveRoute {
	if !a.routes[index].IsAdaptive() {
		return nil
	}
	if a.adaptiveRoutes == nil {
		a.adaptiveRoutes = make([]adaptiveRoute, len(a.routes))
	}
	route := &a.adaptiveRoutes[index]
	if route.subset == nil {
		route.Route, route.subset = a.routes[index], getRunState[edgeSubset](r, a.routes[index].Subset)
	}
	route.unreportedEdges, route.hasReported = 0, false
	return route
}

// isReduced reports whether every route traverses its subset, so that all edges satisfy the predicates on the relationship.
func (a *adjacencySet) isReduced() bool { return a.reducedCount > 0 && a.reducedCount == len(a.routes) }

// escalate records that the edges of ids are about to be visited. See escalateBy.
func (a *adjacencySet) escalate(s *operatorBase, ids []uint32) error {
	return a.escalateBy(s, func(p *adjacency) int { return p.sumDegrees(ids) })
}

// escalateBy adds countEdges to the work of each adaptive partition, and replaces the partition with its subset when that is due.
// It invalidates all edge indexes into a.partitions, which must be loaded.
func (a *adjacencySet) escalateBy(s *operatorBase, countEdges func(*adjacency) int) error {
	for i := len(a.partitions) - 1; i >= 0 && a.adaptiveRoutes != nil; i-- {
		p := &a.partitions[i]
		route := p.adaptive
		if route == nil {
			continue
		}
		if !route.subset.isReady.Load() {
			if err := a.reportEdges(s, p, countEdges(p)); err != nil {
				return err
			}
			if !route.subset.isReady.Load() {
				continue
			}
		}
		reduced, err := route.subset.getCSR(s.run, route.Route, a.subsetLayout)
		switch p.adaptive = nil; {
		case errors.Is(err, errs.Memory) && s.run.ctx.Err() == nil:
			continue
		case err != nil:
			return err
		case reduced == nil:
			a.partitions = slices.Delete(a.partitions, i, i+1)
		default:
			p.CSR, p.hasRowSpan = *reduced, false
		}
		a.reducedCount++
	}
	return nil
}

// reportEdges adds edgeCount to the work of the adaptive partition p, and computes its subset once that has cost as much.
func (a *adjacencySet) reportEdges(s *operatorBase, p *adjacency, edgeCount int) error {
	route := p.adaptive
	breakEven := route.Subset.BreakEvenEdges
	if route.unreportedEdges += edgeCount; float64(route.unreportedEdges) < min(minReportedEdges, breakEven) {
		return nil
	}
	if !route.hasReported && a.need == graph.NeedRows && p.Rows != nil && len(route.Subset.Bounds) > 0 {
		p.setRowSpan(s)
	}
	work := route.unreportedEdges
	route.unreportedEdges, route.hasReported = 0, true
	// While another worker computes the subset, this one waits only if it has much to do.
	if route.subset.addWork(work, breakEven) || route.subset.isClaimed.Load() && float64(work) > breakEven/8 {
		return route.subset.compute(s.worker, route.Subset)
	}
	return nil
}

// setRowSpan restricts the adaptive partition a to the rows that may satisfy its bounds, if those exclude much of its table.
func (a *adjacency) setRowSpan(s *operatorBase) {
	route := a.adaptive
	if route.bounds == nil {
		route.bounds = new(newScanBounds(s, route.Subset.Bounds))
	}
	table := route.Partition.Rel
	a.firstRow, a.rowCount = 0, 0
	if ranges := route.bounds.getRowRanges(s.run, &vector.Batch{Len: 1}, table.Source.Rows(), table.Property); len(ranges) > 0 {
		a.firstRow, a.rowCount = uint32(ranges[0].From), uint32(ranges[len(ranges)-1].To-ranges[0].From)
	}
	a.hasRowSpan = float64(a.rowCount) < plan.MaxRowSpanFraction*float64(table.Source.Rows())
}
