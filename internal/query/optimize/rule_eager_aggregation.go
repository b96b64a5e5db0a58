package optimize

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/compute/aggregate"
	"github.com/quivergraph/quiver/internal/compute/function"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

var (
	avgFunc = aggregate.Lookup("avg")
	minFunc = aggregate.Lookup("min")
	maxFunc = aggregate.Lookup("max")
)

// proposeEagerAggregation splits an aggregation over a pattern into two phases, where that is cheaper.
//
// If the aggregated values, or a low-cardinality key, are on the far side of a cut node, that side can be aggregated per cut node
// first. The work is then the sum of the two sides' match counts instead of their product.
// The rule does not apply if a condition or relationship uniqueness relates the two sides.
func (o *optimizer) proposeEagerAggregation(pb *planBuilder, clauses []ir.Clause, required []requiredProperties) (best []ir.Clause) {
	if !pb.isSingleRow || pb.outerRowID != 0 || pb.hasMultiplicities || len(pb.imports) > 0 || len(required[0].live) > 0 {
		return nil
	}
	g := o.findGroupedPattern(clauses)
	if g == nil || slices.ContainsFunc(g.pattern.nodes, func(n ir.Node) bool { return n.Bound }) {
		return nil
	}
	var seeds []varSet
	if i := slices.IndexFunc(g.group.Calls, o.isDecomposable); i >= 0 {
		seeds = append(seeds, findReads(g.group.Calls[i].Args[0]))
	} else if len(g.group.Calls) > 0 && len(g.group.Keys) > 1 {
		seeds = mapSlice(g.lets[:min(len(g.lets), 3)], findClauseReads)
	}
	var bestFork *optimizer
	clauseCount, bestCost := g.countClauses(), 0.0
	for _, seed := range seeds {
		for _, cut := range g.pattern.nodes {
			far := o.findSide(g.pattern, seed, varSet{cut.Var: true})
			if far == nil || !o.isSeparable(g, far, varSet{cut.Var: true}) || o.mayOverflowPartialSum(g, far) {
				continue
			}
			if bestCost == 0 {
				bestCost = 0.7 * o.estimateClauses(pb, clauses[:clauseCount], required[clauseCount])
			}
			if !o.isCheaper(minAlternativeCost, bestCost) {
				return nil
			}
			fork := o.newFork()
			rewritten := fork.splitAtCutNode(g, cut, far)
			if cost := fork.estimateClauses(pb, rewritten, required[clauseCount]); o.isCheaper(cost, bestCost) {
				bestFork, best, bestCost = fork, slices.Concat(rewritten, clauses[clauseCount:]), cost
			}
		}
	}
	if best != nil {
		o.commitFork(bestFork, nil)
	}
	return best
}

// isDecomposable reports whether call has an argument and can be computed by combining partial aggregates.
func (o *optimizer) isDecomposable(call ir.AggregateCall) bool {
	if call.Distinct || len(call.Args) != 1 || !o.isMovable(call.Args[0]) {
		return false
	}
	kind := call.Args[0].Type.Kind
	return call.Func == countFunc || call.Func == minFunc || call.Func == maxFunc ||
		(call.Func == sumFunc || call.Func == avgFunc) && (kind == value.Int || kind == value.Float)
}

// isSeparable reports whether each key and call reads only one side of cut, and the calls on the far side are decomposable.
func (o *optimizer) isSeparable(g *groupedPattern, far, cut varSet) bool {
	return !far.intersects(newVarSet(g.group.Keys)) &&
		allSatisfy(g.lets, func(clause ir.Clause) bool {
			let := clause.(*ir.Project)
			// A later Project could distinguish keys that share a group, such as 1 and 1.0.
			return !findReads(let.Expr).intersects(far) ||
				readsOnly(let.Expr, far, cut) && o.isMovable(let.Expr) && slices.Contains(g.group.Keys, let.Var) &&
					allSatisfy(g.lets, func(other ir.Clause) bool { return !findClauseReads(other)[let.Var] })
		}) &&
		allSatisfy(g.group.Calls, func(call ir.AggregateCall) bool {
			return isCountStar(call) || o.isDecomposable(call) && readsOnly(call.Args[0], far, cut) ||
				ignoresDuplicates(call) && !call.Func.Ordered && !findCallReads(call).intersects(far)
		})
}

// mayOverflowPartialSum reports whether an integer sum over the far side of one cut node may overflow.
// The near side may not match that node, or other terms may cancel the sum, so the query itself need not fail.
func (o *optimizer) mayOverflowPartialSum(g *groupedPattern, far varSet) bool {
	maxMatches := 1.0
	for _, h := range filterSlice(g.pattern.hops, func(h hop) bool { return far[h.Var] }) {
		maxDegree := 0
		for _, route := range o.findRoutes(g.pattern, h, 0) {
			stats := o.loadStats(route.Partition)
			maxDegree += max(stats.Out.Max, stats.In.Max)
		}
		maxMatches *= float64(maxDegree)
	}
	return slices.ContainsFunc(g.group.Calls, func(call ir.AggregateCall) bool {
		return call.Func == sumFunc && !call.Distinct && call.Args[0].Type.Kind == value.Int &&
			math.Ldexp(maxMatches, o.countMagnitudeBits(call.Args[0], addendBits)) >= 1<<63
	})
}

func findCallReads(call ir.AggregateCall) varSet {
	return findClauseReads(&ir.Aggregate{Calls: []ir.AggregateCall{call}})
}

// splitAtCutNode rewrites g as the far side, its partial aggregate grouped by cut, the near side, and the final aggregate.
func (o *optimizer) splitAtCutNode(g *groupedPattern, cut ir.Node, far varSet) []ir.Clause {
	isFar := func(clause ir.Clause) bool { return findClauseReads(clause).intersects(far) }
	partial, final, results := o.splitCalls(g.group, far)
	partial.Keys, partial.Carried = []ir.Var{cut.Var}, filterSlice(g.group.Carried, far.has)
	for _, let := range filterSlice(g.lets, isFar) {
		partial.Keys = append(partial.Keys, let.(*ir.Project).Var)
	}
	cutVars := varSet{cut.Var: true}
	return slices.Concat(
		[]ir.Clause{&ir.Match{Nodes: []ir.Node{cut}}}, g.extractClauses(far.has, cutVars), filterSlice(g.lets, isFar), []ir.Clause{partial},
		g.extractClauses(func(v ir.Var) bool { return !far[v] }, cutVars), slices.DeleteFunc(slices.Clone(g.lets), isFar),
		[]ir.Clause{final}, results,
	)
}

// splitCalls splits the calls of group into a partial and a final phase. results computes each avg() from its sum and count.
func (o *optimizer) splitCalls(group *ir.Aggregate, far varSet) (partial, final *ir.Aggregate, results []ir.Clause) {
	partial, final = &ir.Aggregate{}, &ir.Aggregate{Keys: group.Keys, Carried: group.Carried}
	addTwoPhase := func(call ir.AggregateCall) {
		partialCall, finalCall := call, call
		partialCall.Var = o.newVar("", o.getType(call.Var))
		if finalCall.Args = []*ir.Expr{o.ref(partialCall.Var)}; call.Func == countFunc {
			finalCall.Func = sumFunc
		}
		partial.Calls, final.Calls = append(partial.Calls, partialCall), append(final.Calls, finalCall)
	}
	integer, float := value.Of(value.Int), value.Of(value.Float)
	for _, call := range group.Calls {
		switch {
		case ignoresDuplicates(call) && !findCallReads(call).intersects(far):
			final.Calls = append(final.Calls, call)
		case call.Func == avgFunc:
			// The sum is a float, because avg() must not overflow on integers.
			total, count := o.newVar("", float), o.newVar("", integer)
			asFloat := &ir.Expr{Op: ir.Apply, Type: float, Func: function.Lookup("toFloat"), Args: call.Args}
			addTwoPhase(ir.AggregateCall{Var: total, Func: sumFunc, Args: []*ir.Expr{asFloat}, Pos: call.Pos})
			addTwoPhase(ir.AggregateCall{Var: count, Func: countFunc, Args: call.Args, Pos: call.Pos})
			isNonEmpty := ir.NewPredicate(ir.NotEqual, o.ref(count), &ir.Expr{Op: ir.Const, Type: integer, Value: value.OfInt(0)})
			mean := &ir.Expr{Op: ir.Divide, Type: float, Args: []*ir.Expr{o.ref(total), o.ref(count)}}
			null := &ir.Expr{Op: ir.Const, Type: value.Of(value.Null)}
			results = append(results, &ir.Project{Var: call.Var,
				Expr: &ir.Expr{Op: ir.Case, Type: float, Args: []*ir.Expr{isNonEmpty, mean, null}}})
		default:
			addTwoPhase(call)
		}
	}
	return partial, final, results
}
