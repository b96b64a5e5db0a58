package expr

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// dictionaryEvaluator evaluates an expression whose only input is one string or property, which it reads once.
// If that is dictionary-encoded, each entry's result is memoized for the run when a row first uses it,
// so an unused entry never raises an error.
type dictionaryEvaluator struct {
	evaluatorBase
	input Evaluator
	inner Evaluator // reads the string as variable
	runStamp
	variable ir.Var
	sub      subBatch

	texts        *vector.Texts
	rowCount     int           // rows evaluated with texts; memoization starts once they outnumber its entries
	memoized     []bool        // by entry, and one more for null; empty until the memo starts
	missingCount int           // entries, not counting null
	results      vector.Vector // indexed like memoized
	bytes        int64
	memory       reservation

	codes, rows, entries []uint32
	strings              vector.Vector
}

// compileDictionary returns nil unless e uses v, its only variable, as a string, for one string property,
// or several times for one other property.
func (c *Compiler) compileDictionary(e *ir.Expr, v ir.Var) Evaluator {
	if c.perEntry || e.Op == ir.IsNull || e.Op == ir.Not {
		return nil
	}
	var inputs []*ir.Expr
	if !findInputs(e, v, &inputs) || inputs[0] == e || len(inputs) == 1 && inputs[0].Type.Kind != value.String {
		return nil
	}
	inner := *c
	inner.perEntry = true
	return &dictionaryEvaluator{
		evaluatorBase: c.newBase(e), input: inner.Evaluator(inputs[0]), inner: inner.Evaluator(replaceInput(e, v)), variable: v,
	}
}

func isInput(e *ir.Expr, v ir.Var) bool {
	if e.Type.Kind != value.String && !isElementProperty(e) {
		return false
	}
	if e.Op == ir.Property {
		e = e.Args[0]
	}
	return e.Op == ir.Read && e.Var == v
}

// findInputs reports whether every use of v in e is the same input expression, and appends the uses to *inputs.
func findInputs(e *ir.Expr, v ir.Var, inputs *[]*ir.Expr) bool {
	if isInput(e, v) {
		*inputs = append(*inputs, e)
		return IsSameValue((*inputs)[0], e)
	}
	for _, arg := range e.Args {
		if !findInputs(arg, v, inputs) {
			return false
		}
	}
	return e.Op != ir.Read || e.Var != v
}

// replaceInput returns e with a read of v in place of the input expression.
func replaceInput(e *ir.Expr, v ir.Var) *ir.Expr {
	if isInput(e, v) {
		return ir.Ref(v, e.Type)
	}
	if len(e.Args) == 0 {
		return e
	}
	replaced := *e
	replaced.Args = make([]*ir.Expr, len(e.Args))
	for i, arg := range e.Args {
		replaced.Args[i] = replaceInput(arg, v)
	}
	return &replaced
}

func (d *dictionaryEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	x, err := d.input.Eval(b)
	if err != nil {
		return nil, err
	}
	if x.Const || x.Texts == nil || !x.Texts.Distinct || x.IDs == nil {
		return d.evalWithoutMemo(b, x)
	}
	if x.Texts != d.texts || !d.isCurrent(d.env) {
		d.stampRun(d.env)
		d.texts, d.rowCount, d.memoized = x.Texts, 0, d.memoized[:0]
	}
	if d.rowCount += b.Len; d.rowCount <= x.Texts.Len() {
		return d.evalWithoutMemo(b, x)
	}
	codes := x.IDs[:b.Len]
	if x.Nulls != nil {
		d.codes = append(d.codes[:0], codes...)
		codes = d.codes
		for i, null := range x.Nulls[:b.Len] {
			if null {
				codes[i] = uint32(x.Texts.Len())
			}
		}
	}
	if err := d.memoizeCodes(b, x, codes); err != nil {
		d.texts = nil // some entries are marked as memoized but have no result
		return nil, err
	}
	d.out.Gather(&d.results, codes)
	return &d.out, nil
}

func (d *dictionaryEvaluator) evalWithoutMemo(b *vector.Batch, x *vector.Vector) (*vector.Vector, error) {
	sub := d.sub.resetFrom(b, x.Len)
	d.sub.setColumn(d.variable, x)
	return d.inner.Eval(sub)
}

// memoizeCodes computes the result of each of codes that is not memoized yet.
func (d *dictionaryEvaluator) memoizeCodes(b *vector.Batch, x *vector.Vector, codes []uint32) error {
	null := d.texts.Len()
	if len(d.memoized) == 0 {
		d.bytes = int64(null) * value.SizeBytes
		if err := d.memory.resize(d.env, d.bytes, "an expression"); err != nil {
			return err
		}
		d.memoized, d.missingCount = vector.Grow(d.memoized, null+1), null
		clear(d.memoized)
		d.results.ResetFor(d.e.Type, null+1)
	}
	if d.missingCount == 0 && (x.Nulls == nil || d.memoized[null]) {
		return nil
	}
	memoized := d.memoized
	d.rows, d.entries = d.rows[:0], d.entries[:0]
	for i, code := range codes {
		if !memoized[code] {
			memoized[code] = true
			d.missingCount -= boolToInt(int(code) != null)
			d.rows, d.entries = append(d.rows, uint32(i)), append(d.entries, code)
		}
	}
	if len(d.rows) == 0 {
		return nil
	}
	d.strings.Gather(x, d.rows)
	v, err := d.evalWithoutMemo(b, &d.strings)
	if err != nil {
		return err
	}
	d.results.Scatter(v, d.entries)
	d.bytes += v.PayloadBytes()
	return d.memory.grow(d.env, d.bytes, "an expression")
}
