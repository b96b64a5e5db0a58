package sparksql

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

var operatorSymbols = map[ir.Op]string{ir.Add: "+", ir.Subtract: "-", ir.Multiply: "*", ir.Divide: "/", ir.Modulo: "%", ir.Power: "^"}

// translateArithmetic applies a binary operator to operands whose types are not null.
func (t *translator) translateArithmetic(op ir.Op, a, b operand) operand {
	switch left, right := a.typ.kind, b.typ.kind; {
	case left.IsNumber() && right.IsNumber():
		return t.computeNumber(op, a, b)
	case left.HasDate() && right == value.Duration && (op == ir.Add || op == ir.Subtract):
		return t.shiftInstant(a, b, op == ir.Subtract)
	case left == value.Duration && right.HasDate() && op == ir.Add:
		return t.shiftInstant(b, a, false)
	case op == ir.Add && (left == value.List || right == value.List):
		converted, typ := t.convertAll([]operand{t.makeConcatenable(a), t.makeConcatenable(b)})
		return newOperand(typ, t.expand("concat($1, $2)", converted...))
	case op == ir.Add && (left == value.String || right == value.String):
		return t.apply(stringType, "concat($1, $2)", t.translateFunction("toString", []operand{a}), t.translateFunction("toString", []operand{b}))
	}
	return t.refuse("%v %s %v", a.typ, operatorSymbols[op], b.typ)
}

// makeConcatenable returns x if it is a list, and otherwise the list of x. Null stays null.
func (t *translator) makeConcatenable(x operand) operand {
	if x.typ.kind == value.List {
		return x
	}
	return t.apply(newListType(x.typ), "CASE WHEN $1 IS NOT NULL THEN array($1) END", x)
}

func (t *translator) computeNumber(op ir.Op, a, b operand) operand {
	template, canBeInteger := "($1 "+operatorSymbols[op]+" $2)", a.typ.canBeInteger() && b.typ.canBeInteger() && op != ir.Power
	switch {
	case a.typ.kind == value.Int && b.typ.kind == value.Int && op != ir.Power:
		if op == ir.Divide {
			template = "($1 DIV $2)"
		}
		return t.apply(integerType, template, a, b)
	case op == ir.Divide && canBeInteger:
		return t.refuse("this division truncates only in the rows where both operands are integers; apply toFloat() to one")
	case a.typ.kind != value.Float && b.typ.kind != value.Float && op != ir.Divide && op != ir.Power:
		result := t.inferDecimalType(op, a.typ, b.typ)
		result.mayBeInteger = canBeInteger
		return t.apply(result, t.formatCast(template, result), a, b)
	}
	// Spark fails on a zero divisor, where IEEE 754 has an infinity or NaN.
	switch canDivideByZero := b.constant == nil || b.constant.Number() == 0; {
	case op == ir.Power:
		template = "if($1 = 1 AND $2 IS NOT NULL OR $1 = -1 AND abs($2) = double('Infinity'), 1D, pow($1, $2))"
	case op == ir.Divide && canDivideByZero:
		template = "if($2 = 0, $1 * pow($2, -1), $1 / $2)"
	case op == ir.Modulo && canDivideByZero:
		template = "if($2 = 0, $1 * double('NaN'), $1 % $2)"
	}
	return newOperand(dataType{kind: value.Float, mayBeInteger: canBeInteger},
		t.expand(template, t.convert(a, floatType), t.convert(b, floatType)))
}

func (t *translator) inferDecimalType(op ir.Op, a, b dataType) dataType {
	aWhole, aScale := a.getDigits()
	bWhole, bScale := b.getDigits()
	whole, scale := max(aWhole, bWhole)+1, max(aScale, bScale)
	if op == ir.Multiply {
		whole, scale = aWhole+bWhole+1, aScale+bScale
	}
	result, isExact := newDecimalType(whole, scale)
	if !isExact {
		t.refuse("Spark rounds a decimal result of more than %d digits; apply toFloat() to an operand", maxPrecision)
	}
	return result
}
