package optimize

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/query/procedure"
	"github.com/quivergraph/quiver/internal/types/value"
)

// isMovable reports whether e may be evaluated on other rows, or a different number of times, than the query specifies.
func (o *optimizer) isMovable(e *ir.Expr) bool { return !e.Volatile() && !o.isFallible(e) }

// isFallible reports whether e may raise an error, given the column statistics and the assumptions about constants that it adds.
// Such an expression must not raise it for rows that the query does not reach.
func (o *optimizer) isFallible(e *ir.Expr) bool {
	if e.Body != nil {
		fails := e.Body.CallsProcedure(func(p *procedure.Procedure) bool { return len(p.Params) > 0 })
		e.Body.Exprs(func(inner *ir.Expr) { fails = fails || o.isFallible(inner) })
		return fails
	}
	if o.isGuarded(e) && e.Args[1].Op == ir.Const { // see ignoreErrors
		return false
	}
	if isFallibleOp(e) {
		if isConstant(e) {
			return !o.addAssumption(plan.Assumption{Value: e})
		}
		if !o.isSafeOperation(e) {
			return true
		}
	}
	return slices.ContainsFunc(e.Args, o.isFallible)
}

// isFallibleOp reports whether the operation of e fails for some operands of their types.
func isFallibleOp(e *ir.Expr) bool {
	switch e.Op {
	case ir.Const, ir.Param, ir.Read, ir.IsNull, ir.Equal, ir.NotEqual, ir.Less, ir.LessEqual, ir.StartsWith, ir.EndsWith, ir.Contains,
		ir.Coalesce, ir.Bind, ir.MakeList, ir.MakeMap, ir.MakePath:
		return false
	case ir.Property:
		return hasUntypedArg(e) || e.Args[0].Type.Kind == value.Point
	case ir.Cast, ir.Matches:
		return true
	case ir.InList:
		return e.Args[1].Type.Kind == value.Any
	case ir.Add, ir.Subtract, ir.Multiply, ir.Divide, ir.Modulo, ir.Negate:
		kind := e.Type.Kind
		return hasUntypedArg(e) || kind != value.Float && kind != value.String && kind != value.List && kind != value.Null
	case ir.Apply:
		return e.Func.CanFail(mapSlice(e.Args, func(arg *ir.Expr) value.Type { return arg.Type }))
	}
	return hasUntypedArg(e)
}

func hasUntypedArg(e *ir.Expr) bool {
	return slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return arg.Type.Kind == value.Any })
}

// isSafeOperation reports whether the fallible operation e cannot fail for the values that its operands can have.
func (o *optimizer) isSafeOperation(e *ir.Expr) bool {
	switch kind := e.Type.Kind; {
	case e.Op == ir.Matches:
		empty := &ir.Expr{Op: ir.Const, Type: value.Of(value.String), Value: value.OfString("")}
		return isConstant(e.Args[1]) && o.addAssumption(plan.Assumption{Value: o.replaceOperand(e, empty)})
	case e.Op < ir.Add || e.Op > ir.Negate || hasUntypedArg(e):
		return false
	case kind.IsInstant():
		// A stored date or time is so far from the limits that only an extreme duration overflows.
		return allSatisfy(e.Args, func(arg *ir.Expr) bool {
			if isConstant(arg) {
				return o.addAssumption(plan.Assumption{Value: arg, MagnitudeBits: durationBits})
			}
			return arg.Type.Kind == kind && (arg.Op == ir.Property || arg.Type.Arrow != nil)
		})
	case kind != value.Int:
		return false
	case e.Op != ir.Divide && e.Op != ir.Modulo:
		return o.countMagnitudeBits(e, addendBits) <= 63
	}
	divisor := e.Args[1]
	if divisor.Op == ir.Const && divisor.Value.Kind() == value.Int {
		return divisor.Value.Int() != 0 && divisor.Value.Int() != -1
	}
	return isConstant(divisor) && o.addAssumption(plan.Assumption{Value: divisor, IsDivisor: true})
}

// replaceOperand returns e with operand as its first argument. It returns one copy for each e, so that its assumption is added once.
func (env *environment) replaceOperand(e, operand *ir.Expr) *ir.Expr {
	if env.replacedOperands[e] == nil {
		replaced := *e
		replaced.Args = slices.Concat([]*ir.Expr{operand}, e.Args[1:])
		env.replacedOperands[e] = &replaced
	}
	return env.replacedOperands[e]
}

// addAssumption makes the plan depend on assumption, and reports whether that is allowed.
func (env *environment) addAssumption(assumption plan.Assumption) bool {
	if !env.NoAssumptions {
		env.assumptions[assumption] = true
	}
	return !env.NoAssumptions
}

// The assumed magnitudes of a parameter, in bits. An addend may be a time in microseconds.
const (
	addendBits   = 53
	factorBits   = 24
	durationBits = 32
)

// countMagnitudeBits returns an n for which the absolute value of the integer expression e is below 2^n, or 64 if none is known.
// It assumes parameterBits for a parameter.
func (o *optimizer) countMagnitudeBits(e *ir.Expr, parameterBits int) int {
	const maxSizeBits = 48 // of a list length, or a calendar or clock field
	count := func(i int) int { return o.countMagnitudeBits(e.Args[i], parameterBits) }
	switch {
	case e.Type.Kind == value.Null:
		return 0
	case e.Op == ir.Const && e.Value.Kind() == value.Int:
		n := e.Value.Int()
		return bits.Len64(uint64(max(n, ^n)) + 1)
	case e.Op == ir.Negate || e.Op == ir.Divide:
		return count(0)
	case e.Op == ir.Modulo:
		return count(1)
	case e.Op == ir.Add || e.Op == ir.Subtract:
		return min(max(count(0), count(1))+1, 64)
	case e.Op == ir.Multiply:
		return min(o.countMagnitudeBits(e.Args[0], factorBits)+o.countMagnitudeBits(e.Args[1], factorBits), 64)
	case e.Op == ir.Coalesce || e.Op == ir.Case:
		maxBits := 0
		for i := range e.Args {
			if e.Op == ir.Coalesce || i%2 == 1 || i == len(e.Args)-1 {
				maxBits = max(maxBits, count(i))
			}
		}
		return maxBits
	case e.IsCallTo("size") || e.IsCallTo("length"),
		e.Op == ir.Property && e.Args[0].Type.Kind.IsInstant() && !strings.HasPrefix(strings.ToLower(e.Name), "epoch"):
		return maxSizeBits
	case e.Op == ir.Property && isAlias(e):
		return o.countColumnBits(e)
	case isConstant(e) && o.addAssumption(plan.Assumption{Value: e, MagnitudeBits: parameterBits}):
		return parameterBits
	}
	return 64
}

// countColumnBits is countMagnitudeBits for a property of a node or relationship.
func (o *optimizer) countColumnBits(property *ir.Expr) (maxBits int) {
	owner := property.Args[0].Type
	for _, table := range owner.Tables {
		if column := getProperty(o.Graph, owner.Kind, table, property.Name); column != nil {
			maxBits = max(maxBits, column.CountMagnitudeBits(o.ctx))
		}
	}
	return maxBits
}

// isFallibleJoinPredicate reports whether e compares a property of a node or relationship of m with an expression that reads nothing
// of that element's connected component. Such a predicate must take part in join ordering even if it may raise an error,
// because the plan would otherwise be a Cartesian product. findOperandDependencies and guardFallibleExprs delay the error.
func isFallibleJoinPredicate(e *ir.Expr, m *ir.Match) bool {
	if e.Op != ir.Equal && e.Op != ir.InList || e.Volatile() {
		return false
	}
	for i, operand := range e.Args {
		if operand.Op != ir.Property || !isAlias(operand) {
			continue
		}
		element, otherReads := operand.Args[0].Var, findReads(e.Args[1-i])
		if slices.Contains(ir.Assigns(m), element) && !otherReads.intersects(findConnectedVars(m.Hops, varSet{element: true}, nil)) {
			return true
		}
	}
	return false
}

// findOperandDependencies returns the nodes that must be solved before operand is evaluated.
// If it may raise an error, these are the whole connected components of its variables.
func (qg *queryGraph) findOperandDependencies(c condition, operand *ir.Expr) nodeSet {
	if qg.isGuarded(operand) {
		operand = operand.Args[0]
	}
	reads := findReads(operand)
	if c.isFallible && qg.isFallible(operand) {
		reads = findConnectedVars(qg.pattern.toMatch().Hops, reads, nil)
	}
	return qg.findDependencies(reads)
}
