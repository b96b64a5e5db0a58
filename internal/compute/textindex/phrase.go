package textindex

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
)

type phraseTerm struct {
	term, offset int // offset is the position in the phrase
	postings     []uint64
	position     int // in the current document
}

// matchPhrase scores a phrase like one term, whose weight is the sum of its terms' inverse document frequencies.
func (s *searcher) matchPhrase(f *Field, terms []phraseTerm, slop int) ([]scorer, error) {
	weight := 0.0
	for i := range terms {
		terms[i].postings = f.getPostings(terms[i].term)
		weight += f.computeIDF(len(terms[i].postings))
	}
	candidates := slices.MinFunc(terms, func(a, b phraseTerm) int { return len(a.postings) - len(b.postings) }).postings
	if err := s.memory.Grow(8 * int64(len(candidates))); err != nil {
		return nil, err
	}
	var matches matchList
	for i, candidate := range candidates {
		if i%taskDocuments == 0 {
			if err := errs.CheckCanceled(s.ctx); err != nil {
				return nil, err
			}
		}
		document, hasAllTerms := getDocument(candidate), true
		for j := 0; j < len(terms) && hasAllTerms; j++ {
			terms[j].postings = seekDocument(terms[j].postings, document)
			hasAllTerms = len(terms[j].postings) > 0 && getDocument(terms[j].postings[0]) == document
		}
		if !hasAllTerms {
			continue
		}
		if frequency := countPhrase(f.getTokens(document), terms, slop); frequency > 0 {
			matches.add(document, frequency/(frequency+f.computeNorm(f.getTokens(document))))
		}
	}
	return matches.toScorers(weight), nil
}

// countPhrase adds 1/(1+spread) for each alignment of terms whose spread is at most slop. The spread is the range of the terms'
// positions minus their offsets, so it is 0 for an exact match.
func countPhrase(tokens []uint32, terms []phraseTerm, slop int) (frequency float64) {
	// advance moves terms[i] to its next occurrence after position. A repeated term stays ahead of its earlier copy.
	advance := func(i, position int) bool {
		for j := i; j < len(terms); j++ {
			if terms[j].term == terms[i].term {
				if terms[j].position <= position {
					distance := slices.Index(tokens[position+1:], uint32(terms[j].term))
					if distance < 0 {
						return false
					}
					terms[j].position = position + 1 + distance
				}
				position = terms[j].position
			}
		}
		return true
	}
	for i := range terms {
		terms[i].position = -1
	}
	for i := range terms {
		if terms[i].position < 0 && !advance(i, -1) {
			return 0
		}
	}
	for {
		lowest, high := 0, terms[0].position-terms[0].offset
		for i, term := range terms {
			if high = max(high, term.position-term.offset); term.position-term.offset < terms[lowest].position-terms[lowest].offset {
				lowest = i
			}
		}
		if spread := high - (terms[lowest].position - terms[lowest].offset); spread <= slop {
			frequency += 1 / float64(1+spread)
		}
		if !advance(lowest, terms[lowest].position) {
			return frequency
		}
	}
}
