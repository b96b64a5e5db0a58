package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
)

const distinctBindings ruleName = "distinct-bindings"

const (
	// minBindingCost is the cost per row of a subquery from which a hash lookup of its imports is negligible.
	minBindingCost = 100
	// maxPartialKeys is the largest number of keys of a subquery for which partial plans are made.
	maxPartialKeys = 4
	// maxBufferedFanOut limits the estimated results per row of a Call that are buffered for the row's duplicates.
	maxBufferedFanOut = 8
)

// findBindingKeys returns the imports of body that differ among the rows of pb, if body should run once for each distinct binding
// of them; or nil. Their types must be those whose equivalent values are identical, which 1 and 1.0 are not.
func (o *optimizer) findBindingKeys(pb *planBuilder, body *ir.Body, costPerRow float64) []ir.Var {
	keys := filterSlice(findImports(body), func(v ir.Var) bool { return !slices.Contains(pb.constantVars, v) })
	if len(keys) == 0 || pb.isSingleRow || !o.isCheaper(minBindingCost, costPerRow) || !allSatisfy(keys, o.isExactKey) ||
		len(keys) == 1 && slices.Contains(pb.uniqueVars, keys[0]) || newSubqueryExpr(ir.Exists, body).Volatile() ||
		!o.fireRule(distinctBindings) {
		return nil
	}
	return keys
}

// addPartialPlans adds to an EXISTS or COUNT a plan for each node among its keys, in which that node is unbound.
// Where many rows agree on the other keys, one run for them serves all those rows. Execution chooses for each batch.
func (o *optimizer) addPartialPlans(extern *plan.Extern, body *ir.Body, rows float64) {
	imports := extern.Plan.Imports
	if len(imports) < 2 || len(extern.Keys) > maxPartialKeys || !o.isCheaper(minAlternativeCost/10, extern.Cost*rows) {
		return
	}
	for _, node := range extern.Keys {
		clauses := o.unbindNode(body, node)
		if clauses == nil {
			continue
		}
		fork := o.newFork()
		fork.isAlternative = true
		builder := fork.newSubqueryBuilder(&planBuilder{rows: rows}, filterSlice(imports, func(v ir.Var) bool { return v != node }))
		fork.planQueryPart(builder, clauses, requiredProperties{live: newVarSet(extern.Keys), needsDuplicates: extern.Kind == plan.Count})
		cost := (builder.getTotalCost() + builder.rows*joinCost) / rows
		if !o.isCheaper(cost, extern.Cost*plan.BatchSize) {
			continue
		}
		if o.commitFork(fork, varSet{node: true}); o.ForceAlternativePlans {
			cost = extern.Cost / 2
		}
		extern.Partials = append(extern.Partials, plan.PartialPlan{Plan: builder.buildSubplan(extern.Keys, rows), Node: node, Cost: cost})
	}
}
