package textindex

import (
	"math"
	"sort"
	"unsafe"
)

// The parameters of BM25.
const (
	saturation   = 1.2  // k1
	lengthWeight = 0.75 // b
)

// noTerm is the token of a stop word, which keeps its position for phrases.
const noTerm = math.MaxUint32

// Field is the immutable index of one text property. Documents and terms are numbered from 0, and terms are in ascending order.
type Field struct {
	Analyzer Analyzer

	TermBytes   []byte
	TermOffsets []uint32 // into TermBytes

	// Postings holds each term's ascending documents in the high 32 bits, and their float32 impacts in the low: the part of BM25
	// that depends on the document.
	Postings       []uint64
	PostingOffsets []uint32
	MaxImpacts     []float32 // by term

	// Tokens holds each document's terms in order. It serves phrases, and lets an update skip the analysis of unchanged documents.
	Tokens       []uint32
	TokenOffsets []uint32

	NonEmptyCount int // the number of documents with a term
	AverageLength float64
}

// DocumentCount returns the number of documents, including the empty ones.
func (f *Field) DocumentCount() int { return len(f.TokenOffsets) - 1 }

func (f *Field) getTermCount() int { return len(f.TermOffsets) - 1 }

func (f *Field) getTerm(term int) string {
	bytes := f.TermBytes[f.TermOffsets[term]:f.TermOffsets[term+1]]
	return unsafe.String(unsafe.SliceData(bytes), len(bytes))
}

// findTerm returns the first term that is not below text, and whether it equals text.
func (f *Field) findTerm(text string) (term int, found bool) {
	term = sort.Search(f.getTermCount(), func(i int) bool { return f.getTerm(i) >= text })
	return term, term < f.getTermCount() && f.getTerm(term) == text
}

func (f *Field) getPostings(term int) []uint64 {
	return f.Postings[f.PostingOffsets[term]:f.PostingOffsets[term+1]]
}

func (f *Field) getTokens(document uint32) []uint32 {
	return f.Tokens[f.TokenOffsets[document]:f.TokenOffsets[document+1]]
}

// computeIDF returns the inverse document frequency of a term that occurs in documentCount documents.
func (f *Field) computeIDF(documentCount int) float64 {
	return math.Log(1 + (float64(f.NonEmptyCount-documentCount)+0.5)/(float64(documentCount)+0.5))
}

// computeNorm returns the frequency at which a term's impact in a document of tokens is one half.
func (f *Field) computeNorm(tokens []uint32) float64 {
	return saturation * (1 - lengthWeight + lengthWeight*float64(f.countTerms(tokens))/f.AverageLength)
}

func (f *Field) countTerms(tokens []uint32) int {
	count := len(tokens)
	for i := 0; i < len(tokens) && f.Analyzer != NoStopWords; i++ {
		if tokens[i] == noTerm {
			count--
		}
	}
	return count
}

func getDocument(posting uint64) uint32 { return uint32(posting >> 32) }

func getImpact(posting uint64) float32 { return math.Float32frombits(uint32(posting)) }

// seekDocument returns the postings from document on, by galloping search.
func seekDocument(postings []uint64, document uint32) []uint64 {
	key, low, high := uint64(document)<<32, 0, 1
	for high <= len(postings) && postings[high-1] < key {
		low, high = high, 2*high
	}
	for high = min(high-1, len(postings)); low < high; {
		if middle := (low + high) / 2; postings[middle] < key {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return postings[low:]
}
