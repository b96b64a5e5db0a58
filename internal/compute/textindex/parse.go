package textindex

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// The limits of a query.
const (
	maxClauseCount = 1024
	maxQueryDepth  = 64
	maxEditCount   = 2
)

type clauseKind uint8

const (
	groupClause clauseKind = iota
	wordClause
	phraseClause
	wildcardClause
	fuzzyClause
)

type occurrence uint8

const (
	optional occurrence = iota
	required
	prohibited
)

// clause is a node of a parsed query.
type clause struct {
	kind       clauseKind
	occurrence occurrence
	field      int // -1 for every field
	boost      float64
	text       string         // for a wildcard, its literal prefix
	pattern    *regexp.Regexp // of a wildcard
	distance   int            // a phrase's slop, or a fuzzy word's number of edits
	children   []*clause
}

// parser reads Lucene's classic query syntax, in which the default operator is OR. It stops at its first error.
type parser struct {
	text        string
	position    int
	fieldNames  []string
	clauseCount int
	err         error
}

func parseQuery(text string, fieldNames []string) (*clause, error) {
	p := &parser{text: text, fieldNames: fieldNames}
	root := p.parseGroup(-1, 0)
	if p.position < len(text) {
		p.fail("unexpected %q; escape it with a backslash", p.peek())
	}
	return root, p.err
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		character := utf8.RuneCountInString(p.text[:p.position]) + 1
		p.err = errs.New(errs.Argument, "invalid full-text query at character %d: %s", character, fmt.Sprintf(format, args...))
	}
	p.position = len(p.text)
}

// peek returns the next character, or -1 at the end.
func (p *parser) peek() rune {
	if p.position == len(p.text) {
		return -1
	}
	c, _ := utf8.DecodeRuneInString(p.text[p.position:])
	return c
}

func (p *parser) next() rune {
	c, size := utf8.DecodeRuneInString(p.text[p.position:])
	p.position += size
	return c
}

func (p *parser) accept(c rune) bool { return p.peek() == c && p.next() == c }

func (p *parser) skipSpace() {
	for unicode.IsSpace(p.peek()) {
		p.next()
	}
}

func endsWord(c rune) bool {
	return c < 0 || unicode.IsSpace(c) || strings.ContainsRune(`()[]{}:^"~!/`, c)
}

// acceptKeyword consumes one of keywords, if it is a whole word, and the space after it.
func (p *parser) acceptKeyword(keywords ...string) bool {
	start := p.position
	for _, keyword := range keywords {
		if strings.HasPrefix(p.text[start:], keyword) {
			if p.position += len(keyword); endsWord(p.peek()) {
				p.skipSpace()
				return true
			}
			p.position = start
		}
	}
	return false
}

func (p *parser) parseGroup(field, depth int) *clause {
	group := &clause{field: field, boost: 1}
	if depth > maxQueryDepth {
		p.fail("parentheses may nest at most %d deep", maxQueryDepth)
	}
	for p.skipSpace(); p.err == nil && (len(group.children) == 0 || p.peek() >= 0 && p.peek() != ')'); p.skipSpace() {
		occurs := optional
		if len(group.children) > 0 && !p.acceptKeyword("OR", "||") && p.acceptKeyword("AND", "&&") {
			if previous := group.children[len(group.children)-1]; previous.occurrence == optional {
				previous.occurrence = required
			}
			occurs = required
		}
		// An operator before a space is a word without terms, as in "this - that".
		if p.acceptBareOperator() {
			group.children = append(group.children, &clause{kind: wordClause, field: field})
			continue
		}
		if p.accept('+') {
			occurs = required
		} else if p.accept('-') || p.accept('!') || p.acceptKeyword("NOT") {
			occurs = prohibited
		}
		child := p.parseClause(field, depth, true)
		child.occurrence, group.children = occurs, append(group.children, child)
	}
	return group
}

func (p *parser) acceptBareOperator() bool {
	start := p.position
	if (p.accept('+') || p.accept('-') || p.accept('!')) && unicode.IsSpace(p.peek()) {
		return true
	}
	p.position = start
	return false
}

func (p *parser) parseClause(field, depth int, allowsField bool) *clause {
	c, start := &clause{field: field, boost: 1}, p.position
	if p.clauseCount++; p.clauseCount > maxClauseCount {
		p.fail("a query may have at most %d clauses", maxClauseCount)
	}
	switch first := p.peek(); {
	case p.accept('('):
		if c = p.parseGroup(field, depth+1); !p.accept(')') {
			p.fail("expected )")
		}
	case p.accept('"'):
		if p.parseText(c, phraseClause); !p.accept('"') {
			p.fail(`expected the closing " of a phrase`)
		}
	case first < 0:
		p.fail("expected a word, but the query ends")
	case strings.ContainsRune("[{/", first):
		p.fail("ranges and regular expressions are not supported; escape %q with a backslash", first)
	case endsWord(first) || first == '+' || first == '-':
		p.fail("unexpected %q; escape it with a backslash", first)
	case p.acceptKeyword("AND", "OR", "NOT", "&&", "||"):
		p.position = start
		p.fail("expected a word, but found an operator")
	default:
		if p.parseText(c, wordClause); allowsField && p.accept(':') {
			name := p.text[start : p.position-1]
			if field = slices.Index(p.fieldNames, c.text); field < 0 && name != "*" {
				p.position = start
				p.fail("the index has no property %q, only %s; escape a literal : with a backslash", name, strings.Join(p.fieldNames, ", "))
			}
			p.skipSpace()
			return p.parseClause(field, depth, false)
		}
	}
	p.parseSuffixes(c)
	return c
}

// parseText reads a word or the inside of a phrase.
func (p *parser) parseText(c *clause, kind clauseKind) {
	var literal strings.Builder
	var pattern strings.Builder
	c.kind = kind
	for p.peek() >= 0 && p.peek() != '"' && (kind == phraseClause || !endsWord(p.peek())) {
		switch character := p.next(); {
		case character == '\\' && p.peek() < 0:
			p.fail("expected a character after the backslash")
		case character == '\\':
			literal.WriteRune(p.next())
		case kind == wordClause && (character == '*' || character == '?'):
			text := strings.ToLower(literal.String())
			if c.kind != wildcardClause {
				c.kind, c.text = wildcardClause, text
			}
			if pattern.WriteString(regexp.QuoteMeta(text) + "."); character == '*' {
				pattern.WriteString("*")
			}
			if literal.Reset(); len(pattern.String()) > maxClauseCount {
				p.fail("a word with wildcards may have at most %d bytes", maxClauseCount/2)
			}
		default:
			literal.WriteRune(character)
		}
	}
	if c.kind != wildcardClause {
		c.text = literal.String()
		return
	}
	var err error
	if c.pattern, err = regexp.Compile("^" + pattern.String() + regexp.QuoteMeta(strings.ToLower(literal.String())) + "$"); err != nil {
		p.fail("%v", err)
	}
}

func (p *parser) parseSuffixes(c *clause) {
	for {
		switch {
		case c.kind == phraseClause && p.accept('~'):
			c.distance = int(min(p.parseNumber(0), 1<<30))
		case c.kind == wordClause && p.accept('~'):
			edits := p.parseNumber(maxEditCount)
			if edits > 0 && edits < 1 { // the older form: a minimum similarity
				edits = (1 - edits) * float64(utf8.RuneCountInString(c.text))
			}
			c.kind, c.text, c.distance = fuzzyClause, strings.ToLower(c.text), int(min(edits, maxEditCount))
		case p.accept('^'):
			if c.boost = p.parseNumber(-1); c.boost < 0 || c.boost > 1e4 {
				p.fail("expected a boost from 0 to 10000 after ^")
			}
		default:
			return
		}
	}
}

func (p *parser) parseNumber(defaultValue float64) float64 {
	rest := p.text[p.position:]
	digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789."))]
	if digits == "" {
		return defaultValue
	}
	number, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		p.fail("%q is not a number", digits)
		return 0
	}
	p.position += len(digits)
	return number
}
