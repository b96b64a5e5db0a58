package exec

import (
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/query/plan"
)

// dfsStack is the stack of a depth-first search, with one frame of untried steps for each depth.
type dfsStack struct {
	meter     budget.Meter
	targets   []uint32
	rels      []int64
	frames    []dfsFrame
	from      [1]uint32
	listCount uint32 // every checkInterval-th node goes through the edgeIterator, which checks for cancellation
	visitor   func(parents, targets []uint32, rels []int64) error
}

type dfsFrame struct{ first, next, end int }

func (s *dfsStack) reset(r *queryRun) {
	s.meter.Reset(r.memory, "A path search")
	s.targets, s.rels, s.frames = s.targets[:0], s.rels[:0], s.frames[:0]
}

func (s *dfsStack) release() {
	if s.meter.Reset(nil, ""); cap(s.targets) > 8*plan.BatchSize {
		*s = dfsStack{}
	}
}

// pushFrame pushes a frame with the steps from node id.
func (s *dfsStack) pushFrame(steps *stepIterator, id uint32) error {
	first := len(s.targets)
	if err := s.appendSteps(steps, id); err != nil {
		return err
	}
	return s.closeFrame(first)
}

// pushFrameTo pushes a frame with the steps from node id to the nodes in targets.
func (s *dfsStack) pushFrameTo(steps *stepIterator, id uint32, targets []uint32) error {
	first := len(s.targets)
	if err := steps.visitStepsTo(id, targets, s.getVisitor()); err != nil {
		return err
	}
	return s.closeFrame(first)
}

// closeFrame pushes a frame with the steps from index first on.
func (s *dfsStack) closeFrame(first int) error {
	s.frames = append(s.frames, dfsFrame{first, first, len(s.targets)})
	const bytesPerStep, bytesPerFrame = 12, 128 // bytesPerFrame covers all the state that a search keeps for each depth
	if bytes := int64(cap(s.targets)*bytesPerStep + cap(s.frames)*bytesPerFrame); bytes > minChargedBytes {
		return s.meter.Set(bytes)
	}
	return nil
}

// appendSteps appends the steps from node id. It reads a short list without predicates directly, bypassing the edgeIterator.
func (s *dfsStack) appendSteps(steps *stepIterator, id uint32) error {
	const maxDirectSteps, checkInterval = 16, 256
	s.listCount++
	if steps.where == nil && steps.via == nil && len(steps.excludedRels) == 0 && s.listCount%checkInterval != 0 &&
		steps.edges.loadedGeneration == steps.edges.base.run.generation && steps.edges.sumDegrees(id) <= maxDirectSteps {
		for i := range steps.edges.partitions {
			a := &steps.edges.partitions[i]
			for edge, end := a.getEdgeRange(id); edge < end; edge++ {
				if target := a.Targets[edge] + a.targetBase; !a.skipLoops || target != id {
					s.targets, s.rels = append(s.targets, target), append(s.rels, a.getRelID(edge))
				}
			}
		}
		return nil
	}
	s.from[0] = id
	return steps.visitSteps(s.from[:], s.getVisitor())
}

func (s *dfsStack) getVisitor() func(parents, targets []uint32, rels []int64) error {
	if s.visitor == nil {
		s.visitor = func(_, targets []uint32, rels []int64) error {
			s.targets, s.rels = append(s.targets, targets...), append(s.rels, rels...)
			return nil
		}
	}
	return s.visitor
}

func (s *dfsStack) popFrame() {
	top := s.frames[len(s.frames)-1]
	s.targets, s.rels, s.frames = s.targets[:top.first], s.rels[:top.first], s.frames[:len(s.frames)-1]
}
