package optimize

import (
	"maps"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

// newHashKey returns the hash table key for v.
func (o *optimizer) newHashKey(v ir.Var) plan.Key {
	spec := hashtable.Spec{Type: o.getType(v)}
	if spec.Type.Kind == value.Node {
		spec.Lo, spec.Span = plan.Span(o.Graph, spec.Type.Tables)
	}
	return plan.Key{Var: v, Spec: spec}
}

// chooseGroupKeys splits vars into hash keys, which include the outer row ID, and constant variables, which are only carried.
func (o *optimizer) chooseGroupKeys(pb *planBuilder, vars []ir.Var) (keys []plan.Key, carried []ir.Var) {
	if pb.outerRowID != 0 {
		keys = append(keys, o.newGroupKey(pb, pb.outerRowID))
	}
	vars = pb.sortByAssignment(vars)
	for i, v := range vars {
		// One key must remain: an aggregate without keys emits a row even for an empty input.
		if slices.Contains(pb.constantVars, v) && (len(keys) > 0 || i < len(vars)-1) {
			carried = append(carried, v)
		} else {
			keys = append(keys, o.newGroupKey(pb, v))
		}
	}
	return keys, carried
}

func (o *optimizer) newGroupKey(pb *planBuilder, v ir.Var) plan.Key {
	span, coded := pb.dictionarySizes[v]
	if v == pb.outerRowID {
		span, coded = plan.BatchSize, true
	}
	if coded {
		return plan.Key{Var: v, Spec: hashtable.Spec{Type: o.getType(v), Span: span}}
	}
	return o.newHashKey(v)
}

// sortByAssignment sorts vars by the step that determines them. Earlier variables change less often between rows,
// and the hash table stores groups with the same leading keys close together.
func (pb *planBuilder) sortByAssignment(vars []ir.Var) []ir.Var {
	if len(vars) < 2 {
		return vars
	}
	stepIndex := map[ir.Var]int{}
	for i, step := range pb.steps {
		for _, v := range plan.Assigns(step.Op) {
			stepIndex[v] = i + 1
		}
		switch op := step.Op.(type) {
		case *plan.DictionaryEncode:
			stepIndex[op.Var] = stepIndex[op.Element]
		case *plan.Project:
			stepIndex[op.Var] = 0
			op.Expr.Reads(func(v ir.Var) { stepIndex[op.Var] = max(stepIndex[op.Var], stepIndex[v]) })
		}
	}
	return slices.SortedStableFunc(slices.Values(vars), func(a, b ir.Var) int { return stepIndex[a] - stepIndex[b] })
}

// estimateDistinct estimates the number of distinct values among rows uniform samples from domain values.
func estimateDistinct(rows, domain float64) float64 {
	domain = max(domain, 1)
	return max(-domain*math.Expm1(-rows/domain), min(rows, 1))
}

func (pb *planBuilder) estimateGroups(keys []plan.Key) float64 {
	domain := 1.0
	for _, key := range keys {
		switch {
		case key.Var == pb.outerRowID:
			domain *= pb.inputRows
		case key.Spec.Span > 0:
			domain *= min(float64(key.Spec.Span), pb.estimateMaxValues(key.Var))
		case key.Spec.Type.Kind == value.Bool:
			domain *= 2
		default:
			domain *= min(max(pb.rows/4, 16), pb.estimateMaxValues(key.Var))
		}
	}
	return estimateDistinct(pb.rows, min(domain, 1e18))
}

func estimateHashCost(keys []plan.Key) float64 {
	if len(keys) == 0 || len(keys) == 1 && keys[0].Spec.Span > 0 {
		return 2
	}
	return 6 * float64(len(keys))
}

// markGrouped records that rows are now distinct on keys.
func (pb *planBuilder) markGrouped(keys []plan.Key) {
	pb.hasMultiplicities, pb.uniqueVars = false, nil
	if len(keys) == 1 {
		pb.uniqueVars = []ir.Var{keys[0].Var}
	}
}

func (pb *planBuilder) filterUnique(vars []ir.Var) []ir.Var {
	return filterSlice(pb.uniqueVars, func(v ir.Var) bool { return v == pb.outerRowID || slices.Contains(vars, v) })
}

func (pb *planBuilder) isDistinctOn(vars []ir.Var) bool {
	return pb.isSingleRow || len(pb.filterUnique(vars)) > 0
}

// planDistinct removes rows that are duplicates on vars. maxRows caps the estimated output.
func (o *optimizer) planDistinct(pb *planBuilder, vars []ir.Var, maxRows float64) {
	if o.eliminateDistinctStep(pb, vars) {
		return
	}
	keys, _ := o.chooseGroupKeys(pb, vars)
	pb.addStep(&plan.Distinct{Keys: keys}, min(pb.estimateGroups(keys), maxRows), estimateHashCost(keys))
	pb.markGrouped(keys)
}

// addPartialAggregate merges the rows that are equal on vars, and sums their multiplicities. maxRows caps the estimated output.
func (o *optimizer) addPartialAggregate(pb *planBuilder, vars []ir.Var, maxRows float64) {
	keys, carried := o.chooseGroupKeys(pb, vars)
	pb.addStep(&plan.Aggregate{Keys: keys, Carried: carried, Calls: []ir.AggregateCall{{Func: countFunc}}, IsPartial: true},
		min(pb.estimateGroups(keys), maxRows), 1+estimateHashCost(keys))
	pb.markGrouped(keys)
	pb.hasMultiplicities = true
}

func (o *optimizer) planAggregate(pb *planBuilder, c *ir.Aggregate, req requiredProperties) {
	if len(c.Calls) == 0 {
		o.planDistinct(pb, c.Keys, pb.rows)
		return
	}
	c = o.encodeCountedStrings(pb, c)
	calls := o.splitDistinctCalls(pb, c)
	if o.eliminateCountGrouping(pb, c, calls) {
		return
	}
	op := &plan.Aggregate{Calls: calls, CorrelatedVars: filterLive(pb.imports, req), EmitsEmptyGroups: len(c.Keys) == 0 && pb.outerRowID != 0}
	op.Keys, op.Carried = o.chooseGroupKeys(pb, c.Keys)
	op.DictionarySizes = maps.Clone(pb.dictionarySizes)
	op.Carried = slices.Concat(op.Carried, filterLive(c.Carried, req))
	op.CorrelatedVars = slices.DeleteFunc(op.CorrelatedVars,
		func(v ir.Var) bool { return slices.Contains(c.Keys, v) || slices.Contains(op.Carried, v) })
	groups, costPerRow := pb.estimateGroups(op.Keys), estimateHashCost(op.Keys)
	if len(c.Keys) == 0 {
		groups = max(pb.inputRows, 1)
	}
	for i, call := range calls {
		calls[i].Args = mapSlice(call.Args, func(e *ir.Expr) *ir.Expr { return o.planSubqueries(e, pb.rows) })
		for _, arg := range calls[i].Args {
			costPerRow += 2 + o.estimateExprCost(arg)
		}
		o.editVar(call.Var).listLength = pb.rows / max(groups, 1)
	}
	op.KeepsGroupOrder = req.order != noOrder && pb.preservesOrder && pb.order == sortOrder
	pb.addStep(op, groups, costPerRow)
	pb.markGrouped(op.Keys)
	if !pb.preservesOrder || pb.order != sortOrder {
		pb.order = noOrder
	}
	pb.isSingleRow = pb.isSingleRow || len(op.Keys) == 0
	pb.markAssigned(ir.Assigns(c)...)
}
