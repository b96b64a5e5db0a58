package sparksql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/types/value"
)

// overload is the SQL for a function whose arguments have the kinds params. A Float parameter takes any number.
type overload struct {
	params   []value.Kind
	result   dataType
	template string
}

func newOverload(result dataType, template string, params ...value.Kind) overload {
	return overload{params, result, template}
}

func newFloatFunction(template string) []overload {
	return []overload{newOverload(floatType, template, value.Float)}
}

func newTrimFunction(template string) []overload {
	return []overload{
		newOverload(stringType, strings.ReplaceAll(template, "$2", whiteSpace), value.String),
		newOverload(stringType, template, value.String, value.String),
	}
}

// formatCount returns the template of a length or an offset, which Spark takes as an INT and would accept if negative.
func formatCount(placeholder string) string {
	return strings.ReplaceAll("CAST(CASE WHEN # < 0 THEN raise_error('a length or an offset must not be negative') "+
		"WHEN # > 1e9 THEN 1000000000 ELSE # END AS INT)", "#", placeholder)
}

// formatLogarithm returns the template of a logarithm, which in Spark is null outside its domain.
func formatLogarithm(name string) string {
	return "CASE WHEN $1 = 0 THEN double('-Infinity') WHEN $1 < 0 THEN double('NaN') ELSE " + name + "($1) END"
}

const (
	// whiteSpace is the characters of unicode.IsSpace.
	whiteSpace = `'\t\n\u000B\u000C\r \u0085\u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A` +
		`\u2028\u2029\u202F\u205F\u3000'`
	trimmedText   = "btrim($1, " + whiteSpace + ")"
	numberPattern = `[+-]?([0-9]+\\.?[0-9]*|\\.[0-9]+)([eE][+-]?[0-9]+)?`

	// Spark's floor and ceil return integers, which cannot hold every float.
	floorTemplate = "(rint($1) - if(rint($1) > $1, 1, 0))"
	roundTemplate = "if($1 - rint($1) = 0.5D, $1 + 0.5D, rint($1) + 0D)"
	tailTemplate  = "slice($1, 2, size($1))"
	rangeTemplate = "CASE WHEN $3 = 0 THEN raise_error('the step of range() cannot be 0') " +
		"WHEN if($3 > 0, $1 > $2, $1 < $2) AND $3 IS NOT NULL THEN array() ELSE sequence($1, $2, $3) END"
)

var functionAliases = map[string]string{
	"ceiling": "ceil", "ln": "log", "lower": "toLower", "upper": "toUpper", "btrim": "trim", "char_length": "size", "character_length": "size",
	"toFloatOrNull": "toFloat", "toBooleanOrNull": "toBoolean", "toStringOrNull": "toString",
}

var overloadsByName = map[string][]overload{
	"floor": newFloatFunction(floorTemplate), "ceil": newFloatFunction("(rint($1) + if(rint($1) < $1, 1, 0))"),
	"round": newFloatFunction(roundTemplate), "sqrt": newFloatFunction("sqrt($1)"), "exp": newFloatFunction("exp($1)"),
	"log": newFloatFunction(formatLogarithm("ln")), "log10": newFloatFunction(formatLogarithm("log10")),
	"sin": newFloatFunction("sin($1)"), "cos": newFloatFunction("cos($1)"), "tan": newFloatFunction("tan($1)"),
	"asin": newFloatFunction("asin($1)"), "acos": newFloatFunction("acos($1)"), "atan": newFloatFunction("atan($1)"),
	"sinh": newFloatFunction("sinh($1)"), "cosh": newFloatFunction("cosh($1)"), "tanh": newFloatFunction("tanh($1)"),
	"cot": newFloatFunction("cot($1)"), "degrees": newFloatFunction("degrees($1)"), "radians": newFloatFunction("radians($1)"),
	"haversin": newFloatFunction("((1 - cos($1)) / 2)"),
	"atan2":    {newOverload(floatType, "atan2($1, $2)", value.Float, value.Float)},
	"sign":     {newOverload(integerType, "if(isnan($1), 0L, CAST(signum($1) AS BIGINT))", value.Float)},
	"isNaN":    {newOverload(booleanType, "($1 = double('NaN'))", value.Float)},

	"toInteger": {
		newOverload(integerType, "$1", value.Int), newOverload(integerType, "CAST($1 AS BIGINT)", value.Bool),
		newOverload(integerType, "CAST($1 AS BIGINT)", value.Decimal),
		newOverload(integerType, "CAST(nanvl($1, NULL) AS BIGINT)", value.Float),
		newOverload(integerType, `CASE WHEN rlike($1, '^`+numberPattern+`\\z') THEN CAST(CAST($1 AS DECIMAL(38, 19)) AS BIGINT) END`,
			value.String),
	},
	"toFloat": {
		newOverload(floatType, "$1", value.Float),
		newOverload(floatType, "CAST(nullif(regexp_extract("+trimmedText+`, '^(`+numberPattern+`|NaN|[+-]?Infinity)\\z', 0), '') AS DOUBLE)`,
			value.String),
	},
	"toBoolean": {
		newOverload(booleanType, "$1", value.Bool), newOverload(booleanType, "($1 <> 0)", value.Int),
		newOverload(booleanType, "CASE lower("+trimmedText+") WHEN 'true' THEN true WHEN 'false' THEN false END", value.String),
	},
	"toString": {
		newOverload(stringType, "$1", value.String), newOverload(stringType, "CAST($1 AS STRING)", value.Int),
		newOverload(stringType, "CAST($1 AS STRING)", value.Bool), newOverload(stringType, "CAST($1 AS STRING)", value.Date),
	},

	"toLower": {newOverload(stringType, "lower($1)", value.String)}, "toUpper": {newOverload(stringType, "upper($1)", value.String)},
	"trim":  newTrimFunction("btrim($1, $2)"),
	"ltrim": newTrimFunction("trim(LEADING $2 FROM $1)"), "rtrim": newTrimFunction("trim(TRAILING $2 FROM $1)"),
	"left":  {newOverload(stringType, "left($1, "+formatCount("$2")+")", value.String, value.Int)},
	"right": {newOverload(stringType, "reverse(left(reverse($1), "+formatCount("$2")+"))", value.String, value.Int)},
	"substring": {
		newOverload(stringType, "substring($1, "+formatCount("$2")+" + 1)", value.String, value.Int),
		newOverload(stringType, "substring($1, "+formatCount("$2")+" + 1, "+formatCount("$3")+")", value.String, value.Int, value.Int),
	},
	"reverse": {newOverload(stringType, "reverse($1)", value.String)},
	"size": {
		newOverload(integerType, "CAST(length($1) AS BIGINT)", value.String), newOverload(integerType, "CAST(length($1) AS BIGINT)", value.Bytes),
		newOverload(integerType, "CAST(array_size($1) AS BIGINT)", value.List),
	},
	"isEmpty": {newOverload(booleanType, "($1 = '')", value.String), newOverload(booleanType, "(array_size($1) = 0)", value.List)},
	"range": {
		newOverload(newListType(integerType), "if($1 > $2, array(), sequence($1, $2, 1L))", value.Int, value.Int),
		newOverload(newListType(integerType), rangeTemplate, value.Int, value.Int, value.Int),
	},

	"timestamp":                {newOverload(integerType, "unix_millis(current_timestamp())")},
	"datetime.fromepochmillis": {newOverload(dateTimeType, "timestamp_millis($1)", value.Int)},
	"datetime.fromepoch":       {newOverload(dateTimeType, "timestamp_seconds($1)", value.Int)},
}

func (o overload) accepts(args []operand) bool {
	return slices.EqualFunc(o.params, args, func(param value.Kind, arg operand) bool {
		return param == arg.typ.kind || param == value.Float && arg.typ.kind.IsNumber()
	})
}

func (t *translator) translateFunction(name string, args []operand) operand {
	if alias, isAlias := functionAliases[name]; isAlias {
		name = alias
	}
	if name == "nullIf" {
		return newOperand(args[0].typ, t.bindOnce(args[0], func(x operand) string {
			return "if(" + t.formatEqual(x, args[1]) + ", NULL, " + t.getSQL(x) + ")"
		}))
	}
	overloads := overloadsByName[name]
	if overloads != nil && slices.ContainsFunc(args, isNull) {
		return newNull()
	}
	if i := slices.IndexFunc(overloads, func(o overload) bool { return o.accepts(args) }); i >= 0 {
		converted := slices.Clone(args)
		for k, param := range overloads[i].params {
			if param == value.Float {
				converted[k] = newOperand(floatType, t.convert(args[k], floatType))
			}
		}
		return t.apply(overloads[i].result, overloads[i].template, converted...)
	}
	for _, translate := range []func(string, []operand) (operand, bool){
		t.translateTemporalFunction, t.translateUnaryFunction, t.translateWithConstant,
	} {
		if result, ok := translate(name, args); ok {
			return result
		}
	}
	types := make([]string, len(args))
	for i, arg := range args {
		types[i] = arg.typ.String()
	}
	return t.refuse("Spark has no equivalent of %s(%s)", name, strings.Join(types, ", "))
}

// translateUnaryFunction translates the functions of one argument that read a field, or whose result type depends on the argument's.
func (t *translator) translateUnaryFunction(name string, args []operand) (_ operand, ok bool) {
	if len(args) != 1 {
		return operand{}, false
	}
	x := args[0]
	readField := func(f field) operand { return newOperand(f.typ, t.getField(x, f)) }
	switch kind := x.typ.kind; {
	case kind == value.Null && name != "valueType" && !strings.HasPrefix(name, "apoc."): // those accept null
		return x, true
	case name == "abs" && kind.IsNumber():
		return t.apply(x.typ, "abs($1)", x), true
	case name == "head" && kind == value.List:
		return t.apply(*x.typ.item, "get($1, 0)", x), true
	case name == "last" && kind == value.List:
		return t.apply(*x.typ.item, "try_element_at($1, -1)", x), true
	case name == "tail" && kind == value.List:
		return t.apply(x.typ, tailTemplate, x), true
	case name == "reverse" && kind == value.List:
		return t.apply(x.typ, "reverse($1)", x), true
	case name == "labels" && kind == value.Node:
		return readField(labelsField), true
	case name == "hasAnyLabel" && kind == value.Node:
		return t.apply(booleanType, "(array_size($1) > 0)", readField(labelsField)), true
	case name == "type" && kind == value.Rel:
		return readField(typeField), true
	case name == "length" && kind == value.Path:
		return readField(lengthField), true
	case name == "nodes" && kind == value.Path:
		return t.readPathList(x, nodesField), true
	case name == "relationships" && kind == value.Path:
		return t.readPathList(x, relationshipsField), true
	}
	return operand{}, false
}

// translateWithConstant translates the functions that agree with Spark's for some constant second arguments.
func (t *translator) translateWithConstant(name string, args []operand) (_ operand, ok bool) {
	if len(args) < 2 || args[1].constant == nil {
		return operand{}, false
	}
	const maxPlaces = 300
	x, constant := args[0], *args[1].constant
	isNonEmptyText := x.typ.kind == value.String && constant.Kind() == value.String && constant.Str() != ""
	switch {
	case name == "round" && len(args) == 2 && x.typ.kind.IsNumber() && constant.Kind() == value.Int && constant.Int() >= 0:
		if constant.Int() == 0 {
			return t.translateFunction(name, args[:1]), true
		}
		return newOperand(floatType, fmt.Sprintf("round(%s, %d)", t.convert(x, floatType), min(constant.Int(), maxPlaces))), true
	case name == "replace" && isNonEmptyText && args[2].typ.kind == value.String:
		return t.apply(stringType, "replace($1, $2, $3)", args...), true
	case name == "split" && isNonEmptyText:
		var pattern []byte
		for _, r := range constant.Str() {
			pattern = fmt.Appendf(pattern, `\x{%X}`, r)
		}
		return newOperand(newListType(stringType), "split("+t.getSQL(x)+", "+quoteString(string(pattern))+", -1)"), true
	}
	return operand{}, false
}
