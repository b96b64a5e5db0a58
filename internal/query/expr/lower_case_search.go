package expr

import (
	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// lowerCaseSearch evaluates toLower(text) CONTAINS, STARTS WITH or ENDS WITH a constant.
// It converts only the strings that contain the constant in some letter case.
type lowerCaseSearch struct {
	stringPredicateEvaluator // its first operand is the argument of toLower
	toLower                  callEvaluator
	isCandidate              []bool
	rows                     []uint32
	candidates, part, result vector.Vector
}

func isLowerCaseSearch(e *ir.Expr) bool {
	return e.Op != ir.Matches && e.Args[0].IsCallTo("toLower") && e.Args[0].Args[0].Type.Kind == value.String
}

func (c *Compiler) compileLowerCaseSearch(e *ir.Expr) Evaluator {
	return &lowerCaseSearch{
		evaluatorBase: c.newBase(e), operands: c.compileOperands([]*ir.Expr{e.Args[0].Args[0], e.Args[1]}),
		toLower: callEvaluator{evaluatorBase: c.newBase(e.Args[0]), args: make([]*vector.Vector, 1)},
	}
}

func (k *lowerCaseSearch) Eval(b *vector.Batch) (*vector.Vector, error) {
	n, err := k.evalArgs(b)
	if err != nil {
		return nil, err
	}
	texts, part := k.args[0], k.args[1]
	k.isCandidate = vector.Grow(k.isCandidate, b.Len)
	if texts.Const || !isConstString(part) || !k.prefilter.MarkLowerCaseCandidates(k.isCandidate, texts, part.Value(0).Str()) {
		return k.testLowerCase(texts, part, n)
	}
	k.result.Reset(vector.Bools, b.Len)
	clear(k.result.Bools)
	if k.rows = simd.SelectTrue(vector.Grow(k.rows, b.Len), k.isCandidate); len(k.rows) > 0 {
		k.candidates.Gather(texts, k.rows)
		k.part.Gather(part, k.rows)
		matches, err := k.testLowerCase(&k.candidates, &k.part, len(k.rows))
		if err != nil {
			return nil, err
		}
		k.result.Scatter(matches, k.rows)
	}
	k.result.InheritNulls(texts)
	return &k.result, nil
}

func (k *lowerCaseSearch) testLowerCase(texts, parts *vector.Vector, n int) (*vector.Vector, error) {
	k.toLower.args[0] = texts
	lowered, err := k.toLower.applyFunction(texts.Len, texts.StoredLen())
	if err != nil {
		return nil, err
	}
	return k.testRows(lowered, parts, n)
}
