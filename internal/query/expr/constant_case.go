package expr

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// constantCaseEvaluator evaluates a Case whose results are literals or parameters. It tests every condition on all rows,
// and gathers the results by branch index.
type constantCaseEvaluator struct {
	caseEvaluator
	constants vector.Vector
	choices   []uint32
}

// isConstantCase reports whether a constantCaseEvaluator applies to e. Only the first condition may be expensive or fail.
func isConstantCase(e *ir.Expr) bool {
	const maxArgs = 15
	for i, arg := range e.Args {
		if isCondition := i%2 == 0 && i < len(e.Args)-1; isCondition && i > 0 && !isCheapTest(arg) ||
			!isCondition && arg.Op != ir.Const && arg.Op != ir.Param {
			return false
		}
	}
	return len(e.Args) <= maxArgs
}

func (k *constantCaseEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	k.constants.ResetFor(k.e.Type, len(k.results))
	k.choices = vector.Grow(k.choices, b.Len)
	for i := len(k.conditions); i >= 0; i-- {
		result, err := k.results[i].Eval(b)
		if err != nil {
			return nil, err
		}
		if k.constants.Set(i, result.Value(0)); i == len(k.conditions) {
			vector.Fill(k.choices, uint32(i))
			continue
		}
		condition, err := k.conditions[i].Eval(b)
		if err != nil {
			return nil, err
		}
		k.matched = findTrueRows(k.matched, condition)
		choices := k.choices
		for _, row := range k.matched {
			choices[row] = uint32(i)
		}
	}
	k.out.Gather(&k.constants, k.choices)
	return &k.out, nil
}
