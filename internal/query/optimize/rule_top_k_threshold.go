package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const topKThreshold ruleName = "top-k-threshold"

const (
	// minThresholdRows is the smallest input of a top-k whose threshold is pushed down.
	minThresholdRows = 200
	// minPrunedScanRows is the smallest scan that skips row ranges by the threshold.
	minPrunedScanRows = 1 << 15
	// A pattern is reordered for the threshold only if it has minReorderedRows matches, and minMatchesPerResult for each of the k.
	// With fewer, the threshold tightens too late to pay for another join order.
	minReorderedRows, minMatchesPerResult = 100_000, 1000
	// minPassingFraction is the assumed fraction of rows that pass a threshold, if their keys rarely tie.
	minPassingFraction = 0.05
)

// pushDownThreshold adds a TopKFilter for sort, the next step of pb, where its first key is first known and after each later fan-out.
// A row whose key is beyond the k-th so far can only produce rows that the sort would drop.
func (o *optimizer) pushDownThreshold(pb *planBuilder, sort *plan.Sort) {
	key := sort.Keys[0].Expr
	if !isPushableKey(key) || !o.isCheaper(minThresholdRows, pb.rows) {
		return
	}
	savedCost := pb.rows * (1 + o.estimateExprCost(key)) // of the steps after the filter, starting with the sort
	for i, step := range slices.Backward(pb.steps) {

		earlierKey := findKeyBefore(step.Op, key)
		isFirstPosition, fansOut := earlierKey == nil, i > 0 && step.Rows > 2*pb.steps[i-1].Rows
		cost := step.Rows * (1 + o.estimateExprCost(key))
		// Before a hop the estimates are no guide: they may already assume this filter, and they miss the hubs that it saves most on.
		precedesHop := isFirstPosition && slices.ContainsFunc(pb.steps[i+1:], func(later *plan.Step) bool { return !isRowWise(later.Op) })
		isWorthwhile := precedesHop || i < len(pb.steps)-1 && (isFirstPosition || fansOut) && o.isCheaper(3*cost, savedCost)
		if isWorthwhile && o.fireRule(topKThreshold) {
			filter := &plan.Step{Op: &plan.TopKFilter{Key: key, Sort: sort}, Rows: step.Rows, Ordered: step.Ordered}
			pb.steps = slices.Concat(pb.steps[:i+1], []*plan.Step{filter}, pb.steps[i+1:])
		}
		if isFirstPosition {
			o.pushThresholdIntoScan(pb, i, &plan.TopKFilter{Key: key, Sort: sort})
			return
		}
		key, savedCost = earlierKey, savedCost+step.Cost
	}
}

// pushThresholdIntoScan lets step i of pb skip row ranges by filter, if it is a large scan and the key is a property of what it scans.
func (o *optimizer) pushThresholdIntoScan(pb *planBuilder, i int, filter *plan.TopKFilter) {
	step, key := *pb.steps[i], filter.Key
	if physicalType := vector.PhysicalTypeOf(key.Type); physicalType != vector.Ints && physicalType != vector.Ticks ||
		key.Op != ir.Property || !isAlias(key) || step.Ordered || !o.isCheaper(minPrunedScanRows, step.Rows) {
		return
	}
	if scan, ok := step.Op.(*plan.Scan); ok && scan.Var == key.Args[0].Var && scan.Loops == nil {
		pruned := *scan
		pruned.Threshold, step.Op = filter, &pruned
	} else if scan, ok := step.Op.(*plan.EdgeScan); ok && scan.Rel == key.Args[0].Var && !scan.IsReduced() {
		pruned := *scan
		pruned.Threshold, step.Op = filter, &pruned
	}
	if step.Op != pb.steps[i].Op && o.fireRule(topKThreshold) {
		pb.steps = slices.Concat(pb.steps[:i], []*plan.Step{&step}, pb.steps[i+1:])
	}
}

func isPushableKey(key *ir.Expr) bool {
	return !isConstant(key) && !key.Volatile() && !key.Has(func(e *ir.Expr) bool { return e.Op == ir.Extern || e.Body != nil })
}

// findKeyBefore returns the expression over the input of op that equals key in its output, or nil if rows cannot be dropped before op.
func findKeyBefore(op plan.Op, key *ir.Expr) *ir.Expr {
	switch op := op.(type) {
	case *plan.Project:
		return inlineIntoKey(key, op.Var, op.Expr)
	case *plan.Seek, *plan.ShortestPath, *plan.MultiplicityToCount:
	default:
		if !isBatchLocal(op) {
			return nil
		}
	}
	if slices.ContainsFunc(plan.Assigns(op), key.ReadsVar) {
		return nil
	}
	return key
}

// inlineIntoKey returns key with definition in place of v, or nil if that could change its layout or make it grow exponentially.
func inlineIntoKey(key *ir.Expr, v ir.Var, definition *ir.Expr) *ir.Expr {
	if !key.ReadsVar(v) {
		return key
	}
	if key.Op != ir.Read || !isPushableKey(definition) || key.Type.Kind != definition.Type.Kind || key.Type.Arrow != definition.Type.Arrow {
		return nil
	}
	return definition
}

// topKRequirement describes the top-k that follows a pattern, for join ordering.
type topKRequirement struct {
	key      *ir.Expr // its first key, over the pattern's variables; nil if there is no top-k
	rowCount float64
	// isAssumed makes join ordering assume a TopKFilter as soon as key is known.
	isAssumed bool
}

// findTopKRequirement returns the top-k that clauses start with, after any filters and projections.
func (o *optimizer) findTopKRequirement(pb *planBuilder, clauses []ir.Clause) topKRequirement {
	i := slices.IndexFunc(clauses, func(c ir.Clause) bool { _, isFilter := c.(*ir.Filter); return !isFilter && !isProject(c) })
	if i < 0 || i+1 == len(clauses) || pb.outerRowID != 0 || !o.isEnabled(topK) || !o.isEnabled(topKThreshold) {
		return topKRequirement{}
	}
	sort, isSort := clauses[i].(*ir.Sort)
	limit, isLimit := clauses[i+1].(*ir.Limit)
	if !isSort || !isLimit || limit.Count == nil || !isPushableKey(sort.Keys[0].Expr) {
		return topKRequirement{}
	}
	key := sort.Keys[0].Expr
	for _, clause := range slices.Backward(clauses[:i]) {
		if project, ok := clause.(*ir.Project); ok && key != nil {
			key = inlineIntoKey(key, project.Var, project.Expr)
		}
	}
	return topKRequirement{key: key, rowCount: o.estimateInt(limit.Skip, 0) + o.estimateInt(limit.Count, minReorderedRows)}
}

// planForThreshold returns a plan of p that assigns the key of the following top-k early, if that is much cheaper than baseline.
func (o *optimizer) planForThreshold(pb *planBuilder, p *pattern, req requiredProperties, baseline *planBuilder) *candidate {
	if req.topK.key == nil || len(p.hops) == 0 ||
		!o.isCheaper(max(minReorderedRows, minMatchesPerResult*req.topK.rowCount), baseline.rows) {
		return nil
	}
	req.topK.isAssumed = true
	alternative := &candidate{fork: o.newFork()}
	alternative.builder = alternative.fork.orderJoins(pb, p, req)
	if !o.isCheaper(2*alternative.builder.getTotalCost(), baseline.getTotalCost()) {
		return nil
	}
	return alternative
}

// assumeThreshold reduces the estimated rows of p, if its latest step assigned the last variable of an assumed top-k's key.
func (qg *queryGraph) assumeThreshold(p *partialPlan) {
	topK := qg.required.topK
	if !topK.isAssumed || p.prev == nil {
		return
	}
	reads := findReads(topK.key)
	if dependencies := qg.findDependencies(reads); !dependencies.isSubsetOf(p.solved) || dependencies.isSubsetOf(p.prev.solved) {
		return
	}
	fraction := minPassingFraction
	if len(reads) == 1 { // the rows that tie with the threshold pass
		fraction = min(max(fraction, qg.estimateEqualitySelectivity(reads.sorted()[0], topK.key)), 1)
	}
	p.rows = min(p.rows, plan.BatchSize+fraction*p.rows) // the first batch precedes any threshold
}
