package textindex

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxFuzzyTermCount is the number of most similar terms that a fuzzy word matches, as in Lucene.
const maxFuzzyTermCount = 50

// expandWildcard gives the score 1 to each document with a term that matches c.
func (s *searcher) expandWildcard(c *clause, f *Field) ([]scorer, error) {
	isMatch, matchCount := make([]bool, f.DocumentCount()), 0
	for term, _ := f.findTerm(c.text); term < f.getTermCount() && strings.HasPrefix(f.getTerm(term), c.text); term++ {
		if c.pattern.MatchString(f.getTerm(term)) {
			for _, posting := range f.getPostings(term) {
				isMatch[getDocument(posting)] = true
			}
			matchCount += len(f.getPostings(term))
		}
	}
	if err := s.memory.Grow(8 * int64(min(matchCount, len(isMatch)))); err != nil {
		return nil, err
	}
	var matches matchList
	for document := range isMatch {
		if isMatch[document] {
			matches.add(uint32(document), 1)
		}
	}
	return matches.toScorers(1), nil
}

// expandFuzzy returns the terms within c.distance edits of c.text, weighted by their similarity. They share the inverse document
// frequency of the most frequent, so that a rare misspelling does not outrank the word itself.
func expandFuzzy(c *clause, f *Field) (scorers []scorer) {
	query, maxFrequency := []rune(c.text), 0
	var runes []rune
	rows := make([]int, 3*(len(query)+1))
	for term := range f.getTermCount() {
		text := f.getTerm(term)
		if length := utf8.RuneCountInString(text); max(length-len(query), len(query)-length) > c.distance {
			continue
		}
		runes = runes[:0]
		for _, character := range text {
			runes = append(runes, character)
		}
		if edits := countEdits(query, runes, c.distance, rows); edits <= c.distance {
			scorers = append(scorers, f.newScorer(term, max(0, 1-float64(edits)/float64(min(len(query), len(runes))))))
		}
	}
	slices.SortStableFunc(scorers, func(a, b scorer) int { return cmp.Compare(b.weight, a.weight) })
	scorers = scorers[:min(len(scorers), maxFuzzyTermCount)]
	for _, each := range scorers {
		maxFrequency = max(maxFrequency, len(each.postings))
	}
	for i := range scorers {
		scorers[i].weight *= f.computeIDF(maxFrequency)
		scorers[i].maxScore *= f.computeIDF(maxFrequency)
	}
	return scorers
}

// countEdits returns the number of insertions, deletions, substitutions and transpositions between a and b, or any number above limit.
// rows has 3*(len(a)+1) elements.
func countEdits(a, b []rune, limit int, rows []int) int {
	width := len(a) + 1
	older, previous, current := rows[:width], rows[width:2*width], rows[2*width:]
	for i := range previous {
		previous[i] = i
	}
	for j := range b {
		current[0] = j + 1
		for i := range a {
			if current[i+1] = min(previous[i], previous[i+1], current[i]) + 1; a[i] == b[j] {
				current[i+1] = min(current[i+1], previous[i])
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				current[i+1] = min(current[i+1], older[i-1]+1)
			}
		}
		if slices.Min(current) > limit {
			return limit + 1
		}
		older, previous, current = previous, current, older
	}
	return previous[len(a)]
}
