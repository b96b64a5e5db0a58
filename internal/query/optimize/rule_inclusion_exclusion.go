package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

const inclusionExclusion ruleName = "inclusion-exclusion"

const (
	// maxNegations limits the number of terms, which doubles with each negated condition.
	maxNegations = 6
	// termCost is the fixed cost of one term.
	termCost = 50
)

// term is the plan of one pattern of a signed sum.
type term struct {
	builder    *planBuilder
	isNegative bool
}

// planInclusionExclusion returns a plan of p that is cheaper than baseline, or nil.
//
// An inequality or an anti-join relates distant parts of a pattern, which forces enumeration. The matches that satisfy it are
// all matches minus those that violate it, and both can often be counted from degrees. The rows of the terms are merged,
// with signed multiplicities, on the live variables.
func (o *optimizer) planInclusionExclusion(pb *planBuilder, p *pattern, req requiredProperties, baseline *planBuilder) *candidate {
	negations, baselineCost := countNegations(p), baseline.getTotalCost()-pb.getTotalCost()
	if negations == 0 || negations > maxNegations || negations > maxNegations/2+1 && baselineCost <= 100*minAlternativeCost ||
		p.hasVarLength() || pb.preservesOrder || !o.isEnabled(inclusionExclusion) {
		return nil
	}
	fork := o.newFork()
	terms := fork.planTerms(pb, p, req)
	if terms == nil || sumTermCosts(terms)+estimateMergeCost(terms, req) >= baselineCost+baseline.rows {
		return nil
	}
	builder := pb.clone()
	fork.fireRule(inclusionExclusion)
	fork.addTerms(builder, p, terms, req, baseline.rows)
	return &candidate{fork, builder}
}

func countNegations(p *pattern) int {
	return len(p.uniquenessPairs) + len(filterSlice(p.hops, func(h hop) bool { return h.joinType == plan.Anti })) +
		len(filterSlice(p.conditions, func(c condition) bool { _, _, ok := p.asNodeInequality(c); return ok }))
}

func sumTermCosts(terms []term) (cost float64) {
	for _, t := range terms {
		cost += termCost + t.builder.getTotalCost() + 5*t.builder.rows
	}
	return cost
}

// estimateMergeCost estimates the extra cost of merging the rows of terms in a hash table, which a single key does not need.
func estimateMergeCost(terms []term, req requiredProperties) (cost float64) {
	for _, t := range terms {
		if len(req.live) > 1 && t.builder.rows > cacheResidentNodes {
			cost += 8 * joinCost * t.builder.rows
		}
	}
	return cost
}

// planTerms returns the cheapest terms for p in which at least one negated condition is expanded, or nil if the rule does not apply.
func (o *optimizer) planTerms(pb *planBuilder, p *pattern, req requiredProperties) []term {
	assigned, imports := p.assignedVars(), varSet{}
	for _, n := range p.nodes {
		imports.add(n.Var)
	}
	for _, c := range p.conditions {
		c.expr.Reads(imports.add)
	}
	inner := requiredProperties{live: newVarSet(filterLive(assigned.sorted(), req)), needsDuplicates: true}
	isMergeKey := func(v ir.Var) bool { return o.getType(v).Kind == value.Node || slices.Contains(pb.constantVars, v) }
	if !allSatisfy(req.live.sorted(), isMergeKey) {
		return nil
	}
	outer := filterSlice(imports.sorted(), func(v ir.Var) bool { return !assigned[v] })
	var planCheapest, expand func(o *optimizer, p *pattern, isNegative bool) []term
	planCheapest = func(o *optimizer, p *pattern, isNegative bool) []term {
		o.eliminateUniquenessChecks(p)
		bestFork := o.newFork()
		best := []term{{bestFork.orderJoins(bestFork.newSubqueryBuilder(pb, outer), p, inner), isNegative}}
		if countNegations(p) > 0 && o.err == nil {
			fork := o.newFork()
			if terms := expand(fork, p, isNegative); sumTermCosts(terms) < sumTermCosts(best) {
				best, bestFork = terms, fork
			}
		}
		o.commitFork(bestFork, nil)
		return best
	}
	remainingExpansions := 1 << maxNegations
	expand = func(o *optimizer, p *pattern, isNegative bool) []term {
		if remainingExpansions--; remainingExpansions < 0 {
			return []term{{builder: &planBuilder{rows: 1e300}}}
		}
		without, violations := o.removeNegation(p)
		terms := planCheapest(o, without, isNegative)
		for _, violation := range violations {
			terms = append(terms, planCheapest(o, violation, !isNegative)...)
		}
		return terms
	}
	return expand(o, p, false)
}

// removeNegation returns p without one negated condition, and the patterns of the matches that violate that condition.
func (o *optimizer) removeNegation(p *pattern) (without *pattern, violations []*pattern) {
	without = p.clone()
	if len(p.uniquenessPairs) > 0 {
		without.uniquenessPairs = slices.DeleteFunc(without.uniquenessPairs, func(pair [2]ir.Var) bool {
			return pair == p.uniquenessPairs[0] || pair == [2]ir.Var{p.uniquenessPairs[0][1], p.uniquenessPairs[0][0]}
		})
		return without, o.unifyHops(without, p.uniquenessPairs[0])
	}
	var q *pattern
	if i := slices.IndexFunc(p.conditions, func(c condition) bool { _, _, ok := p.asNodeInequality(c); return ok }); i >= 0 {
		a, b, _ := p.asNodeInequality(p.conditions[i])
		without.conditions = slices.Delete(without.conditions, i, i+1)
		q = o.unifyNodes(without.clone(), a, b)
	} else {
		i := slices.IndexFunc(p.hops, func(h hop) bool { return h.joinType == plan.Anti })
		without.hops = slices.Delete(without.hops, i, i+1)
		q = p.clone()
		q.hops[i].joinType = plan.Semi
	}
	if q == nil || o.simplifyPattern(q) == nil {
		return without, nil
	}
	return without, []*pattern{q}
}

func (o *optimizer) addTerms(pb *planBuilder, p *pattern, terms []term, req requiredProperties, rows float64) {
	out := filterLive(p.assignedVars().sorted(), req)
	all, call := &planBuilder{hasMultiplicities: true}, &plan.Apply{}
	for _, t := range terms {
		if t.isNegative {
			t.builder.addStep(&plan.ScaleMultiplicity{By: &ir.Expr{Op: ir.Const, Type: value.Of(value.Int), Value: value.OfInt(-1)}},
				t.builder.rows, 1)
		}
		call.Parts = append(call.Parts, t.builder.buildSubplan(out, pb.rows))
		all.rows += t.builder.rows
	}
	pb.addSubplanStep(all, req, call, all.rows, sumTermCosts(terms))
	o.addPartialAggregate(pb, req.live.sorted(), rows)
}
