package textindex

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
)

const (
	// wordBytes estimates the memory of one distinct word in a builder, besides its text.
	wordBytes = 112
	// slabTokens is the number of tokens that a worker allocates at a time.
	slabTokens = 1 << 14
	// taskDocuments is the number of documents between two checks for cancellation.
	taskDocuments = 1 << 10
)

// Builder collects the documents of a Field. A document that is neither added nor copied is empty.
type Builder struct {
	analyzer  Analyzer
	scratch   *budget.Account
	consumer  string
	documents []pendingDocument
	// vocabularies has one entry for each worker, and a last one for the copied documents.
	vocabularies []*vocabulary
	previous     *Field
}

// pendingDocument has tokens that are numbered by one vocabulary.
type pendingDocument struct {
	tokens     []uint32
	vocabulary int
}

type vocabulary struct {
	numbers      map[string]uint32
	words        []string
	terms        []uint32 // the final term of each word
	buffer       []byte
	tokens, slab []uint32
}

// NewBuilder returns a builder for the documents below documentCount. It charges its temporary memory to scratch, which the
// caller closes after Finish. consumer names the index in errors.
func NewBuilder(analyzer Analyzer, documentCount, workerCount int, scratch *budget.Account, consumer string) (*Builder, error) {
	if err := scratch.Grow(32*int64(documentCount), consumer); err != nil {
		return nil, err
	}
	b := &Builder{analyzer: analyzer, scratch: scratch, consumer: consumer, documents: make([]pendingDocument, documentCount)}
	for range workerCount + 1 {
		b.vocabularies = append(b.vocabularies, &vocabulary{numbers: map[string]uint32{}})
	}
	return b, nil
}

// Add sets the text of a document. Different workers may call it concurrently.
func (b *Builder) Add(worker, document int, text string) error {
	v, addedBytes := b.vocabularies[worker], 0
	v.tokens = v.tokens[:0]
	splitWords(text, &v.buffer, func(word []byte) {
		number, isKnown := v.numbers[string(word)]
		if !isKnown {
			number, v.words = uint32(len(v.words)), append(v.words, string(word))
			v.numbers[v.words[number]] = number
			addedBytes += wordBytes + len(word)
		}
		v.tokens = append(v.tokens, number)
	})
	if len(v.tokens) > len(v.slab) {
		v.slab = alloc.Uninitialized[uint32](max(slabTokens, len(v.tokens)))
		addedBytes += 4 * len(v.slab)
	}
	length := copy(v.slab, v.tokens)
	if b.documents[document], v.slab = (pendingDocument{v.slab[:length], worker}), v.slab[length:]; addedBytes == 0 {
		return nil
	}
	return b.scratch.Grow(int64(addedBytes), b.consumer)
}

// Copy sets count documents, starting at to, to those of previous starting at from. previous has the builder's analyzer, and is
// the same in every call.
func (b *Builder) Copy(previous *Field, from, to, count int) {
	b.previous = previous
	for i := range count {
		b.documents[to+i] = pendingDocument{previous.getTokens(uint32(from + i)), len(b.vocabularies) - 1}
	}
}

// Finish returns the field, and charges it to memory.
func (b *Builder) Finish(ctx context.Context, memory *budget.Account) (*Field, error) {
	f := &Field{Analyzer: b.analyzer}
	if err := b.buildDictionary(ctx, f, memory); err != nil {
		return nil, err
	}
	if err := b.collectTokens(ctx, f, memory); err != nil {
		return nil, err
	}
	return f, b.invert(ctx, f, memory)
}

// buildDictionary numbers the distinct terms of all vocabularies. Each distinct word is stemmed once for each worker.
func (b *Builder) buildDictionary(ctx context.Context, f *Field, memory *budget.Account) error {
	type entry struct {
		text string
		term *uint32
	}
	lists := make([][]entry, len(b.vocabularies))
	err := parallel.For(ctx, len(lists)-1, len(lists), func(_, i int) error {
		v, analyzer := b.vocabularies[i], b.analyzer
		if i == len(lists)-1 {
			v.words, analyzer = b.listCopiedTerms(), NoStopWords
		}
		v.terms = slices.Repeat([]uint32{noTerm}, len(v.words))
		for number, word := range v.words {
			if text := analyzer.convertWord(word); text != "" {
				lists[i] = append(lists[i], entry{text, &v.terms[number]})
			}
		}
		slices.SortFunc(lists[i], func(a, b entry) int { return strings.Compare(a.text, b.text) })
		return nil
	})
	if err != nil {
		return err
	}
	for f.TermOffsets = []uint32{0}; ; f.TermOffsets = append(f.TermOffsets, uint32(len(f.TermBytes))) {
		if lists = slices.DeleteFunc(lists, func(list []entry) bool { return len(list) == 0 }); len(lists) == 0 {
			break
		}
		text := slices.MinFunc(lists, func(a, b []entry) int { return strings.Compare(a[0].text, b[0].text) })[0].text
		for i := range lists {
			for ; len(lists[i]) > 0 && lists[i][0].text == text; lists[i] = lists[i][1:] {
				*lists[i][0].term = uint32(f.getTermCount())
			}
		}
		if f.TermBytes = append(f.TermBytes, text...); len(f.TermBytes) >= noTerm {
			return errs.New(errs.Limit, "%s: the distinct words of a property may total at most 4 GiB", b.consumer)
		}
	}
	return memory.Grow(int64(cap(f.TermBytes)+12*len(f.TermOffsets)), b.consumer)
}

// listCopiedTerms returns the terms of the previous field, with "" for those that no copied document has.
func (b *Builder) listCopiedTerms() []string {
	if b.previous == nil {
		return nil
	}
	terms := make([]string, b.previous.getTermCount())
	for _, document := range b.documents {
		for i := 0; i < len(document.tokens) && document.vocabulary == len(b.vocabularies)-1; i++ {
			if token := document.tokens[i]; token != noTerm && terms[token] == "" {
				terms[token] = b.previous.getTerm(int(token))
			}
		}
	}
	return terms
}

func (b *Builder) collectTokens(ctx context.Context, f *Field, memory *budget.Account) error {
	f.TokenOffsets = make([]uint32, len(b.documents)+1)
	tokenCount := 0
	for i, document := range b.documents {
		tokenCount += len(document.tokens)
		f.TokenOffsets[i+1] = uint32(tokenCount)
	}
	if tokenCount >= noTerm {
		return errs.New(errs.Limit, "%s: a property may have at most %d words in all", b.consumer, noTerm-1)
	}
	if err := memory.Grow(4*int64(tokenCount+len(f.TokenOffsets)), b.consumer); err != nil {
		return err
	}
	f.Tokens = alloc.Uninitialized[uint32](tokenCount)
	err := parallel.For(ctx, len(b.vocabularies)-1, len(b.documents)/taskDocuments+1, func(_, task int) error {
		for i := task * taskDocuments; i < min(len(b.documents), (task+1)*taskDocuments); i++ {
			tokens, terms := f.getTokens(uint32(i)), b.vocabularies[b.documents[i].vocabulary].terms
			for position, token := range b.documents[i].tokens {
				if tokens[position] = token; token != noTerm {
					tokens[position] = terms[token]
				}
			}
		}
		return nil
	})
	totalLength := 0
	for document := range uint32(len(b.documents)) {
		length := f.countTerms(f.getTokens(document))
		totalLength, f.NonEmptyCount = totalLength+length, f.NonEmptyCount+min(length, 1)
	}
	f.AverageLength = float64(totalLength) / float64(max(1, f.NonEmptyCount))
	return err
}

// termCursor is the state of one term in one range of documents.
type termCursor struct {
	// While counting, position is the number of postings and state the last document plus one. While filling, position is the index
	// of the next posting and state the frequency in the current document.
	position, state uint32
}

// invert builds the postings by a counting sort, in which each worker takes one range of documents.
func (b *Builder) invert(ctx context.Context, f *Field, memory *budget.Account) error {
	cursors := make([][]termCursor, len(b.vocabularies)-1)
	if err := b.scratch.Grow(8*int64(len(cursors)*f.getTermCount()), b.consumer); err != nil {
		return err
	}
	for part := range cursors {
		cursors[part] = make([]termCursor, f.getTermCount())
	}
	forEachDocument := func(visit func(document uint32, cursors []termCursor)) error {
		return parallel.For(ctx, len(cursors), len(cursors), func(_, part int) (err error) {
			for i := len(b.documents) * part / len(cursors); i < len(b.documents)*(part+1)/len(cursors) && err == nil; i++ {
				if visit(uint32(i), cursors[part]); i%taskDocuments == 0 {
					err = errs.CheckCanceled(ctx)
				}
			}
			return err
		})
	}
	if err := forEachDocument(f.countPostings); err != nil {
		return err
	}
	f.PostingOffsets, f.MaxImpacts = make([]uint32, f.getTermCount()+1), make([]float32, f.getTermCount())
	postingCount := uint32(0)
	for term := range f.getTermCount() {
		for _, part := range cursors {
			part[term], postingCount = termCursor{position: postingCount}, postingCount+part[term].position
		}
		f.PostingOffsets[term+1] = postingCount
	}
	if err := memory.Grow(8*int64(postingCount), b.consumer); err != nil {
		return err
	}
	f.Postings = make([]uint64, postingCount)
	if err := forEachDocument(f.writePostings); err != nil {
		return err
	}
	for term := range f.MaxImpacts {
		var maxBits uint32 // positive floats are ordered like their bits
		for _, posting := range f.getPostings(term) {
			maxBits = max(maxBits, uint32(posting))
		}
		f.MaxImpacts[term] = math.Float32frombits(maxBits)
	}
	return nil
}

func (f *Field) countPostings(document uint32, cursors []termCursor) {
	for _, term := range f.getTokens(document) {
		if term != noTerm {
			cursor := &cursors[term]
			cursor.position, cursor.state = cursor.position+min(1, document+1-cursor.state), document+1
		}
	}
}

func (f *Field) writePostings(document uint32, cursors []termCursor) {
	tokens := f.getTokens(document)
	norm := f.computeNorm(tokens)
	for _, term := range tokens {
		if term != noTerm {
			cursors[term].state++
		}
	}
	for _, term := range tokens {
		if term != noTerm && cursors[term].state > 0 {
			cursor, frequency := &cursors[term], float64(cursors[term].state)
			f.Postings[cursor.position] = uint64(document)<<32 | uint64(math.Float32bits(float32(frequency/(frequency+norm))))
			cursor.position, cursor.state = cursor.position+1, 0
		}
	}
}
