package oracle

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// row maps the variables in scope to their values. No name is used twice in a query.
type row map[string]any

// expr is an expression: its text, its evaluator and its static type.
type expr struct {
	text string
	eval func(*evaluation, row) any
	staticType
}

// clause is one or more clauses: their text and their evaluator.
type clause struct {
	text  string
	apply func(*evaluation, []row) []row
}

func buildSequence(clauses []clause) clause {
	return clause{join(clauses, " ", func(c clause) string { return c.text }), func(w *evaluation, rows []row) []row {
		for _, c := range clauses {
			rows = c.apply(w, rows)
		}
		return rows
	}}
}

// buildFlatMap returns a clause that replaces each row by the rows that expand returns.
func buildFlatMap(text string, expand func(*evaluation, row) []row) clause {
	return clause{text, func(w *evaluation, rows []row) (out []row) {
		for _, r := range rows {
			more := expand(w, r)
			w.chargeSteps(1 + 10*len(more))
			out = append(out, more...)
		}
		return out
	}}
}

func (r row) with(more row) row {
	joined := maps.Clone(r)
	maps.Copy(joined, more)
	return joined
}

func filterRows(w *evaluation, rows []row, predicate *expr) []row {
	return slices.DeleteFunc(rows, func(r row) bool { return predicate != nil && predicate.eval(w, r) != true })
}

func formatWhere(predicate *expr) string {
	if predicate == nil {
		return ""
	}
	return " WHERE " + predicate.text
}

// match is MATCH. If it is optional, a row with no match gets nulls for the variables that it introduces.
func match(p pattern, where *expr, optional bool, introduced []variable) clause {
	return buildFlatMap(selectTextIf(optional, "OPTIONAL ")+"MATCH "+p.String()+formatWhere(where), func(w *evaluation, r row) []row {
		found := filterRows(w, p.matches(w, r), where)
		if len(found) > 0 || !optional {
			return found
		}
		nulls := row{}
		for _, v := range introduced {
			nulls[v.name] = nil
		}
		return []row{r.with(nulls)}
	})
}

func unwind(list expr, name string) clause {
	return buildFlatMap("UNWIND "+list.text+" AS "+name, func(w *evaluation, r row) []row {
		items, _ := list.eval(w, r).([]any)
		return mapSlice(items, func(item any) row { return r.with(row{name: item}) })
	})
}

func call(text string, body clause) clause {
	return buildFlatMap(text, func(w *evaluation, r row) []row { return mapSlice(body.apply(w, []row{r}), r.with) })
}

func buildUnion(left, right clause, all bool, columns []variable) clause {
	return clause{left.text + " UNION " + selectTextIf(all, "ALL ") + right.text, func(w *evaluation, rows []row) []row {
		both := slices.Concat(left.apply(w, rows), right.apply(w, rows))
		for _, r := range both {
			w.rejectEqualNumbers(r.listValues(columns))
		}
		if all {
			return both
		}
		return removeDuplicates(both, func(r row) string { return Format(r.listValues(columns)) })
	}}
}

func (r row) listValues(columns []variable) []any {
	return mapSlice(columns, func(v variable) any { return r[v.name] })
}

// item is a column of a projection. If it aggregates, eval returns the argument for one row.
type item struct {
	expr
	name string
	fold func(arguments []any) any
}

type sortKey struct {
	expr
	descending bool
}

// projection is WITH or RETURN.
type projection struct {
	items       []item
	distinct    bool
	order       []sortKey
	skip, limit int // negative if absent
	where       *expr
}

func (p *projection) columns() []variable {
	return mapSlice(p.items, func(it item) variable { return variable{it.name, it.staticType} })
}

func (p *projection) hasAggregate() bool {
	return slices.ContainsFunc(p.items, func(it item) bool { return it.fold != nil })
}

func (p *projection) buildClause(keyword string) clause {
	text := keyword + selectTextIf(p.distinct, " DISTINCT") + " " +
		join(p.items, ", ", func(it item) string { return it.text + selectTextIf(it.text != it.name, " AS "+it.name) }) +
		selectTextIf(p.order != nil, " ORDER BY ") +
		join(p.order, ", ", func(k sortKey) string { return k.text + selectTextIf(k.descending, " DESC") }) +
		selectTextIf(p.skip >= 0, fmt.Sprint(" SKIP ", p.skip)) + selectTextIf(p.limit >= 0, fmt.Sprint(" LIMIT ", p.limit)) +
		formatWhere(p.where)
	return clause{text, p.apply}
}

func (p *projection) apply(w *evaluation, input []row) []row {
	columns := p.columns()
	rows := mapSlice(input, func(r row) row {
		w.chargeSteps(10)
		projected := maps.Clone(r) // ORDER BY may read the old variables
		for _, it := range p.items {
			projected[it.name] = it.eval(w, r)
		}
		return projected
	})
	if p.hasAggregate() {
		rows = p.groupRows(rows)
	}
	if p.distinct {
		rows = removeDuplicates(rows, func(r row) string { return Format(r.listValues(columns)) })
	}
	slices.SortStableFunc(rows, func(a, b row) int {
		for _, key := range p.order {
			if o := compareOrder(key.eval(w, a), key.eval(w, b)); o != 0 && key.descending {
				return -o
			} else if o != 0 {
				return o
			}
		}
		return 0
	})
	if rows = rows[min(max(p.skip, 0), len(rows)):]; p.limit >= 0 {
		rows = rows[:min(p.limit, len(rows))]
	}
	for _, r := range rows {
		maps.DeleteFunc(r, func(name string, _ any) bool {
			return !slices.ContainsFunc(columns, func(v variable) bool { return v.name == name })
		})
	}
	return filterRows(w, rows, p.where)
}

func (p *projection) groupRows(rows []row) []row {
	var keys []variable
	for _, it := range p.items {
		if it.fold == nil {
			keys = append(keys, variable{name: it.name})
		}
	}
	var order []string
	groups := map[string][]row{}
	if len(keys) == 0 {
		order, groups["[]"] = []string{"[]"}, []row{}
	}
	for _, r := range rows {
		key := Format(r.listValues(keys))
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key] = append(groups[key], r)
	}
	return mapSlice(order, func(key string) row {
		result := row{}
		for _, it := range p.items {
			if values := mapSlice(groups[key], func(r row) any { return r[it.name] }); it.fold != nil {
				result[it.name] = it.fold(values)
			} else {
				result[it.name] = values[0]
			}
		}
		return result
	})
}

// fraction is the second argument of the percentiles.
const fraction = 0.75

// computeAggregate applies an aggregating function to values that are not null.
func computeAggregate(name string, values []any) any {
	switch name {
	case "count":
		return int64(len(values))
	case "collect":
		return append([]any{}, values...)
	}
	sorted, n := slices.SortedFunc(slices.Values(values), compareOrder), float64(len(values))
	numbers, total := mapSlice(sorted, func(x any) float64 { f, _ := toFloat(x); return f }), 0.0
	for _, x := range numbers {
		total += x
	}
	switch name {
	case "sum":
		if slices.ContainsFunc(values, func(x any) bool { _, isFloat := x.(float64); return isFloat }) {
			return total
		}
		return int64(total)
	case "stDev", "stDevP":
		variance := 0.0
		for _, x := range numbers {
			variance += (x - total/n) * (x - total/n)
		}
		if name == "stDev" {
			n--
		}
		return math.Sqrt(variance / max(n, 1))
	}
	if len(values) == 0 {
		return nil
	}
	switch name {
	case "min":
		return sorted[0]
	case "max":
		return sorted[len(sorted)-1]
	case "avg":
		return total / n
	case "percentileDisc":
		return sorted[int(math.Ceil(fraction*n))-1]
	}
	at := fraction * (n - 1)
	below, above := numbers[int(at)], numbers[int(math.Ceil(at))]
	return below + (above-below)*(at-math.Floor(at))
}
