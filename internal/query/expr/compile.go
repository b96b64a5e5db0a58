package expr

import (
	"fmt"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Compiler creates the evaluators of one worker.
type Compiler struct {
	Graph *graph.Snapshot
	Env   *Env
	// Extern compiles an ir.Extern. The batches that its evaluator gets have the variables that e reads filled in.
	Extern func(e *ir.Expr) Evaluator

	infoCache map[*ir.Expr]exprInfo
	readers   map[readerKey]*elementReader // nil unless compiling part of a large expression
	perEntry  bool                         // compiling the per-entry expression of a dictionaryEvaluator
}

// evaluatorBase holds the fields that most evaluators embed.
type evaluatorBase struct {
	env *Env
	e   *ir.Expr
	out vector.Vector
}

func (c *Compiler) newBase(e *ir.Expr) evaluatorBase { return evaluatorBase{env: c.Env, e: e} }

// Evaluator compiles e, which holds no ir.Exists, Count or Collect.
func (c *Compiler) Evaluator(e *ir.Expr) Evaluator {
	switch e.Op {
	case ir.Read:
		return &variableEvaluator{e: e, physicalType: vector.PhysicalTypeOf(e.Type)}
	case ir.Param:
		return &constantEvaluator{evaluatorBase: c.newBase(e)}
	case ir.Extern:
		return c.Extern(e)
	}
	if x, ok := c.foldLiteral(e); ok {
		return &constantEvaluator{evaluatorBase: c.newBase(e), literal: x}
	}
	switch f := c.analyzeExpr(e); {
	case f.isConstant():
		return &constantEvaluator{evaluatorBase: c.newBase(e), inner: c.compileOperation(e)}
	case f.size > largeExpression && c.readers == nil:
		inner := *c
		inner.readers = map[readerKey]*elementReader{}
		return &chunkedEvaluator{
			evaluatorBase: c.newBase(e), inner: inner.compileOperation(e), vars: f.vars, rows: max(minChunkRows, bufferedCells/f.size),
		}
	case f.size <= largeExpression && len(f.vars) == 1 && !f.volatile:
		if d := c.compileDictionary(e, f.vars[0]); d != nil {
			return d
		}
	}
	return c.compileOperation(e)
}

// Selector compiles a predicate.
func (c *Compiler) Selector(e *ir.Expr) Selector {
	if e.Op == ir.And && len(e.Args) > 0 && c.analyzeExpr(e).size <= largeExpression {
		return &conjunctionSelector{env: c.Env, terms: c.compileTerms(e)}
	}
	return &predicateSelector{predicate: c.compileBoolean(e)}
}

func (c *Compiler) compileOperation(e *ir.Expr) Evaluator {
	switch e.Op {
	case ir.Property, ir.HasLabel:
		return c.compileLookup(e)
	case ir.Cast:
		return &castEvaluator{e: e, operand: c.Evaluator(e.Args[0])}
	case ir.Item, ir.Range:
		return &subscriptEvaluator{evaluatorBase: c.newBase(e), operands: c.compileOperands(e.Args)}
	case ir.And, ir.Or:
		return c.compileConnective(e)
	case ir.Xor:
		return c.compileXor(e)
	case ir.Not:
		return &notEvaluator{operand: c.compileBoolean(e.Args[0])}
	case ir.IsNull:
		return &isNullEvaluator{operand: c.Evaluator(e.Args[0])}
	case ir.Equal, ir.NotEqual, ir.Less, ir.LessEqual:
		k := &comparisonEvaluator{env: c.Env, op: e.Op, operands: c.compileOperands(e.Args)}
		allowTicks(k.evaluators...)
		if table := c.findComparedTable(e); table != nil {
			nodes := c.compileOperands([]*ir.Expr{e.Args[0].Args[0], e.Args[1].Args[0]})
			return &codeComparison{evaluatorBase: c.newBase(e), operands: nodes, table: table, strings: k}
		}
		return k
	case ir.InList:
		return c.compileInList(e)
	case ir.StartsWith, ir.EndsWith, ir.Contains, ir.Matches:
		if isLowerCaseSearch(e) {
			return c.compileLowerCaseSearch(e)
		}
		return &stringPredicateEvaluator{evaluatorBase: c.newBase(e), operands: c.compileOperands(e.Args)}
	case ir.Add, ir.Subtract, ir.Multiply, ir.Divide, ir.Modulo, ir.Power, ir.Negate:
		return c.compileArithmetic(e)
	case ir.Case:
		return c.compileCase(e)
	case ir.Coalesce:
		return &coalesceEvaluator{evaluatorBase: c.newBase(e), arguments: c.compileBranches(e.Args)}
	case ir.Bind:
		return &bindEvaluator{e: e, bound: c.Evaluator(e.Args[0]), body: c.Evaluator(e.Args[1]), boundType: findReadType(e, e.Var)}
	case ir.Apply:
		if e.Func.Name == "size" && e.Args[0].Op == ir.Comprehension {
			return c.compileComprehension(e.Args[0], e)
		}
		if reader := c.compileElementFunction(e); reader != nil {
			return reader
		}
		if isFieldCall(e) {
			return c.compileFieldCall(e)
		}
		return &callEvaluator{evaluatorBase: c.newBase(e), operands: c.compileOperands(e.Args)}
	case ir.MakeList, ir.MakeMap:
		return &collectionEvaluator{evaluatorBase: c.newBase(e), operands: c.compileOperands(e.Args)}
	case ir.MakePath:
		return &pathEvaluator{evaluatorBase: c.newBase(e), operands: c.compileOperands(e.Args)}
	case ir.Comprehension:
		return c.compileComprehension(e, e)
	case ir.All, ir.Some, ir.Single:
		return &quantifierEvaluator{listLoop: c.compileLoop(e, e), predicate: c.compileBoolean(e.Args[1])}
	case ir.Reduce:
		return &reduceEvaluator{
			listLoop: c.compileLoop(e, e), initial: c.Evaluator(e.Args[1]), body: c.Evaluator(e.Args[2]), accType: findReadType(e, e.Acc),
		}
	default:
		panic(fmt.Sprintf("expr: operation %d cannot be evaluated", e.Op))
	}
}

// compileBoolean compiles e to an evaluator that returns Bools, or a type error for any other value.
func (c *Compiler) compileBoolean(e *ir.Expr) Evaluator {
	if e.Type.Kind != value.Bool {
		e = &ir.Expr{Op: ir.Cast, Type: value.Of(value.Bool), Args: []*ir.Expr{e}, Pos: e.Pos}
	}
	return c.Evaluator(e)
}

// operands is a list of evaluators that all run on the entire batch.
type operands struct {
	evaluators []Evaluator
	args       []*vector.Vector // their latest results
}

func (c *Compiler) compileOperands(exprs []*ir.Expr) operands {
	o := operands{evaluators: make([]Evaluator, len(exprs)), args: make([]*vector.Vector, len(exprs))}
	for i, e := range exprs {
		o.evaluators[i] = c.Evaluator(e)
	}
	return o
}

// evalArgs fills args, and returns the number of rows to compute: one if every argument is Const.
func (o *operands) evalArgs(b *vector.Batch) (n int, err error) {
	n = 1
	for i, evaluator := range o.evaluators {
		if o.args[i], err = evaluator.Eval(b); err != nil {
			return 0, err
		}
		if !o.args[i].Const {
			n = b.Len
		}
	}
	return n, nil
}

// broadcast turns a vector of one row into a Const vector of n rows. A vector of n rows is unchanged.
func broadcast(v *vector.Vector, n int) *vector.Vector {
	if v.Len != n {
		v.Const, v.Sequential, v.Len = true, false, n
	}
	return v
}
