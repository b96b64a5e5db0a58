package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

// variableRead is a read of a variable by a hop, a predicate or a later clause.
type variableRead struct {
	variable       ir.Var
	assignedAt     nodeSet // the nodes that must be solved before the variable is assigned
	readAt         nodeSet // the nodes that must be solved before it is read
	isAfterPattern bool
}

// listReads returns the reads of qg, sorted by variable. Join ordering tests them for each partial plan.
func (qg *queryGraph) listReads() (reads []variableRead) {
	add := func(v ir.Var, readAt nodeSet, isAfterPattern bool) {
		reads = append(reads, variableRead{v, qg.findDependencies(varSet{v: true}), readAt, isAfterPattern})
	}
	for v := range qg.required.live {
		if !slices.ContainsFunc(qg.pattern.aliases, func(alias *ir.Project) bool { return alias.Var == v }) {
			add(v, nodeSet{}, true)
		}
	}
	for _, t := range qg.predicates {
		for v := range t.reads {
			add(v, t.dependencies, false)
		}
	}
	for _, h := range qg.hops {
		add(h.From, h.dependencies, false)
		if add(h.To, h.dependencies, false); h.VarLength != nil {
			h.VarLength.Reads(func(v ir.Var) { add(v, h.dependencies, false) })
		}
	}
	slices.SortFunc(reads, func(a, b variableRead) int { return int(a.variable - b.variable) })
	return reads
}

// appendLiveVars appends to the empty slice live, in ascending order, the assigned variables of p that later steps read.
func (qg *queryGraph) appendLiveVars(live []ir.Var, p *partialPlan) []ir.Var {
	for i := range qg.reads {
		if r := &qg.reads[i]; (len(live) == 0 || live[len(live)-1] != r.variable) && r.assignedAt.isSubsetOf(p.solved) &&
			(r.isAfterPattern || !r.readAt.isSubsetOf(p.solved)) {
			live = append(live, r.variable)
		}
	}
	return live
}

// hasPendingHops reports whether p leaves a hop unsolved.
func (qg *queryGraph) hasPendingHops(p *partialPlan) bool {
	for i := range qg.hops {
		if !qg.hops[i].dependencies.isSubsetOf(p.solved) {
			return true
		}
	}
	return false
}
