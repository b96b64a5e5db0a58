package sparksql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/quivergraph/quiver/internal/types/value"
)

// operand is a Cypher value as SQL. Its functions add the columns that they read to the views below, so each is called only when needed.
// Every expression can be an operand of any SQL operator without further parentheses. The zero operand is null.
type operand struct {
	typ    dataType
	format func() string
	// formatField replaces format for an element whose fields are separate columns. Any other element is packed into a struct.
	formatField func(field) string
	constant    *value.Value // nil unless the value is known
	isComputed  bool         // it is not just columns of the SELECT's tables
	isKeyed     bool         // it is a node that has a key, or null
}

var columnPattern = regexp.MustCompile(`^\w+\.\w+$`)

func newOperand(typ dataType, sql string) operand {
	return operand{typ: typ, format: func() string { return sql }, isComputed: !columnPattern.MatchString(sql)}
}

func newBoolean(sql string) operand { return newOperand(booleanType, sql) }

func newNull() operand { return operand{constant: new(value.Value), isComputed: true} }

// getSQL returns x as one SQL value.
func (t *translator) getSQL(x operand) string {
	switch {
	case x.format != nil:
		return x.format()
	case x.formatField == nil:
		return "NULL"
	}
	var fields []string
	for i, f := range t.packedFields[x.typ.kind] {
		fields = append(fields, formatStructField(i, x.formatField(f)))
	}
	return formatStruct(t.getNullIndicator(x), fields)
}

func formatStructField(index int, sql string) string { return fmt.Sprintf("'f%d', %s", index, sql) }

func formatStruct(nullIndicator string, fields []string) string {
	return "CASE WHEN " + nullIndicator + " IS NOT NULL THEN named_struct(" + strings.Join(fields, ", ") + ") END"
}

// getNullIndicator returns the cheapest expression that is null exactly where x is.
func (t *translator) getNullIndicator(x operand) string {
	switch {
	case x.formatField == nil:
		return t.getSQL(x)
	case x.typ.kind == value.Path:
		return x.formatField(lengthField)
	}
	return x.formatField(tableField)
}

// getEntry returns the value at an index of the entries of a map.
func (t *translator) getEntry(x operand, index int) operand {
	entry := newOperand(x.typ.entries[index].typ, t.getSQL(x)+".f"+strconv.Itoa(index))
	entry.isComputed = true
	return entry
}

// rebuildMap returns a struct with the name and value that formatEntry returns for each entry of the map x.
func (t *translator) rebuildMap(x operand, formatEntry func(index int, entry operand) string) string {
	return t.bindOnce(x, func(x operand) string {
		fields := make([]string, len(x.typ.entries))
		for i := range fields {
			fields[i] = formatEntry(i, t.getEntry(x, i))
		}
		return formatStruct(t.getSQL(x), fields)
	})
}

// mapItems returns a call of a higher-order function on list, whose lambda has the body that formatBody returns for an item.
func (t *translator) mapItems(function string, list operand, formatBody func(item operand) string) string {
	name := t.newName("x")
	return fmt.Sprintf("%s(%s, %s -> %s)", function, t.getSQL(list), name, formatBody(newOperand(*list.typ.item, name)))
}

// maxRepeatedBytes is the longest expression that is written more than once. Repeating longer ones would take exponential space.
const maxRepeatedBytes = 160

// bindOnce returns the expression that formatBody builds from x, which it may read any number of times.
func (t *translator) bindOnce(x operand, formatBody func(x operand) string) string {
	if x.format == nil || len(x.format()) <= maxRepeatedBytes {
		return formatBody(x)
	}
	return t.mapItems("transform", newOperand(newListType(x.typ), "array("+x.format()+")"), formatBody) + "[0]"
}

// expand replaces $1, $2 and so on in template with args.
func (t *translator) expand(template string, args ...string) string {
	var replacements []string
	for i, arg := range args {
		placeholder := "$" + strconv.Itoa(i+1)
		if len(arg) > maxRepeatedBytes && strings.Count(template, placeholder) > 1 {
			return t.bindOnce(newOperand(dataType{}, arg), func(x operand) string {
				return t.expand(template, slices.Replace(slices.Clone(args), i, i+1, x.format())...)
			})
		}
		replacements = append(replacements, placeholder, arg)
	}
	return strings.NewReplacer(replacements...).Replace(template)
}

// apply returns an operand of type result that is template expanded with args.
func (t *translator) apply(result dataType, template string, args ...operand) operand {
	expressions := make([]string, len(args))
	for i, arg := range args {
		expressions[i] = t.getSQL(arg)
	}
	return newOperand(result, t.expand(template, expressions...))
}

// formatJunction joins conditions with AND or OR.
func formatJunction(operator string, conditions []string) string {
	switch len(conditions) {
	case 0:
		return strconv.FormatBool(operator == "AND")
	case 1:
		return conditions[0]
	}
	return "(" + strings.Join(conditions, " "+operator+" ") + ")"
}

func formatIn(sql string, items []string) string {
	if len(items) == 0 {
		return "false"
	}
	return "(" + sql + " IN (" + strings.Join(items, ", ") + "))"
}
