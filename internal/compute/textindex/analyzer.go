// Package textindex is an inverted index that ranks documents by BM25, for queries in Lucene's syntax.
package textindex

import (
	"slices"
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/clipperhouse/uax29/v2/words"
)

// Analyzer converts lowercased words to terms.
type Analyzer uint8

// The analyzers. They have the names of Neo4j's.
const (
	NoStopWords Analyzer = iota // every word is a term
	Standard                    // drops English stop words
	English                     // drops English stop words, and stems the others
)

// AnalyzerNames is indexed by Analyzer.
var AnalyzerNames = []string{"standard-no-stop-words", "standard", "english"}

var stopWords = strings.Fields(
	"a an and are as at be but by for if in into is it no not of on or such that the their then there these they this to was will with")

// convertWord returns the term for a lowercased word, or "" for a stop word.
func (a Analyzer) convertWord(word string) string {
	if a == NoStopWords {
		return word
	}
	if _, isStopWord := slices.BinarySearch(stopWords, word); isStopWord {
		return ""
	}
	if a == Standard {
		return word
	}
	environment := snowballstem.NewEnv(strings.ReplaceAll(word, "’", "'"))
	english.Stem(environment)
	return environment.Current()
}

// lowercaseASCII maps each ASCII letter and digit to its lowercase form, and every other byte to 0.
var lowercaseASCII = func() (table [256]byte) {
	for c := range rune(unicode.MaxASCII) {
		if isWordRune(c) {
			table[c] = byte(unicode.ToLower(c))
		}
	}
	return table
}()

func isWordRune(c rune) bool { return unicode.IsLetter(c) || unicode.IsNumber(c) }

// splitWords passes the lowercased words of text, by the boundaries of Unicode's UAX #29, to visit. A word is valid during the call.
func splitWords(text string, buffer *[]byte, visit func(word []byte)) {
	word := *buffer
	for i := 0; i < len(text); i++ {
		// No word spans a space, and one that is only ASCII letters and digits ends at a punctuation mark before a space.
		start := i
		for word = word[:0]; i < len(text) && lowercaseASCII[text[i]] != 0; i++ {
			word = append(word, lowercaseASCII[text[i]])
		}
		if i < len(text) && text[i] > ' ' && text[i] < unicode.MaxASCII && text[i] != '_' {
			i++
		}
		if i == len(text) || text[i] <= ' ' {
			if len(word) > 0 {
				visit(word)
			}
			continue
		}
		for i < len(text) && text[i] > ' ' {
			i++
		}
		for segments := words.FromString(text[start:i]); segments.Next(); {
			if segment := segments.Value(); strings.ContainsFunc(segment, isWordRune) {
				word = append(word[:0], strings.ToLower(segment)...)
				visit(word)
			}
		}
	}
	*buffer = word
}
