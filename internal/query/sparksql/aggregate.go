package sparksql

import (
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

func (t *translator) translateAggregate(r *relation, c *ir.Aggregate) {
	t.groupRows(r, slices.Concat(r.partition, c.Keys), c.Calls)
	if len(c.Keys) > 0 || r.domain == nil {
		return
	}
	// With no keys, a subquery has a row for each outer row, even if nothing matched.
	all := t.scanView(r.domain)
	all.partition, all.domain = r.partition, r.domain
	t.joinAggregates(all, &subquery{rows: r}, c.Calls)
	*r = *all
}

func (t *translator) listKeyColumns(r *relation, keys []ir.Var) (columns []string) {
	for _, key := range keys {
		columns = append(columns, t.listIdentityColumns(r.vars[key], r.vars[key])...)
	}
	return columns
}

// groupRows replaces r with a row for each group. The groups are in the order of their first rows.
func (t *translator) groupRows(r *relation, keys []ir.Var, calls []ir.AggregateCall) {
	argVars := make([]ir.Var, len(calls))
	var collected []ir.Var
	for i, call := range calls {
		if len(call.Args) > 0 {
			argVars[i] = t.assign(r, call.Args[0])
		}
		if call.Func.Ordered {
			collected = append(collected, argVars[i])
		}
	}
	if slices.ContainsFunc(keys, func(key ir.Var) bool { return r.vars[key].isComputed }) {
		t.wrap(r)
	}
	// Lists are sorted, so that every evaluation gives the same. Sorting them by one row number keeps their items aligned.
	var numberVar ir.Var
	if len(r.order) > 0 && len(keys) > 0 || len(r.order)+len(collected) > 1 && len(collected) > 0 {
		numberVar = t.numberRows(r, func(input *relation) ([]string, func() []string) {
			order := t.formatOrder(input)
			for _, v := range collected {
				order = append(order, t.getSQL(input.vars[v]))
			}
			return t.listKeyColumns(input, keys), func() []string { return order }
		})
	}
	input, vars := r.vars, scope{}
	for _, key := range keys {
		vars[key] = r.makeGroupKey(input[key])
		t.listIdentityColumns(vars[key], vars[key]) // adds them to GROUP BY
	}
	for i, call := range calls {
		t.setPos(call.Pos)
		vars[call.Var] = t.translateAggregateCall(call, input[argVars[i]], input[numberVar])
	}
	if len(keys) == len(r.partition) {
		r.order, r.isOrdered = nil, true
	}
	for _, key := range r.order {
		x := input[key.variable]
		vars[key.variable] = operand{typ: x.typ, format: func() string {
			return "min_by(" + t.getSQL(x) + ", " + t.getSQL(input[numberVar]) + ")"
		}}
	}
	if len(keys) == 0 { // a SELECT with no aggregate would not have exactly one row
		vars[valueVar] = newOperand(integerType, "count(*)")
	}
	r.vars = vars
	if t.wrap(r); len(keys) == 0 {
		t.getSQL(r.vars[valueVar]) // adds it to the select list
	}
}

// makeGroupKey returns x, with each column that is read from it added to GROUP BY. An element's identity determines its other fields.
func (b *block) makeGroupKey(x operand) operand {
	addKey := func(sql string) string {
		if !slices.Contains(b.groupBy, sql) {
			b.groupBy = append(b.groupBy, sql)
		}
		return sql
	}
	key := x
	if x.formatField != nil {
		key.formatField = func(f field) string { return addKey(x.formatField(f)) }
	} else if x.format != nil {
		key.format = func() string { return addKey(x.format()) }
	}
	return key
}

// getEmptyResult returns the value of an aggregate function over no rows, or "" if that is null.
func (t *translator) getEmptyResult(name string, result dataType) string {
	switch name {
	case "count", "sum", "stDev", "stDevP":
		return t.formatCast("0", result)
	case "collect":
		return t.formatCast("array()", result)
	}
	return ""
}

// translateAggregateCall returns the result of call for the argument x. rowNumber orders the rows of a group, unless it is null.
func (t *translator) translateAggregateCall(call ir.AggregateCall, x, rowNumber operand) operand {
	name, distinct := call.Func.Name, ""
	if call.Distinct {
		distinct = "DISTINCT "
	}
	switch {
	case len(call.Args) == 0:
		return newOperand(integerType, "count(*)")
	case name == "count" && call.Distinct:
		return newOperand(integerType, "count(DISTINCT "+strings.Join(t.listIdentityColumns(x, x), ", ")+")")
	case name == "count":
		return newOperand(integerType, "count("+t.getNullIndicator(x)+")")
	case name == "collect":
		return t.translateCollect(x, rowNumber, call.Distinct)
	case (name == "min" || name == "max") && x.typ.isScalar() && x.typ.kind != value.Any:
		return t.apply(x.typ, name+"($1)", x)
	case !x.typ.kind.IsNumber() && x.typ.kind != value.Null:
		return t.refuse("%s() of values of type %v", name, x.typ)
	case name == "percentileCont":
		return newOperand(floatType, "percentile("+distinct+t.convert(x, floatType)+", "+t.getFraction(call.Args[1])+")")
	case name == "percentileDisc":
		const template = "try_element_at($1, CAST(greatest(ceil($2 * size($1)), 1) AS INT))"
		return newOperand(x.typ, t.expand(template, t.getSQL(t.translateCollect(x, operand{}, call.Distinct)), t.getFraction(call.Args[1])))
	}
	result := floatType
	if name == "sum" {
		if result = x.typ; result.kind == value.Null {
			result = integerType
		} else if result.kind == value.Decimal {
			result.precision = maxPrecision
		}
	}
	t.hasFloatAggregate = t.hasFloatAggregate || result.kind == value.Float && (name != "avg" || x.typ.kind != value.Int)
	sql := sparkAggregateNames[name] + "(" + distinct + t.convert(x, result) + ")"
	if empty := t.getEmptyResult(name, result); empty != "" {
		sql = "coalesce(" + sql + ", " + empty + ")"
	}
	return newOperand(result, sql)
}

var sparkAggregateNames = map[string]string{"sum": "sum", "avg": "avg", "stDev": "stddev_samp", "stDevP": "stddev_pop"}

func (t *translator) translateCollect(x, rowNumber operand, isDistinct bool) operand {
	if isDistinct {
		t.requirePathIdentity(x.typ)
	}
	template := "sort_array(collect_list($1))"
	if rowNumber.format != nil {
		template = "sort_array(collect_list(CASE WHEN $1 IS NOT NULL THEN named_struct('number', $2, 'item', $1) END)).item"
	}
	switch {
	case isDistinct && rowNumber.format == nil && !x.typ.contains(isFloat): // collect_set distinguishes NaN from itself
		template = "sort_array(collect_set($1))"
	case isDistinct:
		template = "array_distinct(" + template + ")"
	}
	// The aggregate functions must stay outside any lambda, so the template is not expanded with bindOnce.
	return newOperand(newListType(x.typ), strings.NewReplacer("$1", t.getSQL(x), "$2", t.getSQL(rowNumber)).Replace(template))
}

func isFloat(d dataType) bool { return d.kind == value.Float }

func (t *translator) getFraction(e *ir.Expr) string {
	if t.isFoldable(e) {
		if v := t.evaluateConstant(e, lateTime); v.Kind().IsNumber() && v.Number() >= 0 && v.Number() <= 1 {
			return formatFloat(v.Number())
		}
	}
	return t.getSQL(t.refuse("the fraction of a percentile must be a constant from 0.0 to 1.0"))
}
