package optimize

import (
	"maps"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

const patternHashJoin ruleName = "pattern-hash-join"

const (
	// minAlternativeCost is the plan cost above which costing an alternative is worth the planning time.
	minAlternativeCost = 1e5
	// maxHashedRows limits the build side of a hash join that an expansion could replace.
	maxHashedRows = 1 << 20
	// maxHashJoinNodes is the size of the largest pattern for which all pairs of partial plans are considered.
	maxHashJoinNodes = 16
	// maxForcedNodes is that size with ForceAlternativePlans, which prunes no plan by its cost.
	maxForcedNodes = 5
)

// sideGraph is a pattern as it is matched without its input rows, of which it reads only the constant variables.
type sideGraph struct {
	*queryGraph
	constants nodeSet           // the nodes that remain bound
	imports   []ir.Var          // the constant variables that it reads
	omitted   map[*ir.Expr]bool // the conditions that need the input rows
	plans     []*partialPlan
}

// improveWithHashJoins returns baseline, or a cheaper bushy plan: one that matches a part of the pattern once, from its most
// selective node, and hash-joins it with the other rows on their common nodes and on equalities.
func (qg *queryGraph) improveWithHashJoins(pb *planBuilder, baseline *partialPlan) *partialPlan {
	// A product is always reconsidered, since an underestimate of its input makes it quadratic.
	if !qg.isCheaper(minAlternativeCost, baseline.cumulativeCost) && !baseline.hasProduct() || len(qg.nodes) > maxHashJoinNodes ||
		!qg.isEnabled(patternHashJoin) ||
		pb.isSingleRow && len(qg.nodes) < 3 {
		return baseline
	}
	if qg.required.mayStopEarly && !baseline.hasProduct() {
		return baseline // a LIMIT may end the query long before a side is built
	}
	if len(qg.pattern.aliases) > 0 {
		return baseline // a correction term of inclusion-exclusion is not worth the planning time
	}
	if qg.ForceAlternativePlans && (len(qg.nodes) > maxForcedNodes || qg.isAlternative) {
		return baseline
	}
	maxSideCost := baseline.cumulativeCost / 2
	if qg.ForceAlternativePlans {
		maxSideCost = math.Inf(1)
	}
	side := qg.newSideGraph(pb, maxSideCost)
	if side == nil {
		return baseline
	}
	side.plans = filterSlice(side.plans, func(q *partialPlan) bool { return q.prev != nil && q.cumulativeCost < maxSideCost })
	qg.required = qg.required.withLiveVars(side.imports...)
	qg.reads = qg.listReads()
	plans := qg.enumeratePlans(qg.newInitialPlan(pb), qg.chooseBeamWidth(), func(p *partialPlan, offer func(*partialPlan)) {
		if !qg.isCheaper(p.cumulativeCost, baseline.cumulativeCost) {
			return
		}
		qg.enumerateSuccessors(p, offer)
		for _, q := range side.plans {
			if qg.isCheaper(p.cumulativeCost+q.cumulativeCost, baseline.cumulativeCost) {
				qg.enumerateSideJoins(p, side, q, offer)
			}
		}
	})
	if best := qg.getCompletePlan(plans); best != nil && qg.isCheaper(1.25*best.cumulativeCost, baseline.cumulativeCost) {
		return best
	}
	return baseline
}

// hasProduct reports whether p or a plan that it extends has a Cartesian product with more than a few nodes.
func (p *partialPlan) hasProduct() bool {
	return p != nil && (p.prev.hasProduct() || slices.ContainsFunc(p.steps, func(step *plan.Step) bool {
		join, ok := step.Op.(*plan.Join)
		return ok && len(join.Keys) == 0 && join.Side.Steps[len(join.Side.Steps)-1].Rows > maxProductNodes
	}))
}

// newSideGraph returns the side graph of qg with its partial plans, or nil. Its nodes and hops have the same indexes as those of qg.
// Its plans visit nodes that the input rows do not reach, so nothing in them may raise an error.
func (qg *queryGraph) newSideGraph(pb *planBuilder, maxCost float64) *sideGraph {
	side, p := &sideGraph{omitted: map[*ir.Expr]bool{}}, qg.pattern.clone()
	assigned, req := p.assignedVars(), qg.required.withLiveVars()
	isConstantVar := func(v ir.Var) bool { return !assigned[v] && (pb.isSingleRow || slices.Contains(pb.constantVars, v)) }
	for i, n := range p.nodes {
		if n.Bound && isConstantVar(n.Var) {
			side.constants = side.constants.with(i)
		} else if n.Bound {
			p.nodes[i].Bound, p.nodes[i].Tables = false, n.Tables.Intersect(qg.getType(n.Var).Tables)
			assigned[n.Var], req.live[n.Var] = true, true
		}
	}
	for _, h := range qg.hops {
		isIndependent := !h.dependencies.isSubsetOf(side.constants)
		if c := h.VarLength; c != nil {
			c.Reads(func(v ir.Var) { isIndependent = isIndependent && isConstantVar(v) })
			predicates := append(c.Pattern.ListPredicates(), c.RelPredicate, c.NodePredicate, c.PathPredicate)
			isIndependent = isIndependent && allSatisfy(predicates, qg.isSafeForAnyRow)
		}
		if !isIndependent {
			return nil
		}
	}
	p.conditions, p.aliases = nil, nil
	for _, c := range qg.pattern.conditions {
		reads := findReads(c.expr).sorted()
		switch {
		case c.isFallible && len(reads) == 1:
			return nil // it is part of a node's filter, which a join does not apply
		case c.isFallible || !allSatisfy(reads, func(v ir.Var) bool { return assigned[v] || isConstantVar(v) }):
			side.omitted[c.expr] = true
			c.expr.Reads(req.live.add)
		default:
			p.conditions = append(p.conditions, c)
		}
	}
	maps.DeleteFunc(req.live, func(v ir.Var, _ bool) bool { return !assigned[v] })
	req.minOnly = nil
	probes := qg.probes
	side.queryGraph = qg.newQueryGraph(p, req)
	qg.probes = probes // the new ones are duplicates
	initial := &partialPlan{solved: side.constants, sortedNode: -1}
	side.imports = side.appendLiveVars(nil, initial)
	initial.planBuilder = planBuilder{imports: side.imports, inputRows: 1, rows: 1, isSingleRow: true, constantVars: side.imports}
	side.plans = side.enumeratePlans(initial, side.chooseBeamWidth(), side.enumerateSuccessorsBelow(maxCost))
	return side
}

// isSafeForAnyRow reports whether the planned expression e, which may be nil, can raise no error.
func (o *optimizer) isSafeForAnyRow(e *ir.Expr) bool {
	return e == nil || o.isMovable(e) && !e.Has(func(e *ir.Expr) bool { return e.Op == ir.Extern })
}

// planOptionalHashJoin matches the OPTIONAL MATCH c, which imports one node, once for all nodes and hash-joins it with the rows of pb,
// if that is cheaper than baselineCost. It reports whether it did.
func (o *optimizer) planOptionalHashJoin(pb *planBuilder, c *ir.Call, out []ir.Var, req requiredProperties, baselineCost float64) bool {
	if !c.Optional || pb.isSingleRow || !o.isCheaper(minAlternativeCost, baselineCost) || !o.isEnabled(patternHashJoin) {
		return false
	}
	node, clauses := o.decorrelateBody(c.Body)
	if clauses == nil {
		return false
	}
	sideVars := append(slices.Clone(out), node)
	alternative := o.planDecorrelated(clauses, requiredProperties{live: newVarSet(sideVars), needsDuplicates: req.needsDuplicates})
	side := alternative.builder
	cost := side.getTotalCost() + side.rows*2*joinCost + pb.rows*joinCost
	if side.rows > maxHashedRows || !o.isCheaper(2*cost, baselineCost) {
		return false
	}
	o.commitFork(alternative.fork, varSet{node: true})
	o.fireRule(patternHashJoin)
	join := &plan.Join{Side: side.buildSubplan(sideVars, 1), Keys: []*ir.Expr{o.ref(node)}, SideKeys: []*ir.Expr{o.ref(node)},
		Optional: true}
	join.Side.Out = out // the node is only the join key
	pb.addSubplanStep(side, req, join, max(pb.rows, side.rows), cost)
	return true
}
