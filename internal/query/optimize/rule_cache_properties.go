package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

const cacheProperties ruleName = "cache-properties"

// cacheSharedProperties assigns a property that two consecutive filters read to a variable, so that it is fetched once.
func (o *optimizer) cacheSharedProperties(steps []*plan.Step) (shared []*plan.Step) {
	getPredicate := func(i int) *ir.Expr {
		if filter, ok := steps[i].Op.(*plan.Filter); ok && !filter.Tentative {
			return filter.Predicate
		}
		return nil
	}
	for i := range steps {
		for i > 0 && i+1 < len(steps) && getPredicate(i) != nil && getPredicate(i+1) != nil {
			fetch := findCommonProperty(getPredicate(i), getPredicate(i+1))
			if fetch == nil || !o.fireRule(cacheProperties) {
				break
			}
			v := o.newVar(o.lookUpVar(fetch.Args[0].Var).Name+"."+fetch.Name, fetch.Type)
			position := findFetchPosition(shared, fetch.Args[0].Var)
			shared = slices.Insert(shared, position,
				&plan.Step{Op: &plan.Project{Var: v, Expr: fetch}, Rows: shared[position-1].Rows, Ordered: steps[i].Ordered})
			for k := i; k <= i+1; k++ {
				step := *steps[k]
				step.Op = &plan.Filter{Predicate: ir.Rewrite(getPredicate(k), func(e *ir.Expr) *ir.Expr {
					if isSameProperty(e, fetch) {
						return o.ref(v)
					}
					return nil
				})}
				steps[k] = &step
			}
		}
		shared = append(shared, steps[i])
	}
	return shared
}

// findFetchPosition returns the index in steps at which to fetch a property of v: before the last Expand if that duplicates v,
// else the end.
func findFetchPosition(steps []*plan.Step, v ir.Var) int {
	for i := len(steps) - 1; i > 0 && !slices.Contains(plan.Assigns(steps[i].Op), v); i-- {
		if _, isExpand := steps[i].Op.(*plan.Expand); isExpand && steps[i].Rows > 2*steps[i-1].Rows {
			return i
		}
		if _, isProject := steps[i].Op.(*plan.Project); !isProject {
			break
		}
	}
	return len(steps)
}

// findCommonProperty returns a numeric or temporal property that is an operand of comparison and that other also reads, or nil.
func findCommonProperty(comparison, other *ir.Expr) (fetch *ir.Expr) {
	if comparison.Op != ir.Less && comparison.Op != ir.LessEqual && comparison.Op != ir.Equal && comparison.Op != ir.NotEqual {
		return nil
	}
	kinds := []value.Kind{value.Int, value.Float, value.Date, value.DateTime, value.LocalDateTime}
	for _, side := range comparison.Args {
		if side.Op == ir.Property && isAlias(side) && slices.Contains(kinds, side.Type.Kind) &&
			other.Has(func(e *ir.Expr) bool { return isSameProperty(e, side) }) {
			return side
		}
	}
	return nil
}

func isSameProperty(e, fetch *ir.Expr) bool {
	return e.Op == ir.Property && e.Name == fetch.Name && e.Args[0].Op == ir.Read && e.Args[0].Var == fetch.Args[0].Var &&
		e.Type.String() == fetch.Type.String()
}
