package syntax

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
)

func (p *parser) parsePart() Part {
	part := Part{Pos: p.pos()}
	for lastKeyword := ""; ; {
		pos, keyword := p.pos(), p.key()
		clause := p.parseClause()
		if clause == nil {
			break
		}
		if lastKeyword == "RETURN" || lastKeyword == "FINISH" {
			p.failAt(pos, "%s must be the last clause; use WITH to pass rows on", lastKeyword)
		}
		p.countClause()
		part.Clauses = append(part.Clauses, clause)
		lastKeyword = keyword
	}
	if len(part.Clauses) == 0 {
		p.failExpected("a clause such as MATCH or RETURN")
	}
	part.End = p.pos()
	return part
}

// parseClause returns nil if no clause starts at the current token.
func (p *parser) parseClause() Clause {
	optional := p.accept("OPTIONAL")
	switch key := p.key(); {
	case p.accept("MATCH"):
		return p.parseMatch(optional)
	case p.accept("CALL"):
		if p.is("{") || p.is("(") {
			return p.parseSubquery(optional)
		}
		return p.parseProcedureCall(optional)
	case optional:
		p.failExpected("MATCH or CALL")
	case p.accept("UNWIND"):
		list := p.parseExpr()
		p.expect("AS")
		return &Unwind{List: list, As: p.parseName("a variable")}
	case key == "WITH" || key == "RETURN":
		return p.parseProjection()
	case key == "ORDER" || key == "SKIP" || key == "OFFSET" || key == "LIMIT":
		c := &Projection{Pos: p.pos(), Star: true}
		p.parseOrderSkipLimit(c)
		return c
	case p.accept("FINISH"):
		return &Finish{}
	case p.accept("LET"):
		return &Let{parseCommaList(p, func() Item {
			name := p.parseVariableName()
			p.expect("=")
			return Item{p.parseExpr(), name, true}
		})}
	case key == "FILTER":
		pos := p.next().pos()
		p.accept("WHERE")
		return &Projection{Pos: pos, Star: true, Where: p.parseExpr()}
	case key == "LOAD":
		p.failAt(p.pos(), "LOAD CSV is not supported; name the file as a source in the graph file")
	case slices.Contains(writeKeywords, key):
		p.fail(errs.At(p.pos(), errs.ReadOnly, "%s would write, and Quiver never writes to its sources", key))
	}
	return nil
}

func (p *parser) parseMatch(optional bool) *Match {
	outer := p.elements
	p.elements = 0
	m := &Match{Optional: optional}
	p.parseGraphPattern(m)
	p.elements = outer
	for p.accept("USING") {
		p.skipHint()
	}
	m.VectorSearch = p.parseVectorSearch()
	if m.Where = p.parseWhere(); m.VectorSearch == nil {
		m.VectorSearch = p.parseVectorSearch()
	}
	return m
}

// skipHint skips one Neo4j planner hint. Hints do not affect results.
func (p *parser) skipHint() {
	if p.accept("JOIN") {
		p.expect("ON")
		parseCommaList(p, p.parseVariableName)
		return
	}
	for p.isNameAt(p.index) {
		p.next()
	}
	p.expect(":")
	p.parseName("a label")
	if p.is("(") {
		p.index = p.skipToken(p.index)
	}
}

func (p *parser) parseVariableName() Name { return p.parseName("a variable") }

func (p *parser) parseWhere() *Expr {
	if p.accept("WHERE") {
		return p.parseExpr()
	}
	return nil
}

func (p *parser) parseProjection() *Projection {
	c := &Projection{Pos: p.pos(), Return: p.is("RETURN")}
	p.next()
	c.Distinct = p.parseDistinct()
	c.Star = p.accept("*")
	if !c.Star || p.accept(",") {
		c.Items = parseCommaList(p, p.parseItem)
		p.checkLimit(len(c.Items), MaxColumns, "items in one WITH or RETURN")
	}
	p.parseOrderSkipLimit(c)
	if !c.Return {
		c.Where = p.parseWhere()
	}
	return c
}

// parseDistinct parses the optional set quantifier DISTINCT or ALL, and reports whether it is DISTINCT.
func (p *parser) parseDistinct() bool {
	if p.is("ALL") && p.isNameAt(p.index+1) && p.tokens[p.index+1].key == 0 {
		p.next()
		return false
	}
	return p.accept("DISTINCT")
}

func (p *parser) parseItem() Item {
	first, pos := p.index, p.pos()
	e := p.parseExpr()
	switch {
	case p.accept("AS"):
		return Item{e, p.parseName("a name"), true}
	case e.Op == Variable:
		return Item{e, Name{e.Name, pos}, true}
	case e.Op == MapProjection && e.Args[0].Op == Variable:
		return Item{e, Name{e.Args[0].Name, pos}, true}
	}
	return Item{e, Name{p.getTextSince(first), pos}, false}
}

func (p *parser) parseOrderSkipLimit(c *Projection) {
	if p.accept("ORDER") {
		p.expect("BY")
		c.Order = parseCommaList(p, func() SortKey {
			key := SortKey{Expr: p.parseExpr()}
			if !p.accept("ASC") && !p.accept("ASCENDING") {
				key.Descending = p.accept("DESC") || p.accept("DESCENDING")
			}
			return key
		})
	}
	if p.accept("SKIP") || p.accept("OFFSET") {
		c.Skip = p.parseExpr()
	}
	if p.accept("LIMIT") {
		c.Limit = p.parseExpr()
	}
}

func (p *parser) parseSubquery(optional bool) *Subquery {
	c := &Subquery{Optional: optional, Scoped: p.accept("(")}
	if c.Scoped {
		c.ImportAll = p.accept("*")
		if !c.ImportAll && !p.is(")") {
			c.Imports = parseCommaList(p, p.parseVariableName)
		}
		p.expect(")")
	}
	p.expect("{")
	c.Query = p.parseQuery()
	p.expect("}")
	p.skipInTransactions()
	return c
}

// skipInTransactions skips IN [n] [CONCURRENT] TRANSACTIONS [OF n ROWS] [ON ERROR FAIL], which does not affect a read.
func (p *parser) skipInTransactions() {
	if !p.accept("IN") {
		return
	}
	if word := p.getUpperText(); word != "CONCURRENT" && word != "TRANSACTIONS" {
		p.parseExpr()
	}
	if !p.acceptWords("CONCURRENT TRANSACTIONS") && !p.acceptWords("TRANSACTIONS") {
		p.failExpected("TRANSACTIONS")
	}
	if p.acceptWords("OF") {
		if p.parseExpr(); !p.acceptWords("ROWS") && !p.acceptWords("ROW") {
			p.failExpected("ROWS")
		}
	}
	p.acceptWords("ON ERROR FAIL")
}

func (p *parser) parseProcedureCall(optional bool) *Procedure {
	c := &Procedure{Optional: optional, Name: p.parseQualifiedName("a procedure name or a subquery")}
	if c.HasImplicitArgs = !p.accept("("); !c.HasImplicitArgs {
		c.Args = p.parseExprList(")")
	}
	if p.accept("YIELD") && !p.accept("*") {
		c.Yields = parseCommaList(p, func() Yield {
			column := p.parseName("a column of the procedure")
			if p.accept("AS") {
				return Yield{column, p.parseVariableName()}
			}
			return Yield{column, column}
		})
		c.Where = p.parseWhere()
	}
	return c
}

func (p *parser) parseQualifiedName(description string) Name {
	name := p.parseName(description)
	for parts := 1; p.accept("."); parts++ {
		p.checkLimit(parts, MaxNesting, "parts in one name")
		name.Text += "." + p.parseName("a name").Text
	}
	return name
}
