package regex

import (
	"encoding/binary"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// maxFoldedBytes bounds the scratch copy of a batch, which is not charged to the budget.
const maxFoldedBytes = 1 << 20

// foldedLiterals are substrings of every match of a pattern, with asciiCaseBit set in each byte.
// That also merges characters other than letters, which only adds candidates.
type foldedLiterals struct {
	forASCII string // valid for a text of only ASCII characters
	forAny   string // it has no letter that a non-ASCII character can match
}

// findFoldedLiterals returns the longest runs of ASCII characters that tree requires.
func findFoldedLiterals(tree *syntax.Regexp) (literals foldedLiterals) {
	switch tree.Op {
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range tree.Sub {
			inner := findFoldedLiterals(part)
			literals = foldedLiterals{selectLongest(literals.forASCII, inner.forASCII), selectLongest(literals.forAny, inner.forAny)}
		}
	case syntax.OpLiteral:
		return findFoldedRuns(string(tree.Rune), "ks") // they also match the Kelvin sign and the long s
	}
	return literals
}

// findFoldedRuns returns the longest runs of ASCII characters in text. A non-ASCII character can match each of ambiguousLetters.
func findFoldedRuns(text, ambiguousLetters string) (literals foldedLiterals) {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		folded := []byte(run)
		foldBytes(folded)
		literals.forASCII = selectLongest(literals.forASCII, string(folded))
		for part := range strings.FieldsFuncSeq(string(folded), func(r rune) bool { return strings.ContainsRune(ambiguousLetters, r) }) {
			literals.forAny = selectLongest(literals.forAny, part)
		}
	}
	return literals
}

func selectLongest(a, b string) string {
	if len(b) > len(a) {
		return b
	}
	return a
}

// foldBytes sets asciiCaseBit in each byte of text, and reports whether all are ASCII.
func foldBytes(text []byte) (isASCII bool) {
	const lowBits = 0x0101010101010101
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		binary.LittleEndian.PutUint64(text, word|asciiCaseBit*lowBits)
		all |= word
	}
	for i, c := range text {
		text[i], all = c|asciiCaseBit, all|uint64(c)
	}
	return all&(utf8.RuneSelf*lowBits) == 0
}

// Prefilter finds the strings of a batch that contain a pattern's literal in any letter case, with one substring search.
type Prefilter struct {
	folded  []byte
	offsets []int64
}

// MarkCandidates sets out[i] to false where row i of texts cannot match p. It reports false if it does not apply.
func (f *Prefilter) MarkCandidates(out []bool, texts *vector.Vector, p *Pattern) bool {
	return f.markContaining(out, texts, p.literals)
}

// MarkLowerCaseCandidates is MarkCandidates for a search for part in the lower case of texts.
func (f *Prefilter) MarkLowerCaseCandidates(out []bool, texts *vector.Vector, part string) bool {
	return f.markContaining(out, texts, findFoldedRuns(part, "ik")) // the lower case of the dotted capital I and of the Kelvin sign
}

func (f *Prefilter) markContaining(out []bool, texts *vector.Vector, literals foldedLiterals) bool {
	if len(literals.forASCII) < 2 {
		return false
	}
	f.folded, f.offsets = f.folded[:0], vector.Grow(f.offsets, len(out)+1)
	if all, offsets, ok := texts.ContiguousStrings(); ok && offsets[len(out)]-offsets[0] <= maxFoldedBytes {
		f.folded = append(f.folded, all[offsets[0]:offsets[len(out)]]...)
		for i := range f.offsets {
			f.offsets[i] = offsets[i] - offsets[0]
		}
	} else {
		f.offsets[0] = 0
		for i := range out {
			text := texts.Str(i)
			if len(f.folded)+len(text) > maxFoldedBytes {
				return false
			}
			f.folded = append(f.folded, text...)
			f.offsets[i+1] = int64(len(f.folded))
		}
	}
	literal := literals.forAny
	if foldBytes(f.folded) {
		literal = literals.forASCII
	}
	if literal != "" {
		simd.MarkContaining(out, (&vector.Texts{Bytes: f.folded}).All(), f.offsets, literal)
	}
	return literal != ""
}
