package expr

import (
	"maps"
	"regexp"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// referenceEvaluator evaluates an expression for one row, directly with package value. It records its first error.
type referenceEvaluator struct {
	env *Env
	row map[ir.Var]value.Value
	err error
}

var (
	null         value.Value
	errWrongType = errs.New(errs.Type, "wrong type")
)

func (r *referenceEvaluator) recordError(x value.Value, err error) value.Value {
	if r.err == nil {
		r.err = err
	}
	return x
}

func (r *referenceEvaluator) evalWithBinding(v ir.Var, x value.Value, e *ir.Expr) value.Value {
	outer := r.row
	defer func() { r.row = outer }()
	r.row = maps.Clone(outer)
	r.row[v] = x
	return r.eval(e)
}

func (r *referenceEvaluator) eval(e *ir.Expr) value.Value {
	switch e.Op {
	case ir.Const:
		return e.Value
	case ir.Param:
		return r.env.Params[e.Index]
	case ir.Read:
		return r.row[e.Var]
	case ir.And, ir.Or:
		return r.evalConnective(e.Op == ir.Or, len(e.Args), func(i int) value.Value { return r.eval(e.Args[i]) })
	case ir.Case:
		for i := 0; i+1 < len(e.Args); i += 2 {
			if r.eval(e.Args[i]).Bool() {
				return r.eval(e.Args[i+1])
			}
		}
		return r.eval(e.Args[len(e.Args)-1])
	case ir.Coalesce:
		for _, arg := range e.Args {
			if x := r.eval(arg); !x.IsNull() {
				return x
			}
		}
		return null
	case ir.Bind:
		return r.evalWithBinding(e.Var, r.eval(e.Args[0]), e.Args[1])
	case ir.Comprehension, ir.All, ir.Some, ir.Single, ir.Reduce:
		return r.evalLoop(e)
	}
	args := make([]value.Value, len(e.Args))
	for i, arg := range e.Args {
		args[i] = r.eval(arg)
	}
	return r.evalStrict(e, args)
}

func (r *referenceEvaluator) evalConnective(dominant bool, n int, operand func(int) value.Value) value.Value {
	result := value.OfBool(!dominant)
	for i := range n {
		if x := operand(i); x.IsNull() {
			result = null
		} else if x.Bool() == dominant {
			return x
		}
	}
	return result
}

func (r *referenceEvaluator) evalLoop(e *ir.Expr) value.Value {
	list, total := r.eval(e.Args[0]), null
	if e.Op == ir.Reduce {
		total = r.eval(e.Args[1])
	}
	if list.IsNull() {
		return null
	}
	test := func(i int) value.Value { return r.evalWithBinding(e.Var, list.At(i), e.Args[1]) }
	if e.Op == ir.All || e.Op == ir.Some {
		return r.evalConnective(e.Op == ir.Some, list.Len(), test)
	}
	var kept []value.Value
	unknown := false
	for i, item := range list.Items() {
		if e.Op == ir.Reduce {
			total = r.evalWithBinding(e.Acc, total, &ir.Expr{Op: ir.Bind, Var: e.Var, Args: []*ir.Expr{{Value: item}, e.Args[2]}})
			continue
		}
		passed := test(i)
		if unknown = unknown || passed.IsNull(); !passed.Bool() {
			continue
		}
		if e.Op == ir.Comprehension {
			item = r.evalWithBinding(e.Var, item, e.Args[2])
		}
		if kept = append(kept, item); e.Op == ir.Single && len(kept) == 2 {
			return value.OfBool(false)
		}
	}
	switch {
	case e.Op == ir.Reduce:
		return total
	case e.Op == ir.Comprehension:
		return value.OfList(kept)
	case unknown:
		return null
	}
	return value.OfBool(len(kept) == 1)
}

func (r *referenceEvaluator) evalStrict(e *ir.Expr, args []value.Value) value.Value {
	var a, b value.Value
	if len(args) > 0 {
		a, b = args[0], args[len(args)-1]
	}
	switch e.Op {
	case ir.IsNull:
		return value.OfBool(a.IsNull())
	case ir.MakeList:
		return value.OfList(args)
	case ir.MakeMap:
		return value.OfMap(e.Names, args)
	case ir.InList:
		return r.recordError(value.In(a, b))
	case ir.Range:
		return r.recordError(value.Range(a, args[1], b))
	case ir.Apply:
		var in, out vector.Vector
		in.SetConst(e.Args[0].Type, a, 1)
		if r.recordError(null, e.Func.Eval(&r.env.Env, []*vector.Vector{&in}, 1, e.Type, &out)); r.err != nil {
			return null
		}
		return out.Value(0)
	}
	if a.IsNull() || b.IsNull() {
		return null
	}
	switch e.Op {
	case ir.Property:
		return r.recordError(value.Item(a, value.OfString(e.Name)))
	case ir.Item:
		return r.recordError(value.Item(a, b))
	case ir.Cast:
		if a.Kind() != e.Type.Kind {
			return r.recordError(null, errWrongType)
		}
		return a
	case ir.Not:
		return value.OfBool(!a.Bool())
	case ir.Xor:
		return value.OfBool(a.Bool() != b.Bool())
	case ir.Equal, ir.NotEqual, ir.Less, ir.LessEqual:
		return compareValues(e.Op, a, b)
	case ir.StartsWith, ir.EndsWith, ir.Contains, ir.Matches:
		if a.Kind() != value.String || b.Kind() != value.String {
			return null
		}
		return value.OfBool(textTests[e.Op](a.Str(), b.Str()))
	}
	return r.recordError(operations[e.Op](a, b))
}

var textTests = map[ir.Op]func(string, string) bool{
	ir.StartsWith: strings.HasPrefix, ir.EndsWith: strings.HasSuffix, ir.Contains: strings.Contains,
	ir.Matches: func(s, pattern string) bool { return regexp.MustCompile("^(" + pattern + ")$").MatchString(s) },
}
