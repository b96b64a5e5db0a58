package sparksql

import (
	"math"
	"regexp"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

const nullCondition = "CAST(NULL AS BOOLEAN)"

// formatEqual returns a = b. Spark's own = converts between types, and considers nulls inside lists equal.
func (t *translator) formatEqual(a, b operand) string {
	switch kind := a.typ.kind; {
	case isNull(a) || isNull(b):
		return nullCondition
	case kind.IsNumber() && b.typ.kind.IsNumber():
		return t.compareNumbers("=", a, b)
	case kind == value.Any || b.typ.kind == value.Any:
		converted, _ := t.convertAll([]operand{a, b})
		return t.expand("($1 = $2)", converted...)
	case kind != b.typ.kind:
		return t.formatUnlessNull("false", a, b)
	case kind == value.Node && a.isKeyed && b.isKeyed && len(a.typ.tables.Intersect(b.typ.tables)) > 0:
		return t.matchNodes(a, b)
	case kind == value.Path:
		return formatJunction("AND", []string{
			t.formatEqual(t.readPathList(a, nodesField), t.readPathList(b, nodesField)),
			t.formatEqual(t.readPathList(a, relationshipsField), t.readPathList(b, relationshipsField)),
		})
	case a.typ.isElement():
		return "(" + t.getField(a, idField) + " = " + t.getField(b, idField) + ")"
	case a.typ.isScalar():
		return "(" + t.getSQL(a) + " = " + t.getSQL(b) + ")"
	}
	return t.bindOnce(a, func(a operand) string {
		return t.bindOnce(b, func(b operand) string { return t.formatUnlessNull(t.formatEqualContents(a, b), a, b) })
	})
}

func (t *translator) formatUnlessNull(sql string, a, b operand) string {
	return "CASE WHEN " + t.getNullIndicator(a) + " IS NOT NULL AND " + t.getNullIndicator(b) + " IS NOT NULL THEN " + sql + " END"
}

// formatEqualContents compares two lists, or two maps, that are not null.
func (t *translator) formatEqualContents(a, b operand) string {
	if a.typ.kind == value.List {
		left, right := t.newName("x"), t.newName("x")
		return t.expand("(size($1) = size($2) AND forall(zip_with($1, $2, ($3, $4) -> $5), item -> item))", t.getSQL(a), t.getSQL(b),
			left, right, t.formatEqual(newOperand(*a.typ.item, left), newOperand(*b.typ.item, right)))
	}
	if !slices.EqualFunc(a.typ.entries, b.typ.entries, func(x, y entry) bool { return x.key == y.key }) {
		return "false"
	}
	conditions := make([]string, len(a.typ.entries))
	for i := range conditions {
		conditions[i] = t.formatEqual(t.getEntry(a, i), t.getEntry(b, i))
	}
	return formatJunction("AND", conditions)
}

// formatOrdering returns a < b or a <= b.
func (t *translator) formatOrdering(operator string, a, b operand) string {
	switch kind := a.typ.kind; {
	case kind.IsNumber() && b.typ.kind.IsNumber():
		return t.compareNumbers(operator, a, b)
	case kind == value.Any || b.typ.kind == value.Any || kind == b.typ.kind && !a.typ.isScalar():
		return t.getSQL(t.refuse("Spark does not order a %v and a %v as Quiver does; compare properties", a.typ, b.typ))
	case kind != b.typ.kind || isNull(a):
		return nullCondition
	}
	return "(" + t.getSQL(a) + " " + operator + " " + t.getSQL(b) + ")"
}

func canBeNaN(x operand) bool {
	return x.typ.kind == value.Float && (x.constant == nil || math.IsNaN(x.constant.Number()))
}

// isSmallConstant reports whether x is a constant in the range where floats hold every integer.
func isSmallConstant(x operand) bool {
	return x.constant != nil && math.Abs(x.constant.Number()) < 1<<53
}

// compareNumbers corrects two differences: in Spark, NaN equals itself and exceeds every number, and an integer is rounded to a float.
func (t *translator) compareNumbers(operator string, a, b operand) string {
	template := "$1 " + operator + " $2"
	if !isSmallConstant(a) && !isSmallConstant(b) {
		switch [2]value.Kind{a.typ.kind, b.typ.kind} {
		case [2]value.Kind{value.Int, value.Float}:
			template = "if($1 = $2, $1 " + operator + " CAST($2 AS BIGINT), " + template + ")"
		case [2]value.Kind{value.Float, value.Int}:
			template = "if($1 = $2, CAST($1 AS BIGINT) " + operator + " $2, " + template + ")"
		}
	}
	if canBeNaN(b) && (operator != "=" || canBeNaN(a)) {
		if a.constant != nil {
			template += " AND NOT isnan($2)"
		} else {
			template += " AND (NOT isnan($2) OR $1 IS NULL)"
		}
	}
	return t.getSQL(t.apply(booleanType, "("+template+")", a, b))
}

func (t *translator) translateIn(x, list operand) operand {
	switch {
	case isNull(list):
		return list
	case list.typ.kind != value.List:
		return t.refuse("IN with a value of type %v", list.typ)
	case list.constant != nil && x.typ.isScalar() && x.typ.kind == list.typ.item.kind && x.typ.kind != value.Float:
		items, _ := t.convertAll(t.newLiterals(list.constant.Items()))
		return newBoolean(formatIn(t.getSQL(x), items))
	}
	return newBoolean(t.mapItems("exists", list, func(item operand) string { return t.formatEqual(x, item) }))
}

var stringPredicateNames = map[ir.Op]string{ir.StartsWith: "startswith", ir.EndsWith: "endswith", ir.Contains: "contains"}

// unportableRegexPattern matches what Quiver reads differently from some version of Java, or what would swallow the closing anchor.
var unportableRegexPattern = regexp.MustCompile(`\[:|\\[bBQ]|\(\?[a-zA-Z]*x`)

func (t *translator) translateStringPredicate(op ir.Op, text, pattern operand) operand {
	switch {
	case text.typ.kind == value.Any || pattern.typ.kind == value.Any:
		return t.refuse("a string predicate on a value whose type varies by row")
	case text.typ.kind != value.String || pattern.typ.kind != value.String:
		return newNull()
	case op != ir.Matches:
		return t.apply(booleanType, stringPredicateNames[op]+"($1, $2)", text, pattern)
	case pattern.constant == nil || unportableRegexPattern.MatchString(pattern.constant.Str()):
		return t.refuse(`a regular expression must be a constant without \b, \B, \Q, the flag x or a POSIX class`)
	}
	constant := &ir.Expr{Op: ir.Const, Type: value.Of(value.String), Value: *pattern.constant}
	t.evaluateConstant(ir.NewPredicate(ir.Matches, constant, constant), lateTime) // reports an invalid pattern
	return newBoolean("rlike(" + t.getSQL(text) + ", " + quoteString(`\A(?:`+pattern.constant.Str()+`)\z`) + ")")
}
