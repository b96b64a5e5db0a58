package syntax

import "strings"

// VectorSearch is the subclause SEARCH Variable IN (VECTOR INDEX Index FOR Query WHERE Where LIMIT Limit) SCORE AS Score of a MATCH.
type VectorSearch struct {
	Variable, Index Name
	Query, Limit    *Expr
	Where           *Expr // may be nil
	Score           Name  // its Pos is 0 if it is omitted
}

// parseVectorSearch returns nil unless the next token is SEARCH.
func (p *parser) parseVectorSearch() *VectorSearch {
	if !p.acceptWord("SEARCH") {
		return nil
	}
	s := &VectorSearch{Variable: p.parseVariableName()}
	p.expect("IN")
	p.expect("(")
	p.expectWord("VECTOR")
	p.expectWord("INDEX")
	s.Index = p.parseName("the name of an index")
	p.expectWord("FOR")
	s.Query = p.parseExpr()
	s.Where = p.parseWhere()
	p.expect("LIMIT")
	s.Limit = p.parseExpr()
	if p.expect(")"); p.acceptWord("SCORE") {
		p.expect("AS")
		s.Score = p.parseVariableName()
	}
	return s
}

// acceptWord is accept for a word that need not be a keyword.
func (p *parser) acceptWord(word string) bool {
	isMatch := p.isNameAt(p.index) && strings.EqualFold(p.getText(p.peek()), word)
	if isMatch {
		p.next()
	}
	return isMatch
}

func (p *parser) expectWord(word string) {
	if !p.acceptWord(word) {
		p.failExpected(word)
	}
}
