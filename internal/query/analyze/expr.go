package analyze

import (
	"math"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/suggest"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

func (a *analyzer) lowerExprs(list []*syntax.Expr) []*ir.Expr {
	lowered := make([]*ir.Expr, len(list))
	for i, e := range list {
		lowered[i] = a.lowerExpr(e)
	}
	return lowered
}

func (a *analyzer) lowerExpr(e *syntax.Expr) *ir.Expr {
	if !a.countStep() {
		return newNull()
	}
	if v := a.findProjectedKey(e); v != 0 {
		return a.readVar(v)
	}
	lowered := a.lowerByOp(e)
	if lowered.Pos == 0 {
		lowered.Pos = e.Pos
	}
	lowered.Type = limitTypeSize(lowered.Type)
	return lowered
}

// lowerPredicate lowers a boolean expression, the only position in which a bare pattern is allowed.
func (a *analyzer) lowerPredicate(e *syntax.Expr) *ir.Expr {
	if e.Op == syntax.Pattern && a.countStep() {
		return a.lowerPatternPredicate(e)
	}
	return a.lowerExprOfKind(e, value.Bool)
}

// lowerExprOfKind lowers e, and fails if its type excludes kind.
func (a *analyzer) lowerExprOfKind(e *syntax.Expr, kind value.Kind) *ir.Expr {
	lowered := a.lowerExpr(e)
	if !canBe(lowered.Type, kind) {
		return a.fail(e.Pos, "type mismatch: expected %v but found %v", kind, lowered.Type)
	}
	return lowered
}

var (
	namedFloats = map[string]float64{"inf": math.Inf(1), "infinity": math.Inf(1), "nan": math.NaN()}

	logicalOps    = map[syntax.Op]ir.Op{syntax.And: ir.And, syntax.Or: ir.Or, syntax.Xor: ir.Xor, syntax.Not: ir.Not}
	comparisonOps = map[syntax.Op]ir.Op{
		syntax.Equal: ir.Equal, syntax.NotEqual: ir.NotEqual, syntax.Less: ir.Less, syntax.LessEqual: ir.LessEqual,
		syntax.Greater: ir.Less, syntax.GreaterEqual: ir.LessEqual,
		syntax.StartsWith: ir.StartsWith, syntax.EndsWith: ir.EndsWith, syntax.Contains: ir.Contains, syntax.Matches: ir.Matches,
	}
	arithmeticOps = map[syntax.Op]struct {
		op     ir.Op
		symbol byte
	}{
		syntax.Add: {ir.Add, '+'}, syntax.Subtract: {ir.Subtract, '-'}, syntax.Multiply: {ir.Multiply, '*'},
		syntax.Divide: {ir.Divide, '/'}, syntax.Modulo: {ir.Modulo, '%'}, syntax.Power: {ir.Power, '^'},
	}
)

func (a *analyzer) lowerByOp(e *syntax.Expr) *ir.Expr {
	switch e.Op {
	case syntax.Literal:
		return newConstant(e.Value)
	case syntax.Parameter:
		return a.lowerParameter(e)
	case syntax.Variable:
		if x, named := namedFloats[strings.ToLower(e.Name)]; named && a.scope.lookup(e.Name) == 0 {
			return newConstant(value.OfFloat(x))
		}
		if v := a.resolve(syntax.Name{Text: e.Name, Pos: e.Pos}); v != 0 {
			return a.readVar(v)
		}
		return newNull()
	case syntax.Subject:
		return a.context.subject
	case syntax.Property:
		return a.lowerProperty(a.lowerExpr(e.Args[0]), syntax.Name{Text: e.Name, Pos: e.Pos})
	case syntax.Index:
		return a.lowerIndex(e)
	case syntax.Slice:
		return a.lowerSlice(e)
	case syntax.HasLabels:
		return a.lowerHasLabels(e)
	case syntax.IsType:
		return a.evaluateOnce(a.lowerExpr(e.Args[0]), func(x *ir.Expr) *ir.Expr { return a.lowerTypeTest(x, e.Types) })
	case syntax.And, syntax.Or, syntax.Xor, syntax.Not:
		return a.lowerLogical(e)
	case syntax.IsNull:
		return ir.NewPredicate(ir.IsNull, a.lowerExpr(e.Args[0]))
	case syntax.In:
		item, list := a.lowerExpr(e.Args[0]), a.lowerExprOfKind(e.Args[1], value.List)
		if list.Type.Kind == value.List {
			a.noticeIncomparable(ir.Equal, item, &ir.Expr{Type: *list.Type.Elem})
		}
		return ir.NewPredicate(ir.InList, item, list)
	case syntax.Compare:
		return a.lowerComparisonChain(a.lowerExpr(e.Args[0].Args[0]), e.Args)
	case syntax.Add, syntax.Subtract, syntax.Multiply, syntax.Divide, syntax.Modulo, syntax.Power:
		return a.lowerArithmetic(e)
	case syntax.Concatenate:
		return a.lowerConcatenation(e)
	case syntax.Negate, syntax.Plus:
		return a.lowerSign(e)
	case syntax.Call:
		return a.lowerCall(e)
	case syntax.List:
		return makeList(a.lowerExprs(e.Args))
	case syntax.Map:
		return makeMap(e.Keys, a.lowerExprs(e.Args))
	case syntax.MapProjection:
		return a.withSubject(e.Args[0], func() *ir.Expr { return a.lowerMapProjection(e) })
	case syntax.Case:
		return a.withSubject(e.Args[0], func() *ir.Expr { return a.lowerCaseBranches(e.Args[1:]) })
	case syntax.Comprehension:
		return a.lowerComprehension(e)
	case syntax.All, syntax.Any, syntax.None, syntax.Single:
		return a.lowerQuantifier(e)
	case syntax.Reduce:
		return a.lowerReduce(e)
	case syntax.Pattern:
		return a.fail(e.Pos, "a pattern is allowed only as a predicate; write EXISTS { ... }, COUNT { ... } or [pattern | value]")
	case syntax.ShortestPath:
		return a.lowerShortestPathExpr(e)
	case syntax.Exists, syntax.Count, syntax.Collect, syntax.PatternComprehension:
		return a.lowerSubqueryExpr(e)
	}
	return a.lowerComparison(e, a.lowerExpr(e.Args[0]), a.lowerExpr(e.Args[1]))
}

func (a *analyzer) lowerParameter(e *syntax.Expr) *ir.Expr {
	t, given := a.params[e.Name]
	if !given && a.isExplain {
		t = value.Of(value.Any)
		a.addNotice("parameter $%s has no value, so the plan may differ from the one that runs", value.QuoteName(e.Name))
	} else if !given {
		var names []string
		for name := range a.params {
			names = append(names, name)
		}
		return a.failWith(errs.At(e.Pos, errs.Parameter, "parameter $%s has no value%s", value.QuoteName(e.Name),
			suggest.Hint(e.Name, names)))
	}
	return &ir.Expr{Op: ir.Param, Type: t, Index: int(e.Index), Name: e.Name}
}

func (a *analyzer) lowerLogical(e *syntax.Expr) *ir.Expr {
	args := make([]*ir.Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = a.lowerPredicate(arg)
	}
	op := logicalOps[e.Op]
	if op == ir.And || op == ir.Or {
		return combinePredicates(op, args...)
	}
	return ir.NewPredicate(op, args...)
}

// lowerComparison lowers a comparison or a string predicate, given its operands.
func (a *analyzer) lowerComparison(e *syntax.Expr, left, right *ir.Expr) *ir.Expr {
	if op := comparisonOps[e.Op]; ir.Equal <= op && op <= ir.LessEqual {
		a.noticeIncomparable(op, left, right)
	}
	if e.Op == syntax.Greater || e.Op == syntax.GreaterEqual {
		left, right = right, left
	}
	return ir.NewPredicate(comparisonOps[e.Op], left, right)
}

// lowerComparisonChain lowers the rest of a chain such as a < b < c, which evaluates b once.
func (a *analyzer) lowerComparisonChain(left *ir.Expr, comparisons []*syntax.Expr) *ir.Expr {
	right := a.lowerExpr(comparisons[0].Args[1])
	if len(comparisons) == 1 {
		return a.lowerComparison(comparisons[0], left, right)
	}
	return a.evaluateOnce(right, func(right *ir.Expr) *ir.Expr {
		return combinePredicates(ir.And, a.lowerComparison(comparisons[0], left, right), a.lowerComparisonChain(right, comparisons[1:]))
	})
}

func (a *analyzer) lowerArithmetic(e *syntax.Expr) *ir.Expr {
	operator := arithmeticOps[e.Op]
	left, right := a.lowerExpr(e.Args[0]), a.lowerExpr(e.Args[1])
	t, ok := value.ArithmeticType(operator.symbol, left.Type, right.Type)
	if !ok && e.Op == syntax.Subtract && left.Type.Kind.IsInstant() && right.Type.Kind.IsInstant() {
		return a.fail(e.Pos, "type mismatch: cannot subtract dates or times; "+
			"use duration.between(from, to) or duration.inDays(from, to).days")
	} else if !ok {
		return a.fail(e.Pos, "type mismatch: cannot compute %v %c %v", left.Type, operator.symbol, right.Type)
	}
	return newOperation(operator.op, t, left, right)
}

// lowerConcatenation lowers a || b as a + b whose result must be a string or a list.
func (a *analyzer) lowerConcatenation(e *syntax.Expr) *ir.Expr {
	left, right := a.lowerExpr(e.Args[0]), a.lowerExpr(e.Args[1])
	t, ok := value.ArithmeticType('+', left.Type, right.Type)
	if !ok || !canBe(t, value.String, value.List) {
		return a.fail(e.Pos, "type mismatch: || concatenates strings or lists, not %v and %v", left.Type, right.Type)
	}
	sum := newOperation(ir.Add, t, left, right)
	if sum.Pos = e.Pos; t.Kind == value.Any {
		return a.applyFunction("checkConcatenation", sum)
	}
	return sum
}

func (a *analyzer) lowerSign(e *syntax.Expr) *ir.Expr {
	operand := a.lowerExpr(e.Args[0])
	switch {
	case !canBe(operand.Type, value.Int, value.Float, value.Decimal, value.Duration):
		return a.fail(e.Pos, "type mismatch: a sign needs a number or a duration, not %v", operand.Type)
	case e.Op == syntax.Plus:
		return operand
	case operand.Type.Kind == value.Decimal:
		return newOperation(ir.Negate, operand.Type, operand)
	}
	return newOperation(ir.Negate, value.Of(operand.Type.Kind), operand)
}

func (a *analyzer) lowerSlice(e *syntax.Expr) *ir.Expr {
	args := []*ir.Expr{a.lowerExprOfKind(e.Args[0], value.List), newInt(0), newInt(math.MaxInt64)}
	for i := 1; i < len(args); i++ {
		if e.Args[i] != nil {
			args[i] = a.lowerExprOfKind(e.Args[i], value.Int)
		}
	}
	return newSublist(args[0], args[1], args[2])
}

// withSubject runs body with syntax.Subject bound to the value of subject, which may be nil.
func (a *analyzer) withSubject(subject *syntax.Expr, body func() *ir.Expr) *ir.Expr {
	if subject == nil {
		return body()
	}
	return a.evaluateOnce(a.lowerExpr(subject), func(subject *ir.Expr) *ir.Expr {
		defer func(outer *ir.Expr) { a.context.subject = outer }(a.context.subject)
		a.context.subject = subject
		return body()
	})
}

// lowerCaseBranches lowers the conditions and results of a CASE, and its ELSE.
func (a *analyzer) lowerCaseBranches(parts []*syntax.Expr) *ir.Expr {
	e := &ir.Expr{Op: ir.Case, Args: make([]*ir.Expr, len(parts))}
	for i, part := range parts {
		switch {
		case part == nil:
			e.Args[i] = newNull()
		case i%2 == 0 && i < len(parts)-1:
			e.Args[i] = a.lowerPredicate(part)
		default:
			e.Args[i] = a.lowerExpr(part)
			e.Type = value.Unify(e.Type, e.Args[i].Type)
		}
	}
	return e
}
