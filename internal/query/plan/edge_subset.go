package plan

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

// EdgeSubset is the edges of one partition that can be part of a match. It is computed at most once in a run, and a Route that has it
// traverses a CSR of only those edges.
type EdgeSubset struct {
	// Plan emits each edge once. Its Out is the from-node, the to-node and the relationship.
	Plan *Subplan
	// BreakEvenEdges is zero if a Reduce step computes the subset. Otherwise the subset is adaptive: the plan still tests
	// its predicates, and it is computed only when the hop has visited that many edges of the whole partition.
	BreakEvenEdges float64
	// Bounds are implied by the predicates on the relationship. Until an adaptive subset is computed, they exclude edges by row number.
	Bounds []Bound
}

// IsReduced reports whether the route always traverses its Subset.
func (r Route) IsReduced() bool { return r.Subset != nil && r.Subset.BreakEvenEdges == 0 }

// IsAdaptive reports whether the route may switch to its Subset during a run.
func (r Route) IsAdaptive() bool { return r.Subset != nil && r.Subset.BreakEvenEdges > 0 }

// IsReduced reports whether the routes of l always traverse their subsets.
func (l *Traversal) IsReduced() bool { return slices.ContainsFunc(l.Routes, Route.IsReduced) }

// Reduce computes Subsets before the first row arrives, and passes its input through.
type Reduce struct{ Subsets []*EdgeSubset }

// EndpointFilter keeps the rows in which Var is the start node of an edge of Routes, which are reduced. It is a semi-join by bitmap.
type EndpointFilter struct {
	Var    ir.Var
	Routes []Route
}

func (o *Reduce) recordUsage(u *usage) {
	for _, subset := range o.Subsets {
		u.subplans = append(u.subplans, subset.Plan)
	}
}

func (o *EndpointFilter) recordUsage(u *usage) { u.read(o.Var) }

func (o *Reduce) describe(p *printer) string {
	return "Reduce " + p.formatVar(o.Subsets[0].Plan.Out[2])
}

func (o *EndpointFilter) describe(p *printer) string {
	return "EndpointFilter " + p.formatVar(o.Var) + " in " + p.formatVar(o.Routes[0].Subset.Plan.Out[2])
}

// recordAdaptiveSubsets records that the operator may compute the adaptive subsets of routes.
func (u *usage) recordAdaptiveSubsets(routes []Route) {
	for _, route := range routes {
		if route.IsAdaptive() && !slices.Contains(u.adaptiveSubsets, route.Subset) {
			u.adaptiveSubsets = append(u.adaptiveSubsets, route.Subset)
		}
	}
}

// HasAdaptiveSubset reports whether op may switch to an EdgeSubset during a run.
func HasAdaptiveSubset(op Op) bool { return len(getUsage(op).adaptiveSubsets) > 0 }

// formatAdaptiveSubsets returns the break-even edge count of each adaptive subset of op.
func formatAdaptiveSubsets(op Op) string {
	subsets := getUsage(op).adaptiveSubsets
	if len(subsets) == 0 {
		return ""
	}
	return " reduce-after=" + formatList(subsets, func(s *EdgeSubset) string { return formatEstimate(s.BreakEvenEdges) })
}

const (
	// SubsetBytesPerEdge is the peak memory of an EdgeSubset with one CSR.
	SubsetBytesPerEdge = 24
	// MaxRowSpanFraction is the largest fraction of a table's rows for which a hop tests row numbers before it reads properties.
	MaxRowSpanFraction = 0.7
)
