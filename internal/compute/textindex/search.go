package textindex

import (
	"cmp"
	"context"
	"slices"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
)

// Index is a set of fields with the same documents. A word without a field name is searched in each, and the scores add up.
type Index struct {
	Names  []string
	Fields []*Field
}

// Hit is a document that matches a query.
type Hit struct {
	Document uint32
	Score    float64
}

func compareHits(a, b Hit) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Document, b.Document))
}

// scorer is the matches of one term, or of a clause that has been evaluated.
type scorer struct {
	postings []uint64
	weight   float64 // multiplies the impacts
	maxScore float64
}

// searcher is the state of one search. A clause compiles to a disjunction of scorers.
type searcher struct {
	ctx    context.Context
	index  *Index
	memory budget.Meter
	buffer []byte
}

// Search returns the best limit matches of query, by descending score and then by document.
func (x *Index) Search(ctx context.Context, memory *budget.Account, query string, limit int) ([]Hit, error) {
	root, err := parseQuery(query, x.Names)
	if err != nil || limit == 0 {
		return nil, err
	}
	s := &searcher{ctx: ctx, index: x}
	s.memory.Reset(memory, "the full-text search")
	defer s.memory.Reset(nil, "")
	scorers, _, err := s.compileClause(root)
	if err != nil {
		return nil, err
	}
	if err := s.memory.Grow(32 * int64(min(limit, s.boundMatchCount(scorers)))); err != nil {
		return nil, err
	}
	hits, err := selectTopHits(ctx, scorers, limit)
	slices.SortFunc(hits, compareHits)
	return hits[:min(limit, len(hits))], err
}

func (s *searcher) boundMatchCount(scorers []scorer) (count int) {
	for _, current := range scorers {
		count += len(current.postings)
	}
	return min(count, s.index.Fields[0].DocumentCount())
}

// compileClause returns the scorers of c. hasTerms is false if c has only stop words and punctuation, so its group ignores it.
func (s *searcher) compileClause(c *clause) (scorers []scorer, hasTerms bool, err error) {
	if c.kind == groupClause {
		scorers, hasTerms, err = s.compileGroup(c)
	}
	for i, f := range s.index.Fields {
		if c.kind == groupClause || c.field >= 0 && c.field != i {
			continue
		}
		fieldScorers, fieldHasTerms, err := s.compileLeaf(c, f)
		if err = cmp.Or(err, errs.CheckCanceled(s.ctx)); err != nil {
			return nil, false, err
		}
		scorers, hasTerms = append(scorers, fieldScorers...), hasTerms || fieldHasTerms
	}
	for i := range scorers {
		scorers[i].weight *= c.boost
		scorers[i].maxScore *= c.boost
	}
	return scorers, hasTerms, err
}

func (s *searcher) compileLeaf(c *clause, f *Field) (scorers []scorer, hasTerms bool, err error) {
	switch c.kind {
	case wildcardClause:
		scorers, err = s.expandWildcard(c, f)
		return scorers, true, err
	case fuzzyClause:
		return expandFuzzy(c, f), true, nil
	}
	var terms []phraseTerm
	position, hasUnknownTerm := 0, false
	splitWords(c.text, &s.buffer, func(word []byte) {
		if text := f.Analyzer.convertWord(string(word)); text != "" {
			term, found := f.findTerm(text)
			if hasTerms, hasUnknownTerm = true, hasUnknownTerm || !found; found {
				terms = append(terms, phraseTerm{term: term, offset: position})
			}
		}
		position++
	})
	switch {
	case len(terms) > maxClauseCount:
		return nil, false, errs.New(errs.Limit, "a clause of a full-text query may have at most %d words", maxClauseCount)
	case c.kind == phraseClause && hasUnknownTerm:
		return nil, true, nil
	case c.kind == phraseClause && len(terms) > 1:
		scorers, err = s.matchPhrase(f, terms, c.distance)
		return scorers, true, err
	}
	for _, weighted := range terms {
		scorers = append(scorers, f.newScorer(weighted.term, f.computeIDF(len(f.getPostings(weighted.term)))))
	}
	return scorers, hasTerms, nil
}

func (f *Field) newScorer(term int, weight float64) scorer {
	return scorer{f.getPostings(term), weight, weight * float64(f.MaxImpacts[term])}
}

// compileGroup matches the documents that have every required clause and no prohibited one. Without a required clause they must
// have an optional one.
func (s *searcher) compileGroup(group *clause) (scorers []scorer, hasTerms bool, err error) {
	var requiredClauses [][]scorer
	var exclusions []scorer
	for _, child := range group.children {
		childScorers, childHasTerms, err := s.compileClause(child)
		switch hasTerms = hasTerms || childHasTerms; {
		case err != nil:
			return nil, false, err
		case child.occurrence == prohibited:
			exclusions = append(exclusions, childScorers...)
		case child.occurrence == required && childHasTerms:
			requiredClauses = append(requiredClauses, childScorers)
		default:
			scorers = append(scorers, childScorers...)
		}
	}
	if len(requiredClauses) == 0 && len(exclusions) == 0 {
		return scorers, hasTerms, nil
	}
	if len(requiredClauses) == 0 {
		requiredClauses, scorers = [][]scorer{scorers}, nil
	}
	slices.SortStableFunc(requiredClauses, func(a, b []scorer) int { return s.boundMatchCount(a) - s.boundMatchCount(b) })
	if err := s.memory.Grow(24 * int64(s.boundMatchCount(requiredClauses[0]))); err != nil {
		return nil, false, err
	}
	hits, err := selectTopHits(s.ctx, requiredClauses[0], s.index.Fields[0].DocumentCount())
	var matches matchList
	for i := 0; i < len(hits) && err == nil; i++ {
		score, isMatch := hits[i].Score, true
		for j := 1; j < len(requiredClauses) && isMatch; j++ {
			isMatch = addScores(requiredClauses[j], hits[i].Document, &score)
		}
		if isMatch && !addScores(exclusions, hits[i].Document, new(float64)) {
			addScores(scorers, hits[i].Document, &score)
			matches.add(hits[i].Document, score)
		}
		if i%taskDocuments == 0 {
			err = errs.CheckCanceled(s.ctx)
		}
	}
	return matches.toScorers(1), hasTerms, err
}

// addScores advances scorers to document, adds the scores that they have for it, and reports whether any has it.
func addScores(scorers []scorer, document uint32, score *float64) (isMatch bool) {
	for i := range scorers {
		current := &scorers[i]
		if current.postings = seekDocument(current.postings, document); len(current.postings) > 0 &&
			getDocument(current.postings[0]) == document {
			*score += current.weight * float64(getImpact(current.postings[0]))
			isMatch = true
		}
	}
	return isMatch
}
