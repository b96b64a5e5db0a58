package oracle

import (
	"fmt"
	"slices"
	"strings"
)

// kind is the static type of an expression.
type kind uint8

const (
	integer kind = iota
	text
	scalar // of any kind, perhaps several
	node
	rel
	path
	anyShortestPath // one of several correct paths: only its length is deterministic
	inexactFloat    // a float whose last digits are not deterministic
)

type staticType struct {
	kind
	list      bool   // a list of kind
	unordered bool   // a list whose order is not deterministic
	label     string // one that a node is likely to have
}

func (c staticType) is(kinds ...kind) bool { return !c.list && slices.Contains(kinds, c.kind) }

// isDeterministic reports whether all correct answers agree on which of the staticType's values are equal.
func (c staticType) isDeterministic() bool {
	return !c.unordered && c.kind != anyShortestPath && c.kind != inexactFloat
}

type variable struct {
	name string
	staticType
}

func (v variable) expr() expr {
	return expr{v.name, func(_ *evaluation, r row) any { return r[v.name] }, v.staticType}
}

type generator struct {
	*chooser
	nodeTables, relTables []Table
	params                map[string]any
	names                 int
	usesPathPatterns      bool
	context
}

// context is the generator's state at its current position in the query.
type context struct {
	scope   []variable
	depth   int  // of subqueries and of nested expressions
	inWhere bool // where a bare pattern is a predicate
	sorted  bool // the order of the rows so far is deterministic
}

func generate(graph *Graph, c *chooser, usesPathPatterns bool) *Query {
	split := slices.IndexFunc(graph.Tables, func(t Table) bool { return t.Labels == nil })
	g := &generator{chooser: c, nodeTables: graph.Tables[:split], relTables: graph.Tables[split:], params: map[string]any{}}
	g.usesPathPatterns = usesPathPatterns
	body := g.generateBody()
	return &Query{
		Text: body.text, Params: g.params, body: body, columns: g.scope, ordered: g.sorted, choices: c.recorded,
		usesPathPatterns: usesPathPatterns,
	}
}

func (g *generator) generateName(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *generator) declare(prefix string, c staticType) string {
	g.scope = append(slices.Clip(g.scope), variable{g.generateName(prefix), c})
	return g.scope[len(g.scope)-1].name
}

// findVariable chooses a variable for which accept is true, preferring recent ones.
func (g *generator) findVariable(accept func(staticType) bool) (expr, bool) {
	found := slices.DeleteFunc(slices.Clone(g.scope), func(v variable) bool { return !accept(v.staticType) })
	if len(found) == 0 {
		return expr{}, false
	}
	return found[len(found)-1-g.chooseIndex(len(found)+1)%len(found)].expr(), true
}

func (g *generator) findVariableOfKind(kinds ...kind) (expr, bool) {
	return g.findVariable(func(c staticType) bool { return c.is(kinds...) })
}

// beginNested begins a subquery or an operand. The returned function restores the outer context.
func (g *generator) beginNested() (end func()) {
	outer := g.context
	g.depth++
	return func() { g.context = outer }
}

// generateBody generates a query or a subquery, and leaves its columns as the scope.
func (g *generator) generateBody() clause {
	if !g.chooseBool(7) {
		clauses := g.generateClauses()
		return buildSequence(append(clauses, g.generateProjection(true).buildClause("RETURN")))
	}
	imported := g.scope
	columns := make([]variable, 1+g.chooseIndex(2))
	for i := range columns {
		columns[i] = variable{g.generateName("v"), staticType{kind: chooseOne(g, scalar, node)}}
	}
	generatePart := func() clause {
		g.scope = imported
		clauses, p := g.generateClauses(), &projection{skip: -1, limit: -1}
		for _, column := range columns {
			e, ok := g.findVariableOfKind(node)
			if column.kind == scalar {
				e = g.generateScalar()
			} else if !ok {
				e = buildConstant(nil)
			}
			p.items = append(p.items, item{expr: e, name: column.name})
		}
		return buildSequence(append(clauses, p.buildClause("RETURN")))
	}
	unionNumbers := buildUnion(generatePart(), generatePart(), g.chooseBool(50), columns)
	g.scope, g.sorted = columns, false
	return unionNumbers
}

func (g *generator) generateClauses() (clauses []clause) {
	if g.depth == 0 && g.chooseBool(6) {
		clauses = append(clauses, g.generateUnwind())
	}
	if g.depth == 0 && !g.usesPathPatterns && g.chooseBool(20) {
		return append(clauses, g.generateNegatedMatch())
	}
	clauses = append(clauses, g.generateMatch(g.chooseBool(3)))
	for more := 45; g.chooseBool(more / (1 + g.depth)); more = more * 9 / 10 {
		switch choice := g.chooseIndex(12); {
		case choice < 3:
			clauses = append(clauses, g.generateMatch(false))
		case choice < 6:
			clauses = append(clauses, g.generateMatch(true))
			if g.chooseBool(15) {
				clauses = append(clauses, g.generateNullFilter())
			} else if g.chooseBool(25) {
				clauses = append(clauses, g.generateDistinctCount())
			}
		case choice < 10:
			clauses = append(clauses, g.generateProjection(false).buildClause("WITH"))
		case choice < 11 || g.depth > 1:
			clauses = append(clauses, g.generateUnwind())
		default:
			clauses = append(clauses, g.generateCall())
		}
	}
	if g.chooseBool(3) && len(g.scope) > 0 { // the row count is deterministic, but the rows are not
		clauses = append(clauses, clause{"WITH * LIMIT 5", func(_ *evaluation, rows []row) []row { return rows[:min(5, len(rows))] }})
		count := &projection{items: []item{g.generateCountStar()}, skip: -1, limit: -1}
		clauses, g.scope, g.sorted = append(clauses, count.buildClause("WITH")), count.columns(), false
	}
	return clauses
}

func (g *generator) generateMatch(optional bool) clause {
	before := len(g.scope)
	g.sorted = false
	if g.usesPathPatterns && g.chooseBool(80/(1+g.depth)) {
		p := g.generatePathPattern()
		return match(p, g.generateWhere(25), optional, g.scope[before:])
	}
	if g.chooseBool(6) {
		p, where := g.generateShortestPath()
		return match(p, where, optional, g.scope[before:])
	}
	hops := chooseOne(g, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4)
	if g.depth > 0 || before > 0 {
		hops = chooseOne(g, 0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3)
	}
	p := g.generatePattern(hops)
	where := g.generateWhere(45)
	if p[0].name != "" && g.chooseBool(50) {
		along := g.generateQuantifier(buildPathElements(variable{p[0].name, staticType{kind: path}}.expr(), g.chooseBool(50)))
		if g.chooseBool(25) {
			along = g.generateConsecutivePredicate(variable{p[0].name, staticType{kind: path}}.expr())
		}
		if where != nil {
			along = buildAnd(along, *where)
		}
		where = &along
	}
	return match(p, where, optional, g.scope[before:])
}

// generateNegatedMatch generates a longer pattern with conditions that nodes differ or that edges are absent, which can be
// counted by subtraction.
func (g *generator) generateNegatedMatch() clause {
	p, conditions := g.generatePattern(chooseOne(g, 2, 2, 3, 3, 4)), g.generateWhere(25)
	for a, more := g.findVariableOfKind(node); more; more = g.chooseBool(35) {
		m := &patternGenerator{generator: g, outer: g.scope, anonymous: true}
		b, _ := g.findVariableOfKind(node)
		condition := buildComparison(a, "<>", b)
		if a.text == b.text || g.chooseBool(40) {
			h, _ := m.generateHop(a.label)
			edge := pattern{{nodes: []nodePattern{{name: a.text}, {name: b.text}}, hops: []hopPattern{h}}}
			condition = expr{"NOT " + edge.String(), func(w *evaluation, r row) any {
				return len(edge.matches(w, r)) == 0
			}, staticType{kind: scalar}}
		}
		if conditions != nil {
			condition = buildAnd(*conditions, condition)
		}
		conditions = &condition
		a, _ = g.findVariableOfKind(node)
	}
	return match(p, conditions, false, nil)
}

// generateNullFilter keeps the rows in which the latest variable is null: after an OPTIONAL MATCH, those without a match.
func (g *generator) generateNullFilter() clause {
	if len(g.scope) == 0 {
		return g.generateUnwind()
	}
	name := g.scope[len(g.scope)-1].name
	return clause{"WITH * WHERE " + name + " IS NULL", func(_ *evaluation, rows []row) []row {
		return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r[name] != nil })
	}}
}

// generateDistinctCount counts the distinct values of a recent node or relationship, for each value of the first variable.
func (g *generator) generateDistinctCount() clause {
	counted, ok := g.findVariableOfKind(node, rel)
	if !ok || !g.scope[0].isDeterministic() {
		return g.generateUnwind()
	}
	count := g.buildAggregate("count", counted, true, staticType{kind: integer})
	p := &projection{items: []item{{expr: g.scope[0].expr(), name: g.generateName("v")}, count}, skip: -1, limit: -1}
	g.scope = p.columns()
	return p.buildClause("WITH")
}

func (g *generator) generateWhere(percent int) *expr {
	if !g.chooseBool(percent) {
		return nil
	}
	defer g.beginNested()()
	g.depth, g.inWhere = g.depth-1, true
	predicate := g.generatePredicate()
	for g.chooseBool(25) {
		predicate = buildAnd(predicate, g.generatePredicate())
	}
	return &predicate
}

func (g *generator) generateUnwind() clause {
	list := g.generateList()
	g.sorted = false
	return unwind(list, g.declare("x", staticType{kind: list.kind, label: list.label}))
}

func (g *generator) generateCall() clause {
	end := g.beginNested()
	g.scope = slices.DeleteFunc(slices.Clone(g.scope), func(variable) bool { return g.chooseBool(40) })
	imports := join(g.scope, ", ", func(v variable) string { return v.name })
	body := g.generateBody()
	columns := g.scope
	end()
	g.scope, g.sorted = slices.Concat(g.scope, columns), false
	if strings.Contains(body.text, "UNION") || g.chooseBool(50) {
		return call("CALL ("+imports+") { "+body.text+" }", body)
	}
	return call("CALL { "+selectTextIf(imports != "", "WITH "+imports+" ")+body.text+" }", body)
}

// generateProjection generates a WITH or a RETURN, and leaves its columns as the scope.
func (g *generator) generateProjection(returns bool) *projection {
	p := &projection{skip: -1, limit: -1}
	style := chooseOne(g, "total", "total", "group", "group", "group", "distinct", "distinct", "plain", "plain")
	if style == "total" && !returns && g.chooseBool(60) {
		style = "group"
	}
	for more := style != "total"; more; more = g.chooseBool(40) {
		e := g.generateColumn(returns)
		if !e.isDeterministic() && (style != "plain" || returns && e.kind == anyShortestPath) {
			e = g.generateScalar()
		}
		name := e.text
		if returns || !slices.ContainsFunc(g.scope, func(v variable) bool { return v.name == name }) ||
			slices.ContainsFunc(p.items, func(it item) bool { return it.name == name }) || g.chooseBool(10) {
			name = g.generateName("v")
		}
		p.items = append(p.items, item{expr: e, name: name})
	}
	for more := style == "total" || style == "group"; more; more = g.chooseBool(25) {
		p.items = append(p.items, g.generateAggregate(returns && g.depth == 0))
	}
	p.distinct = style == "distinct"
	if g.sorted = g.sorted && style == "plain" && !returns; style != "total" && g.chooseBool(30) {
		g.generateOrderBy(p, style == "plain")
	}
	if g.scope = p.columns(); !returns {
		p.where = g.generateWhere(20)
	}
	return p
}

func (g *generator) generateColumn(returns bool) expr {
	if returns && !g.chooseBool(35) || !returns && g.chooseBool(20) {
		return g.generateScalar()
	}
	if g.chooseBool(5) {
		return g.generateList()
	}
	anything := g.chooseBool(40)
	if e, ok := g.findVariable(func(c staticType) bool { return anything || c.is(node) }); ok {
		return e
	}
	return g.generateScalar()
}

// generateOrderBy sorts by every column, if all can be sorted by, so that rows tie only if they are equal.
func (g *generator) generateOrderBy(p *projection, readsInput bool) {
	var keys []sortKey
	for _, v := range p.columns() {
		e := v.expr()
		if e.is(node, rel) {
			e = buildProperty(e, SerialColumn, integer)
		} else if !e.is(integer, text, scalar) {
			return
		}
		keys = slices.Insert(keys, g.chooseIndex(len(keys)+1), sortKey{e, g.chooseBool(40)})
	}
	if readsInput && g.chooseBool(40) {
		keys = slices.Insert(keys, 0, sortKey{g.generateProperty(), g.chooseBool(40)})
	}
	p.order, g.sorted = keys, true
	if g.chooseBool(70) {
		p.limit = chooseOne(g, 1, 2, 3, 5, 0)
	}
	if g.chooseBool(15) {
		p.skip = g.chooseIndex(3)
	}
}

func (g *generator) generateCountStar() item {
	e := buildConstant(true)
	e.text, e.staticType = "count(*)", staticType{kind: integer}
	return item{e, g.generateName("v"), func(rows []any) any { return int64(len(rows)) }}
}

func (g *generator) generateAggregate(last bool) item {
	name := chooseOne(g, "*", "*", "*", "*", "count", "count", "count", "count", "sum", "sum", "min", "max", "collect", "collect", "other")
	if name == "other" {
		if name = chooseOne(g, "avg", "avg", "avg", "stDev", "stDevP", "percentileCont", "percentileDisc"); !last {
			name = "collect"
		}
	}
	var argument expr
	result := staticType{kind: integer}
	switch name {
	case "*":
		return g.generateCountStar()
	case "count", "collect":
		var ok bool
		if argument, ok = g.findVariableOfKind(node, chooseOne(g, node, rel, path)); !ok || g.chooseBool(35) {
			argument = g.generateScalar()
		}
		if name == "collect" {
			result = staticType{kind: argument.kind, list: true, unordered: !g.sorted, label: argument.label}
		}
	case "min", "max":
		argument = g.generateScalar()
		result = argument.staticType
	default:
		argument = g.generateInteger()
		if n, ok := g.findVariableOfKind(node); ok && last && g.chooseBool(25) {
			argument = buildProperty(n, "f", scalar)
		}
		if name != "sum" || argument.kind != integer {
			result.kind = inexactFloat
		}
	}
	return g.buildAggregate(name, argument, g.chooseBool(20) || name == "count" && g.chooseBool(30), result)
}

func (g *generator) buildAggregate(name string, argument expr, unique bool, result staticType) item {
	exprText := name + "(" + selectTextIf(unique, "DISTINCT ") + argument.text +
		selectTextIf(strings.HasPrefix(name, "percentile"), fmt.Sprint(", ", fraction)) + ")"
	return item{expr{exprText, argument.eval, result}, g.generateName("v"), func(values []any) any {
		if values = slices.DeleteFunc(values, func(x any) bool { return x == nil }); unique {
			values = removeDuplicates(values, Format)
		}
		return computeAggregate(name, values)
	}}
}
