package regex

import (
	"context"
	"io"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// Package regexp can neither be interrupted nor limited while it compiles, so a pattern's cost is estimated first.
// The unit of size is the time and memory that one instruction of the compiled program takes.
const (
	maxPatternSize      = 250_000
	bytesPerPatternUnit = 512

	unicodeClassSize   = 128 // parsing one \p{...}
	foldedRunesPerUnit = 16  // the parser case-folds a range one rune at a time
	classRunesPerUnit  = 64
	maxFoldedRune      = 0x1e943

	// maxUncheckedMatchSteps is the product of text length and pattern size above which a match checks for cancellation.
	maxUncheckedMatchSteps = 1 << 20
)

var (
	foldCaseFlag  = regexp.MustCompile(`\(\?[a-zA-Z]*i`)
	wideRangeEnds = regexp.MustCompile(`-(?:\\x\{([[:xdigit:]]+)\}|\\u([[:xdigit:]]{4})|([^\x00-\x7f]))`)
)

func reservePatternSize(size int64, reserve func(bytes int64) error) error {
	if size > maxPatternSize {
		return errs.New(errs.Limit, "the regular expression is too large: its size, with repetitions expanded, exceeds %d", maxPatternSize)
	}
	return reserve(size * bytesPerPatternUnit)
}

// estimateParseSize returns an upper bound on the cost of parsing source.
func estimateParseSize(source string) int64 {
	size := int64(len(source)) + unicodeClassSize*int64(strings.Count(source, `\p`)+strings.Count(source, `\P`))
	if size > maxPatternSize || !foldCaseFlag.MatchString(source) {
		return size
	}
	for _, match := range wideRangeEnds.FindAllStringSubmatch(source, -1) {
		upperBound, _ := utf8.DecodeRuneInString(match[3])
		if code, err := strconv.ParseInt(match[1]+match[2], 16, 32); err == nil {
			upperBound = rune(code)
		}
		size += int64(min(upperBound, maxFoldedRune)) / foldedRunesPerUnit
	}
	return size
}

// estimateProgramSize returns an upper bound on the size of the program that tree compiles to.
// It cannot overflow, because the parser limits the product of nested repetition counts to 1,000.
func estimateProgramSize(tree *syntax.Regexp) int64 {
	size := int64(1)
	for _, child := range tree.Sub {
		size += estimateProgramSize(child)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return int64(len(tree.Rune))
	case syntax.OpCharClass:
		return 1 + int64(len(tree.Rune))/classRunesPerUnit
	case syntax.OpCapture:
		return size + 1
	case syntax.OpAlternate:
		return size + int64(len(tree.Sub))
	case syntax.OpRepeat:
		return size * int64(max(tree.Min, tree.Max, 1))
	}
	return size
}

// matchWithRegexp matches with package regexp, which takes time proportional to len(text) * p.size.
func (p *Pattern) matchWithRegexp(ctx context.Context, text string) bool {
	if int64(len(text))*p.size <= maxUncheckedMatchSteps {
		return p.regexp.MatchString(text)
	}
	return p.regexp.MatchReader(&cancelableReader{ctx: ctx, text: text})
}

// cancelableReader reads the runes of text, and ends early if ctx is canceled.
type cancelableReader struct {
	ctx  context.Context
	text string
}

func (r *cancelableReader) ReadRune() (rune, int, error) {
	if r.text == "" || r.ctx.Err() != nil {
		return 0, 0, io.EOF
	}
	next, width := utf8.DecodeRuneInString(r.text)
	r.text = r.text[width:]
	return next, width, nil
}
