package syntax

import "strings"

// showSubjects maps the singular and plural words that SHOW accepts to the plural.
var showSubjects = map[string]string{
	"INDEX": "INDEXES", "INDEXES": "INDEXES", "CONSTRAINT": "CONSTRAINTS", "CONSTRAINTS": "CONSTRAINTS",
	"PROCEDURE": "PROCEDURES", "PROCEDURES": "PROCEDURES", "FUNCTION": "FUNCTIONS", "FUNCTIONS": "FUNCTIONS",
	"DATABASE": "DATABASES", "DATABASES": "DATABASES",
}

func (p *parser) parseShow() *Query {
	const maxFilterWords = 3
	pos, c := p.next().pos(), &Show{}
	var words []string
	for p.peek().kind == wordToken && showSubjects[p.getUpperText()] == "" && len(words) < maxFilterWords {
		words = append(words, p.getUpperText())
		p.next()
	}
	if c.Subject = (Name{showSubjects[p.getUpperText()], p.pos()}); c.Subject.Text == "" {
		p.failAt(pos, "SHOW supports INDEXES, CONSTRAINTS, PROCEDURES, FUNCTIONS and DATABASES")
	}
	p.next()
	c.Filter = strings.Join(words, " ")
	if c.Subject.Text == "DATABASES" && c.Filter == "" && p.isNameAt(p.index) && !p.is("YIELD") && !p.is("WHERE") {
		c.Filter = p.parseName("a database").Text
	} else if p.acceptWords("EXECUTABLE") && !p.acceptWords("BY CURRENT USER") && p.accept("BY") {
		p.parseName("a user")
	}
	if yieldPos := p.pos(); p.accept("YIELD") {
		c.Yield = &Projection{Pos: yieldPos}
		if !p.accept("*") {
			c.Yield.Items = parseCommaList(p, p.parseShowColumn)
		}
		p.parseOrderSkipLimit(c.Yield)
		if c.Yield.Where = p.parseWhere(); p.is("RETURN") {
			c.Return = p.parseProjection()
		}
	} else {
		c.Where = p.parseWhere()
	}
	return p.newQuery(pos, c)
}

func (p *parser) parseShowColumn() Item {
	column := p.parseVariable()
	if p.accept("AS") {
		return Item{column, p.parseVariableName(), true}
	}
	return Item{column, Name{column.Name, column.Pos}, true}
}
