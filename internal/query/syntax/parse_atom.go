package syntax

import (
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

var (
	constants = map[string]value.Value{
		"NULL": {}, "TRUE": value.OfBool(true), "FALSE": value.OfBool(false),
	}
	quantifiers = map[string]Op{"ALL": All, "ANY": Any, "NONE": None, "SINGLE": Single}
	subqueries  = map[string]Op{"EXISTS": Exists, "COUNT": Count, "COLLECT": Collect}
)

func (p *parser) parseAtom() *Expr {
	t := p.peek()
	switch {
	case t.kind == numberToken:
		return p.newLiteral(t.pos(), p.parseNumber(""))
	case t.kind == stringToken:
		return p.newLiteral(t.pos(), value.OfString(p.parseString()))
	case t.kind == parameterToken:
		return p.parseParameter()
	case p.isNameAt(p.index):
		if t.key != 0 {
			if e := p.parseKeywordAtom(); e != nil {
				return e
			}
		}
		return p.parseNamedAtom()
	case p.is("["):
		return p.parseListExpr()
	case p.is("{"):
		return p.parseMapLiteral()
	case p.isPatternAt(p.index):
		return p.parseNestedQuery(Pattern, func() *Query { return p.newQuery(t.pos(), p.parsePatternAsMatch()) })
	case p.accept("("):
		e := p.parseExpr()
		p.expect(")")
		return e
	}
	p.failExpected("an expression")
	return p.newLiteral(t.pos(), value.Value{})
}

func (p *parser) newLiteral(pos errs.Pos, v value.Value) *Expr {
	e := p.newExpr(Literal, pos)
	e.Value = v
	return e
}

func (p *parser) parseParameter() *Expr {
	t := p.next()
	e := p.newExpr(Parameter, t.pos())
	e.Name = unquote(p.getText(t)[1:])
	index, seen := p.paramIndex[e.Name]
	if !seen {
		if p.paramIndex == nil {
			p.paramIndex = map[string]int32{}
		}
		index = int32(len(p.params))
		p.paramIndex[e.Name], p.params = index, append(p.params, e.Name)
	}
	e.Index = index
	return e
}

// parseKeywordAtom parses an atom that starts with a keyword. It returns nil if the keyword is used as an identifier.
func (p *parser) parseKeywordAtom() *Expr {
	key, next, pos := p.key(), p.getKeyAt(p.index+1), p.pos()
	if v, ok := constants[key]; ok {
		p.next()
		return p.newLiteral(pos, v)
	}
	if op, ok := subqueries[key]; ok && next == "{" {
		return p.parseNestedQuery(op, p.parseSubqueryBody)
	}
	if op, ok := quantifiers[key]; ok && next == "(" {
		p.index += 2
		name, list := p.parseIteration()
		p.expect("WHERE")
		e := p.newExpr(op, pos, list, p.parseExpr())
		e.Name = name
		p.expect(")")
		return e
	}
	switch key {
	case "CASE":
		if next != "." && next != "," && next != "AS" {
			return p.parseCase()
		}
	case "REDUCE":
		if next == "(" {
			return p.parseReduce()
		}
	case "TRIM":
		if next == "(" && p.hasFrom(p.index+1) {
			return p.parseTrim()
		}
	case "SHORTESTPATH", "ALLSHORTESTPATHS":
		if next == "(" {
			return p.parseNestedQuery(ShortestPath, func() *Query { return p.newQuery(pos, p.parsePatternAsMatch()) })
		}
	case "MATCH", "RETURN", "WHERE", "WITH", "UNWIND", "AND", "OR", "AS", "WHEN", "THEN", "ELSE":
		if t := p.tokens[p.index+1]; t.kind != endToken && (t.key == 0 || next == "(") {
			p.failExpected("an expression")
			return p.newLiteral(pos, value.Value{})
		}
	}
	return nil
}

// parseNamedAtom parses a function call, a variable or a map projection.
func (p *parser) parseNamedAtom() *Expr {
	end := p.index + 1
	for p.getKeyAt(end) == "." && p.isNameAt(end+1) {
		end += 2
	}
	if p.getKeyAt(end) == "(" {
		return p.parseCall()
	}
	e := p.parseVariable()
	if p.is("{") {
		return p.parseMapProjection(e)
	}
	return e
}

func (p *parser) parseVariable() *Expr {
	name := p.parseVariableName()
	e := p.newExpr(Variable, name.Pos)
	e.Name = name.Text
	return e
}

func (p *parser) parseCall() *Expr {
	name := p.parseQualifiedName("a function name")
	p.expect("(")
	if lowerName := strings.ToLower(name.Text); lowerName == "filter" || lowerName == "extract" {
		p.failAt(name.Pos, "there is no function %s; write [x IN list WHERE condition | value]", name.Text)
	}
	distinct, star := p.parseDistinct(), p.accept("*")
	if star && !p.is(")") {
		p.failExpected(")")
	}
	e := p.newExpr(Call, name.Pos, p.parseExprList(")")...)
	e.Name, e.Distinct, e.Star = name.Text, distinct, star
	return e
}

// hasFrom reports whether the bracket at token openIndex directly contains FROM followed by an expression.
func (p *parser) hasFrom(openIndex int) bool {
	for i := openIndex + 1; i < int(p.tokens[openIndex].closer); i = p.skipToken(i) {
		if next := p.tokens[i+1]; p.getKeyAt(i) == "FROM" && p.getKeyAt(i-1) != "." && (next.kind != symbolToken || p.getKeyAt(i+1) == "(") {
			return true
		}
	}
	return false
}

// parseTrim parses trim([LEADING | TRAILING | BOTH] [characters] FROM text) as a call of ltrim, rtrim or trim.
func (p *parser) parseTrim() *Expr {
	pos, name := p.pos(), "trim"
	p.index += 2
	if p.accept("LEADING") {
		name = "ltrim"
	} else if p.accept("TRAILING") {
		name = "rtrim"
	} else {
		p.accept("BOTH")
	}
	args := make([]*Expr, 1, 2)
	if !p.is("FROM") {
		character := p.newExpr(Call, p.pos(), p.parseExpr())
		character.Name = "trimCharacter"
		args = append(args, character)
	}
	p.expect("FROM")
	args[0] = p.parseExpr()
	p.expect(")")
	e := p.newExpr(Call, pos, args...)
	e.Name = name
	return e
}

func (p *parser) parseExprList(closer string) (list []*Expr) {
	if !p.is(closer) {
		list = parseCommaList(p, p.parseExpr)
	}
	if !p.accept(closer) {
		p.failExpected(", or " + closer)
	}
	return list
}

func (p *parser) parseMapLiteral() *Expr {
	pos := p.next().pos()
	detail := &Detail{}
	var values []*Expr
	if !p.is("}") {
		values = parseCommaList(p, func() *Expr {
			detail.Keys = append(detail.Keys, p.parseName("a key"))
			p.expect(":")
			return p.parseExpr()
		})
	}
	p.expect("}")
	e := p.newExpr(Map, pos, values...)
	e.Detail = detail
	return e
}

func (p *parser) parseMapProjection(subject *Expr) *Expr {
	pos := p.next().pos()
	detail, args, star := &Detail{}, []*Expr{subject}, false
	for more := !p.is("}"); more; more = p.accept(",") {
		var entry *Expr
		switch {
		case p.is(".") && p.getKeyAt(p.index+1) == "*":
			p.index += 2
			star = true
			continue
		case p.accept("."):
			entry = p.parseProperty(p.newExpr(Subject, pos))
		default:
			entry = p.parseVariable()
		}
		detail.Keys = append(detail.Keys, Name{entry.Name, entry.Pos})
		if entry.Op == Variable && p.accept(":") {
			entry = p.parseExpr()
		}
		args = append(args, entry)
	}
	p.expect("}")
	e := p.newExpr(MapProjection, pos, args...)
	e.Detail, e.Star = detail, star
	return e
}

func (p *parser) parseCase() *Expr {
	pos := p.next().pos()
	args := []*Expr{nil}
	if !p.is("WHEN") {
		args[0] = p.parseExpr()
	}
	if !p.is("WHEN") {
		p.failExpected("WHEN")
	}
	for p.accept("WHEN") {
		var condition *Expr
		if args[0] == nil {
			condition = p.parseExpr()
		} else if tests := parseCommaList(p, p.parseCaseAlternative); len(tests) == 1 {
			condition = tests[0]
		} else {
			condition = p.newExpr(Or, tests[0].Pos, tests...)
		}
		p.expect("THEN")
		args = append(args, condition, p.parseExpr())
	}
	var elseExpr *Expr
	if p.accept("ELSE") {
		elseExpr = p.parseExpr()
	}
	p.expect("END")
	return p.newExpr(Case, pos, append(args, elseExpr)...)
}

// parseCaseAlternative parses one alternative after the WHEN of a CASE with a subject: a value, or the rest of a comparison.
func (p *parser) parseCaseAlternative() *Expr {
	pos := p.pos()
	subject := p.newExpr(Subject, pos)
	if level := p.peekInfix().level; level == compareLevel || level == predicateLevel {
		return p.parseInfix(subject)
	}
	return p.newExpr(Equal, pos, subject, p.parseExpr())
}

// parseListExpr parses a list, a list comprehension or a pattern comprehension. Only a list has a comma.
func (p *parser) parseListExpr() *Expr {
	pos, first := p.pos(), p.index+1
	pipeIndex, hasComma := p.findSeparators(p.index)
	defer p.restoreComprehension(p.pipeIndex, p.loopVariable)
	p.pipeIndex, p.loopVariable = pipeIndex, p.getText(p.tokens[first])
	pattern := first
	if p.isNameAt(first) && p.getKeyAt(first+1) == "=" {
		pattern += 2
	}
	_, constant := constants[p.getKeyAt(first)]
	switch {
	case hasComma:
	case p.isNameAt(first) && !constant && p.getKeyAt(first+1) == "IN":
		p.next()
		name, list := p.parseIteration()
		where := p.parseWhere()
		var result *Expr
		if p.accept("|") {
			result = p.parseExpr()
		}
		p.expect("]")
		e := p.newExpr(Comprehension, pos, list, where, result)
		e.Name = name
		return e
	case pipeIndex != 0 && p.isPatternAt(pattern):
		return p.parseNestedQuery(PatternComprehension, func() *Query {
			p.next()
			m := p.parsePatternAsMatch()
			m.Where = p.parseWhere()
			p.expect("|")
			result := &Projection{Pos: p.pos(), Return: true, Items: []Item{{Expr: p.parseExpr()}}}
			p.expect("]")
			return p.newQuery(pos, m, result)
		})
	}
	p.next()
	return p.newExpr(List, pos, p.parseExprList("]")...)
}

// findSeparators returns the token index of the last | directly inside the bracket at openIndex, and whether the bracket directly contains
// a comma. The commas of CASE x WHEN 1, 2 are ignored.
func (p *parser) findSeparators(openIndex int) (pipeIndex int, hasComma bool) {
	caseDepth := 0
	for i := openIndex + 1; i < int(p.tokens[openIndex].closer); i = p.skipToken(i) {
		switch key := p.getKeyAt(i); {
		case p.getKeyAt(i-1) == ".":
		case key == "|":
			pipeIndex = i
		case key == "CASE":
			caseDepth++
		case key == "END" && caseDepth > 0:
			caseDepth--
		case key == "," && caseDepth == 0:
			hasComma = true
		}
	}
	return pipeIndex, hasComma
}

func (p *parser) restoreComprehension(pipeIndex int, variable string) {
	p.pipeIndex, p.loopVariable = pipeIndex, variable
}

// parseIteration parses x IN list.
func (p *parser) parseIteration() (name string, list *Expr) {
	name = p.parseVariableName().Text
	p.expect("IN")
	return name, p.parseExpr()
}

func (p *parser) parseReduce() *Expr {
	pos := p.next().pos()
	defer p.restoreComprehension(p.pipeIndex, p.loopVariable)
	p.pipeIndex, _ = p.findSeparators(p.index)
	p.next()
	accumulator := p.parseVariableName()
	p.expect("=")
	initial := p.parseExpr()
	p.expect(",")
	name, list := p.parseIteration()
	p.expect("|")
	e := p.newExpr(Reduce, pos, list, initial, p.parseExpr())
	e.Name, e.Detail = name, &Detail{Keys: []Name{accumulator}}
	p.expect(")")
	return e
}

// parseNestedQuery parses an expression that contains a query.
func (p *parser) parseNestedQuery(op Op, query func() *Query) *Expr {
	first, outer := p.index, p.maxHeight
	e := p.newExpr(op, p.pos())
	p.maxHeight = 0
	e.Detail = &Detail{Query: query()}
	e.text = p.getTextSince(first)
	p.updateHeight(e, p.maxHeight)
	p.maxHeight = max(p.maxHeight, outer)
	return e
}

// parseSubqueryBody parses EXISTS, COUNT or COLLECT and its braces, which contain a query or a bare pattern.
func (p *parser) parseSubqueryBody() (q *Query) {
	p.index += 2
	if p.is("(") || p.getKeyAt(p.index+1) == "=" || p.is("SHORTESTPATH") || p.is("ALLSHORTESTPATHS") {
		q = p.newQuery(p.pos(), p.parseMatch(false))
	} else {
		q = p.parseQuery()
	}
	p.expect("}")
	return q
}

// parsePatternAsMatch parses one path pattern as a MATCH.
func (p *parser) parsePatternAsMatch() *Match {
	outer := p.elements
	p.elements = 0
	m := &Match{Paths: []*Path{p.parsePath()}}
	p.elements = outer
	return m
}

func (p *parser) newQuery(pos errs.Pos, clauses ...Clause) *Query {
	p.countClause()
	return &Query{Parts: []Part{{Clauses: clauses, Pos: pos, End: p.pos()}}}
}
