package syntax

import (
	"strconv"
	"unicode/utf8"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

// The bytes that replace literals in a query's shape, and that start the names of their parameters. Neither occurs in UTF-8.
const (
	numberMarker  = 0xFE
	stringMarker  = 0xFF
	literalPrefix = "\xff"
)

// LiteralToken is a number or a string in a query's text.
type LiteralToken struct {
	token   token
	signPos errs.Pos // of the minus sign before a number, or zero
}

// AppendShape appends text to shape, with a marker in place of each number and string, and appends those to literals.
// Valid texts of equal shape have the same syntax tree, except for positions, column names and the values of literals.
// It appends no literals if text is not valid UTF-8.
func AppendShape(shape []byte, literals []LiteralToken, text string) ([]byte, []LiteralToken) {
	if !utf8.ValidString(text) {
		return shape, literals
	}
	var previous token
	copiedEnd := int32(0)
	for t := scanToken(text, 0); t.kind != endToken; previous, t = t, scanToken(text, int(t.end)) {
		if t.kind != numberToken && t.kind != stringToken {
			continue
		}
		literal, marker := LiteralToken{token: t}, byte(numberMarker)
		if t.kind == stringToken {
			marker = stringMarker
		} else if tokenKeys[previous.key] == "-" {
			literal.signPos = previous.pos()
		}
		shape = append(append(shape, text[copiedEnd:t.start]...), marker)
		literals, copiedEnd = append(literals, literal), t.end
	}
	return append(shape, text[copiedEnd:]...), literals
}

// Text returns the source text of the literal, which AppendShape found in text.
func (l LiteralToken) Text(text string) string { return text[l.token.start:l.token.end] }

// LiteralParam describes the parameter that replaces a literal. Name is empty if the literal remains.
type LiteralParam struct {
	Name string
	sign string
}

// Parse returns the value of the parameter for literal, which AppendShape found in text.
func (param LiteralParam) Parse(text string, literal LiteralToken) (value.Value, error) {
	tokens := [1 + lookahead]token{literal.token}
	p := parser{text: text, tokens: tokens[:]}
	var v value.Value
	if literal.token.kind == stringToken {
		v = value.OfString(p.parseString())
	} else {
		v = p.parseNumber(param.sign)
	}
	return v, p.err
}

// Parameterize replaces literals of s with parameters, in place, and returns one LiteralParam for each of literals.
//
// It replaces only the literals that patterns compare with, and the items of an unwound list. Elsewhere a literal can name a column
// or a property, make two expressions equal, or select a plan.
func Parameterize(s *Statement, literals []LiteralToken) []LiteralParam {
	r := literalReplacer{statement: s, indexByPos: map[errs.Pos]int{}, literals: literals, params: make([]LiteralParam, len(literals))}
	for i, literal := range literals {
		r.indexByPos[literal.token.pos()] = i
		if literal.signPos != 0 {
			r.indexByPos[literal.signPos] = i
		}
	}
	r.visitQuery(s.Query)
	return r.params
}

type literalReplacer struct {
	statement  *Statement
	indexByPos map[errs.Pos]int // into literals and params
	literals   []LiteralToken
	params     []LiteralParam
}

func (r *literalReplacer) visitQuery(q *Query) {
	for _, part := range q.Parts {
		for _, clause := range part.Clauses {
			switch c := clause.(type) {
			case *Match:
				r.visitMatch(c)
			case *Unwind:
				r.replaceOperand(c.List)
			case *Subquery:
				r.visitQuery(c.Query)
			}
		}
	}
}

func (r *literalReplacer) visitMatch(m *Match) {
	for _, path := range m.Paths {
		for _, node := range path.Nodes {
			r.visitElement(node)
		}
		for _, hop := range path.Hops {
			r.visitElement(&hop.Element)
		}
	}
	r.visitPredicate(m.Where)
}

func (r *literalReplacer) visitElement(element *Element) {
	if element.Properties != nil {
		r.replaceOperands(element.Properties.Args)
	}
	r.visitPredicate(element.Where)
}

func (r *literalReplacer) visitPredicate(e *Expr) {
	if e == nil {
		return
	}
	switch e.Op {
	case And, Or, Xor, Not, Compare:
		for _, arg := range e.Args {
			r.visitPredicate(arg)
		}
	case Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, In, StartsWith, EndsWith, Contains:
		r.replaceOperands(e.Args)
	case Pattern, Exists:
		r.visitQuery(e.Query)
	}
}

func (r *literalReplacer) replaceOperands(operands []*Expr) {
	for _, operand := range operands {
		r.replaceOperand(operand)
	}
}

// replaceOperand replaces e if it is a literal, or else the items of a list, or the only argument of a call such as date().
func (r *literalReplacer) replaceOperand(e *Expr) {
	if e.Op == List || e.Op == Call && len(e.Args) == 1 {
		r.replaceOperands(e.Args)
	}
	i, isToken := r.indexByPos[e.Pos]
	if e.Op != Literal || !isToken {
		return
	}
	r.params[i].Name = literalPrefix + strconv.Itoa(i)
	if e.Pos == r.literals[i].signPos {
		r.params[i].sign = "-"
	}
	e.Op, e.Name, e.Index, e.Value = Parameter, r.params[i].Name, int32(len(r.statement.Params)), value.Value{}
	r.statement.Params = append(r.statement.Params, e.Name)
}
