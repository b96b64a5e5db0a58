package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

const clusteredAggregation ruleName = "clustered-aggregation"

const (
	// minClusteredRows is the number of rows that a step must hold for clustering to pay.
	minClusteredRows = 1 << 14
	// rowsPerCluster is the target for the rows that one run of the subplan holds, so that they fit in a core's cache.
	rowsPerCluster = 1 << 13
)

// clusterAggregations streams the groupings of root whose keys include a variable that is unique at an earlier step, such as a scanned
// node. All rows of a group then come from one row of that step, so the steps in between can run as a subquery for a few rows at a time.
// Their hash tables and sorts fit in the cache, memory no longer grows with the groups, and no merge between workers remains.
func (o *optimizer) clusterAggregations(root *plan.Subplan) {
	var unique ir.Var // has a different value in each row, and rows have no multiplicities
	isSingleRow := true
	for i := 0; i < len(root.Steps); i++ {
		if end := findClusteredEnd(root.Steps[i:], unique); end > 0 && !isRowWise(root.Steps[i].Op) {
			inner, last := root.Steps[i:i+end], root.Steps[i+end-1].Op
			if o.isCheaper(minClusteredRows, estimateHeldRows(inner)) && o.fireRule(clusteredAggregation) {
				root.Steps = slices.Concat(root.Steps[:i], o.planCluster(root.Steps[i-1], inner), root.Steps[i+end:])
				root.Seal(1)
				i, unique = i+1, findUniqueOutput(last, false)
				continue
			}
		}
		if op := root.Steps[i].Op; !isRowWise(op) {
			unique, isSingleRow = findUniqueOutput(op, isSingleRow), false
		}
	}
}

// isRowWise reports whether op emits each input row at most once, with its multiplicity.
func isRowWise(op plan.Op) bool {
	switch op.(type) {
	case *plan.Filter, *plan.Project, *plan.DictionaryEncode, *plan.Reduce, *plan.EndpointFilter:
		return true
	}
	return false
}

// isBatchLocal reports whether the output of op for a row is independent of the other rows, and op keeps no state between batches.
func isBatchLocal(op plan.Op) bool {
	switch op.(type) {
	case *plan.Expand, *plan.ExpandInto, *plan.Intersect, *plan.Degree, *plan.VarLengthExpand, *plan.Unwind, *plan.Apply,
		*plan.ScaleMultiplicity, *plan.Flatten:
		return true
	}
	return isRowWise(op)
}

// findUniqueOutput returns the variable that is unique in the output of op, if that has no multiplicities, or zero.
func findUniqueOutput(op plan.Op, hasSingleInputRow bool) ir.Var {
	if scan, ok := op.(*plan.Scan); ok && hasSingleInputRow {
		return scan.Var
	}
	if aggregate, ok := op.(*plan.Aggregate); ok && aggregate.IsPartial {
		return 0
	}
	if keys := getGroupKeys(op); len(keys) == 1 {
		return keys[0].Var
	}
	return 0
}

func getGroupKeys(op plan.Op) []plan.Key {
	switch op := op.(type) {
	case *plan.Aggregate:
		return op.Keys
	case *plan.Distinct:
		return op.Keys
	}
	return nil
}

// findClusteredEnd returns the length of the longest prefix of steps that ends by grouping on unique and can run for each of its values
// separately, or zero. A sort may be included only if an Aggregate then discards the order between groups.
func findClusteredEnd(steps []*plan.Step, unique ir.Var) (end int) {
	if unique == 0 {
		return 0
	}
	hasSort := false
	for i, step := range steps {
		groupsByUnique := slices.ContainsFunc(getGroupKeys(step.Op), func(key plan.Key) bool { return key.Var == unique })
		switch op := step.Op.(type) {
		case *plan.Aggregate:
			if groupsByUnique && i > 0 && !op.KeepsGroupOrder && (!op.IsPartial || !step.Ordered) && !feedsOrderedLimit(steps[i+1:]) {
				return i + 1
			}
			return end
		case *plan.Distinct:
			if !groupsByUnique || i == 0 || hasSort || step.Ordered {
				return end
			}
			end = i + 1
		case *plan.Sort:
			if hasSort = true; op.Top != nil {
				return end
			}
		case *plan.PartitionedTopKFilter: // with fewer rows it only drops fewer
		default:
			if !isBatchLocal(op) {
				return end
			}
		}
	}
	return end
}

// feedsOrderedLimit reports whether steps reach a Limit that needs a deterministic order before any sort.
func feedsOrderedLimit(steps []*plan.Step) bool {
	for _, step := range steps {
		switch step.Op.(type) {
		case *plan.Sort:
			return false
		case *plan.Limit:
			return step.Ordered
		}
	}
	return false
}

func holdsInput(call ir.AggregateCall) bool { return call.Distinct || call.Func.Ordered }

// estimateHeldRows returns the largest number of rows or groups that one of steps keeps in memory.
func estimateHeldRows(steps []*plan.Step) (rows float64) {
	for i, step := range steps {
		if aggregate, ok := step.Op.(*plan.Aggregate); ok && slices.ContainsFunc(aggregate.Calls, holdsInput) {
			rows = max(rows, steps[i-1].Rows)
		} else if plan.IsBlocking(step.Op) || getGroupKeys(step.Op) != nil {
			rows = max(rows, step.Rows)
		}
	}
	return rows
}

// planCluster returns the steps that run inner, which follows the sealed step source, as a subquery.
func (o *optimizer) planCluster(source *plan.Step, inner []*plan.Step) []*plan.Step {
	maxRows := int(min(max(rowsPerCluster*source.Rows/max(estimateHeldRows(inner), 1), 16), plan.BatchSize))
	row := plan.Key{Var: o.newVar("row", value.Of(value.Node)), Spec: hashtable.Spec{Type: value.Of(value.Node), Span: uint32(maxRows)}}
	subplan := &plan.Subplan{OuterRowID: row.Var, Imports: source.LiveVars}
	assigned := varSet{}
	// The outer row determines the variables from before inner, so it replaces them as a key, and the Apply restores them.
	replaceOuterKeys := func(keys []plan.Key) []plan.Key {
		return slices.Concat([]plan.Key{row}, filterSlice(keys, func(key plan.Key) bool { return assigned[key.Var] }))
	}
	for _, original := range inner {
		step := *original
		switch op := step.Op.(type) {
		case *plan.Aggregate:
			clustered := *op
			clustered.Keys, clustered.Carried = replaceOuterKeys(op.Keys), filterSlice(op.Carried, assigned.has)
			step.Op = &clustered
		case *plan.Distinct:
			step.Op = &plan.Distinct{Keys: replaceOuterKeys(op.Keys)}
		}
		for _, v := range plan.Assigns(step.Op) {
			assigned.add(v)
		}
		subplan.Steps = append(subplan.Steps, &step)
	}
	last := inner[len(inner)-1]
	subplan.Out = filterSlice(last.LiveVars, assigned.has)
	subplan.Seal(source.Rows)
	return []*plan.Step{
		{Op: &plan.SplitBatches{MaxRows: maxRows}, Rows: source.Rows},
		{Op: &plan.Apply{Parts: []*plan.Subplan{subplan}}, Rows: last.Rows, Cost: subplan.Cost()},
	}
}

// findClusterKeys returns the keys of the Aggregate that clauses start with, after any filters, projections and sorts,
// if it holds more than a few words for each node. A single key with simple calls indexes an array, in any order of rows.
func (o *optimizer) findClusterKeys(pb *planBuilder, clauses []ir.Clause) []ir.Var {
	for _, clause := range clauses {
		switch c := clause.(type) {
		case *ir.Filter, *ir.Project, *ir.Sort:
			continue
		case *ir.Aggregate:
			if (len(c.Keys) > 1 || slices.ContainsFunc(c.Calls, holdsInput)) && pb.isSingleRow && o.isEnabled(clusteredAggregation) {
				return filterSlice(c.Keys, func(v ir.Var) bool { return o.getType(v).Kind == value.Node })
			}
		}
		break
	}
	return nil
}

// estimateUnclusteredCost returns the extra cost of the following Aggregate, if p is complete and does not start by scanning
// one of its keys.
func (qg *queryGraph) estimateUnclusteredCost(p *partialPlan) float64 {
	const costPerRow = 8 * missCost // partitioning, and a hash table and accumulators that outgrow the cache
	if p.solved.len() < len(qg.nodes) || p.rows < cacheResidentNodes ||
		!slices.ContainsFunc(qg.nodes, func(n graphNode) bool { return n.rows >= minClusteredRows && qg.isClusterKey(n.Var) }) {
		return 0
	}
	start := p
	for start.prev != nil && start.prev.solved != (nodeSet{}) {
		start = start.prev
	}
	for _, step := range start.steps {
		if scan, ok := step.Op.(*plan.Scan); ok && qg.isClusterKey(scan.Var) {
			return 0
		}
	}
	return p.rows * costPerRow
}

func (qg *queryGraph) isClusterKey(v ir.Var) bool { return slices.Contains(qg.required.clusterKeys, v) }
