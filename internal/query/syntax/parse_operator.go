package syntax

import (
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Precedence levels, lowest first.
const (
	orLevel = iota + 1
	xorLevel
	andLevel
	notLevel
	compareLevel
	predicateLevel
	addLevel
	multiplyLevel
	powerLevel
	signLevel
)

type infix struct {
	op    Op
	level int
}

// infixes is indexed by a token's key.
var infixes = func() (table [256]infix) {
	for key, operator := range map[string]infix{
		"OR": {Or, orLevel}, "XOR": {Xor, xorLevel}, "AND": {And, andLevel},
		"=": {Equal, compareLevel}, "<>": {NotEqual, compareLevel}, "!=": {NotEqual, compareLevel},
		"<": {Less, compareLevel}, "<=": {LessEqual, compareLevel}, ">": {Greater, compareLevel}, ">=": {GreaterEqual, compareLevel},
		"IN": {In, predicateLevel}, "STARTS": {StartsWith, predicateLevel}, "ENDS": {EndsWith, predicateLevel},
		"CONTAINS": {Contains, predicateLevel}, "=~": {Matches, predicateLevel},
		"IS": {IsNull, predicateLevel}, "::": {IsType, predicateLevel},
		"+": {Add, addLevel}, "||": {Concatenate, addLevel}, "-": {Subtract, addLevel},
		"*": {Multiply, multiplyLevel}, "/": {Divide, multiplyLevel}, "%": {Modulo, multiplyLevel}, "^": {Power, powerLevel},
	} {
		table[keyIndex[key]] = operator
	}
	return table
}()

func (p *parser) peekInfix() infix { return infixes[p.peek().key] }

func (p *parser) newExpr(op Op, pos errs.Pos, args ...*Expr) *Expr {
	if len(p.slab) == 0 {
		p.slab = make([]Expr, min(len(p.tokens)/4+1, 64))
	}
	e := &p.slab[0]
	p.slab = p.slab[1:]
	e.Op, e.Pos, e.Args = op, pos, args
	for _, arg := range args {
		if arg != nil {
			p.updateHeight(e, arg.height)
		}
	}
	return e
}

// updateHeight makes the height of e exceed childHeight, and enforces MaxHeight.
func (p *parser) updateHeight(e *Expr, childHeight int32) {
	e.height = max(e.height, childHeight+1)
	p.maxHeight = max(p.maxHeight, e.height)
	p.checkLimit(int(e.height), MaxHeight, "operators applied to one another")
}

func (p *parser) parseExpr() *Expr { return p.parseExprAtLevel(orLevel) }

// parseExprAtLevel parses an expression whose operators have at least the given precedence level (precedence climbing).
func (p *parser) parseExprAtLevel(level int) *Expr {
	p.enterNesting()
	defer p.leaveNesting()
	e := p.parsePrefix()
	for p.peekInfix().level >= level {
		switch operator, pos := p.peekInfix(), p.pos(); {
		case operator.op == And || operator.op == Or:
			args := []*Expr{e}
			for p.peekInfix() == operator {
				p.next()
				args = append(args, p.parseExprAtLevel(operator.level+1))
			}
			e = p.newExpr(operator.op, pos, args...)
		case operator.level == compareLevel:
			comparisons := []*Expr{p.parseInfix(e)}
			for p.peekInfix().level == compareLevel {
				comparisons = append(comparisons, p.parseInfix(comparisons[len(comparisons)-1].Args[1]))
			}
			if e = comparisons[0]; len(comparisons) > 1 {
				e = p.newExpr(Compare, pos, comparisons...)
				p.updateHeight(e, e.height+int32(len(comparisons)))
			}
		default:
			e = p.parseInfix(e)
		}
	}
	return e
}

// parseInfix parses the next infix or postfix operator and its right operand.
func (p *parser) parseInfix(left *Expr) *Expr {
	operator := p.peekInfix()
	pos := p.next().pos()
	switch operator.op {
	case IsType:
		return p.parseTypePredicate(left, pos)
	case IsNull:
		return p.parseIsPredicate(left, pos)
	case StartsWith, EndsWith:
		p.expect("WITH")
	}
	return p.newExpr(operator.op, pos, left, p.parseExprAtLevel(operator.level+1))
}

func (p *parser) parseIsPredicate(operand *Expr, pos errs.Pos) (test *Expr) {
	negated := p.accept("NOT")
	switch {
	case p.accept("::") || p.accept("TYPED"):
		test = p.parseTypePredicate(operand, pos)
	case p.is("NORMALIZED") || p.getKeyAt(p.index+1) == "NORMALIZED":
		form := "NFC"
		if strings.HasPrefix(p.key(), "NF") {
			form = tokenKeys[p.next().key]
		}
		p.expect("NORMALIZED")
		test = p.newExpr(Call, pos, operand, p.newLiteral(pos, value.OfString(form)))
		test.Name = "isNormalized"
	case !negated && (p.isNameAt(p.index) && (p.peek().key == 0 || slices.Contains(labelKeywords, p.key())) || p.isDynamicLabel()):
		test = p.parseLabelPredicate(operand, pos)
	default:
		p.expect("NULL")
		test = p.newExpr(IsNull, pos, operand)
	}
	if negated {
		return p.newExpr(Not, pos, test)
	}
	return test
}

func (p *parser) parsePrefix() *Expr {
	switch pos := p.pos(); {
	case p.accept("NOT"):
		return p.newExpr(Not, pos, p.parseExprAtLevel(notLevel))
	case p.accept("+"):
		return p.newExpr(Plus, pos, p.parseExprAtLevel(signLevel))
	case p.accept("-"):
		if p.peek().kind == numberToken {
			return p.parsePostfix(p.newLiteral(pos, p.parseNumber("-")))
		}
		return p.newExpr(Negate, pos, p.parseExprAtLevel(signLevel))
	}
	return p.parsePostfix(p.parseAtom())
}

func (p *parser) parsePostfix(e *Expr) *Expr {
	for {
		switch pos := p.pos(); {
		case p.accept("."):
			e = p.parseProperty(e)
		case p.accept("["):
			e = p.parseSubscript(e, pos)
		case p.accept(":"):
			e = p.parseLabelPredicate(e, pos)
		default:
			return e
		}
	}
}

func (p *parser) parseLabelPredicate(operand *Expr, pos errs.Pos) *Expr {
	first := p.index
	e := p.newExpr(HasLabels, pos, operand)
	e.Detail = &Detail{Labels: p.parseLabelExpr(true)}
	e.text = p.getTextSince(first)
	return e
}

func (p *parser) parseProperty(operand *Expr) *Expr {
	name := p.parseName("a property name")
	e := p.newExpr(Property, name.Pos, operand)
	e.Name = name.Text
	return e
}

func (p *parser) parseSubscript(list *Expr, pos errs.Pos) *Expr {
	var from, to *Expr
	if !p.is("..") {
		from = p.parseExpr()
	}
	if !p.accept("..") {
		p.expect("]")
		return p.newExpr(Index, pos, list, from)
	}
	if !p.is("]") {
		to = p.parseExpr()
	}
	p.expect("]")
	return p.newExpr(Slice, pos, list, from, to)
}

func (p *parser) parseTypePredicate(operand *Expr, pos errs.Pos) *Expr {
	first := p.index
	e := p.newExpr(IsType, pos, operand)
	e.Detail = &Detail{Types: p.parseTypes()}
	e.text = p.getTextSince(first)
	return e
}

var typeNames = map[string]value.Kind{
	"NULL": value.Null, "BOOLEAN": value.Bool, "BOOL": value.Bool, "INTEGER": value.Int, "INT": value.Int,
	"FLOAT": value.Float, "STRING": value.String, "VARCHAR": value.String, "DATE": value.Date, "DURATION": value.Duration,
	"LOCAL TIME": value.LocalTime, "ZONED TIME": value.Time, "LOCAL DATETIME": value.LocalDateTime, "ZONED DATETIME": value.DateTime,
	"LIST": value.List, "ARRAY": value.List, "MAP": value.Map, "NODE": value.Node, "VERTEX": value.Node,
	"RELATIONSHIP": value.Rel, "EDGE": value.Rel, "PATH": value.Path, "POINT": value.Point, "ANY": value.Any,
	"ANY VERTEX": value.Node, "ANY EDGE": value.Rel, "TIME WITH TIMEZONE": value.Time, "TIME WITHOUT TIMEZONE": value.LocalTime,
	"TIMESTAMP WITH TIMEZONE": value.DateTime, "TIMESTAMP WITHOUT TIMEZONE": value.LocalDateTime,
	"ANY VALUE": value.Any, "ANY NODE": value.Node, "ANY RELATIONSHIP": value.Rel, "ANY MAP": value.Map, "SIGNED INTEGER": value.Int,
	"TIME WITH TIME ZONE": value.Time, "TIME WITHOUT TIME ZONE": value.LocalTime,
	"TIMESTAMP WITH TIME ZONE": value.DateTime, "TIMESTAMP WITHOUT TIME ZONE": value.LocalDateTime,
}

// parseTypeName consumes the longest sequence of words that names a type.
func (p *parser) parseTypeName() (kind value.Kind) {
	text, end := "", p.index
	for i := p.index; i < p.index+4 && p.tokens[i].kind == wordToken; i++ {
		text += " " + strings.ToUpper(p.getText(p.tokens[i]))
		if named, known := typeNames[text[1:]]; known {
			kind, end = named, i+1
		}
	}
	if end == p.index {
		name := p.parseName("a type")
		p.failAt(name.Pos, "%s is not a type", truncateText(strings.ToUpper(name.Text)))
		return kind
	}
	p.index = end
	return kind
}

func (p *parser) parseNotNull() bool {
	if p.accept("NOT") {
		p.expect("NULL")
		return true
	}
	return p.accept("!")
}

func (p *parser) parseTypes() (alternatives []Type) {
	p.enterNesting()
	defer p.leaveNesting()
	for {
		t := Type{Kind: p.parseTypeName()}
		if t.Kind == value.List || t.Kind == value.Any && p.is("<") {
			p.expect("<")
			t.Items = p.parseTypes()
			p.expect(">")
		}
		t.NotNull = p.parseNotNull()
		switch suffix := strings.ToUpper(p.getText(p.peek())); {
		case t.Kind == value.Any && t.Items != nil:
			alternatives = append(alternatives, t.Items...)
		case suffix == "LIST" || suffix == "ARRAY":
			p.next()
			alternatives = append(alternatives, Type{Kind: value.List, Items: []Type{t}, NotNull: p.parseNotNull()})
		default:
			alternatives = append(alternatives, t)
		}
		if p.index == p.pipeIndex || !p.accept("|") {
			return alternatives
		}
	}
}
