// Package optimize turns an analyzed query into a physical plan. It rewrites each list of clauses by named rules,
// orders each pattern by cost, and chooses the operators.
package optimize

import (
	"context"
	"maps"
	"slices"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Input is the input of Optimize.
type Input struct {
	Graph *graph.Snapshot
	Query *ir.Query
	// Params affect only estimates. The plan is correct for any other values of the same types.
	Params   []value.Value
	Disabled []string
	// ForceAlternativePlans chooses alternatives regardless of cost, so that tests on tiny graphs cover them.
	ForceAlternativePlans bool
	// NoAssumptions makes the plan valid for parameter values that violate a plan.Assumption.
	NoAssumptions bool
	Memory        *budget.Account

	// estimatedPartitions is set while tryColdLookup plans. It collects the partitions whose statistics were only estimated.
	estimatedPartitions map[*graph.EdgePartition]bool
}

// Optimize returns the physical plan of in.Query. The probes show whether other parameter values need a different plan.
func Optimize(ctx context.Context, in Input) (*plan.Query, Probes, error) {
	if query, probes := tryColdLookup(ctx, in); query != nil {
		return query, probes, nil
	}
	o := &optimizer{environment: &environment{Input: in, ctx: ctx, sampler: newSampler(ctx, in)}}
	defer o.sampler.close()
	o.assumptions, o.replacedOperands = map[plan.Assumption]bool{}, map[*ir.Expr]*ir.Expr{}
	o.vars = mapSlice(in.Query.Vars, func(v ir.Variable) variable { return variable{Variable: v} })
	body := in.Query.Body
	pb := &planBuilder{rows: 1, isSingleRow: true}
	clauses := o.planBody(pb, body, requiredProperties{live: newVarSet(body.Out), needsDuplicates: true, order: listOrder})
	if o.isStopped() {
		return nil, o.probes, o.err
	}
	o.flattenMultiplicities(pb)
	if len(pb.steps) > 0 {
		pb.steps[len(pb.steps)-1].Cost += pb.rows * float64(len(body.Out)) * outputCost
	}
	root := pb.buildSubplan(body.Out, 1)
	o.clusterAggregations(root)
	return &plan.Query{
		Vars: mapSlice(o.vars, func(v variable) ir.Variable { return v.Variable }), Params: in.Query.Params,
		Root: root, Externs: o.externs, Graph: clauses, Rules: listRules(o.firedRules.has),
		Assumptions: slices.Collect(maps.Keys(o.assumptions)),
	}, o.probes, nil
}

// environment is the part of the optimizer that all candidate plans share.
type environment struct {
	Input
	ctx     context.Context
	sampler *sampler

	assumptions      map[plan.Assumption]bool
	replacedOperands map[*ir.Expr]*ir.Expr
	// err is the first cancellation or failure to read statistics. Planning continues with zeros, and its result is discarded.
	err error
}

func (o *optimizer) recordError(err error) {
	if o.err == nil {
		o.err = err
	}
}

// isStopped reports whether planning has failed or was canceled. Every long-running loop checks it.
func (o *optimizer) isStopped() bool {
	o.recordError(errs.CheckCanceled(o.ctx))
	return o.err != nil
}

// isCheaper reports whether candidateCost is below baselineCost. It always returns true when ForceAlternativePlans is set.
func (o *optimizer) isCheaper(candidateCost, baselineCost float64) bool {
	return candidateCost < baselineCost || o.ForceAlternativePlans
}

func (o *optimizer) loadStats(partition *graph.EdgePartition) *graph.PartitionStats {
	if o.estimatedPartitions != nil && (o.estimatedPartitions[partition] || partition.PrefersFilteredScan()) {
		o.estimatedPartitions[partition] = true
		return partition.EstimateStats()
	}
	stats, err := partition.Stats(o.ctx)
	if err != nil {
		o.recordError(err)
		return &graph.PartitionStats{}
	}
	return stats
}
