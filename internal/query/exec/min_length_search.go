package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/types/vector"
)

// minLengthSearch finds the end nodes whose BFS distance is below the minimum length, and which therefore need a longer trail.
//
// Such a trail is a prefix of Min-1 edges, followed by any non-empty trail that avoids them, which a BFS can find.
// The prefixes are enumerated depth-first until pendingEnds is empty.
type minLengthSearch struct {
	dfsStack
	pendingEnds []uint32
}

// searchWithMinLength emits the distinct end nodes for starts[0] when the minimum length is above one.
func (o *varLengthExpandBFS) searchWithMinLength(b *vector.Batch, row int, starts []uint32) error {
	varLength, search := o.op.VarLength, &o.minLength
	o.steps.bindRow(b, row)
	err := o.reset(o.run)
	for o.addSource(starts[0]); err == nil && o.depth < varLength.Min-1 && len(o.frontier()) > 0; {
		err = o.expandFrontier(o.visitor)
	}
	search.pendingEnds = append(search.pendingEnds[:0], o.visited...)
	for err == nil && o.depth < varLength.Max && len(o.frontier()) > 0 {
		if err = o.advanceLevel(b, row); err == nil {
			err = o.emitFrontier(b, row)
		}
	}
	if err != nil {
		return err
	}
	defer func() { o.steps.excludedRels = o.steps.excludedRels[:0] }()
	search.reset(o.run)
	return o.enumeratePrefixes(b, row, starts[0])
}

// enumeratePrefixes extends the prefix in excludedRels, which ends at node from. Its recursion depth is below the minimum length.
func (o *varLengthExpandBFS) enumeratePrefixes(b *vector.Batch, row int, from uint32) error {
	search, steps := &o.minLength, o.steps
	if len(steps.excludedRels) == o.op.VarLength.Min-1 {
		return o.emitPendingEnds(b, row, from)
	}
	if err := search.pushFrame(steps, from); err != nil {
		return err
	}
	for top := search.frames[len(search.frames)-1]; top.next < top.end && len(search.pendingEnds) > 0; top.next++ {
		steps.excludedRels = append(steps.excludedRels, search.rels[top.next])
		if err := o.enumeratePrefixes(b, row, search.targets[top.next]); err != nil {
			return err
		}
		steps.excludedRels = steps.excludedRels[:len(steps.excludedRels)-1]
	}
	search.popFrame()
	return nil
}

// emitPendingEnds emits and removes the pending end nodes that are reachable from node from, avoiding the current prefix.
func (o *varLengthExpandBFS) emitPendingEnds(b *vector.Batch, row int, from uint32) (err error) {
	search, maxDepth, hasCycle := &o.minLength, o.op.VarLength.Max-o.op.VarLength.Min+1, false
	if slices.Contains(search.pendingEnds, from) {
		hasCycle, err = o.findCycle(o.run, o.op.Dir, maxDepth, from)
	}
	if err == nil {
		err = o.reset(o.run)
	}
	isUnvisited := func(id uint32) bool { return id != from && o.marks.get(id) == 0 }
	o.addSource(from)
	for err == nil && o.depth < maxDepth && len(o.frontier()) > 0 && slices.ContainsFunc(search.pendingEnds, isUnvisited) {
		err = o.expandFrontier(o.visitor)
	}
	search.pendingEnds = slices.DeleteFunc(search.pendingEnds, func(id uint32) bool {
		reached := err == nil && !isUnvisited(id) && (id != from || hasCycle)
		if reached {
			err = o.bufferResult(b, row, id, 0)
		}
		return reached
	})
	return err
}
