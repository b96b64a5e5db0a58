package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

const decorrelateSubquery ruleName = "decorrelate-subquery"

// addDecorrelatedPlan adds to an EXISTS or COUNT on one node a second plan, which evaluates body for all nodes at once and may
// start from its most selective node. Execution switches to it when the rows so far have cost as much.
func (o *optimizer) addDecorrelatedPlan(extern *plan.Extern, body *ir.Body) {
	node, clauses := o.decorrelateBody(body)
	if extern.Kind == plan.Collect || clauses == nil || !o.isEnabled(decorrelateSubquery) {
		return
	}
	tables := o.getType(node).Tables
	_, span := plan.Span(o.Graph, tables)
	savingPerRow := max(extern.Cost-probeCost, 1e-3)
	if !o.isCheaper(minAlternativeCost/10, savingPerRow*float64(span)) {
		return
	}
	alternative := o.planDecorrelated(clauses, requiredProperties{live: varSet{node: true}, needsDuplicates: extern.Kind == plan.Count})
	cost := alternative.builder.getTotalCost() + alternative.builder.rows*joinCost + float64(span)*sumCost
	if !o.isCheaper(2*cost, savingPerRow*float64(span)) {
		return
	}
	o.commitFork(alternative.fork, varSet{node: true})
	o.fireRule(decorrelateSubquery)
	subplan := alternative.builder.buildSubplan([]ir.Var{node}, 1)
	extern.Decorrelated = &plan.DecorrelatedPlan{Plan: subplan, Tables: tables, Rows: cost / savingPerRow}
	if o.ForceAlternativePlans {
		extern.Decorrelated.Rows = 2
	}
}

// A decorrelated plan also plans all nested subqueries again, so these limits bound planning time.
const (
	maxDecorrelatedSubqueries = 256
	maxNestedSubqueries       = 16
)

// planDecorrelated plans the clauses from decorrelateBody. The caller must exclude their node from the commit:
// its narrowed type does not hold in the enclosing query.
func (o *optimizer) planDecorrelated(clauses []ir.Clause, req requiredProperties) candidate {
	alternative := candidate{o.newFork(), &planBuilder{rows: 1, isSingleRow: true}}
	alternative.fork.isAlternative = true
	alternative.fork.planQueryPart(alternative.builder, clauses, req)
	return alternative
}

// decorrelateBody returns the only variable that body imports, which must be a node, and the clauses with that node unbound; or nil.
func (o *optimizer) decorrelateBody(body *ir.Body) (ir.Var, []ir.Clause) {
	if imports := findImports(body); len(imports) == 1 {
		return imports[0], o.unbindNode(body, imports[0])
	}
	return 0, nil
}

// unbindNode returns the clauses of body, in which the imported node is matched instead of bound; or nil.
// Those clauses visit nodes that the query does not reach, so they must not be able to raise an error.
func (o *optimizer) unbindNode(body *ir.Body, node ir.Var) []ir.Clause {
	clauses := slices.Clone(body.Parts[0].Clauses)
	if len(body.Parts) != 1 || o.getType(node).Kind != value.Node || o.isAlternative || len(clauses) == 0 ||
		!allSatisfy(clauses, o.isSafeToDecorrelate) {
		return nil
	}
	first, ok := clauses[0].(*ir.Match)
	if !ok {
		return nil
	}
	unbound := &ir.Match{Nodes: slices.Clone(first.Nodes), Hops: first.Hops}
	i := slices.IndexFunc(unbound.Nodes, func(n ir.Node) bool { return n.Var == node })
	if i < 0 {
		return nil
	}
	unbound.Nodes[i], clauses[0] = ir.Node{Var: node, Tables: unbound.Nodes[i].Tables.Intersect(o.getType(node).Tables)}, unbound
	return clauses
}

func (o *optimizer) isSafeToDecorrelate(clause ir.Clause) bool {
	switch c := clause.(type) {
	case *ir.Match:
		return allSatisfy(c.Hops, func(h ir.Hop) bool {
			return h.VarLength == nil || h.VarLength.RelPredicate == nil && h.VarLength.Pattern == nil && !h.IsShortestPath()
		})
	case *ir.Filter:
		return o.isMovable(c.Predicate)
	case *ir.Project:
		return isAlias(c.Expr)
	}
	return false
}
