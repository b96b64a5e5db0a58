package optimize

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

const transitiveBounds ruleName = "transitive-bounds"

// maxComparisons limits the comparisons of a pattern whose transitive closure is computed.
const maxComparisons = 64

// comparison states low <= high, or low = high if isEquality. Its operands are constants, terms, or monotonic functions of a term.
// A term is a scalar variable or property.
type comparison struct {
	low, high  *ir.Expr
	isEquality bool
}

// addTransitiveBounds adds to p the constant bounds that chains of comparisons imply for the properties of its elements:
// $a <= x.at < y.at < $b bounds both properties on both sides. Each element can then be filtered before it is joined.
func (o *optimizer) addTransitiveBounds(p *pattern) {
	links, bounds := listComparisons(p)
	if len(links) == 0 || len(links)+len(bounds) > maxComparisons || !o.isEnabled(transitiveBounds) {
		return
	}
	for i := 0; i < len(bounds); i++ {
		for _, link := range links {
			derived, subject := deriveBound(bounds[i], link)
			if subject == nil || len(bounds) > 2*maxComparisons || slices.ContainsFunc(bounds, derived.isImpliedBy) ||
				!o.isMovable(derived.low) || !o.isMovable(derived.high) {
				continue
			}
			op := ir.LessEqual
			if bounds = append(bounds, derived); derived.isEquality {
				op, bounds = ir.Equal, append(bounds, comparison{derived.high, derived.low, true})
			}
			if subject.Op == ir.Property && (p.findNode(subject.Args[0].Var) >= 0 || p.findHop(subject.Args[0].Var) >= 0) {
				o.fireRule(transitiveBounds)
				p.conditions = append(p.conditions, condition{expr: ir.NewPredicate(op, derived.low, derived.high), isImplied: true})
			}
		}
	}
}

// deriveBound returns the bound on one operand of link that follows from a bound on the other, and that operand; or nil.
func deriveBound(bound, link comparison) (derived comparison, subject *ir.Expr) {
	isEquality := bound.isEquality && link.isEquality && isTerm(link.low)
	if low := replaceTerm(link.low, bound.high, bound.low); low != nil && isTerm(link.high) {
		return comparison{low, link.high, isEquality}, link.high
	}
	// the first case derives an equality
	if high := replaceTerm(link.high, bound.low, bound.high); high != nil && isTerm(link.low) && !isEquality {
		return comparison{link.low, high, false}, link.low
	}
	return comparison{}, nil
}

// replaceTerm returns e with constant in place of term, if e is term or a monotonic function of it; or nil.
// A function is applied only to a constant that has none, so that a cycle of comparisons ends.
func replaceTerm(e, term, constant *ir.Expr) *ir.Expr {
	if isSameExpr(e, term) {
		return constant
	}
	i := findMonotonicOperand(e)
	// The function must round the constant as it rounds the term.
	if i < 0 || !isSameExpr(e.Args[i], term) || constant.Op >= ir.Add && constant.Op <= ir.Negate ||
		constant.Type.Kind != term.Type.Kind && (constant.Type.Kind != value.Int || e.Args[1-i].Type.Kind != value.Float) {
		return nil
	}
	replaced := &ir.Expr{Op: e.Op, Type: value.Of(e.Type.Kind), Pos: e.Pos, Args: slices.Clone(e.Args)}
	replaced.Args[i] = constant
	return replaced
}

// findMonotonicOperand returns the index of the operand of e that is a term, if e never decreases as that increases; or -1.
func findMonotonicOperand(e *ir.Expr) int {
	if e.Op != ir.Add && e.Op != ir.Subtract && e.Op != ir.Multiply {
		return -1
	}
	i := slices.IndexFunc(e.Args, isTerm)
	if i < 0 || i == 1 && e.Op == ir.Subtract {
		return -1
	}
	switch other := e.Args[1-i]; e.Args[i].Type.Kind {
	case value.Int, value.Float:
		isNumber := other.Op == ir.Const && (other.Type.Kind == value.Int || other.Type.Kind == value.Float)
		if isNumber && other.Value.Number() > 0 && !math.IsInf(other.Value.Number(), 0) {
			return i
		}
	case value.Date, value.LocalDateTime: // a month, or a day in a time zone, varies in length
		fixedUnits := []string{"weeks", "days", "hours", "minutes", "seconds"}
		if other.IsCallTo("duration") && isConstant(other) && other.Args[0].Op == ir.MakeMap &&
			allSatisfy(other.Args[0].Names, func(name string) bool { return slices.Contains(fixedUnits, name) }) {
			return i
		}
	}
	return -1
}

func isTerm(e *ir.Expr) bool {
	return isOrderedScalar(e.Type.Kind) && isAlias(e) && (e.Op == ir.Property || e.Op == ir.Read)
}

func (c comparison) isImpliedBy(other comparison) bool {
	return isSameExpr(c.low, other.low) && isSameExpr(c.high, other.high) && (other.isEquality || !c.isEquality)
}

// listComparisons returns the comparisons of p between two terms, or a term and a function of one, and those with a constant.
// An equality is listed in both directions.
func listComparisons(p *pattern) (links, bounds []comparison) {
	for _, c := range p.conditions {
		e := c.expr
		if c.isTentative || c.isFallible || e.Op != ir.Less && e.Op != ir.LessEqual && e.Op != ir.Equal {
			continue
		}
		low, high := e.Args[0], e.Args[1]
		found := []comparison{{low, high, e.Op == ir.Equal}}
		if e.Op == ir.Equal {
			found = append(found, comparison{high, low, true})
		}
		if isTerm(low) && (isTerm(high) || findMonotonicOperand(high) >= 0) || isTerm(high) && findMonotonicOperand(low) >= 0 {
			links = append(links, found...)
		} else if isTerm(low) && isConstant(high) || isTerm(high) && isConstant(low) {
			bounds = append(bounds, found...)
		}
	}
	return links, bounds
}
