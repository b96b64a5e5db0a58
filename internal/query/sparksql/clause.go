package sparksql

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// translateBody returns the rows of body. Each of its parts starts from the result of newInput.
func (t *translator) translateBody(body *ir.Body, newInput func() *relation) *relation {
	parts := make([]*relation, len(body.Parts))
	for i, part := range body.Parts {
		parts[i] = newInput()
		t.translateClauses(parts[i], part.Clauses)
	}
	if len(parts) == 1 {
		return parts[0]
	}
	// The rows of a union are ordered by part, and then by the keys of that part, which are null in the others.
	order, isOrdered := []sortKey{{variable: t.newVar()}}, true
	for i, part := range parts {
		vars := scope{order[0].variable: newOperand(integerType, formatInteger(i))}
		for _, v := range part.partition {
			vars[v] = part.vars[v]
		}
		for column, v := range body.Out {
			vars[v] = part.vars[body.Parts[i].Out[column]]
		}
		for _, key := range part.order {
			vars[key.variable], order = part.vars[key.variable], append(order, key)
		}
		part.vars, isOrdered = vars, isOrdered && part.isOrdered
	}
	for _, key := range order {
		if _, isDeclared := parts[0].vars[key.variable]; !isDeclared {
			parts[0].vars[key.variable] = newNull()
		}
	}
	r := t.unite(parts)
	r.order, r.isOrdered = order, isOrdered
	if body.Distinct {
		t.groupRows(r, slices.Concat(r.partition, body.Out), nil)
	}
	return r
}

func (t *translator) translateClauses(r *relation, clauses []ir.Clause) {
	for len(clauses) > 0 && t.canContinue() {
		clause := clauses[0]
		switch clauses = clauses[1:]; c := clause.(type) {
		case *ir.Match:
			clauses = t.translateMatch(r, c, clauses, false)
		case *ir.Project:
			t.project(r, c.Var, c.Expr)
		case *ir.Filter:
			t.filter(r, c.Predicate)
		case *ir.Unwind:
			t.translateUnwind(r, c)
		case *ir.Aggregate:
			t.translateAggregate(r, c)
		case *ir.Sort:
			t.translateSort(r, c)
		case *ir.Limit:
			t.translateLimit(r, c)
		case *ir.Call:
			t.translateCall(r, c)
		case *ir.ProcedureCall:
			t.setPos(c.Pos)
			t.refuse("a procedure runs only in Quiver")
		}
	}
}

// evaluate returns the value of e in r, which it may first extend or wrap.
func (t *translator) evaluate(r *relation, e *ir.Expr) operand {
	e = t.hoistJoins(r, e)
	readsComputed := false
	e.Reads(func(v ir.Var) { readsComputed = readsComputed || r.vars[v].isComputed && r.vars[v].constant == nil })
	if readsComputed && e.Op != ir.Read {
		t.wrap(r)
	}
	return t.translateExpr(r.vars, e)
}

func (t *translator) project(r *relation, v ir.Var, e *ir.Expr) {
	x := t.evaluate(r, e) // before r.vars is read, since wrapping replaces it
	r.vars[v] = x
}

// assign returns a new variable of r that has the value of e.
func (t *translator) assign(r *relation, e *ir.Expr) ir.Var {
	v := t.newVar()
	t.project(r, v, e)
	return v
}

func (t *translator) filter(r *relation, predicate *ir.Expr) {
	condition := t.getCondition(t.evaluate(r, predicate))
	r.where = append(r.where, condition)
}

func (t *translator) translateUnwind(r *relation, c *ir.Unwind) {
	list := t.evaluate(r, c.List)
	if list.typ.kind != value.List {
		r.vars[c.Var], r.where = list, append(r.where, t.getNullIndicator(list)+" IS NOT NULL")
		return
	}
	indexVar := t.explode(r, list, c.Var)
	r.order = append(slices.Clip(r.order), sortKey{variable: indexVar})
}

func (t *translator) translateSort(r *relation, c *ir.Sort) {
	var order []sortKey
	for _, key := range c.Keys {
		x := t.evaluate(r, key.Expr)
		order = append(order, sortKey{t.newVar(), key.Descending})
		r.vars[order[len(order)-1].variable] = t.makeSortable(x)
	}
	r.order, r.isOrdered = order, true
}

// makeSortable returns a value that Spark orders as Cypher orders x, apart from a null x.
func (t *translator) makeSortable(x operand) operand {
	switch {
	case x.typ.kind == value.List: // Spark sorts null items first
		itemType := dataType{kind: value.Map, entries: []entry{{"isNull", booleanType}, {}}}
		sql := t.mapItems("transform", x, func(item operand) string {
			sortable := t.makeSortable(item)
			itemType.entries[1].typ = sortable.typ
			return t.expand("named_struct('f0', $1 IS NULL, 'f1', $2)", t.getSQL(item), t.getSQL(sortable))
		})
		return newOperand(newListType(itemType), sql)
	case !x.typ.isScalar() || x.typ.kind == value.Any:
		return t.refuse("Spark does not order values of type %v as Quiver does; order by properties", x.typ)
	}
	return x
}

func (t *translator) translateLimit(r *relation, c *ir.Limit) {
	skip, count := t.getRowCount(c.Skip), t.getRowCount(c.Count)
	if skip > math.MaxInt32-count {
		t.refuse("SKIP and LIMIT exceed Spark's maximum of %d rows", math.MaxInt32)
	}
	t.materialize(r)
	input, keys, viewIndex := *r, t.formatOrder(r), len(t.views)
	// A view that Spark evaluates twice must keep the same rows each time, so it breaks ties by all columns.
	listOrder := func() []string {
		if viewIndex < t.reevaluatedViewCount {
			return slices.Concat(keys, input.listInputColumns())
		}
		return keys
	}
	if c.Count != nil && len(r.partition) == 0 {
		r.formatSuffix = func() string {
			suffix := fmt.Sprint("LIMIT ", count)
			if order := listOrder(); len(order) > 0 {
				suffix = "ORDER BY " + strings.Join(order, ", ") + " " + suffix
			}
			if skip > 0 {
				suffix += fmt.Sprint(" OFFSET ", skip)
			}
			return suffix
		}
		t.wrap(r)
		return
	}
	numberVar := t.numberRows(r, func(input *relation) ([]string, func() []string) {
		return t.listKeyColumns(input, input.partition), listOrder
	})
	number := t.getSQL(r.vars[numberVar])
	if r.where = append(r.where, fmt.Sprint(number, " > ", skip)); c.Count != nil {
		r.where = append(r.where, fmt.Sprint(number, " <= ", skip+count))
	}
}

// getRowCount returns the value of SKIP or LIMIT, or 0 if e is nil.
func (t *translator) getRowCount(e *ir.Expr) int64 {
	if e == nil {
		return 0
	}
	switch count := t.translateExpr(scope{}, e).constant; {
	case count == nil:
		t.refuse("SKIP and LIMIT must be constants")
	case count.Kind() != value.Int || count.Int() < 0:
		t.failWith(errs.New(errs.Argument, "SKIP and LIMIT need an integer that is not negative, but got %s", count))
	default:
		return count.Int()
	}
	return 0
}
