package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// The repetition counts up to which the automaton has separate states. An uncounted lower bound costs more than an uncounted
// upper bound: it lets the search enumerate every path that is too short.
const maxCountedUpperBound, maxCountedLowerBound = 8, 64

// patternAutomaton is the nondeterministic finite automaton of a path pattern. State 0 is initial, and the last state is final.
//
// It accepts a superset of the pattern's paths: it counts repetitions only up to those limits, and ignores relationship uniqueness
// and predicates that span steps. So a distance in its product with the graph is a lower bound on the length of a match.
type patternAutomaton struct {
	segments []automatonSegment
	incoming [][]transition // by target state
}

type automatonSegment struct {
	*plan.PatternSegment
	steps          []*automatonStep
	test           *nodeTest // for a segment with no steps
	firstState     int
	countLimit     int // higher repetition counts share the states of this one
	minLengthAfter int // the minimum number of relationships in the later segments
}

// transition is an edge of the automaton. Without a step it is an epsilon transition, which may have a test.
type transition struct {
	source int
	step   *automatonStep
	test   *nodeTest
}

// patternPosition is an exact position in a pattern. After the last segment, segment is the number of segments.
type patternPosition struct{ segment, repetitions, step int }

func newPatternAutomaton(s *operatorBase, op *plan.PatternSearch, scope *predicateScope) *patternAutomaton {
	a := &patternAutomaton{segments: make([]automatonSegment, len(op.Segments)), incoming: make([][]transition, 1)}
	variableSegmentCount, minLength := 0, 0
	for i := range slices.Backward(op.Segments) {
		segment := &op.Segments[i]
		a.segments[i] = automatonSegment{PatternSegment: segment, minLengthAfter: minLength}
		if minLength += segment.Min * len(segment.Steps); segment.Min != segment.Max {
			variableSegmentCount++
		}
	}
	for i := range a.segments {
		segment := &a.segments[i]
		for j := range segment.Steps {
			segment.steps = append(segment.steps, newAutomatonStep(s, op, &segment.Steps[j], scope))
		}
		if len(segment.Steps) == 0 {
			segment.test = &nodeTest{node: segment.Nodes[0], base: s, scope: scope, predicate: s.compileSelector(segment.NodePredicate)}
		}
		// The upper bound of the only variable-length segment follows from that of the entire path, so it needs no states.
		hasLoop := segment.Max > maxCountedUpperBound || segment.Min != segment.Max && variableSegmentCount == 1
		switch {
		case !hasLoop:
			segment.countLimit = segment.Max
		case len(a.segments) > 1 || segment.Min > 1:
			segment.countLimit = min(segment.Min, maxCountedLowerBound)
		}
		a.addStates(segment, hasLoop)
	}
	return a
}

// addStates adds the states of segment, of which the first already exists, and the first state of the next segment.
func (a *patternAutomaton) addStates(segment *automatonSegment, hasLoop bool) {
	stepCount := len(segment.steps)
	segment.firstState = len(a.incoming) - 1
	loopState := segment.firstState + segment.countLimit*stepCount
	stepsEnd, exitState := loopState, loopState+1
	if hasLoop {
		stepsEnd, exitState = loopState+stepCount, loopState+stepCount
	}
	a.incoming = append(a.incoming, make([][]transition, exitState-segment.firstState)...)
	for state := segment.firstState; state < stepsEnd; state++ {
		target := state + 1
		if target == exitState {
			target = loopState
		}
		a.incoming[target] = append(a.incoming[target], transition{source: state, step: segment.steps[(state-segment.firstState)%stepCount]})
	}
	for count := min(segment.Min, segment.countLimit); count <= segment.countLimit; count++ {
		a.incoming[exitState] = append(a.incoming[exitState], transition{source: segment.firstState + count*stepCount, test: segment.test})
	}
}

// getState returns the state of position, which must be inside a segment.
func (a *patternAutomaton) getState(position patternPosition) int {
	segment := &a.segments[position.segment]
	return segment.firstState + min(position.repetitions, segment.countLimit)*len(segment.steps) + position.step
}

// getMinRemainingLength returns the number of relationships that the lower bounds of the quantifiers require after position.
func (a *patternAutomaton) getMinRemainingLength(position patternPosition) int {
	segment := &a.segments[position.segment]
	repetitions := segment.Min - position.repetitions
	if position.step > 0 {
		repetitions = max(repetitions, 1)
	}
	return max(repetitions*len(segment.steps)-position.step, 0) + segment.minLengthAfter
}

// advance returns the position after the next step from position.
func (a *patternAutomaton) advance(position patternPosition) patternPosition {
	if position.step++; position.step == len(a.segments[position.segment].steps) {
		position.repetitions, position.step = position.repetitions+1, 0
	}
	return position
}

// predicateScope is the input batch of a pattern's predicates: one input row of the operator, and the elements under test.
type predicateScope struct {
	run       *queryRun
	batch     vector.Batch
	inputVars []ir.Var
	inputRow  []vector.Vector
	constants map[ir.Var]*vector.Vector
	// The backing vectors of the variables that differ between the rows of one evaluation.
	sources, targets, rels vector.Vector
}

func newPredicateScope(r *queryRun, inputVars []ir.Var) *predicateScope {
	return &predicateScope{
		run: r, batch: r.newBatch(), inputVars: inputVars, inputRow: make([]vector.Vector, len(inputVars)),
		constants: map[ir.Var]*vector.Vector{},
	}
}

func (s *predicateScope) bindRow(b *vector.Batch, row int) {
	for i, v := range s.inputVars {
		broadcastRow(&s.inputRow[i], b.Cols[v], row, 2)
		s.batch.Cols[v] = &s.inputRow[i]
	}
}

// bindConstant binds v to x in each of rowCount rows.
func (s *predicateScope) bindConstant(v ir.Var, x value.Value, rowCount int) {
	column := s.constants[v]
	if column == nil {
		column = &vector.Vector{}
		s.constants[v] = column
	}
	column.SetConst(s.run.getVarType(v), x, rowCount)
	s.batch.Cols[v] = column
}

func (s *predicateScope) selectRows(predicate expr.Selector, rowCount int) ([]uint32, error) {
	for i := range s.inputRow {
		s.inputRow[i].Len = rowCount
	}
	s.batch.Len = rowCount
	return predicate.Select(&s.batch)
}

// nodeTest tests the node between two segments.
type nodeTest struct {
	node      ir.Node
	base      *operatorBase
	scope     *predicateScope
	predicate expr.Selector // may be nil
	matches   []uint32
}

// filterNodes returns the members of ids that pass the test. The result is valid until the next call.
func (t *nodeTest) filterNodes(ids []uint32) ([]uint32, error) {
	t.matches = t.matches[:0]
	for _, index := range t.node.Tables {
		table := t.base.run.graph.Nodes[index]
		for _, id := range ids {
			if id-table.Base < table.Count {
				t.matches = append(t.matches, id)
			}
		}
	}
	if t.predicate == nil || len(t.matches) == 0 {
		return t.matches, nil
	}
	t.scope.batch.Cols[t.node.Var] = viewNodes(&t.scope.targets, t.matches)
	selected, err := t.scope.selectRows(t.predicate, len(t.matches))
	return compactItems(t.matches, selected), err
}

// automatonStep traverses one relationship of a pattern: forward for the depth-first search, and backward for the breadth-first search.
type automatonStep struct {
	*plan.PatternStep
	scope   *predicateScope
	forward *stepIterator
	// backward and residual are nil unless the search traces back. Only residual always provides relationship IDs.
	backward, residual *stepIterator
	local, spanning    expr.Selector // may be nil
}

func newAutomatonStep(s *operatorBase, op *plan.PatternSearch, step *plan.PatternStep, scope *predicateScope) *automatonStep {
	// The iterators evaluate the predicates that apply to every element of the path.
	everyStep := plan.PathSearch{VarLength: new(*op.VarLength)}
	everyStep.VarLength.Pattern, everyStep.VarLength.PathPredicate = nil, nil
	created := &automatonStep{
		PatternStep: step, scope: scope, forward: newStepIterator(s, &everyStep, step.Routes, true),
		local: s.compileSelector(step.LocalPredicate), spanning: s.compileSelector(step.SpanningPredicate),
	}
	if op.TracesBack() {
		created.backward = newStepIterator(s, &everyStep, step.ReverseRoutes, step.LocalPredicate != nil)
		created.residual = newStepIterator(s, &everyStep, step.ReverseRoutes, true)
	}
	return created
}

// filterEdges compacts nodes and rels to the edges that satisfy predicate, with v bound to nodes. The caller binds all other variables.
func (s *automatonStep) filterEdges(predicate expr.Selector, v ir.Var, nodes []uint32, rels []int64) ([]uint32, []int64, error) {
	s.scope.batch.Cols[v] = viewNodes(&s.scope.targets, nodes)
	s.scope.batch.Cols[s.Rel] = viewInts(&s.scope.rels, vector.Rels, rels)
	selected, err := s.scope.selectRows(predicate, len(nodes))
	return compactItems(nodes, selected), compactItems(rels, selected), err
}
