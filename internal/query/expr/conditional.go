package expr

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// caseEvaluator evaluates Case.
type caseEvaluator struct {
	evaluatorBase
	conditions       []branch
	results          []branch // one more: the last is ELSE
	sub              subBatch
	pending, matched []uint32
	flat             vector.Vector
}

func (c *Compiler) compileCase(e *ir.Expr) Evaluator {
	k := &caseEvaluator{evaluatorBase: c.newBase(e)}
	for i, arg := range e.Args {
		if i%2 == 0 && i < len(e.Args)-1 {
			k.conditions = append(k.conditions, branch{c.compileBoolean(arg), c.collectReadVars(arg)})
		} else {
			k.results = append(k.results, branch{c.Evaluator(arg), c.collectReadVars(arg)})
		}
	}
	if isConstantCase(e) {
		return &constantCaseEvaluator{caseEvaluator: *k}
	}
	return k
}

func (k *caseEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	k.out.ResetFor(k.e.Type, b.Len)
	k.pending = fillAllRows(k.pending, b.Len)
	for i := 0; len(k.pending) > 0; i++ {
		rows, err := k.selectBranchRows(b, i)
		if err != nil {
			return nil, err
		}
		if len(rows) == 0 {
			continue
		}
		v, err := k.results[i].Eval(k.sub.selectRows(b, rows, k.results[i].vars))
		if err != nil {
			return nil, err
		}
		if len(rows) == b.Len {
			return v.As(k.e.Type, &k.out), nil
		}
		k.out.Scatter(v, rows)
	}
	return &k.out, nil
}

// selectBranchRows removes the rows that take branch i from the pending rows, and returns them.
func (k *caseEvaluator) selectBranchRows(b *vector.Batch, i int) ([]uint32, error) {
	pending := k.pending
	if i == len(k.conditions) {
		k.pending = pending[:0]
		return pending, nil
	}
	v, err := k.conditions[i].Eval(k.sub.selectRows(b, pending, k.conditions[i].vars))
	if err != nil {
		return nil, err
	}
	v = v.Flatten(&k.flat)
	matched, matchCount := vector.Grow(k.matched, len(pending)), 0
	for j, hit := range v.Bools[:len(pending)] {
		row := pending[j]
		matched[matchCount], pending[j-matchCount] = row, row
		matchCount += boolToInt(hit) & boolToInt(v.Nulls == nil || !v.Nulls[j])
	}
	k.matched, k.pending = matched[:matchCount], pending[:len(pending)-matchCount]
	return k.matched, k.env.addWork(len(pending))
}

// coalesceEvaluator evaluates Coalesce.
type coalesceEvaluator struct {
	evaluatorBase
	arguments []branch
	sub       subBatch
	pending   []uint32
}

func (k *coalesceEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	k.out.ResetFor(k.e.Type, b.Len)
	k.pending = fillAllRows(k.pending, b.Len)
	for i := 0; i < len(k.arguments) && len(k.pending) > 0; i++ {
		v, err := k.arguments[i].Eval(k.sub.selectRows(b, k.pending, k.arguments[i].vars))
		if err != nil {
			return nil, err
		}
		if v.PhysicalType != vector.Boxed && !vector.AnyTrue(v.Nulls) && len(k.pending) == b.Len {
			return v.As(k.e.Type, &k.out), nil
		}
		k.out.Scatter(v, k.pending)
		n := 0
		for j, row := range k.pending {
			k.pending[n] = row
			n += boolToInt(v.IsNull(j))
		}
		k.pending = k.pending[:n]
	}
	return &k.out, nil
}

// bindEvaluator evaluates Bind.
type bindEvaluator struct {
	e           *ir.Expr
	bound, body Evaluator
	boundType   *value.Type // nil if the body does not read the variable
	sub         subBatch
	in, out     vector.Vector
}

func (k *bindEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	v, err := k.bound.Eval(b)
	if err != nil {
		return nil, err
	}
	sub := k.sub.resetFrom(b, b.Len)
	if k.boundType != nil {
		k.sub.setColumn(k.e.Var, v.As(*k.boundType, &k.in))
	}
	if v, err = k.body.Eval(sub); err != nil {
		return nil, err
	}
	return v.As(k.e.Type, &k.out), nil
}
