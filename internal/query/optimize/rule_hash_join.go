package optimize

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

const hashJoin ruleName = "hash-join"

// addEdgeHashJoin builds a hash table of the input rows and probes it with the edges of h. It suits few rows and a table with no CSR.
func (qg *queryGraph) addEdgeHashJoin(p *partialPlan, h *graphHop, from int) {
	edges, rows := h.stats[from].edges, p.rows*qg.estimateFanOutAt(p, h, from)
	traversal := h.newTraversal(from, edges)
	near := qg.ref(traversal.From)
	traversal.From = h.stats[from].scanVar
	side := &planBuilder{rows: 1}
	side.addStep(&plan.EdgeScan{Traversal: traversal, Bounds: h.bounds()}, edges, edges*edgeScanCost)
	out := filterSlice([]ir.Var{traversal.From, traversal.To, traversal.Rel}, func(v ir.Var) bool { return v != 0 })
	join := &plan.Join{Side: side.buildSubplan(out, 1), Keys: []*ir.Expr{near}, SideKeys: []*ir.Expr{qg.ref(traversal.From)},
		BuildsInput: true}
	p.addStep(join, rows, joinCost+p.amortize(edges*(edgeScanCost+1)+rows*2*edgeCost))
	p.rules, p.sortedNode = p.rules.with(hashJoin), -1
	qg.finishExpand(p, h, from)
}

// findJoinKeys finds an equality between an expression of node i and an expression of variables that p assigns.
func (qg *queryGraph) findJoinKeys(p *partialPlan, i int) (keys, sideKeys []*ir.Expr, equality *ir.Expr) {
	v := qg.nodes[i].Var
	for _, t := range qg.predicates {
		if t.expr.Op != ir.Equal || t.isTentative || !t.reads[v] || p.isSingleRow || !qg.isEnabled(hashJoin) {
			continue
		}
		nodeSide, other := splitComparison(t.expr, v)
		if len(findReads(nodeSide)) == 1 && !other.ReadsVar(v) && qg.findOperandDependencies(t.condition, other).isSubsetOf(p.solved) &&
			(!t.isFallible || qg.findOperandDependencies(t.condition, nodeSide).len() == 1) {
			return []*ir.Expr{other}, []*ir.Expr{nodeSide}, t.expr
		}
	}
	return nil, nil, nil
}
