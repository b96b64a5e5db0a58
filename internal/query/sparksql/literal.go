package sparksql

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// quoteString returns a string literal. It never contains "${", which Spark would replace with a setting before it parses the statement.
func quoteString(text string) string {
	if !utf8.ValidString(text) {
		return fmt.Sprintf("CAST(X'%x' AS STRING)", text)
	}
	quoted := []byte{'\''}
	for i, r := range text {
		switch {
		case r == '\'' || r == '\\':
			quoted = append(quoted, '\\', byte(r))
		case unicode.IsControl(r) || r == '{' && i > 0 && text[i-1] == '$':
			quoted = fmt.Appendf(quoted, `\u%04X`, r)
		default:
			quoted = utf8.AppendRune(quoted, r)
		}
	}
	return string(quoted) + "'"
}

func quoteStrings(texts []string) (quoted []string) {
	for _, text := range texts {
		quoted = append(quoted, quoteString(text))
	}
	return quoted
}

// quoteName returns an identifier of one or more parts. Backticks have no escape for "${", so such a name is given as a string.
func quoteName(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = "`" + strings.ReplaceAll(part, "`", "``") + "`"
	}
	name := strings.Join(quoted, ".")
	if strings.Contains(name, "${") {
		return "IDENTIFIER(" + quoteString(name) + ")"
	}
	return name
}

func formatFloat(x float64) string {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return "CAST('" + strconv.FormatFloat(x, 'g', -1, 64) + "' AS DOUBLE)"
	}
	return strconv.FormatFloat(x, 'g', -1, 64) + "D"
}

// newLiteral returns v as a constant. A duration has no SQL, so it is refused only if something other than shiftInstant reads it.
func (t *translator) newLiteral(v value.Value) operand {
	x := operand{typ: dataType{kind: v.Kind()}}
	switch v.Kind() {
	case value.Null:
	case value.Bool:
		x = newBoolean(strconv.FormatBool(v.Bool()))
	case value.Int:
		x = newOperand(x.typ, strconv.FormatInt(v.Int(), 10)+"L")
	case value.Float:
		x = newOperand(x.typ, formatFloat(v.Float()))
	case value.Decimal:
		x = t.newDecimalLiteral(v)
	case value.String:
		x = newOperand(x.typ, quoteString(v.Str()))
	case value.Bytes:
		x = newOperand(x.typ, fmt.Sprintf("X'%x'", v.Bytes()))
	case value.Date, value.LocalDateTime, value.DateTime:
		x = t.newInstantLiteral(v)
	case value.Duration:
		x.format = func() string {
			return t.getSQL(t.refuse("a duration can only be a constant that is added to, or subtracted from, a date or a datetime"))
		}
	case value.List:
		x = t.makeList(t.newLiterals(v.Items()))
	case value.Map:
		keys, values := v.Entries()
		x = t.makeMap(keys, t.newLiterals(values))
	default:
		return t.refuse("Spark has no type for a %v", v.Kind())
	}
	x.constant, x.isComputed = &v, true
	return x
}

func (t *translator) newLiterals(values []value.Value) (literals []operand) {
	for _, v := range values {
		literals = append(literals, t.newLiteral(v))
	}
	return literals
}

func (t *translator) newDecimalLiteral(v value.Value) operand {
	unscaled, scale := v.Decimal()
	whole := max(int32(len(strings.TrimPrefix(unscaled.String(), "-")))-scale, 1)
	if scale = max(scale, 0); whole+scale > maxPrecision {
		return t.refuse("the decimal %s has more than %d digits", v, maxPrecision)
	}
	typ, _ := newDecimalType(whole, scale)
	return newOperand(typ, t.formatCast(quoteString(v.Text()), typ))
}

func (t *translator) makeList(items []operand) operand {
	converted, typ := t.convertAll(items)
	return newOperand(newListType(typ), "array("+strings.Join(converted, ", ")+")")
}

func (t *translator) makeMap(keys []string, values []operand) operand {
	if len(keys) == 0 {
		return t.refuse("Spark has no type for an empty map")
	}
	typ, fields := dataType{kind: value.Map}, make([]string, len(keys))
	for i, x := range values {
		typ.entries, fields[i] = append(typ.entries, entry{keys[i], x.typ}), formatStructField(i, t.getSQL(x))
	}
	return newOperand(typ, "named_struct("+strings.Join(fields, ", ")+")")
}

// The two values of the clock with which isFoldable tests a function. They differ in every field.
var (
	earlyTime = time.Date(1111, 1, 1, 1, 1, 1, 1, time.UTC)
	lateTime  = time.Date(2222, 8, 22, 14, 22, 22, 222222222, time.UTC)
)

// isFoldable reports whether e has the same value in every row and every run. range() is excluded because its value may be large.
func (t *translator) isFoldable(e *ir.Expr) bool {
	result, isKnown := t.foldable[e]
	if isKnown {
		return result
	}
	result = e.Var == 0 && e.Body == nil && !e.IsCallTo("range") && (e.Op != ir.Apply || !e.Func.Volatile) &&
		!slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return !t.isFoldable(arg) })
	if result && e.Op == ir.Apply && e.Func.ReadsClock {
		result = value.Same(t.evaluateConstant(e, earlyTime), t.evaluateConstant(e, lateTime))
	}
	t.foldable[e] = result
	return result
}

// evaluateConstant evaluates e with the engine, so that a constant may use any function.
func (t *translator) evaluateConstant(e *ir.Expr, now time.Time) value.Value {
	if e.Op == ir.Const {
		return e.Value
	}
	reader := t.Catalog.NewReader(t.ctx, t.Memory)
	defer reader.Close()
	env := &expr.Env{Ctx: t.ctx, Graph: reader, Memory: t.Memory, Now: now, Reader: reader, Run: 1}
	for _, name := range t.Statement.Params {
		env.Params = append(env.Params, t.Params[name])
	}
	result, err := (&expr.Compiler{Graph: t.Catalog, Env: env}).Evaluator(e).Eval(&vector.Batch{Len: 1})
	if err != nil {
		t.failWith(err)
		return value.Value{}
	}
	return result.Value(0)
}
