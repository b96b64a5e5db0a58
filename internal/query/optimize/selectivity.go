package optimize

import (
	"context"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

// selectivityRequest asks for the selectivity of a filter on a node or relationship variable, and for the degrees of the nodes that pass.
// If list is not nil, it asks for the length of that parameter instead.
type selectivityRequest struct {
	variable   ir.Var
	varType    value.Type
	seek       *plan.Seek // if not nil, the lookup that selects the candidate nodes
	where      []*ir.Expr
	traversals [][]plan.Route
	list       *ir.Expr
}

// selectivityEstimate answers a selectivityRequest. Each field is a fraction of the total.
type selectivityEstimate struct {
	seekFraction, selectivity float64
	edgeFractions             []float64 // one per traversal
}

// Probes are the selectivity requests of a plan that depend on parameter values.
type Probes []selectivityRequest

// Signature quantizes the estimates for the parameter values of in. Values with equal signatures can share a plan.
func (probes Probes) Signature(ctx context.Context, in Input) (string, error) {
	if len(probes) == 0 {
		return "", nil
	}
	s := newSampler(ctx, in)
	defer s.close()
	magnitude := func(x float64) byte { return byte(int(math.Floor(math.Log2(max(x, 1e-30)) / 3))) }
	var signature []byte
	for _, p := range probes {
		if p.list != nil {
			if list := in.Params[p.list.Index]; list.Kind() == value.List {
				signature = append(signature, magnitude(float64(list.Len())))
			}
			continue
		}
		estimate := s.estimateSelectivity(p)
		signature = append(signature, magnitude(estimate.selectivity))
		for _, fraction := range estimate.edgeFractions {
			// All degrees up to the mean are equivalent: only a high-degree node changes the plan.
			signature = append(signature, magnitude(max(fraction/estimate.selectivity, 1)))
		}
	}
	return string(signature), errs.CheckCanceled(ctx)
}

// requestEstimate answers request, and records it as a probe if it depends on a parameter.
func (o *optimizer) requestEstimate(request selectivityRequest) selectivityEstimate {
	usesParams := func(e *ir.Expr) bool { return e.Has(func(e *ir.Expr) bool { return e.Op == ir.Param }) }
	if slices.ContainsFunc(request.where, usesParams) || request.seek != nil && usesParams(request.seek.Value) {
		o.probes = append(o.probes, request)
	}
	return o.sampler.estimateSelectivity(request)
}
