package syntax

import "github.com/quivergraph/quiver/internal/types/value"

func (p *parser) newNode() *Element {
	p.elements++
	p.checkLimit(p.elements, MaxElements, "nodes in one pattern")
	return &Element{Pos: p.pos()}
}

func (p *parser) parseNode() *Element {
	e := p.newNode()
	if !p.accept("(") {
		p.failExpected("a node pattern such as (n)")
	}
	p.parseNameAndLabels(e)
	p.parseElementPredicates(e)
	p.expect(")")
	return e
}

func (p *parser) parseHop() *Hop {
	hop := &Hop{Pos: p.pos(), Min: 1, Max: 1}
	hop.Left = p.accept("<")
	p.expect("-")
	if p.accept("[") {
		p.parseNameAndLabels(&hop.Element)
		if labels := hop.Labels; labels != nil && labels.Op == AllOf && labels.Args[0].Op == Label && labels.Args[1].Op == Label &&
			p.isAfterColon(labels.Args[1].Name.Pos) {
			p.failAt(labels.Args[1].Name.Pos, "a relationship has one type; write :A|B to match either")
		}
		if p.accept("*") {
			hop.Repeated = true
			p.parseBounds(hop, "..", 1)
		}
		p.parseElementPredicates(&hop.Element)
		p.expect("]")
	}
	p.expect("-")
	hop.Right = p.accept(">")
	if p.isQuantifierAt(p.index) {
		if hop.Repeated {
			p.failAt(p.pos(), "a relationship cannot have both * and a quantifier")
		}
		p.parseQuantifier(hop)
	}
	return hop
}

func (p *parser) isQuantifierAt(i int) bool {
	key := p.getKeyAt(i)
	return key == "+" || key == "*" || key == "{"
}

func (p *parser) parseQuantifier(hop *Hop) {
	hop.Repeated = true
	switch pos := p.pos(); {
	case p.accept("+"):
		hop.Min, hop.Max = 1, Unbounded
	case p.accept("*"):
		hop.Min, hop.Max = 0, Unbounded
	default:
		p.expect("{")
		if p.is("}") {
			p.failExpected("a number")
		}
		p.parseBounds(hop, ",", 0)
		p.expect("}")
		if hop.Min > hop.Max {
			p.failAt(pos, "a quantifier's lower bound cannot be above its upper bound")
		}
	}
}

// parseBounds parses a length, or a range of lengths with optional ends. defaultMin applies if the lower bound is absent.
func (p *parser) parseBounds(hop *Hop, separator string, defaultMin int) {
	exact := p.peek().kind == numberToken
	hop.Min, hop.Max = p.parseBound(defaultMin), Unbounded
	if p.accept(separator) {
		hop.Max = p.parseBound(Unbounded)
	} else if exact {
		hop.Max = hop.Min
	}
}

func (p *parser) parseBound(defaultValue int) int {
	switch t := p.peek(); t.kind {
	case parameterToken:
		p.failAt(t.pos(), "a pattern's length cannot be a parameter; write the number")
	case numberToken:
		if n := p.parseNumber(""); n.Kind() == value.Int {
			return int(min(n.Int(), Unbounded))
		}
		p.failAt(t.pos(), "a pattern's length must be an integer")
	}
	return defaultValue
}

func (p *parser) parseNameAndLabels(e *Element) {
	if p.isNameAt(p.index) && !p.isConditionAt(p.index) {
		e.Name = p.parseVariableName()
	}
	if p.accept(":") || p.accept("IS") {
		e.Labels = p.parseLabelExpr(false)
	}
}

// isConditionAt reports whether token i is the keyword WHERE or IS rather than a variable with that name.
func (p *parser) isConditionAt(i int) bool {
	key, next := p.getKeyAt(i), p.getKeyAt(i+1)
	return (key == "WHERE" || key == "IS") && next != ")" && next != "]" && next != ":"
}

func (p *parser) parseElementPredicates(e *Element) {
	if p.peek().kind == parameterToken {
		p.failAt(p.pos(), "a parameter cannot replace a pattern's properties; write {key: $map.key}")
	}
	if p.is("{") {
		e.Properties = p.parseMapLiteral()
	}
	e.Where = p.parseWhere()
}

// parseLabelExpr parses what follows a colon. In an expression, a | may instead end the first half of a comprehension.
func (p *parser) parseLabelExpr(inExpr bool) *Labels {
	p.enterNesting()
	defer p.leaveNesting()
	alternatives := []*Labels{p.parseLabelConjunction()}
	for p.is("|") && (!inExpr || p.isLabelDisjunction()) {
		p.next()
		p.accept(":")
		alternatives = append(alternatives, p.parseLabelConjunction())
	}
	return joinLabels(OneOf, alternatives)
}

func (p *parser) isLabelDisjunction() bool {
	if p.index == p.pipeIndex {
		// In [x IN list WHERE x:A|B], only the lack of whitespace distinguishes the label B from a projection.
		pipe, label := p.peek(), p.tokens[p.index+1]
		return p.tokens[p.index-1].end == pipe.start && pipe.end == label.start && p.isNameAt(p.index+1) &&
			p.getKeyAt(p.index+2) == "]" && p.getText(label) != p.loopVariable
	}
	next := p.getKeyAt(p.index + 2)
	return !p.isNameAt(p.index+1) || next != "." && next != ":" && next != "(" && next != "{"
}

func (p *parser) parseLabelConjunction() *Labels {
	all := []*Labels{p.parseLabelAtom()}
	for p.accept("&") || p.accept(":") {
		all = append(all, p.parseLabelAtom())
	}
	return joinLabels(AllOf, all)
}

func (p *parser) parseLabelAtom() *Labels {
	p.enterNesting()
	defer p.leaveNesting()
	switch pos := p.pos(); {
	case p.accept("!"):
		return &Labels{Op: NotLabel, Args: []*Labels{p.parseLabelAtom()}}
	case p.isDynamicLabel():
		return p.parseDynamicLabel()
	case p.accept("%"):
		return &Labels{Op: AnyLabel, Name: Name{Pos: pos}}
	case p.accept("("):
		inner := p.parseLabelExpr(false)
		p.expect(")")
		return inner
	}
	return &Labels{Name: p.parseName("a label or relationship type")}
}

func joinLabels(op LabelOp, args []*Labels) *Labels {
	if len(args) == 1 {
		return args[0]
	}
	return &Labels{Op: op, Args: args}
}

// isPatternAt reports whether token i starts a node, a relationship and another node, rather than an arithmetic expression.
func (p *parser) isPatternAt(i int) bool {
	if !p.isNodeAt(i) {
		return false
	}
	i = p.skipToken(i)
	skip := func(key string) bool {
		found := p.getKeyAt(i) == key
		if found {
			i = p.skipToken(i)
		}
		return found
	}
	if p.getKeyAt(i) == "(" {
		return p.getKeyAt(i+1) == "(" && p.isQuantifierAt(p.skipToken(i))
	}
	skip("<")
	if !skip("-") {
		return false
	}
	skip("[")
	if !skip("-") {
		return false
	}
	skip(">")
	if p.isQuantifierAt(i) {
		i = p.skipToken(i)
	}
	return p.isNodeAt(i)
}

func (p *parser) isNodeAt(i int) bool {
	if p.getKeyAt(i) != "(" {
		return false
	}
	i++
	if p.isNameAt(i) && !p.isConditionAt(i) {
		i++
	}
	switch p.getKeyAt(i) {
	case ")", ":", "{", "WHERE", "IS":
		return true
	}
	return false
}
