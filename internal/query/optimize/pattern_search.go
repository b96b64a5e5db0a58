package optimize

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

const patternStepCost = 15 // one step of a depth-first search in the product graph

// mapPatternPredicates returns a copy of pattern, which may be nil, with change applied to each predicate.
func mapPatternPredicates(pattern *ir.PathPattern, change func(*ir.Segment, *ir.Expr) *ir.Expr) *ir.PathPattern {
	if pattern == nil {
		return nil
	}
	changed := &ir.PathPattern{Segments: slices.Clone(pattern.Segments), Count: pattern.Count}
	for i, segment := range pattern.Segments {
		changed.Segments[i].Predicates = mapSlice(segment.Predicates, func(e *ir.Expr) *ir.Expr { return change(&segment, e) })
	}
	return changed
}

// orientSegments returns the segments of pathPattern for a search from its left end (from = 0) or its right end (from = 1).
func (o *optimizer) orientSegments(pathPattern *ir.PathPattern, from int) []plan.PatternSegment {
	segments := mapSlice(pathPattern.Segments, func(source ir.Segment) plan.PatternSegment {
		segment, chain := plan.PatternSegment{Min: source.Min, Max: source.Max, Nodes: slices.Clone(source.Nodes)}, &pattern{nodes: source.Nodes}
		for _, step := range source.Hops {
			h := hop{Hop: step}
			segment.Steps = append(segment.Steps, plan.PatternStep{
				From: h.end(from), To: h.end(1 - from), Rel: h.Var, Dir: h.direction(from),
				Routes: o.findRoutes(chain, h, from), ReverseRoutes: o.findRoutes(chain, h, 1-from),
			})
		}
		if from == 1 {
			slices.Reverse(segment.Nodes)
			slices.Reverse(segment.Steps)
		}
		for _, predicate := range source.Predicates {
			attachStepPredicate(&segment, predicate)
		}
		return segment
	})
	if from == 1 {
		slices.Reverse(segments)
	}
	return segments
}

// attachStepPredicate adds predicate to the first step of segment after which all of its variables are assigned.
func attachStepPredicate(segment *plan.PatternSegment, predicate *ir.Expr) {
	target := &segment.NodePredicate
	if len(segment.Steps) > 0 {
		reads, index := findReads(predicate), 0
		for i, step := range segment.Steps {
			if reads[step.Rel] || reads[step.To] {
				index = i
			}
		}
		target = &segment.Steps[index].LocalPredicate
		if slices.ContainsFunc(segment.Steps[:index], func(step plan.PatternStep) bool { return reads[step.From] || reads[step.Rel] }) {
			target = &segment.Steps[index].SpanningPredicate
		}
	}
	*target = combinePredicates(ir.And, *target, predicate)
}

// estimatePatternMatches estimates the matches of segments from one start node, and the edges that their steps can traverse.
func (o *optimizer) estimatePatternMatches(segments []plan.PatternSegment) (matches, edges float64) {
	matches = 1
	for _, segment := range segments {
		fanOut := 1.0
		for _, step := range segment.Steps {
			var sources value.Tables
			var stepEdges, sourceCount float64
			for _, route := range step.Routes {
				if stepEdges += float64(o.loadStats(route.Partition).Edges); !sources.Has(route.Source().ID) {
					sources, sourceCount = sources.Union(value.Tables{route.Source().ID}), sourceCount+float64(route.Source().Count)
				}
			}
			fanOut, edges = min(fanOut*stepEdges/max(sourceCount, 1), 1e12), edges+stepEdges
			if step.LocalPredicate != nil || step.SpanningPredicate != nil {
				fanOut /= 2
			}
		}
		sum, minCount := 0.0, min(segment.Min, 20)
		for count := minCount; count <= min(segment.Max, minCount+expectedExtraDepth); count++ {
			sum += math.Pow(fanOut, float64(count))
		}
		matches = min(matches*min(sum, 1e12), 1e12)
	}
	return max(matches, 0.1), edges
}

// isDistanceExact reports whether every shortest walk of h's pattern between two different nodes matches it.
// A shortest walk never repeats a node in the same state, so it can repeat a relationship only in two different steps or directions.
func isDistanceExact(h *graphHop, segments []plan.PatternSegment) bool {
	if len(segments) != 1 || segments[0].Min > 1 || segments[0].Min > segments[0].Max || h.VarLength.PathPredicate != nil ||
		slices.ContainsFunc(segments[0].Steps, func(step plan.PatternStep) bool { return step.SpanningPredicate != nil }) {
		return false
	}
	hops := h.VarLength.Pattern.Segments[0].Hops
	for i, step := range hops {
		if !h.IsRepeatable && len(hops) > 1 && (step.Dir == ir.Both || len(findOverlappingHops(hops[:i], hops[i:i+1])) > 0) {
			return false
		}
	}
	return true
}

// newPatternSearch returns the search of h from its end from, and the estimates of estimatePatternMatches.
func (qg *queryGraph) newPatternSearch(p *partialPlan, h *graphHop, from int, isEndBound bool) (_ *plan.PatternSearch, matches,
	edges float64) {
	segments := qg.orientSegments(h.VarLength.Pattern, from)
	matches, edges = qg.estimatePatternMatches(segments)
	op := &plan.PatternSearch{
		PathSearch: qg.newPathSearch(h, from, p.rows*min(matches, edges)), Segments: segments,
		Tables: qg.nodes[h.nodeIndexes[from]].Tables, IsRepeatable: h.IsRepeatable, IsDistanceExact: isDistanceExact(h, segments),
	}
	op.IsEndBound = isEndBound
	for _, segment := range segments {
		for _, step := range segment.Steps {
			for _, route := range step.Routes {
				op.Tables = op.Tables.Union(value.Tables{route.Source().ID}).Union(value.Tables{route.Target().ID})
			}
		}
	}
	if !op.HasSelector() && qg.needsOnlyEndNodes(h) && (op.IsDistanceExact || isEndBound || qg.isCheaper(searchesPerStart*edges, matches)) {
		op.VarLength, p.rules = new(*h.VarLength), p.rules.with(bfsPruning)
		op.VarLength.Search = ir.OneShortest
	}
	if op.TracesBack() {
		op.Segments = qg.orientSegments(h.VarLength.Pattern, 1-from)
	}
	return op, matches, edges
}

// expandPattern adds the steps that assign the far end of h, which has a general path pattern.
func (qg *queryGraph) expandPattern(p *partialPlan, h *graphHop, from int) {
	far := &qg.nodes[h.nodeIndexes[1-from]]
	end := &plan.CountTree{Var: far.Var, Tables: far.Tables, Where: combinePredicates(ir.And, far.where...)}
	selectivity, expanded := far.rows/far.count, []*graphHop{h}
	if qg.readsOtherElements(h) {
		// The predicate's variables may be unassigned, so this step lists candidate end nodes, and expandPatternInto searches later.
		p.addStep(&plan.Scan{Var: far.Var, Tables: far.Tables}, p.rows*far.count, far.count)
		expanded = nil
	} else {
		op, matches, edges := qg.newPatternSearch(p, h, from, false)
		rows, cost := matches, matches*patternStepCost
		if op.HasSelector() {
			count := qg.estimateInt(op.VarLength.Pattern.Count, 1)
			op.End, end, rows = end, nil, min(matches, far.count*count)*selectivity
			cost = min(matches, edges)*trailCost + rows*expectedExtraDepth*patternStepCost
		}
		p.addStep(op, p.rows*rows, p.amortize(h.stats[from].unindexedEdges*edgeBuildCost)+50+cost)
	}
	p.markFanOut()
	p.sortedNode = -1
	if end != nil {
		qg.addDegree(p, end, selectivity, p.rows*qg.estimateWhereCost(far.where))
	}
	qg.applyReadyPredicates(p, expanded, nil)
}

// readsOtherElements reports whether the predicates of h read a node or a hop of the pattern, other than h, its ends and bound nodes.
func (qg *queryGraph) readsOtherElements(h *graphHop) (found bool) {
	assigned := qg.pattern.assignedVars()
	h.VarLength.Reads(func(v ir.Var) { found = found || assigned[v] && v != h.Var && v != h.From && v != h.To })
	return found
}

// expandPatternInto adds the step that matches the general path pattern of h between two assigned nodes.
func (qg *queryGraph) expandPatternInto(p *partialPlan, h *graphHop) {
	from := 0
	if slices.Contains(p.constantVars, h.To) && !slices.Contains(p.constantVars, h.From) {
		from = 1 // rows with the same start node share one breadth-first search
	}
	op, matches, edges := qg.newPatternSearch(p, h, from, true)
	rows := matches / qg.nodes[h.nodeIndexes[1-from]].count
	if op.HasSelector() {
		rows = min(rows, qg.estimateInt(op.VarLength.Pattern.Count, 1))
	}
	cost := 200 + 2*patternStepCost*math.Sqrt(min(matches, edges)) + rows*expectedExtraDepth*patternStepCost
	p.addStep(op, p.rows*rows, 2*p.amortize(h.stats[from].unindexedEdges*edgeBuildCost)+cost)
	p.markFanOut()
}
