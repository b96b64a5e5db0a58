package syntax

// parseQuery parses one or more operands of NEXT.
func (p *parser) parseQuery() *Query {
	p.enterNesting()
	defer p.leaveNesting()
	pos, q := p.pos(), p.parseNextOperand()
	if !p.is("NEXT") {
		return q
	}
	clauses := []Clause{&Nested{q}}
	for p.accept("NEXT") {
		clauses = append(clauses, &Nested{p.parseNextOperand()})
	}
	return p.newQuery(pos, clauses...)
}

func (p *parser) parseNextOperand() *Query {
	if pos := p.pos(); p.is("WHEN") {
		return p.newQuery(pos, p.parseConditional())
	}
	q := &Query{Parts: []Part{p.parseUnionOperand()}}
	for p.is("UNION") {
		pos := p.next().pos()
		distinct := !p.accept("ALL")
		if distinct {
			p.accept("DISTINCT")
		}
		if len(q.Parts) > 1 && distinct != q.Distinct {
			p.failAt(pos, "UNION and UNION ALL cannot be mixed; put one of them in a CALL { } subquery")
		}
		q.Distinct = distinct
		q.Parts = append(q.Parts, p.parseUnionOperand())
	}
	return q
}

// parseUnionOperand parses a sequence of clauses, or a query in braces.
func (p *parser) parseUnionOperand() Part {
	pos := p.pos()
	if !p.accept("{") {
		return p.parsePart()
	}
	nested := &Nested{p.parseQuery()}
	p.expect("}")
	return p.newQuery(pos, nested).Parts[0]
}

func (p *parser) parseConditional() *Conditional {
	c := &Conditional{}
	for p.accept("WHEN") {
		c.Conditions = append(c.Conditions, p.parseExpr())
		p.expect("THEN")
		c.Branches = append(c.Branches, p.parseUnionOperand())
	}
	if p.accept("ELSE") {
		c.Branches = append(c.Branches, p.parseUnionOperand())
	}
	return c
}
