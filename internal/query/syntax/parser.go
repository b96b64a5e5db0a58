package syntax

import (
	"strings"
	"unicode/utf8"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/suggest"
)

// Parse parses one statement, which may end with a semicolon.
func Parse(text string) (*Statement, error) {
	if len(text) > MaxBytes {
		return nil, errs.New(errs.Limit, "the query is longer than %d MiB; pass large values as parameters", MaxBytes>>20)
	}
	if !utf8.ValidString(text) {
		return nil, errs.New(errs.Syntax, "the query is not valid UTF-8")
	}
	tokens, err := tokenize(text)
	if err != nil {
		return nil, err
	}
	p := parser{text: text, tokens: tokens}
	s := &Statement{}
	p.skipOptions()
	if p.accept("EXPLAIN") {
		s.Mode = Explain
	} else if p.accept("PROFILE") {
		s.Mode = Profile
	}
	p.skipOptions()
	if p.is("SHOW") {
		s.Query = p.parseShow()
	} else {
		s.Query = p.parseQuery()
	}
	hasSemicolon := p.is(";")
	for p.is(";") {
		p.next()
	}
	if p.peek().kind != endToken {
		if hasSemicolon {
			p.failAt(p.pos(), "only one statement can run at a time")
		}
		p.failExpected("a clause or the end of the query")
	}
	if p.err != nil {
		return nil, p.err
	}
	s.Params = p.params
	return s, nil
}

// skipOptions skips Neo4j's query options, such as CYPHER 5 runtime=slotted.
func (p *parser) skipOptions() {
	if !p.accept("CYPHER") {
		return
	}
	if p.peek().kind == numberToken {
		p.next()
	}
	for p.isNameAt(p.index) && p.getKeyAt(p.index+1) == "=" && p.isNameAt(p.index+2) {
		p.index += 3
	}
}

// parser is a recursive descent parser without backtracking. The first error moves it to the end token, which terminates every loop.
type parser struct {
	text   string
	tokens []token
	index  int // of the current token
	err    error

	params     []string
	paramIndex map[string]int32
	slab       []Expr

	nesting, clauses, elements int
	maxHeight                  int32  // the greatest height of an expression in the current subquery
	pipeIndex                  int    // token index of the last | of the current comprehension
	loopVariable               string // variable of the current comprehension
}

func (p *parser) peek() token            { return p.tokens[p.index] }
func (p *parser) pos() errs.Pos          { return p.peek().pos() }
func (p *parser) getText(t token) string { return p.text[t.start:t.end] }

// getKeyAt returns the upper-case keyword or the symbol of token i, or "".
func (p *parser) getKeyAt(i int) string { return tokenKeys[p.tokens[i].key] }
func (p *parser) key() string           { return p.getKeyAt(p.index) }
func (p *parser) is(key string) bool    { return p.key() == key }

func (p *parser) isNameAt(i int) bool {
	return p.tokens[i].kind == wordToken || p.tokens[i].kind == quotedToken
}

// skipToken returns the index after token i, or after its closing bracket if token i opens one.
func (p *parser) skipToken(i int) int { return max(i, int(p.tokens[i].closer)) + 1 }

// getTextSince returns the source text from token i through the last consumed token.
func (p *parser) getTextSince(i int) string {
	if p.err != nil {
		return ""
	}
	return p.text[p.tokens[i].start:p.tokens[p.index-1].end]
}

func (p *parser) next() token {
	t := p.peek()
	if t.kind != endToken {
		p.index++
	}
	return t
}

func (p *parser) accept(key string) bool {
	if !p.is(key) {
		return false
	}
	p.index++
	return true
}

// getUpperText returns the current token in upper case. It serves for rare keywords, which have no key.
func (p *parser) getUpperText() string { return strings.ToUpper(truncateText(p.getText(p.peek()))) }

// acceptWords consumes the space-separated words if they all come next.
func (p *parser) acceptWords(words string) bool {
	start := p.index
	for word := range strings.SplitSeq(words, " ") {
		if p.getUpperText() != word {
			p.index = start
			return false
		}
		p.next()
	}
	return true
}

func (p *parser) expect(key string) {
	if !p.accept(key) {
		p.failExpected(key)
	}
}

func (p *parser) parseName(description string) Name {
	if !p.isNameAt(p.index) {
		p.failExpected(description)
		return Name{}
	}
	t := p.next()
	return Name{unquote(p.getText(t)), t.pos()}
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.index = len(p.tokens) - lookahead
}

func (p *parser) failAt(pos errs.Pos, format string, args ...any) {
	if p.err == nil {
		p.fail(errs.At(pos, errs.Syntax, format, args...))
	}
}

func (p *parser) failExpected(description string) {
	t := p.peek()
	if t.kind == endToken {
		p.failAt(t.pos(), "expected %s but the query ends", description)
		return
	}
	hint := ""
	if advice, isUnsupported := unsupportedKeywordHints[p.getUpperText()]; isUnsupported {
		hint = "; " + advice
	} else if p.is("=") && p.getKeyAt(max(p.index-1, 0)) == "=" {
		hint = "; equality is a single ="
	} else if t.kind == wordToken && t.key == 0 && t.end-t.start > 2 {
		hint = suggest.Hint(p.getText(t), keywords)
	}
	p.failAt(t.pos(), "expected %s but found %s%s", description, truncateText(p.getText(t)), hint)
}

// checkLimit fails the parse if count exceeds maxCount. description names what is counted.
func (p *parser) checkLimit(count, maxCount int, description string) {
	if count > maxCount && p.err == nil {
		p.fail(errs.At(p.pos(), errs.Limit, "the query has more than %d %s", maxCount, description))
	}
}

// enterNesting and leaveNesting surround every recursive call.
func (p *parser) enterNesting() {
	p.nesting++
	p.checkLimit(p.nesting, MaxNesting, "levels of nesting")
}

func (p *parser) leaveNesting() { p.nesting-- }

func (p *parser) countClause() {
	p.clauses++
	p.checkLimit(p.clauses, MaxClauses, "clauses")
}

// parseCommaList parses one or more comma-separated items.
func parseCommaList[T any](p *parser, item func() T) []T {
	items := append(make([]T, 0, 4), item())
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}
