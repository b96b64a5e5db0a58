package oracle

import (
	"fmt"
	"slices"
	"strings"
)

// maxDepth bounds how deeply subqueries and operands nest.
const maxDepth = 3

func buildConstant(x any) expr {
	c := staticType{kind: scalar}
	switch x.(type) {
	case int64:
		c.kind = integer
	case string:
		c.kind = text
	}
	return expr{Format(x), func(*evaluation, row) any { return x }, c}
}

// buildUnary applies f to e where it is not null. The format has one %s.
func buildUnary(format string, e expr, result staticType, f func(any) any) expr {
	return expr{fmt.Sprintf(format, e.text), func(w *evaluation, r row) any {
		if x := e.eval(w, r); x != nil {
			return f(x)
		}
		return nil
	}, result}
}

func buildBinary(a expr, op string, b expr, f func(x, y any) any) expr {
	return expr{"(" + a.text + " " + op + " " + b.text + ")", func(w *evaluation, r row) any {
		return f(a.eval(w, r), b.eval(w, r))
	}, staticType{kind: scalar}}
}

func buildAnd(a, b expr) expr {
	return buildBinary(a, "AND", b, func(x, y any) any { return evaluateAnd(x, y) })
}

func buildOr(a, b expr) expr {
	return buildBinary(a, "OR", b, func(x, y any) any { return evaluateOr(x, y) })
}

func buildComparison(a expr, op string, b expr) expr {
	return buildBinary(a, op, b, func(x, y any) any { return applyComparison(op, x, y) })
}

func buildProperty(e expr, name string, k kind) expr {
	return buildUnary("%s."+name, e, staticType{kind: k}, func(x any) any { return getProperty(x, name) })
}

func buildList(k kind, items ...expr) expr {
	return expr{"[" + join(items, ", ", func(e expr) string { return e.text }) + "]", func(w *evaluation, r row) any {
		return mapSlice(items, func(e expr) any { return e.eval(w, r) })
	}, staticType{kind: k, list: true}}
}

// generateConstant returns a literal or a parameter that the property name is likely to equal.
func (g *generator) generateConstant(name string) expr {
	var x any = int64(g.chooseIndex(4))
	switch {
	case name == "s", name == "m" && g.chooseBool(50):
		x = chooseOne(g, stringValues...)
	case name == KeyColumn && chooseOne(g, g.nodeTables...).Columns[0].Zero == "":
		x = fmt.Sprint("k", x)
	case name == "f" || g.chooseBool(3):
		x = float64(1+g.chooseIndex(6)) / 2
	case name == SerialColumn:
		x = int64(g.chooseIndex(20))
	}
	e := buildConstant(x)
	if g.chooseBool(25) {
		e.text = g.generateName("$k")
		g.params[e.text[1:]] = x
	}
	return e
}

// generateProperty returns a property of some variable, or a constant if none is in scope.
func (g *generator) generateProperty() expr {
	e, ok := g.findVariableOfKind(node, rel)
	switch {
	case !ok:
		return buildUnary("abs(%s)", buildConstant(int64(1)), staticType{kind: integer}, func(x any) any { return x })
	case e.kind == rel:
		return buildProperty(e, chooseOne(g, "w", "w", SerialColumn), integer)
	}
	switch name := chooseOne(g, "n", "n", "n", KeyColumn, KeyColumn, KeyColumn, "s", "s", SerialColumn, "f", "m"); name {
	case "n", SerialColumn:
		return buildProperty(e, name, integer)
	case "s":
		return buildProperty(e, name, text)
	default:
		return buildProperty(e, name, scalar)
	}
}

func (g *generator) generateScalar() expr {
	switch choice := g.chooseIndex(20); choice {
	case 12, 13, 14:
		return g.generateInteger()
	case 15, 16, 17:
		if e, ok := g.findVariableOfKind(integer, text, scalar); ok {
			return e
		}
	case 11:
		if e, ok := g.findVariableOfKind(node, rel); ok {
			return buildProperty(e, boundaryColumn, scalar)
		}
	case 18:
		if e, ok := g.findVariableOfKind(rel); ok {
			return buildUnary("type(%s)", e, staticType{kind: text}, func(x any) any { return x.(*Rel).typ })
		}
	case 19:
		return g.generatePredicate()
	}
	return g.generateProperty()
}

func (g *generator) generateInteger() expr {
	defer g.beginNested()()
	g.inWhere = false
	number := staticType{kind: integer}
	choice := g.chooseIndex(14)
	if g.depth > maxDepth {
		choice = 0
	}
	if e, ok := g.findVariableOfKind(path, anyShortestPath); ok && g.chooseBool(60) {
		return buildUnary("length(%s)", e, number, func(x any) any { return int64(len(x.(*Path).Rels)) })
	}
	switch choice {
	case 6, 7:
		if e, ok := g.findVariableOfKind(integer); ok {
			return e
		}
	case 8:
		return buildUnary("size(%s)", g.generateList(), number, func(x any) any { return int64(len(x.([]any))) })
	case 9, 10:
		return g.generateSubquery("COUNT", number, func(rows []row) any { return int64(len(rows)) })
	case 11:
		a, b := g.generateInteger(), g.generateInteger()
		return expr{"(" + a.text + " + " + b.text + ")", func(w *evaluation, r row) any {
			if x, y := a.eval(w, r), b.eval(w, r); x != nil && y != nil {
				return x.(int64) + y.(int64)
			}
			return nil
		}, number}
	case 12:
		e := g.generateInteger()
		test := buildUnary("%s", e, number, func(any) any { return true })
		return buildConditional("coalesce("+e.text+", 7)", test, e, buildConstant(int64(7)))
	case 13:
		test, a, b := g.generatePredicate(), g.generateInteger(), buildConstant(int64(0))
		return buildConditional(fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", test.text, a.text, b.text), test, a, b)
	}
	if e, ok := g.findVariableOfKind(node, rel); ok && e.kind == node {
		return buildProperty(e, "n", integer)
	} else if ok {
		return buildProperty(e, "w", integer)
	}
	return buildConstant(int64(1))
}

func buildConditional(exprText string, test, then, otherwise expr) expr {
	return expr{exprText, func(w *evaluation, r row) any {
		if test.eval(w, r) == true {
			return then.eval(w, r)
		}
		return otherwise.eval(w, r)
	}, then.staticType}
}

// buildPathElements returns a path's nodes or its relationships.
func buildPathElements(path expr, nodes bool) expr {
	if nodes {
		return buildUnary("nodes(%s)", path, staticType{kind: node, list: true}, func(x any) any { return x.(*Path).Nodes })
	}
	return buildUnary("relationships(%s)", path, staticType{kind: rel, list: true}, func(x any) any { return x.(*Path).Rels })
}

func (g *generator) generateList() expr {
	defer g.beginNested()()
	if e, ok := g.findVariable(func(c staticType) bool { return c.list }); ok && !g.chooseBool(25) {
		return e
	}
	if e, ok := g.findVariableOfKind(path); ok {
		return buildPathElements(e, g.chooseBool(40))
	}
	a, hasNode := g.findVariableOfKind(node)
	switch choice := g.chooseIndex(4); {
	case choice == 1 && hasNode:
		b, _ := g.findVariableOfKind(node)
		return buildList(node, a, b)
	case choice >= 2 && hasNode && g.depth <= maxDepth:
		p := pattern{(&patternGenerator{generator: g, outer: g.scope}).generateChain(1 + g.chooseIndex(2))}
		where, each := g.generateWhere(30), g.generateProperty()
		return expr{"[" + p.String() + formatWhere(where) + " | " + each.text + "]", func(w *evaluation, r row) any {
			return mapSlice(filterRows(w, p.matches(w, r), where), func(r row) any { return each.eval(w, r) })
		}, staticType{kind: each.kind, list: true, unordered: true}}
	}
	items := make([]expr, chooseOne(g, 1, 2, 3, 3, 0))
	for i := range items {
		items[i] = buildConstant(chooseOne[any](g, int64(0), int64(1), int64(2), int64(3), nil))
	}
	return buildList(integer, items...)
}

// generateSubquery generates EXISTS { } or COUNT { }.
func (g *generator) generateSubquery(keyword string, result staticType, summarize func([]row) any) expr {
	defer g.beginNested()()
	clauses := []clause{g.generateMatch(false)}
	if g.chooseBool(12) {
		clauses = append(clauses, g.generateMatch(g.chooseBool(30)))
	}
	body := buildSequence(clauses)
	return expr{keyword + " { " + body.text + " }", func(w *evaluation, r row) any { return summarize(body.apply(w, []row{r})) }, result}
}

var operators = []string{"=", "<>", "<", "<=", ">", ">="}

func (g *generator) generatePredicate() expr {
	defer g.beginNested()()
	choice := g.chooseIndex(30)
	if g.depth > maxDepth {
		choice %= 18
	}
	if _, ok := g.findVariable(func(c staticType) bool { return c.list || c.is(path) }); ok && g.depth <= maxDepth && g.chooseBool(35) {
		return g.generateListPredicate()
	}
	a, hasNode := g.findVariableOfKind(node)
	switch {
	case choice == 5 && hasNode:
		return g.generateBoundaryPredicate()
	case choice < 6:
	case choice < 7: // a test that can fail, but not for a row that reaches it
		e := g.generateInteger()
		quotient := buildUnary("(6 / %s)", e, e.staticType, func(x any) any { return 6 / max(x.(int64), 1) })
		return buildAnd(buildComparison(e, ">", buildConstant(int64(0))), buildComparison(quotient, ">", buildConstant(int64(2))))
	case choice < 11 && hasNode:
		if r, ok := g.findVariableOfKind(rel); ok && choice == 7 {
			a = r
		}
		if !g.chooseBool(5) {
			g.scope = slices.DeleteFunc(slices.Clone(g.scope), func(v variable) bool { return v.name == a.text })
		}
		if b, ok := g.findVariableOfKind(a.kind); ok {
			if a.is(node) && g.chooseBool(35) {
				name := chooseOne(g, KeyColumn, KeyColumn, "s")
				a, b = buildProperty(a, name, scalar), buildProperty(b, name, scalar)
			}
			return buildComparison(a, chooseOne(g, "<>", "<>", "<>", "<>", "="), b)
		}
		return buildComparison(buildProperty(a, SerialColumn, integer), "<>", g.generateConstant(SerialColumn))
	case choice < 12 && g.chooseBool(50):
		x, y, z := g.generateInteger(), g.generateProperty(), g.generateProperty()
		return buildAnd(buildComparison(y, chooseOne(g, operators...), x), buildComparison(y, chooseOne(g, operators...), z))
	case choice < 13 && g.chooseBool(40): // a band, or a chain with a constant bound
		x, y := g.generateProperty(), g.generateProperty()
		if hasNode && g.chooseBool(25) {
			y = buildProperty(a, "n", integer)
			scaled := buildUnary("(0.5 * %s)", y, staticType{kind: scalar}, func(n any) any { return 0.5 * float64(n.(int64)) })
			return buildAnd(buildComparison(x, chooseOne(g, operators...), scaled),
				buildComparison(y, chooseOne(g, operators...), g.generateConstant("n")))
		}
		if g.chooseBool(50) {
			return buildAnd(buildComparison(x, chooseOne(g, "=", "<", "<="), y),
				buildComparison(y, chooseOne(g, operators...), g.generateConstant("n")))
		}
		return buildAnd(buildComparison(x, "<=", y), buildComparison(y, chooseOne(g, "<", "<=", "<="), chooseOne(g, x, g.generateProperty())))
	case choice < 13:
		return buildComparison(g.generateProperty(), chooseOne(g, operators...), g.generateProperty())
	case choice < 14:
		e, negated := g.generateProperty(), g.chooseBool(50)
		if hasNode && g.chooseBool(50) {
			e = a
		}
		return expr{"(" + e.text + " IS " + selectTextIf(negated, "NOT ") + "NULL)", func(w *evaluation, r row) any {
			return (e.eval(w, r) == nil) != negated
		}, staticType{kind: scalar}}
	case choice < 15 && hasNode:
		label := g.chooseLabel()
		return buildUnary("(%s:"+label+")", a, staticType{kind: scalar}, func(x any) any { return slices.Contains(x.(*Node).labels, label) })
	case choice < 16 && hasNode:
		lower := buildUnary("toLower(%s)", buildProperty(a, "s", text), staticType{kind: text}, func(x any) any {
			return strings.ToLower(x.(string))
		})
		return buildUnary("(%s STARTS WITH 'a')", lower, staticType{kind: scalar}, func(x any) any { return strings.HasPrefix(x.(string), "a") })
	case choice < 18:
		return buildComparison(g.generateInteger(), chooseOne(g, operators...), g.generateConstant("n"))
	case choice < 21:
		return g.generateListPredicate()
	case choice < 26 && hasNode:
		return g.negateRandomly(g.generateExistenceTest())
	case choice < 28:
		return buildOr(g.generatePredicate(), g.generatePredicate())
	case choice < 29:
		return buildOr(buildAnd(g.generatePropertyTest(), g.generatePropertyTest()), buildAnd(g.generatePropertyTest(), g.generatePropertyTest()))
	default:
		return g.negateRandomly(buildAnd(g.generatePredicate(), g.generatePredicate()))
	}
	return g.generatePropertyTest()
}

func (g *generator) generatePropertyTest() expr {
	e := g.generateProperty()
	_, name, _ := strings.Cut(e.text, ".")
	if v, ok := g.findVariableOfKind(integer, text, scalar); ok && g.chooseBool(40) {
		return buildComparison(e, chooseOne(g, operators...), v)
	}
	return buildComparison(e, chooseOne(g, append([]string{"=", "="}, operators...)...), g.generateConstant(name))
}

func (g *generator) negateRandomly(e expr) expr {
	if g.chooseBool(45) {
		return buildUnary("(NOT %s)", e, e.staticType, evaluateNot)
	}
	return e
}

func (g *generator) generateExistenceTest() expr {
	if g.chooseBool(40) {
		return g.generateSubquery("EXISTS", staticType{kind: scalar}, func(rows []row) any { return len(rows) > 0 })
	}
	p := pattern{(&patternGenerator{generator: g, outer: g.scope, anonymous: true}).generateChain(chooseOne(g, 1, 1, 1, 2))}
	exprText := p.String()
	if !g.inWhere {
		exprText = "EXISTS { " + exprText + " }"
	}
	return expr{exprText, func(w *evaluation, r row) any { return len(p.matches(w, r)) > 0 }, staticType{kind: scalar}}
}

// generateListPredicate generates IN, or a quantifier.
func (g *generator) generateListPredicate() expr {
	list := g.generateList()
	if list.kind != path && (list.kind == rel || g.chooseBool(30)) {
		return g.generateQuantifier(list)
	}
	subject, ok := g.findVariableOfKind(node)
	if !ok || list.kind != node {
		subject = g.generateProperty()
	}
	return g.negateRandomly(buildBinary(subject, "IN", list, func(x, items any) any { return contains(items, x) }))
}

// generateQuantifier generates all(), any() or none() over a list.
func (g *generator) generateQuantifier(list expr) expr {
	defer g.beginNested()()
	if !g.chooseBool(30) {
		g.scope = nil
	}
	name, quantifier := g.declare("x", staticType{kind: list.kind}), chooseOne(g, "all", "all", "any", "none")
	test := g.generatePredicate()
	return expr{fmt.Sprintf("%s(%s IN %s WHERE %s)", quantifier, name, list.text, test.text), func(w *evaluation, r row) any {
		items, ok := list.eval(w, r).([]any)
		truths := mapSlice(items, func(item any) any { return test.eval(w, r.with(row{name: item})) })
		switch {
		case !ok:
			return nil
		case quantifier == "all":
			return evaluateAnd(truths...)
		case quantifier == "any":
			return evaluateOr(truths...)
		}
		return evaluateNot(evaluateOr(truths...))
	}, staticType{kind: scalar}}
}

// generateConsecutivePredicate generates a predicate that compares each relationship of a path with the next.
func (g *generator) generateConsecutivePredicate(p expr) expr {
	list, name, op, i := buildPathElements(p, false), chooseOne(g, "w", SerialColumn), chooseOne(g, operators...), g.generateName("x")
	text := chooseOne(g, "all(I IN range(1, size(L) - 1) WHERE L[I - 1].P ? L[I].P)",
		"all(I IN range(0, size(L) - 2) WHERE L[I].P ? L[I + 1].P)")
	return expr{strings.NewReplacer("all(I IN", "all("+i+" IN", "[I", "["+i, "L", list.text, ".P", "."+name, "?", op).Replace(text),
		func(w *evaluation, r row) any {
			rels, _ := list.eval(w, r).([]any)
			var truths []any
			for k := 1; k < len(rels); k++ {
				truths = append(truths, applyComparison(op, getProperty(rels[k-1], name), getProperty(rels[k], name)))
			}
			return evaluateAnd(truths...)
		}, staticType{kind: scalar}}
}
