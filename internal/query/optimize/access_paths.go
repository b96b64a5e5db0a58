package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

// maxProductNodes is the largest node count for which a Cartesian product is considered cheap.
const maxProductNodes = 4

// enumerateAccessPaths calls offer with each plan that assigns node i by a seek, a hash join or a Cartesian product.
// A product is offered only if it is small or isForced is set.
func (qg *queryGraph) enumerateAccessPaths(p *partialPlan, i int, isForced bool, offer func(*partialPlan)) {
	n := &qg.nodes[i]
	for _, s := range n.seeks {
		if s.dependencies.isSubsetOf(p.solved) && !s.isConstant {
			next := p.extend()
			next.solved, next.sortedNode = p.solved.with(i), -1
			qg.addSeekStep(next, n, s)
			if s.seek.ValueNode != 0 && !p.isSingleRow {
				s.condition = s.source // equal dictionary codes imply it
			}
			qg.applyReadyPredicates(next, nil, s.condition)
			offer(next)
		}
	}
	keys, sideKeys, equality := qg.findJoinKeys(p, i)
	isShortestPathEnd := slices.ContainsFunc(n.hops, func(h int) bool { return qg.hops[h].IsShortestPath() })
	if !isForced && !isShortestPathEnd && equality == nil && n.rows > maxProductNodes {
		return
	}
	next := p.extend()
	next.solved = p.solved.with(i)
	if p.isSingleRow {
		qg.addNodeAccess(next, i)
		qg.applyReadyPredicates(next, nil, nil)
	} else {
		side := &partialPlan{rows: 1, isSingleRow: true}
		qg.addNodeAccess(side, i)
		rows := p.rows * side.rows
		if equality != nil {
			rows *= qg.predicates[slices.IndexFunc(qg.predicates, func(t joinPredicate) bool { return t.expr == equality })].selectivity
			next.rules = next.rules.with(hashJoin)
		}
		next.rules = next.rules.with(side.rules...)
		live := varSet{n.Var: true}
		join := &plan.Join{Side: side.buildSubplan(live.sorted(), 1), Keys: keys, SideKeys: sideKeys}
		next.addStep(join, rows, (side.getTotalCost()+side.rows*joinBuildCost+rows*3*edgeCost)/max(p.rows, 1e-9)+float64(len(keys))*joinCost)
		if !side.isSingleRow {
			next.markFanOut()
		}
		qg.applyReadyPredicates(next, nil, equality)
	}
	offer(next)
}

// addNodeAccess adds a constant seek or a filtered scan of node i to p, which has a single row.
func (qg *queryGraph) addNodeAccess(p *partialPlan, i int) {
	n := &qg.nodes[i]
	for _, s := range n.seeks {
		if s.isConstant && s.rows < n.count/2+1 {
			qg.addSeekStep(p, n, s)
			return
		}
	}
	scan := &plan.Scan{Var: n.Var, Tables: n.Tables, Bounds: deriveBounds(n.Var, n.where)}
	rows := n.count
	for _, k := range n.hops {
		if h := &qg.hops[k]; h.nodeIndexes[0] == h.nodeIndexes[1] && h.VarLength == nil && h.joinType != plan.Anti && h.Dir != ir.Both &&
			len(h.stats[0].routes) == 1 {
			scan.Loops = h.stats[0].routes[0].Partition
			rows = min(rows, float64(qg.loadStats(scan.Loops).Loops))
		}
	}
	p.addStep(scan, p.rows*rows, rows*scanCost)
	p.isSingleRow, p.uniqueVars, p.sortedNode = false, []ir.Var{n.Var}, i
	qg.addFilter(p, n.where, p.rows*n.rows/n.count)
	if len(n.where) > 0 {
		p.steps[len(p.steps)-1].Cost /= 2 // the columns are sliced, not gathered
	}
}

func (qg *queryGraph) addFilter(p *partialPlan, where []*ir.Expr, rows float64) {
	if len(where) > 0 {
		p.addStep(&plan.Filter{Predicate: combinePredicates(ir.And, where...)}, rows, qg.estimateWhereCost(where))
	}
}

// estimateWhereCost estimates the cost per row of the conjunction where, with short-circuit evaluation.
func (qg *queryGraph) estimateWhereCost(where []*ir.Expr) (cost float64) {
	fraction := 1.0
	for _, e := range where {
		cost, fraction = cost+fraction*qg.estimateExprCost(e), fraction*max(guessSelectivity(e), 0.3)
	}
	return cost
}
