package oracle

import (
	"math"
	"math/big"
)

// boundaryColumn is an integer column of every table. A quarter of its values are boundaryIntegers.
const boundaryColumn = "big"

// boundaryIntegers are at the limits of 32-bit integers, of the integers that float64 represents exactly, and of 64-bit integers.
var boundaryIntegers = []int64{
	math.MaxInt64, math.MaxInt64, math.MaxInt64 - 1, math.MinInt64, math.MinInt64, math.MinInt64 + 1, 1 << 53, 1<<53 + 1, 1 << 31, 1 << 32,
}

// generateBoundaryPredicate compares boundaryColumn, or arithmetic on it, with a constant. A node must be in scope.
// A query whose arithmetic overflows on a matched row has no answer. In any other query the engine must not raise the overflow,
// even if its plan evaluates the predicate on rows that do not match.
func (g *generator) generateBoundaryPredicate() expr {
	element, _ := g.findVariableOfKind(node, rel)
	operand := buildProperty(element, boundaryColumn, scalar)
	if g.chooseBool(70) {
		arithmetic := chooseOne(g, []struct {
			format string
			apply  func(x *big.Int) *big.Int
		}{
			{"(%s + 1)", func(x *big.Int) *big.Int { return x.Add(x, big.NewInt(1)) }},
			{"(%s - 2)", func(x *big.Int) *big.Int { return x.Sub(x, big.NewInt(2)) }},
			{"(%s * 2)", func(x *big.Int) *big.Int { return x.Lsh(x, 1) }},
			{"(-%s)", func(x *big.Int) *big.Int { return x.Neg(x) }},
		}...)
		operand = buildUnary(arithmetic.format, operand, operand.staticType, func(x any) any {
			result := arithmetic.apply(big.NewInt(x.(int64)))
			if !result.IsInt64() {
				panic(noAnswer{})
			}
			return result.Int64()
		})
	}
	bound := int64(g.chooseIndex(4))
	if g.chooseBool(30) {
		bound = chooseOne(g, boundaryIntegers...)
	}
	return buildComparison(operand, chooseOne(g, operators...), buildConstant(bound))
}
