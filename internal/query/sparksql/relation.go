package sparksql

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

const (
	// maxViewDepth limits a chain of views. Spark's analyzer resolves about one in each of its 100 iterations.
	maxViewDepth = 60
	// maxScanCount limits the size of Spark's plan, which has a copy of a view for each reference to it.
	maxScanCount = 2000
)

// block is the part of a SELECT after its select list.
type block struct {
	from    []string // a table, then joins and lateral views
	where   []string
	groupBy []string
	// formatSuffix, if set, returns the clauses after GROUP BY. It is called last, when all views have their columns.
	formatSuffix     func() string
	depth, scanCount int
}

// relation is a SELECT under construction. Its operands are valid only in its own block.
type relation struct {
	*block
	vars scope
	// order is the order of the rows, which collect() and LIMIT observe. isOrdered means that the query's result observes it too.
	order     []sortKey
	isOrdered bool
	// partition holds the variables that identify the outer row of a subquery. domain, if set, has a row for each of their values.
	partition []ir.Var
	domain    *view

	input *view // the first table of block, if it is a view
	alias string
}

type sortKey struct {
	variable     ir.Var
	isDescending bool
}

// view is a common table expression: the UNION ALL of its branches.
type view struct {
	name     string
	branches []*relation
	columns  [][]string // by column, then by branch
	indexes  map[string]int
	// definition replaces the above for a recursive view.
	definition       string
	depth, scanCount int
}

// newUnitRelation returns the relation of one row and no columns.
func newUnitRelation() *relation {
	return &relation{block: new(block), vars: scope{}, isOrdered: true}
}

func newEmptyRelation() *relation {
	r := newUnitRelation()
	r.where = []string{"false"}
	return r
}

// addView makes a view of branches, which must not change afterwards. The first branch determines its variables and its order.
func (t *translator) addView(branches ...*relation) *view {
	v := &view{name: t.newName("_q"), branches: branches, indexes: map[string]int{}}
	for _, branch := range branches {
		v.depth, v.scanCount = max(v.depth, branch.depth+1), v.scanCount+branch.scanCount
	}
	if v.depth > maxViewDepth || v.scanCount > maxScanCount {
		t.refuse("the SQL would nest more than %d queries or have more than %d table scans", maxViewDepth, maxScanCount)
	}
	t.views = append(t.views, v)
	return v
}

// exportColumn returns the name of the column that has the given expression in each branch, and adds it if it is new.
func (v *view) exportColumn(expressions []string) string {
	key := strings.Join(expressions, "\x00")
	index, found := v.indexes[key]
	if !found {
		index, v.indexes[key], v.columns = len(v.columns), len(v.columns), append(v.columns, expressions)
	}
	return formatColumnName(index)
}

func formatColumnName(index int) string { return "c" + strconv.Itoa(index) }

// scanView returns a new relation of the rows of v.
func (t *translator) scanView(v *view) *relation {
	r := *v.branches[0]
	r.input, r.alias, r.vars = v, t.newName("t"), scope{}
	r.block = &block{from: []string{v.name + " AS " + r.alias}, depth: v.depth, scanCount: v.scanCount}
	for _, variable := range slices.Sorted(maps.Keys(v.branches[0].vars)) {
		r.vars[variable] = t.importVar(v, r.alias, variable)
	}
	return &r
}

// importVar returns the operand that reads a variable of v through alias.
func (t *translator) importVar(v *view, alias string, variable ir.Var) operand {
	result, isUnpacked := operand{isKeyed: true}, false
	for _, branch := range v.branches {
		x := branch.vars[variable]
		result.typ, isUnpacked = t.unify(result.typ, x.typ), isUnpacked || x.formatField != nil
		result.isKeyed = result.isKeyed && (x.isKeyed || x.typ.kind == value.Null)
	}
	export := func(format func(operand) string) string {
		if t.err != nil {
			return "NULL"
		}
		expressions := make([]string, len(v.branches))
		for i, branch := range v.branches {
			expressions[i] = format(branch.vars[variable])
		}
		return alias + "." + v.exportColumn(expressions)
	}
	if isUnpacked {
		result.formatField = func(f field) string { return export(func(x operand) string { return t.getField(x, f) }) }
	} else {
		result.format = func() string { return export(func(x operand) string { return t.convert(x, result.typ) }) }
	}
	return result
}

// unite returns the UNION ALL of branches, or an empty relation.
func (t *translator) unite(branches []*relation) *relation {
	switch len(branches) {
	case 0:
		return newEmptyRelation()
	case 1:
		return branches[0]
	}
	return t.scanView(t.addView(branches...))
}

// wrap ends the SELECT of r, and continues r in a new one.
func (t *translator) wrap(r *relation) { *r = *t.scanView(t.addView(new(*r))) }

// materialize wraps r, unless it is already a scan of a view in which every variable is a column.
func (t *translator) materialize(r *relation) {
	needsWrap := r.input == nil || len(r.from) > 1 || len(r.where) > 0
	for _, x := range r.vars {
		needsWrap = needsWrap || x.isComputed
	}
	if needsWrap {
		t.wrap(r)
	}
}

// fork returns a second relation of the rows of r, in no order. Spark evaluates them again for it.
func (t *translator) fork(r *relation) *relation {
	t.wrap(r)
	t.reevaluatedViewCount = len(t.views)
	forked := t.scanView(r.input)
	forked.order, forked.partition, forked.domain = nil, nil, nil
	return forked
}

// The kinds of join.
const (
	innerJoin = "JOIN"
	leftJoin  = "LEFT JOIN"
	semiJoin  = "LEFT SEMI JOIN"
)

// join adds the one table of other to r, but none of its variables. Except in an inner join, other must be materialized.
func (r *relation) join(kind string, other *relation, conditions ...string) {
	r.depth, r.scanCount = max(r.depth, other.depth), r.scanCount+other.scanCount
	switch r.where = append(r.where, other.where...); {
	case len(other.from) == 0 || len(r.from) == 0 && kind == innerJoin:
		r.from, r.where = append(r.from, other.from...), append(r.where, conditions...)
	default:
		r.appendFrom(kind + " " + other.from[0] + " ON " + cmp.Or(strings.Join(conditions, " AND "), "true"))
	}
}

func (b *block) appendFrom(clause string) {
	if len(b.from) == 0 {
		b.from = []string{"(SELECT 1)"}
	}
	b.from = append(b.from, clause)
}

// explode replaces each row of r with a row for each item of list. It returns the variable of the item's index.
func (t *translator) explode(r *relation, list operand, itemVar ir.Var) (indexVar ir.Var) {
	alias, indexVar := t.newName("t"), t.newVar()
	r.appendFrom(fmt.Sprintf("LATERAL VIEW posexplode(%s) %s AS index, item", t.getSQL(list), alias))
	r.vars[indexVar], r.vars[itemVar] = newOperand(integerType, alias+".index"), newOperand(*list.typ.item, alias+".item")
	t.wrap(r)
	return indexVar
}

// numberRows adds the result of row_number() to r, and returns its variable. describeWindow is called only if it is read.
func (t *translator) numberRows(r *relation, describeWindow func(input *relation) (partition []string, listOrder func() []string)) ir.Var {
	input, numberVar, name := new(*r), t.newVar(), t.newName("w")
	r.vars[numberVar] = operand{typ: integerType, format: func() string {
		partition, listOrder := describeWindow(input)
		input.formatSuffix = func() string {
			window := "ORDER BY " + cmp.Or(strings.Join(listOrder(), ", "), "0L")
			if len(partition) > 0 {
				window = "PARTITION BY " + strings.Join(partition, ", ") + " " + window
			}
			return "WINDOW " + name + " AS (" + window + ")"
		}
		return "row_number() OVER " + name
	}}
	t.wrap(r)
	return numberVar
}

// listInputColumns returns all columns of a materialized relation. Rows that are equal in them are interchangeable.
func (r *relation) listInputColumns() (columns []string) {
	for i := range r.input.columns {
		columns = append(columns, r.alias+"."+formatColumnName(i))
	}
	return columns
}

func (t *translator) formatOrder(r *relation) (keys []string) {
	for _, key := range r.order {
		direction := " NULLS LAST"
		if key.isDescending {
			direction = " DESC NULLS FIRST"
		}
		keys = append(keys, t.getSQL(r.vars[key.variable])+direction)
	}
	return keys
}

func (b *block) formatSelect(items []string, indent string) string {
	lines := []string{"SELECT " + cmp.Or(strings.Join(items, ", "), "1")}
	if len(b.from) > 0 {
		lines = append(append(lines, "FROM "+b.from[0]), b.from[1:]...)
	}
	if len(b.where) > 0 {
		lines = append(lines, "WHERE "+strings.Join(b.where, " AND "))
	}
	if len(b.groupBy) > 0 {
		lines = append(lines, "GROUP BY "+strings.Join(b.groupBy, ", "))
	}
	if b.formatSuffix != nil {
		lines = append(lines, b.formatSuffix())
	}
	return indent + strings.Join(lines, "\n"+indent)
}

func (v *view) formatDefinition() string {
	if v.definition != "" {
		return v.definition
	}
	selects := make([]string, len(v.branches))
	for i, branch := range v.branches {
		items := make([]string, len(v.columns))
		for column, expressions := range v.columns {
			items[column] = expressions[i] + " AS " + formatColumnName(column)
		}
		selects[i] = branch.formatSelect(items, "  ")
	}
	return v.name + " AS (\n" + strings.Join(selects, "\n  UNION ALL\n") + "\n)"
}

// formatViews returns the WITH clause.
func (t *translator) formatViews() string {
	if len(t.views) == 0 {
		return ""
	}
	definitions := make([]string, len(t.views))
	for i, v := range t.views {
		definitions[i] = v.formatDefinition()
	}
	keyword := "WITH "
	if t.hasRecursion {
		keyword = "WITH RECURSIVE "
	}
	return keyword + strings.Join(definitions, ", ") + "\n"
}
