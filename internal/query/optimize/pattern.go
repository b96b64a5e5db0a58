package optimize

import (
	"cmp"
	"slices"

	"github.com/quivergraph/quiver/internal/query/analyze"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

// pattern is the unordered union of adjacent MATCH clauses and their filters.
type pattern struct {
	nodes           []ir.Node
	hops            []hop
	conditions      []condition
	uniquenessPairs [][2]ir.Var   // pairs of hops that must not share a relationship
	aliases         []*ir.Project // assignments of variables that were unified with others, to be applied in reverse order
}

// hop is a hop of a pattern. A Semi or Anti hop comes from a pattern predicate: it has no variable,
// and endTables holds the predicate's own restriction on the tables of its ends.
type hop struct {
	ir.Hop
	joinType  plan.JoinType
	endTables [2]value.Tables
}

type condition struct {
	expr        *ir.Expr
	isTentative bool // it may raise an error, so a later Filter evaluates it again
	isFallible  bool // it is a join predicate with an operand that may raise an error
	isImplied   bool // other conditions imply it, so it is useful only as a node filter
}

// maxPatternSize is the maximum number of nodes, before unrolling, whose joins are ordered together.
const maxPatternSize = 32

func (p *pattern) clone() *pattern {
	return &pattern{slices.Clone(p.nodes), slices.Clone(p.hops), slices.Clone(p.conditions), slices.Clone(p.uniquenessPairs),
		slices.Clone(p.aliases)}
}

// withoutUniqueness returns a shallow copy of p with no uniqueness pairs.
func (p *pattern) withoutUniqueness() *pattern {
	q := *p
	q.uniquenessPairs = nil
	return &q
}

func (p *pattern) findNode(v ir.Var) int {
	return slices.IndexFunc(p.nodes, func(n ir.Node) bool { return n.Var == v })
}

func (p *pattern) findHop(v ir.Var) int {
	return slices.IndexFunc(p.hops, func(h hop) bool { return h.Var == v })
}

// assignedVars returns the variables that p assigns.
func (p *pattern) assignedVars() varSet { return newVarSet(ir.Assigns(p.toMatch())) }

func (p *pattern) toMatch() *ir.Match {
	m := &ir.Match{Nodes: p.nodes}
	for _, h := range p.hops {
		if h.joinType == plan.Inner {
			m.Hops = append(m.Hops, h.Hop)
		}
	}
	return m
}

func (p *pattern) hasVarLength() bool {
	return slices.ContainsFunc(p.hops, func(h hop) bool { return h.VarLength != nil })
}

// planMatch plans the MATCH at the start of clauses with the following clauses that join its pattern, and returns their number.
func (o *optimizer) planMatch(pb *planBuilder, clauses []ir.Clause, required []requiredProperties) int {
	p, clauseCount := o.collectPattern(clauses, required)
	deferred, firstStep := o.addEarlyFilters(p, clauses[clauseCount:]), len(pb.steps)
	pb.requireOrder(required[clauseCount])
	o.narrowTables(p)
	o.guardFallibleExprs(p, clauses[clauseCount:])
	o.addTransitiveBounds(p)
	o.recordIdentifyingConditions(p)
	o.prepareConditions(pb, p)
	o.eliminateUniquenessChecks(p)
	req := required[clauseCount]
	req.topK, req.clusterKeys = o.findTopKRequirement(pb, clauses[clauseCount:]), o.findClusterKeys(pb, clauses[clauseCount:])
	o.planPattern(pb, p, req)
	o.planDeferredFilters(pb, firstStep, deferred)
	return clauseCount + len(deferred)
}

// planPattern adds the cheapest plan of p to pb.
func (o *optimizer) planPattern(pb *planBuilder, p *pattern, req requiredProperties) {
	best := &candidate{fork: o.newFork()}
	best.builder = best.fork.orderJoins(pb, p, req)
	best = cmp.Or(o.planForThreshold(pb, p, req, best.builder), best)
	best = cmp.Or(o.planInclusionExclusion(pb, p, req, best.builder), best)
	o.commitFork(best.fork, nil)
	*pb = *best.builder
}

// collectPattern returns the pattern of the MATCH at the start of clauses, with the adjacent MATCH clauses and filters that can join it,
// and the number of those clauses.
func (o *optimizer) collectPattern(clauses []ir.Clause, required []requiredProperties) (p *pattern, clauseCount int) {
	p = &pattern{}
	var matches []*ir.Match
	canMerge := true
	for ; clauseCount < len(clauses); clauseCount++ {
		if m, ok := clauses[clauseCount].(*ir.Match); ok && (clauseCount == 0 || canMerge && o.mergeMatch(matches, m)) {
			matches = append(matches, m)
		} else if filter, ok := clauses[clauseCount].(*ir.Filter); ok &&
			o.isMovable(filter.Predicate) {
			p.conditions = append(p.conditions, condition{expr: filter.Predicate})
		} else if ok && isFallibleJoinPredicate(filter.Predicate, concatMatches(matches)) {
			p.conditions = append(p.conditions, condition{expr: filter.Predicate, isFallible: true})
			// A later MATCH could connect the components that the predicate joins, and so rule out its seek.
			canMerge = canMerge && len(filterSlice(ir.Assigns(concatMatches(matches)), filter.Predicate.ReadsVar)) == 1
		} else {
			break
		}
	}
	liveVars := required[clauseCount].withLiveVars().live
	for _, c := range p.conditions {
		c.expr.Reads(liveVars.add)
	}
	for _, m := range matches {
		o.addMatch(p, m, liveVars)
	}

	return p, clauseCount
}

func (o *optimizer) addMatch(p *pattern, m *ir.Match, read varSet) {
	for _, n := range m.Nodes {
		if i := p.findNode(n.Var); i >= 0 {
			p.nodes[i].Tables = p.nodes[i].Tables.Intersect(n.Tables)
		} else {
			p.nodes = append(p.nodes, n)
		}
	}
	for _, h := range m.Hops {
		if h.VarLength != nil {
			h.VarLength.Reads(read.add)
		}
	}
	first := len(p.hops)
	for _, h := range m.Hops {
		for _, h := range o.unrollHop(p, h, read) {
			for _, other := range p.hops[first:] {
				if h.RequiresUniqueness() && other.RequiresUniqueness() && len(h.Tables.Intersect(other.Tables)) > 0 {
					p.uniquenessPairs = append(p.uniquenessPairs, [2]ir.Var{other.Var, h.Var})
				}
			}
			p.hops = append(p.hops, hop{Hop: h})
		}
	}
}

// narrowTables removes the tables that cannot match now that the hops of several clauses are in p.
func (o *optimizer) narrowTables(p *pattern) {
	m := p.toMatch()
	analyze.Narrow(o.Graph, m)
	for _, h := range m.Hops {
		p.hops[p.findHop(h.Var)].Tables = h.Tables
	}
	for _, n := range p.nodes {
		if !n.Bound {
			o.editVar(n.Var).Type.Tables = o.getType(n.Var).Tables.Intersect(n.Tables)
		}
	}
}

// findRoutes returns the routes that traverse h from its left end (from = 0) or its right end (from = 1).
func (o *optimizer) findRoutes(p *pattern, h hop, from int) (routes []plan.Route) {
	ends := [2]value.Tables{p.nodes[p.findNode(h.From)].Tables, p.nodes[p.findNode(h.To)].Tables}
	if h.joinType != plan.Inner {
		ends = [2]value.Tables{ends[0].Intersect(h.endTables[0]), ends[1].Intersect(h.endTables[1])}
	}
	dir := h.direction(from)
	for _, table := range h.Tables {
		for _, partition := range o.Graph.Rels[table].Partitions {
			for _, reverse := range []bool{false, true} {
				route := plan.Route{Partition: partition, Reverse: reverse}
				isCompatible := h.VarLength != nil || ends[from].Has(route.Source().ID) && ends[1-from].Has(route.Target().ID)
				if !isCompatible || reverse && dir&ir.In == 0 || !reverse && dir&ir.Out == 0 {
					continue
				}
				stats := o.loadStats(partition)
				route.SkipLoops = reverse && dir == ir.Both && stats.Loops > 0
				if stats.Edges > 0 {
					routes = append(routes, route)
				}
			}
		}
	}
	return routes
}

func (h hop) direction(from int) ir.Direction {
	if from == 1 {
		return h.Dir.Reverse()
	}
	return h.Dir
}

// hasPattern reports whether h has a general path pattern.
func (h hop) hasPattern() bool { return h.VarLength != nil && h.VarLength.Pattern != nil }

func (h hop) end(i int) ir.Var { return [2]ir.Var{h.From, h.To}[i] }

func (h hop) connects(a, b ir.Var) bool { return h.From == a && h.To == b || h.From == b && h.To == a }
