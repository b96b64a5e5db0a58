package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// patternSearch matches a general path pattern. It enumerates by depth-first search, and evaluates a selector by iterative
// deepening A* from each end node back to the start node, with the distances of a breadth-first search as the heuristic.
type patternSearch struct {
	pathOutput
	patternDFS
	pattern       *plan.PatternSearch
	scope         *predicateScope
	endFilter     *countTreeEvaluator
	pathPredicate expr.Selector
	count         expr.Evaluator
	// sharesDistances means that the distances depend only on the start node, so consecutive rows with that node reuse them.
	sharesDistances bool

	fromIDs, toIDs, endNodes []uint32
	input                    *vector.Batch
	row                      int
	maxCount, matchCount     int64 // the selector's k, and the paths emitted for the current pair of end nodes
	candidate                vector.Vector
}

func newPatternSearch(s *operatorBase, op *plan.PatternSearch) *patternSearch {
	o := &patternSearch{
		operatorBase: s, op: &op.PathSearch, pattern: op, scope: newPredicateScope(s.run, op.ListInputVars()),
		pathPredicate: s.compileSelector(op.VarLength.PathPredicate), count: s.compileEvaluator(op.VarLength.Pattern.Count),
		sharesDistances: true,
	}
	o.automaton, o.segmentStarts, o.goal = newPatternAutomaton(s, op, o.scope), make([]int, len(op.Segments)+1), vector.NoRow
	if op.TracesBack() {
		o.distances, o.residual = newPatternDistances(s, op, o.automaton, nil), newPatternDistances(s, op, o.automaton, &o.trail)
	}
	if op.End != nil {
		o.endFilter = newCountTreeEvaluator(s, op.End, true, nil)
	}
	stepPredicates := *op.VarLength
	stepPredicates.PathPredicate = nil
	stepPredicates.Reads(func(ir.Var) { o.sharesDistances = false })
	return o
}

func (o *patternSearch) release() {
	o.input, o.goal = nil, vector.NoRow
	o.patternDFS.release()
}

func (o *patternSearch) push(b *vector.Batch) (err error) {
	o.clearResults()
	o.input = b
	from, to := flattenIDs(b.Cols[o.op.From], &o.fromIDs), []uint32(nil)
	if o.op.IsEndBound {
		to = flattenIDs(b.Cols[o.op.To], &o.toIDs)
	}
	if err := o.evaluateCount(b); err != nil {
		return err
	}
	if err := o.visitIterators(func(it *stepIterator) error { return it.edges.load(o.run) }); err != nil {
		return err
	}
	for row, start := range from {
		if o.shouldSplit(b, row) {
			return o.splitRemainingRows(b, row, o.emitResults)
		}
		switch o.bindRow(row); {
		case !o.pattern.TracesBack():
			err = o.searchWithinBound(start, o.op.VarLength.Max)
		case o.op.IsEndBound:
			if err = o.setGoal(start); err == nil {
				err = o.searchPair(to[row])
			}
		default:
			if err = o.setGoal(start); err == nil {
				err = o.searchAllEnds()
			}
		}
		if err != nil {
			o.goal = vector.NoRow // the breadth-first search may have stopped inside a level
			return err
		}
	}
	return o.emitResults(b)
}

func (o *patternSearch) evaluateCount(b *vector.Batch) error {
	if o.maxCount = 1; o.count == nil {
		return nil
	}
	result, err := o.count.Eval(&vector.Batch{Len: 1, Cols: b.Cols})
	if err != nil {
		return err
	}
	count := result.Value(0)
	if count.Kind() != value.Int || count.Int() < 1 {
		return errs.At(o.op.VarLength.Pattern.Count.Pos, errs.Syntax, "a path selector's count must be a positive integer, not %s", count)
	}
	o.maxCount = count.Int()
	return nil
}

func (o *patternSearch) visitIterators(visit func(*stepIterator) error) error {
	for i := range o.automaton.segments {
		for _, step := range o.automaton.segments[i].steps {
			for _, it := range [...]*stepIterator{step.forward, step.backward, step.residual} {
				if it == nil {
					continue
				}
				if err := visit(it); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (o *patternSearch) bindRow(row int) {
	if o.row = row; len(o.scope.inputVars) > 0 {
		o.scope.bindRow(o.input, row)
		_ = o.visitIterators(func(it *stepIterator) error { it.bindRow(o.input, row); return nil })
	}
}

// setGoal starts the breadth-first search from goal, unless the previous row's search is reusable.
func (o *patternSearch) setGoal(goal uint32) error {
	if goal == o.goal && goal != vector.NoRow && o.sharesDistances {
		return nil
	}
	o.goal, o.expansionCredit = goal, 0
	o.sortedSteps.reset(o.run)
	return o.distances.start(goal)
}

// searchAllEnds evaluates the selector for each end node that the breadth-first search reaches, in order of distance.
func (o *patternSearch) searchAllEnds() error {
	initial := &o.distances.states[0]
	for next := 0; next < len(initial.visited) || !o.distances.isComplete; {
		if next == len(initial.visited) {
			if err := o.distances.expandLevel(); err != nil {
				return err
			}
			continue
		}
		o.endNodes = append(o.endNodes[:0], initial.visited[next:min(next+o.run.batchSize, len(initial.visited))]...)
		next += len(o.endNodes)
		selected, _, err := o.endFilter.countMatches(nodeIDs{ids: o.endNodes})
		if err != nil {
			return err
		}
		for _, end := range compactItems(o.endNodes, selected) {
			if err := o.searchPair(end); err != nil {
				return err
			}
		}
	}
	return nil
}

// searchPair emits the selected paths between end and the goal. Each iteration finds the paths of one length.
func (o *patternSearch) searchPair(end uint32) error {
	varLength := o.op.VarLength
	if o.matchCount, o.fruitlessWork = 0, 0; !o.pattern.HasSelector() {
		return o.searchWithinBound(end, varLength.Max)
	}
	if mark := o.distances.states[0].marks.get(end); mark != 0 && end != o.goal && o.pattern.IsDistanceExact && o.op.Rel == 0 &&
		varLength.Search == ir.OneShortest && o.maxCount == 1 {
		return o.emitMatch(end, int(mark-1))
	}
	length, groupCount := max(varLength.Min, o.distances.getLowerBound(0, end)), int64(0)
	for ; length <= varLength.Max && length < infiniteDistance && groupCount < o.maxCount && !o.isSatisfied(); length = o.nextBound {
		previousCount := o.matchCount
		if err := o.searchWithinBound(end, length); err != nil {
			return err
		}
		if o.matchCount > previousCount {
			groupCount++
		}
	}
	return nil
}

// isSatisfied reports whether a selector of k paths has emitted all of them for the current pair of end nodes.
func (o *patternSearch) isSatisfied() bool {
	return o.op.VarLength.Search == ir.OneShortest && o.matchCount >= o.maxCount
}

// acceptPath emits the current path, which has matched every segment, if it satisfies the remaining conditions.
func (o *patternSearch) acceptPath() error {
	end, length := o.trail.getEnd(), len(o.trail.rels)
	if o.distances != nil {
		if end != o.goal || o.pattern.HasSelector() && length < o.bound { // an earlier iteration has emitted a shorter path
			return nil
		}
		end = o.trail.nodes[0]
	}
	if o.op.Rel != 0 {
		o.paths = append(o.paths, o.buildValue())
	}
	if o.pathPredicate != nil {
		if !o.op.IsEndBound {
			o.scope.bindConstant(o.op.To, value.OfNode(end), 1)
		}
		o.candidate.Len, o.candidate.Values = 1, o.paths[len(o.paths)-1:]
		o.scope.batch.Cols[o.op.Rel] = &o.candidate
		if selected, err := o.scope.selectRows(o.pathPredicate, 1); err != nil || len(selected) == 0 {
			o.paths, o.stepCount = o.paths[:len(o.paths)-1], o.stepCount-length
			return err
		}
	}
	o.matchCount, o.fruitlessWork = o.matchCount+1, 0
	return o.emitMatch(end, length)
}

func (o *patternSearch) emitMatch(end uint32, length int) error {
	if o.appendResult(o.row, end, length); o.isFull() {
		return o.emitResults(o.input)
	}
	return nil
}

// buildValue returns the value of the hop's variable for the current path, oriented as in the query text. See ir.PathPattern.
func (o *patternSearch) buildValue() value.Value {
	length, segmentCount := len(o.trail.rels), len(o.automaton.segments)
	nodes, rels := o.newPath(length)
	copy(nodes, o.trail.nodes)
	copy(rels, o.trail.rels)
	isReversed := o.op.Reversed != o.pattern.TracesBack()
	if isReversed {
		slices.Reverse(nodes)
		slices.Reverse(rels)
	}
	if segmentCount == 1 {
		return value.OfPath(nodes, rels)
	}
	parts := make([]value.Value, 1+segmentCount)
	parts[0] = value.OfPath(nodes, rels)
	for i := range segmentCount {
		index, first, end := 1+i, o.segmentStarts[i], o.segmentStarts[i+1]
		if isReversed {
			index, first, end = segmentCount-i, length-end, length-first
		}
		parts[index] = value.OfPath(nodes[first:end+1:end+1], rels[first:end:end])
	}
	return value.OfList(parts)
}
