package optimize

import (
	"math"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Costs are approximate nanoseconds on one core.
const (
	outputCost    = 5   // writing one value to Arrow
	scanCost      = 0.3 // emitting one node of a table
	seekCost      = 20  // one key lookup
	edgeCost      = 1.2 // emitting one edge as a row
	sumCost       = 0.5 // visiting one edge without emitting it
	missCost      = 4   // one random access to a large table
	listCost      = 8   // starting a loop over an adjacency list
	searchCost    = 12  // one binary search of an adjacency list
	joinCost      = 10  // probing a hash table with one row
	joinBuildCost = 20  // adding one row to a hash table, which one worker does at a time
	probeCost     = 3   // probing a hash table with a node ID
	edgeBuildCost = 6   // hashing one edge of a table that has no CSR
	edgeScanCost  = 3   // scanning one edge of such a table
	// cacheResidentNodes is the approximate number of CSR offsets that fit in a core's cache.
	cacheResidentNodes = 1 << 18
	// maxEagerIndexRows is the largest table whose property indexes are built on the first request.
	maxEagerIndexRows = 1 << 18
)

var opCosts = map[ir.Op]float64{
	ir.Const: 0, ir.Param: 0, ir.Read: 0, ir.Property: 1.5, ir.InList: 3, ir.StartsWith: 4, ir.EndsWith: 6, ir.Contains: 20,
	ir.Matches: 200,
	ir.Apply:   8, ir.Item: 8, ir.MakeList: 10, ir.MakeMap: 15, ir.MakePath: 40,
	ir.Comprehension: 80, ir.All: 80, ir.Some: 80, ir.Single: 80, ir.Reduce: 80,
}

// estimateExprCost estimates the cost of evaluating e for one row.
func (o *optimizer) estimateExprCost(e *ir.Expr) float64 {
	if e == nil {
		return 0
	}
	cost, known := opCosts[e.Op]
	switch {
	case e.Op == ir.Extern:
		return o.lookUpExtern(e.Index).Cost
	case !known:
		cost = 0.5
	case e.Op == ir.Property && e.Type.Kind == value.String:
		cost += 2
	}
	for _, arg := range e.Args {
		cost += o.estimateExprCost(arg)
	}
	return cost
}

// guessSelectivity returns a heuristic selectivity for a predicate that cannot be evaluated on a sample.
func guessSelectivity(e *ir.Expr) float64 {
	switch e.Op {
	case ir.Equal:
		return 0.05
	case ir.InList, ir.StartsWith, ir.EndsWith, ir.Contains, ir.Matches, ir.IsNull:
		return 0.1
	case ir.NotEqual:
		return 0.95
	case ir.Extern:
		if e.Value.Kind() == value.Float {
			return e.Value.Float()
		}
	case ir.Not:
		return 1 - guessSelectivity(e.Args[0])
	case ir.And, ir.Or:
		all, none := 1.0, 1.0
		for _, arg := range e.Args {
			selectivity := guessSelectivity(arg)
			all, none = all*selectivity, none*(1-selectivity)
		}
		if e.Op == ir.And {
			return all
		}
		return 1 - none
	}
	return 0.5
}

// peekValue returns the planning-time value of e if it is a literal or a parameter, and otherwise null.
func (o *optimizer) peekValue(e *ir.Expr) value.Value {
	switch {
	case e == nil:
	case e.Op == ir.Const:
		return e.Value
	case e.Op == ir.Param:
		return o.Params[e.Index]
	}
	return value.Value{}
}

// estimateInt returns the planning-time value of the integer expression e, or fallback if it is unknown.
func (o *optimizer) estimateInt(e *ir.Expr, fallback float64) float64 {
	if v := o.peekValue(e); v.Kind() == value.Int {
		return float64(v.Int())
	}
	return fallback
}

func (o *optimizer) estimateListLength(e *ir.Expr) float64 {
	if v := o.peekValue(e); v.Kind() == value.List {
		if e.Op == ir.Param {
			o.probes = append(o.probes, selectivityRequest{list: e})
		}
		return max(float64(v.Len()), 1)
	}
	switch {
	case e.Op == ir.MakeList:
		return max(float64(len(e.Args)), 1)
	case e.Op == ir.Read && o.lookUpVar(e.Var).listLength > 0:
		return o.lookUpVar(e.Var).listLength
	case e.IsCallTo("range"):
		return max(o.estimateInt(e.Args[1], 100)-o.estimateInt(e.Args[0], 0), 1)
	}
	return 8
}

// clampEstimate maps NaN, which empty tables produce, to zero, and caps x so that products stay finite.
func clampEstimate(x float64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	return min(x, 1e100)
}
