package expr

import (
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const concatenationConsumer = "concatenation with +"

// concatEvaluator evaluates a chain of Adds whose operands are all strings, copying each byte once.
type concatEvaluator struct {
	evaluatorBase
	operands
	ends   []int
	parts  []string
	memory reservation
}

func isStringConcatenation(e *ir.Expr) bool {
	return e.Op == ir.Add && e.Args[0].Type.Kind == value.String && e.Args[1].Type.Kind == value.String
}

func (c *Compiler) compileConcatenation(chain []*ir.Expr) Evaluator {
	parts := []*ir.Expr{chain[0].Args[0]}
	for _, e := range chain {
		parts = append(parts, e.Args[1])
	}
	return &concatEvaluator{evaluatorBase: c.newBase(chain[len(chain)-1]), operands: c.compileOperands(parts)}
}

func (k *concatEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	n, err := k.evalArgs(b)
	if err != nil {
		return nil, err
	}
	k.out.Reset(vector.Strings, n)
	k.ends = vector.Grow(k.ends, n)
	ends := k.ends
	clear(ends)
	for _, arg := range k.args {
		if isConstNull(arg) {
			k.out.SetConst(k.e.Type, value.Value{}, b.Len)
			return &k.out, nil
		}
		k.out.InheritNulls(arg)
	}
	for _, arg := range k.args {
		for i, part := range k.loadParts(arg) {
			ends[i] += len(part)
		}
	}
	total := 0
	for i, length := range ends {
		ends[i], total = total, total+length
	}
	if err := k.memory.resize(k.env, int64(total), concatenationConsumer); err != nil {
		return nil, errs.WithPosition(err, k.e.Pos)
	}
	bytes := k.env.Arena.Bytes(total)
	for _, arg := range k.args {
		for i, part := range k.loadParts(arg) {
			ends[i] += copy(bytes[ends[i]:], part)
		}
	}
	all, from := unsafe.String(unsafe.SliceData(bytes), total), 0
	for i, to := range ends {
		k.out.Strings[i], from = all[from:to], to
	}
	return broadcast(&k.out, b.Len), k.env.addWork(n + total/64)
}

// loadParts returns the strings of arg, with an empty string in each row whose result is null.
func (k *concatEvaluator) loadParts(arg *vector.Vector) []string {
	k.parts = vector.Grow(k.parts, k.out.Len)
	arg.CopyStrings(k.parts)
	for i, null := range k.out.Nulls {
		if null {
			k.parts[i] = ""
		}
	}
	return k.parts
}
