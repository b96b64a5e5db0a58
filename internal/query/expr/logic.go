package expr

import (
	"encoding/binary"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// predicateSelector selects the rows where a vector of Bools is true.
type predicateSelector struct {
	predicate Evaluator
	rows      []uint32
}

func (t *predicateSelector) Select(b *vector.Batch) ([]uint32, error) {
	v, err := t.predicate.Eval(b)
	if err != nil {
		return nil, err
	}
	t.rows = findTrueRows(t.rows, v)
	return t.rows, nil
}

// compileTerms compiles the operands of an And or an Or, fusing adjacent ones that test the same value.
func (c *Compiler) compileTerms(e *ir.Expr) (terms []term) {
	for rest := flattenOperands(nil, e); len(rest) > 0; {
		var fused Evaluator
		var n int
		if e.Op == ir.Or {
			fused, n = c.compileEqualities(rest, ir.Equal)
		} else if fused, n = c.compileBetween(rest); n == 0 {
			fused, n = c.compileEqualities(rest, ir.NotEqual)
		}
		if n == 0 {
			fused, n = c.compileBoolean(rest[0]), 1
		}
		terms, rest = append(terms, term{branch{fused, c.collectReadVars(rest[:n]...)}, n == 1 && isCheapTest(rest[0])}), rest[n:]
	}
	return terms
}

// conjunctionSelector selects the rows that satisfy an And. A fallible term sees only rows that passed all earlier terms.
type conjunctionSelector struct {
	env          *Env
	terms        []term
	sub          subBatch
	rows, passed []uint32
	flat         vector.Vector
}

func (a *conjunctionSelector) Select(b *vector.Batch) ([]uint32, error) {
	for i, term := range a.terms {
		sub := b
		if i > 0 {
			sub = term.selectInput(&a.sub, b, a.rows)
		}
		v, err := term.Eval(sub)
		if err != nil {
			return nil, err
		}
		switch {
		case i == 0 || len(a.rows) == b.Len:
			a.rows = findTrueRows(a.rows, v)
		case sub == b:
			a.rows = retainTrueRows(a.rows, v.Flatten(&a.flat))
		default:
			a.passed = findTrueRows(a.passed, v)
			for j, row := range a.passed {
				a.rows[j] = a.rows[row]
			}
			a.rows = a.rows[:len(a.passed)]
		}
		if len(a.rows) == 0 {
			break
		}
	}
	return a.rows, a.env.addWork(b.Len)
}

// logicAccumulator computes a three-valued And or Or, one operand at a time.
type logicAccumulator struct {
	dominant  bool // the operand value that decides a row: false for And
	out, flat vector.Vector
	pending   []uint32 // the rows not yet decided
	undecided []bool
}

func (d *logicAccumulator) resetRows(n int) {
	d.out.Reset(vector.Bools, n)
	vector.Fill(d.out.Bools, !d.dominant)
	d.pending = fillAllRows(d.pending, n)
}

// addOperand accumulates v, which has either every row or only the pending rows.
func (d *logicAccumulator) addOperand(v *vector.Vector) {
	v = v.Flatten(&d.flat)
	out, pending, dominant, isDense, n := d.out.Bools, d.pending, d.dominant, v.Len == d.out.Len, 0
	if isDense && 4*len(pending) > len(out) {
		d.addDenseOperand(v)
		return
	}
	if v.Len == len(pending) && v.Nulls == nil {
		for j, x := range v.Bools[:len(pending)] {
			row := pending[j]
			out[row], pending[n] = x, row
			n += boolToInt(x != dominant)
		}
	} else {
		d.undecided = vector.Grow(d.undecided, v.Len)
		clear(d.undecided)
		copy(d.undecided, v.Nulls)
		outBytes, outNulls, xs, nulls := vector.FlagBytes(out), vector.FlagBytes(d.out.MakeNulls()), vector.FlagBytes(v.Bools),
			vector.FlagBytes(d.undecided)
		flip := byte(boolToInt(!dominant))
		for j, row := range pending {
			if isDense {
				j = int(row)
			}
			decided := (xs[j] ^ flip) &^ nulls[j]
			outBytes[row], outNulls[row], pending[n] = decided^flip, outNulls[row]|nulls[j], row
			n += int(decided ^ 1)
		}
	}
	d.pending = pending[:n]
}

// addDenseOperand is addOperand without selecting the pending rows. A decided row stays decided, and finishRows clears its null.
func (d *logicAccumulator) addDenseOperand(v *vector.Vector) {
	out, xs, flip := vector.FlagBytes(d.out.Bools), vector.FlagBytes(v.Bools[:d.out.Len]), byte(boolToInt(!d.dominant))
	d.undecided = vector.Grow(d.undecided, len(out))
	undecided := vector.FlagBytes(d.undecided)
	if v.Nulls == nil {
		clear(undecided)
	} else {
		copy(d.undecided, v.Nulls)
		d.out.InheritNulls(v)
	}
	i, flips := 0, uint64(flip)*flagOnes
	for ; i+wordBytes <= len(out); i += wordBytes {
		decided := loadFlags(out, i) ^ flips | (loadFlags(xs, i)^flips)&^loadFlags(undecided, i)
		binary.LittleEndian.PutUint64(out[i:], decided^flips)
		binary.LittleEndian.PutUint64(undecided[i:], decided^flagOnes)
	}
	for ; i < len(out); i++ {
		decided := out[i] ^ flip | (xs[i]^flip)&^undecided[i]
		out[i], undecided[i] = decided^flip, decided^1
	}
	d.pending = simd.SelectTrue(vector.Grow(d.pending, len(out)), d.undecided)
}

func (d *logicAccumulator) finishRows() *vector.Vector {
	nulls, out, dominant := vector.FlagBytes(d.out.Nulls), vector.FlagBytes(d.out.Bools), byte(boolToInt(d.dominant))
	for i := range nulls {
		nulls[i] &= out[i] ^ dominant
	}
	return &d.out
}

// connectiveEvaluator evaluates an And or an Or. A fallible term sees only the rows that earlier terms left undecided.
type connectiveEvaluator struct {
	env   *Env
	terms []term
	sub   subBatch
	logicAccumulator
}

func (c *Compiler) compileConnective(e *ir.Expr) Evaluator {
	terms := c.compileTerms(e)
	if len(terms) == 1 {
		return terms[0].Evaluator
	}
	return &connectiveEvaluator{env: c.Env, terms: terms, dominant: e.Op == ir.Or}
}

func (k *connectiveEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	k.resetRows(b.Len)
	for i := 0; i < len(k.terms) && len(k.pending) > 0; i++ {
		v, err := k.terms[i].Eval(k.terms[i].selectInput(&k.sub, b, k.pending))
		if err != nil {
			return nil, err
		}
		k.addOperand(v)
		if err := k.env.addWork(v.Len); err != nil {
			return nil, err
		}
	}
	return k.finishRows(), nil
}

// xorEvaluator evaluates Xor.
type xorEvaluator struct {
	terms     []Evaluator
	out, flat vector.Vector
}

func (c *Compiler) compileXor(e *ir.Expr) Evaluator {
	p := &xorEvaluator{}
	for _, arg := range flattenOperands(nil, e) {
		p.terms = append(p.terms, c.compileBoolean(arg))
	}
	return p
}

func (p *xorEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	p.out.Reset(vector.Bools, b.Len)
	clear(p.out.Bools)
	for _, term := range p.terms {
		v, err := term.Eval(b)
		if err != nil {
			return nil, err
		}
		v = v.Flatten(&p.flat)
		for i, x := range p.out.Bools {
			p.out.Bools[i] = x != v.Bools[i]
		}
		p.out.InheritNulls(v)
	}
	return &p.out, nil
}

// notEvaluator evaluates Not.
type notEvaluator struct {
	operand Evaluator
	out     vector.Vector
}

func (k *notEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	v, err := k.operand.Eval(b)
	if err != nil {
		return nil, err
	}
	k.out.Reset(vector.Bools, v.StoredLen())
	invertFlags(k.out.Bools, v.Bools)
	k.out.Nulls = v.Nulls
	return broadcast(&k.out, b.Len), nil
}

// flagOnes is a word of true flags.
const flagOnes = 0x0101010101010101

func loadFlags(flags []byte, index int) uint64 { return binary.LittleEndian.Uint64(flags[index:]) }

func invertFlags(dst, src []bool) {
	to, from := vector.FlagBytes(dst), vector.FlagBytes(src[:len(dst)])
	for ; len(to) >= wordBytes && len(from) >= wordBytes; to, from = to[wordBytes:], from[wordBytes:] {
		binary.LittleEndian.PutUint64(to, binary.LittleEndian.Uint64(from)^flagOnes)
	}
	for i, x := range from {
		to[i] = x ^ 1
	}
}

// isNullEvaluator evaluates IsNull.
type isNullEvaluator struct {
	operand Evaluator
	out     vector.Vector
}

func (k *isNullEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	v, err := k.operand.Eval(b)
	if err != nil {
		return nil, err
	}
	if v.PhysicalType != vector.Boxed && v.Nulls == nil {
		k.out.SetConst(value.Of(value.Bool), value.OfBool(false), b.Len)
		return &k.out, nil
	}
	k.out.Reset(vector.Bools, v.StoredLen())
	if v.PhysicalType == vector.Boxed {
		for i := range k.out.Bools {
			k.out.Bools[i] = v.Values[i].IsNull()
		}
	} else {
		copy(k.out.Bools, v.Nulls)
	}
	return broadcast(&k.out, b.Len), nil
}
