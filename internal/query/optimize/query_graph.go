package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

// queryGraph is the input of join ordering: a pattern with its statistics, and its conditions grouped by the variables that they read.
type queryGraph struct {
	*optimizer
	pattern    *pattern
	required   requiredProperties
	nodes      []graphNode
	hops       []graphHop
	predicates []joinPredicate
	reads      []variableRead
	// reduceSteps compute the subsets of the reduced hops, and start every plan.
	reduceSteps []*plan.Step
}

type graphNode struct {
	ir.Node
	where       []*ir.Expr // the predicates that read only this node
	count, rows float64    // the node count before and after where
	seeks       []seekCandidate
	hops        []int
	isRead      bool // by a join predicate or a later clause
}

type seekCandidate struct {
	seek         *plan.Seek
	condition    *ir.Expr // the predicate that the seek evaluates exactly; nil if the filter must remain
	source       *ir.Expr // the predicate from which the seek was derived
	dependencies nodeSet
	rows         float64 // the estimated nodes per input row
	isConstant   bool
}

type graphHop struct {
	hop
	nodeIndexes  [2]int
	stats        [2]traversalStats
	where        *ir.Expr // the predicates that read only this relationship
	selectivity  float64
	isRead       bool    // a join predicate or a later clause reads its relationship or path
	dependencies nodeSet // the nodes that must be assigned before ExpandInto

	spanFraction float64 // the fraction of rows that remains when where prunes row ranges
	isReduced    bool    // its routes traverse subsets, which already satisfy its predicates
	isAbsorbed   [2]bool // by end: the subsets also satisfy the filter of that node
}

// traversalStats holds the statistics of a hop in one direction.
type traversalStats struct {
	routes                 []plan.Route
	edges                  float64
	nodesWithEdges         float64
	edgeFraction           float64 // the fraction of edges whose start node passes its filter
	skew                   float64 // the edge-weighted mean degree divided by the mean degree
	edgeWeightedMeanDegree float64 // the mean length of the list that contains a random edge
	isFunctional           bool    // every node has at most one edge
	isTotal                bool    // every node has at least one edge
	unindexedEdges         float64 // the edges that have no CSR; for a reduced hop, as many as cost the same to index
	unsortedEdges          float64 // the edges whose table rows are not in CSR order
	scanVar                ir.Var  // the start node as an EdgeScan assigns it for a hash join; zero if every route has a CSR
}

// joinPredicate is a condition that is not attached to a single node or relationship.
type joinPredicate struct {
	condition
	dependencies nodeSet
	reads        varSet
	selectivity  float64
}

func (o *optimizer) newQueryGraph(p *pattern, req requiredProperties) *queryGraph {
	for _, alias := range p.aliases {
		if req.live[alias.Var] {
			req = req.withLiveVars(alias.Expr.Var)
		}
	}
	qg := &queryGraph{optimizer: o, pattern: p, required: req}
	for _, n := range p.nodes {
		node := graphNode{Node: n, isRead: req.live[n.Var]}
		for _, table := range n.Tables {
			node.count += float64(o.Graph.Nodes[table].Count)
		}
		node.count = max(node.count, 1)
		qg.nodes = append(qg.nodes, node)
	}
	for i, h := range p.hops {
		qg.addHop(i, h)
	}
	for _, c := range p.conditions {
		qg.addCondition(c)
	}
	for _, pair := range p.uniquenessPairs {
		qg.addCondition(condition{expr: o.newUniquenessPredicate(pair[0], pair[1])})
	}
	for i := range qg.hops {
		qg.estimateHop(&qg.hops[i])
	}
	for i := range qg.nodes {
		qg.estimateNode(i)
	}
	qg.refineBoundDegrees()
	qg.shortenExistenceSearches()
	for i := range qg.hops {
		qg.estimateRowSpans(&qg.hops[i])
		qg.addAdaptiveSubsets(&qg.hops[i])
	}
	slices.SortStableFunc(qg.predicates, func(a, b joinPredicate) int { return int(o.rankPredicate(a.expr) - o.rankPredicate(b.expr)) })
	isFallibleJoin := func(t joinPredicate) bool { return t.isFallible } // these go last, because the others may guard them
	qg.predicates = append(slices.DeleteFunc(slices.Clone(qg.predicates), isFallibleJoin), filterSlice(qg.predicates, isFallibleJoin)...)
	qg.reads = qg.listReads()
	return qg
}

func (o *optimizer) newUniquenessPredicate(a, b ir.Var) *ir.Expr {
	if o.getType(a).Kind == value.Rel && o.getType(b).Kind == value.Rel {
		return ir.NewPredicate(ir.NotEqual, o.ref(a), o.ref(b))
	}
	return o.newDisjointPredicate(a, b)
}

func (qg *queryGraph) addHop(i int, h hop) {
	added := graphHop{hop: h, selectivity: 1, spanFraction: 1, isRead: h.Var != 0 && qg.required.live[h.Var]}
	for end := range added.nodeIndexes {
		node := qg.pattern.findNode(h.end(end))
		added.nodeIndexes[end], added.dependencies = node, added.dependencies.with(node)
		added.stats[end] = qg.newTraversalStats(qg.findRoutes(qg.pattern, h, end), qg.nodes[node].Tables)
		if added.stats[end].unindexedEdges > 0 && h.VarLength == nil {
			scanned := qg.lookUpVar(h.end(end)).Variable
			scanned.Type.Tables = qg.nodes[node].Tables
			added.stats[end].scanVar = qg.newVar(scanned.Name, scanned.Type)
		}
		if !slices.Contains(qg.nodes[node].hops, i) {
			qg.nodes[node].hops = append(qg.nodes[node].hops, i)
		}
	}
	qg.hops = append(qg.hops, added)
}

func (o *optimizer) newTraversalStats(routes []plan.Route, near value.Tables) traversalStats {
	result := traversalStats{routes: routes, isFunctional: true, skew: 1}
	var squares, nodes float64
	covered := map[int]bool{}
	for _, route := range routes {
		stats := o.loadStats(route.Partition)
		degrees := stats.Out
		if route.Reverse {
			degrees = stats.In
		}
		result.edges, squares, nodes = result.edges+float64(stats.Edges), squares+degrees.Squares, nodes+float64(degrees.Nodes)
		if !route.Partition.Rel.Indexed {
			result.unindexedEdges += float64(stats.Edges)
		}
		if !route.Partition.Sorted(o.ctx, route.Reverse) {
			result.unsortedEdges += float64(stats.Edges)
		}
		_, isRepeated := covered[route.Source().ID]
		result.isFunctional = result.isFunctional && !isRepeated && degrees.Max <= 1
		covered[route.Source().ID] = covered[route.Source().ID] || degrees.Nodes == int(route.Source().Count) && !route.SkipLoops
	}
	result.nodesWithEdges = nodes
	result.isTotal = allSatisfy(near, func(table int) bool { return covered[table] })
	if result.edges > 0 {
		result.skew, result.edgeWeightedMeanDegree = min(squares*nodes/(result.edges*result.edges), 100), squares/result.edges
	}
	return result
}

// findDependencies returns the nodes that must be assigned before the variables in reads are available.
func (qg *queryGraph) findDependencies(reads varSet) (dependencies nodeSet) {
	for i, n := range qg.nodes {
		if reads[n.Var] {
			dependencies = dependencies.with(i)
		}
	}
	for _, h := range qg.hops {
		if h.Var != 0 && reads[h.Var] || h.VarLength != nil && h.VarLength.Length != 0 && reads[h.VarLength.Length] {
			dependencies = dependencies.union(h.dependencies)
		}
	}
	return dependencies
}

func (qg *queryGraph) markRead(reads varSet) {
	for v := range reads {
		if i := qg.pattern.findNode(v); i >= 0 {
			qg.nodes[i].isRead = true
		} else if i := qg.pattern.findHop(v); i >= 0 {
			qg.hops[i].isRead = true
		}
	}
}

// addCondition attaches c to the one node or relationship that it reads, or else adds it as a join predicate.
func (qg *queryGraph) addCondition(c condition) {
	reads := findReads(c.expr)
	for i := range qg.nodes {
		if n := &qg.nodes[i]; reads[n.Var] && !n.Bound && !c.isTentative {
			qg.addSeek(n, c)
		}
	}
	if len(reads) == 1 && !c.isTentative {
		v := reads.sorted()[0]
		if i := qg.pattern.findNode(v); i >= 0 {
			qg.nodes[i].where = append(qg.nodes[i].where, c.expr)
			return
		}
		if i := qg.pattern.findHop(v); i >= 0 && qg.hops[i].VarLength == nil {
			qg.hops[i].where = combinePredicates(ir.And, qg.hops[i].where, c.expr)
			return
		}
	}
	t := joinPredicate{condition: c, dependencies: qg.findDependencies(reads), reads: reads, selectivity: guessSelectivity(c.expr)}
	if c.isFallible {
		t.dependencies = qg.findOperandDependencies(c, c.expr.Args[0]).union(qg.findOperandDependencies(c, c.expr.Args[1]))
		for i := range qg.nodes {
			qg.nodes[i].isRead = qg.nodes[i].isRead || t.dependencies.has(i) // a counted subtree would never make it ready
		}
	}
	switch e := c.expr; {
	case c.isTentative && len(reads) == 1:
		t.selectivity = qg.estimateTentativeSelectivity(reads.sorted()[0], e)
	case e.Op == ir.Extern && qg.lookUpExtern(e.Index).Kind == plan.Disjoint:
		t.selectivity = 0.95
	case e.Op == ir.Equal || e.Op == ir.InList:
		if e.Op == ir.Equal {
			t.selectivity = qg.estimateEquiJoinSelectivity(e)
		}
		for _, n := range qg.nodes {
			for _, s := range n.seeks {
				if s.condition == e {
					t.selectivity = min(s.rows/n.count, t.selectivity)
				}
			}
		}
	}
	qg.markRead(reads)
	qg.predicates = append(qg.predicates, t)
}

func (h *graphHop) findEnd(node int) int {
	if h.nodeIndexes[0] == node {
		return 0
	}
	return 1
}

func (h *graphHop) newTraversal(from int, visitedEdges float64) plan.Traversal {
	l := plan.Traversal{From: h.end(from), To: h.end(1 - from), Dir: h.direction(from), Routes: h.stats[from].routes,
		VisitedEdges: visitedEdges,
		Edges:        h.stats[from].edges}
	if h.isRead || h.where != nil {
		l.Rel = h.Var
	}
	return l
}

func (h *graphHop) bounds() []plan.Bound {
	if h.where == nil {
		return nil
	}
	return deriveBounds(h.Var, flattenOperands(h.where, ir.And))
}

// isPlain reports whether h is a single relationship that nothing reads or filters.
func (h *graphHop) isPlain() bool { return h.VarLength == nil && !h.isRead && h.where == nil }

// newDisjointPredicate returns the predicate that no relationship occurs in two of hops.
func (o *optimizer) newDisjointPredicate(hops ...ir.Var) *ir.Expr {
	index := o.addExtern(&plan.Extern{Kind: plan.Disjoint, Cost: 5 * float64(len(hops))})
	return &ir.Expr{Op: ir.Extern, Type: value.Of(value.Bool), Index: index, Args: mapSlice(hops, o.ref)}
}
