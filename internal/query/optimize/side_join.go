package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

const (
	// maxValueJoinRows limits the build side of a join on a node and a value, where an expansion would be quadratic in the degree.
	maxValueJoinRows = 1 << 24
	// bandSelectivity is the estimated fraction of pairs that lie within both bounds of a band.
	bandSelectivity = 0.02
	bandSortCost    = 100 // per build row
)

// sideJoin is a hash join of a partial plan with a plan of the side graph.
type sideJoin struct {
	op         *plan.Join
	graph      *sideGraph
	side       *partialPlan
	shared     varSet     // the nodes that both plans assign
	equalities []*ir.Expr // the predicates that the keys evaluate
}

// includesHop reports whether the side of j, which may be nil, has matched h.
func (j *sideJoin) includesHop(h *graphHop) bool {
	return j != nil && h.dependencies.isSubsetOf(j.side.solved)
}

// includesPredicate reports whether j, which may be nil, or its side has applied t.
func (j *sideJoin) includesPredicate(t joinPredicate) bool {
	return j != nil && (slices.Contains(j.equalities, t.expr) || t.dependencies.isSubsetOf(j.side.solved) && !j.graph.omitted[t.expr])
}

// buildSide sets the Side of the join. It copies the steps, which other partial plans share.
func (j *sideJoin) buildSide() {
	builder := j.side.planBuilder
	builder.steps = mapSlice(j.graph.collectSteps(j.side), func(step *plan.Step) *plan.Step { return new(*step) })
	out := filterSlice(j.graph.appendLiveVars(nil, j.side), func(v ir.Var) bool { return !slices.Contains(j.graph.imports, v) })
	j.op.Side = builder.buildSubplan(out, 1)
	j.op.Side.Out = filterSlice(out, func(v ir.Var) bool { return !j.shared[v] })
}

// enumerateSideJoins calls offer with each hash join of p with the plan q of side.
func (qg *queryGraph) enumerateSideJoins(p *partialPlan, side *sideGraph, q *partialPlan, offer func(*partialPlan)) {
	if p.isSingleRow || q.solved.isSubsetOf(p.solved) ||
		slices.ContainsFunc(qg.hops, func(h graphHop) bool {
			return h.dependencies.isSubsetOf(p.solved) && h.dependencies.isSubsetOf(q.solved)
		}) {
		return
	}
	j := sideJoin{graph: side, side: q, shared: varSet{}}
	j.op = &plan.Join{Side: &plan.Subplan{}, IgnoresDuplicates: !qg.required.needsDuplicates}
	rows, ok := qg.addNodeKeys(&j, p)
	if !ok {
		return
	}
	var inequalities []sideComparison
	for _, t := range qg.predicates {
		if c, ok := qg.splitAtSide(t, p, &j); ok && t.expr.Op == ir.Equal {
			j.op.Keys, j.op.SideKeys, j.equalities = append(j.op.Keys, c.input), append(j.op.SideKeys, c.side), append(j.equalities, t.expr)
			rows *= t.selectivity
		} else if ok {
			inequalities = append(inequalities, c)
		}
	}
	for _, buildsInput := range []bool{false, true} {
		if buildsInput && (p.outerRowID != 0 || p.preservesOrder) {
			continue
		}
		variant := j
		variant.op = new(*j.op)
		variant.op.BuildsInput = buildsInput
		if next := qg.addSideJoin(p, &variant, inequalities, rows); next != nil {
			offer(next)
		}
	}
}

// addNodeKeys adds the nodes that p and the side of j have in common to its keys, and estimates the rows that match on them.
// It reports false if one plan may have counted such a node without assigning it.
func (qg *queryGraph) addNodeKeys(j *sideJoin, p *partialPlan) (rows float64, ok bool) {
	q := j.side
	rows = p.rows * q.rows
	for i, n := range qg.nodes {
		if !p.solved.has(i) || !q.solved.has(i) || j.graph.constants.has(i) {
			continue
		}
		sideHops := filterSlice(n.hops, func(k int) bool { return j.includesHop(&qg.hops[k]) })
		if len(sideHops) == 0 || len(sideHops) == len(n.hops) && !n.Bound {
			return 0, false
		}
		j.shared.add(n.Var)
		j.op.Keys, j.op.SideKeys = append(j.op.Keys, qg.ref(n.Var)), append(j.op.SideKeys, qg.ref(n.Var))
		h, sideHop := &qg.hops[sideHops[0]], &j.graph.hops[sideHops[0]]
		// The side's rows per node, scaled by how much the degrees of the nodes in p exceed the mean.
		rows *= clampEstimate(qg.estimateFanOutAt(p, h, h.findEnd(i)) / j.graph.estimateFanOut(sideHop, h.findEnd(i)) / j.graph.nodes[i].rows)
	}
	return rows, true
}

// sideComparison is a comparison between an expression of the input rows and one of a join's side.
type sideComparison struct {
	joinPredicate
	input, side *ir.Expr
}

// splitAtSide returns t as a sideComparison if it becomes ready when p is joined with the side of j.
func (qg *queryGraph) splitAtSide(t joinPredicate, p *partialPlan, j *sideJoin) (_ sideComparison, ok bool) {
	e := t.expr
	if e.Op != ir.Equal && e.Op != ir.Less && e.Op != ir.LessEqual || t.isTentative || t.isImplied || t.dependencies.isSubsetOf(p.solved) ||
		!t.dependencies.isSubsetOf(p.solved.union(j.side.solved)) || j.includesPredicate(t) {
		return sideComparison{}, false
	}
	isInSide := func(v ir.Var) bool {
		dependencies := qg.findDependencies(varSet{v: true})
		return slices.Contains(j.graph.imports, v) || dependencies != nodeSet{} && dependencies.isSubsetOf(j.side.solved)
	}
	for i, input := range e.Args {
		side := e.Args[1-i]
		if qg.findOperandDependencies(t.condition, input).isSubsetOf(p.solved) && allSatisfy(findReads(side).sorted(), isInSide) &&
			qg.isSafeForAnyRow(side) {
			return sideComparison{t, input, side}, true
		}
	}
	return sideComparison{}, false
}

// findBand returns a lower and an upper bound on the build rows among inequalities, and the predicates that they come from; or nil.
// Both must read the same properties, since only then are the rows within both bounds adjacent when sorted by one.
func findBand(inequalities []sideComparison, buildsInput bool) (*plan.Band, []*ir.Expr) {
	split := func(c sideComparison) (build, probe *ir.Expr) {
		if buildsInput {
			return c.input, c.side
		}
		return c.side, c.input
	}
	isSortable := func(c sideComparison) bool {
		a, b := c.input.Type.Kind, c.side.Type.Kind
		return a == b && a.HasDate() || (a == value.Int || a == value.Float) && (b == value.Int || b == value.Float)
	}
	inequalities = filterSlice(inequalities, isSortable)
	for _, upper := range inequalities {
		for _, lower := range inequalities {
			start, high := split(upper)
			end, low := split(lower)
			if start == upper.expr.Args[0] && end == lower.expr.Args[1] && slices.EqualFunc(listTerms(start), listTerms(end), isSameExpr) {
				return &plan.Band{Start: start, End: end, Low: low, High: high}, []*ir.Expr{upper.expr, lower.expr}
			}
		}
	}
	return nil, nil
}

// listTerms returns the properties and variables that e reads.
func listTerms(e *ir.Expr) (terms []*ir.Expr) {
	if isAlias(e) && !isConstant(e) {
		return []*ir.Expr{e}
	}
	for _, arg := range e.Args {
		terms = append(terms, listTerms(arg)...)
	}
	return terms
}

// addSideJoin returns p extended by j, whose keys match an estimated rows pairs, or nil if j would be a product or too large.
func (qg *queryGraph) addSideJoin(p *partialPlan, j *sideJoin, inequalities []sideComparison, rows float64) *partialPlan {
	op, q, next := j.op, j.side, p.extend()
	buildRows, probeRows := q.rows, p.rows
	if op.BuildsInput {
		buildRows, probeRows = probeRows, buildRows
	}
	buildCostPerRow, probeCostPerRow, pairsCost := float64(joinBuildCost), float64(probeCost*len(j.shared)+joinCost*len(j.equalities)),
		rows*4*edgeCost
	if buildRows > cacheResidentNodes {
		buildCostPerRow, probeCostPerRow = 2*buildCostPerRow, 2*probeCostPerRow
	}
	band, bounds := findBand(inequalities, op.BuildsInput)
	if band != nil && qg.isCheaper(buildRows*bandSortCost+probeRows*4*searchCost, pairsCost) {
		op.Band, next.satisfied = band, bounds
		buildCostPerRow, probeCostPerRow = buildCostPerRow+bandSortCost, probeCostPerRow+4*searchCost
		rows, pairsCost = rows*bandSelectivity, pairsCost*bandSelectivity
	}
	comparesValues := len(j.equalities) > 0 || op.Band != nil
	if len(j.shared) == 0 && !comparesValues ||
		len(j.shared) > 0 && (buildRows > maxValueJoinRows || buildRows > maxHashedRows && !comparesValues) {
		return nil
	}
	if p.outerRowID != 0 && !comparesValues {
		return nil // decorrelation does the same, and only once the actual number of outer rows justifies it
	}
	next.solved, next.join, next.sortedNode = p.solved.union(q.solved), j, -1
	next.rules = p.rules.with(q.rules...).with(patternHashJoin)
	next.addStep(op, rows, next.amortize(1.25*(q.cumulativeCost+buildRows*buildCostPerRow+probeRows*probeCostPerRow+pairsCost)))
	next.markFanOut()
	next.hasMultiplicities = p.hasMultiplicities || q.hasMultiplicities
	qg.applyReadyPredicates(next, nil, nil)
	if qg.ForceAlternativePlans && (comparesValues || !qg.pattern.hasVarLength()) {
		next.cumulativeCost -= minAlternativeCost
	}
	return next
}
